from pathlib import Path

import numpy as np
import pytest

from fewvox.codebooks.pauses import deep_silence
from fewvox.formats.records import Utterance
from fewvox.hmm.scores import Scores
from fewvox.language.acoustic.clips import analyse_samples
from fewvox.language.acoustic.detection import SpeechDetector
from fewvox.language.acoustic.model import as_model
from fewvox.parallel import workers
from tests.speech import hiss, sentence


def clip_of(samples, folder, codebook):
    return analyse_samples(Utterance("a", Path(), "", ""), [samples], folder / "a", codebook.front_end)


def test_silence_is_deep_only_far_from_any_sound_and_far_under_the_peak():
    decibels = np.full(600, -60.0)
    decibels[100:120], decibels[400] = 0, -30
    deep = deep_silence(decibels * np.log(10) / 10)
    assert not deep[80:140].any()
    assert not deep[380:421].any()
    assert deep[140:380].mean() > 0.9
    assert not deep[:2].any()
    assert not deep_silence(np.maximum(decibels, -30) * np.log(10) / 10).any()


def test_skipping_long_silences_leaves_the_speech_where_it_was(tmp_path):
    speech, detector = sentence(11)[0], SpeechDetector()
    codebook = detector.model.codebook
    clip = clip_of(np.concatenate([hiss(2, 1e-4), speech, hiss(3, 1e-4), speech]), tmp_path, codebook)
    assert len(codebook.front_end.without_long_silences(clip.features())[0]) < clip.frames - 350
    skipped, whole = detector.from_scores([clip.scores(codebook)]), detector.from_scores(clip.score_blocks(codebook))
    assert np.mean((skipped > 0.5) == (whole > 0.5)) > 0.99


@pytest.mark.parametrize("name", ["classic", "compact"])
def test_workers_score_a_long_recording_as_one_thread_does(name, tmp_path):
    codebook = as_model(name).codebook
    clip = clip_of(np.resize(sentence(11)[0], 16000 * 65), tmp_path, codebook)
    with workers(2) as executor:
        shared = Scores.joined(list(clip.score_blocks(codebook, executor)))
    with workers(1):  # As in every command, BLAS has one thread.
        alone = Scores.joined(list(clip.score_blocks(codebook)))
    assert len(shared) == clip.frames
    assert all(np.array_equal(a, b) for a, b in zip(vars(shared).values(), vars(alone).values(), strict=True))
