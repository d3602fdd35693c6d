"""The forms that a word takes alone and in a sentence, from eSpeak NG."""

import unicodedata
from enum import IntEnum
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import regex

from fewvox.errors import InputError
from fewvox.text.chart import CONSONANTS
from fewvox.text.pronunciation.espeak import Reading, find_language, speak
from fewvox.text.pronunciation.words import Pronunciation, Word, ranked
from fewvox.text.symbols import is_vowel
from fewvox.text.tokens import APOSTROPHES, DOTLESS_LANGUAGES, lower_case

Phones = tuple[str, ...]


class Before(IntEnum):
    """What follows a word."""

    ANYTHING = 0  # Perhaps nothing.
    VOWEL = 1
    CONSONANT = 2
    VOICED_OBSTRUENT = 3
    OTHER_WORD = 4
    END = 5


# Made-up words to follow the real one, by script: they start with a vowel, with [t] and with a voiced obstruent.
_CARRIERS = {"LATIN": ("ama", "tama", "dama"), "GREEK": ("άμα", "τάμα", "δάμα"), "CYRILLIC": ("ама", "тама", "дама")}
# Log probabilities of the word alone and before each carrier. Round figures, not tuned: the form that fits is best,
# and the word alone stays likely because the speaker may pause.
_FORM_WEIGHTS: dict[Before, tuple[float | None, ...]] = {
    Before.ANYTHING: (0.0, -1.0, -0.5, -1.0),
    Before.VOWEL: (-1.0, 0.0, -1.0, None),
    Before.CONSONANT: (-1.0, None, 0.0, -1.0),
    Before.VOICED_OBSTRUENT: (-1.0, None, -1.0, 0.0),
    Before.OTHER_WORD: (-1.0, -0.5, 0.0, -1.0),
    Before.END: (0.0, None, -1.0, None),
}
_OPTIONAL, _UNLIKELY = -1.0, -2.0

# A word that is one obstruent, as Slavic prepositions are, takes the voicing of the next. Some voices miss this.
_VOICING_PAIRS = [(("f",), ("v",)), (("s",), ("z",)), (("k",), ("ɡ",))]
_PLAIN_APOSTROPHES = str.maketrans(dict.fromkeys(set(APOSTROPHES) - {"ʻ"}, "'"))
_ELIDED = regex.compile(r"(?:[cdjlmnst]|\w*qu)'")
# Latin letters that get typed in the middle of Greek and Cyrillic words, because they look the same.
_LOOK_ALIKES = [
    (regex.compile(rf"(?=.*\p{{{script}}})[\P{{Latin}}{latin}]+"), str.maketrans(latin, native))
    for script, latin, native in [
        ("Greek", "ABEZHIKMNOPTYXovó", "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧονό"),
        ("Cyrillic", "ABCEHKMOPTXaceopxyëiĂăĔĕÇçŸÿ", "АВСЕНКМОРТХасеорхуёіӐӑӖӗҪҫӲӳ"),
    ]
]
# How speakers of other languages tend to say English phones. Their own r replaces [ɹ].
_UN_ENGLISH = {
    "θ": "t", "ð": "d", "ɪ": "i", "iː": "i", "iə": "i a", "ʊ": "u", "uː": "u", "ɒ": "ɔ", "ɔː": "o", "əʊ": "o",
    "eɪ": "e", "ʌ": "a", "ɐ": "a", "ɑː": "a", "ɜː": "ɛ ɹ", "aɪ": "a j", "ɔɪ": "ɔ j",
}  # fmt: skip

# What these voices make of a script is not the language: Thai ไป comes out as [aip], and Japanese kanji as nothing.
_UNREADABLE = {
    "ja": (regex.compile(r"\p{Han}"), "kanji"),
    "th": (regex.compile(r"\p{Thai}"), "Thai script"),
    "my": (regex.compile(r"\p{Myanmar}"), "Burmese script"),
}
# As particles, these kana are read as others.
_PARTICLES = str.maketrans("はへ", "わえ")


class _Forms(NamedTuple):
    in_context: tuple[Phones, ...]  # Alone, then before each carrier.
    others: tuple[tuple[Phones, float], ...]


def is_elided(key: str, language: str) -> bool:
    """Whether this is a word such as the `l'` of `l' eau`, written apart from the word that it leans on."""
    return language[:2].lower() in ("fr", "it", "ca") and bool(_ELIDED.fullmatch(key))


def unreadable(text: str, language: str) -> str:
    """Why eSpeak NG's voice for `language` must not be given this text, as a phrase; empty if it may."""
    script, name = _UNREADABLE.get(language, (None, ""))
    return f"eSpeak NG ({language}) cannot read {name}" if script and script.search(text) else ""


@lru_cache(maxsize=2**16)
def is_one_word(characters: str, language: str) -> bool:
    """Whether eSpeak NG's dictionary has these Chinese characters as a word, which may change how they are read."""
    return len(speak([characters], language)[0].words) == 1


def spoken_consonants(letters: str, language: str) -> tuple[Pronunciation, ...]:
    """Consonant letters as they sound at the start of a word. Alone, eSpeak NG would read their names."""
    text = lower_case(letters, dotless=language in DOTLESS_LANGUAGES)
    carrier = _CARRIERS.get(unicodedata.name(text[0], "").partition(" ")[0], _CARRIERS["LATIN"])[0]
    phones = tuple(takewhile(lambda phone: not is_vowel(phone), speak([text + carrier], language)[0].phones))
    return ranked([Pronunciation(phones, phones, 0.0)])


