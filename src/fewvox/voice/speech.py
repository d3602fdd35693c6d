"""One speaker's recordings, read and analysed for training or scoring."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from fewvox import audio, progress
from fewvox.arrays import Floats, Ints
from fewvox.dsp.analysis import Frames, analyze_blocks
from fewvox.dsp.cepstrum import loudness
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.outcomes import Outcome
from fewvox.parallel import ordered_map
from fewvox.voice.encoder import Encoder
from fewvox.voice.features import Encoded, describe
from fewvox.voice.speaker_check import traits

Recordings: TypeAlias = PathLike | Floats | Sequence[PathLike | Floats] | Mapping[str, PathLike | Floats]
"""A folder, file or array; a list of them; or a dictionary of files or arrays by name."""

_NEPERS_PER_DB = np.log(10) / 20
_SPEECH_RANGE_DB, _ENCODED_RANGE_DB = 28.0, 33.0
_LEAST_VOICED_FRAMES = 20


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    """What it is paired by."""
    content: Path | Floats
    array_rate: int | None
    label: str
    """What messages call it."""

    def blocks(self) -> tuple[Iterable[Floats], int]:
        """Its samples, and their rate."""
        if isinstance(self.content, Path):
            return audio.blocks(self.content), audio.probe(self.content).rate
        assert self.array_rate is not None
        return [audio.from_array(self.content, self.array_rate)], self.array_rate

    def read(self, rate: int, most_seconds: int) -> Floats:
        if isinstance(self.content, Path):
            return audio.read(self.content, rate, end=most_seconds)
        assert self.array_rate is not None
        return audio.from_array(self.content, self.array_rate, rate)[: most_seconds * rate]


@dataclass(frozen=True, eq=False)
class AnalysedSpeech:
    recording: Recording
    rate: int
    frames: Frames
    encoded: Encoded | None = None
    """The same frames as the encoder describes them, if the method needs that."""

    @cached_property
    def described(self) -> Floats:
        return describe(self.frames, self.rate)

    @cached_property
    def levels_db(self) -> Floats:
        """Each frame's level, relative to that of the recording's speech."""
        levels = self.encoded.loudness if self.encoded else loudness(self.frames.cepstra, self.rate)
        levels = levels.astype(np.float64)
        # Weighting by amplitude leaves pauses out, and gives a click less say than weighting by power would.
        result: Floats = (levels - np.average(levels, weights=np.exp(levels - levels.max()))) / _NEPERS_PER_DB
        return result

    @cached_property
    def spoken(self) -> Ints:
        """The frames that are neither pause nor background noise: by the encoder's detector, or else by level."""
        if self.encoded:
            return np.flatnonzero((self.encoded.speech > 0.5) & (self.levels_db > -_ENCODED_RANGE_DB))
        above_noise = min(np.percentile(self.levels_db, 3) + 4, -15)
        return np.flatnonzero(self.levels_db > max(-_SPEECH_RANGE_DB, above_noise))

    @property
    def voiced_hz(self) -> Floats:
        """The pitch of the spoken frames that have one."""
        pitch_hz = (self.encoded or self.frames).pitch_hz[self.spoken]
        return np.asarray(pitch_hz[pitch_hz > 0])

    @property
    def traits(self) -> Floats:
        """What tells this speaker from others, for each voiced frame, as conversion will measure it."""
        cepstra = self.encoded.measured if self.encoded else self.frames.cepstra[:, 1:]
        return traits((self.encoded or self.frames).pitch_hz, cepstra)


