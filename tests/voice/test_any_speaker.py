"""`auto` from the target alone, on speech, noise, songs and whispers."""

import numpy as np
import pytest
import soxr
from scipy.signal import butter, fftconvolve, sosfilt

from fewvox import audio, store
from fewvox.dsp.analysis import Frames, analyze
from fewvox.dsp.synthesis import synthesize
from fewvox.errors import InputError, ModelError
from fewvox.voice.model import VoiceModel
from fewvox.voice.scoring import score_voice
from fewvox.voice.stream import VoiceStream
from fewvox.voice.training import train_voice
from tests.speech import SAMPLES
from tests.vowels import FORMANTS, in_blocks, natural_vowel

WOMAN, MAN = (audio.read(SAMPLES / "test" / name / "11.ogg", 16000) for name in ("ljspeech", "john"))


def pitches(samples):
    pitch_hz = analyze(samples, 16000).pitch_hz
    return pitch_hz[pitch_hz > 0]


def streamed(model, samples, rate=16000, size=10**9, **options):
    stream = VoiceStream(model, rate, **options)
    return np.concatenate([*in_blocks(stream.push, samples, size), stream.finish()])[stream.delay_samples :]


def distortion(samples):
    return score_voice(samples, MAN, rate=16000).distortion


def test_a_speaker_who_was_never_heard_becomes_the_target_in_files_and_live(john):
    outputs = john.convert(WOMAN, 16000), streamed(john, WOMAN), streamed(john, WOMAN, low_latency=True)
    for converted in outputs:
        assert distortion(converted) < distortion(WOMAN) - 2
        assert np.median(pitches(converted)) == pytest.approx(np.exp(john.speakers.log_pitch[1, 0]), rel=0.12)


def test_one_clip_is_enough_and_the_file_holds_all_that_it_needs(tmp_path):
    training = train_voice(SAMPLES / "train/john/01.ogg", output=tmp_path / "voice", examples=1)
    assert training.distortion_after < training.distortion_before
    loaded = VoiceModel.load(tmp_path / "voice")
    np.testing.assert_array_equal(loaded.convert(WOMAN, 16000), training.model.convert(WOMAN, 16000))
    assert distortion(loaded.convert(WOMAN, 16000)) < distortion(WOMAN) - 1
    assert (loaded.describe()["any_speaker"], loaded.describe()["source_pitch_hz"]) == (True, None)
    with store.opened(tmp_path / "voice") as stored:
        for name in "encoder.modes", "encoder.18.weight", "file.2.weight", "file.skip":
            arrays = stored.arrays | {name: stored.arrays[name][:, :-1]}
            store.save(tmp_path / "cut", store.Stored("voice", stored.settings, arrays))
            with pytest.raises(ModelError, match="damaged"):
                VoiceModel.load(tmp_path / "cut")


@pytest.mark.parametrize("options", [{"method": "blr"}, {"components": 4}])
def test_the_regressions_need_a_source(options):
    with pytest.raises(InputError, match="source speaker too"):
        train_voice(SAMPLES / "train/john", **options)


@pytest.mark.parametrize(("low_latency", "seconds"), [(False, 0.06), (True, 0.03)])
def test_a_stream_keeps_its_delay_and_ignores_how_it_is_cut(john, low_latency, seconds):
    for rate in 11025, 48000:
        samples = soxr.resample(WOMAN[4000:12000], 16000, rate)
        whole = streamed(john, samples, rate, low_latency=low_latency)
        assert VoiceStream(john, rate, low_latency=low_latency).delay_seconds <= seconds
        for size in 7, 441:
            np.testing.assert_array_equal(streamed(john, samples, rate, size, low_latency=low_latency), whole)
        for cut in np.linspace(0.3 * rate, 0.31 * rate, 4).astype(int):
            other = streamed(john, np.r_[samples[:cut], -samples[cut:]], rate, low_latency=low_latency)
            assert cut - seconds * rate <= np.flatnonzero(other != whole)[0] < cut


