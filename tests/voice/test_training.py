import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from fewvox.dsp.analysis import analyze
from fewvox.dsp.cepstrum import warping_matrix
from fewvox.errors import InputError
from fewvox.regression import Prior
from fewvox.voice.features import mapping_inputs
from fewvox.voice.model import VOICE_METHODS, VoiceModel
from fewvox.voice.pairing import aligned_cepstra
from fewvox.voice.priors import best_warp
from fewvox.voice.scoring import score_voice
from fewvox.voice.training import train_voice
from tests.vowels import HIGH, LOW, sentence, vowel

UNSEEN, WANTED = sentence(9, **HIGH), sentence(9, **LOW)


def check_converts(model):
    before, after = (score_voice(x, WANTED, rate=16000) for x in (UNSEEN, model.convert(UNSEEN, 16000)))
    assert after.distortion < 0.7 * before.distortion
    assert after.pitch_error < 1 < 10 < before.pitch_error


def problems(result):
    return {Path(outcome.name).name: outcome.status for outcome in result.outcomes if outcome.status != "done"}


@pytest.mark.parametrize("method", VOICE_METHODS)
def test_every_method_converts_and_survives_saving(method, speakers, tmp_path):
    size = None if method == "auto" else 2
    training = train_voice(*speakers, tmp_path / "voice", method=method, components=size, rate=16000)
    assert training.model.method == method
    assert training.distortion_after < 0.7 * training.distortion_before
    check_converts(training.model)
    loaded = VoiceModel.load(tmp_path / "voice")
    np.testing.assert_allclose(loaded.convert(UNSEEN, 16000), training.model.convert(UNSEEN, 16000), atol=1e-5)
    assert loaded.describe() == training.model.describe()


def test_unpaired_speech_is_enough(speakers):
    training = train_voice(
        speakers[0], [sentence(n, **LOW) for n in range(4, 7)], unpaired=True, rate=16000, examples=1
    )
    check_converts(training.model)
    assert len(training.outcomes) == 7


@pytest.mark.parametrize("method", ["auto", "bmplr-m", "jdgmm"])
def test_one_pair_is_enough(method, speakers):
    training = train_voice(speakers[0][0], speakers[1][0], method=method, rate=16000, examples=3)
    assert training.distortion_after < training.distortion_before
    assert [example.held_out for example in training.examples] == [False]


@pytest.mark.parametrize(("unpaired", "size"), [(False, 4), (True, 4), (False, None)])
def test_threads_do_not_change_the_model(unpaired, size, speakers, tmp_path):
    for jobs in 1, 3:
        train_voice(*speakers, tmp_path / str(jobs), components=size, unpaired=unpaired, rate=16000, jobs=jobs)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_auto_with_a_prior_of_ones_own_is_the_hierarchy(speakers):
    prior = Prior(0.5 * np.eye(47, 25) * (np.arange(25) < 24), np.full(25, 1e-12))
    model = train_voice(*speakers, prior=prior, components=2, rate=16000).model
    for mapping in model.mapping, model.live_mapping:
        np.testing.assert_allclose(mapping.coefficients[0][:, np.r_[:24, -1]], prior.mean, atol=1e-5)


def test_an_overwhelming_prior_of_ones_own_is_the_mapping(speakers):
    mean = 0.5 * np.eye(47, 25)
    mean[:, -1] = 0
    model = train_voice(*speakers, method="blr", prior=Prior(mean), strength=1e12, rate=16000).model
    np.testing.assert_allclose(model.mapping.coefficients[0], mean, atol=1e-5)


def test_the_hierarchy_triples_its_own_choice_of_strength_but_not_a_given_one(speakers):
    chosen = train_voice(*speakers, components=2, rate=16000)
    assert chosen.strengths[1] / 3 in (5, 10, 20, 40, 80, 160)
    fixed = train_voice(*speakers, components=2, strength=chosen.strengths[1] / 3, rate=16000)
    assert fixed.strengths == (chosen.strengths[0], chosen.strengths[1] / 3)
    assert fixed.distortion_after != chosen.distortion_after


def test_the_prior_finds_a_known_warp():
    sources = np.random.default_rng(0).normal(size=(500, 24)) / np.arange(1, 25)
    truth = warping_matrix(-0.08)[1:25, 1:]
    np.testing.assert_allclose(best_warp(sources, 0.7 * sources @ truth), truth, atol=1e-9)


def test_context_is_each_spans_mean_less_the_present():
    described = np.random.default_rng(0).random((6, 27), np.float32)
    inputs = mapping_inputs(described, np.array([1]), ((-3, -1), (2, 3)))[0]
    np.testing.assert_array_equal(inputs[:26], described[1, :26])
    np.testing.assert_allclose(inputs[26:38], (described[0] - described[1])[:12] / 4, atol=1e-6)
    np.testing.assert_allclose(inputs[41:53], (described[3:5].mean(0) - described[1])[:12] / 4, atol=1e-6)


def test_aligned_frames_are_the_same_sound(speakers):
    slow = [np.concatenate((np.zeros(4000, np.float32), samples)) for samples in speakers[0]]
    first, second, numbers = aligned_cepstra(speakers[0], slow, rate=16000)
    assert first.shape == second.shape == (len(numbers), 24)
    assert set(numbers) == {0, 1, 2, 3}
    assert np.median(np.linalg.norm(first - second, axis=1)) < 0.01


