"""The table that `recognize` writes and `score` reads: unquoted UTF-8, with tabs between path, text and confidence."""

import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TextIO

from fewvox import audio, outputs
from fewvox.errors import InputError
from fewvox.files import PathLike, read_text
from fewvox.formats.tables import read_table
from fewvox.outcomes import Outcome
from fewvox.text.tables import guarded, unguarded

_BREAKS = re.compile(r"[\t\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_HEADER = "path\ttext\tconfidence"
_ROW = re.compile(r"[^\t]+\t[^\t]*\t[01]\.\d{3}")
_JSON_KEYS = ["path", "text", "confidence", "words", "tags", "alternatives"]
_FRAGMENT = re.compile(r"#t=[\d.,]+$")


@dataclass(frozen=True)
class Transcript:
    path: str
    text: str


def write_results(
    rows: Iterable[tuple[PathLike, str, float]], file: PathLike | TextIO, *, overwrite: bool = False
) -> None:
    """From (path, text, confidence) rows."""
    lines = (f"{text_cell(os.fspath(path))}\t{text_cell(text)}\t{chance:.3f}" for path, text, chance in rows)
    write_lines(chain([_HEADER], lines), file, overwrite=overwrite)


def write_lines(lines: Iterable[str], file: PathLike | TextIO, *, overwrite: bool = False) -> None:
    """To a path, atomically, or to an open stream as they come."""
    if isinstance(file, str | os.PathLike):
        outputs.write(file, "".join(f"{line}\n" for line in lines), overwrite=overwrite, origin=results_origin)
    else:
        for line in lines:
            print(line, file=file, flush=True)


def results_origin(path: Path) -> outputs.Origin:
    """Judge a table or JSON lines with no record. A word corrected in a text editor leaves their form as it was."""
    *lines, last = read_text(path).split("\n")
    try:
        table = lines[0] == _HEADER and all(map(_ROW.fullmatch, lines[1:]))
        ours = table or all(list(json.loads(line))[: len(_JSON_KEYS)] == _JSON_KEYS for line in lines)
    except (IndexError, ValueError, TypeError, RecursionError):
        return "user"
    return "unsure" if ours and not last else "user"


def text_cell(text: str) -> str:
    """A cell of any table that we write: on one line, and after an apostrophe if a spreadsheet would run it."""
    return guarded(_printable(text))


def read_results(path: PathLike, encoding: str = "utf-8", *, column: str = "text") -> list[Transcript]:
    rows, problems = read_table(Path(path), ("path", column), encoding)
    if problems:
        raise InputError(f"Cannot read {problems[0].name}. {problems[0].reason}")
    return [Transcript(unguarded(row["path"]), unguarded(row[column])) for _, row in rows]


def match_paths(hypotheses: Sequence[str], references: Sequence[str]) -> list[int | None]:
    """For each reference, the index of the hypothesis that names the same recording.

    The two may have been written from different folders, so paths are compared from their ends, without the audio
    suffix. They must agree on all of the hypothesis, or on all that lies below the references' common folder.
    """
    parts = [_parts(path) for path in references]
    common = len(os.path.commonprefix([key[:-1] for key in parts]))  # noqa: RUF071  (these are lists of parts)
    by_ending = defaultdict(list)
    for index, key in enumerate(parts):
        for length in range(1, len(key) + 1):
            by_ending[key[-length:]].append(index)
    claims = []
    for number, key in enumerate(map(_parts, hypotheses)):
        length = next((n for n in range(len(key), 0, -1) if key[-n:] in by_ending), 0)
        found = by_ending[key[-length:]] if length else []
        if length < len(key):
            found = [index for index in found if length >= len(parts[index]) - common]
        if found and all(parts[index] == parts[found[0]] for index in found):
            name = _split(hypotheses[number])[-1]
            claims += [(-length, _split(references[index])[-1] != name, number, index) for index in found]
    matched: list[int | None] = [None] * len(references)
    used = set()
    for *_, number, index in sorted(claims):
        if matched[index] is None and number not in used:
            matched[index] = number
            used.add(number)
    return matched


def unmatched(names: Sequence[str], matches: Sequence[int | None]) -> list[Outcome]:
    used, reason = set(matches), "It was not scored, since no reference is its alone. Check its path, or remove it."
    return [Outcome(name, "failed", reason) for index, name in enumerate(names) if index not in used]


def _printable(cell: str) -> str:
    return _BREAKS.sub(" ", cell).encode(errors="backslashreplace").decode()


def _split(cell: str) -> list[str]:
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", _printable(cell)))
    return [part for part in parts if part not in ("", ".", "..")] or [""]


def _parts(cell: str) -> tuple[str, ...]:
    *folders, last = _split(cell)
    name = _FRAGMENT.sub("", last)
    stem, dot, suffix = name.rpartition(".")
    return *folders, (stem if dot + suffix.lower() in audio.SUFFIXES else name) + last[len(name) :]
