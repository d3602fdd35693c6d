"""The codebook of `large`: a small network on w2v-BERT's first layers."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.codebooks import encodings, w2v_bert
from fewvox.codebooks.front_end import FrontEnd, LogMel
from fewvox.codebooks.neural import NeuralCodebook
from fewvox.codebooks.normalisation import Normalisation
from fewvox.dsp.filterbank import KALDI
from fewvox.store import Stored

STEP_UNIT = 1 / 24
"""The network's inputs are multiples of this, so that each fits a byte."""


def in_bytes(encoded: Floats, moments: Floats) -> Ints:
    """Standardised by the means and deviations (2, width), in units of STEP_UNIT."""
    return np.asarray(np.rint((encoded - moments[0]) / (STEP_UNIT * moments[1])).clip(-127, 127), np.int8)


@dataclass(frozen=True, eq=False, repr=False)
class LargeCodebook(NeuralCodebook):
    kind = "w2v-bert"
    has_encoder = True
    file_hop = 1000
    stream_hop = 100
    layers: tuple[int, ...]
    """The encoder's layers whose outputs the network reads."""
    output_moments: Floats
    """The means and deviations of those outputs in the training speech."""
    letters: Mapping[str, Floats] = field(default_factory=dict)
    folder: Path | None = None
    """Where the encoder is on this machine, if not in a cache. Never saved."""
    keeps_encodings: bool = False

    @property
    def front_end(self) -> FrontEnd:
        return LogMel(KALDI)

    @property
    def context(self) -> tuple[int, int]:
        # Attention reaches as far as it is let; the network was trained on clips of a few seconds.
        return 200, 100

    @property
    def letter_vectors(self) -> Mapping[str, Floats]:
        return self.letters

    def with_encoder(self, folder: Path) -> Self:
        return replace(self, folder=folder)

    def keeping_encodings(self, keep: bool = True) -> Self:
        return replace(self, keeps_encodings=keep)

    def make_ready(self) -> None:
        self._encoder()

    def steps(self, frames: Floats, normalisation: Normalisation) -> Floats:
        inputs = w2v_bert.encoder_input(frames)

        def encode() -> Ints:
            return in_bytes(self._encoder().encode(inputs, self.layers), self.output_moments)

        encoded = encodings.cached(self._name, inputs, encode) if self.keeps_encodings else encode()
        return np.asarray(encoded * np.float32(STEP_UNIT))

    def _encoder(self) -> w2v_bert.Encoder:
        return w2v_bert.load_encoder(self.folder, max(self.layers))

    @cached_property
    def _name(self) -> str:
        return f"{w2v_bert.SOURCE} {self.layers} {hashlib.sha256(self.output_moments.tobytes()).hexdigest()}"

    def contents(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        settings, arrays = super().contents()
        vectors = np.array(list(self.letters.values()), np.float16).reshape(-1, len(self.network.layers[0].bias) + 1)
        settings |= {"layers": self.layers, "revision": w2v_bert.SOURCE.revision, "letters": list(self.letters)}
        return settings, arrays | {"codebook.moments": self.output_moments, "codebook.letters": vectors}

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        settings = stored.settings["codebook"]
        layers, letters = tuple(sorted(set(map(int, settings["layers"])))), list(map(str, settings["letters"]))
        if not 1 <= layers[0] <= layers[-1] <= w2v_bert.LAYERS or settings["revision"] != w2v_bert.SOURCE.revision:
            raise ValueError("the encoder has no such layer or revision")
        shared = cls._read(stored, width := w2v_bert.WIDTH * len(layers))
        moments = stored.array("codebook.moments", (2, width), np.float32, (-1e3, 1e3))
        if moments[1].min() < 1e-6:
            raise ValueError("a deviation is not positive")
        shape = len(letters), len(shared[1].layers[0].bias) + 1
        vectors = stored.array("codebook.letters", shape, np.float32, (-1e3, 1e3))
        return cls(*shared, layers, moments, dict(zip(letters, vectors, strict=True)))
