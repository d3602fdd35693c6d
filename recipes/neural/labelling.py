"""The training speech of `compact`: clean samples, and what its teachers make of them."""

from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewvox import audio
from fewvox.dsp.filterbank import RATE_HZ, USUAL
from fewvox.hmm.scores import SILENCE
from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.model import SpeechModel
from fewvox.workspace import workspace
from recipes import classic, sources
from recipes.neural.caching import cached
from recipes.neural.targets import Targets, aligned, blended, posteriors
from recipes.scenes import active_level

# The Gaussian model's alignments have the sharpest boundaries, the network's have the right variants and pauses, and
# its posteriors forgive a pronunciation that was not the one spoken.
_SHARES = (0.3, 0.45, 0.25)
_LANGUAGE_POWER = 0.55


@dataclass(frozen=True)
class Example:
    samples: np.ndarray
    """float16, at an active level of one."""
    targets: Targets
    speech: tuple[int, int]
    """The first frame of speech, and the frame after the last."""
    speaker: str
    text: str
    weight: float


def training_clips(folder: Path, executor: Executor) -> list[Clip]:
    clips = sources.load(sources.all_sets(), folder, executor) + sources.load_prompts(folder, executor)
    return sources.balanced(
        [clip for clip in clips if not sources.is_held_out(sources.language_of(clip), clip.utterance.speaker)],
        _LANGUAGE_POWER,
    )


def examples(teacher: SpeechModel, cache: Path) -> list[Example]:
    """Made once, and then read from `cache`."""

    def make() -> list[Example]:
        with workspace() as (executor, folder):
            return _labelled(teacher, training_clips(folder, executor), executor)

    return cached(cache, make)


def _labelled(teacher: SpeechModel, clips: list[Clip], executor: Executor) -> list[Example]:
    read = classic.fitting_clips(teacher, [clip for clip in clips if clip.words], executor)
    both = (aligned(model, teacher.tree, read, executor) for model in (SpeechModel.load("classic"), teacher))
    alignments = dict(zip(read, zip(*both, strict=True), strict=True))

    def example(clip: Clip) -> Example | None:
        taught = posteriors(teacher.codebook, clip.scores(teacher.codebook))
        targets = blended([*alignments[clip], taught], _SHARES) if clip in alignments else taught
        speech = np.flatnonzero((targets.probabilities * (targets.classes == SILENCE)).sum(1) < 0.5)
        if len(speech) < 10:
            return None
        samples, span = audio.read(clip.utterance.audio, RATE_HZ), (int(speech[0]), int(speech[-1]) + 1)
        samples -= samples.mean()
        samples /= active_level(samples[span[0] * USUAL.step : span[1] * USUAL.step])
        # A clip with no usable transcript counts half.
        weight = clip.weight if clip in alignments else clip.weight / 2
        return Example(samples.astype(np.float16), targets, span, clip.utterance.speaker, clip.utterance.text, weight)

    return list(filter(None, executor.map(example, clips)))
