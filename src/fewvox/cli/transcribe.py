"""The `transcribe` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fewvox.cli import options
from fewvox.cli.console import finish, progress_bars, say
from fewvox.cli.reporting import Report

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

    page = Report(output, model, overwrite, jobs) if report else None
    with connected(scheduler, jobs) as workers, progress_bars():
        result = batch.transcribe(
            inputs, output, model=model, format=format, lm=lm, tier=tier, encoder=encoder, encoding=encoding,
            overwrite=overwrite, jobs=workers,
        )  # fmt: skip
        outcomes = list(result.outcomes)
        if page:
            from fewvox.report.alignment import write_draft_report

            outcomes = page.written(write_draft_report, result.drafts, outcomes, files=result.files)
    if result.drafts:
        say(result.summary)
    finish(outcomes)
