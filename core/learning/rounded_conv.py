"""A layer that is trained in floats, but runs in bytes on x86 processors without bfloat16, twice as fast."""

import math

import numpy as np
import torch
from torch import Tensor

from ..device import fast_dtype
from .byte_layers import ONE_DNN, has_byte_convolution, kernel_levels
from .layers import ConvNorm

ROWS_IN_CACHE = 32


def as_bytes(planes: Tensor) -> tuple[Tensor, float, int]:
    """Levels that span the planes' own range, their step, and the level of zero."""
    low, high = map(float, planes.permute(0, 2, 3, 1).aminmax())  # in the order of memory, which is faster
    step = max(max(high, 0) - min(low, 0), 1e-12) / 254  # with a level to spare, since zero must fall on one
    zero = math.ceil(-min(low, 0) / step)
    levels, offset = torch.empty_like(planes, dtype=torch.uint8), planes.new_tensor(zero + 0.5)
    for rows, place in zip(planes.split(ROWS_IN_CACHE, 2), levels.split(ROWS_IN_CACHE, 2), strict=True):
        np.copyto(place.numpy(), torch.add(offset, rows, alpha=1 / step).numpy(), "unsafe")  # faster than copy_
    return levels, step, zero


class RoundedConv(ConvNorm):
    """Takes and gives floats, and needs no calibration. A classifier bears the rounding; a filter needs `ByteConv`."""

    packed: Tensor | None = None

    def fold(self, device: torch.device) -> None:
        super().fold(device)
        if device.type == "cpu" and fast_dtype(device) == torch.float32 and has_byte_convolution():
            levels, steps = kernel_levels(self.conv.weight)
            levels, self.steps = levels.to(torch.int8).contiguous(), steps.flatten()
            self.packed = ONE_DNN.qconv_prepack(levels, self.steps, 1.0, 0, *self.geometry, None)

    def rectified(self, planes: Tensor, plus: Tensor | None = None) -> Tensor:
        if self.packed is None:
            return super().rectified(planes, plus)
        given = (*as_bytes(planes), self.packed, self.steps, torch.zeros_like(self.steps, dtype=torch.long))
        layer = (self.conv.bias, *self.geometry, 1.0, 0, torch.float32)
        if plus is None:
            return ONE_DNN.qconv_pointwise(*given, *layer, "relu", [], "")
        return ONE_DNN.qconv_pointwise(*given, *layer, "none", [], "").add_(plus).relu_()
