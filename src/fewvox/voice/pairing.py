"""Matching the frames of two speakers who read the same sentences."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewvox import progress
from fewvox.arrays import Floats, Ints
from fewvox.dsp.warping import warp
from fewvox.errors import InputError
from fewvox.outcomes import Outcome
from fewvox.parallel import Jobs, ordered_map, workers
from fewvox.regression import fit_regression
from fewvox.voice.encoder import Encoder
from fewvox.voice.features import ORDER, WIDTH, Spans, mapping_inputs
from fewvox.voice.speech import (
    AnalysedSpeech,
    Recording,
    Recordings,
    analyze_pairs,
    list_recordings,
    nothing_usable,
    pair_recordings,
)

_REALIGNMENTS = 2
_ALIGNMENT_SPANS: Spans = ((-7, -3), (3, 7))
_ALIGNMENT_STRENGTH = 80.0  # So strong that the line cannot learn the errors of the alignment before it.
_LEVEL_WEIGHT, _SLOPE_WEIGHT = 0.06, 0.5  # The first is for decibels.
_MOST_ROWS = 60_000  # Five minutes of frames. Any more are thinned evenly, since neighbours are near copies.
# On six speakers, 96 true pairs were all below this, and 97% of 384 false pairs of like length were above it.
_DIFFERENT_SENTENCES = 0.87
_LENGTH_RATIO = 1.7


@dataclass(frozen=True, eq=False)
class FramePairs:
    """Frames of one source utterance, and the target's cepstra c1 and up for each."""

    source: AnalysedSpeech
    rows: Ints
    targets: Floats


