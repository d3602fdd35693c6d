"""Drafts on disk: what is filled, what a second run keeps, and what training is given."""

import json
import shutil
import unicodedata
from pathlib import Path

import pympi
import pytest
from praatio import textgrid

from fewvox.errors import InputError, OverwriteError
from fewvox.formats.annotations.marks import mark, untouched
from fewvox.formats.corpora.undrafted import find_undrafted
from fewvox.formats.corpus import read_corpus
from fewvox.formats.drafts.output import SUFFIXES
from fewvox.formats.records import Interval
from tests.formats.samples import EAF, align, draft, edit, labelled, make

EDITABLE = "eaf", "textgrid"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(make(tmp_path, {"in/talk.wav": 5}))
    monkeypatch.setenv("FEWVOX_CACHE", str(tmp_path / ".cache"))


def texts(path, tier="speech"):
    return [label for _, _, label in dict(labelled(path))[tier]]


def truth(corpus):
    found = read_corpus(corpus)
    assert not found.problems
    assert not any(utterance.words or utterance.kept for utterance in found.utterances)
    return [(u.audio.resolve().relative_to(Path.cwd()).as_posix(), u.start, u.end, u.text) for u in found.utterances]


def saved_again(path, to):
    """By another program, with its accents in another form, and so without its record."""
    Path(to).parent.mkdir(exist_ok=True)
    if path.suffix == ".eaf":
        pympi.Eaf(str(path)).to_file(to)
    else:
        textgrid.openTextgrid(str(path), True).save(to, "short_textgrid", True)
    text = unicodedata.normalize("NFD", Path(to).read_text("utf-8"))
    Path(to).write_text(text, "utf-8" if path.suffix == ".eaf" else "utf-16")


def test_elan_reads_the_utterances_their_marks_and_each_words_confidence():
    eaf = pympi.Eaf(str(draft()))
    assert eaf.get_annotation_data_for_tier("speech")[0] == (500, 1500, "wá n1")
    assert eaf.get_annotation_data_for_tier("speech - fewvox draft")[0] == (500, 1500, mark("wá n1", 0.7))
    assert eaf.get_annotation_data_for_tier("speech - fewvox words")[1] == (1000, 1400, "n1")
    assert eaf.get_annotation_data_for_tier("speech - fewvox confidence")[1] == (1000, 1400, "90%", "n1")
    assert next(iter(eaf.get_tier_names())) == "speech"
    assert eaf.get_linked_files()[0]["RELATIVE_MEDIA_URL"] == "../in/talk.wav"


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        ([(0, 1, " a  b"), (1, 2, "c")], 2),
        ([(0.3, 1.4, "a b"), (1.4, 3, "c")], 2),
        ([(0, 2, "a b c")], 1),
        ([(0, 2, "a bc")], 1),
        ([(0, 0.5, "a"), (0.5, 1, "b"), (1, 2, "c")], 3),
        ([(0, 0.5, "a b"), (0.5, 1, "a b")], 2),
        ([(0, 1, "a"), (1, 2, "c.")], 0),
        ([(0, 1, "ab"), (1, 2, "C")], 0),
        ([(0, 1, "c"), (5, 6, "a b")], 0),
    ],
    ids=["spaced", "moved", "joined", "joined by Praat", "divided", "divided by ELAN", "cut", "respelled", "elsewhere"],
)
def test_only_a_change_of_text_is_a_correction(lines, left):
    marks = [Interval(0, 1, mark("a b", 0.5)), Interval(1, 2, mark("c", 0.5))]
    assert len(untouched([Interval(*line) for line in lines], marks)) == left


def test_curling_an_apostrophe_corrects_nothing():
    edit(draft("txt", "l'eau"), "'", "’", -1)
    assert [(u.text[:5], u.draft) for u in read_corpus("out", drafts=True).utterances] == [("l’eau", True)] * 3


@pytest.mark.parametrize("format", SUFFIXES)
def test_training_gets_the_corrected_drafts_alone(format, caplog):
    path = draft(format)
    with pytest.raises(InputError, match=r"only drafts that nobody has corrected \(3\)"):
        read_corpus("out")
    edit(path, "wá n3", "wa na")
    assert truth("out") == truth(".") == [("in/talk.wav", 2.0, 3.0, "wa na")]
    assert caplog.text.count("2 drafts that nobody has corrected were left out") == 2
    assert "tier" not in caplog.text
    assert [u.draft for u in read_corpus(path, drafts=True).utterances] == [True, False, True]


@pytest.mark.parametrize("format", EDITABLE)
@pytest.mark.parametrize("place", ["in", "other"])
def test_marks_outlast_another_program_a_copy_and_a_new_name_for_the_tier(format, place):
    path = draft(format)
    edit(path, "wá n3", "wa na")
    edit(path, mark("wá n4", 0.7), "ok")
    edit(path, '"speech"', '"Maria"')
    saved_again(path, f"{place}/{path.name}")
    shutil.rmtree("out")
    assert [(start, unicodedata.normalize("NFC", text)) for _, start, _, text in truth(".")] == [
        (2, "wa na"),
        (3.5, "wá n4"),
    ]


