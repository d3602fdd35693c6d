"""What people do to an output folder between two runs."""

import json
import os
import re
import shutil
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewvox import outputs
from fewvox.errors import InputError
from fewvox.formats.annotations.output import prepare_output, write_alignments
from fewvox.formats.annotations.provenance import Record
from fewvox.formats.annotations.revisions import text_changes, with_kept
from fewvox.formats.corpus import Utterance, read_corpus
from fewvox.formats.records import Interval
from tests.formats.samples import EAF, TEXTGRID, align, edit, evenly, labelled, make


@pytest.fixture
def plain(tmp_path):
    """Eight words of 0.1 s from 0.1 s on, once they are aligned."""
    return make(tmp_path / "c", {"talk.wav": 1, "talk.txt": "a b c d e f g h"})


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def words(path, tier="words"):
    return dict(labelled(path))[tier]


def move(path, old, new):
    edit(path, f"= {old} ", f"= {new} ", -1)


def state(corpus, out, format="textgrid"):
    utterance = prepare_output(read_corpus(corpus), out, format).utterances[0]
    return "corrected" if utterance.corrected else "unknown" if utterance.imported else "ours"


def backups(out):
    return [path.read_text("utf-8") for path in out.glob("*.bak")]


@pytest.mark.parametrize("form", [".2f", ".3f", ".4f", ".5g", ".17g"])
def test_rounding_is_no_correction(plain, out, form):
    path = align(plain, out, margin=0.123457)
    path.write_text(re.sub(r"\d\.\d+", lambda time: format(float(time[0]), form), path.read_text("utf-8")), "utf-16")
    assert state(plain, out) == "ours"
    assert words(align(plain, out))[0] == (0.1, 0.2, "a")
    assert not backups(out)


@pytest.mark.parametrize("moved", [0.2025, 0.21])
def test_a_correction_stays_one_through_runs_formats_and_a_move_of_the_folders(tmp_path, plain, out, moved):
    move(align(plain, out), 0.2, moved)
    for number, format in enumerate(["textgrid", "eaf", "json", "textgrid", "json", "eaf", "textgrid"]):
        plain, out = (
            shutil.copytree(f, tmp_path / str(number) / f.name, copy_function=shutil.copy) for f in (plain, out)
        )
        assert state(plain, out, format) == "corrected"
        assert words(align(plain, out, format, 0.2))[0] == (
            0.1,
            int(moved * 1000) / 1000 if format == "eaf" else moved,
            "a",
        )
    assert align(plain, out, "ctm", 0.2).read_text("utf-8").startswith(f"talk 1 0.100 {str(moved - 0.0999)[:5]} a")
    assert "00:00:00,100 --> 00:00:00,900" in align(plain, out, "srt", 0.2).read_text("utf-8")
    assert not backups(out)


def test_a_move_to_a_zero_crossing_is_a_correction(plain, out):
    move(align(plain, out, margin=0.123457), 0.123457, 0.123812)
    assert state(plain, out) == "corrected"


def test_corrections_to_different_words_in_two_formats_are_both_kept(plain, out):
    grid, elan = align(plain, out), align(plain, out, "eaf")
    move(grid, 0.2, 0.22)
    edit(elan, '"800"', '"830"', -1)
    for format in "json", "textgrid", "eaf":
        found = words(align(plain, out, format, 0.2))
        assert (found[0], found[-1]) == ((0.1, 0.22, "a"), (0.83, 0.9, "h"))


def test_a_later_correction_wins_over_a_file_that_is_only_saved_again(plain, out):
    move(grid := align(plain, out), 0.2, 0.22)
    edit(align(plain, out, "eaf"), '"220"', '"240"', -1)
    os.utime(grid, (2e9, 2e9))
    assert words(align(plain, out))[0] == (0.1, 0.24, "a")


def test_clearing_an_utterance_has_it_aligned_afresh_in_every_format(plain, out):
    move(grid := align(plain, out), 0.2, 0.22)
    align(plain, out), align(plain, out, "json")
    grid.write_text(re.sub(r'text = ".+"', 'text = ""', grid.read_text("utf-8")), "utf-8")
    for format in "textgrid", "json", "textgrid":
        assert words(align(plain, out, format, 0.2))[0] == (0.2, 0.275, "a")


