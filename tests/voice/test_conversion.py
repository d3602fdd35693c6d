from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt

from fewvox import progress
from fewvox.dsp.analysis import analyze
from fewvox.errors import InputError
from fewvox.parallel import one_blas_thread
from fewvox.voice.conversion import convert_voice
from fewvox.voice.converter import Delivery
from fewvox.voice.features import describe
from fewvox.voice.scoring import score_voice
from fewvox.voice.training import train_voice
from tests.vowels import HIGH, sentence, vowel

SPEECH = sentence(9, **HIGH)


def median_pitch(samples, rate=16000):
    pitch_hz = analyze(samples, rate).pitch_hz
    return np.median(pitch_hz[pitch_hz > 0])


def above_8_khz(samples, rate):
    return sosfilt(butter(10, 9000, "high", fs=rate, output="sos"), samples)


def test_folders_keep_their_shape_and_bad_files_are_named(voice, tmp_path):
    for name, rate in ("a/x.flac", 8000), ("b/x.WAV", 44100), ("é y.z.wav", 96000):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "in" / name, soxr.resample(SPEECH, 16000, rate)[: rate + 7], rate)
    (tmp_path / "in/empty.wav").touch()
    soundfile.write(tmp_path / "in/late-nan.wav", np.r_[np.tile(SPEECH, 6), np.nan], 16000, "FLOAT")
    result = convert_voice(voice, tmp_path / "in", tmp_path / "out")
    assert {Path(o.name).name for o in result.outcomes if o.status == "failed"} == {"empty.wav", "late-nan.wav"}
    assert {path for path in (tmp_path / "out").rglob("*") if path.is_file()} == set(result.files)
    for name, rate in ("a/x", 8000), ("b/x", 44100), ("é y.z", 96000):
        with soundfile.SoundFile(tmp_path / "out" / f"{name}.wav") as file:
            assert (file.samplerate, file.frames) == (rate, rate + 7)
            assert "converted" in file.comment


def test_files_and_arrays_convert_alike_on_any_number_of_threads(either, tmp_path):
    samples = np.tile(SPEECH, 12)
    soundfile.write(tmp_path / "in.wav", samples, 16000, "FLOAT")
    for jobs in 1, 2:
        (path,) = convert_voice(either, tmp_path / "in.wav", tmp_path / f"{jobs}.wav", jobs=jobs).files
        np.testing.assert_array_equal(
            soundfile.read(path, dtype="int16")[0], np.rint(either.convert(samples, 16000) * 32768)
        )


def test_inputs_are_never_overwritten(voice, folders):
    before = (folders[0] / "0.wav").read_bytes()
    with pytest.raises(InputError, match="one of the inputs"):
        convert_voice(voice, folders[0], folders[0])
    assert (folders[0] / "0.wav").read_bytes() == before


