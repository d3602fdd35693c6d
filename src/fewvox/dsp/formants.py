"""Formants by linear prediction, with the settings that Praat's `Sound: To Formant (burg)` has as its standard."""

import numpy as np

from fewvox.arrays import Floats

SEGMENT_SECONDS = 0.08
"""The signal that one measurement needs: the window, and room on either side of it for resampling."""

_FORMANTS = 5  # below the ceiling
_WINDOW_SECONDS = 0.05  # a Gaussian, which resolves as much as a Hamming window of half this length
_PRE_EMPHASIS_HZ = 50.0
_MARGIN_HZ = 50.0  # Poles this near to 0 Hz or the ceiling shape the spectrum's slope, and are no formants.


def formants(segments: Floats, rate: int, ceiling_hz: float) -> Floats:
    """F1 to F3 at the middle of each segment, and then their bandwidths: (segments, 6) in hertz, or NaN for none.

    segments: (segments, samples), each `SEGMENT_SECONDS` long.
    ceiling_hz: the frequency below which the speaker has five formants. If `rate` falls short of it, fewer are sought.
    """
    band_hz = min(ceiling_hz, rate / 2)
    order = round(2 * _FORMANTS * band_hz / ceiling_hz)
    signal, new_rate = _band_limited(segments, rate, band_hz)
    emphasised = signal[:, 1:] - np.exp(-2 * np.pi * _PRE_EMPHASIS_HZ / new_rate) * signal[:, :-1]
    width = int(_WINDOW_SECONDS * new_rate)
    first = (emphasised.shape[1] - width) // 2
    window = np.exp(-12 * np.linspace(-1, 1, width + 2)[1:-1] ** 2) - np.exp(-12)
    poles = _roots(burg(emphasised[:, first : first + width] * window, order))
    hz = np.angle(poles) * new_rate / (2 * np.pi)
    hz[(hz < _MARGIN_HZ) | (hz > new_rate / 2 - _MARGIN_HZ)] = np.nan
    lowest = np.argsort(hz, axis=1)[:, :3]
    hz, poles = np.take_along_axis(hz, lowest, 1), np.take_along_axis(poles, lowest, 1)
    return np.hstack((hz, -np.log(np.where(np.isnan(hz), np.nan, abs(poles))) * new_rate / np.pi))


def burg(frames: Floats, order: int) -> Floats:
    """Each frame's prediction-error filter by Burg's method: (frames, order + 1), starting with 1."""
    filters = np.zeros((len(frames), order + 1))
    filters[:, 0] = 1
    forward, backward = frames, frames
    for step in range(1, order + 1):
        forward, backward = forward[:, 1:], backward[:, :-1]
        power = np.vecdot(forward, forward) + np.vecdot(backward, backward)
        reflection = (-2 * np.vecdot(forward, backward) / (power + 1e-300))[:, None]
        forward, backward = forward + reflection * backward, backward + reflection * forward
        filters[:, : step + 1] += reflection * filters[:, step::-1]
    return filters


def _band_limited(segments: Floats, rate: int, band_hz: float) -> tuple[Floats, float]:
    """The segments resampled to twice `band_hz`, and that rate.

    The spectrum is cut off square. A filter's slope at the top of the band would draw poles away from the formants.
    """
    length = segments.shape[1]
    new_length = round(2 * band_hz * length / rate)
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) / rate
    taper = np.sin(np.pi / 2 * np.minimum(1, from_edge / ((SEGMENT_SECONDS - _WINDOW_SECONDS) / 2))) ** 2
    centred = segments - segments.mean(1, dtype=np.float64, keepdims=True)
    return np.fft.irfft(np.fft.rfft(centred * taper), new_length), rate * new_length / length


def _roots(filters: Floats) -> Floats:
    """The eigenvalues of each filter's companion matrix."""
    order = filters.shape[1] - 1
    companions = np.tile(np.eye(order, k=-1), (len(filters), 1, 1))
    companions[:, 0] = -filters[:, 1:]
    return np.asarray(np.linalg.eigvals(companions))
