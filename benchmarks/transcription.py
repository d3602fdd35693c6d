"""Character errors and speed of `adapt --transcribe` and `transcribe`, through the command line.

    python -m benchmarks.transcription mboshi10 | mboshi60 | amharic170 | amharic1000 | compact10  [SCENE...]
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
_PEER_SECONDS = 64


def run(*arguments: object, cache: Path | None = None) -> Cost:
    """On all cores. Its note is what it printed. cache: an empty folder, so that no encoding is found."""
    if cache:
        SpeechModel.load("large").codebook.make_ready()
        (cache / "w2v-bert").symlink_to(cache_folder() / "w2v-bert")
    environment = {"FEWVOX_CACHE": str(cache or cache_folder())}
    return measure(Command([FEWVOX, *arguments], environment, lambda where, _: (where / "stdout").read_text("utf-8")))


def adapt(row: str, cache: Path | None = None) -> Cost:
    code, count, source = ROWS[row]
    lines = (folder(code) / "adapt" / "validated.tsv").read_text(encoding="utf-8").splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as corpus:
        Path(corpus, "clips").symlink_to(folder(code) / "adapt" / "clips")
        Path(corpus, "validated.tsv").write_text("".join(lines[: 1 + count]), encoding="utf-8")
        return run("adapt", corpus, "--transcribe", "-m", source, "--json", "-o", MODELS / f"{row}.fewvox", cache=cache)


def bare(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c) and c != " ")


def errors(row: str, scene: str, scratch: Path) -> list[str]:
    """Of characters, of letters without accents and spaces, and of words."""
    said, pairs = read_corpus(folder(ROWS[row][0]) / "test").utterances, []
    speakers = [[u for u in said if u.speaker == speaker] for speaker in sorted({u.speaker for u in said})]
    for number, own in enumerate(speakers):
        samples = np.concatenate([read(utterance.audio) for utterance in own])
        audio.write(scratch / scene / f"{number}.wav", staged(samples, scene, number), RATE_HZ)
    run("transcribe", scratch / scene, "-m", MODELS / f"{row}.fewvox", "--format", "txt", "-o", scratch / "drafts")
    for number, own in enumerate(speakers):
        texts = (scratch / "drafts" / f"{number}.txt").read_text(encoding="utf-8"), " ".join(u.text for u in own)
        pairs.append([" ".join(word_keys(text)) for text in texts])
    return [f"{error_rate((units(a), units(b)) for a, b in pairs).percent:.1f}" for units in (str, bare, str.split)]


def accuracy(row: str, *scenes: str) -> None:
    held_out = json.loads(adapt(row).note)["held_out_character_errors_percent"]
    with tempfile.TemporaryDirectory() as scratch:
        cells = {scene: errors(row, scene, Path(scratch)) for scene in ("clean", *scenes)}
    print(table(f"{row}: errors (%); {held_out} held out", ["Characters", "Bare letters", "Words"], cells))


def speed(python: str) -> None:
    """Ten minutes are learned, and an hour in one recording is transcribed. w2v-BERT whole gets its first minute."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as other:
        samples = np.concatenate([read(path) for path in sorted((folder("mdw") / "adapt" / "clips").iterdir())])
        audio.write(hour := Path(scratch, "hour.wav"), samples, RATE_HZ)
        audio.write(start := Path(scratch, "start.wav"), samples[: _PEER_SECONDS * RATE_HZ], RATE_HZ)
        costs = {"Adapt": adapt("mboshi10", Path(scratch))}
        costs["Transcribe"] = run("transcribe", hour, "-m", MODELS / "mboshi10.fewvox", "-o", "out", cache=Path(other))
        peer = Command([python, Path(__file__).parent / "peers" / "w2v_bert.py", start], inspect=last_line)
        theirs = float(measure(peer, threads=CORES).note) * len(samples) / RATE_HZ / _PEER_SECONDS
    cells = {job: [f"{n:.0f}" for n in (c.wall_seconds, c.cpu_seconds, c.peak_mb)] for job, c in costs.items()}
    print(table(hardware(), ["Clock (s)", "CPU (s)", "Memory (MB)"], cells))
    print(f"transformers would take {theirs:.0f} s, {theirs / costs['Transcribe'].wall_seconds:.1f} times as long.")


if __name__ == "__main__":
    speed(sys.argv[2]) if sys.argv[1] == "speed" else accuracy(*sys.argv[1:])
