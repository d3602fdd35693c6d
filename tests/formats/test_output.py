import json
import os
import shutil
import subprocess
from dataclasses import replace

import pytest
from praatio import textgrid as praatio

from fewvox.errors import InputError
from fewvox.formats.annotations.output import SUFFIXES, prepare_output, write_alignments
from fewvox.formats.annotations.tiers import read_annotation
from fewvox.formats.corpus import Utterance, read_corpus
from fewvox.formats.records import Alignment, Interval
from tests.formats.samples import EAF, TEXTGRID, align, edit, evenly, labelled, make

SOURCES = {"textgrid": {"talk.wav": 4, "talk.TextGrid": TEXTGRID}, "eaf": {"talk.wav": 4, "talk.eaf": EAF}}
SOURCES["lab"] = {"talk.wav": 1, "talk.lab": "bon día"}
SOURCES["kaldi"] = {"talk.wav": 4, "wav.scp": "talk talk.wav", "text": "u bon día\nv si no\nw a b"}
SOURCES["kaldi"] |= {"segments": "u talk 0 2\nv talk 1 3\nw talk 3 4", "utt2spk": "u s\nv s\nw s"}


def as_corpus(path, source):
    shutil.copy(source / "talk.wav", path.parent)
    return path.parent


def test_a_plain_textgrid_tiles_the_recording(tmp_path):
    make(tmp_path / "c", {"s/a.b.wav": 1.0000625, "s/a.b.lab": 'say "ʃ"'})
    (utterance,) = read_corpus(tmp_path / "c").utterances
    path = write_alignments([evenly(utterance, 0, seconds=1.01)], tmp_path / "out")
    assert path == tmp_path / "out/s/a.b.TextGrid"
    grid = praatio.openTextgrid(str(path), includeEmptyIntervals=True)
    assert grid.tierNames == ("words", "phones")
    assert [word.label for word in grid.getTier("words").entries] == ["say", '"ʃ"']
    assert grid.maxTimestamp == grid.getTier("phones").entries[-1].end == 1.0000625


@pytest.mark.parametrize("source", ["textgrid", "eaf"])
def test_the_user_s_tiers_are_untouched(tmp_path, source):
    corpus = make(tmp_path / "c", SOURCES[source])
    sound = corpus / "talk.wav"
    before = read_annotation(corpus / f"talk{SUFFIXES[source]}", sound).tiers
    path = align(corpus, tmp_path / "out", source)
    after = read_annotation(path, sound).tiers
    assert after[: len(before)] == before
    assert [tier.name for tier in after[len(before) :]][:2] == ["A - words", "A - phones"]
    assert dict(labelled(path))["A - words"][0] == (0.6, 1.0, "bon")
    if source == "eaf":
        assert 'RELATIVE_MEDIA_URL="../c/talk.wav"' in path.read_text("utf-8")


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("format", ["textgrid", "eaf"])
class TestAligningAgain:
    @pytest.fixture(autouse=True)
    def _first_run(self, tmp_path, source, format):
        self.corpus = make(tmp_path / "c", SOURCES[source])
        self.first = align(self.corpus, tmp_path / "first", format)
        self.before = labelled(self.first)
        self.marks = '""' if format == "textgrid" else "><"

    def correct(self):
        edit(self.first, "ʃ".join(self.marks), "ʒ".join(self.marks))

    def check(self, path, corrected):
        after = labelled(path)
        assert [name for name, _ in after] == [name for name, _ in self.before]
        starts = [(a[0], b[0]) for (n, x), (_, y) in zip(after, self.before) for a, b in zip(x, y) if "words" in n]  # noqa: B905
        assert (starts[0][0] == starts[0][1]) == corrected
        assert len(starts) == 2 or starts[2][0] != starts[2][1]
        assert path.read_text("utf-8").count("ʒ") == corrected

    def test_the_same_run_gives_the_same_file(self, format):
        before = self.first.read_bytes()
        assert align(self.corpus, self.first.parent, format).read_bytes() == before
        assert list(self.first.parent.glob("[!.]*")) == [self.first]

    @pytest.mark.parametrize("corrected", [False, True])
    def test_from_our_output_only_corrections_stay(self, tmp_path, format, corrected):
        if corrected:
            self.correct()
        again = as_corpus(self.first, self.corpus)
        utterances = read_corpus(again).utterances
        assert [u.corrected for u in utterances] == [corrected] + [False] * (len(utterances) - 1)
        assert [len(u.phones) for u in utterances] == [2 * len(u.text.split()) for u in utterances]
        self.check(align(again, tmp_path / "second", format, 0.2), corrected)

    @pytest.mark.parametrize("corrected", [False, True])
    def test_over_our_output_only_corrections_stay(self, format, corrected):
        if corrected:
            self.correct()
        assert prepare_output(read_corpus(self.corpus), self.first.parent, format).utterances[0].corrected == corrected
        for _ in range(2):
            self.check(align(self.corpus, self.first.parent, format, 0.2), corrected)


