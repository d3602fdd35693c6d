"""How well `fewvox align` does with default settings.

python -m benchmarks.alignment boundaries | connected | swaps [TURNS] | long [HOURS]
"""

import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from praatio import textgrid

import fewvox
from fewvox import audio
from fewvox.formats.corpus import read_corpus
from fewvox.formats.records import Utterance
from recipes import targets
from recipes.sources import data_folder

RUSSIAN = Path("/usr/share/festival/voices/russian/msu_ru_nsh_clunits")
RUSSIAN_SENTENCES = 200
# The labels of Debian's festvox-ru. A doubled consonant is palatalised, and a doubled vowel stressed.
RUSSIAN_IPA = {letter: letter for letter in "abdefijklmnprstuvz"} | {
    letter * 2: f"{letter}ʲ" for letter in "bdfgklmnprstvz"
}
RUSSIAN_IPA |= {
    "aa": "a",
    "a": "ɐ",
    "ae": "ɪ",
    "ay": "ə",
    "ee": "e",
    "ii": "i",
    "oo": "o",
    "uu": "u",
    "ur": "ʊ",
    "y": "ɨ",
}
RUSSIAN_IPA |= {"yy": "ɨ", "c": "ts", "ch": "tɕ", "g": "ɡ", "h": "x", "hh": "xʲ", "sch": "ɕː", "sh": "ʂ", "zh": "ʐ"}

Phone = tuple[float, float, str]


def name(number: int) -> str:
    return "w" + str(number).translate(str.maketrans("0123456789", "abcdefghij"))


def boundary_errors(recordings: dict[Path, list[list[Phone]]]) -> np.ndarray:
    """Align recordings, given only the phones of their words. Milliseconds at every phone's start and word's end."""
    with tempfile.TemporaryDirectory() as scratch:
        corpus, entries = Path(scratch, "corpus"), []
        corpus.mkdir()
        for sound, words in recordings.items():
            shutil.copy(sound, corpus)
            (corpus / f"{sound.stem}.txt").write_text(" ".join(name(len(entries) + n) for n in range(len(words))))
            entries += [" ".join(label for _, _, label in word) for word in words]
        lexicon = Path(scratch, "lexicon.tsv")
        lexicon.write_text("".join(f"{name(n)}\t{phones}\n" for n, phones in enumerate(entries)), encoding="utf-8")
        found = {a.utterance.name: a.phones for a in fewvox.align(corpus, lexicon=lexicon).alignments}
    errors = []
    for sound, words in recordings.items():
        truth, guess = [phone for word in words for phone in word], found.get(sound.stem, ())
        ends = np.cumsum([len(word) for word in words]) - 1
        if len(guess) == len(truth):
            errors += [g.start - t[0] for g, t in zip(guess, truth, strict=True)] + [
                guess[i].end - truth[i][1] for i in ends
            ]
        else:
            errors += [1.0] * (len(truth) + len(ends))
    return np.round(1000 * np.abs(errors), 3)


def summary(errors: np.ndarray) -> list[str]:
    return [
        f"{len(errors):,}",
        *(f"{100 * np.mean(errors <= limit):.1f}" for limit in (10, 20, 50)),
        f"{errors.mean():.1f}",
    ]


def print_boundaries(rows: dict[str, np.ndarray]) -> None:
    columns = ["Boundaries", "Within 10 ms (%)", "Within 20 ms (%)", "Within 50 ms (%)", "Mean error (ms)"]
    print(targets.table("Speech", columns, {label: summary(errors) for label, errors in rows.items()}))


def audited(language: Path) -> dict[Path, list[list[Phone]]]:
    recordings = {}
    for path in sorted(language.glob("*.TextGrid")):
        grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, reportingMode="silence")
        recordings[path.with_suffix(".flac")] = [
            list(grid.getTier(next(n for n in grid.tierNames if "phone" in n)).entries)
        ]
    return recordings


def boundaries() -> None:
    errors = [boundary_errors(audited(language)) for language in sorted((data_folder() / "boundaries").iterdir())]
    halves = {"VoxAngeles, tuning half": errors[::2], "VoxAngeles, other half": errors[1::2], "VoxAngeles, all": errors}
    print_boundaries({label: np.concatenate(part) for label, part in halves.items()})


def russian(count: int) -> dict[Path, list[list[Phone]]]:
    """The labels have no words, so each stretch between two pauses stands for one."""
    recordings = {}
    for path in sorted((RUSSIAN / "lab").glob("*.lab"))[:count]:
        words: list[list[Phone]] = [[]]
        start = 0.0
        for end, _, label in map(str.split, path.read_text().splitlines()[1:]):
            if label == "pau":
                words.append([])
            else:
                words[-1].append((start, float(end), RUSSIAN_IPA[label]))
            start = float(end)
        recordings[RUSSIAN / "wav" / f"{path.stem}.wav"] = [word for word in words if word]
    return recordings


def connected() -> None:
    print_boundaries({"festvox-ru, sentences": boundary_errors(russian(RUSSIAN_SENTENCES))})


