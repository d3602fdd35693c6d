"""IPA as people type it: one spelling for each phone, and where one phone ends and the next begins."""

import unicodedata
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import regex

from fewvox.errors import InputError
from fewvox.text.chart import CONSONANTS, VOWELS

TIES = "\u0361\u035c⁀"
NON_SYLLABIC = "\u032f"
PRENASALS = {"ᵐ": "m", "ᶬ": "ɱ", "ⁿ": "n", "ᶯ": "ɳ", "ᶮ": "ɲ", "ᵑ": "ŋ", "ᶰ": "ɴ"}

# Look-alikes, ligatures, and the letters of other traditions that have one reading.
_RESPELLINGS = str.maketrans({
    "g": "ɡ", ":": "ː", "꞉": "ː", "'": "ʼ", "’": "ʼ", "ˁ": "ˤ", "ʱ": "ʰ", "ε": "ɛ", "γ": "ɣ", "φ": "ɸ", "α": "ɑ",
    "ǝ": "ə", "ә": "ə", "ɩ": "ɪ", "ı": "ɪ", "ɷ": "ʊ", "Ɂ": "ʔ", "ɂ": "ʔ", "ꞵ": "β", "ꭓ": "χ", "ᴀ": "a", "ᴇ": "e\u031e",
    "ʦ": "ts", "ʣ": "dz", "ʧ": "tʃ", "ʤ": "dʒ", "ʨ": "tɕ", "ʥ": "dʑ", "ƛ": "tɬ", "š": "ʃ", "ž": "ʒ", "č": "tʃ",
    "ǰ": "dʒ", "ñ": "ɲ", "ɚ": "ə˞", "ɝ": "ɜ˞", "ɫ": "lˠ", "ɿ": "ɹ\u0329", "ʅ": "ɻ\u0329",
    "þ": "θ", "ϑ": "θ", "δ": "ð", "ƕ": "ʍ", "ʆ": "ɕ", "ʓ": "ʑ", "ɼ": "r\u031d", "ʮ": "ɹ\u0329ʷ", "ʯ": "ɻ\u0329ʷ",
    "ʇ": "ǀ", "ʗ": "ǃ", "ʖ": "ǁ", "ᴜ": "ʊ", "ʚ": "ɞ", "ꭧ": "ʈʂ", "ꭦ": "ɖʐ", "˖": "\u031f", "˗": "\u0320", "˜": "\u0303",
    "ƞ": "n", "˳": "\u0325", "˭": "", "◌": "", "⁽": "", "⁾": "",
    "\u030a": "\u0325", "\u030d": "\u0329", "\u0311": NON_SYLLABIC, "\u0331": "\u0320",
})  # fmt: skip
_BREAKS = "ˈˌ.‿|‖↗↘↑↓ꜛꜜ\\-"
_TONES = "˥-˩꜀-ꜟ⁰¹²³⁴-⁹⁻0-9\u0300-\u0302\u0304\u030b\u030c\u030f\u1dc4-\u1dc9"
_UNMODELLED = regex.compile(f"[{_BREAKS}{_TONES}{TIES}\\p{{Cf}}]")
# A tone may be glottalised, as in Vietnamese ˦ˀ˥.
_PROSODY = regex.compile(f"(?=.*[^ˀ])[{_BREAKS}˥-˩꜀-ꜟ⁰¹²³⁴-⁹⁻⁽⁾ˀ]+")
_MARK = r"[\p{M}\p{Lm}˞˔˕]"
_LETTER = f"[{''.join([*CONSONANTS, *VOWELS])}]"
_SEGMENT = regex.compile(f"({_LETTER})({_MARK}*)")
_PHONE = regex.compile(f"({_MARK}*)((?:{_LETTER}{_MARK}*)+)")
_WRITTEN_MARK = r"[[\p{M}\p{Lm}˞˔˕˖˗˜˳˭⁽⁾⁀˥-˩⁰¹²³⁴-⁹⁻0-9:꞉'’]--[ˈˌꜛꜜ]]"
_WRITTEN_PRENASAL = f"[{''.join(PRENASALS)}](?=[pbtdʈɖcɟkgɡqɢszʃʒfvʣʤʦʧǀǃǂǁʘ])"
_WRITTEN_SEGMENT = regex.compile(
    rf"(?V1)([\s{_BREAKS}]*)((?:[\p{{Lm}}--[ˈˌ]]*+)[^\s{_BREAKS}](?:(?!{_WRITTEN_PRENASAL}){_WRITTEN_MARK})*)"
)
# Pairs that are seldom anything but one affricate. Others, such as [ts], need a tie bar in running text.
_UNTIED_AFFRICATES = {"tʃ", "dʒ", "tɕ", "dʑ", "ʈʂ", "ɖʐ", "tʂ", "dʐ"}
# These are one affricate where they are aspirated or ejective.
_MARKED_AFFRICATE = regex.compile("(ts|dz|tɬ|dɮ|tθ|pf|kx|qχ|cç)[ʲʷ]?[ʰʱʼ'’]")


