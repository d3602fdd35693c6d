"""Splitting text into words, and the form in which words are compared."""

import unicodedata
from collections.abc import Callable, Collection, Iterator

import regex

from fewvox.text.conventions import ASIDE, INSIDE_WORD, is_cut_off, is_event, is_remark
from fewvox.text.limits import composed

APOSTROPHES = "'’‘ʼʻ`´′ꞌ"
HYPHENS = "-‐‑=_"

_LETTERS = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}\p{Cf}˞˥-˩꞉]*+"
_JOINER = (
    rf"[{regex.escape(APOSTROPHES + HYPHENS)}·‿׳״]|(?<=\d)[.,:/](?=\d)|{INSIDE_WORD}|(?<=\p{{L}})[\[\]](?=\p{{Ll}})"
)
# Signs that are read aloud count as words. Away from a number or a scale, a degree sign marks quiet speech.
_SIGN = r"[\p{Sc}%‰&+@§×]|°(?<=\d°|\b[nN]°|^°$|^°(?=[CF]\b))"
_WORD = regex.compile(rf"R\$|{_LETTERS}(?:(?:{_JOINER}){_LETTERS})*+|{_SIGN}")
_NOISE = regex.compile(r"\[[^\[\]\n]{1,60}\]|<[^<>\n]{1,60}>|\{[^{}\n]{1,60}\}")
_CHUNK = regex.compile(rf"(?:{_NOISE.pattern})|[^\s\u200b](?:(?!{_NOISE.pattern})[^\s\u200b])*+")
CURRENCY_SIGN = r"R\$|\p{Sc}"
HOUR_WORDS = "Uhr|uur|heures?|h"
_GROUPED = r"[1-9]\d{0,2}(?:[ \xa0\u2009\u202f]\d{3}){1,4}"
_AMOUNT = rf"{_GROUPED}|\d{{1,15}}(?:[.,'’]\d{{1,3}}){{0,5}}"
_SCALE = (
    r"(?i:(?:[bm]|tr)ill?(?:[ijhy](?!t)|[oó]n)\p{L}*|thousand|mil|lakhs?|crores?|mio|mrd|тыс\p{L}*|млн|милли\p{L}*)"
)
_ALONE, _ENDED = r"(?<![\w.,:])", r"(?![\w]|[.,:]\d)"
_SIGN_FIRST = (
    rf"{_ALONE}(?P<sign>(?:US|AU?|CA?|NZ|HK)?(?:{CURRENCY_SIGN}))(?:(?<!\d\s\S+)\s)?"
    rf"(?P<sum>(?:{_AMOUNT})(?:[kKmM]|bn)?{_ENDED}(?:\s{_SCALE}\b)?)"
)
# Numerals whose parts are not said in the order in which they are written, or are no numbers by themselves.
_PRICE = rf"(?:{_AMOUNT})(?:[.,]\d\d|(?<=[.,]\d\d)){_ENDED}"
_ONE_NUMERAL = (
    rf"{_ALONE}(?P<numeral>(?:{CURRENCY_SIGN})(?:(?<!\d\s\S+) )?{_PRICE}(?!\s{_SCALE}\b)"
    rf"|{_PRICE}\s?(?:{CURRENCY_SIGN})(?!\d)|\d\d?[:.][0-5]\d\s(?:{HOUR_WORDS})\b|{_GROUPED}{_ENDED})"
)
_SPANS = {
    joined: regex.compile("|".join([f"(?P<aside>{ASIDE})", _NOISE.pattern, *[_ONE_NUMERAL] * joined, _SIGN_FIRST]))
    for joined in (False, True)
}
_MAY_HAVE_SPANS = regex.compile(r"[\d(（*@]")
_ASIDE = regex.compile(ASIDE)
_INVISIBLE = regex.compile(r"[\p{Cf}\u0640\ufe00-\ufe0f]")
_FOLDS = str.maketrans(dict.fromkeys(APOSTROPHES, "'") | {"‐": "-", "‑": "-", "꞉": ":"})
# How much punctuation at a word's edge may turn out to be part of its spelling.
_MAX_EDGE = 2

DOTLESS_LANGUAGES = ("tr", "az")


