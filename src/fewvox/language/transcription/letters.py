"""From a transcript to the letters that the model learns to write."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

import regex

from fewvox.text.conventions import is_unintelligible
from fewvox.text.tokens import APOSTROPHES, is_noise, split_words

BLANK, SPACE = "", " "

_LETTER = regex.compile(r".\P{ccc=0}*", regex.DOTALL)
# Many spellings use an apostrophe for a glottal stop, a colon for length, and ! or ? for a consonant.
_SPELLING = regex.compile(
    rf"[\p{{L}}\p{{N}}{APOSTROPHES}!?][^\s.,;/\"“”«»()\[\]–—…⌈⌉⌊⌋]*(?<=[\p{{L}}\p{{M}}\p{{N}}\p{{Sk}}{APOSTROPHES}:])"
)
_SYLLABLE = regex.compile(r"(?:SYLLABLE|SYLLABICS|(?:HIRAGANA|KATAKANA|CHEROKEE)(?: SMALL)? LETTER) (.*?)([AEIOU]+)$")


def written_words(text: str) -> list[str]:
    """The spoken words of a transcript, without tags, remarks and punctuation."""
    words = split_words(text, lambda chunk: bool(_SPELLING.fullmatch(chunk)))
    return [word for word in words if not is_noise(word) and not is_unintelligible(word)]


def lowered(word: str) -> str:
    """Without the capitals that nobody hears. One inside a word is taken for a letter of its own."""
    lower = word.lower() if word.isupper() else word[:1].lower() + word[1:]
    return unicodedata.normalize("NFC", lower.replace("i\u0307", "i"))


def letters_of(text: str) -> list[str]:
    """Each letter together with its accents, decomposed. A Hangul syllable gives two or three."""
    letters: list[str] = _LETTER.findall(unicodedata.normalize("NFD", text))
    return letters


def spelled(text: str) -> list[str]:
    """The letters of a transcript, with one space between words."""
    return letters_of(SPACE.join(map(lowered, written_words(text))))


def parts_of(letter: str) -> list[str]:
    """What a letter shares with others, so that a rare one can be learned: its base and accents and, in a syllabary,
    its consonant and vowel."""
    syllable = _SYLLABLE.search(unicodedata.name(letter[0], "")) if letter else None
    sounds = [f"consonant {syllable[1]}", f"vowel {syllable[2]}"] if syllable else []
    return list(dict.fromkeys([letter, *letter, *sounds]))


def count_words(texts: Iterable[str]) -> Counter[str]:
    """How often each word occurs, in its usual spelling. A capital that only opens sentences is dropped."""
    spellings, counts = Counter[str](), Counter[str]()
    for text in texts:
        counts.update(map(lowered, words := written_words(text)))
        spellings.update(words[1:])
    usual = {lowered(word): word for word, _ in reversed(spellings.most_common())}
    return Counter({usual.get(key, key): count for key, count in sorted(counts.items())})
