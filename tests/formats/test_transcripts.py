import io
import zipfile
from dataclasses import replace

import pytest

from fewvox.errors import InputError
from fewvox.formats.annotations.exports import render_srt
from fewvox.formats.corpus import read_corpus
from fewvox.formats.records import Alignment, Interval
from fewvox.formats.transcripts.reading import read_lines
from fewvox.text.tokens import split_words
from tests.formats.samples import SRT, VTT, docx, make


def read(tmp_path, name, content):
    return read_lines(make(tmp_path, {name: content}) / name)


def turns(lines):
    return "|".join(f"{line.speaker}>{line.text}" for line in lines)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("INTERVIEWER: Hi.\nSPEAKER 2: Yes.\nAnd no.", "INTERVIEWER>Hi.|SPEAKER 2>Yes.|SPEAKER 2>And no."),
        ("Anna: Hi.\n\nDr. de Vries: Yes.", "Anna>Hi.|Dr. de Vries>Yes."),
        ("A: Hi. B: Yes.", "A>Hi.|B>Yes."),
        ("A:\nHi.\nB:\nYes.\nLook: no.\na: So.", "A>Hi.|B>Yes.|B>Look: no.|A>So."),
        ("spk1:\thi\nspk2:\tyes", "spk1>hi|spk2>yes"),
        ("甲：你好\n乙：好", "甲>你好|乙>好"),
        ("[00:00:01] Anna: Hi. #00:00:02-5#\n00:03 Ben: At 10:30.", "Anna>Hi.|Ben>At 10:30."),
        ("Anna Lee  0:01\nHi.\n\nBen  0:03\nYes.", "Anna Lee>Hi.|Ben>Yes."),
        ("Speaker 1 (00:01):\nHi.\nSpeaker 2 (00:03):\nYes.", "Speaker 1>Hi.|Speaker 2>Yes."),
        ("00:00:01 Anna\nHi.\n00:00:03 Ben\nYes.", "Anna>Hi.|Ben>Yes."),
        ("0:0:1.0 --> 0:0:2.5\nAnna\nHi.\n0:0:3.0 --> 0:0:4.0\nBen\nYes.", "Anna>Hi.|Ben>Yes."),
        ("0:00\nHello\n0:03\nWorld", ">Hello|>World"),
        ("Our talk\nA: Hi.\nB: Yes.", "A>Hi.|B>Yes."),
        ("Date: 3 May\nTime\tSpeaker\tText\n0:01\tAnna\tHi.\n0:03\tBen\tYes.", "Anna>Hi.|Ben>Yes."),
        ("A: so I [went there] [laughs]\nB: [oh no] yes", "A>so I ⌈went there⌉ [laughs]|B>⌊oh no⌋ yes"),
        ("A: so [door slams]\nB: [laughs] yes", "A>so [door slams]|B>[laughs] yes"),
    ],
)
def test_labels_and_stamps(tmp_path, text, expected):
    assert turns(read(tmp_path, "a.txt", text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "He said: no.",
        "Remember: it rains.",
        "NOTE: it rains.",
        "Step 1: Cut.\nStep 2: Fold.",
        "5:00",
        "10:30 is late.\nWe go at nine.\nOr ten.",
        "ka: ba\nta: ma",
        "Monday 5:00",
        "He said: no.\nShe said: yes.",
        "Hello\nWorld",
    ],
)
def test_speech_that_looks_like_a_label_or_a_stamp(tmp_path, text):
    assert turns(read(tmp_path, "a.txt", text)) == "|".join(f">{line}" for line in text.split("\n"))


def test_subtitles_lose_their_markup_and_keep_their_lines(tmp_path):
    assert turns(read(tmp_path, "a.srt", SRT)) == ">Bon día,\n<laugh> si.|ANA>No.|BO>1984"
    lines = read(tmp_path, "a.vtt", VTT)
    assert turns(lines) == "Ana Lu>Tom & Jo|Bo>漢字 si"
    assert [(line.start, line.end) for line in lines] == [(0.5, 1.5), (2.0, 3.25)]


