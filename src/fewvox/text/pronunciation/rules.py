"""Spelling rules: a table from letters to phones, with context."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice, product
from typing import NamedTuple

import regex

from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.text.limits import (
    MAX_CONTEXTS,
    MAX_RULES,
    MAX_RULES_BYTES,
    MAX_VARIANTS,
    MAX_WORD_CHARACTERS,
    check_limit,
    read_limited,
)
from fewvox.text.pronunciation.alphabets import choose_alphabet
from fewvox.text.pronunciation.lexicon import PHONES_HEADING, SymbolReader
from fewvox.text.pronunciation.tables import refuse_lines, split_rows, under_header
from fewvox.text.pronunciation.words import Pronunciation, ranked
from fewvox.text.tokens import HYPHENS, word_key

_HEADINGS = {
    "letters": r"letters?|spellings?|orth.*|graph.*|characters?|from",
    "phones": PHONES_HEADING + "|to",
    "left": r"left.*|preced.*",
    "right": r"right.*|follow.*",
}
_SILENT = {"∅", "-", "_"}
_EDGE = "#"
_CONTEXT_ITEM = regex.compile(r"\[([^\[\]]+)\]|([^\[\]])")

# A sequence of items, each a choice of strings.
Context = tuple[tuple[str, ...], ...]


class Rule(NamedTuple):
    letters: str
    phones: tuple[str, ...]
    labels: tuple[str, ...]
    left: str
    right: str


def _decomposed(text: str) -> str:
    return unicodedata.normalize("NFD", word_key(text))


def _context(text: str) -> list[Context]:
    """The alternatives of a context cell, such as `e|i` or `[aeiou]#`."""
    alternatives = []
    for alternative in regex.split(r"[|,\s]+(?![^\[]*\])", word_key(text).strip(" |,")):
        if _CONTEXT_ITEM.sub("", alternative):
            raise InputError(f"the brackets in the context '{text}' do not pair up")
        items = []
        for members, letter in _CONTEXT_ITEM.findall(alternative):
            listed = regex.findall(r"[^|,\s]+" if regex.search(r"[|,\s]", members) else r"\X", members)
            items.append(tuple(map(_decomposed, listed or [letter or members])))
        alternatives.append(tuple(items))
    return alternatives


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
        grouped: dict[tuple[str, str, str], list[Rule]] = {}
        for rule in sorted(self.rules, key=lambda rule: (not rule.left) + (not rule.right)):
            grouped.setdefault((_decomposed(rule.letters), rule.left, rule.right), []).append(rule)
        if not all(letters and _EDGE not in letters for letters, _, _ in grouped):
            raise InputError("a rule has no letters")
        self._choices: dict[str, list[_Choice]] = {}
        for (letters, left, right), variants in grouped.items():
            choice = _Choice([_mirrored(context) for context in _context(left)], _context(right), variants)
            self._choices.setdefault(letters, []).append(choice)
        for letters, choices in self._choices.items():
            contexts = sum(max(len(choice.left), len(choice.right)) for choice in choices)
            check_limit(contexts, MAX_CONTEXTS, "contexts", f"The spelling '{letters}'")
        self._lengths = sorted({len(letters) for letters in self._choices}, reverse=True)
        self._characters = set("".join(self._choices))

    def is_spelling(self, word: str) -> bool:
        """Whether the word's punctuation is made of letters of this spelling system."""
        if not self._characters.issuperset(_decomposed(word)):
            return False
        try:
            return bool(self.pronounce(word))
        except InputError:
            return False

    def pronounce(self, word: str) -> tuple[Pronunciation, ...]:
        """Raises InputError, naming the letter, if the rules do not cover the word."""
        text = _decomposed(word)
        # Hyphens part words, unless the rules spell with them.
        for hyphen in set(HYPHENS + " ") - self._characters:
            text = text.replace(hyphen, _EDGE)
        text = _EDGE + text + _EDGE
        steps, at = [], 1
        while at < len(text):
            if text[at] == _EDGE:
                at += 1
            else:
                length, rules = self._match(text, at)
                steps.append(rules)
                at += length
        found = ranked(
            Pronunciation(
                tuple([phone for rule in path for phone in rule.phones]),
                tuple([label for rule in path for label in rule.labels]),
                0.0,
            )
            for path in islice(product(*steps), MAX_VARIANTS)
        )
        if not found:
            raise InputError("the rules make all of its letters silent")
        return found

    def _match(self, text: str, at: int) -> tuple[int, list[Rule]]:
        for length in self._lengths:
            for left, right, rules in self._choices.get(text[at : at + length], ()):
                if not (rules[0].left or rules[0].right) or (
                    any(_follows(context, text, at + length) for context in right)
                    and any(_follows(context, text[at - 1 :: -1], 0) for context in left)
                ):
                    return length, rules
        letter = word_key(next(found[0] for found in regex.finditer(r"\X", text) if found.end() > at))
        where = " in this context" if text[at] in self._choices else ""
        raise InputError(f"the rules lack the letter '{letter}' (U+{ord(text[at]):04X}){where}")


def read_rules(path: PathLike, encoding: str = "utf-8") -> Rules:
    return parse_rules(read_limited(path, MAX_RULES_BYTES, encoding), path)


def parse_rules(text: str, name: object = "The rules table") -> Rules:
    """Read rows of letters, phones, left context and right context. One error names every bad line."""
    rows = split_rows(text, name)
    body = under_header(rows, _HEADINGS, name)
    rows = rows if body is None else body
    check_limit(len(rows), MAX_RULES, "rules", name)
    if not rows:
        raise InputError(f"{name} has no rules. Write letters and their phones on each line.")
    table = [(line, cells if len(cells) > 1 else cells[0].split(None, 1)) for line, cells in rows]
    symbols = Counter(s for _, cells in table for s in "".join(cells[1:2]).strip("/[]").split() if s not in _SILENT)
    reader = SymbolReader(choose_alphabet(symbols))
    rules, faults = [], []
    for line, cells in table:
        try:
            rules.append(_rule(cells, reader))
        except InputError as error:
            faults.append((line, str(error)))
    refuse_lines(name, faults, "Each line needs letters, then their phones (∅ if silent), then any contexts.")
    return Rules(rules)


def _rule(cells: list[str], reader: SymbolReader) -> Rule:
    letters, sounds, left, right, *extra = *cells, "", "", ""
    if any(extra):
        raise InputError("more than four columns, and no header to name them")
    if max(map(len, cells)) > MAX_WORD_CHARACTERS:
        raise InputError(f"a cell is over the limit of {MAX_WORD_CHARACTERS} characters")
    # Edges may be written on the letters themselves: #kn, e#.
    left, right = left or _EDGE * letters.startswith(_EDGE), right or _EDGE * letters.endswith(_EDGE)
    letters = letters.strip(_EDGE).replace("◌", "")
    if not word_key(letters) or _EDGE in letters:
        raise InputError("no letters")
    if len(cells) < 2:
        raise InputError("no phones")
    _context(left), _context(right)
    phones, labels = reader.read(symbol for symbol in sounds.strip("/[]").split() if symbol not in _SILENT)
    return Rule(letters, phones, labels, left, right)
