import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from fewvox.cli.main import app
from fewvox.voice.stream import VoiceStream
from tests.fake_device import FakeDevice
from tests.vowels import HIGH, sentence


def run(*arguments):
    return CliRunner().invoke(app, ["voice", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def model(voice, tmp_path):
    voice.save(tmp_path / "saved.fewvox")
    return tmp_path / "saved.fewvox"


def test_train_convert_and_score(folders, tmp_path):
    source, target = folders
    trained = run("train", source, target, "-o", tmp_path / "model", "--components", 4, "--json", "--report")
    figures = json.loads(trained.stdout)
    assert (trained.exit_code, figures["pairs"]) == (0, 4)
    assert figures["held_out_distortion_after"] < figures["distortion_before"]
    assert "Converted" in (tmp_path / "model.html").read_text(encoding="utf-8")
    assert run("convert", tmp_path / "model", source, "-o", tmp_path / "out").exit_code == 0
    before, after = (json.loads(run("score", x, target, "--json").stdout) for x in (source, tmp_path / "out"))
    assert after["distortion"] < 0.65 * before["distortion"]


def test_one_folder_trains_a_model_for_anyone(folders, tmp_path):
    trained = run("train", folders[1] / "0.wav", "-o", tmp_path / "model", "--json", "--report")
    assert (trained.exit_code, json.loads(trained.stdout)["recordings"]) == (0, 1)
    assert run("convert", tmp_path / "model", folders[0], "-o", tmp_path / "out", "--speech").exit_code == 0
    assert run("train", *folders, folders[0], "-o", tmp_path / "model").exit_code == 2


def test_live_takes_singing_and_low_latency(john, tmp_path, monkeypatch):
    john.save(tmp_path / "john")
    samples = sentence(9, **HIGH, rate=48000)[:24000]
    device = FakeDevice(samples, rate=48000).install(monkeypatch)
    assert run("live", tmp_path / "john", "--microphone", "--singing", "--low-latency").exit_code == 0
    expected = VoiceStream(john, 48000, singing=True, low_latency=True).push(samples)
    np.testing.assert_array_equal(device.played[-24000:], expected)


def test_exit_statuses(model, folders, tmp_path):
    (folders[0] / "bad.wav").touch()
    some = run("convert", model, folders[0], "-o", tmp_path / "out")
    assert (some.exit_code, "bad.wav" in some.stderr, "4 done" in some.stderr) == (1, True, True)
    assert run("convert", model, folders[0] / "bad.wav", "-o", tmp_path / "out").exit_code == 2


def test_live_plays_the_stream_through_a_device(model, monkeypatch):
    samples = sentence(9, **HIGH, rate=48000)[:48000]
    device = FakeDevice(samples, rate=48000).install(monkeypatch)
    result = run("live", model, "--microphone", "--pitch", 2)
    np.testing.assert_array_equal(device.played[-48000:], VoiceStream(model, 48000, pitch=2).push(samples))
    assert (result.exit_code, device.open_streams) == (0, 0)
    assert "1 s, delay 99 ms, 0 dropouts" in result.stderr


def test_live_answers_a_pipe_before_it_closes(model, folders):
    pcm = soundfile.read(folders[0] / "0.wav", dtype="int16")[0][:8000]
    stream = VoiceStream(model, 16000)
    expected = np.rint(stream.push(pcm)[stream.delay_samples :] * 32768).astype("<i2").tobytes()
    command = [sys.executable, "-m", "fewvox", "voice", "live", model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(pcm.tobytes())
        process.stdin.flush()
        # Blocks of another size round the last bit differently.
        heard, wanted = (np.frombuffer(data, "<i2") for data in (process.stdout.read(len(expected)), expected))
        np.testing.assert_allclose(heard, wanted, atol=1)
        process.stdin.close()
        assert len(process.stdout.read()) == 2 * stream.delay_samples
    assert process.returncode == 0