def test_rolling_captions_are_read_once(tmp_path):
    cues = "00:00.000 --> 00:01.000\n \na<00:00:00.500><c> b</c>\n\n00:01.000 --> 00:02.000\na b\nc<c> d</c>\n"
    assert turns(read(tmp_path, "a.vtt", "WEBVTT\nKind: captions\n\n" + cues)) == ">a b|>c d"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.srt", SRT.replace("00:00:02,000 -->", "00:00:02,0x0 -->"), "Line 7 "),
        ("a.srt", SRT.replace("01,500", "00,100"), "line 2 .* ends before"),
        ("a.docx", b"PK\x03\x04 cut", "not a Word document"),
    ],
)
def test_damage_is_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


def test_word_documents(tmp_path, caplog):
    assert turns(read(tmp_path, "a.docx", docx())) == "ANA>Bon día|ANA>si|BO>no"
    assert "'A title'" in caplog.text


def test_a_word_document_is_not_unpacked_past_the_limit(tmp_path):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("_rels/.rels", bytes(2**26 + 1))
    with pytest.raises(InputError, match="over the limit"):
        read(tmp_path, "a.docx", data.getvalue())


def cues(*rows):
    return "".join(f"00:00:{start:06.3f} --> 00:00:{end:06.3f}\n{text}\n\n" for start, end, text in rows)


@pytest.mark.parametrize(
    ("content", "spans"),
    [
        (cues((4, 5, "a"), (6, 7, "b"), (20, 29, "c")), [("a b", 1, 10), ("c", 17, None)]),
        (cues((1, 4, "A: a"), (2, 5, "B: b")), [("a", 0.75, 4.25), ("b", 1.75, 5.25)]),
        (cues((40, 41, "a"), (55, 56, "b")), [("a b", 0, None)]),
    ],
)
def test_times_are_hints(tmp_path, content, spans):
    corpus = read_corpus(make(tmp_path, {"a.wav": 30, "a.en.srt": content}))
    assert [(u.text, u.start, u.end) for u in corpus.utterances] == spans


def test_documents_beside_another_transcript_are_left_alone(tmp_path):
    make(tmp_path, {"a.wav": 4, "a.txt": "si", "a.srt": SRT, "consent.docx": docx(), "~$a.docx": "lock"})
    corpus = read_corpus(tmp_path)
    assert ([u.text for u in corpus.utterances], corpus.problems) == (["si"], ())
    assert {path.name for path in corpus.files} == {"a.wav", "a.txt"}
    assert read_corpus(tmp_path / "a.srt").utterances[0].text.startswith("Bon día")
    make(tmp_path, {"b.wav": 1})
    assert [problem.name for problem in read_corpus(tmp_path).problems] == ["b", "consent"]


def subtitles(tmp_path, name, content, **changes):
    utterance = replace(read_corpus(make(tmp_path, {"a.wav": 4, name: content})).utterances[0], **changes)
    words = [Interval(n / 10, n / 10 + 0.1, label) for n, label in enumerate(split_words(utterance.text))]
    blocks = render_srt([Alignment(utterance, tuple(words), (), 1.0)]).split("\n\n")[:-1]
    return [block.split("\n", 2)[2] for block in blocks]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask Mr. A. B. Cook. He knows.", ["Ask Mr. A. B. Cook.", "He knows."]),
        ("Am 3. Mai kam z.B. Prof. Ohm, ca. 5 mal.", ["Am 3. Mai kam z.B. Prof. Ohm, ca. 5 mal."]),
        ("a b\n\n- c d\ne", ["a b", "- c d", "e"]),
        ("It is $5 million. Or €3, no.", ["It is $5 million.", "Or €3, no."]),
        ("a ((the hand)) the end", ["a the end"]),
    ],
)
def test_cues_follow_lines_and_sentences(tmp_path, text, expected):
    assert subtitles(tmp_path, "a.txt", text) == expected


def test_the_users_cues_stay_whole_unless_their_text_was_edited(tmp_path):
    content = cues((0, 1, "Go. Now\n- I will."), (1, 2, "Si"))
    assert subtitles(tmp_path, "a.srt", content) == ["Go. Now\n- I will.", "Si"]
    assert subtitles(tmp_path, "a.srt", content, text="Go on") == ["Go on"]
