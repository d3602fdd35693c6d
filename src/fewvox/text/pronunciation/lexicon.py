"""Reading and writing pronunciation lexicons."""

import math
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import chain
from typing import NamedTuple, TypeAlias

import regex

from fewvox.errors import InputError
from fewvox.files import PathLike, write_text
from fewvox.text.chart import VOWELS
from fewvox.text.limits import (
    MAX_LEXICON_BYTES,
    MAX_LEXICON_ENTRIES,
    MAX_VARIANTS,
    MAX_WORD_CHARACTERS,
    MAX_WORD_PHONES,
    check_limit,
    read_limited,
)
from fewvox.text.pronunciation.alphabets import Alphabet, choose_alphabet, from_xsampa, read_symbol, split_xsampa
from fewvox.text.pronunciation.tables import Row, refuse_lines, split_rows, under_header
from fewvox.text.pronunciation.words import Pronunciation, Word, ranked
from fewvox.text.symbols import is_ipa, parse_phone, split_ipa
from fewvox.text.tokens import word_key

# By word key. A word with no pronunciations is noise.
Lexicon: TypeAlias = Mapping[str, tuple[Pronunciation, ...]]

PHONES_HEADING = r"(?:.* )?(?:ipa|x-?sampa|arpabet|phones?|sounds?|(?:pron[ou]n|phon[eé][mt]|transcri|ausspr).*)"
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


class _Entry(NamedTuple):
    line: int
    word: str
    probability: float
    symbols: list[str]


def read_lexicon(path: PathLike, encoding: str = "utf-8") -> Lexicon:
    return parse_lexicon(read_limited(path, MAX_LEXICON_BYTES, encoding), path)


def parse_lexicon(text: str, name: object = "The lexicon") -> Lexicon:
    """Read a lexicon in any of the layouts of docs/pronunciations.md. One error names every bad line."""
    check_limit(text.count("\n"), MAX_LEXICON_ENTRIES, "lines", name)
    rows = split_rows(text, name)
    body = under_header(rows, _HEADINGS, name)
    entries = _entries(rows if body is None else _with_plain_probabilities(body, name))
    if not entries:
        raise InputError(f"{name} has no entries. Write a word and its phones on each line.")
    if 2 * sum(entry.word.count(" ") > len(entry.symbols) == 1 for entry in entries) > len(entries):
        raise InputError(f"{name} seems to have phones before words. Swap them, or add the header 'ipa', 'word'.")
    counts = Counter(chain.from_iterable(entry.symbols for entry in entries))
    counts = Counter({symbol: n for symbol, n in counts.items() if symbol not in _NOISE_SYMBOLS})
    alphabet = choose_alphabet(counts)
    syllables = {symbol: letters for symbol in counts if (letters := _syllable(alphabet(symbol)))}
    unspaced = 2 * sum(len(e.symbols) == 1 and e.symbols[0] in syllables for e in entries) > len(entries)
    reader = SymbolReader(alphabet)
    found: dict[str, list[Pronunciation]] = {}
    faults = []
    for line, word, probability, symbols in entries:
        try:
            _check_entry(word, probability, symbols)
            variants = found.setdefault(" ".join(word_key(word).split()), [])
            if len(symbols) == 1 and symbols[0] in _NOISE_SYMBOLS and not (unspaced and word[0].isalpha()):
                continue
            if syllables:
                longest_phone = -1 if unspaced else _MAX_MIXED_LETTERS - (len(symbols) == 1)
                parts = (reader.split(s) if syllables.get(s, 0) > longest_phone else [s] for s in symbols)
                symbols = list(chain.from_iterable(parts))
            phones, labels = reader.read(symbols)
            if not 0 < len(phones) <= MAX_WORD_PHONES:
                raise InputError(f"over the limit of {MAX_WORD_PHONES} phones" if phones else "no phones")
            variants.append(Pronunciation(phones, labels, math.log(max(probability, _MIN_PROBABILITY))))
        except InputError as error:
            faults.append((line, str(error)))
    crowded = max(found, key=lambda key: len(found[key]), default="")
    check_limit(len(set(found.get(crowded, ()))), MAX_VARIANTS, "pronunciations", f"'{crowded}' in {name}")
    refuse_lines(name, faults, "Each line needs a word, then its phones in IPA, ARPAbet or X-SAMPA.")
    return {key: ranked(variants) for key, variants in found.items()}


def _with_plain_probabilities(rows: list[Row], name: object) -> list[Row]:
    """Rows of word, phones and probability, rewritten as a lexicon without a header has them."""
    weighted = [(line, cells[2]) for line, cells in rows if len(cells) > 2 and cells[2]]
    faults = [(line, f"'{cell}' is not a probability") for line, cell in weighted if not _NUMBER.fullmatch(cell)]
    refuse_lines(name, faults, "Write a number such as 0.5, or leave the cell empty.")
    decimal = {line: cell + ".0" * cell.isdigit() for line, cell in weighted}
    return [Row(line, [cells[0], decimal.get(line, ""), *cells[1:2]]) for line, cells in rows]


def _entries(rows: list[Row]) -> list[_Entry]:
    split = []
    for line, cells in rows:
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
        if fields and fields[0][0] + fields[-1][-1] in ("//", "[]"):
            fields = " ".join(fields)[1:-1].split()
        entries.append(_Entry(line, _VARIANT_NUMBER.sub("", word) if word[-1:] == ")" else word, probability, fields))
    return entries


def _check_entry(word: str, probability: float, symbols: list[str]) -> None:
    if not word:
        raise InputError("no word")
    if len(word) > MAX_WORD_CHARACTERS:
        raise InputError(f"the word is over the limit of {MAX_WORD_CHARACTERS} characters")
    if not 0 <= probability < math.inf:
        raise InputError("the probability is negative or infinite")
    if len(symbols) > 1 and not _NOISE_SYMBOLS.isdisjoint(symbols):
        raise InputError("'sil' and 'spn' can only stand alone")


def _syllable(ipa: str) -> int:
    """The number of letters in a symbol that mixes vowels and consonants, and so may be a whole word; else 0."""
    letters = [letter for letter, _ in parse_phone(ipa)[1]] if is_ipa(ipa) else []
    if len(letters) == 2 and letters[1] in "jw":  # A diphthong, as MFA writes them.
        return 0
    return len(letters) if len({letter in VOWELS for letter in letters}) == 2 else 0


class SymbolReader:
    """Reads one table's symbols, each distinct one only once."""

    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        self._phone = cache(lambda symbol: read_symbol(symbol, alphabet))

    def split(self, text: str) -> tuple[str, ...]:
        if self._alphabet is from_xsampa:
            return split_xsampa(text)
        return split_ipa(text) if self._alphabet is str else (text,)

    def read(self, symbols: Iterable[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Phones and labels. Stress and tone marks that stand alone are neither."""
        labels = tuple(map(sys.intern, filter(self._phone, symbols)))
        return tuple(map(self._phone, labels)), labels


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
