"""Mutate valid files and read them. Anything but a result or an InputError is a fault, and so is a slow answer.

Run by hand from the project's root: python -m tests.fuzz.format_parsers PARSER CPU_SECONDS [SEED]
"""

import logging
import random
import re
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from fewvox.errors import InputError
from fewvox.formats.annotations.output import SUFFIXES, write_alignments
from fewvox.formats.annotations.tiers import read_annotation
from fewvox.formats.corpus import find_recordings, read_corpus
from fewvox.language.scoring.score import score
from tests.formats.samples import DOCUMENT, EAF, SRT, TEXTGRID, VTT, docx, evenly, make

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
PIECES = [*'"\t\n\r <>/\\|.!&\0\x01\ufeff\u2028', "", "..", "../", "-1", "0", "1", "2.5", "nan", "1e999", "1e-300"]
PIECES += ["9" * 30, "x" * 5000, '"' * 5001, "words", "phones", "A - words", "ts1", "ts2", "a1", "a5", "A", "&#1;"]
SLOW_SECONDS = 1.0


def mutate(text, rng):
    tokens = re.findall(r"[\w.]+|.", text, re.DOTALL)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, length = rng.randrange(len(tokens) + 1), rng.choice([0, 1, 1, 1, 20])
        other = rng.randrange(len(tokens) + 1)
        tokens[at : at + length] = rng.choice([[rng.choice(PIECES)], tokens[other : other + max(1, length)], []])
    return "".join(tokens)


def packed(files):
    return {name: docx(content) if name.endswith(".docx") else content for name, content in files.items()}


def exercise(parser, folder, rng):
    """Read the corpus, write its alignments twice, and return whether it gave any."""
    corpus, out = folder / "corpus", folder / "out"
    with suppress(InputError):
        if parser == "results":
            return bool(score(corpus / "h.tsv", corpus / "r.tsv"))
        find_recordings(corpus)
        recordings = defaultdict(list)
        for utterance in read_corpus(corpus).utterances:
            recordings[utterance.name].append(evenly(utterance, 0, seconds=4))
        format = rng.choice([*SUFFIXES, "textgrid", "eaf"])
        for alignments in [*recordings.values()] * 2:
            path = write_alignments(alignments, out, format)
            assert path.resolve().is_relative_to(out.resolve())
            if format in ("textgrid", "eaf"):
                try:
                    read_annotation(path, corpus / "talk.wav")
                except InputError as error:
                    raise AssertionError("the output cannot be read") from error
        return bool(recordings)
    return False


def main(parser, seconds, seed="0"):
    rng, folder = random.Random(int(seed)), Path(tempfile.mkdtemp(prefix="fewvox-fuzz-"))
    logging.disable()
    print(f"After a fault, its input is in {folder}")
    make(folder / "corpus", {"talk.wav": 4} | packed(SEEDS[parser]))
    seeds = [SEEDS[parser]]
    if parser in SUFFIXES:  # Our own output is an input too.
        path = write_alignments(list(map(evenly, read_corpus(folder / "corpus").utterances)), folder / "out", parser)
        seeds.append({path.name: path.read_text("utf-8")})
    runs = accepted = 0
    deadline = time.process_time() + float(seconds)
    while time.process_time() < deadline:
        files = dict(rng.choice(seeds))
        name = rng.choice(list(files))
        make(folder / "corpus", packed(files | {name: mutate(files[name], rng)}))
        shutil.rmtree(folder / "out", ignore_errors=True)
        started = time.process_time()
        accepted += exercise(parser, folder, rng)
        assert time.process_time() - started < SLOW_SECONDS, "too slow"
        runs += 1
    shutil.rmtree(folder)
    print(f"{parser}: {runs} inputs, {accepted} accepted, no faults")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or sys.argv[1] not in SEEDS:
        sys.exit(f"{__doc__}\nPARSER is one of: {', '.join(SEEDS)}")
    main(*sys.argv[1:])
