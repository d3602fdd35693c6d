"""The network of the neural codebooks: residual time-delay blocks on 20 ms steps, giving two frames a step."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.codebooks.products import AVAILABLE, PackedMatrix
from fewvox.jit import kernel
from fewvox.store import Stored

MAX_BLOCKS = 64
MAX_DELAY = 32
_FEW_ROWS = 6


def rms_norm(values: Floats, offsets: tuple[int, ...] = (0,)) -> Floats:
    """Each row scaled to a mean square of one. Row t of the result is rows t + offset, side by side.

    The first and last rows stand in for those beyond the ends.
    """
    tapped = np.empty((len(values), len(offsets), values.shape[1]), values.dtype)
    _tap(np.ascontiguousarray(values), np.array(offsets), tapped)
    return tapped.reshape(len(values), len(offsets) * values.shape[1])


@kernel
def _tap(values: Floats, offsets: Ints, tapped: Floats) -> None:
    rows, width = values.shape
    gains = np.zeros(rows, values.dtype)
    for row in range(rows):
        power = gains[row]
        for column in range(width):
            power += values[row, column] * values[row, column]
        gains[row] = 1 / math.sqrt(power / width + 1e-5)
    for row in range(rows):
        for tap in range(len(offsets)):
            source = min(max(row + offsets[tap], 0), rows - 1)
            gain = gains[source]
            for column in range(width):
                tapped[row, tap, column] = values[source, column] * gain


@kernel
def _shift(outputs: Floats, bias: Floats, least: np.float32) -> None:
    for row in range(len(outputs)):
        for column in range(len(bias)):
            outputs[row, column] = max(outputs[row, column] + bias[column], least)


@dataclass(frozen=True, eq=False)
class Layer:
    weight: Floats
    """(inputs, outputs)"""
    bias: Floats

    def __call__(self, values: Floats, *, rectify: bool = False) -> Floats:
        # BLAS repacks the weights for a matrix product, which on a stream's few rows costs more than the product.
        output: Floats = (values[:, None] @ self.weight)[:, 0] if len(values) <= _FEW_ROWS else values @ self.weight
        _shift(output, self.bias, np.float32(0 if rectify else -np.inf))
        return output

    def packed(self) -> "Layer":
        """The same layer, as fast as this processor allows. Later changes to `weight` do not reach it."""
        return _PackedLayer(self.weight, self.bias, PackedMatrix.of(self.weight)) if AVAILABLE else self

    def input_gradient(self, delta: Floats) -> Floats:
        """delta: the objective's gradient for this layer's outputs."""
        return np.asarray(delta @ self.weight.T)

    def weight_gradient(self, inputs: Floats, delta: Floats) -> Floats:
        return np.asarray(inputs.T @ delta)

    def to_arrays(self, name: str) -> dict[str, Floats]:
        return {f"{name}.weight": self.weight.astype(np.float16), f"{name}.bias": self.bias}

    @classmethod
    def from_stored(cls, stored: Stored, name: str, inputs: int | None, outputs: int | None = None) -> Self:
        weight = stored.array(f"{name}.weight", (inputs, outputs), np.float32, (-1e3, 1e3))
        if not weight.size:
            raise ValueError(f"{name} is empty")
        return cls(weight, stored.array(f"{name}.bias", weight.shape[1:], np.float32, (-1e3, 1e3)))


@dataclass(frozen=True, eq=False)
class _PackedLayer(Layer):
    """A layer whose products are made in 16-bit integers."""

    matrix: PackedMatrix

    def __call__(self, values: Floats, *, rectify: bool = False) -> Floats:
        return self.matrix.product(values, self.bias, 0 if rectify else -np.inf)

    def packed(self) -> Layer:
        return self

    def input_gradient(self, delta: Floats) -> Floats:
        return self._transposed.product(delta)

    def weight_gradient(self, inputs: Floats, delta: Floats) -> Floats:
        return PackedMatrix.of(delta).product(inputs.T)

    @cached_property
    def _transposed(self) -> PackedMatrix:
        return PackedMatrix.of(self.weight.T)

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker packs it anew, since its processor may be of another kind."""
        return Layer.packed, (Layer(self.weight, self.bias),)


