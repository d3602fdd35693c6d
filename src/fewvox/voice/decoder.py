"""The decoder: a small network from the encoder's description of a frame to one speaker's spectrum and breathiness.

It starts as the average speaker of `sources`, and is pulled back toward that prior while it learns the target. A skip
connection carries part of the encoder's cepstra around the network, so that sounds the target never made stay clear.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from fewvox import progress
from fewvox.arrays import Floats, Ints
from fewvox.codebooks.network import Layer
from fewvox.jit import kernel
from fewvox.store import Stored
from fewvox.voice.features import ORDER, OUTPUTS, PHONE_AXES, WIDTH

_BROAD_AXES, _CUES = 20, 5
INPUTS = ORDER + PHONE_AXES + _BROAD_AXES + _CUES
APERIODICITY_WEIGHT = 0.5
"""The last output is the aperiodicity times this, so that it counts for about as much as a cepstrum."""

CEPSTRUM_WEIGHTS = (0.6 * np.arange(1, ORDER + 1) ** 0.7).astype(np.float32)
"""The first ORDER inputs are the encoder's cepstra times these, which evens out their sizes."""

_PHONE_NOISE, _CUE_NOISE = 0.3, 0.1
_BATCH, _RATE, _PULL = 256, 3e-3, 0.1


def decoder_inputs(described: Floats, rows: Ints) -> Floats:
    """Each frame's cepstra, phone, pitch and voicing; the phone before; and how its loudness has just changed."""
    now, phones, levels = described[rows], described[:, WIDTH:-1], described[:, WIDTH - 1]

    def before(values: Floats, frames: int) -> Floats:
        return np.asarray(values[np.maximum(rows - frames, 0)])

    rises = (np.clip(0.6 * (levels[rows] - before(levels, frames)), -0.9, 0.9) for frames in (2, Decoder.behind))
    phone, earlier = (phones[rows] + before(phones, 1)) / 2, before(phones[:, :_BROAD_AXES], 5) / 2
    cues = now[:, -1], 3 * now[:, ORDER], now[:, ORDER + 1], *rises
    return np.column_stack((now[:, :ORDER] * CEPSTRUM_WEIGHTS, phone, earlier, *cues))


