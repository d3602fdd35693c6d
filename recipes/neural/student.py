"""The batches that `compact` learns from: clean speech put into a scene, with the labels of the clean speech."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import soxr
import torch
from scipy import ndimage

from fewvox.codebooks.neural import DISTANT
from fewvox.codebooks.normalisation import DECIBEL, RANGE, energies
from fewvox.dsp.filterbank import BANDS, RATE_HZ, USUAL, band_edges_hz, log_mel
from fewvox.hmm.scores import SILENCE
from recipes.neural.fitting import Batch
from recipes.neural.labelling import Example
from recipes.neural.targets import ALIGNED, SHARED_LABELS, Targets, log_priors
from recipes.scenes import Backgrounds, coloured, decibels, transmitted

_BATCH_FRAMES = 8192
# Short crops teach the edges of tightly cut words, and long ones the use of all the context.
_CROP_FRAMES = (256, 256, 256, 256, 64)
# The last columns are for the classes of English, if an example has them.
_LABELS = SHARED_LABELS + ALIGNED
# These shares of the crops hold only distant talk, as a stream does between commands, or only music.
_ONLY_TALK, _ONLY_MUSIC = 0.09, 0.04
# Frames made before a crop and then dropped, so that it can start in the echo of earlier speech.
_LEAD_FRAMES = 20
_CENTRES_HZ = band_edges_hz()[1:-1]
_COSINES = np.cos(np.pi * np.arange(1, 9)[:, None] * (np.arange(BANDS) + 0.5) / BANDS) / np.arange(1, 9)[:, None] ** 0.7

_Crop = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The network's input, each frame's classes with their probabilities, and the frames where another talker is heard."""


