"""Reading and writing pronunciation lexicons."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, takewhile
from operator import itemgetter
from typing import TypeAlias

import regex

from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.text.limits import (
    MAX_LEXICON_BYTES,
    MAX_LEXICON_ENTRIES,
    MAX_VARIANTS,
    MAX_WORD_CHARACTERS,
    MAX_WORD_PHONES,
    check_limit,
    composed,
)
from fewvox.text.pronunciation.alphabets import read_symbol
from fewvox.text.pronunciation.columns import PHONES_HEADING, named_columns
from fewvox.text.pronunciation.transcriptions import SymbolReader, split_variants, syllable_letters
from fewvox.text.pronunciation.words import Pronunciation, Word, ranked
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
# Nearly every line of a large lexicon: a word, perhaps MFA's figures, and phones with no variants or comment.
_PLAIN_LINE = re.compile(
    r"([^\s,;#/'(\ufeff][^\s,;(\ufeff]{0,199})(?:\t([01]\.[0-9]+)(?:(?:\t[0-9]\.[0-9]+){3})?\t|\t| +)"
    r"((?![-+.0-9 ])[^\t|,;~⁓/\[(#\ufeff]{1,400})"
)
# The layout is judged by this many lines.
_HEAD_LINES = 2000
# A symbol such as `iaŋ` may be meant as one unit. A longer one, or one that is the whole entry, is running IPA.
_MAX_MIXED_LETTERS = 3
_MIN_PROBABILITY = 1e-4
_REMEDY = (
    "Each line needs a word, then its phones in IPA, ARPAbet or X-SAMPA. Other columns need a header, such as: word, "
    "phones, gloss."
)


_Entry: TypeAlias = tuple[int, str, float, str]
"""A line's number, its word, its probability and its symbols, which white space parts."""


class _Entries(Mapping[str, tuple[Pronunciation, ...]]):
    """A lexicon that holds a word with one plain pronunciation as its text, and reads that when it is asked for."""

    def __init__(self, found: dict[str, str | tuple[Pronunciation, ...]], phones: dict[str, str]) -> None:
        self._found, self._phones = found, phones

    def __getitem__(self, key: str) -> tuple[Pronunciation, ...]:
        if not isinstance(entry := self._found[key], str):
            return entry
        labels = tuple(entry.split())
        return (Pronunciation(tuple(map(self._phones.__getitem__, labels)), labels, 0.0),)

    def __contains__(self, key: object) -> bool:
        return key in self._found

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)


def read_lexicon(path: PathLike, encoding: str = "utf-8", *, dotless: bool = False) -> Lexicon:
    return parse_lexicon(read_text_or_sheet(path, MAX_LEXICON_BYTES, encoding), path, dotless=dotless)


