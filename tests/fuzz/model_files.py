"""Fuzzing saved models. A changed file gets a right checksum, so that the checks behind the checksum are reached."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

import fewvox
from fewvox import store
from fewvox.codebooks.network import Layer
from fewvox.language.acoustic.speller import Speller
from fewvox.language.transcription.transcriber import Transcriber
from fewvox.text.pronunciation.lexicon import parse_lexicon
from tests.fuzz.mutations import mutate_bytes, mutate_data
from tests.speech import RATE, said

STORED, VOICES = Path(__file__).parents[1] / "language/stored", Path(__file__).parents[1] / "voice"


@cache
def stored(path):
    with store.opened(path) as contents:
        return contents


@cache
def sound():
    return said("call home")[2000:8000]


@cache
def tiny(kind):
    """A speech model that has every optional part."""
    model = fewvox.SpeechModel.load(STORED / f"{kind}.fewvox")
    model = replace(model, calibration=fewvox.SpeechModel.load("classic").calibration)
    if kind == "compact":
        trunk = model.codebook.network.trunk
        weight = np.random.default_rng(0).normal(size=(len(trunk.layers[0].bias), 4)).astype("f")
        model = replace(model, speller=Speller(trunk, Layer(weight, np.zeros(4, "f")), ("", " ", "a", "b"), {"ab": 2}))
    return model


@cache
def commands():
    pronouncer = fewvox.Pronouncer(parse_lexicon("call\tk ɔ l\nhome\th oʊ m\n1\tw ʌ n\n2\tt uː\n"))
    return fewvox.Grammar.from_jsgf("public <s> = call {a=1} (home | 1..2 | <WILDCARD>) {who=};", pronouncer)


def damaged(contents, rng, folder):
    path, (settings, arrays) = folder / "model", (contents.settings, contents.arrays)
    for _ in range(rng.choice([1, 1, 1, 2])):
        if rng.random() < 0.5:
            settings = mutate_data(settings, rng)
        else:
            name = rng.choice(sorted(arrays))
            arrays = {**arrays, name: mutate_data(arrays[name], rng)}
    try:
        store.save(path, store.Stored(contents.kind, settings, arrays))
    except UnicodeEncodeError:
        store.save(path, contents)
    if rng.random() < 0.05:
        data = path.read_bytes()
        path.write_bytes(mutate_bytes(data[:400], rng) + data[400:])
    fewvox.info(path)
    return path


def recognize(model, grammar, speaker=None):
    recognizer = fewvox.Recognizer(model, grammar, reject=False)
    assert 0 <= recognizer.recognize(sound(), RATE, speaker=speaker).confidence <= 1
    list(recognizer.stream(RATE, speaker=speaker).listen([sound()]))


def speech(rng, folder):
    contents = tiny(rng.choice(["gaussian", "compact", "compact"])).to_stored()
    model = fewvox.SpeechModel.load(damaged(contents, rng, folder))
    recognize(model, rng.choice([commands, commands, partial(fewvox.Grammar.phones, model)])())
    if model.speller:
        transcriber = Transcriber(model)
        assert all(0 <= word.confidence <= 1.001 for word in transcriber.words(transcriber.front_end.frames(sound())))


def grammar(rng, folder):
    commands().save(folder / "good")
    with store.opened(rng.choice([folder / "good", STORED / "grammar.fewvox"])) as contents:
        path = damaged(contents, rng, folder)
    recognize(tiny("gaussian"), fewvox.Grammar.load(path))


def speaker(rng, folder):
    normalisation = fewvox.Normalisation.load(damaged(stored(STORED / "speaker.fewvox"), rng, folder))
    recognize(tiny(rng.choice(["gaussian", "compact"])), commands(), normalisation)


def voice(rng, folder):
    model = fewvox.VoiceModel.load(damaged(stored(rng.choice(sorted(VOICES.glob("*.fewvox")))), rng, folder))
    converted = model.convert(sound(), RATE) if rng.random() < 0.5 else fewvox.VoiceStream(model, RATE).push(sound())
    assert np.isfinite(converted).all()


def any_model(rng, folder):
    rng.choice([speech, speech, speech, grammar, speaker, voice, voice])(rng, folder)


TARGETS = {"models": any_model}