def word_key(word: str, *, dotless: bool = False) -> str:
    """The form in which words are compared: lower case, NFC, one kind of apostrophe and no invisible characters.

    dotless: the lower case of I is ı, as in Turkish.
    """
    if word.isascii() and not dotless:
        return word.lower().replace("`", "'")
    folded = lower_case(unicodedata.normalize("NFKC", _INVISIBLE.sub("", word).translate(_FOLDS)), dotless=dotless)
    return unicodedata.normalize("NFC", folded.replace("ς", "σ"))


def lower_case(word: str, *, dotless: bool = False) -> str:
    """dotless: the lower case of I is ı, as in Turkish. That of İ is always i."""
    return (unicodedata.normalize("NFC", word).replace("I", "ı") if dotless else word).lower().replace("i\u0307", "i")


def has_dotless_i(language: str | None) -> bool:
    """Whether the language with this code tells ı from i."""
    return regex.split("[-_]", (language or "").strip().lower())[0] in DOTLESS_LANGUAGES


def spelled_dotless(words: Collection[str]) -> bool:
    """Whether these words are of a language that tells ı from i. A few Turkish names in another do not count."""
    return 10 * sum("ı" in word or "İ" in word for word in words) > len(words)


def is_noise(word: str) -> bool:
    """Whether the word is a tag such as [noise], <laugh>, {cough} or (laughs)."""
    if word[:1] in "[<{":
        return bool(_NOISE.fullmatch(word))
    return word[:1] in "(（*@" and bool(_ASIDE.fullmatch(word)) and is_event(word)


def split_words(text: str, is_spelling: Callable[[str], bool] | None = None, *, numerals: bool = False) -> list[str]:
    """The words and noise tags of a text, as written (in NFC) and without the punctuation around them.

    Remarks and time stamps are left out, and a currency sign follows its number, as it does in speech.
    `is_spelling` may claim a word together with punctuation that is part of its spelling, such as `k'` or `C++`.
    numerals: keep `$5.50`, `5:30 Uhr` and `50 000` whole, for a language to read.
    """
    text = composed(text)
    plain = text.split()
    if "".join(plain).isalpha() and "ʼ" not in text:
        return plain
    words, done = [], 0
    for span in _SPANS[numerals].finditer(text) if _MAY_HAVE_SPANS.search(text) else ():
        if span["sign"]:
            found = split_words(span["sum"], is_spelling, numerals=numerals) + _WORD.findall(span["sign"])
        elif (numerals and span["numeral"]) or (span["aside"] and is_event(span[0])):
            found = [" ".join(span[0].split())]
        elif span["aside"] and is_remark(span[0]):
            found = []
        elif span["aside"] and any(map(str.isdigit, span[0])):  # It is speech after all, and may hold numerals.
            found = split_words(span[0][1:-1], is_spelling, numerals=numerals)
        else:
            continue
        words += _plain_words(text[done : span.start()], is_spelling) + found
        done = span.end()
    return words + _plain_words(text[done:], is_spelling)


def _plain_words(text: str, is_spelling: Callable[[str], bool] | None) -> list[str]:
    words = []
    for chunk in _CHUNK.findall(text):
        if (chunk.isalpha() and chunk != "ʼ") or is_noise(chunk):
            words.append(chunk)
            continue
        claimed = next(filter(is_spelling, _spellings(chunk)), None) if is_spelling else None
        found = [claimed] if claimed else _WORD.findall(chunk)
        trimmed = chunk.rstrip(',.;?!"”’»)]⌉⌋')
        if found and is_cut_off(trimmed) and trimmed[:-1].endswith(found[-1]):
            found[-1] += trimmed[-1]
        words += found
    return words


def _spellings(chunk: str) -> Iterator[str]:
    """The chunk with less and less of the punctuation at its edges."""
    if matches := list(_WORD.finditer(chunk)):
        start, end = matches[0].start(), matches[-1].end()
        for left in range(max(start - _MAX_EDGE, 0), start + 1):
            for right in range(min(end + _MAX_EDGE, len(chunk)), end - 1, -1):
                yield chunk[left:right]


def word_keys(text: str, *, dotless: bool = False) -> list[str]:
    """The keys of a text's spoken words, for scoring and counting. dotless: the lower case of I is ı."""
    return [word_key(word, dotless=dotless).rstrip("-") for word in split_words(text) if not is_noise(word)]


def has_words(text: str) -> bool:
    return bool(_WORD.search(text)) and (not _ASIDE.search(text) or bool(split_words(text)))