def save_with_praatio(path, move):
    grid = praatio.openTextgrid(str(path), includeEmptyIntervals=False)
    tier = grid.getTier("phones")
    if move:
        *rest, before, last = tier.entries
        tier = tier.new(entries=[*rest, (before.start, 0.75, before.label), (0.75, last.end, last.label)])
    grid.replaceTier("phones", tier)
    grid.save(str(path), "short_textgrid", includeBlankSpaces=True)


def save_with_praat(path, move):
    edits = 'Remove left boundary: 2, 5\nInsert boundary: 2, 0.75\nSet interval text: 2, 4, "a"\n'
    edits += 'Set interval text: 2, 5, "ʃ"\n'
    script = path.with_suffix(".praat")
    script.write_text(f'Read from file: "{path}"\n{edits * move}Save as text file: "{path}"\n', "utf-8")
    subprocess.run(
        ["praat", "--no-pref-files", "--run", script], check=True, env=os.environ | {"HOME": str(path.parent)}
    )


@pytest.mark.parametrize("save", [save_with_praatio] + [save_with_praat] * bool(shutil.which("praat")))
@pytest.mark.parametrize("move", [False, True])
def test_saving_is_no_correction_but_moving_a_boundary_is(tmp_path, save, move):
    corpus = make(tmp_path / "c", SOURCES["lab"])
    path = align(corpus, tmp_path / "out")
    save(path, move)
    (utterance,) = read_corpus(path.parent).utterances
    assert (utterance.corrected, utterance.imported) == (move, False)
    assert utterance.phones[-1] == Interval(0.75 if move else 0.7, 0.9, "ʃ")


def test_of_two_corrections_the_later_wins_and_the_other_is_saved(tmp_path):
    corpus = make(tmp_path / "c", SOURCES["lab"])
    path = align(corpus, tmp_path / "out")
    shutil.copy(path, corpus)
    edit(path, '"ʃ"', '"s"')
    edit(corpus / path.name, '"ʃ"', '"z"')
    os.utime(path, (0, 0))
    assert dict(labelled(align(corpus, path.parent)))["phones"][1][2] == "z"
    (backup,) = path.parent.glob("*.bak")
    assert '"s"' in backup.read_text("utf-8")


def test_a_tier_added_to_the_output_stays(tmp_path):
    corpus = make(tmp_path / "c", SOURCES["lab"])
    path = align(corpus, tmp_path / "out")
    edit(path, "size = 2", "size = 3")
    path.write_text(path.read_text("utf-8") + '"TextTier" "tones" 0 1 1 0.5 "H"', "utf-8")
    assert dict(labelled(align(corpus, path.parent)))["tones"] == [(0.5, 0.5, "H")]


def test_elan_tiers_built_on_ours_keep_their_parents(tmp_path):
    corpus = make(tmp_path / "c", SOURCES["eaf"])
    path = align(corpus, tmp_path / "out", "eaf")
    edit(path, 'PARENT_REF="A" TIER_ID="English"', 'PARENT_REF="A - words" TIER_ID="English"')
    edit(path, 'ANNOTATION_REF="a1"', 'ANNOTATION_REF="a6"')
    before, after = (
        dict(labelled(path)),
        dict(labelled(align(as_corpus(path, corpus), tmp_path / "second", "eaf", 0.2))),
    )
    assert (after["English"], after["A - words"][:2]) == (before["English"], before["A - words"][:2])


