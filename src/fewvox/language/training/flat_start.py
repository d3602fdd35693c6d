"""Training the paper's model from nothing: Gaussian codebooks, then Baum-Welch with a growing tree."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewvox import progress
from fewvox.codebooks import gaussian
from fewvox.codebooks.normalisation import Normalisation
from fewvox.dsp.filterbank import BANDS
from fewvox.hmm.scores import NOISE, SILENCE, SPECIAL, UNKNOWN, States, normalised
from fewvox.hmm.statistics import Statistics, reestimate, smoothed
from fewvox.hmm.tree import Tree, grow
from fewvox.language.acoustic.baum_welch import Keys, expect, inventory
from fewvox.language.acoustic.clips import Clip, sample
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.acoustic.updates import FLOOR
from fewvox.mixture import fit_mixture

# The four streams are far from independent of each other and of their neighbours in time.
_SCALE = 0.3
# A leaf's weights are pulled toward its parent's by this many frames.
_PARENT_FRAMES = 15.0
_LEAST_VISITS = 25.0
_CODEBOOK_FRAMES = 150_000
# A prototype needs about this many frames, so a small corpus gets a smaller codebook.
_FRAMES_A_PROTOTYPE = 100
_MEAN_PHONE_FRAMES = 8.5


@dataclass(frozen=True)
class Iteration:
    """One pass of Baum-Welch."""

    keys: Keys
    """Unless it is "state", the tree is grown afresh from the pass's statistics."""
    most_frames: float = np.inf
    """Early passes need only a sample of the corpus."""
    move_codebook: bool = False


# Phones first, out of context, so that boundaries settle before demiphones can shift them.
SCHEDULE = (
    *[Iteration("phone", 400_000)] * 6,
    *[Iteration("phone", 400_000, move_codebook=True)] * 2,
    Iteration("phone"),
    Iteration("unit"),
    *[Iteration("state", 1_000_000, move_codebook=True)] * 2,
    Iteration("unit"),
    Iteration("state"),
)


def flat_model(clips: Sequence[Clip], executor: Executor, *, positions: int, seed: int) -> SpeechModel:
    """Codebooks fitted to the clips, under states that are all alike."""
    chosen = sample(clips, 3 * _CODEBOOK_FRAMES)
    heard = Normalisation.pooled(Normalisation().updated(clip.features()) for clip in chosen)
    prior = (heard.total / heard.count if heard.count else np.zeros(BANDS)).astype(np.float32)
    step = -(-sum(clip.frames for clip in chosen) // _CODEBOOK_FRAMES)
    parts = []
    for clip in chosen:
        frames = clip.features()
        parts.append([part[::step] for part in gaussian.streams(frames, clip.normalisation.updated(frames), prior)])
    data = [np.concatenate(stream) for stream in zip(*parts, strict=True)]
    sizes = [min(size, max(len(data[0]) // _FRAMES_A_PROTOTYPE, 16)) for size in gaussian.SIZES]
    fitted = executor.map(partial(fit_mixture, covariance="diagonal", seed=seed, steps=8), data, sizes)
    codebook = gaussian.GaussianCodebook(prior, tuple(progress.track(fitted, "Fitting codebooks", len(data))))
    tree = Tree.stump(positions)
    weights = np.tile(np.concatenate([mixture.weights for mixture in codebook.mixtures]), (len(tree.leaves), 1))
    stay = np.full(len(tree.leaves), max(0.2, 1 - 2 * positions / _MEAN_PHONE_FRAMES))
    stay[:SPECIAL] = 0.85
    return SpeechModel(codebook, tree, States(weights.astype(np.float32), stay, _SCALE), np.zeros(len(stay)))


def iterate(
    model: SpeechModel, clips: Sequence[Clip], executor: Executor, steps: Sequence[Iteration], *, leaves: int
) -> Iterator[SpeechModel]:
    """The model after each step."""
    phones = inventory(clips)
    model = model.knowing(phones)
    for number, step in enumerate(steps):
        acoustic, stage = AcousticModel(model, phones), f"Training, {len(steps) - number} passes to go"
        result = expect(acoustic, sample(clips, step.most_frames), executor, stage, step.keys, step.move_codebook)
        tree, statistics = model.tree, result.statistics
        if step.keys != "state":
            stump = Tree.stump(tree.positions)
            tree = grow(stump, statistics, acoustic.features, leaves=leaves, least_visits=_LEAST_VISITS)
            statistics = statistics.pooled(tree.states(statistics.keys, acoustic.features), len(tree.leaves))
        model = with_states(model, tree, statistics)
        if step.move_codebook:
            for clip in clips:
                clip.forget(model.codebook)
            model = replace(model, codebook=model.codebook.reestimated(result.moments))
        yield model


def with_states(model: SpeechModel, tree: Tree, statistics: Statistics) -> SpeechModel:
    """The model with this tree, and states estimated from statistics that have a row for each of its leaves."""
    sizes = model.codebook.sizes
    counts, frames, stays = (np.zeros((len(tree.question), *part.shape[1:])) for part in statistics.parts())
    counts[tree.leaves], frames[tree.leaves], stays[tree.leaves] = statistics.parts()
    for node in np.flatnonzero(tree.question >= 0)[::-1]:
        for sums in counts, frames, stays:
            sums[node] = sums[tree.child[node]] + sums[tree.child[node] + 1]
    # Each node is pulled toward its parent, and the roots toward all speech.
    speech = normalised(statistics.counts[SPECIAL:].sum(0), sizes)
    prior = np.tile(speech, (len(counts), 1))
    for node in np.flatnonzero(tree.question >= 0):
        prior[tree.child[node] : tree.child[node] + 2] = normalised(
            smoothed(counts[node], prior[node], _PARENT_FRAMES), sizes
        )
    stay = ((stays + 1) / (frames + 2))[np.where(tree.parent < 0, np.arange(len(frames)), tree.parent)]
    old = States(normalised(prior[tree.leaves], sizes, FLOOR), stay[tree.leaves], model.states.scale)
    states = reestimate(statistics, old, sizes, floor=FLOOR, prior_frames=_PARENT_FRAMES)
    # Unknown speech may be any speech, and noise that or a pause. Neither is learned, since neither is one sound.
    states.weights[UNKNOWN] = normalised(speech, sizes, FLOOR)
    states.weights[NOISE] = (states.weights[UNKNOWN] + states.weights[SILENCE]) / 2
    states.stay[[UNKNOWN, NOISE]] = 0.9
    return replace(model, tree=tree, states=states, occupancy=statistics.frames).rounded()
