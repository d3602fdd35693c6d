"""How false starts and hums are said."""

import unicodedata
from itertools import groupby

import regex

from fewvox.text.pronunciation.words import Pronunciation, Word, ranked
from fewvox.text.symbols import is_vowel
from fewvox.text.tokens import word_key

_VOWEL_LETTERS = frozenset("aeiouyæøœəɛɔıɨʉαεηιουωаеиоуыэюяіє")
_ALPHABETIC = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{M}']+")
_AS_LATIN = str.maketrans("мхгшμχ", "mhhʃmh")
_HUMS = [
    (regex.compile(spelling), variants.split("|"))
    for spelling, variants in [
        ("h?m+-?h+m+", "m h m|m|ə m h ə m"), ("h+m+", "h m|m|h ə m"), ("mm+", "m"), ("m+-m+", "m ʔ m|m"),
        ("s+c?hh+|ʃʃ+", "ʃ"), ("ps+t", "p s t"), ("pff+", "p f"), ("tsk", "ǀ|t ɪ s k"),
    ]
]  # fmt: skip
# A round figure, not tuned: the log probability of each form but the usual one.
_LESS_LIKELY = -1.0


def hummed(word: str) -> tuple[Pronunciation, ...]:
    """The forms of a filler with no vowel, such as `mhm`, which are the same in any language. Empty for other words."""
    key = word_key(word).translate(_AS_LATIN)
    variants = next((variants for spelling, variants in _HUMS if spelling.fullmatch(key)), ())
    forms = (tuple(variant.split()) for variant in variants)
    return tuple(Pronunciation(phones, phones, _LESS_LIKELY if rank else 0.0) for rank, phones in enumerate(forms))


def _vowels(word: str) -> list[bool]:
    """Whether each letter is a vowel. A y that starts a word is none."""
    letters = [letter for letter in unicodedata.normalize("NFD", word_key(word)) if letter.isalpha()]
    return [letter in _VOWEL_LETTERS and (letter != "y" or at > 0) for at, letter in enumerate(letters)]


def has_only_consonants(word: str) -> bool:
    return bool(_ALPHABETIC.fullmatch(word)) and not any(_vowels(word))


def starts_of(fragment: str, word: Word) -> tuple[Pronunciation, ...]:
    """The first phones of `word` that the letters of `fragment` spell. Empty if the word starts with other letters.

    Runs of vowels and of consonants are paired between the spelling and the phones, so `sh` of `sharply` is one phone.
    """
    key, whole = word_key(fragment), word_key(word.label)
    if not word.pronunciations or not whole.startswith(key):
        return ()
    best, letters = word.pronunciations[0], _vowels(key)
    letter_runs, phone_runs = ([len(list(run)) for _, run in groupby(x)] for x in (letters, map(is_vowel, best.phones)))
    if key == whole:
        lengths = [len(best.phones)]
    elif (
        _ALPHABETIC.fullmatch(key) and letters[:1] == [is_vowel(best.phones[0])] and len(letter_runs) <= len(phone_runs)
    ):
        *before, last = phone_runs[: len(letter_runs)]
        most = min(last, letter_runs[-1])
        lengths = [sum(before) + count for count in (most, most - 1) if count]
    else:
        share = max(1, round(len(best.phones) * len(key) / len(whole)))
        lengths = [share, share + 1]
    return ranked(Pronunciation(best.phones[:n], best.labels[:n], _LESS_LIKELY * (n != lengths[0])) for n in lengths)


def stutters(word: str) -> list[str]:
    """The parts of a word such as `s-s-sharply`, whose first consonants are repeated. Empty for other words."""
    *starts, last = parts = word.split("-")
    repeats = (has_only_consonants(s) and len(s) < len(last) and word_key(last).startswith(word_key(s)) for s in starts)
    return parts if starts and all(repeats) else []