def test_a_user_s_tier_called_words_is_not_taken_over(tmp_path):
    grid = '"ooTextFile" "TextGrid" 0 1 <exists> 1 "IntervalTier" "words" 0 1 1 0 1 "mine"'
    path = align(make(tmp_path / "c", SOURCES["lab"] | {"talk.TextGrid": grid}), tmp_path / "out")
    shutil.copy(path, tmp_path / "c")
    for tiers in labelled(path), labelled(align(tmp_path / "c", tmp_path / "second")):
        assert [name for name, _ in tiers] == ["words", "fewvox - words", "fewvox - phones"]
        assert tiers[0][1] == [(0, 1, "mine")]


@pytest.mark.parametrize("out", ["aligned/today", "."])
def test_output_inside_the_corpus_does_not_confuse_a_second_run(tmp_path, out):
    make(tmp_path, {"s/a.wav": 1, "s/a.lab": "bon día"})
    for format in "textgrid", "textgrid", "json":
        align(tmp_path, tmp_path / out, format)
        corpus = read_corpus(tmp_path)
        assert ([u.name for u in corpus.utterances], corpus.problems) == (["s/a"], ())


def test_an_output_never_lands_on_an_input_or_outside_its_folder(tmp_path):
    corpus = read_corpus(make(tmp_path, SOURCES["textgrid"]))
    with pytest.raises(InputError, match="one of the inputs"):
        prepare_output(corpus, tmp_path)
    with pytest.raises(InputError, match="one of the inputs"):
        write_alignments([evenly(corpus.utterances[0])], tmp_path)
    for name in "../up", str(tmp_path / "absolute"):
        with pytest.raises(InputError, match="cannot name"):
            write_alignments([evenly(replace(corpus.utterances[0], name=name))], tmp_path / "out")
    assert (tmp_path / "talk.TextGrid").read_text("utf-8") == TEXTGRID


def test_exports(tmp_path):
    utterance = Utterance("my talk", make(tmp_path, {"a.wav": 4}) / "a.wav", "“New York,” <b> & co. Yes!", "s")
    spans = (0.1, 0.6, "New York"), (0.6, 1.0, "<b>"), (1.0, 1.2, "&"), (1.2, 1.5, "co"), (3.5, 4.2, "Yes")
    alignment = Alignment(utterance, tuple(Interval(*span, 0.5) for span in spans), (), 0.25, "odd")
    text = {f: write_alignments([alignment], tmp_path, f).read_text("utf-8") for f in ("ctm", "json", "srt", "vtt")}
    assert text["ctm"].splitlines()[::4] == [
        "my_talk 1 0.100 0.500 New_York 0.500 misc",
        "my_talk 1 3.500 0.500 Yes 0.500",
    ]
    assert text["vtt"] == (
        "WEBVTT\n\n00:00:00.100 --> 00:00:01.500\n“New York,” &lt;b&gt; &amp; co.\n\n"
        "00:00:03.500 --> 00:00:04.000\nYes!\n\n"
    )
    assert text["srt"].startswith("1\n00:00:00,100 --> 00:00:01,500\n“New York,” <\u2060b> & co.\n\n2\n")
    (entry,) = json.loads(text["json"])["utterances"]
    assert (entry["doubt"], entry["words"][-1]) == ("odd", {"start": 3.5, "end": 4, "label": "Yes", "confidence": 0.5})


def test_subtitles_fit_the_screen_and_lose_no_word(tmp_path):
    text = " ".join(f"word{n}," for n in range(60))
    alignment = evenly(Utterance("a", make(tmp_path, {"a.wav": 4}) / "a.wav", text, "s"), seconds=4)
    cues = write_alignments([alignment], tmp_path, "srt").read_text("utf-8").strip().split("\n\n")
    lines = [cue.split("\n")[2:] for cue in cues]
    assert all(len(cue) <= 2 and max(map(len, cue)) <= 42 for cue in lines)
    assert " ".join(line for cue in lines for line in cue) == text
