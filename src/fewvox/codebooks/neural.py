"""What the codebooks share whose prototypes are the classes of a network."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fewvox.arrays import Floats
from fewvox.codebooks.base import AdaptationSet, Codebook, Example
from fewvox.codebooks.network import Network
from fewvox.codebooks.normalisation import RANGE, Normalisation
from fewvox.codebooks.tuning import Head, TuningInput, frozen_part, moved_toward, tune
from fewvox.dsp.filterbank import BANDS
from fewvox.hmm.scores import SILENCE, Scores
from fewvox.store import Stored

DISTANT = 2
"""The class of distant talk. No state uses it: its density goes beside the scores, for the detector."""
# About this share of the frames that tuning sees are pauses with distant talk.
_DISTANT_SHARE = 0.1
_EPOCHS = 2, 20


@dataclass(frozen=True, eq=False, repr=False)
class NeuralCodebook(Codebook):
    """A class's posterior over its prior, flattened by a power, stands where a Gaussian density would."""

    most_kept = 32
    tuning_frames: ClassVar[int] = 0
    """A small corpus is repeated until tuning has heard so many."""
    kept_change: ClassVar[float] = 1.0
    """The share of tuning's change to the weights that is kept (Wortsman et al. 2022)."""
    prior: Floats
    """The mean levelled spectrum of the training speech (BANDS,), from which normalisation starts."""
    network: Network
    log_priors: Floats
    flattening: float

    @property
    def sizes(self) -> tuple[int, ...]:
        return (len(self.log_priors),)

    @abstractmethod
    def steps(self, frames: Floats, normalisation: Normalisation) -> Floats:
        """The network's input, with a row for every second frame."""

    def as_neural(self) -> Self:
        return self

    @property
    def letter_vectors(self) -> Mapping[str, Floats]:
        """For letters and their parts: output weights on the network's trunk, with the bias last. Often none."""
        return {}

    @cached_property
    def head(self) -> Head:
        """Its network is the packed one, which does all the scoring."""
        return Head(self.network.packed(), self.log_priors, self.flattening)

    def score(self, frames: Floats, normalisation: Normalisation) -> Scores:
        return self.score_embedded(self.head.network.embed(self.steps(frames, normalisation))[: len(frames)])

    def score_embedded(self, embedded: Floats) -> Scores:
        densities = self.head.log_densities(embedded)
        distant, densities[:, DISTANT] = densities[:, DISTANT].copy(), -1e30
        scores = Scores.best_of([densities], self.best)
        best = np.take_along_axis(densities, scores.prototypes[:, 0, :1], 1)[:, 0]
        return replace(scores, distant=np.exp(np.clip(distant - best, -60, 60)))

    def prepare(self, frames: Floats, normalisation: Normalisation) -> Floats:
        return frozen_part(self.head.network, self.steps(frames, normalisation))

    def adapted(self, speech: AdaptationSet) -> Self:
        return self._tuned(speech, 1.0)

    def refined(self, speech: AdaptationSet) -> Self:
        return self._tuned(speech, 0.2)

    def tuning_input(self, examples: Sequence[Example], distant_state: int) -> TuningInput:
        """distant_state: the state for pauses that get distant talk added."""
        return lambda piece, _: piece

    def _tuned(self, speech: AdaptationSet, share: float) -> Self:
        """share: of the usual epochs."""
        examples, weights, average, distant_state = speech.examples(), speech.weights, speech.average, SILENCE
        if self.log_priors[DISTANT] < 0:  # The network has learned that class, and must go on seeing it.
            distant = np.eye(1, len(average), DISTANT, np.float32)
            distant_state, weights = len(weights), np.vstack([weights, distant])
            average = (1 - _DISTANT_SHARE) * average + _DISTANT_SHARE * distant[0]
        frames = sum(len(example.states) for example in examples)
        epochs = math.ceil(share * np.clip(round(self.tuning_frames / frames), *_EPOCHS))
        tuning_input = self.tuning_input(examples, distant_state)
        network = tune(self.head, examples, epochs, weights, average, speech.executor, tuning_input)
        return replace(self, network=moved_toward(self.network, network, self.kept_change))

    def contents(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        settings, arrays = self.network.contents("codebook")
        arrays |= {"codebook.prior": self.prior, "codebook.log_priors": self.log_priors}
        return settings | {"flattening": self.flattening}, arrays

    @staticmethod
    def _read(stored: Stored, inputs: int) -> tuple[Floats, Network, Floats, float]:
        network = Network.from_stored(stored, "codebook", inputs)
        if len(network.layers[-1].bias) <= DISTANT:
            raise ValueError("the network has too few classes")
        if not 0.01 <= (flattening := float(stored.settings["codebook"]["flattening"])) <= 10:
            raise ValueError("the flattening is out of range")
        log_priors = stored.array("codebook.log_priors", network.layers[-1].bias.shape, np.float32, (-1e3, 1e3))
        return stored.array("codebook.prior", (BANDS,), np.float32, (-RANGE, RANGE)), network, log_priors, flattening
