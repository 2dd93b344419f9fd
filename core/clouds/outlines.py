"""The Markov field's prior for a hard mask, whose outlines may be several pixels out."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..filters import pad_to_multiple
from ..learning.byte_layers import SIGNED, ByteConv
from ..learning.layers import ConvNorm, Network
from .blocks import ResidualBlock
from .network import CLEAR, CLOUD, SHADOW
from .radiometry import FEATURES

STRIDE = 4  # tiles must start on a multiple of this
HALO = 48  # for the prior and the field together
REACH = 16  # pixels; the furthest an outline may move


def class_planes(labels: Tensor) -> Tensor:
    return torch.stack([labels == label for label in (CLEAR, CLOUD, SHADOW)], -3)


class OutlinePrior(Network):
    """A small U-Net that sees about 30 pixels around each one."""

    kind = "outlines"

    def __init__(self, fine: int = 48, coarse: int = 80) -> None:
        super().__init__()
        self.config = {"fine": fine, "coarse": coarse}
        self.stem, self.down = ConvNorm(FEATURES + 3, fine, 5, 2), ByteConv(fine, coarse, 3, 2)
        self.fine, self.merge = ResidualBlock(fine, fine), ResidualBlock(fine, fine, SIGNED)
        self.coarse = nn.Sequential(ResidualBlock(coarse, coarse), ResidualBlock(coarse, coarse))
        self.up, self.head = ByteConv(coarse, fine, 1, normalised=False), ByteConv(fine, 3 * 4, normalised=False)

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        """Class logits. Other labels than the three classes look like the padding beyond the image's edge."""
        planes = self.prepared(pad_to_multiple(torch.cat([features, class_planes(labels)], 1), STRIDE))
        fine = self.fine(self.fine.first.entering(self.stem(planes).float()))
        coarse = F.interpolate(self.up.unrounded(self.coarse(self.down.rectified(fine))), scale_factor=2)
        logits = F.pixel_shuffle(
            self.head.unrounded(self.merge(self.merge.first.shifted(fine, coarse))).contiguous(), 2
        )
        return logits[..., : labels.shape[1], : labels.shape[2]]
