"""The paper's codebooks: Gaussian prototypes of cepstra, their two derivatives, and the energy's derivatives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from fewvox.arrays import Floats
from fewvox.codebooks.base import AdaptationSet, Codebook
from fewvox.codebooks.normalisation import DECIBEL, RANGE, Normalisation
from fewvox.dsp.filterbank import BANDS
from fewvox.hmm.scores import Scores
from fewvox.mixture import Mixture
from fewvox.store import Stored

SIZES = (256, 256, 256, 32)
_CEPSTRA = 12
_WIDTHS = (_CEPSTRA + 1, _CEPSTRA, _CEPSTRA, 2)
_WIDE_BANDS = 26
# Noise this far under the mean spectrum of speech is added to every frame, so that quiet rooms all look alike.
_MASK = 28 * DECIBEL


@cache
def _transforms() -> tuple[Floats, Floats]:
    """Triangles that widen the bands (BANDS, wide), and the cosine transform (wide, cepstra + 1)."""
    corners = np.linspace(0, BANDS, _WIDE_BANDS + 2)
    triangles = np.stack([np.interp(np.arange(BANDS), corners[b : b + 3], [0, 1, 0]) for b in range(_WIDE_BANDS)], 1)
    cosines = np.cos(np.pi / _WIDE_BANDS * np.outer(np.arange(_WIDE_BANDS) + 0.5, np.arange(_CEPSTRA + 1)))
    # Growing with the order evens out the variances, which k-means needs.
    cosines *= np.sqrt(1 + np.arange(_CEPSTRA + 1)) / _WIDE_BANDS
    return (triangles / triangles.sum(0)).astype(np.float32), cosines.astype(np.float32)


def slope(values: Floats) -> Floats:
    """The least-squares slope over five frames."""
    padded = values[np.clip(np.arange(-2, len(values) + 2), 0, len(values) - 1)]
    return np.asarray((padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10)


def streams(frames: Floats, normalisation: Normalisation, prior: Floats) -> list[Floats]:
    """The four streams. The first also holds the level relative to the peak, which sets pauses apart."""
    triangles, cosines = _transforms()
    relative = normalisation.levelled(frames) - normalisation.mean_offset(prior) - prior
    cepstra = np.log(np.exp(relative) @ triangles + np.float32(np.exp(-_MASK))) @ cosines
    first = slope(cepstra)
    second = slope(first)
    return [cepstra, first[:, 1:], second[:, 1:], np.column_stack([first[:, 0], 2 * second[:, 0]])]


@dataclass(frozen=True, eq=False, repr=False)
class GaussianCodebook(Codebook):
    kind = "gaussian"
    most_kept = 12
    has_means = True
    prior: Floats
    """The mean levelled spectrum of the training speech (BANDS,), from which normalisation starts."""
    mixtures: tuple[Mixture, ...]

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(mixture.weights) for mixture in self.mixtures)

    @property
    def context(self) -> tuple[int, int]:
        return 4, 4

    def score(self, frames: Floats, normalisation: Normalisation) -> Scores:
        parts = zip(self.mixtures, streams(frames, normalisation, self.prior), strict=True)
        return Scores.best_of([mixture.log_densities(part) for mixture, part in parts], self.best)

    def adapted(self, speech: AdaptationSet) -> Self:
        return self.transformed(speech.moments())

    def moments(self, frames: Floats, normalisation: Normalisation, scores: Scores, usage: Floats) -> Floats:
        """Each prototype's Σγ, Σγx and Σγx², as (3, prototypes, widest stream), from `usage` as `gather` gives it."""
        posteriors = np.zeros((len(frames), sum(self.sizes)), np.float32)
        np.put_along_axis(posteriors, scores.prototypes.reshape(len(frames), -1), usage.reshape(len(frames), -1), 1)
        moments = np.zeros((3, sum(self.sizes), max(_WIDTHS)))
        for rows, part in zip(self._rows(), streams(frames, normalisation, self.prior), strict=True):
            moments[:, rows, : part.shape[1]] = posteriors[:, rows].T @ np.stack(
                [np.ones_like(part), part, part * part]
            )
        return moments

    def reestimated(self, moments: Floats) -> Self:
        """Baum-Welch's update of the prototypes. The old ones count as a few frames, so that none collapses."""
        mixtures = []
        for old, (count, first, second) in zip(self.mixtures, self._split(moments), strict=True):
            count, first = count + 20, first + 20 * old.means
            second = second + 20 * (old.covariances + old.means**2)
            floor = 0.2 * np.median(old.covariances, 0)
            variances = np.maximum(second / count - (first / count) ** 2, floor)
            mixtures.append(Mixture(count[:, 0] / count[:, 0].sum(), first / count, variances))
        return replace(self, mixtures=tuple(mixtures))

    def transformed(self, moments: Floats) -> Self:
        """MLLR: one affine transform of the means for each stream."""
        parts = zip(self.mixtures, self._split(moments), strict=True)
        return replace(
            self, mixtures=tuple(replace(old, means=mllr(old, n[:, 0], sums)) for old, (n, sums, _) in parts)
        )

    def contents(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        arrays = {"codebook.prior": self.prior}
        for stream, mixture in enumerate(self.mixtures):
            arrays |= mixture.to_arrays(f"codebook.{stream}")
        return {}, arrays

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        mixtures = (Mixture.from_stored(stored, f"codebook.{s}", "diagonal", width) for s, width in enumerate(_WIDTHS))
        return cls(stored.array("codebook.prior", (BANDS,), np.float32, (-RANGE, RANGE)), tuple(mixtures))

    def _rows(self) -> list[slice]:
        return [slice(end - size, end) for size, end in zip(self.sizes, np.cumsum(self.sizes), strict=True)]

    def _split(self, moments: Floats) -> Sequence[Floats]:
        return [moments[:, rows, :width] for rows, width in zip(self._rows(), _WIDTHS, strict=True)]


def mllr(mixture: Mixture, counts: Floats, sums: Floats) -> Floats:
    """The means Aμ + b under which the frames are likeliest (Leggetter and Woodland 1995), solved row by row.

    counts: (prototypes,).  sums: (prototypes, size). Of equally good transforms, the nearest to the identity is taken.
    """
    extended = np.column_stack([mixture.means, np.ones(len(counts))])
    shifts = []
    for precision, residual in zip(1 / mixture.covariances.T, (sums - counts[:, None] * mixture.means).T, strict=True):
        gram = (extended.T * counts * precision) @ extended
        shifts.append(extended @ np.linalg.lstsq(gram, extended.T @ (precision * residual))[0])
    return np.asarray(mixture.means + np.column_stack(shifts))
