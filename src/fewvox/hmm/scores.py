"""What a codebook says of each frame, and the output density that a state makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.jit import kernel

SILENCE, UNKNOWN, NOISE = 0, 1, 2
"""The phones that are not IPA. Each has one state, of the same number, whatever its neighbours."""
SPECIAL = 3


@dataclass(frozen=True, eq=False)
class Scores:
    """The best few prototypes of each frame. The others count as zero."""

    prototypes: Ints
    """uint16 (frames, streams, best), numbered across all the streams."""
    values: Floats
    """float32 (frames, streams, best): densities, up to a factor for each frame and stream."""
    pause: Floats
    """float32 (frames,): added to the log score of silence, for what is known of pauses by other means."""
    distant: Floats
    """float32 (frames,): the density of distant talk, on the scale of `values`. No state takes it into account."""
    faintness: Floats
    """float32 (frames,): how many decibels the loudest sound nearby is under the near talker's peak; 0 if unknown."""

    def __len__(self) -> int:
        return len(self.pause)

    def __getitem__(self, frames: slice | Ints) -> Self:
        return type(self)(*(part[frames] for part in vars(self).values()))

    @classmethod
    def best_of(cls, streams: Sequence[Floats], best: int) -> Self:
        """From each stream's log densities (frames, prototypes), with the best of each frame scaled to one."""
        frames = len(streams[0])
        prototypes = np.zeros((frames, len(streams), best), np.uint16)
        values = np.zeros(prototypes.shape, np.float32)
        offset = 0
        for stream, densities in enumerate(streams):
            _select(np.ascontiguousarray(densities, np.float32), stream, offset, prototypes, values)
            offset += densities.shape[1]
        return cls(prototypes, np.exp(values, out=values), *np.zeros((3, frames), np.float32))

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        parts = zip(*(vars(block).values() for block in blocks), strict=True)
        return cls(*map(np.concatenate, parts))


@dataclass(frozen=True, eq=False)
class States:
    """The tied states of a semi-continuous HMM."""

    weights: Floats
    """float32 (states, prototypes): the streams' weight vectors side by side, each summing to one."""
    stay: Floats
    """(states,): the probability of the self-loop."""
    scale: float = 1.0
    """The power to which output densities are raised, since neighbouring frames are far from independent."""

    def densities(self, states: Ints) -> "Densities":
        """The output densities of these states, in this order."""
        weights = np.zeros((self.weights.shape[1], -(-len(states) // 16) * 16), np.float32)
        _transpose(self.weights, np.asarray(states, np.int64), weights)
        return Densities(weights, len(states), self.scale, np.flatnonzero(np.equal(states, SILENCE)))


@dataclass(frozen=True, eq=False)
class Densities:
    """Some states' weights, laid out so that scoring them all costs less than picking out a tenth would."""

    weights: Floats
    """float32 (prototypes, states), padded to whole vectors of the processor."""
    count: int
    scale: float
    silences: Ints

    def log_outputs(self, scores: Scores) -> Floats:
        """log P(x|s), scaled: the sum over streams of log Σₖ c_sk G_k(x). float32 (frames, states)."""
        outputs = np.empty((len(scores), self.count), np.float32)
        _mix(self.weights, scores.prototypes, scores.values, outputs)
        np.log(outputs, out=outputs)
        outputs *= np.float32(self.scale)
        outputs[:, self.silences] += scores.pause[:, None]
        return outputs


def normalised(counts: Floats, sizes: Sequence[int], floor: float = 0.0) -> Floats:
    """Each stream of `counts` (..., prototypes) made to sum to one, with a share `floor` spread evenly."""
    weights = counts + 1e-30
    for stream in np.split(weights, np.cumsum(sizes)[:-1], axis=-1):
        stream *= (1 - floor) / stream.sum(-1, keepdims=True)
        stream += floor / stream.shape[-1]
    return weights


@kernel
def _transpose(weights: Floats, states: Ints, columns: Floats) -> None:
    for first in range(0, len(columns), 16):  # A cache line at a time.
        for column in range(len(states)):
            for prototype in range(first, min(first + 16, len(columns))):
                columns[np.uint32(prototype), column] = weights[np.uint32(states[column]), np.uint32(prototype)]


@kernel
def _mix(weights: Floats, prototypes: Ints, values: Floats, outputs: Floats) -> None:
    total, best = np.empty(weights.shape[1], np.float32), prototypes.shape[2]
    for frame in range(len(outputs)):
        for stream in range(prototypes.shape[1]):
            chosen, value = prototypes[frame, stream], values[frame, stream]
            for s in range(len(total)):
                total[s] = 0
            for rank in range(0, best - 3, 4):  # Four at a time, for a quarter of the stores.
                a, b, c, d = chosen[rank], chosen[rank + 1], chosen[rank + 2], chosen[rank + 3]
                w, x, y, z = value[rank], value[rank + 1], value[rank + 2], value[rank + 3]
                for s in range(len(total)):
                    total[s] += weights[a, s] * w + weights[b, s] * x + weights[c, s] * y + weights[d, s] * z
            for rank in range(best - best % 4, best):
                for s in range(len(total)):
                    total[s] += weights[chosen[rank], s] * value[rank]
            for s in range(outputs.shape[1]):
                outputs[frame, s] = max(outputs[frame, s] * total[s] if stream else total[s], np.float32(1e-37))


@kernel
def _select(densities: Floats, stream: int, offset: int, prototypes: Ints, values: Floats) -> None:
    """Fill one stream with each frame's best prototypes, best first, and their logs relative to the first.

    Counting, unlike sorting, needs no branches.
    """
    best, size = prototypes.shape[2], densities.shape[1]
    lanes = min(2 * best, size)
    passed, kept, above = np.zeros(size + 1, np.uint16), np.zeros(size, np.float32), np.zeros(size, np.int32)
    for frame in range(len(densities)):
        # Deal the prototypes into lanes. The `best` highest lanes give a bar that few pass, and enough of them reach.
        row = densities[frame]
        for lane in range(lanes):
            kept[lane], above[lane] = row[lane], 0
        for first in range(lanes, size - lanes + 1, lanes):
            for lane in range(lanes):
                kept[lane] = max(row[np.uint64(first + lane)], kept[lane])
        for other in range(lanes):
            value = kept[other]
            for lane in range(lanes):
                above[lane] += value > kept[lane]
        bar, count = np.float32(np.inf), np.uint64(0)
        for lane in range(lanes):
            bar = min(bar, kept[lane] if above[lane] < best else np.float32(np.inf))
        for prototype in range(size):
            passed[count] = prototype
            count += np.uint64(row[prototype] >= bar)
        finalists = np.int64(count)
        for index in range(finalists):
            kept[index], above[index] = row[passed[index]], 0
        whole_vectors = min((finalists + 63) // 64 * 64, size)
        for other in range(finalists):
            value = kept[other]
            for index in range(whole_vectors):
                above[index] += (value > kept[index]) | (value == kept[index]) & (np.int32(other) < np.int32(index))
        for index in range(finalists):
            rank = above[index]
            if rank < best:
                prototypes[frame, stream, rank], values[frame, stream, rank] = passed[index] + offset, kept[index]
        value = values[frame, stream, 0]
        for place in range(best):
            values[frame, stream, place] = max(values[frame, stream, place] - value, np.float32(-60))
