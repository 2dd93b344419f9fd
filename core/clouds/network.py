"""The U-Net. Its encoder has the shape of ResNet-18's first three stages, so it can start from ImageNet weights."""

import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.layers import ConvNorm, Network
from ..learning.rounded_conv import RoundedConv
from .radiometry import FEATURES, TRAITS

STRIDE = 16  # tiles must start on a multiple of this
CLEAR, CLOUD, SHADOW = range(3)
UNLABELLED = 255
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
    def __init__(self, below: int, beside: int, outputs: int) -> None:
        super().__init__()
        self.below, self.beside = nn.Conv2d(below, outputs, 1), ConvNorm(beside, outputs, 1)
        self.merge = RoundedConv(outputs, outputs)

    def forward(self, below: Tensor, beside: Tensor) -> Tensor:
        enlarged = F.interpolate(self.below(below), scale_factor=2, mode="bilinear")
        return self.merge.rectified(self.beside.rectified(beside, enlarged))


class CloudNet(Network):
    kind = "clouds"

    def __init__(self) -> None:
        super().__init__()
        self.config = {}
        self.stem = RoundedConv(FEATURES, 64, 7, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(ResidualBlock(inputs, outputs), ResidualBlock(outputs, outputs))
            for inputs, outputs in ((64, 64), (64, 128), (128, 256))
        )
        self.scene = nn.Sequential(nn.Linear(TRAITS, 32), nn.ReLU(), nn.Linear(32, sum(SHIFTED)))
        self.ups = nn.ModuleList([UpBlock(256, 128, 96), UpBlock(96, 64, 48), UpBlock(48, 64, 16)])
        self.head = nn.Conv2d(16, 3, 3, padding=1)

    def forward(self, features: Tensor, traits: Tensor) -> Tensor:
        """Class logits. They are found at half size, since the Markov step places the edges."""
        # The scene's traits shift the input of every stage.
        shifts = self.scene(traits.to(self.head.weight))[..., None, None].split(SHIFTED, 1)
        skips = [self.stem.rectified(self.prepared(features))]
        planes = F.max_pool2d(skips[0], 2)
        for stage, shift in zip(self.stages, shifts[:3], strict=True):
            skips.append(planes := stage(planes + shift))
        for up, skip, shift in zip(self.ups, skips[-2::-1], shifts[3:], strict=True):
            planes = up(planes + shift, skip)
        return F.interpolate(self.head(planes).float().contiguous(), scale_factor=2, mode="bilinear")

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
