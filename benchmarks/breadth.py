"""Time the other commands, and the functions that have no command, on a small, a usual and a ten-times input.

Figures are CPU seconds on one thread, start-up included, and the peak memory of the process. Growth is the ten-times
figure over the usual one, so it should stay under 10. Each row is saved under build/benchmarks as it ends, so rows can
be run apart.
"""

import argparse
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks import inputs, results
from benchmarks.inputs import LANGUAGE, lasting, write_folder, write_joined, write_lines
from benchmarks.measuring import FEWVOX, Command, Cost, measure_compiled

FORMATS = "textgrid", "eaf", "ctm", "json", "srt", "vtt"
# What `recognize` and `find` hear while their vocabulary grows.
HEARD_MINUTES = 0.25
LISTENERS = {
    "stream": "fewvox.Recognizer(model, words).stream(16000)",
    "keyword-stream": "fewvox.KeywordSpotter(model, words).stream(16000)",
    "wake-stream": "fewvox.Recognizer(model, words).stream(16000, wake=fewvox.KeywordSpotter(model, words))",
}


def command(name: str, *given: Path | str, out: str | None = "out", **options: object) -> Command:
    arguments: list[object] = [FEWVOX, *name.split(), *given, *(["-o", out] if out else [])]
    for key, value in options.items():
        if value is not None:
            arguments += [f"--{key}"] if value is True else [f"--no-{key}"] if value is False else [f"--{key}", value]
    return Command(arguments)


def script(code: str, **values: Path | str) -> Command:
    """Python that finds each of these values under its name."""
    given = "".join(f"{name} = {str(value)!r}\n" for name, value in values.items())
    return Command([sys.executable, "-c", f"import fewvox, soundfile\n{given}{code}"])


