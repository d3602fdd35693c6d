from collections import Counter
from importlib.resources import files

import numpy as np
import pytest

from fewvox import audio
from fewvox.errors import InputError
from fewvox.text.pronunciation import Pronouncer
from fewvox.voice.recording import read_prompts, record_take
from tests.fake_device import FakeDevice
from tests.speech import said

RATE = 16000


def room(speech, noise=1e-4, before=2, after=3):
    samples = np.pad(speech, (before * RATE, after * RATE))
    return np.clip(samples + np.random.default_rng(0).normal(0, noise, len(samples)), -1, 1)


def spoken(command):
    samples = said(command)
    return samples[slice(*np.flatnonzero(np.abs(samples) > 0.005)[[0, -1]])]


def tone(seconds, level=0.3):
    return level * np.sin(np.arange(int(seconds * RATE)) / 10)


def test_the_english_prompts_have_every_phone_four_times(tmp_path):
    prompts, english = read_prompts("english", tmp_path), Pronouncer.create(language="en-us")
    words = (word for prompt in prompts for word in english.transcribe(prompt.text))
    spoken = Counter(label for word in words for label in word.pronunciations[0].labels)
    wanted = "p b t d k ɡ f v θ ð s z ʃ ʒ h tʃ dʒ m n ŋ l ɹ w j iː ɪ ɛ æ ʌ ə ɚ ɜː ɑː ʊ uː eɪ aɪ ɔɪ aʊ oʊ"
    assert len(prompts) == 24
    assert {phone: spoken[phone] for phone in wanted.split() if spoken[phone] < 4} == {}


@pytest.mark.parametrize("offset", [0, 0.1])
def test_a_take_is_trimmed_past_a_key_click_and_spans_a_short_pause(monkeypatch, offset):
    speech = np.concatenate([spoken("call home"), np.zeros(RATE), spoken("good night")])
    heard = room(speech)
    heard[1600:2000] += tone(0.025)
    FakeDevice(heard + offset).install(monkeypatch)
    take = record_take()
    start = int(np.abs(heard + offset).argmax() - np.abs(take.samples).argmax())
    np.testing.assert_allclose(take.samples, heard[start : start + len(take.samples)] + offset, atol=1e-6)
    np.testing.assert_allclose([start / RATE, (len(take.samples) - len(speech)) / RATE], [1.7, 0.6], atol=0.12)
    assert take.warnings == ()


@pytest.mark.parametrize(
    ("gain", "noise", "fault"), [(1, 1e-3, ""), (4, 1e-3, "clipped"), (1, 0.02, "noisy"), (0.02, 1e-6, "quiet")]
)
def test_faults_in_speech_are_named(monkeypatch, gain, noise, fault):
    speech = audio.read(files("fewvox") / "samples/train/john/01.ogg", RATE)
    FakeDevice(room(gain * speech, noise, before=0)).install(monkeypatch)
    take = record_take()
    assert [fault in warning for warning in take.warnings] == [True] * bool(fault)
    assert len(take.samples) == pytest.approx(len(speech), abs=0.4 * RATE)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_silence_gives_no_take(monkeypatch, noise):
    FakeDevice(room(np.zeros(0), noise, after=9)).install(monkeypatch)
    take = record_take()
    assert len(take.samples) == 0
    assert "No speech" in take.warnings[0]


def test_endless_speech_is_cut_off(monkeypatch):
    FakeDevice(room(np.tile(np.append(spoken("call home"), np.zeros(RATE // 2)), 70))).install(monkeypatch)
    assert "cut off" in record_take().warnings[0]


def test_prompts_read_alike_however_they_are_saved(tmp_path):
    (tmp_path / "p.txt").write_text("\r\nCafe\u0301  noir \r\n\r\nThé\r\n", encoding="utf-16", newline="")
    assert [(p.text, p.path.name) for p in read_prompts(tmp_path / "p.txt", tmp_path)] == [
        ("Café noir", "0001.wav"),
        ("Thé", "0002.wav"),
    ]


@pytest.mark.parametrize("name", ["0002.txt", "0002.wav"])
def test_other_recordings_are_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("something else")
    with pytest.raises(InputError, match="new folder"):
        read_prompts("english", tmp_path)
