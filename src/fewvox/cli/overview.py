"""The `demo` and `info` commands."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from fewvox.cli import options
from fewvox.cli.console import print_figures, progress_bars

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, Argument(metavar="OUT", help="The folder to write to.")] = Path("fewvox-demo"),
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
) -> None:
    """Try everything on a few synthetic recordings, offline."""
    from fewvox import walkthrough

    with progress_bars():
        steps = walkthrough.demo(out, overwrite=overwrite, jobs=jobs)
    print("The samples are synthetic speech. To repeat a step on your own files, change the paths in its command.")
    for step in steps:
        print(f"\n{step.result}\n  {shlex.join(['fewvox', *map(str, step.command)])}")


@app.command()
def info(
    model: Annotated[str, Argument(metavar="MODEL", help="A model file, a saved grammar, or a built-in model's name.")],
    as_json: options.Json = False,
) -> None:
    """Check a model and say what it holds."""
    from fewvox import summary

    print_figures(summary.info(model), as_json)