@dataclass
class Cases:
    """Each method writes an input of the given size, and returns the job for it."""

    scratch: Path
    model: str | None

    def check(self, minutes: float) -> Command:
        return command("check", self._corpus(minutes), out=None, language=LANGUAGE, jobs=1)

    def align(self, minutes: float, **options: object) -> Command:
        return self._with_model("align", self._corpus(minutes), **options)

    def align_long(self, minutes: float) -> Command:
        return self._with_model("align", self._long(minutes).parent)

    def adapt(self, minutes: float) -> Command:
        return self._with_model("adapt", self._corpus(minutes))

    def adapt_transcribe(self, minutes: float) -> Command:
        return command("adapt", self._corpus(minutes), transcribe=True, model=self.model, jobs=1)

    def transcribe(self, minutes: float) -> Command:
        return command("transcribe", self._long(minutes), model=self._speller, report=True, jobs=1)

    def transcribe_audio(self, minutes: float) -> Command:
        code = "fewvox.transcribe_audio(*soundfile.read(sound), model=model, jobs=1)"
        return script(code, sound=self._long(minutes), model=self._speller)

    def find(self, minutes: float) -> Command:
        return self._with_model("find", self._long(minutes), words=self._list(_stems()[::50]), tiers="tiers")

    def keywords(self, count: float) -> Command:
        return self._with_model("find", self._heard, words=self._list(_compounds(count)))

    def measure(self, minutes: float) -> Command:
        corpus, aligned = self._corpus(minutes), self.scratch / f"aligned-{minutes}"
        measure_compiled(self._with_model("align", corpus, out=str(aligned), adapt=False))
        return command("measure", corpus, aligned=aligned, jobs=1)

    def enrol(self, count: float) -> Command:
        """Each word is one digit, recorded twice."""
        digits = cycle(sorted((inputs.data_folder() / "targets/en-digits/test/clips").iterdir()))
        for word, digit in zip(words := _compounds(count), digits, strict=False):
            (folder := self.scratch / f"{count}" / word).mkdir(parents=True)
            for take in "12":
                shutil.copyfile(digit, folder / (take + digit.suffix))
        return self._with_model("recognize", self._heard, words=self._list(words), enrol=folder.parent)

    def listen(self, minutes: float, listener: str) -> Command:
        """listener: Python that makes a stream from `model` and `words`."""
        code = f"""
words = fewvox.Grammar.read(words, "words", fewvox.Pronouncer.create(language={LANGUAGE!r}))
list({listener}.listen(soundfile.blocks(sound, 1600)))"""
        return script(code, sound=self._long(minutes), model=self.model or "compact", words=self._list(_stems()[::50]))

    def detector(self, minutes: float) -> Command:
        code = "fewvox.SpeechDetector(model).utterances(*soundfile.read(sound, dtype='float32'))"
        return script(code, sound=self._long(minutes), model=self.model or "compact")

    def serve(self, count: float) -> Command:
        """What the server does before it listens, with the published sentences and so many names of devices."""
        names = (f"  - {{in: {name} lamp, context: {{domain: light}}}}" for name in _compounds(count))
        home = write_lines(self.scratch / "home.yaml", ["lists:", " name:", "  values:", *names])
        code = f"""from fewvox.server.services import Setup
Setup(fewvox.SpeechModel.load(model), {{"language": {LANGUAGE!r}}}, [home]).load()"""
        return script(code, home=home, model=self.model or "compact")

    def lexicon(self, count: float) -> Command:
        """A table with a header, in which each word is spelled as it sounds."""
        words = np.random.default_rng(0).choice(list("abdefijklmnoprstuvzŋʃ"), (int(count), 9)).view("U9").ravel()
        rows = (f"{word},{' '.join(word)},a gloss" for word in words.tolist())
        lexicon = write_lines(self.scratch / "lexicon.csv", ["word,ipa,gloss", *rows])
        return command("check", self._heard, out=None, lexicon=lexicon, language=LANGUAGE, jobs=1)

    def train(self, minutes: float) -> Command:
        return command("train", self._corpus(minutes), language=LANGUAGE, jobs=1)

    def words(self, count: float) -> Command:
        return self._with_model("recognize", self._heard, words=self._list(_compounds(count)))

    def phrases(self, count: float) -> Command:
        return self._with_model("recognize", self._heard, words=self._list(_phrases(count)))

    def grammar(self, count: float) -> Command:
        rules = "public <order> = [please] (call | find) <name>+ [now];", f"<name> = {' | '.join(_compounds(count))};"
        grammar = write_lines(self.scratch / "names.jsgf", ["#JSGF V1.0;", "grammar names;", *rules])
        return self._with_model("recognize", self._heard, grammar=grammar)

    def ngrams(self, count: float) -> Command:
        return self._with_model("recognize", self._heard, lm=self._list(_phrases(count / 10)))

    def phones(self, minutes: float) -> Command:
        return command("recognize", self._corpus(minutes), phones=True, model=self.model, jobs=1)

    def score_words(self, count: float) -> Command:
        """Every hypothesis lacks its first word."""
        texts = [each.text for each in islice(cycle(inputs.sentences()), int(count) + 1)]
        tables = (
            write_lines(self.scratch / name, ["path\ttext", *(f"{n}.wav\t{text}" for n, text in enumerate(column))])
            for name, column in [("heard.tsv", [text.partition(" ")[2] for text in texts]), ("said.tsv", texts)]
        )
        return command("score", *tables, out=None)

    def score_boundaries(self, count: float) -> Command:
        grids, folder = sorted((inputs.data_folder() / "boundaries").rglob("*.TextGrid")), self.scratch / f"{count}"
        folder.mkdir()
        for number, grid in enumerate(islice(cycle(grids), int(count) + 1)):
            (folder / f"{number}.TextGrid").symlink_to(grid)
        return command("score", folder, folder, out=None)

    def voice_train(self, pairs: float, **options: object) -> Command:
        return command("voice train", *self._pairs(pairs), **options, jobs=1)

    def voice_target(self, minutes: float) -> Command:
        target = write_folder(self.scratch / f"{minutes}", lasting(inputs.voice("bdl"), minutes))
        return command("voice train", target, jobs=1)

    def unpaired(self, minutes: float) -> Command:
        """Half of the minutes from each speaker, who have no sentence in common."""
        halves = inputs.voice("slt")[::2], inputs.voice("bdl")[1::2]
        folders = (write_folder(self.scratch / f"{minutes}-{n}", lasting(halves[n], minutes / 2)) for n in range(2))
        return command("voice train", *folders, unpaired=True, jobs=1)

    def voice_convert(self, minutes: float) -> Command:
        folder = write_folder(self.scratch / f"{minutes}", lasting(inputs.voice("slt"), minutes))
        return command("voice convert", self._voice_model, folder, jobs=1)

    def voice_live(self, minutes: float) -> Command:
        raw = write_joined(self.scratch / "sound.raw", lasting(inputs.voice("slt"), minutes))
        return replace(command("voice live", self._voice_model, out=None), stdin=raw)

    def voice_score(self, pairs: float) -> Command:
        return command("voice score", *self._pairs(pairs), out=None, jobs=1)

    def info(self, _: float) -> Command:
        return command("info", self.model or "compact", out=None)

    def demo(self, _: float) -> Command:
        return command("demo", "out", out=None, jobs=1)

    def _with_model(self, job: str, recordings: Path, **options: object) -> Command:
        return command(job, recordings, **{"model": self.model} | options, language=LANGUAGE, jobs=1)

    def _corpus(self, minutes: float) -> Path:
        return write_folder(self.scratch / f"corpus-{minutes}", _sentences(minutes))

    def _long(self, minutes: float) -> Path:
        return write_joined(self.scratch / f"long-{minutes}" / "long.wav", _sentences(minutes))

    def _list(self, lines: Iterable[str]) -> Path:
        return write_lines(self.scratch / "list.txt", lines)

    def _pairs(self, count: float) -> tuple[Path, Path]:
        return inputs.write_pairs(self.scratch / f"pairs-{count}", max(1, round(count)))

    @cached_property
    def _heard(self) -> Path:
        return self._corpus(HEARD_MINUTES)

    @cached_property
    def _speller(self) -> Path:
        """A model that transcribes. How little it has learned hardly changes its speed."""
        path = self.scratch / "speller.fewvox"
        measure_compiled(command("adapt", self._corpus(0.05), out=str(path), transcribe=True, model=self.model, jobs=1))
        return path

    @cached_property
    def _voice_model(self) -> Path:
        path = self.scratch / "voice.fewvox"
        measure_compiled(command("voice train", *self._pairs(3), out=str(path), jobs=1))
        return path


