"""Home Assistant's sentence templates as a word network.

A template may choose between parts of a word, as in `light[s]`. So it first becomes an automaton over pieces of text,
and then one over words. Lists stay single symbols until the end, when the automaton is as small as it gets.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, product
from typing import NamedTuple, TypeAlias

import regex
from hassil import expression as syntax
from hassil.intents import IntentData, Intents, RangeSlotList, SlotList, TextSlotList
from hassil.util import check_excluded_context, check_required_context

from fewvox.errors import InputError
from fewvox.server.acyclic import EMPTY, NOTHING, Acyclic
from fewvox.text.grammars.automaton import FINAL, START, Automaton
from fewvox.text.grammars.jsgf import MAX_RANGE_NUMBERS
from fewvox.text.grammars.reserved import AS_WRITTEN, RULE
from fewvox.text.limits import check_limit
from fewvox.text.network import Arc, WordNetwork
from fewvox.text.tokens import has_words

_NAME = "The set of sentence templates"
_SPACE = " "
_PIECE = regex.compile(r"\S+|\s")
_NUMBER = regex.compile(r"[0-9][0-9.]*")
_PLAIN = regex.compile(r"[\p{L}\p{M} ]+")


class _Slot(NamedTuple):
    choices: frozenset[tuple[str, str]]
    """Each text that may be said, with its tag."""


class _Ending(NamedTuple):
    tags: tuple[str, ...]


_Piece: TypeAlias = str | _Slot
_Word: TypeAlias = tuple[_Piece, ...]


@dataclass
class LeftOut:
    """Why some sentences cannot be heard."""

    lists: set[str] = field(default_factory=set)
    """Lists with no values: wildcards, since a transcript needs words, and those that nobody gave."""
    words: set[str] = field(default_factory=set)
    """Words with no pronunciation. N stands for any number in them."""


def template_network(intents: Intents, can_say: Callable[[str], bool]) -> tuple[WordNetwork, LeftOut]:
    """The sentences of these intents. Each path has its intent as the rule, and its slots as tags."""
    compiler = _Compiler(intents, can_say)
    try:
        root = compiler.words.union(
            compiler.block(name, block) for name, intent in intents.intents.items() for block in intent.data
        )
    except RecursionError:
        raise InputError(f"{_NAME} has a rule that refers to itself, or an endless sentence. Shorten it.") from None
    if root == NOTHING and compiler.left_out.lists:
        raise InputError(f"{_NAME} needs values for these lists: {', '.join(sorted(compiler.left_out.lists))}.")
    return compiler.network(root), compiler.left_out


class _Compiler:
    def __init__(self, intents: Intents, can_say: Callable[[str], bool]) -> None:
        self.intents, self.left_out, self._can_say = intents, LeftOut(), can_say
        self.pieces, self.words = Acyclic[_Piece](_NAME), Acyclic[_Word | _Ending](_NAME)
        self._phrases = cache(self._phrases_of)

    def block(self, intent: str, block: IntentData) -> int:
        """The node, among the words, of one block's sentences."""
        fixed = {"response": block.response} | block.slots
        tags = (*(_tag(name, value) for name, value in fixed.items() if value is not None), RULE + intent)
        ending = self.words.prefixed([_Ending(tags)], EMPTY)

        @cache
        def from_space(node: int) -> int:
            rests = [ending] if self.pieces.final[node] else []
            for word, target in self._next_words(node, ()):
                if not any(isinstance(piece, _Slot) or has_words(piece) for piece in word):
                    rests.append(from_space(target))
                elif self._phrases(word):
                    rests.append(self.words.prefixed([word], from_space(target)))
            return self.words.union(rests)

        expander, end = _Expander(self, block), self.pieces.prefixed([_SPACE], EMPTY)
        return self.words.union(from_space(expander.before(each.expression, end)) for each in block.sentences)

    def _next_words(self, node: int, word: _Word) -> Iterator[tuple[_Word, int]]:
        """Each way to finish `word` from this node of the pieces, with the node after the space that ends it."""
        for piece, target in self.pieces.arcs[node].items():
            self.pieces.spend(1)
            if piece == _SPACE:
                yield word, target
            elif word and isinstance(word[-1], str) and isinstance(piece, str):
                yield from self._next_words(target, (*word[:-1], word[-1] + piece))
            else:
                yield from self._next_words(target, (*word, piece))

    def _phrases_of(self, word: _Word) -> list[tuple[str, list[str]]]:
        """What a word may be once its lists are filled in, as the network's phrases with their tags."""
        phrases = []
        for parts in product(*(sorted(p.choices) if isinstance(p, _Slot) else [(p, "")] for p in word)):
            self.words.spend(100)  # Pronouncing is slow.
            text = " ".join("".join(text for text, _ in parts).split())
            # The transcript must match the template, so digits and signs keep their spelling.
            phrase = text if _PLAIN.fullmatch(text) else AS_WRITTEN + text
            if self._can_say(phrase):
                phrases.append((phrase, [tag for _, tag in parts if tag]))
            else:
                self.left_out.words.add(_NUMBER.sub("N", text))
        return phrases

    def network(self, root: int) -> WordNetwork:
        automaton = Automaton(_NAME)
        nodes = {EMPTY: automaton.node(), root: automaton.node()}
        for source, target in (START, nodes[root]), (nodes[EMPTY], FINAL):
            automaton.skip(source, target, 0.0)
            for skipped in filter(has_words, self.intents.skip_words):
                _lay(automaton, source, target, self._phrases((skipped,)))
        pending = [root]
        for node in pending:
            for symbol, following in self.words.arcs[node].items():
                if following not in nodes:
                    nodes[following] = automaton.node()
                    pending.append(following)
                phrases = [("", list(symbol.tags))] if isinstance(symbol, _Ending) else self._phrases(symbol)
                _lay(automaton, nodes[node], nodes[following], phrases)
        return automaton.network()