def list_recordings(given: Recordings, rate: float | None, role: str) -> list[Recording]:
    """Files are named by their path in their folder, and the arrays of a list by their place in it."""
    named: list[tuple[str, PathLike | Floats]]
    if isinstance(given, Mapping):
        named = [(str(name), item) for name, item in given.items()]
    else:
        items = [given] if isinstance(given, str | os.PathLike | np.ndarray) else list(given)
        paths = [item for item in items if isinstance(item, str | os.PathLike)]
        named = [(str(n), item) for n, item in enumerate(items, 1) if not isinstance(item, str | os.PathLike)]
        named += [(name.removesuffix(path.suffix), path) for path, name in audio.find_audio(paths)]
    if not named:
        raise InputError(f"No {role} recordings were given.")
    if rate is None and not all(isinstance(item, str | os.PathLike) for _, item in named):
        raise InputError("Arrays need their sample rate. Pass rate=16000, or whatever it is.")
    return [
        Recording(name, Path(item), None, str(item))
        if isinstance(item, str | os.PathLike)
        else Recording(name, item, audio.whole_rate(rate or 0), f"{role} {name}")
        for name, item in named
    ]


def pair_recordings(
    firsts: Sequence[Recording], seconds: Sequence[Recording]
) -> tuple[list[tuple[Recording, Recording]], list[Outcome]]:
    """Pair by path within the folder, and what is left by stem. The outcomes name each recording left over."""
    if len(firsts) == len(seconds) == 1:
        return [(firsts[0], seconds[0])], []
    partners: dict[Recording, Recording] = {}
    for whole_path in (True, False):
        taken = {*partners, *partners.values()}
        left, right = (_by_key([r for r in side if r not in taken], whole_path) for side in (firsts, seconds))
        partners |= {left[key]: right[key] for key in left.keys() & right.keys()}
    taken = {*partners, *partners.values()}
    reason = "has no single partner of the same name among the other recordings. Add, rename or remove one."
    leftovers = [Outcome(r.label, "failed", reason) for r in (*firsts, *seconds) if r not in taken]
    return [(first, partners[first]) for first in firsts if first in partners], leftovers


def _by_key(recordings: Sequence[Recording], whole_path: bool) -> dict[str, Recording]:
    names = (r.name if whole_path else r.name.rpartition("/")[2] for r in recordings)
    keys = [unicodedata.normalize("NFC", name).casefold() for name in names]
    counts = Counter(keys)
    return {key: recording for key, recording in zip(keys, recordings, strict=True) if counts[key] == 1}


def analyze_recordings(
    recordings: Sequence[Recording], executor: Executor, encoder: Encoder | None = None
) -> list[AnalysedSpeech | Outcome]:
    """Each recording's analysis, or why it failed."""
    results = ordered_map(executor, partial(_analyze, encoder), recordings)
    return list(progress.track(results, "Analysing", len(recordings)))


def analyze_pairs(
    pairs: Sequence[tuple[Recording, Recording]], executor: Executor, encoder: Encoder | None = None
) -> tuple[list[tuple[AnalysedSpeech, AnalysedSpeech]], list[Outcome]]:
    """The pairs that could be read, and an outcome for each of the others."""
    results = analyze_recordings([recording for pair in pairs for recording in pair], executor, encoder)
    usable, failures = [], []
    for first, second in zip(results[::2], results[1::2], strict=True):
        if isinstance(first, AnalysedSpeech) and isinstance(second, AnalysedSpeech):
            usable.append((first, second))
        failures += [result for result in (first, second) if isinstance(result, Outcome)]
    return usable, failures


def nothing_usable(message: str, outcomes: Sequence[Outcome]) -> InputError:
    """An error that ends a batch, with what became of each input."""
    return InputError("\n".join([message, *(f"{o.status}: {o.name}: {o.reason}" for o in outcomes if o.reason)]))


def _analyze(encoder: Encoder | None, recording: Recording) -> AnalysedSpeech | Outcome:
    try:
        blocks, rate = recording.blocks()
        frames, encoded = analyze_blocks(blocks, rate), encoder.encode(*recording.blocks()) if encoder else None
    except InputError as error:
        return Outcome(recording.label, "failed", str(error))
    utterance = AnalysedSpeech(recording, rate, frames, encoded)
    if len(utterance.voiced_hz) < _LEAST_VOICED_FRAMES:
        return Outcome(recording.label, "failed", "has no voiced speech. Record it again, aloud.")
    return utterance
