"""Train `large`, a head on Whisper small's encoder. It needs `classic`, and then `recipes.calibrate`.

    python -m recipes.large [WORK]

Encoded clips (4 GB) and checkpoints are kept in the folder WORK, so an interrupted run goes on from there.
"""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fewvox.codebooks.large import LargeCodebook
from fewvox.codebooks.normalisation import Normalisation
from fewvox.files import replacing
from fewvox.language.acoustic.clips import Clip, batches, minutes
from fewvox.language.acoustic.model import BUILT_IN_FOLDER
from fewvox.parallel import workers
from fewvox.workspace import scratch_folder
from recipes import sources
from recipes.neural import finishing
from recipes.neural.corpus import labelled
from recipes.neural.encoder import BatchEncoder
from recipes.neural.head import new_head, train_head

# Of layers 6, 8 and 10, each tried alone on the tuning sets, 8 was best.
LAYERS = (6, 8)
STEPS = 1400


@dataclass(frozen=True, eq=False, repr=False)
class Encoded(LargeCodebook):
    """Looks up what `encode` kept, in the folder that stands for the encoder's."""

    file_hop = 3000

    def steps(self, frames: np.ndarray, normalisation: Normalisation) -> np.ndarray:
        return np.load(encoded_path(self.folder, frames)).astype(np.float32)


def encoded_path(work: Path, frames: np.ndarray) -> Path:
    return work / "encoded" / f"{hashlib.sha1(frames.tobytes()).hexdigest()}.npy"


def encode(clips: Sequence[Clip], work: Path) -> list[Clip]:
    """Encode the clips, but only a third of the English ones, and return those chosen."""
    english = sorted((c for c in clips if sources.language_of(c) == "en"), key=lambda clip: clip.utterance.audio)
    chosen, encoder = [c for c in clips if sources.language_of(c) != "en"] + english[::3], BatchEncoder()
    for batch in batches(chosen, 2500):
        if missing := [frames for frames in map(Clip.features, batch) if not encoded_path(work, frames).exists()]:
            levelled = [Normalisation().updated(frames).levelled(frames) for frames in missing]
            for frames, encoded in zip(missing, encoder.encode(levelled, LAYERS), strict=True):
                with replacing(encoded_path(work, frames)) as draft, draft.open("wb") as file:
                    np.save(file, encoded.numpy())
    return chosen


def main(work: Path) -> None:
    with scratch_folder() as folder:
        with workers() as executor:
            corpus = labelled(work, folder, executor)
        clips = [clip for clip in encode(corpus.clips, work) if clip.utterance.name in corpus.targets]
        clips = sources.balanced(clips, sources.LANGUAGE_POWER)
        targets = [corpus.targets[clip.utterance.name] for clip in clips]
        encoded = [np.load(encoded_path(work, clip.features())) for clip in clips]
        head = new_head(encoded[0].shape[1])
        for line in train_head(head, clips, encoded, targets, STEPS, work / "head.checkpoint"):
            print(line, file=sys.stderr)
        priors = finishing.log_priors(targets, clips)
        codebook = Encoded(
            corpus.classes.codebook.prior, head.network(), priors, finishing.FLATTENING, LAYERS, folder=work
        )
        with workers() as executor:
            model = finishing.with_states(corpus.classes, codebook, clips, executor)
    history = (f"large, trained on {minutes(clips) / 60:.1f} hours over Whisper small",)
    replace(model, history=history).save(BUILT_IN_FOLDER / "large.fewvox")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/neural"))
