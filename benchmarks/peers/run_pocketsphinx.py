"""PocketSphinx with its own English model and dictionary. Words that the dictionary lacks are left out.

run_pocketsphinx.py align CORPUS OUT
run_pocketsphinx.py recognize FOLDER WORDS_OR_JSGF OUT.tsv
run_pocketsphinx.py find RECORDING WORDS OUT.tsv
"""

import json
import sys
import wave
from pathlib import Path

from pocketsphinx import Decoder


def align(corpus: Path, out: Path) -> None:
    """Words in a first pass and phones in a second, as its own `align -phone_align yes` does."""
    decoder = Decoder(lm=None, bestpath=False, loglevel="FATAL")
    paths, done = sorted(corpus.rglob("*.wav")), 0
    out.mkdir()
    for path in paths:
        try:
            decoder.set_align_text(_known(decoder, path.with_suffix(".lab").read_text()))
            _decode(decoder, path)
            decoder.set_alignment()
            _decode(decoder, path)
        except RuntimeError:
            continue
        words = [(w.name, [(phone.name, phone.start, phone.duration) for phone in w]) for w in decoder.get_alignment()]
        (out / f"{path.stem}.json").write_text(json.dumps(words))
        done += 1
    print(f"{done} done, {len(paths) - done} failed", file=sys.stderr)


def recognize(folder: Path, words: Path, out: Path) -> None:
    decoder = Decoder(lm=None, loglevel="FATAL")
    entries = {_known(decoder, line): line for line in words.read_text().splitlines()}
    entries.pop("", None)
    listed = f"#JSGF V1.0; grammar words; public <entry> = {' | '.join(entries)};"
    decoder.add_jsgf_string("words", words.read_text() if words.suffix == ".jsgf" else listed)
    decoder.activate_search("words")
    with out.open("w") as table:
        print("path\ttext", file=table)
        for path in sorted(folder.rglob("*.wav")):
            _decode(decoder, path)
            heard = decoder.hyp()
            print(path, entries.get(heard.hypstr, heard.hypstr) if heard else "", sep="\t", file=table)


def find(recording: Path, words: Path, out: Path) -> None:
    """Its keyword search, at its default threshold."""
    decoder = Decoder(kws=str(words), loglevel="FATAL")
    _decode(decoder, recording)
    rows = (f"{hit.start_frame / 100}\t{hit.end_frame / 100}\t{hit.word.strip()}\n" for hit in decoder.seg() or ())
    out.write_text("".join(["start\tend\ttext\n", *rows]))


def _known(decoder: Decoder, text: str) -> str:
    return " ".join(filter(decoder.lookup_word, text.split()))


def _decode(decoder: Decoder, path: Path) -> None:
    with wave.open(str(path)) as file:
        decoder.start_utt()
        decoder.process_raw(file.readframes(file.getnframes()), full_utt=True)
        decoder.end_utt()


if __name__ == "__main__":
    {"align": align, "recognize": recognize, "find": find}[sys.argv[1]](*map(Path, sys.argv[2:]))
