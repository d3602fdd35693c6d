"""What the labels say of each phone: its word, its neighbours, whether it is a vowel, and its stress or tone."""

import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

import regex

from fewvox.errors import InputError
from fewvox.formats.annotations.stretches import middle
from fewvox.formats.records import Interval
from fewvox.language.alignment.intervals import UNKNOWN_PHONE
from fewvox.text.pronunciation import Pronouncer
from fewvox.text.pronunciation.alphabets import Alphabet, choose_alphabet
from fewvox.text.pronunciation.espeak import vowel_stresses
from fewvox.text.symbols import NON_SYLLABIC, is_ipa, is_vowel, parse_phone
from fewvox.text.tokens import word_key

PAUSE = "sil"
"""The neighbour of a phone that has none."""

# ELAN's times are whole milliseconds, so phones that touch may seem this far apart.
_TOUCHING_SECONDS = 0.002
_TONE = regex.compile("[˥-˩꜀-ꜟ⁰¹²³⁴-⁹0-9]+")
_TONE_ACCENTS = {
    "\u030b": "˥", "\u0301": "˦", "\u0304": "˧", "\u0300": "˨", "\u030f": "˩", "\u030c": "˩˥", "\u0302": "˥˩",
    "\u1dc4": "˦˥", "\u1dc5": "˩˨", "\u1dc6": "˧˩", "\u1dc7": "˥˧", "\u1dc8": "˧˦˧", "\u1dc9": "˧˨˧",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Context:
    word: Interval | None
    previous_phone: str
    next_phone: str
    vowel: bool | None
    """None if the label is in no alphabet that we know."""
    stress: int | None
    tone: str


def describe(words: Sequence[Interval], phones: Sequence[Interval], pronouncer: Pronouncer) -> list[Context]:
    """The context of each of one speaker's phones in a recording. Both tiers are in order of time."""
    labels = [phone.label.strip() for phone in phones]
    alphabet: Alphabet = str
    with suppress(InputError):
        alphabet = choose_alphabet(
            Counter(label for label in labels if label != UNKNOWN_PHONE), "", said_to_be_ipa=True
        )
    contexts, by_word = [], defaultdict(list)
    for index, phone in enumerate(phones):
        at = bisect_right(words, middle(phone), key=lambda word: word.start) - 1
        word = words[at] if at >= 0 and middle(phone) <= words[at].end else None
        follows = index > 0 and phone.start - phones[index - 1].end < _TOUCHING_SECONDS
        leads = index + 1 < len(phones) and phones[index + 1].start - phone.end < _TOUCHING_SECONDS
        before, after = labels[index - 1] if follows else PAUSE, labels[index + 1] if leads else PAUSE
        contexts.append(Context(word, before, after, *_read(labels[index], alphabet)))
        by_word[word].append(index)
    marks_stress = any("ˈ" in alphabet(label) for label in set(labels))
    for word, indices in by_word.items():
        vowels = [index for index in indices if contexts[index].vowel]
        if any(contexts[index].stress is not None for index in indices) or marks_stress:
            stresses = _marked_stresses([contexts[index] for index in indices])
        else:
            stresses = _dictionary_stresses(word.label, pronouncer) if word else ()
        if len(stresses) == len(vowels):
            given = dict(zip(vowels, stresses, strict=True))
            for index in indices:
                contexts[index] = replace(contexts[index], stress=given.get(index))
    return contexts


@lru_cache(maxsize=2**12)
def _read(label: str, alphabet: Alphabet) -> tuple[bool | None, int | None, str]:
    """Whether a label is a vowel, and the stress and tone that it is marked with."""
    ipa = alphabet(label)
    if label == UNKNOWN_PHONE or not is_ipa(ipa):
        return None, None, ""
    vowel = is_vowel(ipa) and NON_SYLLABIC not in parse_phone(ipa)[1][0].marks
    stress = 1 if "ˈ" in ipa else 2 if "ˌ" in ipa else None
    if regex.fullmatch(r"[A-Za-z]+[012]", label) and alphabet("SH") == "ʃ":  # Only ARPAbet reads SH so.
        stress = int(label[-1])
    accents = (_TONE_ACCENTS.get(mark, "") for mark in unicodedata.normalize("NFD", ipa))
    return vowel, stress, "".join(_TONE.findall(ipa)) or "".join(accents)


def _marked_stresses(word: Sequence[Context]) -> tuple[int, ...]:
    """The stress of each vowel. IPA marks a syllable at its start, so a consonant hands its mark on."""
    stresses, pending = [], 0
    for phone in word:
        pending = phone.stress or pending
        if phone.vowel:
            stresses.append(pending)
            pending = 0
    return tuple(stresses)


def _dictionary_stresses(word: str, pronouncer: Pronouncer) -> tuple[int, ...]:
    """The stress of each vowel in eSpeak NG's reading, if that is where the word's pronunciation comes from."""
    if pronouncer.language and not (pronouncer.rules or pronouncer.ipa or word_key(word) in pronouncer.lexicon):
        return vowel_stresses(word.lower(), pronouncer.language)
    return ()
