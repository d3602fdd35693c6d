"""The drafts in a corpus. They may lie anywhere in it, and their recordings anywhere at all."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fewvox import audio
from fewvox.errors import InputError
from fewvox.formats.annotations.eaf import Eaf
from fewvox.formats.annotations.eaf_links import linked_files
from fewvox.formats.annotations.marks import SPEECH, draft_record, is_draft_file
from fewvox.formats.annotations.provenance import Record
from fewvox.formats.annotations.stretches import overlaps, union
from fewvox.formats.annotations.transcripts import speaker_name
from fewvox.formats.corpora import folders
from fewvox.formats.drafts import copies
from fewvox.formats.drafts.output import SUFFIXES
from fewvox.formats.drafts.plain import TYPED, read_typed
from fewvox.formats.records import MAX_SECONDS, Corpus, Utterance
from fewvox.outcomes import Outcome

_SUFFIXES = {suffix.lower() for suffix in SUFFIXES.values()}


def read_with_drafts(
    root: Path, files: Sequence[Path], tiers: Sequence[str], encoding: str, listed: Corpus | None = None
) -> Corpus:
    """A folder's corpus, or the one that its table has `listed`, together with the drafts among its `files`."""
    drafts = {path for path in files if path.suffix.lower() in _SUFFIXES and _is_draft(path)}
    drafts.update(_copies(files) if copies.has_traces() else ())
    rest = [path for path in files if path not in drafts]
    if not drafts:
        return listed or folders.read_folder(root, rest, tiers, encoding)
    groups = [group for group in folders.group_by_stem(rest) if group[0].suffix.lower() in audio.SUFFIXES]
    beside = {folders.stem_key(group[0]): group[0] for group in groups}
    bare = {group[0] for group in groups if not any(map(_is_users_transcript, group))}
    by_stem = defaultdict(list)
    for recording in bare:
        by_stem[folders.stem_key(recording)[1]].append(recording)
    sounds: dict[Path, Path | None] = {}
    for path in sorted(drafts, key=lambda path: (path.suffix.lower() not in folders.ANNOTATED, path)):
        sound = beside.get(key := folders.stem_key(path))
        if sound and sound in bare and path.suffix.lower() in folders.ANNOTATED and not listed:
            bare.discard(sound)  # It is the recording's transcript like any other, and goes with its alignments.
            rest.append(path)
        else:
            namesakes = by_stem[key[1]]
            sounds[path] = sound or linked_recording(path) or (namesakes[0] if len(namesakes) == 1 else None)
    excused = {sound.resolve() for sound in sounds.values() if sound}
    corpus = listed or folders.read_folder(root, sorted(rest, key=lambda path: path.parts), tiers, encoding, excused)
    return _with_drafts(corpus, root, sounds, tiers)


def linked_recording(path: Path) -> Path | None:
    """The recording that a draft was made from, or that an ELAN file links to, if it is still there."""
    places = draft_record(path).get("audio")
    links = places if isinstance(places, list) else []
    found = [Path(os.path.normpath(path.parent.resolve() / str(link))) for link in links]
    if path.suffix.lower() == ".eaf":
        with suppress(InputError):
            media = (file for file in linked_files(Eaf.read(path).header, path.parent))
            found += sorted(media, key=lambda file: file.suffix.lower() in audio.VIDEO_SUFFIXES)
    return next((file for file in found if file.suffix.lower() in audio.SUFFIXES and file.is_file()), None)


def _is_draft(path: Path) -> bool:
    """What `align` made of a draft has its marks too, but is read as an alignment."""
    return is_draft_file(path) and not Record.read(path)


def _copies(files: Sequence[Path]) -> list[Path]:
    sounds = {folders.stem_key(path): path for path in files if path.suffix.lower() in audio.SUFFIXES}
    typed = ((path, sounds.get(folders.stem_key(path))) for path in files if path.suffix.lower() in TYPED)
    return [path for path, sound in typed if sound and copies.is_copy(path, sound)]


def _is_users_transcript(path: Path) -> bool:
    return path.suffix.lower() not in audio.SUFFIXES and not Record.read(path)


def _with_drafts(corpus: Corpus, root: Path, sounds: Mapping[Path, Path | None], tiers: Sequence[str]) -> Corpus:
    utterances, problems, skipped = list(corpus.utterances), list(corpus.problems), list(corpus.skipped_tiers)
    names = {utterance.name for utterance in utterances}
    for path, sound in sounds.items():
        name = folders.name_of(path, root)
        name += path.suffix * (name in names)
        try:
            if sound is None:
                raise InputError(f"The recording of {path} has moved. Put it beside the file, under the same name.")
            if path.suffix.lower() in TYPED:
                recording = Utterance(name, sound, "", folders.speaker_of(path, root))
                found = Corpus(tuple(read_typed(path, replace(recording, speaker=speaker_name(recording, SPEECH)))))
            else:
                found = folders.read_recording([path], root, tiers, "utf-8", sound)
        except InputError as error:
            problems.append(Outcome(name, "failed", str(error)))
            continue
        utterances += (replace(utterance, name=name) for utterance in found.utterances)
        skipped += found.skipped_tiers
        names.add(name)
    files = dict.fromkeys([*corpus.files, *sounds, *filter(None, sounds.values())])
    repeats = _repeats(utterances, {sound.resolve() for sound in sounds.values() if sound})
    return Corpus(tuple(u for u in utterances if id(u) not in repeats), tuple(problems), tuple(files), tuple(skipped))


def _repeats(utterances: Iterable[Utterance], sounds: set[Path]) -> set[int]:
    """The `id` of each utterance of these recordings that an earlier file has too. Corrections go before drafts."""
    recordings = defaultdict[Path, dict[str, list[Utterance]]](lambda: defaultdict(list))
    places: dict[Path, Path] = {}
    for u in utterances:
        if (places.get(u.audio) or places.setdefault(u.audio, u.audio.resolve())) in sounds:
            recordings[places[u.audio]][u.name].append(u)
    repeats = set()
    for files in recordings.values():
        kept: list[Utterance] = []
        for own, is_draft in ((own, is_draft) for is_draft in (False, True) for own in files.values()):
            lanes = {u.tier for u in own}
            for lane in lanes:
                # Another speaker of this file may talk at the same time.
                rivals = (u for u in kept if u.name != own[0].name and (u.tier == lane or u.tier not in lanes))
                taken = union((u.start, u.end or MAX_SECONDS) for u in rivals)
                for u in (u for u in own if u.tier == lane and u.draft == is_draft):
                    middle = (u.start + (u.end or u.start + 1)) / 2
                    if overlaps(taken, middle, middle):
                        repeats.add(id(u))
                    else:
                        kept.append(u)
    return repeats
