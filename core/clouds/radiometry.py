"""From pixel values in unknown units to what the U-Net sees.

Bands are one panchromatic band; red, green, blue; or red, green, blue, near infrared.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

FEATURES, TRAITS = 12, 10  # of each pixel, and of the scene
NEGATIVE_LEVELS = 106  # features run from about -3.3 to 4.6, which a first layer takes as the levels of a byte
EIGHT_BIT, SCALED_REFLECTANCE, SIXTEEN_BIT = 255.0, 10_000.0, 65_535.0
AIR_LIGHT = 0.05  # of white: about the darkest that visible bands get at the top of the atmosphere


def full_scale(sample: Tensor) -> float:
    """The value that stands for white, judged from the values because exports often change the data type."""
    low, top = np.percentile(sample.numpy(), (1, 99.9))
    if top <= 2:
        return 1.0
    if top <= 255:
        return EIGHT_BIT
    if top > 30_000 and low < 4500:  # a picture stretched over 16 bits; Landsat's counts start at 5000
        return SIXTEEN_BIT
    return SCALED_REFLECTANCE


def _compressed(unit: Tensor) -> Tensor:
    """Shares of white on a log scale around zero, in place."""
    return unit.clamp_(0, 7).add_(0.03).log_().add_(1.3).mul_(1.5)


def _stretched(above_dark: Tensor, most: float | None = None) -> Tensor:
    """A faint veil shows as a small step up from the darkest ground, so that end is stretched, in place."""
    return above_dark.clamp_(-0.5, most).add_(1).log_()


def _asinh(values: Tensor) -> Tensor:
    """torch's own takes ten times as long on a CPU."""
    return values.square().add_(1).sqrt_().add_(values.abs()).log_().copysign_(values)


def unstretched(traits: Tensor) -> Tensor:
    """From 0, where a display stretch has made the darkest ground black, to 1, where the air's light is left."""
    black, hazy = _compressed(torch.tensor([0, AIR_LIGHT])).tolist()
    *_, dark, _ = traits.unbind(-1)
    return ((dark - black) / (hazy - black)).clamp(0, 1)


@dataclass(frozen=True)
class Radiometry:
    """One scene's statistics, gathered once so that all its tiles are treated alike."""

    white: float
    mean: Tensor
    spread: Tensor
    dark: Tensor
    bright: Tensor

    @classmethod
    def of(cls, sample: Tensor, white: float | None = None) -> "Radiometry":
        """From valid pixels as (bands, count)."""
        white = white or full_scale(sample)
        mean = sample.mean(1) / white
        # The floor stops a featureless scene's noise from being stretched into clouds.
        spread = sample.std(1, correction=0) / white + 0.02 * mean.abs() + 1e-4
        dark = sample.kthvalue(sample.shape[1] // 50 + 1).values / white
        bright = sample.kthvalue(sample.shape[1] - sample.shape[1] // 200).values / white
        return cls(white, *(level[:, None, None] for level in (mean, spread, dark, bright)))

    def times(self, gains: Tensor) -> "Radiometry":
        return Radiometry(self.white, self.mean * gains, self.spread * gains, self.dark * gains, self.bright * gains)

    def traits(self) -> Tensor:
        """The kind of scene and its levels, by which the network tells a stretched picture from a sensor's counts."""
        kind = (1, 3, 4).index(len(self.mean)) + 3 * (self.white in (EIGHT_BIT, SIXTEEN_BIT))
        levels = torch.stack([self.mean, self.spread, self.dark, self.bright])[:, :3].mean((1, 2, 3))
        return torch.cat([torch.eye(6)[kind], _compressed(levels)])

    def features(self, bands: Tensor, valid: Tensor | None = None) -> Tensor:
        """Each band relative to the scene, which suits any sensor, and absolute, which tells overcast from clear."""
        unit = bands / self.white
        relative = (unit - self.mean.to(unit.device)).div_(2 * self.spread.to(unit.device)).clamp_(-3, 5)
        above_dark = (unit - self.dark.to(unit.device)).div_(0.1 * self.spread.to(unit.device))
        above_dark = _stretched(above_dark, 150).sub_(2)
        absolute = _compressed(unit)
        features = torch.zeros(FEATURES, *bands.shape[1:], device=bands.device)
        features[:3], features[3:6], features[8:11] = relative[:3], absolute[:3], above_dark[:3]
        # Colour is faint beside brightness; this keeps it from being lost in bfloat16.
        if len(bands) > 1:
            features[3], features[5] = 3 * (absolute[0] - absolute[1]), 3 * (absolute[2] - absolute[1])
        else:
            features[3] = features[5] = 0
        if len(bands) == 4:
            # Steep near zero: ice absorbs a few percent of near infrared, and cloud droplets do not.
            features[6], features[7] = relative[3], 0.6 * _asinh(12 * (absolute[3] - absolute[0]))
            features[11] = above_dark[3]
        return features if valid is None else features.mul_(valid)

    def brightness(self, bands: Tensor) -> Tensor:
        """What the Markov field sees. Blue shows a cloud's rim best."""
        weights = bands.new_tensor([1.0] if len(bands) == 1 else [0.0, 0.4, 0.6, 0.0][: len(bands)])[:, None, None]
        gains = weights / (0.2 * self.white * self.spread.to(bands.device))
        above_dark = (bands * gains).sum(0) - (gains * self.white * self.dark.to(bands.device)).sum()
        return _stretched(above_dark)
