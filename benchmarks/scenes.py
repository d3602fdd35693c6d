"""Commands and keywords in noise, talk and rooms, with default settings, and PocketSphinx on the English ones.

    python -m benchmarks.scenes clips | streams | near_misses | keywords | field_keywords ...

The noises are those of `noise/test`, the other talkers read Slovenian, and the rooms are simulated.
"""

import csv
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

import fewvox
from benchmarks import peers
from benchmarks.recognition import adapted, entries, folder
from fewvox import audio
from fewvox.dsp.filterbank import RATE_HZ
from fewvox.formats.corpus import read_corpus
from fewvox.parallel import workers
from fewvox.text.grammars.reserved import CAPTURE, RULE
from fewvox.text.tokens import word_keys
from recipes.calibrate import one_word_away
from recipes.scenes import Backgrounds, active_level, trimmed
from recipes.sources import data_folder
from recipes.targets import table

SCENES = {
    "clean": {},
    "noise10": {"noise": 10},
    "talk10": {"talk": 10},
    "talk20": {"talk": 20},
    "far": {"noise": 10, "room": True},
}
CLIP_SCENES = ("clean", "noise10", "talk10", "far")
# PocketSphinx takes seconds for a coffee order in noise, so it gets every fifth.
_PEER_STEPS = {"en-coffee": 5, "en-digits": 1}
# The level at which speech is written, which leaves room for loud noises.
_LEVEL = 0.03


def read(path: Path) -> np.ndarray:
    return audio.read(path, RATE_HZ)


def rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))


@cache
def backgrounds() -> Backgrounds:
    return Backgrounds([trimmed(read(path)) for path in sorted((folder("sl") / "adapt/clips").iterdir())], "testing")


def staged(samples: np.ndarray, scene: str, seed: int) -> np.ndarray:
    return (_LEVEL * backgrounds().staged(samples, np.random.default_rng(seed), **SCENES[scene])).clip(-1, 1)


def english() -> fewvox.Pronouncer:
    return fewvox.Pronouncer.create(language="en-us")


def pocketsphinx(job: str, recordings: Path, words: Path) -> list[dict[str, str]] | None:
    if not (command := peers.pocketsphinx(job, recordings, words, out := recordings.with_suffix(".tsv"))):
        return None
    subprocess.run(command.arguments, check=True)
    return rows(out)


def is_right(text: str, tags: Sequence[str], row: dict[str, str]) -> bool:
    return sorted(tags) == row["tags"].split("; ") if "tags" in row else word_keys(text) == word_keys(row["sentence"])


def tags_of(text: str, grammar: fewvox.Grammar) -> tuple[str, ...]:
    """The tags that the grammar gives a sentence, for a peer that returns only its words."""
    words, arcs = word_keys(text), grammar.arcs.tolist()
    keys, waiting, seen = [word_keys(word.label) for word in grammar.words], [(0, 0, ())], set()
    while waiting:
        if (state := waiting.pop()) not in seen:
            seen.add(state)
            node, done, tags = state
            if done == len(words) and np.isfinite(grammar.final_log_weight[node]):
                return tuple(tag for tag in tags if tag != CAPTURE and not tag.startswith(RULE))
            waiting += [
                (target, done + (word >= 0), tags + grammar.tags[tag : tag + 1] * (tag >= 0))
                for source, target, word, tag in arcs
                if source == node and (word < 0 or keys[word] == words[done : done + 1])
            ]
    return ()


def cell(matched: Sequence[bool], right: Sequence[bool]) -> str:
    return f"{100 * np.mean(np.logical_and(matched, right)):.0f} ({100 * np.mean(np.greater(matched, right)):.1f})"


