"""Converting files."""

import threading
from collections.abc import Iterable
from concurrent.futures import CancelledError, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fewvox import audio, outputs, progress
from fewvox.errors import InputError, OutputError
from fewvox.files import PathLike
from fewvox.outcomes import Outcome, tally
from fewvox.parallel import CORES, Jobs, workers
from fewvox.voice.converter import Delivery
from fewvox.voice.model import VoiceModel, as_model

COMMENT = "Synthetic speech: the voice was converted by fewvox."
conversion_origin = partial(audio.wav_origin, comment=COMMENT)
_REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class VoiceConversionResult:
    files: tuple[Path, ...]
    """Those written."""
    outcomes: tuple[Outcome, ...]

    def __repr__(self) -> str:
        return f"<VoiceConversionResult: {tally(self.outcomes)}>"


def convert_voice(
    model: VoiceModel | PathLike,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    pitch: float = 0.0,
    singing: bool | None = None,
    overwrite: bool = False,
    jobs: Jobs = None,
) -> VoiceConversionResult:
    """Convert files and folders to `output/<path within the folder>.wav`, each at its own rate and length.

    For one file, `output` may be the name of a WAV file instead. For arrays, use `VoiceModel.convert`.
    pitch: semitones to add, after the move to the target's range.
    singing: whether the recordings are sung, and so must keep their key. By default an `auto` model finds out.
    overwrite: replace files that are not unedited conversions.
    """
    voice, output, files = as_model(model), Path(output), audio.find_audio(inputs)
    delivery = Delivery("file", pitch, singing)
    if not files:
        raise InputError("No recordings were given.")
    if outputs.is_stream(output) or (output.suffix.lower() == ".wav" and not output.is_dir()):
        if len(files) > 1:
            raise InputError(f"{len(files)} recordings cannot be written to the one file {output}. Give a folder.")
        paths = [output]
    elif output.is_file():
        raise InputError(f"The output {output} is a file. Give a folder.")
    else:
        paths = [output / f"{file.name}.wav" for file in files]
    read = [file.path for file in files] + ([] if isinstance(model, VoiceModel) else [model])
    outputs.check(paths, read, overwrite=overwrite, origin=conversion_origin)
    shares, stopped = [0.0] * len(files), threading.Event()
    threads = CORES if jobs is None else jobs if isinstance(jobs, int) else 1

    def convert(number: int) -> Outcome:
        path = files[number].path
        try:
            info = audio.probe(path)
            converter = voice.converter(info.rate, delivery)
            with audio.writing(paths[number], info.rate, comment=COMMENT, overwrite=overwrite) as append:
                for block in converter.run(audio.blocks(path), two_threads=threads > len(files)):
                    if stopped.is_set():
                        raise CancelledError
                    append(block)
                    shares[number] += len(block) / info.rate / info.seconds
        except (InputError, OutputError) as error:
            return Outcome(str(path), "failed", str(error))
        finally:
            shares[number] = 1.0
        return Outcome(str(path), reason=converter.note)

    with workers(jobs) as executor:
        try:
            futures = [executor.submit(convert, number) for number in range(len(files))]
            while wait(futures, _REPORT_SECONDS).not_done:
                progress.report("Converting", sum(shares), len(files))
        finally:
            stopped.set()  # After Ctrl-C, a long file must not run on to its end.
    outcomes = tuple(future.result() for future in futures)
    return VoiceConversionResult(tuple(p for p, o in zip(paths, outcomes, strict=True) if o.status == "done"), outcomes)
