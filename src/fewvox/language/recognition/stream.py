"""Recognizing in a stream, where nobody says when an utterance starts or ends.

A command ends itself: it is given as soon as a complete path leads, has been followed by a short pause, and is
believed. Since a pause may hold noise or distant talk, the room need never fall silent. The endpointer ends all else:
speech that matched nothing, and the utterances of n-grams and phones, which could always go on.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fewvox.arrays import Floats
from fewvox.codebooks.normalisation import Normalisation
from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.hmm.scores import Scores
from fewvox.hmm.search import Path
from fewvox.language.acoustic.detection import Endpointer, ScoreStream
from fewvox.language.acoustic.graphs import PAUSE, WORD_START
from fewvox.language.recognition.confidence import ADJACENT_FRAMES, Frames
from fewvox.language.recognition.endpoints import Endpoints
from fewvox.language.recognition.grammar import WILDCARD_WORD, Grammar
from fewvox.language.recognition.keywords import Hit, KeywordSearch, KeywordSpotter
from fewvox.language.recognition.recognizer import Recognizer
from fewvox.language.recognition.results import Recognition
from fewvox.language.recognition.surroundings import Surroundings
from fewvox.parallel import one_blas_thread

# A command is complete if its path leads the incomplete ones by so many nats: by the first after the shorter pause,
# which it does only if nothing else can follow, and by the second after the longer.
_CLOSED_LEAD, _OPEN_LEAD = 12.0, -6.0
# The search must have seen this much of a pause, which is longer than the closure of a stop.
_LEAST_PAUSE_FRAMES = 10
# The look-ahead is silent if no frame is this likely to be speech: an [s] at its end may get no more. A word that
# starts in its last few frames is missed. With these, a hesitation is bridged nearly as well as by the final scores.
_SILENT, _BLIND_FRAMES = 0.1, 2
# Speech further than this before a command is another utterance, and is not held against it.
_CONTEXT_FRAMES = 50
# Sound before a command is no part of it if its peak is this far under the command's, and wholly so 6 dB higher.
_DISTANT_DB = 15.0
# A reading with these odds by its sound alone was probably meant as a command, and not as conversation.
_PLAUSIBLE_ODDS = 0.25
# While nothing is said, the search starts afresh this often, so that memory is bounded.
_IDLE_FRAMES = 300


class RecognitionStream:
    """Takes audio in blocks of any size, and gives each utterance's result soon after it ends."""

    def __init__(
        self,
        recognizer: Recognizer,
        rate: float,
        speaker: Normalisation | None,
        endpoints: Endpoints,
        wake: KeywordSpotter | None,
    ) -> None:
        self._recognizer, self._scores = recognizer, ScoreStream(recognizer.model, rate, speaker)
        self._endpoints, self._endpointer = endpoints, Endpointer(endpoints.pause, longest_seconds=endpoints.longest)
        self._pause_frames = round(endpoints.pause / FRAME_SECONDS)
        self._wake_search = KeywordSearch(wake, live=True) if wake else None
        self.woken_by: Hit | None = None
        """The wake word, from when it is heard until the utterance after it ends or fails to come."""
        self._held: list[Frames] = []
        """The frames that the search has consumed."""
        self._speech_before: Floats = np.zeros(0, np.float32)
        """The probabilities of speech in the last frames before those."""
        self._refused = Recognition()
        """The likeliest reading of the open utterance that was not believed."""
        self._surroundings, self._first_frame, self._now = Surroundings(), 0, 0
        self._decoder = recognizer.decoder()

    def __repr__(self) -> str:
        return f"<RecognitionStream of {self._recognizer.grammar!r}, at {self._now * FRAME_SECONDS:.2f} s>"

    @property
    def speaker(self) -> Normalisation:
        """What has been learned of the voice and microphone, to pass to a later stream."""
        return self._scores.scorer.normalisation

    @property
    def due_seconds(self) -> float:
        """The time in the stream before which a push gives nothing. Holding audio back until then saves work."""
        return self._scores.due_seconds

    @property
    def partial(self) -> str:
        """The likeliest words so far of the utterance that is under way. They may yet change, or match nothing."""
        if self._asleep or not self._endpointer.speaking:
            return ""
        return " ".join(self._recognizer.readings([self._decoder.search.partial()])[0].labels)

    @one_blas_thread
    def push(self, samples: ArrayLike | bytes) -> list[Recognition]:
        """The utterances that ended in these samples. One that matched nothing is given too, and is false.

        samples: an array, or mono 16-bit little-endian PCM.
        """
        return list(self._consume(self._scores.push(samples)))

    @one_blas_thread
    def finish(self) -> list[Recognition]:
        """End the stream, and give any utterance that was still open."""
        return [*self._consume(self._scores.finish()), *(self._at_endpoint() for _ in self._endpointer.finish())]

    def listen(self, blocks: Iterable[ArrayLike | bytes]) -> Iterator[Recognition]:
        """Push every block and then finish, giving results as they come."""
        for block in blocks:
            yield from self.push(block)
        yield from self.finish()

    def set_grammar(self, grammar: Grammar | Iterable[str]) -> None:
        """Listen for something else. An utterance that is under way is heard again with the new grammar."""
        self._recognizer, self._refused = self._recognizer.with_grammar(grammar), Recognition()
        self._held = [self._recognizer.frames(block.scores) for block in self._held]
        self._restart(self._first_frame)

    @property
    def _asleep(self) -> bool:
        return self._wake_search is not None and self.woken_by is None

    def _consume(self, blocks: Iterable[Scores]) -> Iterator[Recognition]:
        for scores in blocks:
            self._now += len(scores)
            self._held.append(block := self._recognizer.frames(scores))
            self._surroundings.push(block.speech, self._scores.levels_db(self._now - len(scores), self._now))
            if self._wake_search and (hits := self._wake_search.push(scores)) and not self._in_command(hits[-1]):
                self._wake(hits[-1])
            elif self._asleep:
                self._drop(self._now - _IDLE_FRAMES)
            elif (result := self._advance(block)) is not None:
                self.woken_by = None
                yield result

    def _in_command(self, hit: Hit) -> bool:
        """Whether a wake word lies inside the open utterance, as in "computer, turn off the computer"."""
        path = self._decoder.search.partial()
        starts = self._first_frame + path.frames[path.labels == WORD_START]
        return bool(self.woken_by and self.partial and starts[0] < hit.start / FRAME_SECONDS - ADJACENT_FRAMES)

    def _wake(self, hit: Hit) -> None:
        self.woken_by, self._refused = hit, Recognition()
        self._restart(round(hit.end / FRAME_SECONDS))
        self._surroundings.explain(0, round(hit.end / FRAME_SECONDS) + ADJACENT_FRAMES)
        self._speech_before = self._speech_before[:0]
        self._endpointer.finish()
        for block in self._held:
            self._endpointer.push(block.speech)

    def _advance(self, block: Frames) -> Recognition | None:
        """The result of the utterance that this block ends, if it ends one."""
        self._decoder.advance(block.scores)
        ended = self._endpointer.push(block.speech)
        if self._recognizer.grammar.closed and (command := self._command()):
            return command
        if ended:
            return self._at_endpoint()
        if not self._endpointer.speaking:
            if self.woken_by and self._now * FRAME_SECONDS > self.woken_by.end + self._endpoints.after_wake:
                self.woken_by = None
            elif self._decoder.search.frames > _IDLE_FRAMES + _CONTEXT_FRAMES:
                self._restart(self._now - _CONTEXT_FRAMES)
        return None

    def _command(self) -> Recognition | None:
        """The command that has just been completed, if any. Words that lead nowhere are forgotten."""
        search = self._decoder.search
        if (pause := _pause_after_words(search.partial(), search.frames)) < _LEAST_PAUSE_FRAMES:
            return None
        if self._is_over(pause):
            heard = self._conclude()
            if heard and heard.confidence >= self._recognizer.threshold:
                self._endpointer.finish()
                self._refused = Recognition()
                self._restart(round(heard.words[-1].end / FRAME_SECONDS))
                return heard
            self._refused = max(self._refused, heard, key=lambda result: result.confidence)
        if pause >= self._pause_frames and self._recognizer.reject:
            self._restart(self._now - pause)
        return None

    def _is_over(self, pause: int) -> bool:
        """Whether a sentence is complete, and its pause long enough. Silence in the look-ahead counts toward that."""
        recognizer, search = self._recognizer, self._decoder.search
        lead = search.lead_of_ending(recognizer.model.tree.positions)
        wait = self._endpoints.command if lead > _CLOSED_LEAD else self._endpoints.open_command
        if (lacking := round(wait / FRAME_SECONDS) - pause) > max(
            recognizer.model.codebook.context[1] - _BLIND_FRAMES, 0
        ):
            return False
        if lead <= _OPEN_LEAD:
            # A longer sentence that starts with the same words may be likelier, and has not yet paid to end its pause.
            said, *complete = (recognizer.readings([path])[0].labels for path in (search.partial(), *search.ended()))
            if said not in complete:
                return False
        if lacking <= 0 or (scores := self._scores.preview(self._now)) is None:
            return lacking <= 0
        ahead = recognizer.frames(scores)
        return bool((ahead.speech * ahead.nearness).max() < _SILENT)

    def _at_endpoint(self) -> Recognition:
        recognizer, refused, self._refused = self._recognizer, self._refused, Recognition()
        if recognizer.reject and recognizer.grammar.closed:
            heard = self._conclude() or refused
        elif self._decoder.ended():
            heard = self._conclude()
        else:  # Every complete path fell out of the beam. Now that the length is known, a search cannot lose them all.
            blocks = (block.scores for block in self._held)
            heard = recognizer.decode(blocks, self._decoder.search.frames, self._first_frame * FRAME_SECONDS)
        end = round(heard.words[-1].end / FRAME_SECONDS) if heard else self._first_frame
        self._restart(max(end, self._now - self._pause_frames))
        return heard

    def _conclude(self) -> Recognition:
        """The best complete reading of the held frames. A command is judged with only the speech around it."""
        recognizer, frames = self._recognizer, self._decoder.search.frames
        readings = recognizer.readings(self._decoder.ended())
        heard, span = Frames.joined(self._held), None
        if readings and readings[0].labels and recognizer.grammar.closed:
            path = readings[0].path
            if recognizer.reject and _pause_after_words(path, frames) > self._pause_frames + ADJACENT_FRAMES:
                return Recognition()  # Too old to act on.
            start = int(path.frames[path.labels == WORD_START][0])
            before = np.append(self._speech_before, (heard.speech * heard.nearness)[:start])[-_CONTEXT_FRAMES:]
            # Distant talk passed for the near talker's until this louder voice began.
            levels = self._scores.levels_db(self._first_frame + start - len(before), self._now)
            nearness = np.clip((levels[: len(before)] - levels.max() + _DISTANT_DB) / 6, 0, 1)
            near, faintness = nearness.max(initial=0), heard.scores.faintness.copy()
            faintness[: max(start - round(near * _CONTEXT_FRAMES), 0)] = np.inf
            heard = replace(heard, scores=replace(heard.scores, faintness=faintness), speech_before=before * near)
            if recognizer.reject and WILDCARD_WORD.label not in readings[0].labels:
                span = self._first_frame + start, self._now - _pause_after_words(path, frames)
        doubt = self._surroundings.doubt(*span) if span else 0.0
        result = recognizer.conclude(readings, heard, self._first_frame * FRAME_SECONDS, doubt)
        # Even if it is refused, or one refusal would lead to the next.
        if span and result.confidence * np.exp(doubt) >= _PLAUSIBLE_ODDS * (1 - result.confidence):
            self._surroundings.explain(*span)
        return result

    def _restart(self, frame: int) -> None:
        """Search anew from this frame."""
        self._drop(frame)
        self._decoder = self._recognizer.decoder()
        if self._held:
            self._decoder.advance(Scores.joined([block.scores for block in self._held]))

    def _drop(self, frame: int) -> None:
        """Let go of the frames before this one."""
        while self._held and (count := min(frame - self._first_frame, len(self._held[0]))) > 0:
            block = self._held.pop(0)
            self._held[:0] = [block[count:]] if count < len(block) else []
            self._speech_before = np.append(self._speech_before, (block.speech * block.nearness)[:count])[
                -_CONTEXT_FRAMES:
            ]
            self._first_frame += count
        self._scores.forget(self._first_frame - _CONTEXT_FRAMES)


def _pause_after_words(path: Path, frames: int) -> int:
    """For how many frames a path has been in a pause that follows a word."""
    timed = np.flatnonzero(path.labels <= WORD_START)
    return frames - int(path.frames[timed[-1]]) if len(timed) > 1 and path.labels[timed[-1]] == PAUSE else 0
