"""How well fewvox recognizes, after `adapt` on each target language.

python -m benchmarks.recognition errors [MODEL...] | rejection | streams | amharic | curves [MODEL...] | plot
"""

import hashlib
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import fewvox
from fewvox import audio
from fewvox.codebooks.large import LargeCodebook
from fewvox.files import write_text
from fewvox.formats.corpus import read_corpus
from fewvox.language.acoustic.baum_welch import inventory
from fewvox.language.acoustic.clips import minutes
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.error_rates import count_errors
from fewvox.language.training.adaptation import finished
from fewvox.language.training.automatic import adapt_automatically
from fewvox.parallel import workers
from fewvox.text.grammars.network import word_loop
from fewvox.text.language_model import text_ngrams
from fewvox.text.tokens import word_keys
from fewvox.workspace import workspace
from recipes import targets
from recipes.sources import data_folder

LISTS = ("fr", "el", "ar")
MODELS = ("compact", "large", "classic")
RESULTS = Path("build/recognition")
_encoded: dict[bytes, np.ndarray] = {}


@dataclass(frozen=True, eq=False, repr=False)
class Remembering(LargeCodebook):
    """Encodes each clip once, however many models are tried on it."""

    def steps(self, frames, normalisation):
        if (key := hashlib.sha1(frames.tobytes()).digest()) not in _encoded:
            _encoded[key] = super().steps(frames, normalisation)
        return _encoded[key]


@cache
def built_in(name: str) -> fewvox.SpeechModel:
    model = fewvox.SpeechModel.load(name)
    if name != "large":
        return model
    return replace(
        model, codebook=Remembering(*(getattr(model.codebook, f.name) for f in fields(LargeCodebook) if f.init))
    )


def folder(code: str) -> Path:
    return data_folder() / "targets" / code


@cache
def adapted(code: str, name: str = "compact", method: str = "auto") -> fewvox.SpeechModel:
    sources = {"lexicon": folder(code) / "lexicon.tsv"} if code == "ar" else {"language": code}
    return fewvox.adapt(folder(code) / "adapt", model=built_in(name), method=method, **sources).model


def entries(code: str) -> list[str]:
    return (folder(code) / "words.txt").read_text(encoding="utf-8").splitlines()


def heard(
    code: str, model: fewvox.SpeechModel, listed: Sequence[str], *, reject: bool
) -> list[tuple[str, fewvox.Recognition]]:
    grammar = fewvox.Grammar.from_words(listed, model.pronouncer)
    results = fewvox.recognize(folder(code) / "test", model=model, grammar=grammar, reject=reject).results
    return [(utterance.text, result) for utterance, result in results]


def word_errors(pairs: Sequence[tuple[str, fewvox.Recognition]]) -> np.ndarray:
    counted = (count_errors(word_keys(result.text), word_keys(text)) for text, result in pairs)
    return np.array([(count.total, count.tokens) for count in counted])


def cell(counts: np.ndarray) -> str:
    return "{:.1f} ± {:.1f}".format(*targets.percent(counts))


def errors(*names: str) -> None:
    rows = {
        f"`{name}`, `{method}`": [
            cell(word_errors(heard(c, adapted(c, name, method), entries(c), reject=False))) for c in LISTS
        ]
        for name in names or MODELS
        for method in ("pred", "mapcr", "auto")
    }
    print(targets.table("Word errors (%)", [targets.NAMES[code] for code in LISTS], rows))


def calibration_error(pairs: Sequence[tuple[str, fewvox.Recognition]]) -> float:
    """The mean gap between confidence and accuracy, over ten equal ranges of confidence."""
    confidence = np.array([result.confidence for _, result in pairs])
    right = np.array([[word_keys(text)] == [word_keys(a.text) for a in r.alternatives[:1]] for text, r in pairs])
    return float(np.abs(np.bincount((confidence * 9.999).astype(int), confidence - right)).sum() / len(pairs))


def rejection() -> None:
    rows: dict[str, list[str]] = {}
    for code in LISTS:
        model, half = adapted(code), entries(code)[::2]
        whole, halved = heard(code, model, entries(code), reject=False), heard(code, model, half, reject=True)
        recognizer, clips = (
            fewvox.Recognizer(model, entries(code), reject=False),
            read_corpus(folder(code) / "test").utterances,
        )
        with workers() as executor:
            alone = executor.map(
                lambda clip, r=recognizer: (clip.text, r.recognize(audio.read(clip.audio, 16000), 16000)), clips
            )
            fresh = list(alone)
        right = np.mean([result.text == text for text, result in halved if text in half])
        figures = {
            "Word errors in a batch (%)": cell(word_errors(whole)),
            "Word errors one clip at a time, from a fresh state (%)": cell(word_errors(fresh)),
            "Calibration error, in a batch": f"{calibration_error(whole):.3f}",
            "Calibration error, one clip at a time": f"{calibration_error(fresh):.3f}",
            "Half the list: listed phrases right (%)": f"{100 * right:.1f}",
            "Half the list: others refused (%)": f"{100 * np.mean([not r for t, r in halved if t not in half]):.1f}",
        }
        for name, figure in figures.items():
            rows.setdefault(name, []).append(figure)
    print(targets.table("`compact`", [targets.NAMES[code] for code in LISTS], rows))


