"""Tab-separated tables with a header and no quoting, as Common Voice and `recognize` write them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from fewvox.errors import InputError
from fewvox.files import read_text
from fewvox.outcomes import Outcome

Row = tuple[int, dict[str, str]]

# What a spreadsheet makes of a cell that holds a quote. Common Voice's own quotes are never doubled like this.
_SPREADSHEET_QUOTED = re.compile(r'"(?=.*"".)((?:[^"]|"")*)"')


class MissingColumnsError(InputError):
    """No line of a table names the columns that are needed."""


def lines_of(text: str) -> list[str]:
    """Split at line ends only: `str.splitlines` also splits at characters that occur inside sentences."""
    return re.split(r"\r\n?|\n", text)


def read_table(
    path: Path, required: Sequence[str], encoding: str = "utf-8", synonyms: Mapping[str, str] | None = None
) -> tuple[list[Row], list[Outcome]]:
    """The rows under the header, by line number and lower-case column name, and the rows that do not fit it."""
    lines = enumerate(([_cell(cell) for cell in line.split("\t")] for line in lines_of(read_text(path, encoding))), 1)
    for _, titles in lines:
        header = list(map(_heading, titles))
        header = [name if (other := (synonyms or {}).get(name, name)) in header else other for name in header]
        if set(required) <= set(header):
            break
    else:
        raise MissingColumnsError(
            f"{path} has no header with the columns {' and '.join(required)}. Save it with a header, and with tabs "
            "between the columns."
        )
    if twice := [name for name in required if header.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}. Remove or rename one.")
    # A table whose header is quoted was saved with every cell in quotes.
    quoted = titles[header.index(required[0])].startswith('"')
    rows, problems = [], []
    for number, cells in lines:
        if quoted:
            cells = [cell[1:-1].strip() if re.fullmatch('"[^"]*"', cell) else cell for cell in cells]
        if any(cells[len(header) :]):
            reason = "It has more cells than the header. Remove the tab from its text."
            problems.append(Outcome(f"line {number} of {path}", "failed", reason))
        elif any(cells) and cells != titles:  # Joined tables repeat their header.
            rows.append((number, dict(zip(header, cells + [""] * len(header), strict=False))))
    return rows, problems


def _heading(cell: str) -> str:
    return "_".join(cell.strip('"').lower().split())


def _cell(text: str) -> str:
    text = text.strip()
    if text.startswith('"') and (match := _SPREADSHEET_QUOTED.fullmatch(text)):
        return match[1].replace('""', '"')
    return text
