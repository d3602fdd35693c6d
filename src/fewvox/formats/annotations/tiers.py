"""Reading an annotation file, and finding its word and phone tiers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fewvox.errors import InputError
from fewvox.formats.annotations.alignment_json import read_json
from fewvox.formats.annotations.doubts import is_doubt_tier
from fewvox.formats.annotations.eaf import Eaf
from fewvox.formats.annotations.marks import is_draft_tier
from fewvox.formats.annotations.stretches import Stretch
from fewvox.formats.annotations.textgrid import read_textgrid
from fewvox.formats.records import Annotation, Interval, Tier, tier_names

SILENCES = {"", "sil", "sp", "<eps>", "<sil>"}
"""How aligners label silence."""


def read_annotation(path: Path, audio: Path, encoding: str = "utf-8") -> Annotation:
    if path.suffix.lower() == ".json":
        return read_json(path)
    return Eaf.read(path).annotation(audio) if path.suffix.lower() == ".eaf" else read_textgrid(path, encoding)


def read_phones(path: Path, encoding: str = "utf-8") -> dict[str, tuple[Interval, ...]]:
    """The phone tiers of a file, without silences, by the NAME in `NAME - phones`."""
    found = {}
    for tier in read_annotation(path, path, encoding).tiers:
        if not tier.points and (match := re.fullmatch(r"(?is)(?:(.*) - )?phones?", tier.name)):
            found[match[1] or ""] = tuple(i for i in tier.intervals if i.label.strip() not in SILENCES)
    if not found:
        raise InputError(f"{path} has no tier named 'phones' or 'NAME - phones'. Rename its phone tier.")
    return found


def pair_tiers(annotation: Annotation) -> dict[str, tuple[Tier, Tier]]:
    """The word and phone tiers, by the NAME in `NAME - words`; that is empty for plain `words` and `phones`."""
    tiers = {tier.name: tier for tier in reversed(annotation.tiers) if not tier.points}
    names = ("" if tier.name == "words" else tier.name.removesuffix(" - words") for tier in annotation.tiers)
    wanted = {name: tier_names(name) for name in names}
    return {name: (tiers[w], tiers[p]) for name, (w, p) in wanted.items() if w in tiers and p in tiers}


def pairs(annotation: Annotation) -> dict[str, Stretch]:
    """What each pair of word and phone tiers holds, without silences."""
    found = {}
    for name, (word_tier, phone_tier) in pair_tiers(annotation).items():
        phones = Stretch.of((), (i for i in phone_tier.intervals if i.label.strip() not in SILENCES))
        # `sil` is a word in some languages, and then it has phones.
        words = (
            i
            for i in word_tier.intervals
            if i.label.strip() and (i.label not in SILENCES or phones.within(i.start, i.end))
        )
        found[name] = Stretch.of(words, phones.phones)
    return found


def other_tiers(annotation: Annotation) -> list[Tier]:
    """The tiers that belong to no pair of word and phone tiers, and hold no doubts and no marks of drafts."""
    paired = {id(tier) for pair in pair_tiers(annotation).values() for tier in pair}
    return [t for t in annotation.tiers if not (id(t) in paired or is_doubt_tier(t.name) or is_draft_tier(t.name))]


def by_unique_name(tiers: Sequence[Tier]) -> dict[str, Tier]:
    """Praat lets tiers share a name or have none. Such tiers are told apart here by their numbers."""
    named: dict[str, Tier] = {}
    for number, tier in enumerate(tiers, 1):
        name = tier.name or str(number)
        while name in named:
            name += f" ({number})"
        named[name] = tier
    return named


def labelled(tier: Tier) -> Tier:
    return replace(tier, intervals=tuple(interval for interval in tier.intervals if interval.label.strip()))
