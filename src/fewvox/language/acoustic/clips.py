"""Utterances ready for the search. Their features and scores live on disk, so memory does not grow with the corpus."""

import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from fewvox import audio, progress
from fewvox.arrays import Floats, Ints
from fewvox.codebooks.base import Codebook
from fewvox.codebooks.front_end import FrontEnd, LogMel
from fewvox.codebooks.normalisation import Normalisation
from fewvox.dsp.filterbank import FINE, FRAME_SECONDS, RATE_HZ, USUAL, Filterbank
from fewvox.errors import InputError, SilenceError
from fewvox.formats.records import Utterance
from fewvox.hmm.scores import Scores
from fewvox.outcomes import Outcome
from fewvox.parallel import in_groups, ordered_map
from fewvox.text.pronunciation import Word

LONG_FRAMES = 2500
"""A clip longer than this has its level evened out, and is cut before it is aligned."""

# A task covers about this many frames, or this many recordings. Neither depends on the number of workers.
_BATCH_FRAMES = 2000
_BATCH_FILES = 8
# A few recordings may each be long, and then get a task each.
_LEAST_TASKS = 32
_READ_FRAMES = 3000
# Threads take turns at Python's lock, and a process takes half a second to start. On two cores, processes gain from
# about this much speech on. There is then at most one for each share of it.
_LEAST_PROCESS_SECONDS, _PROCESS_SECONDS = 900, 300
_PROBED = 16
_LOG_MEL = LogMel()
_SCORE_FIELDS = "prototypes", "values", "distant", "faintness"


