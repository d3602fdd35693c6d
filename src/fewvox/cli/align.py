"""The `align` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fewvox.cli import options
from fewvox.cli.console import finish, list_unknown, progress_bars, with_flags
from fewvox.cli.reporting import Report

app = typer.Typer()


@app.command()
def align(
    corpus: options.Corpus,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The folder to write to.")],
    language: options.Language = None,
    lexicon: options.Lexicon = None,
    rules: options.Rules = None,
    ipa: options.Ipa = False,
    model: options.Model = "compact",
    format: Annotated[
        str, Option("--format", metavar="FORMAT", help="textgrid, eaf, ctm, json, srt or vtt.")
    ] = "textgrid",
    report: Annotated[bool, Option("--report", help="Also write a page that shows and plays the results.")] = False,
    adapt: Annotated[bool, Option(help="First adapt the model to this corpus, for this run only.")] = True,
    tier: options.Tier = None,
    channel: options.Channel = None,
    encoding: options.Encoding = "utf-8",
    encoder: options.Encoder = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find the times of words and phones, for Praat or ELAN."""
    from fewvox.cluster import connected
    from fewvox.language.alignment import aligner

    page = Report(output, model, overwrite, jobs) if report else None
    with connected(scheduler, jobs) as workers, progress_bars():
        result = aligner.align(
            corpus, output, model=model, encoder=encoder, format=format, adapt=adapt, tier=tier,
            channel=options.by_tier(channel), encoding=encoding, overwrite=overwrite, jobs=workers,
            language=language, lexicon=lexicon, rules=rules, ipa=ipa,
        )  # fmt: skip
        outcomes = list(result.outcomes)
        if page:
            from fewvox.report.alignment import write_alignment_report as write

            unknown = {word: with_flags(reason) for word, reason in result.unknown_words.items()}
            outcomes = page.written(write, result.alignments, outcomes, files=result.files, unknown_words=unknown)
    list_unknown(result.unknown_words)
    finish(outcomes)
