"""JSGF grammars as word networks."""

import math
from pathlib import Path
from typing import NamedTuple, TypeAlias

import regex

from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.text.grammars.automaton import FINAL, START, Automaton
from fewvox.text.grammars.jsgf import (
    LOG_HALF,
    Choice,
    Expansion,
    Numbers,
    Reference,
    Repeat,
    RuleSet,
    Sequence,
    Spoken,
    Tagged,
    parse_jsgf,
)
from fewvox.text.grammars.reserved import AS_WRITTEN, RULE, WILDCARD
from fewvox.text.limits import MAX_GRAMMAR_BYTES, MAX_GRAMMAR_NESTING, check_limit, composed, read_limited
from fewvox.text.network import Arc, WordNetwork

_Rule: TypeAlias = tuple[RuleSet, str]
_Links: TypeAlias = dict[_Rule, _Rule]
_IMPORT = regex.compile(r"((?:[\w-]{1,100}\.){0,8}[\w-]{1,100})\.([^.]+)")
_SUFFIXES = (".gram", ".jsgf")
# Every grammar sees this rule, unless it has its own of that name. Repeating lets the wildcard hold pauses.
_BUILT_IN = RuleSet("fewvox", rules={"WILDCARD": Repeat(Spoken(WILDCARD))})


def read_grammar(path: PathLike, encoding: str = "utf-8", *, rule: str | None = None) -> WordNetwork:
    """The sentences of a JSGF file's public rules, or of the one named. Imports come from the file's own folder."""
    text = read_limited(path, MAX_GRAMMAR_BYTES, encoding)
    return _compile(_Library(text, path, Path(path).parent, encoding), rule)


def grammar_network(text: str, *, rule: str | None = None) -> WordNetwork:
    """The sentences of a JSGF text's public rules, or of the one named. It cannot import, since it has no folder."""
    return _compile(_Library(text, "The grammar", None, "utf-8"), rule)


class _Library:
    """A grammar, those that it imports, and the rule that each of their references means."""

    def __init__(self, text: str, source: object, folder: Path | None, encoding: str) -> None:
        self._folder, self._encoding, self._size = folder, encoding, 0
        self._unlinked: list[RuleSet] = []
        self.main = self._parse(text, source)
        self._by_name = {self.main.name: self.main}
        self.links: _Links = {}
        while self._unlinked:
            self._link(self._unlinked.pop())

    def _parse(self, text: str, source: object) -> RuleSet:
        self._size += len(text)
        check_limit(self._size, MAX_GRAMMAR_BYTES, "characters, counting imports", source)
        self._unlinked.append(parse_jsgf(composed(text, source), source))
        return self._unlinked[-1]

    def _load(self, name: str, where: str) -> RuleSet:
        if name not in self._by_name:
            stems = (name.replace(".", "/"), name, name.rpartition(".")[2])
            paths = [self._folder / (stem + suffix) for stem in stems for suffix in _SUFFIXES] if self._folder else []
            path = next((path for path in paths if len(path.name.encode()) < 250 and path.is_file()), None)
            if path is None:
                raise InputError(f"{where}: cannot import '{name}'. Put {stems[-1]}.gram beside the grammar's file.")
            self._by_name[name] = self._parse(read_limited(path, MAX_GRAMMAR_BYTES, self._encoding), path)
        return self._by_name[name]

    def _link(self, grammar: RuleSet) -> None:
        visible: dict[str, set[_Rule]] = {}
        for imported, line in dict(grammar.imports).items():
            where = f"{grammar.source}, line {line}"
            if not (match := _IMPORT.fullmatch(imported)):
                raise InputError(f"{where}: write an import as <grammar.rule> or <grammar.*>. Nothing is fetched.")
            other = self._load(match[1], where)
            if match[2] != "*" and match[2] not in other.public:
                raise InputError(f"{where}: {other.source} has no public rule <{match[2]}>.")
            for name in other.public if match[2] == "*" else [match[2]]:
                for spelling in _spellings(match[1], name):
                    visible.setdefault(spelling, set()).add((other, name))
        for name in grammar.rules:
            visible |= {spelling: {(grammar, name)} for spelling in _spellings(grammar.name, name)}
        visible = {name: {(_BUILT_IN, name)} for name in _BUILT_IN.rules} | visible
        for name, line in grammar.references:
            where = f"{grammar.source}, line {line}"
            if name not in visible and (match := _IMPORT.fullmatch(name)):  # A full name needs no import.
                other = self._load(match[1], where)
                visible[name] = {(other, match[2])} if match[2] in other.public else set()
            if not visible.get(name):
                raise InputError(f"{where}: the rule <{name}> is not defined.")
            if len(visible[name]) > 1:
                raise InputError(f"{where}: several imports have a rule <{name}>. Write it as <grammar.{name}>.")
            (self.links[grammar, name],) = visible[name]


