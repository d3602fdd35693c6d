"""The posterior of the coefficients, for any strength of prior from one eigendecomposition.

The prior on each output's coefficients is N(m₀, C/α), and the noise has the precision β. Only λ = α/β moves the mean.
Shapes: strengths λ (blocks,); prior means and results (blocks, outputs, size).
"""

from dataclasses import dataclass

import numpy as np

from fewvox.arrays import Floats
from fewvox.regression.statistics import Moments


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Moments in a basis W that makes the prior's precision the identity and the Gram matrix diagonal."""

    counts: Floats
    squares: Floats
    values: Floats
    """The diagonal of Wᵀ (Σ f fᵀ) W, with zero for what rounding cannot tell from zero: (blocks, 1, size)."""
    basis: Floats
    """W, with W Wᵀ = C: (blocks, size, size)."""
    dual: Floats
    """W⁻ᵀ, which takes coefficients into the basis."""
    cross: Floats
    """(Σ y fᵀ) W"""


def diagonalise(statistics: Moments, factor: Floats | None = None) -> Spectrum:
    """`factor` is the Cholesky factor of C, (blocks or 1, size, size), or None where C is the identity."""
    values, vectors = np.linalg.eigh(statistics.gram if factor is None else factor.mT @ statistics.gram @ factor)
    basis, dual = (vectors, vectors) if factor is None else (factor @ vectors, np.linalg.inv(factor).mT @ vectors)
    seen = (values > values[:, -1:] * values.shape[1] * np.finfo(float).eps)[:, None]
    cross = (statistics.cross @ basis) * seen
    return Spectrum(statistics.counts, statistics.squares, values[:, None] * seen, basis, dual, cross)


def posterior_mean(spectrum: Spectrum, strengths: Floats, prior_mean: Floats) -> Floats:
    """(λ m₀ C⁻¹ + Σ y fᵀ)(λ C⁻¹ + Σ f fᵀ)⁻¹: Eq. 5, 18 or 23, by the statistics given.

    With λ = 0 and m₀ = 0 it is Eq. 2: the least-squares solution, and the one of least norm where there are many.
    """
    surprise = spectrum.cross - (prior_mean @ spectrum.dual) * spectrum.values
    return np.asarray(prior_mean + (surprise * _gains(spectrum, strengths)) @ spectrum.basis.mT)


def posterior_spread(spectrum: Spectrum, strengths: Floats) -> Floats:
    """β S_N = (λ C⁻¹ + Σ f fᵀ)⁻¹ (Eq. 5): (blocks, size, size)."""
    return np.asarray((spectrum.basis * _gains(spectrum, strengths)) @ spectrum.basis.mT)


def misfit(spectrum: Spectrum, strengths: Floats, prior_mean: Floats) -> Floats:
    """The least value of Eq. 22 over β, which is the squared error plus the prior's penalty: (blocks, outputs)."""
    start = prior_mean @ spectrum.dual
    surprise = spectrum.cross - start * spectrum.values
    explained = (start * (spectrum.cross + surprise) + surprise**2 * _gains(spectrum, strengths)).sum(2)
    return np.asarray(np.maximum(spectrum.squares - explained, 0))


def estimate_noise(spectrum: Spectrum, strengths: Floats, prior_mean: Floats) -> Floats:
    """1/β, (blocks, outputs): the evidence's maximum for this λ, or with no prior the unbiased estimate.

    Each block also counts one row of the pooled noise, so that a block with no data has some.
    """
    errors = misfit(spectrum, strengths, prior_mean)
    ranks = np.where(strengths > 0, 0, (spectrum.values > 0).sum((1, 2)))
    freedom = np.maximum(spectrum.counts - ranks, 0)
    pooled = errors.sum(0) / max(freedom.sum(), 1)
    return np.asarray(np.maximum((errors + pooled) / (freedom[:, None] + 1), np.finfo(float).tiny))


def log_evidence(spectrum: Spectrum, strengths: Floats, prior_mean: Floats, noise: Floats) -> float:
    """log p(Y|X, α, β), the denominator of Eq. 5 and 12. With multiple noise, it is that of Eq. 21's bound."""
    fit = spectrum.counts[:, None] * np.log(2 * np.pi * noise) + misfit(spectrum, strengths, prior_mean) / noise
    complexity = np.log1p(spectrum.values / strengths[:, None, None]).sum(2)
    return float(-0.5 * (fit + complexity).sum())


def _gains(spectrum: Spectrum, strengths: Floats) -> Floats:
    precisions = spectrum.values + strengths[:, None, None]
    return np.asarray(np.divide(1, precisions, out=np.zeros_like(precisions), where=precisions > 0))
