"""The seam between audio and the HMM: a codebook turns samples into prototype scores, and adapts itself."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.codebooks.front_end import FrontEnd, LogMel
from fewvox.codebooks.normalisation import Normalisation
from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.errors import InputError
from fewvox.hmm.scores import Scores
from fewvox.parallel import ordered_map
from fewvox.store import Stored

if TYPE_CHECKING:
    from fewvox.codebooks.neural import NeuralCodebook

KINDS: dict[str, type["Codebook"]] = {}
"""Every subclass that names a `kind`, for opening model files."""


@dataclass(frozen=True, eq=False)
class Example:
    """A clip of adaptation speech."""

    inputs: Floats
    """What `Codebook.prepare` made of its frames."""
    states: Ints
    """(frames,): the state that each frame was aligned with, or -1 to ignore it."""


@dataclass(frozen=True, eq=False)
class AdaptationSet:
    """Aligned speech of a new language. Its two functions do their work only if a codebook calls them."""

    examples: Callable[[], Sequence[Example]]
    moments: Callable[[], Floats]
    """The sum of `Codebook.moments` over a Baum-Welch pass."""
    weights: Floats
    """(states, prototypes)"""
    average: Floats
    """(prototypes,): the mean weights over the speech's frames."""
    executor: Executor


@dataclass(frozen=True, eq=False, repr=False)
class Codebook(ABC):
    """Prototypes in one or more streams, with one row of scores for each frame of the front end."""

    kind: ClassVar[str]
    most_kept: ClassVar[int]
    has_means: ClassVar[bool] = False
    """Whether the prototypes are Gaussians, which `transformed` and `reestimated` move."""
    frame_seconds: ClassVar[float] = FRAME_SECONDS
    file_hop: ClassVar[int] = 3000
    """Frames to score at once in a file."""
    stream_hop: ClassVar[int] = 6
    """Frames to score at once in a stream, where a longer hop saves work and adds delay. Both are even."""
    has_encoder: ClassVar[bool] = False
    """Whether it runs a pretrained encoder, which threads share well and each process would load again."""

    token: str = field(init=False, default_factory=lambda: uuid.uuid4().hex)
    """Names this object's scores in a cache."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    @property
    def front_end(self) -> FrontEnd:
        return LogMel()

    @property
    @abstractmethod
    def sizes(self) -> tuple[int, ...]:
        """The number of prototypes in each stream."""

    @property
    @abstractmethod
    def context(self) -> tuple[int, int]:
        """How many frames before and after it a frame's scores need. Both are even."""

    @abstractmethod
    def score(self, frames: Floats, normalisation: Normalisation) -> Scores:
        """Scores for all of the front end's `frames`, taken as a whole recording."""

    @abstractmethod
    def contents(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        """The settings and arrays for a model file."""

    @classmethod
    @abstractmethod
    def from_stored(cls, stored: Stored) -> Self:
        """From the file that `contents` went into."""

    def scorer(self, normalisation: Normalisation, *, live: bool = False, hops: int = 1) -> "Scorer":
        """Scores for one recording or, if `live`, for a stream whose results are wanted soon, `hops` at a time."""
        return WindowScorer(self, normalisation, hops * self.stream_hop if live else self.file_hop)

    def with_encoder(self, folder: Path) -> Self:
        """Reading its pretrained encoder from this folder."""
        raise InputError("Only the large model, and models adapted from it, use `encoder=`.")

    def make_ready(self) -> None:
        """Fetch and load its encoder now, in this thread, where a download can show its progress."""
        return

    def keeping_encodings(self, keep: bool = True) -> Self:
        """For work that is often repeated on the same speech: what its encoder makes is kept in the user's cache."""
        return self

    def as_neural(self) -> "NeuralCodebook":
        """For transcription, which builds on the network."""
        raise InputError("Only a model with a network can learn to transcribe. Start from large or compact.")

    def prepare(self, frames: Floats, normalisation: Normalisation) -> Floats:
        """What adaptation needs of some frames. The rows of a clip's pieces are joined to make `Example.inputs`."""
        return frames

    def adapted(self, speech: AdaptationSet) -> Self:
        """Moved toward a language. `auto` keeps the result only if it does better on held-out speech."""
        return self

    def refined(self, speech: AdaptationSet) -> Self:
        """A codebook from `adapted`, after it has also learned from the held-out speech."""
        return self

    def moments(self, frames: Floats, normalisation: Normalisation, scores: Scores, usage: Floats) -> Floats:
        """A clip's statistics for moving the prototypes. usage: each listed prototype's posterior in each frame."""
        return np.zeros(1)

    def transformed(self, moments: Floats) -> Self:
        """After MLLR."""
        return self

    def reestimated(self, moments: Floats) -> Self:
        """After Baum-Welch's update of the prototypes."""
        return self

    @property
    def best(self) -> int:
        """How many prototypes of each stream a frame's scores list."""
        return min(self.most_kept, *self.sizes)

    @property
    def lookahead_seconds(self) -> float:
        return self.context[1] * self.frame_seconds

    def __repr__(self) -> str:
        return f"<{self.kind} codebook of {'+'.join(map(str, self.sizes))} prototypes>"


class Scorer(ABC):
    """Scores frames as they arrive, a hop at a time, so that the result does not depend on how they were cut."""

    normalisation: Normalisation
    """What is known of the speaker so far."""

    @abstractmethod
    def push(self, frames: Floats) -> list[Scores]:
        """The scores of the hops whose look-ahead these frames complete."""

    @abstractmethod
    def finish(self) -> list[Scores]:
        """The scores of the frames that were waiting for their look-ahead."""

    def run(self, blocks: Iterable[Floats]) -> Iterator[Scores]:
        """Push every block, and then finish."""
        for frames in blocks:
            yield from self.push(frames)
        yield from self.finish()

    def run_on(self, executor: Executor, blocks: Iterable[Floats]) -> Iterator[Scores]:
        """What `run` gives, with the hops scored side by side if they can be."""
        return self.run(blocks)


class _Hop(NamedTuple):
    window: Floats
    """Its frames with their context."""
    own: slice
    normalisation: Normalisation


def _score_hop(codebook: Codebook, hop: _Hop) -> Scores:
    return codebook.score(hop.window, hop.normalisation)[hop.own]


class WindowScorer(Scorer):
    """Calls `Codebook.score` on each hop with its context."""

    def __init__(self, codebook: Codebook, normalisation: Normalisation, hop: int) -> None:
        self.normalisation = normalisation
        self._codebook, self._hop = codebook, hop
        self._frames = np.zeros((0, codebook.front_end.width), np.float32)
        self._scored = self._heard = 0

    def push(self, frames: Floats) -> list[Scores]:
        return [_score_hop(self._codebook, hop) for hop in self._completed([frames])]

    def finish(self) -> list[Scores]:
        return [_score_hop(self._codebook, hop) for hop in self._last()]

    def run_on(self, executor: Executor, blocks: Iterable[Floats]) -> Iterator[Scores]:
        return ordered_map(executor, partial(_score_hop, self._codebook), chain(self._completed(blocks), self._last()))

    def _completed(self, blocks: Iterable[Floats]) -> Iterator[_Hop]:
        for frames in blocks:
            self._frames = np.concatenate([self._frames, frames])
            while len(self._frames) >= self._scored + self._hop + self._codebook.context[1]:
                yield self._take(self._hop)

    def _last(self) -> Iterator[_Hop]:
        if len(self._frames) > self._scored:
            yield self._take(len(self._frames) - self._scored)

    def _take(self, count: int) -> _Hop:
        before, after = self._codebook.context
        window, end = self._frames[: self._scored + count + after], self._scored + count
        self.normalisation = self._codebook.front_end.updated(self.normalisation, window[self._heard :])
        hop, dropped = _Hop(window, slice(self._scored, end), self.normalisation), max(0, end - before)
        self._frames, self._scored, self._heard = self._frames[dropped:], end - dropped, len(window) - dropped
        return hop
