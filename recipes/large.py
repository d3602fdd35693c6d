"""Train `large`, a network on w2v-BERT that learns both the classes of `compact` and each language's letters.

    python -m recipes.large TEACHER [WORK]

TEACHER and WORK are as for `recipes.compact`. The encoded speech takes 3 GB more there.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from fewvox.codebooks.large import STEP_UNIT, LargeCodebook, in_bytes
from fewvox.language.acoustic.model import BUILT_IN_FOLDER, SpeechModel
from recipes.neural import labelling
from recipes.neural.encoded import Encoded, encoded
from recipes.neural.fitting import cross_entropy, fit, forward
from recipes.neural.modules import Trunk
from recipes.neural.products import PRECISION
from recipes.neural.spelling import Spelling
from recipes.neural.targets import CLASSES, SHARED_LABELS, log_priors

LAYERS = (6, 10)
HOURS, STEPS = 4.0, 2600

_WIDTH, _DELAYS = 256, ((1, 1), (2, 2), (4, 4), (2, 2))
_BATCH_STEPS = 3000
# The classes have two labels a step, where there is a letter every fourth.
_LETTER_WEIGHT = 5.0


def _drawn(clips: Sequence[Encoded], step: int) -> Sequence[Encoded]:
    """Clips of about one length, from those that are sorted by it."""
    random, ends = np.random.default_rng(step), np.cumsum([len(clip.steps) for clip in clips])
    middle = int(np.searchsorted(ends, random.integers(ends[-1])))
    near = clips[max(middle - 100, 0) : middle + 100]
    count = min(_BATCH_STEPS // len(clips[middle].steps), len(near))
    return [near[index] for index in random.choice(len(near), count, replace=False)]


def _batch(clips: Sequence[Encoded]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    steps = pad_sequence([torch.from_numpy(clip.steps) for clip in clips], True).to(PRECISION)
    # Dropping whole channels of a clip stands in for other voices and microphones.
    steps *= ((torch.rand(len(clips), 1, steps.shape[2]) > 0.25) * (STEP_UNIT / 0.75)).to(PRECISION)
    steps[functional.max_pool1d((torch.rand(steps.shape[:2]) < 0.04).float(), 3, 1, 1) > 0] = 0
    classes, probabilities = (
        pad_sequence(
            [functional.pad(torch.from_numpy(part), (0, SHARED_LABELS - part.shape[1])) for part in parts], True
        )
        for parts in zip(*((clip.targets.classes, clip.targets.probabilities) for clip in clips), strict=True)
    )
    return steps, classes.long(), probabilities.float()


def main(teacher: SpeechModel, work: Path) -> None:
    clips = encoded(labelling.examples(teacher, work / "examples.pickle"), LAYERS, HOURS, work / "encoded")
    sample = np.concatenate([clip.steps for clip in clips[::20]], dtype=np.float32)
    moments = np.stack([sample.mean(0), sample.std(0)])
    clips = sorted((replace(c, steps=in_bytes(c.steps, moments)) for c in clips), key=lambda clip: len(clip.steps))
    torch.manual_seed(0)
    trunk, spelling = Trunk(moments.shape[1], _WIDTH, _DELAYS, CLASSES), Spelling(clips, _WIDTH)

    def backward(step: int) -> float:
        steps, classes, targets = _batch(drawn := _drawn(clips, step))
        hidden = forward(trunk.hidden, steps)
        loss, gradient = cross_entropy(logits := forward(trunk.top, hidden), classes, targets)
        letters = _LETTER_WEIGHT * spelling.loss(hidden, drawn)
        torch.autograd.backward([logits, letters], [gradient, None])
        return loss + letters.item() / float(targets.sum())

    both = nn.ModuleList([trunk, spelling])
    for line in fit(both, backward, STEPS, work / "large.checkpoint", rate=2e-3, decay=0.1):
        print(line, file=sys.stderr)
    old, priors = teacher.codebook, log_priors([clip.targets for clip in clips], [1.0] * len(clips))
    codebook = LargeCodebook(old.prior, trunk.network(), priors, old.flattening, LAYERS, moments, spelling.vectors())
    history = (f"large, trained on {HOURS:.1f} hours over w2v-BERT",)
    replace(teacher, codebook=codebook, history=history, calibration=None).save(BUILT_IN_FOLDER / "large.fewvox")


if __name__ == "__main__":
    main(SpeechModel.load(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else "build/neural"))
