"""Praat's TextGrid, in its long and short text forms."""

import re
from collections.abc import Iterator
from pathlib import Path

from fewvox.errors import InputError
from fewvox.files import read_text
from fewvox.formats.records import MAX_SECONDS, Annotation, Interval, Tier

# Praat reads only quoted strings, numbers and <flags>, and takes the rest as comment, so one grammar serves both forms.
_TOKEN = re.compile(r'"((?:[^"]++|"")*+)"|![^\n]*+|([-+\d<]\S*+)|[^\s"]++|(")')


def read_textgrid(path: Path, encoding: str = "utf-8") -> Annotation:
    return parse_textgrid(read_text(path, encoding), str(path))


def parse_textgrid(text: str, name: str = "The TextGrid") -> Annotation:
    """Every tier as it stands, with its empty intervals, its spaces and its name, even a repeated one."""
    tokens = _Tokens(text.replace("\r\n", "\n").replace("\r", "\n"), name)
    if not re.match(r'\s*(File type\s*=\s*)?"ooTextFile( short)?"\s*(Object class\s*=\s*)?"TextGrid"', text):
        raise InputError(f"{name} is not a TextGrid in text form. In Praat, use Save as text file.")
    tokens.string(), tokens.string()
    start, end = tokens.number(), tokens.number()
    tiers = tuple(_tier(tokens) for _ in range(tokens.count() if tokens.exists() else 0))
    tokens.finish()
    return Annotation(tiers, start, end)


def render_textgrid(annotation: Annotation) -> str:
    """The long form. Gaps become empty intervals, since Praat's intervals tile their tier."""
    domain = f"xmin = {_number(annotation.start)} ", f"xmax = {_number(annotation.end)} "
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *domain]
    lines += ["tiers? <exists> ", f"size = {len(annotation.tiers)} ", "item []: "]
    for number, tier in enumerate(annotation.tiers, 1):
        kind, items = ("TextTier", "points") if tier.points else ("IntervalTier", "intervals")
        intervals = tier.intervals if tier.points else list(_tiled(tier, annotation.start, annotation.end))
        head = f'class = "{kind}" ', f"name = {_quoted(tier.name)} ", *domain, f"{items}: size = {len(intervals)} "
        lines += [f"    item [{number}]:", *(f"        {line}" for line in head)]
        for index, interval in enumerate(intervals, 1):
            start, end, label = _number(interval.start), _number(interval.end), _quoted(interval.label)
            if tier.points:
                fields = f"number = {start} \n            mark = {label} "
            else:
                fields = f"xmin = {start} \n            xmax = {end} \n            text = {label} "
            lines.append(f"        {items} [{index}]:\n            {fields}")
    return "\n".join(lines) + "\n"


class _Tokens:
    def __init__(self, text: str, name: str) -> None:
        self._text, self._name, self._at = text, name, 0
        self._matches = (match for match in _TOKEN.finditer(text) if match.lastindex)

    def error(self, cause: str) -> InputError:
        line = self._text.count("\n", 0, self._at) + 1
        return InputError(f"{self._name}, line {line}: {cause}. Correct it, or save it again from Praat.")

    def _next(self, group: int, wanted: str) -> str:
        match = next(self._matches, None)
        if match is None:
            raise self.error("the file ends too soon")
        self._at = match.start()
        if match.lastindex != group:
            raise self.error(f"expected {wanted}, found {match[0][:30]}")
        return match[group]

    def string(self) -> str:
        return self._next(1, "text in quotes").replace('""', '"')

    def number(self, limit: float = MAX_SECONDS) -> float:
        word = self._next(2, "a number")
        try:
            if abs(float(word)) <= limit:
                return float(word)
        except ValueError:
            raise self.error(f"{word[:30]} is not a number") from None
        raise self.error(f"{word[:30]} is too large")

    def count(self) -> int:
        return int(self.number(len(self._text)))

    def exists(self) -> bool:
        return self._next(2, "<exists>") != "<absent>"

    def finish(self) -> None:
        if match := next(self._matches, None):
            self._at = match.start()
            raise self.error("there are more tiers or intervals than the sizes declare")


def _tier(tokens: _Tokens) -> Tier:
    kind, name = tokens.string(), tokens.string()
    if kind not in ("IntervalTier", "TextTier"):
        raise tokens.error(f"'{kind[:30]}' is not a kind of tier")
    tokens.number(), tokens.number()
    intervals: list[Interval] = []
    for _ in range(tokens.count()):
        start = tokens.number()
        end = start if kind == "TextTier" else tokens.number()
        # Scripts that write TextGrids often round the two sides of a boundary differently.
        if end < start or (kind == "IntervalTier" and intervals and start < intervals[-1].end - 1e-3):
            raise tokens.error(f"the times in tier '{name}' run backwards")
        intervals.append(Interval(start, end, tokens.string()))
    return Tier(name, tuple(intervals), points=kind == "TextTier")


def _tiled(tier: Tier, start: float, end: float) -> Iterator[Interval]:
    """Praat has no room for an interval without length, so such a label joins the one before it, or else the next."""
    held, labels = None, []
    for interval in tier.intervals:
        labels.append(interval.label)
        if interval.end > max(start, interval.start):
            if held:
                yield held
            if interval.start > start:
                yield Interval(start, interval.start, "")
            held = Interval(max(start, interval.start), interval.end, " ".join(filter(None, labels)))
            start, labels = interval.end, []
        elif held:
            held, labels = Interval(held.start, held.end, " ".join(filter(None, [held.label, *labels]))), []
    if held:
        yield held
    if start < end:
        yield Interval(start, end, " ".join(filter(None, labels)))


def _number(seconds: float) -> str:
    """The shortest exact form, without an exponent, which some readers of TextGrids cannot take."""
    text = repr(float(seconds))
    return (f"{seconds:.20f}".rstrip("0") + "0" if "e" in text else text).removesuffix(".0")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
