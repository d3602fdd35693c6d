"""From the text in a table's column of phones to variants, and from their symbols to phones."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial

import regex

from fewvox.errors import InputError
from fewvox.text.chart import VOWELS
from fewvox.text.pronunciation.alphabets import Alphabet, choose_alphabet, from_xsampa, read_symbol, split_xsampa
from fewvox.text.symbols import PRENASALS, is_ipa, is_mark, is_prosody, marked_affricates, parse_phone, split_ipa

_PUNCTUATION = frozenset("|,;~⁓/[(")
_QUOTED = regex.compile(r"/([^/]*)/|\[([^\[\]]*)\]")
# In X-SAMPA, "|\" is a click, "_/" is a tone, and a "~" that follows a letter makes it nasal.
_SEPARATOR = regex.compile(r"[,;⁓]|(?<!_)/|\|(?!\\)|(?<!\S)~(?!\S)")
_OPTIONAL = regex.compile(r"\(([^()]*)\)")
_BOUNDARIES = {"+", "_"}


def split_variants(text: str, word: str | None = None) -> list[list[str]]:
    """The symbols of each variant in a cell such as `/lɪv/`, `l ɪ v|l aɪ v` or `t (ə) n`.

    word: what a lexicon says this is the pronunciation of. Raises InputError if the variants may be parts of it.
    """
    if _PUNCTUATION.isdisjoint(text):
        return [text.split()]
    quoted = [slashed or bracketed for slashed, bracketed in _QUOTED.findall(text)]
    parts = quoted if quoted and not _QUOTED.sub("", text).strip(" ,;|~") else [text]
    variants = []
    for part in parts:
        pieces = [symbols for piece in _SEPARATOR.split(part) if (symbols := piece.split())]
        if len(pieces) < 2 and regex.search(r"\|(?=[^\s\\|])", part):
            raise InputError("'|' is not the letter of a click, which is 'ǀ'")
        if word is not None and " " in word and not all(p[0][0] == pieces[0][0][0] for p in pieces):
            pieces = [[symbol for piece in pieces for symbol in piece]] if "|" in part or "," in part else pieces
        if word is not None and not all(_resemble(pieces[0], piece) for piece in pieces):
            raise InputError("it is unclear where its variants start and end; give each a line")
        for piece in map(" ".join, pieces):
            full, short = _OPTIONAL.sub(r"\1", piece).split(), _OPTIONAL.sub("", piece).split()
            variants += [full, short] if short and short != full else [full]
    return variants or [[]]


def _resemble(one: list[str], other: list[str]) -> bool:
    """Whether two runs of symbols can be variants of a whole word, unlike the halves of `l ɪ|aɪ v`."""
    if len(one) == len(other) == 1 or one[0] == other[0] or one[-1] == other[-1]:
        return True
    return 2 * (Counter(one) & Counter(other)).total() > max(len(one), len(other))


@lru_cache(maxsize=2**14)
def syllable_letters(ipa: str) -> int:
    """The number of letters in a symbol that mixes vowels and consonants, and so may be several phones; else 0."""
    letters = [letter for letter, _ in parse_phone(ipa)[1]] if is_ipa(ipa) else []
    if len(letters) == 2 and letters[1] in "jw":  # A diphthong, as MFA writes them.
        return 0
    return len(letters) if len({letter in VOWELS for letter in letters}) == 2 else 0


def attach_marks(symbols: Sequence[str], loose: Sequence[bool]) -> list[str]:
    """Join each `loose` symbol to the one before it. At the start, and if it is a prenasal, it joins the next."""
    joined: list[str] = []
    waiting = ""
    for index, symbol in enumerate(symbols):
        if not loose[index]:
            joined.append(waiting + symbol)
            waiting = ""
        elif joined and not (symbol in PRENASALS and not all(loose[index:])):
            joined[-1] += symbol
        else:
            waiting += symbol
    return joined


@lru_cache(maxsize=2**14)
def _phone_of(alphabet: Alphabet, symbol: str) -> str:
    return read_symbol(symbol, alphabet)


class SymbolReader:
    """Reads the symbols of one table, in the alphabet that they show it to have."""

    def __init__(self, symbols: Counter[str], name: object, heading: str = "") -> None:
        """symbols: how often the table has each. heading: that of its column of phones, if it has a header."""
        self.alphabet = alphabet = choose_alphabet(symbols, name, said_to_be_ipa="ipa" in heading)
        self._affricates = marked_affricates(" ".join(map(alphabet, symbols)))
        self._phone = partial(_phone_of, alphabet)

    def split(self, text: str) -> tuple[str, ...]:
        """Running text as one symbol for each phone."""
        if self.alphabet is from_xsampa and text.isascii():
            return split_xsampa(text, self._affricates)
        return split_ipa(text, self._affricates) if self.alphabet in (str, from_xsampa) else (text,)

    def single_phones(self, symbols: Iterable[str]) -> dict[str, str]:
        """The phone of each of these symbols that is one by itself."""
        phones = {}
        for symbol in symbols:
            with suppress(InputError):
                if phone := self._phone(symbol):
                    phones[symbol] = phone
        return phones

    def is_mark(self, symbol: str) -> bool:
        return is_mark(self.alphabet(symbol))

    def read(self, symbols: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Phones and labels. Stress, tones and boundaries that stand alone are dropped, and diacritics join a phone."""
        try:
            return self._read(symbols)
        except InputError:
            kept = [s for s in symbols if s not in _BOUNDARIES and not is_prosody(self.alphabet(s))]
            return self._read(attach_marks(kept, list(map(self.is_mark, kept))) or kept)

    def _read(self, symbols: Iterable[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        labels = tuple(map(sys.intern, filter(self._phone, symbols)))
        return tuple(map(self._phone, labels)), labels
