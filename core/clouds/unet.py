"""The U-Net. Its encoder has the shape of ResNet-18's first three stages, so it can start from ImageNet weights."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..filters import enlarge
from ..learning.layers import ConvNorm
from ..learning.rounded_conv import RoundedConv
from .radiometry import FEATURES, TRAITS

STRIDE = 16  # tiles must start on a multiple of this
ENTRY_REACH = 4  # pixels that `entry` needs around a part: the stem's three, rounded up to one at quarter size
SHIFTED = (64, 64, 128, 256, 96, 48)  # the channels that enter each stage, down and up


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first, self.second = RoundedConv(inputs, outputs, stride=stride), RoundedConv(outputs, outputs)
        self.shortcut = ConvNorm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, planes: Tensor) -> Tensor:
        return self.second.rectified(self.first.rectified(planes), self.shortcut(planes))


class UpBlock(nn.Module):
    def __init__(self, below: int, outputs: int) -> None:
        super().__init__()
        self.below, self.merge = nn.Conv2d(below, outputs, 1), RoundedConv(outputs, outputs)

    def forward(self, below: Tensor, beside: Tensor) -> Tensor:
        enlarged = F.interpolate(self.below(below), scale_factor=2, mode="bilinear")
        return self.merge.rectified(enlarged.add_(beside).relu_())


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = RoundedConv(FEATURES, 64, 7, 2)  # 5 x 5 saves a tenth of the time, but is worse on pictures
        self.stages = nn.ModuleList(
            nn.Sequential(ResidualBlock(inputs, outputs), ResidualBlock(outputs, outputs))
            for inputs, outputs in ((64, 64), (64, 128), (128, 256))
        )
        self.scene = nn.Sequential(nn.Linear(TRAITS, 32), nn.ReLU(), nn.Linear(32, sum(SHIFTED)))
        self.skips = nn.ModuleList([ConvNorm(128, 96, 1), ConvNorm(64, 48, 1), ConvNorm(64, 16, 1)])
        self.ups = nn.ModuleList([UpBlock(256, 96), UpBlock(96, 48), UpBlock(48, 16)])
        self.head = nn.Conv2d(16, 3, 3, padding=1)

    def forward(self, features: Tensor, traits: Tensor) -> Tensor:
        return enlarge(self.logits(*self.entry(features), traits), 2)

    def entry(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """What the stem gives the encoder, at quarter size, and the last layers, at half size."""
        planes = self.stem.rectified(features.to(self.head.weight.dtype, memory_format=torch.channels_last))
        return F.max_pool2d(planes, 2), self.skips[2](planes)

    def logits(self, planes: Tensor, detail: Tensor, traits: Tensor) -> Tensor:
        """Class logits at half size, which is enough, since the Markov step places the edges."""
        # The scene's traits shift the input of every stage.
        shifts = self.scene(traits.to(self.head.weight))[..., None, None].split(SHIFTED, 1)
        encoded = []
        for stage, shift in zip(self.stages, shifts[:3], strict=True):
            encoded.append(planes := stage(planes + shift))
        besides = self.skips[0](encoded[1]), self.skips[1](encoded[0]), detail
        for up, beside, shift in zip(self.ups, besides, shifts[3:], strict=True):
            planes = up(planes + shift, beside)
        return self.head(planes).float()

    def start_from_resnet18(self, weights: dict[str, Tensor]) -> None:
        """Take the encoder from a ResNet-18 with torchvision's or timm's names."""

        def take(layer: ConvNorm, conv: str, norm: str) -> None:
            kernel = weights[f"{conv}.weight"]
            layer.conv.weight.data.mul_(0.1)[:, : kernel.shape[1]] = kernel
            layer.norm.load_state_dict({name: weights[f"{norm}.{name}"] for name in layer.norm.state_dict()})

        take(self.stem, "conv1", "bn1")
        for name, block in self.stages.named_modules():
            if isinstance(block, ResidualBlock):
                prefix = f"layer{int(name[0]) + 1}{name[1:]}"
                take(block.first, f"{prefix}.conv1", f"{prefix}.bn1")
                take(block.second, f"{prefix}.conv2", f"{prefix}.bn2")
                if isinstance(block.shortcut, ConvNorm):
                    take(block.shortcut, f"{prefix}.downsample.0", f"{prefix}.downsample.1")
