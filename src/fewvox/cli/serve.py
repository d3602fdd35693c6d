"""The `serve` command."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fewvox.cli import options

app = typer.Typer()


@app.command()
def serve(
    uri: Annotated[
        str, Option("--uri", metavar="URI", help="Where to listen. Whoever can reach it can use it.")
    ] = "tcp://127.0.0.1:10300",
    model: options.Model = "compact",
    sentences: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Home Assistant's YAML sentences and lists. Repeatable.")
    ] = None,
    published: Annotated[bool, Option(help="Listen for Home Assistant's own sentences too.")] = True,
    words: Annotated[Path | None, Option(metavar="FILE", help="A word list, in place of any sentences.")] = None,
    grammar: Annotated[Path | None, Option(metavar="FILE", help="A JSGF or a saved grammar, likewise.")] = None,
    wake_words: Annotated[Path | None, Option(metavar="FILE", help="One wake word a line, or a saved list.")] = None,
    enrol: options.Enrol = None,
    locale: Annotated[str | None, Option(metavar="CODE", help="Home Assistant's code for the language.")] = None,
    threshold: Annotated[
        float | None, Option(min=0, max=1, metavar="P", help="Give no text under this confidence.  [default: 0.5]")
    ] = None,
    sensitivity: Annotated[float, Option(min=0, max=1, metavar="P", help="Higher wakes more, also wrongly.")] = 0.5,
    pause: Annotated[
        float, Option(min=0.2, max=10, metavar="SECONDS", help="The silence that ends a command which could go on.")
    ] = 0.4,
    max_clients: Annotated[int, Option(min=1, metavar="N", help="Connections to hold at once.")] = 64,
    language: options.Language = None,
    lexicon: options.Lexicon = None,
    rules: options.Rules = None,
    ipa: options.Ipa = False,
    encoding: options.Encoding = "utf-8",
    encoder: options.Encoder = None,
    jobs: options.Jobs = None,
) -> None:
    """Serve speech to text and wake words to Home Assistant."""
    from fewvox.server import serving

    with suppress(KeyboardInterrupt):
        serving.serve(
            uri, model=model, encoder=encoder, sentences=sentences or (), published=published, words=words,
            grammar=grammar, wake_words=wake_words, enrol=enrol, locale=locale, threshold=threshold,
            sensitivity=sensitivity, max_clients=max_clients, encoding=encoding, jobs=jobs, language=language,
            pause=pause, lexicon=lexicon, rules=rules, ipa=ipa,
        )  # fmt: skip
