"""The pronouncer, which asks each source of pronunciations in turn."""

from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

import regex

from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.text.conventions import is_cut_off, is_unintelligible, without_marks
from fewvox.text.limits import (
    MAX_VARIANTS,
    MAX_WORD_CHARACTERS,
    MAX_WORD_PHONES,
    check_limit,
)
from fewvox.text.pronunciation import numerals
from fewvox.text.pronunciation.disfluencies import has_only_consonants, hummed, starts_of, stutters
from fewvox.text.pronunciation.entries import Lexicon
from fewvox.text.pronunciation.epitran import EpitranMap
from fewvox.text.pronunciation.espeak import find_language
from fewvox.text.pronunciation.lexicon import read_lexicon
from fewvox.text.pronunciation.rule_tables import read_rules
from fewvox.text.pronunciation.rules import Rules
from fewvox.text.pronunciation.spoken import (
    Before,
    is_elided,
    is_one_word,
    onset,
    spoken_consonants,
    spoken_forms,
    unreadable,
)
from fewvox.text.pronunciation.words import Pronunciation, Word, in_sequence, ranked, weighted
from fewvox.text.symbols import is_ipa, normalise_phone, split_ipa
from fewvox.text.tokens import has_dotless_i, is_noise, spelled_dotless, split_words, word_key
from fewvox.text.unspaced import Segmenter, is_unspaced, split_han

_MAX_CACHED_WORDS = 2**18
# A false start is taken up again within this many words: "th- uh, the".
_REPAIR_WORDS = 3
_LESS_LIKELY = -1.0
_SENTENCE_MARKS = '.,;!?"“”«»()…'


