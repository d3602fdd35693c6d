"""From Viterbi alignments to labelled intervals in seconds."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from fewvox import progress
from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.formats.annotations.doubts import UNKNOWN_WORD, flattened
from fewvox.formats.annotations.revisions import with_kept
from fewvox.formats.records import Alignment, Interval
from fewvox.language.acoustic.clips import Clip, batches
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.viterbi import guided_scores
from fewvox.language.alignment.boundaries import Durations, refine
from fewvox.language.screening.pieces import ScoredSegmentation
from fewvox.language.screening.verdicts import ScreenedUtterance
from fewvox.parallel import ordered_map

UNKNOWN_PHONE = "spn"
"""The phone label of unknown words and noise tags, as in the Montreal Forced Aligner."""

_Tiers = tuple[list[Interval], list[Interval]]


def time_items(acoustic: AcousticModel, items: Sequence[ScreenedUtterance], executor: Executor) -> Iterator[Alignment]:
    """Each item's alignment, as soon as it is ready."""
    parts = [part for item in items for part in item.parts]
    trusted = (part.scored.segmentation for part in parts if part.scored and not part.doubt)
    durations = Durations.of(trusted, len(acoustic.features))
    scored = {p.clip: p.scored for item in items if _needs_times(item) for p in item.parts if p.scored}
    groups = [[(clip, scored[clip]) for clip in group] for group in batches(scored)]
    timed = ordered_map(executor, partial(_time, acoustic, durations), groups)
    results = chain.from_iterable(progress.track(timed, "Aligning", len(groups)))
    for item in items:
        tiers = [next(results) for part in item.parts if part.clip in scored]
        words, phones = (tuple(interval for pair in tiers for interval in pair[tier]) for tier in (0, 1))
        doubt = item.outcome.reason if item.outcome.status == "doubtful" else ""
        alignment = with_kept(Alignment(item.utterance, words, phones, 0.0, doubt))
        if alignment.utterance.kept:
            alignment = _with_measured_confidence(alignment, item)
        units = alignment.phones or alignment.words
        confidence = sum(unit.confidence for unit in units) / max(len(units), 1)
        unknown = {w.label for part in item.parts for w in part.clip.words if not (w.pronunciations or w.noise)}
        marks = [Interval(w.start, w.end, UNKNOWN_WORD) for w in alignment.words if w.label in unknown]
        yield replace(alignment, confidence=confidence, doubts=flattened([*item.doubts, *marks]))


def _needs_times(item: ScreenedUtterance) -> bool:
    return item.utterance.stale or not item.utterance.kept


def _with_measured_confidence(alignment: Alignment, item: ScreenedUtterance) -> Alignment:
    """Each word and phone gets the mean confidence of its frames. Where nothing could be measured, that is 0."""
    frames = np.zeros(max(part.clip.first + part.clip.frames for part in item.parts))
    for part in item.parts:
        if part.scored:
            lengths = np.diff(part.scored.segmentation.edges)
            frames[part.clip.first :][: part.clip.frames] = np.repeat(part.scored.confidences, lengths)

    def measured(interval: Interval) -> Interval:
        first, stop = (
            max(0, round((t - item.utterance.start) / FRAME_SECONDS)) for t in (interval.start, interval.end)
        )
        own = frames[first : max(stop, first + 1)]
        return replace(interval, confidence=float(own.mean()) if len(own) else 0.0)

    return replace(
        alignment, words=tuple(map(measured, alignment.words)), phones=tuple(map(measured, alignment.phones))
    )


def _time(
    acoustic: AcousticModel, durations: Durations, group: Sequence[tuple[Clip, ScoredSegmentation]]
) -> list[_Tiers]:
    return [_tiers(acoustic, durations, clip, scored) for clip, scored in group]


def _tiers(acoustic: AcousticModel, durations: Durations, clip: Clip, scored: ScoredSegmentation) -> _Tiers:
    segmentation, chances = scored.segmentation, scored.confidences.tolist()
    scores = guided_scores(acoustic, clip, quiet=scored.quiet)
    edges = refine(acoustic, segmentation, scores, clip.fine_features(), durations)
    times = (clip.start + edges).tolist()
    # Frames cover whole steps, so speech that runs to the last frame runs to the last sample.
    if (end := clip.utterance.start + clip.seconds) - times[-1] < FRAME_SECONDS + 1e-9:
        times[-1] = end
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(segmentation.words), prepend=-1)).tolist()
    words, phones = [], []
    for first, mark in zip(firsts, segmentation.marks, strict=True):
        word = clip.words[mark.word]
        labels = word.pronunciations[mark.variant].labels if word.pronunciations else (UNKNOWN_PHONE,)
        phones += [Interval(times[i], times[i + 1], label, chances[i]) for i, label in enumerate(labels, first)]
        stop = first + len(labels)
        words.append(Interval(times[first], times[stop], word.label, sum(chances[first:stop]) / len(labels)))
    return words, phones
