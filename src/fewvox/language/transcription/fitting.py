"""Moving a network from its prior to a language's letters, by gradient steps in NumPy."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from fewvox import progress
from fewvox.arrays import Floats
from fewvox.codebooks.backpropagation import SHARDS, Adam, Backward, through_rms_norm
from fewvox.codebooks.network import Layer, Trunk, rms_norm
from fewvox.hmm.graph import Graph
from fewvox.language.acoustic.speller import Speller, log_softmax
from fewvox.language.transcription import ctc
from fewvox.language.transcription.examples import SpellingExample
from fewvox.parallel import local_map

# A shard has about this many frames.
_SHARD_FRAMES = 800
# The shares that are dropped: of an utterance's input channels, of each block's activations, and of its steps.
_INPUT_DROPOUT, _BLOCK_DROPOUT, _MASKED = 0.45, 0.2, 0.25
_MASK_STEPS = 3


@dataclass(frozen=True, eq=False)
class TrainableSpeller:
    """A speller whose arrays are being changed. A letter's output weights are the sum of those of its parts."""

    trunk: Trunk
    parts: Layer
    membership: Floats
    """(parts, letters): ones and zeros."""

    @classmethod
    def starting_from(
        cls, trunk: Trunk, vectors: Mapping[str, Floats], parts: Sequence[Sequence[str]]
    ) -> "TrainableSpeller":
        """parts: those of each letter.  vectors: the prior's weights for some parts, with the bias last."""
        names, width = list(dict.fromkeys(part for own in parts for part in own)), len(trunk.layers[0].bias)
        membership, rows = np.zeros((len(names), len(parts)), np.float32), {name: n for n, name in enumerate(names)}
        for letter, own in enumerate(parts):
            membership[[rows[part] for part in own], letter] = 1
        start = np.array([vectors.get(name, np.zeros(width + 1)) for name in names], np.float32).T
        layers = tuple(Layer(layer.weight.copy(), layer.bias.copy()) for layer in trunk.layers)
        return cls(Trunk(trunk.delays, layers), Layer(start[:-1].copy(), start[-1].copy()), membership)

    @property
    def values(self) -> list[Floats]:
        """In the order of `gradients`."""
        return [array for layer in (self.parts, *self.trunk.layers[::-1]) for array in (layer.weight, layer.bias)]

    def output(self) -> Layer:
        return Layer(self.parts.weight @ self.membership, self.parts.bias @ self.membership)

    def speller(self, letters: tuple[str, ...], words: Mapping[str, int]) -> Speller:
        """Rounded as the model file will hold it."""
        *layers, output = (
            Layer(layer.weight.astype(np.float16).astype(np.float32), layer.bias.copy())
            for layer in (*self.trunk.layers, self.output())
        )
        return Speller(Trunk(self.trunk.delays, tuple(layers)), output, letters, words)


def gradients(
    trainable: TrainableSpeller, inputs: Sequence[Floats], graphs: Sequence[Graph], kept: Sequence[Floats] | None
) -> tuple[float, list[Floats]]:
    """The log likelihood of some utterances, joined end to end, and its gradient for `trainable.values`.

    kept: for each block, which activations are not dropped. None: the trunk is frozen, and gets no gradient.
    """
    trunk, output, steps, tape = trainable.trunk, trainable.output(), np.concatenate(inputs), list[Floats]()
    hidden = trunk.layers[0](steps)
    for block in (blocks := range(len(trunk.delays))):
        hidden = trunk.block(block, hidden, slice(None), tape, None if kept is None else kept[block])
    normal = rms_norm(hidden)
    log_probabilities, edges = log_softmax(output(normal)), pairwise(accumulate(map(len, inputs), initial=0))
    fits = [ctc.fit(graph, log_probabilities[a:b]) for graph, (a, b) in zip(graphs, edges, strict=True)]
    delta, backward = np.concatenate([fit.delta for fit in fits]), Backward(trunk)
    backward.found += normal.T @ delta @ trainable.membership.T, trainable.membership @ delta.sum(0)
    if kept is not None:
        delta = through_rms_norm(hidden, delta @ output.weight.T)
        backward.into(0, steps, backward.through_blocks(blocks, tape, delta, onward=True))
    return sum(fit.log_likelihood for fit in fits), backward.found


def shuffled(examples: Sequence[SpellingExample], epochs: float) -> list[list[SpellingExample]]:
    """The examples of each step."""
    random, groups, room = np.random.default_rng(len(examples)), list[list[SpellingExample]](), 0
    order = np.concatenate([random.permutation(len(examples)) for _ in range(int(np.ceil(epochs)))])
    for example in (examples[index] for index in order[: max(round(epochs * len(examples)), SHARDS)]):
        if room <= 0 and not (groups and len(groups[-1]) < SHARDS):
            groups.append([])
            room = SHARDS * _SHARD_FRAMES
        groups[-1].append(example)
        room -= example.clip.frames
    return groups


def fit(
    trainable: TrainableSpeller,
    groups: Sequence[Sequence[SpellingExample]],
    rate: float,
    executor: Executor,
    stage: str,
    *,
    frozen: bool = False,
) -> None:
    """Take a step on each group.

    frozen: only the output layer learns, and no speech may be skipped as an aside, since all of it would be at first.
    """
    adam = Adam(trainable.values[:2] if frozen else trainable.values, rate, len(groups), executor, 15)
    aside = None if frozen else trainable.membership.shape[1]

    def shard_gradients(
        working: TrainableSpeller, step: int, examples: Sequence[SpellingExample], shard: int
    ) -> list[Floats]:
        random, own = np.random.default_rng([len(groups), step, shard]), examples[shard::SHARDS]
        inputs = [example.steps(int(random.integers(len(example.versions)))) for example in own]
        graphs = [ctc.letter_graph(example.letters, aside) for example in own]
        if frozen:
            return gradients(working, inputs, graphs, None)[1]
        thinned = [_thinned(steps, random) for steps in inputs]
        return gradients(working, thinned, graphs, list(_kept(trainable.trunk, inputs, random)))[1]

    working = trainable
    for step, examples in enumerate(progress.track(groups, stage, len(groups))):
        working = replace(trainable, trunk=(working if frozen else trainable).trunk.packed())
        shards = range(min(SHARDS, len(examples)))
        adam.climb(local_map(executor, partial(shard_gradients, working, step, examples), shards))


def _thinned(steps: Floats, random: np.random.Generator) -> Floats:
    steps *= (random.random(steps.shape[1]) > _INPUT_DROPOUT) / np.float32(1 - _INPUT_DROPOUT)
    steps[np.convolve(random.random(len(steps)) < _MASKED / _MASK_STEPS, np.ones(_MASK_STEPS))[: len(steps)] > 0] = 0
    return steps


def _kept(trunk: Trunk, inputs: Sequence[Floats], random: np.random.Generator) -> Iterable[Floats]:
    for layer in trunk.layers[1::2]:
        yield random.random((sum(map(len, inputs)), len(layer.bias)), np.float32) > _BLOCK_DROPOUT
