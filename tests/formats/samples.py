"""Small corpora and annotation files for the tests."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import soundfile

from fewvox.formats.annotations.output import prepare_output, write_alignments
from fewvox.formats.annotations.revisions import with_kept
from fewvox.formats.annotations.tiers import read_annotation
from fewvox.formats.corpora.undrafted import find_undrafted
from fewvox.formats.corpus import read_corpus
from fewvox.formats.drafts.output import DraftFile, check_outputs, draft_path
from fewvox.formats.records import Alignment, Interval, by_recording

EAF = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="2020-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0">
<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/field/talk.wav" MIME_TYPE="audio/x-wav" RELATIVE_MEDIA_URL="./talk.wav"
 TIME_ORIGIN="500"/></HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="0"/><TIME_SLOT TIME_SLOT_ID="ts2"/>
<TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="ts4" TIME_VALUE="2000"/>
<TIME_SLOT TIME_SLOT_ID="ts5" TIME_VALUE="3000"/></TIME_ORDER>
<TIER LINGUISTIC_TYPE_REF="same" PARENT_REF="A" TIER_ID="English">
<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a5" ANNOTATION_REF="a1"><ANNOTATION_VALUE>good day</ANNOTATION_VALUE>
</REF_ANNOTATION></ANNOTATION></TIER>
<TIER LINGUISTIC_TYPE_REF="top" PARTICIPANT="first" TIER_ID="A">
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts3">
<ANNOTATION_VALUE>bon día</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="ts4" TIME_SLOT_REF2="ts5">
<ANNOTATION_VALUE>a &lt; b</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER LINGUISTIC_TYPE_REF="parts" PARENT_REF="A" TIER_ID="parts">
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a3" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
<ANNOTATION_VALUE>bon</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a4" TIME_SLOT_REF1="ts2" TIME_SLOT_REF2="ts3">
<ANNOTATION_VALUE>día</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="top" TIME_ALIGNABLE="true"/>
<LINGUISTIC_TYPE CONSTRAINTS="Symbolic_Association" LINGUISTIC_TYPE_ID="same" TIME_ALIGNABLE="false"/>
<LINGUISTIC_TYPE CONSTRAINTS="Time_Subdivision" LINGUISTIC_TYPE_ID="parts" TIME_ALIGNABLE="true"/>
<CONSTRAINT STEREOTYPE="Symbolic_Association"/><CONSTRAINT STEREOTYPE="Time_Subdivision"/>
</ANNOTATION_DOCUMENT>
"""

# The short form: two speakers who overlap, a tier of notes and two point tiers of one name.
TEXTGRID = """File type = "ooTextFile"
Object class = "TextGrid"

0 4 <exists> 5
"IntervalTier" "A" 0 4 4
0 0.5 "" 0.5 1.5 " bon ""día"" " 1.5 2.5 "" 2.5 4 "ʼa jɛ̃"
"IntervalTier" "B" 0 4 3
0 1 "" 1 2 "si no" 2 4 ""
"IntervalTier" "notes" 0 4 1
0 4 "two
lines"
"TextTier" "mark" 0 4 1
1.25 "H*"
"TextTier" "mark" 0 4 0
"""


def noise(seconds=1.0, rate=16000):
    return np.random.default_rng(0).uniform(-0.3, 0.3, round(seconds * rate)).astype(np.float32)


