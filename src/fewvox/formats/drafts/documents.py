"""A recording's ELAN or Praat file, opened for drafting: the user's work stays, and untouched drafts are emptied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from fewvox.formats.annotations.alignment_json import from_json_rows, json_rows
from fewvox.formats.annotations.marks import (
    checksum,
    checksums,
    draft_record,
    draft_tiers,
    drafted_tiers,
    is_draft_file,
    is_draft_tier,
    untouched,
)
from fewvox.formats.annotations.stretches import overlaps, spans_of, unmatched, within
from fewvox.formats.annotations.tiers import by_unique_name, labelled, other_tiers, read_annotation
from fewvox.formats.records import Annotation, Interval, Tier


class Segment(NamedTuple):
    """A place for an utterance."""

    tier: str
    start: float
    end: float


@dataclass(frozen=True)
class Document:
    path: Path | None = None
    annotation: Annotation = field(default_factory=Annotation)
    """No two of its tiers have one name."""
    names: tuple[str, ...] = ()
    """The names of those tiers in the file."""
    emptied: frozenset[Segment] = frozenset()
    """Where the untouched drafts were."""
    notes: tuple[str, ...] = ()
    is_draft: bool = False
    """Whether it has been drafted before."""

    @property
    def is_elan(self) -> bool:
        return self.path is not None and self.path.suffix.lower() == ".eaf"

    @property
    def tiers(self) -> dict[str, Tier]:
        return {tier.name: tier for tier in self.annotation.tiers}

    @classmethod
    def read(cls, path: Path, sound: Path, encoding: str) -> Self:
        is_draft = is_draft_file(path)
        found = read_annotation(path, sound, "utf-8" if is_draft else encoding)
        tiers = {key: replace(tier, name=key) for key, tier in by_unique_name(found.tiers).items()}
        written = from_rows(draft_record(path).get("words"))
        emptied, held, candidates = set[Segment](), 0, other_tiers(Annotation(tuple(tiers.values())))
        for name, marks in drafted_tiers(tiers.values()).items():
            spent, edited = set[Interval](), _edited(name, tiers, written.get(name))
            # The user may have renamed the tier, or moved an utterance to another speaker's.
            for key in [tier.name for tier in candidates if tier.name == name or not tier.parent]:
                tier = tiers[key]
                lines = untouched(labelled(tier).intervals, marks.intervals)
                blank = {line: replace(line, label="") for line, own in lines.items() if edited.isdisjoint(own)}
                held += len(lines) - len(blank)
                spent.update(each for line in blank for each in lines[line])
                emptied.update(Segment(key, line.start, line.end) for line in blank)
                tiers[key] = replace(tier, intervals=tuple(blank.get(line, line) for line in tier.intervals))
            for key in tiers.keys() & draft_tiers(name):
                gone = {i for each in spent for i in within(tiers[key].intervals, each.start, each.end)}
                tiers[key] = labelled(replace(tiers[key], intervals=_without(tiers[key].intervals, gone)))
        note = f"{held} of its drafts were left as they are, since you have worked on their words. Correct their text."
        names = tuple(tier.name for tier in found.tiers)
        annotation = replace(found, tiers=tuple(tiers.values()))
        return cls(path, annotation, names, frozenset(emptied), (note,) * bool(held), is_draft)

    def following(self, source: "Document", before: Mapping[str, Sequence[Interval]]) -> Self:
        """This copy of `source` with the changes made there since it held `before`. Text that was typed here wins."""
        tiers, notes = self.tiers, list(self.notes)
        for key, tier in source.tiers.items():
            if key in before and key not in tiers:  # It was deleted or renamed here.
                continue
            then, own = before.get(key, ()), tiers.get(key, replace(tier, intervals=())).intervals
            removed = [i for i in unmatched(then, tier.intervals) if i.label.strip()]
            own = tuple(unmatched(own, removed))
            typed = spans_of(i for i in own if i.label.strip())
            drafted = spans_of(Interval(*segment[1:], "") for segment in self.emptied if segment.tier == key)
            added = []
            for new in unmatched(unmatched(tier.intervals, then), own):
                if not overlaps(typed, new.start, new.end):
                    is_segment = source.is_elan == self.is_elan and not overlaps(drafted, new.start, new.end)
                    added += [new] if new.label.strip() or is_segment else []
                elif new.label.strip() and not is_draft_tier(key):
                    notes.append(f"At {new.start:.2f} s, '{key}' differs from {source.path}, and keeps its own text.")
            taken = spans_of(added)
            kept = (i for i in own if i.label.strip() or not overlaps(taken, i.start, i.end))
            tiers[key] = replace(tiers.get(key, tier), intervals=in_order([*kept, *added]))
        return replace(self, annotation=replace(self.annotation, tiers=tuple(tiers.values())), notes=tuple(notes))


def _edited(name: str, tiers: Mapping[str, Tier], written: Sequence[Interval] | None) -> set[Interval]:
    """The marks under which someone has changed the words or hung annotations, which a new draft would lose."""
    marks, words, _ = ours = draft_tiers(name)
    now = labelled(tiers[words]).intervals if words in tiers else ()
    hung = [i for t in tiers.values() if t.parent in ours and t.name not in ours for i in t.intervals]
    changed = spans_of([*hung, *(() if written is None else unmatched(now, written))])
    edited = set()
    for each in labelled(tiers[marks]).intervals:
        text = " ".join(word.label for word in within(now, each.start, each.end))
        if overlaps(changed, each.start, each.end) or (text and [checksum(text)] != checksums([each])):
            edited.add(each)
    return edited


def _without(intervals: Sequence[Interval], gone: set[Interval]) -> tuple[Interval, ...]:
    return tuple(interval for interval in intervals if interval not in gone)


def in_order(intervals: Sequence[Interval]) -> tuple[Interval, ...]:
    return tuple(sorted(intervals, key=lambda interval: (interval.start, interval.end)))


def to_rows(tiers: Mapping[str, Sequence[Interval]]) -> dict[str, Any]:
    """Tiers as JSON data, for a file's record."""
    return {name: json_rows(intervals) for name, intervals in tiers.items()}


def from_rows(data: Any) -> dict[str, tuple[Interval, ...]]:
    """The reverse of `to_rows`. Damaged data counts as none."""
    try:
        return {name: from_json_rows(rows) for name, rows in data.items()}
    except (AttributeError, TypeError, ValueError):
        return {}
