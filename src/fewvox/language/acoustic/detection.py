"""The speech detector and the endpointer: where the near talker speaks, and where an utterance ends."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fewvox import audio
from fewvox.arrays import Floats
from fewvox.codebooks.normalisation import Normalisation
from fewvox.dsp.filterbank import FRAME_SECONDS, RATE_HZ, USUAL
from fewvox.errors import InputError, SilenceError
from fewvox.formats.records import Interval
from fewvox.hmm.scores import SILENCE, UNKNOWN, Scores
from fewvox.language.acoustic.model import DEFAULT, ModelLike, SpeechModel, as_model
from fewvox.parallel import one_blas_thread

# Nats that turn the ratio of two likelihoods into the odds of speech. Chosen on held-out source speech in noise.
_SPEECH_PRIOR = 2.0
# Enough to hold the end of a command, whose level tells the near talker from the others.
_PREVIEW_CONTEXT_FRAMES = 80


class SpeechDetector:
    """Tells the near talker from silence, noise, music and distant talk, with the model's own network.

    The near talker is the loudest one. Distant talk counts as speech while there is nobody louder to compare it with.

    near_only: if false, distant talk always counts as speech, and so no weak syllable is ever taken for it.
    """

    def __init__(self, model: ModelLike = DEFAULT, *, near_only: bool = True) -> None:
        self.model, self.near_only = as_model(model), near_only
        self._densities = self.model.states.densities(np.array([UNKNOWN, SILENCE]))

    def background(self, scores: Scores) -> Floats:
        """(frames, 3): the scaled log densities of any speech, of silence or noise, and of distant talk."""
        outputs = self._densities.log_outputs(replace(scores, pause=np.zeros_like(scores.pause)))
        return np.column_stack([outputs, self.model.states.scale * np.log(self.near_only * scores.distant + 1e-30)])

    def from_background(self, background: Floats) -> Floats:
        """The probability of the near talker's speech in each frame."""
        speech, silence, distant = background.T / self.model.states.scale
        return np.asarray(0.5 + 0.5 * np.tanh((speech - np.logaddexp(silence, distant) + _SPEECH_PRIOR) / 2))

    @one_blas_thread
    def probabilities(self, samples: ArrayLike, rate: float) -> Floats:
        """The probability of speech in each 10 ms of a whole recording."""
        codebook = self.model.codebook
        try:
            frames = codebook.front_end.frames(audio.from_array(samples, rate, RATE_HZ))
        except SilenceError:
            return np.zeros(int(max(np.shape(samples)) / rate / FRAME_SECONDS), np.float32)
        return self.from_scores(codebook.scorer(Normalisation()).run([frames]))

    def from_scores(self, blocks: Iterable[Scores]) -> Floats:
        return np.concatenate([np.zeros(0, np.float32), *(self.from_background(self.background(s)) for s in blocks)])

    def utterances(self, samples: ArrayLike, rate: float, *, pause_seconds: float = 0.6) -> list[Interval]:
        """The stretches of speech in a whole recording, parted by pauses at least this long."""
        endpointer = Endpointer(pause_seconds)
        return [*endpointer.push(self.probabilities(samples, rate)), *endpointer.finish()]


