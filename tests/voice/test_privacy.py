"""Two attacks that try to play the target's sentences back from a model file."""

from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from scipy.spatial.distance import cdist

import fewvox
from fewvox import audio
from fewvox.dsp.analysis import analyze
from fewvox.dsp.blocks import FRAME_RATE
from fewvox.voice.centroids import centroids_of
from fewvox.voice.encoder import built_in
from fewvox.voice.speech import AnalysedSpeech
from tests.speech import SAMPLES

FORMAT_1 = Path(__file__).with_name("format1.fewvox")
LONGEST_STEP = FRAME_RATE // 10


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The target's spoken frames in order, and the arrays of the model's file."""
    source, target = (sorted((SAMPLES / "train" / name).glob("*.ogg"))[:4] for name in ("ljspeech", "john"))
    path = tmp_path_factory.mktemp("privacy") / "voice.fewvox"
    fewvox.train_voice(source, target, path, method="bmplr-h")
    arrays = safetensors.numpy.load_file(path)
    speech = [AnalysedSpeech(None, 16000, analyze(audio.read(file, 16000), 16000)) for file in target]
    return np.vstack([each.frames.cepstra[each.spoken, 1:] for each in speech]) - arrays["target_mean"], arrays


def in_order(stored):
    return [np.arange(len(stored))]


def by_chaining(stored):
    """Join the nearest two ends of chains, again and again, and play each chain both ways."""
    scaled = stored / stored.std(0) ** 0.5
    distances, chain_ending = cdist(scaled, scaled), {row: [row] for row in range(len(stored))}
    pairs = np.transpose(np.triu_indices(len(stored), 1))
    for a, b in pairs[distances[*pairs.T].argsort()[: 100 * len(stored)]].tolist():
        first, second = chain_ending.get(a), chain_ending.get(b)
        if first and second and first is not second:
            chain = first[:: 1 if first[-1] == a else -1] + second[:: 1 if second[0] == b else -1]
            del chain_ending[a], chain_ending[b]
            chain_ending[chain[0]] = chain_ending[chain[-1]] = chain
    return [chain if end == chain[0] else chain[::-1] for end, chain in chain_ending.items()]


def true_joins(spoken, stored, attack):
    """The share of an attack's joins that link two moments of the speech within 100 ms of each other."""
    moments = cdist(stored, spoken).argmin(1)
    return np.mean(np.concatenate([abs(np.diff(moments[order])) <= LONGEST_STEP for order in attack(stored)]))


def seconds_replayed(spoken, stored, attack):
    """The longest stretch of speech that an attack's spectra follow, each standing for every frame nearest to it."""
    nearest = cdist(spoken, stored).argmin(1)
    moments, longest = [np.flatnonzero(nearest == row).tolist() for row in range(len(stored))], 0
    for order in attack(stored):
        began = {}
        for row in order:
            began = {
                now: min((first for then, first in began.items() if 0 < now - then <= LONGEST_STEP), default=now)
                for now in moments[row]
            }
            longest = max([longest, *(now - first for now, first in began.items())])
    return longest / FRAME_RATE


@pytest.mark.parametrize(("attack", "seconds"), [(in_order, 10), (by_chaining, 0.25)])
def test_an_attack_that_works_on_real_frames_fails_on_a_model(trained, attack, seconds):
    spoken, arrays = trained
    frames = spoken[np.linspace(0, len(spoken) - 1, min(len(spoken), 2048)).astype(int)]  # What release 0.1.0 stored.
    if attack is by_chaining:
        frames = np.random.default_rng(0).permutation(frames)
    assert true_joins(spoken, frames, attack) > 0.6
    assert seconds_replayed(spoken, frames, attack) > seconds
    for use in "file", "live":
        assert true_joins(spoken, arrays[f"{use}.exemplars"], attack) < 0.15
        assert seconds_replayed(spoken, arrays[f"{use}.exemplars"], attack) < 0.25


def test_no_array_grows_with_the_speech_or_holds_a_real_frame(trained):
    spoken, arrays = trained
    spectra = {name: a for name, a in arrays.items() if a.ndim == 2 and a.shape[1] == spoken.shape[1] != len(a)}
    assert set(spectra) == {"file.exemplars", "live.exemplars"}
    for stored in spectra.values():
        assert len(stored) <= len(spoken) / 32
        assert cdist(stored, spoken).min() > np.percentile(np.linalg.norm(np.diff(spoken, axis=0), axis=1), 5)


def test_auto_stores_nothing_that_grows_with_the_speech_or_follows_its_order(john, trained):
    spoken, arrays = trained[0], john.mapping.to_stored("decoder")[1]
    prior = built_in()[1].to_stored("decoder")[1]
    shapes = {name: a.shape for name, a in prior.items()} | {"decoder.skip": (24, 48)}
    assert {name: a.shape for name, a in arrays.items()} == shapes
    assert john.encoder is built_in()[0]
    spectra = arrays["decoder.2.weight"][:, :-1].astype(np.float32)  # What each hidden unit adds to the output.
    spectra *= np.linalg.norm(spoken, axis=1).mean() / (np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-9)
    for attack in in_order, by_chaining:
        assert true_joins(spoken, spectra, attack) < 0.15
        assert seconds_replayed(spoken, spectra, attack) < 0.3


def test_a_sound_that_was_made_only_once_is_not_kept():
    once = np.repeat(np.random.default_rng(0).normal(size=(6, 47)), 40, axis=0).astype(np.float32)
    assert len(centroids_of(once[:40])) == 0
    assert cdist(centroids_of(np.vstack([once, once])), once).min(1).max() < 1e-4


def test_info_warns_of_an_old_file_and_saving_it_again_drops_its_frames(tmp_path):
    old = fewvox.info(FORMAT_1)
    assert old["stored_target_frames"] == 43
    assert "CAN BE PLAYED BACK" in old["user_data"]
    fewvox.VoiceModel.load(FORMAT_1).save(tmp_path / "again")
    assert "PLAYED BACK" not in fewvox.info(tmp_path / "again")["user_data"]
    assert len(safetensors.numpy.load_file(tmp_path / "again")["file.exemplars"]) <= 1
    assert "no sentences" in fewvox.info(FORMAT_1.with_name("format2.fewvox"))["user_data"]
