"""The first layers of w2v-BERT 2.0 (Seamless Communication 2023; MIT licence), run by ONNX Runtime in 8 bits.

The graphs in `graphs/` were exported from `transformers` without weights. Those come from the publisher's file.
"""

import json
import math
import threading
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import safetensors.numpy

from fewvox.arrays import Floats
from fewvox.codebooks.normalisation import DECIBEL
from fewvox.downloads import HubFile, Part, cache_folder
from fewvox.dsp.filterbank import BANDS
from fewvox.errors import SetupError
from fewvox.files import replacing, writing_to

SOURCE = HubFile("facebook/w2v-bert-2.0", "da985ba0987f70aaeb84a80f2851cfac8c697a7b")
GRAPHS = Path(__file__).parent / "graphs"
WIDTH, LAYERS = 1024, 24

# Weights of 7 bits, since sums of 8-bit products overflow on processors that have only AVX2.
_LARGEST_WEIGHT = 63
# Digital silence is raised to this far under the peak, or it would swamp each band's variance.
_DEPTH = 120 * DECIBEL

_loading = threading.Lock()


def encoder_input(frames: Floats) -> Floats:
    """Frames of the filterbank `KALDI`, with each band standardised, two to a row."""
    bands = np.maximum(frames, frames.max() - _DEPTH)
    bands = (bands - bands.mean(0)) / np.sqrt(bands.var(0) + 1e-2)
    return np.concatenate([bands, bands[-1:][: len(bands) % 2]], dtype=np.float32).reshape(-1, 2 * BANDS)


class Encoder:
    """Each call keeps to the calling thread, and several may run at once."""

    def __init__(self, folder: Path | None, layers: int) -> None:
        self._parts = [_Session(graph, weights) for graph, weights in _weights(folder, layers)]

    def encode(self, inputs: Floats, layers: tuple[int, ...]) -> Floats:
        """The outputs of these layers, counted from 1, side by side. inputs: from `encoder_input`."""
        hidden, outputs = inputs, []
        for layer, part in enumerate(self._parts[: max(layers) + 1]):
            hidden = part(hidden)
            outputs += [hidden] * (layer in layers)
        return np.hstack(outputs)


class _Session:
    def __init__(self, graph: str, weights: dict[str, Any]) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # An arena for each layer would hold its largest working set for good.
        options.intra_op_num_threads, options.enable_cpu_mem_arena, options.enable_mem_pattern = 1, False, False
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), values)
        model = (GRAPHS / f"{graph}.onnx").read_bytes()
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def __call__(self, hidden: Floats) -> Floats:
        output: Floats = self._session.run(None, {"input": hidden[None]})[0][0]
        return output


def load_encoder(folder: Path | None, layers: int) -> Encoder:
    """From `folder`, or else from the cache, downloading what that lacks. Loaded once."""
    with _loading:
        return _load(folder, layers)


_load = cache(Encoder)


def _weights(folder: Path | None, layers: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name of each part's graph, and its weights. The cache keeps them in 8 bits, a file for each part."""
    listed = json.loads((GRAPHS / "parts.json").read_text("utf-8"))
    parts = {Part(*row): "layer" if index else "projection" for index, row in enumerate(listed["ranges"][: layers + 1])}
    if folder and (whole := SOURCE.local(folder)):
        yield from (
            (graph, _converted(SOURCE.read(whole, part), listed[graph], graph)) for part, graph in parts.items()
        )
        return
    paths = {part: cache_folder() / "w2v-bert" / f"{part.sha256[:16]}.safetensors" for part in parts}
    with writing_to(lock := cache_folder() / "w2v-bert" / "lock"), filelock.FileLock(lock):
        sizes = {part: part.stop - part.start for part, path in paths.items() if not path.exists()}
        whole = SOURCE.local(None) if sizes else None
        for part, done in zip(sizes, accumulate(sizes.values(), initial=0), strict=False):
            fetched = paths[part].with_suffix(".part")
            if not whole:
                SOURCE.download(part, fetched, done, sum(sizes.values()))
            data = SOURCE.read(whole, part) if whole else fetched.read_bytes()
            with replacing(paths[part]) as draft:
                draft.write_bytes(safetensors.numpy.save(_converted(data, listed[parts[part]], parts[part])))
            fetched.unlink(missing_ok=True)
    for part, graph in parts.items():
        try:
            yield graph, safetensors.numpy.load_file(paths[part])
        except safetensors.SafetensorError as error:
            raise SetupError(f"{paths[part]} is damaged. Delete it, and it will be fetched again.") from error


def _converted(data: bytes, shapes: dict[str, list[int]], graph: str) -> dict[str, Any]:
    """A part's float32 tensors, with a layer's big matrices rounded to integers and a scale for each output."""
    weights: dict[str, Any] = {}
    ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
    for (name, shape), values in zip(shapes.items(), np.split(np.frombuffer(data, "<f4"), ends[:-1]), strict=True):
        if graph == "layer" and len(values) >= WIDTH**2:
            rows = values.reshape(shape[:2])
            scale = weights[name.replace(".weight", ".scale")] = np.abs(rows).max(1) / _LARGEST_WEIGHT + np.float32(
                1e-20
            )
            weights[name] = np.ascontiguousarray(np.rint(rows / scale[:, None]).astype(np.int8).T)
        else:
            weights[name] = values.reshape(shape).copy()
    return weights
