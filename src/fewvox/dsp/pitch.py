"""Pitch and voicing: peaks of the normalised cross-correlation, joined by a Viterbi search with a fixed lag.

The outline is Talkin's RAPT (1995). No pitch range is asked for, since the search learns the speaker's as it goes.
"""

import math

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.dsp.blocks import FRAME_RATE, Tape, frame_centres
from fewvox.dsp.filters import Cascade, butterworth
from fewvox.jit import kernel

LOWEST_HZ, HIGHEST_HZ = 55.0, 700.0
REACH_SECONDS = 0.0205
"""How far past a frame's centre its analysis reads."""

_WORKING_RATE = 8000
_WINDOW_SECONDS = 0.016
_STATES = 7  # State 0 is unvoiced, and the others are the best peaks.

# Costs, in units of correlation. Checked against WORLD's Harvest and DIO on the VCC 2016 speakers.
_UNVOICED_COST = 0.5
_LONG_PERIOD_COST = 0.04  # an octave; a periodic signal correlates as well at twice its period
_JUMP_COST = 1.2  # an octave
_SWITCH_COST = 0.35
_UNUSUAL_COST = 0.25  # an octave, beyond _USUAL_OCTAVES from the speaker's running mean
_USUAL_OCTAVES = 0.5
_QUIET_DB, _QUIET_COST = 28.0, 0.025  # a decibel, for frames that far below the recent peak
_PEAK_DECAY_DB = 3.0  # a second
_BACKGROUND_DB = 25.0  # A pitch learned from sound this far below the peak was that of hum, and is forgotten.


