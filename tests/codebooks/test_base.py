import numpy as np
import pytest

from fewvox.codebooks.base import Scorer
from fewvox.codebooks.normalisation import Normalisation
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
    assert codebook.lookahead_seconds <= 0.2


@pytest.mark.parametrize("length", [1, 7, 150])
def test_scores_do_not_depend_on_how_frames_arrive(codebook, length):
    frames, results = log_mel(sentence(11)[0])[:length], []
    for block in 1, 13, 150:
        scorer = Scorer(codebook, Normalisation(), codebook.stream_hop)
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
