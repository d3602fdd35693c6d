"""Converting sound as it arrives."""

import numpy as np
from numpy.typing import ArrayLike

from fewvox import audio
from fewvox.arrays import Floats
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.parallel import one_blas_thread
from fewvox.voice.converter import Delivery
from fewvox.voice.model import VoiceModel, as_model


class VoiceStream:
    """Each block in gives as many samples out, `delay_samples` late. The cutting of blocks never changes the sound.

    One stream is one signal, on one thread at a time. Any number of streams can share a model.

    pitch: semitones to add, after the move to the target's range.
    singing: move the pitch by whole octaves, so that a song keeps its key.
    low_latency: delay sound by 29 ms, where `auto` would take 59 ms and make fewer mistakes.
    """

    def __init__(
        self,
        model: VoiceModel | PathLike,
        rate: float,
        *,
        pitch: float = 0.0,
        singing: bool = False,
        low_latency: bool = False,
    ) -> None:
        voice, rate = as_model(model), audio.whole_rate(rate)
        self._converter = voice.converter(rate, Delivery("instant" if low_latency else "live", pitch, singing))
        self._input = audio.Stream(rate)
        self.rate = rate
        self.delay_samples = self._converter.delay_samples
        self._ready: Floats | None = np.zeros(self.delay_samples, np.float32)

    def __repr__(self) -> str:
        return f"<VoiceStream: {self.rate} Hz, {1000 * self.delay_seconds:.0f} ms late>"

    @property
    def delay_seconds(self) -> float:
        return self.delay_samples / self.rate

    @property
    def note(self) -> str:
        """Empty until a model that was trained with a source speaker has heard someone else. It then says so."""
        return self._converter.note and f"The input {self._converter.note}"

    @one_blas_thread
    def push(self, samples: ArrayLike) -> Floats:
        """samples: integers or floats; (frames,) or (frames, channels). Returns (frames,) float32."""
        parts, mono = [self._unfinished()], self._input.push(samples)
        parts += [self._converter.push(mono[at : at + self.rate]) for at in range(0, len(mono), self.rate)]
        ready = np.concatenate(parts)
        self._ready = ready[len(mono) :].copy()
        return ready[: len(mono)]

    @one_blas_thread
    def finish(self) -> Floats:
        """End the stream, and return the last `delay_samples`."""
        rest, self._ready = np.concatenate((self._unfinished(), self._converter.finish())), None
        return rest

    def _unfinished(self) -> Floats:
        if self._ready is None:
            raise InputError("This stream has finished. Make a new VoiceStream.")
        return self._ready
