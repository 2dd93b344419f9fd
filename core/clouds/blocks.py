"""What the cloud networks are built of. Every block takes and gives planes as `ByteConv` does."""

import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.byte_layers import SIGNED, ByteConv

BELOW_ZERO = 32  # levels that a shift may lower a channel by


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, zero: int = 0) -> None:
        """Twice the channels come at half the size."""
        super().__init__()
        stride = outputs // inputs
        self.first, self.second = ByteConv(inputs, outputs, 3, stride, zero), ByteConv(outputs, outputs)
        self.shortcut = ByteConv(inputs, outputs, 1, stride, zero) if stride > 1 else None

    def forward(self, planes: Tensor) -> Tensor:
        """`planes` may be overwritten."""
        plus, zero = (self.shortcut.signed(planes), SIGNED) if self.shortcut else (planes, self.first.zero)
        return self.second.rectified(self.first.rectified(planes), plus, zero)


class Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = ResidualBlock(inputs, outputs, BELOW_ZERO), ResidualBlock(outputs, outputs)

    def forward(self, planes: Tensor, shift: Tensor) -> Tensor:
        return self.second(self.first(self.first.first.shifted(planes, shift)))


class UpBlock(nn.Module):
    def __init__(self, below: int, beside: int, outputs: int) -> None:
        super().__init__()
        self.below = ByteConv(below, outputs, 1, zero=BELOW_ZERO, normalised=False)
        self.skip, self.merge = ByteConv(beside, outputs, 1), ByteConv(outputs, outputs)

    def forward(self, below: Tensor, beside: Tensor, shift: Tensor) -> Tensor:
        enlarged = F.interpolate(
            self.below.unrounded(self.below.shifted(below, shift)), scale_factor=2, mode="bilinear"
        )
        return self.merge.rectified(self.merge.entering(enlarged.add_(self.skip.unrounded(beside))))
