"""The text of a Word document, as it reads with its tracked changes accepted."""

import logging
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from fewvox.errors import InputError
from fewvox.text.limits import check_limit
from fewvox.text.spreadsheets import DAMAGE, attribute, local_name

MAX_XML_BYTES = 64 * 2**20

_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting, deleted and moved text, reading hints, and what floats beside the text.
_NOT_TEXT = {"pPr", "rPr", "del", "moveFrom", "rt", "drawing", "pict", "AlternateContent"}
# Word keeps these names in English in every language.
_HEADING = re.compile(r"(?i)(?:sub)?title|heading \d")


def read_docx(path: Path) -> str:
    """A line for each paragraph and each row of a table, whose cells are parted by tabs. Headings are left out."""
    try:
        with zipfile.ZipFile(path) as package:
            links = _xml(package, "_rels/.rels", path)
            main = next(link for link in links if link.get("Type", "").endswith("/officeDocument"))
            document = _xml(package, main.get("Target", "").lstrip("/"), path)
            styles = _xml(package, "word/styles.xml", path) if "word/styles.xml" in package.namelist() else ()
        if local_name(document) != "document":
            raise ValueError("another kind of office document")
        headings = {attribute(style, "styleId") for style in styles if _HEADING.fullmatch(_setting(style, "name"))}
        lines, left_out = list[str](), list[str]()
        for block in _blocks(document):
            text = _text(block)
            # A heading such as "Speaker 1:" is a label.
            is_heading = _setting(_child(block, "pPr"), "pStyle") in headings and not text.rstrip().endswith(":")
            (left_out if is_heading else lines).append(text)
    except InputError:
        raise
    except (*DAMAGE, StopIteration) as error:
        raise InputError(f"{path} is damaged, locked or not a Word document. Save it as .docx or .txt.") from error
    if titles := [" ".join(text.split()) for text in left_out if text.strip()]:
        message = "note: %s: Its headings, such as '%s', are not taken as speech."
        logging.getLogger("fewvox").warning(message, path, titles[0][:60])
    return "\n".join(lines)


def _xml(package: zipfile.ZipFile, member: str, path: Path) -> Element:
    check_limit(package.getinfo(member).file_size, MAX_XML_BYTES, "bytes of text once unpacked", path)
    return fromstring(package.read(member), forbid_dtd=True)


def _child(element: Element | None, name: str) -> Element | None:
    return next((child for child in (() if element is None else element) if local_name(child) == name), None)


def _setting(element: Element | None, name: str) -> str:
    """The value of a property: "true" if it is there without one, and empty if it is not there."""
    child = _child(element, name)
    return "" if child is None else attribute(child, "val", "true")


def _blocks(element: Element) -> Iterator[Element]:
    """The paragraphs and table rows in an element."""
    for child in element:
        if local_name(child) in ("p", "tr"):
            yield child
        elif local_name(child) not in _NOT_TEXT:
            yield from _blocks(child)


def _text(element: Element) -> str:
    name = local_name(element)
    if name in _NOT_TEXT or (name == "r" and _setting(_child(element, "rPr"), "vanish") in ("true", "1", "on")):
        return ""
    if name == "tr":
        return "\t".join(filter(None, (_text(cell).strip() for cell in element)))
    if name == "tc":
        return "\n".join(map(_text, _blocks(element)))
    return (element.text or "") if name == "t" else _CHARACTERS.get(name) or "".join(map(_text, element))
