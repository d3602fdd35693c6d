"""The networks of `fewvox.codebooks`, as PyTorch trains them."""

import copy

import torch
from torch import nn
from torch.nn import functional

from fewvox.codebooks import compact
from fewvox.codebooks.network import Layer, Network
from recipes.neural.products import Linear

# The two blocks that look far back tell the near talker from the background, and the sound from its echo.
COMPACT_DELAYS = ((1, 1), (1, 1), (2, 2), (8, 2), (2, 1), (16, 2), (4, 2), (3, 1))


def exported(linear: nn.Linear) -> Layer:
    """Rounded as the model file will round it."""
    weight = linear.weight.detach().T.half().float().contiguous()
    return Layer(weight.numpy(), linear.bias.detach().clone().numpy())


def rms_norm(hidden: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(hidden, hidden.shape[-1:], eps=1e-5)


def shifted(values: torch.Tensor, before: int, after: int) -> torch.Tensor:
    """Padded along time with its first and last rows."""
    return torch.cat([values[:, :1].expand(-1, before, -1), values, values[:, -1:].expand(-1, after, -1)], 1)


class Taps(torch.autograd.Function):
    """Each step beside an earlier one and one that is no earlier, with a quicker gradient than autograd's."""

    @staticmethod
    def forward(context, values: torch.Tensor, before: int, after: int) -> torch.Tensor:
        context.delays, padded = (before, after), shifted(values, before, after)
        return torch.cat([padded[:, at : at + values.shape[1]] for at in (0, before, before + after)], 2)

    @staticmethod
    def backward(context, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        (before, after), (earlier, total, later) = context.delays, gradient.chunk(3, 2)
        total, kept = total.clone(), gradient.shape[1] - after
        total[:, :-before] += earlier[:, before:]
        total[:, 0] += earlier[:, :before].sum(1)
        total[:, after:] += later[:, :kept]
        total[:, -1] += later[:, kept:].sum(1)
        return total, None, None


class Trunk(nn.Module):
    def __init__(self, inputs: int, width: int, delays: tuple[tuple[int, int], ...], classes: int) -> None:
        super().__init__()
        self.delays = delays
        shapes = [(inputs, width), *[(3 * width, width), (width, width)] * len(delays), (width, 256), (128, classes)]
        self.layers = nn.ModuleList(Linear(*shape) for shape in shapes)

    def forward(self, steps: torch.Tensor) -> torch.Tensor:
        """(clips, steps, inputs) to logits (clips, 2 · steps, classes)."""
        return self.top(self.hidden(steps))

    def hidden(self, steps: torch.Tensor) -> torch.Tensor:
        """The last block's output, normalised."""
        return rms_norm(self.blocks(self.layers[0](steps), range(len(self.delays))))

    def blocks(self, hidden: torch.Tensor, which: range) -> torch.Tensor:
        for block in which:
            inner, outer = self.layers[1 + 2 * block : 3 + 2 * block]
            hidden = hidden + outer(functional.relu(inner(Taps.apply(rms_norm(hidden), *self.delays[block]))))
        return hidden

    def top(self, hidden: torch.Tensor) -> torch.Tensor:
        return self.layers[-1](self.layers[-2](hidden).reshape(len(hidden), 2 * hidden.shape[1], -1))

    def ending(self, hidden: torch.Tensor) -> torch.Tensor:
        """From the last block's input to the logits."""
        return self.top(rms_norm(self.blocks(hidden, range(len(self.delays) - 1, len(self.delays)))))

    def branch(self, likeness: torch.Tensor) -> "Trunk":
        """One that shares all before the last block, and whose classes start as these mixtures of the old ones."""
        other, output = copy.deepcopy(self), self.layers[-1]
        for index in range(len(self.layers) - 4):
            other.layers[index] = self.layers[index]
        other.layers[-1] = Linear(output.in_features, len(likeness))
        other.layers[-1].load_state_dict({name: likeness @ value for name, value in output.state_dict().items()})
        return other

    def network(self) -> Network:
        return Network(self.delays, tuple(map(exported, self.layers)))


class Compact(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.stem = Linear(compact.PATCH_FRAMES * compact.PATCH_BANDS, 32)
        self.trunk = Trunk(32 * compact.PATCHES, 256, COMPACT_DELAYS, classes)

    def start_from(self, codebook: compact.CompactCodebook) -> None:
        """Take over an earlier network's weights. Each block that it lacks starts by adding nothing."""
        old, delays = list(codebook.network.layers), list(codebook.network.delays)
        pairs = [(self.stem, codebook.stem), (self.trunk.layers[0], old.pop(0))]
        for block, delay in enumerate(self.trunk.delays):
            inner, outer = self.trunk.layers[1 + 2 * block : 3 + 2 * block]
            if delays[:1] == [delay]:
                pairs += (inner, old.pop(0)), (outer, old.pop(0))
                delays.pop(0)
            else:
                nn.init.zeros_(outer.weight)
                nn.init.zeros_(outer.bias)
        for linear, layer in [*pairs, *zip(self.trunk.layers[-2:], old, strict=True)]:
            linear.load_state_dict({"weight": torch.tensor(layer.weight.T), "bias": torch.tensor(layer.bias)})

    def forward(self, relative: torch.Tensor) -> torch.Tensor:
        return self.trunk.ending(self.beginning(relative))

    def beginning(self, relative: torch.Tensor) -> torch.Tensor:
        """The last block's input."""
        padded = shifted(relative.clamp(min=-compact.DEPTH) / compact.UNIT, 1, 2)
        patches = padded.unfold(1, compact.PATCH_FRAMES, 2).unfold(2, compact.PATCH_BANDS, compact.PATCH_STRIDE)
        steps = functional.relu(self.stem(patches.flatten(3))).flatten(2)
        return self.trunk.blocks(self.trunk.layers[0](steps), range(len(self.trunk.delays) - 1))
