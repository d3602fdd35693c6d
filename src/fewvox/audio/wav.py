"""Writing 16-bit WAV, whole or not at all, with a checksum in its software tag."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from fewvox import outputs
from fewvox.arrays import Floats
from fewvox.audio.decoders import BLOCK_FRAMES, Sequential, native
from fewvox.errors import InputError, OutputError
from fewvox.files import PathLike, writing_to

_HEAD_BYTES = 1024
# Mono 16-bit samples after one list of tags, which is how this release and 0.1.0 both lay a file out.
_LAYOUT = re.compile(
    rb"RIFF.{4}WAVEfmt \x10\0\0\0\x01\0\x01\0.{10}\x10\0LIST.{4}INFO"
    rb"(?P<software>ISFT.{4}[^\0]*\0+)?(?:ICMT.{4}(?P<comment>[^\0]*)\0+)?data(?P<size>.{4})",
    re.DOTALL,
)


@contextmanager
def writing(
    path: PathLike, rate: int, *, comment: str = "", overwrite: bool = False
) -> Iterator[Callable[[Floats], None]]:
    """Yield a function that appends mono floats to a 16-bit WAV, which appears at `path` if the block succeeds."""
    folder = None if outputs.is_stream(path) else Path(path).parent
    # Until the sound is whole it is in a file with no name, so that even a kill leaves nothing behind.
    with writing_to(Path(path)), tempfile.TemporaryFile(dir=folder) as nameless:

        def append(samples: Floats) -> None:
            if not np.isfinite(samples).all():
                raise InputError(f"The audio for {path} is not finite, so it was not written.")
            nameless.write(np.rint(np.clip(samples, -1, 32767 / 32768) * 32768).astype(np.int16).tobytes())

        yield append
        nameless.seek(0)
        origin = partial(wav_origin, comment=comment, new_samples=nameless)
        try:
            with (
                outputs.replacing(path, overwrite=overwrite, origin=origin, sealed=True) as draft,
                Sequential(native(draft), "w", rate, 1, "PCM_16", format="WAV") as file,
            ):
                file.software = outputs.BLANK_SEAL
                if comment:
                    file.comment = comment
                while block := nameless.read(2 * BLOCK_FRAMES):
                    file.buffer_write(block, "int16")
        except soundfile.SoundFileError as error:
            raise OutputError(f"Cannot write {path}. Check that the disk has room.") from error


def write(path: PathLike, samples: Floats, rate: int, *, comment: str = "", overwrite: bool = False) -> None:
    with writing(path, rate, comment=comment, overwrite=overwrite) as append:
        append(samples)


def wav_origin(path: Path, comment: str, new_samples: IO[bytes] | None = None) -> outputs.Origin:
    """Only a WAV with this very comment can be ours to replace, so that converted speech never replaces a take.

    new_samples: those to be written. Only they can show that a file without a checksum is unedited.
    """
    with path.open("rb") as file:
        head = _LAYOUT.match(file.read(_HEAD_BYTES))
        if not head or (head["comment"] or b"") != comment.encode():
            return "user"
        if head["software"]:
            return "unedited" if outputs.seal_holds(path) else "user"
        if head.end() + int.from_bytes(head["size"], "little") != path.stat().st_size:
            return "user"
        file.seek(head.end())
        return "unedited" if new_samples and _same_samples(file, new_samples) else "unsure"


def _same_samples(old: IO[bytes], new: IO[bytes]) -> bool:
    """To within one step, by which rounding differs between releases and machines."""
    new.seek(0)
    while block := new.read(2 * BLOCK_FRAMES):
        if len(earlier := old.read(len(block))) < len(block):
            return False
        if np.abs(np.frombuffer(block, np.int16).astype(int) - np.frombuffer(earlier, "<i2")).max() > 1:
            return False
    return not old.read(1)
