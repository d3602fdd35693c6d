"""All the files that annotate one recording: the utterances that they give together, and the next output."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from fewvox import audio
from fewvox.errors import InputError
from fewvox.formats.annotations.alignment_json import render_json
from fewvox.formats.annotations.corrections import attach, candidates
from fewvox.formats.annotations.doubts import doubt_tier, is_doubt_tier, with_notes
from fewvox.formats.annotations.eaf import Eaf
from fewvox.formats.annotations.eaf_editing import set_tiers
from fewvox.formats.annotations.eaf_links import relative_link, relink
from fewvox.formats.annotations.exports import milliseconds
from fewvox.formats.annotations.marks import draft_tiers, mark
from fewvox.formats.annotations.merging import Merged, Source, merge
from fewvox.formats.annotations.provenance import Entry, Origin, Record, Version, audio_digest
from fewvox.formats.annotations.stretches import Stretch, unmatched
from fewvox.formats.annotations.textgrid import render_textgrid
from fewvox.formats.annotations.tiers import by_unique_name, labelled, pair_tiers
from fewvox.formats.annotations.transcripts import lines_of
from fewvox.formats.records import MAX_SECONDS, Alignment, Annotation, Interval, Tier, Utterance, tier_names

ANNOTATED_SUFFIXES = (".TextGrid", ".eaf", ".json")
"""The outputs that are read back."""


@dataclass(frozen=True)
class Rendered:
    content: bytes
    record: Record
    notes: tuple[str, ...]
    holds_edits: bool
    """Whether the content may hold someone's work, which no other command may replace."""
    loses_edits: bool
    """Whether the file that it replaces holds work that the content lacks."""


