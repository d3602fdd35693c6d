"""Time fewvox beside its peers, and write the table and the plot.

Every figure is a whole command with default settings on one thread, start-up and child processes included.
All programs are held to AVX2. Where the processor has AVX-512, fewvox is timed with that as well.
FEWVOX_DATA names the speech, and FEWVOX_PEERS the folder that install_peers.sh filled. Each row is saved under
build/benchmarks as it ends, so rows can be run apart. A complete run at full scale writes docs/images/speed.png.
"""

import argparse
import csv
import json
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from benchmarks import inputs, instructions, peers, results
from benchmarks.inputs import LANGUAGE, lasting, write_folder, write_joined
from benchmarks.instructions import HAS_AVX512, on_avx2
from benchmarks.measuring import FEWVOX, ROOT, Command, Cost, Inspector, last_line, measure, measure_compiled
from benchmarks.speed_table import Rival, Timing, plot, table
from fewvox.files import write_text

PAIRS = 10
WORDS = 400
ALIGN_MINUTES = 20
ADAPT_MINUTES = 10
CONVERT_MINUTES = 10
CONVERT_MOST_MB = 400
# A command of a few seconds is run this often, and the median is kept.
REPEATS = 3
CORES_GAIN = 1.75


@dataclass
class Bench:
    """One row's inputs, each written when it is first needed, and fewvox's commands for them."""

    scratch: Path
    kept: Path
    """Where the peers' models and figures wait for a later row or run."""
    scale: float
    model: str | None
    reuse_peers: bool

    @cached_property
    def pairs(self) -> tuple[Path, Path]:
        return inputs.write_pairs(self.scratch / "pairs", max(2, round(PAIRS * self.scale)))

    @cached_property
    def voice_model(self) -> Path:
        path = self.scratch / "voice.fewvox"
        measure(on_avx2(Command([FEWVOX, "voice", "train", *self.pairs, "-o", path])))
        return path

    @cached_property
    def align_corpus(self) -> Path:
        return write_folder(self.scratch / "align", lasting(inputs.sentences(), ALIGN_MINUTES * self.scale))

    @cached_property
    def adapt_corpus(self) -> Path:
        """Taken from the other end of the list."""
        return write_folder(self.scratch / "adapt", lasting(inputs.sentences()[::-1], ADAPT_MINUTES * self.scale))

    @cached_property
    def spoken_words(self) -> tuple[Path, Path]:
        """A folder of recordings, and the list of their texts."""
        prompts = inputs.prompts(max(2, round(WORDS * self.scale)))
        words = inputs.write_lines(self.scratch / "words.txt", (prompt.text for prompt in prompts))
        return write_folder(self.scratch / "words", prompts), words

    def speech(self, minutes: float) -> Iterator[inputs.Recording]:
        """The source voice's sentences that training has not heard, over and over."""
        return lasting(inputs.voice("slt")[PAIRS:], minutes * self.scale)

    def dictionary(self, corpus: Path) -> Path:
        """For MFA, which then has no pronunciations to work out while it is timed."""
        path = corpus.with_suffix(".dict")
        measure(Command([FEWVOX, "check", corpus, "--language", LANGUAGE, "--write-lexicon", path]))
        return path

    def rival(self, name: str, command: Command | None, factor: float | None = None) -> Rival:
        path = self.kept / f"{name}.json"
        if self.reuse_peers and path.is_file():
            return Rival(f"{name} (an earlier run)", Cost(**json.loads(path.read_text())), factor)
        if command is None:
            return Rival(name, None, factor)
        self.kept.mkdir(parents=True, exist_ok=True)
        cost = measure(on_avx2(command))
        write_text(path, json.dumps(asdict(cost)))
        return Rival(name, cost, factor)

    def voice_train(self, source: Path, target: Path) -> Command:
        return Command([FEWVOX, "voice", "train", source, target, "-o", "model"], inspect=last_line)

    def convert(self, recordings: Path) -> Command:
        return Command([FEWVOX, "voice", "convert", self.voice_model, recordings, "-o", "out"], inspect=last_line)

    def align(self, corpus: Path) -> Command:
        return self._language("align", corpus)

    def adapt(self, corpus: Path) -> Command:
        return self._language("adapt", corpus)

    def recognize(self, recordings: Path, words: Path) -> Command:
        return replace(self._language("recognize", recordings, "--words", words), inspect=_right_answers(recordings))

    def find(self, recordings: Path) -> Command:
        words = inputs.write_lines(self.scratch / "keywords.txt", (prompt.text for prompt in inputs.prompts(20)))
        return self._language("find", recordings, "--words", words)

    def timing(
        self, job: str, command: Command, rivals: Sequence[Rival] = (), repeats: int = 1, **limits: float
    ) -> Timing:
        """The median of a few runs with AVX2, and one run with AVX-512."""
        cost = _median(self, lambda: _own(on_avx2(command)), repeats)
        return Timing(job, cost, rivals, avx512=_own(command) if HAS_AVX512 else None, **limits)

    def short_jobs(self) -> dict[str, Command]:
        """Each job on one recording of about three seconds."""
        sentence = next(each for each in inputs.sentences() if 2.5 < each.seconds < 3.5)
        corpus = write_folder(self.scratch / "short", [sentence])
        texts = [sentence.text, *(prompt.text for prompt in inputs.prompts(19))]
        source, target = inputs.write_pairs(self.scratch / "pair", 1)
        return {
            "align": self.align(corpus),
            "adapt": self.adapt(corpus),
            "recognize": self.recognize(corpus, inputs.write_lines(self.scratch / "short.txt", texts)),
            "voice train": self.voice_train(source, target),
            "voice convert": self.convert(source),
        }

    def _language(self, *arguments: object) -> Command:
        model = ["--model", self.model] if self.model else []
        return Command([FEWVOX, *arguments, "--language", LANGUAGE, *model, "-o", "out"], inspect=last_line)


