from pathlib import Path

import numpy as np
import pytest
from scipy.special import erf

from fewvox.codebooks import whisper
from tests.speech import SAMPLES

OLD_LARGE = Path(__file__).parents[1] / "language" / "stored" / "large.fewvox"


def test_gelu_matches_its_definition():
    values = np.linspace(-30, 30, 601, dtype=np.float32)[None]
    expected = (values + 0.5) * (1 + erf((values + 0.5) / np.sqrt(2))) / 2
    whisper._add_gelu(values, np.full(601, 0.5, np.float32))
    np.testing.assert_allclose(values, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "complaint"), [("model.safetensors", "SHA-256"), ("other", "has no model.safetensors")]
)
def test_a_folder_with_the_wrong_encoder_is_refused(tmp_path, command, name, complaint):
    (tmp_path / name).write_bytes(b"something else")
    status, _, messages = command(
        "recognize", SAMPLES / "commands", "--phones", "--model", OLD_LARGE, "--encoder", tmp_path
    )
    assert (status, complaint in messages) == (2, True)
