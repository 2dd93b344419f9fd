"""SAR-DSCN: pixel unshuffle, five skip blocks, pixel shuffle; it predicts the speckle, which is subtracted."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..filters import block_mean, box_mean, enlarge, pad_to_multiple
from ..learning.byte_layers import STEP, ByteConv
from ..learning.layers import Network

CELL = 8  # the local level is found on a grid of this many pixels; tiles must start on it
HALO = 40
FLOOR = 0.25  # keeps the logarithm tame at pixels near zero
NEGATIVE_LEVELS = 89  # enough for the first layer to see twice the logarithm of FLOOR
TWO_SCALES = {"width": 32, "inner": 64, "coarse": 64}  # the shipped model's sizes


class SkipBlock(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.first, self.second = ByteConv(width, inner), ByteConv(inner, width)
        nn.init.constant_(self.second.norm.weight, 0.2)

    def forward(self, planes: Tensor) -> Tensor:
        return self.second.rectified(self.first.rectified(planes), planes)


class Coarser(nn.Module):
    """Skip blocks behind a second unshuffle, where the same work buys four times the weights and twice the reach."""

    def __init__(self, width: int, coarse: int, count: int) -> None:
        super().__init__()
        self.down, self.up = ByteConv(4 * width, coarse, 1), ByteConv(coarse, 4 * width, 1)
        self.blocks = nn.Sequential(*(SkipBlock(coarse, coarse) for _ in range(count)))
        nn.init.constant_(self.up.norm.weight, 0.3)

    def forward(self, planes: Tensor) -> Tensor:
        # As pixel_unshuffle and pixel_shuffle, but each pixel's channels stay together, which is far faster.
        batch, width, rows, columns = planes.shape
        cells = planes.permute(0, 2, 3, 1).reshape(batch, rows // 2, 2, columns // 2, 2 * width).transpose(2, 3)
        given = cells.flatten(3).permute(0, 3, 1, 2)
        found = self.up.rectified(self.blocks(self.down.rectified(given)), given)
        cells = found.permute(0, 2, 3, 1).unflatten(3, (2, 2 * width)).transpose(2, 3)
        return cells.reshape(batch, rows, columns, width).permute(0, 3, 1, 2)


class Despeckler(Network):
    kind = "despeckler"

    def __init__(self, width: int = 48, inner: int = 48, coarse: int = 0) -> None:
        """Channels between the blocks and inside them. Without `coarse`, all five are at one size, as in the paper."""
        super().__init__()
        self.config = {"width": width, "inner": inner, "coarse": coarse}
        self.head = ByteConv(12, width, zero=NEGATIVE_LEVELS, normalised=False)
        middle = [Coarser(width, coarse, 3)] if coarse else [SkipBlock(width, inner) for _ in range(3)]
        self.blocks = nn.Sequential(SkipBlock(width, inner), *middle, SkipBlock(width, inner))
        self.tail = ByteConv(width, 4, normalised=False)
        nn.init.normal_(self.tail.conv.weight, std=1e-3)

    def forward(self, intensity: Tensor, valid: Tensor, looks: Tensor, correlation: Tensor) -> Tensor:
        """Despeckled intensity. Images are (batch, 1, rows, columns), and zero where `valid` is zero."""
        rows, columns = intensity.shape[-2:]
        amplitude, valid = pad_to_multiple(intensity.sqrt(), CELL), pad_to_multiple(valid, CELL)
        # Dividing by the local level makes the result independent of calibration.
        level = local_level(amplitude, valid)
        # Rounded as the first layer will round it, or that error would stay in the result.
        seen = (amplitude / level + FLOOR).log_().mul_(valid).mul_(2 / STEP).round_().mul_(STEP / 2)
        # Nodata looks like the zero padding beyond the image's edge, so it cannot bleed.
        # The factors spread each plane over a byte's levels.
        planes = [seen * 2, *(valid * (4 * given).view(-1, 1, 1, 1) for given in (looks.rsqrt(), correlation))]
        quarters = F.pixel_unshuffle(self.head.entering(torch.cat(planes, 1)), 2)
        hidden = self.blocks(self.head.rectified(quarters.contiguous(memory_format=torch.channels_last)))
        speckle = F.pixel_shuffle(self.tail.unrounded(hidden).contiguous(), 2)
        clean = (seen - speckle).exp() - FLOOR
        positive = 0.5 * (clean + (clean.square() + 4e-4).sqrt())
        return (positive * level).square()[..., :rows, :columns]


def local_level(amplitude: Tensor, valid: Tensor) -> Tensor:
    """A smooth mean amplitude over about 24 pixels, taken on square roots so that reflectors hardly move it."""
    total, count = (box_mean(block_mean(plane, CELL), 3) for plane in (amplitude.sqrt(), valid))
    return enlarge((total / count.clamp_min(1e-6)).square().clamp_min(1e-18), CELL)