@pytest.mark.parametrize("live", [False, True])
def test_hum_noise_and_a_room_change_little_and_are_not_voiced(john, live):
    def convert(samples):
        return streamed(john, samples) if live else john.convert(samples, 16000)

    random, speech = np.random.default_rng(0), np.pad(WOMAN, 16000)
    times, clean = np.arange(len(speech)) / 16000, convert(speech)
    echoes = random.normal(size=6400) * 10 ** (-3 * times[:6400] / 0.4) / 45
    hum = sum(np.sin(2 * np.pi * 60 * n * times) / n for n in (1, 2, 3))
    for added in 0.01 * hum, 0.1 * random.normal(size=len(speech)), fftconvolve(speech, echoes) / WOMAN.std():
        converted = convert(speech + WOMAN.std() * added[: len(speech)])
        assert np.median(pitches(converted[16000:-16000])) == pytest.approx(np.median(pitches(clean)), rel=0.06)
        assert distortion(converted) < distortion(clean) + 0.5
        assert max(converted[4000:15000].std(), converted[-8000:].std()) < 0.01 * clean.std()


@pytest.mark.parametrize("first_hz", [196, 523.25])
def test_a_song_keeps_its_key_and_intervals(john, first_hz):
    notes_hz = first_hz * 2 ** (np.array([0, 4, 7, 12]) / 12)
    song = np.concatenate([natural_vowel(hz, FORMANTS[0], 1.15, 16000, 0.5) for hz in notes_hz])
    for converted in john.convert(song, 16000), streamed(john, song, singing=True):
        found_hz = [np.median(pitches(note[1600:-1600])) for note in np.split(converted, 4)]
        semitones = 12 * np.log2(found_hz / notes_hz)
        np.testing.assert_allclose(semitones, 12 * round(semitones[0] / 12), atol=0.3)


def test_the_top_notes_keep_their_key_by_another_tracker(john):
    """fewvox's own tracker stops at 700 Hz. Two octaves up undo the move to this man's range."""
    pyworld = pytest.importorskip("pyworld")
    notes_hz = np.array([330, 440, 880, 1100])
    song = np.concatenate([natural_vowel(hz, FORMANTS[0], 1.15, 16000, 0.5) for hz in notes_hz])
    converted = john.convert(np.pad(song, (1600, 0)), 16000, pitch=24)[1600:].astype(float)
    found_hz = [np.median(pyworld.dio(note, 16000, f0_ceil=1400)[0]) for note in np.split(converted, 4)]
    np.testing.assert_allclose(found_hz, notes_hz, rtol=0.015)


def test_a_whisper_stays_a_whisper(john):
    frames = analyze(WOMAN, 16000)
    breath = synthesize(Frames(0 * frames.pitch_hz, frames.aperiodicity, frames.cepstra, frames.upper), 16000)
    whisper = sosfilt(butter(3, 600, "high", fs=16000, output="sos"), breath)
    for converted in john.convert(whisper, 16000), streamed(john, whisper):
        assert 0.5 < converted.std() / whisper.std() < 1.5
        assert np.sum(pitches(converted) < 300) < 0.03 * len(pitches(WOMAN))  # Above that, formants pass for pitch.


@pytest.mark.parametrize("rate", [8000, 44100])
def test_any_rate_and_level_convert_alike(john, rate):
    samples = soxr.resample(WOMAN, 16000, rate)
    converted = john.convert(samples, rate)
    assert np.std(32 * john.convert(samples / 32, rate) - converted) < 0.1 * converted.std()
    assert converted.std() == pytest.approx(samples.std(), rel=0.25)
    narrow = (soxr.resample(x, r, 8000) for x, r in ((converted, rate), (john.convert(WOMAN, 16000), 16000)))
    assert score_voice(*narrow, rate=8000).distortion < 4
