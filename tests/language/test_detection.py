import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewvox
from tests.speech import RATE, hiss, melody, said, sentence


def spans(intervals):
    return [(interval.start, interval.end) for interval in intervals]


def test_the_endpointer_bridges_short_pauses_drops_clicks_and_cuts_endless_speech():
    runs = [(0, 10), (1, 20), (0, 29), (1, 5), (0, 30), (1, 3), (0, 40), (1, 130)]
    endpointer = fewvox.Endpointer(pause_seconds=0.3, longest_seconds=1)
    ended = endpointer.push(np.repeat(*np.transpose(runs)) * 0.9)
    assert spans(ended) == [(0.1, 0.64), (1.37, 2.37)]
    assert (endpointer.speaking, spans(endpointer.finish()), endpointer.speaking) == (True, [(2.37, 2.67)], False)
    assert ended[0].confidence == pytest.approx(0.9)


@given(st.lists(st.sampled_from([0.0, 1.0]), max_size=200), st.integers(1, 50))
def test_endpoints_do_not_depend_on_the_blocks(probabilities, block):
    whole, cut = (fewvox.Endpointer(0.03, 0.02, 0.5) for _ in range(2))
    found = [each for at in range(0, len(probabilities), block) for each in cut.push(probabilities[at : at + block])]
    assert found + cut.finish() == whole.push(probabilities) + whole.finish()


@pytest.mark.parametrize("kind", ["hiss", "music", "talk"])
def test_the_detector_finds_the_near_talker(kind):
    command = said("play some music")
    first, last = np.flatnonzero(np.abs(command) > 0.03)[[0, -1]] / RATE + 2
    near, talk = np.pad(command, 2 * RATE), np.tile(sentence(11, "ljspeech")[0], 3)
    behind = {"hiss": hiss(7), "music": melody(7), "talk": talk / 3}[kind][: len(near)]
    down = 0.3 * command.std() / behind.std() / (3 if kind == "talk" else 1)
    found = fewvox.SpeechDetector().utterances(near + down * behind, RATE)
    np.testing.assert_allclose(spans(found), [(first, last)], atol=0.2)


@pytest.mark.parametrize("samples", [np.zeros(RATE), hiss(2, 0.2), melody(3)], ids=["zeros", "hiss", "music"])
def test_the_detector_hears_no_speech_in_other_sound(samples):
    detector = fewvox.SpeechDetector()
    assert (len(detector.probabilities(samples, RATE)), detector.utterances(samples, RATE)) == (len(samples) // 160, [])


def test_a_model_that_was_adapted_on_clean_speech_still_knows_distant_talk(english):
    near, talk = said("play some music"), sentence(11, "ljspeech")[0]
    samples = np.append(near, talk * near.std() / talk.std() / 8)
    assert fewvox.SpeechDetector(english).probabilities(samples, RATE)[len(near) // 160 :].mean() < 0.15
    assert fewvox.SpeechDetector(english, near_only=False).probabilities(samples, RATE)[len(near) // 160 :].mean() > 0.4
