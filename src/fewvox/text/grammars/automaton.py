"""An automaton under construction, and the removal of its cycles of empty arcs."""

import heapq
from collections import defaultdict

import numpy as np

from fewvox.text.limits import MAX_GRAMMAR_ARCS, check_limit
from fewvox.text.network import Arc, WordNetwork, trimmed

START, FINAL = 0, 1


class Automaton:
    """No arc may enter START or leave FINAL."""

    def __init__(self, name: object) -> None:
        self.name = name
        self.arcs: list[Arc] = []
        self.words: dict[str, int] = {}
        self.tags: dict[str, int] = {}
        self._node_count = 2

    def node(self) -> int:
        self._node_count += 1
        return self._node_count - 1

    def skip(self, source: int, target: int, log_weight: float) -> None:
        """Add an empty arc."""
        self.arcs.append(Arc(source, target, log_weight=log_weight))

    def check_size(self, steps: int) -> None:
        """Steps of work count too, since some grammars grow without making arcs."""
        check_limit(max(steps, len(self.arcs)), MAX_GRAMMAR_ARCS, "arcs once its rules are expanded", self.name)

    def network(self) -> WordNetwork:
        self._open_empty_cycles()
        source, target, word, tag, log_weight = np.array(self.arcs, float).reshape(-1, 5).T
        final = np.where(np.arange(self._node_count) == FINAL, 0, -np.inf)
        arcs = [column.astype(int) for column in (source, target, word, tag)]
        return trimmed(list(self.words), list(self.tags), arcs, log_weight, final, self.name)

    def _open_empty_cycles(self) -> None:
        """Where empty arcs go round, give each way in its own tree of the best empty paths to each way out."""
        from scipy.sparse import csgraph, csr_array

        ends = np.array([arc[:2] for arc in self.arcs if arc.word < 0], int).reshape(-1, 2).T
        graph = csr_array((np.ones(ends.shape[1]), tuple(ends)), shape=(self._node_count, self._node_count))
        component = csgraph.connected_components(graph, connection="strong")[1].tolist()
        inner: dict[int, list[Arc]] = defaultdict(list)
        outer: list[Arc] = []
        for arc in self.arcs:
            circles = arc.word < 0 and component[arc.source] == component[arc.target]
            (inner[arc.source] if circles else outer).append(arc)
        if not inner:
            return
        exits = {node: self.node() for node in sorted(inner.keys() & {arc.source for arc in outer})}
        self.arcs = [arc._replace(source=exits[arc.source]) if arc.source in exits else arc for arc in outer]
        steps = len(self.arcs)
        for entry in sorted(inner.keys() & {arc.target for arc in outer}):
            copies: dict[int, int] = {}
            queue = [(0.0, Arc(-1, entry))]
            while queue:
                cost, arc = heapq.heappop(queue)
                if arc.target in copies:
                    continue
                copy = copies[arc.target] = self.node() if copies else entry
                if copy != entry:
                    self.arcs.append(arc._replace(source=copies[arc.source], target=copy))
                if arc.target in exits:
                    self.arcs.append(Arc(copy, exits[arc.target]))
                for onward in inner[arc.target]:
                    heapq.heappush(queue, (cost - onward.log_weight, onward))
                steps += 1 + len(inner[arc.target])
                self.check_size(steps)
