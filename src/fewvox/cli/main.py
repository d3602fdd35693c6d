"""The `fewvox` command. Commands import the library when they run, so that `--help` is quick."""

import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from fewvox.cli import align, corpus, find, measure, overview, recognize, record, serve, training, transcribe, voice
from fewvox.cli.console import LogHandler, say
from fewvox.cli.interrupts import prompt_stop
from fewvox.errors import FewvoxError

app = typer.Typer(
    help="Speech tools from a few minutes of speech: transcribe, align, recognize and convert voices on a CPU.",
    epilog="Exit status: 0 all done, 1 some inputs doubtful or failed, 2 nothing could be done.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in overview, transcribe, align, measure, training, recognize, find, corpus, record, serve:
    app.add_typer(commands.app)
app.add_typer(voice.app, name="voice")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fewvox {version('fewvox')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Typer takes the options that come before a command from this function."""


def main() -> None:
    # Importing Numba makes a great many objects and no garbage; collecting seldom saves half a second.
    gc.set_threshold(1_000_000)
    # BLAS will be held to one thread anyway, and starting its others takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in sys.stdout, sys.stderr:  # IPA must survive a pipe on Windows, and a file name that is not text.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.getLogger("fewvox").handlers = [LogHandler()]
    logging.getLogger("fewvox").setLevel(logging.INFO)
    try:
        with prompt_stop():
            app()
    except FewvoxError as error:
        say(f"error: {error}")
        sys.exit(2)
    except MemoryError:
        print("error: There is not enough memory. Use fewer --jobs, or a smaller input.", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"error: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""), file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # Or Python would spend another 0.15 s on those objects as it exits.
