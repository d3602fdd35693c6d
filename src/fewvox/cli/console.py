"""What commands show: progress bars, figures and the closing summary."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import typer

from fewvox import progress
from fewvox.errors import OutputError, OverwriteError
from fewvox.outcomes import Outcome, tally


def with_flags(message: str) -> str:
    """The library's message, with each keyword that it names written as the command line's flag."""

    def flag(keyword: re.Match[str]) -> str:
        name = keyword[1].replace("_", "-")
        return f"--no-{name}" if keyword[2] == "False" else f"--{name} {keyword[3]}" if keyword[3] else f"--{name}"

    return re.sub(r"`([a-z_]+)=(True|False|'([\w-]+)'|)`", flag, message)


def say(message: str) -> None:
    """A message on stderr."""
    print(with_flags(message), file=sys.stderr)


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the library's progress while the block runs, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task("Starting", total=None)

        def show(stage: str, done: float, total: float) -> None:
            if done == 0:
                bars.reset(bar)
            bars.update(bar, description=stage, completed=done, total=total)

        with progress.watch(show):
            yield


def print_figures(figures: Mapping[str, Any], as_json: bool) -> None:
    """Named results on stdout, one a line or as a JSON object."""
    if as_json:
        print(with_flags(json.dumps(figures, ensure_ascii=False)))
        return
    width = max(map(len, figures))
    for name, value in figures.items():
        if isinstance(value, list | tuple):
            value = " ".join(map(str, value))
        print(f"{name.replace('_', ' '):{width}}  {round(value, 3) if isinstance(value, float) else value}")


def with_report(outcomes: Sequence[Outcome], write: Callable[[], Path]) -> list[Outcome]:
    """Write a report. If that fails, the work that it is about still stands."""
    try:
        say(f"Report: {write()}")
    except (OutputError, OverwriteError) as error:
        return [*outcomes, Outcome("the report", "failed", str(error))]
    return list(outcomes)


def finish(outcomes: Sequence[Outcome]) -> NoReturn:
    """Name every input that has something to say, sum up, and exit with the matching status."""
    for outcome in outcomes:
        if outcome.reason:
            say(f"{'note' if outcome.status == 'done' else outcome.status}: {outcome.name}: {outcome.reason}")
    say(tally(outcomes))
    statuses = {outcome.status for outcome in outcomes}
    raise typer.Exit(2 if statuses <= {"failed"} else int(statuses != {"done"}))


def list_unknown(words: Mapping[str, str]) -> None:
    if words:
        say("These words have no pronunciation, and were taken as unknown speech. Add them with --lexicon:")
    for word, reason in words.items():
        say(f"  {word}: {reason}")
