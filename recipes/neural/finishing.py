"""From a trained network to a model."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from fewvox.codebooks.neural import NeuralCodebook
from fewvox.hmm.scores import SILENCE, States
from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.training.flat_start import Iteration, iterate
from recipes.neural.targets import CLASSES, Targets

# On the tuning sets, whole posteriors under a low scale beat flattened ones, which lose more to the weights' floor.
FLATTENING = 1.0
_SCALE = 0.4
# By its true prior, silence loses to any rare class that is slightly possible, and words spread into pauses.
_SILENCE_ADVANTAGE = 3.0


def log_priors(targets: Sequence[Targets], clips: Sequence[Clip]) -> np.ndarray:
    """A class that no frame belongs to gets a prior so high that it is never among the best."""
    counts = sum(
        clip.weight * np.bincount(target.classes.ravel(), target.probabilities.ravel(), CLASSES)
        for target, clip in zip(targets, clips, strict=True)
    )
    priors = np.where(counts > 0, np.log(counts / counts.sum() + 1e-5), 30).astype(np.float32)
    priors[SILENCE] -= _SILENCE_ADVANTAGE
    return priors


def with_states(
    classes: SpeechModel, codebook: NeuralCodebook, clips: Sequence[Clip], executor: Executor
) -> SpeechModel:
    """Each state starts as its own class, and learns its weights from a realignment with the network."""
    weights = (0.99 * np.eye(CLASSES) + 0.01 / CLASSES).astype(np.float32)
    model = replace(classes, codebook=codebook, states=States(weights, classes.states.stay, _SCALE))
    return next(iterate(model, clips, executor, [Iteration("state")], leaves=0))
