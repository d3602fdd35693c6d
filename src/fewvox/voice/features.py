"""What a mapping sees of each frame."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.dsp.analysis import Frames
from fewvox.dsp.cepstrum import COEFFICIENTS, loudness
from fewvox.jit import kernel

ORDER = 24
"""The cepstra c1..c24 are Li and Qiao's inputs, and distortion is measured on them."""
OUTPUTS = COEFFICIENTS - 1
"""Mappings predict every cepstrum but c0."""

Spans: TypeAlias = tuple[tuple[int, int], ...]
"""Stretches of context, each as its first and last frame relative to the present one."""

# Columns of a description: c1..c24, then these three, weighted to vary about as much as a cepstrum does.
_VOICING_WEIGHT, _APERIODICITY_WEIGHT, _LOUDNESS_WEIGHT = 0.3, 0.3, 0.5
WIDTH = ORDER + 3
_CONTEXT_COLUMNS = np.r_[:12, ORDER:WIDTH]
_CONTEXT_WEIGHT = 0.25  # Small inputs are shrunk more. A prior learned from 35 other pairs of speakers agreed.
_LARGEST_CHANGE = 2.0  # Speech that starts from digital silence must look like speech that starts from a quiet room.
PHONE_AXES = 64
MEASURED_ORDER = 12
_PITCH_WEIGHT, _MOST_PITCH_SPREADS = 0.36, 2.5


@dataclass(frozen=True)
class Encoded:
    """Speech as the encoder describes it, with a row every 5 ms."""

    cepstra: Floats
    """c1..c24 as an average speaker would have said them."""
    measured: Floats
    """c1..c12 as they were heard, with the speaker, the microphone and the room in them."""
    phones: Floats
    """The main axes of the softened posteriors of `compact`'s phone classes: (frames, PHONE_AXES)."""
    pitch_hz: Floats
    """0 where unvoiced."""
    aperiodicity: Floats
    loudness: Floats
    """The log root mean square of the speech alone."""
    speech: Floats
    """The probability of speech."""
    whisper: Floats
    """The probability that the speech is whispered."""
    upper: Floats
    """The speech's log amplitude at the edge of the cepstra's band, then at the upper band's knots."""

    def __len__(self) -> int:
        return len(self.pitch_hz)

    def __getitem__(self, rows: slice) -> "Encoded":
        return Encoded(*(values[rows] for values in vars(self).values()))

    @staticmethod
    def join(*parts: "Encoded") -> "Encoded":
        return Encoded(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def describe(frames: Frames, rate: int) -> Floats:
    """(frames, WIDTH). Loudness comes last, and mappings see only its changes, so the recording's level is moot."""
    return _columns(frames.cepstra[:, 1 : ORDER + 1], frames, loudness(frames.cepstra, rate))


def describe_encoded(frames: Encoded, log_pitch: Floats) -> Floats:
    """The columns that `describe` gives, then any phones,  then the pitch relative to `log_pitch` (mean, deviation)."""
    described = _columns(frames.cepstra, frames, frames.loudness)
    if not frames.phones.shape[1]:
        return described
    spreads = (np.log(np.maximum(frames.pitch_hz, 1)) - log_pitch[0]) / log_pitch[1] * (frames.pitch_hz > 0)
    pitch = _PITCH_WEIGHT * np.clip(spreads, -_MOST_PITCH_SPREADS, _MOST_PITCH_SPREADS)
    return np.hstack((described, frames.phones, pitch[:, None]), dtype=np.float32)


def _columns(cepstra: Floats, frames: Frames | Encoded, levels: Floats) -> Floats:
    cues = _VOICING_WEIGHT * (frames.pitch_hz > 0), _APERIODICITY_WEIGHT * frames.aperiodicity
    return np.column_stack((cepstra, *cues, _LOUDNESS_WEIGHT * levels)).astype(np.float32)


def input_size(spans: Spans) -> int:
    return WIDTH - 1 + len(spans) * len(_CONTEXT_COLUMNS) if spans else ORDER


def mapping_inputs(described: Floats, rows: Ints, spans: Spans) -> Floats:
    """The inputs for these rows: c1..c24 alone if there are no spans, and otherwise voicing and context too.

    Context is how each span's mean differs from the present frame. Past either end, the end frame is repeated.
    """
    if not spans:
        return described[rows, :ORDER]
    inputs = np.empty((len(rows), input_size(spans)), np.float32)
    _gather(described, rows, np.array(spans, np.int64), _CONTEXT_COLUMNS, inputs)
    return inputs


@kernel
def _gather(described: Floats, rows: Ints, spans: Ints, columns: Ints, inputs: Floats) -> None:
    for i in range(len(rows)):
        now = rows[i]
        for column in range(WIDTH - 1):
            inputs[i, column] = described[now, column]
        for s in range(len(spans)):
            for c in range(len(columns)):
                total = 0.0
                for t in range(now + spans[s, 0], now + spans[s, 1] + 1):
                    total += described[min(max(t, 0), len(described) - 1), columns[c]]
                change = total / (spans[s, 1] - spans[s, 0] + 1) - described[now, columns[c]]
                change = min(max(change, -_LARGEST_CHANGE), _LARGEST_CHANGE)
                inputs[i, WIDTH - 1 + s * len(columns) + c] = _CONTEXT_WEIGHT * change