def test_a_file_without_its_record_is_kept_but_is_no_correction(tmp_path, plain, out):
    shutil.copy(align(plain, out), plain)
    assert (state(plain, out), state(plain, tmp_path / "other")) == ("ours", "unknown")
    for _ in range(3):
        assert words(align(plain, out, margin=0.2))[0][0] == 0.2
        assert words(align(plain, tmp_path / "other", margin=0.2))[0][0] == 0.1
    assert state(plain, tmp_path / "other") == "unknown"


def test_a_copy_that_is_corrected_beside_the_recording_is_known_by_the_output_s_record(plain, out):
    move(plain / shutil.copy(align(plain, out), plain), 0.2, 0.22)
    for _ in range(2):
        assert state(plain, out) == "corrected"
        assert words(align(plain, out, margin=0.2))[0] == (0.1, 0.22, "a")


def test_another_aligner_s_file_in_place_of_ours_is_no_correction(tmp_path, plain, out):
    shutil.copy(align(plain, tmp_path / "other", margin=0.137), align(plain, out))
    assert state(plain, out) == "unknown"


def test_the_transcript_wins_where_it_changed_and_other_corrections_stay(plain, out, caplog):
    move(path := align(plain, out), 0.2, 0.22)
    edit(path, '"c"', '"see"')
    edit(plain / "talk.txt", "g", "gee whiz")
    assert '"g" is now "gee whiz"' in prepare_output(read_corpus(plain), out).utterances[0].note
    for _ in range(3):
        found = words(align(plain, out))
        assert [label for *_, label in found] == ["a", "b", "see", "d", "e", "f", "gee", "whiz", "h"]
        assert found[:3] == [(0.1, 0.22, "a"), (0.22, 0.3, "b"), (0.3, 0.4, "see")]
    (backup,) = out.glob("*.bak")
    assert str(backup) in caplog.text


@given(*[st.lists(st.sampled_from("abcde"), min_size=1, max_size=12)] * 2, st.booleans(), st.floats(0, 0.4))
def test_any_change_of_transcript_gives_its_words_in_order(before, after, corrected, margin):
    old = evenly(Utterance("a", None, " ".join(before), ""))
    known = (
        {"corrected": True, "edits": ((0.1, 0.15),), "aligned_text": " ".join(before)}
        if corrected
        else {"imported": True}
    )
    utterance = Utterance(
        "a", None, " ".join(after), "", words=old.words, phones=old.phones, stale=before != after, **known
    )
    assert bool(text_changes(utterance)) == ("".join(before) != "".join(after))
    new = with_kept(evenly(utterance, margin))
    assert [word.label for word in new.words] == after
    assert len(new.phones) == 2 * len(after)
    times = [time for phone in new.phones for time in (phone.start, phone.end)]
    assert times == sorted(times)


def test_another_aligner_s_spelling_is_no_change_of_transcript():
    labels = ["l'", "eau", "<unk>", "new york"]
    kept = tuple(Interval(n, n + 1, label) for n, label in enumerate(labels))
    assert not text_changes(Utterance("a", None, "L’eau, Xyzzy: New York!", "", words=kept, imported=True))


def test_corrections_are_not_used_on_a_recording_of_another_length(plain, out, caplog):
    move(path := align(plain, out), 0.2, 0.22)
    make(plain, {"talk.wav": 1.01})
    assert state(plain, out) == "unknown"
    make(plain, {"talk.wav": 2})
    assert "not as long" in prepare_output(read_corpus(plain), out).utterances[0].note
    assert words(align(plain, out))[0] == (0.1, 0.2, "a")
    assert ["0.22" in text for text in backups(out)] == [True]
    assert f"{path}.bak" in caplog.text


@pytest.mark.parametrize("format", ["textgrid", "eaf"])
def test_edits_to_the_corpus_and_to_the_output_are_both_kept(tmp_path, out, format):
    corpus = make(tmp_path / "c", {"talk.wav": 4, "talk.TextGrid": TEXTGRID})
    path = align(corpus, out, format)
    edit(path, "si no", "si si no")
    edit(path, "two\nlines", "a new note")
    edit(corpus / "talk.TextGrid", "ʼa jɛ̃", "adéu")
    edit(corpus / "talk.TextGrid", "H*", "L*")
    for _ in range(3):
        tiers = labelled(align(corpus, out, format))
        labels = {name: [label for *_, label in own] for name, own in reversed(tiers)}
        assert (labels["B"], labels["B - words"]) == (["si si no"], ["si", "si", "no"])
        assert (labels["A"][1], labels["A - words"][2:]) == ("adéu", ["adéu"])
        assert (labels["notes"], labels["mark"]) == (["a new note"], ["L*"])
    assert "si si no" in align(corpus, out, "vtt").read_text("utf-8")
    assert not backups(out)


