"""From a typed transcript to utterances. Its times are hints: they say roughly where to look, and bound no word."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

from fewvox import audio
from fewvox.errors import InputError, LimitError
from fewvox.files import read_text
from fewvox.formats.annotations.transcripts import MAX_SPEAKERS, speaker_name
from fewvox.formats.records import Line, Utterance
from fewvox.formats.transcripts.labels import with_speakers
from fewvox.formats.transcripts.overlaps import with_overlaps_marked
from fewvox.formats.transcripts.subtitles import parse_subtitles
from fewvox.text.tables import lines_of
from fewvox.text.tokens import has_words

SUBTITLES = (".srt", ".vtt")

# Speech is looked for this far beyond its cues, since subtitles are timed for reading and are often late or early.
_MARGIN_SECONDS = 3.0
# Cues of two speakers that overlap by more than this were timed by the speech itself, and get the narrow margin.
_OVERLAP_SECONDS, _NARROW_MARGIN_SECONDS = 0.5, 0.25


def read_lines(path: Path, encoding: str = "utf-8") -> list[Line]:
    """What a transcript says, without labels, time stamps and markup: a line for each of its lines, or of its cues."""
    if path.suffix.lower() == ".docx":
        from fewvox.formats.transcripts.docx import read_docx

        text = read_docx(path)
    else:
        text = read_text(path, encoding)
    if path.suffix.lower() in SUBTITLES:
        rows = with_speakers(parse_subtitles(text, path), path)
        cues = groupby(rows, lambda row: (row.speaker, row.start, row.end))
        lines = [Line("\n".join(row.text for row in cue), *key) for key, cue in cues]
    else:
        lines = with_speakers(list(map(Line, lines_of(text))), path)
    if len({line.speaker for line in lines}) > MAX_SPEAKERS:
        raise LimitError(f"{path} has over {MAX_SPEAKERS} speaker labels. Give each speaker one label.")
    turns = [at for at in range(1, len(lines)) if lines[at].speaker != lines[at - 1].speaker]
    texts = with_overlaps_marked([line.text for line in lines], ((at - 1, at) for at in turns))
    return [replace(line, text=text) for line, text in zip(lines, texts, strict=True)] if turns else lines


def utterances_of(lines: Sequence[Line], recording: Utterance) -> list[Utterance]:
    """An utterance for each run of lines that no long gap parts. One that has several speakers is divided later."""
    timed = [line for line in lines if line.start is not None]
    if not timed or (seconds := _length_if_times_fit(timed, recording)) is None:
        return [as_utterance(lines, recording, 0.0, None)]
    if lines[0].end is None:
        return [as_utterance(lines, recording, max(0.0, (lines[0].start or 0.0) - _MARGIN_SECONDS), None)]
    cues = [line for line in lines if has_words(line.text)] or list(lines)
    streams, margin = [cues], _MARGIN_SECONDS
    if any(a.speaker != b.speaker and min(_end(a), _end(b)) - _start(b) > _OVERLAP_SECONDS for a, b in pairwise(cues)):
        streams = [list(own) for _, own in groupby(sorted(cues, key=lambda cue: cue.speaker), lambda cue: cue.speaker)]
        margin = _NARROW_MARGIN_SECONDS
    utterances = []
    for run in (run for stream in streams for run in _runs(stream, 2 * margin)):
        start, end = max(0.0, round(_start(run[0]) - margin, 3)), round(max(map(_end, run)) + margin, 3)
        utterances.append(as_utterance(run, recording, start, end if end < seconds else None))
    return sorted(utterances, key=lambda utterance: utterance.start)


def as_utterance(lines: Sequence[Line], recording: Utterance, start: float, end: float | None) -> Utterance:
    """These lines as a stretch of the recording. If they have one speaker, it goes on that speaker's tier."""
    text = " ".join(" ".join(line.text for line in lines).split())
    utterance = replace(recording, text=text, lines=tuple(lines), start=start, end=end)
    if len(speakers := {line.speaker for line in lines}) == 1 and (name := speakers.pop()):
        return replace(utterance, tier=name, speaker=speaker_name(recording, name))
    return utterance


def _start(cue: Line) -> float:
    return cue.start or 0.0


def _end(cue: Line) -> float:
    return cue.end or 0.0


def _runs(cues: Sequence[Line], gap_seconds: float) -> list[list[Line]]:
    runs: list[list[Line]] = []
    end = 0.0
    for cue in cues:
        if not runs or _start(cue) - end > gap_seconds:
            runs.append([])
        runs[-1].append(cue)
        end = max(end, _end(cue))
    return runs


def _length_if_times_fit(timed: Sequence[Line], recording: Utterance) -> float | None:
    """The recording's length, or None if the transcript's times are those of another cut of it, or the time of day."""
    try:
        seconds = audio.probe(recording.audio).seconds
    except InputError:  # It fails by name when it is read.
        return None
    if max(map(_start, timed)) < seconds:
        return seconds
    message = "note: %s: The transcript's times run past the end of the recording, so only its text is used."
    logging.getLogger("fewvox").warning(message, recording.name)
    return None
