"""Tables of recordings: tab-separated, with a header and no quoting, as Common Voice and `recognize` write them."""

import re
from collections.abc import Sequence
from pathlib import Path

from fewvox.errors import InputError
from fewvox.files import read_text
from fewvox.outcomes import Outcome
from fewvox.text import tables

Row = tuple[int, dict[str, str]]

# Common Voice's tables of spontaneous speech have other names for the same columns.
_SPONTANEOUS = {"audio_file": "path", "transcription": "sentence"}


class MissingColumnsError(InputError):
    """No line of a table names the columns that are needed."""


def read_table(path: Path, required: Sequence[str], encoding: str = "utf-8") -> tuple[list[Row], list[Outcome]]:
    """The rows under the header, by line number and lower-case column name, and the rows that do not fit it."""
    lines = enumerate(tables.lines_of(read_text(path, encoding)), 1)
    split = [tables.Row(number, tables.split_cells(line, "\t", quoting=False)) for number, line in lines]
    table = tables.under_header(split, lambda headings: set(required) <= set(_names(headings)))
    if table is None:
        raise MissingColumnsError(
            f"{path} has no header with the columns {' and '.join(required)}. Save it with a header, and with tabs "
            "between the columns."
        )
    names = _names(table.headings)
    if twice := [name for name in required if names.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}. Remove or rename one.")
    # A table whose header is quoted was saved with every cell in quotes.
    quoted = table.header.cells[names.index(required[0])].startswith('"')
    rows = []
    for number, cells in table.rows:
        if quoted:
            cells = [cell[1:-1].strip() if re.fullmatch('"[^"]*"', cell) else cell for cell in cells]
        if any(cells):
            rows.append((number, dict(zip(names, cells + [""] * len(names), strict=False))))
    reason = "It has more cells than the header. Remove the tab from its text."
    return rows, [Outcome(f"line {number} of {path}", "failed", reason) for number in table.too_wide]


def _names(headings: list[str]) -> list[str]:
    spontaneous = "audio_file" in headings and "path" not in headings
    return [_SPONTANEOUS.get(heading, heading) for heading in headings] if spontaneous else headings
