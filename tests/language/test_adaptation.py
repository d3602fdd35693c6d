import json
import shutil

import numpy as np
import pytest

import fewvox
from fewvox import progress
from fewvox.formats.corpus import read_corpus
from fewvox.formats.records import Interval, Utterance
from fewvox.hmm.scores import SILENCE, SPECIAL
from fewvox.language.acoustic.baum_welch import expect, inventory, occupy
from fewvox.language.acoustic.clips import analyse
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.training.adaptation import METHODS
from fewvox.parallel import workers
from tests.speech import COMMANDS, RATE, SAMPLES, said, sentence, write

JOHN = SAMPLES / "train" / "john"


@pytest.fixture(scope="module")
def adapted():
    """`classic` after each method, by name."""
    source = fewvox.SpeechModel.load("classic")
    settings = {method: fewvox.PaperSettings(min_count=3) for method in METHODS if method.endswith("pdts")}
    return source, {
        method: fewvox.adapt(JOHN, model=source, method=method, settings=settings.get(method), language="en-us").model
        for method in METHODS
    }


@pytest.fixture(scope="module")
def likelihoods(adapted, tmp_path_factory):
    """Each method's log likelihood for a frame, of the speech that it adapted to and of new speech by that voice."""
    _, models = adapted
    with workers(1) as executor:
        say, found = models["pred"].pronouncer.transcribe, {method: [] for method in models}
        for corpus in JOHN, SAMPLES / "test" / "john":
            clips = analyse(read_corpus(corpus).utterances, tmp_path_factory.mktemp("clips"), executor, pronounce=say)
            for method, model in models.items():
                fits = expect(AcousticModel(model, inventory(clips)), clips, executor, "").fits
                found[method].append(sum(fit.log_likelihood for fit in fits) / sum(clip.frames for clip in clips))
    return found


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_a_model_that_fits_its_speech_better(adapted, likelihoods, method):
    source, model = adapted[0], adapted[1][method]
    np.testing.assert_allclose(np.add.reduceat(model.states.weights, [0, 256, 512, 768], axis=1), 1, atol=5e-3)
    assert model.states.weights.min() > 0
    changed = np.abs(model.states.weights - source.states.weights[model.tree.origins(source.tree)]).sum(1) > 1e-3
    assert changed.any() == (likelihoods[method][0] > likelihoods["pred"][0] + 0.02) == (method != "pred")
    assert not changed.all()


def test_each_method_has_its_own_effect(adapted, likelihoods):
    source, models = adapted
    seen, unseen = ({method: pair[index] for method, pair in likelihoods.items()} for index in (0, 1))
    # The nearer a method stays to the measured counts, the better it fits them.
    assert seen["pred"] < seen["mlcr"] < seen["mapcr"] < seen["pred-i1"] < seen["pdts"]
    assert seen["mapcr"] < seen["mapcr-pdts"] < seen["pdts"]
    assert all(unseen[method] > unseen["pred"] for method in METHODS if method != "pred")
    for method in set(METHODS) - {"auto"}:
        assert (len(models[method].occupancy) > len(source.occupancy)) == method.endswith("pdts")
        shift = np.abs(models[method].codebook.mixtures[0].means - source.codebook.mixtures[0].means).mean()
        assert (shift > 0.01) == (method == "mllr")


def test_auto_reports_its_gain_and_leaves_out_a_wrong_transcript(tmp_path, command):
    corpus = shutil.copytree(JOHN, tmp_path / "corpus")
    write(corpus, "wrong", sentence(11)[0], sentence(12)[1])
    status, printed, messages = command("adapt", corpus, "-o", tmp_path / "model", "--language", "en-us", "--json")
    figures = json.loads(printed)
    assert (status, "doubtful: wrong" in messages) == (1, True)
    assert figures["minutes_used"] == pytest.approx(
        sum(len(sentence(n)[0]) for n in range(1, 11)) / RATE / 60, abs=0.01
    )
    assert figures["held_out_score_after"] > figures["held_out_score_before"]
    assert max(figures["phones_needing_examples"].values()) < 10
    assert fewvox.info(tmp_path / "model")["language"] == "en-us"


def test_the_same_model_comes_at_any_number_of_threads(tmp_path):
    for jobs in 1, 3:
        fewvox.adapt(SAMPLES / "train", tmp_path / str(jobs), language="en-us", jobs=jobs)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_mllr_says_that_it_needs_gaussians():
    with pytest.raises(fewvox.InputError, match="model='classic'"):
        fewvox.adapt(JOHN, method="mllr", language="en-us")


def test_corrected_boundaries_are_fixed_however_odd(tmp_path):
    phones = Interval(0.1, 0.5, "s"), Interval(0.5, 0.52, "a"), Interval(0.9, 1.0, "?!")
    utterance = Utterance("a", JOHN / "01.ogg", "", "", phones=phones, corrected=True)
    with workers(1) as executor:
        (clip,) = analyse([utterance], tmp_path, executor)
    acoustic = AcousticModel(fewvox.SpeechModel.load(), inventory([clip]))
    found = np.unravel_index(occupy(acoustic, clip).keys, acoustic.table.shape)
    expected = np.repeat([SILENCE, SPECIAL + 1, SPECIAL, SILENCE, 1, SILENCE], [10, 40, 2, 38, 10, clip.frames - 100])
    np.testing.assert_array_equal(found[2], expected)
    np.testing.assert_array_equal((2 * found[0] + found[1])[10:50], np.repeat(range(4), 10))


def test_training_from_nothing_resumes_after_an_interruption_to_the_same_model(tmp_path):
    def interrupt(stage, done, total):
        if stage.startswith("Training, 3 "):
            raise KeyboardInterrupt

    stages = set()
    whole = fewvox.train(SAMPLES / "train", tmp_path / "whole", language="en-us").model
    with progress.watch(interrupt), pytest.raises(KeyboardInterrupt):
        fewvox.train(SAMPLES / "train", tmp_path / "resumed", language="en-us")
    assert not (tmp_path / "resumed").exists()
    with progress.watch(lambda stage, *_: stages.add(stage)):
        fewvox.train(SAMPLES / "train", tmp_path / "resumed", language="en-us")
    assert sum(stage.startswith("Training") for stage in stages) == 3
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "resumed").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "whole"]
    recognizer = fewvox.Recognizer(whole, COMMANDS, reject=False)
    assert sum(recognizer.recognize(said(command), RATE).text == command for command in COMMANDS) >= 9


def test_a_corpus_of_unknown_words_aligns_but_cannot_be_adapted_on(tmp_path):
    (tmp_path / "lexicon").write_text("zzz z\n")
    assert {o.status for o in fewvox.align(SAMPLES / "commands", lexicon=tmp_path / "lexicon").outcomes} == {"done"}
    with pytest.raises(fewvox.InputError, match="No word of the corpus has a pronunciation"):
        fewvox.adapt(SAMPLES / "commands", lexicon=tmp_path / "lexicon")
