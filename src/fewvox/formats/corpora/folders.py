"""Folders in which each recording shares its stem with a transcript, as the Montreal Forced Aligner has them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fewvox import audio
from fewvox.errors import InputError
from fewvox.files import read_text
from fewvox.formats.annotations.corrections import attach
from fewvox.formats.annotations.eaf import Eaf
from fewvox.formats.annotations.provenance import Record, Version, recorded_audio
from fewvox.formats.annotations.tiers import pair_tiers, read_annotation
from fewvox.formats.annotations.transcripts import utterances_in
from fewvox.formats.records import Corpus, SkippedTier, Utterance
from fewvox.outcomes import Outcome

PLAIN = (".lab", ".txt")
ANNOTATED = (".textgrid", ".eaf")

READ_BACK = (*ANNOTATED, ".json")
_RANKS = {suffix: rank for rank, suffix in enumerate((*audio.SUFFIXES, *PLAIN, *READ_BACK))}
_PAPERWORK = re.compile(r"(?i)(readme|licen[cs]e|copying).*\.txt")


def read_folder(root: Path, files: Sequence[Path], tiers: Sequence[str] = (), encoding: str = "utf-8") -> Corpus:
    """Pair the `files` under `root`, and read each pair."""
    groups = group_by_stem(files)
    names = {_name(group[0], root) for group in groups if _pick(group, audio.SUFFIXES)}
    closed = (path for path in files if path.suffix.lower() not in _RANKS and path.is_dir())
    problems = [Outcome(str(path), "failed", "The folder cannot be opened. Change its permissions.") for path in closed]
    utterances, skipped, inputs = list[Utterance](), list[SkippedTier](), list[Path]()
    for group in groups:
        name = _name(group[0], root)
        sounds = [path for path in group if path.suffix.lower() in audio.SUFFIXES]
        if not sounds:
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
            problems.append(Outcome(name, "failed", str(error)))
        else:
            utterances += found.utterances
            skipped += found.skipped_tiers
    return Corpus(tuple(utterances), tuple(problems), tuple(dict.fromkeys(inputs)), tuple(skipped))


def read_recording(group: Sequence[Path], root: Path, tiers: Sequence[str], encoding: str, sound: Path) -> Corpus:
    """The utterances of `sound`, from the transcripts and annotations in `group`."""
    plain, annotations = _pick(group, PLAIN), [path for path in group if path.suffix.lower() in READ_BACK]
    if not plain and not annotations:
        raise InputError(f"{sound} has no transcript. Put {sound.stem}.txt, .lab, .TextGrid or .eaf beside it.")
    text = " ".join(read_text(plain, encoding).split()) if plain and not (tiers and annotations) else ""
    recording = Utterance(_name(group[0], root), sound, text, speaker_of(group[0], root))
    if not annotations:
        if not text:
            raise InputError(f"{plain} is empty. Type what the recording says.")
        return Corpus((recording,))
    if len(annotations) > 1:  # The user's own file is the transcript, rather than an output that was made from it.
        annotations.sort(key=lambda path: (path.suffix.lower() == ".json", Record.read(path) is not None))
    versions = [Version.read(annotations[0], sound, encoding)]
    found = utterances_in(versions[0].annotation, replace(recording, annotation=annotations[0]), tiers)
    for path in annotations[1:]:
        with suppress(InputError):
            versions.append(Version.read(path, sound, encoding))
    return replace(found, utterances=tuple(attach(found.utterances, versions)))


def group_by_stem(files: Iterable[Path]) -> list[list[Path]]:
    """Recordings and transcripts that belong together, the best recording first and then the best transcript."""
    groups = defaultdict(list)
    for path in files:
        if path.suffix.lower() in _RANKS:
            groups[_key(path)].append(path)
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
                media = (_key(group[0].parent / name) for name in Eaf.read(group[0]).media_names())
                for other in (groups[other] for other in media if other in groups):
                    if not _pick(other, PLAIN + ANNOTATED):
                        other += groups.pop(key)
                        break
    return [sorted(group, key=lambda path: _RANKS[path.suffix.lower()]) for group in groups.values()]


def speaker_of(path: Path, root: Path) -> str:
    return path.parent.relative_to(root).as_posix() if path.parent != root else root.resolve().name


def _key(path: Path) -> tuple[Path, str]:
    return path.parent, unicodedata.normalize("NFC", path.stem)


def _name(path: Path, root: Path) -> str:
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
