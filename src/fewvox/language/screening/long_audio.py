"""Cutting a long recording into short clips, leaving out untranscribed speech and unspoken text.

First the audio is recognized with a bigram of its own transcript, which binds it to no position in the text. The
longest common subsequence of the two then gives anchors, so a repeated sentence is placed by all that surrounds it.
Between anchors the text is aligned in order, on a graph that may skip words or pass through unknown speech.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from fewvox import progress
from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.formats.annotations.stretches import Stretch, overlaps
from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.graphs import AcousticModel, Mark, SearchGraph
from fewvox.language.acoustic.viterbi import ANY_SPEECH, Span, guided_scores, spans
from fewvox.parallel import ordered_map
from fewvox.pauses import cut_at_pauses
from fewvox.text.kneser_ney import estimate_ngrams
from fewvox.text.network import Arc, each_arc
from fewvox.text.pronunciation import Word

_ANY_SOUND = Word("", (), noise=True)
# Up to this length the graph with skips is searched whole, with no anchors.
_ANCHORLESS_FRAMES = 6000
_DECODE_FRAMES = 30_000
_BLOCK_FRAMES = 3000
_BIGRAM_WEIGHT = 1.5
# An anchor is a word boundary with this many phones rightly recognized on each side.
_ANCHOR_PHONES = 10
_ANCHOR_SPACING_FRAMES = 1500
# Nats for leaving the text, for coming back to it, and for each word skipped meanwhile. A mumbled word costs less
# than the first two together, and a second of the wrong speech costs more.
_LEAVE, _RETURN, _SKIP = -35.0, -35.0, -0.02
# Text that runs this far ahead of the fastest speech is skipped, and gets an anchor as soon as it is recognized again.
_SPARE_WORDS, _LEAST_WORD_FRAMES = 200, 10
_PART_FRAMES = 1500
# A part keeps this much of the pause at each end.
_MARGIN_FRAMES = 50
_LEAST_GAP_FRAMES = 30


class _Segment(NamedTuple):
    """The audio and the text between two anchors."""

    clip: Clip
    first_word: int
    found: Sequence[Span] = ()

    def is_whole(self) -> bool:
        return [span.mark.word - self.first_word for span in self.found] == list(range(len(self.clip.words)))


class Unspoken(NamedTuple):
    """A run of the transcript's words that was not found."""

    words: range
    span: tuple[float, float]
    """The time between the words that were found on either side, in seconds of the recording."""


@dataclass(frozen=True)
class Cutting:
    parts: tuple[Clip, ...]
    gaps: tuple[tuple[float, float], ...]
    """Untranscribed speech, in seconds of the recording."""
    gap_seconds: float
    """How long that speech lasts, without its pauses."""
    unspoken: tuple[Unspoken, ...]
    segments: tuple[_Segment, ...]


def cut(acoustic: AcousticModel, clip: Clip, executor: Executor, earlier: Cutting | None = None) -> Cutting:
    """With an `earlier` cutting, only the segments where it left something out are searched again."""
    if earlier:
        segments = list(earlier.segments)
    else:
        corners = [(0, 0), *_anchors(acoustic, clip, executor), (clip.frames, len(clip.words))]
        segments = [_Segment(clip.part(a, b, clip.words[i:j]), i) for (a, i), (b, j) in pairwise(corners)]
    unsettled = [index for index, segment in enumerate(segments) if not segment.is_whole()]
    aligned = ordered_map(executor, partial(_align_with_skips, acoustic), [segments[index] for index in unsettled])
    for index, spans_found in zip(unsettled, progress.track(aligned, "Finding the text", len(unsettled)), strict=True):
        segments[index] = segments[index]._replace(found=spans_found)
    found = [span for segment in segments for span in segment.found]
    # A run is words in a row of both the text and the audio, or else unknown speech.
    offsets = [span.mark.word - index if span.mark.word >= 0 else None for index, span in enumerate(found)]
    parts, gaps, gap_frames, stop = list[Clip](), [], 0, 0
    for offset, run in groupby(offsets):
        first, stop = stop, stop + len(list(run))
        if offset is not None:
            parts += (clip.part(a, b, clip.words[words]) for a, b, words in _parts(clip, found, first, stop))
        elif (frames := sum(span.stop - span.start for span in found[first:stop])) >= _LEAST_GAP_FRAMES:
            gap_frames += frames
            gaps.append(clip.span(found[first].start, found[stop - 1].stop))
    ends = Span(Mark(-1, 0, -1), 0, 0), Span(Mark(len(clip.words), 0, -1), clip.frames, clip.frames)
    said = pairwise([ends[0], *(span for span in found if span.mark.word >= 0), ends[1]])
    runs = (Unspoken(range(a.mark.word + 1, b.mark.word), clip.span(a.stop, b.start)) for a, b in said)
    unspoken = tuple(run for run in runs if run.words)
    return Cutting(tuple(parts), tuple(gaps), gap_frames * FRAME_SECONDS, unspoken, tuple(segments))


