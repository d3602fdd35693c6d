"""The `transcribe` command."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fewvox.cli import options
from fewvox.cli.console import finish, progress_bars, say, with_flags, with_report

app = typer.Typer()


@app.command()
def transcribe(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Recordings of any length, folders, or ELAN and Praat files to fill."),
    ],
    model: Annotated[str, Option("--model", "-m", metavar="MODEL", help="A model from 'adapt --transcribe'.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The folder to write to.")],
    format: Annotated[
        str | None,
        Option(
            "--format",
            metavar="FORMAT",
            help="eaf, textgrid, json, srt, vtt or txt.  [default: that of the file being filled, or else eaf]",
        ),
    ] = None,
    lm: Annotated[Path | None, Option(metavar="FILE", help="More text of the language.")] = None,
    report: Annotated[bool, Option("--report", help="Also write a page of the least certain utterances.")] = False,
    tier: Annotated[list[str] | None, Option(metavar="NAME", help="A tier to fill. Repeatable.")] = None,
    encoding: options.Encoding = "utf-8",
    encoder: options.Encoder = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Draft transcripts of recordings, to correct in ELAN or Praat."""
    from fewvox.cluster import connected
    from fewvox.language.transcription import batch

    if report:
        from fewvox.report.alignment import check_report, write_draft_report

        check_report(output, overwrite=overwrite)
    with connected(scheduler, jobs) as workers, progress_bars():
        result = batch.transcribe(
            inputs, output, model=model, format=format, lm=lm, tier=tier, encoder=encoder, encoding=encoding,
            overwrite=overwrite, jobs=workers,
        )  # fmt: skip
        outcomes = list(result.outcomes)
        if report:
            shown = [replace(outcome, reason=with_flags(outcome.reason)) for outcome in outcomes]
            write = partial(
                write_draft_report, result.drafts, output, outcomes=shown, files=result.files, model=model,
                overwrite=overwrite, jobs=jobs,
            )  # fmt: skip
            outcomes = with_report(outcomes, write)
    if result.drafts:
        say(result.summary)
    finish(outcomes)
