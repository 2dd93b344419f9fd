"""A photo's correction: smooth maps and a few numbers. Applied pixel by pixel, it cannot move or invent an edge.

Pixels are (batch, 3, rows, columns) from 0 to 1.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..filters import guided_fit
from .pixel import TOE, Tone, corrected, grey_of

MAX_HAZE = 1.3  # optical depth; removing more would mostly amplify noise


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

    def tone(self, strengths: Strengths) -> Tone:
        gains = (0.3 * strengths.colour * self.numbers[:, 3:6]).exp()
        saturation = 0.3 * strengths.colour * self.numbers[:, 6:7]
        stretch = (strengths.haze * self.depth.amax((2, 3), keepdim=True)).clamp_max(MAX_HAZE).exp()
        white = ((self.airlight + (1 - self.airlight) * stretch) * gains).amax(1, keepdim=True).clamp_min(1)
        peak = white + 0.15 * (self.clarity(strengths).abs() + saturation.abs())
        toe = float(TOE) * min(1, strengths.haze) + 1e-6
        return Tone(self.airlight.split(1, 1), gains.split(1, 1), saturation, peak.detach(), toe)


def brightness(pixels: Tensor) -> Tensor:
    return grey_of(pixels.split(1, 1))


def detail_fit(grey: Tensor) -> tuple[Tensor, Tensor]:
    """Slope and offset that give fine texture without the strong edges, which would ring."""
    slope, offset = guided_fit(grey, grey, 9, 0.01)
    return 1 - slope, -offset


def without_haze(pixels: Tensor, stretch: Tensor, airlight: Tensor) -> Tensor:
    """Koschmieder's law solved for the ground; `stretch` is one over the transmission."""
    return torch.lerp(airlight, pixels, stretch)


def apply(pixels: Tensor, maps: Tensor, tone: Tone) -> Tensor:
    """`maps` are the generator's, at the size of `pixels`."""
    return torch.cat(corrected(pixels.split(1, 1), maps.split(1, 1), tone), 1)
