"""Finding listed words inside continuous speech.

The search loops over the keywords and a filler, which is any speech or none. A keyword on the best path is a
candidate, and a classifier then says how likely it is to have been said.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fewvox import audio
from fewvox.arrays import Floats
from fewvox.codebooks.normalisation import Normalisation
from fewvox.dsp.filterbank import FRAME_SECONDS, RATE_HZ
from fewvox.errors import InputError, SilenceError
from fewvox.files import PathLike
from fewvox.hmm.scores import SILENCE, UNKNOWN, Scores
from fewvox.hmm.search import Path
from fewvox.language.acoustic.clips import LONG_FRAMES
from fewvox.language.acoustic.detection import ScoreStream, SpeechDetector
from fewvox.language.acoustic.graphs import FIRST_MARK, WORD_START, AcousticModel, phones_of
from fewvox.language.acoustic.model import ModelLike, as_model, calibration_of
from fewvox.language.acoustic.viterbi import ANY_SPEECH
from fewvox.language.recognition.confidence import Frames, keyword_evidence
from fewvox.language.recognition.decoding import at_any_tempo
from fewvox.language.recognition.grammar import Grammar
from fewvox.parallel import one_blas_thread
from fewvox.text.network import Arc, each_arc

SENSITIVITY = 0.5
# Chosen on the tuning speech. The filler gains this many nats a frame: more loses keywords in noise, and less only adds
# candidates. With a narrower beam, the first half of a long keyword prunes the filler, and what follows is missed.
_FILLER_GAIN = 0.1
_BEAM, _MAX_ACTIVE = 200.0, 3000
_EXCLUDED = -1e4
# This column of the evidence is log(1 + the most nats that a run of phones loses). No right hit in the tuning speech
# loses 30. A long phrase that was half said does, and the classifier, which learned on short ones, would believe it.
_LOSS_COLUMN, _MOST_LOSS = 9, np.log1p(30)
# A keyword is judged once the best path has gone on for so many frames after it. A file can afford to wait.
_LIVE_WAIT_FRAMES, _FILE_WAIT_FRAMES = 12, 100
# No keyword lasts longer than this.
_LONGEST_FRAMES = 1000
# Reading the network's weights costs more than using them, so a listener scores this many hops at once.
_HOPS = 3


@dataclass(frozen=True)
class Hit:
    """A keyword that was found. Times are in seconds."""

    start: float
    end: float
    text: str
    confidence: float


class KeywordSpotter:
    """A model and a list of words or phrases, compiled together. One serves any number of threads and streams.

    sensitivity: from 0 to 1. A hit needs a confidence above one minus this, so a higher one gives more hits.
    """

    def __init__(
        self,
        model: ModelLike,
        words: Grammar | Iterable[str],
        *,
        sensitivity: float = SENSITIVITY,
        encoder: PathLike | None = None,
    ) -> None:
        if not 0 <= sensitivity <= 1:
            raise InputError("`sensitivity=` must be between 0 and 1.")
        loaded, self.sensitivity = as_model(model, encoder), sensitivity
        self.grammar = grammar = words if isinstance(words, Grammar) else Grammar.from_words(words, loaded.pronouncer)
        self.model = loaded.for_language(grammar.language)
        if grammar.form != "words":
            raise InputError("Keywords must be a list of words or phrases, not a JSGF grammar or a language model.")
        # Each entry, which ends with its tag, leads back to the start. None is less likely for the list being long.
        source, target, word, tag = grammar.arcs.T
        arcs = each_arc(source, np.where(tag >= 0, 0, target), word, tag, np.zeros(len(tag)))
        acoustic = AcousticModel(at_any_tempo(self.model), phones_of(grammar.words))
        filler = Arc(0, 0, len(grammar.words))
        # The end lies far outside the beam: a path that went there could never leave, and might prune all the others.
        compiled = acoustic.network([*arcs, filler], {0: _EXCLUDED}, [*grammar.words, ANY_SPEECH], mark_phones=True)
        # `Scores.pause` goes to the filler and not to silence, or any speech could come between the words of a phrase.
        fillers = np.flatnonzero(compiled.graph.states == UNKNOWN)
        self.compiled = replace(compiled, densities=replace(compiled.densities, silences=fillers))
        self.detector = SpeechDetector(self.model, near_only=False)

    def __repr__(self) -> str:
        return f"<KeywordSpotter of {len(self.grammar.tags)} keywords with {self.model!r}>"

    @one_blas_thread
    def find(self, samples: ArrayLike, rate: float) -> list[Hit]:
        """The hits in a whole recording, in order."""
        front_end = self.model.codebook.front_end
        try:
            frames = front_end.frames(audio.from_array(samples, rate, RATE_HZ))
        except SilenceError:
            return []
        blocks = front_end.evened(lambda: iter([frames])) if len(frames) > LONG_FRAMES else [frames]
        return self.in_scores(self.model.codebook.scorer(Normalisation()).run(blocks))

    def in_scores(self, blocks: Iterable[Scores]) -> list[Hit]:
        """The hits in a whole recording's scores."""
        search = KeywordSearch(self, live=False)
        return [*(hit for scores in blocks for hit in search.push(scores)), *search.finish()]

    def stream(self, rate: float) -> "KeywordStream":
        """A stream of audio at `rate`."""
        return KeywordStream(self, rate)