@dataclass(frozen=True, eq=False)
class Files:
    given: Sequence[Utterance]
    """The recording's utterances, as the corpus has them."""
    path: Path
    """The output to write."""
    source: Version | None
    """The corpus's annotation."""
    target: Version | None
    """What is at `path` now, if that is an alignment."""
    siblings: tuple[Version, ...]
    """Earlier outputs in the other formats."""

    @classmethod
    def read(cls, given: Sequence[Utterance], path: Path, encoding: str) -> Self:
        sound, origin = given[0].audio, given[0].annotation
        source = Version.read(origin, sound, encoding) if origin else None
        target, siblings = None, []
        for other in filter(Path.is_file, map(path.with_suffix, ANNOTATED_SUFFIXES)):
            if source and other.samefile(source.path):
                # Word and phone tiers that lie beside a plain transcript are an earlier output, and no input.
                if other == path and source.pairs and not any(utterance.transcript_tier for utterance in given):
                    target = source
                continue
            try:
                version = Version.read(other, sound)
            except InputError as error:
                if other.stat().st_size and other != path and Record.read(other):
                    raise InputError(f"{error} It may hold corrections; if not, remove it.") from error
                continue
            if version.record or version.pairs:
                if other == path:
                    target = version
                else:
                    siblings.append(version)
        return cls(given, path, None if source is target else source, target, tuple(siblings))

    def utterances(self) -> list[Utterance]:
        """The utterances to align: the corpus's, with the outputs' edits to their text, words and phones."""
        if not self.target and not self.siblings:
            return list(self.given)
        lines = defaultdict(list)
        for utterance in self.given:
            lines[self._transcript_of(utterance)].append(utterance)
        utterances = []
        for key, own in lines.items():
            edited = key and self._merged.tiers[key].intervals != self._corpus.tiers[key].intervals
            utterances += lines_of(self._merged.tiers[key], own[0], self._merged.tiers.values()) if edited else own
        return attach(sorted(utterances, key=lambda utterance: utterance.start), self._versions)

    def render(self, alignments: Sequence[Alignment], seconds: float) -> Rendered:
        lanes = defaultdict(list)
        for alignment in alignments:
            lanes[alignment.utterance.tier].append(alignment)
        tiers, notes, entries = dict(self._merged.tiers), [], {}
        for name in self._names:
            loose = Stretch() if self.path.suffix == ".json" else self._outside(name, lanes[name])
            entries[name] = _entries(lanes[name], loose, self.path.suffix == ".eaf")
            both = Stretch.joined([loose, *(entry.stretch for entry in entries[name])])
            both = Stretch.joined([both, self._silences(name).clear_of(both)])
            speaker = tiers[name].speaker if name in tiers else ""
            for tier_name, intervals in zip(tier_names(name), (both.words, both.phones), strict=True):
                tiers[tier_name] = Tier(tier_name, intervals, speaker=speaker)
            tiers |= self._doubts(name, lanes[name], speaker)
            if loose.words:
                notes.append(f"Words outside the aligned utterances were kept, from {loose.words[0].start:.2f} s.")
        written: Mapping[str, Tier]
        if self.path.suffix == ".json":
            text, written = render_json(alignments, seconds), tiers
        else:
            order = [*by_unique_name(self.target.annotation.tiers if self.target else ()), *self._corpus.tiers]
            tiers = {key: tiers[key] for key in [*order, *tiers] if key in tiers}
            text, written = self._as_eaf(tiers) if self.path.suffix == ".eaf" else self._as_textgrid(tiers, seconds)
            notes += self._notes()
        kept = any(entry.origin != "fewvox" for own in entries.values() for entry in own)
        content = text.encode(errors="backslashreplace")  # A file name that is not UTF-8 may be part of the text.
        record = self._record(content, alignments, entries, seconds)
        loses = self._loses_edits(alignments, written, content)
        return Rendered(content, record, tuple(notes), kept or record.merged, loses)

    @cached_property
    def _versions(self) -> list[Version]:
        return [version for version in (self.target, self.source, *self.siblings) if version]

    @cached_property
    def _names(self) -> list[str]:
        """The NAMEs of the word and phone tiers that this run writes."""
        return list(dict.fromkeys(utterance.tier for utterance in self.given))

    @cached_property
    def _is_edited(self) -> bool:
        return self.target is not None and self.target.may_hold_edits

    def _transcript_of(self, utterance: Utterance) -> str:
        """The tier that has an utterance's text, if any. Segments from a table get one, to be edited in."""
        if not utterance.transcript_tier:
            return utterance.tier if utterance.start or utterance.end else ""
        return "" if utterance.transcript_tier in tier_names(utterance.tier) else utterance.transcript_tier

    @cached_property
    def _corpus(self) -> Source:
        tiers = by_unique_name(self.source.annotation.tiers if self.source else ())
        segments, transcripts = defaultdict(list), {}
        for utterance in self.given:
            if key := self._transcript_of(utterance):
                transcripts[key] = utterance.tier
                if key not in tiers:
                    end = utterance.end or audio.probe(utterance.audio).seconds
                    segments[key].append(Interval(utterance.start, end, utterance.text))
                    if utterance.draft:
                        segments[draft_tiers(key)[0]].append(Interval(utterance.start, end, mark(utterance.text)))
        tiers |= {key: Tier(key, tuple(lines)) for key, lines in segments.items()}
        is_elan = self.source is not None and self.source.path.suffix.lower() == ".eaf"
        if self.path.suffix == ".eaf" and not is_elan:  # Praat's gaps are empty intervals, and no annotations.
            tiers = {key: labelled(tier) for key, tier in tiers.items()}
        return Source(tiers, transcripts, self.source.modified if self.source else 0, is_elan)

    @cached_property
    def _merged(self) -> Merged:
        """The user's own tiers. Edits to a transcript come from both TextGrid and ELAN, and others from the target."""
        ours = {tier for name in self._names for tier in (*tier_names(name), doubt_tier(name))}
        merged = Merged({key: tier for key, tier in self._corpus.tiers.items() if key not in ours}, (), {})
        for version in sorted(filter(None, (*self.siblings, self.target)), key=lambda version: version.modified):
            if version.path.suffix == ".json":
                continue
            if version is self.target:
                merged = merge(merged.tiers, self._corpus, version, skip=ours)
            elif version.may_hold_edits:
                names = {*merged.tiers, *by_unique_name(version.annotation.tiers)}
                edited = merge(merged.tiers, self._corpus, version, skip=names - self._corpus.transcripts.keys())
                merged = replace(merged, tiers=merged.tiers | edited.tiers)
        return merged

    def _outside(self, name: str, lane: Sequence[Alignment]) -> Stretch:
        """Words and phones that lie in no aligned utterance, and are not known to be ours."""
        found = Stretch()
        for version in filter(None, (self.target, self.source)):
            rest = version.holds(name, -MAX_SECONDS, None)
            rest = rest.without(*(rest.within(a.utterance.start, a.utterance.end) for a in lane))
            entries = (e for v in self._versions if v.record for e in v.record.entries.get(name, ()))
            rest = rest and rest.unmatched(Stretch.joined([e.stretch for e in entries if e.origin == "fewvox"]))
            found = Stretch.joined([found, rest.clear_of(found)])
        return found

    def _doubts(self, name: str, lane: Sequence[Alignment], speaker: str) -> dict[str, Tier]:
        """The tier of doubts, unless it would be empty and no other tier depends on it."""
        key, earlier = doubt_tier(name), [v.annotation.tiers for v in (self.target, self.source) if v]
        old = next((tier.intervals for tiers in earlier for tier in tiers if tier.name == key), ())
        intervals = with_notes([doubt for alignment in lane for doubt in alignment.doubts], old)
        needed = intervals or any(tier.parent == key for tiers in earlier for tier in tiers)
        return {key: Tier(key, intervals, speaker=speaker)} if needed else {}

    def _silences(self, name: str) -> Stretch:
        """Intervals that a person or another aligner has labelled as silence."""
        for version in filter(None, (self.target, self.source)):
            if pair := pair_tiers(version.annotation).get(name):
                return Stretch(*(labelled(tier).intervals for tier in pair)).without(version.pairs[name])
        return Stretch()

    def _as_textgrid(self, tiers: Mapping[str, Tier], seconds: float) -> tuple[str, Mapping[str, Tier]]:
        source = self.source.annotation if self.source else Annotation()
        times = [t for tier in tiers.values() for i in labelled(tier).intervals for t in (i.start, i.end)]
        start, end = min([source.start, *times]), max([source.end or seconds, *times])
        clipped = tuple(_clipped(tier, start, end) for tier in tiers.values())
        return render_textgrid(Annotation(clipped, start, end)), tiers

    def _as_eaf(self, tiers: Mapping[str, Tier]) -> tuple[str, Mapping[str, Tier]]:
        sound = self.given[0].audio
        source = Eaf.read(self.source.path) if self.source and self._corpus.is_elan else None
        document = Eaf.read(self.path) if self._is_edited else source or Eaf.blank()
        folder = self.source.path.parent if self.source and not self._is_edited else self.path.parent
        relink(document.header, sound, folder, self.path.parent)
        named = [replace(tier, name=key) for key, tier in tiers.items()]
        set_tiers(document, named, sound, source)
        return document.render(), by_unique_name(document.annotation(sound).tiers) if self.target else {}

    def _notes(self) -> list[str]:
        notes = [
            f"The tier '{key}' was changed at the same place here and in the corpus, and "
            + ("the corpus's text was used." if key in self._corpus.transcripts else "keeps what it had here.")
            for key in self._merged.conflicts
        ]
        if not self.target:
            return notes
        names = {tier: name for name in self.target.pairs for tier in tier_names(name)}
        for key in (key for key in self._merged.tiers if key not in self._corpus.tiers and not is_doubt_tier(key)):
            if key not in names:
                notes.append(f"The tier '{key}' is kept and not aligned, since the corpus lacks it.")
            elif key == tier_names(names[key])[0]:
                notes.append(f"The tier '{key}' is from an earlier run, and stays as it was.")
        return notes

    def _loses_edits(self, alignments: Sequence[Alignment], written: Mapping[str, Tier], content: bytes) -> bool:
        if not self.target:
            return False
        if self.path.suffix == ".json" and not self.target.is_as_written:  # It may have gained keys of any kind.
            return self.path.read_bytes() != content
        now = {key: tier.intervals for key, tier in written.items()}
        pairs = {name: Stretch.of(*(now.get(tier, ()) for tier in tier_names(name))) for name in self._names}
        for utterance in (alignment.utterance for alignment in alignments):
            for found in candidates(utterance, [self.target]):
                near = pairs[utterance.tier].within(utterance.start - 1, utterance.end and utterance.end + 1)
                if found.origin != "fewvox" and found.stretch.unmatched(near):
                    return True
        return any(unmatched(edits, now.get(key, ())) for key, edits in self._merged.edits.items())

    def _record(
        self, content: bytes, alignments: Sequence[Alignment], entries: dict[str, list[Entry]], seconds: float
    ) -> Record:
        sound, earlier = self.given[0].audio, self.target and self.target.record
        others = [version for version in self._versions if version is not self.target]
        return Record(
            digest=hashlib.sha256(content).hexdigest(),
            audio_path=relative_link(sound.parent.resolve() / sound.name, self.path.parent.resolve()),
            audio_digest=audio_digest(sound),
            audio_seconds=seconds,
            entries={**(earlier.entries if earlier and self.path.suffix != ".json" else {}), **entries},
            source={key: tier.intervals for key, tier in self._corpus.tiers.items()},
            merged=self._is_edited,
            superseded=frozenset(found.digest for a in alignments for found in candidates(a.utterance, others)),
            generation=1 + max((version.generation for version in self._versions), default=0),
        )