def doubted(utterances: Sequence[Utterance], code: str) -> np.ndarray:
    """Which of these are doubtful or fail, when they are aligned as one corpus."""
    lexicon = data_folder() / "targets" / code / "lexicon.tsv"
    sources = {"lexicon": lexicon} if code == "ar" else {"language": code}
    with tempfile.TemporaryDirectory() as scratch:
        for u in utterances:
            Path(scratch, u.speaker).mkdir(exist_ok=True)
            Path(scratch, u.speaker, u.audio.name).symlink_to(u.audio)
            Path(scratch, u.speaker, f"{u.audio.stem}.txt").write_text(u.text, encoding="utf-8")
        named = {Path(o.name).name for o in fewvox.align(scratch, **sources).outcomes if o.status != "done"}
    return np.array([u.audio.stem in named for u in utterances])


def spoiled(utterance: Utterance, kind: int, texts: Sequence[str], random: np.random.Generator) -> Utterance:
    """Kind 0 gets another clip's transcript, and kind 1 keeps one half of its own, if that has four words or more."""
    words = utterance.text.split()
    if kind == 0:
        return replace(utterance, text=random.choice([text for text in texts if text != utterance.text]))
    if kind == 1 and len(words) >= 4:
        half = len(words) // 2
        return replace(utterance, text=" ".join(words[:half] if random.random() < 0.5 else words[-half:]))
    return utterance


def swaps(turns: str = "5") -> None:
    """In each turn, a fifth of each target's clips get another clip's transcript, and a fifth lose half of theirs."""
    rows = {}
    for code, language in targets.NAMES.items():
        utterances = read_corpus(data_folder() / "targets" / code / "adapt").utterances[:200]
        texts, named = [u.text for u in utterances], ([], [], [])
        for turn in range(int(turns)):
            random, kinds = np.random.default_rng(turn), (np.arange(len(utterances)) - turn) % 5
            changed = [spoiled(u, kind, texts, random) for u, kind in zip(utterances, kinds, strict=True)]
            for old, new, kind, doubt in zip(utterances, changed, kinds, doubted(changed, code), strict=True):
                named[2 if new is old else kind].append(doubt)
        rows[language] = [str(len(utterances)), *(f"{100 * np.mean(own):.1f}" if own else "" for own in named)]
    print(targets.table("Language", ["Clips", "Swapped, caught (%)", "Halved, caught (%)", "Right, flagged (%)"], rows))


def long(hours: str = "1") -> None:
    """Amharic sentences joined, over and over if need be, with a minute of untranscribed test speech in the middle."""
    sentences = read_corpus(data_folder() / "targets" / "am" / "adapt").utterances
    other = np.concatenate(
        [audio.read(u.audio, 16000) for u in read_corpus(data_folder() / "targets" / "am" / "test").utterances[:20]]
    )
    say, decoded, spans, lines = targets.pronouncer("am"), {}, [], []
    with tempfile.TemporaryDirectory() as scratch:
        with soundfile.SoundFile(Path(scratch, "long.wav"), "w", 16000, 1) as file:
            while (start := file.frames / 16000) < 3600 * float(hours):
                if start > 1800 * float(hours) and len(other):
                    file.write(other[: 60 * 16000])
                    other = other[:0]
                    continue
                sentence = sentences[len(lines) % len(sentences)]
                if sentence not in decoded:
                    decoded[sentence] = audio.read(sentence.audio, 16000).astype(np.float16)
                file.write(decoded[sentence].astype(np.float32))
                lines.append(sentence.text)
                spans += [(start, file.frames / 16000, word.label) for word in say.transcribe(sentence.text)]
        decoded.clear()
        Path(scratch, "long.txt").write_text("\n".join(lines), encoding="utf-8")
        began = time.time()
        command = ["align", f"{scratch}/long.wav", "-o", f"{scratch}/out", "--language", "am", "--format", "json"]
        subprocess.run([sys.executable, "-m", "fewvox", *command], check=False)
        seconds, usage = time.time() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
        (utterance,) = json.loads(Path(scratch, "out", "long.json").read_text(encoding="utf-8"))["utterances"]
    # A word is inside its own sentence if the words found there match that sentence's, in order.
    starts, found = np.array(sorted({start for start, _, _ in spans})), {}
    for word in utterance["words"]:
        found.setdefault(starts[np.searchsorted(starts, (word["start"] + word["end"]) / 2) - 1], []).append(word)
    inside = 0
    for start, end, label in spans:
        near = next((w for w in found.get(start, [])[:4] if w["label"] == label), None)
        if near:
            del found[start][: found[start].index(near) + 1]
            inside += near["start"] > start - 0.05 and near["end"] < end + 0.05
    cells = [
        f"{len(spans):,}",
        f"{100 * inside / len(spans):.2f}",
        f"{usage.ru_utime + usage.ru_stime:.0f}",
        f"{seconds:.0f}",
    ]
    columns = ["Words", "Inside their sentence (%)", "CPU seconds", "Wall seconds", "Peak memory (MB)"]
    print(targets.table("Hours", columns, {hours: [*cells, f"{usage.ru_maxrss / 1024:.0f}"]}))


if __name__ == "__main__":
    {run.__name__: run for run in (boundaries, connected, swaps, long)}[sys.argv[1]](*sys.argv[2:])