def convert(bench: Bench) -> Iterator[Timing]:
    recording = write_joined(bench.scratch / "long.wav", bench.speech(CONVERT_MINUTES))
    world = bench.rival("pyworld", peers.world(recording, "out.wav"), 4)
    job = f"Convert {CONVERT_MINUTES * bench.scale:g} minutes, one file"
    yield bench.timing(job, bench.convert(recording), [world], most_mb=CONVERT_MOST_MB)


def convert_hour(bench: Bench) -> Iterator[Timing]:
    recording = write_joined(bench.scratch / "long.wav", bench.speech(60))
    job = f"Convert {60 * bench.scale:g} minutes, one file"
    yield Timing(job, _own(on_avx2(bench.convert(recording))), most_mb=CONVERT_MOST_MB)


def voice_train(bench: Bench) -> Iterator[Timing]:
    """sprocket takes minutes to convert ten, so it converts one, with the model that it has just made."""
    model = bench.kept / "sprocket.pickle"
    sprocket = bench.rival("sprocket train", peers.sprocket("train", *bench.pairs, model), 8)
    job = f"Train a voice from {len(list(bench.pairs[0].iterdir()))} pairs"
    yield bench.timing(job, bench.voice_train(*bench.pairs), [sprocket])
    folder = write_folder(bench.scratch / "minute", bench.speech(1))
    sprocket = bench.rival("sprocket convert", peers.sprocket("convert", model, folder, "out"))
    yield bench.timing(f"Convert {60 * bench.scale:g} seconds of sentences", bench.convert(folder), [sprocket])


def adapt(bench: Bench) -> Iterator[Timing]:
    job = f"Adapt on {ADAPT_MINUTES * bench.scale:g} minutes"
    yield bench.timing(job, bench.adapt(bench.adapt_corpus), [_mfa_train(bench)])


def align(bench: Bench) -> Iterator[Timing]:
    """MFA aligns with the model that it trained for the row `adapt`."""
    corpus, model = bench.align_corpus, bench.kept / "mfa.zip"
    if not model.exists():
        _mfa_train(bench)
    mfa = peers.mfa("align", corpus, bench.dictionary(corpus), model, "out", "--num_jobs", 1, inspect=_textgrids)
    peers.warm_up_mfa()
    rivals = [
        bench.rival("PocketSphinx align", peers.pocketsphinx("align", corpus, "out"), 5),
        bench.rival("mfa align", mfa, 1.5),
    ]
    yield bench.timing(
        f"Align {ALIGN_MINUTES * bench.scale:g} minutes of sentences", bench.align(corpus), rivals, REPEATS
    )


def align_hour(bench: Bench) -> Iterator[Timing]:
    recording = write_joined(bench.scratch / "long.wav", lasting(inputs.sentences(), 60 * bench.scale))
    yield Timing(f"Align {60 * bench.scale:g} minutes, one file", _own(on_avx2(bench.align(recording))))


def recognize(bench: Bench) -> Iterator[Timing]:
    folder, words = bench.spoken_words
    sphinx = peers.pocketsphinx("recognize", folder, words, "out", inspect=_right_answers(folder))
    count = len(words.read_text().splitlines())
    job = f"Recognize {count} clips against {count} words and phrases"
    yield bench.timing(job, bench.recognize(folder, words), [bench.rival("PocketSphinx", sphinx, 5)], REPEATS)


def start_up(bench: Bench) -> Iterator[Timing]:
    peers.warm_up_mfa()
    version = peers.mfa("version")
    mfa = Rival("mfa version", version and _median(bench, lambda: measure(on_avx2(version))))
    yield Timing("`fewvox --help`", _median(bench, lambda: measure(Command([FEWVOX, "--help"]))), [mfa], 0.2)
    for job, command in bench.short_jobs().items():
        yield Timing(f"One short clip: `{job}`", _median(bench, lambda c=command: _own(on_avx2(c))), most_seconds=2)


