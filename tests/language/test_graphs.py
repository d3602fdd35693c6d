from itertools import product

import numpy as np
import pytest

from fewvox.hmm.scores import SILENCE, Scores, States
from fewvox.hmm.search import Search
from fewvox.language.acoustic.graphs import FIRST_MARK, AcousticModel
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.acoustic.viterbi import chain_units
from fewvox.text.network import Arc
from fewvox.text.pronunciation import Pronunciation, Word

PHONES = ("a", "i", "s")


@pytest.fixture(scope="module")
def acoustic():
    return AcousticModel(SpeechModel.load("classic"), PHONES)


def accepted(acoustic, compiled, phones):
    """The word sequences that fit frames which can only be these phones' states, one frame each."""
    states = acoustic.table.ravel()[chain_units(acoustic, np.array(phones))[0]]
    count = len(acoustic.model.occupancy)
    scores = Scores(
        states[:, None, None].astype(np.uint16), np.ones((len(states), 1, 1), "f"), *np.zeros((3, len(states)), "f")
    )
    densities = States(np.eye(count, dtype="f"), acoustic.model.states.stay).densities(compiled.graph.states)
    search = Search(compiled.graph, alternatives=50, beam=40)
    search.advance(densities.log_outputs(scores))
    ended = (path for path in search.ended() if path.score > -80)
    return {tuple(compiled.marks[n - FIRST_MARK].word for n in path.labels if n >= FIRST_MARK) for path in ended}


@pytest.mark.parametrize("seed", range(6))
def test_shared_beginnings_and_endings_accept_exactly_the_words(acoustic, seed):
    random = np.random.default_rng(seed)
    spellings = [{tuple(random.choice(PHONES, random.integers(1, 4))) for _ in range(2)} for _ in range(5)]
    words = [Word("", tuple(Pronunciation(p, p, 0.0) for p in sorted(own)), False) for own in spellings]
    arcs = [Arc(0, 1, 0), Arc(0, 1, 1), Arc(0, 2, 2), Arc(0, 1), Arc(1, 2, 3), Arc(1, 2, 4), Arc(1, 2, 0)]
    compiled = acoustic.network(arcs, {2: 0.0}, words)
    sentences = [(2,), (3,), (4,), (0,), *product((0, 1), (3, 4, 0))]
    for phones in (phones for length in range(1, 5) for phones in product(PHONES, repeat=length)):
        expected = {s for s in sentences if phones in (sum(parts, ()) for parts in product(*(spellings[w] for w in s)))}
        assert accepted(acoustic, compiled, [3 + PHONES.index(phone) for phone in phones]) == expected


def test_a_pause_may_come_between_words_but_not_inside_one(acoustic):
    words = [Word("", (Pronunciation(phones, phones, 0.0),), False) for phones in (("s", "a"), ("i",))]
    compiled = acoustic.transcript(words)
    assert accepted(acoustic, compiled, [SILENCE, 5, 3, SILENCE, 4, SILENCE]) == {(0, 1)}
    assert not accepted(acoustic, compiled, [5, SILENCE, 3, 4])
