"""What the encoder hears every 10 ms: spectra, evidence of pitch, and slow averages of the speaker and the noise.

Windows are set in seconds and bands in hertz, so every sample rate gives the same features. So does every gain.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.dsp.blocks import FRAME_RATE, Tape, fft_size, frame_centres, product
from fewvox.dsp.cepstrum import BAND_HZ, EDGE_HZ, WARP, cosines, upper_knots_hz, warped
from fewvox.dsp.filters import Cascade, butterworth
from fewvox.jit import kernel
from fewvox.voice.features import MEASURED_ORDER, ORDER

PITCHES_HZ = 50 * 2 ** (np.arange(112) / 24)
"""Quarter tones, from 50 to 1,234 Hz."""
REACH_SECONDS = 0.0205
"""How far past the centre of its second frame a step reads."""

_RANGE = 9.0  # Nothing is heard further than this many nepers (78 dB) under the recent peak.
_BANDS = 48
_BANDS_HZ = warped(np.linspace(0, warped(np.array(EDGE_HZ)), _BANDS + 1)[1:] * BAND_HZ / np.pi, -WARP) * BAND_HZ / np.pi
_BANDS_TO_CEPSTRA = np.linalg.pinv(cosines(_BANDS_HZ)[: ORDER + 1])[:, 1 : MEASURED_ORDER + 1].astype(np.float32)
_HARMONIC_HZ = np.arange(25.0, 1601, 25)  # Fine enough to show single harmonics.
INPUTS = 4 * _BANDS + len(_HARMONIC_HZ) + len(PITCHES_HZ)

_SHORT_SECONDS, _LONG_SECONDS = 0.024, 0.040
_SALIENCE_HZ, _SALIENCE_HARMONICS = 3600.0, 6.0
# For each step: the peak falls 3 dB a second, the floor rises 9 dB a second, and the mean remembers 2 s.
_PEAK_FALL, _FLOOR_RISE, _FLOOR_FALL, _MEAN_KEPT = 0.0035, 0.01, 0.2, 0.995


@dataclass(frozen=True)
class Steps:
    """A step is two of the vocoder's frames."""

    inputs: Floats
    """(steps, INPUTS)"""
    loudness: Floats
    """Each frame's log root mean square, noise included: (2 · steps,)."""
    upper: Floats
    """Each frame's log amplitude at the edge of the cepstra's band, then at the upper band's knots."""
    cepstra: Floats
    """Each frame's c1..c12, noise included."""


