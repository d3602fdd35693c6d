"""Formats that fewvox writes and takes no corrections from: CTM, SubRip and WebVTT."""

import html
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from pathlib import Path

import regex

from fewvox.files import read_bytes
from fewvox.formats.records import Alignment, Interval, Line, Utterance
from fewvox.text.limits import composed
from fewvox.text.tokens import CURRENCY_SIGN, is_noise, split_words, word_keys

# Common subtitling practice: two lines of 42 characters, shown for at most 7 seconds.
_LINE_CHARACTERS = 42
_CUE_SECONDS = 7.0
_CUE_PAUSE_SECONDS = 0.7
_SENTENCE_ENDS = tuple(".?!…。？！።؟।")
# Titles and other abbreviations that seldom end a sentence. Initials and words with no vowel are known by their form.
_ABBREVIATION = regex.compile(
    r"(?:^|[\s(“\"‘«.-])(?:(?!I)\p{L}|(?<=\. ?)I|(?![HM][hm]+\.|Shh)[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,3}"
    r"|(?i:prof|rev|hon|gen|col|capt|lieut|gov|messrs|mme|mlle|ste|sra|srta|dra|dña|ud|dott|avv|mevr|vs|cf|approx|ca"
    r"|bzw|vgl|ggf|ул|проф|тов))\. ?$"
)
_SIGN_BEFORE = regex.compile(rf"(?:\b[A-Z]{{1,2}})?(?:{CURRENCY_SIGN}) ?$")
_MAX_SKIPPED_CHARACTERS = 2000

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
    """The user's own cues, or else runs of words that fit on the screen, of which none runs on past the user's line."""
    lines = alignment.utterance.lines
    if " ".join(line.text for line in lines).split() != alignment.utterance.text.split():  # It was edited in a tier.
        lines = (Line(" ".join(alignment.utterance.text.split())),)
    texts = [composed(line.text) for line in lines]
    ends = list(accumulate(len(text) + 1 for text in texts))
    placed = _punctuated(alignment.words, "\n".join(texts))
    for index, own in groupby(placed, lambda pair: bisect_right(ends, pair[0])):
        words = [word for _, word in own]
        if lines[index].end is None:
            yield from _fitted(words)
        else:
            yield Interval(words[0].start, words[-1].end, "".join(word.label for word in words).strip())


def _fitted(words: Sequence[Interval]) -> Iterator[Interval]:
    """Cues of these words, which carry their punctuation. They break at pauses and at the ends of sentences."""
    lines, start, end = [""], 0.0, 0.0
    for word in _with_titles_joined(words):
        fits = len(lines[-1] + word.label.rstrip()) <= _LINE_CHARACTERS
        if lines[0] and (
            word.start - end > _CUE_PAUSE_SECONDS
            or word.end - start > _CUE_SECONDS
            or _ends_sentence(lines[-1], word.label)
            or (len(lines) == 2 and not fits)
        ):
            yield Interval(start, end, "\n".join(line.strip() for line in lines))
            lines = [""]
        if not lines[0]:
            start = word.start
        elif not fits:
            lines.append("")
        lines[-1] += word.label
        end = word.end
    if lines[0]:
        yield Interval(start, end, "\n".join(line.strip() for line in lines))


def _with_titles_joined(words: Sequence[Interval]) -> list[Interval]:
    """The words, with `Mr. A. B. Cook` as one, so that no line or cue ends within it. So is `$5`."""
    joined: list[Interval] = []
    for word in words:
        last = joined[-1] if joined else None
        leans = last and _ABBREVIATION.search(last.label) and word.start - last.end <= _CUE_PAUSE_SECONDS
        if last and ((leans and len(last.label + word.label) <= _LINE_CHARACTERS) or not word.label):
            joined[-1] = Interval(last.start, word.end, last.label + word.label)
        else:
            joined.append(word)
    return joined


def _ends_sentence(text: str, following: str) -> bool:
    """A full stop does not if no space or no capital follows it, or if it makes an ordinal as in `3. Mai`."""
    bare = text.rstrip(" \"'”’»)")
    if bare.endswith(".") and not bare.endswith(".."):
        in_lower_case = not any(map(str.isupper, text))
        runs_on = text.endswith(".") or following[0].isdigit() or (following[0].islower() and not in_lower_case)
        return not (runs_on or _ABBREVIATION.search(text) or regex.search(r"(?:^|\s)[0-9]{1,2}\. ?$", text))
    return bare.endswith(_SENTENCE_ENDS)


def _punctuated(words: Sequence[Interval], text: str) -> list[tuple[int, Interval]]:
    """Each word's place in the text, and the word with the punctuation and space that the text has around it."""
    flat = regex.sub(r"\s", " ", text)
    written: list[str] = []
    places: list[int] = []
    at, joined, last, signs = 0, True, 0, list[str]()
    for word in words:
        label = " ".join(word.label.split())
        if label in signs:  # The sign of $5 is said after its number, and is written already.
            signs.remove(label)
            written.append("")
            places.append(places[-1])
            continue
        found = _find(label, flat, at)
        between = text[at:found] if found >= 0 else " "
        sign = _SIGN_BEFORE.search(between) if label[:1].isdigit() else None
        between, signs = (between[: sign.start()], split_words(sign[0])) if sign else (between, signs)
        if any(character.isalnum() for character in between):
            between = _leading_marks(between) + " "
        # What follows a line break, such as a dialogue dash, belongs to the next word.
        gap = "\n" if "\n" in between else " "
        before, space, after = between.rpartition(gap) if gap in between else (between, "", "")
        if written:
            written[last] += before + space + ("" if joined or space else " ")
        written.append((after if written else between.lstrip()) + (sign[0] if sign else "") + label)
        places.append(found if found >= 0 else max(at - 1, 0))
        at, joined, last = found + len(label) if found >= 0 else at, found >= 0, len(written) - 1
    if written:
        rest = text[at:]
        written[last] += _leading_marks(rest) if any(character.isalnum() for character in rest) else rest
    return [(place, replace(word, label=label)) for place, word, label in zip(places, words, written, strict=True)]


def _find(label: str, text: str, start: int) -> int:
    """Where a word next stands, outside any remark and rather not inside another word; or -1."""
    # Text that was never spoken has no interval, so the word may lie far ahead.
    first = at = text.find(label, start, start + _MAX_SKIPPED_CHARACTERS)
    while at > start and any(character.isalnum() or character == "(" for character in text[start:at]):
        in_remark = text.count("((", start, at) > text.count("))", start, at)
        if not in_remark and not text[at - 1].isalnum() and not text[at + len(label) : at + len(label) + 1].isalnum():
            break
        at = text.find(label, at + 1, start + _MAX_SKIPPED_CHARACTERS)
    return first if at < 0 else at


def _leading_marks(text: str) -> str:
    first = regex.split(r"\s", text, maxsplit=1)[0]
    return "" if any(character.isalnum() for character in first) else first


def milliseconds(seconds: float) -> int:
    """Rounded down, so that no time passes the end of the recording."""
    return max(0, int(seconds * 1000 + 1e-3))


def _clock(seconds: float, point: str) -> str:
    whole, fraction = divmod(milliseconds(seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{fraction:03}"
