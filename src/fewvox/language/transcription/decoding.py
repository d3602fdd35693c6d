"""CTC's prefix beam search (Hannun et al. 2014).

It adds up all the ways to write a text, where the Viterbi search would keep only the best and make more errors.
"""

import math
from typing import NamedTuple

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.jit import kernel
from fewvox.text.grammars.ngram import NgramModel

_BEAM = 24
# A letter less likely than this at a step is not tried there.
_LEAST_PROBABILITY = 3e-4
# The letter model's weight, and the share of its usual cost that each letter gets back. Chosen on Mboshi and Amharic.
_WEIGHT, _REFUND = 0.6, 0.6

# `blank` and `letter` are the probabilities of the text so far, ending in a blank and in its last letter.
_PREFIX = np.dtype(
    [("blank", "f8"), ("letter", "f8"), ("key", "i8"), ("last", "i8"), ("history", "i8"), ("node", "i8")], align=True
)
_SPACE, _WORD_START = 1, 1


class _Ngrams(NamedTuple):
    keys: Ints
    log_probabilities: Floats
    log_backoffs: Floats
    suffixes: Ints


class Decoder:
    """model: from `letter_model`."""

    def __init__(self, model: NgramModel) -> None:
        self._ngrams = _Ngrams(model.keys, model.log_probabilities, model.log_backoffs, model.suffixes)
        alone = model.log_probabilities[2 : model.order_ends[0]]
        self._bonus = _WEIGHT * _REFUND * -float(np.exp(alone) @ alone)

    def __call__(self, log_probabilities: Floats) -> Ints:
        """The likeliest letters, with no space at either end."""
        letters = _search(np.exp(log_probabilities, dtype=np.float64), self._ngrams, _WEIGHT, self._bonus, _BEAM)
        return letters[:-1] if len(letters) and letters[-1] == _SPACE else letters


@kernel
def _next(ngrams: _Ngrams, size: int, history: int, letter: int) -> tuple[float, int]:
    """A letter's log probability, and the history after it."""
    toll = 0.0
    while True:
        entry = min(int(np.searchsorted(ngrams.keys, history * size + letter)), len(ngrams.keys) - 1)
        if ngrams.keys[entry] == history * size + letter:
            return toll + ngrams.log_probabilities[entry], _WORD_START if letter == _SPACE else entry
        toll, history = toll + ngrams.log_backoffs[history], ngrams.suffixes[history]


@kernel
def _search(probabilities: Floats, ngrams: _Ngrams, weight: float, bonus: float, width: int) -> Ints:
    steps, size = probabilities.shape
    # Each text that was ever in the beam: the text before its last letter, and that letter.
    tree, nodes = np.zeros((steps * width + 1, 2), np.int64), 1
    beam, grown = np.zeros(1, _PREFIX), np.zeros(width * size, _PREFIX)
    beam[0]["blank"], beam[0]["last"], beam[0]["history"] = 1.0, _SPACE, _WORD_START
    for row in probabilities:
        count = len(beam)
        for index in range(count):
            grown[index] = beam[index]
            grown[index]["blank"] = (beam[index]["blank"] + beam[index]["letter"]) * row[0]
            grown[index]["letter"] = beam[index]["letter"] * row[beam[index]["last"]]
        for letter in np.flatnonzero(row[1:] > _LEAST_PROBABILITY) + 1:
            for index in range(len(beam)):
                count = _extend(beam, index, int(letter), row, ngrams, weight, bonus, grown, count)
        totals = grown[:count]["blank"] + grown[:count]["letter"]
        best = np.argsort(-totals)[:width]
        scale, beam = 1 / (totals[best[0]] + 1e-300), grown[best]
        for index in range(len(beam)):
            beam[index]["blank"] *= scale
            beam[index]["letter"] *= scale
            if beam[index]["node"] < 0:
                tree[nodes, 0], tree[nodes, 1] = -1 - beam[index]["node"], beam[index]["last"]
                beam[index]["node"], nodes = nodes, nodes + 1
    ended = beam["blank"] + beam["letter"]
    for index in range(len(beam)):
        if beam[index]["last"] != _SPACE:
            ended[index] *= math.exp(weight * _next(ngrams, size, beam[index]["history"], _SPACE)[0] + bonus)
    letters, at, node = np.zeros(steps, np.int64), steps, beam[np.argmax(ended)]["node"]
    while node:
        at -= 1
        node, letters[at] = tree[node, 0], tree[node, 1]
    return letters[at:]


@kernel
def _extend(
    beam: Ints,
    index: int,
    letter: int,
    row: Floats,
    ngrams: _Ngrams,
    weight: float,
    bonus: float,
    grown: Ints,
    count: int,
) -> int:
    """Add to `grown` a text of the beam with one more letter. Returns how many it then holds."""
    prefix = beam[index]
    if letter == _SPACE == prefix["last"]:  # A second space writes nothing.
        grown[index]["letter"] += prefix["blank"] * row[letter]
        return count
    log_probability, history = _next(ngrams, len(row), prefix["history"], letter)
    before = prefix["blank"] + prefix["letter"] * (letter != prefix["last"])
    probability = before * row[letter] * math.exp(weight * log_probability + bonus)
    key = (prefix["key"] + letter) * 6364136223846793005 ^ prefix["key"] >> 29
    for other in range(len(beam)):
        if beam[other]["key"] == key:
            grown[other]["letter"] += probability
            return count
    new = grown[count]
    new["blank"], new["letter"], new["key"], new["last"], new["history"] = 0.0, probability, key, letter, history
    new["node"] = -1 - prefix["node"]
    return count + 1
