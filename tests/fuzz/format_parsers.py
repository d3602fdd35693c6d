"""Fuzzing the readers of corpora, transcripts, annotations and drafts."""

import json
import os
from contextlib import chdir, suppress
from functools import partial
from unittest import mock

from fewvox import outputs
from fewvox.errors import InputError, OverwriteError
from fewvox.formats.annotations.output import SUFFIXES, prepare_output, write_alignments
from fewvox.formats.annotations.tiers import read_annotation
from fewvox.formats.corpus import find_recordings, read_corpus
from fewvox.formats.drafts import output as drafts
from fewvox.formats.records import by_recording
from fewvox.language.scoring.score import score
from tests.formats.samples import DOCUMENT, EAF, SRT, TEXTGRID, VTT, align, docx, draft, evenly, make
from tests.fuzz.mutations import mutate, mutate_bytes, mutate_data, mutate_xml

SEEDS = {
    "textgrid": {"talk.TextGrid": TEXTGRID},
    "eaf": {"talk.eaf": EAF},
    "srt": {"talk.srt": SRT},
    "vtt": {"talk.vtt": VTT},
    "docx": {"talk.docx": DOCUMENT},
    "labels": {
        "talk.txt": "Date: 3\n[00:01] A: Mr. B [si] $5.\nBo Li  0:02\n[no] ((x))\n00:00:03\tA\tsi #00:00:03-5#\n"
    },
    "kaldi": {
        "wav.scp": "r talk.wav\nq talk.wav\n",
        "segments": "u r 0 2\nv r 1.5 3 0\nw q 0.5 -1\n",
        "text": "u bon día\nv si\nw no\n",
        "utt2spk": "u s\nv s\nw t\n",
    },
    "common-voice": {"validated.tsv": 'client_id\tpath\tsentence\ns\ttalk.wav\t"bon día\nt\tb.mp3\tsi\n'},
    "results": {"h.tsv": "path\ttext\tconfidence\nx/a.wav\tsi no\t1\nb#t=1,2\t\t0\n", "r.tsv": "path\ttext\na\tsi\n"},
}


def exercise(folder, rng):
    """Read the corpus, and write its alignments twice."""
    corpus, out, format = folder / "corpus", folder / "out", rng.choice([*SUFFIXES, "textgrid", "eaf"])
    find_recordings(corpus)
    for _ in range(2):
        recordings = by_recording(read_corpus(corpus).utterances)
        if not recordings:
            raise InputError("Every recording was refused.")
        for utterances in recordings.values():
            path = write_alignments([evenly(utterance, 0, seconds=4) for utterance in utterances], out, format)
            assert path.resolve().is_relative_to(out.resolve())
            check_readable(path, corpus / "talk.wav")


def check_readable(path, sound):
    if path.suffix in (".TextGrid", ".eaf"):
        try:
            read_annotation(path, sound)
        except InputError as error:
            raise AssertionError("the output cannot be read") from error


def transcript(parser, rng, folder):
    files, name = SEEDS[parser], rng.choice(list(SEEDS[parser]))
    changed = (mutate_xml if parser in ("docx", "eaf") else mutate)(files[name], rng)
    if parser == "docx":
        changed = docx(changed) if rng.random() < 0.7 else mutate_bytes(docx(), rng)
    make(folder / "corpus", {"talk.wav": 4} | files | {name: changed})
    return score(folder / "corpus/h.tsv", folder / "corpus/r.tsv") if parser == "results" else exercise(folder, rng)


def edit_output(path, rng):
    """Change an output or its record."""
    edited = rng.choice([path, path, path, outputs._record_path(path)])
    text = edited.read_text("utf-8")
    if text.startswith("{") and rng.random() < 0.7:
        text = json.dumps(mutate_data(json.loads(text), rng))
    else:
        text = (mutate_xml if edited.suffix == ".eaf" else mutate)(text, rng)
    edited.write_text(text, "utf-8")


def alignment(rng, folder):
    """An output of `align` is edited. Then it is read as a corpus, and merged with a new run's."""
    files = SEEDS[rng.choice(["textgrid", "eaf", "srt"])]
    corpus, formats = make(folder / "corpus", {"talk.wav": 4} | files), ["textgrid", "eaf", "json"]
    edit_output(align(corpus, folder / "out", rng.choice(formats)), rng)
    with suppress(InputError):
        read_corpus(folder / "out")
    if not prepare_output(read_corpus(corpus), folder / "out", format := rng.choice(formats)).problems:
        check_readable(align(corpus, folder / "out", format), corpus / "talk.wav")


def drafted(rng, folder):
    """A draft is edited. Then it is read for training, and drafted again."""
    files = rng.choice([{}, {}, {"in/talk.eaf": EAF.replace("a &lt; b", "")}])
    with chdir(make(folder, {"in/talk.wav": 5} | files)), mock.patch.dict(os.environ, FEWVOX_CACHE=".cache"):
        edit_output(draft(format := rng.choice([*drafts.SUFFIXES, "eaf", "textgrid"])), rng)
        with suppress(InputError):
            read_corpus(rng.choice([".", "out"]), drafts=True)
        with suppress(OverwriteError):
            check_readable(draft(rng.choice([format, *drafts.SUFFIXES]), "ya"), folder / "in/talk.wav")


TARGETS = {name: partial(transcript, name) for name in SEEDS} | {"alignments": alignment, "drafts": drafted}
