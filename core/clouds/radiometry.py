"""From pixel values in unknown units to what the U-Net sees.

Bands are one panchromatic band; red, green, blue; or red, green, blue, near infrared.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

FEATURES = 8
KINDS = 6  # 8-bit or not, times the three band sets
EIGHT_BIT, SCALED_REFLECTANCE = 255.0, 10_000.0


def full_scale(sample: Tensor) -> float:
    """The value that stands for white, judged from the values because exports often change the data type."""
    top = float(sample.flatten().kthvalue(max(1, int(0.999 * sample.numel()))).values)
    if top <= 2:
        return 1.0
    if top <= 255:
        return EIGHT_BIT
    return SCALED_REFLECTANCE


@dataclass(frozen=True)
class Radiometry:
    """One scene's statistics, gathered once so that all its tiles are treated alike."""

    white: float
    mean: Tensor
    spread: Tensor

    @classmethod
    def of(cls, sample: Tensor, white: float | None = None) -> "Radiometry":
        """From valid pixels as (bands, count)."""
        white = white or full_scale(sample)
        mean = sample.mean(1) / white
        # The floor stops a featureless scene's noise from being stretched into clouds.
        spread = sample.std(1, correction=0) / white + 0.02 * mean.abs() + 1e-4
        return cls(white, mean[:, None, None], spread[:, None, None])

    @property
    def kind(self) -> int:
        return (1, 3, 4).index(len(self.mean)) + 3 * (self.white == EIGHT_BIT)

    def features(self, bands: Tensor, valid: Tensor | None = None) -> Tensor:
        """Each band relative to the scene, which suits any sensor, and absolute, which tells overcast from clear."""
        unit = bands / self.white
        relative = ((unit - self.mean.to(unit.device)) / self.spread.to(unit.device)).clamp_(-6, 10)
        absolute = unit.clamp_(0, 7).add_(0.03).log_().add_(1.3).mul_(1.5)
        features = torch.zeros(FEATURES, *bands.shape[1:], device=bands.device)
        features[:3], features[3:6] = relative[:3], absolute[:3]
        # Colour is faint beside brightness; this keeps it from being lost in bfloat16.
        if len(bands) > 1:
            features[3], features[5] = 3 * (absolute[0] - absolute[1]), 3 * (absolute[2] - absolute[1])
        else:
            features[3] = features[5] = 0
        if len(bands) == 4:
            features[6], features[7] = relative[3], absolute[3] - absolute[0]
        return features if valid is None else features.mul_(valid)