def parse_lexicon(text: str, name: object = "The lexicon", *, dotless: bool = False) -> Lexicon:
    """Read a lexicon in any of the layouts of docs/pronunciations.md. Bad lines are named, and left out if few.

    dotless: the lower case of I is ı. This is also assumed if the words show it.
    """
    check_limit(text.count("\n"), MAX_LEXICON_ENTRIES, "lines", name)
    plain, rest = _plain_entries(text, name)
    rows, headings, too_wide = named_columns(split_rows(rest, name), _HEADINGS, name)
    faults, total = list(too_wide), len(plain) + len(rows) + len(too_wide)
    if not total:
        raise InputError(f"{name} has no entries. Write a word and its phones on each line.")
    entries = _entries(_with_plain_probabilities(rows, name) if headings else rows, faults) + plain
    entries.sort(key=itemgetter(0))
    if not entries:
        refuse_lines(name, faults, _REMEDY)
    words, texts = (list(map(itemgetter(column), entries)) for column in (1, 3))
    if 2 * sum(word.count(" ") > 1 and len(own.split()) == 1 for _, word, _, own in entries) > len(entries):
        raise InputError(f"{name} seems to have phones before words. Swap them, or add the header 'ipa', 'word'.")
    counts = Counter(chain.from_iterable(map(str.split, texts)))
    counts = Counter({symbol: n for symbol, n in counts.items() if symbol not in _NOISE_SYMBOLS})
    reader = SymbolReader(counts, name, headings[1] if headings else "")
    syllables = {symbol: letters for symbol in counts if (letters := syllable_letters(reader.alphabet(symbol)))}
    unspaced = 2 * sum(map(syllables.__contains__, texts)) > len(entries)
    dotless = dotless or spelled_dotless(words)
    keys = [" ".join(word_key(word, dotless=dotless).split()) for word in words]
    repeated = {key for key, count in Counter(keys).items() if count > 1}
    single_phones = reader.single_phones(counts.keys() - syllables.keys())
    are_single_phones = frozenset(single_phones).issuperset
    found: dict[str, str | tuple[Pronunciation, ...]] = {}
    for key, (line, word, probability, own) in zip(keys, entries, strict=True):
        symbols = own.split()
        try:
            _check_entry(word, probability)
            if key not in repeated and 0 < len(symbols) <= MAX_WORD_PHONES and are_single_phones(symbols):
                found[key] = own
                continue
            _check_symbols(word, symbols)
            if len(symbols) == 1 and symbols[0] in _NOISE_SYMBOLS and not (unspaced and word[0].isalpha()):
                found.setdefault(key, ())
                continue
            if syllables:
                longest_phone = -1 if unspaced else _MAX_MIXED_LETTERS - (len(symbols) == 1)
                parts = (reader.split(s) if syllables.get(s, 0) > longest_phone else [s] for s in symbols)
                symbols = list(chain.from_iterable(parts))
            phones, labels = reader.read(symbols)
            if not 0 < len(phones) <= MAX_WORD_PHONES:
                raise InputError(f"over the limit of {MAX_WORD_PHONES} phones" if phones else "no phones")
            variants = found.get(key, ())
            assert isinstance(variants, tuple)
            if len(variants) >= MAX_VARIANTS:
                variants = tuple({variant.phones: variant for variant in sorted(variants, key=_weight)}.values())
                if len(variants) >= MAX_VARIANTS and all(variant.phones != phones for variant in variants):
                    raise InputError(f"'{word}' is over the limit of {MAX_VARIANTS} pronunciations")
            found[key] = (*variants, Pronunciation(phones, labels, math.log(max(probability, _MIN_PROBABILITY))))
        except InputError as error:
            faults.append((line, str(error)))
    leave_out_lines(name, faults, total, _REMEDY)
    found.update([(key, ranked(variants)) for key, variants in found.items() if not isinstance(variants, str)])
    return _Entries(found, single_phones)


def _plain_entries(text: str, name: object) -> tuple[list[_Entry], str]:
    """The entries of a long lexicon that need no further thought, and its text with their lines left empty."""
    if text.count("\n") <= _HEAD_LINES or '"' in text:  # A quoted cell may run over several lines.
        return [], text
    lines = lines_of(composed(text, name))
    head = lines[:_HEAD_LINES]
    is_plain = 3 * sum(bool(_PLAIN_LINE.fullmatch(line)) for line in head) > 2 * _HEAD_LINES
    if not is_plain or named_columns(split_rows("\n".join(head), name), _HEADINGS, name).headings:
        return [], text
    entries = []
    for index in range(_HEAD_LINES, len(lines)):
        if match := _PLAIN_LINE.fullmatch(lines[index]):
            word, probability, symbols = match.groups()
            entries.append((index + 1, word, float(probability) if probability else 1.0, symbols.strip()))
            lines[index] = ""
    return entries, "\n".join(lines)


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


def _check_entry(word: str, probability: float) -> None:
    if not word:
        raise InputError("no word")
    if len(word) > MAX_WORD_CHARACTERS:
        raise InputError(f"the word is over the limit of {MAX_WORD_CHARACTERS} characters")
    if not 0 <= probability < math.inf:
        raise InputError("the probability is negative or infinite")


def _check_symbols(word: str, symbols: list[str]) -> None:
    if len(symbols) > 1 and not _NOISE_SYMBOLS.isdisjoint(symbols):
        raise InputError("'sil' and 'spn' can only stand alone")
    spaced = len(symbols) > 2 and len(symbols[-1]) > _MAX_MIXED_LETTERS and " " not in word
    if spaced and symbols[-1].isascii() and syllable_letters(symbols[-1]) and not syllable_letters(symbols[0]):
        raise InputError("a word, such as a gloss, follows the phones")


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
