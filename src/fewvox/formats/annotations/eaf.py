"""ELAN's annotation format. Times here are the recording's, with the file's media offset added."""

import itertools
import mimetypes
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from fewvox.errors import InputError, LimitError
from fewvox.files import read_bytes
from fewvox.formats.annotations.eaf_times import fill_chains, share_parents, spread_evenly
from fewvox.formats.records import MAX_SECONDS, Annotation, Interval, Tier

MAX_DEPTH = 32

_SEALS = "fewvox:seals"
_TYPE = "fewvox"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# The date is required. A fixed one keeps the output the same from run to run.
_BLANK = b"""<ANNOTATION_DOCUMENT xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd"
 AUTHOR="fewvox" DATE="1970-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0">
<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds"/><TIME_ORDER/></ANNOTATION_DOCUMENT>"""


@dataclass(frozen=True)
class Eaf:
    """An ELAN document. Changes touch only what they must, so vocabularies, links and the rest survive."""

    root: Element
    header: Element
    order: Element
    name: str

    @classmethod
    def parse(cls, data: bytes, name: str = "The ELAN file") -> "Eaf":
        try:
            root = fromstring(data, forbid_dtd=True)
        except DefusedXmlException as error:
            raise InputError(f"{name} has a DOCTYPE, which is never read. Remove it, or save it from ELAN.") from error
        except (ParseError, ValueError, LookupError) as error:
            raise InputError(f"{name} is not well-formed XML ({error}). Save it again from ELAN.") from error
        header, order = root.find("HEADER"), root.find("TIME_ORDER")
        if root.tag != "ANNOTATION_DOCUMENT" or header is None or order is None:
            raise InputError(f"{name} is not an ELAN file. Save it again from ELAN.")
        if header.get("TIME_UNITS", "milliseconds") != "milliseconds":
            raise InputError(f"{name} does not count time in milliseconds. Save it again from ELAN.")
        level = [root]
        for _ in range(MAX_DEPTH):
            level = [child for element in level for child in element]
        if level:
            raise LimitError(f"{name} nests elements more than {MAX_DEPTH} deep. Save it again from ELAN.")
        return cls(root, header, order, name)

    @classmethod
    def read(cls, path: Path) -> "Eaf":
        return cls.parse(read_bytes(path), str(path))

    @classmethod
    def blank(cls) -> "Eaf":
        return cls.parse(_BLANK)

    def media_names(self) -> list[str]:
        """The file names of the linked media. Their URLs are never opened."""
        return [_file_name(media) for media in self.header.iter("MEDIA_DESCRIPTOR")]

    def annotation(self, audio: Path) -> Annotation:
        """Every tier, with dependent annotations timed by their parents."""
        try:
            tiers = tuple(self._tiers(self._offset(audio)))
        except (KeyError, ValueError) as error:
            cause = f"it lacks or misuses {error}" if isinstance(error, KeyError) else str(error)
            raise InputError(f"{self.name} is damaged: {cause}. Save it again from ELAN.") from error
        seals = (entry.text or "" for entry in self.header.iter("PROPERTY") if entry.get("NAME") == _SEALS)
        return Annotation(tiers, seals=frozenset(" ".join(seals).split()))

    def link(self, audio: Path, old_folder: Path, new_folder: Path) -> None:
        """Point at `audio`, and keep relative links true, for a file that moves from one folder to another."""
        for media in self.header:
            for key in {"RELATIVE_MEDIA_URL", "RELATIVE_LINK_URL"} & media.attrib.keys():
                if ":" not in media.attrib[key]:
                    media.set(key, _relative(old_folder / unquote(media.attrib[key]), new_folder))
        if self.header.find("MEDIA_DESCRIPTOR") is None:
            kind = "audio/x-wav" if audio.suffix.lower() == ".wav" else mimetypes.guess_type(audio.name)[0]
            links = {"MEDIA_URL": audio.absolute().as_uri(), "RELATIVE_MEDIA_URL": _relative(audio, new_folder)}
            self.header.insert(0, Element("MEDIA_DESCRIPTOR", links, MIME_TYPE=kind or "audio/*"))

    def put(self, tiers: Iterable[Tier], seals: Iterable[str], audio: Path) -> None:
        """Give each of `tiers` these annotations, making the tier if it is new."""
        offset = self._offset(audio)
        taken = {value for element in self.root.iter() for key, value in element.items() if key.endswith("_ID")}
        slot_ids, annotation_ids = _fresh_ids("ts", taken), _fresh_ids("a", taken)
        referred = {element.get("ANNOTATION_REF") for element in self.root.iter("REF_ANNOTATION")}
        used_before = self._used_slots()
        present = {tier.name: tier for tier in self.annotation(audio).tiers}
        times = {slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE", -1)) for slot in self.order.iter("TIME_SLOT")}
        for tier in tiers:
            wanted = _entries(tier, offset)
            if tier.name in present and wanted == _entries(present[tier.name], offset):
                continue
            element = self._tier_element(tier)
            # Annotations that stay keep their ids, to which dependent tiers refer.
            old = {}
            for wrapper in element.findall("ANNOTATION[ALIGNABLE_ANNOTATION]"):
                start, end = (times.get(wrapper[0].get(f"TIME_SLOT_REF{n}"), -1) for n in (1, 2))
                old[start, end, wrapper[0].findtext("ANNOTATION_VALUE", "")] = wrapper
            kept = [old.pop(entry, None) for entry in wanted]
            if element.get("PARENT_REF") or referred & {wrapper[0].get("ANNOTATION_ID") for wrapper in old.values()}:
                raise InputError(
                    f"In {self.name}, the tier '{tier.name}' is tied to other tiers, so it cannot change. Rename it."
                )
            element[:] = []
            for (start, end, label), same in zip(wanted, kept, strict=True):
                if same is not None:
                    element.append(same)
                    continue
                added = SubElement(SubElement(element, "ANNOTATION"), "ALIGNABLE_ANNOTATION")
                added.set("ANNOTATION_ID", next(annotation_ids))
                for key, time in ("TIME_SLOT_REF1", start), ("TIME_SLOT_REF2", end):
                    added.set(key, next(slot_ids))
                    SubElement(self.order, "TIME_SLOT", TIME_SLOT_ID=added.attrib[key], TIME_VALUE=str(time))
                SubElement(added, "ANNOTATION_VALUE").text = label
        self._tidy_slots(used_before - self._used_slots())
        self._set_property(_SEALS, " ".join(sorted(seals)))
        self._set_property("lastUsedAnnotationId", str(int(next(annotation_ids)[1:]) - 1))

    def render(self) -> str:
        indent(self.root, "    ")
        return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(self.root, "unicode") + "\n"

    def _offset(self, audio: Path) -> int:
        """The milliseconds of `audio` that come before the file's time zero."""
        media = sorted(
            self.header.iter("MEDIA_DESCRIPTOR"),
            key=lambda m: (_file_name(m) != audio.name, PurePosixPath(_file_name(m)).stem != audio.stem),
        )
        return _milliseconds(media[0].get("TIME_ORIGIN", "0")) if media else 0

    def _tiers(self, offset: int) -> Iterator[Tier]:
        elements = self.root.findall("TIER")
        parents = {element.attrib["TIER_ID"]: element.get("PARENT_REF", "") for element in elements}
        given = {slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in self.order.iter("TIME_SLOT")}
        times = {slot: float(_milliseconds(value) + offset) for slot, value in given.items() if value is not None}
        fixed, fallback = dict(times), spread_evenly(list(given), times)
        spans: dict[str, tuple[float, float]] = {}
        guessed: set[float] = set()
        for element in sorted(elements, key=lambda element: _depth(element.attrib["TIER_ID"], parents)):
            aligned = element.findall("ANNOTATION/ALIGNABLE_ANNOTATION")
            links = [(e.attrib["TIME_SLOT_REF1"], e.attrib["TIME_SLOT_REF2"]) for e in aligned]
            fill_chains(links, times)
            for annotation, slots in zip(aligned, links, strict=True):
                start, end = (times.setdefault(slot, fallback[slot]) for slot in slots)
                if end < start and all(slot in fixed for slot in slots):
                    raise ValueError(f"the annotation {annotation.attrib['ANNOTATION_ID']} ends before it starts")
                spans[annotation.attrib["ANNOTATION_ID"]] = start, max(start, end)
                guessed.update(times[slot] for slot in slots if slot not in fixed)
            guessed.update(share_parents(element.findall("ANNOTATION/REF_ANNOTATION"), spans))
        for element in elements:
            timed = [(spans[e.attrib["ANNOTATION_ID"]], e) for e in element.iterfind("ANNOTATION/*")]
            timed.sort(key=lambda pair: pair[0])
            intervals = tuple(Interval(a / 1000, b / 1000, e.findtext("ANNOTATION_VALUE", "")) for (a, b), e in timed)
            name, loose = element.attrib["TIER_ID"], frozenset(b / 1000 for (_, b), _ in timed if b in guessed)
            yield Tier(name, intervals, False, parents[name], element.get("PARTICIPANT", ""), loose)

    def _tier_element(self, tier: Tier) -> Element:
        name = _NOT_XML.sub("", tier.name)
        for element in self.root.iterfind("TIER"):
            if element.get("TIER_ID") == name:
                return element
        element = Element("TIER", LINGUISTIC_TYPE_REF=_TYPE, TIER_ID=name)
        if tier.speaker:
            element.set("PARTICIPANT", tier.speaker)
        # The schema wants the tiers after the time slots, and the types after the tiers.
        place = 1 + max(index for index, child in enumerate(self.root) if child.tag in ("TIME_ORDER", "TIER"))
        self.root.insert(place, element)
        if self.root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{_TYPE}']") is None:
            kind = Element("LINGUISTIC_TYPE", GRAPHIC_REFERENCES="false", LINGUISTIC_TYPE_ID=_TYPE)
            kind.set("TIME_ALIGNABLE", "true")
            self.root.insert(place + 1, kind)
        return element

    def _used_slots(self) -> set[str | None]:
        return {e.get(f"TIME_SLOT_REF{n}") for e in self.root.iter("ALIGNABLE_ANNOTATION") for n in (1, 2)}

    def _tidy_slots(self, freed: set[str | None]) -> None:
        """Put the slots in order of time, each unset one staying right after the slot that it followed."""
        keyed, time = [], 0
        for slot in self.order:
            time = int(slot.get("TIME_VALUE", time))
            if slot.get("TIME_SLOT_ID") not in freed:
                keyed.append((time, slot))
        self.order[:] = [slot for _, slot in sorted(keyed, key=lambda pair: pair[0])]

    def _set_property(self, name: str, value: str) -> None:
        entry = self.header.find(f"PROPERTY[@NAME='{name}']")
        (SubElement(self.header, "PROPERTY", NAME=name) if entry is None else entry).text = value


def _entries(tier: Tier, offset: int) -> list[tuple[int, int, str]]:
    """Labelled intervals in the file's own milliseconds. ELAN has no points, so each lasts at least one."""
    spans = ((max(0, round(i.start * 1000) - offset), round(i.end * 1000) - offset, i.label) for i in tier.intervals)
    return [(start, max(start + 1, end), _NOT_XML.sub("", label)) for start, end, label in spans if label.strip()]


def _milliseconds(text: str) -> int:
    if not re.fullmatch(r"\s*-?[0-9]{1,12}\s*", text) or abs(int(text)) > MAX_SECONDS * 1000:
        raise ValueError(f"'{text[:30]}' is not a time in milliseconds")
    return int(text)


def _file_name(media: Element) -> str:
    return re.split(r"[/\\]", unquote(media.get("RELATIVE_MEDIA_URL") or media.get("MEDIA_URL", "")))[-1]


def _relative(path: Path, folder: Path) -> str:
    if path.absolute().anchor != folder.absolute().anchor:  # On Windows, no relative path leads to another drive.
        return path.absolute().as_uri()
    relative = quote(os.fsencode(Path(os.path.relpath(path, folder)).as_posix()))
    return relative if relative.startswith("../") else f"./{relative}"


def _fresh_ids(prefix: str, taken: set[str]) -> Iterator[str]:
    numbers = (int(match[1]) for name in taken if (match := re.fullmatch(prefix + "([0-9]{1,18})", name)))
    return (f"{prefix}{number}" for number in itertools.count(max(numbers, default=0) + 1))


def _depth(tier: str, parents: Mapping[str, str]) -> int:
    for depth in range(MAX_DEPTH):
        if not (tier := parents[tier]):
            return depth
    raise ValueError(f"its tiers depend on each other in a circle, or more than {MAX_DEPTH} deep")
