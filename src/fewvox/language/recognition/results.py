"""What a recognizer gives."""

from dataclasses import dataclass, field

from fewvox.formats.records import Interval


@dataclass(frozen=True)
class Hypothesis:
    text: str
    confidence: float
    tags: tuple[str, ...] = ()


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

    def __bool__(self) -> bool:
        return bool(self.text)
