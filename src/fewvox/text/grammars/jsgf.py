"""The syntax of JSpeech Grammar Format 1.0, with number ranges and slots added."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn, TypeAlias

import regex

from fewvox.errors import InputError
from fewvox.text.grammars.reserved import CAPTURE, as_slot
from fewvox.text.limits import MAX_ENTRY_CHARACTERS, MAX_GRAMMAR_NESTING, MAX_GRAMMAR_TOKENS, check_limit
from fewvox.text.numbers import MAX_DIGITS
from fewvox.text.tokens import has_words


class Spoken(NamedTuple):
    text: str


class Numbers(NamedTuple):
    values: range


class Reference(NamedTuple):
    name: str
    line: int


class Sequence(NamedTuple):
    items: tuple["Expansion", ...]


class Choice(NamedTuple):
    options: tuple[tuple["Expansion", float], ...]  # Each with its log probability.


class Repeat(NamedTuple):
    """Once or more."""

    item: "Expansion"


class Tagged(NamedTuple):
    item: "Expansion"
    tag: str


Expansion: TypeAlias = Spoken | Numbers | Reference | Sequence | Choice | Repeat | Tagged
NULL, VOID = Sequence(()), Choice(())
_SPECIAL: dict[str, Expansion] = {"NULL": NULL, "VOID": VOID}
LOG_HALF = math.log(0.5)
MAX_RANGE_NUMBERS = 10_000


@dataclass(eq=False)
class RuleSet:
    source: object  # What messages call it.
    name: str = ""
    imports: list[Reference] = field(default_factory=list)
    rules: dict[str, Expansion] = field(default_factory=dict)
    public: list[str] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)


_TOKEN = regex.compile(
    r"""(?xs)
    (?P<skip> \s+ | //[^\n]* | /\*.*?\*/ | \#(?i:JSGF)[^;\n]*;? )
    | <(?P<rule> [^<>\s]++ )>
    | \{(?P<tag> (?:[^\\}]++|\\.)*+ )\}
    | "(?P<quoted> (?:[^\\"\n]++|\\.)*+ )" | “(?P<quoted> [^”\n]*+ )”
    | /(?!\*)(?P<weight> [^/\n;|]++ )/
    | (?P<mark> [;=|*+()\[\]] )
    | (?P<range> [-−]?\d[\d.,]{0,40}? [ \t]*+ (?:\.\.|…) [.…]*+ [ \t]*+ [-−]?\d[^\s;=|*+()\[\]<>{}"“/]*+ )
    | (?P<word> [^\s;=|*+()\[\]<>{}"“/]++ )
    | (?P<stray> . )
    """
)
_DIGITS = rf"\d{{1,{MAX_DIGITS}}}"
_RANGE = regex.compile(rf"(-?{_DIGITS})\s*\.\.\s*(-?{_DIGITS})(?:,({_DIGITS}))?")
_ESCAPE = regex.compile(r"(?s)\\(.)")
_WEIGHT = regex.compile(r"\s*((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)[fFdD]?\s*")


class _Parser:
    def __init__(self, text: str, source: object) -> None:
        self._grammar = RuleSet(source)
        self._matches = _TOKEN.finditer(text)
        self._token_count = 0
        self._line = self._next_line = 1
        self._kind = self._text = ""
        self._advance()

    def _advance(self) -> str:
        """Step to the next token, and return the text of the one before. A mark is its own kind."""
        previous = self._text
        for match in self._matches:
            kind, line = str(match.lastgroup), self._next_line
            self._next_line += match[0].count("\n")
            if kind != "skip":
                self._kind, self._text, self._line = match[kind] if kind == "mark" else kind, match[kind], line
                self._token_count += 1
                check_limit(self._token_count, MAX_GRAMMAR_TOKENS, "tokens", self._grammar.source)
                if kind == "stray":
                    self._fail(f"'{self._text}' has no partner. Close it, or put the word in double quotes")
                if len(self._text) > MAX_ENTRY_CHARACTERS:
                    check_limit(len(self._text), MAX_ENTRY_CHARACTERS, "characters in a token", self._where())
                return previous
        self._kind, self._text = "end", ""
        return previous

    def _where(self) -> str:
        return f"{self._grammar.source}, line {self._line}"

    def _fail(self, fault: str) -> NoReturn:
        raise InputError(f"{self._where()}: {fault}.")

    def _take(self, kind: str, wanted: str) -> str:
        if self._kind != kind:
            self._fail(f"expected {wanted}, but found {repr(self._text) if self._text else 'the end of the file'}")
        return self._advance()

    def _skip(self, kind: str, keyword: str | None = None) -> bool:
        found = self._kind == kind and keyword in (None, self._text.lower())
        if found:
            self._advance()
        return found

    def grammar(self) -> RuleSet:
        grammar = self._grammar
        while self._kind != "end":
            if self._skip("word", "grammar"):
                grammar.name = self._take("word", "the grammar's name")
            elif self._skip("word", "import"):
                line = self._line
                grammar.imports.append(Reference(self._take("rule", "a name such as <grammar.rule>"), line))
            elif self._kind != ";":
                public = self._skip("word", "public")
                if self._kind == "rule" and (self._text in _SPECIAL or self._text in grammar.rules):
                    self._fail(f"<{self._text}> is already defined")
                name = self._take("rule", "a JSGF rule such as 'public <answer> = yes | no;'")
                self._take("=", "'='")
                grammar.rules[name] = self._choice(1)
                grammar.public += [name] * public
            self._take(";", "';' at the end of the statement")
        return grammar

    def _choice(self, depth: int) -> Expansion:
        if depth > MAX_GRAMMAR_NESTING:
            check_limit(depth, MAX_GRAMMAR_NESTING, "levels of nesting", self._where())
        weights, options = [], []
        while True:
            if self._kind == "weight":
                weights.append(self._weight())
            options.append(self._sequence(depth))
            if not self._skip("|"):
                break
        if weights and len(weights) != len(options):
            self._fail("give a weight to every alternative, or to none")
        weights = weights or [1.0] * len(options)
        if not 0 < (total := sum(weights)) < math.inf:
            self._fail("the weights must add up to a finite number above zero")
        if len(options) == 1:
            return options[0]
        shares = zip(options, weights, strict=True)
        return Choice(tuple((option, math.log(weight) - math.log(total)) for option, weight in shares if weight))

    def _weight(self) -> float:
        if not (number := _WEIGHT.fullmatch(self._text)):
            self._fail(f"/{self._text}/ is not a weight. Write a number that is not negative, such as /0.5/")
        self._advance()
        return float(number[1])

    def _sequence(self, depth: int) -> Expansion:
        items = [self._item(depth)]
        while self._kind in ("word", "quoted", "range", "rule", "(", "["):
            items.append(self._item(depth))
        return items[0] if len(items) == 1 else Sequence(tuple(items))

    def _item(self, depth: int) -> Expansion:
        item = self._atom(depth)
        while self._kind in ("*", "+", "tag"):
            depth += 1
            check_limit(depth, MAX_GRAMMAR_NESTING, "levels of nesting", self._where())
            if self._kind == "tag":
                tag = _ESCAPE.sub(r"\1", self._text).strip()
                captures = (slot := as_slot(tag)) and not slot[1]
                item = Tagged(Sequence((Tagged(NULL, CAPTURE), item)) if captures else item, tag)
            else:
                item = Repeat(item) if self._kind == "+" else _optional(Repeat(item))
            self._advance()
        return item

    def _atom(self, depth: int) -> Expansion:
        if self._kind in ("(", "["):
            closer = ")" if self._advance() == "(" else "]"
            inner = self._choice(depth + 1)
            self._take(closer, f"'{closer}'")
            return inner if closer == ")" else _optional(inner)
        if self._kind == "rule":
            line, name = self._line, self._advance()
            if name in _SPECIAL:
                return _SPECIAL[name]
            self._grammar.references.append(Reference(name, line))
            return self._grammar.references[-1]
        if self._kind == "range":
            return self._numbers()
        if self._kind == "quoted":
            text = " ".join(_ESCAPE.sub(r"\1", self._advance()).split())
        else:
            text = self._take("word", "a word, a <rule> or a group")
        return Spoken(text) if has_words(text) else NULL

    def _numbers(self) -> Numbers:
        match = _RANGE.fullmatch(self._text.replace("−", "-"))
        first, last, step = map(int, match.groups("1")) if match else (0, 0, 0)
        if first > last or not step:
            self._fail(
                f"{self._text} is not a range. Write whole numbers, the lower one first, as in 1..20, or 0..100,5 for "
                "steps of 5"
            )
        values = range(first, last + 1, step)
        check_limit(len(values), MAX_RANGE_NUMBERS, "numbers in a range", self._where())
        self._advance()
        return Numbers(values)


def _optional(item: Expansion) -> Choice:
    return Choice(((item, LOG_HALF), (NULL, LOG_HALF)))


def parse_jsgf(text: str, source: object) -> RuleSet:
    return _Parser(text, source).grammar()
