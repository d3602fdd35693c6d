"""Reading and writing pronunciation lexicons."""

import logging
import math
from collections.abc import Iterable
from itertools import takewhile
from operator import itemgetter

import regex

from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.text.limits import MAX_LEXICON_BYTES, MAX_LEXICON_ENTRIES, check_limit, composed
from fewvox.text.pronunciation.alphabets import read_symbol
from fewvox.text.pronunciation.columns import PHONES_HEADING, Columns, named_columns
from fewvox.text.pronunciation.entries import Entry, Lexicon, lexicon_of
from fewvox.text.pronunciation.plain_lines import HEAD_LINES, take_plain_entries
from fewvox.text.pronunciation.transcriptions import split_variants, syllable_letters
from fewvox.text.pronunciation.words import Word
from fewvox.text.symbols import is_ipa
from fewvox.text.tables import (
    Fault,
    Row,
    guarded,
    leave_out_lines,
    lines_of,
    read_text_or_sheet,
    refuse_lines,
    split_rows,
    unguarded,
)
from fewvox.text.tokens import word_key

_HEADINGS = {
    "word": r"(?:head)?words?|spelling|orthograph.*|graphemes?|lemma|entry|form|token|text",
    "phones": PHONES_HEADING,
    "probability": r"prob.*|weight",
}
_NUMBER = regex.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")
_VARIANT_NUMBER = regex.compile(r"(?<=.)\(\d+\)$")
_SILENCE_FIGURES = 3
_DATE = regex.compile(r"[0-9]{4}|[0-9]+(?:[-./][0-9]+){2}")
# So many lines at the top may be titles, and so many show what an entry looks like.
_TITLE_ROWS, _TYPICAL_ROWS = 5, 50
_REMEDY = (
    "Each line needs a word, then its phones in IPA, ARPAbet or X-SAMPA. Other columns need a header, such as: word, "
    "phones, gloss."
)


def read_lexicon(path: PathLike, encoding: str = "utf-8", *, dotless: bool = False) -> Lexicon:
    return parse_lexicon(read_text_or_sheet(path, MAX_LEXICON_BYTES, encoding), path, dotless=dotless)


def parse_lexicon(text: str, name: object = "The lexicon", *, dotless: bool = False) -> Lexicon:
    """Read a lexicon in any of the layouts of docs/pronunciations.md. Bad lines are named, and left out if few.

    dotless: the lower case of I is ı. This is also assumed if the words show it.
    """
    check_limit(text.count("\n"), MAX_LEXICON_ENTRIES, "lines", name)

    def read(text: str) -> tuple[Columns, list[Entry]]:
        columns = named_columns(split_rows(text, name), _HEADINGS, name)
        rows, faults = columns.rows, list(columns.faults)
        entries = _entries(_with_plain_probabilities(rows, name) if columns.headings else rows, faults)
        return columns._replace(faults=tuple(faults)), entries

    lines = lines_of(composed(text, name))
    plain = take_plain_entries(lines, read) if len(lines) > HEAD_LINES else []
    columns, entries = read("\n".join(lines))
    del lines
    titles = set() if columns.headings else _titles(columns.rows)
    entries = sorted([*(entry for entry in entries if entry[0] not in titles), *plain], key=itemgetter(0))
    faults = [fault for fault in columns.faults if fault[0] not in titles]
    if not entries:
        refuse_lines(name, faults, _REMEDY)
        raise InputError(f"{name} has no entries. Write a word and its phones on each line.")
    lexicon, unread = lexicon_of(entries, name, columns.headings[1] if columns.headings else "", dotless)
    total = len(plain) + len({line for line, _ in (*columns.rows, *faults)} - titles)
    leave_out_lines(name, faults + unread, total, _REMEDY)
    for line in sorted(titles):
        logging.getLogger("fewvox").warning("note: line %d of %s is taken for a title, and left out.", line, name)
    return lexicon


def _titles(rows: list[Row]) -> set[int]:
    """The lines at the top that are prose, where the entries below have cells, or spaces between their phones."""

    def symbols(cells: list[str]) -> list[str]:
        text = " ".join(cells[1:] if any(cells[1:]) else cells[0].split()[1:])
        return [symbol.strip("(),.:") for symbol in text.partition("#")[0].split()]

    def is_word(symbol: str) -> bool:  # ARPAbet's AXR is none.
        return symbol.isascii() and symbol.upper() != "AXR" and syllable_letters(symbol.lower()) > 2

    def is_title(row: Row) -> bool:
        below = [cells for line, cells in rows[:_TYPICAL_ROWS] if line > row.line]
        spaced = 2 * sum(len(own) > 1 and not any(map(is_word, own)) for own in map(symbols, below)) > len(below)
        delimited = 2 * sum(any(cells[1:]) for cells in below) > len(below)
        stands_out = (spaced and " " in row.cells[0]) if any(row.cells[1:]) else (spaced or delimited)
        new = set(symbols(row.cells)).difference(*map(symbols, below))
        return stands_out and any(is_word(symbol) or _DATE.fullmatch(symbol) for symbol in new)

    return {row.line for row in takewhile(is_title, rows[:_TITLE_ROWS])}


