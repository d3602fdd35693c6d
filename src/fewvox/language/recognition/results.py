"""What a recognizer gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from fewvox.formats.records import Interval

SlotValue: TypeAlias = bool | int | float | str | Interval
"""An `Interval` is the time span of a wildcard."""
Slots: TypeAlias = Mapping[str, SlotValue | tuple[SlotValue, ...]]
"""A slot that was filled more than once has a tuple of its values, in order."""


@dataclass(frozen=True)
class Hypothesis:
    text: str
    confidence: float
    tags: tuple[str, ...] = ()
    rule: str = ""
    slots: Slots = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Recognition:
    """What was heard. It is false, and `text` is empty, where nothing matched."""

    text: str = ""
    confidence: float = 0.0
    """The chance that the best hypothesis is right; with a language model or phones, the mean chance of its words."""
    words: tuple[Interval, ...] = field(default=(), repr=False)
    tags: tuple[str, ...] = ()
    alternatives: tuple[Hypothesis, ...] = field(default=(), repr=False)
    """The n best, even if they were rejected."""
    rule: str = ""
    """The public rule of a JSGF grammar that matched."""
    slots: Slots = field(default_factory=dict, hash=False)
    """What tags such as `{state=on}` and `{minutes=}` gave."""

    def __bool__(self) -> bool:
        return bool(self.text)
