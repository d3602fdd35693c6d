"""Moving the pitch of whoever speaks into the target's range, and that of whoever sings by whole octaves.

Speech is taken a phrase at a time. A file waits for the end of each phrase; a live stream uses the phrase so far.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fewvox.arrays import Floats
from fewvox.dsp.blocks import FRAME_RATE

OCTAVE = math.log(2)
_LOWEST_HZ, _HIGHEST_HZ = 30.0, 1600.0

# In frames: a phrase ends at a pause, at any unvoiced frame once it is long, and anywhere once it is too long.
_PAUSE, _LONG_PHRASE, _LONGEST_PHRASE = FRAME_RATE // 4, 3 * FRAME_RATE, 8 * FRAME_RATE
# Deviations of log pitch: within a speaker, and between the means of their long phrases.
_USUAL_SPREAD, _PHRASE_SPREAD = 0.17, 0.07
_SYLLABLE_FRAMES = 30  # Voiced frames that count as one independent pitch.
_SPREAD_PRIOR_FRAMES, _MEMORY_FRAMES, _REMEMBERED_SPEAKERS = 200, 2000, 4
_NEW_SPEAKER_DENSITY = 0.1  # The odds of a new speaker, over the range of log pitch that voices span.

# A note lasts 0.36 s or more, and stays within a band once vibrato is averaged out. Level speech holds shorter ones.
_VIBRATO_FRAMES, _NOTE_FRAMES, _NOTE_BAND = 33, 40, OCTAVE / 72
_SUNG_SHARE, _STILL_SUNG_SHARE = 0.45, 0.15  # of a phrase's voiced frames
_SINGING_ABOVE_SPEECH = OCTAVE / 3
_REST_FRAMES = 3 * FRAME_RATE


def shifted(pitch_hz: Floats, logs: Floats, semitones: float) -> Floats:
    """The pitches whose logs are `logs`, raised by `semitones`, in the frames where `pitch_hz` is voiced."""
    result: Floats = np.clip(np.exp(logs + semitones * OCTAVE / 12), _LOWEST_HZ, _HIGHEST_HZ) * (pitch_hz > 0)
    return result.astype(np.float32)


def spread_ratio(target: float, source: float) -> float:
    return min(max(target / source, 0.5), 2.0)


def held_share(pitch_hz: Floats) -> float:
    """The share of the voiced frames that lie in held notes."""
    if len(pitch_hz) < _VIBRATO_FRAMES + _NOTE_FRAMES:
        return 0.0
    logs = np.log(np.where(pitch_hz > 0, pitch_hz, np.nan))
    smooth = np.convolve(logs, np.full(_VIBRATO_FRAMES, 1 / _VIBRATO_FRAMES), "valid")
    steady = np.ptp(sliding_window_view(smooth, _NOTE_FRAMES), axis=1) < _NOTE_BAND
    held = np.convolve(steady, np.ones(_VIBRATO_FRAMES + _NOTE_FRAMES - 1)) > 0
    return float(held.sum() / max(np.count_nonzero(pitch_hz), 1))


@dataclass(frozen=True)
class Range:
    """The moments of some log pitches."""

    frames: float = 0.0
    total: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, mean: float, spread: float, frames: float) -> "Range":
        return cls(frames, frames * mean, frames * (mean**2 + spread**2))

    def __add__(self, other: "Range") -> "Range":
        return Range(self.frames + other.frames, self.total + other.total, self.squares + other.squares)

    @property
    def mean(self) -> float:
        return self.total / self.frames

    @property
    def spread(self) -> float:
        """Pulled toward that of most speakers."""
        scatter = self.squares - self.total * self.mean + _SPREAD_PRIOR_FRAMES * _USUAL_SPREAD**2
        return math.sqrt(scatter / (self.frames + _SPREAD_PRIOR_FRAMES))

    def density(self, phrase: "Range") -> float:
        """Of the phrase's mean, if this speaker said it."""
        syllables = 1 + phrase.frames / _SYLLABLE_FRAMES, 1 + self.frames / _SYLLABLE_FRAMES
        variance = _PHRASE_SPREAD**2 + self.spread**2 * (1 / syllables[0] + 1 / syllables[1])
        return math.exp(-((phrase.mean - self.mean) ** 2) / (2 * variance)) / math.sqrt(2 * math.pi * variance)

    def faded(self) -> "Range":
        kept = min(1.0, _MEMORY_FRAMES / self.frames)
        return Range(kept * self.frames, kept * self.total, kept * self.squares)