class FrontEnd:
    """Samples in, steps out, the same however the samples are cut."""

    def __init__(self, rate: int) -> None:
        self._rate, self._reach, self._frames = rate, int(REACH_SECONDS * rate), 0
        self._high_pass, self._offset = Cascade(butterworth(20, rate, high_pass=True)), np.zeros(0, np.float32)
        self._tape = Tape(2 * self._reach)
        self._peak, self._averages = np.array([-np.inf, 0.0]), np.zeros((2, _BANDS))

    def push(self, samples: Floats) -> Steps:
        if not len(self._offset):
            self._offset = samples[:1].copy()  # A DC offset would otherwise start with a step, and so a click.
        return self._analyze(self._high_pass.push(samples - self._offset))

    def coast(self, seconds: float) -> Steps:
        """End the signal, and return the steps up to `seconds` past its end."""
        return self._analyze(np.zeros(self._reach + int(seconds * self._rate), np.float32))

    def _analyze(self, samples: Floats) -> Steps:
        self._tape.append(samples)
        centres = frame_centres(self._frames, self._tape.end * FRAME_RATE // self._rate + 1, self._rate)
        centres = centres[: np.count_nonzero(centres + self._reach <= self._tape.end) // 2 * 2]
        short, long, bands, harmonics, combs = _tables(self._rate)
        inputs = np.empty((len(centres) // 2, INPUTS), np.float32)
        if not len(centres):
            return Steps(inputs, inputs[:, 0], bands[:0, _BANDS + 1 :], _BANDS_TO_CEPSTRA[:0])
        logs = _log_amplitudes(product(self._powers(centres, short), bands))
        powers = self._powers(centres[1::2], long)[:, : len(combs)]
        sums = product(np.sqrt(np.sqrt(powers)), combs)
        inputs[:, -len(PITCHES_HZ) :] = 4 * sums[:, : len(PITCHES_HZ)] / (sums[:, len(PITCHES_HZ) :] + 1e-9)
        _level(logs, _log_amplitudes(product(powers, harmonics)), self._peak, self._averages, inputs)
        self._frames += len(centres)
        self._tape.advance(int(centres[-1]))
        return Steps(inputs, logs[:, _BANDS], logs[:, _BANDS + 1 :], product(logs[:, :_BANDS], _BANDS_TO_CEPSTRA))

    def _powers(self, centres: Ints, window: Floats) -> Floats:
        windowed = np.zeros((len(centres), fft_size(len(window))), np.float32)
        _cut(self._tape.samples, centres - self._tape.start - len(window) // 2, window, windowed)
        spectra = np.fft.rfft(windowed, norm="forward")  # With a scale factor, NumPy stays in float32.
        return np.asarray(np.square(spectra.real) + np.square(spectra.imag))


def _log_amplitudes(powers: Floats) -> Floats:
    return np.asarray(0.5 * np.log(powers + 1e-24))


@lru_cache(maxsize=8)
def _tables(rate: int) -> tuple[Floats, ...]:
    """Two windows; weights for the short one's bands, loudness and upper band; the long one's harmonics and combs."""

    def window(seconds: float) -> tuple[Floats, Floats]:
        hann = np.hanning(int(seconds * rate) + 2)[1:-1]
        size = fft_size(len(hann))
        return hann * size * math.sqrt(16000 / rate / (hann @ hann)), np.fft.rfftfreq(size, 1 / rate)[:, None]

    def triangles(bins: Floats, centres_hz: Floats) -> Floats:
        weights = np.maximum(0, 1 - abs(bins - centres_hz) / np.maximum(np.gradient(centres_hz), bins[1]))
        return np.asarray(weights / np.maximum(weights.sum(0), 1e-9))

    (short, bins), (long, fine) = window(_SHORT_SECONDS), window(_LONG_SECONDS)
    below = bins <= BAND_HZ
    knots_hz = np.r_[EDGE_HZ - 200, EDGE_HZ, upper_knots_hz(rate)]
    bands = triangles(bins, _BANDS_HZ), below / below.sum(), triangles(bins, knots_hz)[:, 1:]
    fine = fine[fine[:, 0] < _SALIENCE_HZ]
    # As in Camacho's SWIPE, a comb of cosines on the root of the amplitudes scores each pitch.
    harmonics = fine / PITCHES_HZ
    taper = (harmonics > 0.25) * np.exp(-harmonics / _SALIENCE_HARMONICS)
    combs = np.hstack((taper * np.cos(2 * np.pi * harmonics), taper))
    return tuple(a.astype(np.float32) for a in (short, long, np.hstack(bands), triangles(fine, _HARMONIC_HZ), combs))


@kernel
def _cut(samples: Floats, starts: Ints, window: Floats, windowed: Floats) -> None:
    for t in range(len(starts)):
        frame, row = samples[starts[t] : starts[t] + len(window)], windowed[t]
        for n in range(len(window)):
            row[n] = frame[n] * window[n]


@kernel
def _level(logs: Floats, harmonics: Floats, peak: Floats, averages: Floats, inputs: Floats) -> None:
    """Write each step's spectra, the speech's mean spectrum and the noise floor, all relative to the recent peak.

    peak: its level, and the weight behind the mean.  averages: the mean (relative to each frame's loudness), the floor.
    """
    mean, floor = averages[0], averages[1]
    for t in range(len(inputs)):
        first, second, row = logs[2 * t], logs[2 * t + 1], inputs[t]
        if peak[0] == -np.inf:
            floor[:] = second[:_BANDS]
        fallen = peak[0] - _PEAK_FALL
        peak[0] = max(first[_BANDS], second[_BANDS], fallen)
        # Weights are amplitudes under the present peak, so speech soon outweighs the quiet before it.
        weight = math.exp(second[_BANDS] - peak[0])
        peak[1] = _MEAN_KEPT * peak[1] * math.exp(fallen - peak[0]) + weight
        for b in range(_BANDS):
            mean[b] += weight / peak[1] * (max(second[b] - second[_BANDS], -_RANGE) - mean[b])
            floor[b] = max(floor[b] + min(_FLOOR_FALL * (second[b] - floor[b]), _FLOOR_RISE), peak[0] - _RANGE)
            row[b], row[_BANDS + b] = first[b] - peak[0], second[b] - peak[0]
            row[2 * _BANDS + b], row[3 * _BANDS + b] = mean[b] - 2, floor[b] - peak[0]
        for b in range(harmonics.shape[1]):
            row[4 * _BANDS + b] = harmonics[t, b] - peak[0]
        for b in range(4 * _BANDS + harmonics.shape[1]):
            row[b] = 0.5 * max(row[b], -_RANGE) + 1.5
