"""What a stream has heard around a command, which tells a command from a word in conversation."""

import numpy as np

from fewvox.arrays import Floats

_MEMORY_FRAMES, _BEFORE_FRAMES = 1500, 50
# Speech counts if it is within the first of these decibels of the command's peak, and not at all beyond the second.
_TOUCHING_DB, _CONVERSATION_DB = (10.0, 16.0), (7.0, 13.0)
# From frames of such speech to nats against the command: for speech that touches it, and for all that matched nothing.
# Chosen on Slovenian and Amharic talk, and on commands in noise and talk.
_TOUCHING = (3, 23), (0.0, 8.0)
_CONVERSATION = (45, 130), (0.0, 4.5)


class Surroundings:
    """The probability of speech and the level of each recent frame. Frames count from the start of the stream."""

    def __init__(self) -> None:
        self._recent, self._now = np.zeros((2, 0), np.float32), 0

    def push(self, speech: Floats, levels_db: Floats) -> None:
        self._recent = np.hstack([self._recent[:, -_MEMORY_FRAMES:], [speech, levels_db]])
        self._now += len(speech)

    def explain(self, first: int, stop: int) -> None:
        """These frames seem to have held a command or a wake word, so they are not held against the next."""
        self._recent[0, self._index(first) : self._index(stop)] = 0

    def doubt(self, first: int, stop: int) -> float:
        """The nats by which a command in these frames is less likely than one that stands alone."""
        (speech, levels), start, end = self._recent, self._index(first), self._index(stop)
        under = levels[start:end].max(initial=-np.inf) - levels
        near, loud = (speech * np.interp(under, limits, (1, 0)) for limits in (_TOUCHING_DB, _CONVERSATION_DB))
        touching = near[max(start - _BEFORE_FRAMES, 0) : start].sum() + near[end:].sum()
        return float(np.interp(touching, *_TOUCHING) + np.interp(loud[:start].sum(), *_CONVERSATION))

    def _index(self, frame: int) -> int:
        return max(frame - self._now + self._recent.shape[1], 0)
