"""Epitran's maps, with the rewrite rules that Epitran applies before and after them.

A map gives running IPA, in which one letter's marks may belong to another's phone. So a word is first turned into one
string, and that is split into phones.
"""

import logging
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import regex

from fewvox.errors import InputError
from fewvox.text.limits import (
    MAX_REWRITE_CHARACTERS,
    MAX_RULES,
    MAX_RULES_BYTES,
    MAX_WORD_CHARACTERS,
    check_limit,
    read_limited,
)
from fewvox.text.pronunciation.rules import Rule, missing_letter
from fewvox.text.pronunciation.words import Pronunciation
from fewvox.text.symbols import normalise_phone, split_ipa
from fewvox.text.tables import Row, leave_out_lines, lines_of, refuse_lines
from fewvox.text.tokens import APOSTROPHES, HYPHENS, lower_case

_DEFINITION = regex.compile(r"(::\w+::)\s*=\s*(.+)")
_REWRITE = regex.compile(r"(\S+)\s*->\s*(\S+)\s*/\s*(\S*)\s*_\s*(\S*)")
# Counted repeats are unrolled in memory, so only two small ones may be in a rule. Recursion and flags are refused.
_SMALL_REPEAT = regex.compile(r"\{[0-4](?:,[0-9]?)?\}")
_UNBOUNDED = regex.compile(r"(?<!\\[pP])\{|\(\?(?![:=!]|<[=!]|P<)")
_INVISIBLE = regex.compile(r"[\p{Cf}\s]")
_TONE_LETTERS = regex.compile("[˥-˩]")
_TONE_ACCENTS = "\u0300\u0301\u0302\u0304\u030c"
_INHERENT_VOWEL = regex.compile(r"(?<=.)[əaʌɔ]$")
_VIRAMA_CLASS = 9
_MAX_GROWTH = 20 * MAX_WORD_CHARACTERS
_REWRITE_SECONDS = 1.0


class Rewrite(NamedTuple):
    """`target -> replacement / left _ right`. All but the replacement are regular expressions."""

    target: str
    replacement: str
    left: str
    right: str


def _decomposed(text: str) -> str:
    return unicodedata.normalize("NFD", text)


class _Cascade:
    """Rewrite rules, each applied to the output of the one before."""

    def __init__(self, rewrites: Iterable[Rewrite]) -> None:
        self.rewrites = tuple(rewrites)
        size = sum(len(part) for rewrite in self.rewrites for part in rewrite)
        check_limit(size, MAX_REWRITE_CHARACTERS, "characters", "A file of rewrite rules")
        self._patterns = list(map(_compiled, self.rewrites))

    def apply(self, text: str) -> str:
        for pattern, rewrite in zip(self._patterns, self.rewrites, strict=True):
            # Groups named sw1 and sw2 change places.
            swaps = {"sw1", "sw2"} <= pattern.groupindex.keys()
            middle = r"\g<sw2>\g<sw1>" if swaps else rewrite.replacement.replace("\\", "\\\\")
            try:
                check_limit(len(middle), MAX_WORD_CHARACTERS, "characters", "a replacement")
                text = pattern.sub(rf"\g<left>{middle}\g<right>", text, timeout=_REWRITE_SECONDS)
            except TimeoutError:
                raise InputError(f"the rule for '{rewrite.target[:40]}' takes too long") from None
            check_limit(len(text), _MAX_GROWTH, "characters", "what the rules make of it")
        return text


def _compiled(rewrite: Rewrite) -> "regex.Pattern[str]":
    pattern = f"(?P<left>{rewrite.left})({rewrite.target})(?P<right>{rewrite.right})"
    if _UNBOUNDED.search(_SMALL_REPEAT.sub("", pattern, count=2)):
        raise InputError("large counted repeats, flags and recursion are not supported")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise InputError(f"not a regular expression ({error})") from error


