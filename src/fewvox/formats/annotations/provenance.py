"""The record of what fewvox wrote in an annotation file, and from which audio and transcript."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

from fewvox import audio, outputs
from fewvox.errors import InputError
from fewvox.formats.annotations.alignment_json import from_json_rows, json_rows, json_seconds
from fewvox.formats.annotations.marks import is_draft_file
from fewvox.formats.annotations.stretches import Stretch, overlaps, spans_of, union, within
from fewvox.formats.annotations.tiers import pairs, read_annotation
from fewvox.formats.records import Annotation, Interval, Span, Tier, tier_names

Origin: TypeAlias = Literal["fewvox", "corrected", "unknown"]
"""Where an utterance's words and phones came from: our own alignment, a person's edits to one, or anywhere else."""

# Converting to a lossy format pads a recording by less than this.
_SAME_LENGTH_SECONDS = 0.06


@dataclass(frozen=True)
class Entry:
    """The words and phones that were written for an utterance."""

    stretch: Stretch
    text: str
    """The transcript that they were written for."""
    origin: Origin
    edits: tuple[Span, ...]


@dataclass(frozen=True)
class Record:
    digest: str
    """Of the file as it was written."""
    audio_path: str
    """Relative to the annotation file."""
    audio_digest: str
    audio_seconds: float
    entries: Mapping[str, Sequence[Entry]]
    """In order of time, by the NAME in `NAME - words`."""
    source: Mapping[str, tuple[Interval, ...]]
    """The corpus's own tiers as they were, which is the base of a three-way merge."""
    merged: bool
    """Whether the file was built on an earlier one that someone may have edited."""
    superseded: frozenset[str]
    """Digests of the words and phones that the recording's other files held, which this file took into account."""
    generation: int
    """Higher than that of any other record of the recording at the time. Unlike a file's date, it survives copying."""

    def to_json(self) -> dict[str, Any]:
        entries = {
            name: [[json_rows(e.stretch.words), json_rows(e.stretch.phones), e.text, e.origin, e.edits] for e in own]
            for name, own in self.entries.items()
        }
        source = {name: json_rows(intervals) for name, intervals in self.source.items()}
        return vars(self) | {"entries": entries, "source": source, "superseded": sorted(self.superseded)}

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """The record of the annotation file at `path`. A damaged record counts as none."""

        def entry(words: Any, phones: Any, text: str, origin: Origin, edits: Any) -> Entry:
            if not isinstance(text, str) or origin not in get_args(Origin):
                raise ValueError("not an entry")
            spans = union((json_seconds(start), json_seconds(end)) for start, end in edits)
            return Entry(Stretch(from_json_rows(words), from_json_rows(phones)), text, origin, spans)

        with suppress(KeyError, TypeError, ValueError, AttributeError):
            data = outputs.payload(path)
            entries = {name: [entry(*row) for row in rows] for name, rows in data["entries"].items()}
            source = {name: from_json_rows(rows) for name, rows in data["source"].items()}
            plain = {"audio_seconds": json_seconds(data["audio_seconds"]), "superseded": frozenset(data["superseded"])}
            if all(type(data[field.name]) is field.type for field in fields(cls) if field.type in (str, int)):
                return cls(**data | plain | {"entries": entries, "source": source})
        return None

    def audio_change(self, sound: Path) -> Literal["", "samples", "length"]:
        """How `sound` differs from the recording that was aligned."""
        with suppress(OSError, InputError):  # Then reading it will fail too, and say why.
            if audio_digest(sound) != self.audio_digest:
                same = abs(audio.probe(sound).seconds - self.audio_seconds) < _SAME_LENGTH_SECONDS
                return "samples" if same else "length"
        return ""


@dataclass(frozen=True, eq=False)
class Version:
    """One of the files that annotate a recording, with its record if it has one."""

    path: Path
    annotation: Annotation
    record: Record | None

    @classmethod
    def read(cls, path: Path, sound: Path, encoding: str = "utf-8") -> Self:
        record = Record.read(path)
        return cls(path, read_annotation(path, sound, "utf-8" if record or is_draft_file(path) else encoding), record)

    @property
    def generation(self) -> int:
        return self.record.generation if self.record else 0

    @cached_property
    def is_as_written(self) -> bool:
        return self.record is not None and self.record.digest == outputs.digest(self.path)

    @property
    def may_hold_edits(self) -> bool:
        """Whether the file may hold more than fewvox would write from the corpus alone."""
        return not (self.record and self.is_as_written) or self.record.merged

    @cached_property
    def modified(self) -> int:
        return self.path.stat().st_mtime_ns

    @cached_property
    def pairs(self) -> dict[str, Stretch]:
        """The word and phone tiers. One whose partner was deleted still counts, if it has been edited."""
        found, names = pairs(self.annotation), {tier.name for tier in self.annotation.tiers}
        for name in self._recorded.keys() - found.keys():
            missing = (Tier(tier, ()) for tier in tier_names(name) if tier not in names)
            rest = pairs(Annotation((*self.annotation.tiers, *missing))).get(name, Stretch())
            if rest.unmatched(self._recorded[name][0]):
                found[name] = rest
        return found

    def holds(self, name: str, start: float, end: float | None) -> Stretch:
        """The words and phones that the file has now, in this span of the pair `name`."""
        return self.pairs.get(name, Stretch()).within(start, end)

    def recorded(self, name: str, start: float, end: float | None) -> Entry | None:
        """What was written in this span of the pair `name`, which may since have been cut into other utterances."""
        whole, owners = self._recorded.get(name, (Stretch(), {}))
        if not (stretch := whole.within(start, end)):
            return None
        entries = list({id(owners[i]): owners[i] for i in stretch.words + stretch.phones}.values())
        span = ((start, float("inf") if end is None else end),)
        edits = union(edit for entry in entries for edit in entry.edits if overlaps(span, *edit))
        origin: Origin = "corrected" if edits else "unknown" if any(e.origin != "fewvox" for e in entries) else "fewvox"
        return Entry(stretch, " ".join(entry.text for entry in entries), origin, edits)

    def has_dependents(self, name: str, stretch: Stretch) -> bool:
        """Whether an ELAN annotation, such as a gloss, hangs on one of these words or phones."""
        spans = spans_of(stretch.words + stretch.phones)
        tiers = (tier for tier in self.annotation.tiers if tier.parent in tier_names(name))
        return any(
            within(tier.intervals, *span) for tier in tiers if tier.name not in tier_names(name) for span in spans
        )

    @cached_property
    def _recorded(self) -> dict[str, tuple[Stretch, dict[Interval, Entry]]]:
        return {
            name: (
                Stretch.joined([entry.stretch for entry in entries]),
                {i: entry for entry in entries for i in entry.stretch.words + entry.stretch.phones},
            )
            for name, entries in (self.record.entries if self.record else {}).items()
        }


def audio_digest(sound: Path) -> str:
    status = sound.stat()
    return _digest(sound, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=8)
def _digest(sound: Path, _size: int, _modified: int) -> str:
    return outputs.digest(sound)


def recorded_audio(path: Path) -> Path | None:
    """The recording that the annotation file at `path` was aligned to, if it is still where it was."""
    record = Record.read(path)
    sound = record and Path(os.path.normpath(path.parent.resolve() / record.audio_path))
    return sound if sound and sound.is_file() else None
