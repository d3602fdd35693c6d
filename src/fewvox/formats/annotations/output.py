"""Writing the alignments of a recording in any format."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fewvox import audio
from fewvox.errors import InputError
from fewvox.files import PathLike, read_bytes, refuse_overwrite, replacing, write_text
from fewvox.formats.annotations import exports
from fewvox.formats.annotations.corrections import Pair, pair_tiers, pairs
from fewvox.formats.annotations.eaf import Eaf
from fewvox.formats.annotations.merging import merge
from fewvox.formats.annotations.textgrid import render_textgrid
from fewvox.formats.annotations.tiers import attach, read_annotation
from fewvox.formats.names import is_inside
from fewvox.formats.records import Alignment, Annotation, Corpus, Interval, Tier, Utterance

SUFFIXES = {"textgrid": ".TextGrid", "eaf": ".eaf", "ctm": ".ctm", "json": ".json", "srt": ".srt", "vtt": ".vtt"}

_EXPORTS = {"ctm": exports.render_ctm, "srt": exports.render_srt, "vtt": exports.render_vtt}


def output_path(name: str, folder: PathLike, format: str = "textgrid") -> Path:
    """Where the alignments of the recording `name` go."""
    if format.lower() not in SUFFIXES:
        raise InputError(f"Unknown format '{format}'. Choose from {', '.join(SUFFIXES)}.")
    if not is_inside(f"./{name}") or name.startswith("/"):
        raise InputError(f"'{name}' cannot name a file in the output folder. Rename the recording.")
    return Path(folder, name + SUFFIXES[format.lower()])


def prepare_output(corpus: Corpus, folder: PathLike, format: str = "textgrid") -> Corpus:
    """Before long work: refuse outputs that would land on inputs, and take in corrections made to earlier outputs."""
    output_path("any", folder, format)
    if Path(folder).exists() and not Path(folder).is_dir():
        raise InputError(f"The output {folder} is a file. Give a folder.")
    recordings = {u.name: u for u in corpus.utterances if is_inside(f"./{u.name}")}
    paths = {name: output_path(name, folder, format) for name in recordings}
    refuse_overwrite(paths.values(), corpus.files)
    earlier: dict[str, dict[str, Pair]] = {}
    for name, path in paths.items():
        if format.lower() in ("textgrid", "eaf") and path.is_file():
            with suppress(InputError):
                earlier[name] = pairs(read_annotation(path, recordings[name].audio))

    def updated(utterance: Utterance) -> Utterance:
        pair = earlier.get(utterance.name, {}).get(utterance.tier)
        if not pair or (utterance.corrected and not _is_newer(paths[utterance.name], utterance.annotation)):
            return utterance
        found = attach(utterance, pair)
        return found if found.corrected else utterance

    return replace(corpus, utterances=tuple(map(updated, corpus.utterances)))


def write_alignments(
    alignments: Sequence[Alignment], folder: PathLike, format: str = "textgrid", *, encoding: str = "utf-8"
) -> Path:
    """Write the alignments of one recording to `folder`, and return the file's path.

    A TextGrid or ELAN file keeps the tiers of the recording's annotation, which is in `encoding`, and every correction
    there or in the file that it replaces.
    """
    if len({alignment.utterance.name for alignment in alignments}) != 1:
        raise InputError("Give the alignments of exactly one recording.")
    recording, format = alignments[0].utterance, format.lower()
    path = output_path(recording.name, folder, format)
    refuse_overwrite([path], filter(None, [recording.audio, recording.annotation]))
    seconds = audio.probe(recording.audio).seconds
    alignments = sorted((_final(alignment, seconds) for alignment in alignments), key=lambda a: a.utterance.start)
    if format in _EXPORTS:
        text = _EXPORTS[format](alignments)
    elif format == "json":
        text = exports.render_json(alignments, seconds)
    else:
        text = _annotated(alignments, path, seconds, encoding)
    write_text(path, text)
    return path


def _final(alignment: Alignment, seconds: float) -> Alignment:
    """The user's corrections if there are any, or else the new times in whole microseconds within the recording."""
    utterance = alignment.utterance
    if utterance.corrected:
        return replace(alignment, words=utterance.words, phones=utterance.phones)

    def snap(time: float) -> float:
        return seconds if time > seconds - 1e-6 else max(0.0, round(float(time), 6))

    def tidy(intervals: Sequence[Interval]) -> tuple[Interval, ...]:
        snapped = (Interval(snap(i.start), snap(i.end), i.label, i.confidence) for i in intervals if i.label.strip())
        return tuple(interval for interval in snapped if interval.end > interval.start)

    return replace(alignment, words=tidy(alignment.words), phones=tidy(alignment.phones))


def _annotated(alignments: Sequence[Alignment], path: Path, seconds: float, encoding: str) -> str:
    sound, origin = alignments[0].utterance.audio, alignments[0].utterance.annotation
    for_elan = path.suffix == ".eaf"
    document = Eaf.read(origin) if origin and origin.suffix.lower() == ".eaf" else None
    source = (
        document.annotation(sound) if document else read_annotation(origin, sound, encoding) if origin else Annotation()
    )
    if for_elan and not document:
        source = replace(source, tiers=tuple(_named_apart(source.tiers)))
    earlier = Annotation()
    if path.is_file():
        try:
            earlier = read_annotation(path, sound)
        except InputError:
            _back_up(path)
    merged = merge(
        alignments, source, earlier, earlier_wins=path.is_file() and _is_newer(path, origin), for_elan=for_elan
    )
    if merged.supersedes:
        _back_up(path)
    added = {tier.name: tier for tier in merged.tiers}
    paired = {id(tier) for pair in pair_tiers(source).values() for tier in pair}
    tiers = [added.pop(tier.name) if id(tier) in paired else tier for tier in source.tiers] + list(added.values())
    if not for_elan:
        times = [time for tier in tiers for i in tier.intervals[:1] + tier.intervals[-1:] for time in (i.start, i.end)]
        start, end = min([source.start, *times]), max([source.end or seconds, *times])
        return render_textgrid(Annotation(tuple(tiers), start, end))
    target = document or Eaf.blank()
    target.link(sound, (origin or sound).parent, path.parent)
    target.put(merged.tiers if document else _named_apart(tiers), merged.seals, sound)
    return target.render()


def _named_apart(tiers: Sequence[Tier]) -> list[Tier]:
    """Praat lets tiers share a name or have none, and ELAN does not."""
    named: dict[str, Tier] = {}
    for number, tier in enumerate(tiers, 1):
        name = tier.name or str(number)
        while name in named:
            name += f" ({number})"
        named[name] = replace(tier, name=name)
    return list(named.values())


def _is_newer(path: Path, other: Path | None) -> bool:
    return other is None or path.stat().st_mtime_ns > other.stat().st_mtime_ns


def _back_up(path: Path) -> None:
    data = read_bytes(path)
    with replacing(f"{path}.{hashlib.blake2s(data, digest_size=3).hexdigest()}.bak") as draft:
        draft.write_bytes(data)
