"""Spelling rules: a table from letters to phones, with context."""

import unicodedata
from collections.abc import Callable, Iterable
from itertools import islice, product
from typing import NamedTuple

import regex

from fewvox.errors import InputError
from fewvox.text.limits import MAX_CONTEXTS, MAX_VARIANTS, check_limit
from fewvox.text.pronunciation.transcriptions import attach_marks
from fewvox.text.pronunciation.words import Pronunciation, ranked
from fewvox.text.symbols import normalise_phone
from fewvox.text.tokens import HYPHENS, word_key

EDGE = "#"
_CONTEXT_ITEM = regex.compile(r"\[([^\[\]]+)\]|([^\[\]])")

# A sequence of items, each a choice of strings.
Context = tuple[tuple[str, ...], ...]


class Rule(NamedTuple):
    letters: str
    phones: tuple[str, ...]
    labels: tuple[str, ...]
    left: str
    right: str
    marks: str = ""
    """Diacritics, such as length, that these letters add to the phone before them."""
    unreadable: bool = False
    """Whether the table gave phones that cannot be read. A word that needs this rule is then unknown."""


def _decomposed(text: str) -> str:
    return unicodedata.normalize("NFD", text)


def parse_context(text: str, fold: Callable[[str], str] = _decomposed) -> list[Context]:
    """The alternatives of a context cell, such as `e|i` or `[aeiou]#`, with `fold` applied to their letters."""
    alternatives = []
    for alternative in regex.split(r"[|,\s]+(?![^\[]*\])", unicodedata.normalize("NFKC", text).strip(" |,")):
        if _CONTEXT_ITEM.sub("", alternative):
            raise InputError(f"the brackets in the context '{text}' do not pair up")
        items = []
        for members, letter in _CONTEXT_ITEM.findall(alternative):
            listed = regex.findall(r"[^|,\s]+" if regex.search(r"[|,\s]", members) else r"\X", members)
            items.append(tuple(map(fold, listed or [letter or members])))
        alternatives.append(tuple(items))
    return alternatives


def missing_letter(text: str, at: int, where: str = "") -> InputError:
    letter = word_key(next(found[0] for found in regex.finditer(r"\X", text) if found.end() > at))
    return InputError(f"the rules lack the letter '{letter}' (U+{ord(text[at]):04X}){where}")


def _distinct_capitals(rules: Iterable[Rule], dotless: bool) -> set[str]:
    """The capitals that are letters of their own: spellings that differ only by them have different phones."""
    sounds: dict[tuple[str, str, str], dict[str, set[tuple[str, ...]]]] = {}
    for rule in rules:
        spellings = sounds.setdefault((word_key(rule.letters, dotless=dotless), rule.left, rule.right), {})
        spellings.setdefault(_decomposed(rule.letters), set()).add((rule.marks, *rule.phones))
    return {
        letter
        for spellings in sounds.values()
        if len(set(map(frozenset, spellings.values()))) > 1
        for letters in zip(*spellings, strict=False)
        for letter in letters
        if letter.isupper() and len(set(letters)) > 1
    }


def _follows(context: Context, text: str, start: int) -> bool:
    ends = {start}
    for choices in context:
        ends = {end + len(choice) for end in ends for choice in choices if text.startswith(choice, end)}
        if not ends:
            return False
    return True


def _mirrored(context: Context) -> Context:
    return tuple(tuple(choice[::-1] for choice in choices) for choices in reversed(context))


class _Choice(NamedTuple):
    """The rules that share their letters and context, and so are variants."""

    left: list[Context]  # Mirrored, to be read away from the letters.
    right: list[Context]
    rules: list[Rule]


