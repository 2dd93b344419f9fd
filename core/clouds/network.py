"""The cloud model: one U-Net looks closely, and another takes a wide view of the scene at reduced size.

The wide one is the worse of the two, but it errs in other places, so their blend beats either.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..filters import block_mean, enlarge, pad_to_multiple
from ..learning.layers import Network
from .radiometry import unstretched
from .unet import STRIDE, UNet

CLEAR, CLOUD, SHADOW = range(3)
UNLABELLED = 255
REDUCTION = 4
WIDE_SHARE = 0.25  # chosen on the validation scenes


def wide_view(features: Tensor) -> Tensor:
    return block_mean(features.float(), REDUCTION)


class CloudNet(Network):
    kind = "clouds"

    def __init__(self) -> None:
        super().__init__()
        self.config = {}
        self.close, self.wide = UNet(), UNet()
        # Added to the logits, for the U-Nets mark too little cloud, except in pictures stretched for display.
        self.offsets = nn.Parameter(torch.zeros(3))

    def forward(self, features: Tensor, traits: Tensor) -> Tensor:
        return self.logits(*self.entry(features), traits)

    def entry(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The steps at full size, which may be taken a few rows at a time."""
        return *self.close.entry(features), wide_view(features)

    def logits(
        self, planes: Tensor, detail: Tensor, reduced: Tensor, traits: Tensor, corner: tuple[int, int] = (0, 0)
    ) -> Tensor:
        """`corner` is the tile's first row and column in its scene."""
        # Padded so that the wide U-Net's strides fall on the same pixels however the scene is tiled.
        (top, left), (rows, columns) = (start // REDUCTION % STRIDE for start in corner), reduced.shape[-2:]
        padded = pad_to_multiple(F.pad(reduced, (left, 0, top, 0)), STRIDE)
        wide = self.wide(padded, traits)[..., top : top + rows, left : left + columns]
        blend = self.close.logits(planes, detail, traits).lerp(enlarge(wide, REDUCTION // 2), WIDE_SHARE)
        offsets = unstretched(traits).to(blend).outer(self.offsets.float())
        return enlarge(blend.add_(offsets[..., None, None]), 2)
