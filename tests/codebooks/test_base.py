import numpy as np
import pytest

from fewvox.codebooks import compact
from fewvox.codebooks.normalisation import DECIBEL, Normalisation, PeakTracker, energies
from fewvox.dsp.filterbank import log_mel
from fewvox.hmm.scores import Scores
from fewvox.language.acoustic.model import SpeechModel
from tests.speech import sentence


@pytest.fixture(scope="module", params=["classic", "compact"])
def codebook(request):
    return SpeechModel.load(request.param).codebook


def dense(scores):
    table = np.zeros((len(scores), 1024))
    np.put_along_axis(table, scores.prototypes.reshape(len(scores), -1), scores.values.reshape(len(scores), -1), 1)
    return table


def test_a_frame_needs_no_more_than_the_declared_context(codebook):
    frames = log_mel(sentence(11)[0])
    state, (before, after) = Normalisation().updated(frames), codebook.context
    window = codebook.score(frames[100 - before : 106 + after], state)[before : before + 6]
    np.testing.assert_allclose(dense(window), dense(codebook.score(frames, state)[100:106]), atol=2e-3)
    assert codebook.lookahead_seconds < 0.3


@pytest.mark.parametrize("length", [1, 7, 150])
def test_scores_do_not_depend_on_how_frames_arrive(codebook, length):
    frames, results = log_mel(sentence(11)[0])[:length], []
    for block in 1, 13, 150:
        scorer = codebook.scorer(Normalisation(), live=True)
        blocks = [scores for at in range(0, length, block) for scores in scorer.push(frames[at : at + block])]
        results.append(dense(Scores.joined(blocks + scorer.finish())))
    assert len(results[0]) == length
    np.testing.assert_array_equal(results[0], results[1])
    np.testing.assert_array_equal(results[0], results[2])


def test_the_level_makes_no_difference(codebook):
    loud, quiet = (log_mel(gain * sentence(11)[0]) for gain in (1, 0.01))
    scores = [dense(codebook.score(frames, Normalisation().updated(frames))) for frames in (loud, quiet)]
    assert np.abs(scores[0] - scores[1]).mean() < 1e-4


def test_normalisation_moves_from_the_prior_toward_the_speaker():
    frames = log_mel(sentence(11)[0])
    prior, tilt = Normalisation().updated(frames), np.linspace(0, 3, 80) * (np.arange(80) >= 60)
    prior, state, found = prior.total / prior.count, Normalisation(), []
    for _ in range(20):
        found.append(state.mean_offset(prior)[-1])
        state = state.updated(frames + tilt)
    assert found[0] == 0
    assert found[1] < found[5] < found[-1] == pytest.approx(3, abs=0.4)


@pytest.mark.parametrize("length", [1, 2, 27, 150, 151])
def test_the_live_network_gives_what_the_whole_one_does(length, monkeypatch):
    monkeypatch.setattr(compact, "_JUMP", np.inf)
    codebook, frames = SpeechModel.load("compact").codebook, log_mel(sentence(11)[0])[20 : 20 + length]
    whole = codebook.score(frames - PeakTracker().peaks(frames)[:, None], Normalisation(peak=0.0))
    live = Scores.joined(list(codebook.scorer(Normalisation(), live=True).run([frames])))
    np.testing.assert_allclose(dense(live), dense(whole), atol=2e-2)
    np.testing.assert_allclose(live.faintness, whole.faintness, atol=0.01)


def test_when_a_louder_voice_begins_a_stream_hears_what_came_before_as_fainter():
    codebook, talk = SpeechModel.load("compact").codebook, log_mel(sentence(12, "ljspeech")[0])[:120]
    frames = np.concatenate([talk - 20 * DECIBEL, log_mel(sentence(11)[0])[20:140]])
    whole = codebook.score(frames, Normalisation().updated(frames))
    live = Scores.joined(list(codebook.scorer(Normalisation(), live=True).run([frames])))
    assert len(live) == len(whole)
    assert np.mean(live.prototypes[120:, 0, 0] == whole.prototypes[120:, 0, 0]) > 0.8


def test_a_streams_level_ignores_a_click_and_forgets_a_shout():
    levels_db = np.repeat([0, 40, 0, 20, 0], [50, 2, 50, 50, 1500])
    frames = np.zeros(80) + levels_db[:, None] * np.log(10) / 10
    under_peak_db = (PeakTracker().peaks(frames) - energies(frames)) / DECIBEL
    np.testing.assert_allclose(under_peak_db[[51, 60, 152, 552, -1]], [0, 0, 20, 14, 0], atol=0.1)
