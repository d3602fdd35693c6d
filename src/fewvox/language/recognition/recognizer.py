"""The recognizer, for whole utterances and for streams."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fewvox import audio
from fewvox.codebooks.normalisation import Normalisation
from fewvox.devices import Device, open_microphone
from fewvox.dsp.filterbank import FRAME_SECONDS, RATE_HZ
from fewvox.errors import InputError, SilenceError
from fewvox.files import PathLike
from fewvox.hmm.scores import Scores
from fewvox.language.acoustic.graphs import Decoder, SearchGraph
from fewvox.language.acoustic.model import ModelLike, as_model
from fewvox.language.recognition.decoding import (
    LEAST_SPEECH_FRAMES,
    SEARCH_SETTINGS,
    PhoneLoop,
    Recognition,
    compile_grammar,
    interpret,
)
from fewvox.language.recognition.grammar import Grammar
from fewvox.parallel import one_blas_thread

# Under this confidence a result is no match.
THRESHOLD = 0.5
MAX_ALTERNATIVES = 50
# An utterance ends after a pause of so many frames, if a complete path leads the incomplete ones by so many nats: soon
# if nothing else can follow, later if something could, and in the end whatever the grammar says.
_ENDINGS = ((14, 20.0), (40, -6.0))
_LONG_PAUSE_FRAMES = 70
# Speech that never pauses is cut, so that a stream's memory is bounded.
_LONGEST_FRAMES = 6000
_KEPT_BEFORE_SPEECH = 30
_BACKLOG_SECONDS = 5.0


class Recognizer:
    """A model and a grammar, compiled together. One recognizer serves any number of threads and streams.

    grammar: a `Grammar`, or a list of words and phrases for the model to pronounce as it was adapted to.
    reject: give no match for speech outside the grammar, noise and silence. Otherwise always pick something.
    alternatives: the length of the n-best list.
    """

    def __init__(
        self,
        model: ModelLike,
        grammar: Grammar | Iterable[str],
        *,
        reject: bool = True,
        alternatives: int = 1,
        encoder: PathLike | None = None,
    ) -> None:
        if not 1 <= alternatives <= MAX_ALTERNATIVES:
            raise InputError(f"The number of alternatives must be between 1 and {MAX_ALTERNATIVES}.")
        self.model, self.reject, self.alternatives = as_model(model, encoder), reject, alternatives
        self.grammar = grammar if isinstance(grammar, Grammar) else Grammar.from_words(grammar, self.model.pronouncer)
        self.compiled = compile_grammar(self.model, self.grammar, SEARCH_SETTINGS[self.grammar.form])

    def __repr__(self) -> str:
        return f"<Recognizer of {self.grammar!r} with {self.model!r}>"

    @one_blas_thread
    def recognize(self, samples: ArrayLike, rate: float, *, speaker: Normalisation | None = None) -> Recognition:
        """One whole utterance. `speaker` is what a stream has learned of the voice, if anything."""
        scorer = self.model.codebook.scorer(speaker or Normalisation())
        try:
            frames = self.model.codebook.front_end.frames(audio.from_array(samples, rate, RATE_HZ))
        except SilenceError:
            return Recognition()
        return self.decode(scorer.run([frames]), len(frames))

    def stream(self, rate: float, *, speaker: Normalisation | None = None) -> "RecognitionStream":
        """A stream of audio at `rate`, in which utterances are found by their pauses."""
        return RecognitionStream(self, rate, speaker or Normalisation())

    def listen(self, device: Device = None, *, speaker: Normalisation | None = None) -> Iterator[Recognition]:
        """Each utterance that the microphone hears, for as long as results are asked for."""
        self.recognize(np.sin(np.arange(RATE_HZ)), RATE_HZ)  # Compiling would lose the first words.
        with open_microphone(device, backlog_seconds=_BACKLOG_SECONDS) as microphone:
            yield from self.stream(microphone.rate, speaker=speaker).listen(microphone)

    def decode(self, blocks: Iterable[Scores], frames: int, start: float = 0.0) -> Recognition:
        """An utterance from its `frames` frames of scores."""
        search, free = self.searches(frames)
        for scores in blocks:
            search.advance(scores)
            free.advance(scores)
        return self.conclude(search, free, start)

    def searches(self, frames: int | None = None) -> tuple[Decoder, PhoneLoop]:
        tuning = SEARCH_SETTINGS[self.grammar.form]
        # The confidence of a sentence needs its runner-up, which may follow a homophone.
        alternatives = max(self.alternatives, 3 if self.grammar.closed else 1)
        return self.compiled.search(frames, tuning.beam, tuning.max_active, alternatives), PhoneLoop(self._free)

    def conclude(self, search: Decoder, free: PhoneLoop, start: float) -> Recognition:
        result = interpret(
            self.model,
            self.grammar,
            self.compiled,
            search.ended(),
            np.array(free.totals),
            start,
            forced=not self.reject,
        )
        result = replace(result, alternatives=result.alternatives[: self.alternatives])
        unheard = free.speech_frames < LEAST_SPEECH_FRAMES or (self.grammar.closed and result.confidence < THRESHOLD)
        if self.reject and unheard:
            return Recognition(confidence=min(result.confidence, THRESHOLD), alternatives=result.alternatives)
        return result

    @cached_property
    def _free(self) -> SearchGraph:
        return PhoneLoop.compile(self.model)


class RecognitionStream:
    """Takes audio in blocks of any size, and gives each utterance's result soon after it ends."""

    def __init__(self, recognizer: Recognizer, rate: float, speaker: Normalisation) -> None:
        self._recognizer, codebook = recognizer, recognizer.model.codebook
        self._audio, self._bank = audio.Stream(rate, RATE_HZ), codebook.front_end.analyser()
        self._scorer = codebook.scorer(speaker, live=True)
        self._held: list[Scores] = []
        self._first_frame, self._finished = 0, False
        self._restart(0)

    def __repr__(self) -> str:
        seconds = (self._first_frame + self._search.search.frames) * FRAME_SECONDS
        return f"<RecognitionStream of {self._recognizer.grammar!r}, at {seconds:.2f} s>"

    @property
    def speaker(self) -> Normalisation:
        """What has been learned of the voice and microphone, to pass to a later stream."""
        return self._scorer.normalisation

    @one_blas_thread
    def push(self, samples: ArrayLike) -> list[Recognition]:
        """The utterances that ended in these samples. One that matched nothing is given too, and is false."""
        if self._finished:
            raise InputError("This stream has been finished. Start another with `Recognizer.stream`.")
        return list(self._consume(self._scorer.push(self._bank.push(self._audio.push(samples)))))

    @one_blas_thread
    def finish(self) -> list[Recognition]:
        """End the stream, and give any utterance that was still open."""
        if self._finished:
            return []
        self._finished = True
        frames = np.concatenate([self._bank.push(self._audio.flush()), self._bank.finish()])
        results = list(self._consume(self._scorer.run([frames])))
        return [*results, self._conclude()] if self._free.speech_frames >= LEAST_SPEECH_FRAMES else results

    def listen(self, blocks: Iterable[ArrayLike]) -> Iterator[Recognition]:
        """Push every block and then finish, giving results as they come."""
        for block in blocks:
            yield from self.push(block)
        yield from self.finish()

    def set_grammar(self, grammar: Grammar | Iterable[str]) -> None:
        """Listen for something else. An utterance that is under way is heard again with the new grammar."""
        old = self._recognizer
        self._recognizer = Recognizer(old.model, grammar, reject=old.reject, alternatives=old.alternatives)
        self._restart(len(self._held))

    def _consume(self, blocks: Iterable[Scores]) -> Iterator[Recognition]:
        for scores in blocks:
            self._held.append(scores)
            self._search.advance(scores)
            self._free.advance(scores)
            pause = self._free.pause_frames
            if self._free.speech_frames < LEAST_SPEECH_FRAMES:
                if pause >= _LONG_PAUSE_FRAMES or self._search.search.frames >= _LONGEST_FRAMES:
                    self._restart(-(-_KEPT_BEFORE_SPEECH // len(scores)))
            elif (result := self._ending(pause)) is not None:
                yield result
                self._restart(pause // len(scores))

    def _ending(self, pause: int) -> Recognition | None:
        """The utterance's result, if this pause ends it."""
        if pause >= _LONG_PAUSE_FRAMES or self._search.search.frames >= _LONGEST_FRAMES:
            return self._conclude()
        waited = [lead for frames, lead in _ENDINGS if pause >= frames and self._recognizer.grammar.closed]
        if not waited or self._search.search.lead_of_ending(self._recognizer.model.tree.positions) <= min(waited):
            return None
        # Other talk is not cut at its short pauses, since some of the pieces would pass for commands.
        return self._conclude() or None

    def _conclude(self) -> Recognition:
        start = self._first_frame * FRAME_SECONDS
        if self._search.ended():
            return self._recognizer.conclude(self._search, self._free, start)
        # Every complete path fell out of the beam. Now that the length is known, a search cannot lose them all.
        return self._recognizer.decode(self._held, self._search.search.frames, start)

    def _restart(self, kept: int) -> None:
        """Begin a new utterance with the last `kept` blocks of the old."""
        dropped = max(len(self._held) - kept, 0)
        self._first_frame += sum(map(len, self._held[:dropped]))
        self._held = self._held[dropped:]
        self._search, self._free = self._recognizer.searches()
        for scores in self._held:
            self._search.advance(scores)
            self._free.advance(scores)
