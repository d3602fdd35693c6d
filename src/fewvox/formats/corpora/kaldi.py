"""Kaldi's data folder: `wav.scp`, `text`, `utt2spk` and, for parts of recordings, `segments`."""

import math
import re
from collections import Counter
from pathlib import Path

from fewvox.errors import InputError
from fewvox.files import read_text
from fewvox.formats.names import is_inside
from fewvox.formats.records import MAX_SECONDS, Corpus, Utterance
from fewvox.outcomes import Outcome
from fewvox.text.tables import lines_of

RECORDINGS = "wav.scp"
_FILES = RECORDINGS, "text", "utt2spk", "segments"


def read_kaldi(folder: Path, encoding: str = "utf-8", *, need_text: bool = True) -> Corpus:
    """The utterances of a data folder. Outputs are named after the recordings' ids."""
    if need_text and not (folder / "text").is_file():
        raise InputError(f"The Kaldi folder {folder} has no file named text. Add it, with an utterance on each line.")
    tables = {name: _Table(folder / name, encoding) for name in _FILES}
    recordings, texts, speakers, segments = tables.values()
    segmented = segments.path.is_file()
    utterances, problems = [], []
    for key in {**(segments if segmented else recordings).values, **texts.values}:
        try:
            name, start, end, channel = _segment(segments.get(key)) if segmented else (key, 0.0, None, None)
            if not is_inside(name) or name.startswith("./") or "//" in name or "/./" in name:
                raise InputError(f"The recording id '{name[:60]}' cannot name a file in the output folder. Rename it.")
            audio = _audio(recordings.get(name), folder)
            text = texts.get(key) if need_text else ""
            unnamed = name if channel is None else f"{name}-{channel}"
            speaker = speakers.get(key) if speakers.path.is_file() else unnamed
            tier = speaker if segmented else ""
            utterances.append(Utterance(name, audio, text, speaker, start, end, tier=tier, channel=channel))
        except InputError as error:
            problems.append(Outcome(key, "failed", str(error)))
    if segmented:
        used = {name for value in segments.values.values() for name in value.split()[:1]}
        reason = f"No line of {segments.path} uses this recording. Add one, or remove it from {RECORDINGS}."
        problems += [Outcome(name, "failed", reason) for name in recordings.values if name not in used]
    files = [table.path for table in tables.values() if table.path.is_file()] + [u.audio for u in utterances]
    return Corpus(tuple(utterances), tuple(problems), tuple(dict.fromkeys(files)))


class _Table:
    """A key and its value on each line."""

    def __init__(self, path: Path, encoding: str) -> None:
        lines = lines_of(read_text(path, encoding)) if path.is_file() else []
        rows = dict.fromkeys((*line.strip().split(None, 1), "")[:2] for line in lines if line.strip())
        self.path = path
        self.values = {row[0]: row[1] for row in rows}
        self._counts = Counter(row[0] for row in rows)

    def get(self, key: str) -> str:
        if self._counts[key] > 1:
            raise InputError(f"'{key}' has lines in {self.path} that disagree. Keep one.")
        if not self.values.get(key):
            raise InputError(f"{self.path} has nothing for '{key}'. Add it.")
        return self.values[key]


def _segment(value: str) -> tuple[str, float, float | None, int | None]:
    """The recording, start, end and channel. As in Kaldi's extract-segments, channels are counted from 0."""
    name, *fields = value.split()
    channel = fields.pop() if len(fields) == 3 else None
    if channel is not None and not re.fullmatch("[0-9]{1,3}", channel):
        raise InputError(f"Its channel '{channel[:60]}' is not a number. Write 0 for the first and 1 for the second.")
    try:
        start, end = map(float, fields)
    except ValueError:
        start = end = math.nan
    if not (0 <= start < end <= MAX_SECONDS or (end == -1 and 0 <= start <= MAX_SECONDS)):
        raise InputError(
            f"Its segment '{value[:60]}' is not a recording, a start and a later end in seconds. Correct it."
        )
    return name, start, None if end == -1 else end, None if channel is None else int(channel)


def _audio(entry: str, folder: Path) -> Path:
    if entry.endswith("|"):
        raise InputError(
            f"Its entry in {RECORDINGS} is a shell command, which is never run. Give an audio file's path."
        )
    # Kaldi's paths start from where the recipe runs, which is two levels above a data folder.
    for base in folder, folder / "..", folder / ".." / "..", Path():
        try:
            if (base / entry).is_file():
                return base / entry
        except OSError:
            break
    raise InputError(f"There is no file at {entry[:200]}. Correct its entry in {RECORDINGS}.")
