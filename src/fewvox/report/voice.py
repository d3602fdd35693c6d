"""The report of a voice's training: source, converted and target side by side."""

from dataclasses import asdict
from pathlib import Path

from fewvox.arrays import Floats
from fewvox.dsp.analysis import analyze
from fewvox.dsp.blocks import FRAME_RATE
from fewvox.files import PathLike
from fewvox.report.page import pack_sound, write_page
from fewvox.voice.training import VoiceTrainingResult


def write_voice_report(training: VoiceTrainingResult, path: PathLike, *, overwrite: bool = False) -> Path:
    """Write one self-contained page at `path`. It plays the examples that `train_voice(examples=...)` kept."""
    worst_first = sorted(training.pairs, key=lambda pair: -pair.after)
    data = {
        "method": training.model.method,
        "before": training.distortion_before,
        "after": training.distortion_after,
        "pairs": [asdict(pair) for pair in worst_first],
        "problems": [asdict(outcome) for outcome in training.outcomes if outcome.reason],
        "frameRate": FRAME_RATE,
        "examples": [
            {
                "name": example.name,
                "heldOut": example.held_out,
                "tracks": [
                    _track("Source", example.source, example.rate),
                    _track("Converted", example.converted, example.rate, "Voice converted by fewvox"),
                    _track("Target", example.target, example.rate),
                ],
            }
            for example in training.examples
        ],
    }
    write_page(path, "Voice training report", ["voice.js"], data, overwrite=overwrite)
    return Path(path)


def _track(role: str, samples: Floats, rate: int, comment: str = "") -> dict[str, object]:
    pitch_hz = analyze(samples, rate).pitch_hz.round().astype(int).tolist()
    return {"role": role, "sound": pack_sound(samples, rate, comment=comment), "pitch": pitch_hz}
