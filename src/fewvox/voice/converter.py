"""The one converter, for files and live sound alike: analysis, mapping and synthesis, a block at a time."""

import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from fewvox.arrays import Floats
from fewvox.dsp.analysis import PITCH_LAG_FRAMES, Analyzer, Frames
from fewvox.dsp.blocks import FRAME_RATE
from fewvox.dsp.cepstrum import BAND_HZ, COEFFICIENTS, EDGE_HZ, analysis_matrix, cosines, loudness, upper_knots_hz
from fewvox.dsp.synthesis import LEAD_SECONDS, Synthesizer
from fewvox.errors import InputError
from fewvox.parallel import ordered_map
from fewvox.voice.decoder import APERIODICITY_WEIGHT, Decoder
from fewvox.voice.encoder import Encoder, EncoderStream, Mode
from fewvox.voice.features import MEASURED_ORDER, ORDER, OUTPUTS, Encoded, describe_encoded
from fewvox.voice.intonation import Intonation, shifted, spread_ratio
from fewvox.voice.mappings import AnyMapping
from fewvox.voice.speaker_check import SpeakerCheck

LIVE_AHEAD_FRAMES = 1
"""What the vocoder's 24 ms leave of the 30 ms that live conversion takes without an encoder."""
MAX_SEMITONES = 24
EDGE_KNOTS = len(upper_knots_hz(2 * int(BAND_HZ)))

# Long pieces mean few calls, for each of which threads take turns; short ones stay in the processor's cache.
_PIECE_SAMPLES = 2**17
_EDGE_COSINES = cosines(np.array([EDGE_HZ]))[:, 0].astype(np.float32)
# The upper band follows the converted level at the edge by up to 12 dB, so a dull target recording cannot erase it.
_MOST_UPPER_SHIFT = 1.4
# Sound that is surely not speech is turned down by this many nepers, beyond what the encoder has already removed.
_PAUSE_DEPTH, _SURELY_SPEECH = 1.0, 0.1
# A whisper has little below 500 Hz, where a voice's spectrum driven by noise would rumble.
_HERTZ = np.fft.rfftfreq(512, 0.5 / BAND_HZ)
_WHISPER_CEPSTRA = np.log(0.03 + _HERTZ**2 / (_HERTZ**2 + 500**2)) @ analysis_matrix(512, 16000)[:, :COEFFICIENTS]
_ADAPTED = "The model adapted to it, but may sound less like the target."
_NOT_ADAPTED = "This model cannot adapt to it. For any speaker, train one on the target alone."


@dataclass(frozen=True, eq=False)
class Speakers:
    """What conversion needs to know of the two speakers, besides the mapping."""

    log_pitch: Floats
    """[[mean, deviation] of the source, [mean, deviation] of the target], in log hertz.

    A model that had no source has the target's in both rows.
    """
    target_mean: Floats
    """The target's mean c1 and up, which mappings predict departures from."""
    target_edge: Floats
    """How the target's recordings fall away just below 8 kHz: (EDGE_KNOTS,)."""
    source_traits: Floats | None = None
    """The source's `trait_moments`. A model that had no source, or is from release 0.1.0, has none."""

    def map_pitch(self, pitch_hz: Floats, semitones: float) -> Floats:
        """Give the source's log pitch the target's mean and deviation."""
        (source_mean, source_spread), (target_mean, target_spread) = self.log_pitch.tolist()
        departures = (np.log(np.maximum(pitch_hz, 1)) - source_mean) * spread_ratio(target_spread, source_spread)
        return shifted(pitch_hz, departures + target_mean, semitones)


@dataclass(frozen=True)
class Delivery:
    """How a sound is to be converted."""

    mode: Mode = "file"
    semitones: float = 0.0
    singing: bool | None = None
    """None: find out, if the model has an encoder and this is a file."""

    def __post_init__(self) -> None:
        if not abs(self.semitones) <= MAX_SEMITONES:
            raise InputError(f"The pitch shift must be between -{MAX_SEMITONES} and {MAX_SEMITONES} semitones.")


class _VocoderStream:
    """Stands in for the encoder of a model that has none: the vocoder's frames, taken to be clean speech."""

    def __init__(self, rate: int, pitch_lag_frames: int) -> None:
        self._rate, self._analyzer = rate, Analyzer(rate, pitch_lag_frames)
        self.delay_seconds = self._analyzer.delay_seconds

    def push(self, samples: Floats) -> Encoded:
        return self._encoded(self._analyzer.push(samples))

    def coast(self, seconds: float) -> Encoded:
        return self._encoded(self._analyzer.coast(seconds))

    def _encoded(self, frames: Frames) -> Encoded:
        cepstra, ones = frames.cepstra, np.ones(len(frames), np.float32)
        upper = (cepstra * _EDGE_COSINES).sum(1, keepdims=True) + np.column_stack((0 * ones, frames.upper))
        sound = frames.pitch_hz, frames.aperiodicity, loudness(cepstra, self._rate)
        spectra = cepstra[:, 1 : ORDER + 1], cepstra[:, 1 : MEASURED_ORDER + 1]
        return Encoded(*spectra, cepstra[:, :0], *sound, ones, 0 * ones, upper)


