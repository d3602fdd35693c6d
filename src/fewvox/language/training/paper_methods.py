"""The adaptation methods of Diehl, Moreno and Monte, each one Baum-Welch pass and a way to use its counts."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.errors import InputError
from fewvox.hmm.adaptation import SubSimplices
from fewvox.hmm.convex import mapcr, mlcr
from fewvox.hmm.statistics import Statistics
from fewvox.hmm.tree import grow
from fewvox.language.acoustic.baum_welch import expect
from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.model import MAX_STATES, SpeechModel
from fewvox.language.acoustic.updates import measured_states, with_weights

METHODS = ("pred", "pred-i1", "mllr", "mlcr", "mapcr", "pdts", "mapcr-pdts")


@dataclass(frozen=True)
class PaperSettings:
    """What the slides leave open."""

    class_size: int = 12
    """The fewest source leaves in a regression class."""
    plsa_order: int | None = 10
    """The number of basis vectors of a class. None: its leaves themselves."""
    min_count: float = 15
    """The fewest occurrences that PDTS leaves in a new leaf."""
    trust: float | Literal["frames"] = 1.0
    """MAPCR's w, the weight of the measurement against the prior: a number, or each state's frame count."""

    def __post_init__(self) -> None:
        if min(self.class_size, self.plsa_order or 1, self.min_count) < 1 or (
            self.trust != "frames" and not 0 < self.trust < 1e9
        ):
            raise InputError("The class size, PLSA order and minimum count must be at least 1, and the trust positive.")


def check_method(model: SpeechModel, method: str) -> None:
    if method == "mllr" and not model.codebook.has_means:
        raise InputError("mllr moves the means of Gaussian prototypes, and this model has none. Use `model='classic'`.")


def adapt_by_paper(
    acoustic: AcousticModel, clips: Sequence[Clip], executor: Executor, method: str, settings: PaperSettings
) -> SpeechModel:
    source = acoustic.model
    if method == "pred":
        return source
    result = expect(acoustic, clips, executor, "Adapting", "unit", moments=method == "mllr")
    model = from_statistics(acoustic, result.statistics, method, settings)
    if method == "mllr":
        return replace(model, codebook=source.codebook.transformed(result.moments))
    return model


def from_statistics(acoustic: AcousticModel, units: Statistics, method: str, settings: PaperSettings) -> SpeechModel:
    """The weights and tree that a method makes of a pass's statistics for untied units."""
    source, tree = acoustic.model, acoustic.model.tree
    if method.endswith("pdts"):
        tree = grow(tree, units, acoustic.features, leaves=MAX_STATES, least_visits=settings.min_count)
    statistics = units.pooled(tree.states(units.keys, acoustic.features), len(tree.leaves))
    origins, seen = tree.origins(source.tree), measured_states(statistics)
    if method.startswith(("mlcr", "mapcr")):
        classes = sub_simplices(source, settings.class_size, settings.plsa_order)
        trust = statistics.frames if settings.trust == "frames" else np.full(len(origins), settings.trust)

        def projection(measurement: Floats, basis: Floats, states: Ints) -> Floats:
            return mlcr(measurement, basis) if method == "mlcr" else mapcr(measurement, basis, trust[states])

        weights = classes.project(statistics.counts, origins, seen, projection)
    else:
        weights = statistics.counts[seen]
    return with_weights(source, tree, statistics, seen, weights)


def sub_simplices(source: SpeechModel, class_size: int, order: int | None) -> SubSimplices:
    sizes = source.codebook.sizes
    return SubSimplices(source.tree, source.states.weights, source.occupancy, sizes, class_size=class_size, order=order)
