"""Train `compact` to hear in noise what an earlier `compact` hears in clean speech. Then run `recipes.calibrate`.

    python -m recipes.compact TEACHER [WORK]

TEACHER is the earlier model's file, which also gives the classes and the first weights. The labelled speech (2 GB) and
checkpoints are kept in the folder WORK, so an interrupted run goes on from there.
"""

import sys
from pathlib import Path

import torch

from fewvox.language.acoustic.model import SpeechModel
from recipes.neural import labelling
from recipes.neural.fitting import fit
from recipes.neural.modules import Compact
from recipes.neural.student import Batches
from recipes.neural.targets import CLASSES

STEPS = int(sys.argv[3])


def main(teacher: SpeechModel, work: Path) -> None:
    examples = labelling.examples(teacher, work / "examples.pickle")
    torch.manual_seed(0)
    student = Compact(CLASSES)
    student.start_from(teacher.codebook)
    batches = Batches(examples, teacher.codebook.prior)
    for line in fit(student, batches, STEPS, work / "compact.checkpoint", rate=2e-3, decay=0.05):
        print(line, file=sys.stderr)


if __name__ == "__main__":
    main(SpeechModel.load(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else "build/neural"))
