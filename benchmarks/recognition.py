"""How well fewvox recognizes, after `adapt` on each target language.

python -m benchmarks.recognition errors [MODEL...] | amharic | curves [MODEL...] | plot
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import fewvox
from fewvox.files import write_text
from fewvox.language.acoustic.baum_welch import inventory
from fewvox.language.acoustic.clips import minutes
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.error_rates import count_errors
from fewvox.language.training.adaptation import finished
from fewvox.language.training.automatic import adapt_automatically
from fewvox.text.language_model import text_ngrams
from fewvox.text.network import word_loop
from fewvox.text.tokens import word_keys
from fewvox.workspace import workspace
from recipes import targets
from recipes.sources import data_folder

LISTS = ("fr", "el", "ar")
MODELS = ("compact", "large", "classic")
RESULTS = Path("build/recognition")


@cache
def built_in(name: str) -> fewvox.SpeechModel:
    model = fewvox.SpeechModel.load(name)
    return replace(model, codebook=model.codebook.keeping_encodings())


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
    figure.savefig(RESULTS / "adaptation.png", dpi=90)


if __name__ == "__main__":
    {run.__name__: run for run in (errors, amharic, curves, plot)}[sys.argv[1]](*sys.argv[2:])
