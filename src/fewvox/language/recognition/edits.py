"""How much better a sentence would fit if one word were dropped, added or replaced.

A path can hide a wrong word by squeezing and stretching its neighbours. Here the sentence is aligned again around
each edit, from Viterbi scores taken forward and backward. The new word is a wildcard, with a given score in each frame.
"""

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.jit import kernel

_SHORTEST_WORD_FRAMES = 8
# No edit counts as losing more than this, even where the words could not be fitted around it.
WORST_GAIN = -100.0


def edit_gains(table: Floats, columns: Ints, words: Ints, wildcard: Floats) -> Floats:
    """What is gained by dropping each word, by adding one beside it, and by replacing it: (3, words).

    table: (frames, states) log densities.  columns: the sentence's chain of states, pauses included.
    words: (words, 2), the part of the chain that each takes.  wildcard: (frames,).
    """
    cuts, places = np.unique(np.append(words, len(columns)), return_inverse=True)
    starts, stops = places[:-1].reshape(-1, 2).T
    before = _prefix_scores(table, columns, cuts)
    after = _prefix_scores(table[::-1].copy(), columns[::-1].copy(), len(columns) - cuts)[:, ::-1]
    totals = np.append(0, np.cumsum(wildcard, dtype=float))
    bridged = np.maximum.accumulate(before - totals, 1)[:, :-_SHORTEST_WORD_FRAMES] + totals[_SHORTEST_WORD_FRAMES:]
    rest = after[:, _SHORTEST_WORD_FRAMES:]
    added = np.maximum(bridged[starts] + rest[starts], bridged[stops] + rest[stops])
    edited = before[starts] + after[stops], added, bridged[starts] + rest[stops]
    return np.maximum([scores.max(1, initial=-np.inf) - before[-1, -1] for scores in edited], WORST_GAIN)


@kernel
def _prefix_scores(table: Floats, columns: Ints, cuts: Ints) -> Floats:
    """[c, t]: the best score of passing through exactly the first cuts[c] states in exactly the first t frames."""
    scores, best = np.empty((len(cuts), len(table) + 1)), np.full(len(columns) + 1, -np.inf)
    best[0] = 0.0
    for frame in range(len(table) + 1):
        for index in range(len(cuts)):
            scores[index, frame] = best[cuts[index]]
        for state in range(len(columns) if frame < len(table) else 0, 0, -1):
            best[state] = max(best[state], best[state - 1]) + table[frame, columns[state - 1]]
        best[0] = -np.inf
    return scores
