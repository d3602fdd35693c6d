"""The microphone and the speaker, through sounddevice."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal, TypeAlias

import numpy as np

from fewvox.arrays import Floats
from fewvox.errors import SetupError, import_extra

Device: TypeAlias = int | str | None
"""A device's number or part of its name. None is the system's default."""

BLOCK_SECONDS = 0.01
# Each side of a live loop buffers this much: enough to ride out the scheduler, and short enough to talk over.
_LIVE_BUFFER_SECONDS = 0.03
# PortAudio delivers sound a part of its buffer at a time, so a longer buffer would hold every block back.
_MOST_LATENCY_SECONDS = 0.1


class Microphone:
    """Endless mono float32 blocks at `rate`. A reader that falls behind skips to the present, and that is counted."""

    def __init__(self, stream: Any, backlog_seconds: float) -> None:
        self.rate = int(stream.samplerate)
        self.dropouts = 0
        self.delay_seconds = float(stream.latency)
        self._stream = stream
        self._block = round(BLOCK_SECONDS * self.rate)
        # A device may deliver a whole buffer at once, however small a one was asked for.
        self._backlog = self._block + round(max(backlog_seconds, self.delay_seconds) * self.rate)

    def __iter__(self) -> Iterator[Floats]:
        while True:
            waiting = self._stream.read_available
            late = waiting > self._backlog
            samples, overflowed = self._stream.read(waiting if late else self._block)
            self.dropouts += bool(late or overflowed)
            yield samples[-self._block :, 0]


@dataclass(frozen=True)
class DuplexStatus:
    seconds: float
    """Audio processed so far."""
    delay_seconds: float
    """What the devices and the block add to the processing's own delay, by the devices' own account."""
    dropouts: int


def microphone_rate(device: Device = None) -> int:
    """The rate at which this microphone records best."""
    sounddevice = _sounddevice()
    with _explained(sounddevice):
        return int(sounddevice.query_devices(_named(device), "input")["default_samplerate"])


@contextmanager
def open_microphone(
    device: Device = None, *, rate: int | None = None, backlog_seconds: float = 0.5
) -> Iterator[Microphone]:
    """Record while the block runs, at the device's own rate unless another is given."""
    with _stream("InputStream", device, rate, min(backlog_seconds, _MOST_LATENCY_SECONDS)) as stream:
        yield Microphone(stream, backlog_seconds)


@contextmanager
def queued(microphone: Microphone, seconds: float) -> Iterator[Iterator[Floats]]:
    """The microphone's blocks, read by a thread of their own, so that none is lost while the caller is busy."""
    waiting: queue.Queue[Floats | BaseException] = queue.Queue(round(seconds / BLOCK_SECONDS))
    stopped = threading.Event()

    def read() -> None:
        try:
            for block in takewhile(lambda _: not stopped.is_set(), microphone):
                waiting.put(block)
        except BaseException as error:
            waiting.put(error)

    def blocks() -> Iterator[Floats]:
        while not isinstance(block := waiting.get(), BaseException):
            yield block
        raise block

    (reader := threading.Thread(target=read, daemon=True)).start()
    try:
        yield blocks()
    finally:
        stopped.set()
        while reader.is_alive():  # It may be waiting for room.
            with suppress(queue.Empty):
                waiting.get(timeout=BLOCK_SECONDS)


def duplex(
    process: Callable[[Floats], Floats], rate: int, *, input_device: Device = None, output_device: Device = None
) -> Iterator[DuplexStatus]:
    """Play `process(block)` for each block from the microphone, yielding the status after each, until closed.

    `process` may return any number of samples a call. Warm it up first: time spent compiling is a dropout.
    """
    with (
        _stream("OutputStream", output_device, rate, _LIVE_BUFFER_SECONDS) as speaker,
        open_microphone(input_device, rate=rate, backlog_seconds=_LIVE_BUFFER_SECONDS) as microphone,
    ):
        delay = microphone.delay_seconds + BLOCK_SECONDS + float(speaker.latency)
        cushion = np.zeros(round(_LIVE_BUFFER_SECONDS * rate), np.float32)
        samples = gaps = 0
        playing = False
        for block in microphone:
            output = np.clip(process(block), -1, 1).astype(np.float32)
            if len(output) and not playing:
                speaker.write(cushion)
                playing = True
            # The write waits while the speaker's buffer is full; the microphone then falls behind, and skips.
            if len(output) and speaker.write(output):
                gaps += 1
                playing = False
            samples += len(block)
            yield DuplexStatus(samples / rate, delay, microphone.dropouts + gaps)


@contextmanager
def _stream(
    kind: Literal["InputStream", "OutputStream"], device: Device, rate: int | None, latency_seconds: float
) -> Iterator[Any]:
    sounddevice = _sounddevice()
    with _explained(sounddevice):
        stream = getattr(sounddevice, kind)(
            device=_named(device), samplerate=rate, channels=1, dtype="float32", latency=latency_seconds
        )
    with _explained(sounddevice, bad_names=False), closing(stream):
        stream.start()
        yield stream


@contextmanager
def _explained(sounddevice: Any, *, bad_names: bool = True) -> Iterator[None]:
    """sounddevice raises ValueError for a name that fits no device or several, but so may the caller's own code."""
    try:
        yield
    except (sounddevice.PortAudioError, ValueError) as error:
        if isinstance(error, ValueError) and not bad_names:
            raise
        devices = sounddevice.query_devices()
        remedy = f"Plug it in, or choose another by number or name:\n{devices}" if devices else "No device was found."
        raise SetupError(f"Cannot use the microphone or speaker ({error}). {remedy}") from error


def _named(device: Device) -> Device:
    return int(device) if isinstance(device, str) and device.isdecimal() else device


def _sounddevice() -> Any:
    try:
        return import_extra("sounddevice", "microphone", "Using a microphone")
    except OSError as error:
        raise SetupError(
            "Using a microphone needs the PortAudio library. On Debian or Ubuntu, run: sudo apt install libportaudio2"
        ) from error
