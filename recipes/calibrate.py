"""Fit the seventeen numbers that turn a model's search scores into confidences.

    python -m recipes.calibrate classic | compact | large

The speech is Debian's English and Spanish telephone prompts, which no model has learned from, made to sound like
several voices, half of them in noisy rooms. A quarter of the weight goes to what is not in the list:
other phrases, parts of phrases, and noises.
"""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import soxr
from rapidfuzz.distance import Indel
from scipy.signal import fftconvolve, lfilter
from sklearn.linear_model import LogisticRegression

from fewvox import audio
from fewvox.dsp.filterbank import RATE_HZ
from fewvox.formats.corpus import Utterance
from fewvox.language.acoustic.clips import Clip, analyse
from fewvox.language.acoustic.model import BUILT_IN_FOLDER, Calibration, SpeechModel
from fewvox.language.recognition.decoding import sentence_evidence, word_evidence
from fewvox.language.recognition.grammar import Grammar
from fewvox.language.recognition.recognizer import Recognizer
from fewvox.language.training.adaptation import finished
from fewvox.parallel import workers
from fewvox.text.language_model import text_ngrams
from fewvox.text.pronunciation import Pronouncer
from fewvox.workspace import workspace
from recipes.sources import prompts

LANGUAGES = {"en": "en-us", "es": "es-419"}
UNLISTED_SHARE = 0.25
_SENTENCES = 50
_NOISES = 40


