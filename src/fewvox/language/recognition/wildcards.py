"""The stretches of an utterance that a grammar's wildcards took."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from fewvox.formats.records import Interval
from fewvox.hmm.search import Path
from fewvox.language.acoustic.graphs import PAUSE, PHONE_START, WORD_START
from fewvox.language.recognition.confidence import Frames
from fewvox.language.recognition.grammar import WILDCARD_WORD

# What a wildcard takes beyond its speech, on a side where no word bounds it.
_MARGIN_SECONDS = 0.2


def without_wildcards(path: Path, labels: Sequence[str], heard: Frames) -> tuple[Path, Frames]:
    """The utterance with its wildcards, and the pauses beside them, cut out. Some other word must be left.

    A wildcard fits any speech equally badly, so its frames say nothing of whether the sentence is right.
    """
    if WILDCARD_WORD.label not in labels:
        return path, heard
    timed = path.labels <= PHONE_START
    kinds, edges = path.labels[timed], np.append(path.frames[timed], len(heard.speech))
    owners = np.cumsum(kinds == WORD_START) - 1
    wild = (np.array(labels) == WILDCARD_WORD.label)[owners] & (kinds != PAUSE)
    kept = ~(wild | (kinds == PAUSE) & (np.append(wild[1:], False) | np.append(False, wild[:-1])))
    frames = np.append(0, np.cumsum(np.diff(edges)[kept]))
    scores = np.append(0, np.cumsum(np.diff(np.append(path.scores[timed], path.score))[kept]))
    rest = Frames.joined([heard[start:stop] for start, stop in zip(edges[:-1][kept], edges[1:][kept], strict=True)])
    shortened = Path(float(scores[-1]), kinds[kept], frames[:-1], scores[:-1])
    return shortened, replace(rest, speech_before=heard.speech_before if kept[0] else None)


def widen_wildcards(words: Sequence[Interval], start: float, end: float) -> list[Interval]:
    """Stretch each wildcard to its neighbours, within the utterance from `start` to `end` seconds.

    Weak sounds are easily taken for a pause, and whoever cuts the span out must not lose them.
    """
    widened = list(words)
    for index, word in enumerate(words):
        if word.label == WILDCARD_WORD.label:
            first = widened[index - 1].end if index else max(word.start - _MARGIN_SECONDS, start)
            last = words[index + 1].start if index + 1 < len(words) else min(word.end + _MARGIN_SECONDS, end)
            widened[index] = replace(word, start=round(first, 6), end=round(last, 6))
    return widened


def merge_wildcards(words: Iterable[Interval]) -> tuple[Interval, ...]:
    """The words, with one interval for wildcards in a row."""
    merged: list[Interval] = []
    for word in words:
        if merged and merged[-1].label == word.label == WILDCARD_WORD.label:
            merged[-1] = replace(merged[-1], end=word.end)
        else:
            merged.append(word)
    return tuple(merged)
