"""Trained mappings from described frames to the target's cepstra."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.dsp.blocks import FRAME_RATE
from fewvox.jit import kernel
from fewvox.mixture import Mixture
from fewvox.regression import JointDensity, mix_regressions
from fewvox.store import Stored
from fewvox.voice.centroids import KEY_WEIGHTS, centroids_of
from fewvox.voice.decoder import Decoder
from fewvox.voice.features import ORDER, OUTPUTS, Spans, input_size, mapping_inputs

MAX_COMPONENTS = 256
_MAX_EXEMPLARS = 2048
_NEAREST_CENTROIDS = 3  # From 2 to 4, distortion hardly changes.
_NEAREST_FRAMES = 20
_MAX_SPANS, _MAX_CONTEXT_FRAMES = 16, FRAME_RATE
_SANE = (-1e15, 1e15)  # Wide, since a method with no prior may fit huge coefficients.


@dataclass(frozen=True, eq=False)
class Gate:
    """A Gaussian mixture over a projection of the inputs."""

    projection: Floats
    """(inputs, the mixture's size)"""
    mixture: Mixture
    temperature: float

    def posteriors(self, inputs: Floats) -> Floats:
        return self.mixture.posteriors(inputs @ self.projection, temperature=self.temperature)


@dataclass(frozen=True, eq=False)
class FrameMapping:
    """A mixture of regressions, then restored variance and detail from the target's typical spectra.

    All of it works on cepstra less the speaker's mean. The paper's methods have no stretch and no exemplars.
    """

    spans: Spans
    centre: Floats
    """The mean input."""
    gate: Gate
    coefficients: Floats
    """(components, OUTPUTS, inputs + 1)"""
    stretch: Floats
    """(OUTPUTS, OUTPUTS), applied on the right."""
    exemplars: Floats
    """Centroids of the target's frames: (count, OUTPUTS)."""
    exemplar_share: Floats
    """How much of each output comes from the nearest exemplars: (OUTPUTS,)."""
    real_frames: bool = False
    """The exemplars are the frames themselves, in order, as in a file of format 1. They are never saved so again."""

    @property
    def behind(self) -> int:
        return max([0, *(-first for first, _ in self.spans)])

    @property
    def ahead(self) -> int:
        return max([0, *(last for _, last in self.spans)])

    def predict(self, described: Floats, rows: Ints, tile_rows: int) -> Floats:
        """(rows, OUTPUTS). The work is done in tiles of one shape, so that rounding never depends on `len(rows)`."""
        inputs = np.zeros((-(-len(rows) // tile_rows) * tile_rows, len(self.centre)), np.float32)
        inputs[: len(rows)] = mapping_inputs(described, rows, self.spans) - self.centre
        outputs = np.empty((len(inputs), OUTPUTS), np.float32)
        for start in range(0, len(rows), tile_rows):
            tile, result = inputs[start : start + tile_rows], outputs[start : start + tile_rows]
            result[:] = mix_regressions(self.coefficients, tile, self.gate.posteriors(tile)) @ self.stretch
            if len(self.exemplars):
                keys, lengths = self._keys
                products = result[:, :ORDER] @ keys
                count = min(_NEAREST_FRAMES if self.real_frames else _NEAREST_CENTROIDS, len(self.exemplars))
                _blend(products[: len(rows) - start], lengths, self.exemplars, count, self.exemplar_share, result)
        return outputs[: len(rows)]

    @cached_property
    def _keys(self) -> tuple[Floats, Floats]:
        keys = self.exemplars[:, :ORDER] * KEY_WEIGHTS
        return np.ascontiguousarray(keys.T), (keys * self.exemplars[:, :ORDER]).sum(1) / 2

    def to_stored(self, prefix: str) -> tuple[dict[str, Any], dict[str, Floats]]:
        if self.real_frames:
            return replace(self, exemplars=centroids_of(self.exemplars), real_frames=False).to_stored(prefix)
        names = "centre", "coefficients", "stretch", "exemplars", "exemplar_share"
        arrays = {f"{prefix}.{name}": getattr(self, name) for name in names}
        arrays |= {f"{prefix}.projection": self.gate.projection, **self.gate.mixture.to_arrays(f"{prefix}.gate")}
        return {"spans": self.spans, "temperature": self.gate.temperature, "centroids": True}, arrays

    @classmethod
    def from_stored(cls, stored: Stored, prefix: str) -> Self:
        def array(name: str, *shape: int | None) -> Floats:
            return stored.array(f"{prefix}.{name}", shape, np.float32, _SANE)

        settings = stored.settings[prefix]
        spans = tuple((int(first), int(last)) for first, last in settings["spans"])
        if len(spans) > _MAX_SPANS or not all(-_MAX_CONTEXT_FRAMES <= a <= b <= _MAX_CONTEXT_FRAMES for a, b in spans):
            raise ValueError("the context is out of range")
        size = input_size(spans)
        projection, exemplars = array("projection", size, None), array("exemplars", None, OUTPUTS)
        tied = len(stored.arrays[f"{prefix}.gate.covariances"]) == 1
        mixture = Mixture.from_stored(stored, f"{prefix}.gate", "tied" if tied else "full", projection.shape[1])
        gate = Gate(projection, mixture, float(settings["temperature"]))
        if len(mixture.weights) > MAX_COMPONENTS or projection.shape[1] > size or not 0.01 <= gate.temperature <= 100:
            raise ValueError("the gate is out of range")
        if len(exemplars) > _MAX_EXEMPLARS:
            raise ValueError("the number of exemplars is out of range")
        coefficients = array("coefficients", len(mixture.weights), OUTPUTS, size + 1)
        stretch, share = array("stretch", OUTPUTS, OUTPUTS), array("exemplar_share", OUTPUTS)
        real_frames = len(exemplars) > 0 and not settings.get("centroids")
        return cls(spans, array("centre", size), gate, coefficients, stretch, exemplars, share, real_frames)


@dataclass(frozen=True, eq=False)
class TrajectoryMapping:
    """The joint-density baseline on c1..c24. Its variance is restored about the target's mean, not the utterance's."""

    density: JointDensity
    # A frame's pull on the trajectory has died away within this many frames, so a file can be solved in pieces.
    behind: ClassVar[int] = FRAME_RATE // 2
    ahead: ClassVar[int] = FRAME_RATE // 2

    def predict(self, described: Floats, rows: Ints, tile_rows: int) -> Floats:
        trajectory = self.density.convert(described[:, :ORDER], restore=False)[rows]
        ratios = self.density.variance / np.maximum(self.density.converted_variance, 1e-12)
        return np.pad(trajectory * np.sqrt(ratios), ((0, 0), (0, OUTPUTS - ORDER))).astype(np.float32)

    def to_stored(self, prefix: str) -> tuple[dict[str, Any], dict[str, Floats]]:
        return {}, self.density.to_arrays(prefix)

    @classmethod
    def from_stored(cls, stored: Stored, prefix: str) -> Self:
        density = JointDensity.from_stored(stored, prefix, ORDER, ORDER)
        if len(density.mixture.weights) > MAX_COMPONENTS:
            raise ValueError("the mixture has too many components")
        return cls(density)


AnyMapping: TypeAlias = FrameMapping | TrajectoryMapping | Decoder


@kernel
def _blend(
    products: Floats, half_lengths: Floats, exemplars: Floats, count: int, shares: Floats, outputs: Floats
) -> None:
    """Move each output toward the mean of its `count` nearest exemplars, given its inner product with each of them."""
    distances, nearest = np.zeros(count, np.float32), np.zeros(count, np.int64)
    for t in range(len(products)):
        row = products[t]
        # The last frame's neighbours are probably near, and the farthest of them rules out nearly all the rest.
        bound = np.float32(-np.inf if t else np.inf)
        for k in range(count):
            bound = max(bound, half_lengths[nearest[k]] - row[nearest[k]])
            distances[k] = np.inf
        for e in range(len(row)):
            distance = half_lengths[e] - row[e]
            if distance <= bound and distance < distances[-1]:
                k = count - 1
                while k and distances[k - 1] > distance:
                    distances[k], nearest[k] = distances[k - 1], nearest[k - 1]
                    k -= 1
                distances[k], nearest[k] = distance, e
        for d in range(outputs.shape[1]):
            total = np.float32(0)
            for k in range(count):
                total += exemplars[nearest[k], d]
            outputs[t, d] += shares[d] * (total / count - outputs[t, d])
