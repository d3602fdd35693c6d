"""Recording prompts into a folder that serves for training a voice and for adapting."""

import unicodedata
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from fewvox import audio, outputs
from fewvox.arrays import Floats
from fewvox.devices import BLOCK_SECONDS, Device, open_microphone
from fewvox.errors import InputError, LimitError
from fewvox.files import PathLike, read_text
from fewvox.formats.records import Interval
from fewvox.language.acoustic.detection import Endpointer, ScoreStream, SpeechDetector

ENGLISH = "english"
"""The name of the 24 prompts that ship with fewvox."""
MAX_PROMPTS = 9999
MAX_TAKE_SECONDS = 60

# In seconds.
_CLOSING_PAUSE = 1.5  # Longer than the pause at a comma.
_PATIENCE = 10.0
_LEAST_SPEECH = 0.15
_MARGIN = 0.3  # Keeps weak fricatives at the edges, and some silence for the aligner to learn.

_CLEAN_DB = 25
_QUIET_PEAK = 0.02
_CLIPPED = 0.99


@dataclass(frozen=True)
class Prompt:
    text: str
    path: Path
    """Its recording, named by its place in the list so that two speakers' folders pair up."""
    recorded: bool


@dataclass(frozen=True, eq=False)
class Take:
    samples: Floats
    """Trimmed to the speech. Empty if there was none."""
    rate: int
    warnings: tuple[str, ...]


def read_prompts(
    prompts: PathLike, folder: PathLike, *, encoding: str = "utf-8", overwrite: bool = False
) -> tuple[Prompt, ...]:
    """The lines of a file, or of the list named "english", with their places in `folder`.

    Refuses a folder in which saving a take would replace a recording of anything else, unless `overwrite`.
    """
    if prompts == ENGLISH and not Path(prompts).is_file():
        prompts, encoding = Path(__file__).with_name("prompts-english.txt"), "utf-8"
    texts = [text for line in read_text(prompts, encoding).splitlines() if (text := _tidy(line))]
    if not texts:
        raise InputError(f"{prompts} holds no prompts. Write one sentence on each line.")
    if len(texts) > MAX_PROMPTS:
        raise LimitError(f"{prompts} has {len(texts)} prompts; the limit is {MAX_PROMPTS}. Split it.")
    if Path(folder).is_file():
        raise InputError(f"The output {folder} is a file. Give a folder.")
    paths = [Path(folder, f"{number:04}.wav") for number in range(1, len(texts) + 1)]
    listed = []
    for text, path in zip(texts, paths, strict=True):
        transcript = path.with_suffix(".txt")
        foreign = not _says(transcript, text) if _holds_data(transcript) else _holds_data(path)
        if foreign and not overwrite:
            raise InputError(
                f"{transcript if transcript.exists() else path} belongs to another list of prompts. Record into a new "
                "folder, or pass `overwrite=True`."
            )
        listed.append(Prompt(text, path, _holds_data(path) and not foreign))
    wanted = [
        path for prompt in listed if not prompt.recorded for path in (prompt.path, prompt.path.with_suffix(".txt"))
    ]
    outputs.check(wanted, [prompts], overwrite=True)
    return tuple(listed)


def record_take(device: Device = None) -> Take:
    """Record until the speaker has spoken and then paused, at the microphone's own rate."""
    # Counting distant talk as speech makes sure that no weak syllable is trimmed away.
    detector, endpointer = SpeechDetector(near_only=False), Endpointer(_CLOSING_PAUSE, _LEAST_SPEECH, MAX_TAKE_SECONDS)
    detector.probabilities(np.sin(np.arange(16000)), 16000)  # Compiling would lose the first words.
    blocks, ended = [], list[Interval]()
    with open_microphone(device) as microphone:
        scores = ScoreStream(detector.model, microphone.rate)
        for count, block in enumerate(microphone, 1):
            blocks.append(block)
            ended = endpointer.push(detector.from_scores(scores.push(block)))
            if ended or (count * BLOCK_SECONDS >= _PATIENCE and not endpointer.speaking):
                break
    if not ended:
        silence = "No speech was heard. Check that the microphone is on, and that this program may use it."
        return Take(np.zeros(0, np.float32), microphone.rate, (silence,))
    heard, (start, end) = np.concatenate(blocks), (ended[0].start, ended[0].end)
    samples = heard[round(max(start - _MARGIN, 0) * microphone.rate) : round((end + _MARGIN) * microphone.rate)]
    levels = 10 * np.log10([block.var() + 1e-12 for block in blocks])
    spoken, closing = (
        levels[round(start / BLOCK_SECONDS) : round(end / BLOCK_SECONDS)],
        levels[round(end / BLOCK_SECONDS) :],
    )
    paused = len(closing) * BLOCK_SECONDS >= _CLOSING_PAUSE
    faults = {
        "The sound is clipped. Move back, or turn the microphone down.": (np.abs(samples) >= _CLIPPED).sum() > 2,
        "The sound is very quiet. Move closer, or turn the microphone up.": np.ptp(samples) < 2 * _QUIET_PEAK,
        "The background is noisy. Move closer, or find a quieter place.": (
            paused and np.percentile(spoken, 90) - np.percentile(closing, 20) < _CLEAN_DB
        ),
        "Some sound was lost. Close other busy programs.": microphone.dropouts > 0,
        f"The take was cut off at {MAX_TAKE_SECONDS} s. Use a shorter prompt, or a quieter place.": not paused,
    }
    return Take(samples, microphone.rate, tuple(message for message, found in faults.items() if found))


def save_take(prompt: Prompt, take: Take, *, overwrite: bool = False) -> None:
    """Write the text and then the WAV, so that no recording is ever left without its text.

    An unedited earlier take of the same prompt is replaced; any other file only if `overwrite`.
    """
    if not len(take.samples):
        raise InputError("This take has no speech. Record it again.")
    outputs.check([prompt.path], overwrite=overwrite, origin=partial(audio.wav_origin, comment=""))
    if not _says(transcript := prompt.path.with_suffix(".txt"), prompt.text):
        outputs.write(transcript, prompt.text + "\n", overwrite=overwrite, precious=True)
    audio.write(prompt.path, take.samples, take.rate, overwrite=overwrite)


def _holds_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _says(transcript: Path, text: str) -> bool:
    return transcript.is_file() and _tidy(read_text(transcript)) == text


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