def onset(word: Word) -> Before:
    """How this word starts, which decides the form of the word before it."""
    if word.noise:
        return Before.ANYTHING
    first = word.pronunciations[0].phones[0] if word.pronunciations else ""
    if first in ("", "j", "w", "ɥ"):  # French links to some glides (les yeux) and not to others (les yaourts).
        return Before.OTHER_WORD
    if is_vowel(first):
        return Before.VOWEL
    consonant = CONSONANTS.get(first[0])
    voiced = consonant and consonant.voiced and consonant.manner[0] in ("stop", "fricative")
    return Before.VOICED_OBSTRUENT if voiced else Before.CONSONANT


@lru_cache(maxsize=256)
def _carrier(carrier: str, language: str) -> Reading:
    return speak([carrier], language)[0]


def _without_carrier(reading: Reading, carrier: Reading) -> Phones:
    """The phones before the carrier's, or none if they cannot be told apart."""
    phones, tail = reading.phones, carrier.phones
    if len(carrier.words) != 1:
        return ()
    if phones[-len(tail) :] == tail:
        return phones[: -len(tail)]
    return phones[: -len(reading.words[-1])] if len(reading.words) > 1 else ()


def _french_mute_e(text: str, phones: Phones) -> list[Phones]:
    """The word with a mute e dropped (ch'veux) or sounded after a cluster (arbre), as speakers are free to do."""
    inner = [i for i in range(1, len(phones) - 2) if phones[i] == "ə" and (i == 1 or is_vowel(phones[i - 2]))]
    forms = [phones[:i] + phones[i + 1 :] for i in inner[:1]]
    if text.endswith(("e", "es")) and len(phones) > 2 and not any(map(is_vowel, phones[-2:])):
        forms.append((*phones, "ə"))
    return forms


def _with_particles(kana: str) -> list[str]:
    """The kana with each は or へ that may be a particle respelled as it is then said, and with all of them."""
    each = [kana[:at] + kana[at].translate(_PARTICLES) + kana[at + 1 :] for at in range(len(kana))]
    return [text for text in dict.fromkeys([kana.translate(_PARTICLES), *each]) if text != kana][:8]


def _as_loanword(phones: Phones, language: str) -> Phones:
    r = next((phone for phone in _carrier("ara", language).phones if not is_vowel(phone)), "r")
    return tuple(" ".join(_UN_ENGLISH.get(phone, phone) for phone in phones).replace("ɹ", r).split())


@lru_cache(maxsize=2**17)
def _forms(word: str, language: str) -> _Forms:
    if reason := unreadable(word, language):
        raise InputError(reason)
    written = word.translate(_PLAIN_APOSTROPHES)
    for mixed, letters in _LOOK_ALIKES:
        if not written.isascii() and mixed.fullmatch(written):
            written = written.translate(letters)
    text = lower_case(written, dotless=language in DOTLESS_LANGUAGES)
    script = unicodedata.name(text[0], "").partition(" ")[0]
    carriers = _CARRIERS.get(script, () if text[0].isalpha() else _CARRIERS["LATIN"])
    if is_elided(text, language):
        phones = speak([text + "ama"], language)[0].phones[:-3]
        return _Forms((phones,) * 4, ())

    capitals = [written] if len(word) > 1 and word.isupper() else []
    alone, *rest = speak([text, *(f"{text} {carrier}" for carrier in carriers), *capitals], language)
    phones = alone.phones
    # Given a script that the voice lacks, eSpeak NG says things like "Chinese letter".
    if (alone.in_english or language.startswith("en")) and regex.search(r"[^\P{L}\p{Latin}\p{Common}]", text):
        raise InputError(f"eSpeak NG ({language}) cannot read its letters")
    linked = [_without_carrier(said, _carrier(c, language)) or phones for c, said in zip(carriers, rest, strict=False)]
    if linked and (pair := next((pair for pair in _VOICING_PAIRS if linked[1] in pair), None)):
        linked[1:] = pair
    others = [(rest[-1].phones, _UNLIKELY)] if capitals else []
    if alone.in_english:
        others.append((_as_loanword(phones, language), 0.0))
    elif language.startswith("fr"):
        others += [(form, _OPTIONAL) for form in _french_mute_e(text, phones)]
    elif language.startswith("en-us") and "ɾ" in phones:  # Careful speech, and other accents, keep the t of "water".
        others.append((tuple("t" if phone == "ɾ" else phone for phone in phones), _OPTIONAL))
    elif language == "ja" and (respelled := _with_particles(text)):
        others += [(said.phones, 0.0) for said in speak(respelled, language)]
    return _Forms((phones, *(linked or [phones] * 3)), tuple(others))


def spoken_forms(word: str, language: str, before: Before) -> tuple[Pronunciation, ...]:
    """A word's variants, weighted for what follows it. Raises InputError if eSpeak NG cannot say it."""
    forms = _forms(word, find_language(language))
    if not forms.in_context[0]:
        raise InputError(f"eSpeak NG ({language}) gives it no sounds")
    weights = _FORM_WEIGHTS[before]
    if len(word) == 1 and before not in (Before.ANYTHING, Before.END):  # Alone, it is read as the name of a letter.
        weights = (_UNLIKELY, *weights[1:])
    weighted = [*zip(forms.in_context, weights, strict=True), *forms.others]
    return ranked(Pronunciation(phones, phones, weight) for phones, weight in weighted if weight is not None)
