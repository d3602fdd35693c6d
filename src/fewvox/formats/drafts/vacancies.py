"""Where a document wants text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

from fewvox.errors import InputError
from fewvox.formats.annotations.marks import SPEECH, draft_tiers, is_draft_tier
from fewvox.formats.annotations.stretches import overlaps, spans_of, union, within
from fewvox.formats.annotations.tiers import labelled
from fewvox.formats.annotations.transcripts import follows, id_tiers, speech_tiers
from fewvox.formats.drafts.documents import Document, Segment
from fewvox.formats.records import Interval, Span, Tier, Utterance


@dataclass(frozen=True)
class Vacancies:
    tiers: tuple[str, ...]
    """The tiers that hold speech, with any that `free_tier` would add."""
    free_tier: str
    """The tier for utterances that no segment marks."""
    segments: tuple[Segment, ...]
    """Each is to be filled."""
    gaps: tuple[Segment, ...]
    """Praat's empty intervals, of which only the sound can tell the segments from the pauses."""
    taken: tuple[Span, ...]
    """Speech that has its text or its segment, or whose draft the user has deleted."""
    is_unsegmented: bool
    """Whether all other speech is to be drafted too."""


def vacancies(document: Document, recording: Utterance, wanted: Sequence[str]) -> Vacancies:
    """wanted: the tiers to fill, by name or wildcard. For a recording with no document, the name of its tier."""
    tiers, ids = document.tiers, id_tiers(document.annotation.tiers)
    speech = speech_tiers(document.annotation, recording, wanted) if document.path else []
    named = wanted[0] if len(wanted) == 1 and not document.path and "*" not in wanted[0] else SPEECH
    free = speech[0].name if len(speech) == 1 and not speech[0].parent else named
    while free in tiers and (tiers[free] not in speech or tiers[free].parent):
        free += "+"
    # Praat gives a tier with no boundaries one empty interval.
    marked = [tier for tier in speech if document.is_elan or len(tier.intervals) > 1 or labelled(tier).intervals]
    empty = [segment for tier in marked for segment in _empty(tier, tiers)]
    if not speech:
        empty = [Segment(free, i.start, i.end) for tier in ids[:1] for i in _numbered(tier, document.is_elan)]
    if not wanted:
        _refuse_twins(marked, {segment.tier for segment in empty if segment not in document.emptied}, document)
    # An empty place that still has its mark or its words is a draft that the user has deleted.
    traces = {key: spans_of(labelled(tier).intervals) for key, tier in tiers.items() if is_draft_tier(key)}
    segments, gaps = sorted(document.emptied), []
    for segment in (segment for segment in empty if segment not in document.emptied):
        if speech and not document.is_elan:
            gaps.append(segment)
        elif not any(overlaps(traces.get(key, ()), *segment[1:]) for key in draft_tiers(segment.tier)):
            segments.append(segment)
    texts = [(line.start, line.end) for tier in speech for line in labelled(tier).intervals]
    taken = union([*texts, *(span for own in traces.values() for span in own), *(s[1:] for s in segments)])
    names = tuple(dict.fromkeys([*(tier.name for tier in speech), *(segment.tier for segment in segments), free]))
    return Vacancies(names, free, tuple(segments), tuple(gaps), taken, not (empty or document.is_draft))


def _numbered(tier: Tier, is_elan: bool) -> Sequence[Interval]:
    return (tier if is_elan else labelled(tier)).intervals


def _empty(tier: Tier, tiers: dict[str, Tier]) -> list[Segment]:
    """A tier's empty intervals, and those of its parent under which it has nothing."""
    parents = tiers[tier.parent].intervals if tier.parent in tiers else ()
    bare = (parent for parent in parents if not within(tier.intervals, parent.start, parent.end))
    blank = (interval for interval in tier.intervals if not interval.label.strip())
    return sorted(Segment(tier.name, i.start, i.end) for i in (*blank, *bare) if i.end > i.start)


def _refuse_twins(tiers: Sequence[Tier], to_fill: set[str], document: Document) -> None:
    """An empty copy of a tier is as likely to await a translation as speech."""
    for first, second in permutations(tiers, 2):
        if second.name in to_fill and first.intervals and second.intervals:
            spans = [[(i.start, i.end) for i in tier.intervals] for tier in (first, second)]
            if follows(second.intervals, first.intervals) if document.is_elan else spans[0] == spans[1]:
                raise InputError(
                    f"In {document.path}, the tiers '{first.name}' and '{second.name}' share their times, so they are "
                    "not two speakers. Pick the one to fill with `tier=`."
                )
