"""Writing a recording's drafts in any format, without losing the corrections that are in the output folder."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fewvox import outputs
from fewvox.errors import InputError
from fewvox.files import PathLike, read_bytes
from fewvox.formats.annotations.eaf_links import relative_link
from fewvox.formats.annotations.marks import draft_record, drafted_tiers, is_draft_file, untouched
from fewvox.formats.annotations.output import output_path
from fewvox.formats.annotations.provenance import Record
from fewvox.formats.annotations.stretches import overlaps, spans_of
from fewvox.formats.annotations.tiers import labelled
from fewvox.formats.annotations.transcripts import speaker_name
from fewvox.formats.drafts import copies, filling, plain
from fewvox.formats.drafts.documents import Document, from_rows, to_rows
from fewvox.formats.drafts.vacancies import Vacancies, vacancies
from fewvox.formats.records import Alignment, Tier, Utterance

SUFFIXES = {"eaf": ".eaf", "textgrid": ".TextGrid", "json": ".json", "srt": ".srt", "vtt": ".vtt", "txt": ".txt"}

_EDITABLE = ".eaf", ".TextGrid"


def check_format(format: str | None) -> None:
    if format is not None and format.lower() not in SUFFIXES:
        raise InputError(f"Unknown format '{format}'. Choose from {', '.join(SUFFIXES)}.")


def draft_path(recording: Utterance, folder: PathLike, format: str | None) -> Path:
    """With no format, that of the recording's annotation, or else ELAN's."""
    own = recording.annotation.suffix[1:] if recording.annotation else "eaf"
    return output_path(recording.name, folder, "eaf").with_suffix(SUFFIXES[(format or own).lower()])


@dataclass(frozen=True)
class DraftFile:
    """Each method reads the files afresh, since the user may be correcting them while the model works."""

    recording: Utterance
    path: Path | None
    """Where the drafts go."""
    tiers: Sequence[str] = ()
    encoding: str = "utf-8"
    overwrite: bool = False

    def vacancies(self) -> Vacancies:
        document, _ = self._documents()
        return vacancies(document, replace(self.recording, annotation=document.path), self.tiers)

    def write(self, drafts: Sequence[Alignment], seconds: float) -> tuple[list[Alignment], tuple[str, ...]]:
        """Write those of the drafts whose place is still free. Returns them, and what the user must be told."""
        before = read_bytes(self.path) if self.path and self.is_merged() else None
        document, source = self._documents()
        free = vacancies(document, replace(self.recording, annotation=document.path), self.tiers)
        texts = {key: spans_of(labelled(tier).intervals) for key, tier in document.tiers.items()}
        drafts = [d for d in drafts if not overlaps(texts.get(d.utterance.tier, ()), *_span(d))]
        if self.path is None:
            return drafts, document.notes
        tiers, sound = filling.filled(document, drafts, free.free_tier), self.recording.audio
        record, is_wholly_drafted = dict[str, Any](), False
        if self.path.suffix in _EDITABLE:
            if self.path.suffix == ".eaf":
                text = filling.as_eaf(tiers, document, source, sound, self.path)
            else:
                text = filling.as_textgrid(tiers, document, seconds)
            words = {name: [w for d in drafts if d.utterance.tier == name for w in d.words] for name in free.tiers}
            record["words"] = to_rows(words)
            record[_source_key(source)] = to_rows({key: tier.intervals for key, tier in source.tiers.items()})
        elif self.path.suffix == ".json":
            text = plain.as_json(self._lines(tiers, free.tiers, drafts), self.recording.name, seconds)
        else:
            said = self._lines(tiers, free.tiers, drafts)
            text, lines = plain.as_typed(said, self.path)
            record["lines"] = to_rows({"": lines})
            is_wholly_drafted = bool(drafts) and len(drafts) == len(said)
        content, place = text.encode(errors="backslashreplace"), sound.parent.resolve() / sound.name
        record["audio"] = [relative_link(place, self.path.parent.resolve()), str(place)]
        record["digest"] = hashlib.sha256(content).hexdigest()
        holds_corrections = self.path.suffix in _EDITABLE and source.is_draft
        outputs.write(
            self.path,
            content,
            overwrite=self.overwrite,
            merged=before,
            payload={"draft": record},
            precious=before is not None or holds_corrections,
        )
        if is_wholly_drafted:
            copies.remember(self.path, sound)
        return drafts, document.notes

    def is_merged(self) -> bool:
        """Whether the file that is there will be built upon: it was edited, or it is a copy whose original is gone."""
        if self.path is None:
            return False
        is_copy = any(key.startswith("source") for key in draft_record(self.path))
        return self._is_corrected(self.path) or (
            is_copy and not self._original and outputs.origin_of(self.path) != "user"
        )

    @property
    def _original(self) -> Path | None:
        origin = self.recording.annotation
        return None if origin and self.path and self.path.exists() and origin.samefile(self.path) else origin

    def _is_corrected(self, path: Path) -> bool:
        if path.suffix in _EDITABLE and outputs.origin_of(path) == "user" and is_draft_file(path):
            with suppress(InputError):  # A damaged one is refused like any other file of the user's.
                return not Record.read(path) and bool(Document.read(path, self.recording.audio, self.encoding))
        return False

    def _documents(self) -> tuple[Document, Document]:
        """The document to fill, and the one that it is a copy of."""
        target, origin = self.path if self.is_merged() else None, self._original
        # Corrections made in one format reach the others.
        for other in (self.path.with_suffix(suffix) for suffix in _EDITABLE) if self.path else ():
            if other == self.path or not self._is_corrected(other):
                continue
            if not target or draft_record(other).get("digest") != outputs.digest(other):
                origin = other
        source = Document.read(origin, self.recording.audio, self.encoding) if origin else Document()
        if not target:
            return source, source
        before = from_rows(draft_record(target).get(_source_key(source)))
        return Document.read(target, self.recording.audio, self.encoding).following(source, before), source

    def _lines(self, tiers: dict[str, Tier], names: Iterable[str], drafts: Sequence[Alignment]) -> list[Alignment]:
        """All the speech in order of time: the new drafts, and the text that was there."""
        new, lines = {(d.utterance.tier, *_span(d)): d for d in drafts}, []
        for tier in (labelled(tiers[name]) for name in names if name in tiers):
            marked = {i for t in drafted_tiers(tiers.values()).values() for i in untouched(tier.intervals, t.intervals)}
            like = replace(self.recording, tier=tier.name, speaker=speaker_name(self.recording, tier.name))
            for i in tier.intervals:
                typed = replace(like, text=i.label, start=i.start, end=i.end, draft=i in marked)
                lines.append(new.get((tier.name, i.start, i.end)) or Alignment(typed, (), (), 0.0))
        return sorted(lines, key=_span)


def check_outputs(files: Sequence[DraftFile], inputs: Iterable[PathLike], *, overwrite: bool) -> None:
    """Before long work: refuse what may not be replaced. A draft may be its own input."""
    paths = {file.path: file.is_merged() for file in files if file.path}
    ours = {path.resolve() for path in paths if path.is_file() and is_draft_file(path)}
    inputs = [path for path in inputs if Path(path).resolve() not in ours]
    outputs.check([path for path, merged in paths.items() if merged], inputs, overwrite=True)
    outputs.check([path for path, merged in paths.items() if not merged], inputs, overwrite=overwrite)


def _span(draft: Alignment) -> tuple[float, float]:
    return draft.utterance.start, draft.utterance.end or 0.0


def _source_key(source: Document) -> str:
    """The record keeps the tiers that the source had, so that the next run can tell what has changed there."""
    return f"source {source.path.suffix.lower()} {source.is_draft}" if source.path else "no source"