def _entries(lane: Sequence[Alignment], loose: Stretch, for_elan: bool) -> list[Entry]:
    """One tier's alignments as they are written: on the format's grid, and clear of kept words that reach into them."""
    fixed = Stretch.joined([loose, *(Stretch(a.words, a.phones) for a in lane if a.utterance.kept)])
    entries = []
    for alignment in lane:
        utterance, stretch = alignment.utterance, Stretch(alignment.words, alignment.phones)
        stretch = stretch if utterance.kept else stretch.clear_of(fixed)
        if for_elan:
            stretch = Stretch(*(tuple(map(_in_milliseconds, tier)) for tier in (stretch.words, stretch.phones)))
        origin: Origin = "corrected" if utterance.corrected else "unknown" if utterance.imported else "fewvox"
        entries.append(Entry(stretch, utterance.text, origin, utterance.edits))
    return entries


def _clipped(tier: Tier, start: float, end: float) -> Tier:
    """A tier of an earlier output may end in an empty interval that outlasts a shortened recording."""
    inside = (i for i in tier.intervals if i.start <= end and i.end >= start)
    return replace(tier, intervals=tuple(replace(i, start=max(start, i.start), end=min(end, i.end)) for i in inside))


def _in_milliseconds(interval: Interval) -> Interval:
    start, end = milliseconds(interval.start), milliseconds(interval.end)
    return Interval(start / 1000, max(start + 1, end) / 1000, interval.label)
