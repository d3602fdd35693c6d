"""Train `compact` to hear in noise what an earlier one hears in clean speech. `recipes.distil` goes on from it.

    python -m recipes.compact TEACHER [WORK]

TEACHER is the earlier model's file, which also gives the classes and the first weights. The labelled speech (2 GB) and
checkpoints are kept in the folder WORK, so an interrupted run goes on from there.
"""

import sys
from dataclasses import replace
from pathlib import Path

import torch

from fewvox.codebooks.compact import CompactCodebook
from fewvox.dsp.filterbank import RATE_HZ
from fewvox.language.acoustic.model import BUILT_IN_FOLDER, SpeechModel
from recipes.neural import labelling
from recipes.neural.fitting import cross_entropy, fit, forward
from recipes.neural.modules import Compact, exported
from recipes.neural.student import Batches
from recipes.neural.targets import CLASSES, SHARED_LABELS

STEPS = 6000


def main(teacher: SpeechModel, work: Path) -> None:
    examples, old = labelling.examples(teacher, work / "examples.pickle"), teacher.codebook
    torch.manual_seed(0)
    student, batches = Compact(CLASSES), Batches(examples, old.prior, english_weight=2)
    student.start_from(old)
    shared = slice(SHARED_LABELS)

    def backward(step: int) -> float:
        inputs, classes, targets = batches(step)
        loss, gradient = cross_entropy(logits := forward(student, inputs), classes[..., shared], targets[..., shared])
        logits.backward(gradient)
        return loss

    for line in fit(student, backward, STEPS, work / "compact.checkpoint", rate=2e-3, decay=0.05):
        print(line, file=sys.stderr)
    network, stem = student.trunk.network(), exported(student.stem)
    codebook = CompactCodebook(old.prior, network, batches.log_priors(shared, CLASSES), old.flattening, stem)
    hours = sum(len(example.samples) for example in examples) / RATE_HZ / 3600
    history = (f"compact, trained on {hours:.1f} hours in noise, talk and rooms",)
    replace(teacher, codebook=codebook, history=history, calibration=None).save(BUILT_IN_FOLDER / "compact.fewvox")


if __name__ == "__main__":
    main(SpeechModel.load(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else "build/neural"))
