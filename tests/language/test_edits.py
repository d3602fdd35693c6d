from itertools import combinations

import numpy as np
import pytest

from fewvox.language.recognition.edits import edit_gains


def best_path(table, chain):
    """By trying every way to give each state of the chain a frame or more."""
    frames = np.arange(len(table))
    ways = combinations(range(1, len(table)), len(chain) - 1)
    return max(
        (table[frames, np.take(chain, np.searchsorted(cuts, frames, "right"))].sum() for cuts in ways), default=-np.inf
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_gains_are_those_of_aligning_every_edited_sentence(seed):
    table = np.random.default_rng(seed).normal(size=(14, 4))
    chain, words, wildcard = [0, 1, 2, 0], [(1, 2), (2, 4)], [3] * 8
    expected = [
        [best_path(table, chain[:a] + chain[b:]) for a, b in words],
        [max(best_path(table, chain[:at] + wildcard + chain[at:]) for at in word) for word in words],
        [best_path(table, chain[:a] + wildcard + chain[b:]) for a, b in words],
    ]
    found = edit_gains(table, np.array(chain), np.array(words), table[:, 3])
    np.testing.assert_allclose(found, np.array(expected) - best_path(table, chain))