class Converter:
    """Mono float32 in and out, on one time axis. Live, no output is held back for longer than `delay_samples`."""

    def __init__(
        self, speakers: Speakers, mapping: AnyMapping, encoder: Encoder | None, rate: int, delivery: Delivery
    ) -> None:
        self._speakers, self._mapping, self._rate, self._semitones = speakers, mapping, rate, delivery.semitones
        live, (source, target) = delivery.mode != "file", speakers.log_pitch
        self._analyzer = (
            EncoderStream(encoder, rate, delivery.mode, exact=live)
            if encoder
            else _VocoderStream(rate, LIVE_AHEAD_FRAMES - mapping.ahead if live else PITCH_LAG_FRAMES)
        )
        self._intonation = None
        if encoder or delivery.singing:
            expected = None if np.array_equal(source, target) else source
            self._intonation = Intonation(target, expected, self._semitones, live=live, singing=delivery.singing)
        self._check = None if speakers.source_traits is None else SpeakerCheck(speakers.source_traits)
        self._synthesizer = Synthesizer(rate)
        self._tile_rows = 4 if live else FRAME_RATE // 2
        self._unpitched = self._waiting = self._analyzer.push(np.zeros(0, np.float32))
        self._described = self._describe(self._waiting)  # of the waiting frames, and of their context before them
        self._samples_in = self._samples_out = 0
        seconds = self._analyzer.delay_seconds + mapping.ahead / FRAME_RATE + LEAD_SECONDS
        self.delay_samples = math.ceil(seconds * rate)

    @property
    def note(self) -> str:
        """What the user should know of the sound so far, if anything."""
        if not (self._check and self._check.mismatched):
            return ""
        remedy = _ADAPTED if isinstance(self._mapping, Decoder) else _NOT_ADAPTED
        return f"does not sound like the model's source speaker, or their microphone and room. {remedy}"

    def push(self, samples: Floats) -> Floats:
        return self._convert(self._analyze(samples))

    def finish(self) -> Floats:
        """The rest, up to the input's length."""
        owed = self._samples_in - self._samples_out
        return self._convert(self._analyzer.coast((self._mapping.ahead + 3) / FRAME_RATE), last=True)[:owed]

    def run(self, blocks: Iterable[Floats], *, two_threads: bool = False) -> Iterator[Floats]:
        """Convert a whole signal. A second thread analyses while this one maps and synthesises."""
        pieces = _recut(blocks, _PIECE_SAMPLES)
        with ThreadPoolExecutor(1) as second:
            analysed = ordered_map(second, self._analyze, pieces) if two_threads else map(self._analyze, pieces)
            yield from map(self._convert, analysed)
        yield self.finish()

    def _analyze(self, samples: Floats) -> Encoded:
        self._samples_in += len(samples)
        return self._analyzer.push(samples)

    def _describe(self, frames: Encoded) -> Floats:
        return describe_encoded(frames, self._speakers.log_pitch[1])

    def _pitched(self, new: Encoded, last: bool) -> Encoded:
        """The frames whose converted pitch is now known, with that pitch."""
        if self._intonation is None:
            return replace(new, pitch_hz=self._speakers.map_pitch(new.pitch_hz, self._semitones))
        frames, pitch_hz = Encoded.join(self._unpitched, new), self._intonation.push(new.pitch_hz)
        if last:
            pitch_hz = np.concatenate((pitch_hz, self._intonation.finish()))
        self._unpitched = frames[len(pitch_hz) :]
        return replace(frames[: len(pitch_hz)], pitch_hz=pitch_hz)

    def _convert(self, new: Encoded, last: bool = False) -> Floats:
        if not len(new) and not last:
            return np.zeros(0, np.float32)
        if self._check:
            self._check.push(new)
            if last:
                self._check.finish()
        new = self._pitched(new, last)
        frames, described = Encoded.join(self._waiting, new), np.concatenate((self._described, self._describe(new)))
        first, count = len(described) - len(frames), max(0, len(frames) - self._mapping.ahead)
        self._waiting, self._described = frames[count:], described[max(0, first + count - self._mapping.behind) :]
        if not count:
            return np.zeros(0, np.float32)
        frames, rows = frames[:count], np.arange(first, first + count)
        cepstra = (frames.whisper[:, None] * _WHISPER_CEPSTRA).astype(np.float32)
        predicted, aperiodicity = self._mapping.predict(described, rows, self._tile_rows), frames.aperiodicity
        cepstra[:, 1:] += predicted[:, :OUTPUTS] + self._speakers.target_mean
        if isinstance(self._mapping, Decoder):
            aperiodicity = np.clip(predicted[:, OUTPUTS] / APERIODICITY_WEIGHT, 0, 1)
        quieter = _PAUSE_DEPTH * np.maximum(0, 1 - frames.speech / _SURELY_SPEECH)
        cepstra[:, 0] += frames.loudness - quieter - loudness(cepstra, self._rate)
        upper = self._upper(frames.upper - quieter[:, None], cepstra)
        samples = self._synthesizer.push(Frames(frames.pitch_hz, aperiodicity, cepstra, upper))
        self._samples_out += len(samples)
        return samples

    def _upper(self, source: Floats, cepstra: Floats) -> Floats:
        """The band above the cepstra's: the source's own shape, hung from the converted level at the edge."""
        edge, shape = source[:, :1], source[:, 1:] - source[:, :1]
        knots = shape.shape[1]
        if knots <= EDGE_KNOTS:
            return np.broadcast_to(self._speakers.target_edge[:knots], shape.shape)
        shift = (cepstra * _EDGE_COSINES).sum(1, keepdims=True) - edge
        excess = shift - np.clip(shift, -_MOST_UPPER_SHIFT, _MOST_UPPER_SHIFT)
        result: Floats = shape - excess * np.minimum(np.arange(1, knots + 1) / EDGE_KNOTS, 1)
        return result


def _recut(blocks: Iterable[Floats], size: int) -> Iterator[Floats]:
    """The same samples in pieces of one size, which bounds memory and makes files and arrays convert alike."""
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate((held, block))
        while len(held) >= size:
            yield held[:size]
            held = held[size:]
    yield held