class ScoreStream:
    """Turns blocks of samples at any rate into a model's scores, with little delay."""

    def __init__(self, model: SpeechModel, rate: float, speaker: Normalisation | None = None, *, hops: int = 1) -> None:
        self._audio, self._analyser = audio.Stream(rate, RATE_HZ), model.codebook.front_end.analyser()
        self.scorer = model.codebook.scorer(speaker or Normalisation(), live=True, hops=hops)
        self._codebook, self._finished = model.codebook, False
        self._unframed, self._powers, self._forgotten = np.zeros(0, np.float32), list[float](), 0
        self._frames, self._first_frame = np.zeros((0, model.codebook.front_end.width), np.float32), 0
        self._scored, self._hop = 0, hops * model.codebook.stream_hop

    @property
    def due_seconds(self) -> float:
        """The time in the stream up to which audio must be pushed before more scores come."""
        frames = self._scored + self._hop + self._codebook.context[1]
        return (frames * USUAL.step + (USUAL.window - USUAL.step) // 2) / RATE_HZ

    @one_blas_thread
    def push(self, samples: ArrayLike | bytes) -> list[Scores]:
        if self._finished:
            raise InputError("This stream has been finished. Start another.")
        dropped = max(self._scored - _PREVIEW_CONTEXT_FRAMES - self._first_frame, 0)
        self._frames, self._first_frame = self._frames[dropped:], self._first_frame + dropped
        self._frames = np.concatenate([self._frames, frames := self._analysed(self._audio.push(samples))])
        blocks = self.scorer.push(frames)
        self._scored += sum(map(len, blocks))
        return blocks

    @one_blas_thread
    def finish(self) -> list[Scores]:
        if self._finished:
            return []
        self._finished = True
        return list(self.scorer.run([self._analysed(self._audio.flush()), self._analyser.finish()]))

    def preview(self, frame: int) -> Scores | None:
        """Provisional scores of the look-ahead after a block of the last push, which ended at this frame.

        They lack the look-ahead of their own. None if the stream has ended.
        """
        if self._finished:
            return None
        at, ahead = frame - self._first_frame, self._codebook.context[1]
        window = self._frames[max(at - _PREVIEW_CONTEXT_FRAMES, 0) : at + ahead]
        return self._codebook.score(window, self._codebook.front_end.updated(Normalisation(), window))[-ahead:]

    def levels_db(self, first: int, stop: int) -> Floats:
        """The level of each of these frames, counted from the stream's start."""
        powers = np.array(self._powers[first - self._forgotten : stop - self._forgotten])
        return np.asarray(10 * np.log10(powers + 1e-20))

    def forget(self, frame: int) -> None:
        """Drop the levels of the frames before this one."""
        del self._powers[: max(frame - self._forgotten, 0)]
        self._forgotten = max(frame, self._forgotten)

    def _analysed(self, samples: Floats) -> Floats:
        joined = np.concatenate([self._unframed, samples])
        whole = len(joined) // USUAL.step * USUAL.step
        self._powers += joined[:whole].reshape(-1, USUAL.step).var(1).tolist() if whole else []
        self._unframed = joined[whole:]
        return self._analyser.push(samples)


@dataclass
class Endpointer:
    """Finds utterances in the probabilities of speech, which it takes in blocks of any size.

    pause_seconds: a pause this long ends an utterance.
    least_seconds: anything with less speech than this is a click, and is dropped.
    longest_seconds: speech that never pauses is cut at this length, so that memory is bounded.
    """

    pause_seconds: float = 0.6
    least_seconds: float = 0.08
    longest_seconds: float = 60.0

    def __post_init__(self) -> None:
        if not (self.pause_seconds >= FRAME_SECONDS and 0 <= self.least_seconds < self.longest_seconds):
            raise InputError("An endpoint needs a pause of 0.01 s or more, and a longest utterance above the least.")
        self.frames = 0
        """How many frames have been pushed."""
        self.start: int | None = None
        """The first frame of the utterance that is under way, if one is."""
        self._stop = self._spoken = 0
        self._sum = 0.0

    @property
    def speaking(self) -> bool:
        """Whether an utterance is under way, and already more than a click."""
        return self.start is not None and self._spoken >= round(self.least_seconds / FRAME_SECONDS)

    def push(self, probabilities: ArrayLike) -> list[Interval]:
        """The utterances that ended in these frames. The confidence of each is the mean over its frames of speech."""
        return list(self._ended(np.asarray(probabilities, float).tolist()))

    def finish(self) -> list[Interval]:
        """End the utterance that is under way, if any."""
        start, stop = round((self.start or 0) * FRAME_SECONDS, 6), round(self._stop * FRAME_SECONDS, 6)
        ended = [Interval(start, stop, "speech", self._sum / self._spoken)] if self.speaking else []
        self.start, self._spoken, self._sum = None, 0, 0.0
        return ended

    def _ended(self, probabilities: list[float]) -> Iterator[Interval]:
        pause, longest = round(self.pause_seconds / FRAME_SECONDS), self.longest_seconds / FRAME_SECONDS
        for probability in probabilities:
            self.frames += 1
            if probability > 0.5:
                self.start = self.frames - 1 if self.start is None else self.start
                self._stop, self._spoken, self._sum = self.frames, self._spoken + 1, self._sum + probability
            if self.start is not None and (self.frames - self._stop >= pause or self.frames - self.start >= longest):
                yield from self.finish()
