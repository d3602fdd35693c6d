"""The report of `align` or `transcribe`: what became of every input, and the utterances to see and hear."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from fewvox import audio, outputs, progress
from fewvox.errors import InputError
from fewvox.files import PathLike, write_text
from fewvox.formats.annotations.output import SUFFIXES
from fewvox.formats.corpora.folders import DOCUMENTS, PLAIN
from fewvox.formats.records import Alignment
from fewvox.formats.reports import alignment_report_path, page_origin
from fewvox.outcomes import Outcome
from fewvox.parallel import Jobs, ordered_map, workers
from fewvox.report.page import pack_sound, to_json, write_page
from fewvox.report.parts import parts_of

_RATE = 16000
_CLIPS = "report-files"
_SCRIPTS = ("search.js", "card.js", "alignment.js")


def check_report(folder: PathLike, *, overwrite: bool = False) -> None:
    """Before long work: raise if the report would replace a file of the user's."""
    outputs.check([alignment_report_path(folder)], overwrite=overwrite, origin=page_origin)


def write_alignment_report(
    alignments: Sequence[Alignment],
    folder: PathLike,
    *,
    outcomes: Sequence[Outcome] | None = None,
    unknown_words: Mapping[str, str] | None = None,
    files: Sequence[Path] = (),
    model: str = "",
    overwrite: bool = False,
    jobs: Jobs = None,
) -> Path:
    """Write `report.html` in `folder` and return its path. Its sound, loaded on demand, goes in `report-files`.

    outcomes, unknown_words, files: those of `align`'s result. Without `outcomes`, the page says that it lacks failures.
    model: the name to show for the model.
    overwrite: replace a `report.html` that fewvox did not write, or that was edited since.
    """
    story = _story(alignments, outcomes) | {"model": model, "unknown": list((unknown_words or {}).items())}
    return _write_report("Alignment report", alignments, folder, story, files, overwrite, jobs)


def write_draft_report(
    drafts: Sequence[Alignment],
    folder: PathLike,
    *,
    outcomes: Sequence[Outcome] | None = None,
    files: Sequence[Path] = (),
    model: str = "",
    overwrite: bool = False,
    jobs: Jobs = None,
) -> Path:
    """Write `report.html` in `folder` for the result of `transcribe`, with the least certain utterances first.

    The arguments are those of `write_alignment_report`.
    """
    story = _story(drafts, outcomes) | {"model": model, "unknown": [], "drafts": True}
    return _write_report("Transcription report", drafts, folder, story, files, overwrite, jobs)


def _write_report(
    title: str,
    alignments: Sequence[Alignment],
    folder: PathLike,
    story: dict[str, object],
    files: Sequence[Path],
    overwrite: bool,
    jobs: Jobs,
) -> Path:
    check_report(folder, overwrite=overwrite)
    folder, page = Path(folder), alignment_report_path(folder)
    parts = [(part, bool(alignment.doubt)) for alignment in alignments for part in parts_of(alignment)]
    parts.sort(key=lambda pair: (_natural(pair[0].utterance.name), pair[0].utterance.start))
    with workers(jobs) as executor:
        written = ordered_map(executor, lambda pair: _write_clip(pair[0], folder / _CLIPS), parts)
        clips = list(progress.track(written, "Writing the report", len(parts)))
    inside = (file.relative_to(folder) for file in files if file.is_relative_to(folder))
    file_of = {file.with_suffix("").as_posix(): file.as_posix() for file in inside}
    ranks = {index: rank for rank, index in enumerate(sorted(range(len(parts)), key=lambda i: _merit(*parts[i])))}
    rows = [
        _row(part) | {"rank": ranks[index], "file": file_of.get(part.utterance.name, ""), "clip": f"{_CLIPS}/{clip}"}
        for index, ((part, _), clip) in enumerate(zip(parts, clips, strict=True))
    ]
    data = story | {
        "rows": rows,
        "suffixes": [suffix.lower() for suffix in (*audio.SUFFIXES, *PLAIN, *DOCUMENTS, *SUFFIXES.values())],
    }
    write_page(page, title, _SCRIPTS, data, overwrite=overwrite)
    for stale in {path.name for path in (folder / _CLIPS).glob("clip-" + "[0-9a-f]" * 20 + ".js")} - set(clips):
        (folder / _CLIPS / stale).unlink()
    return page


def _natural(name: str) -> tuple[str, str]:
    """Puts take2 before take10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name), name


def _merit(part: Alignment, of_doubtful: bool) -> tuple[bool, bool, bool, float]:
    """Least for the doubted parts of doubtful utterances, and greatest for silence that nothing is wrong with."""
    doubted = bool(part.doubt or part.doubts)
    return not (doubted and of_doubtful), not doubted, not (part.words or part.phones), part.confidence


def _row(part: Alignment) -> dict[str, object]:
    utterance = part.utterance
    return {
        "name": utterance.label,
        "recording": utterance.name,
        "audio": str(utterance.audio),
        "speaker": utterance.speaker,
        "text": utterance.text,
        "kept": "corrected" if utterance.corrected else "times from elsewhere" if utterance.imported else "",
        "confidence": round(float(part.confidence), 3) if part.words or part.phones else None,
        "doubt": part.doubt,
        "doubts": [[round(float(d.start), 3), round(float(d.end), 3), d.label] for d in part.doubts],
    }


def _story(alignments: Sequence[Alignment], outcomes: Sequence[Outcome] | None) -> dict[str, object]:
    """The counts, and each input that has something to say."""

    def listed(status: str) -> list[tuple[str, str]]:
        found = [(o.name, o.reason) for o in outcomes or () if o.status == status and (o.reason or status != "done")]
        counts = Counter(reason for _, reason in found)
        return sorted(found, key=lambda entry: counts[entry[1]])  # One remark on a thousand files must hide no other.

    return {
        "utterances": len(alignments),
        "corrected": sum(alignment.utterance.corrected for alignment in alignments),
        "imported": sum(alignment.utterance.imported for alignment in alignments),
        "doubtful": [(alignment.utterance.label, alignment.doubt) for alignment in alignments if alignment.doubt],
        "failed": None if outcomes is None else listed("failed"),
        "notes": listed("done"),
    }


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