def _spellings(grammar: str, rule: str) -> tuple[str, ...]:
    return rule, f"{grammar}.{rule}", f"{grammar.rpartition('.')[2]}.{rule}"


class _Frame(NamedTuple):
    """A rule that is being expanded, between the nodes `start` and `end`."""

    start: int
    end: int


def _compile(library: _Library, rule: str | None) -> WordNetwork:
    main = library.main
    if rule is not None and rule not in main.rules:
        raise InputError(f"{main.source} has no rule <{rule}>.")
    roots = main.public if rule is None else [rule]
    if not roots:
        raise InputError(f"{main.source} has no public rule. Write 'public' before the rule to listen for.")
    library.links |= {(main, name): (main, name) for name in roots}
    top = Choice(tuple((Tagged(Reference(name, 0), RULE + name), -math.log(len(roots))) for name in roots))
    # Only a recursive rule needs a node of its own to return to. A first pass finds those rules.
    expander = _Expander(library, frozenset())
    expander.expand(top)
    if expander.recursive:
        expander = _Expander(library, frozenset(expander.recursive))
        expander.expand(top)
    return expander.automaton.network()


class _Scope(NamedTuple):
    grammar: RuleSet
    open_rules: dict[_Rule, _Frame]


class _Expander:
    """Lays each expansion between two nodes, with its weight on the first arcs. Arcs never enter the first node."""

    def __init__(self, library: _Library, with_own_start: frozenset[_Rule]) -> None:
        self.automaton = Automaton(library.main.source)
        self.recursive: set[_Rule] = set()
        self._library, self._with_own_start = library, with_own_start
        self._pending: list[tuple[Expansion, int, int, float, _Scope]] = []
        self._tag_after: dict[int, Arc] = {}

    def expand(self, top: Expansion) -> None:
        self._pending.append((top, START, FINAL, 0.0, _Scope(self._library.main, {})))
        steps = 0
        while self._pending:
            self._lay(*self._pending.pop())
            steps += 1
            self.automaton.check_size(steps + len(self._pending))

    def _lay(self, expansion: Expansion, start: int, end: int, weight: float, scope: _Scope) -> None:
        automaton, pending = self.automaton, self._pending
        match expansion:
            case Spoken(text):
                word = automaton.words.setdefault(text, len(automaton.words))
                automaton.arcs.append(Arc(start, end, word, log_weight=weight))
            case Numbers(values):
                weight -= math.log(len(values))
                pending += [(Spoken(f"{AS_WRITTEN}{value}"), start, end, weight, scope) for value in reversed(values)]
            case Sequence(()):
                automaton.skip(start, end, weight)
            case Sequence(items):
                nodes = [start, *(automaton.node() for _ in items[1:]), end]
                for i in reversed(range(len(items))):
                    pending.append((items[i], nodes[i], nodes[i + 1], 0.0 if i else weight, scope))
            case Choice(options):
                pending += [(option, start, end, weight + share, scope) for option, share in reversed(options)]
            case Repeat(item):
                first, last = automaton.node(), automaton.node()
                automaton.skip(start, first, weight)
                automaton.skip(last, first, LOG_HALF)
                automaton.skip(last, end, LOG_HALF)
                pending.append((item, first, last, 0.0, scope))
            case Tagged(item, tag):
                last = automaton.node()
                self._tag_after[last] = Arc(last, end, tag=automaton.tags.setdefault(tag, len(automaton.tags)))
                automaton.arcs.append(self._tag_after[last])
                pending.append((item, start, last, weight, scope))
            case Reference():
                self._lay_rule(expansion, start, end, weight, scope)

    def _lay_rule(self, reference: Reference, start: int, end: int, weight: float, scope: _Scope) -> None:
        automaton = self.automaton
        rule = grammar, name = self._library.links[scope.grammar, reference.name]
        if frame := scope.open_rules.get(rule):
            self.recursive.add(rule)
            # Tags that stand between here and the rule's end are passed on the way back to its start.
            while end != frame.end and end in self._tag_after:
                automaton.arcs.append(Arc(start, start := automaton.node(), -1, self._tag_after[end].tag, weight))
                end, weight = self._tag_after[end].target, 0.0
            if end != frame.end:
                raise InputError(
                    f"{scope.grammar.source}, line {reference.line}: <{name}> refers to itself before its end. "
                    "Only right recursion is allowed; use * or + to repeat."
                )
            automaton.skip(start, frame.start, weight)
            return
        check_limit(len(scope.open_rules) + 1, MAX_GRAMMAR_NESTING, "rules inside each other", grammar.source)
        if rule in self._with_own_start:
            automaton.skip(start, start := automaton.node(), weight)
            weight = 0.0
        inside = _Scope(grammar, scope.open_rules | {rule: _Frame(start, end)})
        self._pending.append((grammar.rules[name], start, end, weight, inside))
