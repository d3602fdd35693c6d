"""Rooms, noise, other talkers, microphones and codecs, applied to 16 kHz samples."""

import io
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np
import soundfile
import soxr
from scipy import fft, signal

from fewvox import audio
from fewvox.dsp.filterbank import RATE_HZ
from recipes.sources import data_folder

_ROOMS = 600
# A long scene changes its noise this often.
_SOUND_SAMPLES = 8 * RATE_HZ
_OCTAVES_HZ = (125, 250, 500, 1000, 2000, 4000, 8000)


def decibels(gain: float) -> float:
    """As a factor on samples."""
    return 10 ** (gain / 20)


def active_level(samples: np.ndarray) -> float:
    """The root mean square of the 20 ms frames that are within 25 dB of the loudest."""
    powers = np.square(samples[: len(samples) // 320 * 320], dtype=np.float32).reshape(-1, 320).mean(1)
    return float(np.sqrt(powers[powers >= powers.max() / 300].mean())) + 1e-9


def room_response(random: np.random.Generator) -> np.ndarray:
    """The direct sound, a few early reflections, and a diffuse tail that dies sooner at high frequencies."""
    decay_seconds = random.uniform(0.15, 1.0)
    seconds = np.arange(int(0.8 * decay_seconds * RATE_HZ)) / RATE_HZ
    # Reflections grow denser with the square of time, and sooner in a small room.
    density = np.minimum((seconds / random.uniform(0.01, 0.12)) ** 2 + 0.01, 1)
    arrivals = random.normal(size=len(seconds)) * (random.random(len(seconds)) < density) / np.sqrt(density)
    spectrum, bins_hz = (
        fft.rfft(arrivals * (seconds > random.uniform(0.002, 0.02))),
        fft.rfftfreq(len(seconds), 1 / RATE_HZ),
    )
    slope, tail = random.uniform(0, 0.2), np.zeros(len(seconds))
    for octave, share in enumerate(np.eye(len(_OCTAVES_HZ))):
        band = fft.irfft(spectrum * np.interp(bins_hz, _OCTAVES_HZ, share), len(seconds))
        tail += band * 10 ** (-3 * seconds / decay_seconds * np.exp(slope * (octave - 3) + 0.1 * random.normal()))
    tail *= decibels(random.uniform(-12, 7)) / np.linalg.norm(tail)
    tail[0] = 1
    return (tail / np.linalg.norm(tail)).astype(np.float32)


def coloured(samples: np.ndarray, random: np.random.Generator, strength: float) -> np.ndarray:
    """Through a random filter of two poles and two zeros. A strength of 0.4 changes bands by about 5 dB."""
    zeros, poles = ([1, *random.uniform(-strength, strength, 2)] for _ in range(2))
    return signal.lfilter(zeros, poles, samples).astype(np.float32)


def transmitted(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Through an 8 kHz line, sometimes with a telephone's pass band and codec."""
    narrow = soxr.resample(samples, RATE_HZ, 8000)
    if random.random() < 0.5:
        narrow = signal.sosfilt(
            signal.butter(3, (random.uniform(150, 350), 3500), "band", fs=8000, output="sos"), narrow
        )
        file, gain = io.BytesIO(), random.uniform(0.2, 0.9) / (np.abs(narrow).max() + 1e-9)
        soundfile.write(file, gain * narrow, 8000, random.choice(["GSM610", "ULAW", "IMA_ADPCM"]), format="WAV")
        file.seek(0)
        narrow = soundfile.read(file, len(narrow))[0] / gain
    return np.resize(soxr.resample(narrow.astype(np.float32), 8000, RATE_HZ), len(samples))


def trimmed(samples: np.ndarray) -> np.ndarray:
    """Without the quiet at its ends, and at an active level of one."""
    first, last = np.flatnonzero(np.abs(samples) > np.abs(samples).max() / 20)[[0, -1]]
    kept = samples[max(first - RATE_HZ // 20, 0) : last + RATE_HZ // 20]
    return kept / active_level(kept)


class Backgrounds:
    """Rooms, and the sounds that may be heard behind a speaker. Each sound comes at an active level of about one.

    talk: recordings of speech, without long pauses.
    part: whose noises and rooms to use. Tuning has an eighth of the folder `noise/train`, and testing `noise/test`.
    """

    def __init__(self, talk: Sequence[np.ndarray], part: Literal["training", "tuning", "testing"] = "training") -> None:
        self._talk, kinds = talk, defaultdict(list)
        for path in sorted((data_folder() / "noise" / ("test" if part == "testing" else "train")).iterdir()):
            kind, recording, _ = path.stem.split("-")
            if part == "testing" or (zlib.crc32(recording.encode()) % 8 == 0) == (part == "tuning"):
                samples = audio.read(path, RATE_HZ)
                kinds[kind].append(samples / active_level(samples))
        self._music = kinds["music"]
        self._noises = [samples for recordings in kinds.values() for samples in recordings]
        # A kind counts as the root of its length, so that rain does not crowd out kitchens.
        shares = [len(one) * sum(map(len, kind)) ** -0.5 for kind in kinds.values() for one in kind]
        self._shares = np.divide(shares, sum(shares))
        random = np.random.default_rng(("training", "tuning", "testing").index(part))
        self._rooms = [room_response(random) for _ in range(_ROOMS if part == "training" else _ROOMS // 10)]

    def reverberated(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return signal.fftconvolve(samples, self._rooms[random.integers(len(self._rooms))])[: len(samples)]

    def recorded_noise(self, length: int, random: np.random.Generator) -> np.ndarray:
        recording = self._noises[random.choice(len(self._noises), p=self._shares)]
        return recording.take(random.integers(len(recording)) + np.arange(length), mode="wrap")

    def noise(self, length: int, random: np.random.Generator) -> np.ndarray:
        """Mostly a recording at another speed and colour, or two at once. Sometimes babble, hum or hiss."""
        kind = random.random()
        if kind < 0.07:
            return sum(self.talk(length, random) for _ in range(4)) / 2
        if kind < 0.1:
            return signal.sawtooth(2 * np.pi * np.exp(random.uniform(3.8, 7)) * np.arange(length) / RATE_HZ) * 1.7
        if kind < 0.16:
            plain = signal.lfilter([1], [1, -random.uniform(0, 0.99)], random.normal(size=length))
            return plain / plain.std()
        speed = np.exp(random.uniform(-0.4, 0.4)) if random.random() < 0.7 else 1.0
        plain = self.recorded_noise(int(length * speed) + 50, random)[:: -1 if random.random() < 0.15 else 1]
        plain = np.resize(soxr.resample(np.ascontiguousarray(plain), speed * RATE_HZ, RATE_HZ, "LQ"), length)
        if random.random() < 0.25:
            plain = 0.8 * (plain + random.uniform(0.2, 1) * self.recorded_noise(length, random))
        changed = coloured(plain, random, 0.48)
        return changed * (plain.std() / (changed.std() + 1e-9))

    def music(self, length: int, random: np.random.Generator) -> np.ndarray:
        """A recording at another speed, or up to three voices of random notes."""
        if random.random() < 0.5:
            recording, speed = self._music[random.integers(len(self._music))], np.exp(random.uniform(-0.5, 0.5))
            part = recording.take(random.integers(len(recording)) + np.arange(int(length * speed) + 50), mode="wrap")
            return np.resize(soxr.resample(part, speed * RATE_HZ, RATE_HZ, "LQ"), length)
        samples = random.normal(0, decibels(-random.uniform(25, 70)), length)
        for _ in range(random.integers(1, 4)):
            note, since = np.divmod(np.arange(length) / RATE_HZ + random.random(), random.uniform(0.1, 0.9))
            pitch_hz = random.uniform(65, 500) * 2 ** (
                random.integers(15, size=int(note[-1]) + 1)[note.astype(int)] / 12
            )
            strengths = random.random(random.integers(1, 14))
            cycle = np.fft.irfft([0, *strengths / np.arange(1, len(strengths) + 1) ** random.uniform(0.3, 2)], 1024)
            tone = cycle.take((1024 * np.cumsum(pitch_hz) / RATE_HZ).astype(int), mode="wrap") / cycle.std()
            samples += (
                tone * np.exp(-random.uniform(0, 10) * since) * np.minimum(since / random.uniform(0.002, 0.05), 1)
            )
        return (self.reverberated(samples, random) if random.random() < 0.5 else samples).astype(np.float32)

    def staged(self, samples: np.ndarray, random: np.random.Generator, **decibels_down: float) -> np.ndarray:
        """At an active level of one, with `noise=` and `talk=` so far down, and in a room if `room=` is true."""
        if decibels_down.pop("room", False):
            samples = self.reverberated(samples, random)
        samples = samples / active_level(samples)
        for kind, down in decibels_down.items():
            make = self.talk if kind == "talk" else self.recorded_noise
            sound = np.concatenate([make(_SOUND_SAMPLES, random) for _ in range(0, len(samples), _SOUND_SAMPLES)])
            samples = samples + sound[: len(samples)] * decibels(-down)
        return samples.astype(np.float32)

    def talk(self, length: int, random: np.random.Generator) -> np.ndarray:
        parts: list[np.ndarray] = []
        while sum(map(len, parts)) < length:
            part = self._talk[random.integers(len(self._talk))]
            parts.append(part[0 if parts else random.integers(len(part)) :][:length])
        return np.concatenate(parts, dtype=np.float32)[:length]
