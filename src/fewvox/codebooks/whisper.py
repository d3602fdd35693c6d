"""The codebook of models that were adapted from the `large` of release 0.1.0.

It is a small network on the first layers of Whisper small's encoder (Radford et al. 2022; MIT licence).
"""

import threading
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors

from fewvox.arrays import Floats
from fewvox.codebooks.neural import NeuralCodebook
from fewvox.codebooks.normalisation import Normalisation
from fewvox.downloads import HubFile, Part, cache_folder
from fewvox.errors import ModelError
from fewvox.jit import kernel
from fewvox.outputs import digest
from fewvox.store import Stored

SOURCE = HubFile("openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d")
SHA256 = "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b"
_WHOLE = Part(0, 966995080, SHA256)
_LEAD_FRAMES, _TAIL_FRAMES = 60, 40
WIDTH = 768
LAYERS = 12
_HEADS = 12
# Where the peak is put on Whisper's base-10 scale: that of speech recorded at a usual level.
_PEAK = 1.5

_loading = threading.Lock()


@kernel
def _add_gelu(values: Floats, bias: Floats) -> None:
    """x ← gelu(x + bias), with erf by Abramowitz and Stegun's 7.1.28, which vectorises and errs by under 1e-6."""
    one, half = np.float32(1), np.float32(0.5)
    for row in values:
        for i in range(len(row)):
            x = row[i] + bias[i]
            z = min(abs(x) * np.float32(0.70710678), np.float32(5))
            p = np.float32(0.0001520143) + z * (np.float32(0.0002765672) + z * np.float32(0.0000430638))
            p = one + z * (
                np.float32(0.0705230784) + z * (np.float32(0.0422820123) + z * (np.float32(0.0092705272) + z * p))
            )
            p *= p
            p *= p
            p *= p
            row[i] = half * (x + abs(x) * (one - one / (p * p)))


def scaled(levelled: Floats) -> Floats:
    """Log mel frames that are relative to their peak, on Whisper's scale."""
    return np.asarray((levelled / np.log(10) + _PEAK + 4) / 4, np.float32)


def standardised(values: Floats) -> Floats:
    """Each row with zero mean and unit variance."""
    centred = values - values.mean(-1, keepdims=True)
    centred *= 1 / np.sqrt(np.einsum("...i,...i->...", centred, centred)[..., None] / values.shape[-1] + 1e-5)
    return np.asarray(centred)


