"""The parts of transcription: letters, CTC, gradients, the letter model and the search."""

import itertools
import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewvox.codebooks.network import Layer, Trunk
from fewvox.language.acoustic.speller import log_softmax
from fewvox.language.transcription import ctc, decoding
from fewvox.language.transcription.fitting import TrainableSpeller, gradients
from fewvox.language.transcription.language_model import letter_model, vocabulary
from fewvox.language.transcription.letters import count_words, letters_of, parts_of, spelled
from fewvox.text.kneser_ney import estimate_ngrams

LETTERS = ("", " ", "a", "b")


def every_text(log_probabilities):
    """The probability of each sequence of letters, by listing every path."""
    texts = defaultdict(float)
    for path in itertools.product(*map(range, [log_probabilities.shape[1]] * len(log_probabilities))):
        text = tuple(letter for letter, _ in itertools.groupby(path) if letter)
        texts[text] += math.exp(log_probabilities[range(len(path)), path].sum())
    return texts


def random_outputs(seed, steps=6):
    return log_softmax(2 * np.random.default_rng(seed).normal(size=(steps, len(LETTERS))))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Wa adí, (laughs) báabhélá!", "w a   a d i\u0301   b a\u0301 a b h e\u0301 l a\u0301"),
        ("ma' ka:la !xo xxx [noise] kaNa", "m a '   k a : l a   ! x o   k a N a"),
        ("«NASA» kʷʰa˥", "n a s a   k ʷ ʰ a ˥"),
        ("한 कि", "ᄒ ᅡ ᆫ   क ि"),
    ],
)
def test_a_transcript_is_spelled_as_the_user_wrote_it(text, expected):
    assert " ".join(spelled(text)) == expected


@given(st.text())
def test_letters_are_never_empty_and_words_have_one_space_between_them(text):
    letters = spelled(text)
    assert all(letters)
    assert "  " not in "".join(letters)


def test_letters_share_their_base_accent_consonant_and_vowel():
    (high_a,), (high_e,) = letters_of("á"), letters_of("é")
    assert set(parts_of(high_a)) & set(parts_of(high_e)) == {"\u0301"}
    assert set(parts_of("ሉ")) & set(parts_of("ሊ")) == {"consonant L"}
    assert set(parts_of("ሉ")) & set(parts_of("ሙ")) == {"vowel U"}


def test_names_keep_their_capitals_and_no_phrase_counts_as_a_word():
    counts = count_words(["The road to Oyo.", "Oyo is far, the road is long", "ฉันรักเธอมาก"])
    assert vocabulary([counts, {"oyo": 3}]) == {"Oyo": 5, "the": 2, "road": 2, "is": 2, "to": 1, "far": 1, "long": 1}


@pytest.mark.parametrize("letters", [(2,), (2, 2), (2, 1, 3), (3, 3, 2, 2), (2, 2, 2, 2)])
def test_ctc_adds_up_every_path(letters):
    outputs = random_outputs(len(letters))
    found = ctc.fit(ctc.letter_graph(np.array(letters)), outputs)
    assert math.exp(found.log_likelihood) == pytest.approx(every_text(outputs)[letters], rel=1e-4)


def test_untyped_speech_is_skipped_and_teaches_nothing():
    said = [0, 2, 0, 1, 0, *[3, 0, 2, 0] * 6, 0, 3, 0]
    outputs = log_softmax(12.0 * np.eye(4)[said])
    strict, lenient = (ctc.fit(ctc.letter_graph(np.array([2, 1, 3]), aside), outputs) for aside in (None, 4))
    assert np.abs(strict.delta).sum() > 10 > 0.1 > np.abs(lenient.delta).sum()


def test_the_gradients_are_those_of_finite_differences():
    random = np.random.default_rng(0)
    layers = tuple(Layer(random.normal(size=s) / 2, random.normal(size=s[1])) for s in [(3, 4), *[(12, 4), (4, 4)] * 2])
    vectors = {part: random.normal(size=5) for part in LETTERS}
    trainable = TrainableSpeller.starting_from(
        Trunk(((1, 1), (2, 1)), layers), vectors, [[""], [" "], ["a", "x"], ["b", "x"]]
    )
    trainable = TrainableSpeller(
        trainable.trunk, Layer(*(v.astype(float) for v in trainable.values[:2])), trainable.membership
    )
    graphs = [ctc.letter_graph(np.array(letters), 4) for letters in ([2, 1, 3], [3, 3])]
    arguments = [random.normal(size=(n, 3)) for n in (7, 5)], graphs, random.random((2, 12, 4)) > 0.2
    before, found = gradients(trainable, *arguments)
    for value, gradient in zip(trainable.values, found, strict=True):
        value += (change := 1e-6 * random.normal(size=value.shape))
        assert gradients(trainable, *arguments)[0] - before == pytest.approx(
            (gradient * change).sum(), rel=0.02, abs=2e-8
        )
        value -= change


def test_counts_of_words_give_the_model_of_the_repeated_words():
    words = {"ab": 3, "bab": 1, "a": 2}
    from_counts = letter_model(words, LETTERS)
    repeated = estimate_ngrams([word for word, n in words.items() for _ in range(n)], from_counts.order)
    for word in "ab", "abba", "b":
        numbers = [str(LETTERS.index(letter)) for letter in word]
        assert from_counts.log_probability(numbers) == pytest.approx(repeated.log_probability(list(word)))


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_the_text_that_brute_force_does(seed, monkeypatch):
    monkeypatch.setattr(decoding, "_BEAM", 2000)
    outputs, model = random_outputs(seed), letter_model({"ab": 3, "bab": 1, "a": 2}, LETTERS)
    decoder, texts = decoding.Decoder(model), defaultdict(float)
    for letters, probability in every_text(outputs).items():
        text = "".join(LETTERS[n] for n in letters)
        texts[" ".join(text.split()), text.endswith(" ") and bool(text.strip())] += probability

    def score(key):
        words = [[str(LETTERS.index(letter)) for letter in word] for word in key[0].split()]
        weighed = sum(decoding._WEIGHT * model.log_probability(w) + decoder._bonus * (len(w) + 1) for w in words)
        return math.log(texts[key]) + weighed

    assert "".join(LETTERS[n] for n in decoder(outputs)) == max(texts, key=score)[0]