def streams() -> None:
    """The Arabic commands, in a stream for each speaker with pauses between; then an hour of Amharic."""
    recognizer, clips = fewvox.Recognizer(adapted("ar"), entries("ar")), read_corpus(folder("ar") / "test").utterances

    def commands(speaker: str) -> list[tuple[bool, float]]:
        stream, fed, found = recognizer.stream(16000), 0, []
        for clip in (clip for clip in clips if clip.speaker == speaker):
            samples = audio.read(clip.audio, 16000)
            quiet = np.quantile(samples[: len(samples) // 400 * 400].reshape(-1, 400).std(1), 0.1)
            samples, results = np.append(samples, np.random.default_rng(fed).normal(0, quiet, 16000)), []
            for block in np.split(samples, range(160, len(samples), 160)):
                fed += len(block)
                results += [(r.text, fed / 16000 - r.words[-1].end) for r in stream.push(block) if r]
            found.append(([text for text, _ in results] == [clip.text], results[0][1] if results else np.nan))
        return found

    def false_matches(utterances: Sequence) -> int:
        return sum(map(bool, recognizer.stream(16000).listen(audio.read(u.audio, 16000) for u in utterances)))

    other = read_corpus(folder("am") / "adapt").utterances
    other = other[: np.searchsorted(np.cumsum([audio.probe(u.audio).seconds for u in other]), 3600) + 1]
    with workers() as executor:
        right, delays = np.concatenate(list(executor.map(commands, {clip.speaker: None for clip in clips}))).T
        matches = sum(executor.map(false_matches, (other[::2], other[1::2])))
    median, late, latest = 1000 * np.nanquantile(delays, [0.5, 0.95, 1])
    print(
        f"Right: {100 * right.mean():.1f}%. Delay: median {median:.0f} ms, 95% within {late:.0f}, longest {latest:.0f}."
    )
    print(f"False matches in an hour of other speech: {matches}")


def amharic() -> None:
    """The word models come from the text of the 1,000 adaptation sentences."""
    with workspace() as (executor, scratch):
        clips, test = (targets.load("am", part, scratch, executor) for part in ("adapt", "test"))
        text, say = "\n".join(clip.utterance.text for clip in clips), targets.pronouncer("am")
        known = set(word_keys(text))
        unknown = np.mean([key not in known for clip in test for key in word_keys(clip.utterance.text)])
        networks = [word_loop(say.split(text)), text_ngrams(text, 2).network(), text_ngrams(text, 3).network()]
        model = adapt_automatically(AcousticModel(built_in("compact"), inventory(clips[:170])), clips[:170], executor)[
            0
        ]
        model = finished(model, clips[:170], say, "")
        grammars = [
            fewvox.Grammar.phones(model),
            *(fewvox.Grammar.from_network(network, say, "lm") for network in networks),
        ]
        row = [cell(targets.errors(model, grammar, test, executor)) for grammar in grammars]
    print(targets.table("Errors (%)", ["Phones", "Word loop", "Bigram", "Trigram"], {"`compact`, 170 sentences": row}))
    print(f"{100 * unknown:.1f}% of the test's words are not in the text.")


def curves(*names: str) -> None:
    with workspace() as (executor, scratch):
        for code in LISTS:
            clips, test = (targets.load(code, part, scratch, executor) for part in ("adapt", "test"))
            grammar = targets.word_list(code)
            for name in names or MODELS:
                points = []
                for share in 0, 0.125, 0.25, 0.5, 1:
                    part = clips[: round(share * len(clips))]
                    model = adapt_automatically(AcousticModel(built_in(name), inventory(part)), part, executor)[0]
                    points.append((minutes(part), *targets.percent(targets.errors(model, grammar, test, executor))))
                write_text(RESULTS / f"{name}-{code}.json", json.dumps(points))


def plot() -> None:
    figure, axes = plt.subplots(1, len(LISTS), figsize=(11, 3.4), sharey=True, layout="constrained")
    for axis, code in zip(axes, LISTS, strict=True):
        for name in MODELS:
            axis.errorbar(
                *np.array(json.loads((RESULTS / f"{name}-{code}.json").read_text())).T, fmt="o-", label=name, capsize=2
            )
        axis.set(title=targets.NAMES[code], xlabel="Minutes of adaptation speech")
        axis.grid(alpha=0.3)
    axes[0].set(ylabel="Word errors (%)", ylim=0)
    axes[0].legend()
    figure.savefig(targets.IMAGES / "adaptation.png", dpi=90)


if __name__ == "__main__":
    {run.__name__: run for run in (errors, rejection, streams, amharic, curves, plot)}[sys.argv[1]](*sys.argv[2:])
