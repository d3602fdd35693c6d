"""Finding the speech of a recording, whoever speaks it, and cutting it into utterances. Times here are in frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import ndimage

from fewvox.arrays import Floats, true_runs
from fewvox.codebooks.foreground import compressed
from fewvox.codebooks.normalisation import DECIBEL, Normalisation, energies, level_changes
from fewvox.dsp.filterbank import log_mel
from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.detection import SpeechDetector
from fewvox.language.transcription.waveform import samples_of

Frames: TypeAlias = tuple[int, int]
"""A first frame, and the one after the last."""

WINDOW_FRAMES = 1000
"""The detector levels so much at a time, with `_CONTEXT` on each side, so that one loud sound hides little."""
_CONTEXT = 200

# These were chosen on Amharic and Mboshi, clean, in noise and with every second sentence 25 dB down.
# An utterance reaches as far as speech is likely, but must hold some that is sure.
_LIKELY, _SURE, _LEAST_SURE_FRAMES = 0.5, 0.9, 12
_PAUSE_FRAMES = 50
_MARGIN_FRAMES = 20
# Beyond this length an utterance is cut at any pause, since short ones are quicker to draft and to correct.
_USUAL_FRAMES = 1000
_SHORTEST_CUT_FRAMES = 100
# A pause is judged over more than the closure of a stop.
_DIP_FRAMES = 21
# A person's boundary may be this far inside a word.
_SPILL_FRAMES = 8


@dataclass(frozen=True, eq=False)
class Activity:
    """For each frame of a recording, the probability of speech and the log of its power."""

    speech: Floats
    energy: Floats

    @classmethod
    def joined(cls, parts: Sequence["Activity"]) -> "Activity":
        return cls(np.concatenate([part.speech for part in parts]), np.concatenate([part.energy for part in parts]))

    def without(self, spans: Sequence[Frames]) -> "Activity":
        """With no speech in these spans, nor in the ends of words that stick out of them."""
        speech = self.speech.copy()
        for first, stop in spans:
            speech[max(0, first - _SPILL_FRAMES) : stop + _SPILL_FRAMES] = 0
        return Activity(speech, self.energy)

    def utterances(self, first: int, stop: int, longest: int) -> list[Frames]:
        """The utterances in a span, each with its margins and at most `longest` frames long. None overlap."""
        runs: list[Frames] = []
        for start, end in true_runs(self.speech[first:stop] > _LIKELY) + first:
            joins = bool(runs) and start - runs[-1][1] < _PAUSE_FRAMES
            runs.append((runs.pop()[0] if joins else int(start), int(end)))
        spoken = (run for run in runs if (self.speech[slice(*run)] > _SURE).sum() >= _LEAST_SURE_FRAMES)
        padded = ((max(first, start - _MARGIN_FRAMES), min(stop, end + _MARGIN_FRAMES)) for start, end in spoken)
        return [piece for run in padded for piece in self._cut(*run, longest)]

    def with_margins(self, first: int, stop: int) -> Frames:
        """A span that someone has cut closely, with as much of a margin as is free of other speech."""
        before = self.speech[max(0, first - _MARGIN_FRAMES) : first][::-1] < _SURE
        after = self.speech[stop : stop + _MARGIN_FRAMES] < _SURE
        return first - int(before.cumprod().sum()), stop + int(after.cumprod().sum())

    def spoken_in(self, spans: Sequence[Frames]) -> list[bool]:
        """Which of these spans are somebody's utterances, and not pauses.

        One speaker's pause holds the other's speech, so each frame belongs to the shortest span around it.
        """
        sure = self.speech > _SURE
        free, spoken = sure.copy(), [False] * len(spans)
        for index in sorted(range(len(spans)), key=lambda index: spans[index][1] - spans[index][0]):
            first, stop = spans[index]
            inner = slice(first + _SPILL_FRAMES, max(0, stop - _SPILL_FRAMES))
            if free[inner].sum() >= max(_LEAST_SURE_FRAMES, sure[inner].sum() / 4):
                spoken[index] = True
                free[max(0, first - _SPILL_FRAMES) : stop + _SPILL_FRAMES] = False
        return spoken

    def _cut(self, first: int, stop: int, longest: int) -> Iterator[Frames]:
        """Cut at the clearest pause each time. Speech with no pause at all is cut where it is quietest."""
        while stop - first > min(_USUAL_FRAMES, longest):
            edge = min(_SHORTEST_CUT_FRAMES, longest // 4)
            ahead = slice(first, min(stop, first + longest + edge))
            speech = ndimage.uniform_filter1d(self.speech[ahead], _DIP_FRAMES)[edge:-edge]
            loudness = ndimage.uniform_filter1d(np.exp(self.energy[ahead].astype(float)), _DIP_FRAMES)[edge:-edge]
            # Within speech, quiet settles a tie: 20 dB count as a tenth of the probability.
            level = np.log(np.maximum(loudness / (loudness.max() + 1e-30), 1e-4)) / (200 * DECIBEL)
            best = int(np.argmin(np.where(speech > _LIKELY, 1 + speech + level, speech)))
            if speech[best] > _LIKELY and stop - first <= longest:
                break
            yield from self._cut(first, first + edge + best, longest)
            first += edge + best
        yield first, stop


def detect(detector: SpeechDetector, window: tuple[Clip, int]) -> Activity:
    """The activity in `WINDOW_FRAMES` of a clip of samples, from this frame on.

    The detector ignores whatever is much quieter than the loudest talker. So it hears the frames once with each turn
    brought to one level, and once with each syllable, and speech that it finds either way counts.
    """
    clip, first = window
    start, stop = max(0, first - _CONTEXT), min(clip.frames, first + WINDOW_FRAMES + _CONTEXT)
    frames, codebook = log_mel(samples_of(clip.part(start, stop, ()))), detector.model.codebook
    energy, own = energies(frames), slice(first - start, first - start + WINDOW_FRAMES)
    views = frames - level_changes(energy)[:, None], compressed(frames)
    speech = np.maximum(*(detector.from_scores(codebook.scorer(Normalisation()).run([view])) for view in views))
    return Activity(speech[own].astype(np.float32), energy[own])
