"""Adapting a model to a new language from minutes of transcribed speech."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

from fewvox import outputs, store
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.formats.corpus import read_corpus
from fewvox.language.acoustic.clips import Clip, minutes, processes_for
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.model import DEFAULT, ModelLike, SpeechModel, as_model
from fewvox.language.rare_phones import RARE_BELOW
from fewvox.language.screening.corpus import ScreenedCorpus, screen_corpus
from fewvox.language.sources import Sources, choose, files_of
from fewvox.language.training import paper_methods
from fewvox.language.training.automatic import adapt_automatically
from fewvox.language.training.paper_methods import PaperSettings, adapt_by_paper, check_method
from fewvox.language.transcription.trainer import SpellerTrainer
from fewvox.language.transcription.training import CharacterErrors
from fewvox.outcomes import Outcome, tally
from fewvox.parallel import Jobs
from fewvox.text.kneser_ney import count_bigrams
from fewvox.text.pronunciation import Pronouncer
from fewvox.workspace import workspace

METHODS = ("auto", *paper_methods.METHODS)


@dataclass(frozen=True)
class TrainingResult:
    """A new model, with an account of what it learned from."""

    model: SpeechModel
    minutes: float
    """Of the recordings that were used."""
    outcomes: tuple[Outcome, ...]
    rare_phones: Mapping[str, int]
    """The phones that need more examples, with how many they have."""
    unknown_words: Mapping[str, str]
    held_out: tuple[float, float] | None = None
    """From `auto`: the score on speech that was held out, before and after, in nats a frame. Higher is better."""

    character_errors: CharacterErrors | None = None
    """Of a model that transcribes, if there was enough speech to hold some out."""

    def __repr__(self) -> str:
        return f"<TrainingResult: {self.model.history[-1]}; {tally(self.outcomes)}>"


def adapt(
    corpus: PathLike,
    output: PathLike | None = None,
    *,
    model: ModelLike | None = None,
    encoder: PathLike | None = None,
    method: str = "auto",
    settings: PaperSettings | None = None,
    transcribe: bool = False,
    lm: PathLike | None = None,
    overwrite: bool = False,
    tier: str | Sequence[str] | None = None,
    encoding: str = "utf-8",
    jobs: Jobs = None,
    **sources: Unpack[Sources],
) -> TrainingResult:
    """Adapt `model` to a corpus and save it at `output`. The new model remembers how words are pronounced.

    model: by default `compact` or, with `transcribe`, `large`.
    settings: for the paper's methods. `auto` chooses its own.
    transcribe: learn the corpus's spelling, for `fewvox.transcribe`. That needs no pronunciations. If there are some,
    the model is adapted for aligning and recognizing as well.
    lm: with `transcribe`, a file with more text of the language.
    overwrite: replace a file at `output` that is not a fewvox model.
    """
    if method not in METHODS:
        raise InputError(f"Unknown method '{method}'. Choose from {', '.join(METHODS)}.")
    if settings and method == "auto":
        raise InputError("auto chooses its own settings. Name one of the paper's methods with `method=`, or drop them.")
    if lm and not transcribe:
        raise InputError("`lm=` is for learning to transcribe. Add `transcribe=True`, or drop it.")
    model = model or ("large" if transcribe else DEFAULT)
    source = as_model(model, encoder)
    check_method(source, method)
    pronouncer = choose(source, encoding, sources, required=not transcribe or method != "auto")
    source = source.for_language(pronouncer.espeak_language)
    given = [*files_of(sources), *([lm] if lm else [])]
    found = read_corpus(corpus, tier=tier, encoding=encoding, ignore=given)
    outputs.check(
        [output] if output else [],
        [*found.files, *given, *([] if isinstance(model, SpeechModel) else [model])],
        overwrite=overwrite,
        origin=store.model_origin,
    )
    trainer = SpellerTrainer(source, pronouncer, lm, encoding) if transcribe else None
    source = trainer.source if trainer else source
    with workspace(jobs, processes_for(source.codebook, found.utterances)) as (executor, folder):
        result, speech = TrainingResult(source, 0.0, (), {}, {}), None
        if pronouncer:
            speech = screen_corpus(found, source, pronouncer, folder, executor)
            result = _adapted(source, speech, pronouncer, executor, method, settings)
        if trainer:
            learned, outcomes = trainer.train(found, speech, folder, executor)
            history = (*result.model.history, f"taught to transcribe on {minutes(learned.clips):.1f} minutes")
            codebook = result.model.codebook.keeping_encodings(False)
            taught = replace(result.model, codebook=codebook, speller=learned.speller, history=history)
            result = replace(
                result, model=taught, minutes=minutes(learned.clips), outcomes=outcomes, character_errors=learned.errors
            )
    if output is not None:
        outputs.deliver(output, partial(result.model.save, overwrite=overwrite))
    return result


def _adapted(
    source: SpeechModel,
    speech: ScreenedCorpus,
    pronouncer: Pronouncer,
    executor: Executor,
    method: str,
    settings: PaperSettings | None,
) -> TrainingResult:
    acoustic, clips, held_out = AcousticModel(source, speech.acoustic.phones), speech.to_train_on(), None
    if method == "auto":
        adapted, held_out = adapt_automatically(acoustic, clips, executor)
    else:
        adapted = adapt_by_paper(acoustic, clips, executor, method, settings or PaperSettings())
    adapted = finished(adapted.knowing(speech.acoustic.phones), clips, pronouncer, f"adapted by {method}")
    return TrainingResult(
        adapted, minutes(clips), speech.outcomes, rare_phones(clips, pronouncer), speech.unknown_words, held_out
    )


def finished(model: SpeechModel, clips: Sequence[Clip], pronouncer: Pronouncer, how: str) -> SpeechModel:
    """The model as it is saved: with its pronunciations, its counts of phone pairs, and a line of history."""
    bigrams = count_bigrams(map(said_phones, clips))
    history = (*model.history, f"{how} on {minutes(clips):.1f} minutes")
    return replace(model, pronouncer=pronouncer, phone_bigrams=bigrams, history=history).rounded()


def said_phones(clip: Clip) -> list[str]:
    """The phones of each word's likeliest variant."""
    return [phone for word in clip.words for variant in word.pronunciations[:1] for phone in variant.phones]


def rare_phones(clips: Sequence[Clip], pronouncer: Pronouncer) -> dict[str, int]:
    """The rarest first, including those that the lexicon or the rules have and the speech lacks."""
    counts = Counter(phone for clip in clips for phone in said_phones(clip))
    listed = [variant.phones for variants in pronouncer.lexicon.values() for variant in variants]
    listed += [rule.phones for rule in pronouncer.rules.rules] if pronouncer.rules else []
    phones = sorted(set(counts).union(*listed), key=lambda phone: (counts[phone], phone))
    return {phone: counts[phone] for phone in phones if counts[phone] < RARE_BELOW}
