"""The small classifiers that turn a search's evidence into chances. `recipes/calibrate.py` fits them."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from fewvox.arrays import Floats
from fewvox.store import Stored

SENTENCE_FEATURES, WORD_FEATURES, KEYWORD_FEATURES = 32, 4, 18


@dataclass(frozen=True, eq=False)
class Classifier:
    """A network with one hidden layer. The last row of each array is the bias."""

    hidden: Floats
    """(features + 1, units)"""
    output: Floats
    """(units + 1,)"""

    def chance(self, features: Floats, more_log_odds: float = 0.0) -> Floats:
        log_odds = np.tanh(features @ self.hidden[:-1] + self.hidden[-1]) @ self.output[:-1] + self.output[-1]
        return np.asarray(0.5 + 0.5 * np.tanh((log_odds + more_log_odds) / 2))


@dataclass(frozen=True, eq=False)
class Calibration:
    sentence: Classifier
    """For speech that may be outside the grammar."""
    forced: Classifier
    """For speech that is taken to be inside it."""
    word: Classifier
    """For each word of a language model's answer."""
    keyword: Classifier
    """For a keyword that was found inside other speech."""

    def to_arrays(self) -> dict[str, Floats]:
        parts = {field.name: vars(getattr(self, field.name)) for field in fields(self)}
        return {f"confidence.{name}.{layer}": array for name, part in parts.items() for layer, array in part.items()}

    @classmethod
    def from_stored(cls, stored: Stored) -> Self | None:
        """None if the file has none. That of format 1 weighed other evidence, and is not read."""

        def read(name: str, features: int) -> Classifier:
            hidden = stored.array(f"confidence.{name}.hidden", (features + 1, None), np.float64, (-1e4, 1e4))
            output = stored.array(f"confidence.{name}.output", (hidden.shape[1] + 1,), np.float64, (-1e4, 1e4))
            return Classifier(hidden, output)

        if "confidence.word.hidden" not in stored.arrays:
            return None
        return cls(
            read("sentence", SENTENCE_FEATURES),
            read("forced", SENTENCE_FEATURES),
            read("word", WORD_FEATURES),
            read("keyword", KEYWORD_FEATURES),
        )
