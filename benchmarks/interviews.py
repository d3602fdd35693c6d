"""How far word times move when clean sentences are put in the situations of an interview.

python -m benchmarks.interviews [LANGUAGE [SITUATION ...]]

The reference is fewvox's own alignment of the clean sentences, so this measures robustness and not accuracy.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile
from rapidfuzz.distance import Indel

import fewvox
from fewvox import audio
from fewvox.dsp.filterbank import RATE_HZ
from fewvox.formats.annotations.textgrid import render_textgrid
from fewvox.formats.corpus import read_corpus
from fewvox.formats.records import Alignment, Annotation, Interval, Tier
from recipes import scenes, targets
from recipes.sources import data_folder

SPEAKERS, SENTENCES = 4, 15
LEVEL = 0.03


@dataclass(frozen=True)
class Recording:
    samples: np.ndarray
    words: tuple[Interval, ...] = ()
    extras: tuple[Interval, ...] = ()
    """What the transcript lacks."""
    vowel: float = 0.0
    """The middle of its longest vowel, in seconds."""

    @property
    def text(self) -> str:
        return " ".join(word.label for word in self.words)

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE_HZ

    def with_inserted(self, at: float, other: "Recording") -> "Recording":
        def merged(own: Sequence[Interval], added: Sequence[Interval]) -> tuple[Interval, ...]:
            later = moved([i for i in own if i.start >= at], other.seconds)
            return (*(i for i in own if i.start < at), *moved(added, at), *later)

        samples = np.insert(self.samples, min(round(at * RATE_HZ), len(self.samples)), other.samples)
        return Recording(samples, merged(self.words, other.words), merged(self.extras, other.extras))

    def __add__(self, other: "Recording") -> "Recording":
        return self.with_inserted(self.seconds, other)


Speakers = Sequence[Sequence[Recording]]


def moved(intervals: Sequence[Interval], seconds: float) -> list[Interval]:
    return [replace(i, start=i.start + seconds, end=i.end + seconds) for i in intervals]


def extra(samples: np.ndarray) -> Recording:
    return Recording(samples, extras=(Interval(0, len(samples) / RATE_HZ, ""),))


@cache
def backgrounds() -> scenes.Backgrounds:
    talk = read_corpus(data_folder() / "targets" / "fr" / "adapt").utterances[:20]
    clips = (scenes.trimmed(audio.read(utterance.audio, RATE_HZ)) for utterance in talk)
    return scenes.Backgrounds([clip / scenes.active_level(clip) for clip in clips], "tuning")


def music(seconds: float, random: np.random.Generator) -> Recording:
    samples = backgrounds().music(round(seconds * RATE_HZ), random)
    return extra(samples * LEVEL / scenes.active_level(samples))


def reference(code: str) -> Speakers:
    """The first sentences of the speakers who have most, at one level."""
    spoken = defaultdict(list)
    for utterance in read_corpus(data_folder() / "targets" / code / "adapt").utterances:
        spoken[utterance.speaker].append(utterance)
    chosen = [own[:SENTENCES] for own in sorted(spoken.values(), key=len, reverse=True)[:SPEAKERS]]
    speakers = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for number, own in enumerate(chosen):
            for utterance in own:
                samples = audio.read(utterance.audio, RATE_HZ)
                path = Path(scratch, str(number), utterance.audio.stem)
                save(path, samples * LEVEL / scenes.active_level(samples), utterance.text)
        for found in fewvox.align(scratch, language=code).alignments:
            if not found.doubts:
                vowel = max((p for p in found.phones if p.label[0] in "aeiouɛɔəɨ"), key=lambda p: p.end - p.start)
                samples = audio.read(found.utterance.audio, RATE_HZ)
                sentence = Recording(samples, found.words, vowel=(vowel.start + vowel.end) / 2)
                speakers[found.utterance.speaker].append(sentence)
    return list(speakers.values())


def save(path: Path, samples: np.ndarray, text: str | None = None) -> None:
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path.with_suffix(".wav"), samples, RATE_HZ, "FLOAT")
    if text:
        path.with_suffix(".txt").write_text(text, encoding="utf-8")


def anywhere(sentence: Recording, other: Recording, random: np.random.Generator) -> Recording:
    """`other` before, inside or after the sentence."""
    inside = sentence.words[random.integers(len(sentence.words))].end
    return sentence.with_inserted(random.choice([0, inside, sentence.seconds]), other)


def asides(own: Sequence[Recording], random: np.random.Generator) -> Iterator[Recording]:
    for sentence, other in zip(own, [*own[1:], own[0]], strict=True):
        start = other.words[0].start
        stop = min(start + random.uniform(0.7, 2.5), other.words[-1].end)
        samples = other.samples[round(start * RATE_HZ) : round(stop * RATE_HZ)]
        yield anywhere(sentence, extra(np.pad(samples, random.integers(RATE_HZ // 3, size=2))), random)


def untyped_words(own: Sequence[Recording], random: np.random.Generator) -> Iterator[Recording]:
    for sentence in own:
        if len(sentence.words) > 3 and (long := [word for word in sentence.words if word.end - word.start > 0.3]):
            left_out = long[random.integers(len(long))]
            yield Recording(sentence.samples, tuple(w for w in sentence.words if w != left_out), (left_out,))


def jingles(own: Sequence[Recording], random: np.random.Generator) -> Iterator[Recording]:
    return (anywhere(sentence, music(3, random), random) for sentence in own)


def interludes(own: Sequence[Recording], random: np.random.Generator) -> Iterator[Recording]:
    passages = (sum(own[at : at + 4], music(random.uniform(5, 15), random)) for at in range(0, len(own), 4))
    yield sum(passages, Recording(np.zeros(0)))


def held_vowels(own: Sequence[Recording], random: np.random.Generator) -> Iterator[Recording]:
    """One pitch period is repeated for about a second, with vibrato."""
    for sentence in own:
        at, lags = round(sentence.vowel * RATE_HZ), np.arange(45, 230)
        cycles = sentence.samples[at - 230 : at + 460]
        period = lags[np.argmin([np.square(cycles[230:460] - cycles[230 - lag : 460 - lag]).sum() for lag in lags])]
        times = np.arange(int(random.uniform(0.5, 1.5) * RATE_HZ) // period * period)
        places = times + 12 * np.sin(2 * np.pi * 5.5 * times / RATE_HZ)
        held = np.interp(places, np.arange(period), sentence.samples[at : at + period], period=period)
        yield sentence.with_inserted(sentence.vowel, Recording(held))


def quiet_replies(own: Sequence[Recording], random: np.random.Generator) -> Iterator[Recording]:
    """Two sentences in one clip, of which one is 15 to 25 dB down."""
    for loud, other in zip(own[::2], own[1::2], strict=False):
        quiet = replace(other, samples=other.samples * scenes.decibels(-random.uniform(15, 25)))
        yield loud + quiet if random.random() < 0.5 else quiet + loud


def fading(own: Sequence[Recording], _: np.random.Generator) -> Iterator[Recording]:
    """The last second of each sentence sinks by 20 dB."""
    for sentence in own:
        end = sentence.words[-1].end
        gains = np.interp(np.arange(len(sentence.samples)) / RATE_HZ, [end - 1, end - 0.3], [1, 0.1])
        yield replace(sentence, samples=sentence.samples * gains)


def staged(own: Sequence[Recording], random: np.random.Generator, **scene: float) -> Iterator[Recording]:
    return (replace(s, samples=LEVEL * backgrounds().staged(s.samples, random, **scene)) for s in own)


SITUATIONS = {
    "aside": asides,
    "untyped word": untyped_words,
    "music in a sentence": jingles,
    "music between passages": interludes,
    "held vowel": held_vowels,
    "quiet reply": quiet_replies,
    "fading end": fading,
    "noise": partial(staged, noise=10),
    "distant talk": partial(staged, talk=15),
    "room": partial(staged, room=True),
}


def in_stereo(speakers: Speakers, folder: Path) -> dict[tuple[str, str], Recording]:
    """Pairs of speakers who overlap. Each leaks into the other's microphone 12 dB down, and one is 10 dB louder."""
    truth = {}
    for number, pair in enumerate(zip(speakers[::2], speakers[1::2], strict=False)):
        tracks, tiers = [], []
        for name, own, delay in zip("AB", pair, (0, 1.5), strict=True):
            track, lines = Recording(np.zeros(round(delay * RATE_HZ))), []
            for sentence in own:
                lines.append(Interval(track.seconds, track.seconds + sentence.seconds, sentence.text))
                track += sentence + Recording(np.zeros(RATE_HZ // 2))
            truth[str(number), name] = track
            tracks.append(track.samples)
            tiers.append(Tier(name, tuple(lines)))
        length, leak = max(map(len, tracks)), scenes.decibels(-12)
        both = np.stack([np.pad(track, (0, length - len(track))) for track in tracks], 1)
        save(folder / str(number), both @ [[1, leak], [leak, 1]] * [1, scenes.decibels(-10)])
        grid = render_textgrid(Annotation(tuple(tiers), 0, length / RATE_HZ))
        (folder / f"{number}.TextGrid").write_text(grid, encoding="utf-8")
    return truth


def prepared(speakers: Speakers, situation: str, folder: Path) -> dict[tuple[str, str], Recording]:
    """Write a corpus. Returns what each recording and tier holds."""
    if situation == "stereo":
        return in_stereo(speakers, folder)
    truth, random = {}, np.random.default_rng(0)
    for speaker, own in enumerate(speakers):
        for number, recording in enumerate(SITUATIONS[situation](own, random)):
            truth[f"{speaker}/{number}", ""] = recording
            save(folder / f"{speaker}/{number}", recording.samples, recording.text)
    return truth


def scored(truth: dict[tuple[str, str], Recording], alignments: Sequence[Alignment]) -> list[str]:
    errors, marked, wrongly = [], [], []
    for key, recording in truth.items():
        own = [a for a in alignments if (a.utterance.name, a.utterance.tier) == key]
        words, doubts = [w for a in own for w in a.words], [d for a in own for d in a.doubts]
        moves = np.full(len(recording.words), np.inf)
        for a, b, size in Indel.opcodes(recording.text.split(), [w.label for w in words]).as_matching_blocks():
            moves[a : a + size] = [abs(recording.words[a + k].start - words[b + k].start) for k in range(size)]
        errors += list(moves)
        marked += [is_marked(stretch, doubts) for stretch in recording.extras]
        wrongly += [is_marked(word, doubts) for word in recording.words]
    shares = np.less_equal(errors, 0.05), np.greater(errors, 0.5), marked, wrongly
    return [str(len(errors)), *(f"{100 * np.mean(share):.1f}" if len(share) else "" for share in shares)]


def is_marked(stretch: Interval, doubts: Sequence[Interval]) -> bool:
    covered = sum(max(0, min(stretch.end, d.end) - max(stretch.start, d.start)) for d in doubts)
    return 2 * covered > stretch.end - stretch.start


def main(code: str = "am", *situations: str) -> None:
    speakers, rows = reference(code), {}
    for situation in situations or (*SITUATIONS, "stereo"):
        with tempfile.TemporaryDirectory() as scratch:
            truth = prepared(speakers, situation, Path(scratch))
            rows[situation] = scored(truth, fewvox.align(scratch, language=code).alignments)
    columns = ["Words", "Within 50 ms (%)", "Lost (%)", "Extras marked (%)", "Words marked (%)"]
    print(targets.table("Situation", columns, rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
