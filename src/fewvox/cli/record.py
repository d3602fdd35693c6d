"""The `record` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fewvox.cli import options
from fewvox.cli.console import say

if TYPE_CHECKING:
    from fewvox.voice.recording import Prompt

app = typer.Typer()


@app.command()
def record(
    prompts: Annotated[
        str, Argument(metavar="PROMPTS", help="A file with a sentence on each line, or 'english' for 24 built-in ones.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where this speaker's recordings go.")],
    device: Annotated[str | None, Option(metavar="NAME", help="The microphone's number, or part of its name.")] = None,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Record sentences for 'voice train' or 'adapt'. Run it again to go on where you stopped."""
    from fewvox.devices import microphone_rate
    from fewvox.voice.recording import read_prompts

    listed = read_prompts(prompts, output, encoding=encoding, overwrite=overwrite)
    microphone_rate(device)  # A missing microphone should fail before the first prompt.
    output.mkdir(parents=True, exist_ok=True)
    recorded = {prompt.path for prompt in listed if prompt.recorded}
    try:
        for number, prompt in enumerate(listed, 1):
            if not prompt.recorded:
                say(f"\n[{number}/{len(listed)}]  {prompt.text}\n")
                if _ask("Enter: record, s: skip", "s") == "":
                    _record(prompt, device, overwrite, recorded)
    except (KeyboardInterrupt, EOFError):
        say("")
    count = len(recorded)
    rest = "" if count == len(listed) else " Run this again for the rest."
    say(f"{count} of {len(listed)} prompts are recorded in {output}.{rest}")
    raise typer.Exit(0 if count == len(listed) else 1 if count else 2)


def _record(prompt: "Prompt", device: str | None, overwrite: bool, recorded: set[Path]) -> None:
    """Take after take, until one is kept or the prompt is skipped. Each is saved at once, so quitting loses none."""
    from fewvox.voice.recording import record_take, save_take

    while True:
        say("Speak now. Recording stops when you pause.")
        take = record_take(device)
        for warning in take.warnings:
            say(f"warning: {warning}")
        if not len(take.samples):
            if _ask("Enter: try again, s: skip", "s") == "s":
                return
            continue
        save_take(prompt, take, overwrite=overwrite)
        recorded.add(prompt.path)
        if _ask(f"Saved {len(take.samples) / take.rate:.1f} s. Enter: next, r: retake", "r") == "":
            return


def _ask(question: str, letter: str) -> str:
    """The user's answer: `letter`, or nothing for Enter."""
    while True:
        typer.echo(f"{question}, q: quit > ", nl=False, err=True)
        answer = input().strip().lower()
        if answer == "q":
            raise EOFError
        if answer in ("", letter):
            return answer
