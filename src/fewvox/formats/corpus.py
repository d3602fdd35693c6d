"""Reading a corpus in any layout. No audio is decoded here, so a damaged recording fails when it is read."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fewvox import audio
from fewvox.errors import InputError
from fewvox.files import PathLike, check_encoding, walk
from fewvox.formats.annotations.marks import is_draft_file
from fewvox.formats.corpora import common_voice, folders, kaldi
from fewvox.formats.corpora.drafted import read_with_drafts
from fewvox.formats.records import Corpus, SkippedTier, Utterance
from fewvox.outcomes import Outcome

__all__ = ["Corpus", "Utterance", "find_recordings", "read_corpus"]


def read_corpus(
    path: PathLike,
    *,
    tier: str | Sequence[str] | None = None,
    encoding: str = "utf-8",
    ignore: Iterable[PathLike | None] = (),
    drafts: bool = False,
) -> Corpus:
    """The transcribed utterances of a folder, a Common Voice table, a Kaldi folder or one recording.

    tier: the names of the transcript tiers in TextGrid and ELAN files; `*` is a wildcard.
    ignore: files such as a lexicon, which may lie in the corpus without being transcripts.
    drafts: also take the drafts of `transcribe` that nobody has corrected or accepted.
    """
    path = Path(path)
    check_encoding(encoding)
    tiers = [tier] if isinstance(tier, str) else list(tier or ())
    if not path.exists():
        raise InputError(f"There is no corpus at {path}. Check the path.")
    corpus = _read_listed(path, encoding, need_text=True)
    if path.is_dir():
        ignored = [Path(other).resolve() for other in ignore if other]
        names = {other.name for other in ignored}
        files = [file for file in walk(path) if file.name not in names or file.resolve() not in ignored]
        corpus = read_with_drafts(path, files, tiers, encoding, corpus)
    elif corpus is None:
        files = [path] if path.suffix.lower() == ".json" and is_draft_file(path) else _companions(path)
        corpus = read_with_drafts(path.parent, files, tiers, encoding)
    corpus = corpus if drafts else _without_drafts(corpus, path)
    if not corpus.utterances and not corpus.problems:
        raise InputError(f"{path} holds no recordings. Give a folder of audio files, each with its transcript.")
    _name_skipped(corpus.skipped_tiers)
    if corpus.skipped_tiers and not tiers:
        logging.getLogger("fewvox").warning("note: To choose the transcript tiers yourself, name each with `tier=`.")
    return corpus


def _without_drafts(corpus: Corpus, path: Path) -> Corpus:
    trusted = tuple(utterance for utterance in corpus.utterances if not utterance.draft)
    if count := len(corpus.utterances) - len(trusted):
        remedy = "Correct a draft, or type ok in its mark if it is right."
        if not trusted:
            raise InputError(f"{path} holds only drafts that nobody has corrected ({count}). {remedy}")
        left_out = f"{count} drafts that nobody has corrected were" if count > 1 else "1 uncorrected draft was"
        logging.getLogger("fewvox").warning("note: %s left out. %s", left_out, remedy)
    return replace(corpus, utterances=trusted)


def _name_skipped(tiers: Iterable[SkippedTier]) -> None:
    """Log each tier once, however many recordings have it."""
    recordings = defaultdict[tuple[str, str], dict[str, None]](dict)
    for tier in tiers:
        recordings[tier.name, tier.reason][tier.recording] = None
    for (name, reason), (first, *others) in recordings.items():
        where = first + (f" and {len(others)} more" if others else "")
        logging.getLogger("fewvox").warning("note: %s: The tier '%s' is not taken as speech: %s.", where, name, reason)


def find_recordings(
    inputs: PathLike | Iterable[PathLike], *, tier: str | Sequence[str] | None = None, encoding: str = "utf-8"
) -> Corpus:
    """The speech in files, folders and corpora, with or without text. `Utterance.cell` is each one's `path` cell.

    In a folder, a recording whose TextGrid or ELAN file marks utterances gives those, as it does in `read_corpus`.
    """
    check_encoding(encoding)
    tiers = [tier] if isinstance(tier, str) else list(tier or ())
    utterances: list[Utterance] = []
    problems: list[Outcome] = []
    files: list[Path] = []
    for path in dict.fromkeys(map(Path, [inputs] if isinstance(inputs, str | os.PathLike) else inputs)):
        try:
            corpus = _read_listed(path, encoding, need_text=False) or _find_unlisted(path, tiers, encoding)
        except InputError as error:
            corpus = Corpus((), (Outcome(str(path), "failed", str(error)),))
        utterances += corpus.utterances
        problems += corpus.problems
        files += corpus.files
    return Corpus(tuple(dict.fromkeys(utterances)), tuple(problems), tuple(files))


def _read_listed(path: Path, encoding: str, *, need_text: bool) -> Corpus | None:
    """The corpus at `path`, if a table lists its recordings."""
    if path.suffix.lower() == ".tsv" and not path.is_dir():
        return common_voice.read_common_voice(path, encoding, need_text=need_text)
    if table := common_voice.find_table(path):
        return common_voice.read_common_voice(table, encoding, need_text=need_text)
    if (path / kaldi.RECORDINGS).is_file():
        return kaldi.read_kaldi(path, encoding, need_text=need_text)
    return None


def _companions(path: Path) -> list[Path]:
    """The files that go with `path`, without those that would be preferred to it."""
    suffix = path.suffix.lower()
    if suffix in audio.SUFFIXES:
        rivals: tuple[str, ...] = tuple(audio.SUFFIXES)
    else:
        rivals = folders.PLAIN + folders.DOCUMENTS + (() if suffix in folders.PLAIN else folders.READ_BACK)
    others = (other for other in path.parent.iterdir() if other.suffix.lower() != ".json" or other.stem == path.stem)
    if suffix in folders.DOCUMENTS:  # Grouping would drop it in favour of a rival.
        others = (other for other in others if other == path or other.suffix.lower() not in rivals)
    for group in folders.group_by_stem(sorted(others)):
        if path in group:
            return [other for other in group if other == path or other.suffix.lower() not in rivals]
    raise InputError(f"{path} is not a corpus. Give a folder, a Common Voice .tsv, or a recording or its transcript.")


def _find_unlisted(path: Path, tiers: Sequence[str], encoding: str) -> Corpus:
    if not path.exists():
        raise InputError(f"There is no file or folder at {path}. Check the path.")
    if not path.is_dir():
        if path.suffix.lower() in folders.ANNOTATED:
            return read_corpus(path, tier=tiers, encoding=encoding, drafts=True)
        return Corpus((Utterance(path.stem, path, "", str(path.parent)),), (), (path,))
    files = walk(path)
    groups = {group[0]: group for group in folders.group_by_stem(files)}
    utterances = []
    for sound, name in audio.find_audio(path):
        if sound == path:
            raise InputError(f"{path} holds no recordings. Give audio files such as WAV or FLAC.")
        found = [Utterance(name, sound, "", str(sound.parent))]
        if any(other.suffix.lower() in folders.ANNOTATED for other in groups.get(sound, ())):
            with suppress(InputError):  # Recognition needs no annotation, so it takes the recording whole.
                found = list(folders.read_recording(groups[sound], path, tiers, encoding, sound).utterances) or found
        utterances += found
    inputs = (file for group in groups.values() for file in group if file.suffix.lower() not in folders.DOCUMENTS)
    return Corpus(tuple(utterances), (), tuple(inputs))
