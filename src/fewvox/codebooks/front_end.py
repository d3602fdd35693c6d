"""Front ends, which turn samples into the frames that a codebook scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from fewvox.arrays import Bools, Floats, Ints
from fewvox.codebooks.foreground import changing, compressed
from fewvox.codebooks.normalisation import Normalisation, energies, level_changes
from fewvox.codebooks.pauses import deep_silence, quiet_frames
from fewvox.dsp.filterbank import BANDS, USUAL, Filterbank, Layout


class Analyser(Protocol):
    """Takes 16 kHz samples in blocks of any size, and gives a float32 frame for each whole 10 ms."""

    def push(self, samples: Floats) -> Floats: ...

    def finish(self) -> Floats: ...


@dataclass(frozen=True)
class FrontEnd(ABC):
    """Only `width` and `analyser` are needed. By default, frames are scored as they are."""

    width: ClassVar[int]
    """The number of values in a frame."""
    has_background: ClassVar[bool] = False
    """Whether the codebook takes some speech for silence, so that `foregrounded` is worth trying."""

    @abstractmethod
    def analyser(self) -> Analyser:
        """A new analyser, for one recording or stream."""

    def frames(self, samples: Floats) -> Floats:
        """All the frames of a whole recording."""
        analyser = self.analyser()
        return np.concatenate([analyser.push(samples), analyser.finish()])

    def updated(self, normalisation: Normalisation, frames: Floats) -> Normalisation:
        """What is known of the speaker after these frames."""
        return normalisation

    def evened(self, read: Callable[[], Iterator[Floats]]) -> Iterator[Floats]:
        """A long recording's blocks of frames, with changes of level taken out. `read` gives them from the start."""
        return read()

    def quiet(self, frames: Floats) -> Bools:
        """Which of a clip's frames are plainly silent, whatever the codebook makes of them."""
        return np.zeros(len(frames), bool)

    def faint(self, frames: Floats) -> Bools:
        """Which of a clip's frames are silent by their level. They help to place the ends of words."""
        return self.quiet(frames)

    def energies(self, frames: Floats) -> Floats:
        """The log of each frame's power, or zeros if the frames do not tell."""
        return np.zeros(len(frames))

    def foregrounded(self, frames: Floats) -> tuple[Floats, Ints]:
        """A clip's frames, changed so that the codebook takes none of its speech for background.

        Also returns, for each of the given frames, the row that stands for it.
        """
        return frames, np.arange(len(frames))

    def without_long_silences(self, frames: Floats) -> tuple[Floats, Ints]:
        """A clip's frames, less those not worth scoring, and for each given frame the row that stands for it."""
        return frames, np.arange(len(frames))


@dataclass(frozen=True)
class LogMel(FrontEnd):
    """Log mel energies, normalised by their peak and by the speaker's mean spectrum."""

    width = BANDS
    layout: Layout = USUAL

    def analyser(self) -> Analyser:
        return Filterbank(self.layout)

    def updated(self, normalisation: Normalisation, frames: Floats) -> Normalisation:
        return normalisation.updated(frames)

    def evened(self, read: Callable[[], Iterator[Floats]]) -> Iterator[Floats]:
        changes, at = level_changes(np.concatenate([energies(block) for block in read()])), 0
        for block in read():
            yield block - changes[at : at + len(block), None]
            at += len(block)

    def quiet(self, frames: Floats) -> Bools:
        return quiet_frames(frames)

    def energies(self, frames: Floats) -> Floats:
        return energies(frames)


@dataclass(frozen=True)
class NearTalker(LogMel):
    """For a network that gives silence for whatever is not the loudest talker's ordinary speech."""

    has_background = True

    def quiet(self, frames: Floats) -> Bools:
        """None: levels would hide quiet replies from the search, and weak consonants from training."""
        return np.zeros(len(frames), bool)

    def faint(self, frames: Floats) -> Bools:
        return quiet_frames(frames)

    def foregrounded(self, frames: Floats) -> tuple[Floats, Ints]:
        frames = compressed(frames)
        return _shortened(frames, changing(frames))

    def without_long_silences(self, frames: Floats) -> tuple[Floats, Ints]:
        return _shortened(frames, ~deep_silence(energies(frames)))


def _shortened(frames: Floats, kept: Bools) -> tuple[Floats, Ints]:
    return frames[kept], np.cumsum(kept) - 1
