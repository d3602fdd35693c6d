"""The utterances that the speller learns from: each encoded as it was said, and again in other voices and noises."""

import zlib
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from fewvox import progress
from fewvox.arrays import Floats, Ints
from fewvox.codebooks.augmentation import Augmenter, in_another_voice
from fewvox.codebooks.neural import NeuralCodebook
from fewvox.codebooks.normalisation import Normalisation, energies
from fewvox.language.acoustic.clips import Clip, batches
from fewvox.parallel import ordered_map


@dataclass(frozen=True, eq=False)
class SpellingExample:
    clip: Clip
    letters: Ints
    versions: tuple[Path, ...]
    """The files of its steps. The first is of the speech as it was said."""

    def steps(self, version: int = 0) -> Floats:
        return np.asarray(np.load(self.versions[version]), np.float32)


def encode(codebook: NeuralCodebook, clips: Sequence[Clip], copies: int, executor: Executor) -> list[tuple[Path, ...]]:
    """Each clip's versions: itself, and this many copies."""
    groups = batches(clips, 1000)
    encoded = ordered_map(executor, partial(_encode, codebook, copies), groups)
    return list(chain.from_iterable(progress.track(encoded, "Encoding", len(groups))))


def _encode(codebook: NeuralCodebook, copies: int, clips: Sequence[Clip]) -> list[tuple[Path, ...]]:
    encoded = []
    for clip in clips:
        said, paths = clip.features(), []
        for copy in range(1 + copies):
            frames = _copy(said, copy, codebook.prior) if copy else said
            steps = codebook.steps(frames, codebook.front_end.updated(Normalisation(), frames))
            paths.append(clip.file.with_suffix(f".{clip.first}-{copy}.npy"))
            np.save(paths[-1], steps.astype(np.float16))
        encoded.append(tuple(paths))
    return encoded


def _copy(frames: Floats, number: int, prior: Floats) -> Floats:
    """It depends on nothing but these frames, so that the cache still has it after the corpus has grown."""
    random = np.random.default_rng([zlib.crc32(frames.tobytes()), number])
    levelled = in_another_voice(frames - energies(frames).max(), random)
    # Played backwards, the speech stands for other talkers without giving its words a second time.
    return Augmenter([levelled[::-1]], prior, 0).in_noise(levelled, random)
