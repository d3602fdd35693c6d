"""Where the time of the speed benchmark's jobs goes, on one thread with AVX2. The sampler, py-spy, needs ptrace."""

import re
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from benchmarks import results
from benchmarks.inputs import write_joined
from benchmarks.instructions import on_avx2
from benchmarks.measuring import BUILD, FEWVOX, Command, measure_compiled
from benchmarks.speed import CONVERT_MINUTES, Bench

# A sample counts toward the first part that is on its stack.
PARTS = {
    "Importing, and loading kernels and the model": r"importlib\._boot|jit\.py|fewvox/store|\b(load|from_stored) \(",
    "Reading and writing audio": r"fewvox/audio/",
    "Pronouncing": r"fewvox/text/",
    "Filterbank": r"dsp/filterbank",
    "Tuning the network": r"\b(tune|staged|gradients|_climb_share) \(",
    "Voice encoder and decoder": r"voice/(encoder|decoder|intonation)",
    "Running the network": r"codebooks/(network|neural|compact)",
    "Building graphs": r"AcousticModel\.(network|transcript) |hmm/(graph|demiphones)",
    "State densities": r"hmm/scores",
    "Search and forward-backward": r"hmm/(search|trellis)",
    "Statistics, tree and MAPCR": r"hmm/(statistics|tree|convex|plsa|adaptation)|training/(held_out|paper_methods)",
    "Refining boundaries": r"alignment/boundaries",
    "Judging transcripts, and confidences": r"screening/fit|codebooks/(pauses|foreground)|recognition/confidence",
    "Vocoder: analysis": r"dsp/(analysis|pitch|envelope)",
    "Vocoder: synthesis": r"dsp/synthesis",
    "Corpus, scratch and output files": r"fewvox/(formats/|files|outputs)|acoustic/clips|shutil",
    "The rest": "",
}


def shares(command: Command) -> dict[str, float]:
    def count(folder: Path, _: str) -> str:
        # A stack that is read while it changes may hold any bytes. An empty one is a thread outside Python.
        for stack, number in re.findall(r"(?m)^(.+) (\d+)$", (folder / "stacks").read_text(errors="replace")):
            samples[next(part for part, pattern in PARTS.items() if re.search(pattern, stack))] += int(number)
        return ""

    samples = Counter[str]()
    arguments = [*command.arguments, "--jobs", 1]
    measure_compiled(on_avx2(replace(command, arguments=arguments)))
    spy = [
        FEWVOX.with_name("py-spy"),
        "record",
        "--nonblocking",
        "--rate",
        500,
        "--format",
        "raw",
        "-o",
        "stacks",
        "--",
    ]
    measure_compiled(on_avx2(Command([*spy, *arguments], inspect=count)))
    return {part: 100 * number / samples.total() for part, number in samples.items()}


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="fewvox-inputs-") as name:
        bench = Bench(Path(name), Path(name), 1.0, None, reuse_peers=False)
        jobs = {
            "`align`": shares(bench.align(bench.align_corpus)),
            "`recognize`": shares(bench.recognize(*bench.spoken_words)),
            "`adapt`": shares(bench.adapt(bench.adapt_corpus)),
            "`voice convert`": shares(
                bench.convert(write_joined(Path(name, "long.wav"), bench.speech(CONVERT_MINUTES)))
            ),
        }
    rows = [[part, *(f"{job[part]:.0f}" if job.get(part, 0) >= 0.5 else "" for job in jobs.values())] for part in PARTS]
    results.publish(results.markdown(["Share of the time (%)", *jobs], rows), BUILD / "profiles", [])


if __name__ == "__main__":
    main()
