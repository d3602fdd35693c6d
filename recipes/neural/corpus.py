"""The training speech of `large`, labelled by `classic`."""

from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.training.flat_start import Iteration, iterate
from recipes import classic, sources
from recipes.neural.targets import Targets, aligned, class_model


@dataclass(frozen=True)
class Labelled:
    clips: list[Clip]
    """All the source clips, with or without a transcript."""
    well_read: list[Clip]
    classes: SpeechModel
    """A Gaussian model whose states are the classes to predict."""
    targets: dict[str, Targets]
    """The alignments of the well-read clips, by name."""


def labelled(work: Path, folder: Path, executor: Executor) -> Labelled:
    """The classes are kept in `work`, so that both networks share them."""
    clips = sources.load(sources.all_sets(), folder, executor)
    clips = [clip for clip in clips if not sources.is_held_out(sources.language_of(clip), clip.utterance.speaker)]
    model = SpeechModel.load("classic")
    good = sources.balanced([clip for clip in clips if clip.words], sources.LANGUAGE_POWER)
    good = classic.fitting_clips(model, good, executor)
    if not (path := work / "classes.fewvox").exists():
        *_, model = iterate(model, good, executor, [Iteration("state", 1_000_000)] * 2, leaves=0)
        class_model(model, good, executor).save(path)
    classes = SpeechModel.load(path)
    names = (clip.utterance.name for clip in good)
    return Labelled(clips, good, classes, dict(zip(names, aligned(classes, classes.tree, good, executor), strict=True)))
