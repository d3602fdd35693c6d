"""Reading a recording, or a stretch of it."""

import math
from collections.abc import Iterator

from fewvox.arrays import Floats
from fewvox.audio.decoders import AudioInfo, opened
from fewvox.audio.samples import converted, joined
from fewvox.errors import InputError
from fewvox.files import PathLike


def probe(path: PathLike) -> AudioInfo:
    """A recording's rate, channels and length. Nothing is decoded."""
    with opened(path) as (info, _):
        return info


def read(
    path: PathLike, rate: int | None, *, start: float = 0.0, end: float | None = None, channel: int | None = None
) -> Floats:
    """The recording from `start` to `end` seconds, as mono float32 at `rate` (None: its own).

    channel: the one channel to read, counted from 0. By default the channels are mixed.
    """
    return joined(blocks(path, rate, start=start, end=end, channel=channel))


def blocks(
    path: PathLike, rate: int | None = None, *, start: float = 0.0, end: float | None = None, channel: int | None = None
) -> Iterator[Floats]:
    """What `read` returns, a few seconds at a time. An `end` past the recording's stops at its last sample.

    InputError is raised when the reading reaches damage, and SilenceError at the end if all was digital silence.
    """
    if not 0 <= start < (math.inf if end is None else end):
        raise InputError(f"{path} has no stretch from {start} to {end} s. Correct the times.")
    with opened(path) as (info, decode):
        if start and start >= info.seconds:
            raise InputError(f"{path} ends at {info.seconds:.2f} s, before {start:.2f} s. Correct the times.")
        if channel is not None and not 0 <= channel < info.channels:
            raise InputError(f"{path} has no channel {channel}: it has {info.channels}, counted from 0.")
        first = round(start * info.rate)
        last = math.inf if end is None or end > info.seconds + 1 else round(end * info.rate)
        name = str(path) if end is None and not start else f"{path} from {start:.2f} s"
        pieces = _cut(decode(first), first, last)
        if channel is not None:
            pieces, name = (frames[:, channel, None] for frames in pieces), f"{name}, channel {channel},"
        yield from converted(pieces, info.rate, rate or info.rate, name)


def _cut(decoded: Iterator[tuple[int, Floats]], first: int, last: float) -> Iterator[Floats]:
    for position, frames in decoded:
        if len(piece := frames[max(0, first - position) : max(0, int(min(len(frames), last - position)))]):
            yield piece
        if position + len(frames) >= last:
            return
