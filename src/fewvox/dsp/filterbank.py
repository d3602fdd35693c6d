"""Log mel energies, the input of every codebook.

The usual window, step and bands are Whisper's (Radford et al. 2022). w2v-BERT was trained on Kaldi's.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from fewvox.arrays import Floats
from fewvox.jit import kernel


class Layout(NamedTuple):
    window: int
    step: int
    bands: int
    kaldi: bool = False
    """With Kaldi's pre-emphasis, window shape, FFT length and mel scale."""


RATE_HZ = 16000
USUAL = Layout(window=400, step=160, bands=80)
FINE = Layout(window=160, step=80, bands=12)
"""Sharper in time and coarser in frequency, for placing boundaries."""
KALDI = USUAL._replace(kaldi=True)
"""It differs from Kaldi's own by a constant in each band, which makes its levels like those of `USUAL`."""
BANDS = USUAL.bands
FRAME_SECONDS = USUAL.step / RATE_HZ

# For one FFT call: few enough to stay in the processor's cache.
_BATCH_SAMPLES = 2**17
# Far below 24-bit rounding noise, so that only exact zeros reach it.
_LEAST_POWER = 1e-18
_EMPHASIS, _KALDI_FFT = 0.97, 512


def band_edges_hz(bands: int = BANDS) -> Floats:
    """The bands + 2 corners of the triangles, on Slaney's scale: linear to 1 kHz (15 mels), logarithmic above."""
    mels_per_nat = 27 / np.log(6.4)
    mels = np.linspace(0, 15 + mels_per_nat * np.log(RATE_HZ / 2000), bands + 2)
    return np.asarray(np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) / mels_per_nat)))


@cache
def _analysis(layout: Layout) -> tuple[Floats, Floats]:
    """The window, times the FFT's length and padded to it, and triangles of unit area (bins, bands)."""
    if layout.kaldi:
        return _kaldi_analysis(layout)
    edges, bins_hz = band_edges_hz(layout.bands), np.fft.rfftfreq(layout.window, 1 / RATE_HZ)
    window = layout.window * np.hanning(layout.window + 1)[:-1]
    return window.astype(np.float32), (_triangles(bins_hz, edges) * 2 / (edges[2:] - edges[:-2])).astype(np.float32)


def _kaldi_analysis(layout: Layout) -> tuple[Floats, Floats]:
    bins_hz = np.fft.rfftfreq(_KALDI_FFT, 1 / RATE_HZ)
    edges = np.linspace(np.log1p(20 / 700), np.log1p(RATE_HZ / 2 / 700), layout.bands + 2)
    triangles = _triangles(np.log1p(bins_hz / 700), edges)
    gains = np.abs(1 - _EMPHASIS * np.exp(2j * np.pi * bins_hz / RATE_HZ)) ** 2
    window = _KALDI_FFT * np.pad(np.hanning(layout.window) ** 0.85, (0, _KALDI_FFT - layout.window))
    return window.astype(np.float32), (triangles / (bins_hz[1] * gains @ triangles)).astype(np.float32)


def _triangles(bins: Floats, edges: Floats) -> Floats:
    return np.stack([np.interp(bins, edges[b : b + 3], [0, 1, 0]) for b in range(len(edges) - 2)], axis=1)


class Filterbank:
    """Turns blocks of 16 kHz samples into frames. Frame t is centred on the middle of samples [t·step, (t+1)·step)."""

    def __init__(self, layout: Layout = USUAL) -> None:
        self._layout, self._overhang = layout, (layout.window - layout.step) // 2
        self._waiting = np.zeros(0, np.float32)

    def push(self, samples: Floats) -> Floats:
        """The frames (frames, bands) that these samples complete, in natural logs."""
        window, step, bands, kaldi = self._layout
        if not len(self._waiting) and len(samples):
            # Repeating the first sample, unlike zeros, makes no click out of a DC offset.
            self._waiting = np.full(self._overhang, samples[0], np.float32)
        self._waiting = np.concatenate([self._waiting, samples], dtype=np.float32)
        if len(self._waiting) < window:
            return np.zeros((0, bands), np.float32)
        count = (len(self._waiting) - window) // step + 1
        waiting, self._waiting = self._waiting, self._waiting[count * step :]
        shape, triangles = _analysis(self._layout)
        mel = np.empty((count, bands), np.float32)
        for at in range(0, count, batch := _BATCH_SAMPLES // window):
            frames = np.zeros((min(batch, count - at), len(shape)), np.float32)
            _cut(waiting[at * step :], step, shape[:window], np.float32(kaldi * _EMPHASIS), frames)
            spectra = np.fft.rfft(frames, norm="forward")  # With no norm, NumPy would work in float64.
            np.matmul(_powers(spectra.view(np.float32)), triangles, out=mel[at : at + batch])
        return np.asarray(np.log(mel + _LEAST_POWER))

    def finish(self) -> Floats:
        """The last frames, which bring the total to one for each whole step of samples."""
        return self.push(np.repeat(self._waiting[-1:], self._overhang))


@kernel
def _cut(samples: Floats, step: int, window: Floats, emphasis: np.float32, frames: Floats) -> None:
    """Fill `frames`, each less its mean, pre-emphasised and times the window, which starts at zero."""
    for frame in range(len(frames)):
        piece, mean = samples[frame * step :], np.float32(0)
        for index in range(len(window)):
            mean += piece[index]
        mean /= np.float32(len(window))
        earlier, later, shape, out = piece, piece[1:], window[1:], frames[frame, 1:]
        for index in range(len(shape)):
            out[index] = (later[index] - mean - emphasis * (earlier[index] - mean)) * shape[index]


@kernel
def _powers(parts: Floats) -> Floats:
    """From real and imaginary parts in turn."""
    powers = np.empty((len(parts), parts.shape[1] // 2), np.float32)
    for frame in range(len(parts)):
        for index in range(powers.shape[1]):
            real, imaginary = parts[frame, np.uint64(2 * index)], parts[frame, np.uint64(2 * index + 1)]
            powers[frame, index] = real * real + imaginary * imaginary
    return powers


def log_mel(samples: Floats, layout: Layout = USUAL) -> Floats:
    """All the frames of a whole recording."""
    bank = Filterbank(layout)
    return np.concatenate([bank.push(samples), bank.finish()])
