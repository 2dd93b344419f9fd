"""A photo's correction: smooth maps and a few numbers. Applied pixel by pixel, it cannot move or invent an edge.

Pixels are (batch, 3, rows, columns) from 0 to 1.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..filters import guided_fit

MAX_HAZE = 1.3  # optical depth; removing more would mostly amplify noise
MAX_LIFT = 2.2
KNEE, TOE = 0.82, 0.05


@dataclass(frozen=True)
class Strengths:
    haze: float = 1.0
    shadows: float = 1.0
    colour: float = 1.0


@dataclass(frozen=True)
class Look:
    """What is decided for a frame as a whole, and shared with its neighbours in a flight."""

    depth: Tensor  # optical depth of haze, (batch, 1, 16, 16)
    numbers: Tensor  # (batch, 8, 1, 1), named below

    @property
    def airlight(self) -> Tensor:
        return 0.7 + 0.3 * self.numbers[:, 0:1] + 0.1 * F.pad(self.numbers[:, 1:3], (0, 0, 0, 0, 1, 0))

    def clarity(self, strengths: Strengths) -> Tensor:
        return strengths.haze * self.numbers[:, 7:8]

    def brightened(self, log_gains: Tensor) -> "Look":
        numbers = self.numbers.clone()
        numbers[:, 3:6] += log_gains[:, None, None] / 0.3
        return Look(self.depth, numbers)

    def tone(self, strengths: Strengths) -> "Tone":
        gains = (0.3 * strengths.colour * self.numbers[:, 3:6]).exp()
        saturation = 0.3 * strengths.colour * self.numbers[:, 6:7]
        stretch = (strengths.haze * self.depth.amax((2, 3), keepdim=True)).clamp_max(MAX_HAZE).exp()
        white = ((self.airlight + (1 - self.airlight) * stretch) * gains).amax(1, keepdim=True).clamp_min(1)
        peak = white + 0.15 * (self.clarity(strengths).abs() + saturation.abs())
        return Tone(self.airlight, gains, saturation, peak.detach(), TOE * min(1, strengths.haze) + 1e-6)


@dataclass(frozen=True)
class Tone:
    """A look's numbers at the user's strengths."""

    airlight: Tensor
    gains: Tensor
    saturation: Tensor
    peak: Tensor  # about the brightest value that white can become
    toe: float


def brightness(pixels: Tensor) -> Tensor:
    red, green, blue = pixels.split(1, 1)
    return (red + green).add_(blue).mul_(1 / 3)


def detail_fit(grey: Tensor) -> tuple[Tensor, Tensor]:
    """Slope and offset that give fine texture without the strong edges, which would ring."""
    slope, offset = guided_fit(grey, grey, 9, 0.01)
    return 1 - slope, -offset


def without_haze(pixels: Tensor, stretch: Tensor, airlight: Tensor) -> Tensor:
    """Koschmieder's law solved for the ground; `stretch` is one over the transmission."""
    return torch.lerp(airlight, pixels, stretch)


def apply(pixels: Tensor, maps: Tensor, tone: Tone) -> Tensor:
    """`maps` are the generator's, at the size of `pixels`."""
    stretch, detail_slope, detail_offset, lift_slope, lift_offset = maps.split(1, 1)
    clear = without_haze(pixels, stretch, tone.airlight)
    grey = brightness(clear)
    # However the mask errs, bright pixels are not shadow.
    lift = torch.addcmul(lift_offset, lift_slope, grey).clamp_(0, MAX_LIFT) * grey.mul(-2.4).add_(1.6).clamp_(0, 1)
    # Texture is added after the lift, which amplifies a shadow's noise enough already.
    lit = soft_black(sunlit(clear, lift) + torch.addcmul(detail_offset, detail_slope, grey), tone.toe) * tone.gains
    vivid = soft_white(torch.lerp(lit, brightness(lit), -tone.saturation), tone.peak)
    # White sky and roofs stay as they are: neither tinted nor blown.
    return torch.lerp(vivid, pixels, brightness(pixels).sub(0.84).mul_(7).clamp_(0, 1))


def sunlit(pixels: Tensor, lift: Tensor) -> Tensor:
    """Add light to shadows. They are lit by the sky, so a plain gain would leave them bright blue."""
    red, green, blue = pixels.split(1, 1)
    skylight = (blue - torch.maximum(torch.lerp(red, green, 0.7), red)).relu_() * lift.clamp_max(1)
    # The constant gives back what removing haze took from the darkest parts.
    lit = torch.addcmul(brightness(pixels).mul_(0.5).add_(0.04) * lift, pixels, 0.5 * lift + 1)
    return torch.addcmul(lit, skylight, pixels.new_tensor([0.9, 0.1, -1.0])[:, None, None])


def soft_black(values: Tensor, toe: float = TOE) -> Tensor:
    """Approach 0 along a parabola instead of clipping."""
    rounded = F.smooth_l1_loss(values, values.new_zeros(()).expand_as(values), reduction="none", beta=toe)
    return torch.lerp(values, rounded, 0.5).add_(toe / 4)


def soft_white(values: Tensor, peak: Tensor | float) -> Tensor:
    """Bend everything from the knee to `peak` in under 1, so that highlights keep their detail."""
    over = values.sub(KNEE).relu_()
    bend = over * (1 / (1 - KNEE) - 1 / (peak - KNEE))
    return torch.addcdiv(values.clamp(0, KNEE), over, bend.add_(1)).clamp_max_(1)
