"""Cutting a long run of words at its pauses."""

from bisect import bisect
from collections.abc import Iterator, Sequence


def cut_at_pauses(starts: Sequence[float], ends: Sequence[float], longest: float) -> Iterator[tuple[int, int]]:
    """Ranges (first, stop) of words in a row that last at most `longest`, unless one word alone lasts longer.

    Each range ends at the longest pause after the first quarter of the words that would fit.
    """
    first = 0
    while first < len(starts):
        stop = bisect(ends, starts[first] + longest, first + 1)
        if stop < len(starts):
            stop = max(range(first + 1 + (stop - first) // 4, stop + 1), key=lambda i: starts[i] - ends[i - 1])
        yield first, stop
        first = stop