def cut_at_kept_words(clip: Clip, pronounce: Callable[[str], tuple[Word, ...]]) -> Cutting:
    """A long clip whose words already have times, in parts that each carry their own kept words and phones."""
    utterance = clip.utterance
    kept, found = Stretch(utterance.words, utterance.phones), list[Span]()
    for index, word in enumerate(kept.words):
        start, stop = (round((time - clip.start) / FRAME_SECONDS) for time in (word.start, word.end))
        if min(stop, clip.frames) > max(start, 0):
            found.append(Span(Mark(index, 0, -1), max(start, 0), min(stop, clip.frames)))
    # A long gap may hold speech that nobody transcribed, which must not be learned as silence.
    breaks = [
        index for index in range(1, len(found)) if found[index].start - found[index - 1].stop > 2 * _MARGIN_FRAMES
    ]
    parts = []
    for run in pairwise([0, *breaks, len(found)]):
        for first, stop, words in _parts(clip, found, *run):
            own = kept.words[words]
            phones = kept.within(own[0].start, own[-1].end).phones
            edits = tuple(edit for edit in utterance.edits if overlaps([edit], own[0].start, own[-1].end))
            text = " ".join(word.label for word in own)
            narrowed = replace(utterance, text=text, words=own, phones=phones, edits=edits, aligned_text=None)
            parts.append(replace(clip.part(first, stop, pronounce(text)), utterance=narrowed))
    return Cutting(tuple(parts), (), 0.0, (), ())


def _anchors(acoustic: AcousticModel, clip: Clip, executor: Executor) -> Iterator[tuple[int, int]]:
    """Frames at which words surely start, with those words' numbers."""
    if clip.frames <= _ANCHORLESS_FRAMES and len(_reachable_words(clip)) == len(clip.words):
        return
    numbers: dict[object, int] = {}
    text = [numbers.setdefault(tuple(sorted(v.phones for v in w.pronunciations))[:1], len(numbers)) for w in clip.words]
    words = dict(zip(text, clip.words, strict=True)) | {len(numbers): ANY_SPEECH}
    network = estimate_ngrams([list(map(str, text))], 2, vocabulary=map(str, words)).network()
    arcs = each_arc(network.source, network.target, network.word, network.tag, _BIGRAM_WEIGHT * network.log_weight)
    # The recording is decoded in pieces, each of which may end anywhere in the text.
    tokens = list(map(int, network.words))
    compiled = acoustic.network(arcs, dict.fromkeys(range(network.node_count), 0.0), [words[token] for token in tokens])
    clip.score(acoustic.model.codebook, executor)
    pieces = clip.pieces(_DECODE_FRAMES)
    decoded = ordered_map(executor, partial(_search, acoustic, compiled, 25.0, 600), pieces)
    recognized = list(chain.from_iterable(progress.track(decoded, "Listening for the text", len(pieces))))
    lengths = np.cumsum([0, *(len(word.pronunciations[0].phones) if word.pronunciations else 0 for word in clip.words)])
    last_frame = last_word = 0
    for at, word, size in Indel.opcodes([tokens[span.mark.word] for span in recognized], text).as_matching_blocks():
        for step in range(1, size):
            frame = (recognized[at + step - 1].stop + recognized[at + step].start) // 2
            sure = min(lengths[word + step] - lengths[word], lengths[word + size] - lengths[word + step])
            due = frame - last_frame >= _ANCHOR_SPACING_FRAMES or word + step - last_word > _SPARE_WORDS
            if sure >= _ANCHOR_PHONES and due:
                last_frame, last_word = frame, word + step
                yield last_frame, last_word


