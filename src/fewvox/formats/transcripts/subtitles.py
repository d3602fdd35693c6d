"""The cues of SubRip and WebVTT files, without their markup."""

import html
import re
from itertools import groupby

from fewvox.errors import InputError
from fewvox.formats.records import Line
from fewvox.formats.transcripts.labels import seconds_of
from fewvox.text.tables import lines_of

_TIME = r"((?:[0-9]{1,3}:)?[0-9]{1,2}:[0-9]{1,2}(?:[.,][0-9]{1,3})?)"
_TIMING = re.compile(rf"{_TIME} ?-{{1,2}}> ?{_TIME}(?: .*)?")
_LOOKS_TIMED = re.compile(r"[0-9]+:[0-9]+:[0-9]+[.,]|[0-9].{0,20}-->")
_NO_CUE = re.compile(r"WEBVTT|(?:NOTE|STYLE|REGION)(?: |$)")
_VOICE = re.compile(r"<v(?:\.[^ <>]{1,100})? ([^<>]{1,200})>")
_WORD_TIME = r"<[0-9:.]{5,15}>"
# Other angle brackets, as in <laugh>, are the transcriber's own.
_MARKUP = re.compile(
    rf"(?i)<rt>[^<]*</rt>|</?(?:[ibusvc]|font|lang|ruby|span|em|strong)(?:[. ][^<>]{{0,200}})?>|{_WORD_TIME}"
    r"|\{\\[^{}]{0,200}\}|\{/?[ibu]\}|\u2060"
)
_LINE_BREAK = re.compile(r"(?i:<br ?/?>)|\\N")


def parse_subtitles(text: str, name: object) -> list[Line]:
    """Each line of each cue, in the order of time. A WebVTT voice is its speaker."""
    # Automatic captions, which time each word, show every line again above the next.
    rolls = "<c>" in text and bool(re.search(_WORD_TIME, text))
    lines: list[Line] = []
    for start, end, rows in _cues(text.replace("\ufeff", ""), name):
        speaker = ""
        for row in _LINE_BREAK.sub("\n", "\n".join(rows)).split("\n"):
            pieces = _VOICE.split(row)
            for voice, piece in zip([speaker, *pieces[1::2]], pieces[::2], strict=True):
                speaker, plain = html.unescape(voice).strip(), html.unescape(_MARKUP.sub("", piece)).strip()
                if plain and not (rolls and lines and lines[-1].text == plain):
                    lines.append(Line(plain, speaker, start, end))
    return sorted(lines, key=lambda line: line.start or 0.0)


def _cues(text: str, name: object) -> list[tuple[float, float, list[str]]]:
    rows = [(number, " ".join(row.split())) for number, row in enumerate(lines_of(text), 1)]
    blocks = [list(block) for filled, block in groupby(rows, lambda row: bool(row[1])) if filled]
    is_vtt = bool(blocks) and blocks[0][0][1].startswith("WEBVTT")
    cues: list[tuple[float, float, list[str]]] = []
    for block in blocks:
        timings = [_TIMING.fullmatch(row) for _, row in block]
        if is_vtt and _NO_CUE.match(block[0][1]):
            first = next((at for at, timing in enumerate(timings) if timing), len(block))
            block, timings = block[first:], timings[first:]
        for at, ((number, row), timing) in enumerate(zip(block, timings, strict=True)):
            if timing:
                start, end = map(seconds_of, timing.groups())
                if end < start:
                    raise InputError(f"The cue on line {number} of {name} ends before it starts. Correct its times.")
                cues.append((start, end, []))
            elif at + 1 < len(block) and timings[at + 1] and (row.isdecimal() or (is_vtt and not at)):
                continue  # The cue's number or name.
            elif not cues or _LOOKS_TIMED.match(row):
                raise InputError(
                    f"Line {number} of {name} is neither a cue's times nor its text. Write the times as "
                    "00:01:02,500 --> 00:01:04,000."
                )
            elif not (row.isdecimal() and len(block) == 1 and cues[-1][2]):  # That is a number parted from its cue.
                cues[-1][2].append(row)
    return cues
