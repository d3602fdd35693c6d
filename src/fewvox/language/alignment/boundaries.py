"""Refining the boundaries of a Viterbi alignment, with a duration model and frames of 5 ms."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.dsp.filterbank import FINE, RATE_HZ, USUAL
from fewvox.hmm.durations import boundary_posteriors
from fewvox.hmm.graph import END, START, connect
from fewvox.hmm.scores import SILENCE, SPECIAL, Scores
from fewvox.hmm.trellis import forward_backward
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.viterbi import Segmentation, chain_units

_FINER = USUAL.step // FINE.step
# A boundary may move this many fine frames either way.
_REACH = 30
# These were chosen on half of the VoxAngeles languages; see docs/alignment-results.md.
_ACOUSTIC_SCALE = 0.4
_CHANGE_WEIGHT = 3.2
_CHANGE_FRAMES = 5
_DURATION_PRECISION = 3.0
_FINAL_LENGTHENING = 0.4
_POSTERIOR_FLOOR = 1e-2
# A phone's mean duration is pulled toward that of all phones by this many examples, and that toward 75 ms.
_PRIOR_EXAMPLES = 5.0
_USUAL_LOG = float(np.log(0.075 * RATE_HZ / FINE.step))


@dataclass(frozen=True, eq=False)
class Durations:
    """The corpus's own mean log duration of each phone, in fine frames."""

    log_means: Floats

    @classmethod
    def of(cls, segmentations: Iterable[Segmentation], phones: int) -> Self:
        counts, sums = np.zeros((2, phones))
        for segmentation in segmentations:
            counts += np.bincount(segmentation.phones, minlength=phones)
            sums += np.bincount(
                segmentation.phones,
                np.log(_FINER * np.diff(segmentation.edges)) - _lengthening(segmentation.phones),
                phones,
            )
        overall = (sums[SPECIAL:].sum() + _PRIOR_EXAMPLES * _USUAL_LOG) / (counts[SPECIAL:].sum() + _PRIOR_EXAMPLES)
        return cls((sums + _PRIOR_EXAMPLES * overall) / (counts + _PRIOR_EXAMPLES))


def _lengthening(phones: Ints) -> Floats:
    return np.asarray(_FINAL_LENGTHENING * (np.append(phones[1:], SILENCE) == SILENCE))


def refine(
    acoustic: AcousticModel, segmentation: Segmentation, scores: Scores, fine: Floats, durations: Durations
) -> Floats:
    """The segmentation's edges in seconds from the start of the clip. fine: the clip's 5 ms frames."""
    edges = _FINER * segmentation.edges
    places = edges[:, None] + np.arange(-_REACH, _REACH + 1)
    coarse = _entry_posteriors(acoustic, segmentation, scores)
    # A boundary that the model puts between two frames is anywhere within one frame of there.
    evidence = np.log((coarse + (np.roll(coarse, 1, 1) + np.roll(coarse, -1, 1)) / 2) + _POSTERIOR_FLOOR)
    evidence += _CHANGE_WEIGHT * np.log(spectral_change(fine).take(places, mode="clip") + 0.1)
    evidence[[0, -1]] = np.where(np.arange(-_REACH, _REACH + 1), -np.inf, 0)
    log_means = durations.log_means[segmentation.phones] + _lengthening(segmentation.phones)
    precisions = _DURATION_PRECISION * (segmentation.phones >= SPECIAL)
    posteriors = boundary_posteriors(edges, evidence, log_means, precisions)
    # The median errs least. Each place stands for the fine frame around it.
    below = posteriors.cumsum(1)
    rows, middle = np.arange(len(edges)), (below < 0.5).sum(1)
    medians = places[rows, middle] + 0.5 - (below[rows, middle] - 0.5) / posteriors[rows, middle]
    return np.asarray(medians * FINE.step / RATE_HZ)


def spectral_change(fine: Floats) -> Floats:
    """How different the spectrum is just before and just after the start of each frame."""
    power = np.exp(fine - fine.max(), dtype=np.float64) + 1e-7
    sums = np.cumsum(power.take(np.arange(-_CHANGE_FRAMES - 1, len(fine) + _CHANGE_FRAMES), axis=0, mode="clip"), 0)
    levels = np.log(sums[_CHANGE_FRAMES:] - sums[:-_CHANGE_FRAMES])
    return np.asarray(np.sqrt(np.mean((levels[_CHANGE_FRAMES:] - levels[:-_CHANGE_FRAMES]) ** 2, 1)))


def _entry_posteriors(acoustic: AcousticModel, segmentation: Segmentation, scores: Scores) -> Floats:
    """The posterior of each segment starting at each fine frame within reach: (segments + 1, 2 · reach + 1)."""
    units, segments = chain_units(acoustic, segmentation.phones)
    state, states = acoustic.table.ravel()[units], acoustic.model.states
    nodes, stay = np.arange(2, 2 + len(units)), states.stay[state]
    source, target = np.concatenate([[START], nodes, nodes]), np.concatenate([[2], nodes, nodes[1:], [END]])
    log_weight = np.log(np.concatenate([[1], stay, 1 - stay]))
    state, units = np.append([-1, -1], state), np.append([-1, -1], units)
    graph = connect(state, units, source, target, log_weight, np.full(len(source), -1), nodes[:0])
    # Unscaled, the posteriors would be nearly all 0 or 1, and would not show how unsure the model is.
    scaled = _ACOUSTIC_SCALE * states.densities(graph.states).log_outputs(scores)
    seen = forward_backward(graph, scaled, beam=30.0, least=1e-5)
    following = np.append(segments[1:], len(segmentation.phones))[seen.node - 2]
    offsets = _FINER * (seen.frame + 1 - segmentation.edges[following])
    last = (following != segments[seen.node - 2]) & (np.abs(offsets) <= _REACH)
    posteriors = np.zeros((len(segmentation.edges), 2 * _REACH + 1))
    posteriors[following[last], _REACH + offsets[last]] = np.maximum(seen.weight - seen.stay, 0)[last]
    return posteriors
