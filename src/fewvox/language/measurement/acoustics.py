"""The intensity, pitch and formants of an utterance's phones. Audio is read in blocks, and never held whole."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fewvox import audio
from fewvox.arrays import Floats
from fewvox.dsp.analysis import PITCH_LAG_FRAMES
from fewvox.dsp.blocks import FRAME_RATE, Tape
from fewvox.dsp.formants import SEGMENT_SECONDS, formants
from fewvox.dsp.pitch import PitchTracker
from fewvox.errors import InputError
from fewvox.formats.records import Utterance

# Read on either side of the phones. It covers half a formant segment, and the pitch search's lag.
_MARGIN_SECONDS = 0.1
# Praat takes a sample for pascals, and refers its decibels to the threshold of hearing.
_REFERENCE_POWER = 2e-5**2
_SILENT_POWER = 1e-13
# With fewer of its frames voiced, a phone has only the voicing of its neighbours.
_LEAST_VOICED = 1 / 3


@dataclass(frozen=True, eq=False)
class Prosody:
    """A value for each phone, and NaN where it has none."""

    intensity_db: Floats
    pitch_hz: Floats


def measure_prosody(utterance: Utterance) -> Prosody:
    """Each phone's mean power, and the median pitch of its voiced frames."""
    sound = _Sound(utterance)
    edges = np.rint(sound.spans * sound.rate).astype(np.int64)
    marks, places = np.unique(edges, return_inverse=True)
    # The number of samples, their sum and their sum of squares, between each mark and the one before it.
    moments = np.zeros((len(marks) + 1, 3))
    tracker, track, position = PitchTracker(sound.rate, PITCH_LAG_FRAMES), [], 0
    for block in sound.blocks():
        track.append(tracker.push(block))
        first, last = np.searchsorted(marks, [position, position + len(block)], "right")
        for index, piece in enumerate(np.split(block.astype(np.float64), marks[first:last] - position), first):
            moments[index] += len(piece), piece.sum(), piece @ piece
        position += len(block)
    count, total, squares = np.array([moments[a + 1 : b + 1].sum(0) for a, b in places.reshape(-1, 2)]).T
    power = (squares - total**2 / np.maximum(count, 1)) / np.maximum(count, 1)
    intensity_db = 10 * np.log10(np.where(power > _SILENT_POWER, power, np.nan) / _REFERENCE_POWER)
    pitch_hz, frames = np.concatenate(track), np.rint(sound.spans * FRAME_RATE).astype(np.int64)
    return Prosody(intensity_db, np.array([_median_pitch(pitch_hz[a : max(b, a + 1)]) for a, b in frames]))


def measure_formants(utterance: Utterance, ceilings_hz: Sequence[float]) -> Floats:
    """F1 to F3 and their bandwidths at each phone's midpoint, under each ceiling: (ceilings, phones, 6)."""
    sound = _Sound(utterance)
    width = round(SEGMENT_SECONDS * sound.rate)
    starts = np.rint(sound.spans.mean(1) * sound.rate - width / 2).astype(np.int64)
    found, tape = np.full((len(ceilings_hz), len(starts), 6), np.nan), Tape(width)
    order, done = np.argsort(starts), 0
    ends = starts[order] + width
    for block in sound.blocks():
        tape.append(block)
        if len(ready := order[done : np.searchsorted(ends, tape.end, "right")]):
            segments = tape.samples[starts[ready, None] - tape.start + np.arange(width)]
            found[:, ready] = [formants(segments, sound.rate, ceiling) for ceiling in ceilings_hz]
        done += len(ready)
        tape.advance(tape.end)
    return found


class _Sound:
    """The part of a recording that holds an utterance's phones, at its own sample rate."""

    def __init__(self, utterance: Utterance) -> None:
        info, spans = audio.probe(utterance.audio), np.array([(p.start, p.end) for p in utterance.phones]).clip(0)
        if spans.max() > info.seconds + _MARGIN_SECONDS:
            raise InputError(
                f"Its phones run to {spans.max():.2f} s, but {utterance.audio} ends at {info.seconds:.2f} s. "
                "Check that they belong together."
            )
        self._utterance, self.rate = utterance, info.rate
        self._start, self._end = max(0.0, spans.min() - _MARGIN_SECONDS), spans.max() + _MARGIN_SECONDS
        self.spans: Floats = spans.clip(max=info.seconds) - self._start
        """Each phone's start and end, in seconds from the first sample of `blocks`."""

    def blocks(self) -> Iterator[Floats]:
        """Its samples, and then enough silence to finish the analysis of a phone that ends with the recording."""
        utterance = self._utterance
        yield from audio.blocks(utterance.audio, start=self._start, end=self._end, channel=utterance.channel)
        yield np.zeros(int(_MARGIN_SECONDS * self.rate), np.float32)


def _median_pitch(frames_hz: Floats) -> float:
    voiced = frames_hz[frames_hz > 0]
    return float(np.median(voiced)) if len(voiced) >= max(1, _LEAST_VOICED * len(frames_hz)) else math.nan
