"""Finding the recordings among files and folders, and naming them apart."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fewvox.audio.decoders import SUFFIXES
from fewvox.files import PathLike, walk


class AudioFile(NamedTuple):
    path: Path
    name: str
    """The path relative to its input folder, with `/` and without the suffix. No two files share one."""


def find_audio(inputs: PathLike | Iterable[PathLike]) -> list[AudioFile]:
    """The files among `inputs` and the recordings under its folders, each once, in order.

    A missing file or an empty folder is listed too, so that reading it fails by name and the batch goes on.
    Where names would collide, they keep their suffix or gain the folders above them.
    """
    found: dict[Path, tuple[Path, int]] = {}
    for given in map(Path, [inputs] if isinstance(inputs, str | os.PathLike) else inputs):
        paths = [path for path in walk(given) if path.suffix.lower() in SUFFIXES or path.is_dir()]
        for path in paths or [given]:
            depth = max(1, len(path.parts) - len(given.parts))
            found.setdefault(Path(os.path.abspath(path)), (path, depth))  # noqa: PTH100  (links keep their own names)
    stems = Counter(os.path.splitext(full)[0].casefold() for full in found)  # noqa: PTH122
    parts = {}
    for full in found:
        stem = os.path.splitext(full)[0]  # noqa: PTH122
        parts[full] = (full if stems[stem.casefold()] > 1 else Path(stem)).parts[1:]
    names = {full: "/".join(parts[full][-depth:]) for full, (_, depth) in found.items()}
    while True:
        counts = Counter(name.casefold() for name in names.values())
        longer = {
            full: "/".join(parts[full][-name.count("/") - 2 :])
            for full, name in names.items()
            if counts[name.casefold()] > 1 and name.count("/") + 1 < len(parts[full])
        }
        if not longer:
            return [AudioFile(found[full][0], name) for full, name in names.items()]
        names |= longer
