"""The records that readers produce and writers take."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from fewvox.outcomes import Outcome

MAX_SECONDS = 1e6
"""The latest time that a file may name: over eleven days."""

Span: TypeAlias = tuple[float, float]
"""A start and an end, in seconds."""


@dataclass(frozen=True, slots=True)
class Interval:
    """A labelled stretch, in seconds from the start of the recording."""

    start: float
    end: float
    label: str
    confidence: float = 1.0


@dataclass(frozen=True, slots=True)
class Line:
    """A line of a typed transcript, or a subtitle cue, which has an `end` and keeps the breaks within it."""

    text: str
    speaker: str = ""
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True, slots=True)
class Utterance:
    """One speaker's stretch of one recording. The utterances of a recording share its `name`."""

    name: str
    """The recording's path relative to the corpus, without its suffix. It names the output."""
    audio: Path
    text: str
    speaker: str
    start: float = 0.0
    end: float | None = None
    words: tuple[Interval, ...] = ()
    phones: tuple[Interval, ...] = ()
    """With `words`, what the annotation file already holds for this stretch, without silences."""
    corrected: bool = False
    """Whether `words` and `phones` are fewvox's output as someone has since corrected it."""
    annotation: Path | None = None
    """The TextGrid or ELAN file whose tiers the output keeps."""
    tier: str = ""
    """The NAME of the output tiers `NAME - words` and `NAME - phones`. Empty for plain `words` and `phones`."""
    channel: int | None = None
    """The recording's channel that holds this speech, counted from 0. None for a mix of all."""
    transcript_tier: str = ""
    """The tier of `annotation` that `text` is from, if it is from one."""
    imported: bool = False
    """Whether `words` and `phones` are of unknown origin, such as another aligner."""
    edits: tuple[Span, ...] = ()
    """Where the corrections are."""
    aligned_text: str | None = None
    """The transcript that `words` were written for, if that is known."""
    stale: bool = False
    """Whether `text` has changed since then, so that some of the kept words must be replaced."""
    note: str = ""
    """What the user must be told about the kept words."""
    lines: tuple[Line, ...] = ()
    """`text` as it was typed, if it is from plain text, subtitles or a Word document."""
    draft: bool = False
    """Whether `text` is a model's, which nobody has corrected or accepted."""

    @property
    def kept(self) -> bool:
        """Whether `words` and `phones` stay, instead of being aligned afresh."""
        return self.corrected or self.imported

    @property
    def label(self) -> str:
        """What to call this utterance in a message."""
        if self.end is None and not self.start:
            return self.name
        return f"{self.name} ({self.tier + ', ' if self.tier else ''}at {self.start:.2f} s)"

    @property
    def cell(self) -> str:
        """What `recognize` prints in its `path` column: the audio's path, with `#t=START,END` for a part of it."""
        if self.end is None and not self.start:
            return str(self.audio)
        return f"{self.audio}#t={self.start:.3f}" + ("" if self.end is None else f",{self.end:.3f}")


@dataclass(frozen=True)
class SkippedTier:
    """A tier of a recording's annotation that was not taken as a transcript."""

    name: str
    reason: str
    recording: str


@dataclass(frozen=True)
class Corpus:
    utterances: tuple[Utterance, ...]
    problems: tuple[Outcome, ...] = ()
    """Files and rows that gave no utterance, each with the reason."""
    files: tuple[Path, ...] = ()
    """Every input file, so that no output replaces one."""
    skipped_tiers: tuple[SkippedTier, ...] = ()


@dataclass(frozen=True)
class Alignment:
    """The times of one utterance. Silence has no intervals."""

    utterance: Utterance
    words: tuple[Interval, ...]
    phones: tuple[Interval, ...]
    confidence: float
    doubt: str = ""
    """The reason, if the transcript seems wrong."""
    doubts: tuple[Interval, ...] = ()
    """Doubted stretches, gaps and unknown words, in order and never overlapping. Each label says what is wrong."""

    def __repr__(self) -> str:
        counts = f"{len(self.words)} words, {len(self.phones)} phones, confidence {self.confidence:.2f}"
        return f"<Alignment of {self.utterance.label}: {counts}{', doubtful' if self.doubt else ''}>"


@dataclass(frozen=True)
class Tier:
    """A tier of a TextGrid or ELAN file. A point is an interval that ends where it starts."""

    name: str
    intervals: tuple[Interval, ...]
    points: bool = False
    parent: str = ""
    speaker: str = ""
    guessed: frozenset[float] = frozenset()
    """Times that an ELAN file leaves unset, and that were spread evenly between those it sets."""


@dataclass(frozen=True)
class Annotation:
    """What a TextGrid or ELAN file holds."""

    tiers: tuple[Tier, ...] = ()
    start: float = 0.0
    end: float = 0.0


def by_recording(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    recordings: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        recordings.setdefault(utterance.name, []).append(utterance)
    return recordings


def tier_names(name: str) -> tuple[str, str]:
    """The names of a speaker's word and phone tiers."""
    return (f"{name} - words", f"{name} - phones") if name else ("words", "phones")