def make(folder, files):
    """Write files by name: text, bytes, or a number of seconds of noise."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int | float):
            soundfile.write(path, noise(content), 16000, format="WAV")
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def evenly(utterance, margin=0.1, seconds=1.0):
    """An alignment that shares the utterance among its words, each of two phones."""
    labels = utterance.text.split()
    edges = np.linspace(utterance.start + margin, (utterance.end or seconds) - margin, 2 * len(labels) + 1).tolist()
    words = tuple(Interval(edges[2 * n], edges[2 * n + 2], label, 0.5) for n, label in enumerate(labels))
    phones = tuple(Interval(edges[n], edges[n + 1], "aʃ"[n % 2]) for n in range(2 * len(labels)))
    return Alignment(utterance, words, phones, 0.75)


def align(corpus, out, format="textgrid", margin=0.1, overwrite=False):
    """What `fewvox.align` does, with `evenly` for a model. Gives the last file."""
    found = read_corpus(corpus, drafts=True)
    given, prepared = by_recording(found.utterances), prepare_output(found, out, format, overwrite=overwrite)
    assert not prepared.problems
    for name, utterances in by_recording(prepared.utterances).items():
        alignments = [with_kept(evenly(utterance, margin)) for utterance in utterances]
        path = write_alignments(alignments, out, format, overwrite=overwrite, read=(given[name], utterances))
    return path


SPANS = (0.5, 1.5), (2.0, 3.0), (3.5, 4.5)


def draft(format=None, word="wá", given="in", out="out", tiers=(), meanwhile=lambda: None):
    """What `fewvox.transcribe` does, with a model that hears `word` and a number in each segment."""
    found = find_undrafted(given)
    (recording,) = found.utterances
    file = DraftFile(recording, draft_path(recording, out, format), tiers)
    free = file.vacancies()
    check_outputs([file], found.files, overwrite=False)
    drafts = []
    for tier, start, end in [*free.segments, *((free.free_tier, *span) for span in SPANS if free.is_unsegmented)]:
        words = Interval(start + 0.1, start + 0.4, word, 0.5), Interval(start + 0.5, end - 0.1, f"n{int(end)}", 0.9)
        line = replace(recording, text=f"{word} n{int(end)}", start=start, end=end, tier=tier, draft=True)
        drafts.append(Alignment(line, words, (), 0.7))
    meanwhile()
    file.write(drafts, 5.0)
    return file.path


def labelled(path):
    tiers = read_annotation(path, path.with_suffix(".wav")).tiers
    return [(t.name, [(round(i.start, 6), round(i.end, 6), i.label) for i in t.intervals if i.label]) for t in tiers]


def edit(path, old, new, count=1):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, count), "utf-8")


SRT = """1
00:00:00,500 --> 00:00:01,500
{\\an8}<i>Bon día,</i>
<laugh> <font color="red">si</font>.

2
00:00:02,000 --> 00:00:03,250 X1:1 X2:2
- ANA: No.
- BO: 1984
"""
VTT = """WEBVTT - a title

NOTE not
spoken

STYLE
::cue { color: red }

first
00:00.500 --> 00:01.500 align:start
<v.loud Ana Lu>Tom &amp; <b>Jo</b></v>

00:00:02.000 --> 00:00:03.250
<v Bo><ruby>漢字<rt>かんじ</rt></ruby> <00:00:03.000>si
"""
# A title, a word in two runs, a tracked change, hidden text, a line break and a table.
DOCUMENT = """<w:document xmlns:w="w"><w:body>
<w:p><w:pPr><w:pStyle w:val="Titel"/></w:pPr><w:r><w:t>A title</w:t></w:r></w:p>
<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>ANA:</w:t><w:tab/><w:t>Bon d</w:t></w:r>
<w:del><w:r><w:delText>x</w:delText></w:r></w:del><w:ins><w:r><w:t>ía</w:t></w:r></w:ins>
<w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r><w:r><w:br/><w:t>si</w:t></w:r></w:p>
<w:tbl><w:tr><w:tc><w:p><w:r><w:t>BO</w:t></w:r></w:p></w:tc><w:tc><w:p><w:r><w:t>no</w:t></w:r></w:p></w:tc></w:tr></w:tbl>
</w:body></w:document>"""


def docx(document=DOCUMENT):
    link = '<Relationship Type="relationships/officeDocument" Target="word/document.xml"/>'
    style = '<w:style w:styleId="Titel"><w:name w:val="Title"/></w:style>'
    with zipfile.ZipFile(data := io.BytesIO(), "w") as package:
        package.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        package.writestr("word/styles.xml", f'<w:styles xmlns:w="w">{style}</w:styles>')
        package.writestr("word/document.xml", document)
    return data.getvalue()
