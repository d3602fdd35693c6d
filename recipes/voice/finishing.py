"""From the trained network to the encoder and the average speaker's decoder."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from fewvox.codebooks.network import Layer
from fewvox.voice import decoder, encoder
from fewvox.voice.decoder import APERIODICITY_WEIGHT, Decoder, decoder_inputs
from fewvox.voice.encoder import Encoder
from fewvox.voice.features import ORDER, OUTPUTS, PHONE_AXES, describe_encoded
from recipes.neural.modules import exported
from recipes.voice.labels import Labelled
from recipes.voice.network import Network

_AXIS_SCALE = 4.0
_DECODER_WIDTH, _DECODER_NOISE = 256, 0.4


def finished_encoder(network: Network, inputs: np.ndarray) -> Encoder:
    """inputs: some steps of training speech, on which the phones' main axes are found."""
    classes = exported(network.phones)
    draft = Encoder(tuple(map(exported, network.layers)), network.modes.detach().numpy(), classes, classes)
    found = draft.network("file").embed(inputs.astype(np.float32))[1::2]
    posteriors = draft.softened_posteriors(found[found[:, encoder.SPEECH] > 0, encoder.PHONE])
    axes = np.linalg.eigh(np.cov(posteriors.T))[1][:, : -PHONE_AXES - 1 : -1]
    weight = np.ascontiguousarray(_AXIS_SCALE * axes, np.float16).astype(np.float32)
    return replace(draft, phone_axes=Layer(weight, -posteriors.mean(0) @ weight))


def average_decoder(trained: Encoder, clips: list[Labelled], steps: int) -> Decoder:
    inputs, targets, random = [], [], np.random.default_rng(0)
    for clip in clips:
        frames = trained.encode([clip.samples], 16000, random.choice(["file", "live"]))
        if frames.pitch_hz.any():
            logs, rows = np.log(frames.pitch_hz[frames.pitch_hz > 0]), np.arange(0, len(frames), 3)
            inputs.append(decoder_inputs(describe_encoded(frames, np.array([logs.mean(), 0.17])), rows))
            cepstra = np.pad(clip.neutral[rows], ((0, 0), (0, OUTPUTS - ORDER)))
            targets.append(np.column_stack((cepstra, APERIODICITY_WEIGHT * clip.frames.aperiodicity[rows])))
    sizes = decoder.INPUTS, _DECODER_WIDTH, _DECODER_WIDTH, OUTPUTS + 1
    layers = (
        Layer(random.standard_normal(shape, np.float32) / (3 * shape[0]) ** 0.5, np.zeros(shape[1], np.float32))
        for shape in pairwise(sizes)
    )
    return Decoder(tuple(layers)).adapted(
        np.vstack(inputs), np.vstack(targets, dtype=np.float32), steps, 0, _DECODER_NOISE
    )
