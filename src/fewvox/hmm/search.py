"""The one beam search, for alignment and recognition, in files and streams."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.hmm.graph import END, NEVER, START, Graph
from fewvox.jit import kernel

# A token is one hypothesis in one node. `key` is a hash of its labels' identities, `sibling` the next token in the
# same node, and `queued` the next in an empty node of the same depth. Token and event 0 stand for none.
_TOKEN = np.dtype(
    [("score", "f8"), ("key", "i8"), ("node", "u4"), ("event", "u4"), ("sibling", "u4"), ("queued", "u4")], align=True
)
_EVENT = np.dtype([("score", "f8"), ("frame", "i8"), ("label", "i4"), ("earlier", "u4")], align=True)
_TOKENS, _EVENTS, _FRAME = range(3)
_BINS = 64


@dataclass(frozen=True, eq=False)
class Path:
    """The labels that a path passed, each with the number of frames consumed by then and the score so far."""

    score: float
    labels: Ints
    frames: Ints
    scores: Floats


class _Arcs(NamedTuple):
    """The arrays of a `Graph` that the kernels read."""

    column: Ints
    first: Ints
    target: Ints
    log_weight: Floats
    label: Ints
    identity: Ints
    depth: Ints
    remaining: Ints


class _Limits(NamedTuple):
    beam: float
    max_active: int
    alternatives: int
    total_frames: int
    """Far more than any search has, if the length is not known."""


class _Beam(NamedTuple):
    """What the kernels change."""

    tokens: Ints
    """(2, room): the tokens of even frames and of odd ones."""
    events: Ints
    resident: Ints
    """(nodes,): each node's first token, while a frame's tokens are being passed on."""
    queues: Ints
    """The first token that waits in an empty node of each depth."""
    counters: Ints


class Search:
    """Viterbi token passing. Feed it tables of log densities, and ask for the best paths at any time.

    beam: paths this many nats behind the best are dropped, and at most about `max_active` survive a frame.
    alternatives: how many different hypotheses each node keeps; the n best are exact up to this number.
    total_frames: if it is known, paths that could not end in time are dropped, so some path ends whenever one can.
    """

    def __init__(
        self,
        graph: Graph,
        *,
        beam: float = np.inf,
        max_active: int = NEVER,
        alternatives: int = 1,
        total_frames: int | None = None,
    ) -> None:
        self.graph, self._arcs = graph, _Arcs(*(getattr(graph, name) for name in _Arcs._fields))
        self._limits = _Limits(
            min(float(beam), 1e30), max_active, alternatives, NEVER - 1 if total_frames is None else total_frames
        )
        room = min(len(graph.state) * alternatives + 2, 4096)
        self._tokens, self._events = np.zeros((2, room), _TOKEN), _blank_events(16 * room)
        self._settled: list[Ints] = []
        self._resident = np.zeros(len(graph.state), np.uint32)
        self._queues = np.zeros(int(graph.depth.max()) + 1, np.uint32)
        # Frame -1 consumes nothing: it only leads the first token out of START.
        self._counters = np.array([2, 1, -1], np.int64)
        self._tokens[1, 1]["node"] = START
        self.advance(np.zeros((0, len(graph.states)), np.float32))

    @property
    def frames(self) -> int:
        """How many frames have been consumed."""
        return int(self._counters[_FRAME])

    def advance(self, log_densities: Floats) -> tuple[Floats, Ints]:
        """Consume frames. Returns, for each, the score and the node of the best path then, ended or not.

        log_densities: (frames, states), with a column for each of `graph.states`.
        """
        table, origin = np.ascontiguousarray(log_densities, np.float32), max(self.frames, 0)
        if table.shape[1:] != self.graph.states.shape:
            raise ValueError(f"The table is shaped {table.shape}, and the graph has {len(self.graph.states)} states.")
        leading, leaders = np.zeros(len(table)), np.zeros(len(table), np.int32)
        while not _advance(self._arcs, self._limits, self._beam(), table, origin, leading, leaders):
            self._make_room()
        return leading, leaders

    def partial(self) -> Path:
        """The best path so far, whether or not it has reached the end of the graph."""
        live = self._live()
        if not len(live):  # No path fits, in a search of known length.
            return Path(-np.inf, np.zeros(0, int), np.zeros(0, int), np.zeros(0))
        return self._path(live[live["score"].argmax()])

    def forget(self, frame: int) -> None:
        """Drop the labels before this frame that all paths share, so that an endless search has bounded memory."""
        settled = np.concatenate([self._events[:0], *self._settled])
        self._settled = [settled.compress(settled["frame"] >= frame)]

    def ended(self) -> list[Path]:
        """The different hypotheses that end the graph at this frame, best first."""
        tokens = self._live().compress(self._live()["node"] == END)
        return [self._path(token) for token in tokens[np.argsort(-tokens["score"], kind="stable")]]

    def lead_of_ending(self, frames: int) -> float:
        """How far the best path that ends now is ahead of those that need more than this many frames to end."""
        live = self._live()
        ending, going = live["node"] == END, self.graph.remaining[live["node"]] > frames
        return float(live["score"][ending].max(initial=-1e30) - live["score"][going].max(initial=-1e20))

    def _beam(self) -> _Beam:
        return _Beam(self._tokens, self._events, self._resident, self._queues, self._counters)

    def _live(self) -> Ints:
        return self._tokens[self.frames % 2, 1 : self._counters[_TOKENS]]

    def _path(self, token: np.void) -> Path:
        chain, event, earlier = [], int(token["event"]), self._events["earlier"]
        while event:
            chain.append(event)
            event = int(earlier[event])
        events = np.concatenate([*self._settled, self._events.take(chain[::-1])])
        return Path(float(token["score"]), events["label"], events["frame"], events["score"])

    def _make_room(self) -> None:
        """Drop the events that no token leads back to, move out those that all share, and grow what is still full."""
        if self._tokens[(self.frames + 1) % 2, -1]["node"]:
            self._tokens = np.pad(self._tokens.view(np.uint8), ((0, 0), (0, self._tokens[0].nbytes))).view(_TOKEN)
        live, events = self._live(), self._events[: self._counters[_EVENTS]]
        heirs = np.bincount(live["event"], minlength=len(events))
        _count_heirs(events, heirs)
        self._settled.append(events[1:].compress(heirs[1:] == max(len(live), 1)))
        kept = (heirs > 0) & (heirs < len(live))
        renumbered = np.cumsum(kept) * kept
        events = events.compress(kept)
        events["earlier"], live["event"] = renumbered[events["earlier"]], renumbered[live["event"]]
        # Leaving more room than there are tokens makes this rare; doubling makes sure that a frame fits in the end.
        stuck = len(events) + 1 == self._counters[_EVENTS]
        self._events = _blank_events(max(len(self._events) << int(stuck), 4 * len(events), 16 * len(live)))
        self._events[1 : len(events) + 1] = events
        self._counters[_EVENTS] = len(events) + 1


def _blank_events(room: int) -> Ints:
    events = np.empty(room, _EVENT)
    events[0] = 0
    return events


@kernel
def _count_heirs(events: Ints, heirs: Ints) -> None:
    for event in range(len(events) - 1, 0, -1):
        heirs[events[event]["earlier"]] += heirs[event]


@kernel
def _advance(
    arcs: _Arcs, limits: _Limits, beam: _Beam, table: Floats, origin: int, leading: Floats, leaders: Ints
) -> bool:
    """Consume frames until they run out (True), or tokens or events do (False, with that frame undone)."""
    emitted = np.empty(beam.tokens.shape[1])
    while beam.counters[_FRAME] < origin + len(table):
        frame, count = beam.counters[_FRAME], beam.counters[_TOKENS]
        if frame < 0:
            emitted[1], threshold = 0.0, -np.inf
        else:
            row = frame - origin
            leading[row], leaders[row] = _emit(beam.tokens[frame & 1, :count], arcs.column, table[row], emitted)
            threshold = _threshold(emitted[1:count], leading[row], limits)
        if not _pass_tokens(arcs, limits, beam, emitted, threshold):
            return False
    return True


@kernel
def _emit(tokens: Ints, column: Ints, log_densities: Floats, emitted: Floats) -> tuple[float, int]:
    """Fill `emitted` with each token's score after this frame. Returns the best of them, and its node."""
    best, leader = -np.inf, 0
    for index in range(1, len(tokens)):
        state = column[tokens[index]["node"]]
        emitted[index] = tokens[index]["score"] + log_densities[state] if state >= 0 else -np.inf
        if emitted[index] > best:
            best, leader = emitted[index], tokens[index]["node"]
    return best, leader


