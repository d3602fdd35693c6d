"""The speech that the built-in models learn from, with its pronunciations."""

import gzip
import os
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewvox import audio
from fewvox.dsp.filterbank import RATE_HZ
from fewvox.formats.corpus import Utterance, find_recordings
from fewvox.language.acoustic.clips import Clip, analyse
from fewvox.text.pronunciation import Pronouncer, Word

ESPEAK = {code: code for code in "as ca cs cv de eo es et eu fa fi ga hi hu ia it ka ky lv mt nl or pa pl".split()}
ESPEAK |= {code: code for code in "ru sv ta tt uz vi".split()} | {"en": "en-us", "pt": "pt-br"}
# Folders named LANGUAGE-SET hold more speech. `de-fleurs` is left out here, since its text is doubtful.
_ESPEAK_SETS = {name: name[:2] for name in "bn-words de-emodb de-kerstin fa-cv sw-ammi ta-cv ur-words".split()}
_ESPEAK_SETS |= {"en-children": "en-us", "en-commands": "en-us", "es-cv": "es", "es-fleurs": "es-419"}
_ESPEAK_SETS |= {"pt-fleurs": "pt-br", "cmn-syllables": "cmn-latn-pinyin"}
# Broad, model-written tables for languages that eSpeak NG lacks. They add uvulars, pharyngeals and nasal vowels.
RULES = {path.stem: path for path in sorted((Path(__file__).parent / "spelling").glob("*.tsv"))}
# A language counts as its length to this power, so English, with thirty times the speech, counts four times.
LANGUAGE_POWER = 0.4
TRANSCRIBED = (*ESPEAK, *"br hsb kab lg mn rw sah".split())
"""The folders that `classic` learns from."""


def data_folder() -> Path:
    if "FEWVOX_DATA" not in os.environ:
        raise SystemExit("Set FEWVOX_DATA to the folder that docs/data.md describes.")
    return Path(os.environ["FEWVOX_DATA"]).resolve()


def language_of(clip: Clip) -> str:
    return clip.utterance.name.split("/")[0]


def all_sets() -> list[str]:
    return sorted(path.name for path in (data_folder() / "sources").iterdir() if path.is_dir())


def pronouncer_of(name: str) -> Pronouncer:
    """For a folder of `sources`. It is false if the language has no pronunciations."""
    return Pronouncer.create(language=(ESPEAK | _ESPEAK_SETS).get(name), rules=RULES.get(name.split("-")[0]))


def is_held_out(name: str, speaker: str) -> bool:
    """Whether no network may learn from a speaker of this folder, so that settings can be chosen on them.

    speaker: as `load` names them.
    """
    some_speakers = name in ("en-commands", "fa-cv", "hsb-cv") and zlib.crc32(speaker.encode()) % 6 == 0
    return some_speakers or name in ("bn-words", "ha-words", "ur-words")


def load(languages: Iterable[str], folder: Path, executor: Executor) -> list[Clip]:
    """Clips named LANGUAGE/STEM. Those of a language with no pronunciations, or with an unknown word, have no words."""
    utterances, words = [], []
    for code in languages:
        pronouncer = pronouncer_of(code)
        for utterance in find_recordings(data_folder() / "sources" / code).utterances:
            name, speaker = f"{code}/{utterance.audio.stem}", f"{code}/{utterance.speaker}"
            utterances.append(replace(utterance, name=name, speaker=speaker))
            words.append(pronouncer.transcribe(utterance.text) if pronouncer and utterance.text else ())
    return _transcribed(utterances, words, folder, executor)


def prompts(code: str) -> Iterator[tuple[str, np.ndarray]]:
    """The texts and samples of Debian's asterisk-core-sounds-CODE and its -g722 package: mostly words said alone."""
    import av

    with gzip.open(f"/usr/share/doc/asterisk-core-sounds-{code}/core-sounds-{code}.txt.gz") as file:
        texts = dict(line.strip().partition(": ")[::2] for line in file.read().decode().splitlines())
    (folder,) = Path("/usr/share/asterisk/sounds").glob(f"{code}_*_*")
    for name, text in texts.items():
        if (folder / f"{name}.g722").is_file() and re.fullmatch(r"(?:[^\W\d]|[ ,.'!?]){2,70}", text):
            with av.open(folder / f"{name}.g722", format="g722") as container:
                yield text, np.concatenate([frame.to_ndarray()[0] for frame in container.decode()]) / 32768


def load_prompts(folder: Path, executor: Executor) -> list[Clip]:
    """The Italian and Russian prompts, which are under CC BY 3.0."""
    utterances, words = [], []
    for code in "it", "ru":
        pronouncer = Pronouncer.create(language=code)
        for text, samples in prompts(code):
            audio.write(path := folder / f"{code}-prompts" / f"{len(utterances)}.wav", samples, RATE_HZ)
            utterances.append(Utterance(f"{code}-prompts/{path.stem}", path, text, code))
            words.append(pronouncer.transcribe(text))
    return _transcribed(utterances, words, folder, executor)


def _transcribed(
    utterances: list[Utterance], words: list[tuple[Word, ...]], folder: Path, executor: Executor
) -> list[Clip]:
    clips = zip(analyse(utterances, folder, executor), words, strict=True)
    return [
        replace(c, words=said if all(w.pronunciations for w in said) else ())
        for c, said in clips
        if isinstance(c, Clip)
    ]


def balanced(clips: list[Clip], language_power: float) -> list[Clip]:
    """Weighted so that a language counts as its length to this power, and a speaker as the root of theirs."""
    by_speaker, by_language = Counter(clip.utterance.speaker for clip in clips), defaultdict(float)
    weights = np.array([by_speaker[clip.utterance.speaker] ** -0.5 for clip in clips])
    for clip, weight in zip(clips, weights, strict=True):
        by_language[language_of(clip)] += weight * clip.frames
    weights *= [by_language[language_of(clip)] ** (language_power - 1) for clip in clips]
    weights /= np.average(weights, weights=[clip.frames for clip in clips])
    return [replace(clip, weight=float(weight)) for clip, weight in zip(clips, weights, strict=True)]


def well_read(clips: list[Clip], mismatches: Iterable[float], share: float = 0.94) -> list[Clip]:
    """Each language's best-fitting clips, since some are misread."""
    mismatch, languages = np.fromiter(mismatches, float), np.array([language_of(clip) for clip in clips])
    bars = {code: np.quantile(np.minimum(mismatch[languages == code], 1e9), share) for code in set(languages)}
    return [clip for clip, value in zip(clips, mismatch, strict=True) if value <= bars[language_of(clip)]]
