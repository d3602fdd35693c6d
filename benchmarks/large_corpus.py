"""Align and adapt on a corpus of many hours, and report time, peak memory and scratch disk.

The corpus repeats half an hour of English through symbolic links, each copy with speakers of its own. Commands use
every core, with AVX2. Their scratch files and outputs go under TMPDIR, which must be a disk and not memory.
"""

import argparse
import math
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from benchmarks import inputs, results
from benchmarks.instructions import on_avx2
from benchmarks.measuring import BUILD, FEWVOX, Command, CommandError, Cost, last_line, measure

JOBS = "align", "adapt", "train"
DISTINCT_MINUTES = 30
WARM_UP_MINUTES = 0.5
# Walking the scratch folder takes at most this share of one core.
WATCHING_SHARE = 0.03


def watched(arguments: list[object], scratch: Path, threads: int) -> tuple[Cost, int]:
    """The cost, and the most bytes that were seen in the command's temporary folder."""
    command, most, pause_seconds = on_avx2(Command(arguments, {"TMPDIR": str(scratch)}, last_line)), 0, 0.0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(measure, command, threads=threads)
        while wait([running], max(0.2, pause_seconds)).not_done:
            start = time.perf_counter()
            most = max(most, _disk_bytes(scratch))
            pause_seconds = (time.perf_counter() - start) / WATCHING_SHARE
    return running.result(), most


def _disk_bytes(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += 512 * Path(parent, name).stat().st_blocks
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hours", type=float, metavar="HOURS")
    parser.add_argument("--only", choices=JOBS, help="one job, in place of align and adapt")
    parser.add_argument("--model", type=results.model_argument, help="a speech model to use in place of the default")
    options = parser.parse_args()
    if not 0 < options.hours < math.inf:
        parser.error("HOURS must be above 0")
    copies, threads = math.ceil(60 * options.hours / DISTINCT_MINUTES), len(os.sched_getaffinity(0))
    recordings = list(inputs.lasting(inputs.sentences(), 60 * options.hours / copies))
    hours, rows = copies * sum(recording.seconds for recording in recordings) / 3600, []
    jobs = [options.only] if options.only else ["align", "adapt"]
    with tempfile.TemporaryDirectory(prefix="fewvox-inputs-") as name:
        folder = Path(name)
        corpus = inputs.repeat(inputs.write_folder(folder / "original", recordings), copies, folder / "corpus")
        few = inputs.write_folder(folder / "few", inputs.lasting(recordings, WARM_UP_MINUTES))
        (folder / "scratch").mkdir()
        for job in jobs:
            model = ["--model", options.model] if options.model and job != "train" else []
            settings = ["--language", inputs.LANGUAGE, *model, "--jobs", threads, "-o", "out"]
            try:
                measure(on_avx2(Command([FEWVOX, job, few, *settings])))
                cost, scratch_bytes = watched([FEWVOX, job, corpus, *settings], folder / "scratch", threads)
            except CommandError as error:
                raise SystemExit(str(error)) from error
            times = f"{cost.wall_seconds:.0f}", f"{cost.cpu_seconds:.0f}", f"{cost.cpu_seconds / hours:.1f}"
            rows.append([job, f"{hours:.2f}", *times, f"{cost.peak_mb:.0f}", f"{scratch_bytes / 1e6:.0f}", cost.note])
    header = ["Job", "Hours", "Wall s", "CPU s", "CPU s an hour", "Peak MB", "Scratch MB", "Result"]
    results.publish(results.markdown(header, rows), BUILD / "-".join(["large", f"{options.hours:g}h", *jobs]), [])


if __name__ == "__main__":
    main()
