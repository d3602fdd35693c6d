"""A three-way merge of the user's own tiers: the corpus as it was, the corpus as it is, and an edited output."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from fewvox.formats.annotations.provenance import Version
from fewvox.formats.annotations.stretches import overlaps, spans_of, unmatched
from fewvox.formats.annotations.tiers import by_unique_name, labelled
from fewvox.formats.records import Interval, Tier
from fewvox.text.tokens import word_keys


@dataclass(frozen=True)
class Source:
    """What the corpus has for a recording."""

    tiers: Mapping[str, Tier]
    """By `by_unique_name`."""
    transcripts: Mapping[str, str]
    """For each transcript tier, the NAME of its word and phone tiers."""
    modified: int
    is_elan: bool


@dataclass(frozen=True)
class Merged:
    tiers: dict[str, Tier]
    conflicts: tuple[str, ...]
    """Tiers of which the corpus and the output changed the same interval."""
    edits: dict[str, list[Interval]]
    """The output's intervals that the corpus is not known to have had."""


def merge(current: Mapping[str, Tier], source: Source, output: Version, *, skip: Collection[str] = ()) -> Merged:
    """`current`, with the edits that were made in `output` to tiers other than those to `skip`.

    current: the source's tiers, perhaps with the edits of another output. Where the corpus has changed the same
    interval, it wins in a transcript tier. Elsewhere the output wins, so that both versions still exist.
    """
    theirs = {key: tier for key, tier in by_unique_name(output.annotation.tiers).items() if key not in skip}
    recorded = output.record.source if output.record else {}
    tiers, conflicts, edits = {}, [], {}
    for key in (key for key in {**current, **theirs} if key not in skip):
        is_transcript = key in source.transcripts
        now = _comparable(source.tiers.get(key), source, output)
        base = _comparable(replace(theirs.get(key) or current[key], intervals=recorded.get(key, ())), source, output)
        edited = _comparable(theirs.get(key), source, output)
        edits[key] = unmatched(edited, base + now)
        if key not in theirs:
            if key not in recorded or is_transcript or _differ(now, base):
                tiers[key] = current[key]
        elif key not in current:
            if key not in recorded or _differ(edited, base) or any(tier.parent == key for tier in theirs.values()):
                tiers[key] = theirs[key]
        else:
            if key not in recorded:
                base = _likely_base(now, edited, source, output, key)
            added, removed = unmatched(edited, base), unmatched(base, edited)
            changed = spans_of(unmatched(now, base) + unmatched(base, now))
            clashing = [i for i in unmatched(added, now) if overlaps(changed, i.start, i.end)]
            conflicts += [key] * bool(clashing)
            if is_transcript:
                lost = spans_of(clashing)
                added, removed = (
                    [i for i in own if not overlaps(changed, i.start, i.end) and not overlaps(lost, i.start, i.end)]
                    for own in (added, removed)
                )
            if not changed and not is_transcript and source.is_elan == (output.path.suffix == ".eaf"):
                tiers[key] = theirs[key]  # Whole, so that boundaries with no label stay too.
            else:
                tiers[key] = _edited(current[key], added, removed, source)
    return Merged(tiers, tuple(conflicts), edits)


def _comparable(tier: Tier | None, source: Source, output: Version) -> list[Interval]:
    """A tier's intervals as the output's format has them. An empty label counts only between ELAN files."""
    if tier is None:
        return []
    if output.path.suffix != ".eaf":
        return list(labelled(tier).intervals)
    intervals = (tier if source.is_elan else labelled(tier)).intervals
    return [replace(i, end=i.start + 1e-3) if i.end == i.start else i for i in intervals]


def _differ(a: Sequence[Interval], b: Sequence[Interval]) -> bool:
    return bool(unmatched(a, b) or unmatched(b, a))


def _edited(tier: Tier, added: Sequence[Interval], removed: Sequence[Interval], source: Source) -> Tier:
    if not added and not removed:
        return tier
    taken = spans_of(added)
    rest = unmatched((tier if source.is_elan else labelled(tier)).intervals, removed)
    intervals = [*added, *(i for i in rest if not overlaps(taken, i.start, i.end))]
    return replace(tier, intervals=tuple(sorted(intervals, key=lambda i: (i.start, i.end))))


def _likely_base(
    now: list[Interval], edited: list[Interval], source: Source, output: Version, key: str
) -> list[Interval]:
    """What a tier was when an output with no record was written, judged by the two versions that there are now.

    A line of transcript was there if the words under it spell it. In other tiers, the newer file is taken to have
    changed an interval. What only one file has, it has added.
    """
    only_output, only_source = unmatched(edited, now), unmatched(now, edited)
    if key in source.transcripts:
        name = source.transcripts[key]
        old = [
            line
            for line in only_output
            if word_keys(line.label)
            == word_keys(" ".join(w.label for w in output.holds(name, line.start, line.end).words))
        ]
    else:
        rivals = spans_of(only_source) if source.modified > output.modified else ()
        old = [i for i in only_output if overlaps(rivals, i.start, i.end)]
    new = spans_of(set(only_output) - set(old))
    shared = unmatched(edited, only_output)
    return [*shared, *old, *(i for i in only_source if overlaps(new, i.start, i.end))]
