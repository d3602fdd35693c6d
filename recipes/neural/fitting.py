"""The training loop of both networks, with checkpoints."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import nn

from fewvox.files import replacing
from recipes.neural.products import PRECISION, product

Batch = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
"""Inputs; and for each frame a few classes (clips, frames, best) with their target probabilities."""


class Muon(torch.optim.Optimizer):
    """Momentum whose steps are orthogonalised (Jordan et al. 2024). PyTorch's own works only in bfloat16."""

    def __init__(self, matrices: list[nn.Parameter], rate: float, decay: float) -> None:
        super().__init__(matrices, {"lr": rate, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix)).lerp_(matrix.grad, 0.05)
            tall = matrix.shape[0] > matrix.shape[1]
            update = matrix.grad.lerp(momentum, 0.95).to(PRECISION)
            update = (update.T if tall else update) / update.norm().clamp(min=1e-7)
            for _ in range(4):
                gram = product(update, update.T)
                update = product(product(gram, gram).mul_(2.0315).sub_(gram, alpha=4.775), update).add_(
                    update, alpha=3.4445
                )
            # Scaled to the size of an Adam step, so that both optimisers share one rate.
            size = 0.2 * max(matrix.shape) ** 0.5 * group["lr"]
            matrix.mul_(1 - group["lr"] * group["decay"]).sub_(update.T if tall else update, alpha=size)


def forward(module: Callable[[torch.Tensor], torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
    with torch.autocast("cpu", torch.bfloat16, enabled=torch.bfloat16 == PRECISION):
        return module(inputs.to(PRECISION))


def cross_entropy(logits: torch.Tensor, classes: torch.Tensor, targets: torch.Tensor) -> tuple[float, torch.Tensor]:
    """Its mean, and the gradient of its sum, written out: autograd would make several more passes over the logits."""
    gradient = logits.detach().softmax(-1)
    loss = float(-(gradient.gather(2, classes).float().add(1e-9).log() * targets).sum() / targets.sum())
    gradient.mul_(targets.sum(2, keepdim=True).to(PRECISION)).scatter_add_(2, classes, -targets.to(PRECISION))
    return loss, gradient


def fit(
    module: nn.Module, backward: Callable[[int], float], steps: int, checkpoint: Path, *, rate: float, decay: float
) -> Iterator[str]:
    """Train, resuming from `checkpoint`. Yields a line of progress whenever it has saved one.

    backward: works out the gradients of a step's batch, and returns its loss.
    """
    # Muon needs about half of Adam's steps on the hidden matrices.
    hidden = [p for p in module.parameters() if p.ndim == 2 and min(p.shape) >= 256]
    others = [p for p in module.parameters() if not any(p is q for q in hidden)]
    optimisers = [
        Muon(hidden, rate, decay),
        torch.optim.AdamW(others, lr=rate, weight_decay=0.01, betas=(0.9, 0.98), fused=True),
    ]
    parts, first = [module, *optimisers], 0
    if checkpoint.exists():
        first, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    torch.set_flush_denormal(True)
    losses, began = [], time.time()
    for step in range(first, steps):
        torch.manual_seed(step)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 50, 1, (steps - step) / (0.6 * steps))
        losses.append(backward(step))
        nn.utils.clip_grad_norm_(module.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        if (step + 1) % 100 == 0 or step + 1 == steps:
            with replacing(checkpoint) as draft:
                torch.save([step + 1, *(part.state_dict() for part in parts)], draft)
            yield f"step {step + 1} of {steps}: loss {sum(losses) / len(losses):.3f}, {time.time() - began:.0f} s"
            losses, began = [], time.time()
