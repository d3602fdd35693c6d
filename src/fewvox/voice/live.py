"""Live conversion, from a microphone to a speaker or from one pipe to another."""

import io
from collections.abc import Generator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from fewvox import devices
from fewvox.arrays import Floats
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.voice.model import VoiceModel, as_model
from fewvox.voice.stream import VoiceStream

_SAMPLE = np.dtype("<i2")
_MOST_BYTES = 2**16


@dataclass(frozen=True)
class LiveStatus:
    seconds: float
    """Sound converted so far."""
    delay_seconds: float
    """The converter's delay, plus that of the devices if there are any."""
    dropouts: int
    """How often sound was skipped so as to keep that delay."""
    note: str = ""
    """Empty until a model that was trained with a source speaker has heard someone else. It then says so."""


def convert_live(
    model: VoiceModel | PathLike,
    *,
    rate: int | None = None,
    pitch: float = 0.0,
    singing: bool = False,
    low_latency: bool = False,
    input_device: devices.Device = None,
    output_device: devices.Device = None,
) -> Generator[LiveStatus, None, None]:
    """Play the microphone in the target's voice for as long as this is iterated, by default at its own rate."""
    voice = as_model(model)
    stream = _warm_stream(voice, rate or devices.microphone_rate(input_device), pitch, singing, low_latency)
    for status in devices.duplex(stream.push, stream.rate, input_device=input_device, output_device=output_device):
        yield LiveStatus(status.seconds, status.delay_seconds + stream.delay_seconds, status.dropouts, stream.note)


def convert_pipe(
    model: VoiceModel | PathLike,
    reader: io.BufferedIOBase,
    writer: BinaryIO,
    *,
    rate: int = 16000,
    pitch: float = 0.0,
    singing: bool = False,
    low_latency: bool = False,
) -> Generator[LiveStatus, None, None]:
    """Convert raw mono 16-bit little-endian samples as they arrive. The output lines up with the input."""
    stream = _warm_stream(as_model(model), rate, pitch, singing, low_latency)
    held, count, lead_in = b"", 0, stream.delay_samples

    def write(samples: Floats) -> None:
        nonlocal lead_in
        writer.write(np.rint(samples[lead_in:] * 32768).astype(_SAMPLE).tobytes())
        writer.flush()
        lead_in = max(0, lead_in - len(samples))

    while data := reader.read1(_MOST_BYTES):
        held += data
        if not count and held.startswith((b"RIFF", b"fLaC", b"OggS")):
            raise InputError("The input has a file header. Pipe raw 16-bit samples, or use 'fewvox voice convert'.")
        samples = np.frombuffer(held, _SAMPLE, len(held) // _SAMPLE.itemsize)
        held, count = held[samples.nbytes :], count + len(samples)
        write(stream.push(samples))
        yield LiveStatus(count / rate, stream.delay_seconds, 0, stream.note)
    if not count:
        raise InputError("No sound came down the pipe. Check the program that feeds it.")
    write(stream.finish())


def _warm_stream(model: VoiceModel, rate: int, pitch: float, singing: bool, low_latency: bool) -> VoiceStream:
    """A new stream, after a spare one has loaded the kernels, which would otherwise stall the first block."""
    spare, stream = (VoiceStream(model, rate, pitch=pitch, singing=singing, low_latency=low_latency) for _ in range(2))
    spare.finish()
    return stream
