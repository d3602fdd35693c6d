import shutil

import pytest

import fewvox
from fewvox.formats.annotations.tiers import read_annotation
from fewvox.formats.records import Alignment, Interval, Line, Utterance
from fewvox.language.alignment.turns import turns_of
from fewvox.text.pronunciation import Pronouncer


@pytest.fixture
def case(data, tmp_path):
    return lambda name: shutil.copytree(
        data.parent / "cases" / name, tmp_path / "corpus", copy_function=shutil.copyfile
    )


def aligned(corpus, out, **options):
    result = fewvox.align(corpus, out, jobs=1, **(options or {"language": "en-us"}))
    assert {outcome.status for outcome in result.outcomes} == {"done"}
    assert not result.unknown_words
    tiers = read_annotation(out / "a.TextGrid", corpus / "a.flac").tiers
    return {tier.name: [i for i in tier.intervals if i.label] for tier in tiers}


def labels(intervals):
    return " ".join(interval.label for interval in intervals)


@pytest.mark.parametrize("in_place", [False, True])
def test_speaker_labels_become_tiers_whose_corrections_are_kept(case, tmp_path, in_place):
    corpus = case("transcripts/labels")
    out = corpus if in_place else tmp_path / "out"
    tiers = aligned(corpus, out)
    assert labels(tiers["INTERVIEWER - words"]) == "Will we ever forget it"
    assert labels(tiers["SPEAKER 2"]) == "Gad, your letter came just in time."
    assert tiers["INTERVIEWER - words"][0].start == pytest.approx(0.22, abs=0.03)
    path = out / "a.TextGrid"
    path.write_text(path.read_text("utf-8").replace('"letter"', '"ledder"'), "utf-8")
    again = aligned(corpus, out)
    assert list(again) == list(tiers)
    assert labels(again["SPEAKER 2 - words"]) == "Gad your ledder came just in time"


def test_a_turn_that_was_not_found_is_named():
    lines = Line("a b", "A"), Line("lost", "B"), Line("c", "C")
    words = Interval(0, 1, "a"), Interval(1, 2, "b"), Interval(3, 4, "c")
    whole = Alignment(Utterance("r", None, "a b lost c", "", lines=lines), words, (), 1.0)
    turns, (lost,) = turns_of(whole, Pronouncer(ipa=True))
    assert [(turn.tier, turn.start, turn.end) for turn in turns] == [("A", 0, 2.5), ("C", 2.5, None)]
    assert (lost.name, lost.status) == ("r (B: lost)", "failed")


def test_false_starts(case, tmp_path):
    tiers = aligned(case("transcripts/cutoff"), tmp_path / "out")
    starts = [word for word in tiers["words"] if word.label == "sh-"]
    assert [labels(p for p in tiers["phones"] if w.start <= p.start < w.end) for w in starts] == ["ʃ", "ʃ"]


@pytest.mark.parametrize("late", [False, True])
def test_subtitles_are_aligned_even_if_they_are_late(case, tmp_path, late):
    corpus = case("transcripts/srt")
    if late:
        text = (corpus / "a.srt").read_text().replace(":01,", ":02,").replace(":00,", ":01,")
        (corpus / "a.srt").write_text(text)
    words = aligned(corpus, tmp_path / "out")["words"]
    assert labels(words) == "Will we ever forget it Gad your letter came just in time"
    assert words[0].start == pytest.approx(0.22, abs=0.03)


def test_cues(case, tmp_path):
    corpus = case("transcripts/cues")
    fewvox.align(corpus, tmp_path / "out", language="en-us", format="srt", jobs=1)
    for name in "ab":
        blocks = (tmp_path / "out" / f"{name}.srt").read_text().split("\n\n")[:-1]
        cues = [" ".join(block.split("\n")[2:]) for block in blocks]
        assert cues == (corpus / f"{name}.txt").read_text().strip().split("\n\n")


def test_a_currency_sign_is_spoken_after_its_number(case, tmp_path):
    number, sign = aligned(case("transcripts/currency"), tmp_path / "out", language="ca")["words"][4:6]
    assert (number.label, sign.label) == ("50.000", "€")
    assert (sign.start, sign.end) == pytest.approx((3.34, 3.72), abs=0.06)


@pytest.mark.parametrize(
    ("name", "words"),
    [("no-spaces", "わたし は 日曜日 も 働いて います"), ("eszett", "Aber ich begrüße die Anzeichen eines Wandels")],
)
def test_words_are_found_in_the_lexicon(case, tmp_path, name, words):
    corpus = case(f"transcripts/{name}")
    assert labels(aligned(corpus, tmp_path / "out", lexicon=corpus / "lex.tsv")["words"]) == words


def test_a_clock_time_in_a_word_list(case, command):
    folder = case("commands/clock")
    _, table, _ = command("recognize", folder / "a.flac", "--words", folder / "w.txt", "--language", "en-us")
    assert "\tMonday morning at 5:00\t" in table
