"""The cells of .xlsx and .ods workbooks. They are streamed, so time and memory follow what is written in the file."""

import logging
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import iterparse

from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.text.limits import MAX_SHEET_COLUMNS, MAX_SHEET_ROWS, MAX_UNPACKED_BYTES, check_limit

Sheet = Iterator[tuple[range, dict[int, str]]]
"""The filled rows: the numbers of each run of equal ones, and their filled cells by column."""

DAMAGE = zipfile.BadZipFile, zlib.error, ParseError, EOFError, LookupError, ValueError, RuntimeError, OSError
"""What reading a damaged office document can raise."""


def sheet_as_text(path: PathLike, max_characters: int) -> str:
    """The first sheet with several columns, or else with anything, as tab-separated text with a line for each row."""
    try:
        with zipfile.ZipFile(path) as book:
            check_limit(sum(m.file_size for m in book.infolist()), MAX_UNPACKED_BYTES, "bytes once unpacked", path)
            found, chosen, others = "", "", []
            for name, sheet in _ods(book) if "content.xml" in book.namelist() else _xlsx(book):
                if "\t" in found:
                    others += [name] if next(sheet, None) else []
                elif text := _as_text(sheet, max_characters, path):
                    if not found or "\t" in text:  # What came before was a cover.
                        found, chosen, name = text, name, chosen
                    others += [name] if name else []
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"{path} is damaged, or is not a spreadsheet. Save it as .xlsx, .ods or CSV.") from error
    if others:
        logging.getLogger("fewvox").warning("note: only one sheet of %s is read, and not: %s", path, ", ".join(others))
    return found


def _as_text(sheet: Sheet, max_characters: int, path: PathLike) -> str:
    lines: list[str] = []
    size = 0
    for numbers, cells in sheet:
        check_limit(numbers[-1], MAX_SHEET_ROWS, "rows", path)
        check_limit(max(cells) + 1, MAX_SHEET_COLUMNS, "columns", path)
        size += len(numbers) * (sum(map(len, cells.values())) + max(cells))
        check_limit(size, max_characters, "characters", path)
        texts = (_on_one_line(cells.get(column, "")) for column in range(max(cells) + 1))
        lines += [""] * (numbers[0] - 1 - len(lines))
        lines += len(numbers) * [
            "\t".join('"' + text.replace('"', '""') + '"' if '"' in text else text for text in texts)
        ]
    return "\n".join(lines)


def _on_one_line(text: str) -> str:
    return "; ".join(" ".join(line.split()) for line in text.split("\n") if line.strip())


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def attribute(element: Element, name: str, default: str = "") -> str:
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), default)


def _elements(book: zipfile.ZipFile, member: str, *names: str) -> Iterator[Element]:
    """Each element with one of these names, once it is complete. It is emptied when the next is asked for."""
    with book.open(member) as file:
        for _, element in iterparse(file, forbid_dtd=True):
            if local_name(element) in names:
                yield element
                element.clear()


def _xlsx(book: zipfile.ZipFile) -> Iterator[tuple[str, Sheet]]:
    members = {}
    strings: list[str] = []
    for link in _elements(book, "xl/_rels/workbook.xml.rels", "Relationship"):
        member = members[link.get("Id")] = posixpath.join("/xl", link.get("Target", "")).lstrip("/")
        if link.get("Type", "").endswith("/sharedStrings") and not strings:
            strings = list(map(_xlsx_string, _elements(book, member, "si")))
    for sheet in _elements(book, "xl/workbook.xml", "sheet"):
        if sheet.get("state", "visible") == "visible":
            yield sheet.get("name", ""), _xlsx_rows(book, members.pop(attribute(sheet, "id")), strings)


def _xlsx_string(element: Element) -> str:
    """Plain or formatted text, without the reading hints that Japanese cells carry."""
    runs = [element, *(child for child in element if local_name(child) == "r")]
    text = "".join(child.text or "" for run in runs for child in run if local_name(child) == "t")
    return text.replace("_x000D_", "")


def _xlsx_rows(book: zipfile.ZipFile, member: str, strings: list[str]) -> Sheet:
    number = 0
    for row in _elements(book, member, "row"):
        number, column, cells = int(row.get("r", number + 1)), -1, {}
        for cell in row:
            letters = re.match("[A-Z]{0,3}", cell.get("r", ""))
            assert letters
            column = (sum((ord(x) - 64) * 26**n for n, x in enumerate(letters[0][::-1])) or column + 2) - 1
            parts = {local_name(part): part for part in cell}
            text = _xlsx_string(parts["is"]) if "is" in parts else (parts["v"].text or "") if "v" in parts else ""
            if text and cell.get("t") in ("s", "b"):  # The words "true" and "false" are stored as 1 and 0.
                text = (strings if cell.get("t") == "s" else ["false", "true"])[int(text)]
            if text.strip():
                cells[column] = text
        if cells:
            yield range(number, number + 1), cells


def _ods(book: zipfile.ZipFile) -> Iterator[tuple[str, Sheet]]:
    rows: list[tuple[range, dict[int, str]]] = []
    number = 1
    for element in _elements(book, "content.xml", "table-row", "table"):
        if local_name(element) == "table":
            yield attribute(element, "name"), iter(rows)
            rows, number = [], 1
            continue
        repeats = max(1, int(attribute(element, "number-rows-repeated", "1")))
        if cells := _ods_cells(element):
            rows.append((range(number, number + repeats), cells))
        number += repeats


def _ods_cells(row: Element) -> dict[int, str]:
    cells: dict[int, str] = {}
    column = 0
    for cell in row:
        repeats = max(1, int(attribute(cell, "number-columns-repeated", "1")))
        # A number's text is rounded for display, so its value is taken. Comments are not paragraphs of the cell.
        text = attribute(cell, "value") or "\n".join(_ods_text(part) for part in cell if local_name(part) == "p")
        if text.strip():
            check_limit(column + repeats, MAX_SHEET_COLUMNS, "columns", "A row of the spreadsheet")
            cells |= dict.fromkeys(range(column, column + repeats), text)
        column += repeats
    return cells


def _ods_text(element: Element) -> str:
    if local_name(element) in ("s", "tab", "line-break"):
        return "\n" if local_name(element) == "line-break" else " "
    return (element.text or "") + "".join(_ods_text(child) + (child.tail or "") for child in element)
