"""Speech-like signals with known answers, from a formant synthesiser that shares nothing with fewvox's vocoder."""

import numpy as np
from scipy.signal import lfilter

FORMANTS = np.array(
    [[730, 1090, 2440], [270, 2290, 3010], [300, 870, 2240], [530, 1840, 2480], [570, 840, 2410], [490, 1350, 1690]]
)
LOW, HIGH = {"pitch_hz": 110, "scale": 1.0}, {"pitch_hz": 210, "scale": 1.18}


def denominator(formants_hz, rate):
    poles = np.exp((-np.pi * 130 + 2j * np.pi * np.asarray(formants_hz)) / rate)
    return np.poly(np.r_[poles, poles.conj()]).real


def pulses(pitch_hz, rate):
    """Harmonics of equal amplitude and unit total power. pitch_hz: one value a sample."""
    phase, count = 2 * np.pi * np.cumsum(pitch_hz) / rate + 1e-3, int(rate / 2 / np.max(pitch_hz))
    return (np.sin((count + 0.5) * phase) / (2 * np.sin(phase / 2)) - 0.5) * np.sqrt(2 / count)


def vowel(pitch_hz, rate=16000, seconds=0.6, formants_hz=FORMANTS[0]):
    samples = lfilter([1], denominator(formants_hz, rate), pulses(np.full(int(seconds * rate), pitch_hz), rate))
    return (0.05 * samples / samples.std()).astype(np.float32)


def natural_vowel(pitch_hz, formants_hz, scale, rate, seconds=0.3):
    """With a falling spectrum, and the higher formants of a plain tube. `scale` shortens the vocal tract."""
    poles_hz = scale * np.array([*formants_hz, *range(3500, 24000, 1000)])
    harmonics_hz = pitch_hz * np.arange(1, int(rate / 2 / pitch_hz))
    poles = -50 + 1j * poles_hz[:, None]
    gains = np.prod(abs(poles) ** 2 / ((1j * harmonics_hz - poles) * (1j * harmonics_hz - poles.conj())), axis=0)
    # The formants that the list leaves out would lift the spectrum by this much.
    gains *= np.exp(harmonics_hz**2 / (scale * 1000 * poles_hz[-1])) / harmonics_hz
    samples = (gains @ np.exp(2j * np.pi * np.outer(harmonics_hz, np.arange(int(seconds * rate)) / rate))).real
    return (0.05 * samples / samples.std()).astype(np.float32)


def sentence(number, pitch_hz, scale, rate=16000):
    """Fourteen vowels and hisses. `number` picks them; the speaker sets the pitch, formants and timing."""
    sounds, timing = np.random.default_rng(number).integers(7, size=14), np.random.default_rng([number, pitch_hz])
    lengths = (timing.uniform(0.09, 0.14, len(sounds)) * rate).astype(int)
    source = pulses(pitch_hz * 2 ** (0.15 * np.sin(np.arange(lengths.sum()) * 5 / rate + number)), rate)
    parts = []
    for sound, piece in zip(sounds, np.split(source, np.cumsum(lengths)[:-1]), strict=True):
        if sound == len(FORMANTS):
            parts.append(0.015 * np.diff(timing.standard_normal(len(piece) + 1)))
        else:
            ringing = lfilter([1], denominator(FORMANTS[sound] * scale, rate), piece * np.hanning(len(piece)) ** 0.2)
            parts.append(0.06 * ringing / ringing.std() + 0.003 * piece)
    samples = np.pad(np.concatenate(parts), rate // 10)
    return (samples + 1e-4 * timing.standard_normal(len(samples))).astype(np.float32)


def in_blocks(push, samples, size):
    return [push(samples[start : start + size]) for start in range(0, len(samples), size)]
