"""The part of a speech model that writes letters, and its place in the model file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fewvox.arrays import Floats
from fewvox.codebooks.network import Layer, Trunk, rms_norm
from fewvox.store import Stored

MAX_LETTERS = 8192
_NAME = "speller"


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(np.maximum(shifted, -60)).sum(1, keepdims=True)))


@dataclass(frozen=True, eq=False)
class Speller:
    """A network that reads the codebook's steps, and the words that guide its spelling."""

    trunk: Trunk
    output: Layer
    letters: tuple[str, ...]
    """What the outputs stand for. The first is CTC's blank, and the second is the space."""
    words: Mapping[str, int]
    """How often each word occurred. Their order is not kept, so no sentence is."""

    def log_probabilities(self, steps: Floats) -> Floats:
        """(steps, letters)"""
        return log_softmax(self.output(rms_norm(self._packed_trunk.hidden(steps))))

    @cached_property
    def _packed_trunk(self) -> Trunk:
        return self.trunk.packed()

    def contents(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        settings, arrays = self.trunk.contents(_NAME)
        settings |= {"letters": self.letters, "words": dict(sorted(self.words.items()))}
        return {_NAME: settings}, arrays | self.output.to_arrays(f"{_NAME}.output")

    @classmethod
    def from_stored(cls, stored: Stored) -> Self | None:
        if not (settings := stored.settings.get(_NAME)):
            return None
        letters, words = tuple(map(str, settings["letters"])), {w: int(n) for w, n in settings["words"].items()}
        if letters[:2] != ("", " ") or not 2 < len(set(letters)) == len(letters) <= MAX_LETTERS:
            raise ValueError("its letters are impossible")
        if not all(word and 0 < count < 2**53 for word, count in words.items()):
            raise ValueError("its counts of words are impossible")
        trunk = Trunk.from_stored(stored, _NAME, len(stored.arrays["codebook.0.weight"]))
        output = Layer.from_stored(stored, f"{_NAME}.output", len(trunk.layers[0].bias), len(letters))
        return cls(trunk, output, letters, words)
