"""Speech for fitting confidences and choosing settings, in random scenes whose noises and rooms no network has heard.

Most of it is held out of training: some speakers, three lists of words, and Debian's English and Spanish telephone
prompts. A few training sentences add accents and children.
"""

from dataclasses import dataclass

import numpy as np
import soxr

from fewvox import audio
from fewvox.dsp.filterbank import RATE_HZ
from fewvox.formats.corpus import read_corpus
from fewvox.text.pronunciation import Pronouncer
from recipes import sources
from recipes.scenes import Backgrounds, active_level, transmitted, trimmed

_HELD_OUT_SETS = ("bn-words", "ha-words", "ur-words", "en-commands", "fa-cv", "hsb-cv")
_TRAINING_SETS = {"en": 120, "en-children": 80, "de-emodb": 10, "it": 30, "rw": 30, "pl": 30}
_PROMPTS = {"en": "en-us", "es": "es-419"}


@dataclass(frozen=True, eq=False)
class Said:
    text: str
    samples: np.ndarray


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    pronouncer: Pronouncer
    speech: list[Said]


def languages() -> list[Language]:
    found, random = [], np.random.default_rng(0)
    for name in *_HELD_OUT_SETS, *_TRAINING_SETS:
        utterances = read_corpus(sources.data_folder() / "sources" / name).utterances
        if name in _TRAINING_SETS:
            utterances = utterances[:: len(utterances) // _TRAINING_SETS[name]]
        else:
            utterances = [u for u in utterances if sources.is_held_out(name, f"{name}/{u.speaker}")]
        found.append(
            _language(name, sources.pronouncer_of(name), [(u.text, audio.read(u.audio, RATE_HZ)) for u in utterances])
        )
    for code, voice in _PROMPTS.items():  # One speaker each, made to sound like several.
        speech = [
            (text, soxr.resample(x, RATE_HZ, RATE_HZ * random.uniform(0.92, 1.2))) for text, x in sources.prompts(code)
        ]
        found.append(_language(f"{code}-prompts", Pronouncer.create(language=voice), speech))
    return found


def _language(name: str, pronouncer: Pronouncer, speech: list[tuple[str, np.ndarray]]) -> Language:
    pronounced = ((pronouncer.transcribe(text.lower()), samples) for text, samples in speech)
    usable = ((words, samples) for words, samples in pronounced if words and all(w.pronunciations for w in words))
    return Language(name, pronouncer, [Said(" ".join(word.label for word in words), x) for words, x in usable])


def backgrounds() -> Backgrounds:
    """The other talkers speak languages that are not among the tuning speech."""
    folders = (sources.data_folder() / "sources" / code / "clips" for code in ("cs", "eu", "ka"))
    talk = (audio.read(path, RATE_HZ) for folder in folders for path in sorted(folder.iterdir())[::3])
    return Backgrounds(list(map(trimmed, talk)), "tuning")


def in_random_scene(
    samples: np.ndarray, scenery: Backgrounds, random: np.random.Generator, *, clean: bool
) -> np.ndarray:
    """A clean scene is the clip as it is, cut too tightly, or padded with a faint hiss. Some go down a phone line."""
    if random.random() < 0.2:
        first, last = np.flatnonzero(np.abs(samples) > np.abs(samples).max() * random.uniform(0.05, 0.25))[[0, -1]]
        samples = samples[first:last] if last - first > RATE_HZ // 6 else samples
    if not clean or random.random() < 0.5:
        samples = np.pad(samples, random.integers(RATE_HZ // 2, size=2))
        samples = samples + random.normal(0, active_level(samples) * 10 ** -random.uniform(2, 4), len(samples))
    if not clean:
        noise, talk = random.uniform(4, 16), random.uniform(8, 18)
        scenes = {"noise": noise}, {"talk": talk}, {"noise": noise, "room": True}, {"room": True}
        samples = scenery.staged(samples, random, **scenes[random.choice(4, p=[0.35, 0.3, 0.27, 0.08])])
    return transmitted(samples, random) if random.random() < 0.12 else samples.astype(np.float32)
