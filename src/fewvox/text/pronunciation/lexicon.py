"""Reading and writing pronunciation lexicons."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain, takewhile
from typing import NamedTuple, TypeAlias

import regex

from fewvox.errors import InputError
from fewvox.files import PathLike, write_text
from fewvox.text.limits import (
    MAX_LEXICON_BYTES,
    MAX_LEXICON_ENTRIES,
    MAX_VARIANTS,
    MAX_WORD_CHARACTERS,
    MAX_WORD_PHONES,
    check_limit,
)
from fewvox.text.pronunciation.alphabets import read_symbol
from fewvox.text.pronunciation.columns import PHONES_HEADING, named_columns
from fewvox.text.pronunciation.transcriptions import SymbolReader, split_variants, syllable_letters
from fewvox.text.pronunciation.words import Pronunciation, Word, ranked
from fewvox.text.symbols import is_ipa
from fewvox.text.tables import Fault, Row, leave_out_lines, read_text_or_sheet, refuse_lines, split_rows
from fewvox.text.tokens import spelled_dotless, word_key

# By word key. A word with no pronunciations is noise.
Lexicon: TypeAlias = Mapping[str, tuple[Pronunciation, ...]]

_HEADINGS = {
    "word": r"(?:head)?words?|spelling|orthograph.*|graphemes?|lemma|entry|form|token|text",
    "phones": PHONES_HEADING,
    "probability": r"prob.*|weight",
}
_NOISE_SYMBOLS = {"sil", "spn", "nsn", "SIL", "SPN", "NSN", "+NSN+", "+SPN+"}
_NUMBER = regex.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")
_VARIANT_NUMBER = regex.compile(r"(?<=.)\(\d+\)$")
_SILENCE_FIGURES = 3
# A symbol such as `iaŋ` may be meant as one unit. A longer one, or one that is the whole entry, is running IPA.
_MAX_MIXED_LETTERS = 3
_MIN_PROBABILITY = 1e-4
_REMEDY = (
    "Each line needs a word, then its phones in IPA, ARPAbet or X-SAMPA. Other columns need a header, such as: word, "
    "phones, gloss."
)


class _Entry(NamedTuple):
    line: int
    word: str
    probability: float
    symbols: list[str]


def read_lexicon(path: PathLike, encoding: str = "utf-8", *, dotless: bool = False) -> Lexicon:
    return parse_lexicon(read_text_or_sheet(path, MAX_LEXICON_BYTES, encoding), path, dotless=dotless)


def parse_lexicon(text: str, name: object = "The lexicon", *, dotless: bool = False) -> Lexicon:
    """Read a lexicon in any of the layouts of docs/pronunciations.md. Bad lines are named, and left out if few.

    dotless: the lower case of I is ı. This is also assumed if the words show it.
    """
    check_limit(text.count("\n"), MAX_LEXICON_ENTRIES, "lines", name)
    rows, headings, too_wide = named_columns(split_rows(text, name), _HEADINGS, name)
    faults, total = list(too_wide), len(rows) + len(too_wide)
    if not total:
        raise InputError(f"{name} has no entries. Write a word and its phones on each line.")
    entries = _entries(_with_plain_probabilities(rows, name) if headings else rows, faults)
    if not entries:
        refuse_lines(name, faults, _REMEDY)
    if 2 * sum(entry.word.count(" ") > len(entry.symbols) == 1 for entry in entries) > len(entries):
        raise InputError(f"{name} seems to have phones before words. Swap them, or add the header 'ipa', 'word'.")
    counts = Counter(chain.from_iterable(entry.symbols for entry in entries))
    counts = Counter({symbol: n for symbol, n in counts.items() if symbol not in _NOISE_SYMBOLS})
    reader = SymbolReader(counts, name, headings[1] if headings else "")
    syllables = {symbol: letters for symbol in counts if (letters := syllable_letters(reader.alphabet(symbol)))}
    unspaced = 2 * sum(len(e.symbols) == 1 and e.symbols[0] in syllables for e in entries) > len(entries)
    dotless = dotless or spelled_dotless([entry.word for entry in entries])
    found: dict[str, list[Pronunciation]] = {}
    for line, word, probability, symbols in entries:
        try:
            _check_entry(word, probability, symbols)
            key = " ".join(word_key(word, dotless=dotless).split())
            if len(symbols) == 1 and symbols[0] in _NOISE_SYMBOLS and not (unspaced and word[0].isalpha()):
                found.setdefault(key, [])
                continue
            if syllables:
                longest_phone = -1 if unspaced else _MAX_MIXED_LETTERS - (len(symbols) == 1)
                parts = (reader.split(s) if syllables.get(s, 0) > longest_phone else [s] for s in symbols)
                symbols = list(chain.from_iterable(parts))
            phones, labels = reader.read(symbols)
            if not 0 < len(phones) <= MAX_WORD_PHONES:
                raise InputError(f"over the limit of {MAX_WORD_PHONES} phones" if phones else "no phones")
            variants = found.setdefault(key, [])
            if len(variants) >= MAX_VARIANTS:
                variants[:] = {variant.phones: variant for variant in sorted(variants, key=_weight)}.values()
                if len(variants) >= MAX_VARIANTS and all(variant.phones != phones for variant in variants):
                    raise InputError(f"'{word}' is over the limit of {MAX_VARIANTS} pronunciations")
            variants.append(Pronunciation(phones, labels, math.log(max(probability, _MIN_PROBABILITY))))
        except InputError as error:
            faults.append((line, str(error)))
    leave_out_lines(name, faults, total, _REMEDY)
    return {key: ranked(variants) for key, variants in found.items()}


def _weight(variant: Pronunciation) -> float:
    return variant.log_probability


def _with_plain_probabilities(rows: list[Row], name: object) -> list[Row]:
    """Rows of word, phones and probability, rewritten as a lexicon without a header has them."""
    weighted = [(line, cells[2]) for line, cells in rows if len(cells) > 2 and cells[2]]
    faults = [(line, f"'{cell}' is not a probability") for line, cell in weighted if not _NUMBER.fullmatch(cell)]
    refuse_lines(name, faults, "Write a number such as 0.5, or leave the cell empty.")
    decimal = {line: cell + ".0" * cell.isdigit() for line, cell in weighted}
    return [Row(line, [cells[0], decimal.get(line, ""), *cells[1:2]]) for line, cells in rows]


def _entries(rows: list[Row], faults: list[Fault]) -> list[_Entry]:
    """An entry for each variant on each row. Rows that cannot be split are added to `faults`."""
    split = []
    for line, cells in rows:
        if len(cells) > 2 and (column := _stray_column(cells)):
            faults.append((line, f"column {column} follows the phones, and no header says what it holds"))
            continue
        filled = [cell for cell in cells[1:] if cell]
        word, *fields = [cells[0], *" ".join(filled).split()] if filled else cells[0].split()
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
        word = _VARIANT_NUMBER.sub("", word) if word[-1:] == ")" else word
        try:
            entries += [_Entry(line, word, probability, symbols) for symbols in split_variants(" ".join(fields), word)]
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


def _check_entry(word: str, probability: float, symbols: list[str]) -> None:
    if not word:
        raise InputError("no word")
    if len(word) > MAX_WORD_CHARACTERS:
        raise InputError(f"the word is over the limit of {MAX_WORD_CHARACTERS} characters")
    if not 0 <= probability < math.inf:
        raise InputError("the probability is negative or infinite")
    if len(symbols) > 1 and not _NOISE_SYMBOLS.isdisjoint(symbols):
        raise InputError("'sil' and 'spn' can only stand alone")
    spaced = len(symbols) > 2 and len(symbols[-1]) > _MAX_MIXED_LETTERS and " " not in word
    if spaced and symbols[-1].isascii() and syllable_letters(symbols[-1]) and not syllable_letters(symbols[0]):
        raise InputError("a word, such as a gloss, follows the phones")


def write_lexicon(path: PathLike, words: Iterable[Word]) -> None:
    """Write each distinct word's pronunciations as a table that `read_lexicon` reads.

    Unknown words come first, as comments to fill in. The user's symbols are kept if all of them are IPA.
    """
    distinct = {word_key(word.label): word for word in reversed(list(words)) if not word.noise}
    variants = [(word.label, v) for _, word in sorted(distinct.items()) for v in word.pronunciations]
    pairs = {pair for _, v in variants for pair in zip(v.labels, v.phones, strict=True)}
    own = all(is_ipa(label) and read_symbol(label, str) == phone for label, phone in pairs)
    lines = [f";;; {word.label}\t" for _, word in sorted(distinct.items()) if not word.pronunciations]
    if lines:
        lines.insert(0, ";;; These words have no pronunciation. Add their phones, and remove the semicolons.")
    for label, variant in variants:
        phones = " ".join(variant.labels if own else variant.phones)
        lines.append(f"{label}\t{math.exp(variant.log_probability):.4f}\t{phones}")
    write_text(path, "".join(line + "\n" for line in lines))
