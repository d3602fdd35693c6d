"""Folders in which each recording shares its stem with a transcript, as the Montreal Forced Aligner has them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from fewvox import audio, outputs
from fewvox.errors import InputError, UntranscribedError
from fewvox.formats.annotations.corrections import attach
from fewvox.formats.annotations.eaf import Eaf
from fewvox.formats.annotations.provenance import Record, Version, recorded_audio
from fewvox.formats.annotations.tiers import pair_tiers, read_annotation
from fewvox.formats.annotations.transcripts import utterances_in
from fewvox.formats.records import Corpus, SkippedTier, Utterance
from fewvox.formats.transcripts.overlaps import with_overlaps_marked
from fewvox.formats.transcripts.reading import SUBTITLES, read_lines, utterances_of
from fewvox.outcomes import Outcome

PLAIN = (".lab", ".txt")
DOCUMENTS = (".docx", *SUBTITLES)
"""Transcripts only where there is no other, since they often lie beside one for other purposes."""
ANNOTATED = (".textgrid", ".eaf")

READ_BACK = (*ANNOTATED, ".json")
_RANKS = {suffix: rank for rank, suffix in enumerate((*audio.SUFFIXES, *PLAIN, *READ_BACK, *DOCUMENTS))}
_PAPERWORK = re.compile(r"(?i)(readme|licen[cs]e|copying).*\.(txt|docx)")
# As in talk.en.srt and talk.pt-BR.vtt.
_LANGUAGE_TAG = re.compile(r"\.[a-z]{2,3}(-[A-Za-z0-9]{2,4})?$")


def read_folder(
    root: Path,
    files: Sequence[Path],
    tiers: Sequence[str] = (),
    encoding: str = "utf-8",
    drafted: Collection[Path] = (),
) -> Corpus:
    """Pair the `files` under `root`, and read each pair. drafted: recordings that need no transcript beside them."""
    groups = group_by_stem(files)
    names = {name_of(group[0], root) for group in groups if _pick(group, audio.SUFFIXES)}
    # Stray documents are paperwork, unless this corpus has such transcripts or lacks some.
    bare = (group[0] for group in groups if _pick(group, audio.SUFFIXES) and not _pick(group, PLAIN + READ_BACK))
    expects_documents = any(sound.resolve() not in drafted for sound in bare)
    closed = (path for path in files if path.suffix.lower() not in _RANKS and path.is_dir())
    problems = [Outcome(str(path), "failed", "The folder cannot be opened. Change its permissions.") for path in closed]
    utterances, skipped, inputs = list[Utterance](), list[SkippedTier](), list[Path]()
    for group in groups:
        name = name_of(group[0], root)
        sounds = [path for path in group if path.suffix.lower() in audio.SUFFIXES]
        if not sounds:
            if group[0].suffix.lower() in DOCUMENTS and (not expects_documents or _is_export(group[0])):
                continue
            if _PAPERWORK.fullmatch(group[0].name) or _is_output(group[0], name, names):
                inputs += (path for path in group if path.suffix.lower() in PLAIN)
                continue
            # An output folder can serve as a corpus, since its records say where the recordings are. If they are
            # in this corpus, they have their own transcripts.
            sounds = [sound for sound in map(recorded_audio, group) if sound][:1]
            if sounds and sounds[0].is_relative_to(root.resolve()):
                continue
        inputs += [*group, *sounds]
        if not sounds:
            reason = f"{group[0]} has no recording beside it. Add one of the same name, or move the file away."
            problems.append(Outcome(name, "failed", reason))
            continue
        for spare in sounds[1:]:
            # A video is usually kept beside the sound taken from it.
            if spare.suffix.lower() not in audio.VIDEO_SUFFIXES:
                reason = f"{sounds[0].name} has the same stem, and was used. Rename or remove one of them."
                problems.append(Outcome(name + spare.suffix, "failed", reason))
        try:
            found = read_recording(group, root, tiers, encoding, sounds[0])
        except InputError as error:
            if not (isinstance(error, UntranscribedError) and sounds[0].resolve() in drafted):
                problems.append(Outcome(name, "failed", str(error)))
        else:
            utterances += found.utterances
            skipped += found.skipped_tiers
    return Corpus(tuple(utterances), tuple(problems), tuple(dict.fromkeys(inputs)), tuple(skipped))


def read_recording(group: Sequence[Path], root: Path, tiers: Sequence[str], encoding: str, sound: Path) -> Corpus:
    """The utterances of `sound`, from the transcripts and annotations in `group`."""
    annotations = [path for path in group if path.suffix.lower() in READ_BACK]
    typed = None if tiers and annotations else _pick(group, PLAIN + DOCUMENTS)
    if not typed and not annotations:
        kinds = ".txt, .lab, .docx, .srt, .vtt, .TextGrid or .eaf"
        raise UntranscribedError(f"{sound} has no transcript. Put {sound.stem}{kinds} beside it.")
    lines = read_lines(typed, encoding) if typed else []
    recording = Utterance(name_of(group[0], root), sound, "", speaker_of(group[0], root))
    if not annotations:
        if not lines:
            raise InputError(f"{typed} is empty. Type what the recording says.")
        return Corpus(tuple(utterances_of(lines, recording)))
    if len(annotations) > 1:  # The user's own file is the transcript, rather than an output that was made from it.
        annotations.sort(key=lambda path: (path.suffix.lower() == ".json", Record.read(path) is not None))
    versions = [Version.read(annotations[0], sound, encoding)]
    recording = replace(recording, annotation=annotations[0], text=" ".join(line.text for line in lines))
    found = utterances_in(versions[0].annotation, recording, tiers)
    utterances = utterances_of(lines, found.utterances[0]) if lines else _with_overlaps(found.utterances)
    for path in annotations[1:]:
        with suppress(InputError):
            versions.append(Version.read(path, sound, encoding))
    speakers = {line.speaker for line in lines}
    skipped = tuple(tier for tier in found.skipped_tiers if not tier.name or tier.name not in speakers)
    return Corpus(tuple(attach(utterances, versions)), skipped_tiers=skipped)


def _with_overlaps(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Utterances in the order of time, of which each may break into the one before."""
    pairs = ((at, at + 1) for at, (a, b) in enumerate(pairwise(utterances)) if b.start < (a.end or 0.0) - 1e-3)
    texts = with_overlaps_marked([utterance.text for utterance in utterances], pairs)
    return [replace(utterance, text=text) for utterance, text in zip(utterances, texts, strict=True)]


