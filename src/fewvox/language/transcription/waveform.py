"""Keeping a recording's samples as a clip, so that any worker can take any stretch without decoding the file again."""

from dataclasses import dataclass

import numpy as np

from fewvox.arrays import Floats
from fewvox.codebooks.front_end import Analyser, FrontEnd
from fewvox.dsp.filterbank import USUAL
from fewvox.language.acoustic.clips import Clip


@dataclass(frozen=True)
class Waveform(FrontEnd):
    """Each frame is its own samples. The detector and the letter model each analyse them in their own way."""

    width = USUAL.step

    def analyser(self) -> Analyser:
        return _Framer()


def samples_of(clip: Clip) -> Floats:
    return clip.features().reshape(-1)


class _Framer:
    def __init__(self) -> None:
        self._waiting = np.zeros(0, np.float32)

    def push(self, samples: Floats) -> Floats:
        joined = np.concatenate([self._waiting, samples], dtype=np.float32)
        whole, self._waiting = np.split(joined, [len(joined) // USUAL.step * USUAL.step])
        return whole.reshape(-1, USUAL.step)

    def finish(self) -> Floats:
        return np.zeros((0, USUAL.step), np.float32)
