"""Layers whose planes and kernels fit in bytes, which x86 processors convolve two to four times as fast.

Rounding is part of the network, in training too, so a model needs no calibration and scores alike on every device.
"""

import functools

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .layers import ConvNorm

STEP = 1 / 32  # a power of two, so that bfloat16 holds every level exactly
SIGNED = 128  # the level of zero in planes that are as often negative as positive
ONE_DNN = torch.ops.onednn  # the integer operations that torch.compile emits


def on_levels(planes: Tensor, zero: int = 0) -> Tensor:
    """Clipped and rounded to a byte's 256 levels, in place. The gradient ignores the rounding."""
    planes = F.hardtanh(planes, -zero * STEP, (255 - zero) * STEP, inplace=not planes.requires_grad)
    planes.detach().div_(STEP).round_().mul_(STEP)
    return planes


def kernel_levels(kernel: Tensor) -> tuple[Tensor, Tensor]:
    """A kernel as whole numbers, and each output channel's step."""
    # Processors without VNNI add the products of two neighbouring channels in 16 bits, which must not overflow.
    steps = kernel.abs().unflatten(1, (-1, 2)).sum(2).amax((1, 2, 3), keepdim=True).clamp_min(1e-12) / 127
    return (kernel / steps).round(), steps


class ByteConv(ConvNorm):
    """Takes and gives planes on those levels: as bytes once it is packed, else as floats."""

    packed: Tensor | None = None

    def __init__(
        self, inputs: int, outputs: int, size: int = 3, stride: int = 1, zero: int = 0, normalised: bool = True
    ) -> None:
        """`zero` levels of the input are negative. Unless `normalised`, the norm is only a gain and a bias."""
        super().__init__(inputs, outputs, size, stride)
        self.zero, self.normalised = zero, normalised
        self.train()

    def train(self, mode: bool = True) -> "ByteConv":
        super().train(mode)
        self.norm.train(mode and self.normalised)
        return self

    def _levels(self) -> tuple[Tensor, Tensor]:
        return kernel_levels(self.conv.weight.detach().half().float())  # as a model file stores it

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
        self.packed = ONE_DNN.qconv_prepack(levels, self.steps, STEP, self.zero, *self.geometry, None)

    def entering(self, planes: Tensor) -> Tensor:
        """Float planes as this layer takes them."""
        if self.packed is None:
            return on_levels(planes.clone(), self.zero).to(self.conv.weight.dtype)
        levels = torch.add(planes.new_tensor(self.zero + 0.5), planes, alpha=1 / STEP).clamp_(0, 255)
        return torch.from_numpy(levels.numpy().astype(np.uint8))  # twice as fast as torch's cast

    def shifted(self, planes: Tensor, shift: Tensor) -> Tensor:
        """Another layer's rectified output plus floats, such as a number for each channel, as this layer takes them."""
        shift = self.entering(shift)
        if self.packed is None:
            return on_levels(planes + shift, self.zero)
        return planes.minimum(255 - shift).add_(shift)

    def _operands(self, planes: Tensor) -> tuple[object, ...]:
        return planes, STEP, self.zero, self.packed, self.steps, torch.zeros_like(self.steps, dtype=torch.long)

    def rectified(self, planes: Tensor, plus: Tensor | None = None, zero_of_plus: int = 0) -> Tensor:
        """ReLU of the output and `plus`, which may be overwritten."""
        if self.packed is None:
            return on_levels(self(planes) if plus is None else self(planes).add_(plus))
        given, layer = self._operands(planes), (self.offsets, *self.geometry, STEP, 0, None)
        if plus is None:
            return ONE_DNN.qconv_pointwise(*given, *layer, "relu", [], "")
        return ONE_DNN.qconv2d_pointwise.binary(*given, plus, *layer, STEP, zero_of_plus, "sum", 1.0, "relu", [], "")

    def signed(self, planes: Tensor) -> Tensor:
        """The output without ReLU, with its zero at level SIGNED."""
        if self.packed is None:
            return on_levels(self(planes), SIGNED)
        layer = (self.offsets, *self.geometry, STEP, SIGNED, None)
        return ONE_DNN.qconv_pointwise(*self._operands(planes), *layer, "none", [], "")

    def unrounded(self, planes: Tensor) -> Tensor:
        """The output as float32, for a network's last layer or a step that bytes cannot take."""
        if self.packed is None:
            return self(planes).float()
        layer = (self.offsets, *self.geometry, 1.0, 0, torch.float32)
        return ONE_DNN.qconv_pointwise(*self._operands(planes), *layer, "none", [], "")


@functools.cache
@torch.no_grad()
def has_byte_convolution() -> bool:
    """The operations are private to torch, and came in 2.8, so they are tried before they are trusted."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    first, second = ByteConv(2, 2, zero=64).eval(), ByteConv(2, 2).eval()

    def run() -> Tensor:
        hidden = first.rectified(first.entering(-torch.ones(1, 2, 4, 4).contiguous(memory_format=torch.channels_last)))
        return second.unrounded(second.rectified(second.rectified(hidden), second.signed(hidden), SIGNED))

    expected = run()
    try:
        first.pack()
        second.pack()
        return torch.allclose(run(), expected, atol=4 * STEP)
    except (AttributeError, RuntimeError):
        return False
