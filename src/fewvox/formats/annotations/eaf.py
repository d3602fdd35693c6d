"""ELAN's annotation format. Times here are the recording's, with the file's media offset added."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, ParseError, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from fewvox.errors import InputError, LimitError
from fewvox.files import read_bytes
from fewvox.formats.annotations.eaf_links import file_names
from fewvox.formats.annotations.eaf_times import fill_chains, share_parents, spread_evenly
from fewvox.formats.records import MAX_SECONDS, Annotation, Interval, Tier

MAX_DEPTH = 32

# The date is required. A fixed one keeps the output the same from run to run.
_BLANK = b"""<ANNOTATION_DOCUMENT xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd"
 AUTHOR="fewvox" DATE="1970-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0">
<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds"/><TIME_ORDER/></ANNOTATION_DOCUMENT>"""


@dataclass(frozen=True)
class Eaf:
    """An ELAN document, with its XML kept whole."""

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
        return [name for media in self.header.iter("MEDIA_DESCRIPTOR") for name in file_names(media)]

    def annotation(self, audio: Path) -> Annotation:
        """Every tier, with dependent annotations timed by their parents."""
        try:
            tiers = tuple(self._tiers(self.offset(audio)))
        except (KeyError, ValueError) as error:
            cause = f"it lacks or misuses {error}" if isinstance(error, KeyError) else str(error)
            raise InputError(f"{self.name} is damaged: {cause}. Save it again from ELAN.") from error
        return Annotation(tiers)

    def render(self) -> str:
        indent(self.root, "    ")
        return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(self.root, "unicode") + "\n"

    def offset(self, audio: Path) -> int:
        """The milliseconds of `audio` that come before the file's time zero."""
        media = sorted(
            self.header.iter("MEDIA_DESCRIPTOR"),
            key=lambda m: (
                audio.name not in file_names(m),
                audio.stem not in (PurePosixPath(n).stem for n in file_names(m)),
            ),
        )
        return _milliseconds(media[0].get("TIME_ORIGIN", "0")) if media else 0

    def spans(self, offset: int) -> tuple[dict[str, tuple[float, float]], set[float]]:
        """Each annotation's start and end in milliseconds, by its id, and the times among those that are guesses."""
        elements = self.root.findall("TIER")
        parents = {element.attrib["TIER_ID"]: element.get("PARENT_REF", "") for element in elements}
        given = {slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in self.order.iter("TIME_SLOT")}
        times = {slot: float(_milliseconds(value) + offset) for slot, value in given.items() if value is not None}
        fixed, fallback = dict(times), spread_evenly(list(given), times)
        spans: dict[str, tuple[float, float]] = {}
        guessed: set[float] = set()
        for element in sorted(elements, key=lambda element: depth(element.attrib["TIER_ID"], parents)):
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
        return spans, guessed

    def _tiers(self, offset: int) -> Iterator[Tier]:
        spans, guessed = self.spans(offset)
        for element in self.root.iterfind("TIER"):
            timed = [(spans[e.attrib["ANNOTATION_ID"]], e) for e in element.iterfind("ANNOTATION/*")]
            timed.sort(key=lambda pair: pair[0])
            intervals = tuple(Interval(a / 1000, b / 1000, e.findtext("ANNOTATION_VALUE", "")) for (a, b), e in timed)
            name, loose = element.attrib["TIER_ID"], frozenset(b / 1000 for (_, b), _ in timed if b in guessed)
            yield Tier(name, intervals, False, element.get("PARENT_REF", ""), element.get("PARTICIPANT", ""), loose)


def _milliseconds(text: str) -> int:
    if not re.fullmatch(r"\s*-?[0-9]{1,12}\s*", text) or abs(int(text)) > MAX_SECONDS * 1000:
        raise ValueError(f"'{text[:30]}' is not a time in milliseconds")
    return int(text)


def depth(tier: str, parents: Mapping[str, str]) -> int:
    """How many ancestors a tier has."""
    for count in range(MAX_DEPTH):
        if not (tier := parents[tier]):
            return count
    raise ValueError(f"its tiers depend on each other in a circle, or more than {MAX_DEPTH} deep")
