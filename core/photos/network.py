"""The GAN. The generator looks at a reduced copy of a photo and predicts its correction."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..filters import box_mean, local_maximum, pad_edges
from ..learning.layers import Network
from .correction import MAX_HAZE, Look, Strengths, apply, brightness, detail_fit, without_haze
from .pixel import MAX_LIFT
from .shadows import lift_fit

THUMBNAIL = 192


def _conv(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation)
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, nn.LeakyReLU(0.1, inplace=True))


def _output(inputs: int, outputs: int) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, 1)
    nn.init.normal_(conv.weight, std=1e-3)
    nn.init.zeros_(conv.bias)  # type: ignore[arg-type]
    return conv


class Context(nn.Module):
    """A residual step in which every cell hears from the whole frame."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.near, self.whole = _conv(width, width, dilation=dilation), nn.Conv2d(2 * width, width, 1)
        self.out = _output(width, width)

    def forward(self, planes: Tensor) -> Tensor:
        return planes + self.out(self.near(planes + self.whole(_summary(planes))))


def _summary(planes: Tensor) -> Tensor:
    return torch.cat([planes.mean((2, 3), keepdim=True), planes.amax((2, 3), keepdim=True)], 1)


class Generator(Network):
    kind = "enhancer"

    def __init__(self) -> None:
        super().__init__()
        self.config = {}
        self.survey = nn.Sequential(
            _conv(11, 32), _conv(32, 48, 2), _conv(48, 64, 2), *(Context(64, dilation) for dilation in (1, 2, 4, 1))
        )
        self.depth = _output(64, 1)
        self.numbers = nn.Sequential(nn.Conv2d(128, 64, 1), nn.LeakyReLU(0.1), _output(64, 8))
        self.fine = nn.Sequential(_conv(8, 16, 2), _conv(16, 16))
        self.coarse = nn.Sequential(_conv(16, 32, 2), _conv(32, 48, 2), _conv(48, 48, dilation=2), _conv(48, 16))
        self.lift = nn.Sequential(_conv(16, 16), _output(16, 4))

    def look(self, photo: Tensor) -> Look:
        """Haze and colour, judged on a thumbnail of fixed size so that the photo's own size does not matter."""
        small = F.interpolate(photo, (THUMBNAIL, THUMBNAIL), mode="bilinear", antialias=True)
        grey, mean, darkest = brightness(small), F.avg_pool2d(small, 3), -F.max_pool2d(-small, 3)
        texture = F.avg_pool2d((grey - box_mean(grey, 3)).abs(), 3)
        dark_channel = -local_maximum(-darkest.amin(1, keepdim=True), 5)  # the classic estimate of haze
        levels = torch.cat([mean, darkest, dark_channel, F.max_pool2d(grey, 3)], 1)
        planes = [4 * (levels - 0.45), 10 * (mean[:, ::2] - mean[:, 1:2]), (texture + 0.002).log() + 4.5]
        hidden = self.survey(self.prepared(torch.cat(planes, 1)))
        depth = box_mean(F.softplus(self.depth(hidden).float() * 0.5 + 0.2, 10), 3)
        return Look(depth, self.numbers(_summary(hidden)).float())

    def maps(self, photo: Tensor, look: Look, strengths: Strengths) -> Tensor:
        """The five planes that `apply` needs, at the size of the reduced photo."""
        rows, columns = photo.shape[-2:]
        depth = F.interpolate(look.depth, (rows, columns), mode="bilinear")
        stretch = (strengths.haze * depth).clamp_max(MAX_HAZE).exp()
        grey = brightness(without_haze(photo, stretch, look.airlight)).detach()
        # Shadows are sought in the photo as it is without haze, however much of that the user removes.
        clear = without_haze(photo, depth.clamp_max(MAX_HAZE).exp(), look.airlight).detach().clamp(0, 1)
        logs = (clear + 0.05).log()
        level = (clear.mean((1, 2, 3), keepdim=True) + 0.05).log()
        tint = 4 * (logs[:, ::2] - logs[:, 1:2])
        planes = torch.cat([2 * (logs - level), tint - tint.mean((2, 3), keepdim=True), tint, 2 * depth.detach()], 1)
        fine = self.fine(self.prepared(pad_edges(planes, 0, -columns % 8, 0, -rows % 8)))
        hidden = fine + F.interpolate(self.coarse(fine), scale_factor=4, mode="bilinear")
        logits = F.pixel_shuffle(self.lift(hidden).float().contiguous(), 2)[..., :rows, :columns]
        # Softly bounded: most pixels are lit, and a plain sigmoid would sink to 0 everywhere and stop learning.
        lift = (6 * F.softsign(logits / 3 - 0.6)).sigmoid() * MAX_LIFT
        # Under thick haze the sun casts no shadows.
        lift = lift * (2.5 - 5 * look.depth.mean((2, 3), keepdim=True).detach()).clamp(0, 1)
        details = [plane * look.clarity(strengths) for plane in detail_fit(grey)]
        return torch.cat([stretch, *details, *lift_fit(grey, lift, strengths.shadows)], 1)

    def forward(self, photo: Tensor) -> Tensor:
        look = self.look(photo)
        return apply(photo, self.maps(photo, look, Strengths()), look.tone(Strengths()))


class Discriminator(nn.Sequential):
    """Logits that a patch's texture is a retouched photo's. It sees grey, since colour has a loss of its own."""

    def __init__(self) -> None:
        super().__init__(_conv(1, 16, 2), _conv(16, 32, 2), _conv(32, 48, 2), _conv(48, 48), nn.Conv2d(48, 1, 1))

    def forward(self, photo: Tensor) -> Tensor:
        return super().forward(4 * (brightness(photo) - 0.5)).float().mean((1, 2, 3))
