"""One Baum-Welch pass: clips are mapped to statistics on any executor, and summed in a fixed order."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from fewvox import progress
from fewvox.arrays import Floats, Ints
from fewvox.hmm.scores import SILENCE, Scores
from fewvox.hmm.statistics import Evidence, Statistics, gather
from fewvox.hmm.trellis import Occupancy, forward_backward
from fewvox.language.acoustic.clips import Clip, batches
from fewvox.language.acoustic.corrected import fixed_phones, fixed_units, is_fixed
from fewvox.language.acoustic.graphs import AcousticModel, phones_of
from fewvox.language.acoustic.viterbi import guided_scores
from fewvox.parallel import ordered_map

Keys: TypeAlias = Literal["state", "unit", "phone"]
"""What statistics are kept for: tied states, untied units, or units with their neighbour left out."""

_BEAM = 40.0
_LEAST_POSTERIOR = 1e-3
# In training, silence gains so much on a plainly quiet frame that no phone beside a pause can learn to absorb it.
_QUIET_BONUS = 4.0
# A worker sums a whole task itself. A large corpus gets long tasks, of up to an hour, so that few sums travel.
_TASKS = 64
_SUM_FRAMES = 6000
_MOST_TASK_FRAMES = 360_000


@dataclass(frozen=True)
class Fit:
    """How well one clip matches its transcript."""

    log_likelihood: float
    mismatch: float
    """How far, in nats a frame, the aligned states score under the best prototypes. Pauses do not count as frames."""


@dataclass(frozen=True, eq=False)
class Pass:
    statistics: Statistics
    fits: list[Fit]
    moments: Floats
    """For `Codebook.reestimated` and `transformed`, if asked for."""


def inventory(clips: Sequence[Clip]) -> tuple[str, ...]:
    """The phones that these clips need."""
    fixed = {phone for clip in clips if is_fixed(clip) for phone in fixed_phones(clip) if phone}
    return tuple(sorted(fixed.union(phones_of({id(w): w for clip in clips for w in clip.words}.values()))))


def occupy(acoustic: AcousticModel, clip: Clip) -> Evidence:
    """Forward-backward over a clip's transcript, keyed by unit. Corrected boundaries are kept as they are."""
    scores = guided_scores(acoustic, clip, _QUIET_BONUS)
    searched = clip.searched_frames(acoustic.model.codebook)
    if is_fixed(clip) or len(searched) < clip.frames:
        units = fixed_units(acoustic, clip) if is_fixed(clip) else _held_units(acoustic, clip, scores, searched)
        frames = np.arange(clip.frames)
        stays = np.append(units[1:] == units[:-1], False).astype(float)
        occupancy = Occupancy(frames, frames, np.ones(clip.frames), stays, np.zeros(clip.frames), 0.0)
    else:
        occupancy, units = _posteriors(acoustic, clip, scores)
    return Evidence(occupancy, scores, units, acoustic.table.ravel()[units], clip.weight)


def _posteriors(acoustic: AcousticModel, clip: Clip, scores: Scores) -> tuple[Occupancy, Ints]:
    """The occupancy, and the unit of each of its entries."""
    compiled = acoustic.transcript(clip.words)
    outputs = compiled.densities.log_outputs(scores)
    occupancy = forward_backward(compiled.graph, outputs, beam=_BEAM, least=_LEAST_POSTERIOR)
    return occupancy, compiled.graph.unit[occupancy.node]


def _held_units(acoustic: AcousticModel, clip: Clip, scores: Scores, searched: Ints) -> Ints:
    """The likeliest unit of every frame, with held sounds aligned at their shortened length, as screening did."""
    occupancy, units = _posteriors(acoustic, clip, scores[searched])
    return np.repeat(occupancy.likeliest(units, len(searched)), np.diff(searched, append=clip.frames))


def expect(
    acoustic: AcousticModel,
    clips: Sequence[Clip],
    executor: Executor,
    stage: str,
    keys: Keys = "state",
    moments: bool = False,
) -> Pass:
    """The E step. With keys of "state", there is a row for every state, in order."""
    frames = int(np.clip(sum(clip.frames for clip in clips) // _TASKS, _SUM_FRAMES, _MOST_TASK_FRAMES))
    groups, (states, prototypes) = batches(clips, frames), acoustic.model.states.weights.shape
    results = ordered_map(executor, partial(_expect_task, acoustic, keys, moments), groups)
    total = _summed(progress.track(results, stage, len(groups)), prototypes)
    return (
        replace(total, statistics=total.statistics.pooled(total.statistics.keys, states)) if keys == "state" else total
    )


def _summed(passes: Iterable[Pass], prototypes: int) -> Pass:
    fits, moments = [], np.zeros(1)

    def statistics() -> Iterator[Statistics]:
        nonlocal moments
        for part in passes:
            fits.extend(part.fits)
            moments = moments + part.moments
            yield part.statistics

    total = Statistics.total(statistics(), prototypes)
    return Pass(total, fits, moments)


def _expect_task(acoustic: AcousticModel, keys: Keys, moments: bool, clips: Sequence[Clip]) -> Pass:
    groups = batches(clips, _SUM_FRAMES)
    parts = (_expect_batch(acoustic, keys, moments, batch) for batch in groups)
    return next(parts) if len(groups) == 1 else _summed(parts, acoustic.model.states.weights.shape[1])


def _expect_batch(acoustic: AcousticModel, keys: Keys, moments: bool, clips: Sequence[Clip]) -> Pass:
    evidence, fits, model = [], [], acoustic.model
    for clip in clips:
        item = occupy(acoustic, clip)
        occupancy, scores, units, states = item.occupancy, item.scores, item.keys, item.states
        key = {"state": states, "unit": units, "phone": units - units % len(acoustic.features)}[keys]
        evidence.append(replace(item, keys=key))
        speech = float(occupancy.weight[states != SILENCE].sum())
        outputs = occupancy.log_output - np.where(states == SILENCE, scores.pause[occupancy.frame], 0)
        fits.append(Fit(occupancy.log_likelihood, -float(occupancy.weight @ outputs) / speech if speech else np.inf))
    statistics, usage = gather(evidence, model.states)
    sums = np.zeros(1)
    if moments:
        for clip, item, used in zip(clips, evidence, usage, strict=True):
            features = clip.features()
            sums = sums + model.codebook.moments(features, clip.normalised_by(features), item.scores, used)
    return Pass(statistics, fits, sums)
