"""From one utterance to its words, with their times and confidences."""

import unicodedata
from itertools import pairwise

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.codebooks.front_end import FrontEnd
from fewvox.codebooks.normalisation import Normalisation
from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.formats.records import Interval
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.transcription import ctc
from fewvox.language.transcription.decoding import Decoder
from fewvox.language.transcription.language_model import letter_model, read_words, spellable, vocabulary
from fewvox.language.transcription.letters import lowered

LONGEST_SECONDS = 20
STEP_SECONDS = 2 * FRAME_SECONDS

# A letter shows as a spike in its sound. A word starts so long before its first spike, and ends so long after its last.
_LEAD_SECONDS, _TAIL_SECONDS = 0.04, 0.1


class Transcriber:
    """Safe to share between threads.

    lm: a file with more text of the language, whose words join the model's own.
    """

    def __init__(self, model: SpeechModel, *, lm: PathLike | None = None, encoding: str = "utf-8") -> None:
        if model.speller is None:
            raise InputError("This model has learned no spelling. Make one that has: run adapt with `transcribe=True`.")
        self._speller, self._codebook = model.speller, model.codebook.as_neural().keeping_encodings()
        more = spellable(read_words(lm, encoding), self._speller.letters, lm) if lm else {}
        words = vocabulary([self._speller.words, more])
        self._decoder = Decoder(letter_model(words, self._speller.letters))
        self._capitalised = {lowered(word): word for word in words if lowered(word) != word}
        self._codebook.make_ready()

    @property
    def front_end(self) -> FrontEnd:
        """What makes the frames for `words`. With `large`, they are not those that the speech detector takes."""
        return self._codebook.front_end

    def words(self, frames: Floats) -> list[Interval]:
        """Those of one utterance, timed from its first frame. frames: from `front_end`, for up to LONGEST_SECONDS."""
        if not len(frames):
            return []
        steps = self._codebook.steps(frames, self.front_end.updated(Normalisation(), frames))
        log_probabilities = self._speller.log_probabilities(steps)
        if not len(letters := self._decoder(log_probabilities)):
            return []
        times, confidences = _spikes(letters, log_probabilities)
        spans = [(a + 1, b) for a, b in pairwise([-1, *np.flatnonzero(letters == ctc.SPACE), len(letters)])]
        starts = np.maximum([times[first] - _LEAD_SECONDS for first, _ in spans], 0)
        # A word that follows at once starts no earlier than halfway from the last letter of the one before.
        halfway = [(times[stop - 1] + times[first]) / 2 for (_, stop), (first, _) in pairwise(spans)]
        starts[1:] = np.maximum(starts[1:], halfway)
        limits = [*starts[1:], len(frames) * FRAME_SECONDS]
        words = []
        for (first, stop), start, limit in zip(spans, starts, limits, strict=True):
            end = limit if limit < times[stop - 1] + 2 * _TAIL_SECONDS else times[stop - 1] + _TAIL_SECONDS
            text = unicodedata.normalize("NFC", "".join(self._speller.letters[n] for n in letters[first:stop]))
            confidence = float(confidences[max(first - 1, 0) : stop + 1].mean())
            span = round(float(start), 3), round(float(end), 3)
            words.append(Interval(*span, self._capitalised.get(text, text), confidence))
        return words


def _spikes(letters: Ints, log_probabilities: Floats) -> tuple[Floats, Floats]:
    """Each letter's time in seconds, and its probability where the network writes it."""
    graph = ctc.letter_graph(letters)
    occupancy = ctc.occupy(graph, log_probabilities)
    place = graph.unit[occupancy.node]

    def mean(values: Floats) -> Floats:
        sums = (np.bincount(place + 1, occupancy.weight * part, len(letters) + 1)[1:] for part in (values, 1))
        return np.asarray(next(sums) / (next(sums) + 1e-12))

    return STEP_SECONDS * mean(occupancy.frame + 0.5), mean(np.exp(occupancy.log_output))
