"""How far to believe an alignment: confidences for its phones, and whether its transcript is the right one."""

from dataclasses import dataclass, replace

import numpy as np

from fewvox.arrays import Bools, Floats, Ints
from fewvox.hmm.scores import SILENCE, SPECIAL, Scores
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.viterbi import Segmentation

# A transcript is doubted under this fit, or if some stretch loses more than this many perfect frames would gain.
_LEAST_FIT = -0.15
_MOST_LOSS_FRAMES = 45.0
# On half of the VoxAngeles languages, 1% of audited words fit worse than this, and 99% do once shifted by 0.25 s.
_LEAST_FIXED_FIT = -0.5
_USUAL_PHONE_FRAMES = 8
GAP_COST = 12.0
"""Nats for each stretch of speech that the transcript lacks. It was checked on Slovenian, with words left untyped."""


@dataclass(frozen=True, eq=False)
class TranscriptFit:
    """How much better each segment of an alignment explains its frames than unknown speech or silence would.

    The unit is what the best prototypes gain in a mean frame of this clip's speech, so that noise, which blurs every
    score, and the kind of codebook matter little. A perfect segment gains its number of frames.
    """

    segmentation: Segmentation
    gains: Floats
    unit: float
    """In nats."""
    weakest: float
    """The most nats that a run of segments loses by how it sounds. What any pause costs to enter is not counted."""

    @classmethod
    def of(cls, acoustic: AcousticModel, segmentation: Segmentation, scores: Scores) -> "TranscriptFit":
        speech, pause = acoustic.background.log_outputs(scores).T
        in_pauses = np.add.reduceat(np.minimum(pause - speech, 0), segmentation.edges[:-1])
        pause = pause - scores.pause
        gains = segmentation.scores - np.add.reduceat(np.maximum(speech, pause), segmentation.edges[:-1])
        by_sound = np.where(segmentation.phones == SILENCE, in_pauses, gains * (segmentation.phones >= SPECIAL))
        room = -np.mean(speech[speech > pause] if (speech > pause).any() else speech)
        unit = max(float(room), 1e-3)
        return cls(segmentation, gains / unit, unit, _worst_run(by_sound)[0])

    def stretched(self, frames: Ints) -> "TranscriptFit":
        """With each edge e moved to frames[e]. A gain grows with its segment, and a loss counts only once."""
        old = self.segmentation
        gaps = tuple(gap._replace(start=int(frames[gap.start]), stop=int(frames[gap.stop])) for gap in old.gaps)
        factors = np.diff(frames[old.edges]) / np.diff(old.edges)
        new = replace(old, edges=frames[old.edges], scores=old.scores * factors, gaps=gaps)
        return replace(self, segmentation=new, gains=np.maximum(self.gains, self.gains * factors))

    @property
    def fit(self) -> float:
        """The gain for each frame of speech. Unknown words and noise tags gain nothing."""
        frames = int(self.segmentation.speech().sum()) - self.segmentation.gap_frames
        return float(self.gains[self._judged].sum() / max(frames, 1))

    def nats(self, loud: Bools) -> float:
        """The whole gain, after paying for gaps. It compares alignments of one clip, even by different scores.

        A phone gains by being long only in `loud` frames, so that it gains nothing by taking in amplified noise.
        """
        edges = self.segmentation.edges
        counted = np.maximum(np.add.reduceat(loud, edges[:-1], dtype=int), _USUAL_PHONE_FRAMES)
        gains = np.minimum(
            self.gains, self.gains * counted / np.diff(edges), where=self.gains > 0, out=self.gains.copy()
        )
        return self.unit * float(gains.sum()) - GAP_COST * len(self.segmentation.gaps)

    @property
    def is_misplaced(self) -> bool:
        """Whether boundaries that were given, and not searched for, are too far off to be someone's judgement."""
        return self.fit < _LEAST_FIXED_FIT

    @property
    def _judged(self) -> Floats:
        return np.asarray((self.segmentation.phones >= SPECIAL) | (self.segmentation.phones == SILENCE))

    def confidences(self) -> Floats:
        """For each segment, from 0 to 1. One that does no better than unknown speech gets a half."""
        return np.asarray(0.5 + 0.5 * np.tanh(2 * self.gains / np.diff(self.segmentation.edges)))

    def misfit(self) -> tuple[int, int] | None:
        """The frames in which the transcript seems wrong, if there are any."""
        # With no known word, the fit is only what the pauses cost.
        if self.fit < _LEAST_FIT and (self.segmentation.phones >= SPECIAL).any():
            return 0, int(self.segmentation.edges[-1])
        (loss, first, stop), edges = _worst_run(self.gains * self._judged), self.segmentation.edges
        return (int(edges[first]), int(edges[stop])) if loss > _MOST_LOSS_FRAMES else None


def _worst_run(gains: Floats) -> tuple[float, int, int]:
    """The greatest loss over any run, and that run's first index and its end."""
    totals = np.append(0, np.cumsum(gains))
    stop = int((np.maximum.accumulate(totals) - totals).argmax())
    first = int(totals[: stop + 1].argmax())
    return float(totals[first] - totals[stop]), first, stop
