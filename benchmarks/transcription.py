"""Character errors and speed of `adapt --transcribe` and `transcribe`, through the command line.

    python -m benchmarks.transcription mboshi10 | mboshi60 | amharic170 | amharic1000 | compact10 ...
    python -m benchmarks.transcription speed PYTHON

Each test speaker's clips are joined into one recording. PYTHON is an interpreter that has `transformers`.
"""

import json
import sys
import tempfile
import unicodedata
from pathlib import Path

import numpy as np

from benchmarks.measuring import BUILD, FEWVOX, Command, Cost, last_line, measure
from benchmarks.recognition import folder
from benchmarks.results import hardware
from benchmarks.scenes import read, staged
from fewvox import audio
from fewvox.downloads import cache_folder
from fewvox.dsp.filterbank import RATE_HZ
from fewvox.formats.corpus import read_corpus
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.error_rates import error_rate
from fewvox.parallel import CORES
from fewvox.text.tokens import word_keys
from recipes.targets import table

# The language, how many of its sentences are learned, and the model to start from.
ROWS = {
    "mboshi10": ("mdw", 200, "large"),
    "mboshi60": ("mdw", 1138, "large"),
    "amharic170": ("am", 170, "large"),
    "amharic1000": ("am", 1000, "large"),
    "compact10": ("mdw", 200, "compact"),
}
MODELS = BUILD / "transcription"
_PEER_SECONDS = 120


def timed(*arguments: object) -> Cost:
    """On all cores, with no encodings in the cache. The first run on a machine also pays for compiling."""

    def inspect(where: Path, _: str) -> str:
        return (where / "stdout").read_text(encoding="utf-8")

    with tempfile.TemporaryDirectory() as cache:
        Path(cache, "w2v-bert").symlink_to(weights())
        return measure(Command([FEWVOX, *arguments], {"FEWVOX_CACHE": cache}, inspect))


def weights() -> Path:
    SpeechModel.load("large").codebook.make_ready()
    return cache_folder() / "w2v-bert"


def adapted(row: str, scratch: Path) -> tuple[Cost, dict[str, float]]:
    code, count, source = ROWS[row]
    lines = (folder(code) / "adapt" / "validated.tsv").read_text(encoding="utf-8").splitlines(keepends=True)
    (scratch / "clips").symlink_to(folder(code) / "adapt" / "clips")
    (scratch / "validated.tsv").write_text("".join(lines[: 1 + count]), encoding="utf-8")
    cost = timed("adapt", scratch, "--transcribe", "--model", source, "--json", "-o", MODELS / f"{row}.fewvox")
    return cost, json.loads(cost.note)


def bare(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c) and c != " ")


def errors(row: str, scene: str, scratch: Path) -> list[str]:
    """Of characters, of letters without accents and spaces, and of words."""
    said, pairs = read_corpus(folder(ROWS[row][0]) / "test").utterances, []
    speakers = [[u for u in said if u.speaker == speaker] for speaker in sorted({u.speaker for u in said})]
    for number, own in enumerate(speakers):
        samples = np.concatenate([read(utterance.audio) for utterance in own])
        audio.write(scratch / scene / f"{number}.wav", staged(samples, scene, number), RATE_HZ)
    timed("transcribe", scratch / scene, "-m", MODELS / f"{row}.fewvox", "--format", "txt", "-o", scratch / "drafts")
    for number, own in enumerate(speakers):
        texts = (scratch / "drafts" / f"{number}.txt").read_text(encoding="utf-8"), " ".join(u.text for u in own)
        pairs.append([" ".join(word_keys(text)) for text in texts])
    return [f"{error_rate((units(a), units(b)) for a, b in pairs).percent:.1f}" for units in (str, bare, str.split)]


def accuracy(rows: list[str]) -> None:
    cells = {}
    for row in rows:
        with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as scratch:
            cost, figures = adapted(row, Path(corpus))
            clean, noisy = (errors(row, scene, Path(scratch)) for scene in ("clean", "noise10"))
        held_out = f"{figures['held_out_character_errors_percent']}"
        cells[row] = [*clean, noisy[0], held_out, f"{cost.cpu_seconds:.0f}", f"{cost.wall_seconds:.0f}"]
        cells[row].append(f"{cost.peak_mb:.0f}")
    header = ["Characters", "Bare letters", "Words", "Characters in noise", "Held out", "CPU s", "Clock s", "MB"]
    print(table("Errors (%), and the cost of adapting", header, cells))


def speed(python: str) -> None:
    """An hour of Mboshi in one recording, and its first minutes through all of w2v-BERT. Run `mboshi10` first."""
    with tempfile.TemporaryDirectory() as scratch:
        samples = np.concatenate([read(path) for path in sorted((folder("mdw") / "adapt" / "clips").iterdir())])
        audio.write(hour := Path(scratch, "hour.wav"), samples, RATE_HZ)
        audio.write(start := Path(scratch, "start.wav"), samples[: _PEER_SECONDS * RATE_HZ], RATE_HZ)
        ours = timed("transcribe", hour, "-m", MODELS / "mboshi10.fewvox", "-o", "drafts")
        peer = Command([python, Path(__file__).parent / "peers" / "w2v_bert.py", start], inspect=last_line)
        theirs = float(measure(peer, threads=CORES).note) * len(samples) / RATE_HZ / _PEER_SECONDS
    print(f"An hour: {ours.wall_seconds:.0f} s by the clock, {ours.cpu_seconds:.0f} CPU s, {ours.peak_mb:.0f} MB.")
    print(f"transformers would take {theirs:.0f} s, {theirs / ours.wall_seconds:.1f} times as long, on {hardware()}.")


if __name__ == "__main__":
    speed(sys.argv[2]) if sys.argv[1:2] == ["speed"] else accuracy(sys.argv[1:] or list(ROWS))
