"""From words to a graph: prefix trees, shared endings, pronunciation variants and optional pauses."""

import math
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from fewvox.arrays import Floats
from fewvox.hmm.demiphones import PhoneGraph, expand
from fewvox.hmm.graph import NEVER, Graph
from fewvox.hmm.scores import NOISE, SILENCE, SPECIAL, UNKNOWN, Densities, Scores
from fewvox.hmm.search import Path, Search
from fewvox.language.acoustic.model import SpeechModel
from fewvox.text.network import Arc
from fewvox.text.pronunciation import Word

PAUSE, WORD_START, PHONE_START = range(3)
"""The labels that give times. Each later label names a `Mark`, and comes somewhere inside its word."""
FIRST_MARK = 3

# Read speech pauses after about one word in ten. Before an utterance a pause is the rule.
_PAUSE_AFTER = math.log(0.1)
_NO_PAUSE_BEFORE = math.log(0.1)
# Frames are scored in tables of about this many cells, which stay in the processor's cache.
_TABLE_CELLS = 2**17


class Mark(NamedTuple):
    word: int
    variant: int
    tag: int


@dataclass(frozen=True, eq=False)
class SearchGraph:
    graph: Graph
    densities: Densities
    marks: tuple[Mark, ...]
    """What label FIRST_MARK + i stands for."""
    acoustic: "AcousticModel"

    def search(self, frames: int | None, beam: float, max_active: int = NEVER, alternatives: int = 1) -> "Decoder":
        """A new search, of this many frames if that is known."""
        search = Search(self.graph, beam=beam, max_active=max_active, alternatives=alternatives, total_frames=frames)
        return Decoder(search, self.densities)

    def marks_on(self, path: Path) -> list[Mark]:
        return [self.marks[label - FIRST_MARK] for label in path.labels[path.labels >= FIRST_MARK].tolist()]


@dataclass(frozen=True, eq=False)
class Decoder:
    """A search that is fed a codebook's scores."""

    search: Search
    densities: Densities

    def advance(self, scores: Scores) -> Floats:
        """Consume frames. Returns the score of the best path after each."""
        step = _TABLE_CELLS // (self.densities.count + 1) + 1
        tables = (self.densities.log_outputs(scores[at : at + step]) for at in range(0, len(scores), step))
        return np.concatenate([np.zeros(0), *(self.search.advance(table)[0] for table in tables)])

    def ended(self) -> list[Path]:
        return self.search.ended()


def word_spans(path: Path, frames: int) -> Iterator[tuple[int, int, float]]:
    """Each word's first frame, the frame after its last, and the score that it took."""
    edges = np.flatnonzero(path.labels <= WORD_START)
    starts, scores = np.append(path.frames[edges], frames), np.append(path.scores[edges], path.score)
    for index in np.flatnonzero(path.labels[edges] != PAUSE):
        yield int(starts[index]), int(starts[index + 1]), float(scores[index + 1] - scores[index])


def phones_of(words: Iterable[Word]) -> tuple[str, ...]:
    return tuple(sorted({phone for word in words for variant in word.pronunciations for phone in variant.phones}))


class AcousticModel:
    """A speech model with a numbered inventory of phones, for which it builds search graphs."""

    def __init__(self, model: SpeechModel, phones: Sequence[str]) -> None:
        self.model, self.phones = model, tuple(phones)
        model.codebook.make_ready()
        self.features = model.features(phones)
        self.table = model.tree.table(self.features)
        self.background = model.states.densities(np.array([UNKNOWN, SILENCE]))
        self._numbers = {phone: SPECIAL + index for index, phone in enumerate(phones)}

    def transcript(self, words: Sequence[Word]) -> SearchGraph:
        """These words in order, with the start of every phone labelled."""
        arcs = [Arc(index, index + 1, index) for index in range(len(words))]
        return self.network(arcs, {len(words): 0.0}, words, mark_phones=True, merge=False)

    def network(
        self,
        arcs: Iterable[Arc],
        finals: Mapping[int, float],
        words: Sequence[Word],
        *,
        mark_phones: bool = False,
        merge: bool = True,
    ) -> SearchGraph:
        """Any automaton over `words` that starts at node 0 and has no cycle of empty arcs.

        finals: the log weight of ending at each node where a path may end.
        mark_phones: label the start of every phone, and not only that of every word.
        merge: let paths share nodes whose states are alike. Scores stay exact, but the nodes' units do not.
        """
        spellings = [self.spellings(word) for word in words]
        phones, marks = _Builder(spellings, finals, PHONE_START if mark_phones else -1).build(arcs)
        graph = expand(phones, self.table, self.model.states.stay, merge=merge)
        return SearchGraph(graph, self.model.states.densities(graph.states), marks, self)

    def spellings(self, word: Word) -> list[tuple[tuple[int, ...], float]]:
        """Each variant as phone numbers, with its log probability."""
        if not word.pronunciations:
            return [((NOISE if word.noise else UNKNOWN,), 0.0)]
        return [(tuple(map(self._numbers.__getitem__, v.phones)), v.log_probability) for v in word.pronunciations]