class Batches:
    """english_weight: how much more English counts, since it is the language most often used with no adaptation."""

    def __init__(self, examples: Sequence[Example], prior: np.ndarray, english_weight: float) -> None:
        self._examples, self._prior, self._speakers = examples, prior, defaultdict(list)
        for example in examples:
            self._speakers[example.speaker].append(example)
        self._shares = [e.weight * (english_weight if e.speaker.startswith(("en/", "en-")) else 1) for e in examples]
        self._cumulative = np.cumsum(np.multiply(self._shares, [e.speech[1] - e.speech[0] for e in examples]))
        self._backgrounds = Backgrounds(
            [e.samples[e.speech[0] * USUAL.step : e.speech[1] * USUAL.step] for e in examples]
        )

    def log_priors(self, columns: slice, classes: int) -> np.ndarray:
        """Of the classes that these columns of the labels name."""
        labels = [Targets(*(part[:, columns] for part in vars(e.targets).values())) for e in self._examples]
        priors = log_priors(labels, self._shares, classes)
        priors[DISTANT] = priors[SILENCE]  # So that their densities add up to that of no near speech.
        return priors

    def __call__(self, step: int) -> Batch:
        random, frames = np.random.default_rng(step), _CROP_FRAMES[step % len(_CROP_FRAMES)]
        crops = [self._any_crop(frames, random) for _ in range(_BATCH_FRAMES // frames)]
        inputs, classes, probabilities, talk = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        # Distant talk has a class of its own, so that weak syllables are not taken for silence.
        classes[talk[..., None] & (classes == SILENCE)] = DISTANT
        return inputs.float(), classes.long(), probabilities

    def _any_crop(self, frames: int, random: np.random.Generator) -> _Crop:
        if random.random() < _ONLY_TALK:
            return self._only_talk(frames, random)
        if random.random() < _ONLY_MUSIC:
            features = _coloured(log_mel(self._backgrounds.music(frames * USUAL.step, random)), random)
            return self._as_silence(features, random.triangular(-2, 0, 15), np.zeros(frames, bool))
        return self._crop(frames, random)

    def _only_talk(self, frames: int, random: np.random.Generator) -> _Crop:
        """Talk well under a peak that the near talker set earlier."""
        backgrounds, length = self._backgrounds, frames * USUAL.step
        samples = coloured(backgrounds.talk(length, random), random, 0.2)
        samples = backgrounds.reverberated(samples, random) if random.random() < 0.3 else samples
        noise = backgrounds.noise(length, random) if random.random() < 0.4 else random.standard_normal(length) / 10
        noise = noise * decibels(-random.uniform(0, 25))
        features = _coloured(log_mel((samples + noise).astype(np.float32)), random)
        return self._as_silence(features, random.triangular(10, 15, 32), _audible(samples, noise, USUAL.step))

    def _as_silence(self, features: np.ndarray, under_peak_db: float, talk: np.ndarray) -> _Crop:
        level = np.sort(energies(features))[-5] + under_peak_db * DECIBEL
        probabilities = np.tile(np.eye(1, _LABELS, dtype=np.float32), (len(features), 1))
        return (
            np.maximum(features - level, -RANGE) - self._prior,
            np.zeros(probabilities.shape, np.int16),
            probabilities,
            talk,
        )

    def _crop(self, frames: int, random: np.random.Generator) -> _Crop:
        # Resampling makes another voice. The filterbank's step sets the tempo: words said alone are often slow.
        speed, tempo = np.exp(random.uniform(-0.13, 0.13)), np.exp(random.triangular(-0.55, 0, 0.22))
        layout = USUAL._replace(step=2 * round(USUAL.step * tempo / speed / 2))
        rows = ((np.arange(_LEAD_FRAMES + frames) + 0.5) * layout.step * speed / USUAL.step).astype(int)
        samples, classes, probabilities, peak = self._speech(rows[-1] + 3, random)
        samples = soxr.resample(samples, speed * RATE_HZ, RATE_HZ, "LQ")[: len(rows) * layout.step]
        if alone := frames > 64 and random.random() < 0.03:
            samples[:], classes[:] = 0, 0
        samples, talk, audible = self._staged(samples, random, alone, layout.step)
        features = _coloured(log_mel(samples, layout)[_LEAD_FRAMES:], random)
        level = _level(energies(features), -np.inf if alone else peak, talk, random)
        rows = rows[_LEAD_FRAMES:]
        return (
            _masked(np.maximum(features - level, -RANGE) - self._prior, random),
            classes[rows],
            probabilities[rows],
            audible[_LEAD_FRAMES:],
        )

    def _speech(self, frames: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """One speaker's clips in a row, with pauses. The last value is how far under their peak the crop's own lies."""
        samples, classes = np.zeros((frames, USUAL.step), np.float32), np.zeros((frames, _LABELS), np.int16)
        probabilities = np.zeros((frames, _LABELS), np.float32)
        probabilities[:, 0] = 1
        example = first = self._examples[np.searchsorted(self._cumulative, random.random() * self._cumulative[-1])]
        # `at` is the row of the crop at which the example's frame 0 would lie.
        at = frames // 2 - random.integers(*example.speech)
        at = min(at, int(random.exponential(frames / 5)) + _LEAD_FRAMES - example.speech[0])
        filled = 0
        while at + example.speech[0] < frames:
            labels, margin = example.targets, int(random.exponential(25))
            begin, end = max(at, filled), min(at + min(example.speech[1] + margin, len(labels.classes)), frames)
            if begin < end:
                own, width = slice(begin - at, end - at), labels.classes.shape[1]
                samples[begin:end] = example.samples[own.start * USUAL.step : own.stop * USUAL.step].reshape(
                    end - begin, -1
                )
                classes[begin:end, :width], probabilities[begin:end, :width] = (
                    labels.classes[own],
                    labels.probabilities[own],
                )
            others = self._speakers[example.speaker]
            example, filled = others[random.integers(len(others))], max(end, filled)
            at = filled + int(random.exponential(100 if random.random() < 0.25 else 15)) - example.speech[0]
        whole = first.samples[: len(first.targets.classes) * USUAL.step].astype(np.float32).reshape(-1, USUAL.step)
        peaks = [np.log(np.sort(np.einsum("ti,ti->t", part, part))[-5] + 1e-3) for part in (whole, samples)]
        return samples.ravel(), classes, probabilities, float(np.clip(peaks[0] - peaks[1], 0, 12 * DECIBEL))

    def _staged(
        self, samples: np.ndarray, random: np.random.Generator, alone: bool, step: int
    ) -> tuple[np.ndarray, float | None, np.ndarray]:
        """The samples in a scene, how many decibels down any other talker is, and the frames where they are heard."""
        backgrounds, length, talk = self._backgrounds, len(samples), None
        noise, audible = np.zeros(length), np.zeros(length // step, bool)
        if alone or random.random() < 0.82:
            if random.random() < 0.42:
                samples = backgrounds.reverberated(samples, random)
            if alone or random.random() < 0.68:
                noise = backgrounds.noise(length, random) * decibels(-random.triangular(0, 9, 30))
                samples = samples + noise
            if not alone and random.random() < 0.36:
                other, talk = coloured(backgrounds.talk(length, random), random, 0.2), random.triangular(6, 10, 26)
                other = backgrounds.reverberated(other, random) if random.random() < 0.3 else other
                other = other * decibels(-talk)
                samples, audible = samples + other, _audible(other, noise, step)
        if random.random() < 0.7:
            samples = samples + random.standard_normal(length, np.float32) * decibels(-random.uniform(35, 70))
        if random.random() < 0.04:
            samples = samples.clip(-(limit := random.uniform(1, 4)), limit)
        samples = samples.astype(np.float32)
        return transmitted(samples, random) if random.random() < 0.16 else samples, talk, audible


def _audible(talk: np.ndarray, noise: np.ndarray, step: int) -> np.ndarray:
    """The frames in or beside which the talk is within 25 dB of its peak, and not buried in the noise."""
    power, masking = (np.square(samples).reshape(-1, step).mean(1) for samples in (talk, noise))
    return ndimage.maximum_filter1d((power > power.max() / 300) & (power > masking / 4), 9)


def _coloured(features: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Another microphone, and sometimes another shape of vocal tract."""
    if random.random() < 0.3:
        wanted_hz = _CENTRES_HZ * np.exp(random.uniform(-0.08, 0.08) + 0.025 * random.normal(size=8) @ _COSINES)
        bands = np.interp(wanted_hz, _CENTRES_HZ, np.arange(BANDS))
        features = features @ np.maximum(1 - np.abs(np.arange(BANDS)[:, None] - bands), 0).astype(np.float32)
    high = np.clip((_CENTRES_HZ - random.uniform(4500, 7800)) * 0.2, 0, 80) * (random.random() < 0.08)
    low = np.maximum(random.uniform(80, 400) - _CENTRES_HZ, 0) * 0.12 * (random.random() < 0.12)
    return features + ((random.uniform(0, 5) * random.normal(size=8) @ _COSINES - high - low) * DECIBEL).astype(
        np.float32
    )


def _level(energy: np.ndarray, under_peak: float, talk: float | None, random: np.random.Generator) -> np.ndarray:
    """The peak that normalisation would have found: that of a whole clip, or in a stream the loudest so far."""
    peak = np.sort(energy)[-5] + max(under_peak, 0) * random.uniform(0.5, 1) + 1.5 * DECIBEL * random.normal()
    if talk is None and random.random() < 0.2:
        peak += random.uniform(0, 14) * DECIBEL  # Something louder was heard before.
    if random.random() < 0.75:
        return np.array(peak)
    earlier = peak - random.uniform(0, 35 if talk is None else talk - 5) * DECIBEL
    return np.maximum(np.maximum.accumulate(energy), earlier)[:, None]


def _masked(relative: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """With a few bands blurred out (SpecAugment; Park et al. 2019)."""
    if random.random() < 0.5:
        first = random.integers(BANDS)
        relative[:, first : first + random.integers(1, 9)] = relative.mean(1, keepdims=True)
    return relative