@dataclass(frozen=True, eq=False)
class Pronouncer:
    """Immutable and safe to share between threads. The lexicon wins; then come the rules, IPA and the language."""

    lexicon: Lexicon = field(default_factory=dict)
    rules: Rules | EpitranMap | None = None
    ipa: bool = False
    language: str | None = None
    # Racing threads can only store the same value twice.
    _cache: dict[tuple[str, Before], Word] = field(default_factory=dict, init=False)

    @classmethod
    def create(
        cls,
        *,
        language: str | None = None,
        lexicon: PathLike | None = None,
        rules: PathLike | None = None,
        ipa: bool = False,
        encoding: str = "utf-8",
    ) -> Self:
        """Read the lexicon and rules at these paths. `language` is a code of eSpeak NG, checked on first use."""
        return cls(
            read_lexicon(lexicon, encoding, dotless=has_dotless_i(language)) if lexicon is not None else {},
            read_rules(rules, encoding) if rules is not None else None,
            ipa,
            language or None,
        )

    def __repr__(self) -> str:
        sources = (
            self.lexicon and f"{len(self.lexicon)} words",
            self.rules and f"{len(self.rules.rules)} rules",
            self.ipa and "IPA",
            self.language,
        )
        return f"<Pronouncer: {', '.join(str(source) for source in sources if source) or 'no sources'}>"

    def __bool__(self) -> bool:
        return bool(self.lexicon or self.rules or self.ipa or self.language)

    @property
    def espeak_language(self) -> str | None:
        """The language, unless spelling rules or IPA come before it."""
        return None if self.rules or self.ipa else self.language

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.lexicon, self.rules, self.ipa, self.language)

    def over(self, remembered: "Pronouncer") -> "Pronouncer":
        """These sources combined with those that a model remembers. Lexicons merge, and the new sources come first."""
        if not self:
            return remembered
        lexicons: tuple[Any, Any] = self.lexicon, remembered.lexicon  # Neither is written to, or read whole.
        return Pronouncer(
            ChainMap(*lexicons) if all(lexicons) else self.lexicon or remembered.lexicon,
            self.rules or (None if self.ipa or self.language else remembered.rules),
            self.ipa or (remembered.ipa and not self.language),
            self.language or remembered.language,
        )

    def transcribe(self, text: str) -> tuple[Word, ...]:
        """The words of a text. A word given alone has the forms that it takes in any context."""
        labels = self.split(text)
        before = Before.END if len(labels) > 1 and self.language else Before.ANYTHING
        has_numbers = self.language and any(map(str.isdecimal, labels))
        ordinals = numerals.possible_ordinals(text, labels, self._voice) if has_numbers else ()
        words: list[Word] = []
        for label in reversed(labels):
            word = self._word(label, before)
            if is_cut_off(label) and self._key(label) not in self.lexicon:
                word = _false_start(word, words[: -_REPAIR_WORDS - 1 : -1])
            elif label in ordinals and self._key(label) not in self.lexicon:
                more = self._read_out(numerals.ordinal_readings(label, self._voice), before)
                word = Word(label, ranked([*word.pronunciations, *more])[:MAX_VARIANTS], word.noise)
            words.append(word)
            if self.language:
                before = onset(word)
        return tuple(reversed(words))

    def why_unknown(self, label: str) -> str:
        """Why this word has no pronunciation, as a phrase; empty if it has one."""
        return self._pronounce(label, Before.ANYTHING)[1]

    def split(self, text: str) -> list[str]:
        """The labels of a text's words, with any punctuation that the lexicon or the rules spell with."""
        if self.ipa:  # Square brackets around IPA quote it.
            text = regex.sub(r"\[([^\[\]]*)\]", lambda found: found[0] if found[1].isascii() else found[1], text)
        labels = split_words(text, self._is_spelling, numerals=bool(self.language))
        if is_unspaced(text):
            labels = [word for label in labels for word in self._segmented(label)]
        if self.language and any(label[0].isdigit() for label in labels):
            labels = numerals.in_spoken_order(labels, self._voice)
        if not self._phrase_openings:
            return labels
        keys, joined, start = [word_key(label, dotless=self.dotless) for label in labels], [], 0
        while start < len(labels):
            phrase, length = keys[start], 1
            for end in range(start + 1, len(labels)):
                if phrase not in self._phrase_openings:
                    break
                if (phrase := f"{phrase} {keys[end]}") in self.lexicon:
                    length = end + 1 - start
            joined.append(" ".join(labels[start : start + length]))
            start += length
        return joined

    def _segmented(self, label: str) -> list[str]:
        """The words in a run of a script that has no spaces. Raises InputError if nothing here can read the script."""
        if not is_unspaced(label) or is_noise(label) or self._key(label) in self.lexicon:
            return [label]
        words = self._segmenter.split(label) if self.lexicon else [label]
        if self.rules:  # They read any word, so a lexicon of exceptions must not cut other words apart.
            return words if all(self._key(word) in self.lexicon for word in words) else [label]
        if not self.language:
            return words
        if not self.lexicon and (reason := unreadable(label, self._voice)):
            raise InputError(
                f"{reason}, as in '{label[:20]}'. Give a `lexicon=`, which also splits the text into words."
            )
        if self._voice not in ("zh", "cmn", "yue"):
            return words
        is_word = partial(is_one_word, language=self._voice)
        return [part for w in words for part in ([w] if self._key(w) in self.lexicon else split_han(w, is_word))]

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self.lexicon)

    @property
    def _voice(self) -> str:
        return find_language(self.language or "")

    @cached_property
    def _phrase_openings(self) -> frozenset[str]:
        """The first words of the lexicon's entries that have several, such as `new` for `new york`."""
        return frozenset(key[:at] for key in self.lexicon if " " in key for at in range(len(key)) if key[at] == " ")

    @cached_property
    def dotless(self) -> bool:
        """Whether the lower case of I is ı."""
        return has_dotless_i(self.language) or self._lexicon_is_dotless

    @cached_property
    def _by_double_s(self) -> dict[str, str]:
        """The lexicon's keys that have ß, under their spelling with ss."""
        return {key.replace("ß", "ss"): key for key in self.lexicon if "ß" in key}

    def _key(self, label: str) -> str:
        """The key under which to look a word up in the lexicon, given how its language writes capitals."""
        key = word_key(label, dotless=self.dotless)
        if key in self.lexicon:
            return key
        if "SS" in label:
            return self._by_double_s.get(key, key)
        # In Turkish capitals I is always ı. But a name such as Instagram keeps its i, and so does a lexicon that a
        # model remembers from before its language was given.
        certain = label.isupper() and self._lexicon_is_dotless
        return word_key(label) if self.dotless and not certain and word_key(label) in self.lexicon else key

    @cached_property
    def _lexicon_is_dotless(self) -> bool:
        return spelled_dotless(self.lexicon)

    def _is_spelling(self, candidate: str) -> bool:
        if len(candidate) > MAX_WORD_CHARACTERS:
            return False
        key, bare = self._key(candidate), candidate.strip(_SENTENCE_MARKS)
        if key in self.lexicon:  # The stop in "a." ends the sentence if "a" is listed too; that in "U.S." does not.
            return bare == candidate or "." in bare or self._key(bare) not in self.lexicon
        if self.rules and self.rules.is_spelling(candidate):
            return True
        if self.language and is_elided(key, self.language):
            return True
        return self.ipa and bare == candidate and candidate[0] not in "'’:-|" and is_ipa(candidate.lower())

    def _word(self, label: str, before: Before) -> Word:
        word = self._cache.get((label, before))
        if word is None:
            listed = self.lexicon.get(self._key(label))
            noise = listed == () or (listed is None and is_noise(label))
            word = Word(label, () if noise else self._pronounce(label, before)[0], noise)
            if len(self._cache) < _MAX_CACHED_WORDS:
                self._cache[label, before] = word
        return word

    def _pronounce(self, label: str, before: Before) -> tuple[tuple[Pronunciation, ...], str]:
        """The variants, or else the reason why there are none."""
        if not label:
            return (), "it is empty"
        if len(label) > MAX_WORD_CHARACTERS:
            return (), f"it is over the limit of {MAX_WORD_CHARACTERS} characters"
        if found := self._listed(label):
            return found, ""
        if is_unintelligible(label):
            return (), "it stands for speech that was not made out"
        reasons = ["it is not in the lexicon"] if self.lexicon else []
        sources = (self.rules, self._by_rules), (self.ipa, _as_ipa), (self.language, self._by_language)
        for chosen, source in sources:
            if chosen:
                try:
                    found = source(label, before)
                    check_limit(max(len(v.phones) for v in found), MAX_WORD_PHONES, "phones", "it")
                    return found, ""
                except InputError as error:
                    reasons.append(str(error))
        if found := self._respelled(self._key(label)) or (hummed(label) if self else ()) or self._stuttered(label):
            return found, ""
        if self.language:
            find_language(self.language)  # A wrong code is an error, not an unknown word.
        return (), ", and ".join(reasons) or "none of `language=`, `lexicon=`, `rules=` and `ipa=True` was given"

    def _listed(self, label: str) -> tuple[Pronunciation, ...]:
        """What the lexicon has for the word as written, for its parts, or for it without a transcriber's marks."""
        key = self._key(label)
        if not (found := self.lexicon.get(key, ())) and (compounds := self._compound(key)):
            found = ranked([*compounds, *self._stuttered(label)])[:MAX_VARIANTS]
        return found or (self.lexicon.get(without_marks(key), ()) if self.lexicon else ())

    def _stuttered(self, label: str) -> tuple[Pronunciation, ...]:
        if "-" not in label or not (parts := stutters(label)):
            return ()
        whole = self._word(parts[-1], Before.ANYTHING)
        starts = [starts_of(part, whole)[:1] for part in parts[:-1]]
        return ranked(in_sequence([*starts, whole.pronunciations], MAX_VARIANTS))

    def _respelled(self, key: str) -> tuple[Pronunciation, ...]:
        """The entry that has ss for the word's ß, or the reverse. It is a last resort, since Maße is not Masse."""
        plain = key.replace("ß", "ss")
        return self.lexicon.get(plain) or self.lexicon.get(self._by_double_s.get(plain, ""), ())

    def _by_rules(self, label: str, _: Before) -> tuple[Pronunciation, ...]:
        if not self.rules:
            return ()
        try:
            return self.rules.pronounce(label)
        except InputError:
            return self.rules.pronounce(without_marks(label))

    def _by_language(self, label: str, before: Before) -> tuple[Pronunciation, ...]:
        label, voice = without_marks(label), self._voice
        if is_cut_off(label):
            label = label[:-1]
            if has_only_consonants(label) and (consonants := spoken_consonants(label, voice)):
                return consonants
        # In capitals, and as a unit, the letters of a hum may be meant.
        if (hums := hummed(label)) and not (label.isupper() or label == "mm"):
            return hums
        others = [*weighted(hums, 1.0), *self._stuttered(label)]
        others += self._read_out(numerals.readings(label, voice), before) if not label.isalpha() else ()
        try:
            own = spoken_forms(label, voice, before)
        except InputError:
            if not others:
                raise
            own = ()
        return ranked([*own, *others])[:MAX_VARIANTS] if others else own

    def _read_out(self, readings: Iterable[numerals.Reading], before: Before) -> list[Pronunciation]:
        """Each reading's words in their likeliest forms. A reading that has an unknown word is left out."""
        variants = []
        for text, log_weight in readings:
            parts: list[Sequence[Pronunciation]] = []
            following = before
            for label in reversed(split_words(text)):
                word = self._word(label, following)
                parts.insert(0, word.pronunciations[:1])
                following = onset(word)
            variants += weighted(in_sequence(parts, 1), log_weight)
        return variants

    def _compound(self, key: str) -> tuple[Pronunciation, ...]:
        """A word such as `demi-tour` or `l'eau`, if the lexicon has all of its parts."""
        if not self.lexicon or key.isalpha():
            return ()
        for pattern in (r"[-=_]", r"[-=_]|(?<=')", r"[-=_]|(?=')", r"(?=[-=])", r"(?<=[-=])"):
            parts = [self.lexicon.get(part, ()) for part in regex.split(pattern, key) if part]
            if parts and all(parts):
                return ranked(in_sequence(parts, MAX_VARIANTS))
        return ()


def _false_start(word: Word, following: Sequence[Word]) -> Word:
    """A word such as `th-`, which is likeliest to be the start of the next word that has its letters."""
    starts = (starts_of(word.label[:-1], other) for other in following if not is_cut_off(other.label))
    if not (found := next(filter(None, starts), ())):
        return word
    return Word(word.label, ranked([*found, *weighted(word.pronunciations, _LESS_LIKELY)])[:MAX_VARIANTS], False)


def _as_ipa(label: str, _: Before) -> tuple[Pronunciation, ...]:
    # A capital is no IPA letter, so it can only be the start of a sentence or a name.
    symbols = split_ipa(regex.sub(r"[=\[\]⌈⌉⌊⌋]", "", label[0].lower() + label[1:]))
    if not symbols:
        raise InputError("it has no IPA letters")
    return (Pronunciation(tuple(map(normalise_phone, symbols)), symbols, 0.0),)
