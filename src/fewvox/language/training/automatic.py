"""The `auto` method: MAPCR whose trust grows with the data, on a growing tree, and then the codebook itself.

Every strength is chosen on held-out speech, and a step that does not help there is not taken.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product

import numpy as np

from fewvox import progress
from fewvox.arrays import Floats, Ints
from fewvox.codebooks.base import AdaptationSet, Codebook, Example
from fewvox.hmm.adaptation import SubSimplices
from fewvox.hmm.convex import mapcr
from fewvox.hmm.scores import NOISE, UNKNOWN, Scores
from fewvox.hmm.statistics import Statistics, smoothed
from fewvox.hmm.tree import Tree, grow
from fewvox.language.acoustic.baum_welch import expect
from fewvox.language.acoustic.clips import Clip, sample
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.model import MAX_STATES, SpeechModel
from fewvox.language.acoustic.updates import measured_states, with_weights
from fewvox.language.training.held_out import LEAST_CLIPS, HeldOut, average_state, likeliest_units, split
from fewvox.language.training.paper_methods import PaperSettings, sub_simplices
from fewvox.parallel import local_map, ordered_map

_PRIOR_FRAMES = (1000.0, 300.0, 100.0, 30.0, 10.0)
_LEAST_VISITS = (np.inf, 40.0, 15.0)
# The next voice is less like the corpus than its held-out part is, so the gentlest choice with this share of the
# best gain is taken.
_ENOUGH_GAIN = 0.85
_MOST_TUNING_FRAMES = 600_000
_PIECE_FRAMES = 1200


@dataclass(frozen=True)
class Strengths:
    prior_frames: float
    """How many frames a state's prediction counts as."""
    least_visits: float
    """The fewest occurrences of a new leaf. Infinity: the tree does not grow."""


def adapt_automatically(
    acoustic: AcousticModel, clips: Sequence[Clip], executor: Executor
) -> tuple[SpeechModel, tuple[float, float] | None]:
    """The adapted model, and its held-out score before and after. Too few clips to hold any out give PRED."""
    source = acoustic.model
    if len(clips) < LEAST_CLIPS:
        return source, None
    kept, held = split(clips)
    heard = Scores.joined([clip.scores(source.codebook) for clip in held])
    judge = HeldOut(acoustic.features, np.concatenate(list(executor.map(partial(likeliest_units, acoustic), held))))
    before = judge.score(source, heard)
    units = expect(acoustic, kept, executor, "Adapting", "unit").statistics
    trial = final = source
    if strengths := _choose(acoustic, units, judge, heard, before, executor):
        # A second pass, on the alignments of the first.
        classes = sub_simplices(source, PaperSettings.class_size, PaperSettings.plsa_order)
        estimate = partial(_estimate, acoustic, strengths=strengths, classes=classes)
        again = AcousticModel(estimate(units), acoustic.phones)
        parts = [expect(again, part, executor, "Adapting again", "unit").statistics for part in (kept, held)]
        second, final = local_map(executor, estimate, [parts[0], Statistics.total(parts, units.counts.shape[1])])
        trial = max(again.model, second, key=lambda model: judge.score(model, heard))
    after = judge.score(trial, heard)
    speech = _AlignedSpeech(AcousticModel(trial, acoustic.phones), kept, held, executor)
    codebook = source.codebook.adapted(speech.for_trial())
    score = judge.score(trial, Scores.joined(local_map(executor, lambda clip: clip.scores(codebook), held)))
    if score > after:
        return replace(final, codebook=codebook.refined(speech.for_final(final))), (before, score)
    return final, (before, after)