def clips() -> None:
    """Percent right, with the percent of wrong matches in brackets; then the calibration errors."""
    figures, gaps = dict[str, list[str]](), dict[str, list[str]]()
    names = {"ar": "Arabic", "fr": "French", "en-coffee": "Coffee orders", "en-digits": "Digits"}
    for code, name in names.items():
        listed, said = next(folder(code).glob("[gw]*")), rows(folder(code) / "test/validated.tsv")
        models = (
            {"not adapted": "compact"}
            if code.startswith("en")
            else {"adapted": adapted(code), "not adapted": "compact"}
        )
        pronouncer = english() if code.startswith("en") else adapted(code).pronouncer
        grammar = fewvox.Grammar.read(listed, "jsgf" if listed.suffix == ".jsgf" else "words", pronouncer)
        recordings = [read(folder(code) / "test/clips" / row["path"]) for row in said]
        for scene in CLIP_SCENES:
            with tempfile.TemporaryDirectory() as scratch:
                for number, samples in enumerate(recordings):
                    padded = np.pad(samples, 0 if scene == "clean" else RATE_HZ // 4)
                    audio.write(Path(scratch, "in", f"{number:04}.wav"), staged(padded, scene, number), RATE_HZ)
                for label, model in models.items():
                    heard = [
                        each for _, each in fewvox.recognize(Path(scratch, "in"), model=model, grammar=grammar).results
                    ]
                    best = [each.alternatives[0] if each.alternatives else each for each in heard]
                    right = [is_right(each.text, each.tags, row) for each, row in zip(best, said, strict=True)]
                    figures.setdefault(f"{name}, {label}", []).append(cell(list(map(bool, heard)), right))
                    gap = calibration_error([each.confidence for each in best], right)
                    gaps.setdefault(f"{name}, {label}", []).append(f"{gap:.3f}")
                step = _PEER_STEPS.get(code, 0)
                for number in (number for number in range(len(said)) if step and number % step):
                    Path(scratch, "in", f"{number:04}.wav").unlink()
                if step and (theirs := pocketsphinx("recognize", Path(scratch, "in"), listed)):
                    texts = [row["text"] for row in theirs]
                    right = [is_right(t, tags_of(t, grammar), row) for t, row in zip(texts, said[::step], strict=True)]
                    figures.setdefault(f"{name}, PocketSphinx", []).append(cell(list(map(bool, texts)), right))
    print(table("Right (wrong), %", CLIP_SCENES, figures))
    print(table("Calibration error", CLIP_SCENES, gaps))


def calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float:
    """The mean gap between confidence and accuracy, over ten equal ranges of confidence."""
    ranges = (np.array(confidences) * 9.999).astype(int)
    return float(np.abs(np.bincount(ranges, np.subtract(confidences, right))).sum() / len(right))


def timed(recognizer: fewvox.Recognizer, samples: np.ndarray) -> Iterator[tuple[fewvox.Recognition, float]]:
    """Each match, with the time at which it was given, from blocks of 0.1 s."""
    stream, block = recognizer.stream(RATE_HZ), RATE_HZ // 10
    for end in range(block, len(samples), block):
        yield from ((heard, end / RATE_HZ) for heard in stream.push(samples[end - block : end]) if heard)


def streams() -> None:
    """Each Arabic speaker's commands with pauses of 2 s. Then an hour of read Amharic, every other part in noise."""
    recognizer, said = fewvox.Recognizer(adapted("ar"), entries("ar")), read_corpus(folder("ar") / "test").utterances

    def commands(scene: str, seed: int, speaker: str) -> list[tuple[bool, float]]:
        own = [utterance for utterance in said if utterance.speaker == speaker]
        parts = [np.pad(x / active_level(x), (2 * RATE_HZ, 0)) for x in (read(utterance.audio) for utterance in own)]
        samples, ends = np.concatenate([*parts, np.zeros(2 * RATE_HZ)]), np.cumsum(list(map(len, parts))) / RATE_HZ
        samples += np.random.default_rng(seed).normal(0, 0.002, len(samples))
        due, found = dict(enumerate(own)), []
        for heard, now in timed(recognizer, staged(samples, scene, seed)):
            number = int(np.searchsorted(ends + 1, now))
            found.append((number in due and due[number].text == heard.text, now - heard.words[-1].end))
            due.pop(number if found[-1][0] else -1, None)
        return found

    def false_matches(seed: int, utterances: Sequence[fewvox.Utterance]) -> int:
        samples = np.concatenate([x / active_level(x) for x in (read(utterance.audio) for utterance in utterances)])
        return len(list(timed(recognizer, staged(samples, ("clean", "noise10")[seed % 2], seed))))

    speakers, figures, delays = sorted({utterance.speaker for utterance in said}), [], []
    other = read_corpus(folder("am") / "adapt").utterances
    other = other[: np.searchsorted(np.cumsum([audio.probe(u.audio).seconds for u in other]), 3600) + 1]
    backgrounds()
    with workers(1) as executor:
        for scene in (scenes := ("clean", "noise10", "talk20")):
            right, late = np.concatenate(list(executor.map(partial(commands, scene), range(99), speakers))).T
            figures.append(f"{100 * right.sum() / len(said):.0f} ({100 * (1 - right).sum() / len(said):.1f})")
            delays += late.tolist()
        matches = sum(executor.map(false_matches, range(8), (other[part::8] for part in range(8))))
    print(table("Right (wrong), %", scenes, {"Arabic, adapted": figures}))
    print("Delay: median {:.2f} s, 95% within {:.2f} s, longest {:.2f} s.".format(*np.quantile(delays, [0.5, 0.95, 1])))
    print(f"False matches in an hour of other speech and noise: {matches}")


def near_misses() -> None:
    """Each clip is tried on its own phrase, and on that phrase with a word dropped, added or changed."""
    prompts = dict(line.split("\t") for line in (data_folder() / "voices/arctic-prompts.tsv").read_text().splitlines())
    sentences = [
        (prompts[p.stem], p) for v in ("slt", "bdl") for p in sorted((data_folder() / "voices" / v / "train").iterdir())
    ]
    phrases = [(u.text, u.audio) for u in read_corpus(folder("fr") / "test").utterances if len(u.text.split()) > 1]
    random, figures = np.random.default_rng(0), {}
    for name, model, pronouncer, said in (
        ("English sentences, not adapted", fewvox.SpeechModel.load(), english(), sentences),
        ("French phrases, adapted", adapted("fr"), adapted("fr").pronouncer, phrases),
    ):
        vocabulary, matches = [word for text, _ in said for word in pronouncer.split(text)], []
        for text, path in said:
            text = " ".join(pronouncer.split(text))
            lists = (
                fewvox.Grammar.from_words([entry], pronouncer)
                for entry in (text, one_word_away(text, vocabulary, random))
            )
            matches.append([bool(fewvox.Recognizer(model, listed).recognize(read(path), RATE_HZ)) for listed in lists])
        accepted, mistaken = 100 * np.mean(matches, 0)
        figures[f"{len(said)} {name}"] = [f"{accepted:.0f}", f"{100 - mistaken:.0f}"]
    print(table("%", ["Listed, and matched", "One word away, and refused"], figures))


def keywords() -> None:
    """The wake words, spliced with no pauses into an hour of read English and Amharic."""
    talk = sorted(data_folder().glob("voices/*/*/*.flac")) + sorted((folder("am") / "test/clips").iterdir())
    said, random = read_corpus(folder("en-keywords") / "test").utterances, np.random.default_rng(0)
    parts, spans = list[np.ndarray](), []
    for number, between in zip(
        random.permutation(len(said)), np.array_split(random.permutation(talk), len(said)), strict=True
    ):
        parts += [trimmed(read(path)) for path in (*between, said[number].audio)]
        end = sum(map(len, parts)) / RATE_HZ
        spans.append((end - len(parts[-1]) / RATE_HZ, end, said[number].text))
    samples, words, figures = np.concatenate([*parts, parts[0]]), folder("en-keywords") / "words.txt", {}

    def scored(hits: list[tuple[float, str]]) -> str:
        found = sum(any(start < at < end and text == word for at, text in hits) for start, end, word in spans)
        return f"{100 * found / len(spans):.0f} ({(len(hits) - found) * 3600 * RATE_HZ / len(samples):.1f})"

    for scene in (scenes := ("clean", "noise10")):
        with tempfile.TemporaryDirectory() as scratch:
            audio.write(path := Path(scratch, "talk.wav"), staged(samples, scene, 0), RATE_HZ)
            hits = fewvox.find(path, words=words, language="en-us").hits
            figures.setdefault("fewvox", []).append(scored([((h.start + h.end) / 2, h.text) for _, h in hits]))
            if (theirs := pocketsphinx("find", path, words)) is not None:
                middles = [((float(row["start"]) + float(row["end"])) / 2, row["text"]) for row in theirs]
                figures.setdefault("PocketSphinx", []).append(scored(middles))
    print(table(f"Found, % (false hits an hour), in {len(samples) / RATE_HZ / 60:.0f} minutes", scenes, figures))
    stream = fewvox.KeywordSpotter("compact", fewvox.Grammar.read(words, "words", english())).stream(RATE_HZ)
    began = time.process_time()
    list(stream.listen(np.split(samples[: 300 * RATE_HZ], 3000)))
    print(f"Listening takes {(time.process_time() - began) / 3:.1f}% of a core.")


def field_keywords() -> None:
    """The 20 commonest Mboshi words of five letters or more. A clip's hits are right up to the count in its text."""
    source, test = folder("mdw") / "adapt", folder("mdw") / "test"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "clips").symlink_to(source / "clips")
        lines = (source / "validated.tsv").read_text(encoding="utf-8").splitlines(keepends=True)
        Path(scratch, "validated.tsv").write_text("".join(lines[:201]), encoding="utf-8")
        model = fewvox.adapt(scratch, rules=folder("mdw") / "spelling.csv").model
    spoken = Counter(
        (u.audio, word) for u in read_corpus(test).utterances for word in model.pronouncer.split(u.text.lower())
    )
    words = [word for word, _ in Counter(word for _, word in spoken.elements() if len(word) >= 5).most_common(20)]
    hits = Counter((utterance.audio, hit.text) for utterance, hit in fewvox.find(test, model=model, words=words).hits)
    right, count = (hits & spoken).total(), sum(word in words for _, word in spoken.elements())
    print(
        f"Found {100 * right / count:.0f}% of {count} occurrences; {100 * right / hits.total():.0f}% of hits are right."
    )


if __name__ == "__main__":
    for job in sys.argv[1:]:
        {run.__name__: run for run in (clips, streams, near_misses, keywords, field_keywords)}[job]()
