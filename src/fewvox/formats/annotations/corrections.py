"""Deciding which of the words and phones that are already in a recording's files must be kept.

A file is compared with the record of what fewvox wrote in it. What still matches is ours, and is aligned afresh. A
moved boundary or a changed label is a correction. What no record accounts for is of unknown origin: it is kept, and
screened before it is trusted.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from fewvox.formats.annotations.provenance import Entry, Origin, Version
from fewvox.formats.annotations.revisions import text_changes
from fewvox.formats.annotations.stretches import Stretch, in_centiseconds, overlaps, spans_of, union, unmatched
from fewvox.formats.records import Interval, Span, Utterance

# With less than this share of its boundaries in place, an utterance was not corrected but replaced.
_LEAST_SHARE = 0.25
# Rounded to two decimals, up to half of another aligner's boundaries are the same as ours by chance.
_LEAST_SHARE_IF_COARSE = 0.75
# A file with no record of its own is a copy of another if it shares this much with that file's record.
_LEAST_SHARE_OF_COPY = 0.5


@dataclass(frozen=True, eq=False)
class Candidate:
    """The words and phones that one file holds for an utterance."""

    version: Version
    stretch: Stretch
    origin: Origin
    digest: str
    is_new: bool = True
    """Whether they came into the file after fewvox last wrote it."""
    text: str | None = None
    """The transcript that they were written for, if that is known."""
    edits: tuple[Span, ...] = ()
    new_edits: tuple[Span, ...] = ()
    audio_change: str = ""


def attach(utterances: Iterable[Utterance], versions: Sequence[Version]) -> list[Utterance]:
    """The utterances of one recording, each with the words and phones that `versions` hold for it."""
    return [_attach(utterance, candidates(utterance, versions)) for utterance in utterances]


def candidates(utterance: Utterance, versions: Sequence[Version]) -> list[Candidate]:
    return [found for version in versions if (found := _candidate(utterance, version, versions))]


def _candidate(utterance: Utterance, version: Version, versions: Sequence[Version]) -> Candidate | None:
    place = utterance.tier, utterance.start, utterance.end
    stretch = version.holds(*place)
    rows = [[(round(i.start, 5), round(i.end, 5), i.label) for i in tier] for tier in (stretch.words, stretch.phones)]
    digest = hashlib.sha256(ascii([place[:2], rows]).encode()).hexdigest()[:16]
    if not stretch:  # Clearing an utterance asks for it to be aligned afresh.
        return Candidate(version, stretch, "fewvox", digest) if version.recorded(*place) else None
    found = Candidate(version, stretch, "unknown", digest)
    for witness in [version] if version.record else sorted(versions, key=lambda other: -other.generation):
        if witness.record and (entry := witness.recorded(*place)):
            least = _LEAST_SHARE if witness is version else _LEAST_SHARE_OF_COPY
            if compared := _compared(found, entry, least):
                found = compared
                if found.origin == "fewvox" and version.has_dependents(utterance.tier, stretch):
                    found = replace(found, origin="unknown", is_new=True)
                if found.origin != "fewvox":
                    found = replace(found, audio_change=witness.record.audio_change(utterance.audio))
                break
    return found


def _compared(found: Candidate, entry: Entry, least_share: float) -> Candidate | None:
    """`found` in the light of what was written, or None if it has too little in common with that."""
    stretch = found.stretch
    if not (changed := stretch.differences(entry.stretch)):
        return replace(found, origin=entry.origin, is_new=False, text=entry.text, edits=entry.edits)
    if in_centiseconds(stretch.phones) and not in_centiseconds(entry.stretch.phones):
        least_share = _LEAST_SHARE_IF_COARSE
    if _share_in_place(entry.stretch, stretch) < least_share:
        return None
    spans = spans_of(changed)
    new_edits = union([*spans, *((w.start, w.end) for w in stretch.words if overlaps(spans, w.start, w.end))])
    return replace(
        found, origin="corrected", text=entry.text, edits=union(entry.edits + new_edits), new_edits=new_edits
    )


def _share_in_place(before: Stretch, after: Stretch) -> float:
    """The share of the starts and ends of words and phones that have not moved."""

    def edges(stretch: Stretch) -> list[Interval]:
        return [
            Interval(time, time, "") for time in {t for i in stretch.words + stretch.phones for t in (i.start, i.end)}
        ]

    return 1 - len(unmatched(edges(before), edges(after))) / len(edges(before))


def _attach(utterance: Utterance, found: Sequence[Candidate]) -> Utterance:
    blank = replace(
        utterance,
        words=(),
        phones=(),
        corrected=False,
        imported=False,
        edits=(),
        aligned_text=None,
        stale=False,
        note="",
    )
    current = [c for c in found if not any(_supersedes(other.version, c) for other in found)]
    rivals = sorted((c for c in current if c.origin != "fewvox" or not c.stretch), key=_precedence, reverse=True)
    notes = [
        f"The recording is not as long as it was, so the words and phones in {c.version.path} were not used."
        for c in rivals
        if c.audio_change == "length"
    ]
    rivals = [c for c in rivals if c.audio_change != "length"]
    if not rivals or not rivals[0].stretch:
        untouched = next((c.stretch for c in found if c.origin == "fewvox"), Stretch())
        return replace(blank, words=untouched.words, phones=untouched.phones, note=" ".join(notes))
    best, *others = rivals
    # ELAN has only milliseconds, so the same times are taken from a file that has them exactly.
    exact = (c for c in found if c.version.path.suffix.lower() != ".eaf" and not c.stretch.differences(best.stretch))
    if best.version.path.suffix.lower() == ".eaf":
        best = replace(best, stretch=next(exact, best).stretch)
    for other in others:
        if other.is_new and other.stretch.differences(best.stretch) and not _is_unrecorded_json(other):
            if combined := _combined(best, other):
                best = combined
            else:
                notes.append(f"{other.version.path} has other times, and {best.version.path}, being newer, was used.")
    if best.audio_change:
        notes.append("The recording has changed since it was aligned, though not in length.")
    corrected = best.origin == "corrected" and not best.audio_change
    kept = replace(
        blank,
        words=best.stretch.words,
        phones=best.stretch.phones,
        corrected=corrected,
        imported=not corrected,
        edits=best.edits if corrected else (),
        aligned_text=best.text,
    )
    if changes := text_changes(kept):
        notes.append(f"The transcript differs from the words in {best.version.path}, and wins: {changes}.")
    return replace(kept, stale=bool(changes), note=" ".join(notes))


def _supersedes(version: Version, other: Candidate) -> bool:
    """Whether `version` was written later, in the knowledge of `other`."""
    later = version.generation > other.version.generation
    return later and version.record is not None and other.digest in version.record.superseded


def _precedence(candidate: Candidate) -> tuple[bool, bool, int]:
    return not _is_unrecorded_json(candidate), candidate.is_new, candidate.version.modified


def _is_unrecorded_json(candidate: Candidate) -> bool:
    """People correct in Praat and ELAN, so JSON of unknown origin never wins over their files."""
    return candidate.version.path.suffix.lower() == ".json" and not candidate.version.record


def _combined(best: Candidate, other: Candidate) -> Candidate | None:
    """`best` with the corrections of `other` too, if they are to different words."""
    if not (best.new_edits and other.new_edits) or any(overlaps(best.new_edits, *span) for span in other.new_edits):
        return None
    taken = Stretch.joined([other.stretch.within(*span) for span in other.new_edits])
    rest = best.stretch.without(*(best.stretch.within(*span) for span in other.new_edits))
    return replace(
        best,
        stretch=Stretch.joined([taken, rest.clear_of(taken)]),
        edits=union(best.edits + other.edits),
        new_edits=union(best.new_edits + other.new_edits),
    )