@dataclass(frozen=True, eq=False)
class Clip:
    """An utterance, or a stretch of a long one."""

    utterance: Utterance
    file: Path
    """The frames of the whole utterance, as raw float32."""
    front_end: FrontEnd
    """What made them."""
    frames: int
    seconds: float
    """The length of the whole utterance."""
    normalisation: Normalisation
    """The speaker's."""
    words: tuple[Word, ...] = ()
    first: int = 0
    """The frame of the utterance at which this clip starts."""
    weight: float = 1.0
    foreground: tuple[int, int] | None = None
    """The first frame and the length of a stretch around this clip that is scored apart, with no speech ignored."""

    @property
    def start(self) -> float:
        """Seconds into the recording."""
        return self.utterance.start + self.first * FRAME_SECONDS

    @property
    def end(self) -> float:
        return self.start + self.frames * FRAME_SECONDS

    def span(self, first: int, stop: int) -> tuple[float, float]:
        """These frames of the clip, in seconds of the recording."""
        return self.start + first * FRAME_SECONDS, self.start + stop * FRAME_SECONDS

    def part(self, first: int, stop: int, words: Iterable[Word]) -> "Clip":
        return replace(self, first=self.first + first, frames=stop - first, words=tuple(words))

    def foregrounded(self) -> "Clip":
        """The clip, with quiet speech and held vowels scored as speech. See `FrontEnd.foregrounded`."""
        return replace(self, foreground=(self.first, self.frames))

    def searched_frames(self, codebook: Codebook) -> Ints:
        """The frames that have scores of their own. Each other one is in a held sound, and repeats the one before."""
        if not self.foreground:
            return np.arange(self.frames)
        return np.flatnonzero(np.diff(self._score_rows(codebook)["source"], prepend=-1))

    def pieces(self, frames: int) -> list["Clip"]:
        """The clip in parts of this many frames, without words."""
        return [self.part(at, min(at + frames, self.frames), ()) for at in range(0, self.frames, frames)]

    def features(self) -> Floats:
        """(frames, front_end.width)"""
        return self._rows(self.file, np.dtype((np.float32, (self.front_end.width,))))

    def normalised_by(self, frames: Floats) -> Normalisation:
        """The speaker's normalisation, at the level of these frames."""
        return self.front_end.updated(self.normalisation, frames)

    def fine_features(self) -> Floats:
        """The 5 ms frames for refining boundaries, if `analyse` was asked for them."""
        row = np.dtype((np.float32, FINE.bands * USUAL.step // FINE.step))
        return self._rows(self.file.with_suffix(".fine"), row).reshape(-1, FINE.bands)

    def scores(self, codebook: Codebook) -> Scores:
        """The codebook runs on the whole utterance the first time that any part of it is asked for."""
        rows = self._score_rows(codebook)
        prototypes, values, distant, faintness = (rows[name].copy() for name in _SCORE_FIELDS)
        return Scores(prototypes, values, np.zeros(len(rows), np.float32), distant, faintness)

    def _score_rows(self, codebook: Codebook) -> Floats:
        return self._rows(self.score(codebook), _row_type(codebook), self.foreground[0] if self.foreground else 0)

    def _rows(self, path: Path, row: np.dtype[Any], origin: int = 0) -> Floats:
        """This clip's part of a file that has a row for each frame of the utterance from `origin` on."""
        with path.open("rb", buffering=0) as file:
            file.seek(row.itemsize * (self.first - origin))
            return np.frombuffer(file.read(row.itemsize * self.frames), row)

    def forget(self, codebook: Codebook) -> None:
        """Free the disk that this codebook's scores take."""
        self._scores_path(codebook).unlink(missing_ok=True)

    def _scores_path(self, codebook: Codebook) -> Path:
        return self.file.with_suffix("-".join(map(str, [f".{codebook.token}", *(self.foreground or ())])))

    def score_blocks(self, codebook: Codebook, executor: Executor | None = None) -> Iterator[Scores]:
        """The whole utterance's scores, which are not kept. An executor shares out the work."""
        scorer, blocks = codebook.scorer(self.normalisation), _read_frames(self.file, self.front_end.width)
        return scorer.run_on(executor, blocks) if executor else scorer.run(blocks)

    def score(self, codebook: Codebook, executor: Executor | None = None) -> Path:
        """The file of the whole utterance's scores, made now if need be."""
        if (path := self._scores_path(codebook)).exists():
            return path
        draft = path.with_name(uuid.uuid4().hex)  # Two workers may be making the same file.
        with draft.open("wb") as out:
            for rows in self._new_score_rows(codebook, executor):
                out.write(rows.data)
        return draft.replace(path)

    def _new_score_rows(self, codebook: Codebook, executor: Executor | None) -> Iterator[Floats]:
        if self.foreground:
            (first, length), shorten = self.foreground, codebook.front_end.foregrounded
        elif (length := self.file.stat().st_size // (4 * self.front_end.width)) <= _READ_FRAMES:
            first, shorten = 0, codebook.front_end.without_long_silences
        else:
            yield from (_as_rows(block, codebook) for block in self.score_blocks(codebook, executor))
            return
        for piece in replace(self, first=first, frames=length).pieces(_READ_FRAMES):
            frames, sources = shorten(piece.features())
            rows = _as_rows(Scores.joined(list(codebook.scorer(self.normalisation).run([frames]))), codebook)[sources]
            rows["source"] = piece.first + sources
            yield rows


def _as_rows(scores: Scores, codebook: Codebook) -> Floats:
    rows = np.zeros(len(scores), _row_type(codebook))
    for name in _SCORE_FIELDS:
        rows[name] = getattr(scores, name)
    return rows


def _read_frames(file: Path, width: int) -> Iterator[Floats]:
    with file.open("rb") as frames:
        while block := frames.read(4 * width * _READ_FRAMES):
            yield np.frombuffer(block, np.float32).reshape(-1, width)


def _row_type(codebook: Codebook) -> np.dtype[np.void]:
    """source: a number that frames share if they were scored as one, as those of a held sound are."""
    shape = len(codebook.sizes), codebook.best
    formats = [(np.uint16, shape), (np.float32, shape), np.float32, np.float32, np.int32]
    return np.dtype({"names": [*_SCORE_FIELDS, "source"], "formats": formats})


def processes_for(codebook: Codebook, utterances: Sequence[Utterance]) -> int:
    """How many processes these utterances are work enough for, judged by the lengths of a few."""
    if codebook.has_encoder:
        return 1
    probed, seconds = utterances[:: len(utterances) // _PROBED + 1], 0.0
    for utterance in probed:
        with suppress(InputError):  # It is reported when it is read.
            end = audio.probe(utterance.audio).seconds if utterance.end is None else utterance.end
            seconds += (end - utterance.start) * len(utterances) / len(probed)
    return int(min(seconds, 1e9) // _PROCESS_SECONDS) if seconds >= _LEAST_PROCESS_SECONDS else 1


def score_longest(clips: Sequence[Clip], codebook: Codebook, executor: Executor) -> None:
    """Share out the scoring of any clip that would otherwise keep one worker busy while the others wait."""
    total = sum(clip.frames for clip in clips)
    for clip in clips:
        if clip.frames > max(2 * codebook.file_hop, total / 4):
            clip.score(codebook, executor)


def analyse(
    utterances: Sequence[Utterance],
    folder: Path,
    executor: Executor,
    front_end: FrontEnd = _LOG_MEL,
    *,
    pronounce: Callable[[str], tuple[Word, ...]] = lambda _: (),
    fine: bool = False,
    silence_fails: bool = True,
) -> list[Clip | Outcome]:
    """Each utterance as a clip with its speaker's normalisation filled in, or the reason why it cannot be read.

    pronounce: gives a text's words, in this thread while the workers read on.
    fine: also keep 5 ms frames, for refining boundaries.
    silence_fails: if not, digital silence gives an outcome that is done, with a note.
    """
    folder = Path(tempfile.mkdtemp(dir=folder))
    tasks = [(utterance, folder / str(index)) for index, utterance in enumerate(utterances)]
    groups = in_groups(tasks, lambda _: 1, min(_BATCH_FILES, len(tasks) / _LEAST_TASKS))
    done = chain.from_iterable(ordered_map(executor, partial(_analyse_group, front_end, fine, silence_fails), groups))
    results = [
        replace(clip, words=pronounce(clip.utterance.text)) if isinstance(clip, Clip) else clip
        for clip in progress.track(done, "Reading audio", len(tasks))
    ]
    heard = defaultdict(list)
    for clip in results:
        if isinstance(clip, Clip):
            heard[clip.utterance.speaker].append(clip.normalisation)
    speakers = {speaker: Normalisation.pooled(states) for speaker, states in heard.items()}
    return [replace(c, normalisation=speakers[c.utterance.speaker]) if isinstance(c, Clip) else c for c in results]


def _analyse_group(
    front_end: FrontEnd, fine: bool, silence_fails: bool, tasks: Sequence[tuple[Utterance, Path]]
) -> list[Clip | Outcome]:
    results: list[Clip | Outcome] = []
    for utterance, file in tasks:
        try:
            blocks = audio.blocks(
                utterance.audio, RATE_HZ, start=utterance.start, end=utterance.end, channel=utterance.channel
            )
            results.append(analyse_samples(utterance, blocks, file, front_end, fine=fine))
        except InputError as error:
            excused = isinstance(error, SilenceError) and not silence_fails
            results.append(Outcome(utterance.label, "done" if excused else "failed", str(error)))
    return results


def _also_finely(blocks: Iterable[Floats], file: Path) -> Iterator[Floats]:
    bank = Filterbank(FINE)
    with file.with_suffix(".fine").open("wb") as out:
        for block in blocks:
            out.write(bank.push(block).tobytes())
            yield block
        out.write(bank.finish().tobytes())


def analyse_samples(
    utterance: Utterance, blocks: Iterable[Floats], file: Path, front_end: FrontEnd, *, fine: bool = False
) -> Clip:
    """Analyse blocks of 16 kHz samples into `file`. The clip's normalisation is its own."""
    analyser, normalisation, samples, frames = front_end.analyser(), Normalisation(), 0, 0
    held: list[Floats] = []
    with file.open("wb") as out:
        for block in chain(_also_finely(blocks, file) if fine else blocks, [None]):
            held.append(analyser.finish() if block is None else analyser.push(block))
            samples += 0 if block is None else len(block)
            if block is None or sum(map(len, held)) >= _READ_FRAMES:
                features, held = np.concatenate(held), []
                normalisation, frames = front_end.updated(normalisation, features), frames + len(features)
                out.write(features.tobytes())
    if not frames:
        raise InputError(f"It lasts only {samples / RATE_HZ:.3f} s. Check the file or the times.")
    if frames > LONG_FRAMES:
        with file.open("r+b") as out:  # Each block is written over the one that was just read.
            for block in front_end.evened(partial(_read_frames, file, front_end.width)):
                out.write(block.tobytes())
    return Clip(utterance, file, front_end, frames, samples / RATE_HZ, normalisation)


def batches(clips: Iterable[Clip], frames: int = _BATCH_FRAMES) -> list[list[Clip]]:
    """The clips in order, in groups that each make one task."""
    return in_groups(clips, lambda clip: clip.frames, frames)


def sample(clips: Sequence[Clip], most_frames: float) -> Sequence[Clip]:
    """Clips spread evenly through the corpus, with about this many frames in all."""
    count = int(len(clips) * min(1.0, most_frames / sum(clip.frames for clip in clips)))
    return [clips[index] for index in np.linspace(0, len(clips) - 1, max(count, 1)).round().astype(int)]


def minutes(clips: Iterable[Clip]) -> float:
    return sum(clip.frames for clip in clips) * FRAME_SECONDS / 60