def test_where_both_change_a_line_the_corpus_wins_and_the_backup_is_named(tmp_path, out, caplog):
    corpus = make(tmp_path / "c", {"talk.wav": 4, "talk.TextGrid": TEXTGRID})
    edit(path := align(corpus, out), "si no", "mine")
    edit(corpus / "talk.TextGrid", "si no", "theirs")
    assert words(align(corpus, out), "B") == [(1, 2, "theirs")]
    assert ['"mine"' in text for text in backups(out)] == [True]
    assert f"{path}.bak" in caplog.text


GLOSS = """<TIER LINGUISTIC_TYPE_REF="same" PARENT_REF="A - words" TIER_ID="gloss"><ANNOTATION>
<REF_ANNOTATION ANNOTATION_ID="a900" ANNOTATION_REF="a6"><ANNOTATION_VALUE>good</ANNOTATION_VALUE></REF_ANNOTATION>
</ANNOTATION></TIER><LINGUISTIC_TYPE """
FRENCH = """<TIER LINGUISTIC_TYPE_REF="fr" PARENT_REF="A" TIER_ID="French"><ANNOTATION>
<REF_ANNOTATION ANNOTATION_ID="a6" ANNOTATION_REF="a2"><ANNOTATION_VALUE>moins</ANNOTATION_VALUE></REF_ANNOTATION>
</ANNOTATION></TIER><LINGUISTIC_TYPE CONSTRAINTS="Symbolic_Association" LINGUISTIC_TYPE_ID="fr" TIME_ALIGNABLE="false"/>
<LINGUISTIC_TYPE """


def test_dependent_tiers_on_both_sides_keep_their_parents(tmp_path, out):
    corpus = make(tmp_path / "c", {"talk.wav": 4, "talk.eaf": EAF})
    edit(path := align(corpus, out, "eaf"), "<LINGUISTIC_TYPE ", GLOSS)
    edit(path, "good day", "hello")
    edit(corpus / "talk.eaf", "<LINGUISTIC_TYPE ", FRENCH)
    edit(corpus / "talk.eaf", '"1000"', '"1200"')
    for _ in range(3):
        tiers = dict(labelled(align(corpus, out, "eaf", 0.2)))
        assert (tiers["gloss"], tiers["A - words"][0]) == ([(0.6, 1.0, "good")], (0.6, 1.0, "bon"))
        assert (tiers["English"], tiers["French"]) == ([(0.5, 1.7, "hello")], [(2.5, 3.5, "moins")])
    root = ElementTree.parse(path).getroot()
    parents = {tier.get("TIER_ID"): tier.get("PARENT_REF") for tier in root.iter("TIER")}
    assert (parents["gloss"], parents["French"]) == ("A - words", "A")
    assert root.find("LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='fr']") is not None
    whole, (first, second) = root.find("TIER[@TIER_ID='A']/*/*"), root.findall("TIER[@TIER_ID='parts']/*/*")
    slots = [[e.get(f"TIME_SLOT_REF{n}") for n in (1, 2)] for e in (whole, first, second)]
    assert (slots[0], slots[1][1]) == ([slots[1][0], slots[2][1]], slots[2][0])


def test_a_line_that_failed_is_not_taken_as_deleted(tmp_path, out):
    corpus = make(tmp_path / "c", {"talk.wav": 4, "talk.TextGrid": TEXTGRID})
    lines = read_corpus(corpus).utterances
    for format in "json", "eaf", "textgrid":
        prepared = prepare_output(read_corpus(corpus), out, format).utterances
        assert [u.text for u in prepared] == [u.text for u in lines]
        write_alignments([evenly(prepared[0])], out, format, read=(lines, prepared))


def test_corrected_words_stay_when_the_phone_tier_is_renamed(plain, out):
    edit(path := align(plain, out), 'name = "phones"', 'name = "segments"')
    move(path, 0.2, 0.22)
    tiers = dict(labelled(align(plain, out, margin=0.2)))
    assert (tiers["words"][0], len(tiers["segments"])) == ((0.1, 0.22, "a"), 16)


def test_silences_that_were_labelled_stay_labelled(plain, out):
    edit(align(plain, out), 'text = ""', 'text = "sil"', -1)
    for _ in range(2):
        assert words(align(plain, out), "phones")[::17] == [(0, 0.1, "sil"), (0.9, 1, "sil")]