class _Builder:
    """Collects the arcs of a `PhoneGraph`. Its nodes are numbered as they are first named, by any hashable name.

    The automaton's own nodes go by their numbers, and those of the prefix trees by negative ones.
    """

    def __init__(
        self, spellings: list[list[tuple[tuple[int, ...], float]]], finals: Mapping[int, float], phone_label: int
    ) -> None:
        self._marks: dict[Mark, int] = {}
        self._spellings, self._finals, self._phone_label = spellings, finals, phone_label
        self._nodes: dict[object, int] = {}
        self._arcs = array("d")  # Source, target, phone, log weight and label, for each in turn.
        self._add_pause(self._node("start"), 0, _NO_PAUSE_BEFORE, 0.0)

    def build(self, arcs: Iterable[Arc]) -> tuple[PhoneGraph, tuple[Mark, ...]]:
        for node, leaving in groupby(sorted(arcs, key=itemgetter(0)), itemgetter(0)):
            self._add_node(node, leaving)
        finals = {self._node(node): log_weight for node, log_weight in self._finals.items()}
        final_log_weight = np.full(len(self._nodes), -np.inf)
        final_log_weight[list(finals)] = list(finals.values())
        source, target, phone, log_weight, label = np.reshape(self._arcs, (-1, 5)).T
        # Hypotheses differ by their words and tags, not by their variants, nor by how unknown speech is cut up.
        codes = [0 if spelling[0][0] == (UNKNOWN,) else word + 1 for word, spelling in enumerate(self._spellings)] + [0]
        identity = np.array([0] * FIRST_MARK + [(codes[word] << 31) + tag + 1 for word, _, tag in self._marks])
        return PhoneGraph(source, target, phone, log_weight, label, final_log_weight, identity), tuple(self._marks)

    def _add_node(self, node: int, arcs: Iterable[Arc]) -> None:
        """The words that leave a node share a tree of their first phones, as far as they are alike."""
        root, entries = self._node(node), []
        for _, target, word, tag, log_weight in arcs:
            if word < 0:
                self._arcs.extend(
                    (root, self._node(target), -1, log_weight, self._label(-1, 0, tag) if tag >= 0 else -1)
                )
            else:
                for variant, (phones, log_probability) in enumerate(self._spellings[word]):
                    entries.append((phones, log_weight + log_probability, target, self._label(word, variant, tag)))
        entries.sort()
        shared = [0, *(_common_length(a[0], b[0]) for a, b in pairwise(entries)), 0]
        # Taking the likeliest words first puts each weight on the earliest phone that implies it, to help pruning.
        branches: dict[tuple[int, int], tuple[int, float]] = {}
        for index in sorted(range(len(entries)), key=lambda index: -entries[index][1]):
            phones, log_weight, target, label = entries[index]
            own = max(shared[index], shared[index + 1]) + 1
            here, paid = root, 0.0
            for phone in phones[:own]:
                if (here, phone) not in branches:
                    branches[here, phone] = self._node(~len(self._nodes)), log_weight
                    start = WORD_START if here == root else self._phone_label
                    self._arcs.extend((here, branches[here, phone][0], phone, log_weight - paid, start))
                here, paid = branches[here, phone]
            self._arcs.extend((here, self._ending(phones[own:], target), -1, log_weight - paid, label))

    def _node(self, name: object) -> int:
        return self._nodes.setdefault(name, len(self._nodes))

    def _label(self, word: int, variant: int, tag: int) -> int:
        return self._marks.setdefault(Mark(word, variant, tag), FIRST_MARK + len(self._marks))

    def _ending(self, phones: tuple[int, ...], target: int) -> int:
        """The node from which these phones, and then perhaps a pause, lead to `target`. Words share their endings."""
        if (target, "arrival") not in self._nodes:
            self._add_pause(self._node((target, "arrival")), target, 0.0, _PAUSE_AFTER)
        here = self._nodes[target, "arrival"]
        for phone in reversed(phones):
            if (here, phone) not in self._nodes:
                self._arcs.extend((self._node((here, phone)), here, phone, 0.0, self._phone_label))
            here = self._nodes[here, phone]
        return here

    def _add_pause(self, here: int, target: int, without: float, with_pause: float) -> None:
        self._arcs.extend((here, self._node(target), -1, without, -1))
        self._arcs.extend((here, self._node(target), SILENCE, with_pause, PAUSE))


def _common_length(a: Sequence[int], b: Sequence[int]) -> int:
    length = 0
    for x, y in zip(a, b, strict=False):
        if x != y:
            break
        length += 1
    return length
