"""Fitting a mapping to matched frames: the paper's methods, and `bmplr-h`, which is BMPLR-M with better parts."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from fewvox.arrays import Floats
from fewvox.dsp.cepstrum import fading_matrix
from fewvox.errors import InputError
from fewvox.mixture import fit_mixture
from fewvox.parallel import ordered_map
from fewvox.regression import Method, Prior, Regression, Strength, fit_hierarchy, fit_regression
from fewvox.voice.centroids import centroids_of
from fewvox.voice.features import ORDER, OUTPUTS, Spans
from fewvox.voice.mappings import FrameMapping, Gate
from fewvox.voice.pairing import Matches
from fewvox.voice.priors import best_warp, vocal_tract_prior

_FILE_SPANS: Spans = ((-16, -8), (-7, -3), (3, 7), (8, 16))
_LIVE_SPANS: Spans = ((-16, -8), (-7, -3), (1, 1))

# Chosen by distortion, similarity and word errors together; docs/voice-results.md says on what.
_SHARED_STRENGTHS = (25.0, 50.0, 100.0, 200.0, 400.0, 800.0)
_STRENGTHS = (5.0, 10.0, 20.0, 40.0, 80.0, 160.0)
_CAUTION = 3.0  # The components' λ over its cross-validated value: stretching magnifies the errors that are left.
_GATE_STRENGTH = 80.0
_GATE_AXES, _GATE_TEMPERATURE, _GATE_STEPS = 12, 3.0, 10
_VARIANCE_POWER, _MOST_STRETCH = 0.75, 3.0
_STRETCH_FADE_HZ = 3000, 5000  # Above the formants, more variance only adds distortion.
_EXEMPLAR_SHARE = 0.3  # More lowers distortion and raises word errors.


@dataclass(frozen=True)
class Settings:
    components: int
    prior: Prior | None
    strength: Strength | None
    seed: int


def fit_published(
    method: Method, matches: Matches, mean: Floats, settings: Settings
) -> tuple[FrameMapping, Regression]:
    """One of Li and Qiao's methods, from c1..c24, with a full-covariance source GMM as the gate."""
    inputs, centre = _centred(matches.inputs(()))
    components = 1 if method in ("lr", "blr") else settings.components
    gate = Gate(np.eye(ORDER, dtype=np.float32), fit_mixture(inputs, components, seed=settings.seed), 1.0)
    regression = fit_regression(
        inputs,
        matches.targets - mean,
        method,
        posteriors=gate.posteriors(inputs),
        prior=settings.prior,
        strength="cross-validation" if settings.strength is None else settings.strength,
        groups=matches.utterances,
    )
    identity = np.eye(OUTPUTS, dtype=np.float32)
    coefficients = regression.coefficients.astype(np.float32)
    mapping = FrameMapping((), centre, gate, coefficients, identity, identity[:0], np.zeros(OUTPUTS, np.float32))
    return mapping, regression


def fit_hierarchical(
    matches: Matches, mean: Floats, target_frames: Floats, settings: Settings, executor: Executor
) -> tuple[FrameMapping, FrameMapping, Regression]:
    """The mappings for files and for live sound, and the regression behind the first.

    There are three levels, each the prior of the next: a warp of the frequency axis, one line, and the components.
    """
    targets = matches.targets - mean
    centroids = centroids_of(target_frames - mean, settings.seed)

    def fit(spans: Spans) -> tuple[FrameMapping, Regression]:
        inputs, centre = _centred(matches.inputs(spans))
        prior = (
            _widened(settings.prior, inputs)
            if settings.prior
            else vocal_tract_prior(best_warp(inputs, targets), inputs.shape[1])
        )
        gate = _fit_gate(inputs, targets, prior, settings)
        regression = fit_hierarchy(
            inputs,
            targets,
            gate.posteriors(inputs),
            prior=prior,
            shared_strength=_SHARED_STRENGTHS,
            strength=_STRENGTHS if settings.strength is None else settings.strength,
            caution=_CAUTION if settings.strength is None else 1.0,
            groups=matches.utterances,
        )
        assert regression.held_out is not None
        # Predictions vary less than speech does, and most of all on sentences that they were not fitted to.
        ratios = np.minimum(targets.std(0) / (regression.held_out.std(0) + 1e-9), _MOST_STRETCH) ** _VARIANCE_POWER
        stretch = np.eye(OUTPUTS) + (ratios - 1)[:, None] * fading_matrix(*_STRETCH_FADE_HZ)[1:, 1:]
        coefficients, shares = regression.coefficients.astype(np.float32), np.full(OUTPUTS, _EXEMPLAR_SHARE, np.float32)
        mapping = FrameMapping(spans, centre, gate, coefficients, stretch.astype(np.float32), centroids, shares)
        return mapping, regression

    (mapping, regression), (live, _) = ordered_map(executor, fit, (_FILE_SPANS, _LIVE_SPANS))
    return mapping, live, regression


def _widened(prior: Prior, inputs: Floats) -> Prior:
    """A prior on c1..c24 and the bias, extended to voicing and context with a mean of zero and a variance of one."""
    size, given = inputs.shape[1] + 1, np.r_[:ORDER, -1]
    mean, covariance = np.zeros((OUTPUTS, size)), np.eye(size)
    try:
        mean[:, given] = prior.mean
        if prior.covariance is not None:
            covariance[np.ix_(given, given)] = (
                np.diag(prior.covariance) if np.ndim(prior.covariance) == 1 else prior.covariance
            )
    except ValueError as error:
        raise InputError(
            f"bmplr-h needs a prior mean of the shape ({OUTPUTS}, {ORDER + 1}) and a covariance {ORDER + 1} wide."
        ) from error
    return Prior(mean, covariance)


def _fit_gate(inputs: Floats, targets: Floats, prior: Prior, settings: Settings) -> Gate:
    """A soft mixture on the main axes of a line's prediction, which ignores what the target does not depend on."""
    line = fit_regression(inputs, targets, "blr", prior=prior, strength=_GATE_STRENGTH).coefficients[0, :ORDER, :-1]
    predicted = inputs @ line.T
    axes = np.linalg.eigh(predicted.T @ predicted)[1][:, -_GATE_AXES:]
    mixture = fit_mixture(
        predicted @ axes, settings.components, covariance="tied", seed=settings.seed, steps=_GATE_STEPS
    )
    return Gate((line.T @ axes).astype(np.float32), mixture, _GATE_TEMPERATURE)


def _centred(inputs: Floats) -> tuple[Floats, Floats]:
    centre = inputs.mean(0, dtype=np.float64).astype(np.float32)
    return inputs - centre, centre
