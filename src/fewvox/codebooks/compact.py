"""The codebook of `compact`: a small network on the filterbank."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fewvox.arrays import Floats
from fewvox.codebooks.augmentation import Augmenter
from fewvox.codebooks.base import Example, Scorer
from fewvox.codebooks.front_end import FrontEnd, LogMel, NearTalker
from fewvox.codebooks.network import Layer, NetworkStream, Window
from fewvox.codebooks.neural import NeuralCodebook
from fewvox.codebooks.normalisation import DECIBEL, RANGE, Normalisation, PeakTracker, energies, faintness
from fewvox.codebooks.tuning import TuningInput, frozen_part
from fewvox.dsp.filterbank import BANDS
from fewvox.hmm.scores import Scores
from fewvox.jit import kernel
from fewvox.store import Stored

PATCH_FRAMES, PATCH_BANDS, PATCH_STRIDE = 4, 8, 4
PATCHES = (BANDS - PATCH_BANDS) // PATCH_STRIDE + 1
# It hears nothing further than this under the mean spectrum of speech, and takes its input in these units.
DEPTH = 45 * DECIBEL
UNIT = 15 * DECIBEL
_JUMP = 4 * DECIBEL


@dataclass(frozen=True, eq=False, repr=False)
class CompactCodebook(NeuralCodebook):
    kind = "compact"
    tuning_frames = 270_000  # 45 minutes, in new scenes each time.
    kept_change = 0.65  # It helps new Slovenian and English speakers, and costs Amharic ones half a point.
    stem: Layer
    """Filters that slide over small patches of time and frequency."""
    subtracts_speaker_mean: bool = False
    """True for the network of release 0.1.0. A speaker's mean takes in the noise, so later ones do without."""

    @property
    def front_end(self) -> FrontEnd:
        return LogMel() if self.subtracts_speaker_mean else NearTalker()

    @property
    def context(self) -> tuple[int, int]:
        return self.network.context[0] + 2, self.network.context[1] + 2

    def scorer(self, normalisation: Normalisation, *, live: bool = False, hops: int = 1) -> Scorer:
        return _LiveScorer(self, normalisation, hops * self.stream_hop) if live else super().scorer(normalisation)

    def score(self, frames: Floats, normalisation: Normalisation) -> Scores:
        return self.with_faintness(super().score(frames, normalisation), energies(frames) - normalisation.peak)

    def with_faintness(self, scores: Scores, energy: Floats, first: int = 0) -> Scores:
        """energy: relative to the peak, with the scores' first frame at `first`."""
        if self.subtracts_speaker_mean or not len(scores):  # That network looks too short a way back and ahead.
            return scores
        return replace(scores, faintness=faintness(energy)[first : first + len(scores)])

    def steps(self, frames: Floats, normalisation: Normalisation) -> Floats:
        return self.filtered(self.centred(normalisation.levelled(frames), normalisation))

    def centred(self, levelled: Floats, normalisation: Normalisation) -> Floats:
        """Frames that are relative to their peak, as the network expects this speaker's."""
        return levelled - normalisation.mean_offset(self.prior) if self.subtracts_speaker_mean else levelled

    def filtered(self, centred: Floats) -> Floats:
        """The stem's output for every second frame."""
        padded = (np.maximum(centred - self.prior, -DEPTH) / UNIT).take(np.arange(-1, len(centred) + 2), 0, mode="clip")
        patches = np.empty(((len(centred) + 1) // 2, PATCHES, PATCH_FRAMES, PATCH_BANDS), np.float32)
        _cut_patches(padded, patches)
        outputs = self._packed_stem(patches.reshape(-1, PATCH_FRAMES * PATCH_BANDS), rectify=True)
        return outputs.reshape(len(patches), -1)

    @cached_property
    def _packed_stem(self) -> Layer:
        return self.stem.packed()

    def prepare(self, frames: Floats, normalisation: Normalisation) -> Floats:
        """The frames themselves, two to a row, so that tuning can put them in a new scene each time."""
        centred = self.centred(normalisation.levelled(frames), normalisation)
        return np.concatenate([centred, centred[-1:][: len(frames) % 2]]).reshape(-1, 2 * BANDS).astype(np.float16)

    def tuning_input(self, examples: Sequence[Example], distant_state: int) -> TuningInput:
        augment = Augmenter([example.inputs.reshape(-1, BANDS) for example in examples], self.prior, distant_state)

        def staged(piece: Example, random: np.random.Generator) -> Example:
            frames, states = augment(piece.inputs.reshape(-1, BANDS), piece.states, random)
            return Example(frozen_part(self.head.network, self.filtered(frames)), states)

        return staged

    def contents(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        settings, arrays = super().contents()
        settings["subtracts_speaker_mean"] = self.subtracts_speaker_mean
        return settings, arrays | self.stem.to_arrays("codebook.stem")

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        stem = Layer.from_stored(stored, "codebook.stem", PATCH_FRAMES * PATCH_BANDS)
        subtracts = bool(stored.settings["codebook"].get("subtracts_speaker_mean", True))
        return cls(*cls._read(stored, PATCHES * len(stem.bias)), stem, subtracts)


class _LiveScorer(Scorer):
    """Levels each frame by the peak so far, and runs the network on it once.

    When the peak jumps, what came before was not the near talker after all, and the network hears it again, fainter.
    """

    def __init__(self, codebook: CompactCodebook, normalisation: Normalisation, hop: int) -> None:
        self.normalisation, self._codebook, self._hop = normalisation, codebook, hop
        self._peak, self._window, self._network = PeakTracker(), Window(2, 2), NetworkStream(codebook.head.network)
        self._waiting = self._recent = np.zeros((0, BANDS), np.float32)
        self._recent_peaks: Floats = np.zeros(0, np.float32)
        self._unscored = 0

    def push(self, frames: Floats) -> list[Scores]:
        frames, hop = np.concatenate([self._waiting, frames]), self._hop
        whole = len(frames) // hop * hop
        self._waiting = frames[whole:]
        return [scores for at in range(0, whole, hop) if len(scores := self._score(frames[at : at + hop], False))]

    def finish(self) -> list[Scores]:
        return [self._score(self._waiting, True)] if len(self._waiting) + self._unscored else []

    def _score(self, frames: Floats, last: bool) -> Scores:
        codebook, kept = self._codebook, -self._codebook.context[0] - self._unscored
        self.normalisation, self._unscored = self.normalisation.updated(frames), self._unscored + len(frames)
        self._recent = recent = np.concatenate([self._recent[kept:], frames])
        self._recent_peaks = peaks = np.append(self._recent_peaks[kept:], self._peak.peaks(frames))
        fresh, repeated = len(recent) - len(frames), 0
        if self._peak.lasting > peaks.min() + _JUMP:
            self._window, self._network = Window(2, 2), NetworkStream(codebook.head.network)
            fresh, repeated = 0, len(recent) - self._unscored
            np.maximum(peaks, self._peak.lasting, out=peaks)
        levelled = np.maximum(recent[fresh:] - peaks[fresh:, None], -RANGE)
        window, ready = self._window.push(codebook.centred(levelled, self.normalisation), last)
        steps = codebook.filtered(window)[ready.start // 2 : (ready.stop + 1) // 2]
        embedded = self._network.push(steps, last=last)[repeated:][: self._unscored]
        scores = codebook.score_embedded(embedded)
        first, self._unscored = len(recent) - self._unscored, self._unscored - len(embedded)
        return codebook.with_faintness(scores, energies(recent) - peaks, first)


@kernel
def _cut_patches(frames: Floats, patches: Floats) -> None:
    for step in range(len(patches)):
        for patch in range(patches.shape[1]):
            for frame in range(PATCH_FRAMES):
                for band in range(PATCH_BANDS):
                    patches[step, patch, frame, band] = frames[2 * step + frame, PATCH_STRIDE * patch + band]
