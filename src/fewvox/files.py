"""Finding, reading and safely writing users' files."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import webencodings

from fewvox.errors import InputError, LimitError, OutputError

PathLike: TypeAlias = str | os.PathLike[str]

MAX_TEXT_BYTES = 2**30

TEMPORARY: set[Path] = set()
"""The drafts and scratch folders in use, for a process that must end without unwinding."""

_PIECE_BYTES = 2**16
_SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def read_bytes(path: PathLike) -> bytes:
    """The whole of a text or annotation file."""
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            pieces: list[bytes] = []
            # A pipe has no size to ask for, so count as well.
            while max(size, len(pieces) * _PIECE_BYTES) <= MAX_TEXT_BYTES:
                if not (piece := file.read(_PIECE_BYTES)):
                    return b"".join(pieces)
                pieces.append(piece)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    raise LimitError(f"{path} is over the limit of {MAX_TEXT_BYTES >> 20} MiB for a text file. Split it.")


def check_encoding(encoding: str) -> None:
    if webencodings.lookup(encoding) is None:
        raise InputError(f"Unknown encoding '{encoding}'. Try a name such as windows-1252 or shift_jis.")


def read_text(path: PathLike, encoding: str = "utf-8") -> str:
    return decode(read_bytes(path), path, encoding)


def decode(data: bytes, path: PathLike, encoding: str) -> str:
    """The text of a file's bytes. A UTF-8 or UTF-16 byte-order mark wins over `encoding`."""
    check_encoding(encoding)
    wrong = f"{path} is not {encoding} text. Save it as UTF-8, or pass `encoding=`."
    try:
        text: str = webencodings.decode(data, encoding, errors="strict")[0]
    except UnicodeDecodeError as error:
        raise InputError(wrong) from error
    if "\0" in text:  # Valid UTF-8, but no text has it: this is binary data, or UTF-16 without its mark.
        raise InputError(wrong)
    return text


def walk(folder: Path) -> list[Path]:
    """Every file under `folder`, sorted, without hidden and system files. Links are followed, to each folder once.

    A folder that may not be opened is listed in place of its files, for the caller to name.
    """

    def note(error: OSError) -> None:
        if isinstance(error, PermissionError):
            found.append(Path(error.filename))

    found: list[Path] = []
    seen = set()
    tops = [folder]
    for top in tops:  # Links wait their turn, so that a folder goes by its real name where it has one.
        for parent, folders, names in os.walk(top, onerror=note):
            if (real := os.path.realpath(parent)) in seen:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _SYSTEM_FOLDERS)
            tops += [path for name in folders if (path := Path(parent, name)).is_symlink()]
            found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found, key=lambda path: path.parts)


def refuse_folder(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"The output {path} is a folder. Give a file name.")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft that replaces `path` in one step if the block succeeds. Users' outputs go through `outputs`."""
    with writing_to(Path(path)), drafting(Path(path)) as draft:
        yield draft
        draft.replace(path)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield the name of a hidden sibling of `path`, and remove whatever has that name afterwards."""
    refuse_folder(path)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    TEMPORARY.add(draft)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
        TEMPORARY.discard(draft)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Make the file's folder, and turn the system's refusals within the block into an OutputError."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        if not error.errno:
            raise
        remedy = "Make room" if is_full_disk(error) else "Check the folder"
        raise OutputError(f"Cannot write {path}: {error.strerror}. {remedy}, or choose another path.") from error


def is_full_disk(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and (error.errno in (errno.ENOSPC, errno.EDQUOT) or is_full_disk(error.__cause__))


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        # A file name that is not UTF-8 may be part of the text.
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
