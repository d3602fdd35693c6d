import sys
from itertools import islice

import numpy as np
import pytest

from fewvox.devices import duplex, microphone_rate, open_microphone, queued
from fewvox.errors import SetupError
from tests.fake_device import FakeDevice

RAMP = np.arange(1, 160_001, dtype=np.float32) / 2**18


def test_the_microphone_loses_nothing_to_a_short_stall(monkeypatch):
    device = FakeDevice(RAMP, rate=44100).install(monkeypatch)
    with open_microphone("0") as microphone:
        device.stall(0.4)
        heard = np.concatenate(list(islice(microphone, 100)))
    np.testing.assert_array_equal(heard, RAMP[:44100])
    assert (microphone.rate, microphone_rate(), microphone.dropouts, device.open_streams) == (44100, 44100, 0, 0)


def test_the_loop_plays_what_it_processes(monkeypatch):
    device = FakeDevice(RAMP).install(monkeypatch)
    *_, status = islice(duplex(lambda block: -block, 16000), 100)
    np.testing.assert_array_equal(np.trim_zeros(device.played), -RAMP[:16000])
    assert (status.seconds, status.dropouts, device.open_streams) == (1, 0, 0)


@pytest.mark.parametrize(("every", "seconds"), [(50, 0.3), (1, 0.012)], ids=["stalls", "always too slow"])
def test_delay_never_builds_up(monkeypatch, every, seconds):
    device = FakeDevice(RAMP).install(monkeypatch)
    for count, status in enumerate(islice(duplex(lambda block: block, 16000), 400), 1):  # noqa: B007
        device.stall(seconds * (count % every == 0))
    delays = [(start - samples[0] * 2**18) / 16000 for start, samples in device.writes if samples[0]]
    assert max(delays) < 0.1
    assert status.dropouts >= 7


def test_device_faults_are_explained(monkeypatch):
    device = FakeDevice(RAMP).install(monkeypatch)
    with pytest.raises(SetupError, match=r"(?s)Yeti.*0 Fake device"):
        next(duplex(abs, 16000, input_device="Yeti"))
    with pytest.raises(SetupError, match="sample rate"):
        next(duplex(abs, 8000))
    with pytest.raises(ValueError, match="reshape"):
        next(duplex(lambda block: block.reshape(7), 16000))
    device.unplugged = True
    with pytest.raises(SetupError, match="unavailable"):
        next(duplex(abs, 16000))
    assert device.open_streams == 0
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    with pytest.raises(SetupError, match=r"\[microphone\]"):
        microphone_rate()


def test_a_long_backlog_is_queued_here_and_not_asked_of_the_device(monkeypatch):
    device = FakeDevice(RAMP).install(monkeypatch)
    with open_microphone(backlog_seconds=5) as microphone, queued(microphone, 0.2) as blocks:
        heard = np.concatenate(list(islice(blocks, 300)))
    np.testing.assert_array_equal(heard, RAMP[:48000])
    assert (microphone.delay_seconds, device.open_streams) == (0.1, 0)
