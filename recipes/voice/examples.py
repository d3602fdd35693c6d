"""Training examples: a labelled clip in another voice, sung or whispered, and heard in a room with noise."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
import soxr
from scipy import ndimage, signal

from fewvox.dsp.analysis import Frames
from fewvox.dsp.blocks import FRAME_RATE
from fewvox.dsp.cepstrum import analysis_matrix, loudness, warping_matrix
from fewvox.dsp.filterbank import RATE_HZ
from fewvox.dsp.synthesis import synthesize
from fewvox.voice.front_end import FrontEnd
from recipes.scenes import Backgrounds, active_level, coloured, decibels, room_response, transmitted, trimmed
from recipes.voice.labels import Labelled

_HOP, _ROOMS = RATE_HZ // FRAME_RATE, 1000
_WARPS = [warping_matrix(warp).astype(np.float32) for warp in np.linspace(-0.1, 0.1, 11)]
_SHARES = 0.27, 0.38, 0.14, 0.05, 0.12, 0.04
_DEEPEST = 7.0  # Nepers under the speech, which is where a pause with nothing in it is put.


@dataclass(frozen=True)
class Voiced:
    """Clean samples, and for each of their frames the labels that depend on the voice."""

    samples: np.ndarray
    places: np.ndarray
    """Where in the clip each frame comes from."""
    pitch_hz: np.ndarray
    loudness: np.ndarray
    whispered: bool = False


def examples(clips: list[Labelled], hours: float, *, echoing: bool) -> dict[str, np.ndarray]:
    """The encoder's inputs and labels for this much speech, with a row for each step.

    echoing: use more rooms, and only the more reverberant half of them.
    """
    random, backgrounds = (
        np.random.default_rng(int(echoing)),
        Backgrounds([trimmed(clip.samples) for clip in clips[::10]]),
    )
    rooms = sorted((room_response(random) for _ in range(_ROOMS)), key=lambda response: response[0])
    rooms, room_share = (rooms[: _ROOMS // 2], 0.8) if echoing else (rooms, 0.5)
    steps, filled, data = int(hours * 3600 * FRAME_RATE / 2), 0, dict[str, np.ndarray]()
    for index in cycle(random.permutation(len(clips))):
        room = rooms[random.integers(len(rooms))] if random.random() < room_share else None
        made = _example(clips[index], backgrounds, room, random)
        data = data or {name: np.empty((steps, *values.shape[1:]), values.dtype) for name, values in made.items()}
        for name, values in made.items():
            data[name][filled : filled + len(values)] = values[: steps - filled]
        if (filled := filled + len(made["inputs"])) >= steps:
            break
    return data


def _example(
    clip: Labelled, backgrounds: Backgrounds, room: np.ndarray | None, random: np.random.Generator
) -> dict[str, np.ndarray]:
    voice = random.choice([_as_said, _resampled, _vocoded, _sung, _intoned, _whispered], p=_SHARES)
    voiced = voice(clip, random)
    level, count = active_level(voiced.samples), min(len(voiced.samples) // _HOP, len(voiced.places))
    before, after = (int(random.exponential(80)) * (random.random() < 0.3) for _ in range(2))
    samples = np.pad(voiced.samples[: count * _HOP] / level, (before * _HOP, after * _HOP + 6 * _HOP))
    steps = FrontEnd(RATE_HZ).push(_heard(samples, backgrounds, room, random))

    def padded(values: np.ndarray, outside: float) -> np.ndarray:
        widths = [(before, after + 6), *[(0, 0)] * (values.ndim - 1)]
        values = np.pad(values[:count], widths, constant_values=outside)[: len(steps.loudness)]
        return values.reshape(len(steps.inputs), 2, *values.shape[1:])

    rows, speech = np.rint(voiced.places).astype(int), _at(clip.speech, voiced.places)
    near = ndimage.maximum_filter1d(speech, 13)
    clean = padded(np.maximum(voiced.loudness - np.log(level), -_DEEPEST), -_DEEPEST)
    labels = {
        "inputs": steps.inputs,
        "cepstra": padded(_at(clip.neutral, voiced.places), 0),
        "gain": np.clip(clean - steps.loudness.reshape(-1, 2), -5, 1),
        "pitch_hz": padded(voiced.pitch_hz * (near > 0.3), 0),
        "aperiodicity": padded(clip.frames.aperiodicity[rows] * (0.3 if voice in (_sung, _intoned) else 1), 1),
        "speech": padded(speech, 0),
        "whisper": padded(np.full(count, float(voiced.whispered)), 0),
        "shares": padded(clip.shares[rows], 1 / clip.shares.shape[1])[:, 1],
    }
    classes = padded(clip.classes[rows], 0)[:, 1]
    return {name: values.astype(np.float16) for name, values in labels.items()} | {"classes": classes}


def _at(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    below = np.minimum(places.astype(int), len(values) - 2)
    return values[below] + ((places - below) * (values[below + 1] - values[below]).T).T


def _as_said(clip: Labelled, _: np.random.Generator) -> Voiced:
    return Voiced(clip.samples, np.arange(len(clip.frames) * 1.0), clip.frames.pitch_hz, loudness(clip.frames.cepstra))


def _resampled(clip: Labelled, random: np.random.Generator) -> Voiced:
    speed = np.exp(random.uniform(-0.15, 0.2))
    places = np.arange(0, len(clip.frames) - 1, speed)
    samples = soxr.resample(clip.samples, speed * RATE_HZ, RATE_HZ, "MQ")
    pitch_hz = speed * clip.frames.pitch_hz[np.rint(places).astype(int)]
    return Voiced(samples, places, pitch_hz, _at(loudness(clip.frames.cepstra), places))


def _synthesised(
    clip: Labelled, places: np.ndarray, pitch_hz: np.ndarray, random: np.random.Generator, **changes: np.ndarray
) -> Voiced:
    rows = np.rint(places).astype(int)
    cepstra = _at(clip.frames.cepstra, places) @ _WARPS[random.integers(len(_WARPS))] + changes.get("added", 0)
    cepstra[:, 1:] += random.normal(size=cepstra.shape[1] - 1) * 0.2 / np.arange(2, cepstra.shape[1] + 1) ** 0.6
    aperiodicity = clip.frames.aperiodicity[rows] * changes.get("noise", 1)
    parts = (pitch_hz, aperiodicity, cepstra, clip.frames.upper[rows])
    frames = Frames(*(part.astype(np.float32) for part in parts))
    frames.cepstra[:, 0] -= loudness(frames.cepstra).max() + 3.5  # Clear of the limiter.
    return Voiced(synthesize(frames, RATE_HZ), places, pitch_hz, loudness(frames.cepstra), not pitch_hz.any())


def _vocoded(clip: Labelled, random: np.random.Generator) -> Voiced:
    pitch_hz = clip.frames.pitch_hz
    usual = np.median(pitch_hz[pitch_hz > 0]) if pitch_hz.any() else 1.0
    moved = np.clip(pitch_hz / usual * np.exp(random.uniform(np.log(65), np.log(420))), 52, 900) * (pitch_hz > 0)
    return _synthesised(clip, np.arange(len(pitch_hz) * 1.0), moved, random)


def _sung(clip: Labelled, random: np.random.Generator) -> Voiced:
    """The loud voiced sounds are held, on random notes."""
    times = np.cumsum(1 + random.uniform(2, 25) * ndimage.uniform_filter1d(1.0 * _vowels(clip), 9) ** 4)
    places = np.interp(np.arange(min(times[-1], 5 * FRAME_RATE)), times, np.arange(len(times)))
    pitch_hz = _melody(len(places), random) * (clip.frames.pitch_hz[np.rint(places).astype(int)] > 0)
    return _synthesised(clip, places, pitch_hz, random, noise=np.array(0.3))


def _intoned(clip: Labelled, random: np.random.Generator) -> Voiced:
    """A few steady vowels from the first sample to the last, which would otherwise pass for hum or music."""
    length, vowels = random.integers(FRAME_RATE, 3 * FRAME_RATE), np.flatnonzero(_vowels(clip))
    if not len(vowels):
        return _as_said(clip, random)
    places = 1.0 * random.choice(vowels, length + 1)[np.cumsum(random.random(length) < 0.005)]
    return _synthesised(clip, places, _melody(length, random), random, noise=random.uniform(0, 0.3, ()))


def _vowels(clip: Labelled) -> np.ndarray:
    levels = loudness(clip.frames.cepstra)
    return (clip.frames.pitch_hz > 0) & (levels > levels.max() - 1.3)


def _melody(length: int, random: np.random.Generator) -> np.ndarray:
    """Notes within an octave, with or without vibrato, between 70 and 1,200 Hz."""
    notes = random.integers(13, size=length + 1)[np.cumsum(random.random(length) < 0.01)]
    vibrato = np.sin(np.arange(length) * random.uniform(0.14, 0.21)) * max(0, random.uniform(-0.7, 1))
    semitones = ndimage.uniform_filter1d(1.0 * notes, random.integers(1, 16)) + vibrato + random.uniform(0, 36)
    return 72 * 2 ** (semitones / 12)


def _whispered(clip: Labelled, random: np.random.Generator) -> Voiced:
    """Noise drives the vowels, which lose their lowest frequencies and some of their level."""
    hertz, corner_hz = np.fft.rfftfreq(512, 1 / RATE_HZ), random.uniform(250, 1000)
    gains = np.log(0.02 + (hertz**2 / (hertz**2 + corner_hz**2)) ** random.uniform(0.7, 1.6)) - random.uniform(0, 1)
    cepstra = (gains @ analysis_matrix(512, RATE_HZ))[: clip.frames.cepstra.shape[1]]
    voiced = ndimage.uniform_filter1d(1.0 * (clip.frames.pitch_hz > 0), 5)
    return _synthesised(clip, np.arange(len(voiced) * 1.0), 0 * voiced, random, added=voiced[:, None] * cepstra)


def _heard(
    samples: np.ndarray, backgrounds: Backgrounds, room: np.ndarray | None, random: np.random.Generator
) -> np.ndarray:
    """Through a microphone, and for three in four also in a room or with other sounds. The speech keeps its level."""
    power, length = samples.std(), len(samples)
    if (staged := random.random() < 0.75) and room is not None:
        samples = signal.fftconvolve(samples, room)[:length]
    if random.random() < 0.5:
        samples = coloured(samples, random, 0.3)
    samples = samples * (power / samples.std())
    sounds = (backgrounds.noise, 0.55, 8, 35), (backgrounds.music, 0.15, 12, 32), (backgrounds.talk, 0.05, 18, 30)
    for make, chance, loudest, quietest in sounds:
        if staged and random.random() < chance:
            samples = samples + make(length, random) * decibels(-random.uniform(loudest, quietest))
    if random.random() < 0.08:
        phases = 2 * np.pi * random.choice([50, 60, 100, 120]) * np.arange(length, dtype=np.float32) / RATE_HZ
        hum = sum(random.random() ** 2 / n * np.sin(n * phases + n * n) for n in range(1, random.integers(2, 8)))
        samples = samples + hum / hum.std() * decibels(-random.uniform(20, 55))
    return (transmitted(samples, random) if random.random() < 0.05 else samples).astype(np.float32)
