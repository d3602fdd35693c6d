"""Enrolment by voice: recordings of a word stand in for its spelling.

Each recording is decoded to phones, and each string of phones becomes one pronunciation.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from numpy.typing import ArrayLike

from fewvox import audio
from fewvox.dsp.filterbank import RATE_HZ
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.language.acoustic.model import DEFAULT, ModelLike, as_model
from fewvox.language.recognition.grammar import Grammar
from fewvox.language.recognition.recognizer import Recognizer
from fewvox.text.limits import MAX_VARIANTS, check_limit
from fewvox.text.pronunciation import Pronouncer, Pronunciation
from fewvox.text.pronunciation.words import ranked
from fewvox.text.tokens import word_keys

Example: TypeAlias = PathLike | tuple[ArrayLike, float]
"""A recording of one word or phrase: a file, or samples with their rate."""
Examples: TypeAlias = PathLike | Mapping[str, Sequence[Example]]
"""Each word with its recordings; or a folder that has, for each word, a folder of that name with its recordings."""

MAX_EXAMPLE_SECONDS = 30
# Recordings of one word differ in length by less than this factor, unless one holds something else as well.
_WIDEST_RATIO = 2.5


def enrol(examples: Examples, model: ModelLike = DEFAULT, pronouncer: Pronouncer | None = None) -> Pronouncer:
    """A pronouncer that says these words as they were recorded, and any others as `pronouncer` or the model does."""
    loaded, variants = as_model(model), defaultdict[str, list[Pronunciation]](list)
    others = loaded.pronouncer if pronouncer is None else pronouncer
    recognizer = Recognizer(loaded.for_language(others.espeak_language), Grammar.phones(loaded))
    for word, recordings in recordings_by_word(examples).items():
        if not (key := " ".join(word_keys(word))) or not recordings:
            raise InputError(f"Cannot enrol '{word}': it needs a name with a letter or digit in it, and recordings.")
        check_limit(len(variants[key]) + len(recordings), MAX_VARIANTS, "recordings", f"'{word}'")
        names = [f"Recording {n} of '{word}'" if isinstance(r, tuple) else str(r) for n, r in enumerate(recordings, 1)]
        heard = [_decode(recognizer, recording, name) for recording, name in zip(recordings, names, strict=True)]
        shortest = min(seconds for _, seconds in heard)
        for name, (phones, seconds) in zip(names, heard, strict=True):
            if seconds > max(_WIDEST_RATIO * shortest, 1.0):
                raise InputError(
                    f"{name} has {seconds:.1f} s of speech, and another recording of '{word}' only {shortest:.1f} s. "
                    "Each must hold the word once, and nothing else."
                )
            variants[key].append(Pronunciation(phones, phones, 0.0))
    enrolled = Pronouncer({key: ranked(found) for key, found in variants.items()})
    return enrolled.over(others)


def recordings_by_word(examples: Examples) -> dict[str, list[Example]]:
    if isinstance(examples, Mapping):
        return {word: [some] if isinstance(some, str | os.PathLike) else list(some) for word, some in examples.items()}
    by_word = defaultdict[str, list[Example]](list)
    for path, _ in audio.find_audio(examples):
        if len(parts := path.relative_to(examples).parts) < 2:
            layout = Path(examples, "WORD", "1.wav")
            raise InputError(f"Cannot enrol from {path}. Give each word a folder of recordings, as in {layout}.")
        by_word[parts[0]].append(path)
    return by_word


def files_to_enrol(examples: Examples | None) -> list[PathLike]:
    by_word = {} if examples is None else recordings_by_word(examples)
    return [each for recordings in by_word.values() for each in recordings if not isinstance(each, tuple)]


def note_unused(examples: Examples, grammars: Iterable[Grammar]) -> None:
    used = {" ".join(word_keys(word.label)) for grammar in grammars for word in grammar.words}
    if unused := [word for word in recordings_by_word(examples) if " ".join(word_keys(word)) not in used]:
        logging.getLogger("fewvox").warning(
            "note: these were enrolled, but nothing listens for them (in JSGF, put a phrase in double quotes): %s",
            ", ".join(unused),
        )


def _decode(recognizer: Recognizer, example: Example, name: str) -> tuple[tuple[str, ...], float]:
    """The phones of a recording, and the seconds that they span."""
    if isinstance(example, tuple):
        samples = audio.from_array(*example, RATE_HZ)
    else:
        samples = audio.read(example, RATE_HZ, end=MAX_EXAMPLE_SECONDS + 1)
    check_limit(len(samples) // RATE_HZ, MAX_EXAMPLE_SECONDS, "seconds for a recording of one word", name)
    if not (phones := recognizer.recognize(samples, RATE_HZ).words):
        raise InputError(f"{name} holds no speech. Record it again, nearer the microphone.")
    return tuple(phone.label for phone in phones), phones[-1].end - phones[0].start
