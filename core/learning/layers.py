"""The building block of the networks, and the step that makes a trained one fast."""

import copy
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..device import fast_dtype


class Network(nn.Module):
    """A network that can be stored in a model file. `config` holds its constructor's arguments."""

    kind: str
    config: dict[str, int]

    def prepared(self, planes: Tensor) -> Tensor:
        """Input planes in the number format and memory layout of the weights."""
        return planes.to(next(self.parameters()).dtype, memory_format=torch.channels_last)


N = TypeVar("N", bound=Network)


class ConvNorm(nn.Module):
    """Convolution and batch normalisation, which become one convolution for inference."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, size, stride, size // 2 * dilation, dilation, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.geometry = ([stride] * 2, [size // 2 * dilation] * 2, [dilation] * 2, 1)  # as conv2d takes it
        self.folded = False

    def kernel(self) -> Tensor:
        return self.conv.weight

    def gain_and_bias(self) -> tuple[Tensor, Tensor]:
        """What the norm does to each channel once its statistics are frozen."""
        gain = self.norm.weight * (self.norm.get_buffer("running_var") + self.norm.eps).rsqrt()
        return gain, self.norm.bias - gain * self.norm.get_buffer("running_mean")

    def _as_one(self) -> tuple[Tensor, Tensor]:
        gain, bias = self.gain_and_bias()
        return self.kernel() * gain[:, None, None, None], bias

    def forward(self, planes: Tensor) -> Tensor:
        if self.folded:
            return self.conv(planes)
        if self.norm.training:
            return self.norm(F.conv2d(planes, self.kernel(), None, *self.geometry))
        kernel, bias = self._as_one()
        return F.conv2d(planes, kernel, bias, *self.geometry)

    def fold(self, device: torch.device) -> None:
        self.conv.weight, self.conv.bias = (nn.Parameter(part, requires_grad=False) for part in self._as_one())
        self.folded = True


def for_inference(network: N, device: torch.device) -> N:
    """A copy with batch norm folded, channels last, in the device's fastest number format."""
    fast = copy.deepcopy(network).eval().requires_grad_(False)
    for module in fast.modules():
        if isinstance(module, ConvNorm):
            module.fold(device)
    return fast.to(device, fast_dtype(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