@dataclass(frozen=True, eq=False)
class Decoder:
    """Its outputs are the cepstra c1 and up, less the speaker's mean, and then the aperiodicity."""

    layers: tuple[Layer, ...]
    skip: Floats | None = None
    """From the first ORDER inputs straight to the outputs: (ORDER, outputs). The average speaker has none."""
    behind: ClassVar[int] = 6
    ahead: ClassVar[int] = 0

    def predict(self, described: Floats, rows: Ints, tile_rows: int) -> Floats:
        """The work is done in tiles of one shape, so that rounding never depends on `len(rows)`."""
        tiles = np.zeros((-(-len(rows) // tile_rows), tile_rows, INPUTS), np.float32)
        tiles.reshape(-1, INPUTS)[: len(rows)] = decoder_inputs(described, rows)
        return np.concatenate([self.outputs(tile) for tile in tiles])[: len(rows)]

    def outputs(self, inputs: Floats) -> Floats:
        return self.activations(inputs)[-1] + self._skipped(inputs)

    def _skipped(self, inputs: Floats) -> Floats | float:
        return 0.0 if self.skip is None else inputs[:, :ORDER] @ self.skip

    def with_skip(self, matrix: Floats) -> Self:
        """The decoder that passes the encoder's cepstra through `matrix` (ORDER, OUTPUTS), and adds the network's."""
        return replace(self, skip=np.pad(matrix / CEPSTRUM_WEIGHTS[:, None], ((0, 0), (0, 1))).astype(np.float32))

    def activations(self, inputs: Floats) -> list[Floats]:
        """The inputs, and each layer's output."""
        values = [inputs]
        for layer in self.layers:
            values.append(layer(values[-1], rectify=layer is not self.layers[-1]))
        return values

    def gradients(self, inputs: Floats, targets: Floats) -> list[Floats]:
        """Of the mean Euclidean distance to the targets, for each layer's weight and bias in turn."""
        values, found = self.activations(inputs), list[Floats]()
        errors = values.pop() - targets
        delta = errors / (len(errors) * np.sqrt(np.square(errors).sum(1, keepdims=True) + 1e-6))
        for layer in reversed(self.layers):
            below = values.pop()
            found = [below.T @ delta, delta.sum(0), *found]
            if values:
                delta = (delta @ layer.weight.T) * (below > 0)
        return found

    def adapted(self, inputs: Floats, targets: Floats, steps: int, seed: int, cepstrum_noise: float) -> Self:
        """Adam (Kingma and Ba 2015) on noisy copies of the rows, with weights that decay toward this decoder's.

        The noise stands for the ways in which other speakers differ. More of it on the cepstra lets less of a speaker's
        own voice through, and costs words, since the decoder must then go by the phone alone. The skip connection is
        kept as it is, and the network learns what that leaves to be explained.
        """
        targets = targets - self._skipped(inputs)
        priors = [array.ravel() for layer in self.layers for array in (layer.weight, layer.bias)]
        tuned = replace(self, layers=tuple(Layer(layer.weight.copy(), layer.bias.copy()) for layer in self.layers))
        values = [array.ravel() for layer in tuned.layers for array in (layer.weight, layer.bias)]
        moments, random = [np.zeros((2, len(value)), np.float32) for value in values], np.random.default_rng(seed)
        sizes = np.repeat([cepstrum_noise, _PHONE_NOISE, _CUE_NOISE], [ORDER, PHONE_AXES + _BROAD_AXES, _CUES])
        noise = sizes.astype(np.float32) * random.standard_normal((32 * _BATCH, INPUTS), np.float32)
        for step in progress.track(range(1, steps + 1), "Learning the voice", steps):
            rows, noise_rows = random.integers([[len(inputs)], [len(noise)]], size=(2, _BATCH))
            rate = np.float32(_RATE * min(step / 20, 1, 2 * (1 - step / (steps + 1))))
            gradients = tuned.gradients(inputs[rows] + noise[noise_rows], targets[rows])
            unbiased = np.float32((1 - 0.99**step) ** 0.5 / (1 - 0.9**step))
            for value, prior, gradient, moment in zip(values, priors, gradients, moments, strict=True):
                _descend(
                    value, prior, gradient.ravel(), moment[0], moment[1], rate * unbiased, rate * np.float32(_PULL)
                )
        return tuned

    def transformed(self, matrix: Floats, offset: Floats) -> Self:
        """The decoder whose outputs are these outputs times `matrix`, plus `offset`, rounded as a file holds it."""
        last = Layer(self.layers[-1].weight @ matrix, (self.layers[-1].bias @ matrix + offset).astype(np.float32))
        layers = tuple(Layer(n.weight.astype(np.float16).astype(np.float32), n.bias) for n in (*self.layers[:-1], last))
        return type(self)(layers, None if self.skip is None else (self.skip @ matrix).astype(np.float32))

    def to_stored(self, prefix: str) -> tuple[dict[str, int], dict[str, Floats]]:
        arrays = (layer.to_arrays(f"{prefix}.{index}") for index, layer in enumerate(self.layers))
        skip = {} if self.skip is None else {f"{prefix}.skip": self.skip}
        return {}, skip | {name: array for part in arrays for name, array in part.items()}

    @classmethod
    def from_stored(cls, stored: Stored, prefix: str) -> Self:
        first = Layer.from_stored(stored, f"{prefix}.0", INPUTS)
        second = Layer.from_stored(stored, f"{prefix}.1", len(first.bias))
        layers = first, second, Layer.from_stored(stored, f"{prefix}.2", len(second.bias), OUTPUTS + 1)
        if f"{prefix}.skip" not in stored.arrays:
            return cls(layers)
        return cls(layers, stored.array(f"{prefix}.skip", (ORDER, OUTPUTS + 1), np.float32, (-1e3, 1e3)))


@kernel
def _descend(
    values: Floats, priors: Floats, gradient: Floats, mean: Floats, square: Floats, rate: np.float32, pull: np.float32
) -> None:
    for i in range(len(values)):
        # The small terms keep the moments of a unit that never fires from becoming subnormal numbers, which are slow.
        mean[i] += np.float32(0.1) * (gradient[i] + np.float32(1e-20) - mean[i])
        square[i] += np.float32(0.01) * (gradient[i] * gradient[i] + np.float32(1e-14) - square[i])
        values[i] -= rate * mean[i] / np.sqrt(square[i]) + pull * (values[i] - priors[i])
