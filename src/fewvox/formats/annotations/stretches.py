"""Runs of words and phones, and comparing intervals whose times another program may have rounded."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from fewvox.formats.records import Interval, Span

# Saving as float32, in samples or with four decimals moves a time by less than this.
_JITTER_SECONDS = 1e-4
# Rounding to milliseconds, up or down, moves it by less than this.
_MILLISECOND = 0.9999e-3
# Rounding to two decimals moves it by no more than this.
_HALF_CENTISECOND = 5.001e-3


@dataclass(frozen=True)
class Stretch:
    """Words and their phones, in order, without silences."""

    words: tuple[Interval, ...] = ()
    phones: tuple[Interval, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.words or self.phones)

    @classmethod
    def of(cls, words: Iterable[Interval], phones: Iterable[Interval]) -> Self:
        return cls(tuple(sorted(words, key=middle)), tuple(sorted(phones, key=middle)))

    @classmethod
    def joined(cls, parts: Sequence["Stretch"]) -> Self:
        return cls.of((w for part in parts for w in part.words), (p for part in parts for p in part.phones))

    def within(self, start: float, end: float | None) -> "Stretch":
        """The intervals whose middle lies in this span."""
        return Stretch(within(self.words, start, end), within(self.phones, start, end))

    def without(self, *parts: "Stretch") -> "Stretch":
        words, phones = {w for part in parts for w in part.words}, {p for part in parts for p in part.phones}
        return Stretch(tuple(w for w in self.words if w not in words), tuple(p for p in self.phones if p not in phones))

    def clear_of(self, fixed: "Stretch") -> "Stretch":
        """This stretch, with its intervals shortened or dropped where they overlap those that are `fixed`."""
        return Stretch(tuple(_clear_of(self.words, fixed.words)), tuple(_clear_of(self.phones, fixed.phones)))

    def unmatched(self, other: "Stretch") -> "Stretch":
        """The words and phones that `other` lacks, allowing for rounding."""
        return Stretch(tuple(unmatched(self.words, other.words)), tuple(unmatched(self.phones, other.phones)))

    def differences(self, other: "Stretch") -> list[Interval]:
        """The words and phones that only one of the two has."""
        return [i for part in (self.unmatched(other), other.unmatched(self)) for i in part.words + part.phones]


def middle(interval: Interval) -> float:
    return (interval.start + interval.end) / 2


def within(intervals: tuple[Interval, ...], start: float, end: float | None) -> tuple[Interval, ...]:
    last = None if end is None else bisect_left(intervals, end, key=middle)
    return intervals[bisect_left(intervals, start, key=middle) : last]


def unmatched(intervals: Sequence[Interval], others: Sequence[Interval]) -> list[Interval]:
    """The `intervals` for which none of `others` has the same label and, but for rounding, the same times."""
    exact = {(other.start, other.end, other.label) for other in others}
    if not (inexact := [i for i in intervals if (i.start, i.end, i.label) not in exact]):
        return []
    coarse = in_centiseconds(intervals) != in_centiseconds(others)
    by_label = defaultdict(list)
    for other in sorted(others, key=lambda other: other.start):
        by_label[_plain(other.label)].append(other)

    def is_matched(interval: Interval) -> bool:
        alike = by_label[_plain(interval.label)]
        first, stop = (
            bisect_left(alike, interval.start + side * 2 * _HALF_CENTISECOND, key=lambda other: other.start)
            for side in (-1, 1)
        )
        return any(
            _same_time(interval.start, other.start, coarse) and _same_time(interval.end, other.end, coarse)
            for other in alike[first:stop]
        )

    return [interval for interval in inexact if not is_matched(interval)]


def _plain(label: str) -> str:
    """Editors may trim a label, or store its accents in another Unicode form."""
    return unicodedata.normalize("NFC", label.strip())


def _same_time(a: float, b: float, coarse: bool) -> bool:
    """Whether one time is the other, rounded. coarse: one of their two tiers was rounded to centiseconds."""
    gap = abs(a - b)
    if gap <= _JITTER_SECONDS:
        return True
    return any(
        (gap <= _MILLISECOND and _on_grid(time, 1000)) or (coarse and gap <= _HALF_CENTISECOND and _on_grid(time, 100))
        for time in (a, b)
    )


def in_centiseconds(intervals: Sequence[Interval]) -> bool:
    """Whether most times have only two decimals."""
    return 2 * sum(_on_grid(i.start, 100) + _on_grid(i.end, 100) for i in intervals) > 2 * len(intervals)


def _on_grid(seconds: float, steps_per_second: int) -> bool:
    return abs(seconds * steps_per_second - round(seconds * steps_per_second)) < 1e-6


def union(spans: Iterable[Span]) -> tuple[Span, ...]:
    """The same time as sorted spans that do not overlap."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return tuple(merged)


def spans_of(intervals: Iterable[Interval]) -> tuple[Span, ...]:
    return union((interval.start, interval.end) for interval in intervals)


def overlaps(spans: Sequence[Span], start: float, end: float) -> bool:
    """Whether a `union` of spans shares more with this span than rounding explains. A point shares its instant."""
    slack = 1.5e-3 if end - start > 3e-3 else -1e-6
    index = bisect_right(spans, start + slack, key=lambda span: span[1])
    return index < len(spans) and spans[index][0] < end - slack


def _clear_of(intervals: Sequence[Interval], fixed: Sequence[Interval]) -> Iterator[Interval]:
    for interval in intervals:
        first = bisect_right(fixed, interval.start, key=lambda other: other.end)
        last = bisect_left(fixed, interval.end, key=lambda other: other.start)
        start, end = interval.start, interval.end
        for other in fixed[first:last]:
            start, end = (other.end, end) if other.start <= start else (start, min(end, other.start))
        if end - start > 1e-6:
            yield interval if first >= last else replace(interval, start=start, end=end)
