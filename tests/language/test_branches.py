from dataclasses import replace

import numpy as np
import pytest

import fewvox
from fewvox import store
from fewvox.codebooks.network import Layer, Network
from fewvox.codebooks.tuning import moved_toward
from tests.speech import RATE, said


@pytest.fixture(scope="module")
def compact():
    return fewvox.SpeechModel.load("compact")


def states(model):
    return len(model.states.stay)


def grammar(entries, **sources):
    return fewvox.Grammar.from_words(entries, fewvox.Pronouncer.create(**sources))


@pytest.mark.parametrize(
    ("sources", "own"),
    [
        ({"language": "en-us"}, True),
        ({"language": "en_US"}, True),
        ({"language": "fr"}, False),
        ({"language": "en-us", "ipa": True}, False),
    ],
)
def test_the_language_of_the_pronunciations_chooses_the_branch(compact, sources, own, tmp_path):
    grammar(["no"], **sources).save(tmp_path / "saved")
    expected = states(compact.branches["en-us"] if own else compact)
    assert states(compact) != states(compact.branches["en-us"])
    for listed in grammar(["no"], **sources), fewvox.Grammar.load(tmp_path / "saved"):
        assert states(fewvox.Recognizer(compact, listed).model) == expected
        assert states(fewvox.KeywordSpotter(compact, listed).model) == expected


def test_a_file_keeps_a_branch_whole_and_its_shared_layers_once(compact, tmp_path):
    compact.save(tmp_path / "both")
    replace(compact, branches={}).save(tmp_path / "general")
    (branch,) = fewvox.SpeechModel.load(tmp_path / "both").branches.values()
    branch.save(tmp_path / "branch")
    compact.branches["en-us"].save(tmp_path / "expected")
    both, general, alone = ((tmp_path / name).stat().st_size for name in ("both", "general", "branch"))
    assert (tmp_path / "branch").read_bytes() == (tmp_path / "expected").read_bytes()
    assert both < general + alone / 2


def test_branches_within_branches_are_damage(compact, tmp_path):
    store.save(tmp_path / "nested", replace(compact, branches={"fr": compact}).to_stored())
    with pytest.raises(fewvox.ModelError, match="too many models"):
        fewvox.SpeechModel.load(tmp_path / "nested")


def test_adapting_to_english_starts_from_its_branch_and_keeps_no_other(compact, english):
    adapted = fewvox.SpeechModel.load(english)
    assert not adapted.branches
    assert adapted.codebook.sizes == compact.branches["en-us"].codebook.sizes


@pytest.mark.parametrize(("wake", "commands"), [("en-us", "en-gb"), ("en-gb", "en-us")])
def test_a_wake_word_and_commands_may_be_in_different_branches(compact, wake, commands):
    spotter = fewvox.KeywordSpotter(compact, grammar(["good night"], language=wake))
    recognizer = fewvox.Recognizer(compact, grammar(["lights on", "call home"], language=commands))
    samples = np.concatenate([said("good night"), said("call home"), np.zeros(RATE)])
    assert [heard.text for heard in recognizer.stream(RATE, wake=spotter).listen([samples])] == ["call home"]


def test_a_share_of_the_way_between_two_networks():
    start, end = (Network((), (Layer(np.full((2, 2), v, np.float32), np.full(2, -v, np.float32)),)) for v in (1, 3))
    (layer,) = moved_toward(start, end, 0.25).layers
    assert (layer.weight == 1.5).all()
    assert (layer.bias == -1.5).all()