class KeywordStream:
    """Takes audio in blocks of any size, and gives each hit about half a second after its end."""

    def __init__(self, spotter: KeywordSpotter, rate: float) -> None:
        self._scores, self._search = ScoreStream(spotter.model, rate, hops=_HOPS), KeywordSearch(spotter, live=True)

    @property
    def due_seconds(self) -> float:
        """The time in the stream before which a push gives nothing. Holding audio back until then saves work."""
        return self._scores.due_seconds

    @one_blas_thread
    def push(self, samples: ArrayLike | bytes) -> list[Hit]:
        """samples: an array, or mono 16-bit little-endian PCM."""
        hits = [hit for scores in self._scores.push(samples) for hit in self._search.push(scores)]
        self._scores.forget(self._search.frames)
        return hits

    @one_blas_thread
    def finish(self) -> list[Hit]:
        """End the stream, and give the hits that were waiting for more audio."""
        return [*(hit for scores in self._scores.finish() for hit in self._search.push(scores)), *self._search.finish()]

    def listen(self, blocks: Iterable[ArrayLike | bytes]) -> Iterator[Hit]:
        """Push every block and then finish, giving hits as they come."""
        for block in blocks:
            yield from self.push(block)
        yield from self.finish()


class KeywordSearch:
    """Finds keywords in scores, in bounded memory."""

    def __init__(self, spotter: KeywordSpotter, *, live: bool) -> None:
        self._spotter, self._decoder = spotter, spotter.compiled.search(None, _BEAM, _MAX_ACTIVE)
        self._wait = _LIVE_WAIT_FRAMES if live else _FILE_WAIT_FRAMES
        self._held: list[Frames] = []
        self._first_frame = self._judged_until = 0

    @property
    def frames(self) -> int:
        return self._decoder.search.frames

    def push(self, scores: Scores) -> list[Hit]:
        return self._believed(self.candidates(scores))

    def finish(self) -> list[Hit]:
        return self._believed(self.candidates(None))

    def candidates(self, scores: Scores | None) -> Iterator[tuple[Hit, Floats]]:
        """The keywords that these scores, or the end of the audio, settle: each with its evidence and no confidence."""
        while self._held and self.frames - self._first_frame - len(self._held[0]) > _LONGEST_FRAMES + self._wait:
            self._first_frame += len(self._held.pop(0))
        if scores is not None:
            self._held.append(Frames.of(scores, self._spotter.detector, 0.0))
            speech, silence, _ = self._spotter.detector.background(scores).T
            self._decoder.advance(replace(scores, pause=np.maximum(silence - speech, _FILLER_GAIN)))
            self._decoder.search.forget(self.frames - len(scores) - 2 * _LONGEST_FRAMES)
        else:  # A frame of pure silence ends the last word.
            self._decoder.search.advance(_EXCLUDED * (self._spotter.compiled.graph.states != SILENCE)[None])
        last, held = self.frames - (0 if scores is None else self._wait), None
        for text, path, stop in self._entries(self._decoder.search.partial()):
            start = int(path.frames[0])
            # A path that has changed its mind may find again what was judged already.
            if stop <= last and start + stop > 2 * self._judged_until and start >= self._first_frame:
                held = held or Frames.joined(self._held)
                heard = held[start - self._first_frame : stop - self._first_frame]
                start, self._judged_until = max(start, self._judged_until), stop
                evidence = keyword_evidence(
                    replace(path, frames=path.frames - path.frames[0]), heard, 2 * self._spotter.model.tree.positions
                )
                yield Hit(round(start * FRAME_SECONDS, 6), round(stop * FRAME_SECONDS, 6), text, 0.0), evidence

    def _entries(self, path: Path) -> Iterator[tuple[str, Path, int]]:
        """Each keyword that is new on the path: its text, its own part of the path, and the frame after its last."""
        spotter, first, text = self._spotter, None, None
        labels, frames = path.labels.tolist(), path.frames.tolist()
        for index, label in enumerate(labels):
            if label <= WORD_START and text is not None:
                if first is not None and frames[index] > self._judged_until:
                    own, score = slice(first, index), path.scores[index]
                    yield text, Path(score, path.labels[own], path.frames[own], path.scores[own]), frames[index]
                first = text = None
            if label == WORD_START and first is None:
                first = index
            elif label >= FIRST_MARK:
                word, _, tag = spotter.compiled.marks[label - FIRST_MARK]
                if tag >= 0:
                    text = spotter.grammar.tags[tag]
                elif word == len(spotter.grammar.words):  # The filler.
                    first = None

    def _believed(self, candidates: Iterable[tuple[Hit, Floats]]) -> list[Hit]:
        classifier = calibration_of(self._spotter.model).keyword
        whole = ((hit, evidence) for hit, evidence in candidates if evidence[_LOSS_COLUMN] < _MOST_LOSS)
        hits = (replace(hit, confidence=float(classifier.chance(evidence))) for hit, evidence in whole)
        return [hit for hit in hits if hit.confidence > 1 - self._spotter.sensitivity]
