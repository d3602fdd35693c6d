"""Finding keywords in files, folders and corpora."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TextIO, Unpack

from fewvox import outputs, progress
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.formats.annotations.single_tier import SUFFIXES, render_tier
from fewvox.formats.corpus import find_recordings
from fewvox.formats.records import Interval, Tier, Utterance
from fewvox.formats.results import text_cell
from fewvox.language.acoustic.clips import Clip, analyse, batches, processes_for, score_longest
from fewvox.language.acoustic.model import DEFAULT, ModelLike, as_model
from fewvox.language.recognition.batch import listen_for
from fewvox.language.recognition.enrolment import Examples, files_to_enrol
from fewvox.language.recognition.grammar import Grammar
from fewvox.language.recognition.keywords import SENSITIVITY, Hit, KeywordSpotter
from fewvox.language.sources import Sources, files_of
from fewvox.outcomes import Outcome, tally
from fewvox.parallel import Jobs, in_groups, ordered_map, workers
from fewvox.workspace import scratch_folder

TIER = "keywords"
_BLOCK_FRAMES = 1000
# Recordings are read so many at a time, and their frames then deleted, so that a hundred hours need little disk.
_GROUP_FILES = 32
# A smaller file than this counts for less, down to a share, so that short clips too keep all the workers busy.
_FULL_BYTES, _LEAST_SHARE = 2**21, 1 / 8


@dataclass(frozen=True)
class FindResult:
    hits: tuple[tuple[Utterance, Hit], ...]
    """In order, each with the recording in which it was found."""
    outcomes: tuple[Outcome, ...]
    files: tuple[Path, ...] = ()
    """The annotation files that were written."""

    def __repr__(self) -> str:
        return f"<FindResult: {len(self.hits)} hits; {tally(self.outcomes)}>"


def find(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    words: PathLike | Iterable[str] | Grammar,
    model: ModelLike = DEFAULT,
    encoder: PathLike | None = None,
    enrol: Examples | None = None,
    sensitivity: float = SENSITIVITY,
    tiers: PathLike | None = None,
    format: str = "textgrid",
    overwrite: bool = False,
    encoding: str = "utf-8",
    jobs: Jobs = None,
    **sources: Unpack[Sources],
) -> FindResult:
    """Find listed words and phrases anywhere in whole recordings, and write the table of hits to `output`.

    words: a list, a file with an entry on each line, or a word list that was pronounced or saved before.
    enrol: recordings that stand in for the spelling of some words, as `fewvox.enrol` takes them.
    sensitivity: from 0 to 1. A hit needs a confidence above one minus this.
    tiers: a folder in which each recording gets a file of this `format`, textgrid or eaf, with its hits as a tier.
    """
    if format.lower() not in SUFFIXES:
        raise InputError(f"Unknown format '{format}'. Choose from {', '.join(SUFFIXES)}.")
    loaded, corpus = as_model(model, encoder), find_recordings(inputs, encoding=encoding)
    recordings = list({u.audio: Utterance(u.name, u.audio, "", u.speaker) for u in corpus.utterances}.values())
    paths = {u: Path(tiers, u.name + SUFFIXES[format.lower()]) for u in recordings} if tiers is not None else {}
    if len(set(paths.values())) < len(paths):
        raise InputError("Two recordings have one name, so their tiers would share a file. Give the folder above them.")
    named = [path for path in (model, words) if isinstance(path, str | os.PathLike)]
    wanted = [*paths.values(), *([output] if output else [])]
    outputs.check(wanted, [*corpus.files, *named, *files_of(sources), *files_to_enrol(enrol)], overwrite=overwrite)
    if isinstance(words, Grammar) or (isinstance(words, str | os.PathLike) and Grammar.is_saved(words)):
        grammar = listen_for(loaded, grammar=words, enrol=enrol, encoding=encoding, **sources)
    else:
        grammar = listen_for(loaded, words=words, enrol=enrol, encoding=encoding, **sources)
    hits, outcomes, files = list[tuple[Utterance, Hit]](), list(corpus.problems), []
    for clip, found in _searched(KeywordSpotter(loaded, grammar, sensitivity=sensitivity), recordings, jobs):
        outcomes.append(clip if isinstance(clip, Outcome) else Outcome(clip.utterance.label))
        if isinstance(clip, Clip):
            hits += [(clip.utterance, hit) for hit in found]
            if path := paths.get(clip.utterance):
                try:
                    outputs.write(
                        path, render_tier(_tier(found), clip.utterance.audio, clip.seconds, path), overwrite=overwrite
                    )
                    files.append(path)
                except (InputError, OSError) as error:
                    outcomes[-1] = replace(outcomes[-1], status="failed", reason=str(error))
    if output:
        outputs.deliver(output, partial(write_hits, hits, overwrite=overwrite))
    return FindResult(tuple(hits), tuple(outcomes), tuple(files))


def write_hits(hits: Iterable[tuple[Utterance, Hit]], file: PathLike | TextIO, *, overwrite: bool = False) -> None:
    """A table with tabs between path, start, end, text and confidence."""
    rows = (
        f"{text_cell(str(utterance.audio))}\t{hit.start:.3f}\t{hit.end:.3f}\t{text_cell(hit.text)}\t{hit.confidence:.3f}\n"
        for utterance, hit in hits
    )
    table = "".join(["path\tstart\tend\ttext\tconfidence\n", *rows])
    if isinstance(file, str | os.PathLike):
        outputs.write(file, table, overwrite=overwrite)
    else:
        file.write(table)


def _searched(
    spotter: KeywordSpotter, recordings: Sequence[Utterance], jobs: Jobs
) -> Iterator[tuple[Clip | Outcome, list[Hit]]]:
    codebook, search = spotter.model.codebook, partial(_search, spotter)
    with workers(jobs, processes_for(codebook, recordings)) as executor:
        for group in in_groups(recordings, _share, _GROUP_FILES):
            with scratch_folder() as folder:
                analysed = analyse(group, folder, executor, codebook.front_end, silence_fails=False)
                score_longest(clips := [clip for clip in analysed if isinstance(clip, Clip)], codebook, executor)
                tasks = batches(clips)
                searched = progress.track(ordered_map(executor, search, tasks), "Finding", len(tasks))
                found = iter(list(chain.from_iterable(searched)))
            yield from ((clip, next(found) if isinstance(clip, Clip) else []) for clip in analysed)


def _share(recording: Utterance) -> float:
    with suppress(OSError):  # It is reported when it is read.
        return min(max(recording.audio.stat().st_size / _FULL_BYTES, _LEAST_SHARE), 1)
    return 1


def _search(spotter: KeywordSpotter, clips: Sequence[Clip]) -> list[list[Hit]]:
    codebook = spotter.model.codebook
    return [spotter.in_scores(part.scores(codebook) for part in clip.pieces(_BLOCK_FRAMES)) for clip in clips]


def _tier(hits: Iterable[Hit]) -> Tier:
    return Tier(TIER, tuple(Interval(hit.start, hit.end, hit.text, hit.confidence) for hit in hits))
