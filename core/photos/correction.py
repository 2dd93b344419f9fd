"""A photo's correction: smooth maps and a few numbers. Applied pixel by pixel, it cannot move or invent an edge.

Pixels are (batch, 3, rows, columns) from 0 to 1.
"""

from dataclasses import dataclass

import torch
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
    numbers: Tensor  # (batch, 11, 1, 1), named below

    @property
    def airlight(self) -> Tensor:
        return 0.75 + 0.3 * self.numbers[:, 0:3]

    def gains(self, strengths: Strengths) -> Tensor:
        return (0.3 * strengths.colour * self.numbers[:, 3:6]).exp()

    def saturation(self, strengths: Strengths) -> Tensor:
        return 0.3 * strengths.colour * self.numbers[:, 6:7]

    def clarity(self, strengths: Strengths) -> Tensor:
        return strengths.haze * self.numbers[:, 7:8]

    @property
    def sunlight(self) -> Tensor:
        """Shadows lack more red than blue."""
        return 1 + 0.3 * self.numbers[:, 8:11]


def brightness(pixels: Tensor) -> Tensor:
    return pixels.sum(1, keepdim=True).div_(3)


def detail_fit(grey: Tensor) -> tuple[Tensor, Tensor]:
    """Slope and offset that give fine texture without the strong edges, which would ring."""
    slope, offset = guided_fit(grey, grey, 9, 0.01)
    return 1 - slope, -offset


def without_haze(pixels: Tensor, stretch: Tensor, look: Look) -> Tensor:
    """Koschmieder's law solved for the ground; `stretch` is one over the transmission."""
    return torch.addcmul(look.airlight, pixels - look.airlight, stretch)


def apply(pixels: Tensor, maps: Tensor, look: Look, strengths: Strengths) -> Tensor:
    """`maps` are the generator's, at the size of `pixels`."""
    stretch, detail_slope, detail_offset, lift_slope, lift_offset = maps.split(1, 1)
    clear = without_haze(pixels, stretch, look)
    grey = brightness(clear)
    lift = torch.addcmul(lift_offset, lift_slope, grey).clamp(0, MAX_LIFT)
    # However the mask errs, bright pixels are not shadow.
    lift = lift * (1.6 - 2.4 * grey).clamp(0, 1)
    clear = soft_black(clear + torch.addcmul(detail_offset, detail_slope, grey))
    gains = look.gains(strengths)
    lit = clear * torch.addcmul(gains, lift, gains * look.sunlight)
    return soft_white(torch.lerp(lit, brightness(lit), -look.saturation(strengths)))


def soft_black(values: Tensor) -> Tensor:
    """Approach 0 along a parabola instead of clipping."""
    return torch.maximum(values, (values.clamp(-TOE, TOE) + TOE).square() / (4 * TOE))


def soft_white(values: Tensor) -> Tensor:
    """Approach 1 without reaching it, so that highlights keep their detail."""
    over = (values - KNEE).clamp_min(0)
    return (values - over.square() / (over + (1 - KNEE))).clamp_min(0)
