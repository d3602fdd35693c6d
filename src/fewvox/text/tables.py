"""Tables as editors and spreadsheets save them: their lines, cells and header, and the lines that cannot be used."""

import csv
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.text.limits import MAX_TABLE_LINE_CHARACTERS, check_limit, composed, read_limited, unix_lines

# "#" starts a comment only before a space, since it is also a word edge in rules and can start a word in a lexicon.
_COMMENT = re.compile(r'"?(?:;;;|#+(?: |$)|//)')
# What a spreadsheet makes of a cell that holds a quote. In a table without quoting, quotes are never doubled like this.
_SPREADSHEET_QUOTED = re.compile(r'"(?=.*"".)((?:[^"]|"")*)"')
# A spreadsheet runs a cell that starts so, even after spaces or within quotes. Apostrophes that are already there
# count too, so that taking one off always gives back the text.
_FORMULA = re.compile(r"""'*[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20]""")
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
MAX_CELL_LINES = 10
# More bad lines than both of these suggest that the whole table is misunderstood.
_FEW_LINES, _FEW_SHARE = 3, 0.25

Fault = tuple[int, str]
"""A line's number, and what is wrong with it."""


class Row(NamedTuple):
    line: int
    cells: list[str]


class Table(NamedTuple):
    header: Row
    headings: list[str]  # In lower case, with "_" for spaces.
    rows: list[Row]
    too_wide: list[int]  # The lines with more cells than the header. They are not among `rows`.


def read_text_or_sheet(path: PathLike, max_bytes: int, encoding: str) -> str:
    """The text of a table. A spreadsheet is known by its content, and is given as tab-separated text."""
    start = b""
    if Path(path).is_file():  # A pipe can be read only once.
        try:
            with Path(path).open("rb") as file:
                start = file.read(4)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if start == _OLD_OFFICE:
        raise InputError(f"{path} is an old or encrypted Office file. Save it as .xlsx, .ods or CSV.")
    if start != _ZIP:
        return read_limited(path, max_bytes, encoding)
    from fewvox.text.spreadsheets import sheet_as_text

    return sheet_as_text(path, max_bytes)


def guarded(cell: str) -> str:
    """The cell, after an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """The reverse of `guarded`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def lines_of(text: str) -> list[str]:
    """Split at line ends only: `str.splitlines` also splits at characters that occur inside sentences."""
    return unix_lines(text).split("\n")


def split_cells(line: str, delimiter: str, *, quoting: bool = True) -> list[str]:
    """The cells of a line, trimmed. Without `quoting`, quotes are text, unless a spreadsheet has doubled them."""
    cells = line.split(delimiter)
    if '"' in line and quoting:
        try:
            cells = next(csv.reader([line.strip(" ")], delimiter=delimiter, strict=True, skipinitialspace=True))
        except csv.Error:  # An unpaired quote is X-SAMPA's stress mark, or part of a word.
            cells = line.split(delimiter)
    elif '"' in line:
        cells = [m[1].replace('""', '"') if (m := _SPREADSHEET_QUOTED.fullmatch(c.strip())) else c for c in cells]
    return [cell.strip() for cell in cells]


def split_rows(text: str, name: object) -> list[Row]:
    """The rows of a table with an unknown delimiter, in NFC and without comments and empty rows.

    The delimiter is the tab, semicolon or comma that most lines have. A line without it is one cell.
    """
    lines = enumerate(lines_of(composed(text, name).replace("\ufeff", "")), 1)
    kept = [(number, line) for number, line in lines if line.strip(" \t,;") and not _COMMENT.match(line.lstrip())]
    number, longest = max(kept, key=lambda numbered: len(numbered[1]), default=(0, ""))
    check_limit(len(longest), MAX_TABLE_LINE_CHARACTERS, "characters", f"{name}, line {number},")
    if kept and re.fullmatch(r"sep=.\s*", kept[0][1]):
        del kept[0]
    sample = [line for _, line in kept[:1000]]
    counts = {mark: sum(mark in line for line in sample) for mark in "\t;,"}
    delimiter = next((mark for mark, count in counts.items() if 2 * count > len(sample)), None)
    delimiter = delimiter or max(counts, key=lambda mark: (2 * counts[mark] >= len(sample), mark == "\t"))
    rows = [Row(number, split_cells(line, delimiter)) for number, line in _whole_rows(kept, delimiter)]
    return [row for row in rows if any(row.cells)]


def _whole_rows(lines: list[tuple[int, str]], delimiter: str) -> Iterator[tuple[int, str]]:
    """The lines, with those of a quoted cell that has line breaks joined by semicolons."""
    inside = r'(?:[^"\t]|"")*+'
    opens = re.compile(rf'(?:^|{delimiter})"{inside}$')
    continues = re.compile(rf'{inside}(?:("(?:{delimiter}|$))|$)')
    done = 0
    for index, (number, line) in enumerate(lines):
        if index < done:
            continue
        if '"' in line and line.count('"') % 2 and opens.search(line):
            following = [text for _, text in lines[index + 1 : index + MAX_CELL_LINES]]
            for count, match in enumerate(takewhile(bool, map(continues.match, following)), 1):
                if match and match[1]:
                    line, done = "; ".join([line, *following[:count]]), index + count + 1
                    break
        yield number, line


def under_header(rows: list[Row], is_header: Callable[[list[str]], bool], within: int | None = None) -> Table | None:
    """The table under the first row whose headings pass `is_header`, if there is one among the first `within` rows."""
    for index, header in enumerate(islice(rows, within)):
        headings = ["_".join(cell.strip('"').lstrip("#").lower().split()) for cell in header.cells]
        if is_header(headings):
            width = len(headings)
            # Tables that were joined repeat their header.
            body = [row for row in rows[index + 1 :] if any(row.cells) and row.cells != header.cells]
            fitting = [row for row in body if not any(row.cells[width:])]
            return Table(header, headings, fitting, [line for line, cells in body if any(cells[width:])])
    return None


def refuse_lines(name: object, faults: Iterable[Fault], remedy: str) -> None:
    """Raise one error that names every bad line, if there is any."""
    if listed := _listed(faults):
        raise InputError(f"{name} has lines that cannot be read:{listed}\n{remedy}")


def leave_out_lines(name: object, faults: list[Fault], total: int, remedy: str) -> None:
    """Name the bad lines among `total` in a note if they are few, and else in an error."""
    count = len({line for line, _ in faults})
    if 2 * count >= total or count > max(_FEW_LINES, _FEW_SHARE * total):
        refuse_lines(name, faults, remedy)
    elif faults:
        logging.getLogger("fewvox").warning("note: these lines of %s are left out:%s", name, _listed(faults))


def _listed(faults: Iterable[Fault]) -> str:
    lines: dict[str, list[str]] = {}
    for line, fault in sorted(set(faults)):
        lines.setdefault(fault, []).append(str(line))
    return "".join(f"\n  line{'s' * (len(at) > 1)} {', '.join(at)}: {fault}" for fault, at in lines.items())
