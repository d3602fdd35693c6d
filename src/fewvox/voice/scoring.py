"""Measuring converted speech against the target's own recordings of the same sentences."""

from dataclasses import dataclass

import numpy as np

from fewvox.dsp.cepstrum import DECIBELS
from fewvox.dsp.warping import warp
from fewvox.outcomes import Outcome, tally
from fewvox.parallel import Jobs, ordered_map, workers
from fewvox.voice.features import ORDER
from fewvox.voice.speech import (
    AnalysedSpeech,
    Recordings,
    analyze_pairs,
    list_recordings,
    nothing_usable,
    pair_recordings,
)


@dataclass(frozen=True)
class FileScore:
    name: str
    distortion: float
    """Mel-cepstral distortion of c1..c24 in dB, along the warping path through the spoken frames."""
    pitch_error: float
    """The mean distance in semitones, where both are voiced."""
    voicing_error: float
    """The percentage of the path where only one is voiced."""


@dataclass(frozen=True)
class VoiceScore:
    """The means over `files`."""

    distortion: float
    pitch_error: float
    voicing_error: float
    files: tuple[FileScore, ...]
    outcomes: tuple[Outcome, ...]

    def __repr__(self) -> str:
        return f"<VoiceScore: {self.distortion:.2f} dB, {self.pitch_error:.1f} semitones; {tally(self.outcomes)}>"


def score_voice(
    converted: Recordings, target: Recordings, *, rate: float | None = None, jobs: Jobs = None
) -> VoiceScore:
    """Compare recordings paired by name, or arrays sampled at `rate` and paired by position or key."""
    named, outcomes = pair_recordings(
        list_recordings(converted, rate, "converted"), list_recordings(target, rate, "target")
    )
    with workers(jobs) as executor:
        pairs, failures = analyze_pairs(named, executor)
        files = tuple(ordered_map(executor, _score, pairs))
    outcomes += failures + [Outcome(first.recording.label) for first, _ in pairs]
    if not files:
        raise nothing_usable("There is no pair of recordings to score.", outcomes)
    distortion, pitch, voicing = np.mean([(f.distortion, f.pitch_error, f.voicing_error) for f in files], 0).tolist()
    return VoiceScore(distortion, pitch, voicing, files, tuple(outcomes))


def _score(pair: tuple[AnalysedSpeech, AnalysedSpeech]) -> FileScore:
    path = warp(*(u.described[u.spoken, :ORDER] for u in pair))
    ours, theirs = (u.described[u.spoken[steps], :ORDER] for u, steps in zip(pair, path, strict=True))
    our_hz, their_hz = (u.frames.pitch_hz[u.spoken[steps]] for u, steps in zip(pair, path, strict=True))
    both = (our_hz > 0) & (their_hz > 0)
    return FileScore(
        pair[0].recording.name,
        DECIBELS * float(np.linalg.norm(ours - theirs, axis=1).mean()),
        12 * float(np.abs(np.log2(our_hz[both] / their_hz[both])).sum() / max(both.sum(), 1)),
        100 * float(((our_hz > 0) != (their_hz > 0)).mean()),
    )
