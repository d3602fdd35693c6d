"""Formats that fewvox writes and takes no corrections from: CTM, SubRip and WebVTT."""

import html
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from fewvox.files import read_bytes
from fewvox.formats.records import Alignment, Interval, Utterance
from fewvox.text.tokens import is_noise, word_keys

# Common subtitling practice: two lines of 42 characters, shown for at most 7 seconds.
_LINE_CHARACTERS = 42
_CUE_SECONDS = 7.0
_CUE_PAUSE_SECONDS = 0.7
_SENTENCE_ENDS = tuple(".?!…。？！።؟।")

_CUE = r"(\d\d+):(\d\d):(\d\d){0}(\d{{3}}) --> (\d\d+):(\d\d):(\d\d){0}(\d{{3}})\n([^\n]+(?:\n[^\n]+)?)\n\n"
_ENTRIES = {
    ".srt": re.compile(r"\d+\n" + _CUE.format(",")),
    ".vtt": re.compile(_CUE.format(r"\.")),
    ".ctm": re.compile(r"\S+ \d+ (\d+\.\d{3}) (\d+\.\d{3}) (\S+) [01]\.\d{3}(?: non-lex| misc)?\n"),
}
# A recording that is shorter than this is aligned whole.
_SHORT_SECONDS = 20.0
# A time further than this from any word's edge is taken to be someone else's.
_NEAR_SECONDS = 0.15


def render_ctm(alignments: Sequence[Alignment]) -> str:
    name, lines = _ctm_id(alignments[0].utterance.name), []
    words = ((1 + (a.utterance.channel or 0), word) for a in alignments for word in a.words)
    for channel, word in sorted(words, key=lambda pair: (pair[0], pair[1].start)):
        start, end = milliseconds(word.start), milliseconds(word.end)
        label = "_".join(word.label.replace("’", "'").split())
        # NIST's validator takes only letters, hyphens and apostrophes in a token of the default type.
        is_lexical = all(c in "-'" or unicodedata.category(c)[0] in "LM" for c in label)
        kind = "" if is_lexical else " non-lex" if is_noise(label) else " misc"
        times = f"{start / 1000:.3f} {(end - start) / 1000:.3f}"
        lines.append(f"{name} {channel} {times} {label} {word.confidence:.3f}{kind}\n")
    return "".join(lines)


def _ctm_id(name: str) -> str:
    """A recording's name in the characters that NIST allows: `día/a 1` becomes `d_u00eda--a_1`."""
    plain = "_".join(unicodedata.normalize("NFC", name).split()).replace("/", "--")
    return re.sub(r"[^A-Za-z0-9_-]", lambda character: f"_u{ord(character[0]):04x}", plain)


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


def times_if_ours(path: Path, utterances: Sequence[Utterance]) -> list[float]:
    """The times in a file that has no record, if it has exactly the form and the words that we would give it."""
    entries = _entries(read_bytes(path).decode(errors="replace"), path.suffix)
    times = [time for entry in entries for time in (entry.start, entry.end)]
    said, written = (
        Counter(word_keys(" ".join(texts).replace("_", " ")))
        for texts in ((u.text for u in utterances), (entry.label for entry in entries))
    )
    # Failed utterances are left out, and so is text that was not found in a long recording.
    may_lack_words = len(utterances) > 1 or max(times, default=0) > _SHORT_SECONDS
    same_words = written == said or (may_lack_words and written <= said and 2 * written.total() > said.total())
    # People round the times that they type. Two times alone are too often multiples of 10 ms by chance.
    is_typed = all(round(time * 1000) % (10 if len(times) > 2 else 50) == 0 for time in times)
    return times if same_words and not is_typed else []


def _entries(text: str, suffix: str) -> list[Interval]:
    """The cues or words of a file that is laid out just as we do it, or else none."""
    head = "WEBVTT\n\n" if suffix == ".vtt" else ""
    at, entries = len(head), []
    while text.startswith(head) and (match := _ENTRIES[suffix].match(text, at)):
        at, (*numbers, label) = match.end(), match.groups()
        if suffix == ".ctm":
            entries.append(Interval(float(numbers[0]), float(numbers[0]) + float(numbers[1]), label))
            continue
        start, end = (3600 * int(h) + 60 * int(m) + float(f"{s}.{ms}") for h, m, s, ms in (numbers[:4], numbers[4:]))
        label = html.unescape(re.sub("^<v [^>]*>", "", label)) if head else label.replace("\u2060", "")
        first, _, second = label.partition("\n")
        too_long = any(len(line) > _LINE_CHARACTERS and " " in line for line in (first, second))
        if too_long or (second and len(f"{first} {second.partition(' ')[0]}") <= _LINE_CHARACTERS):
            return []
        entries.append(Interval(start, end, label))
    return entries if at == len(text) else []


def lie_at_words(times: Sequence[float], alignments: Sequence[Alignment]) -> bool:
    """Whether at least half of `times` are near the start or end of a word."""
    edges = sorted(time for alignment in alignments for word in alignment.words for time in (word.start, word.end))
    near = sum(bisect_left(edges, time - _NEAR_SECONDS) < bisect_left(edges, time + _NEAR_SECONDS) for time in times)
    return 2 * near >= len(times)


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


def milliseconds(seconds: float) -> int:
    """Rounded down, so that no time passes the end of the recording."""
    return max(0, int(seconds * 1000 + 1e-3))


def _clock(seconds: float, point: str) -> str:
    whole, fraction = divmod(milliseconds(seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{fraction:03}"
