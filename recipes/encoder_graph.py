"""Export w2v-BERT 2.0's parts from `transformers` as ONNX graphs without weights, and note where the weights lie.

    python -m recipes.encoder_graph

It downloads the publisher's whole file (2.3 GB), and writes into the package's `codebooks/graphs`. It also writes what
`transformers` makes of a sample, which the tests compare with.
"""

import hashlib
import io
import json
from pathlib import Path

import numpy as np
import onnx
import torch
from huggingface_hub import hf_hub_download
from torch import nn
from transformers import SeamlessM4TFeatureExtractor, Wav2Vec2BertConfig
from transformers.models.wav2vec2_bert import modeling_wav2vec2_bert as modeling

from fewvox import audio
from fewvox.codebooks import w2v_bert
from fewvox.dsp.filterbank import KALDI, RATE_HZ

_SAMPLE = Path(audio.__file__).parents[1] / "samples" / "test" / "john" / "11.ogg"
_REFERENCE = Path(__file__).parents[1] / "tests" / "codebooks" / "w2v_bert_reference.npz"


class _EightBitProduct(torch.autograd.Function):
    @staticmethod
    def forward(_, rows: torch.Tensor, weight: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
        return rows @ weight.float() * scale

    @staticmethod
    def symbolic(graph, rows, weight, scale):
        return graph.op("com.microsoft::DynamicQuantizeMatMul", rows, weight, scale).setType(
            rows.type().with_sizes([1, None, weight.type().sizes()[1]])
        )


class EightBit(nn.Module):
    """Stands for a linear layer or a convolution of width one."""

    def __init__(self, layer: nn.Linear | nn.Conv1d) -> None:
        super().__init__()
        self.bias, self.channels_first = layer.bias, isinstance(layer, nn.Conv1d)
        # Random, since the exporter merges tensors that are equal.
        self.register_buffer("weight", torch.randint(-63, 64, layer.weight.shape[1::-1], dtype=torch.int8))
        self.register_buffer("scale", torch.rand(len(layer.weight)))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        rows = values.transpose(1, 2) if self.channels_first else values
        # The runtime has one scale for a whole input, so a frame with an outlier would coarsen all others.
        sizes = rows.abs().amax(2, keepdim=True) + 1e-9
        outputs = _EightBitProduct.apply(rows / sizes, self.weight, self.scale) * sizes
        outputs = outputs if self.bias is None else outputs + self.bias
        return outputs.transpose(1, 2) if self.channels_first else outputs


def _position_bias(attention: nn.Module, query: torch.Tensor, _: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """As in `transformers`, but multiplying by each distance's embedding once, and not once for each pair of frames."""
    left, right, at = (
        attention.left_max_position_embeddings,
        attention.right_max_position_embeddings,
        torch.arange(query.shape[2]),
    )
    products = query @ attention.distance_embedding.weight.T * attention.scaling
    return query, products.gather(
        3, ((at - at[:, None]).clamp(-left, right) + left).expand(1, attention.num_heads, -1, -1)
    )


class Layer(modeling.Wav2Vec2BertEncoderLayer):
    def __init__(self, config: Wav2Vec2BertConfig) -> None:
        super().__init__(config)
        for name, module in list(self.named_modules()):
            if isinstance(module, nn.Linear) or (isinstance(module, nn.Conv1d) and module.kernel_size == (1,)):
                self.set_submodule(name, EightBit(module))

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return super().forward(hidden)


class Projection(modeling.Wav2Vec2BertFeatureProjection):
    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return super().forward(hidden)[0]


def weightless(module: nn.Module, inputs: int) -> bytes:
    for parameter in module.parameters():
        nn.init.normal_(parameter)
    torch.onnx.export(
        module.eval(), (torch.zeros(1, 9, inputs),), file := io.BytesIO(), input_names=["input"],
        output_names=["output"],
        dynamic_axes={"input": {1: "steps"}, "output": {1: "steps"}}, do_constant_folding=False, opset_version=18,
        custom_opsets={"com.microsoft": 1}, dynamo=False,
    )  # fmt: skip
    model = onnx.load_from_string(file.getvalue())
    for tensor in model.graph.initializer:
        onnx.external_data_helper.set_external_data(tensor, "weights")
        tensor.ClearField("raw_data")
    return model.SerializeToString()


def part(file: Path, prefix: str) -> dict[str, object]:
    """Where the tensors with this prefix lie in a safetensors file, which keeps them together."""
    with file.open("rb") as data:
        size = int.from_bytes(data.read(8), "little")
        tensors = {n.removeprefix(prefix): t for n, t in json.loads(data.read(size)).items() if n.startswith(prefix)}
        names = sorted(tensors, key=lambda name: tensors[name]["data_offsets"])
        start, stop = 8 + size + tensors[names[0]]["data_offsets"][0], 8 + size + tensors[names[-1]]["data_offsets"][1]
        data.seek(start)
        digest = hashlib.sha256(data.read(stop - start)).hexdigest()
    return {"start": start, "stop": stop, "sha256": digest, "shapes": {name: tensors[name]["shape"] for name in names}}


def write_reference(config: Wav2Vec2BertConfig) -> None:
    source, samples = w2v_bert.SOURCE, audio.read(_SAMPLE, RATE_HZ)
    # Our frames are centred, and theirs start at the first sample.
    padded = np.pad(samples, (KALDI.window - KALDI.step) // 2, "edge")
    inputs = SeamlessM4TFeatureExtractor()(padded, sampling_rate=RATE_HZ, return_tensors="pt")["input_features"]
    model = modeling.Wav2Vec2BertModel.from_pretrained(source.repository, config=config, revision=source.revision)
    with torch.no_grad():
        hidden = model.eval()(inputs, output_hidden_states=True).hidden_states
    kept = {"inputs": inputs, **{f"layer{layer}": hidden[layer] for layer in (1, 6, 10)}}
    np.savez(_REFERENCE, **{name: values[0, ::10].half().numpy() for name, values in kept.items()})


def main() -> None:
    source, folder = w2v_bert.SOURCE, w2v_bert.GRAPHS
    config = Wav2Vec2BertConfig.from_pretrained(
        source.repository, revision=source.revision, attn_implementation="eager"
    )
    write_reference(config)
    modeling._apply_relative_key_position_encoding = _position_bias
    (folder / "projection.onnx").write_bytes(weightless(Projection(config), config.feature_projection_input_dim))
    (folder / "layer.onnx").write_bytes(weightless(Layer(config), config.hidden_size))
    file = Path(hf_hub_download(source.repository, source.name, revision=source.revision))
    prefixes = ["feature_projection.", *(f"encoder.layers.{layer}." for layer in range(w2v_bert.LAYERS))]
    parts = [part(file, prefix) for prefix in prefixes]
    shapes = {"projection": parts[0]["shapes"], "layer": parts[1]["shapes"]}
    ranges = [[part["start"], part["stop"], part["sha256"]] for part in parts]
    (folder / "parts.json").write_text(json.dumps(shapes | {"ranges": ranges}) + "\n")


if __name__ == "__main__":
    main()
