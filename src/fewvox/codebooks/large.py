"""The codebook of `large`: a small network on Whisper's encoder."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from fewvox.arrays import Floats
from fewvox.codebooks import whisper
from fewvox.codebooks.neural import NeuralCodebook
from fewvox.codebooks.normalisation import Normalisation
from fewvox.store import Stored

LEAD_FRAMES, _TAIL_FRAMES = 60, 40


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
