"""The one place that decides whether a file may be replaced, and that replaces it.

A file may be replaced if it is empty, or if fewvox wrote it and nobody has edited it since. Two things prove that: a
checksum inside the file (a seal), or a record of its checksum in a hidden folder beside it.
"""

import hashlib
import itertools
import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypeAlias

from fewvox import files
from fewvox.errors import InputError, OutputError, OverwriteError
from fewvox.files import PathLike

Origin: TypeAlias = Literal["unedited", "unsure", "user"]
"""Whose a file is. `unsure` has the exact form of our output, but an edit would not show: a copy of it is kept."""
OriginTest: TypeAlias = Callable[[Path], Origin]
"""Judges a file that has no record: one with a seal, or one from release 0.1.0."""

RECORDS = ".fewvox"
BLANK_SEAL = "fewvox-sha256:" + "0" * 64
"""Put this in the first kilobyte of a file, and `replacing(sealed=True)` fills in the digits."""

_SEAL = re.compile(rb"fewvox-sha256:([0-9a-f]{64})")
_HEAD_BYTES = 1024
_STREAM = re.compile(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+")


def check(
    outputs: Iterable[PathLike],
    inputs: Iterable[PathLike] = (),
    *,
    overwrite: bool = False,
    origin: OriginTest | None = None,
) -> None:
    """Before long work: raise unless every output can be written. `overwrite` never allows replacing an input."""
    paths = [Path(path) for path in outputs if not is_stream(path)]
    _refuse_impossible([*paths, *(_target(path) for path in paths if path.is_symlink())], inputs)
    for path in paths:
        _refuse_read_only(path)
    if not overwrite and (theirs := [path for path in paths if origin_of(path, origin) == "user"]):
        raise _refusal(theirs)


def origin_of(path: PathLike, origin: OriginTest | None = None) -> Origin:
    """Whose the file at `path` is. Where there is nothing to lose, the answer is `unedited`."""
    path = _target(path)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return "unedited"
    with suppress(OSError, InputError):
        if record := _record(path):
            return "unedited" if record.get("sha256") == digest(path) and not record.get("precious") else "user"
        if origin and path.is_file():
            return origin(path)
    return "user"


def payload(path: PathLike) -> Any:
    """What was passed as `payload` when this file was last written, even if it has been edited since; or None."""
    return _record(_target(path)).get("payload") if Path(path).is_file() else None


def write(path: PathLike, content: str | bytes, **options: Any) -> None:
    """Write text as UTF-8, or bytes. The options are those of `replacing`."""
    with replacing(path, **options) as draft:
        # A file name that is not UTF-8 may be part of the text.
        draft.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


@contextmanager
def replacing(
    path: PathLike,
    *,
    overwrite: bool = False,
    origin: OriginTest | None = None,
    merged: bytes | None = None,
    payload: Any = None,
    precious: bool = False,
    sealed: bool = False,
) -> Iterator[Path]:
    """Yield a draft to write to. If the block succeeds and the file may be replaced then, the draft takes its place.

    A link is written through, a replaced file keeps its permissions, and a pipe or terminal is simply written to.
    merged: the old file's bytes, if the draft keeps the user's edits to them. That file may then be replaced.
    payload: JSON data to keep in the record.
    precious: the draft holds a user's work, so it will count as theirs although we wrote it.
    sealed: the draft holds `BLANK_SEAL`, and needs no record.
    """
    if is_stream(path):
        with files.writing_to(Path(path)), tempfile.TemporaryDirectory(prefix="fewvox-") as folder:
            yield (draft := Path(folder, "draft"))
            if sealed:
                _seal(draft)
            with draft.open("rb") as source, Path(path).open("ab") as stream:
                shutil.copyfileobj(source, stream)
        return
    target = _target(path)
    record = _record_path(target)
    with files.writing_to(target), _draft(target, like=target) as draft:
        yield draft
        if sealed:
            _seal(draft)
        _refuse_read_only(Path(path))
        found = "unedited" if overwrite else origin_of(target, origin)
        if found != "unedited" and not _loses_nothing(target, draft, merged):
            if found == "user":
                raise _refusal([Path(path)])
            message = "note: edits to %s would not show, since there is no record of it. The old file is now %s."
            logging.getLogger("fewvox").warning(message, path, keep_copy(path))
        if sealed or (precious and payload is None):
            draft.replace(target)
            with suppress(OSError):
                record.unlink()
            return
        if not record.parent.is_dir():
            record.parent.mkdir(exist_ok=True)
            with suppress(OSError):  # Whoever may write in a shared folder must be able to keep records there.
                shutil.copymode(target.parent, record.parent)
        entry = {"name": target.name, "sha256": digest(draft), "precious": precious, "payload": payload}
        with _draft(record, like=draft) as record_draft:
            record_draft.write_text(json.dumps(entry, separators=(",", ":")), "ascii")
            draft.replace(target)
            record_draft.replace(record)


def deliver(path: PathLike, save: Callable[[PathLike], object]) -> None:
    """After long work, `save(path)`. If a user's file has come there meanwhile, save beside it, and raise to say so."""
    try:
        save(path)
    except OverwriteError as error:
        path = Path(path)
        save(spare := _unused(path.with_name(f"{path.stem}.new{path.suffix}")))
        raise OutputError(f"{path} changed while fewvox worked, and was left alone. The result is {spare}.") from error


def keep_copy(path: PathLike) -> Path:
    """Copy a file to a free name beside it that ends in `.bak`. The caller must tell the user that name."""
    with files.writing_to(Path(path)):
        return Path(shutil.copy2(path, _unused(Path(f"{os.fspath(path)}.bak"))))


def digest(path: PathLike) -> str:
    """A file's SHA-256, in hexadecimal."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal_holds(path: PathLike) -> bool | None:
    """Whether every byte of a sealed file is as it was written. None if it has no seal."""
    found = _read_seal(Path(path))
    return found and found[0][1] == found[1]


def _read_seal(path: Path) -> tuple[re.Match[bytes], bytes] | None:
    """A file's seal, and the digits that it should have: the SHA-256 of the file with its seal blank."""
    with path.open("rb") as file:
        if not (seal := _SEAL.search(head := file.read(_HEAD_BYTES))):
            return None
        blank = hashlib.sha256(_SEAL.sub(BLANK_SEAL.encode(), head, count=1))
        return seal, hashlib.file_digest(file, lambda: blank).hexdigest().encode()


def _seal(draft: Path) -> None:
    if not (found := _read_seal(draft)):
        raise ValueError("A sealed file must have BLANK_SEAL in its first kilobyte.")
    with draft.open("r+b") as file:
        file.seek(found[0].start(1))
        file.write(found[1])


@contextmanager
def _draft(path: Path, like: Path) -> Iterator[Path]:
    """An empty hidden sibling of `path`, with the permissions of `like` before anything is written to it."""
    with files.drafting(path) as draft:
        draft.touch()
        if like.is_file():
            _refuse_read_only(like)
            status = like.stat()
            for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
                with suppress(OSError):  # Only an administrator may give a file away.
                    os.chown(draft, owner, status.st_gid)
            with suppress(OSError):  # Memory cards have no permissions.
                shutil.copystat(like, draft)
        yield draft


def _loses_nothing(path: Path, draft: Path, merged: bytes | None) -> bool:
    return path.is_file() and digest(path) in (digest(draft), merged and hashlib.sha256(merged).hexdigest())


def _refusal(paths: list[Path]) -> OverwriteError:
    more = f" The same goes for {len(paths) - 1} more of the outputs." if len(paths) > 1 else ""
    return OverwriteError(
        f"{paths[0]} already exists and may hold your work: it is not an unedited output of this command.{more} "
        "Choose another output path, or pass `overwrite=True`."
    )


def _refuse_impossible(wanted: list[Path], inputs: Iterable[PathLike]) -> None:
    """Raise if an output file cannot be made, or is one of `inputs` under whatever name."""

    def identities(paths: Iterable[PathLike]) -> dict[tuple[int, int], PathLike]:
        statuses = ((path, Path(path).stat()) for path in paths if Path(path).is_file())
        return {(status.st_dev, status.st_ino): path for path, status in statuses}

    for path in wanted:
        files.refuse_folder(path)
    for parent in {path.absolute().parent for path in wanted}:
        nearest = next(folder for folder in (parent, *parent.parents) if folder.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise InputError(f"Cannot write in {nearest}. Choose another output path.")
    if existing := identities(wanted):
        for identity in existing.keys() & identities(inputs).keys():
            raise InputError(f"The output {existing[identity]} is one of the inputs. Choose another output path.")


def _refuse_read_only(path: Path) -> None:
    # An administrator has access to any file, so the mode is read as well.
    if path.is_file() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise OverwriteError(f"{path} is read-only. Choose another output path, or make it writable.")


def is_stream(path: PathLike) -> bool:
    """Standard output counts even when the shell has sent it to a file."""
    return bool(_STREAM.fullmatch(os.fspath(path))) or Path(path).is_char_device() or Path(path).is_fifo()


def _target(path: PathLike) -> Path:
    return Path(os.path.realpath(path) if Path(path).is_symlink() else path)


def _record_path(path: Path) -> Path:
    """Named by a hash, so that it is never too long, and no search for outputs by their suffix finds it."""
    return path.parent / RECORDS / hashlib.sha256(os.fsencode(path.name)).hexdigest()[:32]


def _record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(_record_path(path).read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _unused(path: Path) -> Path:
    numbered = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not os.path.lexists(name))
