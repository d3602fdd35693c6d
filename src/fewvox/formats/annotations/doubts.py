"""The tier of stretches that a user should check: its name, its labels, and the user's own notes in it."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from fewvox.formats.annotations.stretches import Stretch
from fewvox.formats.records import Interval

MISFIT = "the text fits badly"
UNTRANSCRIBED = "not in the transcript"
UNKNOWN_WORD = "no pronunciation"
OTHER_SOUND = "other sound"

_TIER = "fewvox doubts"
_LABEL = rf"(?:{MISFIT}|{UNTRANSCRIBED}|{UNKNOWN_WORD}|{OTHER_SOUND}|not heard: “[^”]*”)"
_OURS = re.compile(rf"{_LABEL}(?:; {_LABEL})*")


def unspoken(text: str) -> str:
    """The label for text that was not found."""
    return f"not heard: “{text.replace('”', '')}”"


def doubt_tier(name: str) -> str:
    """The tier that goes with `NAME - words`."""
    return f"{name} - {_TIER}" if name else _TIER


def is_doubt_tier(tier: str) -> bool:
    return tier == _TIER or tier.endswith(f" - {_TIER}")


def flattened(doubts: Sequence[Interval]) -> tuple[Interval, ...]:
    """The doubts as one tier. Where some overlap, that stretch has all their labels."""
    waiting, active, tier = sorted(doubts, key=lambda doubt: -doubt.start), list[Interval](), []
    for start, end in pairwise(sorted({time for doubt in doubts for time in (doubt.start, doubt.end)})):
        while waiting and waiting[-1].start <= start:
            active.append(waiting.pop())
        if active := [doubt for doubt in active if doubt.end > start]:
            tier.append(Interval(start, end, "; ".join(dict.fromkeys(doubt.label for doubt in active))))
    return tuple(tier)


def with_notes(doubts: Sequence[Interval], earlier: Iterable[Interval]) -> tuple[Interval, ...]:
    """New doubts, around those intervals of the earlier tier in which the user has typed."""
    notes = Stretch.of((i for i in earlier if i.label.strip() and not _OURS.fullmatch(i.label.strip())), ())
    # ELAN counts in milliseconds.
    rounded = flattened([Interval(round(d.start, 3), round(d.end, 3), d.label) for d in doubts])
    return Stretch.joined([notes, Stretch(rounded).clear_of(notes)]).words
