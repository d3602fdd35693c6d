from itertools import pairwise

import numpy as np
import pytest

from fewvox.codebooks.network import Layer
from fewvox.voice.decoder import CEPSTRUM_WEIGHTS, Decoder
from fewvox.voice.decoder import INPUTS as INPUT_COUNT
from fewvox.voice.encoder import built_in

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
    decoder = Decoder(DECODER.layers, RANDOM.normal(size=(5, 3)))
    expected = (DECODER.outputs(INPUTS) + INPUTS @ decoder.skip) @ matrix + offset
    found = decoder.transformed(matrix, offset).outputs(INPUTS)
    np.testing.assert_allclose(found, expected, atol=3e-3 * abs(expected).max())


def test_a_sound_that_training_never_had_passes_through_the_skip_connection():
    """The rows vary only in c1, and their targets are the same cepstra. Then c2 varies."""

    def rows(column):
        cepstra = np.outer(np.linspace(-1, 1, 50), np.eye(48)[column]).astype(np.float32)
        return np.pad(cepstra[:, :24] * CEPSTRUM_WEIGHTS, ((0, 0), (0, INPUT_COUNT - 24))), cepstra

    plain = built_in()[1].transformed(np.zeros((48, 48)), np.zeros(48))
    (inputs, cepstra), errors = rows(1), []
    for prior in plain, plain.with_skip(np.eye(24, 47)):
        errors.append(abs(prior.adapted(*rows(0), 30, 0, 0.1).outputs(inputs) - cepstra)[:, 1].mean())
    assert errors[1] < 0.2 * errors[0]
