"""The labels of the stretches that a user should check."""

from collections.abc import Sequence
from itertools import pairwise

from fewvox.formats.records import Interval

MISFIT = "the text fits badly"
UNTRANSCRIBED = "not in the transcript"
UNKNOWN_WORD = "no pronunciation"
OTHER_SOUND = "other sound"


def unspoken(text: str) -> str:
    return f"not heard: ({text})"


def flattened(doubts: Sequence[Interval]) -> tuple[Interval, ...]:
    """The doubts as one tier. Where some overlap, that stretch has all their labels."""
    waiting, active, tier = sorted(doubts, key=lambda doubt: -doubt.start), list[Interval](), []
    for start, end in pairwise(sorted({time for doubt in doubts for time in (doubt.start, doubt.end)})):
        while waiting and waiting[-1].start <= start:
            active.append(waiting.pop())
        if active := [doubt for doubt in active if doubt.end > start]:
            tier.append(Interval(start, end, "; ".join(dict.fromkeys(doubt.label for doubt in active))))
    return tuple(tier)
