"""The best path through a clip's transcript, as words and phones with their frames."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fewvox.arrays import Bools, Floats, Ints
from fewvox.hmm.scores import SILENCE, Scores
from fewvox.hmm.search import Path
from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.graphs import PAUSE, PHONE_START, AcousticModel, Mark, SearchGraph, word_spans

BEAM = 50.0
# Silence gains this many nats on a plainly quiet frame. More would cut off the weak ends of words.
_QUIET_BONUS = 1.0


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Segments that tile a clip. Each is a phone or a pause."""

    edges: Ints
    """(segments + 1,), in frames."""
    phones: Ints
    """(segments,), as the compiler numbers them."""
    words: Ints
    """(segments,): an index into `marks`, or -1 for a pause."""
    marks: tuple[Mark, ...]
    """Which word and variant each word on the path is."""
    scores: Floats
    """(segments,): the log score that each took, without what `Scores.pause` added."""


class Span(NamedTuple):
    """A word on a path."""

    mark: Mark
    start: int
    stop: int


def guided_scores(
    acoustic: AcousticModel, clip: Clip, bonus: float = _QUIET_BONUS, quiet: Bools | None = None
) -> Scores:
    """A clip's scores, with what its own noise level says about pauses. quiet: those frames, if they are known."""
    pause = bonus * (clip.front_end.quiet(clip.features()) if quiet is None else quiet).astype(np.float32)
    return replace(clip.scores(acoustic.model.codebook), pause=pause)


def viterbi_align(acoustic: AcousticModel, clip: Clip, scores: Scores) -> Segmentation | None:
    """None if the transcript has more phones than the clip has room for."""
    if len(clip.words) > clip.frames:  # Its graph could be of any size.
        return None
    compiled = acoustic.transcript(clip.words)
    search = compiled.search(clip.frames, BEAM)
    search.advance(scores)
    if not (paths := search.ended()):
        return None
    labels = paths[0].labels
    marks = tuple(compiled.marks_on(paths[0]))
    spelled = [acoustic.spellings(clip.words[mark.word])[mark.variant][0] for mark in marks]
    spoken = labels[labels <= PHONE_START] != PAUSE
    phones, words = np.full(len(spoken), SILENCE), np.full(len(spoken), -1)
    phones[spoken] = [phone for word in spelled for phone in word]
    words[spoken] = np.repeat(np.arange(len(marks)), [len(word) for word in spelled])
    edges = np.append(paths[0].frames[labels <= PHONE_START], clip.frames)
    taken = np.diff(np.append(paths[0].scores[labels <= PHONE_START], paths[0].score))
    return Segmentation(edges, phones, words, marks, taken - ~spoken * np.add.reduceat(scores.pause, edges[:-1]))


def spans(compiled: SearchGraph, path: Path, frames: int) -> list[Span]:
    """The words of a path that consumed this many frames."""
    words = (mark for mark in compiled.marks_on(path) if mark.word >= 0)
    return [Span(mark, start, stop) for mark, (start, stop, _) in zip(words, word_spans(path, frames), strict=True)]


def chain_units(acoustic: AcousticModel, phones: Ints) -> tuple[Ints, Ints]:
    """The units that a sequence of phones and pauses passes through, and the segment that each belongs to."""
    _, positions, count, _ = acoustic.table.shape
    neighbours = np.stack([np.append(SILENCE, phones[:-1]), np.append(phones[1:], SILENCE)], 1)
    roots = np.arange(2 * positions).reshape(2, positions)
    units = (roots * count + phones[:, None, None]) * count + neighbours[:, :, None]
    used = (phones != SILENCE)[:, None, None] | (roots < positions)
    return units[used], np.nonzero(used)[0]
