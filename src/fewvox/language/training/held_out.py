"""Speech that adaptation does not see, and a score on it that follows recognition better than likelihood does."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewvox.arrays import Bools, Floats, Ints
from fewvox.hmm.scores import SPECIAL, Scores
from fewvox.language.acoustic.baum_welch import occupy
from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.model import SpeechModel

_SHARE = 0.2
_MOST_FRAMES = 60_000
LEAST_CLIPS = 4


def split(clips: Sequence[Clip]) -> tuple[list[Clip], list[Clip]]:
    """The clips to learn from, and about a fifth to hold out: whole speakers where that can be done."""
    frames = Counter[str]()
    for clip in clips:
        frames[clip.utterance.speaker] += clip.frames
    wanted, chosen, held = min(_SHARE * frames.total(), _MOST_FRAMES), set(), 0
    # The speakers who said least go first, since many voices say more of the next one than a single voice does.
    for speaker, count in reversed(frames.most_common()[1:]):
        if held < wanted and held + count <= max(2 * wanted, 0.4 * frames.total()):
            chosen.add(speaker)
            held += count
    step = round(frames.total() / wanted)
    by_speaker = held >= wanted / 2
    out = [clip.utterance.speaker in chosen if by_speaker else index % step == 1 for index, clip in enumerate(clips)]
    return [c for c, o in zip(clips, out, strict=True) if not o], [c for c, o in zip(clips, out, strict=True) if o]


def likeliest_units(acoustic: AcousticModel, clip: Clip) -> Ints:
    """The unit that most likely produced each frame."""
    evidence = occupy(acoustic, clip)
    return evidence.occupancy.likeliest(evidence.keys, clip.frames)


def average_state(model: SpeechModel, states: Ints) -> Floats:
    """The mean weights over frames in these states."""
    shares = np.bincount(states, minlength=len(model.occupancy)) / len(states)
    return np.asarray(shares @ model.states.weights, np.float32)


@dataclass(frozen=True, eq=False)
class HeldOut:
    features: Bools
    units: Ints
    """For every frame of the held-out clips."""

    def score(self, model: SpeechModel, heard: Scores) -> float:
        """How much better a frame of speech is explained by its own state than by the average one, in nats."""
        states = model.tree.states(self.units, self.features)
        own = (model.states.weights[states[:, None, None], heard.prototypes] * heard.values).sum(2)
        general = (average_state(model, states)[heard.prototypes] * heard.values).sum(2)
        return float(np.log(own / general).sum(1) @ (states >= SPECIAL) / max((states >= SPECIAL).sum(), 1))
