"""Cutting a long alignment into the parts that the report shows, each with its own doubts."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fewvox import audio
from fewvox.errors import InputError
from fewvox.formats.annotations.stretches import overlaps
from fewvox.formats.records import Alignment, Interval
from fewvox.pauses import cut_at_pauses

# Longer utterances are shown in parts, which keeps a page quick and points at the place that went wrong.
_PART_SECONDS = 20.0


def parts_of(alignment: Alignment) -> list[Alignment]:
    """The alignment itself if it is short, or else stretches of it, each cut at a long pause."""
    utterance = alignment.utterance
    try:
        end = audio.probe(utterance.audio).seconds if utterance.end is None else utterance.end
    except InputError:
        end = utterance.start  # Reading it will fail too, and the page will say why.
    if end - utterance.start <= 1.5 * _PART_SECONDS:
        return [alignment]
    parts = list(_cut(alignment, end))
    if alignment.doubt and not any(part.doubts for part in parts):  # The doubt names no place.
        worst = min(range(len(parts)), key=lambda index: (not parts[index].words, parts[index].confidence))
        parts[worst] = replace(parts[worst], doubt=alignment.doubt)
    return parts


def _cut(alignment: Alignment, end: float) -> Iterator[Alignment]:
    utterance, words = alignment.utterance, alignment.words
    # Marks of no length stand in where nothing is said for long, so that no stretch outgrows the page.
    spans = [(utterance.start, utterance.start)]
    for begin, finish in *((word.start, word.end) for word in words), (end, end):
        idle = np.arange(spans[-1][1] + _PART_SECONDS / 2, begin, _PART_SECONDS / 2).tolist()
        spans += [*zip(idle, idle, strict=True), (begin, finish)]
    starts, ends = zip(*spans, strict=True)
    cuts = [(ends[first - 1] + starts[first]) / 2 for first, _ in cut_at_pauses(starts, ends, _PART_SECONDS) if first]
    for start, stop in pairwise([utterance.start, *(cut for cut in cuts if utterance.start < cut < end), end]):
        own = _within(words, start, stop)
        stretch = replace(utterance, start=start, end=stop, text=" ".join(word.label for word in own))
        if utterance.edits and not overlaps(utterance.edits, start, stop):
            stretch = replace(stretch, corrected=False)
        confidence = math.fsum(word.confidence for word in own) / len(own) if own else 0.0
        doubts = tuple(doubt for doubt in alignment.doubts if overlaps([(start, stop)], doubt.start, doubt.end))
        yield Alignment(stretch, own, _within(alignment.phones, start, stop), confidence, doubts=doubts)


def _within(intervals: tuple[Interval, ...], start: float, end: float) -> tuple[Interval, ...]:
    first, stop = (bisect_left(intervals, time, key=lambda interval: interval.start) for time in (start, end))
    return intervals[first:stop]
