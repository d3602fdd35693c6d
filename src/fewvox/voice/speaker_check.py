"""Noticing that a model trained with a source speaker is hearing someone else."""

from collections.abc import Sequence

import numpy as np

from fewvox.arrays import Floats
from fewvox.voice.features import MEASURED_ORDER, Encoded

TRAITS = 1 + MEASURED_ORDER
_WINDOW_FRAMES, _LEAST_FRAMES = 400, 100  # Only voiced frames count.
# A window's mean may lie this far from the source's, in squared deviations, plus the second figure over its frames,
# since a short window holds few vowels. On six speakers' training sentences, about 1% of their own windows lay further.
_TOLERANCE, _TOLERANCE_FRAMES = 0.15, 45
_LEAST_DEVIATION = 0.02


def traits(pitch_hz: Floats, cepstra: Floats) -> Floats:
    """The log pitch and the first measured cepstra of each voiced frame: (voiced frames, TRAITS)."""
    voiced = pitch_hz > 0
    return np.column_stack((np.log(pitch_hz[voiced]), cepstra[voiced, :MEASURED_ORDER]))


def trait_moments(utterances: Sequence[Floats]) -> Floats:
    """The mean and the deviation of a speaker's traits: (2, TRAITS)."""
    rows = np.vstack(utterances)
    return np.array([rows.mean(0), np.maximum(rows.std(0), _LEAST_DEVIATION)], np.float32)


class SpeakerCheck:
    """Compares each two seconds of voiced sound with the source speaker's `trait_moments`."""

    def __init__(self, moments: Floats) -> None:
        self._mean, self._deviation = moments
        self._rows = np.zeros((0, TRAITS), np.float32)
        self._last_matched: bool | None = None
        self.mismatched = False
        """Whether the first window, or any two in a row, were unlike the source."""

    def push(self, frames: Encoded) -> None:
        self._rows = np.concatenate((self._rows, traits(frames.pitch_hz, frames.measured)))
        while len(self._rows) >= _WINDOW_FRAMES:
            self._judge(self._rows[:_WINDOW_FRAMES])
            self._rows = self._rows[_WINDOW_FRAMES:]

    def finish(self) -> None:
        """Judge a recording that was too short to fill a window."""
        if self._last_matched is None and len(self._rows) >= _LEAST_FRAMES:
            self._judge(self._rows)

    def _judge(self, rows: Floats) -> None:
        distance = np.square((rows.mean(0) - self._mean) / self._deviation).mean()
        matched = bool(distance < _TOLERANCE + _TOLERANCE_FRAMES / len(rows))
        self.mismatched |= not matched and not self._last_matched
        self._last_matched = matched
