"""Telling speaker labels and time stamps from what is spoken."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import regex

from fewvox.formats.records import Line
from fewvox.text.conventions import CLOCK, STAMP

_HMS = r"[0-9]{1,2}:[0-9]{1,2}:[0-9]{1,2}(?:[.,][0-9]{1,3})?"
_BARE = f"{_HMS}|{CLOCK}"
_BRACKETED = regex.compile(rf" ?(?:{STAMP})")
_LEADING = regex.compile(rf"(?:{STAMP}|(?P<bare>{_BARE})(?: ?(?:-|–|-->|,) ?(?:{_BARE}))?(?!\S))[ \t:|–-]*")
_TRAILING = regex.compile(rf"[ \t]{_HMS}$")
_NAME = r"[\p{L}\p{N}][\w.'’#-]{0,30}+(?: [\w#][\w.'’#-]{0,30}+){0,3}?"
_WHEN = rf"(?P<stamp>{STAMP}|{_BARE})"
# Before a label there may be a dash, the >> of captions, the * of CHAT, or a line number.
_LABEL = regex.compile(
    rf"(?:[-–—*] ?|>> ?|[0-9]{{1,4}}[.)]?[ \t]+(?=\p{{L}}))?(?:\[(?P<name>{_NAME})\]|(?P<name>{_NAME}))"
    rf"(?:[ \t]{_WHEN})?(?: \([^()]{{1,40}}\))?(?P<mark> ?:(?:[ \t]+|$)|：|\t|$)"
)
_BRACKETED_LABEL = regex.compile(r"\[(?P<name>(?i:speaker|spk|s)[ _]?[0-9]{1,3})\]:? *")
_LABEL_IN_LINE = regex.compile(r"(?<=[.?!…]) (?=\p{Lu}[\p{Lu}0-9 _]{0,30}: )")
_ROLE = regex.compile(
    r"(?i)(?:speaker|spk|interviewer|interviewee|participant|respondent|informant|moderator|researcher|consultant"
    r"|sprecher(?:in)?|locuteur|intervenant|hablante|orador|entrevistador|entrevistad[oa]|spreker)(?:[ _#]*\w{1,2})?"
)
# What is read aloud before a colon, and the fields of a header.
_NO_NAME = regex.compile(
    r"(?i)(?:note|nb|ps|warning|caution|error|attention|example|chapter|part|step|section|rule|lesson|figure|table"
    r"|question|answer|verse|kapitel|chapitre|capítulo|глава)(?: \w+)?"
)
_HEADER = regex.compile(
    r"(?i)(?:date|location|place|duration|length|title|file(?: ?name)?|recording|project|transcriber|transcribed by"
    r"|participants|speakers|datum|ort|dauer|lieu|durée|fecha|lugar) ?:.*"
    r"|(?:(?:no\.?|#|start|end|time|timestamp|speaker|name|text|transcript|utterance|content)(?:\t|$)){2,}"
)
_SENTENCE_END = regex.compile(r"[.?!…。？！][\"”’»)]?$")


class _Parts(NamedTuple):
    """A line, as it reads if its first words are a label."""

    name: str
    rest: str
    start: float | None


def seconds_of(stamp: str) -> float:
    """The first time in a stamp such as `1:02`, `[00:01:02,500]` or `#00:01:02-5#`."""
    match = regex.search(r"([0-9]+(?::[0-9]+)+)(?:[.,-]([0-9]+)(?![0-9:]))?", stamp)
    assert match
    whole = sum(int(part) * 60**place for place, part in enumerate(reversed(match[1].split(":"))))
    return float(f"{whole}.{match[2] or 0}")


def with_speakers(lines: Sequence[Line], name: object) -> list[Line]:
    """The spoken text of each line, with the speaker whose label last came before it and the time of its stamp.

    Lines that have a speaker or times keep them.
    """
    lines = [replace(line, text=text) for line in lines if (text := _single_spaced(line.text))]
    if not any(line.speaker or any(mark in line.text for mark in ":：\t[") for line in lines):
        return lines
    if lines[0].end is None and (label := _LABEL.match(lines[0].text)) and _is_plainly_a_label(label["name"], ""):
        lines = [replace(line, text=part) for line in lines for part in _LABEL_IN_LINE.split(line.text)]
    header = list(takewhile(lambda line: line.end is None and _HEADER.fullmatch(line.text), lines[:-1]))
    lines = _without_leading_stamps(lines[len(header) :])
    parts = [_parts(line, lines[at + 1] if at + 1 < len(lines) else None) for at, line in enumerate(lines)]
    names = _speakers(lines, parts)
    if names and lines[0].end is None:
        first = next(at for at, part in enumerate(parts) if part and part.name in names)
        if not any(line.start is not None or _SENTENCE_END.search(line.text) for line in lines[:first]):
            header, lines, parts = header + lines[:first], lines[first:], parts[first:]
    if header:
        message = "note: %s: Its header, from '%s' on, is not taken as speech."
        logging.getLogger("fewvox").warning(message, name, " ".join(header[0].text.split())[:60])
    spoken, speaker, start = [], "", None
    for line, part in zip(lines, parts, strict=True):
        text, speaker, start = line.text, line.speaker or speaker, start if line.start is None else line.start
        if part and part.name in names:
            text, speaker, start = part.rest, names[part.name], part.start if start is None else start
        if text := " ".join(_TRAILING.sub("", _BRACKETED.sub("", text)).split()):
            spoken.append(Line(text, speaker, start, line.end))
            start = None
    return spoken


def _single_spaced(text: str) -> str:
    cells = (" ".join(cell.split()) for cell in text.replace("\ufeff", "").split("\t"))
    return "\t".join(filter(None, cells))


def _without_leading_stamps(lines: Sequence[Line]) -> list[Line]:
    """A stamp that starts a line becomes its time. A bare `10:30` before words is spoken, unless most lines have it."""
    stamps = [_LEADING.match(line.text) if line.end is None else None for line in lines]
    count = sum(map(bool, stamps))
    usual = count > 1 and 2 * count >= len(lines)
    stripped, start = [], None
    for line, stamp in zip(lines, stamps, strict=True):
        text = line.text
        if stamp:
            rest, label = text[stamp.end() :], _LABEL.match(text, stamp.end())
            is_certain = not stamp["bare"] or stamp["bare"].count(":") > 1 or bool(label and ":" in label["mark"])
            if is_certain or ((usual if rest else len(lines) > count or usual) and len(lines) > 1):
                text, start = rest, seconds_of(stamp[0])
        if text:
            stripped.append(replace(line, text=text, start=line.start if start is None else start))
            start = None
    return stripped


def _parts(line: Line, following: Line | None) -> _Parts | None:
    if line.speaker:
        return None
    if match := _BRACKETED_LABEL.match(line.text):
        return _Parts(match["name"], line.text[match.end() :], None)
    if not (match := _LABEL.match(line.text)) or _NO_NAME.fullmatch(match["name"]):
        return None
    if not match["mark"]:  # With no colon, a label has a line to itself, and the text is on the next.
        is_stamped = match["stamp"] or line.start is not None or _ROLE.fullmatch(match["name"])
        if line.end is not None or not is_stamped or following is None or following.start is not None:
            return None
    rest, start = line.text[match.end() :], seconds_of(match["stamp"]) if match["stamp"] else None
    if (stamp := _LEADING.match(rest)) and (not stamp["bare"] or stamp["bare"].count(":") > 1 or "\t" in stamp[0]):
        rest, start = rest[stamp.end() :], seconds_of(stamp[0])
    return _Parts(match["name"], rest, start)


def _is_plainly_a_label(name: str, text: str) -> bool:
    return bool(_ROLE.fullmatch(name)) or (name.isupper() and (len(name) <= 2 or not text.isupper()))


def _speakers(lines: Sequence[Line], parts: Sequence[_Parts | None]) -> dict[str, str]:
    """The labels that are speakers, each with the first spelling of its name. Prose has colons too: "He said: no"."""
    found = [part for part in parts if part and any(map(str.isalpha, part.name))]
    counts = Counter(part.name.lower() for part in found)
    plain = {part.name.lower() for part in found if _is_plainly_a_label(part.name, part.rest)}
    # A label on a line of its own stands for two lines.
    is_dialogue = len(counts) > 1 and 2 * sum(1 + (not part.rest) for part in found) > len(lines)
    if not (plain and (parts[0] or len(found) > 1 or lines[0].end is not None or len(lines) <= 5)) and not is_dialogue:
        recurs = max(counts.values(), default=0) > 1
        if not (recurs and (parts[0] or len(counts) > 1) and 10 * len(found) >= len(lines)):
            return {}
    # Where the labels are in capitals, a lone "Look:" is speech.
    takes_lone_names = is_dialogue and 2 * sum(counts[name] for name in plain) <= len(found)
    names, spellings = {}, dict[str, str]()
    for part in found:
        key, words = part.name.lower(), part.name.split()
        is_name = not words[0][0].islower() and not words[-1][0].islower()
        is_code = len(words) == 1 and (counts[key] > 1 or key[-1].isdigit()) and is_dialogue
        if key in plain or is_code or (is_name and (counts[key] > 1 or takes_lone_names or part is parts[0])):
            names[part.name] = spellings.setdefault(key, part.name)
    return names
