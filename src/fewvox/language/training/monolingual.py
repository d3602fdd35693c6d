"""Training a model on a language's own speech alone: the paper's MONO."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from fewvox import outputs, store
from fewvox.errors import InputError, ModelError
from fewvox.files import PathLike
from fewvox.formats.corpus import Corpus, read_corpus
from fewvox.hmm.scores import SPECIAL
from fewvox.language.acoustic.clips import Clip, minutes, processes_for
from fewvox.language.acoustic.model import MAX_POSITIONS, MAX_STATES, SpeechModel
from fewvox.language.screening.corpus import screen_corpus
from fewvox.language.sources import Sources, choose, files_of
from fewvox.language.training.adaptation import TrainingResult, finished, rare_phones, said_phones
from fewvox.language.training.flat_start import SCHEDULE, flat_model, iterate
from fewvox.outcomes import Outcome
from fewvox.parallel import Jobs
from fewvox.workspace import workspace


def train(
    corpora: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    positions: int = 2,
    leaves: int = 1500,
    seed: int = 0,
    overwrite: bool = False,
    tier: str | Sequence[str] | None = None,
    encoding: str = "utf-8",
    jobs: Jobs = None,
    **sources: Unpack[Sources],
) -> TrainingResult:
    """Train Gaussian codebooks, a tree and states from a flat start, and save the model at `output`.

    positions: states in a demiphone.  leaves: the most tied states; a small corpus gets fewer.
    overwrite: replace a file at `output` that is not a fewvox model.
    Each pass is kept in a hidden file beside `output`, so the same call after an interruption goes on from there.
    """
    if not (1 <= positions <= MAX_POSITIONS and SPECIAL + 2 * positions <= leaves <= MAX_STATES):
        raise InputError(
            f"A demiphone has 1 to {MAX_POSITIONS} states, and a tree {SPECIAL + 2 * positions} to {MAX_STATES} leaves."
        )
    pronouncer = choose(None, encoding, sources)
    paths = [corpora] if isinstance(corpora, str | os.PathLike) else list(corpora)
    corpus = _joined(
        paths, [read_corpus(path, tier=tier, encoding=encoding, ignore=files_of(sources)) for path in paths]
    )
    inputs = [*corpus.files, *files_of(sources)]
    outputs.check([output] if output else [], inputs, overwrite=overwrite, origin=store.model_origin)
    # The default model only cuts long recordings and finds wrong transcripts. Nothing of it is kept.
    default = SpeechModel.load()
    with workspace(jobs, processes_for(default.codebook, corpus.utterances)) as (executor, folder):
        speech = screen_corpus(corpus, default, pronouncer, folder, executor)
        clips = speech.to_train_on()
        checkpoint = (
            Path(output).with_name(f".{Path(output).name}.checkpoint")
            if output and not outputs.is_stream(output)
            else None
        )
        run = _fingerprint(clips, positions, leaves, seed)
        model, done = _resumed(checkpoint, run) or (flat_model(clips, executor, positions=positions, seed=seed), 0)
        passes = iterate(model, clips, executor, SCHEDULE[done:], leaves=leaves)
        for model in passes:
            done += 1
            if checkpoint:
                replace(model, history=(run, str(done))).save(checkpoint, overwrite=True)
    model = finished(replace(model, history=()), clips, pronouncer, "trained from a flat start")
    if output:
        outputs.deliver(output, partial(model.save, overwrite=overwrite))
    if checkpoint:
        checkpoint.unlink()
    return TrainingResult(model, minutes(clips), speech.outcomes, rare_phones(clips, pronouncer), speech.unknown_words)


def _joined(paths: Sequence[PathLike], corpora: Sequence[Corpus]) -> Corpus:
    """One corpus, in which names and speakers say where they came from."""
    if len(corpora) == 1:
        return corpora[0]
    pairs = list(zip(paths, corpora, strict=True))
    return Corpus(
        tuple(replace(u, name=f"{p}/{u.name}", speaker=f"{p}/{u.speaker}") for p, c in pairs for u in c.utterances),
        tuple(Outcome(f"{p}/{o.name}", o.status, o.reason) for p, c in pairs for o in c.problems),
        tuple(file for corpus in corpora for file in corpus.files),
    )


def _fingerprint(clips: Iterable[Clip], *settings: int) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for clip in clips:
        digest.update(repr((clip.first, clip.frames, said_phones(clip), clip.utterance.phones)).encode())
        digest.update(clip.normalisation.total.tobytes())
    return digest.hexdigest()


def _resumed(checkpoint: Path | None, run: str) -> tuple[SpeechModel, int] | None:
    """The model and the number of passes that an interrupted run on the same speech left, if any."""
    if checkpoint:
        with suppress(ModelError):
            model = SpeechModel.load(checkpoint)
            if model.history[:1] == (run,):
                return model, int(model.history[1])
    return None