def test_output_inside_the_corpus_is_not_a_second_copy_of_its_recording(tmp_path, plain):
    align(plain, tmp_path / "out")
    corpus = read_corpus(tmp_path)
    assert ([u.name for u in corpus.utterances], corpus.problems) == (["c/talk"], ())


def test_an_edit_made_during_a_run_is_not_overwritten(plain, out):
    path, found = align(plain, out), read_corpus(plain)
    prepared = prepare_output(found, out).utterances
    move(path, 0.2, 0.22)
    with pytest.raises(InputError, match="edited while"):
        write_alignments([evenly(prepared[0])], out, read=(found.utterances, prepared))
    assert words(path)[0] == (0.1, 0.22, "a")


def test_json_is_read_back_as_corrections_and_as_a_corpus(tmp_path, plain, out):
    edit(path := align(plain, out, "json"), ": 0.2,", ": 0.22,", -1)
    assert words(align(plain, out, margin=0.2))[0] == (0.1, 0.22, "a")
    other = make(tmp_path / "other", {"talk.wav": 1, "talk.json": path.read_text("utf-8"), "settings.json": "{}"})
    corpus = read_corpus(other)
    assert ([(u.text, u.words[0].end, u.imported) for u in corpus.utterances], corpus.problems) == (
        [("a b c d e f g h", 0.22, True)],
        (),
    )
    assert json.loads(align(plain, out, "json").read_text("utf-8"))["utterances"][0]["corrected"]


HANDMADE = {
    "talk.srt": "1\n00:00:00,100 --> 00:00:00,900\na b c d e f g h\n\n",
    "talk.vtt": "WEBVTT\n\n00:00:00.123 --> 00:00:00.877\nMy own translation\n\n",
    "talk.ctm": "talk 1 0.10 0.10 a\n",
    "talk.json": '{"notes": "mine"}',
    "talk.TextGrid": TEXTGRID,
    "talk.eaf": EAF,
}


@pytest.mark.parametrize("name", HANDMADE)
def test_a_file_of_the_user_s_is_refused_until_it_may_be_overwritten(plain, out, name):
    path, format = make(out, {name: HANDMADE[name]}) / name, name.partition(".")[2]
    with pytest.raises(InputError, match=f"{name}.*overwrite"):
        prepare_output(read_corpus(plain), out, format)
    assert path.read_text("utf-8") == HANDMADE[name]
    align(plain, out, format, overwrite=True)
    assert align(plain, out, format, 0.2).read_text("utf-8") != HANDMADE[name]


@pytest.mark.parametrize("text", ["a b c d\ne f g h", "a b c d e f g", "a b c d e f g h i"])
def test_subtitles_with_exact_times_are_not_ours_if_their_lines_are_not(plain, out, text):
    make(out, {"talk.srt": f"1\n00:00:00,103 --> 00:00:00,897\n{text}\n\n"})
    with pytest.raises(InputError, match="overwrite"):
        prepare_output(read_corpus(plain), out, "srt")


@pytest.mark.parametrize("format", ["srt", "vtt", "ctm"])
def test_an_export_is_replaced_with_or_without_its_record_unless_it_was_edited(plain, out, format):
    path = align(plain, out, format, 0.123)
    shutil.rmtree(out / ".fewvox")
    before = path.read_text("utf-8")
    assert align(plain, out, format, 0.131).read_text("utf-8") != before
    assert backups(out) == [before]
    edit(path, "131", "132")
    with pytest.raises(InputError, match="overwrite"):
        align(plain, out, format)


def test_a_read_only_output_is_refused_and_others_keep_their_permissions(plain, out):
    (path := align(plain, out)).chmod(0o640)
    mode = path.stat().st_mode
    assert align(plain, out, margin=0.2).stat().st_mode == mode
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        prepare_output(read_corpus(plain), out)


@pytest.mark.parametrize("format", ["textgrid", "eaf"])
def test_outputs_beside_their_recordings_keep_their_corrections(plain, format):
    edit(align(plain, plain, format), *(('"c"', '"see"') if format == "textgrid" else (">c<", ">see<")))
    for again in format, "textgrid", "eaf", "json", format:
        assert words(align(plain, plain, again, 0.2))[2] == (0.3, 0.4, "see")


