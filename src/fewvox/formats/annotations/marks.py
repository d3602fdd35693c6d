"""The marks that tell a model's draft from text that a person has corrected.

Beside each drafted utterance, a tier of ours holds its confidence and a checksum of its text, as in `87% #3fa9c1`. The
utterance is a draft for as long as it has that text. The mark is an ordinary label, so it outlasts any editor or copy.
"""

import hashlib
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fewvox import outputs
from fewvox.errors import InputError
from fewvox.files import read_bytes
from fewvox.formats.annotations.stretches import within
from fewvox.formats.records import Interval, Tier

SPEECH = "speech"
"""The tier of utterances, where the user has none."""

_ENDINGS = " - fewvox draft", " - fewvox words", " - fewvox confidence"
_CHECKSUM = re.compile(r"#([0-9a-f]{6})")
_CODES = "utf-8", "utf-16-le", "utf-16-be"
_IN_TIERS = re.compile(b"|".join(re.escape(ending.encode(code)) for ending in _ENDINGS for code in _CODES))
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_SIGNS = {".eaf": _IN_TIERS, ".textgrid": _IN_TIERS, ".json": re.compile(rb'"draft": ?"(\d+% )?#[0-9a-f]{6}')}


def draft_tiers(name: str) -> tuple[str, ...]:
    """The tiers that go with a tier of utterances: its marks, its words, and the confidence of each word."""
    return tuple(name + ending for ending in _ENDINGS)


def is_draft_tier(name: str) -> bool:
    return name.endswith(_ENDINGS)


def drafted_tiers(tiers: Iterable[Tier]) -> dict[str, Tier]:
    """The tiers of marks, by the name of the tier that each was written for."""
    return {tier.name.removesuffix(_ENDINGS[0]): tier for tier in tiers if tier.name.endswith(_ENDINGS[0])}


def draft_record(path: Path) -> dict[str, Any]:
    """What `transcribe` noted when it wrote this file. Empty for any other file, and for a copy without its record."""
    payload = outputs.payload(path)
    return payload["draft"] if isinstance(payload, dict) and isinstance(payload.get("draft"), dict) else {}


def is_draft_file(path: Path) -> bool:
    """Whether `transcribe` wrote this file, or it has its tiers. Its text may have been corrected since."""
    if draft_record(path):
        return True
    with suppress(InputError):
        return bool((sign := _SIGNS.get(path.suffix.lower())) and sign.search(read_bytes(path)))
    return False


def checksum(text: str) -> str:
    """Editors may trim a label, curl its quotes, or store its accents in another Unicode form. None is a correction."""
    plain = unicodedata.normalize("NFC", " ".join(text.split())).translate(_STRAIGHT_QUOTES)
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:6]


def mark(text: str, confidence: float | None = None) -> str:
    return ("" if confidence is None else f"{confidence:.0%} ") + f"#{checksum(text)}"


def checksums(marks: Iterable[Interval]) -> list[str]:
    """A mark in which the user has typed `ok` has none. One that was joined to the next has several."""
    return [found for each in marks if "ok" not in each.label.lower() for found in _CHECKSUM.findall(each.label)]


def untouched(lines: Sequence[Interval], marks: Sequence[Interval]) -> dict[Interval, tuple[Interval, ...]]:
    """The lines of a tier that still have their drafted text, each with its marks. Both come in order of time.

    Moving a boundary, joining two drafts or dividing one corrects no text.
    """
    lines, marks = tuple(lines), tuple(each for each in marks if checksums([each]))
    found: dict[Interval, tuple[Interval, ...]] = {}
    for each in marks:
        parts = within(lines, each.start, each.end)
        if len(parts) > 1 and _consists_of(" ".join(part.label for part in parts), checksums([each])):
            found |= dict.fromkeys(parts, (each,))
    for line in lines:
        first = bisect_right(marks, line.start, key=lambda each: each.end)
        near = marks[first : bisect_left(marks, line.end, key=lambda each: each.start)]
        for own in within(marks, line.start, line.end), *((each,) for each in near):
            if own and _consists_of(line.label, checksums(own)):
                found[line] = own
                break
    return found


def _consists_of(text: str, wanted: Sequence[str]) -> bool:
    """Whether the text is pieces with these checksums, in a row. Praat puts no space between labels that it joins."""
    for piece in wanted[:-1]:
        if (cut := next((at for at in range(1, len(text)) if checksum(text[:at]) == piece), None)) is None:
            return False
        text = text[cut:]
    return checksum(text) == wanted[-1]
