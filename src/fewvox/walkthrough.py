"""The demo: every job from start to end, on the synthetic samples in the package."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fewvox import audio, outputs, store
from fewvox.errors import InputError
from fewvox.files import PathLike, walk
from fewvox.formats.annotations.output import prepare_output
from fewvox.formats.corpora.undrafted import find_undrafted
from fewvox.formats.corpus import read_corpus
from fewvox.formats.drafts.output import DraftFile, check_outputs, draft_path
from fewvox.formats.records import Alignment
from fewvox.formats.results import results_origin
from fewvox.language.alignment.aligner import align
from fewvox.language.recognition.batch import recognize
from fewvox.language.training.adaptation import adapt
from fewvox.language.transcription.batch import transcribe
from fewvox.parallel import Jobs
from fewvox.voice.conversion import conversion_origin, convert_voice
from fewvox.voice.training import train_voice

SAMPLES = Path(__file__).parent / "samples"


@dataclass(frozen=True)
class DemoStep:
    result: str
    command: tuple[str | Path, ...]
    """The arguments of the `fewvox` command that does the same."""


def demo(output: PathLike = "fewvox-demo", *, overwrite: bool = False, jobs: Jobs = None) -> tuple[DemoStep, ...]:
    """Train and apply a voice, then adapt, transcribe, align and recognize, writing everything under `output`.

    overwrite: replace files there that fewvox did not write, or that have been edited since.
    """
    output = Path(output)
    samples, voice, english = output / "samples", output / "voice.fewvox", output / "english.fewvox"
    table, drafts = output / "recognized.tsv", output / "drafts"
    outputs.check([voice, english], overwrite=overwrite, origin=store.model_origin)
    outputs.check([table], overwrite=overwrite, origin=results_origin)
    wavs = [output / "converted" / f"{file.name}.wav" for file in audio.find_audio(SAMPLES / "test/ljspeech")]
    outputs.check(wavs, overwrite=overwrite, origin=conversion_origin)
    prepare_output(read_corpus(SAMPLES / "test"), output / "aligned", overwrite=overwrite)
    undrafted = find_undrafted(SAMPLES / "test").utterances
    check_outputs([DraftFile(u, draft_path(u, drafts, "eaf")) for u in undrafted], (), overwrite=overwrite)
    _copy_samples(samples, overwrite)
    source, target, unheard = samples / "train/ljspeech", samples / "train/john", samples / "test/ljspeech"
    trained = train_voice(source, target, voice, overwrite=overwrite, jobs=jobs)
    converted = convert_voice(trained.model, unheard, output / "converted", overwrite=overwrite, jobs=jobs)
    adapted = adapt(
        samples / "train", english, model="compact", language="en-us", transcribe=True, overwrite=overwrite, jobs=jobs
    )
    drafted = transcribe(samples / "test", drafts, model=adapted.model, overwrite=overwrite, jobs=jobs)
    aligned = align(samples / "test", output / "aligned", model=adapted.model, overwrite=overwrite, jobs=jobs)
    commands, words = samples / "commands", samples / "words.txt"
    heard = recognize(commands, table, model=adapted.model, words=words, overwrite=overwrite, jobs=jobs).results
    right = sum(found.text == said.audio.with_suffix(".txt").read_text("utf-8").strip() for said, found in heard)
    return (
        DemoStep(
            f"Trained a voice on {len(trained.pairs)} sentences. Distortion fell from {trained.distortion_before:.1f} "
            f"to {trained.distortion_after:.1f} dB.",
            ("voice", "train", source, target, "-o", voice),
        ),
        DemoStep(
            f"Converted {len(converted.outcomes)} other sentences to that voice.",
            ("voice", "convert", voice, unheard, "-o", output / "converted"),
        ),
        DemoStep(
            f"Adapted the built-in model on {adapted.minutes:.1f} minutes of speech.",
            ("adapt", samples / "train", "--transcribe", "--model", "compact", "--language", "en-us", "-o", english),
        ),
        DemoStep(
            f"Drafted {len(drafted.files)} other recordings, to correct in ELAN. Good drafts need ten minutes of "
            f"examples.{_example(drafted.drafts)}",
            ("transcribe", samples / "test", "--model", english, "-o", drafts),
        ),
        DemoStep(
            f"Aligned {len(aligned.files)} recordings, to open in Praat.",
            ("align", samples / "test", "--model", english, "-o", output / "aligned"),
        ),
        DemoStep(
            f"Recognized {right} of {len(heard)} commands rightly.",
            ("recognize", commands, "--model", english, "--words", words, "-o", table),
        ),
    )


def _example(drafts: Sequence[Alignment]) -> str:
    """The last recording's draft, beside what is said."""
    if not drafts:
        return ""
    sound = drafts[-1].utterance.audio
    text = " ".join(draft.utterance.text for draft in drafts if draft.utterance.audio == sound)
    return f"\n  Said:  {sound.with_suffix('.txt').read_text('utf-8').strip()}\n  Draft: {text}"


def _copy_samples(folder: Path, overwrite: bool) -> None:
    copies = {folder / path.relative_to(SAMPLES): path.read_bytes() for path in walk(SAMPLES)}
    if any(path not in copies for path in walk(folder)):
        raise InputError(f"{folder} holds files that are not the demo's. Give the demo another folder.")
    missing = {path: data for path, data in copies.items() if not path.is_file() or path.read_bytes() != data}
    outputs.check(missing, overwrite=overwrite)
    for path, data in missing.items():
        outputs.write(path, data, overwrite=overwrite, precious=True)