@dataclass(frozen=True, eq=False)
class Trunk:
    """The input layer and the blocks."""

    delays: tuple[tuple[int, int], ...]
    """How many steps back and ahead each block looks."""
    layers: tuple[Layer, ...]
    """The input layer, and two for each block."""

    @property
    def context(self) -> tuple[int, int]:
        """In frames."""
        return 2 * sum(before for before, _ in self.delays), 2 * sum(after for _, after in self.delays)

    def packed(self) -> Self:
        """With `Layer.packed` layers."""
        return replace(self, layers=tuple(layer.packed() for layer in self.layers))

    def hidden(self, steps: Floats) -> Floats:
        """The last block's output."""
        return self.blocks(self.layers[0](steps), range(len(self.delays)))

    def blocks(self, hidden: Floats, which: range, tape: list[Floats] | None = None) -> Floats:
        """Run these blocks. `tape` is given what their gradients need: each one's input, taps and activations."""
        for block in which:
            hidden = self.block(block, hidden, slice(None), tape)
        return hidden

    def block(
        self, block: int, hidden: Floats, steps: slice, tape: list[Floats] | None = None, kept: Floats | None = None
    ) -> Floats:
        """One block's output for these steps of its input. kept: ones and zeros, for dropping activations."""
        before, after = self.delays[block]
        tapped = rms_norm(hidden, (-before, 0, after))[steps]
        active = self.layers[1 + 2 * block](tapped, rectify=True)
        if kept is not None:
            active *= kept
        if tape is not None:
            tape += hidden, tapped, active
        output = self.layers[2 + 2 * block](active)
        output += hidden[steps]
        return output

    def contents(self, name: str) -> tuple[dict[str, Any], dict[str, Floats]]:
        arrays = (layer.to_arrays(f"{name}.{index}") for index, layer in enumerate(self.layers))
        return {"delays": self.delays}, {key: array for part in arrays for key, array in part.items()}

    @classmethod
    def from_stored(cls, stored: Stored, name: str, inputs: int) -> Self:
        delays = tuple((int(before), int(after)) for before, after in stored.settings[name]["delays"])
        if len(delays) > MAX_BLOCKS or not all(0 <= delay <= MAX_DELAY for pair in delays for delay in pair):
            raise ValueError("the network's delays are out of range")
        layers: list[Layer] = []

        def read(inputs: int, outputs: int | None) -> int:
            layers.append(Layer.from_stored(stored, f"{name}.{len(layers)}", inputs, outputs))
            return len(layers[-1].bias)

        width = read(inputs, None)
        for _ in delays:
            read(read(3 * width, None), width)
        cls._read_top(read, width)
        return cls(delays, tuple(layers))

    @staticmethod
    def _read_top(read: Callable[[int, int | None], int], width: int) -> None:
        """Read the layers after the blocks, of which a trunk has none."""


@dataclass(frozen=True, eq=False)
class Network(Trunk):
    """A trunk with two more layers: the one that splits a step into two frames, and the output layer."""

    @property
    def trunk(self) -> Trunk:
        return Trunk(self.delays, self.layers[:-2])

    def embed(self, steps: Floats) -> Floats:
        """What the output layer sees: (steps, inputs) to (2 · steps, width)."""
        return self.top(self.hidden(steps))

    def top(self, hidden: Floats) -> Floats:
        return self.layers[-2](rms_norm(hidden)).reshape(2 * len(hidden), len(self.layers[-1].weight))

    @staticmethod
    def _read_top(read: Callable[[int, int | None], int], width: int) -> None:
        if (both := read(width, None)) % 2:
            raise ValueError("the network's last hidden layer does not split in two")
        read(both // 2, None)


class Window:
    """The rows of a stream that are still needed as context. Its first and last rows stand in beyond its ends."""

    def __init__(self, before: int, after: int) -> None:
        self._before, self._after = before, after
        self._rows: Floats | None = None

    def push(self, rows: Floats, last: bool) -> tuple[Floats, slice]:
        """These rows with their context, and which rows of that now have all of theirs."""
        if self._rows is None and not len(rows):
            return rows, slice(0, 0)
        rows = np.concatenate([rows[:1].repeat(self._before, 0) if self._rows is None else self._rows, rows])
        stop = max(len(rows) - (0 if last else self._after), self._before)
        self._rows = rows[stop - self._before :]
        return rows, slice(self._before, stop)


class NetworkStream:
    """Gives what `Network.embed` would, as steps arrive, working each one out once."""

    def __init__(self, network: Network) -> None:
        self._network, self._windows = network, [Window(*delays) for delays in network.delays]

    def push(self, steps: Floats, *, last: bool = False) -> Floats:
        hidden = self._network.layers[0](steps)
        for block, window in enumerate(self._windows):
            hidden = self._network.block(block, *window.push(hidden, last))
        return self._network.top(hidden)
