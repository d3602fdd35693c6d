"""The voice encoder as PyTorch trains it."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from fewvox.files import replacing
from fewvox.voice import encoder
from fewvox.voice.front_end import INPUTS, PITCHES_HZ
from recipes.neural.fitting import Muon
from recipes.neural.modules import Taps, rms_norm
from recipes.neural.products import PRECISION, Linear

_WIDTH = 256
_CROPS, _CROP_STEPS = 24, 192
_RATE, _DECAY = 3e-3, 0.03
_MODE_SHARES = {"file": 0.45, "live": 0.4, "instant": 0.15}


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        blocks = [(3 * _WIDTH, _WIDTH), (_WIDTH, _WIDTH)] * len(encoder.BEHIND)
        ends = (_WIDTH, 2 * encoder.COLUMNS), (encoder.COLUMNS, len(PITCHES_HZ))
        self.layers = nn.ModuleList(Linear(*shape) for shape in [(INPUTS, _WIDTH), *blocks, *ends])
        self.modes = nn.Parameter(torch.zeros(len(encoder.AHEAD), _WIDTH))
        self.phones = Linear(encoder.PHONE.stop - encoder.PHONE.start, encoder.CLASSES)

    def forward(self, steps: torch.Tensor, mode: str) -> torch.Tensor:
        """(crops, steps, INPUTS) to (crops, steps, 2, COLUMNS)."""
        hidden = self.layers[0](steps) + self.modes[list(encoder.AHEAD).index(mode)].to(PRECISION)
        for block, (before, after) in enumerate(zip(encoder.BEHIND, encoder.AHEAD[mode], strict=True)):
            taps = Taps.apply(rms_norm(hidden), before, after)
            hidden = hidden + self.layers[2 + 2 * block](functional.relu(self.layers[1 + 2 * block](taps)))
        return self.layers[-2](rms_norm(hidden)).unflatten(2, (2, -1))

    def losses(self, batch: dict[str, torch.Tensor], mode: str) -> dict[str, torch.Tensor]:
        raw = self(batch["inputs"].to(PRECISION), mode)
        found, speech, voiced = raw.float(), batch["speech"], batch["pitch_hz"] > 0

        def mean(values: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
            return (values * weights).sum() / (weights.sum() + 1)

        def yes_or_no(column: int, truth: torch.Tensor) -> torch.Tensor:
            return functional.binary_cross_entropy_with_logits(found[..., column], truth.float(), reduction="none")

        errors = found[..., encoder.CEPSTRA] - batch["cepstra"] * torch.from_numpy(encoder.CEPSTRUM_SCALES)
        phones = self.phones(raw[:, ::2, 1, encoder.PHONE]).float().log_softmax(-1).gather(2, batch["classes"][:, ::2])
        places = 24 * torch.log2(batch["pitch_hz"][voiced] / PITCHES_HZ[0])
        wanted = (-((torch.arange(len(PITCHES_HZ)) - places[:, None]) ** 2)).softmax(-1)
        gain_errors = functional.smooth_l1_loss(found[..., encoder.GAIN], batch["gain"], reduction="none", beta=0.1)
        return {
            "cepstra": 1.2 * mean(errors.norm(dim=-1), speech + 0.03),
            "phones": -0.6 * (phones * batch["shares"][:, ::2]).sum(2).mean(),
            "pitch": 0.6 * functional.cross_entropy(self.layers[-1](raw[voiced]).float(), wanted),
            "gain": 2 * mean(gain_errors, speech + 0.5),
            "voicing": 1.5 * yes_or_no(encoder.VOICED, voiced).mean(),
            "aperiodicity": 4 * mean((found[..., encoder.APERIODICITY] - batch["aperiodicity"]) ** 2, voiced),
            "speech": yes_or_no(encoder.SPEECH, speech).mean(),
            "whisper": 0.5 * mean(yes_or_no(encoder.WHISPER, batch["whisper"]), speech),
        }


def fit(network: Network, data: dict[str, np.ndarray], steps: int, checkpoint: Path) -> Iterator[str]:
    """Train on random crops, resuming from `checkpoint`. Yields a line of progress whenever it has saved one."""
    hidden = [layer.weight for layer in network.layers[:-1]]
    others = [p for p in network.parameters() if all(p is not q for q in hidden)]
    optimisers = Muon(hidden, _RATE, _DECAY), torch.optim.AdamW(others, _RATE, (0.9, 0.98), fused=True)
    parts, first, history = (network, *optimisers), 0, []
    if checkpoint.exists():
        first, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    torch.set_flush_denormal(True)
    for step in range(first, steps):
        random = np.random.default_rng(step)
        rows = random.integers(len(data["inputs"]) - _CROP_STEPS, size=(_CROPS, 1)) + np.arange(_CROP_STEPS)
        batch = {name: torch.from_numpy(values[rows]) for name, values in data.items()}
        batch = {name: values.long() if name == "classes" else values.float() for name, values in batch.items()}
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.bfloat16 == PRECISION):
            losses = network.losses(batch, random.choice(list(_MODE_SHARES), p=list(_MODE_SHARES.values())))
        sum(losses.values()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 50, 1, (steps - step) / (0.6 * steps))
            optimiser.step()
            optimiser.zero_grad()
        history.append([loss.item() for loss in losses.values()])
        if (step + 1) % 100 == 0 or step + 1 == steps:
            with replacing(checkpoint) as draft:
                torch.save([step + 1, *(part.state_dict() for part in parts)], draft)
            means = ", ".join(f"{name} {mean:.3f}" for name, mean in zip(losses, np.mean(history, 0), strict=True))
            yield f"step {step + 1} of {steps}: {means}; {time.process_time():.0f} s"
            history = []
