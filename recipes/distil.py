"""Train `compact` further with `large` as its teacher, and give it a branch for English. Then run `recipes.calibrate`.

    python -m recipes.distil TEACHER [WORK]

It goes on from the files that `recipes.compact` and `recipes.large` wrote. TEACHER and WORK are as they were for those.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from fewvox.hmm.scores import SPECIAL, States
from fewvox.language.acoustic.model import BUILT_IN_FOLDER, SpeechModel
from recipes.neural import english, labelling
from recipes.neural.fitting import cross_entropy, fit, forward
from recipes.neural.modules import Compact, exported
from recipes.neural.relabelling import relabelled
from recipes.neural.student import Batches
from recipes.neural.targets import CLASSES, SHARED_LABELS

STEPS = 6000
# English is then about a third of the speech.
_ENGLISH_WEIGHT = 4
_SHARED, _OWN = slice(SHARED_LABELS), slice(SHARED_LABELS, None)


def english_labels(classes: torch.Tensor, targets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The crops that the branch learns from, and their labels: English, and a third of those with no speech."""
    is_english = targets[..., _OWN].sum((1, 2)) > 0
    is_empty = (classes < SPECIAL).all(2).all(1) & (torch.rand(len(classes)) < 1 / 3)
    crops = torch.nonzero(is_english | is_empty)[:, 0]
    classes, targets = classes[crops], targets[crops]
    # A pause that a crop was padded with has one label, in the first column.
    pauses = (targets[..., 0] == 1) & (classes[..., 0] < SPECIAL)
    own_classes, own_targets = classes[..., _OWN].clone(), targets[..., _OWN].clone()
    own_classes[..., 0][pauses], own_targets[..., 0][pauses] = classes[..., 0][pauses], 1
    return crops, own_classes, own_targets


def main(teacher: SpeechModel, work: Path) -> None:
    first, examples = SpeechModel.load("compact"), labelling.examples(teacher, work / "examples.pickle")
    own = english.labelled(first, examples, work / "english.pickle")
    examples = english.with_labels(relabelled(examples, SpeechModel.load("large").codebook, work / "taught"), own)
    torch.manual_seed(0)
    student, batches = Compact(CLASSES), Batches(examples, first.codebook.prior, _ENGLISH_WEIGHT)
    student.start_from(first.codebook)
    branch = student.trunk.branch(torch.from_numpy(own.likeness).float())

    def backward(step: int) -> float:
        inputs, classes, targets = batches(step)
        hidden = forward(student.beginning, inputs)
        logits = [forward(student.trunk.ending, hidden)]
        losses = [cross_entropy(logits[0], classes[..., _SHARED], targets[..., _SHARED])]
        crops, *labels = english_labels(classes, targets)
        if len(crops):
            logits.append(forward(branch.ending, hidden[crops]))
            losses.append(cross_entropy(logits[1], *labels))
        torch.autograd.backward(logits, [gradient for _, gradient in losses])
        return sum(loss for loss, _ in losses)

    both = nn.ModuleList([student, branch])
    for line in fit(both, backward, STEPS, work / "distil.checkpoint", rate=1.5e-3, decay=0.05):
        print(line, file=sys.stderr)
    priors, own_priors = batches.log_priors(_SHARED, CLASSES), batches.log_priors(_OWN, english.CLASSES)
    codebook = replace(first.codebook, network=student.trunk.network(), log_priors=priors, stem=exported(student.stem))
    history = (f"{first.history[0]}, and taught by large",)
    model = replace(first, codebook=codebook, history=history, calibration=None)
    stay = np.append(model.states.stay[:SPECIAL], (own.likeness @ model.states.stay)[SPECIAL:])
    in_english = replace(
        model,
        codebook=replace(codebook, network=branch.network(), log_priors=own_priors),
        tree=own.tree,
        states=States(english.state_weights(own_priors), stay, model.states.scale),
        occupancy=np.exp(np.minimum(own_priors, 0)) * sum(len(labels.classes) for labels in own.targets.values()),
        history=(*history, f"its branch for {english.LANGUAGE}"),
    )
    replace(model, branches={english.LANGUAGE: in_english}).save(BUILT_IN_FOLDER / "compact.fewvox")


if __name__ == "__main__":
    main(SpeechModel.load(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else "build/neural"))
