"""The evidence that says whether a path through a grammar is what was said.

Each phone is compared with the background: any speech, or none, whichever explains a frame better. What the phone
gains over that is set against the room for gain, which is what the frame's best prototype would gain. Noise shrinks
both. A wrong word shows as a short stretch of loss, a missing one as squeezed phones, and one too many as speech in
a pause, so most features describe the worst place and do not fade as a sentence grows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.hmm.scores import SILENCE, Scores
from fewvox.hmm.search import Path
from fewvox.language.acoustic.detection import SpeechDetector
from fewvox.language.acoustic.graphs import PAUSE, PHONE_START, WORD_START, AcousticModel
from fewvox.language.acoustic.viterbi import chain_units
from fewvox.language.recognition.edits import WORST_GAIN, edit_gains

# A runner-up further behind than this is as good as none.
WIDEST_MARGIN = 30.0
# Speech within so many frames of the words may belong to the same sentence.
ADJACENT_FRAMES = 20
INNER_SPEECH = -6
"""The place in `sentence_evidence` of the most frames of speech in a pause between words, as log(1 + frames)."""
_EDITED_WORDS, _SHORT_WORD_PHONES = 40, 2
# Talk that stays so many decibels under the peak starts to seem another talker's, and wholly does. A pause that holds
# it then gains this many nats a frame, so that a grammar's optional words are not found in it. Chosen on Slovenian and
# English sentences with optional endings, with and without another talker.
_FAINT_DB, _FAINT_GAIN = (4.0, 10.0), 0.6
# A word that a sentence might lack costs this much a frame in faint talk.
_FAINT_COST = 2.0
_DISTANT_COST, _DISTANT_GAIN = 0.5, 1.0


@dataclass(frozen=True, eq=False)
class Frames:
    """What is known of each frame of an utterance apart from the grammar."""

    scores: Scores
    background: Floats
    """The log density of any speech or of silence, whichever is greater."""
    speech: Floats
    """The detector's probability."""
    speech_before: Floats | None = None
    """In a stream, that of the frames just before the first word, which then stand for all that came before."""

    def __len__(self) -> int:
        return len(self.speech)

    def __getitem__(self, frames: slice) -> "Frames":
        return Frames(self.scores[frames], self.background[frames], self.speech[frames])

    @property
    def nearness(self) -> Floats:
        """From 1, down to 0 where all sound is too faint to be part of the near talker's sentence."""
        return np.asarray(np.interp(self.scores.faintness, _FAINT_DB, (1, 0)))

    @classmethod
    def of(cls, scores: Scores, detector: SpeechDetector, filler_cost: float, *, skip_others: bool = False) -> "Frames":
        """filler_cost: a pause may hold any speech at this cost in nats a frame.

        skip_others: it gains from holding talk that is faint or distant.
        """
        densities = detector.background(scores)
        speech, silence, distant = densities.T
        filler = speech - filler_cost
        if skip_others:
            faint = speech - np.interp(scores.faintness, _FAINT_DB, (filler_cost, -_FAINT_GAIN))
            # Weak syllables of the near talker may seem distant, so distance gives only so much.
            filler = np.maximum(faint, np.minimum(distant - _DISTANT_COST, speech + _DISTANT_GAIN))
        scores = replace(scores, pause=np.maximum(filler - silence, 0).astype(np.float32))
        return cls(scores, np.maximum(speech, silence), detector.from_background(densities))

    @classmethod
    def joined(cls, blocks: Sequence["Frames"]) -> "Frames":
        scores, background, speech = zip(*((b.scores, b.background, b.speech) for b in blocks), strict=True)
        return cls(Scores.joined(scores), np.concatenate(background), np.concatenate(speech))


@dataclass(frozen=True, eq=False)
class _Segments:
    """A path's phones and pauses. Where phones are not marked, a word is one segment."""

    labels: Ints
    edges: Ints
    frames: Ints
    gains: Floats
    rooms: Floats
    speech: Floats

    @classmethod
    def of(cls, path: Path, heard: Frames) -> "_Segments":
        timed = path.labels <= PHONE_START
        edges = np.append(path.frames[timed], len(heard.speech))
        rooms = -np.add.reduceat(heard.background.astype(float), edges[:-1])
        gains = np.diff(np.append(path.scores[timed], path.score)) + rooms
        return cls(path.labels[timed], edges, np.diff(edges), gains, rooms, np.add.reduceat(heard.speech, edges[:-1]))


def keyword_evidence(path: Path, heard: Frames, shortest_phone: int) -> Floats:
    """How well a path's phones fit, whatever is said around them."""
    return _fit_evidence(_Segments.of(path, heard), shortest_phone)


