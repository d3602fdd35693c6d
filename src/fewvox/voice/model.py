"""A trained voice, and its file."""

import logging
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from fewvox import audio, store
from fewvox.arrays import Floats
from fewvox.dsp.blocks import FRAME_RATE
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.parallel import one_blas_thread
from fewvox.voice.centroids import LEAST_FRAMES
from fewvox.voice.converter import EDGE_KNOTS, LIVE_AHEAD_FRAMES, Converter, Delivery, Speakers
from fewvox.voice.decoder import Decoder
from fewvox.voice.encoder import Encoder
from fewvox.voice.features import OUTPUTS
from fewvox.voice.mappings import AnyMapping, FrameMapping, TrajectoryMapping
from fewvox.voice.speaker_check import TRAITS

VoiceMethod: TypeAlias = Literal["auto", "lr", "blr", "mplr", "mplr-d", "bmplr-s", "bmplr-m", "bmplr-h", "jdgmm"]
VOICE_METHODS: tuple[VoiceMethod, ...] = get_args(VoiceMethod)


@dataclass(frozen=True, eq=False)
class VoiceModel:
    """Turns speech into the target's voice. It never changes, so threads can share it."""

    method: VoiceMethod
    speakers: Speakers
    mapping: AnyMapping
    """For files."""
    live_mapping: FrameMapping | Decoder | None
    """With little look-ahead. `jdgmm` has none."""
    paired: bool
    source_seconds: float
    """0 if only the target was heard."""
    target_seconds: float
    encoder: Encoder | None = None
    """`auto` has one, and its mappings are then one decoder."""

    def __repr__(self) -> str:
        source_hz, target_hz = np.exp(self.speakers.log_pitch[:, 0])
        source = f"{source_hz:.0f}" if self.source_seconds else "anyone"
        return f"<VoiceModel: {self.method}, {source} to {target_hz:.0f} Hz, from {self.target_seconds:.0f} s>"

    def converter(self, rate: int, delivery: Delivery) -> Converter:
        mapping = self.mapping if delivery.mode == "file" else self.live_mapping
        if mapping is None:
            raise InputError(f"A {self.method} model converts files only. Train with another method for live use.")
        return Converter(self.speakers, mapping, self.encoder, rate, delivery)

    @one_blas_thread
    def convert(self, samples: ArrayLike, rate: float, *, pitch: float = 0.0, singing: bool | None = None) -> Floats:
        """A whole recording in the target's voice: mono float32 of the same rate and length.

        pitch: semitones to add, after the move to the target's range.
        singing: whether the recording is sung, and so must keep its key. By default an `auto` model finds out.
        """
        blocks, rate = [audio.from_array(samples, rate)], audio.whole_rate(rate)
        converter = self.converter(rate, Delivery("file", pitch, singing))
        converted = np.concatenate(list(converter.run(blocks)))
        if converter.note:
            logging.getLogger("fewvox").warning("The recording %s", converter.note)
        return converted

    def describe(self) -> dict[str, Any]:
        """What `fewvox info` shows."""
        framewise = self.mapping if isinstance(self.mapping, FrameMapping) else None
        frames = len(framewise.exemplars) if framewise and framewise.real_frames else 0
        components = 0
        if not isinstance(mapping := self.mapping, Decoder):
            components = len((mapping.gate if isinstance(mapping, FrameMapping) else mapping.density).mixture.weights)
        source_hz, target_hz = np.exp(self.speakers.log_pitch[:, 0])
        return {
            "kind": "voice",
            "method": self.method,
            "components": components,
            "paired": self.paired,
            "any_speaker": self.encoder is not None,
            "source_seconds": round(self.source_seconds, 1),
            "target_seconds": round(self.target_seconds, 1),
            "source_pitch_hz": round(source_hz) if self.source_seconds else None,
            "target_pitch_hz": round(target_hz),
            "live": self.live_mapping is not None,
            "stored_target_frames": frames,
            "user_data": self._user_data(frames, components),
        }

    def _user_data(self, frames: int, components: int) -> str:
        if frames:
            return (
                f"{frames} frames of the target's speech, in order, from which THE SENTENCES CAN BE PLAYED BACK, as in "
                "every such file from release 0.1.0. Train it again before you share it"
            )
        if self.encoder:
            return "pitch ranges, mean spectra and a network that imitates the target's voice, but no sentences"
        held = "both speakers' pitch ranges and averaged spectra, with which the target's voice can be imitated"
        if min(self.source_seconds, self.target_seconds) * FRAME_RATE < LEAST_FRAMES * components:
            return (
                f"{held}; with so many components for so little speech, some are close to single sounds that were said"
            )
        return f"{held}, but no sentences"

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        settings = {name: getattr(self, name) for name in ("method", "paired", "source_seconds", "target_seconds")}
        arrays = {name: array for name, array in vars(self.speakers).items() if array is not None}
        arrays |= self.encoder.to_arrays() if self.encoder else {}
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
            source_traits = None
            if "source_traits" in stored.arrays:
                source_traits = stored.array("source_traits", (2, TRAITS), np.float32, (-100, 100))
                if source_traits[1].min() <= 0:
                    raise ValueError("the source's deviations are out of range")
            speakers = Speakers(
                stored.array("log_pitch", (2, 2), np.float64, (1e-3, 8)),
                stored.array("target_mean", (OUTPUTS,), np.float32, (-100, 100)),
                stored.array("target_edge", (EDGE_KNOTS,), np.float32, (-100, 100)),
                source_traits,
            )
            mapping: AnyMapping
            live: FrameMapping | Decoder | None
            method, encoder = settings["method"], None
            if method == "auto" and "file.centre" in stored.arrays:
                method = "bmplr-h"  # What `auto` was in release 0.1.0.
            if method == "auto":
                mapping = live = Decoder.from_stored(stored, "file")
                encoder = Encoder.from_stored(stored)
            elif method == "jdgmm":
                mapping, live = TrajectoryMapping.from_stored(stored, "file"), None
            else:
                mapping = live = FrameMapping.from_stored(stored, "file")
                if "live" in settings:
                    live = FrameMapping.from_stored(stored, "live")
                if live.ahead > LIVE_AHEAD_FRAMES:
                    raise ValueError("its live mapping looks too far ahead")
            source_seconds, target_seconds = float(settings["source_seconds"]), float(settings["target_seconds"])
            return cls(
                method, speakers, mapping, live, bool(settings["paired"]), source_seconds, target_seconds, encoder
            )


def as_model(model: VoiceModel | PathLike) -> VoiceModel:
    return model if isinstance(model, VoiceModel) else VoiceModel.load(model)
