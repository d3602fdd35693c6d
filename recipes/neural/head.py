"""Training the head of `large` on encoded clips."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from fewvox.language.acoustic.clips import Clip
from recipes.neural.crops import Crops, speech_share, stacked
from recipes.neural.fitting import Batch, fit
from recipes.neural.modules import Trunk
from recipes.neural.targets import CLASSES, Targets

_CROPS, _STEPS = 96, 32


def new_head(inputs: int) -> Trunk:
    torch.manual_seed(0)
    return Trunk(inputs, 256, ((1, 1), (1, 1)), CLASSES)


def train_head(
    head: Trunk,
    clips: Sequence[Clip],
    encoded: Sequence[np.ndarray],
    targets: Sequence[Targets],
    steps: int,
    checkpoint: Path,
) -> Iterator[str]:
    # An odd last frame is dropped, so that every step has two.
    lengths = [clip.frames // 2 for clip in clips]
    targets = [Targets(t.classes[: 2 * n], t.probabilities[: 2 * n]) for t, n in zip(targets, lengths, strict=True)]
    inputs = torch.empty(sum(lengths), encoded[0].shape[1], dtype=torch.bfloat16)
    for rows, part in zip(inputs.split(lengths), encoded, strict=True):
        rows.copy_(torch.from_numpy(np.array(part[: len(rows)])))
    classes, probabilities = (part.view(len(inputs), 2, -1) for part in stacked(targets))
    crops = Crops(lengths, [clip.weight for clip in clips], [speech_share(target)[::2] for target in targets])

    def batch(_: int) -> Batch:
        _, rows, inside = crops.draw(torch.ones(_CROPS, _STEPS))
        rows = rows.long()
        # Dropping and shifting whole channels of a crop stands in for other voices and microphones.
        kept = (torch.rand(_CROPS, 1, inputs.shape[1]) > 0.25) / 0.75
        shift = 0.15 * torch.randn(_CROPS, 1, inputs.shape[1])
        wanted = probabilities[rows].float() * inside[..., None, None]
        changed = torch.addcmul(shift.bfloat16(), inputs[rows], kept.bfloat16())
        return changed, classes[rows].flatten(1, 2).long(), wanted.flatten(1, 2)

    return fit(head, batch, steps, checkpoint, rate=2e-3, decay=0.1)
