import huggingface_hub
import numpy as np
import pytest
from scipy.special import erf

import fewvox
from fewvox.codebooks import whisper
from tests.speech import COMMANDS, RATE, SAMPLES, said


def test_gelu_matches_its_definition():
    values = np.linspace(-30, 30, 601, dtype=np.float32)[None]
    expected = (values + 0.5) * (1 + erf((values + 0.5) / np.sqrt(2))) / 2
    whisper._add_gelu(values, np.full(601, 0.5, np.float32))
    np.testing.assert_allclose(values, expected, atol=1e-5)


def test_offline_it_says_what_to_do(monkeypatch):
    def refuse(*arguments):
        raise huggingface_hub.errors.LocalEntryNotFoundError("no connection")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *arguments: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(fewvox.SetupError, match="`encoder=`"):
        whisper.locate(None)


@pytest.mark.parametrize(
    ("name", "complaint"), [("model.safetensors", "SHA-256"), ("other", "has no model.safetensors")]
)
def test_a_folder_with_the_wrong_encoder_is_refused(tmp_path, command, name, complaint):
    (tmp_path / name).write_bytes(b"something else")
    status, _, messages = command(
        "recognize", SAMPLES / "commands", "--phones", "--model", "large", "--encoder", tmp_path
    )
    assert (status, complaint in messages) == (2, True)


@pytest.mark.usefixtures("data")  # Only where real speech is set up, since it downloads 1 GB.
def test_large_recognizes_with_an_encoder_from_a_folder():
    model = fewvox.SpeechModel.load("large", encoder=whisper.locate(None).parent)
    recognizer = fewvox.Recognizer(
        model, fewvox.Grammar.from_words(COMMANDS, fewvox.Pronouncer.create(language="en-us"))
    )
    assert [recognizer.recognize(said(command), RATE).text for command in COMMANDS[:4]] == COMMANDS[:4]
