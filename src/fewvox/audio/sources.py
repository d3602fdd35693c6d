"""A recording's path as the user gave it, and where this process finds the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from fewvox.errors import InputError

_FOLDER: ContextVar[Path] = ContextVar("folder")


@contextmanager
def relative_to(folder: Path) -> Iterator[None]:
    """Within this block and thread, relative paths of recordings start at `folder`. A cluster's workers need this."""
    token = _FOLDER.set(folder)
    try:
        yield
    finally:
        _FOLDER.reset(token)


@dataclass(frozen=True)
class Source:
    """Open `path`. In a message, a source shows as the path that was given."""

    given: Path

    @property
    def path(self) -> Path:
        return _FOLDER.get(Path()) / self.given

    def __str__(self) -> str:
        return str(self.given)

    def damaged(self) -> InputError:
        return InputError(f"{self} is truncated or damaged. Copy or export it again.")

    def unknown(self) -> InputError:
        return InputError(f"{self} is not audio that fewvox can read, or is damaged. Export it as WAV or FLAC.")