def _lay(automaton: Automaton, start: int, end: int, phrases: Iterable[tuple[str, list[str]]]) -> None:
    """No arc has a weight: a sentence is no less likely for there being many ways to word it."""
    for phrase, tags in phrases:
        source, word = start, automaton.words.setdefault(phrase, len(automaton.words)) if phrase else -1
        numbers = [automaton.tags.setdefault(tag, len(automaton.tags)) for tag in tags] or [-1]
        for count, tag in enumerate(numbers, 1):
            target = end if count == len(numbers) else automaton.node()
            automaton.arcs.append(Arc(source, target, word, tag))
            source, word = target, -1
    automaton.check_size(0)


def _tag(slot: str, value: object) -> str:
    return f"{slot}={json.dumps(value, ensure_ascii=False, default=str)}"


class _Expander:
    """Expands the templates of one block, which may have rules and lists of its own."""

    def __init__(self, compiler: _Compiler, block: IntentData) -> None:
        self._pieces, self._block, self._left_out = compiler.pieces, block, compiler.left_out
        self._rules = compiler.intents.expansion_rules | block.expansion_rules
        self._lists = compiler.intents.slot_lists | block.slot_lists
        self._expanded: dict[tuple[str, int], int] = {}
        self._slots: dict[tuple[str, str], _Slot] = {}

    def before(self, expression: syntax.Expression, rest: int) -> int:
        """The node of whatever `expression` allows, followed by `rest`."""
        self._pieces.spend(1)
        match expression:
            case syntax.TextChunk(text=text):
                return self._pieces.prefixed([piece.strip() or _SPACE for piece in _PIECE.findall(text)], rest)
            case syntax.Alternative(items=items):
                options = [self.before(item, rest) for item in items]
                # `[ ]` and `( |-)` choose between spellings that sound the same.
                if self._pieces.prefixed([_SPACE], rest) in options:
                    options = [node for node in options if node not in (rest, self._pieces.prefixed(["-"], rest))]
                return self._pieces.union(options)
            case syntax.Permutation(items=items):
                return self._in_any_order(items, rest)
            case syntax.Group(items=items):
                for item in reversed(items):
                    rest = self.before(item, rest)
                return rest
            case syntax.RuleReference(rule_name=name):
                if name not in self._rules:
                    raise InputError(f"A sentence template uses the rule <{name}>. Add it under expansion_rules.")
                if (name, rest) not in self._expanded:
                    self._expanded[name, rest] = self.before(self._rules[name].expression, rest)
                return self._expanded[name, rest]
        assert isinstance(expression, syntax.ListReference)
        if (key := (expression.list_name, expression.slot_name)) not in self._slots:
            values = self._values(expression)
            self._slots[key] = _Slot(frozenset((text, _tag(expression.slot_name, value)) for text, value in values))
        return self._pieces.prefixed([self._slots[key]], rest) if self._slots[key].choices else NOTHING

    def _in_any_order(self, items: list[syntax.Expression], rest: int) -> int:
        @cache
        def of(left: frozenset[int]) -> int:
            return self._pieces.union(self.before(items[i], of(left - {i})) for i in sorted(left)) if left else rest

        return of(frozenset(range(len(items))))

    def _values(self, reference: syntax.ListReference) -> Iterator[tuple[str, object]]:
        """Each text of a list that suits this block, with its value."""
        name, inline = reference.list_name, reference.get_inline_range()
        if inline and not (inline[0] <= inline[1] and inline[2]):
            raise InputError(f"{{{name}}} in a sentence template is not a range. Put the lower number first.")
        listed: SlotList | None = RangeSlotList(name, *inline) if inline else self._lists.get(name)
        if isinstance(listed, RangeSlotList):
            numbers = list(islice(listed.get_numbers(), MAX_RANGE_NUMBERS + 1))
            check_limit(len(numbers), MAX_RANGE_NUMBERS, "numbers", f"The list {{{name}}}")
            yield from ((str(number), number * (listed.multiplier or 1)) for number in numbers)
        elif isinstance(listed, TextSlotList):
            for value in listed.values:
                if check_required_context(
                    self._block.requires_context, value.context, allow_missing_keys=True
                ) and check_excluded_context(self._block.excludes_context, value.context):
                    for text in filter(has_words, self._texts(value.text_in)):
                        yield text, text if value.value_out is None else value.value_out
        else:
            self._left_out.lists.add(name)

    def _texts(self, expression: syntax.Expression) -> Iterator[str]:
        for pieces in self._pieces.sequences(self.before(expression, EMPTY)):
            choices = ([text for text, _ in p.choices] if isinstance(p, _Slot) else [p] for p in pieces)
            for texts in product(*choices):
                self._pieces.spend(10)
                yield "".join(texts).strip()
