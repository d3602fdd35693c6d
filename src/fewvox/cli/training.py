"""The commands that make models for a language: `adapt` and `train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer import Argument, Option

from fewvox.cli import options
from fewvox.cli.console import finish, list_unknown, print_figures, progress_bars

if TYPE_CHECKING:
    from fewvox.language.training.adaptation import TrainingResult

app = typer.Typer()

_SOURCE_HELP = "A model file, compact, large or classic.  [default: compact; with --transcribe, large]"
ModelOutput = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")]


@app.command()
def adapt(
    corpus: options.Corpus,
    output: ModelOutput,
    language: options.Language = None,
    lexicon: options.Lexicon = None,
    rules: options.Rules = None,
    ipa: options.Ipa = False,
    transcribe: Annotated[
        bool, Option("--transcribe", help="Learn the corpus's spelling, for 'transcribe'. Needs no pronunciations.")
    ] = False,
    lm: Annotated[Path | None, Option(metavar="FILE", help="With --transcribe: more text of the language.")] = None,
    model: Annotated[str | None, Option("--model", "-m", metavar="MODEL", help=_SOURCE_HELP)] = None,
    method: Annotated[
        str, Option("--method", metavar="METHOD", help="auto, pred, pred-i1, mllr, mlcr, mapcr, pdts or mapcr-pdts.")
    ] = "auto",
    class_size: Annotated[int | None, Option(min=1, metavar="N", help="Fewest leaves in a regression class.")] = None,
    plsa_order: Annotated[
        int | None, Option(min=0, metavar="L", help="Basis vectors of a class; 0 for no PLSA.")
    ] = None,
    min_count: Annotated[int | None, Option(min=1, metavar="N", help="Fewest occurrences in a leaf of PDTS.")] = None,
    trust: Annotated[
        float | None, Option(min=0, metavar="W", help="MAPCR's w; 0 for each state's frame count.")
    ] = None,
    overwrite: options.Overwrite = False,
    tier: options.Tier = None,
    encoding: options.Encoding = "utf-8",
    encoder: options.Encoder = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Make a model for a language from transcribed speech."""
    from fewvox.cluster import connected
    from fewvox.language.training import adaptation
    from fewvox.language.training.paper_methods import PaperSettings

    given: dict[str, Any] = {"class_size": class_size, "plsa_order": plsa_order, "min_count": min_count, "trust": trust}
    zeros: dict[str, Any] = {"plsa_order": None, "trust": "frames"}
    chosen = {name: value or zeros[name] for name, value in given.items() if value is not None}
    with connected(scheduler, jobs) as workers, progress_bars():
        training = adaptation.adapt(
            corpus, output, model=model, encoder=encoder, method=method, transcribe=transcribe, lm=lm,
            settings=PaperSettings(**chosen) if chosen else None, tier=tier, encoding=encoding, jobs=workers,
            language=language, lexicon=lexicon, rules=rules, ipa=ipa, overwrite=overwrite,
        )  # fmt: skip
    _account_for(training, as_json)


@app.command()
def train(
    corpora: Annotated[list[Path], Argument(metavar="CORPUS...", help="Corpora of one language, in any layout.")],
    output: ModelOutput,
    language: options.Language = None,
    lexicon: options.Lexicon = None,
    rules: options.Rules = None,
    ipa: options.Ipa = False,
    positions: Annotated[int, Option("--states", metavar="N", help="States in a demiphone.")] = 2,
    leaves: Annotated[int, Option(metavar="N", help="The most tied states.")] = 1500,
    overwrite: options.Overwrite = False,
    tier: options.Tier = None,
    encoding: options.Encoding = "utf-8",
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Train a Gaussian model from nothing. With under a few hours of speech, 'adapt' does better."""
    from fewvox.cluster import connected
    from fewvox.language.training import monolingual as training

    with connected(scheduler, jobs) as workers, progress_bars():
        result = training.train(
            corpora, output, positions=positions, leaves=leaves, seed=seed, tier=tier, encoding=encoding, jobs=workers,
            language=language, lexicon=lexicon, rules=rules, ipa=ipa, overwrite=overwrite,
        )  # fmt: skip
    _account_for(result, as_json)


def _account_for(training: "TrainingResult", as_json: bool) -> NoReturn:
    figures: dict[str, Any] = {"minutes_used": training.minutes}
    if training.model.pronouncer:
        figures["states"] = len(training.model.occupancy)
        if training.held_out:
            figures["held_out_score_before"], figures["held_out_score_after"] = training.held_out
        rare = " ".join(f"{phone}:{count}" for phone, count in training.rare_phones.items())
        figures["phones_needing_examples"] = training.rare_phones if as_json else rare or "none"
    if errors := training.character_errors:
        figures["held_out_character_errors_percent"] = round(errors.percent, 1)
        interval = [round(end, 1) for end in errors.interval_percent]
        figures["interval_percent"] = interval if as_json else "{} to {}".format(*interval)
        figures["estimate_with_twice_the_data_percent"] = round(errors.with_twice_the_data, 1)
    print_figures(figures, as_json)
    list_unknown(training.unknown_words)
    finish(training.outcomes)
