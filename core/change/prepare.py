"""Getting one date ready for comparison. Images are (bands, rows, columns)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..filters import masked_blur, median_filter

HALO = 7
LEAST_BLUR, MOST_BLUR, BLUR_PER_NOISE = 0.65, 2.0, 1.4
RADAR_BLUR = 1.3
STATISTICS_PIXELS = 40_000


def thinned(image: Tensor, valid: Tensor, count: int = STATISTICS_PIXELS) -> Tensor:
    """About `count` valid pixels as (bands, pixels), on the CPU."""
    at = valid.flatten().nonzero()[:, 0]
    return image.flatten(1)[:, at[:: len(at) // count | 1]].cpu()


def _per_band(values: np.ndarray | Tensor, like: Tensor) -> Tensor:
    return torch.as_tensor(values).float().to(like.device)[:, None, None]


@dataclass(frozen=True)
class Scaling:
    """Only a change of units, as the paper has it."""

    centre: Tensor
    spread: Tensor

    @classmethod
    def fit(cls, image: Tensor, valid: Tensor, each_band: bool = False) -> "Scaling":
        sample = thinned(image, valid).double()
        spread = sample.std(1, correction=0)
        spread = spread if each_band else spread.square().mean().sqrt().expand(len(spread))
        return cls(_per_band(sample.mean(1), image), _per_band(torch.where(spread > 0, spread, 1), image))

    def __call__(self, image: Tensor, valid: Tensor) -> Tensor:
        scaled = (image - self.centre).div_(self.spread)
        # Nodata takes after its neighbours, so that the spatial variants do not see an edge there.
        return scaled if valid.all() else torch.where(valid, scaled, masked_blur(scaled, valid, 1.5))


@dataclass(frozen=True)
class Impulses:
    """Salt and pepper: pixels at a band's extremes that stand apart from their neighbours."""

    low: Tensor
    high: Tensor

    @classmethod
    def fit(cls, image: Tensor, valid: Tensor) -> "Impulses":
        return cls(*(_per_band(level, image) for level in np.percentile(thinned(image, valid), (0.1, 99.9), axis=1)))

    def __call__(self, image: Tensor, valid: Tensor) -> Tensor:
        result = image.clone()
        for plane, low, high in zip(result, self.low, self.high, strict=True):
            median = median_filter(plane if valid.all() else torch.where(valid, plane, masked_blur(plane, valid, 0.7)))
            wrong = ((plane <= low) | (plane >= high)) & ((plane - median).abs_() > 0.15 * (high - low))
            torch.where(wrong, median, plane, out=plane)
        return result


@dataclass(frozen=True)
class Logarithm:
    """Radar's multiplicative speckle and calibration become additive, so a difference is the log ratio."""

    floor: Tensor  # zeros are data, and need a logarithm too

    @classmethod
    def fit(cls, intensity: Tensor, valid: Tensor) -> "Logarithm":
        return cls(_per_band(0.08 * thinned(intensity, valid).clamp_min(0).sqrt().mean(1) + 1e-20, intensity))

    def __call__(self, intensity: Tensor, valid: Tensor) -> Tensor:
        return intensity.clamp_min(0).sqrt_().div_(self.floor).add_(1).log_()


def blur_for(image: Tensor, valid: Tensor) -> float:
    """More for a noisy image, whose bands have a spread of 1."""
    if min(valid.shape) < 3:
        return LEAST_BLUR
    roughness = image[:, :600].diff(2, -1).diff(2, -2) / 6
    sample = thinned(roughness, valid[1:-1, 1:-1][: roughness.shape[1]], 10_000)
    noise = float((sample.abs().median(1).values / 0.6745).mean()) if sample.numel() else 0
    return min(MOST_BLUR, max(LEAST_BLUR, BLUR_PER_NOISE * noise))
