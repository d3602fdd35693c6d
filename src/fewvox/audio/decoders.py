"""Opening audio files: with libsndfile where it can, and otherwise with FFmpeg from the `media` extra."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import soundfile

from fewvox.arrays import Floats
from fewvox.audio.containers import RUN_UP_SECONDS, Track
from fewvox.audio.sources import Source
from fewvox.errors import InputError, LimitError, SetupError, import_extra
from fewvox.files import PathLike

MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_CHANNELS = 64

# Lossless formats come first: of two recordings with one stem, a corpus takes the earlier.
_LOSSLESS_SUFFIXES = (".wav", ".wave", ".flac", ".aif", ".aiff", ".aifc", ".w64", ".rf64", ".caf", ".au", ".sph")
VIDEO_SUFFIXES = (".webm", ".mp4", ".m4v", ".mov", ".mkv", ".avi", ".wmv", ".mpg", ".mpeg", ".mts")
_MEDIA_SUFFIXES = (".m4a", ".m4b", ".aac", ".wma", ".amr", ".3gp", ".mka", *VIDEO_SUFFIXES)
SUFFIXES: tuple[str, ...] = (*_LOSSLESS_SUFFIXES, ".opus", ".ogg", ".oga", ".mp3", *_MEDIA_SUFFIXES)

BLOCK_FRAMES = 2**17
# libsndfile reads what is left of a truncated file, and says so only in its log.
_DECLARED_SIZE = re.compile(r"(?m)^ *(?:data|SSND|riff|Data Size) +: (\d+) \(should be (\d+)\)")
_CUT_SHORT = re.compile(r"(?s)lacks an end-of-stream bit.*Junk after the last page|does not match value from 'ds64'")

Decoder = Callable[[int], Iterator[tuple[int, Floats]]]
"""Given a frame, yields (position, (frames, channels) float32) from there, or a little before, to the end."""


@dataclass(frozen=True)
class AudioInfo:
    rate: int
    channels: int
    seconds: float


class Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # soundfile otherwise seeks after every read, which is slow and makes MP3 click.
        return False


def native(path: PathLike) -> str | bytes:
    """A path as soundfile can open it, even if its name is not UTF-8."""
    return os.fsencode(path) if os.name == "posix" else os.fspath(path)


def check_limits(name: PathLike, rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise LimitError(f"{name} has a rate of {rate} Hz; the limits are {MIN_RATE} and {MAX_RATE}. Resample it.")
    if not 1 <= channels <= MAX_CHANNELS:
        raise LimitError(f"{name} has {channels} channels; the limits are 1 and {MAX_CHANNELS}. Mix it down.")


@contextmanager
def opened(path: PathLike) -> Iterator[tuple[AudioInfo, Decoder]]:
    source = Source(Path(path))
    path = source.path
    with ExitStack() as stack:
        try:
            if path.is_dir():
                raise InputError(f"{source} is a folder with no readable recordings. Check its files and permissions.")
            if not path.is_file():
                raise InputError(f"There is no file at {source}. Check the path.")
            if not path.stat().st_size:
                raise InputError(f"{source} is empty (0 bytes). Copy or record it again.")
            info, decode = _open(source, stack)
        except OSError as error:
            raise InputError(f"Cannot read {source}: {error.strerror}.") from error
        check_limits(str(source), info.rate, info.channels)
        if not info.seconds:
            raise InputError(f"{source} has no samples. Record or export it again.")
        yield info, decode


def _open(source: Source, stack: ExitStack) -> tuple[AudioInfo, Decoder]:
    path, file = source.path, None
    with suppress(soundfile.SoundFileError, TypeError):  # TypeError is soundfile's answer to a name in `.raw`.
        file = stack.enter_context(Sequential(native(path)))
    if file is not None and _states_length(path, file):
        return _with_libsndfile(source, file)
    try:
        track = Track(import_extra("av", "media", f"Reading {source}"), source, stack)
        return AudioInfo(track.rate, track.channels, track.seconds), track.decode
    except SetupError as error:
        if file is not None and file.format == "MP3" and _estimate_reaches_end(path):
            return _with_libsndfile(source, file, estimated=True)
        with path.open("rb") as raw:
            if file is not None or path.suffix.lower() in _MEDIA_SUFFIXES or raw.read(8)[4:] == b"ftyp":
                raise InputError(str(error)) from error
        raise source.unknown() from None


def _states_length(path: Path, file: Any) -> bool:
    """Whether the header gives the length. If not, as after a power cut, libsndfile would stop at its own guess."""
    if file.format != "MP3":
        return bool(0 < file.frames < 2**40 or path.stat().st_size < 4096)
    with path.open("rb") as raw:
        tag = raw.read(10)
        raw.seek(10 + sum(byte << 7 * n for n, byte in enumerate(tag[:5:-1])) if tag.startswith(b"ID3") else 0)
        return bool(re.search(rb"(?:Xing|Info)\0\0\0", raw.read(2048)))


def _estimate_reaches_end(path: Path) -> bool:
    """Whether the length that libsndfile guesses from an MP3's first frame covers the whole file."""
    with suppress(soundfile.SoundFileError), path.open("rb") as raw, Sequential(raw) as file:
        file.seek(max(0, file.frames - 1152))
        file.read(1152)
        return path.stat().st_size - raw.tell() < 1024
    return False


def _is_loss(missing_seconds: float, seconds: float) -> bool:
    """Whether enough is missing to have held speech. Editors and recorders often overstate a length by one buffer."""
    return missing_seconds > min(0.5, max(0.1, 0.1 * seconds))


def _with_libsndfile(source: Source, file: Any, *, estimated: bool = False) -> tuple[AudioInfo, Decoder]:
    rate, total, log = file.samplerate, file.frames, file.extra_info
    for declared, found in (map(int, sizes) for sizes in _DECLARED_SIZE.findall(log)):
        # Programs that write to a pipe declare about 2 or 4 GiB, which means unknown.
        unknown = min(abs(declared - 2**31), abs(declared - 2**32)) <= 2**25
        if not unknown and _is_loss(total / rate * (declared - found) / max(found, 1), total / rate):
            raise source.damaged()
    if _CUT_SHORT.search(log):
        raise source.damaged()

    def decode(first: int) -> Iterator[tuple[int, Floats]]:
        position = max(0, first - round(RUN_UP_SECONDS * rate)) if file.format in ("MP3", "OGG") else first
        size = BLOCK_FRAMES // 8 if first else BLOCK_FRAMES  # An utterance is short, and what follows it is wasted.
        try:
            if position:
                file.seek(position)
            while position < total:
                frames = file.read(min(size, total - position), "float32", always_2d=True)
                if not len(frames):
                    if _is_loss((total - position) / rate, position / rate) and not estimated:
                        raise source.damaged()
                    return
                yield position, frames
                position += len(frames)
        except soundfile.SoundFileError as error:
            raise source.damaged() from error

    return AudioInfo(rate, file.channels, total / rate), decode
