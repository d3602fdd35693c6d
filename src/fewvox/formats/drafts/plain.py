"""Drafts as text, subtitles or JSON. Text and subtitles have no room for marks, so those are in the file's record."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate, groupby, pairwise
from pathlib import Path

from fewvox.files import read_text
from fewvox.formats.annotations.alignment_json import json_entries
from fewvox.formats.annotations.exports import render_srt, render_vtt
from fewvox.formats.annotations.marks import SPEECH, checksum, draft_record, mark
from fewvox.formats.annotations.stretches import middle, overlaps, union
from fewvox.formats.drafts.documents import from_rows
from fewvox.formats.drafts.filling import line_of
from fewvox.formats.records import Alignment, Interval, Utterance
from fewvox.formats.transcripts.subtitles import parse_subtitles
from fewvox.text.tables import lines_of

TYPED = (".txt", ".srt", ".vtt")

# A line of the record is labelled with the checksum of its text, and with this in front if it is a draft.
_DRAFT = "#"


def as_typed(lines: Sequence[Alignment], path: Path) -> tuple[str, list[Interval]]:
    """The text of the file at `path`, and its lines or cues for the record."""
    if path.suffix == ".txt":
        text = "".join(" ".join(line.utterance.text.split()) + "\n" for line in lines)
        return text, [_noted(line_of(line), line.utterance.draft) for line in lines]
    text = (render_srt if path.suffix == ".srt" else render_vtt)([_for_subtitles(line) for line in lines])
    drafts = union((line.utterance.start, line_of(line).end) for line in lines if line.utterance.draft)
    return text, [_noted(cue, overlaps(drafts, middle(cue), middle(cue))) for cue in _cues(text, path)]


def as_json(lines: Sequence[Alignment], name: str, seconds: float) -> str:
    utterances = []
    for line in lines:
        u, confidence = line.utterance, round(line.confidence, 4)
        entry = {"speaker": u.speaker, "tier": u.tier, "start": u.start, "end": u.end, "text": u.text}
        drafted = {"confidence": confidence, "draft": mark(u.text, confidence)} if u.draft else {}
        utterances.append(entry | drafted | {"words": json_entries(line.words)})
    return json.dumps({"name": name, "seconds": seconds, "utterances": utterances}, ensure_ascii=False, indent=1) + "\n"


def read_typed(path: Path, recording: Utterance) -> list[Utterance]:
    """An utterance for each line or cue. Those that were not changed are still drafts, as is all of a mere copy."""
    text = read_text(path)
    written: Sequence[Interval] = from_rows(draft_record(path).get("lines")).get("", ())
    if path.suffix.lower() == ".txt":
        lines = list(_timed([" ".join(line.split()) for line in lines_of(text) if line.strip()], written))
    else:
        lines = _cues(text, path)
    written = written if draft_record(path) else [_noted(line, True) for line in lines]
    drafts = {line.label for line in written if line.label.startswith(_DRAFT)}
    like = replace(recording, tier=SPEECH)
    return [
        replace(like, text=line.label, start=line.start, end=line.end or None, draft=_noted(line, True).label in drafts)
        for line in lines
    ]


def _noted(line: Interval, is_draft: bool) -> Interval:
    return replace(line, label=_DRAFT * is_draft + checksum(line.label))


def _cues(text: str, path: Path) -> list[Interval]:
    cues = groupby(parse_subtitles(text, path), lambda row: (row.start or 0.0, row.end or 0.0))
    return [Interval(*span, " ".join(row.text for row in rows)) for span, rows in cues]


def _timed(texts: Sequence[str], written: Sequence[Interval]) -> Iterator[Interval]:
    """Lines of text, with the times of the written lines that they replace. An end of 0 is the recording's."""
    before = [line.label.removeprefix(_DRAFT) for line in written]
    for _, a, b, c, d in SequenceMatcher(None, before, list(map(checksum, texts)), autojunk=False).get_opcodes():
        if b - a == d - c:
            yield from (replace(line, label=text) for line, text in zip(written[a:b], texts[c:d], strict=True))
        elif d > c and b > a:
            yield Interval(written[a].start, max(line.end for line in written[a:b]), " ".join(texts[c:d]))
        elif d > c:
            start, end = written[a - 1].end if a else 0.0, written[a].start if a < len(written) else 0.0
            yield Interval(start, end, " ".join(texts[c:d]))


def _for_subtitles(line: Alignment) -> Alignment:
    """The line with words that fill its time, so that no cue starts or ends inside a word."""
    whole, labels = line_of(line), line.utterance.text.split()
    if line.words:
        edges = [(a.end + b.start) / 2 for a, b in pairwise(line.words)]
        labels = [word.label for word in line.words]
    else:  # Text that the user typed has no word times.
        *ends, total = accumulate(map(len, labels))
        edges = [whole.start + (whole.end - whole.start) * end / total for end in ends]
    spans = pairwise([whole.start, *edges, whole.end])
    return replace(line, words=tuple(Interval(*span, label) for span, label in zip(spans, labels, strict=True)))