@dataclass(frozen=True)
class Row:
    make: Callable[[Cases, float], Command]
    unit: str = ""
    """Empty for a job whose input has no size."""
    small: float = 0
    usual: float = 0

    def sizes(self, scale: float) -> list[float]:
        return [scale * size for size in (self.small, self.usual, 10 * self.usual)] if self.unit else [0]


# The rows for formats and the report do not adapt, which would hide the cost of writing.
ROWS = {
    "check": Row(Cases.check, "minutes", 0.1, 3),
    "lexicon": Row(Cases.lexicon, "lines", 1000, 99_000),
    **{name: Row(partial(Cases.align, format=name, adapt=False), "minutes", 0.1, 0.3) for name in FORMATS},
    "align-report": Row(partial(Cases.align, report=True, adapt=False), "minutes", 0.1, 0.3),
    "align-long": Row(Cases.align_long, "minutes in one file", 0.1, 0.5),
    "align-large": Row(partial(Cases.align, model="large"), "minutes", 0.05, 0.15),
    "adapt": Row(Cases.adapt, "minutes", 0.1, 0.3),
    "train": Row(Cases.train, "minutes", 0.3, 0.5),
    "adapt-transcribe": Row(Cases.adapt_transcribe, "minutes", 0.02, 0.1),
    "transcribe": Row(Cases.transcribe, "minutes in one file", 0.05, 0.2),
    "transcribe-audio": Row(Cases.transcribe_audio, "minutes", 0.05, 0.15),
    "measure": Row(Cases.measure, "minutes", 0.1, 0.5),
    "find": Row(Cases.find, "minutes in one file", 0.1, 1),
    "keywords": Row(Cases.keywords, "words", 10, 1000),
    "words": Row(Cases.words, "words", 50, 2000),
    "phrases": Row(Cases.phrases, "phrases of ten words", 50, 1500),
    "enrol": Row(Cases.enrol, "words", 2, 20),
    "grammar": Row(Cases.grammar, "words", 50, 1000),
    "ngrams": Row(Cases.ngrams, "words of text", 200, 5000),
    "phones": Row(Cases.phones, "minutes", 0.1, 0.5),
    **{name: Row(partial(Cases.listen, listener=code), "minutes", 0.1, 0.3) for name, code in LISTENERS.items()},
    "detector": Row(Cases.detector, "minutes", 0.1, 1),
    "serve": Row(Cases.serve, "names", 10, 100),
    "score-words": Row(Cases.score_words, "sentences", 10, 1000),
    "score-boundaries": Row(Cases.score_boundaries, "files", 10, 500),
    "voice-target": Row(Cases.voice_target, "minutes", 0.1, 0.3),
    "voice-report": Row(partial(Cases.voice_train, report=True), "pairs", 2, 3),
    "bmplr-s": Row(partial(Cases.voice_train, method="bmplr-s", components=20), "pairs, K = 20", 2, 6),
    "unpaired": Row(Cases.unpaired, "minutes", 0.2, 0.4),
    "voice-convert": Row(Cases.voice_convert, "minutes", 0.1, 0.3),
    "voice-live": Row(Cases.voice_live, "minutes", 0.1, 0.2),
    "voice-score": Row(Cases.voice_score, "pairs", 1, 6),
    "info": Row(Cases.info),
    "demo": Row(Cases.demo),
}


