"""From a corpus to short clips whose transcripts can be trusted, with an account of every input."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fewvox.errors import InputError
from fewvox.formats.records import Corpus, Utterance
from fewvox.hmm.statistics import smoothed
from fewvox.language.acoustic.baum_welch import expect, inventory
from fewvox.language.acoustic.clips import LONG_FRAMES, Clip, analyse, sample
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.acoustic.updates import measured_states, with_weights
from fewvox.language.screening.channels import Channels, on_own_channels
from fewvox.language.screening.long_audio import cut, cut_at_kept_words
from fewvox.language.screening.pieces import judge
from fewvox.language.screening.verdicts import ScreenedUtterance, lacks_much, pieces_of, screen
from fewvox.outcomes import Outcome, nothing_to_train_on
from fewvox.text.pronunciation import Pronouncer

_LISTED = 10
# The model's own weights count as this many frames of the corpus.
_PRIOR_FRAMES = 15.0
# On festvox-ru, adapting to more than five minutes gave no better boundaries. Finding mumbled words in a long recording
# does gain from more.
_SAMPLE_FRAMES, _LONG_SAMPLE_FRAMES = 30_000, 180_000


@dataclass(frozen=True, eq=False)
class ScreenedCorpus:
    acoustic: AcousticModel
    items: tuple[ScreenedUtterance, ...]
    problems: tuple[Outcome, ...]
    """Inputs that gave no item."""
    unknown_words: Mapping[str, str]
    """Words with no pronunciation, commonest first, each with the reason."""

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        return (*self.problems, *(item.outcome for item in self.items))

    def to_train_on(self) -> list[Clip]:
        """The trusted clips. Raises InputError if there are none."""
        if self.items and not self.acoustic.phones:
            reasons = "".join(f"\n  {word}: {why}" for word, why in list(self.unknown_words.items())[:_LISTED])
            raise InputError(f"No word of the corpus has a pronunciation. `fewvox check` lists them all.{reasons}")
        if clips := [clip for item in self.items if item.is_trusted for part in item.parts for clip in part.trusted()]:
            return clips
        raise nothing_to_train_on(self.outcomes)


def screen_corpus(
    corpus: Corpus,
    model: SpeechModel,
    pronouncer: Pronouncer,
    folder: Path,
    executor: Executor,
    *,
    adapt: bool = True,
    fine: bool = False,
    channels: Channels | None = None,
) -> ScreenedCorpus:
    """Read, pronounce, cut and screen a corpus. Its clips keep their files in `folder`.

    adapt: first adapt the model to a sample of the corpus, so that a new language is not taken for wrong transcripts.
    fine: also keep 5 ms frames, for refining boundaries.
    channels: those that the user has named. The other tiers' are found.
    """
    front_end = model.codebook.front_end
    read = partial(analyse, folder=folder, executor=executor, front_end=front_end, pronounce=pronouncer.transcribe)

    def confidences(trials: Sequence[Utterance]) -> dict[Utterance, float]:
        items = screen_clips(read(trials), model, pronouncer, executor, adapt=False).items
        return {item.utterance: sum(part.summed_confidence for part in item.parts) for item in items}

    analysed = read(on_own_channels(corpus.utterances, channels or {}, confidences, executor), fine=fine)
    return screen_clips([*corpus.problems, *analysed], model, pronouncer, executor, adapt=adapt)


def screen_clips(
    analysed: Iterable[Clip | Outcome], model: SpeechModel, pronouncer: Pronouncer, executor: Executor, *, adapt: bool
) -> ScreenedCorpus:
    """Cut and screen clips whose words are pronounced. An outcome among them is passed on as a problem."""
    clips, problems = [], []
    for clip in analysed:
        if isinstance(clip, Outcome):
            problems.append(clip)
        elif not clip.words:
            problems.append(Outcome(clip.utterance.label, "failed", "Its transcript has no words. Write what is said."))
        else:
            clips.append(clip)
    counts = Counter(w.label for clip in clips for w in clip.words if not (w.pronunciations or w.noise))
    unknown = {label: pronouncer.why_unknown(label) for label, _ in counts.most_common()}
    long = [clip for clip in clips if clip.frames > LONG_FRAMES]
    timed = (clip for clip in long if clip.utterance.kept and clip.utterance.words and not clip.utterance.stale)
    given = {clip: cut_at_kept_words(clip, pronouncer.transcribe) for clip in timed}
    acoustic = AcousticModel(model, inventory([*clips, *pieces_of(given, given)]))
    cuttings = {clip: given.get(clip) or cut(acoustic, clip, executor) for clip in long}
    if adapt and (pieces := pieces_of(clips, cuttings)):
        acoustic = _map_adapted(acoustic, sample(pieces, _LONG_SAMPLE_FRAMES if cuttings else _SAMPLE_FRAMES), executor)
        cuttings = {
            clip: given.get(clip) or cut(acoustic, clip, executor, earlier) for clip, earlier in cuttings.items()
        }
    return ScreenedCorpus(acoustic, screen(acoustic, clips, cuttings, executor), tuple(problems), unknown)


def _map_adapted(acoustic: AcousticModel, clips: Sequence[Clip], executor: Executor) -> AcousticModel:
    """The model with its weights MAP-adapted to those of the clips that fit their transcripts.

    The clips are judged here by the unadapted model, which cannot wait until afterwards: a model that has adapted to a
    wrong transcript fits it too well to doubt it. Their times and final verdicts then come from the adapted one.
    """
    judged = judge(acoustic, clips, executor, "Checking a sample")
    trusted = [clip for part in judged if not lacks_much([part]) for clip in part.trusted()]
    if not trusted:
        return acoustic
    model, statistics = acoustic.model, expect(acoustic, trusted, executor, "Adapting to the corpus").statistics
    seen = measured_states(statistics)
    counts = smoothed(statistics.counts[seen], model.states.weights[seen], _PRIOR_FRAMES)
    return AcousticModel(with_weights(model, model.tree, statistics, seen, counts), acoustic.phones)