def first_run(bench: Bench) -> Iterator[Timing]:
    """Each job starts from an empty cache of its own, in a terminal."""

    def warned(_: Path, messages: str) -> str:
        return "says that it compiles" if "compil" in messages.lower() else "**no message**"

    for job, command in (bench.short_jobs() | {"demo": Command([FEWVOX, "demo"])}).items():
        cold = Command([*command.arguments, "--jobs", 1], {"NUMBA_CACHE_DIR": "{folder}/empty"}, warned, terminal=True)
        yield Timing(f"First run: `{job}`", measure(on_avx2(cold)), most_seconds=20)


def cores(bench: Bench) -> Iterator[Timing]:
    """An hour of speech by the clock, on one core and on two."""
    words, listed = bench.spoken_words
    sentences = write_folder(bench.scratch / "sentences", lasting(inputs.sentences(), 60 * bench.scale))
    jobs = {
        "align": bench.align(sentences),
        # The clips last ten minutes.
        "recognize": bench.recognize(inputs.repeat(words, 6, bench.scratch / "more-words"), listed),
        "find": bench.find(sentences),
        "adapt": bench.adapt(sentences),
    }
    for job, command in jobs.items():
        command = on_avx2(replace(command, inspect=last_line))
        one, two = _own(replace(command, pinned=True)), _own(command, 2)
        job = f"Two cores, by the clock: `{job}` on {60 * bench.scale:g} minutes"
        yield Timing(job, two, [Rival("one core", one, CORES_GAIN)], by_wall=True)


ROWS = {
    row.__name__.replace("_", "-"): row
    for row in (adapt, align, recognize, cores, convert, voice_train, align_hour, convert_hour, start_up, first_run)
}
PLOTTED = "align", "recognize", "adapt", "voice-train", "convert"


def _own(command: Command, threads: int = 1) -> Cost:
    return measure_compiled(replace(command, arguments=[*command.arguments, "--jobs", threads]), threads=threads)


def _median(bench: Bench, run: Callable[[], Cost], repeats: int = REPEATS) -> Cost:
    costs = sorted((run() for _ in range(max(1, round(repeats * bench.scale)))), key=lambda cost: cost.cpu_seconds)
    return costs[len(costs) // 2]


def _mfa_train(bench: Bench) -> Rival:
    """MFA idles for a second after each of its hundreds of steps, so by the clock this takes minutes at any scale."""

    def keep(folder: Path, _: str) -> str:
        shutil.move(folder / "mfa.zip", bench.kept / "mfa.zip")
        return ""

    corpus = bench.adapt_corpus
    peers.warm_up_mfa()
    command = peers.mfa("train", corpus, bench.dictionary(corpus), "./mfa.zip", "--num_jobs", 1, inspect=keep)
    return bench.rival("mfa train", command, 8)


def _kernels(model: str | None) -> str:
    if not instructions.HAS_AVX2:
        return ""
    but = " If the model runs a pretrained encoder, that used all of the processor's instructions." * bool(model)
    return f"\nKernels: AVX2, except in rows that say AVX-512.{but}\n"


def _textgrids(folder: Path, _: str) -> str:
    return f"{len(list((folder / 'out').rglob('*.TextGrid')))} done"


def _right_answers(recordings: Path) -> Inspector:
    def count(folder: Path, _: str) -> str:
        said = {path.stem: path.read_text().strip() for path in recordings.rglob("*.lab")}
        with (folder / "out").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        return f"{sum(row['text'] == said[Path(row['path']).stem] for row in rows)} of {len(said)} right"

    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reuse-peers", action="store_true", help="while tuning, keep the peers' saved figures")
    options = results.parse_options(parser, ROWS)
    folder = results.results_folder("speed", options)
    if options.rows:
        for python in Path(sys.executable), *peers.pythons():
            instructions.verify(python)

    def run(name: str, scratch: Path) -> list[dict[str, object]]:
        bench = Bench(scratch, folder / "peers", options.scale, options.model, options.reuse_peers)
        return [asdict(timing) for timing in ROWS[name](bench)]

    failed = results.run_rows(options.rows, run, folder)
    saved = {name: list(map(Timing.from_json, row)) for name, row in results.saved_rows(ROWS, folder).items()}
    timings = [timing for row in saved.values() for timing in row]
    results.publish(table(timings) + _kernels(options.model), folder, [name for name in ROWS if name not in saved])
    if plotted := [timing for name in PLOTTED for timing in saved.get(name, [])]:
        standard = options.scale == 1 and not options.model and saved.keys() >= set(PLOTTED)
        path = (ROOT / "docs" / "images" if standard else folder) / "speed.png"
        plot(plotted, path)
        print(f"Wrote {path} and {folder / 'table.md'}", file=sys.stderr)
    if failed:
        sys.exit(f"These rows failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
