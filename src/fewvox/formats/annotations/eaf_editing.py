"""Changing the tiers of an ELAN document. Only what must change is touched, so ids and vocabularies survive."""

import copy
import itertools
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from fewvox.formats.annotations.eaf import Eaf, depth
from fewvox.formats.records import Tier

_TYPE = "fewvox"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# The order that the schema wants. From the types on, these are definitions to which tiers refer.
_ORDER = ["LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE", "CONSTRAINT"]
_ORDER += ["CONTROLLED_VOCABULARY", "LEXICON_REF", "REF_LINK_SET", "EXTERNAL_REF"]
_DEFINITIONS = {
    "LINGUISTIC_TYPE": "LINGUISTIC_TYPE_ID",
    "LOCALE": "LANGUAGE_CODE",
    "LANGUAGE": "LANG_ID",
    "CONSTRAINT": "STEREOTYPE",
    "CONTROLLED_VOCABULARY": "CV_ID",
    "LEXICON_REF": "LEX_REF_ID",
    "EXTERNAL_REF": "EXT_REF_ID",
}


class _Row(NamedTuple):
    """An annotation, in the file's own milliseconds."""

    start: int
    end: int
    label: str
    element: Element | None = None
    is_new: bool = False


def set_tiers(document: Eaf, tiers: Sequence[Tier], audio: Path, source: Eaf | None = None) -> None:
    """Make the document hold exactly these tiers. A new one is defined as in `source`, if it is there.

    A dependent annotation whose parent is replaced moves to the annotation that now holds its middle. If there is none,
    it is left out.
    """
    root, wanted = document.root, {_NOT_XML.sub("", tier.name): tier for tier in tiers}
    editor = _Editor(document, audio)
    elements = {element.attrib["TIER_ID"]: element for element in root.findall("TIER")}
    for name in elements.keys() - wanted.keys():
        root.remove(elements.pop(name))
    donated = {} if source is None else {e.attrib["TIER_ID"]: e for e in source.root.findall("TIER")}
    for name in (name for name in wanted if name not in elements):
        if source and name in donated and donated[name].get("PARENT_REF", name) in wanted:
            elements[name] = SubElement(root, "TIER", donated[name].attrib)
            _copy_definitions(source.root, root)
        else:
            elements[name] = define_tier(document, wanted[name])
    parents = {name: element.get("PARENT_REF", "") for name, element in elements.items()}
    for name in sorted(wanted, key=lambda name: depth(name, parents)):
        editor.fill(elements[name], wanted[name])
    editor.finish()
    root[:] = sorted(root, key=lambda child: _ORDER.index(child.tag) if child.tag in _ORDER else len(_ORDER))


def define_tier(document: Eaf, tier: Tier, kind: str = _TYPE, constraint: str = "") -> Element:
    """The element of this tier. If there is none, it is added, empty, with a type of this name and constraint."""
    root, name = document.root, _NOT_XML.sub("", tier.name)
    for element in root.iterfind("TIER"):
        if element.get("TIER_ID") == name:
            return element
    if root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{kind}']") is None:
        timed = "false" if constraint.startswith("Symbolic") else "true"
        own = {"GRAPHIC_REFERENCES": "false", "LINGUISTIC_TYPE_ID": kind, "TIME_ALIGNABLE": timed}
        SubElement(root, "LINGUISTIC_TYPE", own | ({"CONSTRAINTS": constraint} if constraint else {}))
    if constraint and root.find(f"CONSTRAINT[@STEREOTYPE='{constraint}']") is None:
        # The description is optional, but some readers need it.
        SubElement(root, "CONSTRAINT", DESCRIPTION=constraint.replace("_", " "), STEREOTYPE=constraint)
    optional = {"PARTICIPANT": tier.speaker, "PARENT_REF": _NOT_XML.sub("", tier.parent) if constraint else ""}
    given = {key: value for key, value in optional.items() if value}
    return SubElement(root, "TIER", {"LINGUISTIC_TYPE_REF": kind, "TIER_ID": name} | given)


def _copy_definitions(source: Element, root: Element) -> None:
    for tag, key in _DEFINITIONS.items():
        present = {element.get(key) for element in root.iterfind(tag)}
        root.extend(copy.deepcopy(element) for element in source.iterfind(tag) if element.get(key) not in present)


