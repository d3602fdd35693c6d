"""What the networks learn to predict: the leaves of a tree, as a model's alignments occupy them."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from fewvox.codebooks.neural import NeuralCodebook
from fewvox.hmm.scores import SILENCE, Scores
from fewvox.hmm.tree import Tree
from fewvox.language.acoustic.baum_welch import occupy
from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.graphs import AcousticModel, phones_of
from fewvox.language.acoustic.model import SpeechModel
from fewvox.parallel import ordered_map

CLASSES = 1024
# By its true prior, silence loses to any rare class that is slightly possible, and words spread into pauses.
_SILENCE_LOG_PRIOR = -2.0
ALIGNED, TAUGHT = 3, 8
"""The classes that a frame keeps of an alignment, and of a teacher's posteriors."""
SHARED_LABELS = 2 * ALIGNED + TAUGHT


@dataclass(frozen=True)
class Targets:
    """A few classes for each frame of a clip, and their probabilities."""

    classes: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def best_of(cls, dense: np.ndarray, count: int) -> "Targets":
        classes = np.argpartition(dense, -count, axis=1)[:, -count:]
        kept = np.take_along_axis(dense, classes, 1)
        return cls(classes.astype(np.int16), (kept / (kept.sum(1, keepdims=True) + 1e-9)).astype(np.float16))


def log_priors(targets: Sequence[Targets], weights: Sequence[float], classes: int = CLASSES) -> np.ndarray:
    """A class that no frame belongs to gets a prior so high that it is never among the best."""
    counts = sum(
        weight * np.bincount(target.classes.ravel(), target.probabilities.ravel(), classes)
        for target, weight in zip(targets, weights, strict=True)
    )
    priors = np.where(counts > 0, np.log(counts / counts.sum() + 1e-5), 30).astype(np.float32)
    priors[SILENCE] = _SILENCE_LOG_PRIOR
    return priors


def aligned(model: SpeechModel, classes: Tree, clips: Sequence[Clip], executor: Executor) -> list[Targets]:
    acoustic = AcousticModel(model, phones_of(word for clip in clips for word in clip.words))
    return list(ordered_map(executor, partial(_aligned, acoustic, classes.table(acoustic.features).ravel()), clips))


def _aligned(acoustic: AcousticModel, class_of_unit: np.ndarray, clip: Clip) -> Targets:
    evidence = occupy(acoustic, clip)
    occupancy = evidence.occupancy
    present, column = np.unique(class_of_unit[evidence.keys], return_inverse=True)
    dense = np.zeros((clip.frames, len(present) + ALIGNED))
    np.add.at(dense, (occupancy.frame, column), occupancy.weight)
    best = Targets.best_of(dense, ALIGNED)
    return Targets(np.pad(present, (0, ALIGNED))[best.classes].astype(np.int16), best.probabilities)


def posteriors(codebook: NeuralCodebook, scores: Scores) -> Targets:
    """A teacher's, from its scores."""
    classes = scores.prototypes[:, 0]
    best = Targets.best_of(scores.values[:, 0] * np.exp(np.minimum(codebook.log_priors, 0))[classes], TAUGHT)
    return Targets(np.take_along_axis(classes, best.classes, 1).astype(np.int16), best.probabilities)


def blended(parts: Sequence[Targets], shares: Sequence[float]) -> Targets:
    """A mixture of several labellings of one clip."""
    return Targets(
        np.hstack([part.classes for part in parts]),
        np.hstack([share * part.probabilities for part, share in zip(parts, shares, strict=True)]),
    )
