"""The vocoder's analysis: samples at any rate in, frames out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fewvox.arrays import Floats
from fewvox.dsp.blocks import FRAME_RATE, Tape, frame_centres, product
from fewvox.dsp.cepstrum import COEFFICIENTS, analysis_matrix
from fewvox.dsp.envelope import envelopes, spectrum_size
from fewvox.dsp.filters import Cascade, butterworth
from fewvox.dsp.pitch import REACH_SECONDS, PitchTracker

PITCH_LAG_FRAMES = 10
"""The wait that gives the pitch search all the hindsight it can use."""


@dataclass(frozen=True)
class Frames:
    """Speech as the vocoder describes it, with a row every 5 ms."""

    pitch_hz: Floats
    """(frames,), 0 where unvoiced."""
    aperiodicity: Floats
    """(frames,), from 0 for a pulse train to 1 for noise."""
    cepstra: Floats
    """(frames, COEFFICIENTS)"""
    upper: Floats
    """(frames, knots): the band above the cepstra's, as `fewvox.dsp.cepstrum` describes."""

    def __len__(self) -> int:
        return len(self.pitch_hz)

    def __getitem__(self, rows: slice) -> "Frames":
        return Frames(self.pitch_hz[rows], self.aperiodicity[rows], self.cepstra[rows], self.upper[rows])

    @staticmethod
    def join(*parts: "Frames") -> "Frames":
        return Frames(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


class Analyzer:
    """Returns each frame once the samples up to `delay_seconds` past its centre have been pushed."""

    def __init__(self, rate: int, pitch_lag_frames: int = PITCH_LAG_FRAMES) -> None:
        self.delay_seconds = REACH_SECONDS + pitch_lag_frames / FRAME_RATE
        self._rate = rate
        self._offset: Floats | None = None
        self._high_pass = Cascade(butterworth(20, rate, high_pass=True))
        self._tracker = PitchTracker(rate, pitch_lag_frames)
        self._tape = Tape(spectrum_size(rate))
        self._matrix = analysis_matrix(spectrum_size(rate), rate)
        self._reach = int((self.delay_seconds - 0.0005) * rate)  # The margin covers the tracker's coarser samples.
        self._frames = 0

    def push(self, samples: Floats) -> Frames:
        if self._offset is None and len(samples):
            self._offset = samples[:1].copy()  # A DC offset would otherwise start with a step, and so a click.
        return self._analyze(self._high_pass.push(samples if self._offset is None else samples - self._offset))

    def coast(self, seconds: float) -> Frames:
        """End the signal, and return the frames up to `seconds` past its end."""
        return self._analyze(np.zeros(int((self.delay_seconds + seconds) * self._rate), np.float32))

    def _analyze(self, samples: Floats) -> Frames:
        self._tape.append(samples)
        pitch_hz = self._tracker.push(samples)
        if not len(pitch_hz):
            return Frames(pitch_hz, pitch_hz, *np.hsplit(self._matrix[:0], [COEFFICIENTS]))
        centres = frame_centres(self._frames, self._frames + len(pitch_hz), self._rate)
        envelope, noise = envelopes(self._tape.samples, centres - self._tape.start, pitch_hz, self._rate, self._reach)
        self._frames += len(pitch_hz)
        self._tape.advance(int(centres[-1]))
        coded = product(envelope, self._matrix)
        return Frames(pitch_hz, noise, coded[:, :COEFFICIENTS], coded[:, COEFFICIENTS:])


def analyze(samples: Floats, rate: int) -> Frames:
    """The frames of a whole recording: enough of them for synthesis to reach its last sample."""
    return analyze_blocks([samples], rate)


def analyze_blocks(blocks: Iterable[Floats], rate: int) -> Frames:
    """The frames of a whole recording that comes in blocks."""
    analyzer, parts, count = Analyzer(rate), [], 0
    for block in blocks:
        parts += [analyzer.push(block[start : start + rate]) for start in range(0, len(block), rate)]
        count += len(block)
    parts.append(analyzer.coast(3 / FRAME_RATE))
    return Frames.join(*parts)[: count * FRAME_RATE // rate + 2]