class Rules:
    """The longest spelling wins; then a rule with context on more sides; then the earlier rule."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = tuple(rules)
        self._dotless = any("ı" in rule.letters for rule in self.rules)
        self._capitals = _distinct_capitals(self.rules, self._dotless)
        grouped: dict[tuple[str, str, str], list[Rule]] = {}
        for rule in sorted(self.rules, key=lambda rule: (not rule.left) + (not rule.right)):
            grouped.setdefault((self._fold(rule.letters), rule.left, rule.right), []).append(rule)
        if not all(letters and EDGE not in letters for letters, _, _ in grouped):
            raise InputError("a rule has no letters")
        self._choices: dict[str, list[_Choice]] = {}
        for (letters, left, right), variants in grouped.items():
            readable = [rule for rule in variants if not rule.unreadable] or variants
            mirrored = list(map(_mirrored, parse_context(left, self._fold)))
            choice = _Choice(mirrored, parse_context(right, self._fold), readable)
            self._choices.setdefault(letters, []).append(choice)
        for letters, choices in self._choices.items():
            contexts = sum(max(len(choice.left), len(choice.right)) for choice in choices)
            check_limit(contexts, MAX_CONTEXTS, "contexts", f"The spelling '{letters}'")
        self._lengths = sorted({len(letters) for letters in self._choices}, reverse=True)
        self._characters = set("".join(self._choices)) | self._capitals

    def _fold(self, text: str) -> str:
        """The text in NFD and in lower case, but for the capitals that are letters of their own."""
        if not self._capitals:
            return _decomposed(word_key(text, dotless=self._dotless))
        letters = regex.findall(r"\X", _decomposed(text))
        return "".join(
            x if x[0] in self._capitals else _decomposed(word_key(x, dotless=self._dotless)) for x in letters
        )

    def is_spelling(self, word: str) -> bool:
        """Whether the rules cover the word with all of its punctuation, as they may cover `k'`."""
        if not self._characters.issuperset(self._fold(word)):
            return False
        try:
            return bool(self.pronounce(word))
        except InputError:
            return False

    def pronounce(self, word: str) -> tuple[Pronunciation, ...]:
        """Raises InputError, naming the letter, if the rules do not cover the word."""
        text = self._fold(word)
        # Hyphens part words, unless the rules spell with them.
        for hyphen in set(HYPHENS + " ") - self._characters:
            text = text.replace(hyphen, EDGE)
        text = EDGE + text + EDGE
        steps, at = [], 1
        while at < len(text):
            if text[at] == EDGE:
                at += 1
            elif match := self._match(text, at):
                length, rules = match
                if rules[0].unreadable:
                    raise InputError(f"the rule for '{rules[0].letters}' cannot be read")
                steps.append(rules)
                at += length
            elif text[at] in self._capitals and text[at].lower() != text[at]:  # No rule starts with this capital.
                text = text[:at] + text[at].lower() + text[at + 1 :]
            else:
                raise missing_letter(text, at, " in this context" if text[at] in self._choices else "")
        found = ranked(map(_joined, islice(product(*steps), MAX_VARIANTS)))
        if not found:
            raise InputError("the rules make all of its letters silent")
        return found

    def _match(self, text: str, at: int) -> tuple[int, list[Rule]] | None:
        for length in self._lengths:
            for left, right, rules in self._choices.get(text[at : at + length], ()):
                if not (rules[0].left or rules[0].right) or (
                    any(_follows(context, text, at + length) for context in right)
                    and any(_follows(context, text[at - 1 :: -1], 0) for context in left)
                ):
                    return length, rules
        return None


def _joined(rules: tuple[Rule, ...]) -> Pronunciation:
    if not any(rule.marks for rule in rules):
        phones, labels = [p for rule in rules for p in rule.phones], [x for rule in rules for x in rule.labels]
        return Pronunciation(tuple(phones), tuple(labels), 0.0)
    phones, labels, loose = [], [], []
    for rule in rules:
        marks = [rule.marks] if rule.marks else []
        phones += [*marks, *rule.phones]
        labels += [*marks, *rule.labels]
        loose += [True] * len(marks) + [False] * len(rule.phones)
    return Pronunciation(
        tuple(map(normalise_phone, attach_marks(phones, loose))), tuple(attach_marks(labels, loose)), 0.0
    )
