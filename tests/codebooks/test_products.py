import pickle

import numpy as np
import pytest

from fewvox.codebooks import products
from fewvox.codebooks.network import Layer

pytestmark = pytest.mark.skipif(not products.AVAILABLE, reason="this processor multiplies in floats")


def random_layer(random, inputs, outputs):
    weight = random.normal(size=(inputs, outputs)) * 10 ** random.uniform(-3, 3, outputs)
    return Layer(weight.astype(np.float32), random.normal(size=outputs).astype(np.float32))


def assert_product(found, left, right):
    """Rounding moves a row by at most half a unit in each place, out of a length of 32,000."""
    lengths = np.outer(np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=0))
    assert found.shape == lengths.shape
    assert (np.abs(found - left.astype(float) @ right) <= 1.1 * np.sqrt(len(right)) / 32000 * lengths).all()


@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(0, 4, 3), (1, 1, 1), (5, 7, 33), (6, 2, 32), (103, 768, 70)])
def test_products_and_gradients_of_any_shape_are_those_of_floats(rows, inputs, outputs):
    random = np.random.default_rng(rows)
    layer = random_layer(random, inputs, outputs)
    packed = Layer(layer.weight, 0 * layer.bias).packed()
    values, delta = (random.normal(size=(rows, width)).astype(np.float32) for width in (inputs, outputs))
    assert_product(packed(values), values, layer.weight)
    assert_product(packed(np.repeat(values, 2, 1)[:, ::2]), values, layer.weight)
    assert_product(packed.input_gradient(delta), delta, layer.weight.T)
    if rows:
        assert_product(packed.weight_gradient(values, delta), values.T, delta)


def test_the_bias_is_added_before_rectifying():
    layer = Layer(np.array([[1, -1, 2]], np.float32), np.array([0.5, 0.5, -7], np.float32)).packed()
    values = np.array([[3], [0]], np.float32)
    assert layer(values) == pytest.approx(np.array([[3.5, -2.5, -1], [0.5, 0.5, -7]]), abs=1e-5)
    assert layer(values, rectify=True) == pytest.approx(np.array([[3.5, 0, 0], [0.5, 0.5, 0]]), abs=1e-5)


@pytest.mark.parametrize("width", [2, 4096, 100_000])
def test_the_largest_possible_sums_do_not_overflow(width):
    row = np.full((1, width), 1e3, np.float32)
    assert_product(
        Layer(np.hstack([row.T, -row.T]), np.zeros(2, np.float32)).packed()(row), row, np.hstack([row.T, -row.T])
    )


def test_a_row_gives_the_same_bits_alone_in_a_block_and_after_pickling():
    random = np.random.default_rng(0)
    layer, values = random_layer(random, 256, 64).packed(), random.normal(size=(100, 256)).astype(np.float32)
    assert np.array_equal(np.vstack([layer(row[None]) for row in values]), layer(values))
    assert np.array_equal(pickle.loads(pickle.dumps(layer))(values), layer(values))
