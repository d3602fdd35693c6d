"""Reading and writing audio. Whatever users bring leaves here as finite, mono float32, at its own level."""

from fewvox.audio.decoders import SUFFIXES, VIDEO_SUFFIXES, AudioInfo
from fewvox.audio.finding import AudioFile, find_audio
from fewvox.audio.reading import blocks, probe, read
from fewvox.audio.samples import Resampler, Stream, from_array, whole_rate
from fewvox.audio.wav import wav_origin, write, writing

__all__ = [
    "SUFFIXES",
    "VIDEO_SUFFIXES",
    "AudioFile",
    "AudioInfo",
    "Resampler",
    "Stream",
    "blocks",
    "find_audio",
    "from_array",
    "probe",
    "read",
    "wav_origin",
    "whole_rate",
    "write",
    "writing",
]
