"""Speaker normalisation: a state that starts from a prior and moves toward the speaker as speech arrives."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from fewvox import store
from fewvox.arrays import Floats
from fewvox.dsp.filterbank import BANDS, FRAME_SECONDS
from fewvox.dsp.running import maxima
from fewvox.files import PathLike

KIND = "speaker"
DECIBEL = float(np.log(10) / 10)
"""One decibel in the natural logs of power that frames are given in."""

# No band counts as quieter than this below the peak, so that digital silence and faint noise look alike.
RANGE = 85 * DECIBEL
# The peak sinks, and the noise level rises, this much in each frame: slow enough to last through a pause.
_DRIFT = 0.1 * DECIBEL * FRAME_SECONDS
# In a stream the peak sinks faster, so that a shout or a slammed door is forgotten within seconds.
_LIVE_DRIFT = 1.5 * DECIBEL * FRAME_SECONDS
# The peak is the fifth loudest frame, which a click does not reach.
_PEAK_RANK = 5
# A frame is taken for speech if it is this near the peak and this far above the noise.
_NEAR_PEAK = 25 * DECIBEL
_ABOVE_NOISE = 8 * DECIBEL
# How far `faintness` looks back and ahead.
_NEARBY_FRAMES = 56, 26
# The prior counts as this many frames of speech: about what it takes for the phones said to average out.
_PRIOR_FRAMES = 150
# Older speech is forgotten beyond this many frames, so that a stream follows a new speaker.
_MEMORY_FRAMES = 6000


def energies(frames: Floats) -> Floats:
    """The log of each frame's power summed over its bands."""
    return np.asarray(np.log(np.exp(frames).sum(1)))


def faintness(energy: Floats) -> Floats:
    """How many decibels the loudest sound around each frame is under the peak. energy: relative to the peak."""
    before, after = _NEARBY_FRAMES
    padded = np.full(before + len(energy) + after, -RANGE, energy.dtype)
    padded[before:-after] = energy
    lasting = np.minimum(np.minimum(padded[:-2], padded[1:-1]), padded[2:])  # A click does not count.
    loudest = maxima(lasting, before + after - 1)
    return np.asarray(np.maximum(-loudest / DECIBEL, 0), np.float32)


def level_changes(energy: Floats) -> Floats:
    """How much louder than usual the speech around each frame is, beyond the ordinary 3 dB either way.

    In a long recording one speaker may be 30 dB under another, and would otherwise pass for background.
    """
    from scipy import ndimage

    # Closing bridges pauses of up to 2.5 s at the level of the quieter side, and keeps a change of speaker sharp.
    speech = ndimage.maximum_filter1d(ndimage.grey_closing(ndimage.median_filter(energy, 5), 251), 61)
    floor = ndimage.minimum_filter1d(ndimage.uniform_filter1d(energy, 15), 301) + 2 * _ABOVE_NOISE
    usual = np.median(speech[speech > floor] if (speech > floor).any() else speech)
    change = ndimage.uniform_filter1d(np.where(speech > floor, speech - usual, 0), 31)
    return np.asarray(change - np.clip(change, -3 * DECIBEL, 3 * DECIBEL), np.float32)


class PeakTracker:
    """A stream's level: the loudest sound that has lasted a few frames, sinking until the next."""

    def __init__(self) -> None:
        self.lasting, self._recent = -np.inf, np.full(_PEAK_RANK - 1, -np.inf)

    def peaks(self, frames: Floats) -> Floats:
        """The peak at each of the next frames. No frame is above its own."""
        energy = np.append(self._recent, energies(frames))
        peaks = np.zeros(len(frames), np.float32)
        for index in range(len(frames)):
            self.lasting = max(self.lasting - _LIVE_DRIFT, min(energy[index : index + _PEAK_RANK]))
            peaks[index] = max(self.lasting, energy[index + _PEAK_RANK - 1])
        self._recent = energy[len(frames) :]
        return peaks


@dataclass(frozen=True, eq=False)
class Normalisation:
    """What is known of a speaker's level and mean spectrum. The default knows nothing."""

    total: Floats = field(default_factory=lambda: np.zeros(BANDS), repr=False)
    """The sum of the levelled speech frames."""
    count: float = 0.0
    peak: float = -np.inf
    noise: float = np.inf

    def updated(self, frames: Floats) -> Self:
        """The state after these log mel frames (frames, BANDS)."""
        if not len(frames):
            return self
        energy = energies(frames)
        drift = _DRIFT * len(frames)
        peak = max(self.peak - drift, float(np.sort(energy)[-_PEAK_RANK:][0]))
        noise = min(self.noise + drift, float(energy.min()))
        speech = frames[energy > max(peak - _NEAR_PEAK, noise + _ABOVE_NOISE)]
        kept = min(1.0, _MEMORY_FRAMES / max(self.count, 1.0))
        total = kept * self.total + np.maximum(speech - peak, -RANGE).sum(0, dtype=np.float64)
        return replace(self, total=total, count=kept * self.count + len(speech), peak=peak, noise=noise)

    def levelled(self, frames: Floats) -> Floats:
        """Frames relative to the peak."""
        return np.asarray(np.maximum(frames - self.peak, -RANGE), np.float32)

    def mean_offset(self, prior: Floats) -> Floats:
        """How the speaker's mean spectrum differs from `prior` (BANDS,), shrunk toward no difference."""
        difference = (self.total - self.count * prior) / (self.count + _PRIOR_FRAMES)
        return np.asarray(difference - difference[: BANDS // 2].mean(), np.float32)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Keep the mean spectrum. The level is left for the next recording to set."""
        arrays = {"total": self.total, "count": np.array([self.count], float)}
        store.save(path, store.Stored(KIND, {}, arrays), overwrite=overwrite)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        with store.opened(path, KIND) as stored:
            count = float(stored.array("count", (1,), np.float64, (0, 1e12))[0])
            return cls(stored.array("total", (BANDS,), np.float64, (-2 * RANGE * count, RANGE * count)), count)

    def describe(self) -> dict[str, Any]:
        """What `fewvox info` prints."""
        held = "one speaker's mean spectrum, and nothing of what was said"
        return {"kind": KIND, "seconds_of_speech": self.count * FRAME_SECONDS, "user_data": held}

    @classmethod
    def pooled(cls, states: Iterable[Self]) -> Self:
        """One speaker's state from those of their clips. The level is left for each clip to set."""
        states = list(states)
        return cls(sum((state.total for state in states), np.zeros(BANDS)), sum(state.count for state in states))
