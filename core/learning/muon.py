"""The Muon optimiser for convolution kernels. torch's own takes only matrices and needs torch 2.9."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from ..device import fast_dtype

MOMENTUM = 0.95


def suits_muon(parameter: Tensor) -> bool:
    """Hidden kernels only: thin input and output layers, biases and norms learn better with Adam."""
    return parameter.ndim == 4 and min(parameter.shape[:2]) >= 16


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring all singular values of a stack of matrices near 1 with five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(fast_dtype(matrices.device))
    for _ in range(5):
        gram = x.bmm(x.mT)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__([{"params": list(parameters)}], {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        # Kernels of one shape go together, because a GPU's time here is all in starting small operations.
        alike = defaultdict(list)
        for kernel in group["params"]:
            if kernel.grad is not None:
                alike[kernel.shape].append(kernel)
        for kernels in alike.values():
            updates = orthogonalise(torch.stack([self._direction(kernel) for kernel in kernels]).flatten(2))
            size_of_adam_step = 0.2 * max(updates.shape[1:]) ** 0.5
            for kernel, update in zip(kernels, updates.reshape(-1, *kernels[0].shape), strict=True):
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.add_(update, alpha=-group["lr"] * size_of_adam_step)

    def _direction(self, kernel: Any) -> Tensor:
        if not (state := self.state[kernel]):
            state["momentum"] = torch.zeros_like(kernel)
        return kernel.grad.lerp(state["momentum"].lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM)
