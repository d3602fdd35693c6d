"""Repeat the experiments of Diehl, Moreno and Monte: print their three tables, and draw docs/images/diehl.png.

    python -m recipes.diehl [WORK]

Finished columns are kept in the folder WORK, so an interrupted run goes on from there.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from fewvox.files import write_text
from fewvox.language.acoustic.baum_welch import expect, inventory
from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.recognition.grammar import Grammar
from fewvox.language.training.adaptation import finished
from fewvox.language.training.flat_start import SCHEDULE, flat_model, iterate
from fewvox.language.training.paper_methods import PaperSettings, adapt_by_paper, from_statistics
from fewvox.parallel import workers
from fewvox.workspace import scratch_folder
from recipes import classic, sources, targets

PAPER = PaperSettings()
SYSTEMS = {
    "PRED-I1": ("pred-i1", PAPER),
    "MLCR": ("mlcr", PAPER),
    "MLCR, no PLSA": ("mlcr", replace(PAPER, plsa_order=None)),
    "MAPCR": ("mapcr", PAPER),
    "MAPCR, no PLSA": ("mapcr", replace(PAPER, plsa_order=None)),
    "MAPCR, w = frames": ("mapcr", replace(PAPER, trust="frames")),
    **{f"{m.upper()}-{n}": (m, replace(PAPER, min_count=n)) for m in ("pdts", "mapcr-pdts") for n in (5, 10, 15)},
}
WITHOUT_PDTS = ("MONO, adaptation data", "PRED", "PRED-I1", "MLLR", *list(SYSTEMS)[1:6])
WITH_PDTS = ("MAPCR", *list(SYSTEMS)[6:])
COMPARISONS = (
    ("PRED-I1", "PRED"),
    ("MLLR", "PRED-I1"),
    ("MLCR", "PRED-I1"),
    ("MAPCR", "PRED-I1"),
    ("MAPCR", "MAPCR, no PLSA"),
    ("MAPCR, w = frames", "MAPCR"),
    ("MAPCR", "MONO, adaptation data"),
    ("PDTS-15", "MAPCR"),
    ("PDTS-15", "PDTS-5"),
    ("MAPCR-PDTS-15", "PDTS-15"),
)


@dataclass(frozen=True)
class Fold:
    code: str
    adaptation: Sequence[Clip]
    test: Sequence[Clip]


def columns(folder: Path, executor: Executor) -> tuple[dict[str, list[Fold]], Fold]:
    """The folds of each column, and the fold with all the Amharic speech."""
    adapt = {code: targets.load(code, "adapt", folder, executor) for code in ("fr", "el", "am", "sl")}
    test = {code: targets.load(code, "test", folder, executor) for code in ("fr", "el", "am")}
    by_speaker = {clip.utterance.speaker: None for clip in adapt["sl"]}
    left_out = [
        [[c for c in adapt["sl"] if (c.utterance.speaker == s) == held] for held in (False, True)] for s in by_speaker
    ]
    return {
        "French": [Fold("fr", adapt["fr"], test["fr"])],
        "Greek": [Fold("el", adapt["el"], test["el"])],
        "Amharic 170": [Fold("am", adapt["am"][:170], test["am"])],
        "Amharic 425": [Fold("am", adapt["am"][:425], test["am"])],
        "Slovenian": [Fold("sl", *split) for split in left_out],
    }, Fold("am", adapt["am"], test["am"])


def mono(clips: Sequence[Clip], executor: Executor, positions: int) -> SpeechModel:
    """What `fewvox train` makes."""
    *_, model = iterate(
        flat_model(clips, executor, positions=positions, seed=0), clips, executor, SCHEDULE, leaves=1500
    )
    return model


def systems(source: SpeechModel, clips: Sequence[Clip], executor: Executor) -> Iterator[tuple[str, SpeechModel]]:
    acoustic = AcousticModel(source, inventory(clips))
    yield "MONO, adaptation data", mono(clips, executor, source.tree.positions)
    yield "PRED", source
    yield "MLLR", adapt_by_paper(acoustic, clips, executor, "mllr", PAPER)
    units = expect(acoustic, clips, executor, "", "unit").statistics
    for name, (method, settings) in SYSTEMS.items():
        yield name, from_statistics(acoustic, units, method, settings)


def tested(model: SpeechModel, fold: Fold, executor: Executor) -> list[list[int]]:
    model = finished(model, fold.adaptation, model.pronouncer, "")
    grammar = targets.word_list(fold.code) if fold.code in ("fr", "el") else Grammar.phones(model)
    return targets.errors(model, grammar, fold.test, executor).tolist()


def leaves_used(model: SpeechModel, clips: Sequence[Clip]) -> int:
    """The leaves that the demiphones of these clips' transcripts reach."""
    acoustic = AcousticModel(model, inventory(clips))
    return len({state for clip in clips for state in acoustic.transcript(clip.words).graph.state.tolist()} - {-1})


