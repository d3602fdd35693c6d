"""Telling someone's corrections from fewvox's own earlier output.

Each utterance that fewvox writes is sealed with a checksum of its labels and times. Whatever no seal vouches for is
someone's work. ELAN keeps the checksums in its header. Praat keeps nothing but tiers, so in a TextGrid the checksum
moves an utterance's first two inner boundaries by under half a microsecond, a small fraction of a sample.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fewvox.formats.records import Annotation, Interval, Tier

# Steps of 0.1 ns survive a float64 at ten hours and more, and 4,000 of them still round to the same microsecond.
_STEP_SECONDS, _STEPS = 1e-10, 4000


@dataclass(frozen=True)
class Stretch:
    """Words and their phones, in order, without empty intervals."""

    words: tuple[Interval, ...] = ()
    phones: tuple[Interval, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.words or self.phones)

    @classmethod
    def joined(cls, parts: Sequence["Stretch"]) -> "Stretch":
        return cls(
            tuple(sorted((word for part in parts for word in part.words), key=_middle)),
            tuple(sorted((phone for part in parts for phone in part.phones), key=_middle)),
        )

    @property
    def span(self) -> tuple[float, float]:
        both = self.words + self.phones
        return min(interval.start for interval in both), max(interval.end for interval in both)

    def within(self, start: float, end: float | None) -> "Stretch":
        """The intervals whose middle lies in this span."""

        def cut(intervals: tuple[Interval, ...]) -> tuple[Interval, ...]:
            last = None if end is None else bisect_left(intervals, end, key=_middle)
            return intervals[bisect_left(intervals, start, key=_middle) : last]

        return Stretch(cut(self.words), cut(self.phones))

    def without(self, parts: Sequence["Stretch"]) -> "Stretch":
        gone = Stretch.joined(parts)
        words, phones = set(gone.words), set(gone.phones)
        return Stretch(tuple(w for w in self.words if w not in words), tuple(p for p in self.phones if p not in phones))


@dataclass(frozen=True)
class Pair:
    """A word tier and its phone tier."""

    whole: Stretch
    sealed: tuple[Stretch, ...]
    corrections: Stretch


def tier_names(name: str) -> tuple[str, str]:
    return (f"{name} - words", f"{name} - phones") if name else ("words", "phones")


def pair_tiers(annotation: Annotation) -> dict[str, tuple[Tier, Tier]]:
    """The word and phone tiers, by the NAME in `NAME - words`; that is empty for plain `words` and `phones`."""
    tiers = {tier.name: tier for tier in reversed(annotation.tiers) if not tier.points}
    names = ("" if tier.name == "words" else tier.name.removesuffix(" - words") for tier in annotation.tiers)
    wanted = {name: tier_names(name) for name in names}
    return {name: (tiers[w], tiers[p]) for name, (w, p) in wanted.items() if w in tiers and p in tiers}


def other_tiers(annotation: Annotation) -> list[Tier]:
    paired = {id(tier) for pair in pair_tiers(annotation).values() for tier in pair}
    return [tier for tier in annotation.tiers if id(tier) not in paired]


def spoken(tier: Tier) -> list[Interval]:
    """A tier's labelled intervals, joined where the time between two is only a guess."""
    runs: list[list[Interval]] = []
    for interval in tier.intervals:
        if runs and runs[-1][-1].end == interval.start and interval.start in tier.guessed:
            runs[-1].append(interval)
        else:
            runs.append([interval])
    joined = (Interval(run[0].start, run[-1].end, " ".join(" ".join(i.label for i in run).split())) for run in runs)
    return [interval for interval in joined if interval.label]


def pairs(annotation: Annotation) -> dict[str, Pair]:
    """Each pair of word and phone tiers, sorted into untouched utterances and corrections."""
    found = {}
    others = other_tiers(annotation)
    for name, tiers in pair_tiers(annotation).items():
        whole = Stretch.joined([Stretch(*(tuple(i for i in tier.intervals if i.label.strip()) for tier in tiers))])
        transcripts = [tier for tier in others if tier.name == name] or others
        spans = {(interval.start, interval.end) for tier in transcripts for interval in spoken(tier)}
        parts = dict.fromkeys([whole, *(whole.within(*span) for span in sorted(spans))])
        sealed = tuple(part for part in parts if part and _is_sealed(part, annotation.seals))
        if any(tier.parent in tier_names(name) for tier in annotation.tiers):
            sealed = ()  # Someone has built ELAN tiers on these, which new annotations would orphan.
        found[name] = Pair(whole, sealed, whole.without(sealed))
    return found


def checksum(stretch: Stretch) -> str:
    rows = [[(round(i.start * 1e6), round(i.end * 1e6), i.label) for i in t] for t in (stretch.words, stretch.phones)]
    return hashlib.blake2s(ascii(rows).encode(), digest_size=6).hexdigest()


def seal_in_times(stretch: Stretch) -> Stretch:
    """`stretch` with its checksum in its boundaries, which must be whole microseconds."""
    moved = dict(_marks(stretch))

    def move(intervals: tuple[Interval, ...]) -> tuple[Interval, ...]:
        return tuple(
            replace(i, start=moved.get(i.start, i.start), end=moved.get(i.end, i.end))
            if i.start in moved or i.end in moved
            else i
            for i in intervals
        )

    return Stretch(move(stretch.words), move(stretch.phones))


def _is_sealed(stretch: Stretch, seals: frozenset[str]) -> bool:
    if seals:
        return checksum(stretch) in seals
    return all(abs(time - marked) < _STEP_SECONDS / 2 for time, marked in _marks(stretch))


def _marks(stretch: Stretch) -> Iterator[tuple[float, float]]:
    """The boundaries that carry the checksum, each with the time that it has when sealed."""
    times = sorted({time for i in stretch.words + stretch.phones for time in (i.start, i.end)})
    digits = int(checksum(stretch), 16)
    for time in times[1:-1][:2] or times[:1]:
        digits, digit = divmod(digits, _STEPS)
        yield time, round(round(time, 6) + (1 + digit) * _STEP_SECONDS, 10)


def _middle(interval: Interval) -> float:
    return (interval.start + interval.end) / 2
