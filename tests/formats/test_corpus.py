import os
import pickle

import pytest

from fewvox.errors import InputError
from fewvox.formats.corpus import find_recordings, read_corpus
from tests.formats.samples import EAF, TEXTGRID, make


def rows(corpus):
    return [(u.name, u.speaker, u.text, u.start, u.end) for u in corpus.utterances]


def reasons(corpus):
    return {problem.name: problem.reason for problem in corpus.problems}


def test_folders_are_speakers_and_every_stray_file_is_named(tmp_path):
    good = {"a/x.wav": "", "a/x.lab": "one\r\n\r\ntwo", "b/x.WAV": "", "b/x.txt": "trois".encode("utf-16")}
    good |= {"b/c/é 1.2.flac": "", "b/c/e\u0301 1.2.txt": "\ufefffour", "b/x.mp4": ""}
    ignored = {"a/._x.wav": "", ".DS_Store": "", "README.txt": "hello", "lexicon.txt": "a a", "a/x.pitch": ""}
    bad = {"a/x.mp3": "", "mute.wav": "", "lone.lab": "a", "old.wav": "", "old.txt": b"\xe9", "e.wav": "", "e.lab": " "}
    corpus = read_corpus(make(tmp_path, good | ignored | bad), ignore=[tmp_path / "lexicon.txt", None])
    assert sorted(row[:3] for row in rows(corpus)) == [
        ("a/x", "a", "one two"),
        ("b/c/é 1.2", "b/c", "four"),
        ("b/x", "b", "trois"),
    ]
    causes = {
        "a/x.mp3": "same stem",
        "mute": "no transcript",
        "lone": "no recording",
        "old": "`encoding=`",
        "e": "empty",
    }
    assert reasons(corpus).keys() == causes.keys()
    assert all(cause in reasons(corpus)[name] for name, cause in causes.items())
    assert pickle.loads(pickle.dumps(corpus)) == corpus


@pytest.mark.parametrize("name", ["x.wav", "x.txt"])
def test_one_recording_is_a_corpus(tmp_path, name):
    corpus = read_corpus(make(tmp_path, {"x.wav": "", "x.txt": "hello", "other.wav": ""}) / name)
    assert (rows(corpus), corpus.problems) == ([("x", tmp_path.name, "hello", 0, None)], ())


def test_a_closed_folder_is_named_and_the_rest_are_read(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):  # Permissions would not stop root.
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    make(tmp_path, {"a.wav": "", "a.lab": "one", "closed/b.wav": ""})
    monkeypatch.setattr(os, "scandir", scandir)
    corpus = read_corpus(tmp_path)
    assert (len(corpus.utterances), list(reasons(corpus))) == (1, [str(tmp_path / "closed")])
    assert [utterance.name for utterance in find_recordings(tmp_path).utterances] == ["a", "closed"]


def test_no_corpus_is_an_error(tmp_path):
    for path in tmp_path, tmp_path / "missing":
        with pytest.raises(InputError):
            read_corpus(path)


def test_textgrid_tiers_are_speakers_unless_one_is_picked(tmp_path):
    make(tmp_path, {"talk.wav": "", "talk.TextGrid": TEXTGRID.encode("utf-16")})
    spoken = [("talk", "A", 'bon "día"', 0.5, 1.5), ("talk", "B", "si no", 1, 2), ("talk", "A", "ʼa jɛ̃", 2.5, 4)]
    assert rows(read_corpus(tmp_path)) == rows(read_corpus(tmp_path / "talk.TextGrid", tier="[AB]")) == spoken
    assert rows(read_corpus(tmp_path, tier="notes")) == [("talk", "notes", "two lines", 0, 4)]
    assert "from 'A', 'B', 'notes'" in reasons(read_corpus(tmp_path, tier="C"))["talk"]


