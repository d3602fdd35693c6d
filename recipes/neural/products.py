"""Matrix products for training. In float32 on AVX2, NumPy's BLAS is a quarter faster than PyTorch's."""

import torch
from torch import nn

# Without the instructions, PyTorch's bfloat16 is many times slower than float32.
PRECISION = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def product(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    if first.dtype != torch.float32:
        return first @ second
    return torch.from_numpy(first.detach().numpy() @ second.detach().numpy())


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(context, rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(rows, weight)
        return product(rows, weight.T).add_(bias)

    @staticmethod
    def backward(context, gradient: torch.Tensor) -> tuple[torch.Tensor | None, torch.Tensor, torch.Tensor]:
        (rows, weight), gradient = context.saved_tensors, gradient.contiguous()
        return product(gradient, weight) if rows.requires_grad else None, product(gradient.T, rows), gradient.sum(0)


class Linear(nn.Linear):
    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if torch.float32 != PRECISION:
            return super().forward(values)
        return _Affine.apply(values.reshape(-1, values.shape[-1]), self.weight, self.bias).view(*values.shape[:-1], -1)
