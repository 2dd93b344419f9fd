"""The Muon optimiser for convolution kernels. torch's own takes only matrices and needs torch 2.9."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from ..device import fast_dtype

MOMENTUM = 0.95


def suits_muon(parameter: Tensor) -> bool:
    """Hidden kernels only: thin input and output layers, biases and norms learn better with Adam."""
    return parameter.ndim == 4 and min(parameter.shape[:2]) >= 16


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring all singular values near 1 with five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    x = (matrix / (matrix.norm() + 1e-12)).to(fast_dtype(matrix.device))
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__([{"params": list(parameters)}], {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for kernel in group["params"]:
            if kernel.grad is None:
                continue
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            momentum.lerp_(kernel.grad, 1 - MOMENTUM)
            update = orthogonalise(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
            size_of_adam_step = 0.2 * max(update.shape) ** 0.5
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.add_(update.reshape(kernel.shape), alpha=-group["lr"] * size_of_adam_step)