def test_elan_links_are_plain_paths_and_one_that_worked_still_does(tmp_path):
    def links(path):
        media = ElementTree.parse(path).find("HEADER/MEDIA_DESCRIPTOR")
        return media.get("MEDIA_URL"), media.get("RELATIVE_MEDIA_URL")

    corpus, out = make(tmp_path / "mi día", {"50%25 a.wav": 1, "50%25 a.txt": "a"}), tmp_path / "out"
    expected = "file:///" + (corpus / "50%25 a.wav").as_posix().lstrip("/"), "../mi día/50%25 a.wav"
    path = align(corpus, out, "eaf")
    assert links(path) == expected
    edit(path, "mi día/50%25 a", "mi%20d%C3%ADa/50%2525%20a", -1)  # As release 0.1.0 wrote them.
    assert links(align(corpus, out, "eaf")) == expected
    for relative in ' RELATIVE_MEDIA_URL="./él 1.wav"', "":
        source = EAF.replace(' RELATIVE_MEDIA_URL="./talk.wav"', relative).replace("talk", "él 1")
        corpus = make(tmp_path / "c d", {"él 1.wav": 4, "él 1.eaf": source})
        assert links(align(corpus, out, "eaf")) == ("file:///C:/field/él 1.wav", "../c d/él 1.wav")


def test_ctm_has_the_fields_that_nist_s_validator_wants(tmp_path):
    sound = make(tmp_path, {"a.wav": 1}) / "a.wav"
    found = evenly(Utterance("día/a 1.b", sound, "don’t [noise] 20", "s"))
    rows = [line.split() for line in write_alignments([found], tmp_path, "ctm").read_text("utf-8").splitlines()]
    assert {row[0] for row in rows} == {"d_u00eda--a_1_u002eb"}
    assert [row[4:] for row in rows] == [["don't", "0.500"], ["[noise]", "0.500", "non-lex"], ["20", "0.500", "misc"]]


def grid(**tiers):
    body = (
        f'"IntervalTier" "{name}" 0 9 2 {n} {n + 1} "{a}" {n + 4} {n + 5} "{b}"'
        for n, (name, (a, b)) in enumerate(tiers.items())
    )
    return f'"ooTextFile" "TextGrid" 0 9 <exists> {len(tiers)}\n' + "\n".join(body)


@pytest.mark.parametrize(
    ("name", "labels", "reason"),
    [
        ("Tone", ("hello", "there"), "commentary"),
        ("Errors", ("loud silence", "."), "commentary"),
        ("id", ("1", "2"), "ids"),
        ("A", ("078.001", "078.002"), "ids"),
        ("A", ("story_1", "story_2"), "ids"),
        ("A", ("?", "."), "no words"),
        ("A", ("ma55", "ma35"), None),
        ("A", ("10:05", "1.05"), None),
        ("A", ("100", "2005"), None),
        ("Ida", ("hello", "there"), None),
    ],
)
def test_a_tier_that_is_not_speech_is_named_once_with_the_reason(tmp_path, caplog, name, labels, reason):
    text = grid(Ann=("bon día", "si"), **{name: labels})
    corpus = read_corpus(make(tmp_path, {"a.wav": "", "a.TextGrid": text, "b.wav": "", "b.TextGrid": text}))
    assert {u.tier for u in corpus.utterances} == ({"Ann"} if reason else {"Ann", name})
    assert len(re.findall(f"a and 1 more: The tier '{name}'.*{reason}", caplog.text)) == bool(reason)


def test_the_text_under_an_id_tier_is_the_transcript(tmp_path):
    text = EAF.replace('"A"', '"ref@A"').replace('"English"', '"tx@A"')
    (utterance,) = read_corpus(make(tmp_path, {"talk.wav": "", "talk.eaf": text})).utterances
    assert (utterance.text, utterance.tier, utterance.start) == ("good day", "tx@A", 0.5)


@pytest.mark.parametrize(
    "damage",
    [
        {"generation": None},
        {"audio_path": 1},
        {"audio_seconds": "1"},
        {"source": {"a": [[0, 10**400, "a"]]}},
        {"entries": {"": [[[], [], None, "fewvox", []]]}},
        {"entries": {"": [[[], [], "a", "fewvox", [[0, "1"]]]]}},
    ],
)
def test_a_damaged_record_counts_as_none(plain, out, damage):
    record = outputs._record_path(path := align(plain, out))
    data = json.loads(record.read_text("utf-8"))
    assert Record.read(path)
    for text in json.dumps(data | {"payload": data["payload"] | damage}), "[" * 100_000:
        record.write_text(text, "utf-8")
        assert Record.read(path) is None