class _Editor:
    """Fills tiers with annotations, parents before their dependents."""

    def __init__(self, document: Eaf, audio: Path) -> None:
        self._document, self._offset = document, document.offset(audio)
        self._spans = document.spans(self._offset)[0]
        taken = {value for element in document.root.iter() for key, value in element.items() if key.endswith("_ID")}
        self._slot_ids, self._annotation_ids = _fresh_ids("ts", taken), _fresh_ids("a", taken)
        self._slots_before = self._used_slots()
        self._rows: dict[str, list[_Row]] = {}
        self._rewritten: set[str] = set()

    def fill(self, element: Element, tier: Tier) -> None:
        old = sorted(map(self._old_row, element.iterfind("ANNOTATION/*")), key=lambda row: row[:2])
        rows = [self._row(i.start * 1000, i.end * 1000, _NOT_XML.sub("", i.label)) for i in tier.intervals]
        parents = self._rows.get(element.get("PARENT_REF", ""))
        same = [row[:3] for row in rows] == [row[:3] for row in old]
        if same and element.get("PARENT_REF") not in self._rewritten:
            rows = old
        else:
            reusable = {row[:2]: row.element for row in old}
            rows = [row._replace(element=reusable.pop(row[:2], None)) for row in rows]
            if parents is None:
                rows = [self._placed(row, {}) for row in rows]
            else:
                rows = [row for family in _families(rows, parents) for row in self._family(element, *family)]
            element[:] = []
            for row in rows:
                assert row.element is not None
                SubElement(element, "ANNOTATION").append(row.element)
                row.element[:] = []
                SubElement(row.element, "ANNOTATION_VALUE").text = row.label
            self._rewritten.add(element.attrib["TIER_ID"])
        self._rows[element.attrib["TIER_ID"]] = rows

    def finish(self) -> None:
        """Put the slots in order of time, each unset one staying right after the slot that it followed."""
        order, header = self._document.order, self._document.header
        freed, keyed, time = self._slots_before - self._used_slots(), [], 0
        for slot in order:
            time = int(slot.get("TIME_VALUE", time))
            if slot.get("TIME_SLOT_ID") not in freed:
                keyed.append((time, slot))
        order[:] = [slot for _, slot in sorted(keyed, key=lambda pair: pair[0])]
        last = header.find("PROPERTY[@NAME='lastUsedAnnotationId']")
        last = SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId") if last is None else last
        last.text = str(int(next(self._annotation_ids)[1:]) - 1)

    def _row(self, start: float, end: float, label: str) -> _Row:
        """ELAN has no points, so each annotation lasts at least a millisecond."""
        first = max(0, round(round(start, 6)) - self._offset)
        return _Row(first, max(first + 1, round(round(end, 6)) - self._offset), label)

    def _old_row(self, element: Element) -> _Row:
        row = self._row(*self._spans[element.attrib["ANNOTATION_ID"]], element.findtext("ANNOTATION_VALUE", ""))
        return row._replace(element=element)

    def _placed(self, row: _Row, slots: dict[int, str]) -> _Row:
        """`row` with an annotation of its own. slots: those that it must share, by time; its new ones are added."""
        if row.element is not None:
            return row
        element = Element("ALIGNABLE_ANNOTATION", ANNOTATION_ID=next(self._annotation_ids))
        for key, time in ("TIME_SLOT_REF1", row.start), ("TIME_SLOT_REF2", row.end):
            if time not in slots:
                slots[time] = next(self._slot_ids)
                SubElement(self._document.order, "TIME_SLOT", TIME_SLOT_ID=slots[time], TIME_VALUE=str(time))
            element.set(key, slots[time])
        return row._replace(element=element, is_new=True)

    def _family(self, tier: Element, parent: _Row, rows: list[_Row]) -> list[_Row]:
        """The annotations under one parent, as the constraint of their tier allows them."""
        assert parent.element is not None
        types = self._document.root.iterfind("LINGUISTIC_TYPE")
        kinds = (t.get("CONSTRAINTS") for t in types if t.get("LINGUISTIC_TYPE_ID") == tier.get("LINGUISTIC_TYPE_REF"))
        constraint = next(kinds, None) or ""
        if constraint.startswith("Symbolic"):
            if constraint == "Symbolic_Association" and len(rows) > 1:
                rows = [rows[0]._replace(label=" ".join(row.label for row in rows))]
            return list(self._references(parent.element, rows))
        if constraint != "Time_Subdivision":
            inside = (_Row(max(r.start, parent.start), min(r.end, parent.end), r.label) for r in rows)
            return [self._placed(new if new[:2] != r[:2] else r, {}) for new, r in zip(inside, rows, strict=True)]
        edges = [parent.start, *(row.start for row in rows[1:]), parent.end]
        tiled = [_Row(*span, row.label) for span, row in zip(itertools.pairwise(edges), rows, strict=True)]
        if not parent.is_new and all(
            r.element is not None and r[:2] == t[:2] for r, t in zip(rows, tiled, strict=True)
        ):
            return rows
        slots = {
            parent.start: parent.element.attrib["TIME_SLOT_REF1"],
            parent.end: parent.element.attrib["TIME_SLOT_REF2"],
        }
        return [self._placed(row, slots) for row in tiled]

    def _references(self, parent: Element, rows: Sequence[_Row]) -> Iterator[_Row]:
        previous = None
        for row in rows:
            element = row.element
            if element is None:
                element = Element("REF_ANNOTATION", ANNOTATION_ID=next(self._annotation_ids))
            element.set("ANNOTATION_REF", parent.attrib["ANNOTATION_ID"])
            element.attrib.pop("PREVIOUS_ANNOTATION", None)
            if previous:
                element.set("PREVIOUS_ANNOTATION", previous)
            previous = element.attrib["ANNOTATION_ID"]
            yield row._replace(element=element)

    def _used_slots(self) -> set[str | None]:
        return {e.get(f"TIME_SLOT_REF{n}") for e in self._document.root.iter("ALIGNABLE_ANNOTATION") for n in (1, 2)}


def _families(rows: Sequence[_Row], parents: Sequence[_Row]) -> list[tuple[_Row, list[_Row]]]:
    """Each parent that holds the middle of some of `rows`, with those."""
    children = defaultdict(list)
    for row in rows:
        middle = (row.start + row.end) / 2
        index = bisect_right(parents, middle, key=lambda parent: parent.start) - 1
        if index >= 0 and middle <= parents[index].end:
            children[index].append(row)
    return [(parents[index], own) for index, own in children.items()]


def _fresh_ids(prefix: str, taken: set[str]) -> Iterator[str]:
    numbers = (int(match[1]) for name in taken if (match := re.fullmatch(prefix + "([0-9]{1,18})", name)))
    return (f"{prefix}{number}" for number in itertools.count(max(numbers, default=0) + 1))