def run(source: SpeechModel, folds: Sequence[Fold], executor: Executor) -> dict[str, dict]:
    results: dict[str, dict] = {}
    for fold in folds:
        for name, model in systems(source, fold.adaptation, executor):
            result = results.setdefault(name, {"errors": [], "leaves": []})
            result["errors"] += tested(model, fold, executor)
            if name == "PRED" or name.startswith("PDTS"):
                result["leaves"].append(leaves_used(model, fold.adaptation))
    return results


def experiments(work: Path, executor: Executor) -> Iterator[Path]:
    """Run whatever `work` lacks, giving each file as it is finished."""
    with scratch_folder() as folder:
        if not (path := work / "es-en-de.fewvox").exists():
            clips = [clip for clip in sources.load(("es", "en", "de"), folder, executor) if clip.words]
            classic.train_source(sources.balanced(clips, 0), executor, positions=3).save(path)
            yield path
        folds, everything = columns(folder, executor)
        for name, source in ("es-en-de", SpeechModel.load(path)), ("classic", SpeechModel.load("classic")):
            for column, own in folds.items():
                if not (path := work / f"{name} {column}.json").exists():
                    write_text(path, json.dumps(run(source, own, executor)))
                    yield path
            if not (path := work / f"{name} MONO.json").exists():
                model = mono(everything.adaptation, executor, source.tree.positions)
                write_text(path, json.dumps(tested(model, everything, executor)))
                yield path


def report(work: Path) -> None:
    names = ("French", "Greek", "Amharic 170", "Amharic 425", "Slovenian")
    figure, axes = plt.subplots(2, len(names), figsize=(13, 7.5), sharey=True, layout="constrained")
    for source, row in zip(("es-en-de", "classic"), axes, strict=True):
        results = [json.loads((work / f"{source} {column}.json").read_text()) for column in names]
        counts = [{system: np.array(found["errors"]) for system, found in result.items()} for result in results]
        cells = {
            system: ["{:.1f} ± {:.1f}".format(*targets.percent(c[system])) for c in counts] for system in counts[0]
        }
        whole = "{:.1f} ± {:.1f}".format(
            *targets.percent(np.array(json.loads((work / f"{source} MONO.json").read_text())))
        )
        print(f"## From {source}\n")
        first = {"MONO, 1,000 sentences": ["", "", whole, whole, ""]} | {
            system: cells[system] for system in WITHOUT_PDTS
        }
        print(targets.table("Errors (%)", names, first))
        print(targets.table("Errors (%)", names, {system: cells[system] for system in WITH_PDTS}))
        grown = [system for system, found in results[0].items() if found["leaves"]]
        print(
            targets.table("Leaves used", names, {s: [f"{np.mean(r[s]['leaves']):.0f}" for r in results] for s in grown})
        )
        differences = {
            f"{a} less {b}": ["{:+.1f} ± {:.1f}".format(*targets.percent(c[a] - c[b] * [1, 0])) for c in counts]
            for a, b in COMPARISONS
        }
        print(targets.table("Paired difference", names, differences))
        shown = [*WITHOUT_PDTS, *WITH_PDTS[1:]][::-1]
        for axis, name, found in zip(row, names, counts, strict=True):
            rates, spreads = np.array([targets.percent(found[system]) for system in shown]).T
            axis.errorbar(rates, shown, xerr=spreads, fmt="o", markersize=4)
            axis.set(title=f"{name}\nfrom {source}", xlabel=f"{'word' if name in names[:2] else 'phone'} errors (%)")
            axis.grid(alpha=0.3)
    figure.savefig(targets.IMAGES / "diehl.png", dpi=80)


if __name__ == "__main__":
    work = Path(sys.argv[1] if len(sys.argv) > 1 else "build/diehl")
    with workers() as executor:
        for path in experiments(work, executor):
            print(f"Finished {path}", file=sys.stderr)
    report(work)
