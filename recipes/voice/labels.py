"""Clean speech from `sources`, with what the encoder should say of each frame."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from fewvox import audio
from fewvox.codebooks.neural import DISTANT
from fewvox.codebooks.normalisation import Normalisation
from fewvox.dsp.analysis import Frames, analyze
from fewvox.dsp.cepstrum import warping_matrix
from fewvox.dsp.filterbank import RATE_HZ
from fewvox.formats.corpus import find_recordings
from fewvox.hmm.scores import SILENCE
from fewvox.language.acoustic.model import as_model
from fewvox.voice.features import ORDER
from recipes.sources import all_sets, data_folder

BEST_CLASSES = 4
_LEAST_RANGE_DB = 40  # Between a clip's loud and quiet frames. A noisier clip would teach the encoder to keep noise.
_MOST_SPEAKER_SECONDS = 150
_MARGIN = RATE_HZ // 4
_WARPS = np.linspace(-0.16, 0.16, 17)


@dataclass(frozen=True)
class Labelled:
    """All but the samples have a row for each of the vocoder's frames."""

    speaker: str
    samples: np.ndarray
    frames: Frames
    classes: np.ndarray
    """The likeliest of `compact`'s classes."""
    shares: np.ndarray
    speech: np.ndarray
    neutral: np.ndarray | None = None
    """c1..c24 as the average speaker would have said them."""


def labelled_clips(share: float = 1) -> list[Labelled]:
    """share: how much of each folder to read."""
    codebook, clips, seconds = as_model("compact").codebook, [], defaultdict(float)
    for name in all_sets():
        for utterance in find_recordings(data_folder() / "sources" / name).utterances[:: round(1 / share)]:
            speaker = f"{name}/{utterance.speaker}"
            if seconds[speaker] > _MOST_SPEAKER_SECONDS or (samples := _clean(utterance.audio)) is None:
                continue
            seconds[speaker] += len(samples) / RATE_HZ
            frames, steps = analyze(samples, RATE_HZ), codebook.front_end.frames(samples)
            embedded = codebook.network.embed(codebook.steps(steps, Normalisation().updated(steps)))
            logits = codebook.network.layers[-1](embedded)
            logits[:, DISTANT] = -np.inf
            classes = np.argpartition(logits, -BEST_CLASSES)[:, -BEST_CLASSES:]
            shares = np.exp(np.take_along_axis(logits, classes, 1) - logits.max(1, keepdims=True))
            rows = np.minimum(np.arange(len(frames)) // 2, len(logits) - 1)
            classes, shares = classes[rows].astype(np.int16), (shares / shares.sum(1, keepdims=True))[rows]
            speech = 1 - (shares * (classes == SILENCE)).sum(1)
            if speech.sum() > 40:
                clips.append(Labelled(speaker, samples, frames, classes, shares, speech))
    return _with_neutral_cepstra(clips, len(codebook.log_priors))


def _clean(path) -> np.ndarray | None:
    """The recording without long pauses at its ends, unless it is noisy."""
    samples = audio.read(path, RATE_HZ)
    powers = samples[: len(samples) // 320 * 320].reshape(-1, 320).var(1)
    if np.count_nonzero(powers > 1e-12) < 20:
        return None
    quiet, loud = np.percentile(powers[powers > 1e-12], [10, 97])
    first, last = 320 * np.flatnonzero(powers > loud / 300)[[0, -1]]
    return samples[max(first - _MARGIN, 0) : last + _MARGIN] if loud > quiet * 10 ** (_LEAST_RANGE_DB / 10) else None


def _with_neutral_cepstra(clips: list[Labelled], count: int) -> list[Labelled]:
    """Give each speaker the vocal-tract length, mean and contrast that best fit the classes' mean cepstra."""
    speakers = defaultdict(list)
    for clip in clips:
        speakers[clip.speaker].append(clip)
    warps = np.array([warping_matrix(warp)[1:, 1 : ORDER + 1] for warp in _WARPS], np.float32)
    scale, means = np.arange(1, ORDER + 1, dtype=np.float32) ** 0.5, None
    for _ in range(3):
        sums, counts, done = np.zeros((count, ORDER)), np.full(count, 1e-3), []
        for own in speakers.values():
            cepstra = np.vstack([clip.frames.cepstra[:, 1:] for clip in own])
            classes, shares, speech = (
                np.concatenate([getattr(clip, name) for clip in own]) for name in ("classes", "shares", "speech")
            )
            spoken = np.flatnonzero(speech > 0.5)[::2]
            cepstra -= cepstra[spoken].mean(0)
            neutral = cepstra[:, :ORDER]
            if means is not None:
                expected = np.einsum("tk,tkc->tc", shares, means[classes])
                centre = expected[spoken].mean(0)
                wanted, tried = (expected[spoken] - centre) * scale, cepstra[spoken] @ (warps * scale)
                products = np.einsum("wtc,tc->w", tried, wanted)
                best = np.argmax(products / np.sqrt(np.einsum("wtc,wtc->w", tried, tried)))
                contrast = np.clip(products[best] / np.sum(wanted**2), 0.75, 1.33)
                neutral = cepstra @ warps[best] / contrast + centre
                neutral = expected + speech[:, None] * (neutral - expected)  # A pause holds only the room's noise.
                parts = np.split(neutral, np.cumsum([len(clip.frames) for clip in own])[:-1])
                done += [replace(clip, neutral=part) for clip, part in zip(own, parts, strict=True)]
            likeliest = np.take_along_axis(classes, shares.argmax(1)[:, None], 1)[::4, 0]
            np.add.at(sums, likeliest, neutral[::4])
            counts += np.bincount(likeliest, minlength=count)
        means = (sums / counts[:, None]).astype(np.float32)
    return done
