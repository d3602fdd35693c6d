"""The best path through a clip's transcript, as words and phones with their frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from fewvox.arrays import Bools, Floats, Ints
from fewvox.hmm.scores import SILENCE, Scores
from fewvox.hmm.search import Path
from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.graphs import PAUSE, PHONE_START, AcousticModel, Mark, SearchGraph, word_spans
from fewvox.text.network import Arc
from fewvox.text.pronunciation import Word

ANY_SPEECH = Word("", (), noise=False)
BEAM = 50.0
# Silence gains this many nats on a plainly quiet frame. More would cut off the weak ends of words.
_QUIET_BONUS = 1.0
_SIDES: tuple[Literal["left", "right"], ...] = "left", "right"


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Segments that tile a clip. Each is a phone, a pause or speech that the transcript lacks."""

    edges: Ints
    """(segments + 1,), in frames."""
    phones: Ints
    """(segments,), as the `AcousticModel` numbers them."""
    words: Ints
    """(segments,): an index into `marks`, or -1 outside the words."""
    marks: tuple[Mark, ...]
    """Which word and variant each word on the path is."""
    scores: Floats
    """(segments,): the log score that each took, without what `Scores.pause` added or the cost of a gap."""
    gaps: tuple["Span", ...] = ()
    """Speech that the transcript lacks. The mark of each names the word that comes next."""

    def speech(self) -> Bools:
        """Which frames are not in a pause."""
        return np.repeat(self.phones != SILENCE, np.diff(self.edges))

    @property
    def gap_frames(self) -> int:
        """How long the gaps last, without the pauses in them."""
        return sum(int(self.speech()[gap.start : gap.stop].sum()) for gap in self.gaps)

    def word_edges(self) -> Ints:
        """(words, 2): each word's first frame and the frame after its last."""
        inside = np.flatnonzero(self.words >= 0)
        firsts, lasts = (np.searchsorted(self.words[inside], range(len(self.marks)), side) for side in _SIDES)
        return np.stack([self.edges[inside[firsts]], self.edges[inside[lasts - 1] + 1]], 1)


class Span(NamedTuple):
    """A word on a path."""

    mark: Mark
    start: int
    stop: int


def guided_scores(
    acoustic: AcousticModel, clip: Clip, bonus: float = _QUIET_BONUS, quiet: Bools | None = None
) -> Scores:
    """A clip's scores, with what its own noise level says about pauses. quiet: those frames, if they are known."""
    codebook = acoustic.model.codebook
    pause = bonus * (codebook.front_end.quiet(clip.features()) if quiet is None else quiet).astype(np.float32)
    scores = replace(clip.scores(codebook), pause=pause)
    return scores if clip.utterance.channel is None else _without_leak(acoustic, scores)


def _without_leak(acoustic: AcousticModel, scores: Scores) -> Scores:
    """On a speaker's own microphone, distant talk is someone else's. It replaces the least prototype, as silence."""
    leak, prototypes, values = scores.distant, scores.prototypes.copy(), scores.values.copy()
    heard = leak > values[:, 0, -1]
    prototypes[heard, 0, -1], values[heard, 0, -1] = acoustic.model.states.weights[SILENCE].argmax(), leak[heard]
    return replace(scores, prototypes=prototypes, values=values / np.maximum(leak, 1)[:, None, None])


def viterbi_align(
    acoustic: AcousticModel, clip: Clip, scores: Scores, gap_cost: float | None = None
) -> Segmentation | None:
    """None if the transcript has more phones than the clip has room for.

    gap_cost: lets unknown speech come before, between or after the words, for this many nats each time.
    """
    if len(clip.words) > clip.frames:  # Its graph could be of any size.
        return None
    said, count = (*clip.words, ANY_SPEECH), len(clip.words)
    compiled = acoustic.transcript(clip.words) if gap_cost is None else _with_gaps(acoustic, said, gap_cost)
    search = compiled.search(clip.frames, BEAM)
    search.advance(scores)
    if not (paths := search.ended()):
        return None
    labels, marks = paths[0].labels, compiled.marks_on(paths[0])
    spelled = [acoustic.spellings(said[mark.word])[mark.variant][0] for mark in marks]
    spoken = labels[labels <= PHONE_START] != PAUSE
    phones, words = np.full(len(spoken), SILENCE), np.full(len(spoken), -1)
    phones[spoken] = [phone for word in spelled for phone in word]
    words[spoken] = np.repeat([mark.word for mark in marks], [len(word) for word in spelled])
    edges = np.append(paths[0].frames[labels <= PHONE_START], clip.frames)
    taken = np.diff(np.append(paths[0].scores[labels <= PHONE_START], paths[0].score))
    taken -= ~spoken * np.add.reduceat(scores.pause, edges[:-1])
    fillers, gaps = np.flatnonzero(words == count), dict[int, Span]()
    words[fillers] = -1
    for segment, word in zip(fillers.tolist(), (np.maximum.accumulate(words)[fillers] + 1).tolist(), strict=True):
        if word not in gaps and segment:  # The search pays for a gap just before it.
            taken[segment - 1] += gap_cost
        start = gaps[word].start if word in gaps else int(edges[segment])
        gaps[word] = Span(Mark(word, 0, -1), start, int(edges[segment + 1]))
    return Segmentation(edges, phones, words, tuple(m for m in marks if m.word < count), taken, tuple(gaps.values()))


def _with_gaps(acoustic: AcousticModel, said: Sequence[Word], cost: float) -> SearchGraph:
    """All but the last of these words in order. The last may come any number of times at each word boundary."""
    count = len(said) - 1
    arcs = [Arc(index, index + 1, index) for index in range(count)]
    for index in range(count + 1):
        gap = count + 1 + index
        arcs += Arc(index, gap, count, -1, -cost), Arc(gap, gap, count), Arc(gap, index, -1)
    return acoustic.network(arcs, {count: 0.0}, said, mark_phones=True, merge=False)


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
