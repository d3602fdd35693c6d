"""Train `classic`, the paper's Gaussian model, on every source language that can be pronounced.

python -m recipes.classic
"""

from concurrent.futures import Executor
from dataclasses import replace

from fewvox.language.acoustic.baum_welch import expect, inventory
from fewvox.language.acoustic.clips import Clip, minutes
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.model import BUILT_IN_FOLDER, SpeechModel
from fewvox.language.training.flat_start import SCHEDULE, flat_model, iterate
from fewvox.workspace import workspace
from recipes import sources

LEAVES = 1500


def fitting_clips(model: SpeechModel, clips: list[Clip], executor: Executor) -> list[Clip]:
    fits = expect(AcousticModel(model, inventory(clips)), clips, executor, "Finding misread clips").fits
    return sources.well_read(clips, (fit.mismatch for fit in fits))


def train_source(clips: list[Clip], executor: Executor, *, positions: int) -> SpeechModel:
    """From a flat start. Misread clips are dropped once there is a model of phones to find them with."""
    phones = sum(step.keys == "phone" for step in SCHEDULE)
    model = flat_model(clips, executor, positions=positions, seed=0)
    *_, model = iterate(model, clips, executor, SCHEDULE[:phones], leaves=LEAVES)
    clips = fitting_clips(model, clips, executor)
    *_, model = iterate(model, clips, executor, SCHEDULE[phones:], leaves=LEAVES)
    languages = len({sources.language_of(clip) for clip in clips})
    return replace(model, history=(f"classic, trained on {minutes(clips) / 60:.1f} hours in {languages} languages",))


if __name__ == "__main__":
    with workspace() as (executor, folder):
        clips = [clip for clip in sources.load(sources.TRANSCRIBED, folder, executor) if clip.words]
        model = train_source(sources.balanced(clips, sources.LANGUAGE_POWER), executor, positions=2)
    model.save(BUILT_IN_FOLDER / "classic.fewvox")
    print(model)
