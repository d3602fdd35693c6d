import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from fewvox.errors import InputError
from fewvox.formats.annotations.textgrid import render_textgrid
from fewvox.formats.records import Annotation, Interval, Tier
from fewvox.language.error_rates import Errors, count_errors, error_rate
from fewvox.language.scoring.score import score
from tests.formats.samples import make

sentences = st.lists(st.sampled_from(["a", "b", "cd", "é"]), min_size=1, max_size=8)


@given(sentences, sentences)
def test_counts_agree_with_jiwer(hypothesis, reference):
    other = jiwer.process_words(" ".join(reference), " ".join(hypothesis))
    wanted = Errors(len(reference), other.substitutions, other.deletions, other.insertions)
    assert count_errors(hypothesis, reference) == wanted


def test_the_interval_of_single_words_is_binomial():
    rate = error_rate([(["a"], ["a"])] * 300 + [(["b"], ["a"])] * 100)
    assert rate.percent == rate.sentence_percent == 25
    assert rate.interval_percent == pytest.approx(binom.ppf([0.025, 0.975], 400, 0.25) / 4, abs=0.3)


@pytest.mark.parametrize(
    "reference",
    [
        {"r/a.wav": "", "r/a.lab": "L’eau, [noise] est là.", "r/b.wav": "", "r/b.lab": "un deux"},
        {"r/validated.tsv": "path\tsentence\na.mp3\tL’eau, est là.\nb.mp3\tun deux\n"},
        {"r": "path\ttext\nx/a.wav\tL’eau, est là.\nx/b.wav\tun deux\n"},
    ],
)
def test_words_ignore_form_and_a_missing_hypothesis_counts(tmp_path, reference):
    make(tmp_path, reference | {"h.tsv": "path\ttext\tconfidence\nr/a.wav\tl'eau et la\u0300 oui\t1\nz.wav\tun\t1\n"})
    result = score(tmp_path / "h.tsv", tmp_path / "r")
    errors = result.errors
    assert (errors.tokens, errors.substitutions, errors.deletions, errors.insertions) == (5, 1, 2, 1)
    assert errors.percent == 80
    assert [(o.name[-5], o.status) for o in result.outcomes] == [("a", "done"), ("b", "doubtful"), ("z", "failed")]


def test_phones_are_compared_in_one_spelling(tmp_path):
    make(tmp_path, {"h.tsv": "path\ttext\na\tɡ aː t\nb\tp\n", "r.tsv": "path\ttext\na\tGo, at!\nb\tunheard\n"})
    make(tmp_path, {"lexicon": "go\tg a:\nat\ta t\n"})
    result = score(tmp_path / "h.tsv", tmp_path / "r.tsv", phones=True, lexicon=tmp_path / "lexicon")
    assert (result.unit, result.errors.percent, result.errors.deletions) == ("phone", 25, 1)
    assert "unheard" in result.outcomes[1].reason
    with pytest.raises(InputError, match="`lexicon=`"):
        score(tmp_path / "h.tsv", tmp_path / "r.tsv", phones=True)


def test_tables_with_nothing_in_common_are_an_error(tmp_path):
    make(tmp_path, {"h.tsv": "path\ttext\na\tx\n", "r.tsv": "path\ttext\nb\tx\n"})
    with pytest.raises(InputError, match="No path"):
        score(tmp_path / "h.tsv", tmp_path / "r.tsv")


def test_boundaries(tmp_path):
    def grid(labels, *times):
        return render_textgrid(Annotation((Tier("phones", tuple(map(Interval, times, times[1:], labels))),), 0, 1))

    files = {"r/a.TextGrid": grid("abc", 0.1, 0.2, 0.3, 0.4), "h/clips/a.TextGrid": grid("xyz", 0.1, 0.22, 0.34, 0.5)}
    files |= {"r/b.TextGrid": grid("abc", 0.1, 0.2, 0.3, 0.4), "h/clips/b.TextGrid": grid("ac", 0.1, 0.3, 0.4)}
    make(tmp_path, files | {"r/c.TextGrid": grid("a", 0.1, 0.2)})
    result = score(tmp_path / "h", tmp_path / "r")
    assert (result.boundaries, result.missing) == (10, 3)
    assert (result.within_10_percent, result.within_20_percent, result.within_50_percent) == (40, 50, 60)
    assert result.mean_ms == pytest.approx(160 / 7)
    assert [outcome.status for outcome in result.outcomes] == ["done", "doubtful", "doubtful"]


def test_turkish_capitals_are_no_errors(tmp_path):
    for name, text in ("heard", "ılık" + " su" * 30), ("said", "Ilık" + " su" * 30):
        (tmp_path / f"{name}.tsv").write_text(f"path\ttext\na\t{text}\n", "utf-8")
    assert score(tmp_path / "heard.tsv", tmp_path / "said.tsv", language="tr").errors.percent == 0
