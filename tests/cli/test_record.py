import numpy as np
import soxr
from typer.testing import CliRunner

from fewvox import audio
from fewvox.cli.record import app
from fewvox.formats.corpus import read_corpus
from tests.fake_device import FakeDevice
from tests.speech import said


def spoken(level):
    samples = soxr.resample(said("call home"), 16000, 44100)
    return np.pad(np.clip(level * samples / samples.max(), -1, 1), (44100, 11 * 44100))


def test_retake_skip_and_resume_make_a_corpus(tmp_path, monkeypatch):
    (tmp_path / "prompts.txt").write_text("One [b].\nTwo.\nThree.\n")
    FakeDevice(*map(spoken, (2, 0.1, 0, 0.3, 0.2)), rate=44100).install(monkeypatch)
    arguments = [str(tmp_path / "prompts.txt"), "-o", str(tmp_path / "me")]

    first = CliRunner().invoke(app, arguments, input="\nr\n\nwhat\ns\n\n\nq\n")
    assert first.exit_code == 1
    assert all(text in first.stderr for text in ("[1/3]  One [b].", "clipped", "No speech", "2 of 3"))
    second = CliRunner().invoke(app, arguments, input="\n\n")
    assert second.exit_code == 0
    assert "One" not in second.stderr

    utterances = read_corpus(tmp_path / "me").utterances
    found = [(u.text, round(float(audio.read(u.audio, None).max()), 2)) for u in utterances]
    assert found == [("One [b].", 0.1), ("Two.", 0.2), ("Three.", 0.3)]
    assert audio.probe(utterances[0].audio).rate == 44100


def test_ctrl_c_during_a_take_leaves_nothing(tmp_path, monkeypatch):
    device = FakeDevice(np.zeros(800)).install(monkeypatch)
    assert CliRunner().invoke(app, ["english", "-o", str(tmp_path)], input="\n").exit_code == 2
    assert (list(tmp_path.iterdir()), device.open_streams) == ([], 0)