def test_tiers_with_the_same_times_are_not_taken_for_speakers(tmp_path):
    tier = '"IntervalTier" "{}" 0 1 1 0 1 "a"\n'
    grid = '"ooTextFile" "TextGrid" 0 1 <exists> 2\n' + tier.format("Breton") + tier.format("French")
    assert "`tier=`" in reasons(read_corpus(make(tmp_path, {"a.wav": "", "a.TextGrid": grid})))["a"]


def test_an_elan_file_finds_its_media_and_its_independent_tiers(tmp_path):
    make(tmp_path, {"talk.wav": "", "session.eaf": EAF})
    assert rows(read_corpus(tmp_path)) == [("talk", "first", "bon día", 0.5, 1.5), ("talk", "first", "a < b", 2.5, 3.5)]
    # The time between these two words is unset, so they stay one utterance.
    assert rows(read_corpus(tmp_path / "session.eaf", tier="parts")) == [("talk", "parts", "bon día", 0.5, 1.5)]


def test_common_voice_goes_by_column_name_without_quoting(tmp_path):
    table = 'sentence\tup\tpath\tClient ID\n"Open\t1\tb.mp3\ts\n\t\t\t\nshut\u2028"\t\ta.mp3\tt\n'
    table += "x\t\tgone.mp3\ts\nx\t\t../../out.mp3\ts\nx\t\ta.mp3\ts\n\t\tc.mp3\ts\nx\ty\t1\tc.mp3\ts\n"
    make(tmp_path, {"validated.tsv": table, "clips/a.mp3": "", "clips/b.mp3": "", "clips/c.mp3": "", "clips/d.mp3": ""})
    corpus = read_corpus(tmp_path)
    assert rows(corpus) == [("clips/b", "s", '"Open', 0, None), ("clips/a", "t", 'shut\u2028"', 0, None)]
    for cause in "no file at", "inside the corpus", "listed earlier", "no sentence", "more cells":
        assert sum(cause in problem.reason for problem in corpus.problems) == 1
    assert read_corpus(tmp_path / "validated.tsv") == corpus
    cells = [utterance.cell for utterance in find_recordings(tmp_path).utterances]
    assert cells == [str(tmp_path / "clips" / name) for name in ("b.mp3", "a.mp3", "c.mp3")]


def test_kaldi_never_runs_a_command_or_names_an_output_outside_its_folder(tmp_path):
    files = {
        "wav.scp": f"r audio/r 1.wav\npiped touch {tmp_path}/ran |\n../up audio/r 1.wav\nspare audio/r 1.wav\n",
        "segments": "u1 r 0.5 1\nu2 r 2 -1\nu3 piped 0 1\nu4 ../up 0 1\nu5 r 2 1\nu6 r 0 nan\nu7 r 0 1\n",
        "text": "u1 one two\r\nu2\tthree\nu3 x\nu4 x\nu5 x\nu6 x\nu8 x\n",
        "utt2spk": "".join(f"u{n} s\n" for n in range(1, 9)),
    }
    make(tmp_path, {"audio/r 1.wav": ""} | {f"data/train/{name}": text for name, text in files.items()})
    corpus = read_corpus(tmp_path / "data/train")
    assert rows(corpus) == [("r", "s", "one two", 0.5, 1), ("r", "s", "three", 2, None)]
    assert reasons(corpus).keys() == {"u3", "u4", "u5", "u6", "u7", "u8", "spare"}
    assert "shell command" in reasons(corpus)["u3"]
    assert not (tmp_path / "ran").exists()


def test_recognition_needs_no_text(tmp_path):
    make(tmp_path, {"a/x.wav": "", "a/x.mp3": "", "b/talk.wav": "", "b/talk.eaf": EAF, "c.wav": ""})
    corpus = find_recordings([tmp_path / "a", tmp_path / "b", tmp_path / "c.wav", tmp_path / "gone"])
    cells = ["a/x.mp3", "a/x.wav", "b/talk.wav#t=0.500,1.500", "b/talk.wav#t=2.500,3.500", "c.wav"]
    assert [utterance.cell for utterance in corpus.utterances] == [str(tmp_path / cell) for cell in cells]
    assert list(reasons(corpus)) == [str(tmp_path / "gone")]
