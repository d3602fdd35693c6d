"""Sufficient statistics. Each method is a stack of weighted least-squares blocks, and differs only in these sums."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewvox.arrays import Floats
from fewvox.regression.mapping import augment, gated_features

_CHUNK = 4096
# A weight this small changes no sum that the solver can resolve, so its row is skipped.
_NEGLIGIBLE = 1e-15


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted sums over rows of features f and targets y."""

    counts: Floats
    """Σ 1: (blocks,)"""
    gram: Floats
    """Σ f fᵀ: (blocks, size, size)"""
    cross: Floats
    """Σ y fᵀ: (blocks, outputs, size)"""
    squares: Floats
    """Σ y²: (blocks, outputs)"""

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.counts + other.counts, self.gram + other.gram, self.cross + other.cross, self.squares + other.squares
        )


Summary = Callable[[Floats, Floats, Floats], Moments]


def single_noise_statistics(inputs: Floats, targets: Floats, posteriors: Floats) -> Moments:
    """The sums of Eq. 18: one block, over the features γ ⊗ x̂."""
    return _sums(gated_features(inputs, posteriors), targets, np.ones((len(inputs), 1)))


def multiple_noise_statistics(inputs: Floats, targets: Floats, posteriors: Floats) -> Moments:
    """The sums of Eq. 23: a block for each component, over x̂ weighted by γₖ."""
    return _sums(augment(inputs), targets, posteriors)


def accumulate(summary: Summary, inputs: Floats, targets: Floats, posteriors: Floats) -> Moments:
    """`summary` of all rows, a few thousand at a time."""
    chunks = (slice(start, start + _CHUNK) for start in range(0, len(inputs), _CHUNK))
    parts = (summary(inputs[rows], targets[rows], posteriors[rows]) for rows in chunks)
    return sum(parts, next(parts))


def _sums(features: Floats, targets: Floats, weights: Floats) -> Moments:
    size = features.shape[1]
    both = np.hstack([features, targets])
    moments = np.empty((weights.shape[1], both.shape[1], both.shape[1]))
    for moment, column in zip(moments, weights.T, strict=True):
        kept = column > _NEGLIGIBLE
        scaled = both[kept]
        scaled *= np.sqrt(column[kept, None])
        np.matmul(scaled.T, scaled, out=moment)
    squares = np.diagonal(moments, axis1=1, axis2=2)[:, size:]
    return Moments(weights.sum(0), moments[:, :size, :size], moments[:, size:, :size], squares)