def _choose(
    acoustic: AcousticModel, units: Statistics, judge: HeldOut, heard: Scores, before: float, executor: Executor
) -> Strengths | None:
    trees = dict(zip(_LEAST_VISITS, local_map(executor, partial(_grown, acoustic, units), _LEAST_VISITS), strict=True))

    def gain(strengths: Strengths) -> float:
        return judge.score(_projected(acoustic, *trees[strengths.least_visits], strengths, None), heard) - before

    choices = [Strengths(frames, visits) for frames, visits in product(_PRIOR_FRAMES, _LEAST_VISITS)]
    gains = dict(zip(choices, local_map(executor, gain, choices), strict=True))
    enough = _ENOUGH_GAIN * max(gains.values())
    return next((strengths for strengths, gain in gains.items() if gain > max(enough, 0)), None)


def _grown(acoustic: AcousticModel, units: Statistics, least_visits: float) -> tuple[Tree, Statistics]:
    tree = acoustic.model.tree
    if np.isfinite(least_visits):
        tree = grow(tree, units, acoustic.features, leaves=MAX_STATES, least_visits=least_visits)
    return tree, units.pooled(tree.states(units.keys, acoustic.features), len(tree.leaves))


def _estimate(acoustic: AcousticModel, units: Statistics, strengths: Strengths, classes: SubSimplices) -> SpeechModel:
    return _projected(acoustic, *_grown(acoustic, units, strengths.least_visits), strengths, classes)


def _projected(
    acoustic: AcousticModel, tree: Tree, statistics: Statistics, strengths: Strengths, classes: SubSimplices | None
) -> SpeechModel:
    """The measurement takes the prediction as more frames, and MAPCR trusts it by its count.

    Without `classes`, the measurement itself: a quick guide to the strengths.
    """
    source, seen = acoustic.model, measured_states(statistics)
    origins = tree.origins(source.tree)
    counts = smoothed(statistics.counts, source.states.weights[origins], strengths.prior_frames)

    def projection(measurement: Floats, basis: Floats, states: Ints) -> Floats:
        return mapcr(measurement, basis, statistics.frames[states] + strengths.prior_frames, steps=15)

    weights = classes.project(counts, origins, seen, projection) if classes else counts[seen]
    return with_weights(source, tree, statistics, seen, weights)


class _AlignedSpeech:
    """The adaptation speech as a codebook learns from it, aligned once by `acoustic`."""

    def __init__(self, acoustic: AcousticModel, kept: Sequence[Clip], held: Sequence[Clip], executor: Executor) -> None:
        self._acoustic, self._kept, self._executor = acoustic, kept, executor
        self._clips, self._held = [*sample(kept, _MOST_TUNING_FRAMES), *held], len(held)

    def for_trial(self) -> AdaptationSet:
        """Without the held-out clips."""
        return self._for(self._acoustic.model, len(self._clips) - self._held)

    def for_final(self, model: SpeechModel) -> AdaptationSet:
        """All the clips, in the states of `model`."""
        return self._for(model, len(self._clips))

    def _for(self, model: SpeechModel, count: int) -> AdaptationSet:
        table = model.tree.table(self._acoustic.features).ravel()
        average = average_state(model, table[np.concatenate(self._units[:count])])
        table = np.where((table == UNKNOWN) | (table == NOISE), -1, table)

        def examples() -> list[Example]:
            return [Example(*pair) for pair in zip(self._inputs, map(table.take, self._units[:count]), strict=False)]

        def moments() -> Floats:
            return expect(self._acoustic, self._kept, self._executor, "Adapting the codebook", moments=True).moments

        return AdaptationSet(examples, moments, model.states.weights, average, self._executor)

    @cached_property
    def _units(self) -> list[Ints]:
        return list(ordered_map(self._executor, partial(likeliest_units, self._acoustic), self._clips))

    @cached_property
    def _inputs(self) -> list[Floats]:
        prepared = ordered_map(self._executor, partial(_prepare, self._acoustic.model.codebook), self._clips)
        return list(progress.track(prepared, "Preparing to adapt the codebook", len(self._clips)))


def _prepare(codebook: Codebook, clip: Clip) -> Floats:
    pieces = map(Clip.features, clip.pieces(_PIECE_FRAMES))
    return np.concatenate([codebook.prepare(frames, clip.normalised_by(frames)) for frames in pieces])
