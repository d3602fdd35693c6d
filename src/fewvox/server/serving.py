"""The `serve` function. This module alone imports without the `server` extra."""

import asyncio
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Unpack
from urllib.parse import urlsplit

from fewvox.errors import InputError, SetupError, import_extra
from fewvox.files import PathLike
from fewvox.language.acoustic.model import DEFAULT, ModelLike, as_model
from fewvox.language.recognition.endpoints import Endpoints
from fewvox.language.recognition.enrolment import Examples
from fewvox.language.recognition.grammar import Grammar
from fewvox.language.recognition.keywords import SENSITIVITY
from fewvox.language.sources import Sources
from fewvox.parallel import workers

URI = "tcp://127.0.0.1:10300"
MAX_CLIENTS = 64


def serve(
    uri: str = URI,
    *,
    model: ModelLike = DEFAULT,
    encoder: PathLike | None = None,
    sentences: PathLike | Sequence[PathLike] = (),
    published: bool = True,
    words: PathLike | Sequence[str] | None = None,
    grammar: Grammar | PathLike | None = None,
    wake_words: Grammar | PathLike | Sequence[str] | None = None,
    enrol: Examples | None = None,
    locale: str | None = None,
    threshold: float | None = None,
    sensitivity: float = SENSITIVITY,
    pause: float = Endpoints.open_command,
    max_clients: int = MAX_CLIENTS,
    encoding: str = "utf-8",
    jobs: int | None = None,
    **sources: Unpack[Sources],
) -> None:
    """Serve speech to text and wake words over the Wyoming protocol, until interrupted. Changed files are reloaded.

    sentences: YAML files, or folders of them, with Home Assistant's sentence templates and lists.
    published: listen for Home Assistant's own sentences too.
    words, grammar: a word list or a grammar, to listen for in place of all those sentences.
    wake_words: a file with one on each line, or a list of them.
    enrol: recordings that stand in for the spelling of some words, as `fewvox.enrol` takes them.
    locale: Home Assistant's code for the language. By default it follows from `language`, or the model's.
    pause: the seconds of silence that end a command which could go on.
    """
    host, port = _address(uri)
    if max_clients < 1:
        raise InputError("`max_clients=` must be at least 1.")
    for module in "wyoming", "hassil", "home_assistant_intents":
        import_extra(module, "server", "Serving")
    from fewvox.server.connections import Server
    from fewvox.server.services import Setup

    paths = [sentences] if isinstance(sentences, str | os.PathLike) else sentences
    setup = Setup(
        as_model(model, encoder), sources, paths, published, words, grammar, wake_words, enrol, locale, threshold,
        sensitivity, Endpoints(open_command=pause, pause=max(pause, Endpoints.pause)), encoding,
    )  # fmt: skip

    async def run(server: Server) -> None:
        try:
            async with server.listening(host, port) as bound:
                logging.getLogger("fewvox").info(
                    "Listening on tcp://%s:%d", f"[{host}]" if ":" in host else host, bound
                )
                await asyncio.Event().wait()
        except OSError as error:
            raise SetupError(f"Cannot listen on {uri} ({error.strerror}). Choose another `uri=`.") from error

    with workers(jobs) as executor:
        asyncio.run(run(Server(setup, executor, max_clients)))


def _address(uri: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(uri)
        if parts.scheme == "tcp" and parts.hostname and parts.port is not None:
            return parts.hostname, parts.port
    raise InputError(f"`uri=` must name a host and a port, as in {URI}, and not be '{uri}'.")
