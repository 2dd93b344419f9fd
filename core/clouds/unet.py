"""The U-Net. Its encoder has the shape of ResNet-18's first three stages, so it can start from ImageNet weights."""

import torch
from torch import Tensor, nn

from ..filters import enlarge, halved_by_maximum
from ..learning.byte_layers import ByteConv
from .blocks import ResidualBlock, Stage, UpBlock
from .radiometry import FEATURES, NEGATIVE_LEVELS, TRAITS

STRIDE = 16  # tiles must start on a multiple of this
ENTRY_REACH = 4  # pixels that `entry` needs around a part: the stem's three, rounded up to one at quarter size
SHIFTED = (64, 64, 128, 256, 96, 48)  # the channels that enter each stage, down and up
RESNET_SCALE = 0.25


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # 5 x 5 saves a tenth of the time, but is worse on pictures.
        self.stem = ByteConv(FEATURES, 64, 7, 2, NEGATIVE_LEVELS)
        self.stages = nn.ModuleList([Stage(64, 64), Stage(64, 128), Stage(128, 256)])
        self.scene = nn.Sequential(nn.Linear(TRAITS, 32), nn.ReLU(), nn.Linear(32, sum(SHIFTED)))
        self.ups = nn.ModuleList([UpBlock(256, 128, 96), UpBlock(96, 64, 48), UpBlock(48, 64, 16)])
        self.head = ByteConv(16, 3, normalised=False)

    def forward(self, features: Tensor, traits: Tensor) -> Tensor:
        return enlarge(self.logits(*self.entry(features), traits), 2)

    def entry(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """What the stem gives the encoder, at quarter size, and the last layers, at half size."""
        planes = self.stem.rectified(self.stem.entering(features.float()).contiguous(memory_format=torch.channels_last))
        return halved_by_maximum(planes), planes

    def logits(self, planes: Tensor, detail: Tensor, traits: Tensor) -> Tensor:
        """Class logits at half size, which is enough, since the Markov step places the edges."""
        # The scene's traits shift the input of every stage.
        shifts = self.scene(traits.to(self.head.conv.weight))[..., None, None].float().split(SHIFTED, 1)
        encoded = [detail]
        for stage, shift in zip(self.stages, shifts[:3], strict=True):
            encoded.append(planes := stage(planes, shift))
        for up, beside, shift in zip(self.ups, encoded[2::-1], shifts[3:], strict=True):
            planes = up(planes, beside, shift)
        return self.head.unrounded(planes)

    def start_from_resnet18(self, weights: dict[str, Tensor]) -> None:
        """Take the encoder from a ResNet-18 with torchvision's or timm's names."""

        def take(layer: ByteConv, conv: str, norm: str) -> None:
            kernel = weights[f"{conv}.weight"]
            layer.conv.weight.data.mul_(0.1)[:, : kernel.shape[1]] = kernel
            layer.norm.load_state_dict({name: weights[f"{norm}.{name}"] for name in layer.norm.state_dict()})
            # Scaled to fit a byte's levels. The next norm undoes that, since training starts on batch statistics.
            for part in layer.norm.parameters():
                part.data.mul_(RESNET_SCALE)

        take(self.stem, "conv1", "bn1")
        for number, stage in enumerate(self.stages, 1):
            for index, block in enumerate(part for part in stage.children() if isinstance(part, ResidualBlock)):
                prefix = f"layer{number}.{index}"
                take(block.first, f"{prefix}.conv1", f"{prefix}.bn1")
                take(block.second, f"{prefix}.conv2", f"{prefix}.bn2")
                if block.shortcut:
                    take(block.shortcut, f"{prefix}.downsample.0", f"{prefix}.downsample.1")
