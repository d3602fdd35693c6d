"""The recognizer: a model and a grammar, compiled together."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fewvox import audio
from fewvox.arrays import Floats
from fewvox.codebooks.normalisation import Normalisation
from fewvox.devices import Device, open_microphone, queued
from fewvox.dsp.filterbank import FRAME_SECONDS, RATE_HZ
from fewvox.errors import InputError, SilenceError
from fewvox.files import PathLike
from fewvox.formats.records import Interval
from fewvox.hmm.scores import Scores
from fewvox.hmm.search import Path
from fewvox.language.acoustic.detection import Endpointer, SpeechDetector
from fewvox.language.acoustic.graphs import Decoder, word_spans
from fewvox.language.acoustic.model import ModelLike, as_model, calibration_of
from fewvox.language.recognition.confidence import WIDEST_MARGIN, Frames, sentence_evidence, word_evidence
from fewvox.language.recognition.decoding import compile_grammar, search_settings
from fewvox.language.recognition.endpoints import Endpoints
from fewvox.language.recognition.grammar import WILDCARD_WORD, Grammar
from fewvox.language.recognition.keywords import KeywordSpotter
from fewvox.language.recognition.readings import Reading, read
from fewvox.language.recognition.results import Hypothesis, Recognition
from fewvox.language.recognition.wildcards import merge_wildcards, widen_wildcards, without_wildcards
from fewvox.parallel import one_blas_thread

if TYPE_CHECKING:
    from fewvox.language.recognition.stream import RecognitionStream

THRESHOLD = 0.5
MAX_ALTERNATIVES = 50
_BACKLOG_SECONDS = 5.0


class Recognizer:
    """A model and a grammar, compiled together. One recognizer serves any number of threads and streams.

    grammar: a `Grammar`, or a list of words and phrases for the model to pronounce as it was adapted to.
    reject: give no match for speech outside the grammar, noise and silence. Otherwise always pick something.
    threshold: the confidence under which a word list or a JSGF grammar gives no match; by default 0.5.
    alternatives: the length of the n-best list.
    """

    def __init__(
        self,
        model: ModelLike,
        grammar: Grammar | Iterable[str],
        *,
        reject: bool = True,
        threshold: float | None = None,
        alternatives: int = 1,
        encoder: PathLike | None = None,
    ) -> None:
        if not 1 <= alternatives <= MAX_ALTERNATIVES:
            raise InputError(f"The number of alternatives must be between 1 and {MAX_ALTERNATIVES}.")
        if threshold is not None and not (reject and 0 <= threshold <= 1):
            raise InputError("`threshold=` must be between 0 and 1, and has no meaning with `reject=False`.")
        loaded, self.reject, self.alternatives = as_model(model, encoder), reject, alternatives
        self.grammar = grammar if isinstance(grammar, Grammar) else Grammar.from_words(grammar, loaded.pronouncer)
        self.model = loaded.for_language(self.grammar.language)
        if threshold is not None and not self.grammar.closed:
            raise InputError("`threshold=` applies to word lists and JSGF grammars. N-grams and phones refuse nothing.")
        self.threshold = THRESHOLD if threshold is None else threshold
        self.detector = SpeechDetector(self.model, near_only=self.grammar.closed)
        self._settings = search_settings(self.grammar)
        self.compiled = compile_grammar(self.model, self.grammar, self._settings)

    def __repr__(self) -> str:
        return f"<Recognizer of {self.grammar!r} with {self.model!r}>"

    def with_grammar(self, grammar: Grammar | Iterable[str]) -> "Recognizer":
        """One with the same model and settings that listens for something else."""
        other = Recognizer(self.model, grammar, reject=self.reject, alternatives=self.alternatives)
        other.threshold = self.threshold
        return other

    @one_blas_thread
    def recognize(self, samples: ArrayLike, rate: float, *, speaker: Normalisation | None = None) -> Recognition:
        """One whole utterance. `speaker` is what a stream has learned of the voice, if anything."""
        codebook = self.model.codebook
        try:
            frames = codebook.front_end.frames(audio.from_array(samples, rate, RATE_HZ))
        except SilenceError:
            return Recognition()
        if not len(frames):
            return Recognition()
        return self.decode(codebook.scorer(speaker or Normalisation()).run([frames]), len(frames))

    def stream(
        self,
        rate: float,
        *,
        speaker: Normalisation | None = None,
        endpoints: Endpoints | None = None,
        wake: KeywordSpotter | Iterable[str] | None = None,
    ) -> "RecognitionStream":
        """A stream of audio at `rate`, in which utterances are found.

        wake: wake words. The stream then hears only the one utterance that follows each, with or without a pause.
        They are heard with the recognizer's model.
        """
        from fewvox.language.recognition.stream import RecognitionStream

        spotter = wake if wake is None or isinstance(wake, KeywordSpotter) else KeywordSpotter(self.model, wake)
        if spotter and not np.array_equal(spotter.model.states.weights, self.model.states.weights):
            spotter = KeywordSpotter(self.model, spotter.grammar, sensitivity=spotter.sensitivity)
        return RecognitionStream(self, rate, speaker, endpoints or Endpoints(), spotter)

    def listen(
        self,
        device: Device = None,
        *,
        speaker: Normalisation | None = None,
        endpoints: Endpoints | None = None,
        wake: KeywordSpotter | Iterable[str] | None = None,
    ) -> Iterator[Recognition]:
        """Each utterance that the microphone hears, for as long as results are asked for."""
        self.recognize(np.sin(np.arange(RATE_HZ)), RATE_HZ)  # Compiling would lose the first words.
        with open_microphone(device) as microphone, queued(microphone, _BACKLOG_SECONDS) as blocks:
            yield from self.stream(microphone.rate, speaker=speaker, endpoints=endpoints, wake=wake).listen(blocks)

    def decode(self, blocks: Iterable[Scores], frames: int, start: float = 0.0) -> Recognition:
        """An utterance from its `frames` frames of scores. The first is at `start` seconds."""
        return self.conclude(*self.search_whole(blocks, frames), start)

    def search_whole(self, blocks: Iterable[Scores], frames: int) -> tuple[list[Reading], Frames]:
        decoder, held = self.decoder(frames), list[Frames]()
        for scores in blocks:
            held.append(self.frames(scores))
            decoder.advance(held[-1].scores)
        return self.readings(decoder.ended()), Frames.joined(held)

    def decoder(self, frames: int | None = None) -> Decoder:
        settings = self._settings
        alternatives = max(self.alternatives, settings.least_alternatives)
        return self.compiled.search(frames, settings.beam, settings.max_active, alternatives)

    def frames(self, scores: Scores) -> Frames:
        """Scores as the search takes them, with what the detector makes of them."""
        return Frames.of(scores, self.detector, self._settings.filler_cost, skip_others=self._settings.skips_others)

    def readings(self, paths: Iterable[Path]) -> list[Reading]:
        """What the paths say, leaving out any that repeats an earlier one."""
        found: dict[object, Reading] = {}
        for path in paths:
            reading = read(path, self.compiled.marks_on(path), self.grammar)
            found.setdefault((reading.text, reading.tags, reading.rule), reading)
        return list(found.values())

    def evidence(self, readings: Sequence[Reading], heard: Frames) -> Floats:
        """What the confidence of the first reading depends on, in a word list or a JSGF grammar."""
        best = readings[0]
        # No sound can choose between two parses of the same words.
        meanings = [other.meaning for other in readings if other.text == best.text]
        rival = next((other.path.score for other in readings if other.meaning not in meanings), -np.inf)
        margin = min(best.path.score - rival, WIDEST_MARGIN)
        acoustic, marks = self.compiled.acoustic, self.compiled.marks_on(best.path)
        words = ((self.grammar.words[mark.word], mark.variant) for mark in marks if mark.word >= 0)
        spelled = (acoustic.spellings(word)[variant][0] for word, variant in words if word != WILDCARD_WORD)
        path, heard = without_wildcards(best.path, best.labels, heard)
        return sentence_evidence(acoustic, path, list(chain.from_iterable(spelled)), margin, heard)

    def conclude(self, readings: Sequence[Reading], heard: Frames, start: float, doubt: float = 0.0) -> Recognition:
        """The result of an utterance whose first frame is at `start` seconds, from its readings, best first.

        doubt: nats by which other knowledge lowers the odds of a command.
        """
        if not readings or not readings[0].labels:
            return Recognition()
        best, calibration = readings[0], calibration_of(self.model)
        if self.grammar.closed:
            classifier = calibration.sentence if self.reject else calibration.forced
            if set(best.labels) == {WILDCARD_WORD.label}:  # It claims only that somebody spoke.
                spoken = [heard.speech[a:b] for a, b, _ in word_spans(best.path, len(heard.speech))]
                confidence = float(np.concatenate(spoken).mean())
            else:
                confidence = float(classifier.chance(self.evidence(readings, heard), -doubt))
            chances, matched = np.full(len(best.labels), confidence), confidence >= self.threshold
        else:
            chances, endpointer = calibration.word.chance(word_evidence(best.path, heard)), Endpointer()
            confidence, matched = float(chances.mean()), bool(endpointer.push(heard.speech) or endpointer.finish())
        ranked = _ranked(readings, confidence, len(heard.speech), start)[: self.alternatives]
        if self.reject and not matched:
            return Recognition(confidence=min(confidence, self.threshold), alternatives=ranked)
        words = _words(best, len(heard.speech), start, chances)
        slots = best.slot_values(words)
        return Recognition(best.text, confidence, merge_wildcards(words), best.tags, ranked, best.rule, slots)


def _words(reading: Reading, frames: int, start: float, chances: Iterable[float]) -> list[Interval]:
    words = [
        Interval(round(start + a * FRAME_SECONDS, 6), round(start + b * FRAME_SECONDS, 6), label, float(chance))
        for (a, b, _), label, chance in zip(word_spans(reading.path, frames), reading.labels, chances, strict=False)
    ]
    return widen_wildcards(words, start, start + frames * FRAME_SECONDS)


def _ranked(readings: Sequence[Reading], confidence: float, frames: int, start: float) -> tuple[Hypothesis, ...]:
    """The runners-up share what doubt there is, in proportion to their scores."""
    odds = np.exp((np.array([reading.path.score for reading in readings]) - readings[0].path.score) / 3)
    shares = np.minimum(odds * confidence, odds * (1 - confidence) / max(odds[1:].sum(), 1e-300))
    shares[0] = confidence
    return tuple(
        Hypothesis(r.text, share, r.tags, r.rule, r.slot_values(_words(r, frames, start, repeat(share))))
        for r, share in zip(readings, shares.tolist(), strict=True)
    )