@dataclass(frozen=True, eq=False)
class Matches:
    """The rows that a mapping is fitted to."""

    parts: Sequence[FramePairs]

    def inputs(self, spans: Spans) -> Floats:
        return np.vstack([mapping_inputs(p.source.described, p.rows[:: self.step].copy(), spans) for p in self.parts])

    @cached_property
    def sources(self) -> Floats:
        return np.vstack([p.source.frames.cepstra[p.rows[:: self.step], 1:] for p in self.parts])

    @cached_property
    def targets(self) -> Floats:
        return np.vstack([p.targets[:: self.step] for p in self.parts])

    @cached_property
    def utterances(self) -> Ints:
        return np.repeat(np.arange(len(self.parts)), [len(p.rows[:: self.step]) for p in self.parts])

    @cached_property
    def step(self) -> int:
        """Only each step-th row of a part is used."""
        return -(-sum(len(p.rows) for p in self.parts) // _MOST_ROWS)


def aligned_cepstra(
    source: Recordings, target: Recordings, *, rate: float | None = None, jobs: Jobs = None
) -> tuple[Floats, Floats, Ints]:
    """The paper's data: each speaker's c1..c24 along the warping paths (rows, 24), and each row's utterance number."""
    with workers(jobs) as executor:
        pairs, _ = read_pairs(
            list_recordings(source, rate, "source"), list_recordings(target, rate, "target"), executor
        )
        matches = match_pairs(pairs, align_pairs(pairs, executor))
    return matches.sources[:, :ORDER], matches.targets[:, :ORDER], matches.utterances


def read_pairs(
    sources: Sequence[Recording], targets: Sequence[Recording], executor: Executor, encoder: Encoder | None = None
) -> tuple[list[tuple[AnalysedSpeech, AnalysedSpeech]], list[Outcome]]:
    """The pairs that are fit to train on, and an outcome for every pair and every stray recording."""
    named, outcomes = pair_recordings(sources, targets)
    if not named:
        for recording in sources[0], targets[0]:
            recording.blocks()  # A missing or empty folder says so itself.
        raise InputError(
            f"No source recording has the name of a target recording (such as '{sources[0].name}' and "
            f"'{targets[0].name}'). Give each sentence one name in both folders or, if the speakers said different "
            "things, use `unpaired=True`."
        )
    pairs, failures = analyze_pairs(named, executor, encoder)
    outcomes += failures
    ratios = np.array([len(first.spoken) / len(second.spoken) for first, second in pairs])
    usual = np.median(ratios) if len(pairs) > 2 else 1.0
    kept = []
    for pair, ratio, unlikeness in zip(pairs, ratios, ordered_map(executor, _unlikeness, pairs), strict=True):
        label, other = (utterance.recording.label for utterance in pair)
        if unlikeness > _DIFFERENT_SENTENCES or not 1 / _LENGTH_RATIO < ratio / usual < _LENGTH_RATIO:
            reason = f"does not seem to be the same sentence as {other}, so it was left out. Check both recordings."
            outcomes.append(Outcome(label, "doubtful", reason))
        else:
            outcomes.append(Outcome(label))
            kept.append(pair)
    if not kept:
        raise nothing_usable(
            "No pair can be trained on. If the speakers said different things, use `unpaired=True`.", outcomes
        )
    return kept, outcomes


def align_pairs(pairs: Sequence[tuple[AnalysedSpeech, AnalysedSpeech]], executor: Executor) -> list[tuple[Ints, Ints]]:
    """Each pair's warping path. The source is first moved to the target's mean, then converted by a rough line."""
    source_mean, target_mean = (
        np.vstack([u.described[u.spoken, :ORDER] for u in side]).mean(0) for side in zip(*pairs, strict=True)
    )
    line = None

    def align(pair: tuple[AnalysedSpeech, AnalysedSpeech]) -> tuple[Ints, Ints]:
        source, target = pair
        if line is None:
            moved = source.described[:, :ORDER] - source_mean
        else:
            moved = line.predict(
                mapping_inputs(source.described, np.arange(len(source.frames)), _ALIGNMENT_SPANS) - centre
            )
        rows, columns = warp(_outline(source, moved), _outline(target, target.described[:, :ORDER] - target_mean))
        return source.spoken[rows], target.spoken[columns]

    for remaining in progress.track(range(_REALIGNMENTS, -1, -1), "Pairing frames", _REALIGNMENTS + 1):
        paths = list(ordered_map(executor, align, pairs))
        if remaining:
            matches = match_pairs(pairs, paths)
            inputs = matches.inputs(_ALIGNMENT_SPANS)
            centre = inputs.mean(0)
            targets = matches.targets[:, :ORDER] - target_mean
            line = fit_regression(inputs - centre, targets, "blr", strength=_ALIGNMENT_STRENGTH)
    return paths


def match_pairs(pairs: Sequence[tuple[AnalysedSpeech, AnalysedSpeech]], paths: Sequence[tuple[Ints, Ints]]) -> Matches:
    return Matches([FramePairs(s, i, t.frames.cepstra[j, 1:]) for (s, t), (i, j) in zip(pairs, paths, strict=True)])


def _outline(utterance: AnalysedSpeech, cepstra: Floats) -> Floats:
    """The spoken frames' level and cepstra, with their slopes."""
    statics, rows = np.column_stack((_LEVEL_WEIGHT * utterance.levels_db, cepstra)), utterance.spoken
    slopes = statics[np.minimum(rows + 2, len(statics) - 1)] - statics[np.maximum(rows - 2, 0)]
    return np.hstack((statics[rows], _SLOPE_WEIGHT * slopes))


def _unlikeness(pair: tuple[AnalysedSpeech, AnalysedSpeech]) -> float:
    """The cost of warping one utterance onto the other, over that of warping it onto the other played backwards.

    The reversal has the same voice and sounds in the wrong order, so different sentences score about 1.
    """

    def broad_outline(utterance: AnalysedSpeech) -> Floats:
        columns, rows = utterance.described[:, np.r_[:6, ORDER, WIDTH - 1]], utterance.spoken[::2]
        outline = sum(columns[np.clip(rows + shift, 0, len(columns) - 1)] for shift in (-1, 0, 1))
        outline -= np.mean(outline, 0)
        return np.asarray(outline / np.sqrt(np.mean(np.square(outline)) + 1e-12))

    def cost(first: Floats, second: Floats) -> float:
        rows, columns = warp(first, second)
        return float(np.linalg.norm(first[rows] - second[columns], axis=1).sum())

    source, target = map(broad_outline, pair)
    return cost(source, target) / (cost(source, target[::-1]) + 1e-6)
