"""Rooms, noise and other talkers, added to log mel frames, so that adapting on clean speech does not unlearn them.

It needs no recordings of noise: the other talkers are the corpus's own clips, and the rest is drawn at random.
"""

from collections.abc import Sequence

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.codebooks.normalisation import DECIBEL, RANGE, energies
from fewvox.dsp.filterbank import BANDS, FRAME_SECONDS
from fewvox.hmm.scores import SILENCE

# The share of pieces that get any scene, and the shares of those that get each part of one.
_STAGED, _ROOM, _NOISE, _TALK = 0.75, 0.45, 0.8, 0.45
# The share of scenes with another talker in which the speaker is muted for a part.
_FALLS_SILENT = 0.75
_COSINES = (
    np.cos(np.pi * np.arange(1, 13)[:, None] * (np.arange(BANDS) + 0.5) / BANDS) / np.arange(1, 13)[:, None] ** 0.7
)
# A band's power in noise is the mean over so many independent bins of the spectrum: fewest in the narrow low bands.
_BINS = np.interp(np.arange(BANDS), [0, 26, BANDS - 1], [1.1, 1.3, 6.5])
# The mean power of speech lies about this far under its peak.
_SPEECH_DB = -7.0


def in_another_voice(frames: Floats, random: np.random.Generator) -> Floats:
    """At another tempo, and with the spectrum stretched as by a longer or shorter vocal tract."""
    return _stretched(frames[np.arange(0, len(frames), np.exp(random.uniform(-0.15, 0.15))).astype(int)], random)


def _stretched(frames: Floats, random: np.random.Generator) -> Floats:
    bands = np.minimum(np.arange(BANDS) * np.exp(random.uniform(-0.06, 0.06)), BANDS - 1)
    lower = bands.astype(int)
    below, above = frames[:, lower], frames[:, np.minimum(lower + 1, BANDS - 1)]
    return np.asarray(below + (bands - lower).astype(np.float32) * (above - below), np.float32)


def _recoloured(frames: Floats, random: np.random.Generator) -> Floats:
    """As through another microphone, with the same power."""
    gains = np.exp(random.uniform(0, 3) * DECIBEL * random.normal(size=len(_COSINES)) @ _COSINES)
    power = np.exp(frames).sum(0)
    return np.asarray(frames + np.log(gains * power.sum() / (gains @ power)).astype(np.float32))


class Augmenter:
    """clips: frames (frames, BANDS) relative to their peak.  prior: the mean spectrum of such frames.

    distant_state: what a pause's frames become where another talker is heard.
    """

    def __init__(self, clips: Sequence[Floats], prior: Floats, distant_state: int) -> None:
        self._clips, self._prior, self._distant_state = clips, prior, distant_state
        self._flicker = np.random.default_rng(0).gamma(_BINS, 1 / _BINS, (4096, BANDS)).astype(np.float32)

    def __call__(self, levelled: Floats, states: Ints, random: np.random.Generator) -> tuple[Floats, Ints]:
        """The frames in another voice and a random scene, relative to their new peak, and their states there."""
        frames = _recoloured(_stretched(levelled.astype(np.float32), random), random)
        if random.random() > _STAGED:
            return frames, states
        power, count, talking = np.exp(frames), len(frames), random.random() < _TALK
        if talking and random.random() < _FALLS_SILENT:  # Read speech has too few pauses in which others are heard.
            muted = (np.arange(count) < random.integers(count)) ^ (random.random() < 0.5)
            power, states = power * ~muted[:, None], np.where(muted[: len(states)], SILENCE, states)
        if random.random() < _ROOM:
            power = self._reverberated(power, random)
        if random.random() < _NOISE / (1 + talking):
            power = power + self._noise(count, random) * np.exp((_SPEECH_DB - random.triangular(2, 10, 28)) * DECIBEL)
        if talking:
            talk, gain = self._talk(count, random), np.exp(-random.triangular(7, 11, 26) * DECIBEL)
            audible = (talk.sum(1) > np.exp(-30 * DECIBEL)) & (gain * talk.sum(1) > power.sum(1) / 4)
            states = np.where(audible[: len(states)] & (states == SILENCE), self._distant_state, states)
            power = power + gain * talk
        frames = np.log(power + np.exp(-RANGE), dtype=np.float32)
        return frames - max(np.sort(energies(frames))[-5:][0], 0), states

    def in_noise(self, levelled: Floats, random: np.random.Generator) -> Floats:
        """The frames in a random noise, and perhaps a room, with all of their speech still to be heard."""
        power = np.exp(levelled)
        power = self._reverberated(power, random) if random.random() < _ROOM / 2 else power
        noise = self._noise(len(power), random) * np.exp((_SPEECH_DB - random.triangular(4, 12, 30)) * DECIBEL)
        return np.asarray(np.log(power + noise + 1e-30), np.float32)

    def _flickering(self, count: int, random: np.random.Generator) -> Floats:
        return self._flicker.take(random.integers(len(self._flicker)) + np.arange(count), 0, mode="wrap")

    def _reverberated(self, power: Floats, random: np.random.Generator) -> Floats:
        lag = np.subtract.outer(*2 * [np.arange(len(power), dtype=np.float32)])
        decay = np.float32(60 * DECIBEL * FRAME_SECONDS / random.uniform(0.2, 0.9))
        tail = np.exp(-np.minimum(decay * np.abs(lag), 30)) * (lag > 0) * np.expm1(decay)
        share = 1 / (1 + np.exp(-random.uniform(-10, 5) * DECIBEL))
        return np.asarray((1 - share) * power + share * (tail @ power) * self._flickering(len(power), random))

    def _talk(self, count: int, random: np.random.Generator) -> Floats:
        clip = self._clips[int(random.integers(len(self._clips)))]
        frames = clip.take(random.integers(len(clip)) + np.arange(count), 0, mode="wrap")
        return np.asarray(np.exp(frames, dtype=np.float32))

    def _noise(self, count: int, random: np.random.Generator) -> Floats:
        """Of a mean power of one: babble, or else any colour, with or without tones, steady or in bursts."""
        if random.random() < 0.15:
            noise = np.sum([self._talk(count, random) for _ in range(4)], 0)
        else:
            # A new colour and level every so many frames, as in music, or a single one throughout.
            length = random.integers(10, 60) if random.random() < 0.4 else count
            notes, since = np.divmod(np.arange(count) + random.integers(length) * (length < count), length)
            shape = notes[-1] + 1, BANDS
            colour = random.uniform(0, 1.1) * self._prior + 6 * DECIBEL * random.normal(size=12) @ _COSINES
            colours = colour + 3 * DECIBEL * (
                random.normal(size=(shape[0], 12)) @ _COSINES + random.normal(size=(shape[0], 1))
            )
            tones = (random.random(shape) < 0.15) * random.uniform(0, 60, shape) * (random.random() < 0.4)
            fading = np.exp(-since * random.uniform(0, 0.15) * (length < count))[:, None]
            noise = np.exp(colours)[notes] * (self._flickering(count, random) + tones[notes]) * fading
        return np.asarray(noise * count / (noise.sum() + 1e-30))
