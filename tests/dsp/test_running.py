import numpy as np
import pytest
from scipy import ndimage

from fewvox.dsp.running import maxima, means, medians, mirrored


@pytest.mark.parametrize("length", [1, 2, 7, 100])
@pytest.mark.parametrize("size", [1, 3, 5, 20, 41])
def test_running_statistics_are_those_of_scipy(length, size):
    values = np.random.default_rng(size).normal(size=(length, 3))
    padded = mirrored(values, size)
    assert np.array_equal(maxima(padded, size), ndimage.maximum_filter1d(values, size, 0))
    assert means(padded, size) == pytest.approx(ndimage.uniform_filter1d(values, size, 0))
    if size % 2:
        assert np.array_equal(medians(padded, size), [np.median(padded[at : at + size], 0) for at in range(length)])