class Encoder:
    """Runs on just the frames given, not on Whisper's 30 padded seconds."""

    def __init__(self, path: Path, layers: int) -> None:
        with safetensors.safe_open(path, "numpy") as file:
            self._weights = {
                name.removeprefix("model.encoder."): np.ascontiguousarray(file.get_tensor(name).T, np.float32)
                for name in file.keys()  # noqa: SIM118
                if name.startswith("model.encoder.") and not (".layers." in name and int(name.split(".")[3]) >= layers)
            }

    def encode(self, levelled: Floats, layers: tuple[int, ...]) -> Floats:
        """The standardised outputs of `layers` side by side, for every second frame of at most 3,000."""
        hidden = self._convolve("conv2", self._convolve("conv1", scaled(levelled), 1), 2)
        hidden += self._weights["embed_positions.weight"].T[: len(hidden)]
        outputs = []
        for layer in range(max(layers)):
            hidden += self._attend(f"layers.{layer}.self_attn", hidden)
            inner = self._normalise(f"layers.{layer}.final", hidden) @ self._weights[f"layers.{layer}.fc1.weight"]
            _add_gelu(inner, self._weights[f"layers.{layer}.fc1.bias"])
            hidden += self._linear(f"layers.{layer}.fc2", inner)
            if layer + 1 in layers:
                outputs.append(standardised(hidden))
        return np.hstack(outputs)

    def _convolve(self, name: str, hidden: Floats, stride: int) -> Floats:
        padded = np.pad(hidden, ((1, 1), (0, 0)))
        taps = np.hstack([padded[tap : tap + len(hidden) : stride] for tap in range(3)])
        output: Floats = taps @ self._weights[f"{name}.weight"].reshape(-1, WIDTH)
        _add_gelu(output, self._weights[f"{name}.bias"])
        return output

    def _linear(self, name: str, hidden: Floats) -> Floats:
        output: Floats = hidden @ self._weights[f"{name}.weight"]
        output += self._weights.get(f"{name}.bias", 0)
        return output

    def _normalise(self, name: str, hidden: Floats) -> Floats:
        scale, bias = self._weights[f"{name}_layer_norm.weight"], self._weights[f"{name}_layer_norm.bias"]
        return np.asarray(standardised(hidden) * scale + bias)

    def _attend(self, name: str, hidden: Floats) -> Floats:
        normal = self._normalise(name, hidden)
        query, key, value = (
            self._linear(f"{name}.{part}_proj", normal).reshape(len(hidden), _HEADS, -1).swapaxes(0, 1)
            for part in "qkv"
        )
        scores = (query * (WIDTH // _HEADS) ** -0.5) @ key.swapaxes(1, 2)
        scores -= scores.max(-1, keepdims=True)
        np.exp(np.maximum(scores, -60, out=scores), out=scores)  # The floor avoids slow subnormal numbers.
        mixed = scores @ value / scores.sum(-1, keepdims=True)
        return self._linear(f"{name}.out_proj", mixed.swapaxes(0, 1).reshape(hidden.shape))


def load_encoder(folder: Path | None, sha256: str, layers: int) -> Encoder:
    """The encoder from `folder`, or else from a cache, downloading it if need be. Loaded once."""
    with _loading:
        return _load(folder, sha256, layers)


@cache
def _load(folder: Path | None, sha256: str, layers: int) -> Encoder:
    path = locate(folder)
    if digest(path) != sha256:
        raise ModelError(
            f"{path} is not the encoder that this model was trained on (its SHA-256 should be {sha256}). "
            f"Delete it, and fetch it again from {SOURCE.page}."
        )
    return Encoder(path, layers)


def locate(folder: Path | None) -> Path:
    """The encoder's file, downloaded if there is no `folder` and it is not yet cached."""
    path = SOURCE.local(folder) or cache_folder() / "whisper-small" / SOURCE.name
    if not path.exists():
        SOURCE.download(_WHOLE, path, 0, _WHOLE.stop)
    return path


def surrounded(levelled: Floats) -> Floats:
    """With the clip's own noise before and after. On tightly cut words, Whisper errs twice as often without it."""
    quiet = np.quantile(levelled, 0.05, axis=0, keepdims=True).astype(np.float32)
    return np.concatenate([quiet.repeat(_LEAD_FRAMES, 0), levelled, quiet.repeat(_TAIL_FRAMES, 0)])


@dataclass(frozen=True, eq=False, repr=False)
class WhisperCodebook(NeuralCodebook):
    kind = "large"
    has_encoder = True
    file_hop = 1200
    stream_hop = 100
    layers: tuple[int, ...]
    """The encoder's layers whose outputs the network reads."""
    sha256: str = SHA256
    folder: Path | None = None
    """Where the encoder is on this machine, if not in a cache. Never saved."""

    @property
    def context(self) -> tuple[int, int]:
        # Attention reaches as far as it is let; the head was trained on clips of a few seconds.
        return 200, 100

    def with_encoder(self, folder: Path) -> Self:
        return replace(self, folder=folder)

    def make_ready(self) -> None:
        self.encoder()

    def encoder(self) -> Encoder:
        return load_encoder(self.folder, self.sha256, max(self.layers))

    def steps(self, frames: Floats, normalisation: Normalisation) -> Floats:
        encoded = self.encoder().encode(surrounded(normalisation.levelled(frames)), self.layers)
        return encoded[_LEAD_FRAMES // 2 :][: (len(frames) + 1) // 2]

    def contents(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        settings, arrays = super().contents()
        return settings | {"layers": self.layers, "sha256": self.sha256}, arrays

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        layers = tuple(sorted({int(layer) for layer in stored.settings["codebook"]["layers"]}))
        if not 1 <= layers[0] <= layers[-1] <= LAYERS:
            raise ValueError("the encoder has no such layer")
        return cls(*cls._read(stored, WIDTH * len(layers)), layers, str(stored.settings["codebook"]["sha256"]))
