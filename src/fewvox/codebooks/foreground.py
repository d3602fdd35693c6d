"""Making quiet speech and held vowels plain to a network that has learned to ignore distant talk and music."""

import numpy as np

from fewvox.arrays import Bools, Floats
from fewvox.codebooks.normalisation import DECIBEL, energies
from fewvox.dsp.running import maxima, means, medians, mirrored

# These were checked on Slovenian, with `benchmarks.interviews`.
_SYLLABLE_FRAMES = 41
_MOST_GAIN = 35 * DECIBEL
_LEVEL_RANGE = 3 * DECIBEL
_NOISE_UNDER_PEAK = 20 * DECIBEL
_STEADY_FRAMES = 21
_STEADY_SPREAD = 2 * DECIBEL
_BANDS_POOLED = 8
_SPECTRUM_RANGE = 40 * DECIBEL
_STEADY_STEP = 20


def compressed(frames: Floats) -> Floats:
    """Log mel frames with each syllable raised to about the level of the loudest, and the noise kept well under it."""
    energy = medians(mirrored(energies(frames), 5), 5)
    local = _smoothed(maxima(mirrored(energy, _SYLLABLE_FRAMES), _SYLLABLE_FRAMES), _SYLLABLE_FRAMES // 2)
    local = np.maximum(local, np.quantile(energy, 0.05) + _NOISE_UNDER_PEAK)
    return np.asarray(frames + np.clip(energy.max() - _LEVEL_RANGE - local, 0, _MOST_GAIN)[:, None], np.float32)


def changing(frames: Floats) -> Bools:
    """Which log mel frames to keep, so that no sound is held for longer than it would be in ordinary speech."""
    power = np.exp(frames).reshape(len(frames), -1, _BANDS_POOLED).sum(2, dtype=float)
    power = _smoothed(power / power.sum(1, keepdims=True), 3)
    shape = np.log(power + np.exp(-_SPECTRUM_RANGE))
    mean, square = (_smoothed(moment, _STEADY_FRAMES) for moment in (shape, shape**2))
    steady = (square - mean**2).mean(1) < _STEADY_SPREAD**2
    # Pauses are steady too, and are left as they are.
    energy = energies(frames)
    steady &= energy > energy.max() - _NOISE_UNDER_PEAK + 5 * DECIBEL
    return np.asarray(~steady | (np.arange(len(frames)) % _STEADY_STEP == 0))


def _smoothed(values: Floats, frames: int) -> Floats:
    return means(mirrored(values, frames), frames)
