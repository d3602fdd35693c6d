import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import fewvox
from fewvox import store
from fewvox.errors import ModelError

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def path(tmp_path):
    arrays = {"turned": MATRIX.T, "nan": np.array([np.nan]), "wide": np.array([2**32 + 1]), "big": np.array([1e300])}
    store.save(tmp_path / "model", store.Stored("voice", {"name": "é"}, arrays))
    return tmp_path / "model"


def test_a_model_round_trips_even_if_its_arrays_are_not_contiguous(path):
    with store.opened(path, "voice") as stored:
        assert stored.settings == {"name": "é"}
        assert np.array_equal(stored.array("turned", (3, None), np.float32, (0, 5)), MATRIX.T)


@pytest.mark.parametrize(
    "request_",
    [
        ("turned", (2, 3), np.float32),
        ("turned", (None,), np.float32),
        ("turned", (3, 2), np.int32),
        ("turned", (3, 2), np.float32, (0, 4)),
        ("wide", (1,), np.int32, (0, 4)),
        ("nan", (1,), np.float64),
        ("big", (1,), np.float32),
        ("absent", (1,), np.float32),
    ],
)
def test_a_wrong_array_is_damage(path, request_):
    with pytest.raises(ModelError, match="damaged"), store.opened(path) as stored:
        stored.array(*request_)


def refusal(path, kind=None):
    with pytest.raises(ModelError) as caught, store.opened(path, kind):
        pass
    return str(caught.value)


def test_each_unusable_file_says_which_it_is(path, monkeypatch):
    assert "is a voice model" in refusal(path, "speech")
    assert "no model file" in refusal(path.with_name("other"))
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", 0)
        assert "newer" in refusal(path)
    path.write_bytes(path.read_bytes()[:-4])
    assert "truncated" in refusal(path)
    safetensors.numpy.save_file({"a": MATRIX}, path)
    assert "not a fewvox model" in refusal(path)


def test_any_zeroed_or_flipped_byte_is_noticed(path):
    good = path.read_bytes()
    for at, byte in enumerate(good):
        for changed in {0, byte ^ 1, byte ^ 3, byte ^ 0x80} - {byte}:  # ^ 3 turns version 2 into 1.
            path.write_bytes(good[:at] + bytes([changed]) + good[at + 1 :])
            assert str(path) in refusal(path)


@pytest.mark.parametrize("name", ["voice/format1.fewvox", "language/stored/gaussian.fewvox"])
def test_zeroed_weights_are_noticed_in_format_1(name, tmp_path):
    path = Path(shutil.copy(Path(__file__).parent / name, tmp_path))
    good, arrays = path.read_bytes(), safetensors.numpy.load_file(path)
    weights = arrays.get("file.coefficients", arrays.get("states.log_weights"))
    at = good.index(weights.tobytes()) + weights.nbytes // 3
    path.write_bytes(good[:at] + bytes(64) + good[at + 64 :])
    with pytest.raises(ModelError, match="zeroed"):
        fewvox.info(path)


def test_settings_that_are_too_long_for_the_header_round_trip(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_MAX_HEADER_SETTINGS_BYTES", 1000)
    store.save(tmp_path / "model", store.Stored("voice", {"name": "é" * 1000}, {"a": MATRIX}))
    assert int.from_bytes((tmp_path / "model").read_bytes()[:8], "little") < 1000
    with store.opened(tmp_path / "model") as stored:
        assert (stored.settings, list(stored.arrays)) == ({"name": "é" * 1000}, ["a"])
