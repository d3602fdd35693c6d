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
from fewvox.formats.annotations.corrections import pair_tiers
from fewvox.formats.annotations.eaf import Eaf
from fewvox.formats.annotations.tiers import read_annotation, utterances_in
from fewvox.formats.records import Corpus, Utterance
from fewvox.outcomes import Outcome

PLAIN = (".lab", ".txt")
ANNOTATED = (".textgrid", ".eaf")

_RANKS = {suffix: rank for rank, suffix in enumerate((*audio.SUFFIXES, *PLAIN, *ANNOTATED))}
_PAPERWORK = re.compile(r"(?i)(readme|licen[cs]e|copying).*\.txt")


def read_folder(root: Path, files: Sequence[Path], tiers: Sequence[str] = (), encoding: str = "utf-8") -> Corpus:
    """Pair the `files` under `root`, and read each pair."""
    groups = group_by_stem(files)
    names = {_name(group[0], root) for group in groups if _pick(group, audio.SUFFIXES)}
    closed = (path for path in files if path.suffix.lower() not in _RANKS and path.is_dir())
    problems = [Outcome(str(path), "failed", "The folder cannot be opened. Change its permissions.") for path in closed]
    utterances = []
    for group in groups:
        name = _name(group[0], root)
        sounds = [path for path in group if path.suffix.lower() in audio.SUFFIXES]
        if not sounds:
            if not _PAPERWORK.fullmatch(group[0].name) and not _is_output(group[0], name, names):
                reason = f"{group[0]} has no recording beside it. Add one of the same name, or move the file away."
                problems.append(Outcome(name, "failed", reason))
            continue
        for spare in sounds[1:]:
            # A video is usually kept beside the sound taken from it.
            if spare.suffix.lower() not in audio.VIDEO_SUFFIXES:
                reason = f"{sounds[0].name} has the same stem, and was used. Rename or remove one of them."
                problems.append(Outcome(name + spare.suffix, "failed", reason))
        try:
            utterances += read_recording(group, root, tiers, encoding)
        except InputError as error:
            problems.append(Outcome(name, "failed", str(error)))
    rewritable = {_name(u.audio, root) for u in utterances if u.annotation is None}
    inputs = (
        path
        for group in groups
        for path in group
        if _pick(group, audio.SUFFIXES) or path.suffix.lower() in PLAIN
        if path != _pick(group, ANNOTATED) or _name(group[0], root) not in rewritable
    )
    return Corpus(tuple(utterances), tuple(problems), tuple(inputs))


def read_recording(group: Sequence[Path], root: Path, tiers: Sequence[str], encoding: str) -> list[Utterance]:
    """The utterances of the recording that heads `group`."""
    sound, plain, annotated = group[0], _pick(group, PLAIN), _pick(group, ANNOTATED)
    if not plain and not annotated:
        raise InputError(f"{sound} has no transcript. Put {sound.stem}.txt, .lab, .TextGrid or .eaf beside it.")
    text = " ".join(read_text(plain, encoding).split()) if plain and not (tiers and annotated) else ""
    recording = Utterance(_name(sound, root), sound, text, speaker_of(sound, root), annotation=annotated)
    if annotated:
        return utterances_in(read_annotation(annotated, sound, encoding), recording, tiers)
    if not text:
        raise InputError(f"{plain} is empty. Type what the recording says.")
    return [replace(recording, annotation=None)]


def group_by_stem(files: Iterable[Path]) -> list[list[Path]]:
    """Recordings and transcripts that belong together, the best recording first and then the best transcript."""
    groups = defaultdict(list)
    for path in files:
        if path.suffix.lower() in _RANKS:
            groups[_key(path)].append(path)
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
    if path.suffix.lower() in ANNOTATED and any("/".join(parts[n:]) in recordings for n in range(1, len(parts))):
        with suppress(InputError):
            return bool(pair_tiers(read_annotation(path, path)))
    return False
