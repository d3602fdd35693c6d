"""Putting new alignments among the tiers that are already there, without losing anyone's work."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fewvox.formats.annotations.corrections import (
    Pair,
    Stretch,
    checksum,
    other_tiers,
    pairs,
    seal_in_times,
    tier_names,
)
from fewvox.formats.records import Alignment, Annotation, Interval, Tier


@dataclass(frozen=True)
class Merged:
    tiers: tuple[Tier, ...]
    """Word and phone tiers, which replace any of the same name, and other tiers that the source lacks."""
    seals: frozenset[str]
    supersedes: bool
    """Whether the earlier output may hold work that these tiers and the source's do not."""


def merge(
    alignments: Sequence[Alignment], source: Annotation, earlier: Annotation, *, earlier_wins: bool, for_elan: bool
) -> Merged:
    """Combine alignments with the corpus's annotation and with the output that is about to be replaced.

    earlier_wins: whose correction to keep, where both files correct one utterance.
    """
    lanes = _lanes(alignments)
    in_source, in_earlier = pairs(source), pairs(earlier)
    tiers = [_transcript(name, lane) for name, lane in lanes.items() if name and not lane[0].utterance.annotation]
    tiers = [tier for tier in tiers if any(a.utterance.end or a.utterance.start for a in lanes[tier.name])]
    known = [*other_tiers(source), *tiers]
    names, contents = {tier.name for tier in (*source.tiers, *tiers)}, {_content(tier) for tier in known}
    tiers += [tier for tier in other_tiers(earlier) if tier.name not in names]
    supersedes = any(
        _content(tier) not in contents for tier in other_tiers(earlier) if tier.name in names or tier.parent
    )
    seals: set[str] = set()
    for name in {**in_source, **lanes, **in_earlier}:
        lane = lanes.get(name, [])
        spans = [(alignment.utterance.start, alignment.utterance.end) for alignment in lane]
        ours, theirs = _corrections(in_source, name), _corrections(in_earlier, name)
        fixed = _overlay(theirs, ours, spans) if earlier_wins else _overlay(ours, theirs, spans)
        supersedes |= not _rounded(theirs) <= _rounded(fixed)
        open_lane = [a for a, span in zip(lane, spans, strict=True) if not fixed.within(*span)]
        fixed = Stretch.joined([fixed, *(Stretch(a.words, a.phones) for a in open_lane if a.utterance.corrected)])
        fresh = [Stretch(a.words, a.phones) for a in open_lane if not a.utterance.corrected]
        if name in in_source:
            whole = in_source[name].whole
            rest = whole.without([whole.within(*span) for span in spans])
            fresh += [part for part in in_source[name].sealed if rest.within(*part.span) == part]
        if not (fixed or fresh or name in in_source):
            continue
        fresh = [part for part in (_fitted(part, fixed, for_elan) for part in fresh) if part]
        seals.update(map(checksum, fresh))
        both = Stretch.joined([fixed, *(fresh if for_elan else map(seal_in_times, fresh))])
        speaker = next((tier.speaker for tier in source.tiers if tier.name == name), "")
        for tier_name, intervals in zip(tier_names(name), (both.words, both.phones), strict=True):
            tiers.append(Tier(tier_name, intervals, speaker=speaker))
    return Merged(tuple(tiers), frozenset(seals), supersedes)


def _lanes(alignments: Sequence[Alignment]) -> dict[str, list[Alignment]]:
    """Alignments by tier. One speaker's segments may overlap in a Kaldi folder, and then need further tiers."""
    lanes: dict[str, list[Alignment]] = defaultdict(list)
    for alignment in sorted(alignments, key=lambda alignment: alignment.utterance.start):
        name, count = alignment.utterance.tier, 1
        while lanes[name] and (lanes[name][-1].utterance.end or math.inf) > alignment.utterance.start + 1e-3:
            count += 1
            name = f"{alignment.utterance.tier} ({count})".strip()
        lanes[name].append(alignment)
    return dict(lanes)


def _transcript(name: str, lane: Sequence[Alignment]) -> Tier:
    """A tier of utterances for a corpus that has none, so that the output can be corrected and aligned again."""
    ends = (a.utterance.end or max((word.end for word in a.words), default=a.utterance.start) for a in lane)
    return Tier(
        name, tuple(Interval(a.utterance.start, end, a.utterance.text) for a, end in zip(lane, ends, strict=True))
    )


def _content(tier: Tier) -> tuple[str, tuple[tuple[int, str], ...]]:
    return tier.name, tuple((round(i.start * 1000), i.label) for i in tier.intervals if i.label.strip())


def _rounded(stretch: Stretch) -> set[tuple[int, int, str]]:
    return {(round(i.start * 1000), round(i.end * 1000), i.label) for i in stretch.words + stretch.phones}


def _corrections(found: Mapping[str, Pair], name: str) -> Stretch:
    return found[name].corrections if name in found else Stretch()


def _overlay(top: Stretch, under: Stretch, spans: Sequence[tuple[float, float | None]]) -> Stretch:
    """`top`, and what `under` has in the utterances and gaps where `top` has nothing."""
    under = under.without([under.within(*span) for span in spans if top.within(*span)])
    return Stretch.joined(
        [top, Stretch(tuple(_clear_of(under.words, top.words)), tuple(_clear_of(under.phones, top.phones)))]
    )


def _clear_of(intervals: Sequence[Interval], fixed: Sequence[Interval]) -> Iterator[Interval]:
    """`intervals`, shortened or dropped where they overlap those that are `fixed`."""
    for interval in intervals:
        first = bisect_right(fixed, interval.start, key=lambda other: other.end)
        last = bisect_left(fixed, interval.end, key=lambda other: other.start)
        start, end = interval.start, interval.end
        for other in fixed[first:last]:
            start, end = (other.end, end) if other.start <= start else (start, min(end, other.start))
        if end - start > 1e-6:
            yield interval if first >= last else replace(interval, start=start, end=end)


def _fitted(stretch: Stretch, fixed: Stretch, for_elan: bool) -> Stretch:
    """`stretch` on the format's grid, and out of the way of corrections that reach into it."""

    def fit(intervals: Sequence[Interval], others: Sequence[Interval]) -> tuple[Interval, ...]:
        if not for_elan:
            return tuple(_clear_of(intervals, others))
        # Rounding down keeps the last boundary inside the recording.
        grid = ((int(i.start * 1000 + 1e-3), int(i.end * 1000 + 1e-3), i.label) for i in _clear_of(intervals, others))
        return tuple(Interval(start / 1000, max(start + 1, end) / 1000, label) for start, end, label in grid)

    return Stretch(fit(stretch.words, fixed.words), fit(stretch.phones, fixed.phones))
