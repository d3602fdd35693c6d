"""What lexicons and spelling rules share: rows typed in an editor or saved by a spreadsheet."""

import csv
from collections.abc import Mapping
from typing import NamedTuple

import regex

from fewvox.errors import InputError
from fewvox.text.limits import MAX_TABLE_LINE_CHARACTERS, check_limit, composed

# "#" starts a comment only before a space, since it is also a word edge in rules and can start a word in a lexicon.
_COMMENT = regex.compile(r'"?(?:;;;|#+(?: |$)|//)')
_HEADER_ROWS = 5


class Row(NamedTuple):
    line: int
    cells: list[str]


def split_rows(text: str, name: object) -> list[Row]:
    """The rows that hold something. A line with no tab, comma or semicolon between its cells is one cell."""
    lines = enumerate(composed(text, name).replace("\ufeff", "").split("\n"), 1)
    kept = [(number, line) for number, line in lines if line.strip(" \t,;") and not _COMMENT.match(line.lstrip())]
    number, longest = max(kept, key=lambda numbered: len(numbered[1]), default=(0, ""))
    check_limit(len(longest), MAX_TABLE_LINE_CHARACTERS, "characters", f"{name}, line {number},")
    if kept and regex.fullmatch(r"sep=.\s*", kept[0][1]):
        del kept[0]
    sample = [line for _, line in kept[:1000]]
    counts = {mark: sum(mark in line for line in sample) for mark in "\t;,"}
    delimiter = next((mark for mark, count in counts.items() if 2 * count > len(sample)), None)
    delimiter = delimiter or max(counts, key=lambda mark: (2 * counts[mark] >= len(sample), mark == "\t"))
    rows = [Row(number, _cells(line, delimiter)) for number, line in kept]
    return [row for row in rows if any(row.cells)]


def _cells(line: str, delimiter: str) -> list[str]:
    cells = line.split(delimiter)
    if '"' in line:
        try:
            cells = next(csv.reader([line.strip(" ")], delimiter=delimiter, strict=True, skipinitialspace=True))
        except csv.Error:  # An unpaired quote is X-SAMPA's stress mark, or part of a word.
            cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def under_header(rows: list[Row], names: Mapping[str, str], name: object) -> list[Row] | None:
    """The rows below a header, with their cells in the order of `names`, or None if there is no header.

    `names` maps each column to a pattern for its heading. The first two columns must be there.
    """
    for index, (_, cells) in enumerate(rows[:_HEADER_ROWS]):
        headings = [cell.lower().lstrip("#") for cell in (cells if len(cells) > 1 else cells[0].split())]
        columns = [
            next((i for i, heading in enumerate(headings) if regex.fullmatch(pattern, heading)), None)
            for pattern in names.values()
        ]
        if columns[1] is None or len(headings) < 2:
            continue
        if columns[0] is None and index == 0 and columns[1] == 1:
            columns[0] = 0
        if columns[0] in (None, columns[1]):
            continue
        body = [row for row in rows[index + 1 :] if row.cells != cells]
        if len(cells) == 1:
            return body
        wide = [(line, "more cells than the header has") for line, row in body if any(row[len(cells) :])]
        refuse_lines(name, wide, "Name every column, and keep the phones in one cell.")
        return [
            row
            if len(row.cells) == 1
            else Row(row.line, [row.cells[i] if i is not None and i < len(row.cells) else "" for i in columns])
            for row in body
        ]
    return None


def refuse_lines(name: object, faults: list[tuple[int, str]], remedy: str) -> None:
    """Raise one error that names every bad line, if there is any."""
    if faults:
        lines: dict[str, list[str]] = {}
        for line, fault in sorted(faults):
            lines.setdefault(fault, []).append(str(line))
        listed = "".join(f"\n  line{'s' * (len(at) > 1)} {', '.join(at)}: {fault}" for fault, at in lines.items())
        raise InputError(f"{name} has lines that cannot be read:{listed}\n{remedy}")
