"""Writing the alignments of a recording in any format, without losing what is in the output folder."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from fewvox import audio, outputs
from fewvox.errors import InputError
from fewvox.files import PathLike, read_bytes
from fewvox.formats.annotations import exports
from fewvox.formats.annotations.annotated import ANNOTATED_SUFFIXES, Files
from fewvox.formats.names import is_inside
from fewvox.formats.records import Alignment, Corpus, Interval, Utterance, by_recording
from fewvox.outcomes import Outcome

SUFFIXES = {"textgrid": ".TextGrid", "eaf": ".eaf", "ctm": ".ctm", "json": ".json", "srt": ".srt", "vtt": ".vtt"}

_EXPORTS = {".ctm": exports.render_ctm, ".srt": exports.render_srt, ".vtt": exports.render_vtt}


def output_path(name: str, folder: PathLike, format: str = "textgrid") -> Path:
    """Where the alignments of the recording `name` go."""
    if format.lower() not in SUFFIXES:
        raise InputError(f"Unknown format '{format}'. Choose from {', '.join(SUFFIXES)}.")
    if not is_inside(f"./{name}") or name.startswith("/"):
        raise InputError(f"'{name}' cannot name a file in the output folder. Rename the recording.")
    return Path(folder, name + SUFFIXES[format.lower()])


def prepare_output(
    corpus: Corpus, folder: PathLike, format: str = "textgrid", *, encoding: str = "utf-8", overwrite: bool = False
) -> Corpus:
    """Before long work: refuse outputs that may not be replaced, and take in the edits made to earlier outputs.

    overwrite: replace files that are neither our own nor alignments to merge with. Corrections are kept all the same.
    """
    output_path("any", folder, format)
    if Path(folder).exists() and not Path(folder).is_dir():
        raise InputError(f"The output {folder} is a file. Give a folder.")
    utterances, problems = list[Utterance](), list(corpus.problems)
    new, merged, unsure = list[Path](), list[Path](), set[Path]()
    for name, own in by_recording(corpus.utterances).items():
        try:
            path = output_path(name, folder, format)
            updated, target = on_separate_tiers(own), None
            if any(path.with_suffix(suffix).exists() for suffix in ANNOTATED_SUFFIXES):
                files = Files.read(updated, path, encoding)
                updated, target = files.utterances(), files.target
            if not updated:
                raise InputError(f"Its whole transcript was deleted in {path.parent}. Remove its files there.")
        except InputError as error:
            problems.append(Outcome(name, "failed", str(error)))
            continue
        utterances += updated
        if not target:
            new.append(path)
            if path.suffix in _EXPORTS and path.is_file() and exports.times_if_ours(path, updated):
                unsure.add(path)
        elif any(path.parent.samefile(file.parent) for file in (own[0].audio, own[0].annotation) if file):
            outputs.check([path], overwrite=True)  # It was read with the corpus, but only as an earlier output.
        else:
            merged.append(path)
    outputs.check(merged, corpus.files, overwrite=True)
    outputs.check(new, corpus.files, overwrite=overwrite, origin=lambda path: "unsure" if path in unsure else "user")
    return replace(corpus, utterances=tuple(utterances), problems=tuple(problems))


def write_alignments(
    alignments: Sequence[Alignment],
    folder: PathLike,
    format: str = "textgrid",
    *,
    encoding: str = "utf-8",
    overwrite: bool = False,
    read: tuple[Sequence[Utterance], Sequence[Utterance]] = ((), ()),
) -> Path:
    """Write the alignments of one recording to `folder`, and return the file's path.

    A TextGrid or ELAN file keeps the tiers of the recording's annotation, which is in `encoding`, and the edits in the
    file that it replaces.
    read: all of the recording's utterances, from before and after `prepare_output`. Some may have no alignment.
    """
    if len({alignment.utterance.name for alignment in alignments}) != 1:
        raise InputError("Give the alignments of exactly one recording.")
    recording, (given, prepared) = alignments[0].utterance, read
    path = output_path(recording.name, folder, format)
    before = read_bytes(path) if path.is_file() else None
    files = Files.read(on_separate_tiers(given or [a.utterance for a in alignments]), path, encoding)
    if prepared and files.utterances() != list(prepared):
        raise InputError(
            f"Its annotation was edited while it was being aligned, so {path} was left alone. Align again."
        )
    outputs.check([path], [recording.audio, *([files.source.path] if files.source else [])], overwrite=True)
    seconds = audio.probe(recording.audio).seconds
    alignments = sorted((_tidied(alignment, seconds) for alignment in alignments), key=lambda a: a.utterance.start)
    if path.suffix not in ANNOTATED_SUFFIXES:
        origin = partial(_origin_of_export, alignments)
        outputs.write(path, _EXPORTS[path.suffix](alignments), overwrite=overwrite, origin=origin)
        return path
    rendered = files.render(alignments, seconds)
    notes = list(rendered.notes)
    if rendered.loses_edits:
        notes.append(f"The old file may hold work that the new one lacks, so it was kept as {outputs.keep_copy(path)}.")
    merged = before if files.target else None
    outputs.write(
        path,
        rendered.content,
        overwrite=overwrite,
        merged=merged,
        payload=rendered.record.to_json(),
        precious=rendered.holds_edits,
    )
    if notes:
        logging.getLogger("fewvox").warning("note: %s: %s", path, " ".join(notes))
    return path


def _origin_of_export(alignments: Sequence[Alignment], path: Path) -> outputs.Origin:
    """A file with no record may be ours if it has our form and words, and its times lie where we find words."""
    times = exports.times_if_ours(path, [alignment.utterance for alignment in alignments])
    return "unsure" if times and exports.lie_at_words(times, alignments) else "user"


def on_separate_tiers(utterances: Iterable[Utterance]) -> list[Utterance]:
    """One speaker's segments may overlap in a Kaldi folder, and then need further tiers."""
    ends, placed = dict[str, float](), []
    for utterance in sorted(utterances, key=lambda utterance: utterance.start):
        name, count = utterance.tier, 1
        while ends.get(name, 0) > utterance.start + 1e-3:
            count += 1
            name = f"{utterance.tier} ({count})".strip()
        ends[name] = utterance.end or math.inf
        placed.append(replace(utterance, tier=name))
    return placed


def _tidied(alignment: Alignment, seconds: float) -> Alignment:
    """The alignment with its new times in whole microseconds within the recording. Kept ones stay exactly."""
    utterance = alignment.utterance
    kept = {time for i in utterance.words + utterance.phones for time in (i.start, i.end)} if utterance.kept else set()

    def snap(time: float) -> float:
        return time if time in kept else seconds if time > seconds - 1e-6 else max(0.0, round(float(time), 6))

    def tidy(intervals: Sequence[Interval]) -> tuple[Interval, ...]:
        snapped = (Interval(snap(i.start), snap(i.end), i.label, i.confidence) for i in intervals if i.label.strip())
        return tuple(interval for interval in snapped if interval.end > interval.start)

    return replace(alignment, words=tidy(alignment.words), phones=tidy(alignment.phones), doubts=tidy(alignment.doubts))
