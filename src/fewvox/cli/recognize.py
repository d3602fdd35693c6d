"""The `recognize` command."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from fewvox.cli import options
from fewvox.cli.console import finish, progress_bars, say
from fewvox.errors import InputError

app = typer.Typer()


@app.command()
def recognize(
    inputs: Annotated[list[Path] | None, Argument(metavar="INPUT...", help="Recordings, folders or corpora.")] = None,
    model: options.Model = "compact",
    words: Annotated[Path | None, Option(metavar="FILE", help="Listen for one word or phrase a line.")] = None,
    grammar: Annotated[Path | None, Option(metavar="FILE", help="Listen for a JSGF or a saved grammar.")] = None,
    lm: Annotated[Path | None, Option("--lm", metavar="FILE", help="An ARPA model, or text to make one from.")] = None,
    phones: Annotated[bool, Option("--phones", help="Listen for any phones.")] = False,
    order: Annotated[int, Option(min=1, max=5, metavar="N", help="The n-gram order for --lm with plain text.")] = 3,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")] = None,
    reject: Annotated[bool, Option(help="Give no match for other speech, noise and silence.")] = True,
    threshold: Annotated[
        float | None, Option(min=0, max=1, metavar="P", help="Give no match under this confidence.  [default: 0.5]")
    ] = None,
    n_best: Annotated[int, Option(min=1, max=50, metavar="N", help="Alternatives to give with --json.")] = 5,
    microphone: Annotated[bool, Option("--microphone", help="Listen until Ctrl-C, in place of INPUT.")] = False,
    device: Annotated[str | None, Option(metavar="NAME", help="The microphone's number, or part of its name.")] = None,
    save_grammar: Annotated[Path | None, Option(metavar="FILE", help="Save the pronounced grammar, to deploy.")] = None,
    enrol: options.Enrol = None,
    overwrite: options.Overwrite = False,
    language: options.Language = None,
    lexicon: options.Lexicon = None,
    rules: options.Rules = None,
    ipa: options.Ipa = False,
    tier: options.Tier = None,
    encoding: options.Encoding = "utf-8",
    encoder: options.Encoder = None,
    jobs: options.Jobs = None,
    as_json: Annotated[bool, Option("--json", help="A JSON object a line, with word times, slots and n-best.")] = False,
) -> None:
    """Recognize commands, from files or the microphone."""
    from fewvox.devices import microphone_rate
    from fewvox.language.acoustic.model import as_model
    from fewvox.language.recognition import batch
    from fewvox.language.recognition.recognizer import Recognizer

    if (microphone and (inputs or output)) or not (inputs or microphone or save_grammar):
        raise InputError("Give recordings to recognize, or else --microphone, which writes to stdout.")
    judged: dict[str, Any] = {"reject": reject, "threshold": threshold, "alternatives": n_best if as_json else 1}
    listened: dict[str, Any] = {
        "words": words, "grammar": grammar, "lm": lm, "phones": phones, "order": order, "encoding": encoding,
        "language": language, "lexicon": lexicon, "rules": rules, "ipa": ipa, "enrol": enrol,
    }  # fmt: skip
    if inputs or save_grammar:
        with progress_bars():
            result = batch.recognize(
                inputs or [], output if inputs else None, model=model, encoder=encoder, as_json=as_json,
                save_grammar=save_grammar, overwrite=overwrite, tier=tier, jobs=jobs, **judged, **listened,
            )  # fmt: skip
    if save_grammar:
        say(f"Saved the grammar. Use it with: --grammar {shlex.quote(str(save_grammar))}")
    if inputs:
        if output is None:
            batch.write_rows(result.rows(), sys.stdout, as_json=as_json)
        finish(result.outcomes)
    if microphone:
        microphone_rate(device)  # A missing microphone should fail before the table starts.
        loaded = as_model(model, encoder)
        listening_for = batch.listen_for(loaded, **({"grammar": save_grammar} if save_grammar else listened))
        heard = Recognizer(loaded, listening_for, **judged).listen(device)
        say("Listening. Press Ctrl-C to stop.")
        with suppress(KeyboardInterrupt):
            batch.write_rows((("microphone", each) for each in heard), sys.stdout, as_json=as_json)