def test_the_worst_pair_is_the_example_and_is_converted_without_its_own_frames(speakers):
    training = train_voice(*speakers, components=4, rate=16000, examples=3)
    (example,), worst = training.examples, np.argmax([pair.after for pair in training.pairs])
    others = ([samples for index, samples in enumerate(side) if index != worst] for side in speakers)
    without = train_voice(*others, components=4, rate=16000).model
    np.testing.assert_array_equal(example.converted, without.convert(speakers[0][worst], 16000))
    np.testing.assert_array_equal(example.target, speakers[1][worst])


def test_bad_recordings_are_named_and_leave_the_model_alone(folders, tmp_path):
    source, target = folders
    train_voice(source, target, tmp_path / "clean", method="blr")
    good = sentence(5, **HIGH)
    faults = {
        "other": sentence(6, **LOW),
        "half": sentence(5, **LOW)[:12000],
        "silent": np.zeros(16000),
        "hiss": np.random.default_rng(0).normal(0, 0.1, 16000),
        "nan": np.full(16000, np.nan),
    }
    for name, samples in faults.items():
        soundfile.write(source / f"{name}.wav", good, 16000)
        soundfile.write(target / f"{name}.wav", samples, 16000, "FLOAT")
    soundfile.write(source / "lonely.wav", good, 16000)
    (source / "text.wav").write_text("not audio")
    (target / "text.wav").touch()
    (source / "._0.wav").write_bytes(b"\0\5")
    training = train_voice(source, target, tmp_path / "mixed", method="blr")
    failed = dict.fromkeys(["silent.wav", "hiss.wav", "nan.wav", "lonely.wav", "text.wav"], "failed")
    assert problems(training) == {"other.wav": "doubtful", "half.wav": "doubtful", **failed}
    assert (tmp_path / "mixed").read_bytes() == (tmp_path / "clean").read_bytes()


def test_names_pair_across_formats_case_accents_and_folders(folders):
    source, target = folders
    (source / "0.wav").rename(source / "caf\u00e9 1.2.wav")
    (target / "0.wav").rename(target / "Cafe\u0301 1.2.WAV")
    (target / "day2").mkdir()
    soundfile.write(target / "day2" / "1.flac", sentence(1, **LOW, rate=44100), 44100)
    (target / "1.wav").unlink()
    for folder in folders:
        for number in 2, 3:
            (folder / f"take{number}").mkdir()
            (folder / f"{number}.wav").rename(folder / f"take{number}" / "same.wav")
    training = train_voice(source, target, method="lr")
    assert (problems(training), len(training.pairs)) == ({}, 4)


def test_no_shared_names_suggests_unpaired(folders):
    for path in list(folders[1].iterdir()):
        path.rename(path.with_stem(f"other{path.stem}"))
    with pytest.raises(InputError, match="unpaired=True"):
        train_voice(*folders)


def test_mistakes_are_explained(folders, speakers, tmp_path):
    source, target = folders
    for arguments, options, message in [
        ((source, target, source / "0.wav"), {}, "one of the inputs"),
        ((source, tmp_path / "nowhere"), {}, "no file at"),
        ((source, target), {"method": "gmm"}, "Choose from auto"),
        ((source, target), {"components": 10**6}, "between 1 and 256"),
        ((source, target), {"method": "mplr", "strength": 1.0}, "no prior"),
        ((source, target), {"method": "blr", "prior": Prior(np.eye(3))}, "shape"),
        (speakers, {}, "sample rate"),
        (([], []), {}, "No source recordings"),
    ]:
        with pytest.raises(InputError, match=message):
            train_voice(*arguments, **options)


def test_score_measures_a_known_pitch_shift_and_zero_for_a_copy(folders):
    assert score_voice(vowel(100), vowel(100 * 2**0.25), rate=16000).pitch_error == pytest.approx(3, abs=0.1)
    copy = shutil.copytree(folders[0], folders[0].with_name("copy"))
    (copy / "3.wav").unlink()
    score = score_voice(copy, folders[0])
    assert (score.distortion, score.voicing_error, len(score.files), problems(score)) == (0, 0, 3, {"3.wav": "failed"})


def test_real_speech_converts_with_its_variance_and_a_wrong_pair_is_found(data):
    sources, targets = (sorted((data / "voices" / name / "train").iterdir())[:7] for name in ("tf2", "sm2"))
    named = {path.stem: path for path in sources[:5]}, {path.stem: path for path in targets[:5]}
    named[1][sources[4].stem] = targets[5]
    training = train_voice(*named)
    assert problems(training) == {sources[4].name: "doubtful"}
    samples, rate = soundfile.read(sources[6])
    converted = training.model.convert(samples, rate)
    assert (
        score_voice(converted, targets[6], rate=rate).distortion < score_voice(sources[6], targets[6]).distortion - 1.5
    )
    published = train_voice(*named, method="bmplr-m").model.convert(samples, rate)
    real, ours, blurred = (
        frames.cepstra[frames.pitch_hz > 0, 1:25].std(0)
        for frames in (analyze(x, rate) for x in (soundfile.read(targets[6])[0], converted, published))
    )
    assert np.mean(blurred / real) + 0.1 < np.mean(ours / real) < 1.1
