"""The aligner's report: utterances worst first, to see and hear."""

import hashlib
import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from fewvox import audio, outputs, progress
from fewvox.errors import InputError
from fewvox.files import PathLike, write_text
from fewvox.formats.records import Alignment, Interval
from fewvox.parallel import Jobs, ordered_map, workers
from fewvox.pauses import cut_at_pauses
from fewvox.report.page import pack_sound, page_origin, to_json, write_page

_RATE = 16000
_PAGE, _CLIPS = "report.html", "report-files"
# Longer utterances are shown in parts, which keeps a page quick and points at the place that went wrong.
_PART_SECONDS = 20.0


def check_report(folder: PathLike, *, overwrite: bool = False) -> None:
    """Before long work: raise if the report would replace a file of the user's."""
    outputs.check([Path(folder, _PAGE)], overwrite=overwrite, origin=page_origin)


def write_alignment_report(
    alignments: Sequence[Alignment], folder: PathLike, *, overwrite: bool = False, jobs: Jobs = None
) -> Path:
    """Write `report.html` in `folder` and return its path. Its sound, loaded on demand, goes in `report-files`.

    overwrite: replace a `report.html` that fewvox did not write, or that was edited since.
    """
    check_report(folder, overwrite=overwrite)
    folder = Path(folder)
    parts = [part for alignment in alignments for part in _parts(alignment)]
    parts.sort(key=lambda part: (not part.doubt, part.confidence))
    with workers(jobs) as executor:
        written = ordered_map(executor, lambda part: _write_clip(part, folder / _CLIPS), parts)
        clips = list(progress.track(written, "Writing the report", len(parts)))
    rows = [
        {
            "name": part.utterance.label,
            "speaker": part.utterance.speaker,
            "text": part.utterance.text,
            "confidence": round(float(part.confidence), 3),
            "doubt": part.doubt,
            "clip": f"{_CLIPS}/{clip}",
        }
        for part, clip in zip(parts, clips, strict=True)
    ]
    data = {"rows": rows, "utterances": len(alignments), "doubtful": sum(bool(a.doubt) for a in alignments)}
    write_page(folder / _PAGE, "Alignment report", "alignment.js", data, overwrite=overwrite)
    for stale in {path.name for path in (folder / _CLIPS).glob("clip-" + "[0-9a-f]" * 20 + ".js")} - set(clips):
        (folder / _CLIPS / stale).unlink()
    return folder / _PAGE


def _parts(alignment: Alignment) -> Iterator[Alignment]:
    """The alignment itself if it is short, or else stretches of it, each cut at a long pause."""
    utterance, words, phones = alignment.utterance, alignment.words, alignment.phones
    try:
        end = audio.probe(utterance.audio).seconds if utterance.end is None else utterance.end
    except InputError:
        end = utterance.start  # Reading it will fail too, and the page will say why.
    if end - utterance.start <= 1.5 * _PART_SECONDS:
        yield alignment
        return
    # Marks of no length stand in where nothing is said for long, so that no stretch outgrows the page.
    spans = [(utterance.start, utterance.start)]
    for begin, finish in *((word.start, word.end) for word in words), (end, end):
        idle = np.arange(spans[-1][1] + _PART_SECONDS / 2, begin, _PART_SECONDS / 2).tolist()
        spans += [*zip(idle, idle, strict=True), (begin, finish)]
    starts, ends = zip(*spans, strict=True)
    cuts = [(ends[first - 1] + starts[first]) / 2 for first, _ in cut_at_pauses(starts, ends, _PART_SECONDS) if first]
    for start, stop in pairwise([utterance.start, *(cut for cut in cuts if utterance.start < cut < end), end]):
        own = _within(words, start, stop)
        stretch = replace(utterance, start=start, end=stop, text=" ".join(word.label for word in own))
        confidence = math.fsum(word.confidence for word in own) / len(own) if own else 0.0
        yield Alignment(stretch, own, _within(phones, start, stop), confidence, alignment.doubt)


def _within(intervals: tuple[Interval, ...], start: float, end: float) -> tuple[Interval, ...]:
    first, stop = (bisect_left(intervals, time, key=lambda interval: interval.start) for time in (start, end))
    return intervals[first:stop]


def _write_clip(part: Alignment, folder: Path) -> str:
    """A script, since a page opened from disk may load nothing else as data. Its name follows from its content."""
    utterance = part.utterance
    clip: dict[str, object] = {"start": utterance.start}
    try:
        clip["sound"] = pack_sound(
            audio.read(utterance.audio, _RATE, start=utterance.start, end=utterance.end, channel=utterance.channel),
            _RATE,
        )
    except InputError as error:
        clip["error"] = str(error)
    for tier, intervals in ("words", part.words), ("phones", part.phones):
        clip[tier] = [[*(round(float(n), 3) for n in (i.start, i.end, i.confidence)), i.label] for i in intervals]
    script = f"document.currentScript.clip = {to_json(clip)};\n"
    name = f"clip-{hashlib.sha256(script.encode()).hexdigest()[:20]}.js"
    write_text(folder / name, script)
    return name