class Segment(NamedTuple):
    """One letter and its diacritics."""

    letter: str
    marks: str


def _decompose(symbol: str) -> str:
    text = unicodedata.normalize("NFD", unicodedata.normalize("NFC", symbol).translate(_RESPELLINGS))
    # A second pass finds letters that an accent had hidden. The cedilla sorts ahead of other marks.
    return _UNMODELLED.sub("", text.translate(_RESPELLINGS).replace("c\u0327", "ç"))


def is_prosody(symbol: str) -> bool:
    """Whether the symbol holds only stress, tone or boundary marks."""
    return bool(_PROSODY.fullmatch(symbol))


@lru_cache(maxsize=2**14)
def parse_phone(symbol: str) -> tuple[str, tuple[Segment, ...]]:
    """The marks before the first letter, and the segments."""
    match = None if symbol[:1].isdigit() else _PHONE.fullmatch(_decompose(symbol))
    if not match:
        raise InputError(f"'{symbol}' is not an IPA symbol")
    return match[1], tuple(Segment(*found) for found in _SEGMENT.findall(match[2]))


@lru_cache(maxsize=2**14)
def normalise_phone(symbol: str) -> str:
    """The one spelling of a phone: NFC, with no stress, tone or tie bar. Raises InputError if it is not IPA."""
    before, segments = parse_phone(symbol)
    if len(segments) == 2 and len({(letter, *dict.fromkeys(marks)) for letter, marks in segments}) == 1:
        segments = (Segment(segments[0].letter, segments[0].marks + "ː"),)
    text = before + "".join(letter + "".join(dict.fromkeys(marks)) for letter, marks in segments)
    return unicodedata.normalize("NFC", text).replace("ə˞", "ɚ").replace("ɜ˞", "ɝ").replace("lˠ", "ɫ")


def is_ipa(symbol: str) -> bool:
    try:
        parse_phone(symbol)
    except InputError:
        return False
    return True


def is_mark(symbol: str) -> bool:
    """Whether the symbol holds only diacritics, such as `ː` or `ʲ`. An apostrophe alone may be stress, and is not."""
    return symbol not in "'’" and not is_ipa(symbol) and not is_prosody(symbol) and is_ipa("a" + symbol)


def marked_affricates(text: str) -> frozenset[str]:
    """The pairs such as `ts` that this IPA has with aspiration or as ejectives, which shows that they are one phone."""
    return frozenset(_MARKED_AFFRICATE.findall(text))


def phone_key(symbol: str) -> str:
    """The form in which phones are compared: normalised if the symbol is IPA, and else in NFC."""
    return normalise_phone(symbol) if is_ipa(symbol) else unicodedata.normalize("NFC", symbol)


def is_vowel(phone: str) -> bool:
    """Whether the phone starts as a vowel."""
    return parse_phone(phone)[1][0].letter in VOWELS


def split_ipa(text: str, affricates: Collection[str] = ()) -> tuple[str, ...]:
    """Running IPA as one symbol for each phone, as written but without stress and syllable marks.

    Letters join across a tie bar, in an affricate such as tʃ or tsʰ, in the further `affricates` given, and where
    a vowel is followed by a non-syllabic one. Raises InputError at a symbol that is not IPA.
    """
    symbols: list[str] = []
    for gap, symbol in _WRITTEN_SEGMENT.findall(unicodedata.normalize("NFC", text)):
        if is_prosody(symbol):
            continue
        first = parse_phone(symbol)[1][0]
        last = symbols[-1] if symbols and not gap else ""
        if last and (
            last[-1] in TIES
            or last + symbol[0] in _UNTIED_AFFRICATES
            or last + symbol[0] in affricates
            or (len(last) == 1 and _MARKED_AFFRICATE.match(last + symbol))
            or (NON_SYLLABIC in first.marks and is_vowel(symbol) and is_vowel(last) and NON_SYLLABIC not in last)
        ):
            symbols[-1] += symbol
        else:
            symbols.append(symbol)
    return tuple(symbols)
