"""The JSON form of a recording's alignments, written and read back."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fewvox.errors import InputError
from fewvox.files import read_text
from fewvox.formats.annotations.marks import draft_tiers, mark
from fewvox.formats.records import MAX_SECONDS, Alignment, Annotation, Interval, Tier, tier_names


def json_entries(intervals: Sequence[Interval]) -> list[dict[str, Any]]:
    return [
        {"start": i.start, "end": i.end, "label": i.label, "confidence": round(float(i.confidence), 4)}
        for i in intervals
    ]


def json_rows(intervals: Iterable[Interval]) -> list[Any]:
    """The short form that records keep."""
    return [[i.start, i.end, i.label] for i in intervals]


def from_json_rows(rows: Any) -> tuple[Interval, ...]:
    """The reverse of `json_rows`. Raises ValueError or TypeError if they are damaged."""
    return tuple(Interval(json_seconds(start), json_seconds(end), str(label)) for start, end, label in rows)


def render_json(alignments: Sequence[Alignment], seconds: float) -> str:
    utterances = [
        {
            "speaker": alignment.utterance.speaker,
            "tier": alignment.utterance.tier,
            "start": alignment.utterance.start,
            "end": min(alignment.utterance.end or seconds, seconds),
            "text": alignment.utterance.text,
            "confidence": round(float(alignment.confidence), 4),
            "doubt": alignment.doubt,
            "doubts": [{"start": i.start, "end": i.end, "label": i.label} for i in alignment.doubts],
            "corrected": alignment.utterance.corrected,
            "words": json_entries(alignment.words),
            "phones": json_entries(alignment.phones),
        }
        | ({"draft": mark(alignment.utterance.text)} if alignment.utterance.draft else {})
        for alignment in alignments
    ]
    document = {"name": alignments[0].utterance.name, "seconds": seconds, "utterances": utterances}
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def read_json(path: Path) -> Annotation:
    """The tiers that a TextGrid of the same alignments would have."""
    text = read_text(path)
    try:
        document = json.loads(text)
        seconds, tiers = json_seconds(document["seconds"]), defaultdict[str, list[Interval]](list)
        for entry in document["utterances"]:
            line = _interval(entry, "text")
            whole = (line.start, line.end) == (0, seconds) and len(document["utterances"]) == 1
            # Release 0.1.0 wrote no `tier`.
            name = str(entry.get("tier", "" if whole else entry["speaker"].rpartition("/")[2]))
            if name:
                tiers[name].append(line)
            if "draft" in entry:
                tiers[draft_tiers(name)[0]].append(_interval(entry, "draft"))
            if name and "phones" not in entry:  # The words of a draft are no alignment.
                continue
            for tier, key in zip(tier_names(name), ("words", "phones"), strict=True):
                tiers[tier] += (_interval(item, "label") for item in entry[key])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not an alignment in fewvox's JSON form: {cause}. Correct it.") from error
    return Annotation(tuple(Tier(name, _in_order(intervals)) for name, intervals in tiers.items()), 0.0, seconds)


def _in_order(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    return tuple(sorted(intervals, key=lambda interval: interval.start))


def _interval(entry: dict[str, Any], key: str) -> Interval:
    if not isinstance(entry[key], str):
        raise ValueError(f"a '{key}' is not text in quotes")
    interval = Interval(json_seconds(entry["start"]), json_seconds(entry["end"]), entry[key])
    if interval.end < interval.start:
        raise ValueError(f"'{interval.label[:30]}' ends before it starts")
    return interval


def json_seconds(value: Any) -> float:
    """Raises ValueError if a value from JSON is no time."""
    if not isinstance(value, int | float) or not abs(value) <= MAX_SECONDS:
        raise ValueError(f"{json.dumps(value)[:30]} is not a number of seconds")
    return float(value)
