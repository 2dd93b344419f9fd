"""Layers whose planes and kernels fit in bytes, which x86 processors convolve two to four times as fast.

Rounding is part of the network, in training too, so a model needs no calibration and scores alike on every device.
"""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor

from .layers import ConvNorm

STEP = 1 / 32  # a power of two, so that bfloat16 holds every level exactly
ONE_DNN = torch.ops.onednn  # the integer operations that torch.compile emits


def on_levels(planes: Tensor) -> Tensor:
    """ReLU, capped and rounded to a byte's 256 levels, in place. The gradient ignores the rounding."""
    planes = F.hardtanh(planes, 0, 255 * STEP, inplace=not planes.requires_grad)
    planes.detach().div_(STEP).round_().mul_(STEP)
    return planes


class ByteConv(ConvNorm):
    """Takes and gives planes on those levels: as bytes once it is packed, else as floats."""

    packed: Tensor | None = None

    def _levels(self) -> tuple[Tensor, Tensor]:
        """The kernel as whole numbers, and each output channel's step."""
        kernel = self.conv.weight.detach().half().float()  # as a model file stores it
        # Processors without VNNI add the products of two neighbouring channels in 16 bits, which must not overflow.
        steps = kernel.abs().unflatten(1, (-1, 2)).sum(2).amax((1, 2, 3), keepdim=True).clamp_min(1e-12) / 127
        return (kernel / steps).round(), steps

    def kernel(self) -> Tensor:
        return self.conv.weight + (torch.mul(*self._levels()) - self.conv.weight.detach())

    def fold(self, device: torch.device) -> None:
        if device.type == "cpu" and has_byte_convolution():
            self.pack()
        super().fold(device)

    def pack(self) -> None:
        (levels, steps), (gain, bias) = self._levels(), self.gain_and_bias()
        # Plain attributes, so that they stay float32 when the network changes its number format.
        self.steps, self.offsets = (steps.flatten() * gain.abs()).clamp_min(1e-20), bias
        levels = (levels * gain.sign()[:, None, None, None]).to(torch.int8).contiguous()
        self.packed = ONE_DNN.qconv_prepack(levels, self.steps, STEP, 0, *self.geometry, None)

    def entering(self, planes: Tensor) -> Tensor:
        """Another layer's output, which is overwritten, as this one takes it."""
        return on_levels(planes) if self.packed is None else planes.div_(STEP).clamp_(0, 255).round_().byte()

    def leaving(self, planes: Tensor) -> Tensor:
        return planes if self.packed is None else planes.to(self.conv.weight.dtype).mul_(STEP)

    def rectified(self, planes: Tensor, plus: Tensor | None = None) -> Tensor:
        if self.packed is None:
            return on_levels(self(planes) if plus is None else self(planes).add_(plus))
        given = (planes, STEP, 0, self.packed, self.steps, torch.zeros_like(self.steps, dtype=torch.long))
        layer = (self.offsets, *self.geometry, STEP, 0, None)
        if plus is None:
            return ONE_DNN.qconv_pointwise(*given, *layer, "relu", [], "")
        return ONE_DNN.qconv2d_pointwise.binary(*given, plus, *layer, STEP, 0, "sum", 1.0, "relu", [], "")


@functools.cache
@torch.no_grad()
def has_byte_convolution() -> bool:
    """The operations are private to torch, and came in 2.8, so they are tried before they are trusted."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    layer, planes = ByteConv(2, 2).eval(), torch.ones(1, 2, 4, 4).contiguous(memory_format=torch.channels_last)
    expected = layer.rectified(layer.rectified(planes), planes)
    try:
        layer.pack()
        given = layer.entering(planes)
        found = layer.leaving(layer.rectified(layer.rectified(given), given))
    except (AttributeError, RuntimeError):
        return False
    return torch.allclose(found, expected, atol=4 * STEP)
