"""The `find` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fewvox.cli import options
from fewvox.cli.console import finish, progress_bars

app = typer.Typer()


@app.command()
def find(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Recordings of any length, folders or corpora.")],
    words: Annotated[Path, Option(metavar="FILE", help="A word or phrase on each line, or a saved word list.")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")] = None,
    model: options.Model = "compact",
    sensitivity: Annotated[float, Option(min=0, max=1, metavar="S", help="Higher gives more hits, also false.")] = 0.5,
    tiers: Annotated[Path | None, Option(metavar="FOLDER", help="Also write each recording's hits as a tier.")] = None,
    format: Annotated[str, Option("--format", metavar="FORMAT", help="For --tiers: textgrid or eaf.")] = "textgrid",
    enrol: options.Enrol = None,
    overwrite: options.Overwrite = False,
    language: options.Language = None,
    lexicon: options.Lexicon = None,
    rules: options.Rules = None,
    ipa: options.Ipa = False,
    encoding: options.Encoding = "utf-8",
    encoder: options.Encoder = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find when listed words are said in continuous speech."""
    from fewvox.cluster import connected
    from fewvox.language.recognition import finding

    with connected(scheduler, jobs) as workers, progress_bars():
        result = finding.find(
            inputs, output, words=words, model=model, encoder=encoder, sensitivity=sensitivity, tiers=tiers,
            format=format, overwrite=overwrite, encoding=encoding, jobs=workers, language=language, lexicon=lexicon,
            rules=rules, ipa=ipa, enrol=enrol,
        )  # fmt: skip
    if output is None:
        finding.write_hits(result.hits, sys.stdout)
    finish(result.outcomes)
