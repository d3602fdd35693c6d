"""The voice encoder: a small network that says what was spoken, without the speaker, the room or the noise.

`recipes.voice_encoder` trains it. It is its own speech detector and pitch tracker too, taught by `compact` and by the
vocoder, since a live stream cannot wait for the first and a room misleads the second.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, Self, TypeAlias

import numpy as np

from fewvox import store
from fewvox.arrays import Floats
from fewvox.codebooks.network import Layer, Network, NetworkStream
from fewvox.dsp.blocks import FRAME_RATE, product
from fewvox.jit import kernel
from fewvox.voice.decoder import Decoder
from fewvox.voice.features import MEASURED_ORDER, ORDER, PHONE_AXES, Encoded
from fewvox.voice.front_end import INPUTS, PITCHES_HZ, REACH_SECONDS, FrontEnd, Steps

Mode: TypeAlias = Literal["file", "live", "instant"]
BEHIND = (1, 2, 4, 8, 16, 24, 1)
AHEAD: dict[Mode, tuple[int, ...]] = {"file": (1, 2, 4, 8, 4, 0, 1), "live": (1, 2, 0, 0, 0, 0, 0), "instant": (0,) * 7}
"""How many 10 ms steps back and ahead each block looks. The modes share their weights."""

# What the network gives for each frame. The columns without a name serve its pitch layer.
COLUMNS, CLASSES = 128, 1024
CEPSTRA, PHONE = slice(0, ORDER), slice(32, 80)
GAIN, VOICED, APERIODICITY, SPEECH, WHISPER = range(ORDER, ORDER + 5)
CEPSTRUM_SCALES = (1.2 * np.arange(1, ORDER + 1) ** 0.4).astype(np.float32)

KIND = "voice encoder"
BUILT_IN = Path(__file__).with_name("encoder.fewvox")
_LIVE_STEPS = 3  # Layers multiply so few rows one by one, which makes rounding independent of the cutting of blocks.
_GAINS = -6.0, 0.3  # Nepers. Speech is hardly louder than the sound that it is part of.
_JUMP_COST = 0.25  # nats a quarter tone


@dataclass(frozen=True, eq=False)
class Encoder:
    layers: tuple[Layer, ...]
    """Those of a `Network`, whose output layer scores the pitches."""
    mode_biases: Floats
    """What each mode adds to the input layer's bias."""
    phone_classes: Layer
    """From a step's phone columns to the logits of the classes."""
    phone_axes: Layer
    """From the classes' softened posteriors to their main axes."""

    def softened_posteriors(self, columns: Floats) -> Floats:
        """Each row is the fourth root of the posteriors, scaled to length one, so that the runners-up count too."""
        logits = product(columns, self.phone_classes.weight) + self.phone_classes.bias
        roots = np.exp((logits - logits.max(1, keepdims=True)) / 4)
        return np.asarray(roots / np.sqrt(np.square(roots).sum(1, keepdims=True)))

    def network(self, mode: Mode) -> Network:
        first = replace(self.layers[0], bias=self.layers[0].bias + self.mode_biases[list(AHEAD).index(mode)])
        return Network(tuple(zip(BEHIND, AHEAD[mode], strict=True)), (first, *self.layers[1:]))

    def encode(self, blocks: Iterable[Floats], rate: int, mode: Mode = "file") -> Encoded:
        """A whole recording, with the frames that the vocoder's analysis would give it."""
        stream, parts, count = EncoderStream(self, rate, mode, exact=False), [], 0
        for block in blocks:
            parts += [stream.push(block[start : start + 8 * rate]) for start in range(0, len(block), 8 * rate)]
            count += len(block)
        return Encoded.join(*parts, stream.coast(3 / FRAME_RATE))[: count * FRAME_RATE // rate + 2]

    def to_arrays(self) -> dict[str, Floats]:
        layers = *self.layers, self.phone_classes, self.phone_axes
        arrays = (layer.to_arrays(f"encoder.{index}") for index, layer in enumerate(layers))
        return {"encoder.modes": self.mode_biases} | {name: array for part in arrays for name, array in part.items()}

    @classmethod
    def from_stored(cls, stored: store.Stored) -> Self:
        modes = stored.array("encoder.modes", (len(AHEAD), None), np.float32, (-1e3, 1e3))
        width = modes.shape[1]
        blocks = [(3 * width, width), (width, width)] * len(BEHIND)
        shapes = [(INPUTS, width), *blocks, (width, 2 * COLUMNS), (COLUMNS, len(PITCHES_HZ))]
        shapes += (PHONE.stop - PHONE.start, CLASSES), (CLASSES, PHONE_AXES)
        layers = [Layer.from_stored(stored, f"encoder.{index}", *shape) for index, shape in enumerate(shapes)]
        return cls(tuple(layers[:-2]), modes, *layers[-2:])


@cache
def built_in() -> tuple[Encoder, Decoder]:
    """The encoder that new models embed, and the average speaker's decoder, which is their prior."""
    with store.opened(BUILT_IN, KIND) as stored:
        return Encoder.from_stored(stored), Decoder.from_stored(stored, "decoder")


class EncoderStream:
    """Returns each frame once the samples up to `delay_seconds` past its centre have been pushed.

    exact: give the same bits however the samples are cut, at several times the cost.
    """

    def __init__(self, encoder: Encoder, rate: int, mode: Mode, *, exact: bool) -> None:
        self._ahead_seconds = (1 + 2 * sum(AHEAD[mode])) / FRAME_RATE
        self.delay_seconds = REACH_SECONDS + self._ahead_seconds
        self._front_end, self._network = FrontEnd(rate), NetworkStream(encoder.network(mode))
        self._encoder, self._exact = encoder, exact
        # The front end's cepstra and levels for the frames that the network has yet to give.
        self._held = np.zeros((0, 0), np.float32)
        self._path_costs = np.zeros(len(PITCHES_HZ))

    def push(self, samples: Floats) -> Encoded:
        return self._encode(self._front_end.push(samples))

    def coast(self, seconds: float) -> Encoded:
        """End the signal, and return the frames up to `seconds` past its end."""
        return self._encode(self._front_end.coast(seconds + self._ahead_seconds))

    def _encode(self, steps: Steps) -> Encoded:
        size = _LIVE_STEPS if self._exact else len(steps.inputs) + 1
        parts = [self._network.push(steps.inputs[at : at + size]) for at in range(0, len(steps.inputs), size)]
        found = np.concatenate([np.zeros((0, COLUMNS), np.float32), *parts])
        held = np.column_stack((steps.cepstra, steps.loudness, steps.upper))
        held = np.concatenate((self._held, held)) if len(self._held) else held
        (measured, levels), self._held = np.hsplit(held[: len(found)], [MEASURED_ORDER]), held[len(found) :]
        levels = levels + np.clip(found[:, GAIN, None], *_GAINS)
        voiced, speech, whisper = (0.5 + 0.5 * np.tanh(found[:, column] / 2) for column in (VOICED, SPEECH, WHISPER))
        places = np.zeros(len(found), np.float32)
        pitches, axes = self._encoder.layers[-1], self._encoder.phone_axes
        _follow(product(found, pitches.weight) + pitches.bias, voiced, self._path_costs, places)
        pitch_hz = float(PITCHES_HZ[0]) * np.exp2(places / 24) * (voiced > 0.5)
        aperiodicity = np.where(pitch_hz > 0, np.clip(found[:, APERIODICITY], 0, 1), np.float32(1))
        phones = product(self._encoder.softened_posteriors(found[1::2, PHONE]), axes.weight) + axes.bias
        cepstra, phones = found[:, CEPSTRA] / CEPSTRUM_SCALES, phones.repeat(2, 0)  # A step has one phone.
        return Encoded(cepstra, measured, phones, pitch_hz, aperiodicity, levels[:, 0], speech, whisper, levels[:, 1:])


@kernel
def _follow(logits: Floats, voiced: Floats, costs: Floats, places: Floats) -> None:
    """Where the cheapest path through the pitches' scores ends in each frame, refined to the mean of the scores there.

    costs: of the best path so far to each pitch. They fade in unvoiced frames.
    """
    count = len(costs)
    for t in range(len(logits)):
        row = logits[t]
        for n in range(1, count):
            costs[n] = min(costs[n], costs[n - 1] + _JUMP_COST)
        for n in range(count - 2, -1, -1):
            costs[n] = min(costs[n], costs[n + 1] + _JUMP_COST)
        for n in range(count):
            costs[n] = voiced[t] * costs[n] - row[n]
        best = int(np.argmin(costs))
        costs -= costs[best]
        total = moment = 0.0
        for n in range(max(best - 3, 0), min(best + 4, count)):
            weight = np.exp(min(row[n] - row[best], 30.0))
            total, moment = total + weight, moment + weight * n
        places[t] = moment / total
