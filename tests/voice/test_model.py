import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fewvox import store
from fewvox.errors import ModelError
from fewvox.voice.model import VoiceModel
from fewvox.voice.stream import VoiceStream
from tests.vowels import HIGH, sentence

HERE = Path(__file__).parent


def rendered(model):
    """A quarter of a second as a file and live."""
    samples = sentence(9, **HIGH)[2000:6000]
    return np.stack((model.convert(samples, 16000), VoiceStream(model, 16000).push(samples)))


@pytest.mark.parametrize("name", ["format1", "format2", "format2-any-speaker", "format2-paired"])
def test_a_model_saved_in_any_format_still_sounds_the_same(name):
    """These files are never made again: they stand for those that users have saved.

    The last two are `auto` models whose networks were cut down to a few units, so they only buzz.
    """
    expected = np.load(HERE / f"{name}.npy")
    assert np.std(rendered(VoiceModel.load(HERE / f"{name}.fewvox")) - expected) < 0.01 * expected.std()


@pytest.mark.parametrize(("name", "paired"), [("format2-any-speaker", False), ("format2-paired", True)])
def test_a_saved_network_opens_whole(name, paired, tmp_path):
    model = VoiceModel.load(HERE / f"{name}.fewvox")
    assert (model.method, model.paired, model.speakers.source_traits is not None) == ("auto", paired, paired)
    model.save(tmp_path / "again")
    with store.opened(HERE / f"{name}.fewvox") as first, store.opened(tmp_path / "again") as second:
        assert first.settings.items() <= second.settings.items()
        for key, array in first.arrays.items():
            np.testing.assert_array_equal(second.arrays[key], array)


@pytest.fixture
def stored():
    with store.opened(HERE / "format1.fewvox") as stored:
        return stored


def test_every_array_is_checked_on_loading(stored, tmp_path):
    for name, array in stored.arrays.items():
        others = {key: value for key, value in stored.arrays.items() if key != name}
        for damaged in {}, {name: array * np.nan}, {name: array[..., :-1]}, {name: array[None]}:
            store.save(tmp_path / "model", replace(stored, arrays=others | damaged))
            with pytest.raises(ModelError, match="damaged"):
                VoiceModel.load(tmp_path / "model")


@pytest.mark.parametrize(
    "change",
    [
        {"method": "new"},
        {"file": None},
        {"source_seconds": "long"},
        {"live": {"spans": [[-16, -8], [-7, -3], [1, 9]], "temperature": 3}},
        {"live": {"spans": [[-(10**9), -8], [-7, -3], [1, 1]], "temperature": 3}},
        {"live": {"spans": [[-16, -8], [-7, -3], [1, 1]], "temperature": 0}},
    ],
)
def test_settings_are_checked_on_loading(stored, change, tmp_path):
    store.save(tmp_path / "model", replace(stored, settings=stored.settings | change))
    with pytest.raises(ModelError, match="damaged"):
        VoiceModel.load(tmp_path / "model")


def test_truncated_files_and_other_kinds_say_which(stored, tmp_path):
    (tmp_path / "short").write_bytes((HERE / "format1.fewvox").read_bytes()[:-100])
    store.save(tmp_path / "other", replace(stored, kind="speech"))
    for name, message in ("short", "truncated"), ("other", "a voice model is needed"):
        with pytest.raises(ModelError, match=message):
            VoiceModel.load(tmp_path / name)


def test_the_guides_examples_run(folders, monkeypatch):
    monkeypatch.chdir(folders[0].parent)
    examples = re.findall(r"```python\n(.*?)```", (HERE.parents[1] / "docs/voice.md").read_text(encoding="utf-8"), re.S)
    names = {}
    exec("\n".join(examples), names)
    assert len(names["live"]) == len(names["higher"]) == len(names["again"]) == len(names["samples"])
    assert names["mine"].strengths[0] in (1, 10, 100)