def parse_rewrites(text: str, name: object = "The rewrite rules") -> list[Rewrite]:
    """The rules of a file in Epitran's folder `pre` or `post`, with the names that it defines written out."""
    names: dict[str, str] = {}
    rewrites, faults, size = [], [], 0
    for number, line in enumerate(map(str.strip, lines_of(_decomposed(text))), 1):
        if not line or line.startswith("%"):
            continue
        check_limit(len(line), _MAX_GROWTH, "characters", f"{name}, line {number},")
        if definition := _DEFINITION.match(line):
            names[definition[1]] = definition[2]
            continue
        parts = _REWRITE.match(line)
        cells = list(parts.groups()) if parts else []
        for index in range(len(cells)):
            while (used := regex.search(r"::\w+::", cells[index])) and used[0] in names:
                size += len(names[used[0]]) + len(cells[index]) // 100
                check_limit(size, MAX_REWRITE_CHARACTERS, "characters once its names are written out", name)
                cells[index] = cells[index].replace(used[0], names[used[0]], 1)
        try:
            if not cells or regex.search(r"::\w+::", "".join(cells)):
                raise InputError("not a rule 'a -> b / left _ right', or it uses a name that is not defined")
            target, replacement, left, right = cells
            rewrites.append(
                Rewrite(
                    target.replace("0", ""),
                    replacement.replace("0", ""),
                    left.replace("#", "^"),
                    right.replace("#", "$"),
                )
            )
            _compiled(rewrites[-1])
        except InputError as error:
            faults.append((number, str(error)))
    refuse_lines(name, faults, "Correct them: the later rules depend on the earlier.")
    return rewrites


class EpitranMap:
    """Gives what Epitran's `transliterate` gives, but refuses a word with a letter that the map lacks."""

    def __init__(
        self, sounds: Mapping[str, str], before: Iterable[Rewrite] = (), after: Iterable[Rewrite] = (), strip: str = ""
    ) -> None:
        """sounds: the IPA of each spelling, both in NFD. strip: marks to take off a word first."""
        check_limit(len(sounds), MAX_RULES, "rules", "The map")
        self._sounds, self._before, self._after, self._strip = dict(sounds), _Cascade(before), _Cascade(after), strip
        self._lengths = sorted({len(letters) for letters in sounds if letters}, reverse=True)
        self._characters = set("".join(sounds))
        self._known = self._characters.union(*("".join(rewrite) for rewrite in self._before.rewrites), strip)
        self._apostrophe = next((mark for mark in APOSTROPHES if mark in self._known), "'")
        # An Indic map gives each consonant with its inherent vowel, and leaves it to the rules after it to drop that.
        self._drops_vowels = not self._after.rewrites and any(map(_is_virama, sounds.values()))

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """Each spelling, with its phones if it has some when it stands alone."""
        rules = []
        for letters, ipa in self._sounds.items():
            rules.append(Rule(letters, (), (), "", ""))
            with suppress(InputError):
                symbols = split_ipa(self._after.apply(ipa))
                rules[-1] = Rule(letters, tuple(map(normalise_phone, symbols)), symbols, "", "")
        return tuple(rules)

    def is_spelling(self, word: str) -> bool:
        """Whether the map spells with all of the word's punctuation."""
        with suppress(InputError):
            return self._characters.issuperset(regex.findall(r"[^\w]", self._spelled(word))) and bool(
                self.pronounce(word)
            )
        return False

    def pronounce(self, word: str) -> tuple[Pronunciation, ...]:
        """Raises InputError, naming the cause, if the map does not cover the word."""
        parts = [self._spelled(word)]
        for hyphen in set(HYPHENS + " ") - self._characters:
            parts = [piece for part in parts for piece in part.split(hyphen) if piece]
        symbols = tuple(symbol for part in parts for symbol in split_ipa(self._ipa(part)))
        if not symbols:
            raise InputError("the rules make all of its letters silent")
        return (Pronunciation(tuple(map(normalise_phone, symbols)), symbols, 0.0),)

    def _spelled(self, word: str) -> str:
        """The word in the characters that the map uses."""
        letters = []
        for letter in _decomposed(lower_case(word, dotless="ı" in self._characters)):
            if letter in self._strip or (letter not in self._known and unicodedata.category(letter) == "Cf"):
                continue
            if letter in APOSTROPHES and letter not in self._known:
                letter = self._apostrophe
            elif "\u1100" <= letter <= "\u11ff" and letter not in self._known:  # The Korean map has standalone jamo.
                with suppress(KeyError):
                    letter = unicodedata.lookup("HANGUL LETTER " + unicodedata.name(letter).split()[-1])
            letters.append(letter)
        return "".join(letters)

    def _ipa(self, word: str) -> str:
        text, at = self._before.apply(word), 0
        pieces: list[str] = []
        unmapped = []
        while at < len(text):
            letters = next((text[at : at + n] for n in self._lengths if text[at : at + n] in self._sounds), text[at])
            ipa = self._sounds.get(letters, letters)
            if letters not in self._sounds and letters in word and letters not in _TONE_ACCENTS:
                unmapped.append(letters)
            if self._drops_vowels and pieces and (_is_virama(letters) or "VOWEL SIGN" in _name(letters)):
                pieces[-1] = _INHERENT_VOWEL.sub("", pieces[-1])
            pieces.append("" if self._drops_vowels and _is_virama(ipa) else ipa)
            at += len(letters)
        ipa = "".join(pieces)
        check_limit(len(ipa), _MAX_GROWTH, "characters", "what the rules make of it")
        ipa = self._after.apply(ipa)
        if lacking := next((letter for letter in unmapped if letter in ipa), None):
            raise missing_letter(word, word.index(lacking))
        return ipa

    def to_settings(self) -> dict[str, Any]:
        before, after = (list(map(list, cascade.rewrites)) for cascade in (self._before, self._after))
        return {"sounds": self._sounds, "before": before, "after": after, "strip": self._strip}

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        sounds, strip = settings["sounds"], settings["strip"]
        before, after = ([Rewrite(*rewrite) for rewrite in settings[key]] for key in ("before", "after"))
        if not all(isinstance(part, str) for rewrite in (*before, *after) for part in rewrite):
            raise ValueError("a part of a rewrite rule is not text")
        if max(map(len, [*sounds, *sounds.values(), strip])) > 4 * MAX_WORD_CHARACTERS:
            raise ValueError("a spelling or its sound is too long")
        return cls(
            {_decomposed(key): _decomposed(ipa) for key, ipa in sounds.items()}, before, after, _decomposed(strip)
        )