def test_ctrl_c_leaves_no_file(voice, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    soundfile.write(tmp_path / "long.wav", np.tile(SPEECH, 100), 16000)
    with progress.watch(interrupt), pytest.raises(KeyboardInterrupt):
        convert_voice(voice, tmp_path / "long.wav", tmp_path / "out.wav")
    assert [path.name for path in tmp_path.iterdir()] == ["long.wav"]


@pytest.mark.parametrize("semitones", [-5, 12])
def test_pitch_shifts_by_semitones(voice, semitones):
    plain, shifted = (median_pitch(voice.convert(vowel(210), 16000, pitch=pitch)) for pitch in (0, semitones))
    assert shifted / plain == pytest.approx(2 ** (semitones / 12), rel=0.01)
    with pytest.raises(InputError, match="semitones"):
        voice.convert(SPEECH, 16000, pitch=float("nan"))


@pytest.mark.parametrize("rate", [44100, 48000])
def test_the_upper_band_keeps_its_level_and_takes_the_new_pitch(voice, rate):
    samples = sentence(9, **HIGH, rate=rate)
    converted = voice.convert(samples, rate)
    assert 0.5 < above_8_khz(converted, rate).std() / above_8_khz(samples, rate).std() < 2
    steady = voice.convert(
        vowel(210, rate) + np.float32(0.002) * (np.arange(int(0.6 * rate)) % (rate // 210) == 0), rate
    )
    beats = abs(np.fft.rfft(above_8_khz(steady, rate)[rate // 10 : rate // 2] ** 2, rate))
    assert 60 + beats[60:160].argmax() == pytest.approx(median_pitch(steady, rate), abs=3)
    assert beats[60:160].max() > 0.2 * beats[0]


def test_real_full_band_speech_keeps_its_bandwidth(data):
    path = Path("/usr/share/sounds/alsa/Front_Center.wav")
    if not path.exists():
        pytest.skip("needs the 48 kHz speech in Debian's alsa-utils")
    model = train_voice(*(sorted((data / "voices" / name / "train").iterdir())[:4] for name in ("sf2", "sm2"))).model
    samples, rate = soundfile.read(path)
    converted = model.convert(samples / abs(samples).max(), rate)
    assert len(converted) == len(samples)
    assert abs(converted).max() < 0.99
    shares = [above_8_khz(x, rate).std() / x.std() for x in (samples, converted)]
    assert 0.25 < shares[1] / shares[0] < 4
    narrow = model.convert(soxr.resample(samples, rate, 16000), 16000)
    assert score_voice(soxr.resample(converted, rate, 16000), narrow, rate=16000).distortion < 2.5


def test_quiet_offset_and_one_sided_recordings_convert_as_the_clean_one(voice):
    clean = voice.convert(SPEECH, 16000)
    for samples, gain in (SPEECH / 32, 32), (SPEECH + 0.2, 1), (np.column_stack((0 * SPEECH, SPEECH)), 1):
        assert np.std(gain * voice.convert(samples, 16000) - clean) < 0.03 * clean.std()


@given(
    st.integers(2, 3000),
    st.sampled_from([4000, 8000, 11025, 16000, 48000]),
    st.sampled_from([1e-30, 1e-4, 1.0, 1e9]),
    st.sampled_from(["noise", "click", "square", "gaps"]),
)
def test_any_finite_input_gives_finite_output_of_its_length(either, count, rate, level, kind):
    times = np.arange(count)
    noise = np.random.default_rng(count).uniform(-1, 1, count)
    shape = {"noise": noise, "click": times == 1, "square": (times + 39) // 40 % 2, "gaps": noise * (times % 900 < 99)}
    converted = either.convert(level * shape[kind], rate)
    assert converted.shape == (count,)
    assert abs(converted).max() < 0.99


def test_the_nearest_exemplars_are_those_of_a_full_sort(voice):
    described = describe(analyze(SPEECH, 16000), 16000)
    mapping, rows = voice.mapping, np.arange(len(described))
    plain = replace(mapping, exemplars=mapping.exemplars[:0]).predict(described, rows, 16)
    order = np.linalg.norm((plain[:, None] - mapping.exemplars)[..., :24] * np.arange(1, 25) ** 0.5, axis=2).argsort(1)
    expected = plain + mapping.exemplar_share * (mapping.exemplars[order[:, :3]].mean(1) - plain)
    assert (abs(mapping.predict(described, rows, 16) - expected).max(1) < 1e-4).mean() > 0.98  # The rest are ties.


@pytest.mark.parametrize("method", ["bmplr-h", "jdgmm"])
def test_pieces_of_a_long_file_join_without_a_seam(speakers, method):
    model, samples = train_voice(*speakers, method=method, components=2, rate=16000).model, np.tile(SPEECH, 3)
    converter = model.converter(16000, Delivery())
    with one_blas_thread:
        at_once = np.concatenate((converter.push(samples), converter.finish()))
    np.testing.assert_allclose(model.convert(samples, 16000), at_once, atol=1e-4)


def test_threads_can_share_a_model(either):
    with ThreadPoolExecutor(4) as pool:
        for converted in pool.map(lambda _: either.convert(SPEECH, 16000), range(4)):
            np.testing.assert_array_equal(converted, either.convert(SPEECH, 16000))