def _sentences(minutes: float) -> list[inputs.Recording]:
    """From the middle of the list, away from those that the speed benchmark takes."""
    everything = inputs.sentences()
    return list(lasting(everything[len(everything) // 3 :], minutes))


def _running_words() -> list[str]:
    return [word for sentence in inputs.sentences() for word in sentence.text.split()]


def _stems() -> list[str]:
    return sorted({word for word in _running_words() if 3 <= len(word) <= 5 and word.isalpha()})


def _compounds(count: float) -> list[str]:
    """Different words, each two English words joined, as in "sunflower"."""
    pairs = np.random.default_rng(0).choice(_stems(), (2 * int(count) + 2, 2))
    return list(dict.fromkeys(map("".join, pairs)))[: max(1, int(count))]


def _phrases(count: float) -> list[str]:
    """Real words in random order, which have more distinct n-grams than real text has."""
    return list(map(" ".join, np.random.default_rng(0).choice(_running_words(), (max(1, int(count)), 10))))


def _cells(costs: Sequence[Cost]) -> list[str]:
    cells = []
    for values, layout in ([cost.cpu_seconds for cost in costs], ".2f"), ([cost.peak_mb for cost in costs], ".0f"):
        growth = values[2] / values[1] if len(values) == 3 else None
        cells.append(" / ".join(format(value, layout) for value in values))
        cells.append("" if growth is None else f"**{growth:.1f}×**" if growth > 10 else f"{growth:.1f}×")
    return cells


def main() -> None:
    options = results.parse_options(argparse.ArgumentParser(description=__doc__), ROWS)
    folder = results.results_folder("breadth", options)

    def run(name: str, scratch: Path) -> list[dict[str, object]]:
        row, cases = ROWS[name], Cases(scratch, options.model)
        return [{"size": n, "cost": asdict(measure_compiled(row.make(cases, n)))} for n in row.sizes(options.scale)]

    failed = results.run_rows(options.rows, run, folder)
    saved, lines = results.saved_rows(ROWS, folder), []
    for name, runs in saved.items():
        unit = ROWS[name].unit
        sizes = unit and " / ".join(f"{each['size']:,g}" for each in runs) + f" {unit}"
        lines.append([f"`{name}`", sizes, *_cells([Cost(**each["cost"]) for each in runs])])
    table = results.markdown(["Job", "Input", "CPU s", "Growth", "Peak MB", "Growth"], lines)
    results.publish(table, folder, [name for name in ROWS if name not in saved])
    if failed:
        sys.exit(f"These rows failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
