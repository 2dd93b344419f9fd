"""SAR-DSCN: pixel unshuffle, five skip blocks, pixel shuffle; it predicts the speckle, which is subtracted."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..filters import block_mean, box_mean, enlarge, pad_to_multiple
from ..learning.byte_layers import ByteConv
from ..learning.layers import Network

CELL = 8  # the local level is found on a grid of this many pixels; tiles must start on it
HALO = 24
FLOOR = 0.25  # keeps the logarithm tame at pixels near zero


class SkipBlock(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.first, self.second = ByteConv(width, inner), ByteConv(inner, width)
        nn.init.constant_(self.second.norm.weight, 0.2)

    def forward(self, planes: Tensor) -> Tensor:
        return self.second.rectified(self.first.rectified(planes), planes)


class Despeckler(Network):
    kind = "despeckler"

    def __init__(self, width: int = 48, inner: int = 64) -> None:
        super().__init__()
        self.config = {"width": width, "inner": inner}
        self.head = nn.Conv2d(12, width, 3, padding=1)
        self.blocks = nn.Sequential(*(SkipBlock(width, inner) for _ in range(5)))
        self.tail = nn.Conv2d(width, 4, 3, padding=1)
        nn.init.normal_(self.tail.weight, std=1e-3)

    def forward(self, intensity: Tensor, valid: Tensor, looks: Tensor, correlation: Tensor) -> Tensor:
        """Despeckled intensity. Images are (batch, 1, rows, columns), and zero where `valid` is zero."""
        rows, columns = intensity.shape[-2:]
        amplitude, valid = pad_to_multiple(intensity.sqrt(), CELL), pad_to_multiple(valid, CELL)
        # Dividing by the local level makes the result independent of calibration.
        level = local_level(amplitude, valid)
        seen = (amplitude / level + FLOOR).log() * valid
        # Nodata looks like the zero padding beyond the image's edge, so it cannot bleed.
        planes = [seen * 2, valid * looks.rsqrt().view(-1, 1, 1, 1), valid * correlation.view(-1, 1, 1, 1)]
        hidden = self.head(self.prepared(F.pixel_unshuffle(torch.cat(planes, 1), 2)))
        layer = cast(SkipBlock, self.blocks[0]).first  # all the blocks' layers take and give planes alike
        hidden = layer.leaving(self.blocks(layer.entering(hidden)))
        speckle = F.pixel_shuffle(self.tail(hidden).float().contiguous(), 2)
        clean = (seen - speckle).exp() - FLOOR
        positive = 0.5 * (clean + (clean.square() + 4e-4).sqrt())
        return (positive * level).square()[..., :rows, :columns]


def local_level(amplitude: Tensor, valid: Tensor) -> Tensor:
    """A smooth mean amplitude over about 24 pixels, taken on square roots so that reflectors hardly move it."""
    total, count = (box_mean(block_mean(plane, CELL), 3) for plane in (amplitude.sqrt(), valid))
    return enlarge((total / count.clamp_min(1e-6)).square().clamp_min(1e-18), CELL)
