import numpy as np
import pytest
from scipy.signal import lfilter

from fewvox.dsp.formants import SEGMENT_SECONDS, burg, formants
from tests.vowels import natural_vowel


def test_burg_finds_the_filter_of_an_autoregressive_process():
    truth = np.poly([0.9j, -0.9j, 0.5 + 0.6j, 0.5 - 0.6j]).real
    frames = lfilter([1], truth, np.random.default_rng(0).standard_normal((2, 20000)))
    np.testing.assert_allclose(burg(frames, 4), [truth, truth], atol=0.02)


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100])
@pytest.mark.parametrize("truth", [(730, 1090, 2440), (270, 2290, 3010), (530, 1840, 2480)])
def test_a_synthetic_vowel_has_its_formants_at_any_rate_level_and_offset(truth, rate):
    segment = natural_vowel(100, truth, 1.0, rate)[rate // 10 :][: round(SEGMENT_SECONDS * rate)]
    found = formants(np.array([segment, 1e-3 * segment + 0.01]), rate, 5000)
    np.testing.assert_allclose(found[:, :3], [truth, truth], rtol=0.03, atol=20)
    np.testing.assert_allclose(found[:, 3:], 100, atol=80)


def test_silence_has_none():
    assert np.isnan(formants(np.zeros((1, 1280)), 16000, 5500)).all()