def _name(letters: str) -> str:
    return unicodedata.name(letters[0], "")


def _is_virama(text: str) -> bool:
    return len(text) == 1 and unicodedata.combining(text) == _VIRAMA_CLASS


def epitran_map(rows: Sequence[Row], name: object, path: Path | None, encoding: str) -> EpitranMap:
    """The map in these rows of spelling and IPA. If `path` is in a folder `map`, the folders beside it are read too."""
    companions = {}
    if path is not None and path.absolute().parent.name == "map":
        for folder, suffix in ("pre", ".txt"), ("post", ".txt"), ("strip", ".csv"):
            if (file := path.absolute().parent.with_name(folder) / (path.stem + suffix)).is_file():
                companions[folder] = read_limited(file, MAX_RULES_BYTES, encoding), file
    before, after = (parse_rewrites(*companions[key]) if key in companions else [] for key in ("pre", "post"))
    sounds: dict[str, str] = {}
    faults = []
    for line, (letters, ipa, *_) in ((line, [*cells, ""]) for line, cells in rows):
        letters = _decomposed(_INVISIBLE.sub("", letters) if " " in letters else letters)
        ipa = _TONE_LETTERS.sub("", _decomposed(ipa)).replace("◌", "")
        if not letters or max(len(letters), len(ipa)) > MAX_WORD_CHARACTERS:
            faults.append((line, f"no letters, or a cell over the limit of {MAX_WORD_CHARACTERS} characters"))
            continue
        if not after:
            # The marker of a vowel that starts a syllable, and the nasal that takes the place of the next consonant.
            ipa = ipa.replace("<ons>", "").replace("N", "n" if "ANUSVARA" in _name(letters[-1]) else "N")
            try:
                split_ipa("a" + ipa)
            except InputError:
                faults.append((line, f"'{ipa}' is not IPA"))  # It stays, so that words with these letters are unknown.
        if sounds.setdefault(letters, ipa) != ipa:
            faults.append((line, "an earlier line has the same letters"))
    advice = (
        "Epitran's rules in its folders pre and post are applied only if the map lies in its folder map, beside them."
    )
    leave_out_lines(name, faults, len(rows), f"This map may need rules that follow it. {advice}")
    if path is not None and path.absolute().parent.name != "map":
        logging.getLogger("fewvox").warning("note: %s is read as a map alone. %s", name, advice)
    strip = _decomposed("".join(companions.get("strip", [""])[0].split()))
    return EpitranMap(sounds, before, after, strip)
