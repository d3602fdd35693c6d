"""Checking, mixing and resampling samples, from files, arrays and streams alike."""

import numbers
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import soxr
from numpy.typing import ArrayLike

from fewvox.arrays import Floats
from fewvox.audio.decoders import BLOCK_FRAMES, MAX_CHANNELS, MIN_RATE, check_limits
from fewvox.errors import InputError, SilenceError

# Float files are sometimes scaled like integers. Beyond that, a power spectrum would overflow float32.
MAX_SAMPLE = 2.0**31

_STREAM_HOP = 512


def whole_rate(rate: float) -> int:
    """A user's sample rate as an integer. Other libraries often give one as a float, such as 44100.0."""
    if not isinstance(rate, numbers.Real) or not float(rate).is_integer():
        raise InputError(f"A sample rate must be a whole number of hertz, not {rate!r}.")
    return int(rate)


def from_array(samples: ArrayLike, rate: float, to_rate: int | None = None) -> Floats:
    """A whole recording held in an array, treated as `read` treats a file.

    samples: integers or floats; (frames,), (frames, channels) or (channels, frames).
    """
    array, rate = np.asarray(samples), whole_rate(rate)
    if array.ndim == 2 and array.shape[0] <= MAX_CHANNELS < array.shape[1]:
        array = array.T
    frames = _as_frames(array)
    pieces = (frames[at : at + BLOCK_FRAMES] for at in range(0, len(frames), BLOCK_FRAMES))
    return joined(converted(pieces, rate, to_rate or rate, "The audio"))


class Resampler:
    """Changes the rate of a mono float32 stream. The output does not depend on how the input is cut."""

    def __init__(self, rate: int, to_rate: int) -> None:
        check_limits("The audio", rate, 1)
        check_limits("The output", to_rate, 1)
        self._stream = None if rate == to_rate else soxr.ResampleStream(rate, to_rate, 1, dtype="float32")

    def push(self, samples: Floats) -> Floats:
        samples = np.ascontiguousarray(samples, np.float32)
        return samples if self._stream is None else np.asarray(self._stream.resample_chunk(samples))

    def flush(self) -> Floats:
        """The samples still held, once the stream has ended."""
        nothing = np.zeros(0, np.float32)
        return nothing if self._stream is None else np.asarray(self._stream.resample_chunk(nothing, last=True))


class Stream:
    """Checks a user's blocks and turns them into mono float32 at `to_rate`, however they are cut."""

    def __init__(self, rate: float, to_rate: int | None = None) -> None:
        rate = whole_rate(rate)
        self._resampler = Resampler(rate, to_rate or rate)
        self._mixer: _Mixer | None = None
        self._odd_byte = b""

    def push(self, samples: ArrayLike | bytes) -> Floats:
        """samples: numbers, (frames,) or (frames, channels); or mono 16-bit little-endian PCM, cut anywhere."""
        if isinstance(samples, bytes | bytearray) or (isinstance(samples, memoryview) and samples.format == "B"):
            pcm = self._odd_byte + bytes(samples)
            samples, self._odd_byte = np.frombuffer(pcm, "<i2", len(pcm) // 2), pcm[len(pcm) // 2 * 2 :]
        frames = _as_frames(np.asarray(samples))
        if not len(frames):
            return np.zeros(0, np.float32)
        _check_values(frames, "The audio")
        self._mixer = self._mixer or _Mixer(frames.shape[1])
        if frames.shape[1] != len(self._mixer.weights):
            raise InputError("The number of channels changed. Give every block as (frames, channels).")
        return self._resampler.push(self._mixer.mix_causally(frames))

    def flush(self) -> Floats:
        """The samples still held, once the stream has ended."""
        return self._resampler.flush()


class _Mixer:
    """Sums channels so that none is lost: one in opposite phase is turned over, and a silent one does not dilute."""

    def __init__(self, channels: int) -> None:
        self.weights = np.full(channels, 1 / channels, np.float32)
        self._scatter = np.zeros((channels, channels))
        self._held = np.zeros((0, channels), np.float32)

    def learn(self, frames: Floats) -> None:
        if len(self.weights) == 1:
            return
        centred = np.array(frames.T, order="C")
        centred -= centred.mean(1, keepdims=True)
        self._scatter += centred @ centred.T
        power = self._scatter.diagonal()
        # Each channel is compared with the first that is within 20 dB of the loudest.
        live = power >= 0.01 * power.max()
        lead = live.argmax()
        opposed = self._scatter[lead] < -0.5 * np.sqrt(power[lead] * power)
        self.weights = (np.where(opposed, -1, 1) / live.sum()).astype(np.float32)

    def mix(self, frames: Floats) -> Floats:
        mixed: Floats = frames[:, 0] * self.weights[0]
        for channel in range(1, len(self.weights)):
            mixed += frames[:, channel] * self.weights[channel]
        return mixed

    def mix_causally(self, frames: Floats) -> Floats:
        """Mix with weights learned from whole hops already past, so that the cutting of blocks cannot matter."""
        if len(self.weights) == 1:
            return self.mix(frames)
        mixed = []
        for piece in np.split(frames, range(_STREAM_HOP - len(self._held), len(frames), _STREAM_HOP)):
            mixed.append(self.mix(piece))
            self._held = np.concatenate([self._held, piece])
            if len(self._held) == _STREAM_HOP:
                self.learn(self._held)
                self._held = self._held[:0]
        return np.concatenate(mixed)


def converted(pieces: Iterable[Floats], rate: int, to_rate: int, name: str) -> Iterator[Floats]:
    """Check, mix and resample the (frames, channels) pieces of one recording."""
    resampler, mixer = Resampler(rate, to_rate), None
    sounded, count = False, 0
    for frames in pieces:
        _check_values(frames, name)
        if mixer is None:
            mixer, first = _Mixer(frames.shape[1]), frames[0]
        sounded = sounded or bool((frames != first).any())
        mixer.learn(frames)
        if len(block := resampler.push(mixer.mix(frames))):
            count += len(block)
            yield block
    block = resampler.flush()
    if not count + len(block):
        raise InputError(f"{name} has no samples. Record or export it again.")
    if not sounded:
        raise SilenceError(f"{name} holds only digital silence. Check the microphone, or export it again.")
    if len(block):
        yield block


def joined(pieces: Iterable[Floats]) -> Floats:
    first, *rest = pieces
    return np.concatenate([first, *rest]) if rest else first


def _as_frames(array: Any) -> Floats:
    """(frames, channels) float32, with integers scaled to ±1."""
    if array.ndim not in (1, 2) or array.dtype.kind not in "iuf":
        raise InputError(
            f"Audio must be numbers shaped (frames,) or (frames, channels), not {array.dtype} shaped {array.shape}."
        )
    if array.dtype.kind != "f" and array.dtype.itemsize > 4:
        raise InputError("The scale of 64-bit integer audio is unknown. Give int16, int32 or floats between -1 and 1.")
    with np.errstate(over="ignore"):
        frames: Floats = (array[:, None] if array.ndim == 1 else array).astype(np.float32, copy=False)
    check_limits("The audio", MIN_RATE, frames.shape[1])
    if array.dtype.kind == "f":
        return frames
    return frames / 2 ** (8 * array.dtype.itemsize - 1) - (array.dtype.kind == "u")  # type: ignore[no-any-return]


def _check_values(frames: Floats, name: str) -> None:
    if not -MAX_SAMPLE <= frames.min() <= frames.max() <= MAX_SAMPLE:
        raise InputError(f"{name} has samples that are NaN, infinite or absurdly large. Export it again.")
