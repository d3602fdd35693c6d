"""The `voice` commands."""

import os
import stat
import sys
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer import Argument, Option

from fewvox.cli import options
from fewvox.cli.console import finish, print_figures, progress_bars, say, with_report

app = typer.Typer(help="Turn one voice into another.", no_args_is_help=True)

Model = Annotated[Path, Argument(metavar="MODEL", help="A model from 'fewvox voice train'.")]
Pitch = Annotated[float, Option(metavar="SEMITONES", help="Raise or lower the converted pitch.")]


@app.command()
def train(
    folders: Annotated[
        list[Path],
        Argument(
            metavar="[SOURCE] TARGET",
            help="Recordings of the new voice: a folder or one clip. Before it may come a folder of the voice to "
            "change, with the same sentences under the same names.",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    method: Annotated[
        str, Option("--method", metavar="METHOD", help="auto, lr, blr, mplr, mplr-d, bmplr-s/-m/-h or jdgmm.")
    ] = "auto",
    components: Annotated[
        int | None, Option(min=1, metavar="K", help="Mixture size.  [default: 32 for bmplr-h, 4 for jdgmm, else 10]")
    ] = None,
    unpaired: Annotated[bool, Option("--unpaired", help="The two speakers said different things.")] = False,
    report: Annotated[bool, Option("--report", help="Also write MODEL.html, with sounds to compare.")] = False,
    overwrite: options.Overwrite = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Learn a voice from a few sentences. Get the target speaker's consent first."""
    from fewvox import outputs
    from fewvox.formats.reports import page_origin, voice_report_path
    from fewvox.voice.training import train_voice

    if len(folders) > 2:
        raise typer.BadParameter("Give TARGET, or SOURCE and TARGET. Put the recordings of one speaker in one folder.")
    source, target = folders[0] if len(folders) == 2 else None, folders[-1]
    page = voice_report_path(output)
    outputs.check([page] if report else [], overwrite=overwrite, origin=page_origin)
    with progress_bars():
        training = train_voice(
            source,
            target,
            output,
            method=cast(Any, method),
            components=components,
            unpaired=unpaired,
            examples=3 if report else 0,
            seed=seed,
            overwrite=overwrite,
            jobs=jobs,
        )
    outcomes = list(training.outcomes)
    if report:
        from fewvox.report.voice import write_voice_report

        outcomes = with_report(outcomes, lambda: write_voice_report(training, page, overwrite=overwrite))
    figures: dict[str, Any] = {
        "recordings" if source is None else "source_recordings" if unpaired else "pairs": len(training.pairs),
        "distortion_before": training.distortion_before,
        "held_out_distortion_after": training.distortion_after,
    }
    if training.strengths:
        figures["prior_strengths"] = [float(f"{strength:.3g}") for strength in training.strengths]
    print_figures(figures, as_json)
    finish(outcomes)


@app.command()
def convert(
    model: Model,
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Recordings, or folders of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="A folder; for one recording, also a .wav.")],
    pitch: Pitch = 0.0,
    singing: Annotated[
        bool | None, Option("--singing/--speech", help="Sung notes keep their key.  [default: found for each phrase]")
    ] = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
) -> None:
    """Convert recordings. Each keeps its sample rate and length."""
    from fewvox.voice.conversion import convert_voice

    with progress_bars():
        conversion = convert_voice(model, inputs, output, pitch=pitch, singing=singing, overwrite=overwrite, jobs=jobs)
    finish(conversion.outcomes)


@app.command()
def live(
    model: Model,
    pitch: Pitch = 0.0,
    singing: Annotated[bool, Option("--singing", help="Keep the key and the intervals of a song.")] = False,
    low_latency: Annotated[bool, Option("--low-latency", help="Delay sound by 29 ms, not 59 ms.")] = False,
    rate: Annotated[
        int | None, Option(min=1, metavar="HZ", help="Sample rate.  [default: the microphone's; 16000 for a pipe]")
    ] = None,
    input_device: Annotated[str | None, Option(metavar="DEVICE", help="The microphone's number or name.")] = None,
    output_device: Annotated[str | None, Option(metavar="DEVICE", help="The speaker's number or name.")] = None,
    raw: Annotated[
        bool | None,
        Option("--raw/--microphone", help="Use stdin and stdout (mono, 16-bit).  [default: if stdin is redirected]"),
    ] = None,
) -> None:
    """Convert from the microphone to the speaker, or from stdin to stdout, until Ctrl-C."""
    from fewvox.voice.live import convert_live, convert_pipe

    if raw is None:
        raw = input_device is None and output_device is None and _stdin_is_redirected()
    delivery: dict[str, Any] = {"pitch": pitch, "singing": singing, "low_latency": low_latency}
    if not raw:
        statuses = convert_live(model, rate=rate, input_device=input_device, output_device=output_device, **delivery)
    elif sys.stdout.isatty():
        raise typer.BadParameter("Raw sound would go to the terminal. Pipe it to a player or a file.")
    else:
        statuses = convert_pipe(model, cast(Any, sys.stdin.buffer), sys.stdout.buffer, rate=rate or 16000, **delivery)
    line, shown, note = "", -1, ""
    try:
        with closing(statuses), suppress(KeyboardInterrupt):
            for status in statuses:
                line = f"{status.seconds:.0f} s, delay {1000 * status.delay_seconds:.0f} ms, {status.dropouts} dropouts"
                if shown < 0 and not raw:
                    say("Listening. Wear headphones, and press Ctrl-C to stop.")
                if status.note != note:
                    say(note := status.note)
                if int(status.seconds) > shown and sys.stderr.isatty():
                    print(line, end="\r", file=sys.stderr, flush=True)
                shown = int(status.seconds)
    finally:
        if line:
            say(line)


def _stdin_is_redirected() -> bool:
    try:
        return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)
    except (OSError, AttributeError):  # There is no real stdin, as in a notebook.
        return False


@app.command()
def score(
    converted: Annotated[Path, Argument(metavar="CONVERTED", help="A folder of converted recordings.")],
    target: Annotated[Path, Argument(metavar="TARGET", help="The target's own recordings, with the same names.")],
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Measure distortion (dB), pitch error (semitones) and voicing error (%) against the target."""
    from fewvox.voice.scoring import score_voice

    with progress_bars():
        result = score_voice(converted, target, jobs=jobs)
    figures: dict[str, Any] = {name: getattr(result, name) for name in ("distortion", "pitch_error", "voicing_error")}
    figures["files"] = [asdict(file) for file in result.files] if as_json else len(result.files)
    print_figures(figures, as_json)
    finish(result.outcomes)
