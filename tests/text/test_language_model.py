import gzip
import itertools
import math
import random

import arpa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewvox.errors import InputError, LimitError
from fewvox.text import language_model
from fewvox.text.grammars.arpa import parse_arpa
from fewvox.text.kneser_ney import estimate_ngrams
from fewvox.text.language_model import read_language_model, read_ngrams, text_ngrams
from tests.formats.samples import EAF, SRT, TEXTGRID, VTT, docx, make
from tests.text.paths import check_sound, sentences

SMALL = """made by a tool that mentions \\data\\ first
\\data\\
ngram 1=5
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-0.5\ta\t0.25
-0.75\tb
-2\t,

\\2-grams:
-0.125\t<s> a
-0.25\tb </s>

\\end\\
"""


def random_arpa(seed, order):
    """A pruned model, with n-grams whose suffix is missing and back-offs that are missing or positive."""
    rng = random.Random(seed)
    levels = [[(word,) for word in ["<s>", "</s>", "<unk>", "a", "b", "c"]]]
    for _ in range(1, order):
        longer = [(*gram, word) for gram in levels[-1] if gram[-1] != "</s>" for word in ["</s>", "a", "b", "c"]]
        levels.append(rng.sample(longer, len(longer) * 2 // 3))
    lines = ["\\data\\", *(f"ngram {n}={len(level)}" for n, level in enumerate(levels, 1))]
    for n, level in enumerate(levels, 1):
        lines += ["", f"\\{n}-grams:"]
        for gram in level:
            backoff = f"\t{rng.uniform(-1, 0.3):.4f}" if n < order and rng.random() < 0.8 else ""
            lines.append(f"{rng.uniform(-3, -0.1):.4f}\t{' '.join(gram)}{backoff}")
    return "\n".join([*lines, "", "\\end\\", ""])


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", range(3))
def test_scores_agree_with_an_independent_reader(seed, order):
    text = random_arpa(seed, order)
    ours, (theirs,) = parse_arpa(text), arpa.loads(text)
    for words in itertools.chain.from_iterable(itertools.product("abcz", repeat=n) for n in (1, 2, 4)):
        padded = ("<s>", *words, "</s>")
        expected = sum(theirs.log_p(padded[max(0, end - order) : end]) for end in range(2, len(padded) + 1))
        assert ours.log_probability(words) == pytest.approx(expected * math.log(10))


def walk(network, words):
    """The weight of the path that backs off only when it must."""
    node, total = 0, 0.0
    for word in [*words, None]:
        while word is not None or network.final_log_weight[node] == -math.inf:
            arcs = {network.word[arc]: arc for arc in (network.source == node).nonzero()[0]}
            arc = arcs.get(network.words.index(word) if word else -1, arcs.get(-1))
            node, total = network.target[arc], total + network.log_weight[arc]
            if network.word[arc] >= 0:
                break
    return total + network.final_log_weight[node]


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_the_network_holds_each_sentence_at_its_exact_score(order):
    model = parse_arpa(random_arpa(7, order))
    network = model.network()
    check_sound(network)
    for words in itertools.product("abc", repeat=4):
        assert walk(network, words) == pytest.approx(model.log_probability(words), abs=1e-4)


def test_kneser_ney_by_hand():
    model = estimate_ngrams([["a", "b"], ["a"], ["b", "b"]], 2)
    # Bigrams: <s> a 2, <s> b 1, a b 1, a </s> 1, b b 1, b </s> 2. Different words before a, b, </s>: 1, 3, 2.
    discount = 4 / (4 + 2 * 2)
    a, b, end = 1 / 6, 3 / 6, 2 / 6  # What the discount takes from each, the uniform floor gives back.
    b_first = (1 - discount) / 3 + discount * 2 / 3 * b
    a_after_b = discount * 2 / 3 * a
    end_after_a = (1 - discount) / 2 + discount * 2 / 2 * end
    assert math.exp(model.log_probability("b a")) == pytest.approx(b_first * a_after_b * end_after_a)


@given(st.lists(st.text("abc", min_size=1, max_size=6), min_size=1, max_size=8), st.integers(1, 5))
def test_estimated_probabilities_sum_to_one_after_every_history(texts, order):
    model = estimate_ngrams(texts, order, vocabulary="z")
    check_sound(model.network())
    size = len(model.vocabulary)
    entries = {(): 0}
    grams = [()]
    for key in model.keys[1:]:
        grams.append((*grams[key // size], key % size))
        entries[grams[-1]] = len(grams) - 1

    def probability(gram):
        if gram in entries:
            return math.exp(model.log_probabilities[entries[gram]])
        return math.exp(model.log_backoffs[entries.get(gram[:-1], 0)]) * probability(gram[1:])

    for history in grams:
        assert sum(probability((*history, word)) for word in range(size)) == pytest.approx(1)
    assert model.log_probability(["z"]) > -math.inf


def test_text_is_read_like_a_transcript():
    messy = text_ngrams("The cat, the dog.\n\n<s> the [cough] cat </s>\n")
    clean = estimate_ngrams([["the", "cat", "the", "dog"], ["the", "cat"]], 3)
    assert messy.vocabulary == clean.vocabulary
    assert messy.log_probability("the dog") == clean.log_probability("the dog")
    assert messy.log_probability("the bird") == -math.inf


@pytest.mark.parametrize(
    "data",
    [
        SMALL.encode(),
        gzip.compress(SMALL.encode()),
        SMALL.replace("\n", " \r\n").replace("\t", "  ").encode("utf-16"),
        SMALL.replace("\n\n", "\n").rstrip().encode("utf-8-sig"),
    ],
)
def test_files_as_people_have_them(tmp_path, data):
    (tmp_path / "lm").write_bytes(data)
    found = sentences(read_language_model(tmp_path / "lm"), 1)
    expected = {(): -0.5 - 1, ("a",): -0.125 + 0.25 - 1, ("b",): -0.5 - 0.75 - 0.25}
    assert {words: weight / math.log(10) for words, (weight, _) in found.items()} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\", "", "cut short"),
        ("\n\\data\\", "", "no line"),
        ("2=2", "2=3", "promises 3 2-grams"),
        ("-0.75", "nan", "line 10: expected a base-10"),
        ("-0.75", "-0,75", "line 10: expected a base-10"),
        ("-0.75", "0.75", "line 10: the probability is above 1"),
        ("<s> a", "<s> z", "line 14: a word is not among"),
        ("b </s>", "<s> a", "line 15: the n-gram is there twice"),
        ("b </s>", "b", "line 15: expected a number and 2"),
        ("2=2", "2=999999999", "over the limit"),
    ],
)
def test_faults_are_named(tmp_path, old, new, message):
    (tmp_path / "lm").write_text(SMALL.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_ngrams(tmp_path / "lm")


def test_damaged_and_oversized_gzip(tmp_path, monkeypatch):
    (tmp_path / "lm").write_bytes(gzip.compress(SMALL.encode())[:-12])
    with pytest.raises(InputError, match="damaged gzip"):
        read_ngrams(tmp_path / "lm")
    monkeypatch.setattr(language_model, "MAX_LANGUAGE_MODEL_BYTES", 1000)
    (tmp_path / "lm").write_bytes(gzip.compress(b"a " * 1000))
    with pytest.raises(LimitError, match="unpacked"):
        read_ngrams(tmp_path / "lm")


def test_irstlms_own_format_is_refused():
    with pytest.raises(InputError, match="iARPA"):
        parse_arpa("iARPA\n" + SMALL)


PRUNED = (
    "\\data\\\nngram 1=4\nngram 2=1\nngram 3=1\nngram 4=1\n"
    "\\1-grams:\n-99 <s> -0.1\n-1 </s>\n-0.5 a -0.2\n-0.7 b -0.3\n"
    "\\2-grams:\n-0.4 <s> a -0.05\n\\3-grams:\n-0.15 a b a -0.6\n\\4-grams:\n-0.01 b b a b\n\\end\\\n"
)


@pytest.mark.parametrize(
    ("sentence", "log10"),
    [
        ("a b a", -0.4 + (-0.05 - 0.2 - 0.7) - 0.15 + (-0.6 - 0.2 - 1)),
        ("b b a b", (-0.1 - 0.7) + (-0.3 - 0.7) + (-0.3 - 0.5) - 0.01 + (-0.3 - 1)),
    ],
)
def test_an_ngram_may_lack_its_history(sentence, log10):
    assert parse_arpa(PRUNED).log_probability(sentence) == pytest.approx(log10 * math.log(10))


@pytest.mark.parametrize("never", ["-99", "-98.9999"])
def test_sentences_can_end_although_the_model_gives_that_no_chance(never):
    model = parse_arpa(PRUNED.replace("-1 </s>", f"{never} </s>"))
    assert model.log_probability("a") == pytest.approx((-0.4 - 0.05 - 0.2 + float(never)) * math.log(10))
    assert model.network().final_log_weight.max() == 0


@pytest.mark.parametrize("content", [EAF, SRT, TEXTGRID, VTT, docx(), r"{\rtf1 a b}"], ids=len)
def test_markup_is_not_taken_for_words(tmp_path, content):
    with pytest.raises(InputError, match="is not plain text"):
        read_ngrams(make(tmp_path, {"text": content}) / "text")
