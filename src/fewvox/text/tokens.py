"""Splitting text into words, and the form in which words are compared."""

import unicodedata
from collections.abc import Callable, Collection, Iterator

import regex

from fewvox.text.limits import composed

APOSTROPHES = "'’‘ʼʻ`´′ꞌ"
HYPHENS = "-‐‑=_"

_LETTERS = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}\p{Cf}˞˥-˩꞉]*+"
_JOINER = rf"[{regex.escape(APOSTROPHES + HYPHENS)}·‿׳״]|(?<=\d)[.,:/](?=\d)"
# Signs that are read aloud count as words.
_WORD = regex.compile(rf"{_LETTERS}(?:(?:{_JOINER}){_LETTERS})*+|[\p{{Sc}}%‰&+°@§×]")
_NOISE = regex.compile(r"\[[^\[\]\n]{1,60}\]|<[^<>\n]{1,60}>|\{[^{}\n]{1,60}\}")
_CHUNK = regex.compile(rf"(?:{_NOISE.pattern})|[^\s\u200b][^\s\u200b\[<{{]*+")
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


def spelled_dotless(words: Collection[str]) -> bool:
    """Whether these words are of a language that tells ı from i. A few Turkish names in another do not count."""
    return 10 * sum("ı" in word or "İ" in word for word in words) > len(words)


def is_noise(word: str) -> bool:
    """Whether the word is a tag such as [noise], <laugh> or {cough}."""
    return word[:1] in "[<{" and bool(_NOISE.fullmatch(word))


def split_words(text: str, is_spelling: Callable[[str], bool] | None = None) -> list[str]:
    """The words and noise tags of a text, as written (in NFC) and without the punctuation around them.

    `is_spelling` may claim a word together with punctuation that is part of its spelling, such as `k'` or `C++`.
    """
    text = composed(text)
    plain = text.split()
    if "".join(plain).isalpha() and "ʼ" not in text:
        return plain
    words = []
    for chunk in _CHUNK.findall(text):
        if (chunk.isalpha() and chunk != "ʼ") or is_noise(chunk):
            words.append(chunk)
        elif is_spelling and (claimed := next(filter(is_spelling, _spellings(chunk)), None)):
            words.append(claimed)
        else:
            words += _WORD.findall(chunk)
    return words


def _spellings(chunk: str) -> Iterator[str]:
    """The chunk with less and less of the punctuation at its edges."""
    if matches := list(_WORD.finditer(chunk)):
        start, end = matches[0].start(), matches[-1].end()
        for left in range(max(start - _MAX_EDGE, 0), start + 1):
            for right in range(min(end + _MAX_EDGE, len(chunk)), end - 1, -1):
                yield chunk[left:right]


def word_keys(text: str) -> list[str]:
    """The keys of a text's spoken words, for scoring and counting."""
    return [word_key(word) for word in split_words(text) if not is_noise(word)]


def has_words(text: str) -> bool:
    return bool(_WORD.search(text))
