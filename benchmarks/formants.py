"""How far the vowels of `fewvox measure` lie from Praat's, on speakers that none of its settings was chosen on.

python -m benchmarks.formants
"""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

import fewvox
from benchmarks.inputs import data_folder
from benchmarks.results import markdown
from fewvox import audio

# Praat's standard settings, but for the ceiling. It reads each row of the table, and prints a line of values.
SCRIPT = """
vowels = Read Table from tab-separated file: "vowels.tsv"
for row to object[vowels].nrow
    if row = 1 or object$[vowels, row, "file"] <> object$[vowels, max(1, row - 1), "file"]
        sound = Read from file: object$[vowels, row, "file"]
        formant = noprogress To Formant (burg): 0, 5, object[vowels, row, "ceiling"], 0.025, 50
        selectObject: sound
        pitch = noprogress To Pitch: 0, 75, 600
    endif
    start = object[vowels, row, "start"]
    end = object[vowels, row, "end"]
    selectObject: formant
    for number to 3
        hertz[number] = Get value at time: number, (start + end) / 2, "hertz", "linear"
    endfor
    selectObject: pitch
    median = Get quantile: start, end, 0.5, "Hertz"
    selectObject: sound
    deviation = Get standard deviation: 0, start, end
    appendInfoLine: hertz[1], " ", hertz[2], " ", hertz[3], " ", median, " ", 20 * log10(deviation / 2e-5)
endfor
"""
# The ceilings are those that Praat's manual gives for a woman and a man.
ARCTIC = {"slt": 5500, "bdl": 5000}


def differences(rows: Sequence[fewvox.PhoneMeasurement], folder: Path, suffix: str, ceiling: int | None) -> np.ndarray:
    """For each vowel, the distance from Praat's F1, F2, F3, pitch and intensity. With no `ceiling`, it uses ours."""
    vowels = [row for row in rows if row.vowel]
    with tempfile.TemporaryDirectory() as scratch:
        files = {path: f"{number}.wav" for number, path in enumerate({row.path for row in vowels})}
        for path, name in files.items():
            sound = folder / f"{path}{suffix}"
            soundfile.write(Path(scratch, name), audio.read(sound, None), audio.probe(sound).rate, "FLOAT")
        lines = (f"{files[row.path]}\t{ceiling or row.ceiling}\t{row.start}\t{row.end}\n" for row in vowels)
        Path(scratch, "vowels.tsv").write_text("file\tceiling\tstart\tend\n" + "".join(lines))
        Path(scratch, "measure.praat").write_text(SCRIPT)
        command = ["praat", "--run", Path(scratch, "measure.praat")]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    theirs = np.array(printed.replace("--undefined--", "nan").split(), float).reshape(-1, 5)
    return abs(np.array([(row.f1, row.f2, row.f3, row.pitch, row.intensity) for row in vowels], float) - theirs)


def arctic(speaker: str, ceiling: int) -> np.ndarray:
    voices = data_folder() / "voices"
    prompts = dict(line.split("\t") for line in (voices / "arctic-prompts.tsv").read_text().splitlines())
    with tempfile.TemporaryDirectory() as scratch:
        for sound in (voices / speaker / "test").glob("*.flac"):
            Path(shutil.copy(sound, scratch)).with_suffix(".txt").write_text(prompts[sound.stem])
        return differences(fewvox.measure(scratch, language="en-us").phones, Path(scratch), ".flac", ceiling)


def main() -> None:
    found = {f"CMU ARCTIC {name} | {hz:,} Hz": arctic(name, hz) for name, hz in ARCTIC.items()}
    folder = data_folder() / "boundaries"
    result = fewvox.measure(folder)
    print(result)
    found["VoxAngeles | Ours"] = differences(result.phones, folder, ".flac", None)
    found["VoxAngeles | 5,500 Hz"] = differences(result.phones, folder, ".flac", 5500)
    header = ["Speech", "Praat's ceiling", "Vowels", "F1 (Hz)", "F2 (Hz)", "F3 (Hz)", "Pitch (Hz)", "Intensity (dB)"]
    rows = (
        [name, f"{len(gaps):,}", *(f"{np.nanmedian(gap):.1f} ({np.nanpercentile(gap, 90):.1f})" for gap in gaps.T)]
        for name, gaps in found.items()
    )
    print("The median difference from Praat, and its 90th percentile:", markdown(header, rows), sep="\n")


if __name__ == "__main__":
    main()
