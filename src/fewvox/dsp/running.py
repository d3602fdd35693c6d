"""Running statistics along the first axis. SciPy has them too, but importing it would take 3% of a usual alignment."""

import numpy as np

from fewvox.arrays import Floats


def mirrored(values: Floats, size: int) -> Floats:
    """Padded with their own reflection, so that windows of this size give one result for each value."""
    places = np.arange(-(size // 2), len(values) + (size - 1) // 2) % (2 * len(values))
    return values[np.minimum(places, 2 * len(values) - 1 - places)]


def maxima(values: Floats, size: int) -> Floats:
    """Of every `size` values in a row. Each pass doubles the window."""
    covered = 1
    while step := min(covered, size - covered):
        values, covered = np.maximum(values[:-step], values[step:]), covered + step
    return values


def means(values: Floats, size: int) -> Floats:
    """Of every `size` values in a row."""
    sums = np.cumsum(np.concatenate([0 * values[:1], values]), 0, dtype=float)
    return np.asarray((sums[size:] - sums[:-size]) / size, values.dtype)


def medians(values: Floats, size: int) -> Floats:
    """Of every `size` values in a row, where that is odd."""
    return np.asarray(np.sort(np.lib.stride_tricks.sliding_window_view(values, size, 0))[..., size // 2])
