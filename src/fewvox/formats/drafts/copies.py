"""Knowing an unedited draft in text or subtitles that was copied beside its recording, and so has no record.

Each such draft leaves an empty file in the cache folder, named by a hash of its text and of its recording's size.
"""

import hashlib
import unicodedata
from contextlib import suppress
from pathlib import Path

from fewvox.downloads import cache_folder
from fewvox.errors import InputError
from fewvox.files import read_text
from fewvox.formats.annotations.marks import draft_record


def remember(path: Path, sound: Path) -> None:
    """Note the draft at `path`, unless the user has a transcript of that kind, which it may equal."""
    own = sound.with_suffix(path.suffix)
    with suppress(OSError, InputError):
        if not own.exists() or draft_record(own) or is_copy(own, sound):
            (trace := _trace(path, sound)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            trace.touch()


def has_traces() -> bool:
    with suppress(OSError):
        return _folder().is_dir()
    return False


def is_copy(path: Path, sound: Path) -> bool:
    with suppress(OSError, InputError):
        return _trace(path, sound).exists()
    return False


def _folder() -> Path:
    return cache_folder() / "drafts"


def _trace(path: Path, sound: Path) -> Path:
    text = unicodedata.normalize("NFC", " ".join(read_text(path).split()))
    return _folder() / hashlib.sha256(f"{sound.stat().st_size} {text}".encode()).hexdigest()[:32]