class Intonation:
    """Pitches in, converted pitches out: at once if `live`, and otherwise as each phrase ends.

    target, source: the mean and deviation of log pitch. The source is the speaker who is expected, if any.
    singing: whether the sound is sung. With None, each phrase of a file is judged by its held notes.
    """

    def __init__(
        self, target: Floats, source: Floats | None, semitones: float, *, live: bool, singing: bool | None
    ) -> None:
        self._mean, self._spread = target.tolist()
        self._speakers = [] if source is None else [Range.of(source[0], source[1], _MEMORY_FRAMES / 2)]
        self._semitones, self._live, self._singing = semitones, live, singing
        self._phrase, self._range = list[float](), Range()
        self._unvoiced = self._rest = 0
        self._octaves: int | None = None  # while someone sings

    def push(self, pitch_hz: Floats) -> Floats:
        done: list[Floats] = [pitch_hz[:0]]
        for pitch in pitch_hz.tolist():
            if pitch and not self._phrase:
                self._rest = self._unvoiced
            self._unvoiced = 0 if pitch else self._unvoiced + 1
            if pitch:
                log = math.log(pitch)
                self._range += Range(1, log, log * log)
            if pitch or self._phrase:
                self._phrase.append(pitch)
            if self._live or not self._phrase:
                done.append(self._mapped(np.array([pitch]), bool(self._singing)) if pitch else _UNVOICED)
            longest = _LONGEST_PHRASE if pitch else _LONG_PHRASE
            if self._phrase and (self._unvoiced >= _PAUSE or len(self._phrase) >= longest):
                done.append(self.finish())
        return np.concatenate(done)

    def finish(self) -> Floats:
        """End the phrase, and return those of its pitches that were held back."""
        phrase = np.array(self._phrase, np.float32)
        if not len(phrase):
            return phrase
        sung = bool(self._singing) or (self._singing is None and not self._live and self._is_sung(phrase))
        mapped = phrase[:0] if self._live else self._mapped(phrase, sung)
        if not sung:
            merged = max(self._candidates(), key=lambda candidate: candidate[0])
            others = [speaker for speaker in self._speakers if speaker is not merged[1]]
            self._speakers = [(merged[1] + self._range).faded(), *others][:_REMEMBERED_SPEAKERS]
            self._octaves = None
        self._phrase, self._range = [], Range()
        return mapped

    def _is_sung(self, phrase: Floats) -> bool:
        if self._octaves is None:
            return held_share(phrase) > _SUNG_SHARE
        # A song's quick passages hold few notes, and a short one is no proof that the song has ended.
        return held_share(phrase) > _STILL_SUNG_SHARE or (self._range.frames < FRAME_RATE and self._rest < FRAME_RATE)

    def _candidates(self) -> list[tuple[float, Range]]:
        """Each speaker who may have said the phrase, a new one included, with their odds. The last heard leads."""
        odds = ((speaker.density(self._range) / (1 + age), speaker) for age, speaker in enumerate(self._speakers))
        return [*odds, (_NEW_SPEAKER_DENSITY, Range())]

    def _mapped(self, pitch_hz: Floats, sung: bool) -> Floats:
        logs = np.log(np.maximum(pitch_hz, 1))
        if sung:
            wanted = (self._mean + _SINGING_ABOVE_SPEECH - self._range.mean) / OCTAVE
            if self._octaves is None or (self._rest > _REST_FRAMES and abs(wanted - self._octaves) > 1):
                self._octaves = round(wanted)
            self._rest = 0
            return shifted(pitch_hz, logs + self._octaves * OCTAVE, self._semitones)
        total = mean = spread = 0.0
        for odds, speaker in self._candidates():
            merged = speaker + self._range
            total, mean, spread = total + odds, mean + odds * merged.mean, spread + odds * merged.spread
        ratio = spread_ratio(self._spread, spread / total)
        return shifted(pitch_hz, (logs - mean / total) * ratio + self._mean, self._semitones)


_UNVOICED = np.zeros(1, np.float32)