def group_by_stem(files: Iterable[Path]) -> list[list[Path]]:
    """Recordings and transcripts that belong together, the best recording first and then the best transcript."""
    groups = defaultdict(list)
    for path in files:
        if path.suffix.lower() in _RANKS and not path.name.startswith("~$"):  # That is Word's lock on an open file.
            groups[stem_key(path)].append(path)
    _join_tagged_subtitles(groups)
    for key, group in list(groups.items()):
        for path in [path for path in group if path.suffix.lower() == ".json"]:
            if not (_is_alignment(path) if _pick(group, audio.SUFFIXES) else Record.read(path)):
                group.remove(path)
        if not group:
            del groups[key]
    # An ELAN file need not share its recording's stem, since it names its media.
    for key, group in list(groups.items()):
        if len(group) == 1 and group[0].suffix.lower() == ".eaf":
            with suppress(InputError):
                media = (stem_key(group[0].parent / name) for name in Eaf.read(group[0]).media_names())
                for other in (groups[other] for other in media if other in groups):
                    if not _pick(other, PLAIN + ANNOTATED):
                        other += groups.pop(key)
                        break
    return [_without_spare_documents(sorted(g, key=lambda path: _RANKS[path.suffix.lower()])) for g in groups.values()]


def _join_tagged_subtitles(groups: dict[tuple[Path, str], list[Path]]) -> None:
    """Move `talk.en.srt` to the group of `talk.wav`, unless there are subtitles in several languages."""
    tagged = defaultdict(list)
    for (folder, stem), group in groups.items():
        if _LANGUAGE_TAG.search(stem) and all(path.suffix.lower() in SUBTITLES for path in group):
            tagged[folder, _LANGUAGE_TAG.sub("", stem)].append((folder, stem))
    for key, others in tagged.items():
        if key in groups and len(others) == 1:
            groups[key] += groups.pop(others[0])


def _without_spare_documents(group: list[Path]) -> list[Path]:
    """The group with one document at most, which must be the user's if it is to win over fewvox's own annotations."""
    if not (documents := [path for path in group if path.suffix.lower() in DOCUMENTS]):
        return group
    rest = [path for path in group if path not in documents]
    others = [path for path in rest if path.suffix.lower() not in audio.SUFFIXES]
    documents.sort(key=_is_export)
    if others and (_is_export(documents[0]) or not all(map(_is_our_annotation, others))):
        return rest
    return [*rest, documents[0]]


def _is_export(path: Path) -> bool:
    return outputs.origin_of(path) == "unedited"


def _is_our_annotation(path: Path) -> bool:
    return path.suffix.lower() in READ_BACK and Record.read(path) is not None


def speaker_of(path: Path, root: Path) -> str:
    return path.parent.relative_to(root).as_posix() if path.parent != root else root.resolve().name


def stem_key(path: Path) -> tuple[Path, str]:
    return path.parent, unicodedata.normalize("NFC", path.stem)


def name_of(path: Path, root: Path) -> str:
    return "/".join((*path.parts[len(root.parts) : -1], path.stem))


def _pick(group: Sequence[Path], suffixes: Sequence[str]) -> Path | None:
    return next((path for path in group if path.suffix.lower() in suffixes), None)


def _is_output(path: Path, name: str, recordings: set[str]) -> bool:
    """Whether `path` is the alignment of one of `recordings`, in an output folder inside the corpus."""
    parts = name.split("/")
    below = any("/".join(parts[n:]) in recordings for n in range(1, len(parts)))
    return below and path.suffix.lower() in READ_BACK and _is_alignment(path)


def _is_alignment(path: Path) -> bool:
    """Whether a file has word and phone tiers. Other JSON files beside recordings are no concern of ours."""
    with suppress(InputError):
        return Record.read(path) is not None or bool(pair_tiers(read_annotation(path, path)))
    return False
