import os
import stat
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import fewvox
from fewvox import audio
from fewvox.codebooks import encodings, w2v_bert
from fewvox.codebooks.large import LargeCodebook
from fewvox.dsp.filterbank import KALDI, RATE_HZ, log_mel
from tests.speech import COMMANDS, RATE, SAMPLES, said, write

# Every tenth step of what `transformers` gives, from `recipes.encoder_graph`.
REFERENCE = np.load(Path(__file__).with_name("w2v_bert_reference.npz"))


def inputs():
    return w2v_bert.encoder_input(log_mel(audio.read(SAMPLES / "test" / "john" / "11.ogg", RATE_HZ), KALDI))


def test_the_input_is_that_of_transformers():
    np.testing.assert_allclose(inputs()[::10], REFERENCE["inputs"], atol=0.02)


@pytest.mark.usefixtures("data")  # Only where real speech is set up, since it downloads 1 GB.
@pytest.mark.parametrize(("layer", "least"), [(1, 0.999), (6, 0.995), (10, 0.99)])
def test_the_outputs_are_those_of_transformers(layer, least):
    ours, theirs = w2v_bert.load_encoder(None, 10).encode(inputs(), (layer,))[::10], REFERENCE[f"layer{layer}"]
    assert 1 - np.square(ours - theirs).sum() / np.square(theirs, dtype=float).sum() / 2 > least


@pytest.mark.usefixtures("data")
def test_large_recognizes_commands():
    grammar = fewvox.Grammar.from_words(COMMANDS, fewvox.Pronouncer.create(language="en-us"))
    recognizer = fewvox.Recognizer("large", grammar)
    assert [recognizer.recognize(said(command), RATE).text for command in COMMANDS[:4]] == COMMANDS[:4]


@pytest.mark.parametrize(
    ("name", "complaint"), [("model.safetensors", "is not the encoder"), ("other", "has no model.safetensors")]
)
def test_a_folder_with_the_wrong_encoder_is_refused(tmp_path, command, name, complaint):
    (tmp_path / name).write_bytes(b"something else")
    status, _, messages = command("recognize", SAMPLES / "commands", "--phones", "-m", "large", "--encoder", tmp_path)
    assert (status, complaint in messages) == (2, True)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Gives whether a call had to encode."""
    monkeypatch.setenv("FEWVOX_CACHE", str(tmp_path))

    def had_to_encode(name, number):
        calls = []
        found = encodings.cached(name, np.array([number]), lambda: calls.append(1) or np.full(1000, number, np.int8))
        assert found.tolist() == [number] * 1000
        return bool(calls)

    return had_to_encode


def test_speech_is_encoded_once_and_kept_private(cache, tmp_path):
    assert [cache("a", 1), cache("a", 1), cache("a", 2), cache("b", 1)] == [True, False, True, True]
    assert stat.S_IMODE((tmp_path / "encodings").stat().st_mode) == 0o700
    for path in (tmp_path / "encodings").iterdir():
        path.write_bytes(path.read_bytes()[:500])
    assert [cache("a", 1), cache("a", 1)] == [True, False]


def test_a_model_that_has_just_learned_to_transcribe_caches_nothing_when_it_recognizes(tmp_path, monkeypatch):
    def encode(inputs, layers):
        return np.resize(inputs, (len(inputs), w2v_bert.WIDTH * len(layers)))

    monkeypatch.setenv("FEWVOX_CACHE", str(tmp_path))
    monkeypatch.setattr(LargeCodebook, "_encoder", lambda _: SimpleNamespace(encode=encode))
    model = fewvox.adapt(write(tmp_path, "a", said("Lights on"), "on"), transcribe=True).model
    cached, grammar = (
        set((tmp_path / "encodings").iterdir()),
        fewvox.Grammar.from_words(["a"], fewvox.Pronouncer(ipa=True)),
    )
    fewvox.Recognizer(model, grammar).recognize(said("Call home"), RATE)
    assert cached
    assert set((tmp_path / "encodings").iterdir()) == cached


def test_a_full_cache_keeps_its_start_and_later_drops_what_is_old(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(encodings, "MAX_BYTES", 4500)
    assert all(cache("a", number) for number in range(6))
    assert [cache("a", number) for number in range(6)] == [False] * 4 + [True] * 2
    for path in (tmp_path / "encodings").iterdir():
        os.utime(path, (0, 0))
    monkeypatch.setattr(encodings, "_room", {})  # As in a later run.
    assert [cache("a", 5), cache("a", 5)] == [True, False]
    assert len(list((tmp_path / "encodings").iterdir())) == 2
