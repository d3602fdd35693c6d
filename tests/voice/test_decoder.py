from itertools import pairwise

import numpy as np
import pytest

from fewvox.codebooks.network import Layer
from fewvox.voice.decoder import Decoder

RANDOM = np.random.default_rng(0)
DECODER = Decoder(tuple(Layer(RANDOM.normal(size=s), RANDOM.normal(size=s[1])) for s in pairwise((5, 7, 6, 3))))
INPUTS, TARGETS = RANDOM.normal(size=(9, 5)), RANDOM.normal(size=(9, 3))


def test_gradients_match_finite_differences():
    arrays = [array for layer in DECODER.layers for array in (layer.weight, layer.bias)]
    for array, gradient in zip(arrays, DECODER.gradients(INPUTS, TARGETS), strict=True):
        direction, losses = RANDOM.normal(size=array.shape), []
        for step in 1e-6, -2e-6, 1e-6:
            array += step * direction
            losses.append(np.linalg.norm(DECODER.activations(INPUTS)[-1] - TARGETS, axis=1).mean())
        assert (losses[0] - losses[1]) / 2e-6 == pytest.approx((gradient * direction).sum(), rel=1e-4)


def test_a_transform_of_the_outputs_folds_into_the_last_layer():
    matrix, offset = RANDOM.normal(size=(3, 3)), RANDOM.normal(size=3)
    expected = DECODER.activations(INPUTS)[-1] @ matrix + offset
    found = DECODER.transformed(matrix, offset).activations(INPUTS)[-1]
    np.testing.assert_allclose(found, expected, atol=3e-3 * abs(expected).max())
