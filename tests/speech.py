"""The package's synthetic samples, as test speech."""

import numpy as np

from fewvox import audio
from fewvox.walkthrough import SAMPLES

RATE = 16000
COMMANDS = (SAMPLES / "words.txt").read_text().splitlines()


def sentence(number, voice="john"):
    """The samples and the text of one of the 13 sentences."""
    path = SAMPLES / ("train" if number <= 10 else "test") / voice / f"{number:02}.ogg"
    return audio.read(path, RATE), path.with_suffix(".txt").read_text().strip()


def said(command):
    return audio.read(SAMPLES / "commands" / f"{command.lower().replace(' ', '-')}.ogg", RATE)


def hiss(seconds, level=1e-3):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.float32)


def melody(seconds):
    """Plucked notes, four a second."""
    time = np.arange(round(seconds * RATE)) / RATE
    pitch_hz = 220 * 2 ** (
        np.random.default_rng(0).integers(15, size=int(4 * seconds) + 1)[(4 * time).astype(int)] / 12
    )
    tone = sum(np.sin(2 * np.pi * harmonic * pitch_hz * time) / harmonic for harmonic in range(1, 7))
    return (0.1 * tone * np.exp(-8 * (time % 0.25))).astype(np.float32)


def write(folder, name, samples, text):
    audio.write(folder / f"{name}.wav", samples, RATE)
    (folder / f"{name}.txt").write_text(text, encoding="utf-8")
    return folder / f"{name}.wav"


def times(intervals):
    return np.array([(interval.start, interval.end) for interval in intervals])
