"""Baum-Welch's sufficient statistics, which add, and the states that they give."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.hmm.scores import Scores, States, normalised
from fewvox.hmm.trellis import Occupancy
from fewvox.jit import kernel

# Self-loops start from, and are pulled toward, their old value with the weight of this many frames.
_STAY_PRIOR_FRAMES = 10.0
STAY_RANGE = (0.05, 0.99)


@dataclass(frozen=True, eq=False)
class Statistics:
    """Expected counts, in float64, for the states or untied units named in `keys`."""

    keys: Ints
    counts: Floats
    """(keys, prototypes): Σₜ γ_sk(t)."""
    frames: Floats
    """(keys,)"""
    stays: Floats
    """(keys,): self-loops taken."""

    @property
    def visits(self) -> Floats:
        """How often each was entered."""
        return np.asarray(self.frames - self.stays)

    def parts(self) -> tuple[Floats, Floats, Floats]:
        return self.counts, self.frames, self.stays

    def pooled(self, groups: Ints, count: int) -> Self:
        """The sums of the rows in each of `count` groups, keyed 0, 1, ...  groups: (keys,)."""
        total = self.zeros(count, self.counts.shape[1])
        _add_rows(total.counts, groups.astype(np.int64), self.counts)
        total.frames[:], total.stays[:] = (
            np.bincount(groups, self.frames, count),
            np.bincount(groups, self.stays, count),
        )
        return total

    @classmethod
    def zeros(cls, count: int, prototypes: int) -> Self:
        return cls(np.arange(count), np.zeros((count, prototypes)), np.zeros(count), np.zeros(count))

    @classmethod
    def total(cls, parts: Iterable[Self], prototypes: int) -> Self:
        """The sum of `parts`, in their order."""
        rows: dict[int, int] = {}
        table = np.zeros((0, prototypes))
        frames, stays = np.zeros(0), np.zeros(0)
        for part in parts:
            index = np.array([rows.setdefault(key, len(rows)) for key in part.keys.tolist()], np.int64)
            if len(rows) > len(table):
                for sums in table, frames, stays:  # In place, which for a large table moves no memory.
                    sums.resize((len(rows), *sums.shape[1:]), refcheck=False)
            _add_rows(table, index, part.counts)
            frames[index] += part.frames
            stays[index] += part.stays
        return cls(np.array(list(rows), np.int64), table, frames, stays)


@dataclass(frozen=True, eq=False)
class Evidence:
    """One utterance's occupancy, with the key and the state of each of its entries."""

    occupancy: Occupancy
    scores: Scores
    keys: Ints
    states: Ints
    weight: float = 1.0


def gather(evidence: Sequence[Evidence], states: States) -> tuple[Statistics, list[Floats]]:
    """The E step's counts, and for each utterance the posterior of each listed prototype (frames, streams, best)."""
    keys = np.unique(np.concatenate([np.zeros(0, np.int64), *(item.keys for item in evidence)]))
    total, usage = Statistics.zeros(len(keys), states.weights.shape[1]), []
    for item in evidence:
        rows, seen = np.searchsorted(keys, item.keys), item.occupancy
        usage.append(np.zeros(item.scores.values.shape, np.float32))
        weight = item.weight * seen.weight
        _share(
            states.weights, item.scores.prototypes, item.scores.values, seen.frame, item.states, rows, weight,
            total.counts, usage[-1],
        )  # fmt: skip
        total.frames[:] += np.bincount(rows, weight, len(keys))
        total.stays[:] += np.bincount(rows, item.weight * seen.stay, len(keys))
    return Statistics(keys, total.counts, total.frames, total.stays), usage


def smoothed(counts: Floats, prior: Floats, prior_frames: float) -> Floats:
    """Counts with `prior_frames` more frames that follow `prior`. Normalised, they are the MAP estimate."""
    return counts + prior_frames * prior


def reestimate(
    statistics: Statistics, states: States, sizes: Sequence[int], *, floor: float, prior_frames: float = 0.0
) -> States:
    """The M step, from statistics with one row a state. A state with no frames keeps what it had.

    The old weights count as `prior_frames` more frames.
    """
    weights = normalised(smoothed(statistics.counts, states.weights, prior_frames), sizes, floor)
    weights = np.where(statistics.frames[:, None] > 0, weights, states.weights)
    return States(weights.astype(np.float32), reestimate_stay(statistics, states.stay), states.scale)


def reestimate_stay(statistics: Statistics, stay: Floats) -> Floats:
    found = smoothed(statistics.stays, stay, _STAY_PRIOR_FRAMES) / (statistics.frames + _STAY_PRIOR_FRAMES)
    return np.asarray(np.clip(found, *STAY_RANGE))


@kernel
def _add_rows(table: Floats, rows: Ints, values: Floats) -> None:
    for index in range(len(rows)):
        for column in range(table.shape[1]):
            table[rows[index], column] += values[index, column]


@kernel
def _share(
    weights: Floats, prototypes: Ints, values: Floats, frames: Ints, states: Ints, rows: Ints, occupancy: Floats,
    counts: Floats, usage: Floats,
) -> None:  # fmt: skip
    """γ_sk(t) = γ_s(t) · c_sk G_k(xₜ) / Σⱼ c_sj G_j(xₜ), summed into `counts` over t and into `usage` over s."""
    terms = np.zeros(prototypes.shape[2])
    for index in range(len(frames)):
        frame = frames[index]
        for stream in range(prototypes.shape[1]):
            total = 1e-300
            for rank in range(len(terms)):
                terms[rank] = weights[states[index], prototypes[frame, stream, rank]] * values[frame, stream, rank]
                total += terms[rank]
            for rank in range(len(terms)):
                share = terms[rank] * occupancy[index] / total
                counts[rows[index], prototypes[frame, stream, rank]] += share
                usage[frame, stream, rank] += share
