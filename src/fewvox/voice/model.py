"""A trained voice, and its file."""

from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from fewvox import audio, store
from fewvox.arrays import Floats
from fewvox.dsp.blocks import FRAME_RATE
from fewvox.files import PathLike
from fewvox.parallel import one_blas_thread
from fewvox.voice.centroids import LEAST_FRAMES
from fewvox.voice.converter import EDGE_KNOTS, LIVE_AHEAD_FRAMES, Converter, Speakers
from fewvox.voice.features import OUTPUTS
from fewvox.voice.mappings import AnyMapping, FrameMapping, TrajectoryMapping

VoiceMethod: TypeAlias = Literal["auto", "lr", "blr", "mplr", "mplr-d", "bmplr-s", "bmplr-m", "jdgmm"]
VOICE_METHODS: tuple[VoiceMethod, ...] = get_args(VoiceMethod)


@dataclass(frozen=True, eq=False)
class VoiceModel:
    """Turns one speaker's voice into another's. It never changes, so threads can share it."""

    method: VoiceMethod
    speakers: Speakers
    mapping: AnyMapping
    """For files."""
    live_mapping: FrameMapping | None
    """With little look-ahead. `jdgmm` has none."""
    paired: bool
    source_seconds: float
    target_seconds: float

    def __repr__(self) -> str:
        source_hz, target_hz = np.exp(self.speakers.log_pitch[:, 0])
        return f"<VoiceModel: {self.method}, {source_hz:.0f} to {target_hz:.0f} Hz, from {self.target_seconds:.0f} s>"

    @one_blas_thread
    def convert(self, samples: ArrayLike, rate: float, *, pitch: float = 0.0) -> Floats:
        """A whole recording in the target's voice: mono float32 of the same rate and length.

        pitch: semitones to add, after the move to the target's range.
        """
        blocks, rate = [audio.from_array(samples, rate)], audio.whole_rate(rate)
        return np.concatenate(list(Converter(self.speakers, self.mapping, rate, pitch=pitch).run(blocks)))

    def describe(self) -> dict[str, Any]:
        """What `fewvox info` shows."""
        framewise = self.mapping if isinstance(self.mapping, FrameMapping) else None
        frames = len(framewise.exemplars) if framewise and framewise.real_frames else 0
        mixture = self.mapping.gate.mixture if isinstance(self.mapping, FrameMapping) else self.mapping.density.mixture
        source_hz, target_hz = np.exp(self.speakers.log_pitch[:, 0])
        return {
            "kind": "voice",
            "method": self.method,
            "components": len(mixture.weights),
            "paired": self.paired,
            "source_seconds": round(self.source_seconds, 1),
            "target_seconds": round(self.target_seconds, 1),
            "source_pitch_hz": round(source_hz),
            "target_pitch_hz": round(target_hz),
            "live": self.live_mapping is not None,
            "stored_target_frames": frames,
            "user_data": self._user_data(frames, len(mixture.weights)),
        }

    def _user_data(self, frames: int, components: int) -> str:
        if frames:
            return (
                f"{frames} frames of the target's speech, in order, from which THE SENTENCES CAN BE PLAYED BACK, as in "
                "every such file from release 0.1.0. Train it again before you share it"
            )
        held = "both speakers' pitch ranges and averaged spectra, with which the target's voice can be imitated"
        if min(self.source_seconds, self.target_seconds) * FRAME_RATE < LEAST_FRAMES * components:
            return (
                f"{held}; with so many components for so little speech, some are close to single sounds that were said"
            )
        return f"{held}, but no sentences"

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        settings = {name: getattr(self, name) for name in ("method", "paired", "source_seconds", "target_seconds")}
        arrays = dict(vars(self.speakers))
        for use, mapping in ("file", self.mapping), ("live", self.live_mapping):
            if mapping and (use == "file" or mapping is not self.mapping):
                settings[use], more = mapping.to_stored(use)
                arrays |= more
        store.save(path, store.Stored("voice", settings, arrays), overwrite=overwrite)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        with store.opened(path, "voice") as stored:
            settings = stored.settings
            if settings["method"] not in VOICE_METHODS:
                raise ValueError("its method is unknown")
            speakers = Speakers(
                stored.array("log_pitch", (2, 2), np.float64, (1e-3, 8)),
                stored.array("target_mean", (OUTPUTS,), np.float32, (-100, 100)),
                stored.array("target_edge", (EDGE_KNOTS,), np.float32, (-100, 100)),
            )
            mapping: AnyMapping
            if settings["method"] == "jdgmm":
                mapping, live = TrajectoryMapping.from_stored(stored, "file"), None
            else:
                mapping = live = FrameMapping.from_stored(stored, "file")
                if "live" in settings:
                    live = FrameMapping.from_stored(stored, "live")
                if live.ahead > LIVE_AHEAD_FRAMES:
                    raise ValueError("its live mapping looks too far ahead")
            seconds = float(settings["source_seconds"]), float(settings["target_seconds"])
            return cls(settings["method"], speakers, mapping, live, bool(settings["paired"]), *seconds)


def as_model(model: VoiceModel | PathLike) -> VoiceModel:
    return model if isinstance(model, VoiceModel) else VoiceModel.load(model)