def degraded(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    samples = np.pad(
        soxr.resample(samples, RATE_HZ, RATE_HZ * random.uniform(0.92, 1.2)), random.integers(8000, size=2)
    )
    if random.random() < 0.5:
        return samples
    echo = random.normal(size=6000) * np.exp(-np.arange(6000) / random.uniform(200, 1200))
    samples = samples + random.uniform(0, 0.6) * fftconvolve(samples, echo / np.linalg.norm(echo))[: len(samples)]
    noise = lfilter([1], [1, -random.uniform(0.5, 0.98)], random.normal(size=len(samples)))
    samples += noise / noise.std() * samples.std() * 10 ** (-random.uniform(12, 45) / 20)
    return 0.9 * samples / np.abs(samples).max()


def not_speech(random: np.random.Generator) -> np.ndarray:
    """A beep, a buzz, a sweep or a burst of noise."""
    time = np.arange(random.integers(3000, 24000)) / RATE_HZ
    phase = 2 * np.pi * np.exp(random.uniform(4.5, 7.5)) * time * (1 + random.choice([0, 0, 0.3]) * time)
    sounds = np.sin(phase), np.sign(np.sin(phase)), lfilter([1], [1, -0.9], random.normal(size=len(time))) / 10
    return 0.5 * sounds[random.integers(3)] * np.exp(-random.choice([0, 5]) * time)


def load(code: str, folder: Path, executor: Executor) -> tuple[list[Clip], list[Clip], list[Clip]]:
    """The words and short phrases, some sentences, and some sounds that are not speech."""
    random, pronouncer, utterances = np.random.default_rng(0), Pronouncer.create(language=LANGUAGES[code]), {}
    for number, (text, samples) in enumerate([*prompts(code), *(("", not_speech(random)) for _ in range(_NOISES))]):
        audio.write(path := folder / code / f"{number}.wav", degraded(samples, random), RATE_HZ)
        text = " ".join(pronouncer.split(text.lower()))
        utterances.setdefault(text or number, Utterance(path.stem, path, text, str(number % 40 if text else number)))
    clips = analyse(list(utterances.values()), folder, executor)
    clips = [replace(clip, words=pronouncer.transcribe(clip.utterance.text)) for clip in clips]
    return tuple([clip for clip in clips if low <= len(clip.words) <= high] for low, high in ((1, 3), (4, 99), (0, 0)))


def decoded(recognizer: Recognizer, clip: Clip) -> tuple[list, np.ndarray, str]:
    search, free = recognizer.searches(clip.frames)
    search.advance(scores := clip.scores(recognizer.model.codebook))
    free.advance(scores)
    paths, totals = search.ended(), np.array(free.totals)
    return paths, totals, recognizer.conclude(search, free, 0).alternatives[0].text if paths else ""


def trials(phrases: Sequence[Clip], noises: Sequence[Clip]) -> Iterator[tuple[list[str], list[Clip]]]:
    """Lists of several sizes, each with the clips to try on it."""
    for size in 8, 2, 1:
        for start in range(size):
            listed, unlisted = phrases[start::size], phrases[start + 1 :: size] if size > 1 else []
            yield [clip.utterance.text for clip in listed], [*listed, *unlisted, *noises[start::size]]
    # Each entry has one word more than is said, before or after.
    said, extra = phrases[::2], [clip.words[0].label for clip in phrases[1::2]]
    pairs = enumerate(zip(said, extra, strict=False))
    yield (
        [f"{word} {c.utterance.text}" if n % 2 else f"{c.utterance.text} {word}" for n, (c, word) in pairs],
        list(said),
    )


def sentence_rows(model: SpeechModel, entries: list[str], clips: list[Clip], executor: Executor) -> Iterator[tuple]:
    """The evidence, whether the answer was right, and whether what was said is listed."""
    results = executor.map(partial(decoded, Recognizer(model, entries)), clips)
    for clip, (paths, totals, text) in zip(clips, results, strict=True):
        if paths:
            yield sentence_evidence(paths, totals), text == clip.utterance.text, clip.utterance.text in entries


def word_rows(model: SpeechModel, sentences: Sequence[Clip], executor: Executor) -> Iterator[tuple[np.ndarray, bool]]:
    """With a bigram of half the sentences that are tried, and of all the others."""
    tried = sentences[:: len(sentences) // _SENTENCES]
    text = "\n".join(clip.utterance.text for clip in sentences if clip not in tried[::2])
    recognizer = Recognizer(model, Grammar.from_network(text_ngrams(text, 2).network(), model.pronouncer, "lm"))
    for clip, (paths, totals, heard) in zip(tried, executor.map(partial(decoded, recognizer), tried), strict=True):
        blocks = Indel.opcodes(heard.split(), clip.utterance.text.split()).as_matching_blocks()
        right = {block.a + step for block in blocks for step in range(block.size)}
        yield from ((evidence, index in right) for index, evidence in enumerate(word_evidence(paths[0], totals)))


def logistic(
    evidence: Sequence[np.ndarray], right: Sequence[bool], weights: np.ndarray | None = None
) -> tuple[float, ...]:
    fitted = LogisticRegression(C=3, fit_intercept=False, max_iter=1000).fit(evidence, right, weights)
    return tuple(fitted.coef_[0].round(3).tolist())


def calibrated(model: SpeechModel, executor: Executor) -> SpeechModel:
    by_sentence, by_word = [], []
    with workspace() as (_, folder):
        for code, language in LANGUAGES.items():
            phrases, sentences, noises = load(code, folder, executor)
            own = finished(model, sentences, Pronouncer.create(language=language), "")
            for entries, clips in trials(phrases, noises):
                by_sentence += sentence_rows(own, entries, clips, executor)
            by_word += word_rows(own, sentences, executor)
    evidence, right, listed = map(np.array, zip(*by_sentence, strict=True))
    weights = np.where(listed, (1 - UNLISTED_SHARE) / listed.mean(), UNLISTED_SHARE / (1 - listed.mean()))
    return replace(
        model,
        calibration=Calibration(
            logistic(evidence, right, weights),
            logistic(evidence[listed], right[listed]),
            logistic(*zip(*by_word, strict=True)),
        ),
    )


if __name__ == "__main__":
    with workers() as executor:
        model = calibrated(SpeechModel.load(sys.argv[1]), executor)
    model.save(BUILT_IN_FOLDER / f"{sys.argv[1]}.fewvox")
    print(model.calibration)
