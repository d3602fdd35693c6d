from dataclasses import replace

import numpy as np
import pytest

from fewvox.codebooks.base import Example
from fewvox.codebooks.network import Layer, Network
from fewvox.codebooks.tuning import Head, gradients, tune
from fewvox.parallel import workers


def tiny(random, dtype):
    shapes = [(3, 4), (12, 5), (5, 4), (12, 5), (5, 4), (4, 6), (3, 7)]
    layers = tuple(Layer(*(random.normal(0, 0.5, s).astype(dtype) for s in (shape, shape[1]))) for shape in shapes)
    return Head(Network(((2, 1), (1, 3)), layers), random.normal(size=7), 0.8)


def objective(head, example, weights, average):
    embedded = head.network.top(head.network.blocks(example.inputs, range(2)))
    densities, counted = np.exp(head.log_densities(embedded)), example.states >= 0
    return np.log((densities * weights[example.states]).sum(1) / (densities @ average))[counted].sum()


@pytest.mark.parametrize("steps", [1, 2, 9])
def test_gradients_match_finite_differences(steps):
    random = np.random.default_rng(steps)
    head, weights = tiny(random, np.float64), random.dirichlet(np.ones(7), 3)
    arguments = Example(random.normal(size=(steps, 4)), random.integers(-1, 3, 2 * steps)), weights, weights.mean(0)
    value, found = gradients(head, *arguments)
    assert value == pytest.approx(objective(head, *arguments), abs=1e-6)
    arrays = [array for layer in head.network.layers[:0:-1] for array in (layer.weight, layer.bias)]
    for array, gradient in zip(arrays, found, strict=True):
        direction = 1e-6 * random.normal(size=array.shape)
        before = objective(head, *arguments)
        array += direction
        assert objective(head, *arguments) - before == pytest.approx((gradient * direction).sum(), rel=1e-2, abs=1e-10)
        array -= direction


def test_tuning_climbs_and_leaves_the_source_alone():
    random = np.random.default_rng(0)
    head, weights = tiny(random, np.float32), random.dirichlet(np.full(7, 0.3), 3).astype(np.float32)
    head = replace(head, log_priors=head.log_priors.astype(np.float32))
    hidden = random.normal(size=(2000, 4)).astype(np.float32)
    arguments = Example(hidden, hidden[:, :3].argmax(1).repeat(2)), weights, weights.mean(0)
    before = objective(head, *arguments)
    with workers(2) as executor:
        tuned = replace(head, network=tune(head, arguments[:1], 5, *arguments[1:], executor, lambda piece, _: piece))
    assert objective(tuned, *arguments) > before
    assert objective(head, *arguments) == before
