"""Formats that fewvox writes and never reads: CTM, JSON, SubRip and WebVTT."""

import html
import json
from collections.abc import Iterator, Sequence
from typing import Any

from fewvox.formats.records import Alignment, Interval

# Common subtitling practice: two lines of 42 characters, shown for at most 7 seconds.
_LINE_CHARACTERS = 42
_CUE_SECONDS = 7.0
_CUE_PAUSE_SECONDS = 0.7
_SENTENCE_ENDS = tuple(".?!…。？！።؟।")


def render_ctm(alignments: Sequence[Alignment]) -> str:
    name = "_".join(alignments[0].utterance.name.split())
    lines = []
    for word in sorted((word for alignment in alignments for word in alignment.words), key=lambda word: word.start):
        start, end = _milliseconds(word.start), _milliseconds(word.end)
        label = "_".join(word.label.split())
        lines.append(f"{name} 1 {start / 1000:.3f} {(end - start) / 1000:.3f} {label} {word.confidence:.3f}\n")
    return "".join(lines)


def render_json(alignments: Sequence[Alignment], seconds: float) -> str:
    def entries(intervals: Sequence[Interval]) -> list[dict[str, Any]]:
        return [
            {"start": i.start, "end": i.end, "label": i.label, "confidence": round(float(i.confidence), 4)}
            for i in intervals
        ]

    utterances = [
        {
            "speaker": alignment.utterance.speaker,
            "start": alignment.utterance.start,
            "end": min(alignment.utterance.end or seconds, seconds),
            "text": alignment.utterance.text,
            "confidence": round(float(alignment.confidence), 4),
            "doubt": alignment.doubt,
            "corrected": alignment.utterance.corrected,
            "words": entries(alignment.words),
            "phones": entries(alignment.phones),
        }
        for alignment in alignments
    ]
    document = {"name": alignments[0].utterance.name, "seconds": seconds, "utterances": utterances}
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def render_srt(alignments: Sequence[Alignment]) -> str:
    # SubRip has no escapes. A word joiner, which is invisible, stops players from reading text as a tag or a time.
    inert = str.maketrans({"<": "<\u2060", "{": "{\u2060"})
    return "".join(
        f"{number}\n{_clock(cue.start, ',')} --> {_clock(cue.end, ',')}\n"
        + cue.label.translate(inert).replace("-->", "--\u2060>")
        + "\n\n"
        for number, (cue, _) in enumerate(_all_cues(alignments), 1)
    )


def render_vtt(alignments: Sequence[Alignment]) -> str:
    several = len({alignment.utterance.speaker for alignment in alignments}) > 1
    lines = ["WEBVTT\n\n"]
    for cue, speaker in _all_cues(alignments):
        voice = f"<v {html.escape(' '.join(speaker.split()), quote=False)}>" if several else ""
        text = html.escape(cue.label, quote=False)
        lines.append(f"{_clock(cue.start, '.')} --> {_clock(cue.end, '.')}\n{voice}{text}\n\n")
    return "".join(lines)


def _all_cues(alignments: Sequence[Alignment]) -> list[tuple[Interval, str]]:
    cues = [(cue, alignment.utterance.speaker) for alignment in alignments for cue in _cues(alignment)]
    return sorted(cues, key=lambda pair: pair[0].start)


def _cues(alignment: Alignment) -> Iterator[Interval]:
    """Runs of words that fit on the screen, broken at pauses and at the ends of sentences."""
    lines, start, end = [""], 0.0, 0.0
    for word, written in zip(alignment.words, _punctuated(alignment), strict=True):
        fits = len(lines[-1] + written.rstrip()) <= _LINE_CHARACTERS
        if lines[0] and (
            word.start - end > _CUE_PAUSE_SECONDS
            or word.end - start > _CUE_SECONDS
            or lines[-1].rstrip(" \"'”’»)").endswith(_SENTENCE_ENDS)
            or (len(lines) == 2 and not fits)
        ):
            yield Interval(start, end, "\n".join(line.strip() for line in lines))
            lines = [""]
        if not lines[0]:
            start = word.start
        elif not fits:
            lines.append("")
        lines[-1] += written
        end = word.end
    if lines[0]:
        yield Interval(start, end, "\n".join(line.strip() for line in lines))


def _punctuated(alignment: Alignment) -> list[str]:
    """Each word with the punctuation and space that the transcript has around it."""
    text = " ".join(alignment.utterance.text.split())
    written: list[str] = []
    at, joined = 0, True
    for word in alignment.words:
        label = " ".join(word.label.split())
        # Text that was never spoken has no interval, so the next word may lie far ahead.
        found = text.find(label, at, at + 2000)
        between = text[at:found] if found >= 0 else " "
        if any(character.isalnum() for character in between):
            between = _leading_marks(between) + " "
        before, space, after = between.rpartition(" ") if " " in between else (between, "", "")
        if written:
            written[-1] += before + space + ("" if joined or space else " ")
        written.append((after if written else between.lstrip()) + label)
        at, joined = (found + len(label), True) if found >= 0 else (at, False)
    if written:
        rest = text[at:]
        written[-1] += _leading_marks(rest) if any(character.isalnum() for character in rest) else rest
    return written


def _leading_marks(text: str) -> str:
    first = text.partition(" ")[0]
    return "" if any(character.isalnum() for character in first) else first


def _milliseconds(seconds: float) -> int:
    """Rounded down, so that no time passes the end of the recording."""
    return int(seconds * 1000 + 1e-3)


def _clock(seconds: float, point: str) -> str:
    whole, fraction = divmod(_milliseconds(seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{fraction:03}"
