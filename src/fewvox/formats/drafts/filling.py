"""Putting drafts into a document, with their marks and words, and writing it for ELAN or Praat."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fewvox.formats.annotations.eaf import Eaf
from fewvox.formats.annotations.eaf_editing import define_tier, set_tiers
from fewvox.formats.annotations.eaf_links import relink
from fewvox.formats.annotations.marks import draft_tiers, is_draft_tier, mark
from fewvox.formats.annotations.stretches import Stretch, overlaps, spans_of
from fewvox.formats.annotations.textgrid import render_textgrid
from fewvox.formats.annotations.tiers import labelled
from fewvox.formats.drafts.documents import Document, in_order
from fewvox.formats.records import Alignment, Annotation, Interval, Tier


def line_of(draft: Alignment) -> Interval:
    return Interval(draft.utterance.start, draft.utterance.end or 0.0, draft.utterance.text, draft.confidence)


def filled(document: Document, drafts: Sequence[Alignment], free_tier: str) -> dict[str, Tier]:
    """The document's tiers with these drafts, which must overlap no text. With none, `free_tier` gets empty tiers."""
    tiers, lanes = document.tiers, defaultdict[str, list[Alignment]](list)
    for draft in drafts:
        lanes[draft.utterance.tier].append(draft)
    for name, own in (lanes if drafts or any(map(is_draft_tier, tiers)) else {free_tier: []}).items():
        lines, words = [line_of(draft) for draft in own], [word for draft in own for word in draft.words]
        tier, spans = tiers.get(name, Tier(name, ())), spans_of(lines)
        kept = (i for i in tier.intervals if i.label.strip() or not overlaps(spans, i.start, i.end))
        tiers[name] = replace(tier, intervals=in_order([*kept, *lines]))
        marks = [replace(line, label=mark(line.label, line.confidence)) for line in lines]
        confidences = [replace(word, label=f"{word.confidence:.0%}") for word in words]
        for key, new in zip(draft_tiers(name), (marks, words, confidences), strict=True):
            tier = tiers.get(key, Tier(key, (), speaker=tier.speaker))
            old = Stretch(labelled(tier).intervals).clear_of(Stretch(in_order(lines))).words
            tiers[key] = replace(tier, intervals=in_order([*old, *new]))
    return tiers


def as_textgrid(tiers: Mapping[str, Tier], document: Document, seconds: float) -> str:
    names = dict(zip(document.tiers, document.names, strict=False))
    # Tiers that share a name get it back, unless marks refer to the one that tells them apart.
    named = (t if draft_tiers(key)[0] in tiers else replace(t, name=names.get(key, key)) for key, t in tiers.items())
    times = [time for tier in tiers.values() for i in tier.intervals for time in (i.start, i.end)]
    start, end = min([document.annotation.start, *times]), max([document.annotation.end or seconds, *times])
    return render_textgrid(Annotation(tuple(named), start, end))


def as_eaf(tiers: Mapping[str, Tier], document: Document, source: Document, sound: Path, path: Path) -> str:
    """source: the document that `document` follows, which defines the tiers that it has gained."""
    eaf = Eaf.read(document.path) if document.path and document.is_elan else Eaf.blank()
    relink(eaf.header, sound, (document.path or path).parent, path.parent)
    for name in tiers:
        # No tier of ours depends on the utterances, or moving one to another speaker's tier would drop its mark.
        marks, words, confidences = draft_tiers(name)
        if {name, marks, words, confidences} <= tiers.keys():
            if not source.is_elan or name not in source.tiers:
                define_tier(eaf, tiers[name])
            define_tier(eaf, tiers[marks], "fewvox draft")
            define_tier(eaf, tiers[words], "fewvox words")
            define_tier(eaf, replace(tiers[confidences], parent=words), "fewvox confidence", "Symbolic_Association")
    donor = Eaf.read(source.path) if source.path and source.is_elan and source is not document else None
    # Praat's gaps are empty intervals, and no annotations.
    set_tiers(eaf, [tier if document.is_elan else labelled(tier) for tier in tiers.values()], sound, donor)
    return eaf.render()