@kernel
def _threshold(emitted: Floats, best: float, limits: _Limits) -> float:
    """The least score that survives: the beam's edge, raised by a histogram until about `max_active` tokens pass."""
    threshold = max(best - limits.beam, -1e300)
    if len(emitted) < limits.max_active:
        return threshold
    histogram, width, survivors = np.zeros(_BINS, np.int64), min(limits.beam, 1000.0) / _BINS, 0
    for score in emitted:
        if score >= threshold:
            histogram[min(int((best - score) / width), _BINS - 1)] += 1
    for step in range(_BINS):
        survivors += histogram[step]
        if survivors > limits.max_active:
            return max(threshold, best - max(step, 1) * width)
    return threshold


@kernel
def _pass_tokens(arcs: _Arcs, limits: _Limits, beam: _Beam, emitted: Floats, threshold: float) -> bool:
    """Move the survivors along their arcs, and then the tokens that land in empty nodes, shallowest first.

    False if there was no room for the new tokens or events; the frame is then left as it was.
    """
    column, first, target, log_weight, label, identity, depth, remaining = arcs
    tokens, events, resident, queues, counters = beam
    frame, count, alternatives = counters[_FRAME], counters[_TOKENS], limits.alternatives
    old, new, frames_left = tokens[frame & 1], tokens[(frame + 1) & 1], limits.total_frames - frame - 1
    made, noted, index, level, waiting, full = 1, counters[_EVENTS], 1, 0, 0, False
    while index < count or waiting:
        if index < count:
            score, passing = emitted[index], old[index]
            index += 1
            if score < threshold:
                continue
        else:
            while not queues[level]:
                level += 1
            passing = new[queues[level]]
            score, queues[level] = passing["score"], passing["queued"]
            waiting -= 1
        for arc in range(first[passing["node"]], first[passing["node"] + 1]):
            node, offered, key = target[arc], score + log_weight[arc], passing["key"]
            if remaining[node] > frames_left or full:
                continue
            # A path with no frame to spare is never pruned, since it may be the last that can end.
            if offered < threshold and remaining[node] < frames_left and node != passing["node"]:
                continue
            if label[arc] >= 0 and alternatives > 1 and identity[label[arc]]:
                key = (key + identity[label[arc]]) * 6364136223846793005 ^ key >> 29
            slot = _rival(new, resident[node], key, alternatives)
            if slot and offered <= new[slot]["score"]:
                continue
            if made == len(new) or noted == len(events):
                full = True
                continue
            if not slot:
                slot, made = made, made + 1
                new[slot]["node"], new[slot]["sibling"], resident[node] = node, resident[node], slot
                if column[node] < 0:
                    new[slot]["queued"], queues[depth[node]] = queues[depth[node]], slot
                    waiting += 1
            token = new[slot]
            token["score"], token["key"], token["event"] = offered, key, passing["event"]
            if label[arc] >= 0:
                _note(events[noted], token, label[arc], frame + 1)
                token["event"], noted = noted, noted + 1
    for index in range(1, made):
        resident[new[index]["node"]] = 0
    if not full:
        counters[_TOKENS], counters[_EVENTS], counters[_FRAME] = made, noted, frame + 1
    return not full


@kernel
def _rival(tokens: Ints, other: int, key: int, alternatives: int) -> int:
    """Of a node's tokens, from `other` on, the one that a newcomer must beat, or 0 if there is room for both.

    It is the token with the same hypothesis or, in a full node, the worst.
    """
    worst, held = other, 0
    while other:
        if tokens[other]["key"] == key:
            return other
        if tokens[other]["score"] < tokens[worst]["score"]:
            worst = other
        held, other = held + 1, tokens[other]["sibling"]
    return worst if held == alternatives else np.uint32(0)  # type: ignore[return-value]


@kernel
def _note(event: np.void, token: np.void, label: int, frames: int) -> None:
    """Record that a token passed a label after this many frames."""
    event["score"], event["frame"], event["label"], event["earlier"] = token["score"], frames, label, token["event"]
