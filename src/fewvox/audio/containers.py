"""Decoding a container's sound track with FFmpeg, on the timeline that a video player shows."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fewvox.arrays import Floats
from fewvox.audio.sources import Source
from fewvox.errors import InputError, LimitError

MAX_GAP_SECONDS = 3600
# A lossy decoder needs the frames before a seek to settle; MP3's bit reservoir reaches furthest back.
RUN_UP_SECONDS = 0.5

# Only containers that hold their own audio, and no protocol: FFmpeg would otherwise follow playlists and URLs.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,asf,mpeg,mpegts,aac,amr,ogg,mp3,wav,flac,caf,aiff",
    "protocol_whitelist": "none",
}
_BLOCK_FRAMES = 2**14
# Timestamps are rounded, and those of live recordings jitter. Within this distance, sound is taken as continuous.
_JITTER_SECONDS = 0.03
# A jump of this much in an MPEG stream is a restart of its clock, as where two recordings were joined.
_RESTART_SECONDS = 10


@dataclass
class _Clock:
    """Turns the timestamps of successive frames into positions, counted in samples."""

    source: Source
    rate: int
    origin: float  # The timestamp, in seconds, of position 0.
    restarts: bool  # Whether this kind of container may restart its clock at a later time.
    jitter: float  # How far the next frame may lie from `end` and still follow on directly.
    end: int = 0

    def place(self, seconds: float | None, samples: int) -> int:
        position = self.end
        if seconds is not None:
            gap = seconds - self.origin - position / self.rate
            if (gap < -1 and position > 0) or (self.restarts and gap > _RESTART_SECONDS and position > 0):
                self.origin += gap
            elif gap > MAX_GAP_SECONDS:
                raise LimitError(f"{self.source} has a gap of over an hour in its sound. Export the sound as WAV.")
            elif abs(gap) > self.jitter:
                position += round(gap * self.rate)
        self.end, self.jitter = position + samples, _JITTER_SECONDS
        return position


class _SeekPoint(NamedTuple):
    packet: tuple[int, int, int]  # Its offset in the file, timestamp and size.
    clock: _Clock  # As it stood before that packet.


class Track:
    """The first sound track of a file. FFmpeg is given an open file, since it might take a name for a URL."""

    def __init__(self, av: Any, source: Source, stack: ExitStack) -> None:
        self._av, self._source, self._stack = av, source, stack
        self._errors = av.FFmpegError, OSError, ValueError, TypeError
        raw = stack.enter_context(source.path.open("rb"))
        try:
            # Before version 19, which has no such option, PyAV refuses a file whose tags are not UTF-8.
            lenient = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
            self._container = stack.enter_context(av.open(raw, container_options=_OPTIONS, **lenient))
        except self._errors as error:
            raise source.unknown() from error
        if not self._container.streams.audio:
            raise InputError(f"{source} has no sound track. Export it with its audio.")
        self._stream = self._container.streams.audio[0]
        if self._stream.codec_context is None or not self._stream.codec_context.sample_rate:
            raise source.unknown()
        self.rate: int = self._stream.codec_context.sample_rate
        self.channels: int = self._stream.codec_context.layout.nb_channels
        self._tick = float(self._stream.time_base)
        self._formats = self._container.format.name.split(",")
        status = source.path.stat()
        self._version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns

    def _clock(self) -> _Clock:
        """Time starts with the picture or the sound, whichever comes first. In MP4 it starts at timestamp 0."""
        streams = [self._stream, *self._container.streams.video]
        starts = [float(stream.start_time * stream.time_base) for stream in streams if stream.start_time is not None]
        origin, is_mp4 = min(starts, default=0.0), "mov" in self._formats
        # An MP4 that starts much later is a fragment of a broadcast.
        if (is_mp4 and origin < _RESTART_SECONDS) or (len(starts) > 1 and origin < 0):
            origin = 0.0
        jitter = 0.0 if is_mp4 or len(starts) > 1 else _JITTER_SECONDS
        return _Clock(self._source, self.rate, origin, self._formats[0].startswith("mpeg"), jitter)

    def _seconds_of(self, item: Any) -> float | None:
        return None if item.pts is None else float(item.pts * self._tick)

    def _place(self, frame: Any, clock: _Clock) -> int:
        return clock.place(self._seconds_of(frame), round(frame.samples * self.rate / frame.sample_rate))

    @property
    def seconds(self) -> float:
        """When the sound ends. Most containers give no length or an estimate, so their packets are scanned."""
        if "mov" in self._formats and self._stream.duration:
            return float(((self._stream.start_time or 0) + self._stream.duration) * self._tick - self._clock().origin)
        return _scanned_seconds(self._av, self._source, self._version)

    def scan_seconds(self) -> float:
        clock = self._clock()
        try:
            for packet in self._container.demux(self._stream):
                clock.place(self._seconds_of(packet), round((packet.duration or 0) * self._tick * self.rate))
        except LimitError:
            raise
        except self._errors:  # Decoding will meet the damage, and name it.
            pass
        seconds = max(0, clock.end) / self.rate
        stated = (self._container.duration or 0) / self._av.time_base
        if "matroska" in self._formats and len(self._container.streams) == 1 and stated > seconds + clock.origin + 1:
            raise self._source.damaged()
        return seconds

    def scan_seek_points(self) -> list[_SeekPoint]:
        """About one for each second. Timestamps are too coarse to give a packet's position, so all is decoded once."""
        clock, points, due = self._clock(), [], self.rate
        with suppress(*self._errors):
            for packet in self._container.demux(self._stream):
                if clock.end >= due and packet.pos is not None and packet.pts is not None:
                    points.append(_SeekPoint((packet.pos, packet.pts, packet.size), replace(clock)))
                    due = clock.end + self.rate
                with suppress(self._av.InvalidDataError):
                    for frame in packet.decode():
                        self._place(frame, clock)
        return points

    def decode(self, first: int) -> Iterator[tuple[int, Floats]]:
        """(position, samples) from `first` or a little before it. Where the track has no sound, there is silence."""
        try:
            clock, packets = self._clock(), self._container.demux(self._stream)
            if first > 2 * self.rate:
                clock, packets = self._seek(first) or (clock, packets)
            end = clock.end
            for position, samples in self._blocks(packets, clock):
                for at in range(end, position, _BLOCK_FRAMES):
                    yield at, np.zeros((min(_BLOCK_FRAMES, position - at), samples.shape[1]), np.float32)
                if position + len(samples) > end:  # Of two frames that overlap, the earlier is kept.
                    yield max(position, end), samples[max(0, end - position) :]
                    end = position + len(samples)
        except InputError:
            raise
        except self._errors as error:
            raise self._source.damaged() from error
        if end < (0.98 * self.seconds - 0.5) * self.rate:
            raise self._source.damaged()

    def _seek(self, first: int) -> tuple[_Clock, Iterable[Any]] | None:
        """The packets from the last seek point before `first`, with the decoder settled, and the clock there."""
        points = _seek_points(self._av, self._source, self._version)
        if not (count := bisect_right(points, first, key=lambda point: point.clock.end)):
            return None
        (offset, timestamp, size), clock = points[count - 1]
        # Some containers land later than they are asked to, and MPEG streams land in the middle of a frame.
        for lead in RUN_UP_SECONDS, 10 * RUN_UP_SECONDS:
            with suppress(self._av.FFmpegError):
                self._container.seek(timestamp - round(lead / self._tick), stream=self._stream)
                packets, settled = self._container.demux(self._stream), 0
                for packet in packets:
                    if (packet.pos, packet.pts, packet.size) == (offset, timestamp, size):
                        if settled >= RUN_UP_SECONDS / 2 * self.rate:
                            return replace(clock), chain([packet], packets)
                        break
                    if (packet.pos or 0) > offset:
                        break
                    with suppress(self._av.InvalidDataError):
                        settled += sum(frame.samples for frame in packet.decode())
        fresh = Track(self._av, self._source, self._stack)
        return fresh._clock(), fresh._container.demux(fresh._stream)

    def _blocks(self, packets: Iterable[Any], clock: _Clock) -> Iterator[tuple[int, Floats]]:
        """Runs of continuous frames, as float32 blocks with their positions."""
        converter, position = None, 0
        for frame in chain(self._frames(packets, clock), [None]):
            expected = clock.end
            start = None if frame is None else self._place(frame, clock)
            if converter is not None:
                for block in converter.resample(frame if start == expected else None):
                    yield position, block.to_ndarray().T
                    position += block.samples
            if start is not None and (converter is None or start != expected):
                converter, position = self._av.AudioResampler("fltp", rate=self.rate, frame_size=_BLOCK_FRAMES), start
                for block in converter.resample(frame):
                    yield position, block.to_ndarray().T
                    position += block.samples

    def _frames(self, packets: Iterable[Any], clock: _Clock) -> Iterator[Any]:
        """A bad packet at the very end is usually a tag, and one at the very start is half a frame. Both may pass."""
        for packet in packets:
            try:
                yield from packet.decode()
            except self._av.InvalidDataError:
                if packet.pts is not None and 0.1 < packet.pts * self._tick - clock.origin < self.seconds - 0.1:
                    raise


@lru_cache(256)
def _scanned_seconds(av: Any, source: Source, _version: tuple[int, ...]) -> float:
    with ExitStack() as stack:
        return Track(av, source, stack).scan_seconds()


@lru_cache(32)
def _seek_points(av: Any, source: Source, _version: tuple[int, ...]) -> list[_SeekPoint]:
    with ExitStack() as stack:
        return Track(av, source, stack).scan_seek_points()