def sentence_evidence(
    acoustic: AcousticModel, path: Path, phones: Sequence[int], margin: float, heard: Frames
) -> Floats:
    """The features of a path through these phones. margin: its lead over the best path with another meaning."""
    segments = _Segments.of(path, heard)
    first, last = np.flatnonzero(segments.labels != PAUSE)[[0, -1]]
    start, stop, speech = segments.edges[first], segments.edges[last + 1], heard.speech * heard.nearness
    before = speech[:start] if heard.speech_before is None else heard.speech_before
    inner = np.flatnonzero(segments.labels[first:last] == PAUSE) + first
    left_out = [
        segments.speech[inner].max(initial=0),
        segments.frames[inner].max(initial=0),
        before[-ADJACENT_FRAMES:].sum(),
        speech[stop : stop + ADJACENT_FRAMES].sum(),
        before.sum() + speech[stop:].sum(),
    ]
    fit = _fit_evidence(segments, 2 * acoustic.model.tree.positions)
    edits = _edit_gains(acoustic, segments, phones, heard, fit[2])
    return np.concatenate([fit, np.arcsinh(edits / 4), np.log1p([*left_out, np.clip(margin, 0, WIDEST_MARGIN)])])


def _fit_evidence(segments: _Segments, shortest_phone: int) -> Floats:
    spoken = segments.labels != PAUSE
    frames, gains, rooms = segments.frames[spoken], segments.gains[spoken], segments.rooms[spoken]
    words = np.flatnonzero(segments.labels[spoken] == WORD_START)
    word_gains, word_frames = np.add.reduceat(gains, words), np.add.reduceat(frames, words)
    fit, usual = gains.sum() / max(rooms.sum(), 1), np.median(frames)
    return np.array(
        [
            # The whole.
            gains.sum() / frames.sum(),
            rooms.sum() / frames.sum(),
            np.clip(fit, -2, 1),
            segments.speech[spoken].sum() / frames.sum(),
            math.log(len(frames)),
            math.log(frames.mean()),
            # Its worst places.
            *((_sums(gains, width) / _sums(frames, width)).min() for width in (1, 2, 4)),
            *(math.log1p(_worst_run(gains - share * rooms)) for share in (0, 0.3, 0.7 * max(fit, 0))),
            (word_gains / word_frames).min(),
            np.arcsinh(word_gains.min()),
            # Phones that were squeezed in, or stretched over something else.
            np.mean(frames <= shortest_phone),
            math.log(_sums(frames, 3).min() / min(len(frames), 3) / usual),
            math.log(frames.max() / usual),
            np.arcsinh(gains[frames.argmax()]),
        ]
    )


def word_evidence(path: Path, heard: Frames) -> Floats:
    """The features of each word of a path whose phones are not marked: (words, 4)."""
    segments = _Segments.of(path, heard)
    rates = np.column_stack([segments.gains, segments.rooms, segments.speech]) / segments.frames[:, None]
    return np.column_stack([rates, np.log(segments.frames)]).compress(segments.labels != PAUSE, 0)


def _edit_gains(
    acoustic: AcousticModel, segments: _Segments, phones: Sequence[int], heard: Frames, fit: float
) -> Floats:
    """With a wildcard that fits as well as the sentence does on the whole, and with one that fits a third as well."""
    sequence = np.full(len(segments.labels), SILENCE)
    sequence[segments.labels != PAUSE] = phones
    # The cost is words times frames, so a very long utterance is tried only around its worst word.
    starts = np.append(np.flatnonzero(segments.labels <= WORD_START), len(sequence))
    is_word = segments.labels[starts[:-1]] == WORD_START
    worst = int(np.where(is_word, np.add.reduceat(segments.gains, starts[:-1]), np.inf).argmin())
    near = slice(max(worst - _EDITED_WORDS, 0), worst + _EDITED_WORDS)
    starts, is_word = starts[near.start : near.stop + 1], is_word[near]
    frames = slice(segments.edges[starts[0]], segments.edges[starts[-1]])
    units, owners = chain_units(acoustic, sequence[starts[0] : starts[-1]])
    states, columns = np.unique(acoustic.table.ravel()[units], return_inverse=True)
    table = acoustic.model.states.densities(states).log_outputs(heard.scores[frames])
    edges = np.searchsorted(owners, starts - starts[0])
    words = np.column_stack([edges[:-1], edges[1:]])[is_word]
    wildcards = (1 - np.clip([[fit], [fit / 3]], 0, 1)) * heard.background[frames]
    wildcards -= _FAINT_COST * (1 - heard.nearness[frames])
    close, loose = (edit_gains(table, columns, words, wildcard) for wildcard in wildcards)
    # Short words are often slurred, so that they fit badly though they were said. They get features of their own.
    short, others = np.diff(starts)[is_word] <= _SHORT_WORD_PHONES, np.array([close[0], close[2], loose[2]])
    by_length = (others.max(1, initial=WORST_GAIN, where=chosen) for chosen in (short, ~short))
    return np.concatenate([[close[1].max(), loose[1].max()], *by_length])


def _sums(values: Floats, width: int) -> Floats:
    """Of every `width` values in a row, or of all if there are fewer."""
    return np.convolve(values, np.ones(min(width, len(values))), "valid")


def _worst_run(gains: Floats) -> float:
    """The greatest loss over any run."""
    totals = np.append(0, np.cumsum(gains))
    return float((np.maximum.accumulate(totals) - totals).max())
