"""The `measure` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fewvox.cli import options
from fewvox.cli.console import finish, list_unknown, progress_bars

app = typer.Typer()


@app.command()
def measure(
    corpus: options.Corpus,
    output: Annotated[
        Path, Option("--output", "-o", metavar="TABLE", help="The table to write: with commas if .csv, else tabs.")
    ],
    aligned: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where fewvox or MFA wrote the alignments of this corpus.")
    ] = None,
    ceiling: Annotated[
        float | None, Option(metavar="HZ", help="One formant ceiling for everyone.  [default: chosen for each voice]")
    ] = None,
    language: options.Language = None,
    lexicon: options.Lexicon = None,
    rules: options.Rules = None,
    ipa: options.Ipa = False,
    model: options.Model = "compact",
    tier: options.Tier = None,
    channel: options.Channel = None,
    encoding: options.Encoding = "utf-8",
    encoder: options.Encoder = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
) -> None:
    """Measure each phone's duration, pitch and formants.

    CORPUS may be the output folder of 'fewvox align'. What has no phones yet is aligned, given pronunciations.
    """
    from fewvox.language.measurement.measure import measure

    with progress_bars():
        result = measure(
            corpus, output, aligned=aligned, ceiling=ceiling, model=model, encoder=encoder, tier=tier,
            channel=options.by_tier(channel), encoding=encoding, overwrite=overwrite, jobs=jobs,
            language=language, lexicon=lexicon, rules=rules, ipa=ipa,
        )  # fmt: skip
    list_unknown(result.unknown_words)
    finish(result.outcomes)
