"""The `align` command."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fewvox.cli import options
from fewvox.cli.console import finish, list_unknown, progress_bars, with_flags, with_report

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

    if report:
        from fewvox.report.alignment import check_report, write_alignment_report

        check_report(output, overwrite=overwrite)
    with connected(scheduler, jobs) as workers, progress_bars():
        result = aligner.align(
            corpus, output, model=model, encoder=encoder, format=format, adapt=adapt, tier=tier,
            channel=options.by_tier(channel), encoding=encoding, overwrite=overwrite, jobs=workers,
            language=language, lexicon=lexicon, rules=rules, ipa=ipa,
        )  # fmt: skip
        outcomes = list(result.outcomes)
        if report:
            write = partial(
                write_alignment_report,
                [replace(alignment, doubt=with_flags(alignment.doubt)) for alignment in result.alignments],
                output,
                outcomes=[replace(outcome, reason=with_flags(outcome.reason)) for outcome in outcomes],
                unknown_words={word: with_flags(reason) for word, reason in result.unknown_words.items()},
                files=result.files,
                model=model,
                overwrite=overwrite,
                jobs=jobs,
            )
            outcomes = with_report(outcomes, write)
    list_unknown(result.unknown_words)
    finish(outcomes)
