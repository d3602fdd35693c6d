"""A model that was trained with a source says when it hears someone else."""

import numpy as np
import pytest
import soundfile

from fewvox import store
from fewvox.errors import ModelError
from fewvox.voice.conversion import convert_voice
from fewvox.voice.model import VoiceModel
from fewvox.voice.stream import VoiceStream
from fewvox.voice.training import train_voice
from tests.fake_device import FakeDevice
from tests.speech import sentence
from tests.voice.test_commands import run

WOMAN, MAN = (np.concatenate([sentence(n, name)[0] for n in (11, 12, 13)]) for name in ("ljspeech", "john"))


@pytest.fixture(scope="module", params=[("auto", "adapted to it"), ("blr", "cannot adapt")])
def paired(request, tmp_path_factory):
    """The file of a model from the woman to the man, and what its note must say."""
    (method, remedy), path = request.param, tmp_path_factory.mktemp("paired") / "voice.fewvox"
    source, target = ([sentence(n, name)[0] for n in (1, 2, 3)] for name in ("ljspeech", "john"))
    train_voice(source, target, path, method=method, rate=16000)
    return path, remedy


def test_only_files_with_another_speaker_get_a_note(paired, tmp_path):
    recordings = {"same": WOMAN / 8, "other": MAN, "short": MAN[:32000], "both": np.r_[WOMAN, MAN]}
    paths = [tmp_path / f"{name}.wav" for name in recordings]
    for path, samples in zip(paths, recordings.values(), strict=True):
        soundfile.write(path, samples, 16000)
    outcomes = {o.name: o for o in convert_voice(paired[0], paths, tmp_path / "out").outcomes}
    same, *others = (outcomes[str(path)] for path in paths)
    assert (same.status, same.reason) == ("done", "")
    assert all(other.status == "done" and paired[1] in other.reason for other in others)


def test_arrays_and_live_sound_get_it_too(paired, tmp_path, monkeypatch, caplog):
    VoiceModel.load(paired[0]).convert(MAN[:32000], 16000)
    assert paired[1] in caplog.text
    FakeDevice(MAN[:80000], rate=16000).install(monkeypatch)
    assert run("live", paired[0], "--microphone").stderr.count(paired[1]) == 1


def test_a_model_with_no_source_expects_no_one(john):
    stream = VoiceStream(john, 16000)
    stream.push(WOMAN[:32000])
    stream.finish()
    assert stream.note == ""


def test_impossible_traits_are_refused(paired, tmp_path):
    with store.opened(paired[0]) as stored:
        arrays = stored.arrays | {"source_traits": 0 * stored.arrays["source_traits"]}
        store.save(tmp_path / "model", store.Stored("voice", stored.settings, arrays))
    with pytest.raises(ModelError, match="damaged"):
        VoiceModel.load(tmp_path / "model")