def _with_plain_probabilities(rows: list[Row], name: object) -> list[Row]:
    """Rows of word, phones and probability, rewritten as a lexicon without a header has them."""
    weighted = [(line, cells[2]) for line, cells in rows if len(cells) > 2 and cells[2]]
    faults = [(line, f"'{cell}' is not a probability") for line, cell in weighted if not _NUMBER.fullmatch(cell)]
    refuse_lines(name, faults, "Write a number such as 0.5, or leave the cell empty.")
    decimal = {line: cell + ".0" * cell.isdigit() for line, cell in weighted}
    return [Row(line, [cells[0], decimal.get(line, ""), *cells[1:2]]) for line, cells in rows]


def _entries(rows: list[Row], faults: list[Fault]) -> list[Entry]:
    """An entry for each variant on each row. Rows that cannot be split are added to `faults`."""
    split = []
    for line, cells in rows:
        if len(cells) > 2 and (column := _stray_column(cells)):
            faults.append((line, f"column {column} follows the phones, and no header says what it holds"))
            continue
        filled = [cell for cell in cells[1:] if cell]
        word, *fields = [cells[0], *" ".join(filled).split()] if filled else cells[0].split() or [""]
        if "#" in fields:
            fields = fields[: fields.index("#")]
        split.append((line, word, fields, len(filled) > 1 and " " not in filled[0]))
    # A lone digit is an X-SAMPA phone, unless it has a column to itself or other such lines have probabilities.
    weighted = any(
        not own_column and len(fields) > 1 and len(fields[0]) > 2 and _NUMBER.fullmatch(fields[0])
        for *_, fields, own_column in split
    )
    entries = []
    for line, word, fields, own_column in split:
        probability = 1.0
        if fields and fields[0][-1].isdigit() and _NUMBER.fullmatch(first := fields[0]):
            digit_is_weight = len(fields) > 1 and first in ("0", "1") and (own_column or weighted)
            if digit_is_weight or not first.isdigit():
                probability = float(first.replace(",", "."))
                figures = fields[1 : 1 + _SILENCE_FIGURES]
                has_figures = len(fields) > 1 + _SILENCE_FIGURES and all(map(_NUMBER.fullmatch, figures))
                fields = fields[1 + _SILENCE_FIGURES * has_figures :]
        word = unguarded(_VARIANT_NUMBER.sub("", word) if word[-1:] == ")" else word)
        try:
            entries += [(line, word, probability, " ".join(own)) for own in split_variants(" ".join(fields), word)]
        except InputError as error:
            faults.append((line, str(error)))
    return entries


def _stray_column(cells: list[str]) -> int | None:
    """The number of the first column after the phones, unless the row has one phone in each of its cells."""
    texts = {column: cell for column, cell in enumerate(cells[1:], 2) if cell and not _NUMBER.fullmatch(cell)}
    columns = list(takewhile(lambda column: not texts[column].startswith("#"), texts))
    if len(columns) < 2:
        return None
    several = (" " in texts[c] or syllable_letters(texts[c].strip("/[]").lower()) > 2 for c in columns)
    return columns[1] if any(several) else None


def render_lexicon(words: Iterable[Word]) -> str:
    """Each distinct word's pronunciations as a table that `read_lexicon` reads.

    Unknown words come first, as comments to fill in. The user's symbols are kept if all of them are IPA.
    """
    distinct = {word_key(word.label): word for word in reversed(list(words)) if not word.noise}
    variants = [(word.label, v) for _, word in sorted(distinct.items()) for v in word.pronunciations]
    pairs = {pair for _, v in variants for pair in zip(v.labels, v.phones, strict=True)}
    own = all(is_ipa(label) and guarded(label) == label and read_symbol(label, str) == phone for label, phone in pairs)
    lines = [f";;; {guarded(word.label)}\t" for _, word in sorted(distinct.items()) if not word.pronunciations]
    if lines:
        lines.insert(0, ";;; These words have no pronunciation. Add their phones, and remove the semicolons.")
    for label, variant in variants:
        phones = " ".join(variant.labels if own else variant.phones)
        lines.append(f"{guarded(label)}\t{math.exp(variant.log_probability):.4f}\t{phones}")
    return "".join(line + "\n" for line in lines)
