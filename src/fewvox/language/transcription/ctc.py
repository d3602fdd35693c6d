"""Connectionist temporal classification (Graves et al. 2006) as a graph, with room for speech that was not typed."""

from typing import NamedTuple

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.hmm.graph import END, START, Graph, connect
from fewvox.hmm.trellis import Occupancy, forward_backward

BLANK, SPACE = 0, 1
"""The first two outputs."""
# In nats: for each aside, and for each of its steps. A step of speech that is forced to be blank costs more.
_ASIDE_COST, _ASIDE_STEP_COST = 8.0, 0.3
_FIRST_NODE = 2


class Fit(NamedTuple):
    log_likelihood: float
    delta: Floats
    """The gradient for the logits."""


def least_steps(letters: Ints) -> int:
    """A doubled letter needs a blank in between."""
    return len(letters) + int((letters[1:] == letters[:-1]).sum())


def letter_graph(letters: Ints, aside: int | None = None) -> Graph:
    """Every way to write these letters with blanks and repeats. A node's `unit` is its letter's place, or -1.

    aside: the state of untyped speech, which may then come at either end and between words.
    """
    blanks = _FIRST_NODE + 2 * np.arange(len(letters) + 1)
    said, gaps = blanks[:-1] + 1, blanks[np.concatenate([[True], letters[1:] == SPACE, [True]])] * (aside is not None)
    gaps = gaps[gaps > 0]
    asides, changes = blanks[-1] + 1 + np.arange(len(gaps)), letters[1:] != letters[:-1]
    state, unit = np.full((2, blanks[-1] + 1 + len(gaps)), -1)
    state[blanks], state[said], state[asides], unit[said] = BLANK, letters, aside or 0, np.arange(len(letters))
    emitting = np.arange(_FIRST_NODE, len(state))
    free = [
        (emitting, emitting), (blanks[:-1], said), (said, blanks[1:]), (said[:-1][changes], said[1:][changes]),
        (asides, gaps), ([START, START], [blanks[0], said[0]]), ([said[-1], blanks[-1]], [END, END]),
    ]  # fmt: skip
    source, target = (np.concatenate(ends) for ends in zip((gaps, asides), *free, strict=True))
    log_weight = np.where(np.arange(len(source)) < len(gaps), -_ASIDE_COST, 0)
    return connect(state, unit, source, target, log_weight, np.full(len(source), -1), np.zeros(0, int))


def occupy(graph: Graph, log_probabilities: Floats) -> Occupancy:
    """The state after the last letter is that of an aside."""
    outputs = np.pad(np.maximum(log_probabilities, -30), ((0, 0), (0, 1)), constant_values=-_ASIDE_STEP_COST)
    return forward_backward(graph, np.ascontiguousarray(outputs[:, graph.states]))


def fit(graph: Graph, log_probabilities: Floats) -> Fit:
    occupancy, (steps, letters) = occupy(graph, log_probabilities), log_probabilities.shape
    cells = occupancy.frame * (letters + 1) + graph.state[occupancy.node]
    wanted = np.bincount(cells, occupancy.weight, steps * (letters + 1)).reshape(steps, -1)[:, :-1].astype(np.float32)
    # The floor avoids slow subnormal numbers.
    delta = wanted - wanted.sum(1, keepdims=True) * np.exp(np.maximum(log_probabilities, -30))
    return Fit(occupancy.log_likelihood, delta)
