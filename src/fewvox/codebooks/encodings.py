"""The cache of encoded speech, which makes another round of adapting and transcribing quick."""

import hashlib
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.downloads import cache_folder
from fewvox.errors import OutputError
from fewvox.files import replacing

MAX_BYTES = 4 * 2**30
"""About eleven hours of speech."""
# A job that is larger than the cache must not push out its own start, or its next round would find nothing.
_SAFE_SECONDS = 24 * 3600

_lock = threading.Lock()
_room: dict[Path, int] = {}


def cached(name: str, inputs: Floats, encode: Callable[[], Ints]) -> Ints:
    """What `encode` makes of these inputs. `name` stands for all else that it depends on.

    A cache that is full, damaged or read-only only costs time.
    """
    folder = cache_folder() / "encodings"
    path = folder / f"{hashlib.sha256(name.encode() + inputs.tobytes()).hexdigest()[:40]}.npy"
    with suppress(OSError, ValueError, EOFError):
        os.utime(path)
        return np.asarray(np.load(path))
    encoded = encode()
    with suppress(OSError, OutputError):
        if _make_room(folder, encoded.nbytes):
            with replacing(path) as draft, draft.open("wb") as file:
                np.save(file, encoded)
    return encoded


def _make_room(folder: Path, size: int) -> bool:
    with _lock:
        if folder not in _room:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # Encodings tell what was said.
            _room[folder] = MAX_BYTES - _trimmed(folder)
        _room[folder] -= size
        return _room[folder] >= 0


def _trimmed(folder: Path) -> int:
    """Delete what was used longest ago, until half of the cache is free. Returns the bytes left in it."""
    files = sorted((status.st_mtime, status.st_size, path) for path in folder.iterdir() for status in [path.stat()])
    total = sum(size for _, size, _ in files)
    for used, size, path in files:
        if total > MAX_BYTES // 2 and used < time.time() - _SAFE_SECONDS:
            path.unlink(missing_ok=True)
            total -= size
    return total
