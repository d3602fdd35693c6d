"""Codebooks whose prototypes are the classes of a network: `compact` on the filterbank, `large` on Whisper."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from fewvox.arrays import Floats
from fewvox.codebooks import whisper
from fewvox.codebooks.base import AdaptationSet, Codebook
from fewvox.codebooks.network import Layer, Network
from fewvox.codebooks.normalisation import DECIBEL, RANGE, Normalisation
from fewvox.codebooks.tuning import Head, frozen_part, tune
from fewvox.dsp.filterbank import BANDS
from fewvox.hmm.scores import Scores
from fewvox.jit import kernel
from fewvox.store import Stored

PATCH_FRAMES, PATCH_BANDS, PATCH_STRIDE = 4, 8, 4
PATCHES = (BANDS - PATCH_BANDS) // PATCH_STRIDE + 1
# `compact` hears nothing further than this under the mean spectrum of speech, and takes its input in these units.
DEPTH = 45 * DECIBEL
UNIT = 15 * DECIBEL
LEAD_FRAMES, _TAIL_FRAMES = 60, 40
_EPOCHS = 2


@dataclass(frozen=True, eq=False, repr=False)
class NeuralCodebook(Codebook):
    """A class's posterior over its prior, flattened by a power, stands where a Gaussian density would."""

    most_kept = 32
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

    @property
    def head(self) -> Head:
        return Head(self.network, self.log_priors, self.flattening)

    def score(self, frames: Floats, normalisation: Normalisation) -> Scores:
        embedded = self.network.embed(self.steps(frames, normalisation))[: len(frames)]
        return Scores.best_of([self.head.log_densities(embedded)], self.best)

    def prepare(self, frames: Floats, normalisation: Normalisation) -> Floats:
        return frozen_part(self.network, self.steps(frames, normalisation))

    def adapted(self, speech: AdaptationSet) -> Self:
        return self._tuned(speech, _EPOCHS)

    def refined(self, speech: AdaptationSet) -> Self:
        return self._tuned(speech, 1)

    def _tuned(self, speech: AdaptationSet, epochs: int) -> Self:
        network = tune(self.head, [speech.examples()] * epochs, speech.weights, speech.average, speech.executor)
        return replace(self, network=network)

    def contents(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        settings, arrays = self.network.contents()
        arrays |= {"codebook.prior": self.prior, "codebook.log_priors": self.log_priors}
        return settings | {"flattening": self.flattening}, arrays

    @staticmethod
    def _read(stored: Stored, inputs: int) -> tuple[Floats, Network, Floats, float]:
        network = Network.from_stored(stored, inputs)
        if not 0 < (flattening := float(stored.settings["codebook"]["flattening"])) <= 10:
            raise ValueError("the flattening is out of range")
        log_priors = stored.array("codebook.log_priors", network.layers[-1].bias.shape, np.float32, (-1e3, 1e3))
        return stored.array("codebook.prior", (BANDS,), np.float32, (-RANGE, RANGE)), network, log_priors, flattening


@dataclass(frozen=True, eq=False, repr=False)
class CompactCodebook(NeuralCodebook):
    kind = "compact"
    stem: Layer
    """Filters that slide over small patches of time and frequency."""

    @property
    def context(self) -> tuple[int, int]:
        return self.network.context[0] + 2, self.network.context[1] + 2

    def steps(self, frames: Floats, normalisation: Normalisation) -> Floats:
        relative = normalisation.levelled(frames) - (normalisation.mean_offset(self.prior) + self.prior)
        padded = (np.maximum(relative, -DEPTH) / UNIT).take(np.arange(-1, len(frames) + 2), axis=0, mode="clip")
        patches = np.empty(((len(frames) + 1) // 2, PATCHES, PATCH_FRAMES, PATCH_BANDS), np.float32)
        _cut_patches(padded, patches)
        return self.stem(patches.reshape(-1, PATCH_FRAMES * PATCH_BANDS), rectify=True).reshape(len(patches), -1)

    def contents(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        settings, arrays = super().contents()
        return settings, arrays | self.stem.to_arrays("codebook.stem")

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        stem = Layer.from_stored(stored, "codebook.stem", PATCH_FRAMES * PATCH_BANDS)
        return cls(*cls._read(stored, PATCHES * len(stem.bias)), stem)


@kernel
def _cut_patches(frames: Floats, patches: Floats) -> None:
    for step in range(len(patches)):
        for patch in range(patches.shape[1]):
            for frame in range(PATCH_FRAMES):
                for band in range(PATCH_BANDS):
                    patches[step, patch, frame, band] = frames[2 * step + frame, PATCH_STRIDE * patch + band]


def surrounded(levelled: Floats) -> Floats:
    """With the clip's own noise before and after. On tightly cut words, Whisper errs twice as often without it."""
    quiet = np.quantile(levelled, 0.05, axis=0, keepdims=True).astype(np.float32)
    return np.concatenate([quiet.repeat(LEAD_FRAMES, 0), levelled, quiet.repeat(_TAIL_FRAMES, 0)])


@dataclass(frozen=True, eq=False, repr=False)
class LargeCodebook(NeuralCodebook):
    kind = "large"
    file_hop = 1200
    stream_hop = 100
    layers: tuple[int, ...]
    """The encoder's layers whose outputs the network reads."""
    sha256: str = whisper.SHA256
    folder: Path | None = None
    """Where the encoder is on this machine, if not in Hugging Face's cache. Never saved."""

    @property
    def context(self) -> tuple[int, int]:
        # Attention reaches as far as it is let; the head was trained on clips of a few seconds.
        return 200, 100

    def with_encoder(self, folder: Path) -> Self:
        return replace(self, folder=folder)

    def encoder(self) -> whisper.Encoder:
        return whisper.load_encoder(self.folder, self.sha256, max(self.layers))

    def steps(self, frames: Floats, normalisation: Normalisation) -> Floats:
        encoded = self.encoder().encode(surrounded(normalisation.levelled(frames)), self.layers)
        return encoded[LEAD_FRAMES // 2 :][: (len(frames) + 1) // 2]

    def contents(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        settings, arrays = super().contents()
        return settings | {"layers": self.layers, "sha256": self.sha256}, arrays

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        layers = tuple(sorted({int(layer) for layer in stored.settings["codebook"]["layers"]}))
        if not 1 <= layers[0] <= layers[-1] <= whisper.LAYERS:
            raise ValueError("the encoder has no such layer")
        return cls(*cls._read(stored, whisper.WIDTH * len(layers)), layers, str(stored.settings["codebook"]["sha256"]))