@pytest.mark.parametrize(
    "first", [{"a.wav": 1, "a.txt": "one"}, {"clips/a.wav": 1, "validated.tsv": "path\tsentence\na.wav\tone\n"}]
)
def test_drafts_may_lie_among_the_first_corpus(first):
    make(Path("first"), first)
    edit(draft(), "wá n3", "wa na")
    shutil.copy("out/talk.eaf", "first")
    assert [text for *_, text in truth("first")] == ["one", "wa na"]
    shutil.move("in", "gone")
    assert "has moved" in read_corpus("first").problems[0].reason


def test_a_recordings_own_transcript_wins_and_no_speech_is_given_twice():
    edit(draft("eaf"), "wá n3", "wa na")
    edit(draft("textgrid"), "wá n4", "wa ne")
    draft("txt", out="in")
    assert [text for *_, text in truth(".")] == ["wa na", "wa ne"]
    make(Path(), {"in/talk.lab": "all of it"})
    assert [text for *_, text in truth(".")] == ["all of it"]


@pytest.mark.parametrize("format", ["txt", "srt", "vtt", "json"])
def test_an_unedited_copy_of_any_format_is_still_a_draft(format):
    copy = Path(shutil.copy(draft(format), "in"))
    shutil.rmtree("out")
    with pytest.raises(InputError, match="only drafts"):
        read_corpus("in")
    edit(copy, "wá n3", "wa na")
    assert "wa na" in truth("in")[0][-1]


def test_a_transcript_that_the_model_matches_exactly_is_no_draft():
    make(Path(), {"in/talk.txt": (text := "wá n1\nwá n3\nwá n4\n")})
    assert draft("txt").read_text("utf-8") == text
    assert len(truth("in")) == 1


def test_lines_of_text_that_were_joined_or_added_get_the_times_around_them():
    draft("txt").write_text("wa na ne\r\n\r\nwá n4\r\nmore\r\n", "utf-8-sig")
    assert truth("out") == [("in/talk.wav", 0.5, 3.0, "wa na ne"), ("in/talk.wav", 4.5, None, "more")]


@pytest.mark.parametrize("drafted", ["eaf", "txt"])
@pytest.mark.parametrize("format", [*EDITABLE, "json"])
def test_an_aligned_draft_is_still_a_draft(drafted, format):
    edit(draft(drafted), "wá n3", "wa na")
    path = align("out", "aligned", format)
    assert texts(path, "speech - words") == ["wá", "n1", "wa", "na", "wá", "n4"]
    assert [utterance.text for utterance in read_corpus("aligned").utterances] == ["wa na"]


@pytest.mark.parametrize("format", EDITABLE)
@pytest.mark.parametrize("out", ["out", "in"])
def test_another_run_renews_only_the_untouched_drafts(format, out):
    path = draft(format, out=out)
    assert texts(draft(format, "ma", out=out)) == ["ma n1", "ma n3", "ma n4"]
    edit(path, "ma n1", "")
    edit(path, "ma n3", "wa na")
    for word in "pa", "ka":
        assert texts(draft(format, word, out=out)) == ["wa na", f"{word} n4"]
        assert texts(path, "speech - fewvox words")[-2:] == [word, "n4"]
    assert [text for *_, text in truth(out)] == ["wa na"]
    edit(path, mark("ka n4", 0.7), mark("ka n4", 0.7) + " OK")
    assert texts(draft(format, "ta", out=out)) == ["wa na", "ka n4"]
    assert not list(Path().rglob("*.bak"))


def test_a_draft_whose_words_were_edited_is_neither_renewed_nor_trusted():
    path = draft("textgrid")
    edit(path, '"n1"', '"ni"')
    edit(path, "xmax = 2.9 \n", "xmax = 2.8 \n")
    assert texts(draft("textgrid", "ma")) == ["wá n1", "wá n3", "ma n4"]
    assert dict(labelled(path))["speech - fewvox words"][1:4:2] == [(1.0, 1.4, "ni"), (2.5, 2.8, "n3")]
    assert all(utterance.draft for utterance in read_corpus("out", drafts=True).utterances)


def test_a_correction_that_is_saved_while_the_model_works_stays():
    path = draft()
    draft(word="ma", meanwhile=lambda: edit(path, "wá n3", "wa na"))
    assert texts(path) == ["ma n1", "wa na", "ma n4"]


