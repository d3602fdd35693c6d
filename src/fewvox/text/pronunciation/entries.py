"""A lexicon's entries. They are checked at once, but held as text until asked for, since a run uses few of them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Generic, TypeAlias, TypeVar

from fewvox.errors import InputError
from fewvox.text.limits import MAX_VARIANTS, MAX_WORD_CHARACTERS, MAX_WORD_PHONES
from fewvox.text.pronunciation.transcriptions import SymbolReader, syllable_letters
from fewvox.text.pronunciation.words import Pronunciation, ranked
from fewvox.text.symbols import is_ipa, split_ipa
from fewvox.text.tables import Fault
from fewvox.text.tokens import spelled_dotless, word_key

Lexicon: TypeAlias = Mapping[str, tuple[Pronunciation, ...]]
"""By word key. A word with no pronunciations is noise."""
Entry: TypeAlias = tuple[int, str, float, str]
"""A line's number, its word, its probability and its symbols, which spaces part."""
_Held: TypeAlias = str | tuple[Pronunciation, ...]
"""A word's variants, or a line for each: its symbols, and then perhaps a tab and its probability."""
Raw = TypeVar("Raw")

_NOISE_SYMBOLS = {"sil", "spn", "nsn", "SIL", "SPN", "NSN", "+NSN+", "+SPN+"}
# A symbol such as `iaŋ` may be meant as one unit. A longer one, or one that is the whole entry, is running IPA.
_MAX_MIXED_LETTERS = 3
_MIN_PROBABILITY = 1e-4
# The alphabet of a longer lexicon is judged by about this many entries, spread over all of it.
_SAMPLE_ENTRIES = 10_000


class LazyLexicon(Mapping[str, tuple[Pronunciation, ...]], Generic[Raw]):
    """read: gives the variants of a word from what is `held` for it. It must not fail, and must survive pickling."""

    def __init__(self, held: Mapping[str, Raw], read: Callable[[Raw], Sequence[Pronunciation]]) -> None:
        self._held, self._read = held, read

    def __getitem__(self, key: str) -> tuple[Pronunciation, ...]:
        return ranked(self._read(self._held[key]))

    def __contains__(self, key: object) -> bool:
        return key in self._held

    def __iter__(self) -> Iterator[str]:
        return iter(self._held)

    def __len__(self) -> int:
        return len(self._held)


def lexicon_of(entries: Sequence[Entry], name: object, heading: str, dotless: bool) -> tuple[Lexicon, list[Fault]]:
    """The lexicon of the entries that can be read, and what is wrong with the others. heading: that of the phones."""
    sample = entries[:: len(entries) // _SAMPLE_ENTRIES + 1]
    if 2 * sum(word.count(" ") > 1 and len(text.split()) == 1 for _, word, _, text in sample) > len(sample):
        raise InputError(f"{name} seems to have phones before words. Swap them, or add the header 'ipa', 'word'.")
    reader = _Reader([text for *_, text in sample], name, heading)
    dotless = dotless or spelled_dotless([word for _, word, _, _ in sample])
    keys = word_key("\n".join([entry[1] for entry in entries]), dotless=dotless).split("\n")
    held, faults = dict[str, _Held](), []
    for key, (line, word, probability, text) in zip(keys, entries, strict=True):
        try:
            _check_entry(word, probability)
            earlier = held.get(key := key if key.isalpha() else " ".join(key.split()), "")
            if isinstance(earlier, str) and earlier.count("\n") + 1 < MAX_VARIANTS and reader.is_plain(text):
                row = text if probability == 1 else f"{text}\t{probability}"
                held[key] = f"{earlier}\n{row}" if earlier else row
            elif text in _NOISE_SYMBOLS and not (reader.unspaced and word[0].isalpha()):
                held.setdefault(key, ())
            else:
                _check_symbols(word, text.split())
                held[key] = _joined(reader.variants(earlier), reader.variant(text, probability), word)
        except InputError as error:
            faults.append((line, str(error)))
    return LazyLexicon(held, reader.variants), faults


class _Reader:
    """Reads entries in the alphabet, and with the spacing, that a sample of their `texts` shows."""

    def __init__(self, texts: Sequence[str], name: object, heading: str) -> None:
        counts = Counter(symbol for text in texts for symbol in text.split() if symbol not in _NOISE_SYMBOLS)
        self._symbols = symbols = SymbolReader(counts, name, heading)
        syllables = {symbol for symbol in counts if syllable_letters(symbols.alphabet(symbol))}
        self.unspaced = 2 * sum(map(syllables.__contains__, texts)) > len(texts)
        self._phones = {} if self.unspaced else symbols.single_phones(counts.keys() - syllables)
        self._are_phones = frozenset(self._phones).issuperset
        self._running = _running_ipa(set("".join(counts))) if self.unspaced and symbols.alphabet is str else None

    def is_plain(self, text: str) -> bool:
        """A quick test, which only texts that `variant` reads can pass."""
        if not 0 < len(text) <= MAX_WORD_PHONES:
            return False
        if self._running:
            return bool(self._running.fullmatch(text)) and text not in _NOISE_SYMBOLS
        return self._are_phones(text.split())

    def variants(self, held: _Held) -> tuple[Pronunciation, ...]:
        if not isinstance(held, str):
            return held
        rows = (row.partition("\t") for row in held.split("\n") if row)
        return tuple(self.variant(text, float(probability or 1)) for text, _, probability in rows)

    def variant(self, text: str, probability: float) -> Pronunciation:
        labels, symbols = tuple(text.split()), self._symbols
        if self._are_phones(labels):
            phones = tuple(map(self._phones.__getitem__, labels))
        else:
            longest = -1 if self.unspaced else _MAX_MIXED_LETTERS - (len(labels) == 1)
            parts = (symbols.split(s) if syllable_letters(symbols.alphabet(s)) > longest else [s] for s in labels)
            phones, labels = symbols.read(list(chain.from_iterable(parts)))
        if not 0 < len(phones) <= MAX_WORD_PHONES:
            raise InputError(f"over the limit of {MAX_WORD_PHONES} phones" if phones else "no phones")
        return Pronunciation(phones, labels, math.log(max(probability, _MIN_PROBABILITY)))


def _running_ipa(characters: set[str]) -> re.Pattern[str]:
    """Matches the letters among these characters, each with any of the marks, and perhaps stressed."""
    letters, marks = {"a"}, {"ː"}
    for character in characters:
        with suppress(InputError):
            marked = unicodedata.normalize("NFC", "a" + character)
            if is_ipa(character) and split_ipa(marked) == ("a", character):
                letters.add(character)
            elif not is_ipa(character) and split_ipa(marked) == (marked,):
                marks.add(character)
    return re.compile("(?:[ˈˌ.]?[{}][{}]*)+".format(*(re.escape("".join(sorted(s))) for s in (letters, marks))))


def _joined(variants: tuple[Pronunciation, ...], new: Pronunciation, word: str) -> tuple[Pronunciation, ...]:
    if len(variants) >= MAX_VARIANTS:
        variants = tuple({v.phones: v for v in sorted(variants, key=lambda v: v.log_probability)}.values())
        if len(variants) >= MAX_VARIANTS and all(variant.phones != new.phones for variant in variants):
            raise InputError(f"'{word}' is over the limit of {MAX_VARIANTS} pronunciations")
    return *variants, new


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