def _reachable_words(clip: Clip) -> list[int]:
    """The words that could be said from either end of the text. Given a whole book, a chapter needs no others."""
    most = _SPARE_WORDS + clip.frames // _LEAST_WORD_FRAMES
    return [*range(min(most, len(clip.words))), *range(max(most, len(clip.words) - most), len(clip.words))]


def _align_with_skips(acoustic: AcousticModel, segment: _Segment) -> list[Span]:
    """The words found in a segment, numbered as in the whole text, and unknown speech as the word -1."""
    reached = _reachable_words(segment.clip)
    count = len(reached)
    arcs = [Arc(index, index + 1, index) for index in range(count)]
    for index in range(count + 1):
        filler = count + 1 + index
        arcs += (
            Arc(index, filler, count + 1, -1, _LEAVE),
            Arc(filler, filler, count),
            Arc(filler, index, -1, -1, _RETURN),
        )
        if index < count:
            arcs.append(Arc(filler, filler + 1, -1, -1, _SKIP))
    words = [*(segment.clip.words[index] for index in reached), ANY_SPEECH, _ANY_SOUND]
    numbers = [*(segment.first_word + index for index in reached), -1, -1]
    compiled = acoustic.network(arcs, {count: 0.0, 2 * count + 1: _RETURN}, words)
    # Any word may be the one at which the text comes back, so each needs its share of the search.
    search = partial(_search, acoustic, compiled, 30 - _LEAVE - _RETURN, max(3000, 30 * count))
    found = search(segment.clip)
    # A quiet reply or a sung word may have been taken for background.
    if _words_among(found, count) < count and acoustic.model.codebook.front_end.has_background:
        found = max(found, search(segment.clip.foregrounded()), key=partial(_words_among, count=count))
    return [span._replace(mark=span.mark._replace(word=numbers[span.mark.word])) for span in found]


def _words_among(found: Sequence[Span], count: int) -> int:
    return sum(span.mark.word < count for span in found)


def _search(acoustic: AcousticModel, compiled: SearchGraph, beam: float, max_active: int, clip: Clip) -> list[Span]:
    """The best path's words, in frames of the whole utterance."""
    search = compiled.search(clip.frames, beam, max_active)
    for start, stop in pairwise(np.linspace(0, clip.frames, 2 + clip.frames // _BLOCK_FRAMES, dtype=int).tolist()):
        search.advance(guided_scores(acoustic, clip.part(start, stop, ())))
    found = (span for path in search.ended() for span in spans(compiled, path, clip.frames))
    return [Span(mark, clip.first + start, clip.first + stop) for mark, start, stop in found]


def _parts(clip: Clip, found: Sequence[Span], first: int, stop: int) -> Iterator[tuple[int, int, slice]]:
    """The run found[first:stop], cut at its longest pauses: each part's first frame, its end and its words."""
    run = found[first:stop]
    for a, b in cut_at_pauses([span.start for span in run], [span.stop for span in run], _PART_FRAMES):
        head, end = first + a, first + b
        begin = found[head].start
        earliest = (found[head - 1].stop + begin) // 2 if head else 0
        latest = (found[end - 1].stop + found[end].start) // 2 if end < len(found) else clip.frames
        words = slice(found[head].mark.word, found[end - 1].mark.word + 1)
        yield max(earliest, begin - _MARGIN_FRAMES), min(latest, found[end - 1].stop + _MARGIN_FRAMES), words
