"""Better labels for the training speech of `compact`: what `large` hears in it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewvox.codebooks.neural import NeuralCodebook
from fewvox.codebooks.normalisation import Normalisation
from fewvox.dsp.filterbank import KALDI, USUAL, log_mel
from fewvox.parallel import ordered_map, workers
from recipes.neural.caching import cached
from recipes.neural.labelling import Example
from recipes.neural.targets import ALIGNED, TAUGHT, Targets, blended, posteriors

# Only this much of the silence around the speech is encoded.
_MARGIN_FRAMES = 30
_SHARD_CLIPS = 400
# The Gaussian model's alignment, the first network's, and the teacher's posteriors.
_SHARES = (0.3, 0.25, 0.45)


def relabelled(examples: Sequence[Example], teacher: NeuralCodebook, cache: Path) -> list[Example]:
    """The teacher's posteriors take the place of the first network's. Each shard is made once, and kept in `cache`."""

    def shard(first: int) -> list[Targets]:
        own = examples[first : first + _SHARD_CLIPS]
        return cached(cache / f"{first}.pickle", lambda: [_heard(example, teacher) for example in own])

    with workers() as executor:
        heard = [one for part in ordered_map(executor, shard, range(0, len(examples), _SHARD_CLIPS)) for one in part]
    return list(map(_with_posteriors, examples, heard))


def _span(example: Example) -> slice:
    first, stop = example.speech
    return slice(max(first - _MARGIN_FRAMES, 0), min(stop + _MARGIN_FRAMES, len(example.targets.classes)))


def _heard(example: Example, teacher: NeuralCodebook) -> Targets:
    span = _span(example)
    frames = log_mel(example.samples[span.start * USUAL.step : span.stop * USUAL.step].astype(np.float32), KALDI)
    return posteriors(teacher, teacher.score(frames, Normalisation()))


def _with_posteriors(example: Example, heard: Targets) -> Example:
    *alignments, taught = (_columns(example.targets, part) for part in _parts(example.targets))
    taught.classes[_span(example)], taught.probabilities[_span(example)] = heard.classes, heard.probabilities
    if alignments:
        return replace(example, targets=blended([*alignments, taught], _SHARES))
    # With this teacher, a clip with no transcript is worth as much as any.
    return replace(example, targets=taught, weight=2 * example.weight)


def _parts(targets: Targets) -> list[slice]:
    """The columns of each labelling that was blended."""
    return [slice(at, at + ALIGNED) for at in range(0, targets.classes.shape[1] - TAUGHT, ALIGNED)] + [
        slice(-TAUGHT, None)
    ]


def _columns(targets: Targets, part: slice) -> Targets:
    probabilities = targets.probabilities[:, part].astype(np.float32)
    return Targets(targets.classes[:, part].copy(), probabilities / (probabilities.sum(1, keepdims=True) + 1e-9))
