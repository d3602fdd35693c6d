"""Gradients through a network's blocks, and the steps that climb them."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from fewvox.arrays import Floats
from fewvox.codebooks.network import Trunk
from fewvox.jit import kernel
from fewvox.parallel import local_map

SHARDS = 2
"""A step's gradient is the sum over this many shards, which threads work out side by side."""


class Backward:
    """Passes a gradient back through layers. `found` gathers that of each one's weight and bias, last layer first."""

    def __init__(self, trunk: Trunk) -> None:
        self._trunk, self.found = trunk, list[Floats]()

    def into(self, index: int, inputs: Floats, delta: Floats) -> None:
        """Into a layer that has nothing below it to learn."""
        self.found += self._trunk.layers[index].weight_gradient(inputs, delta), delta.sum(0)

    def through(self, index: int, inputs: Floats, delta: Floats) -> Floats:
        self.into(index, inputs, delta)
        return self._trunk.layers[index].input_gradient(delta)

    def through_blocks(self, blocks: range, tape: list[Floats], delta: Floats, *, onward: bool) -> Floats:
        """tape: from `Trunk.blocks`.  onward: whether the result is needed, for a layer below the first block."""
        for block in reversed(blocks):
            active, tapped, hidden = tape.pop(), tape.pop(), tape.pop()
            inner = self.through(2 + 2 * block, active, delta) * (active > 0)
            if block == blocks.start and not onward:
                self.into(1 + 2 * block, tapped, inner)
            else:
                taps = _through_taps(self.through(1 + 2 * block, tapped, inner), *self._trunk.delays[block])
                delta = delta + through_rms_norm(hidden, taps)
        return delta


class Adam:
    """Changes `values` in place (Kingma and Ba 2015). Its rate rises for a few steps, and then falls to zero."""

    def __init__(self, values: Sequence[Floats], rate: float, steps: int, executor: Executor, warm_up: int = 5) -> None:
        self._values, self._moments = values, [np.zeros((2, value.size), np.float32) for value in values]
        self._rate, self._steps, self._executor, self._warm_up, self._step = rate, steps, executor, warm_up, 0

    def climb(self, found: Sequence[Sequence[Floats]]) -> None:
        """found: for each shard, a gradient for each value."""
        self._step = step = self._step + 1
        rate = self._rate * min(step / self._warm_up, 1) * (1 - (step - 1) / self._steps)
        rate *= (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        local_map(self._executor, partial(self._climb_share, found, np.float32(rate)), range(SHARDS))

    def _climb_share(self, found: Sequence[Sequence[Floats]], rate: np.float32, share: int) -> None:
        for value, (mean, square), *parts in zip(self._values, self._moments, *found, strict=True):
            own = slice(share * value.size // SHARDS, (share + 1) * value.size // SHARDS)
            _climb(value.ravel()[own], tuple(part.ravel()[own] for part in parts), mean[own], square[own], rate)


def through_rms_norm(values: Floats, delta: Floats) -> Floats:
    size = np.sqrt(np.einsum("ti,ti->t", values, values)[:, None] / values.shape[1] + 1e-5)
    return np.asarray(
        (delta - values * (np.einsum("ti,ti->t", delta, values)[:, None] / values.shape[1] / size**2)) / size
    )


def _through_taps(delta: Floats, before: int, after: int) -> Floats:
    earlier, total, later = (part.copy() for part in np.split(delta, 3, axis=1))
    total[: max(len(total) - before, 0)] += earlier[before:]
    total[0] += earlier[:before].sum(0)
    total[after:] += later[: max(len(total) - after, 0)]
    total[-1] += later[max(len(total) - after, 0) :].sum(0)
    return total


@kernel
def _climb(values: Floats, parts: tuple[Floats, ...], mean: Floats, square: Floats, rate: np.float32) -> None:
    for i in range(len(values)):
        gradient = np.float32(0)
        for shard in range(len(parts)):
            gradient += parts[shard][i]
        mean[i] += np.float32(0.1) * (gradient - mean[i])
        square[i] += np.float32(0.01) * (gradient * gradient - square[i])
        values[i] += rate * mean[i] / (np.sqrt(square[i]) + np.float32(1e-2))
