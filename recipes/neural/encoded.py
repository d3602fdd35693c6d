"""The training speech of `large`: part of that of `compact`, put into scenes and encoded once."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from fewvox.codebooks import w2v_bert
from fewvox.dsp.filterbank import KALDI, RATE_HZ, USUAL, log_mel
from fewvox.parallel import ordered_map, workers
from recipes.neural.caching import cached
from recipes.neural.labelling import Example
from recipes.neural.targets import Targets
from recipes.scenes import Backgrounds, active_level, coloured, decibels, transmitted

_LONGEST_FRAMES = 1200
_SHARD_CLIPS = 200


@dataclass(frozen=True)
class Encoded:
    steps: np.ndarray
    """float16."""
    targets: Targets
    """With two rows a step."""
    folder: str
    """Of `sources`."""
    text: str


def encoded(examples: Sequence[Example], layers: tuple[int, ...], hours: float, cache: Path) -> list[Encoded]:
    """So many hours of the examples, drawn by their weights. Each shard is made once, and then read from `cache`."""
    short = [example for example in examples if example.speech[1] - example.speech[0] < _LONGEST_FRAMES]
    order = np.argsort(np.random.default_rng(0).exponential(size=len(short)) / [example.weight for example in short])
    frames = np.cumsum([short[index].speech[1] - short[index].speech[0] for index in order])
    chosen = order[frames < hours * 360_000]
    backgrounds = Backgrounds([e.samples[e.speech[0] * USUAL.step : e.speech[1] * USUAL.step] for e in examples])

    def shard(first: int) -> list[Encoded]:
        own = chosen[first : first + _SHARD_CLIPS]
        return cached(
            cache / f"{first}.pickle",
            lambda: [_encoded(short[index], layers, backgrounds, np.random.default_rng(index)) for index in own],
        )

    with workers() as executor:
        return [clip for clips in ordered_map(executor, shard, range(0, len(chosen), _SHARD_CLIPS)) for clip in clips]


def _encoded(
    example: Example, layers: tuple[int, ...], backgrounds: Backgrounds, random: np.random.Generator
) -> Encoded:
    before, after = random.exponential(22, 2).astype(int)
    first, stop = max(example.speech[0] - before, 0), min(example.speech[1] + after, len(example.targets.classes))
    speed = np.exp(random.uniform(-0.1, 0.1))
    samples = example.samples[first * USUAL.step : stop * USUAL.step].astype(np.float32)
    frames = log_mel(_staged(soxr.resample(samples, speed * RATE_HZ, RATE_HZ), backgrounds, random), KALDI)
    steps = w2v_bert.load_encoder(None, max(layers)).encode(w2v_bert.encoder_input(frames), layers)
    rows = np.minimum(first + ((np.arange(2 * len(steps)) + 0.5) * speed).astype(int), stop - 1)
    targets = Targets(example.targets.classes[rows], example.targets.probabilities[rows])
    return Encoded(steps.astype(np.float16), targets, example.speaker.split("/")[0], example.text)


def _staged(samples: np.ndarray, backgrounds: Backgrounds, random: np.random.Generator) -> np.ndarray:
    if random.random() < 0.35:
        return samples
    samples = backgrounds.reverberated(samples, random) if random.random() < 0.35 else samples
    samples = samples / active_level(samples)
    if random.random() < 0.75:
        samples = samples + backgrounds.noise(len(samples), random) * decibels(-random.triangular(2, 10, 28))
    if random.random() < 0.2:
        other = coloured(backgrounds.talk(len(samples), random), random, 0.2)
        samples = samples + other * decibels(-random.triangular(8, 12, 26))
    samples = samples.astype(np.float32)
    return transmitted(samples, random) if random.random() < 0.12 else samples