def test_corrections_reach_the_other_formats_and_stay_there():
    edit(draft(), "wá n3", "wa na")
    assert draft("txt", "ma").read_text("utf-8") == "ma n1\nwa na\nma n4\n"
    assert "00:00:02,000 --> 00:00:03,000\nwa na\n" in draft("srt").read_text("utf-8")
    entries = json.loads(draft("json").read_text("utf-8"))["utterances"]
    assert [("draft" in entry, len(entry["words"])) for entry in entries] == [(True, 2), (False, 0), (True, 2)]
    draft("textgrid")
    Path("out/talk.eaf").unlink()
    assert texts(draft("textgrid", "pa")) == ["pa n1", "wa na", "pa n4"]


def test_only_the_empty_segment_of_an_elan_file_is_filled_and_all_else_is_kept():
    make(Path(), {"in/talk.eaf": (original := EAF.replace("a &lt; b", ""))})
    path = draft(given="in/talk.eaf")
    theirs = dict(labelled(Path("in/talk.eaf")))
    assert dict(labelled(path)).items() >= (theirs | {"A": [*theirs["A"], (2.5, 3.5, "wá n3")]}).items()
    assert '<ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="ts4" TIME_SLOT_REF2="ts5">' in path.read_text(
        "utf-8"
    )
    assert Path("in/talk.eaf").read_text("utf-8") == original
    with pytest.raises(InputError, match="one of the inputs"):
        draft(out="in")
    edit(path, "wá n3", "wa na")
    assert [text for *_, text in truth(".")] == ["bon día", "wa na"]


def segmented(**tiers):
    eaf = pympi.Eaf()
    eaf.remove_tier("default")
    for name, rows in tiers.items():
        eaf.add_tier(name)
        for row in rows:
            eaf.add_annotation(name, *row)
    Path("in/talk.eaf").unlink(missing_ok=True)
    eaf.to_file("in/talk.eaf")
    return eaf


def test_every_speaker_is_filled_but_no_translation():
    segmented(A=[(0, 2000, "")], B=[(1500, 3000, ""), (3000, 4000, "si")], translation=[(0, 2000, "")])
    assert [texts(draft(), tier) for tier in ("A", "B", "translation")] == [["wá n2"], ["wá n3", "si"], []]
    segmented(A=[(0, 2000, "")], French=[(0, 2000, "")])
    with pytest.raises(InputError, match="Pick the one to fill with `tier=`"):
        draft()
    assert [texts(draft(tiers=["A"]), tier) for tier in ("A", "French")] == [["wá n2"], []]


def test_text_goes_under_a_tier_of_ids():
    eaf = segmented(ref=[(0, 2000, "story.001"), (2000, 4000, "story.002")])
    assert texts(draft()) == ["wá n2", "wá n4"]
    eaf.add_linguistic_type("under", "Symbolic_Association", False)
    eaf.add_tier("tx", "under", "ref")
    eaf.add_ref_annotation("tx", "ref", 1000, "si")
    eaf.to_file("in/talk.eaf")
    assert pympi.Eaf(str(draft())).get_annotation_data_for_tier("tx")[1] == (2000, 4000, "wá n4", "story.002")


def test_a_corrected_copy_follows_later_work_on_the_original():
    segmented(A=[(0, 1000, "old"), (1000, 2000, ""), (2000, 3000, ""), (3000, 4000, "")])
    edit(draft(), "wá n2", "here")
    segmented(A=[(0, 1000, "new"), (1000, 2000, "there"), (2000, 3000, "there"), (3000, 4000, ""), (4000, 5000, "")])
    assert texts(draft(word="ma"), "A") == ["new", "here", "there", "ma n4", "ma n5"]


@pytest.mark.parametrize("given", ["in", "out"])
def test_a_copy_keeps_the_users_text_when_its_original_is_gone(given):
    segmented(A=[(0, 1000, "mine"), (1000, 2000, "")])
    draft()
    Path("in/talk.eaf").unlink()
    for word in "ma", "pa":
        assert texts(draft(word=word, given=given), "A") == ["mine", f"{word} n2"]


def test_deleting_the_tier_of_marks_accepts_every_draft_that_is_left():
    eaf = pympi.Eaf(str(draft()))
    eaf.remove_tier("speech - fewvox draft")
    eaf.remove_annotation("speech", 1000)
    eaf.to_file("out/talk.eaf")
    shutil.rmtree("out/.fewvox")
    assert [text for *_, text in truth("out")] == texts(draft(word="ma")) == ["wá n3", "wá n4"]


@pytest.mark.parametrize("format", ["txt", "srt", "json"])
def test_an_edited_draft_that_cannot_be_merged_is_refused(format):
    edit(draft(format), "wá n3", "wa na")
    with pytest.raises(OverwriteError):
        draft(format)


def test_a_video_beside_its_sound_is_not_drafted_twice():
    make(Path(), {"in/talk.mp4": b"", "in/b/film.mp4": b""})
    assert [(u.name, u.audio.name) for u in find_undrafted("in").utterances] == [
        ("b/film", "film.mp4"),
        ("talk", "talk.wav"),
    ]
