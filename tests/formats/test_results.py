import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewvox
from fewvox.formats.results import match_paths, read_results, write_results


def test_the_table_is_unquoted_and_one_row_an_input():
    stream = io.StringIO()
    write_results([("a\tb.wav", 'say "hi\n', 0.5), ("c.wav", "", 0)], stream)
    assert stream.getvalue() == 'path\ttext\tconfidence\na b.wav\tsay "hi \t0.500\nc.wav\t\t0.000\n'


@given(st.lists(st.text(st.characters(categories=["L", "M", "N", "P", "S"])), max_size=4))
def test_text_round_trips(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "results.tsv"
    write_results([(f"{n}.wav", text, 1) for n, text in enumerate(texts)], path)
    assert [row.text for row in read_results(path)] == texts


@pytest.mark.parametrize(
    ("hypotheses", "references", "matches"),
    [
        (["/x/clips/b.wav", "C:\\x\\a.MP3"], ["a.mp3", "b.mp3"], [1, 0]),
        (["c/s2/a.wav", "c/s1/a.wav"], ["/d/s1/a.wav", "/d/s2/a.wav"], [1, 0]),
        (["c/s1/a.wav"], ["d/s2/a.wav", "d/s1/b.wav"], [None, None]),
        (["a.wav"], ["s1/a.wav", "s2/a.wav"], [None, None]),
        (["a.mp3", "a.wav"], ["a.wav", "a.mp3"], [1, 0]),
        (["a.1", "a.2"], ["a.2.wav"], [1]),
        (["x/a.wav#t=2.000,3.000"], ["a.wav#t=0.000,1.000", "a.wav#t=2.000,3.000"], [None, 0]),
    ],
)
def test_paths_match_from_their_ends(hypotheses, references, matches):
    assert match_paths(hypotheses, references) == matches


@pytest.mark.parametrize("text", ["=1+1", "+1", "-ka", "@home", '"=1+1"', "'=1", "\uff1d1"])
def test_a_formula_stays_text_and_is_scored(text, tmp_path):
    write_results([(f"{text}.wav", f"{text} word", 1)], path := tmp_path / "results.tsv")
    assert path.read_text("utf-8").splitlines()[1] == f"'{text}.wav\t'{text} word\t1.000"
    (reference := tmp_path / "reference.tsv").write_text(f"path\ttext\nclips/{text}.wav\t{text} word\n", "utf-8")
    assert fewvox.score(path, reference).errors.percent == 0
