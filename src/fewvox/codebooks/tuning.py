"""Adapting the top of a neural codebook to a language, by gradient steps in NumPy.

The objective is the log of how much better a frame's own state explains it than the language's states do on average.
Unlike plain cross-entropy, it gains nothing by learning which sounds are common, so it forgets few rare ones.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from fewvox import progress
from fewvox.arrays import Floats, Ints
from fewvox.codebooks.backpropagation import SHARDS, Adam, Backward, through_rms_norm
from fewvox.codebooks.base import Example
from fewvox.codebooks.network import Layer, Network, rms_norm
from fewvox.jit import kernel
from fewvox.parallel import in_groups, local_map

TuningInput: TypeAlias = Callable[[Example, np.random.Generator], Example]
"""Gives a piece of an example with the first tuned block's input as its inputs, perhaps changed at random."""

TUNED_BLOCKS = 3
# On held-out Amharic speakers in noise, doubling a rate of 1.2e-3 gained as much as doubling the epochs.
_RATE = 2e-3
_PIECE_STEPS, _SHARD_PIECES = 78, 4
# Making a piece's input costs a third of a step. So it is used twice, a round of steps apart, and the pauses at its
# ends are cut to a margin. On held-out Amharic speakers in noise and talk, neither did harm.
_USES, _ROUND_STEPS, _MARGIN_STEPS = 2, 32, 12


@dataclass(frozen=True, eq=False)
class Head:
    """A network whose outputs, over their priors and flattened by a power, stand for densities."""

    network: Network
    log_priors: Floats
    flattening: float

    def log_densities(self, embedded: Floats) -> Floats:
        """(frames, prototypes), up to a term for each frame, from what `Network.embed` gives."""
        output = self.network.layers[-1]
        return replace(output, bias=self.flattening * (output.bias - self.log_priors))(self.flattening * embedded)


def tuned_blocks(network: Network) -> range:
    return range(max(0, len(network.delays) - TUNED_BLOCKS), len(network.delays))


def frozen_part(network: Network, steps: Floats) -> Floats:
    return network.blocks(network.layers[0](steps), range(tuned_blocks(network).start))


def gradients(head: Head, example: Example, weights: Floats, average: Floats) -> tuple[float, list[Floats]]:
    """The objective summed over frames, and its gradient for the weight and bias of each tuned layer, last first.

    weights: (states, prototypes).  average: (prototypes,), their mean over the language's frames.
    """
    network, blocks, tape = head.network, tuned_blocks(head.network), list[Floats]()
    hidden = network.blocks(example.inputs, blocks, tape)
    embedded = network.top(hidden)
    delta = head.log_densities(embedded)
    delta -= delta.max(1, keepdims=True)
    np.exp(np.maximum(delta, -30, out=delta), out=delta)
    objective = _contrast(delta, example.states, weights, average)
    backward = Backward(network)
    delta = backward.through(-1, embedded, delta * head.flattening).reshape(len(hidden), -1)
    delta = through_rms_norm(hidden, backward.through(-2, rms_norm(hidden), delta))
    backward.through_blocks(blocks, tape, delta, onward=False)
    return objective, backward.found


def tune(
    head: Head,
    examples: Sequence[Example],
    epochs: int,
    weights: Floats,
    average: Floats,
    executor: Executor,
    tuning_input: TuningInput,
) -> Network:
    """Examples have a row for every two frames."""
    first = 1 + 2 * tuned_blocks(head.network).start
    copies = [Layer(layer.weight.copy(), layer.bias.copy()) for layer in head.network.layers[first:]]
    network = replace(head.network, layers=(*head.network.layers[:first], *copies))
    values = [array for layer in reversed(copies) for array in (layer.weight, layer.bias)]
    uses = _USES if epochs >= 2 * _USES else 1
    groups = _shuffled(examples, epochs / uses)
    adam = Adam(values, _RATE, uses * len(groups), executor)

    def staged(step: int) -> list[Example]:
        random = np.random.default_rng([epochs, step])
        return [
            _joined([tuning_input(piece, random) for piece in groups[step][shard::SHARDS]]) for shard in range(SHARDS)
        ]

    rounds = in_groups(range(len(groups)), lambda _: 1, _ROUND_STEPS)
    steps = (shards for own in rounds for shards in uses * local_map(executor, staged, own))
    for shards in progress.track(steps, "Adapting the codebook", uses * len(groups)):
        climb = partial(gradients, replace(head, network=network.packed()), weights=weights, average=average)
        adam.climb([found for _, found in local_map(executor, climb, shards)])
    for layer in copies:
        layer.weight[:] = layer.weight.astype(np.float16)  # As the model file will hold it.
    return network


def moved_toward(start: Network, end: Network, share: float) -> Network:
    """With each weight this share of the way from one network to the other, rounded as the model file will hold it."""

    def between(old: Layer, new: Layer) -> Layer:
        weight = (old.weight + share * (new.weight - old.weight)).astype(np.float16).astype(np.float32)
        return Layer(weight, old.bias + share * (new.bias - old.bias))

    return replace(start, layers=tuple(map(between, start.layers, end.layers)))


def _shuffled(examples: Sequence[Example], epochs: float) -> list[list[Example]]:
    """Groups of pieces of the examples, each for one step. Pieces mix many speakers into a step."""
    random, pieces = np.random.default_rng(0), []
    for _ in range(math.ceil(epochs)):
        cut = [
            Example(
                example.inputs[max(at, 0) : at + _PIECE_STEPS], example.states[2 * max(at, 0) : 2 * (at + _PIECE_STEPS)]
            )
            for example in examples
            for at in range(-random.integers(_PIECE_STEPS), len(example.inputs), _PIECE_STEPS)
        ]
        # Pauses teach little, and are a third of most recordings.
        pieces += [_trimmed(cut[index]) for index in random.permutation(len(cut)) if (cut[index].states > 0).any()]
    del pieces[round(len(pieces) * epochs / math.ceil(epochs)) :]
    size = SHARDS * _SHARD_PIECES
    return [pieces[at : at + size] for at in range(0, len(pieces) - SHARDS + 1, size)]


def _trimmed(piece: Example) -> Example:
    """Without the pauses at its ends, but for a margin."""
    first, last = np.flatnonzero(piece.states > 0)[[0, -1]] // 2
    first, stop = max(first - _MARGIN_STEPS, 0), last + 1 + _MARGIN_STEPS
    return Example(piece.inputs[first:stop], piece.states[2 * first : 2 * stop])


def _joined(pieces: Sequence[Example]) -> Example:
    states = (
        np.pad(piece.states, (0, 2 * len(piece.inputs) - len(piece.states)), constant_values=-1) for piece in pieces
    )
    return Example(np.concatenate([piece.inputs for piece in pieces]), np.concatenate(list(states)))


@kernel
def _contrast(densities: Floats, states: Ints, weights: Floats, average: Floats) -> float:
    """Σₜ log(c_s·G / c̄·G). Each row of `densities` is replaced by the gradient for its logs."""
    objective = 0.0
    for frame in range(len(densities)):
        state = states[frame] if frame < len(states) else -1
        own = general = np.float32(1e-30)
        for k in range(len(average)):
            own += weights[max(state, 0), k] * densities[frame, k]
            general += average[k] * densities[frame, k]
        counts = np.float32(state >= 0)
        for k in range(len(average)):
            densities[frame, k] *= weights[max(state, 0), k] * (counts / own) - average[k] * (counts / general)
        objective += counts * np.log(own / general)
    return objective
