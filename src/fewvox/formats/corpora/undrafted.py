"""The recordings that `transcribe` is given, each with the ELAN or Praat file that it should fill."""

import os
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from fewvox import audio
from fewvox.errors import InputError
from fewvox.files import PathLike, walk
from fewvox.formats.annotations.marks import is_draft_file
from fewvox.formats.annotations.provenance import Record
from fewvox.formats.corpora import folders
from fewvox.formats.corpora.drafted import linked_recording
from fewvox.formats.records import Corpus, Utterance
from fewvox.outcomes import Outcome


def find_undrafted(inputs: PathLike | Iterable[PathLike], suffix: str = "") -> Corpus:
    """One utterance for each whole recording among files and folders. suffix: the kind of annotation to prefer."""

    @cache
    def groups_in(folder: Path) -> dict[Path, list[Path]]:
        files = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")] if folder.is_dir() else []
        return {path: group for group in folders.group_by_stem(files) for path in group}

    def group_of(path: Path) -> list[Path]:
        try:
            return groups_in(path.parent).get(path, [path])
        except OSError:
            return [path]

    given = list(dict.fromkeys(map(Path, [inputs] if isinstance(inputs, str | os.PathLike) else inputs)))
    annotated, others = {path: path.stem for path in given if _is_annotation(path)}, []
    for path in (path for path in given if path not in annotated):
        files = walk(path)
        if any(map(_is_annotation, files)) and not any(file.suffix.lower() in audio.SUFFIXES for file in files):
            best = (_best(group, suffix) for group in folders.group_by_stem(files))
            annotated |= {file: folders.name_of(file, path) for file in best if file}
        else:
            others.append(path)
    recordings, problems = [], []
    for path, name in annotated.items():
        beside = (file for file in group_of(path) if file.suffix.lower() in audio.SUFFIXES)
        if path.is_file() and (sound := next(beside, None) or linked_recording(path)):
            recordings.append(Utterance(name, sound, "", sound.parent.name, annotation=path))
        else:
            lacking = "has no recording. Put one of the same name beside it" if path.is_file() else "does not exist"
            problems.append(Outcome(name, "failed", f"{path} {lacking}."))
    taken, found = {u.audio.resolve() for u in recordings}, audio.find_audio(others)
    sounds = {sound for sound, _ in found}
    # A video is usually kept beside the sound taken from it.
    spare = {s for s in sounds if s.suffix.lower() in audio.VIDEO_SUFFIXES and group_of(s)[0] in sounds - {s}}
    renamed = {group_of(video)[0] for video in spare if len(sounds.intersection(group_of(video))) == 2}
    for sound, name in found:
        if sound not in spare and sound.resolve() not in taken:
            name = name.removesuffix(sound.suffix) if sound in renamed else name
            recordings.append(Utterance(name, sound, "", sound.parent.name, annotation=_best(group_of(sound), suffix)))
    if twice := [name for name, count in Counter(u.name.casefold() for u in recordings).items() if count > 1]:
        raise InputError(f"Two inputs are named {twice[0]}, so their drafts would share a file. Give one at a time.")
    files = [file for u in recordings for file in (u.audio, u.annotation) if file]
    return Corpus(tuple(recordings), tuple(problems), tuple(files))


def _is_annotation(path: Path) -> bool:
    return path.suffix.lower() in folders.ANNOTATED and not path.is_dir()


def _best(group: Iterable[Path], suffix: str) -> Path | None:
    """The user's own file goes before an output that was made from it."""

    def rank(path: Path) -> tuple[bool, bool, bool]:
        return bool(Record.read(path)), is_draft_file(path), path.suffix.lower() != (suffix or ".eaf").lower()

    return min(filter(_is_annotation, group), key=rank, default=None)
