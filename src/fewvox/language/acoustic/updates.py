"""Putting newly estimated state weights into a model."""

from dataclasses import replace

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.hmm.scores import NOISE, UNKNOWN, States, normalised
from fewvox.hmm.statistics import Statistics, reestimate_stay
from fewvox.hmm.tree import Tree
from fewvox.language.acoustic.model import SpeechModel

# The share of every weight vector that is spread evenly.
FLOOR = 0.003
# A state that the pass gives fewer frames than this was only brushed by unlikely paths, and keeps its prediction.
_LEAST_FRAMES = 0.5


def measured_states(statistics: Statistics) -> Ints:
    """The states to adapt. Unknown speech and noise stay broad, whatever few examples there are."""
    return np.setdiff1d(np.flatnonzero(statistics.frames >= _LEAST_FRAMES), [UNKNOWN, NOISE])


def with_weights(source: SpeechModel, tree: Tree, statistics: Statistics, seen: Ints, weights: Floats) -> SpeechModel:
    """The source on a tree grown from its own, with new `weights` for the states `seen` and PRED for the rest."""
    origins, sizes = tree.origins(source.tree), source.codebook.sizes
    states = States(source.states.weights[origins], source.states.stay[origins], source.states.scale)
    states.stay[seen] = reestimate_stay(statistics, states.stay)[seen]
    states.weights[seen] = normalised(weights, sizes, FLOOR)
    occupancy = source.occupancy[origins] / np.bincount(origins)[origins] + statistics.frames
    return replace(source, tree=tree, states=states, occupancy=occupancy)