class PitchTracker:
    """Samples in, the pitch of each frame out (0 where unvoiced). A frame is settled `lag_frames` frames late."""

    def __init__(self, rate: int, lag_frames: int) -> None:
        self._step = max(1, rate // _WORKING_RATE)
        self._rate = rate / self._step
        low_pass = butterworth(1100, rate)
        self._filter = Cascade(butterworth(60, rate, high_pass=True), low_pass, low_pass)
        self._reach = int(REACH_SECONDS * self._rate)
        self._tape = Tape(self._reach)
        self._samples = self._frames = 0
        self._costs = np.zeros(_STATES)
        self._pitches = np.zeros((lag_frames + 2, _STATES))
        self._parents = np.zeros((lag_frames + 2, _STATES), np.int64)
        self._speaker = np.array([-300.0, 0.0, 0.0, 0.0])

    def push(self, samples: Floats) -> Floats:
        self._tape.append(self._filter.push(samples)[-self._samples % self._step :: self._step])
        self._samples += len(samples)
        first = self._frames
        centres = frame_centres(first, int(self._tape.end * FRAME_RATE / self._rate) + 1, self._rate)
        centres = centres[centres + self._reach <= self._tape.end]
        if not len(centres):
            return np.zeros(0, np.float32)
        pitches, strengths = np.zeros((2, len(centres), _STATES))
        levels_db, track = np.empty(len(centres)), np.empty(len(centres), np.float32)
        _find_peaks(self._tape.samples, centres - self._tape.start, self._rate, pitches, strengths, levels_db)
        _search(
            pitches,
            strengths,
            levels_db,
            first,
            FRAME_RATE,
            self._costs,
            self._pitches,
            self._parents,
            self._speaker,
            track,
        )
        self._frames += len(centres)
        self._tape.advance(int(centres[-1]))
        return track[max(0, len(self._parents) - 2 - first) :]


@kernel
def _find_peaks(
    samples: Floats, centres: Ints, rate: float, pitches: Floats, strengths: Floats, levels_db: Floats
) -> None:
    """Fill columns 1 and up of `pitches` and `strengths` with each frame's best correlation peaks."""
    reach, width = int(REACH_SECONDS * rate), int(_WINDOW_SECONDS * rate)
    shortest, longest = int(rate / HIGHEST_HZ), int(rate / LOWEST_HZ) + 1
    energy, correlation = np.zeros(2 * reach + 1), np.zeros(longest + 2)
    for t in range(len(centres)):
        frame = samples[centres[t] - reach : centres[t] + reach]
        for n in range(2 * reach):
            energy[n + 1] = energy[n] + frame[n] * frame[n]
        levels_db[t] = 10 * math.log10((energy[reach + width // 2] - energy[reach - width // 2]) / width + 1e-20)
        for lag in range(shortest - 1, longest + 2):
            a = reach - (width + lag) // 2
            b = a + lag
            early, late = frame[a : a + width], frame[b : b + width]
            total = np.float32(0)
            for n in range(width):
                total += early[n] * late[n]
            power = (energy[a + width] - energy[a]) * (energy[b + width] - energy[b])
            correlation[lag] = total / math.sqrt(power + 1e-30)
        for lag in range(shortest, longest + 1):
            left, middle, right = correlation[lag - 1], correlation[lag], correlation[lag + 1]
            if middle > 0.2 and middle > left and middle >= right:
                shift = 0.5 * (left - right) / (left - 2 * middle + right)
                pitch = rate / (lag + shift)
                strength = middle - 0.25 * (left - right) * shift - _LONG_PERIOD_COST * math.log2(200 / pitch)
                weakest = 1
                for s in range(2, _STATES):
                    if strengths[t, s] < strengths[t, weakest]:
                        weakest = s
                if strength > strengths[t, weakest]:
                    pitches[t, weakest], strengths[t, weakest] = pitch, strength


@kernel
def _search(
    pitches: Floats,
    strengths: Floats,
    levels_db: Floats,
    first: int,
    frame_rate: int,
    costs: Floats,
    past_pitches: Floats,
    parents: Ints,
    speaker: Floats,
    track: Floats,
) -> None:
    """Advance the search a frame at a time, and write the best path's pitch at the fixed lag to `track`.

    past_pitches, parents: rings of (lag + 2, states).
    speaker: peak level, mean octave, frames behind that mean, and their mean level.
    """
    ring = len(parents)
    new, octaves, old_octaves = np.zeros(_STATES), np.zeros(_STATES), np.zeros(_STATES)
    for t in range(len(pitches)):
        now = (first + t) % ring
        speaker[0] = max(levels_db[t], speaker[0] - _PEAK_DECAY_DB / frame_rate)
        quiet = _QUIET_COST * max(0.0, speaker[0] - levels_db[t] - _QUIET_DB)
        if speaker[0] > speaker[3] + _BACKGROUND_DB:
            speaker[2] = 0
        trust = speaker[2] / (speaker[2] + 40)
        for s in range(1, _STATES):
            octaves[s] = math.log2(max(pitches[t, s], 1.0))
            old_octaves[s] = math.log2(max(past_pitches[now - 1, s], 1.0))
        best = 0
        for s in range(_STATES):
            past_pitches[now, s] = pitches[t, s]
            new[s] = math.inf
            if s and not pitches[t, s]:
                continue
            for before in range(_STATES):
                if s and before:
                    move = _JUMP_COST * abs(octaves[s] - old_octaves[before])
                else:
                    move = _SWITCH_COST if s or before else 0.0
                if costs[before] + move < new[s]:
                    new[s], parents[now, s] = costs[before] + move, before
            if s:
                unusual = _UNUSUAL_COST * trust * max(0.0, abs(octaves[s] - speaker[1]) - _USUAL_OCTAVES)
                new[s] += 1 - strengths[t, s] + quiet + unusual
            else:
                new[s] += _UNVOICED_COST
            if new[s] < new[best]:
                best = s
        for s in range(_STATES):
            costs[s] = new[s] - new[best]
        if strengths[t, best] > 0.85 and levels_db[t] > speaker[0] - 15:
            speaker[2] = min(speaker[2] + 1, 2.0 * frame_rate)
            speaker[1] += (octaves[best] - speaker[1]) / speaker[2]
            speaker[3] += (levels_db[t] - speaker[3]) / speaker[2]
        for back in range(ring - 2):
            best = parents[now - back, best]
        track[t] = past_pitches[now - (ring - 2), best]
