import numpy as np
import pytest
import soundfile
from scipy.signal import butter, freqz, sosfilt

from fewvox.dsp.analysis import Analyzer, Frames, analyze
from fewvox.dsp.cepstrum import DECIBELS, cosines, loudness, warped, warping_matrix
from fewvox.dsp.filters import Cascade, butterworth
from tests.vowels import FORMANTS, LOW, denominator, in_blocks, pulses, sentence, vowel

NOISE = np.random.default_rng(0).standard_normal(96000).astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 48000])
@pytest.mark.parametrize("pitch_hz", [60, 70, 133, 350, 600])
def test_pitch_is_found_with_no_range_given(pitch_hz, rate):
    np.testing.assert_allclose(analyze(vowel(pitch_hz, rate), rate).pitch_hz[10:-10], pitch_hz, rtol=0.01)


def test_pitch_follows_a_glide_through_noise_with_no_fundamental():
    truth = np.geomspace(90, 280, 16000)
    samples = sosfilt(butter(6, 300, "high", fs=16000, output="sos"), pulses(truth, 16000)) + 0.1 * NOISE[:16000]
    np.testing.assert_allclose(analyze(samples, 16000).pitch_hz[10:190], truth[800:15200:80], rtol=0.02)


def test_noise_and_silence_are_unvoiced():
    assert (analyze(NOISE, 16000).pitch_hz > 0).mean() < 0.02
    assert not analyze(np.zeros(8000), 16000).pitch_hz.any()


def test_the_envelope_is_the_filter_that_made_the_sound():
    hertz = np.arange(200.0, 3500, 50)
    truth = np.log(abs(freqz(1, denominator(FORMANTS[0], 16000), hertz, fs=16000)[1]))
    found = analyze(vowel(100), 16000).cepstra[20:-20].mean(0) @ cosines(hertz)
    assert 8.686 * np.std(found - truth) < 1


@pytest.mark.parametrize("rate", [16000, 48000])
def test_loudness_is_the_level_below_8_khz(rate):
    level = loudness(analyze(0.1 * NOISE, rate).cepstra[10:-10]).mean()
    assert level == pytest.approx(np.log(0.1 * np.sqrt(16000 / rate)), abs=0.15)


def test_aperiodicity_rises_with_noise():
    clean = pulses(np.full(16000, 150.0), 16000)
    found = [np.median(analyze(clean + level * NOISE[:16000], 16000).aperiodicity) for level in (0, 0.4, 0.8)]
    assert found[0] < 0.05 < found[1] < found[2] - 0.1


def test_level_and_offset_change_only_c0():
    samples = sentence(0, **LOW)
    clean, changed = analyze(samples, 16000), analyze(samples / 32 + 0.01, 16000)
    np.testing.assert_allclose(changed.pitch_hz, clean.pitch_hz, rtol=1e-3)
    np.testing.assert_allclose(changed.cepstra[:, 1:], clean.cepstra[:, 1:], atol=0.02)
    np.testing.assert_allclose(changed.cepstra[:, 0], clean.cepstra[:, 0] - np.log(32), atol=0.02)


@pytest.mark.parametrize("rate", [16000, 44100])
def test_any_blocks_give_the_same_frames(rate):
    samples = sentence(1, **LOW, rate=rate)[: rate // 2]
    whole = Analyzer(rate).push(samples)
    for size in 7, 441:
        for name, values in vars(Frames.join(*in_blocks(Analyzer(rate).push, samples, size))).items():
            np.testing.assert_array_equal(values, getattr(whole, name))


def test_warping_cepstra_warps_the_spectrum():
    cepstra, hertz = np.r_[0.3, 1.0, -0.5, 0.2, np.zeros(44)], np.arange(0.0, 7000, 100)
    expected = np.cos(np.outer(warped(hertz, (0.42 + 0.1) / (1 + 0.042)), np.arange(48))) @ cepstra
    np.testing.assert_allclose(cepstra @ warping_matrix(0.1) @ cosines(hertz), expected, atol=1e-9)


def test_filters_match_scipy():
    cascade = Cascade(butterworth(60, 16000, high_pass=True), butterworth(1100, 16000))
    sections = np.vstack([butter(2, hz, kind, fs=16000, output="sos") for hz, kind in ((60, "high"), (1100, "low"))])
    np.testing.assert_allclose(np.concatenate(in_blocks(cascade.push, NOISE, 999)), sosfilt(sections, NOISE), atol=1e-5)


@pytest.mark.filterwarnings("ignore:pkg_resources")
@pytest.mark.parametrize("speaker", ["tf2", "sm2"])
def test_real_speech_agrees_with_world(data, speaker):
    pyworld = pytest.importorskip("pyworld")
    samples, rate = soundfile.read(min((data / "voices" / speaker / "test").iterdir()))
    pitch_hz, times = pyworld.dio(samples, rate)
    pitch_hz = pyworld.stonemask(samples, pitch_hz, times, rate)
    frames = analyze(samples, rate)[: len(times)]
    both = (pitch_hz > 0) & (frames.pitch_hz > 0)
    assert both.sum() > 0.85 * (pitch_hz > 0).sum()
    assert (abs(np.log(frames.pitch_hz[both] / pitch_hz[both])) < 0.05).mean() > 0.93
    # Mel-cepstra by their definition: the cosine series of the log amplitude along an all-pass filter's phase.
    warped = (np.arange(512) + 0.5) * np.pi / 512
    linear = warped - 2 * np.arctan2(0.42 * np.sin(warped), 1 + 0.42 * np.cos(warped))
    envelopes = np.log(pyworld.cheaptrick(samples, pitch_hz, times, rate))
    levels = np.array([np.interp(linear, np.linspace(0, np.pi, len(row)), row) for row in envelopes])
    cepstra = levels @ np.cos(np.outer(warped, np.arange(25))) / 512
    assert DECIBELS * np.linalg.norm(cepstra[both, 1:] - frames.cepstra[both, 1:25], axis=1).mean() < 1.8


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_hum_before_the_speech_does_not_pull_its_pitch_down(mains_hz):
    speech = np.pad(sentence(0, pitch_hz=200, scale=1.1), (32000, 0))
    hum = 2e-4 * np.sin(2 * np.pi * mains_hz * np.arange(len(speech)) / 16000).astype(np.float32)
    clean, heard = (analyze(samples, 16000).pitch_hz[420:] for samples in (speech, speech + hum))
    both = (clean > 0) & (heard > 0)
    assert both.sum() > 0.95 * (clean > 0).sum()
    assert np.mean(abs(heard[both] / clean[both] - 1) < 0.02) > 0.98
