"""From a corpus to the utterances and words that a speller learns from, with an account of every input."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.files import PathLike
from fewvox.formats.records import Corpus
from fewvox.language.acoustic.clips import Clip, analyse
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.screening.corpus import ScreenedCorpus
from fewvox.language.transcription.language_model import read_words
from fewvox.language.transcription.training import Learned, learn
from fewvox.outcomes import Outcome, nothing_to_train_on
from fewvox.text.pronunciation import Pronouncer

_LONGEST_SECONDS = 60
_TOO_LONG = (
    f"It lasts over {_LONGEST_SECONDS} s. Mark its utterances in ELAN or Praat; or say how words are pronounced, with "
    "`rules=`, `lexicon=` or `language=`, and fewvox will cut it."
)


class SpellerTrainer:
    """Checks what it can at once, before the long work starts."""

    def __init__(self, source: SpeechModel, pronouncer: Pronouncer, lm: PathLike | None, encoding: str) -> None:
        self._codebook, self._pronouncer = source.codebook.as_neural().keeping_encodings(), pronouncer
        self.source = replace(source, codebook=self._codebook)
        """For adapting on the same speech, without encoding it again."""
        self._more: dict[object, Mapping[str, int]] = {lm: read_words(lm, encoding)} if lm else {}
        if words := [word for word in pronouncer.lexicon if " " not in word]:
            self._more["the lexicon"] = dict.fromkeys(words, 1)

    def train(
        self, corpus: Corpus, screened: ScreenedCorpus | None, folder: Path, executor: Executor
    ) -> tuple[Learned, tuple[Outcome, ...]]:
        """screened: the corpus as the aligner has judged and cut it, if there are pronunciations."""
        clips, outcomes = _trusted(screened) if screened else self._read(corpus, folder, executor)
        if not clips:
            raise nothing_to_train_on(outcomes)
        self._codebook.make_ready()
        learned = learn(self._codebook, clips, self._pronouncer, self._more, executor)
        refused = {outcome.name: outcome for outcome in learned.refused}
        return learned, tuple(refused.get(outcome.name, outcome) for outcome in outcomes)

    def _read(self, corpus: Corpus, folder: Path, executor: Executor) -> tuple[list[Clip], list[Outcome]]:
        clips, outcomes = [], list(corpus.problems)
        for clip in analyse(corpus.utterances, folder, executor, self._codebook.front_end):
            if isinstance(clip, Outcome):
                outcomes.append(clip)
            elif clip.frames * FRAME_SECONDS > _LONGEST_SECONDS:
                outcomes.append(Outcome(clip.utterance.label, "failed", _TOO_LONG))
            else:
                clips.append(clip)
                outcomes.append(Outcome(clip.utterance.label))
        return clips, outcomes


def _trusted(screened: ScreenedCorpus) -> tuple[list[Clip], list[Outcome]]:
    """A piece of an utterance takes its own words as its text."""
    clips = [
        clip
        if not clip.first and clip.frames * FRAME_SECONDS > clip.seconds - 2 * FRAME_SECONDS
        else replace(clip, utterance=replace(clip.utterance, text=" ".join(word.label for word in clip.words)))
        for clip in screened.to_train_on()
    ]
    return clips, list(screened.outcomes)
