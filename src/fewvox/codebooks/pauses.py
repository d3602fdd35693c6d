"""Where a recording is plainly silent and where it is loud, judged against its own noise."""

import numpy as np

from fewvox.arrays import Bools, Floats, true_runs
from fewvox.codebooks.normalisation import DECIBEL
from fewvox.dsp.filterbank import BANDS
from fewvox.dsp.running import maxima, mirrored

# A frame is quiet if, in each of these parts of the spectrum, it is near the noise or far under that part's peak.
_PARTS = (np.digitize(np.arange(BANDS), [2, 14, 30, 46, 62]) == np.arange(1, 6)[:, None]).astype(np.float32)
_NEAR_NOISE = 10 * DECIBEL
_UNDER_PEAK = 22 * DECIBEL
# Shorter quiet stretches may be the closures of stops.
_LEAST_FRAMES = 14
# A frame is loud if it is this far above the noise, and no further than this under the vowels.
_LOUD_ABOVE_NOISE = 10 * DECIBEL
_LOUD_UNDER_VOWELS = 15 * DECIBEL
# A sound lasts at least this many frames, has no lull as long, and is loud in a part of them.
_SOUND_FRAMES = 50
_LEAST_LOUD_FRAMES = 20
# Silence is deep if no sound within so many frames comes this near to the peak.
# Two frames in so many stand for it.
_DEEP_MARGIN_FRAMES, _DEEP_UNDER_PEAK, _DEEP_STEP_FRAMES = 20, 38 * DECIBEL, 32


def quiet_frames(frames: Floats) -> Bools:
    """Which of a clip's log mel frames (frames, BANDS) lie in a long quiet stretch, or in one at its edge."""
    levels = np.log(_PARTS @ np.exp(frames).T)
    noise, peak = np.sort(levels).T[[round(0.08 * (len(frames) - 1)), round(0.98 * (len(frames) - 1))], :, None]
    # In a clip with no pause the lowest levels are speech, so the bar keeps well under the peak.
    bar = np.maximum(np.minimum(noise + _NEAR_NOISE, peak - 12 * DECIBEL), peak - _UNDER_PEAK)
    empty = peak - noise < 12 * DECIBEL
    quiet = ((levels < bar) | (empty & ~empty.all())).all(0)
    for start, end in true_runs(quiet):
        quiet[start:end] = end - start >= _LEAST_FRAMES or start == 0 or end == len(quiet)
    return np.asarray(quiet)


def deep_silence(energy: Floats) -> Bools:
    """Which frames need no scores of their own. They come in pairs, as the network's steps do. energy: log powers."""
    size, pairs = 2 * _DEEP_MARGIN_FRAMES + 1, np.arange(len(energy)) // 2 * 2
    deep = maxima(mirrored(energy, size), size) < np.sort(energy)[-5:][0] - _DEEP_UNDER_PEAK
    return np.asarray(deep[pairs] & (pairs % _DEEP_STEP_FRAMES > 0))


def loud_frames(energy: Floats, spoken: Bools | None = None) -> Bools:
    """Which frames are about as loud as speech. energy: their log powers.  spoken: which are speech, if known."""
    vowels = _quantile(energy if spoken is None or not spoken.any() else energy[spoken], 0.8)
    return np.asarray(energy > max(vowels - _LOUD_UNDER_VOWELS, _quantile(energy, 0.02) + _LOUD_ABOVE_NOISE))


def _quantile(values: Floats, share: float) -> float:
    """What `np.quantile` gives, in a tenth of its time on a clip."""
    return float(np.interp(share * (len(values) - 1), np.arange(len(values)), np.sort(values)))


def loud_stretches(energy: Floats, spoken: Bools) -> list[tuple[int, int]]:
    """The first frame and the end of each lasting sound outside the speech."""
    loud = np.flatnonzero(loud_frames(energy, spoken) & ~spoken)
    breaks = (np.diff(loud) > _SOUND_FRAMES) | (np.diff(np.cumsum(spoken)[loud]) > 0)
    runs = (run for run in np.split(loud, np.flatnonzero(breaks) + 1) if len(run) >= _LEAST_LOUD_FRAMES)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if run[-1] - run[0] >= _SOUND_FRAMES]
