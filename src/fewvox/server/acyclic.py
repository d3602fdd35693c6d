"""Finite sets of sequences, as the nodes of one minimal deterministic automaton."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Generic, TypeVar

from fewvox.text.limits import check_limit

Symbol = TypeVar("Symbol", bound=Hashable)

MAX_STEPS = 10_000_000

NOTHING, EMPTY = 0, 1
"""The set with no sequence, and the set that holds only the empty one."""


class Acyclic(Generic[Symbol]):
    """Equal sets are the same node, so sentences share their beginnings and their ends without being listed."""

    def __init__(self, name: object) -> None:
        self.arcs: list[Mapping[Symbol, int]] = [{}, {}]
        self.final = [False, True]
        self._nodes: dict[object, int] = {(frozenset(), False): NOTHING, (frozenset(), True): EMPTY}
        self._unions: dict[tuple[int, int], int] = {}
        self._name, self._work = name, 0

    def spend(self, steps: int) -> None:
        """Count work, which a few short templates can multiply beyond any bound."""
        self._work += steps
        check_limit(self._work, MAX_STEPS, "steps to expand", self._name)

    def prefixed(self, symbols: Sequence[Symbol], rest: int) -> int:
        """These symbols, and then any sequence of `rest`."""
        for symbol in reversed(symbols) if rest != NOTHING else ():
            rest = self._node({symbol: rest}, False)
        return rest

    def union(self, nodes: Iterable[int]) -> int:
        return reduce(self._either, nodes, NOTHING)

    def sequences(self, node: int) -> Iterator[tuple[Symbol, ...]]:
        if self.final[node]:
            yield ()
        for symbol, target in self.arcs[node].items():
            for rest in self.sequences(target):
                self.spend(1)
                yield symbol, *rest

    def _either(self, a: int, b: int) -> int:
        if a == b or NOTHING in (a, b):
            return max(a, b)
        if (a, b) not in self._unions:
            arcs = dict(self.arcs[a])
            for symbol, target in self.arcs[b].items():
                arcs[symbol] = self._either(arcs.get(symbol, NOTHING), target)
            self._unions[a, b] = self._node(arcs, self.final[a] or self.final[b])
        return self._unions[a, b]

    def _node(self, arcs: Mapping[Symbol, int], final: bool) -> int:
        self.spend(1 + len(arcs))
        node = self._nodes.setdefault((frozenset(arcs.items()), final), len(self.arcs))
        if node == len(self.arcs):
            self.arcs.append(arcs)
            self.final.append(final)
        return node
