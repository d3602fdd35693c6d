"""The classes that English has to itself, and the labels for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fewvox.hmm.scores import NOISE, SILENCE, SPECIAL, UNKNOWN, normalised
from fewvox.hmm.tree import Tree, grow
from fewvox.language.acoustic.baum_welch import expect, inventory
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.model import SpeechModel
from fewvox.workspace import workspace
from recipes import sources
from recipes.neural.caching import cached
from recipes.neural.labelling import Example
from recipes.neural.targets import SHARED_LABELS, Targets, aligned

LANGUAGE, CLASSES = "en-us", 768
_SETS = ("en", "en-children", "en-commands")
_LEAST_VISITS = 40
# The share of each state's weights that is spread evenly.
_FLOOR = 0.03


@dataclass(frozen=True)
class English:
    tree: Tree
    likeness: np.ndarray
    """(CLASSES, shared classes): how the frames of each class were spread over the classes of all languages."""
    targets: dict[int, Targets]
    """By the number of the example."""


def labelled(model: SpeechModel, examples: Sequence[Example], cache: Path) -> English:
    """A tree grown on English alone, and `model`'s alignments in its leaves. Made once, and then read from `cache`."""

    def make() -> English:
        # Only examples that were read well have more labels than a teacher's.
        numbers = {_key(e): n for n, e in enumerate(examples) if e.targets.classes.shape[1] == SHARED_LABELS}
        with workspace() as (executor, folder):
            loaded = sources.load(_SETS, folder, executor)
            found = {numbers.get((c.utterance.speaker, c.utterance.text, c.frames)): c for c in loaded}
            found.pop(None, None)
            clips = [replace(clip, weight=examples[number].weight) for number, clip in found.items()]
            acoustic = AcousticModel(model, inventory(clips))
            units = expect(acoustic, clips, executor, "Counting English", "unit").statistics
            stump = Tree.stump(model.tree.positions)
            tree = grow(stump, units, acoustic.features, leaves=CLASSES, least_visits=_LEAST_VISITS)
            counts = units.pooled(tree.states(units.keys, acoustic.features), CLASSES).counts
            targets = dict(zip(found, aligned(model, tree, clips, executor), strict=True))
        counts[:SPECIAL] = np.eye(SPECIAL, counts.shape[1])
        return English(tree, normalised(counts, counts.shape[1:]), targets)

    return cached(cache, make)


def _key(example: Example) -> tuple[str, str, int]:
    return example.speaker, example.text, len(example.targets.classes)


def with_labels(examples: Sequence[Example], english: English) -> list[Example]:
    """Each English example gets its labels as more columns."""

    def widened(example: Example, own: Targets) -> Example:
        columns = (np.hstack(pair) for pair in zip(vars(example.targets).values(), vars(own).values(), strict=True))
        return replace(example, targets=Targets(*columns))

    return [widened(e, english.targets[n]) if n in english.targets else e for n, e in enumerate(examples)]


def state_weights(log_priors: np.ndarray) -> np.ndarray:
    """A state is its own class. Unknown speech is any class of speech, and noise is that or silence."""
    weights = np.eye(CLASSES)
    weights[UNKNOWN] = normalised(np.exp(log_priors) * (np.arange(CLASSES) >= SPECIAL) * (log_priors < 0), [CLASSES])
    weights[NOISE] = (weights[UNKNOWN] + weights[SILENCE]) / 2
    return normalised(weights, [CLASSES], _FLOOR).astype(np.float32)
