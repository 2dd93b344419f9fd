"""Despeckling one band on arrays: what is measured once for the scene, and the filter for each tile."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..filters import block_mean, enlarge, gaussian_blur, pad_to_multiple
from ..sar_units import from_intensity, to_intensity
from .estimate import Speckle, estimate_speckle
from .network import CELL, Despeckler

TRAINED_LOOKS = 16
Filter = Callable[[np.ndarray, np.ndarray, Speckle], np.ndarray]  # intensity and validity to intensity


@dataclass(frozen=True)
class Band:
    units: str
    speckle: Speckle
    typical: float  # intensities are divided by this, to stay far from float32's limits
    noise_floor: float  # what noise removal took away; put back while filtering, so that no value is negative

    @classmethod
    def measure(
        cls, patches: list[tuple[np.ndarray, np.ndarray]], units: str, looks: float, correlation: float
    ) -> "Band":
        """`looks` of 0 and a negative `correlation` are estimated."""
        patches = [(to_intensity(values, units), valid) for values, valid in patches]
        sample = np.concatenate([intensity[valid][::3] for intensity, valid in patches])
        typical = float(np.median(sample[sample > 0])) if (sample > 0).any() else 1.0
        floor = float(np.clip(-np.percentile(sample, 0.1), 0, 10 * typical)) if len(sample) else 0.0
        found = estimate_speckle([((intensity + floor) / typical, valid) for intensity, valid in patches], looks)
        found = found or Speckle(looks or 1, 0)
        return cls(units, Speckle(found.looks, found.correlation if correlation < 0 else correlation), typical, floor)

    def despeckle(self, values: np.ndarray, valid: np.ndarray, method: Filter) -> tuple[np.ndarray, np.ndarray]:
        """The result in the band's units, and the ratio of intensities before and after. NaN where invalid."""
        noisy = ((to_intensity(values, self.units) + self.noise_floor) / self.typical).clip(0, 1e12) * valid
        clean = np.where(valid, np.maximum(method(noisy, valid, self.speckle), 1e-12), np.float32(np.nan))
        intensity = np.maximum(clean * self.typical - self.noise_floor, 1e-3 * self.noise_floor)
        return from_intensity(intensity, self.units), noisy / clean


def network_filter(network: Despeckler) -> Filter:
    device = next(network.parameters()).device

    def run(intensity: np.ndarray, valid: np.ndarray, speckle: Speckle) -> np.ndarray:
        # A power makes speckle that is fainter than any in training as strong as the faintest there.
        power = min(2.5, math.sqrt(max(1, speckle.looks / TRAINED_LOOKS)))
        noisy, mask = (torch.from_numpy(plane)[None, None].to(device).float() for plane in (intensity, valid))
        given = torch.tensor([min(speckle.looks, TRAINED_LOOKS), speckle.correlation], device=device).float()
        clean = network(noisy**power, mask, given[0], given[1]).pow_(1 / power)
        return _with_local_mean(clean * mask, noisy, mask)[0, 0].cpu().numpy()

    return run


def _with_local_mean(clean: Tensor, noisy: Tensor, valid: Tensor) -> Tensor:
    """Take out what bias the network leaves, over about 40 pixels, so that calibrated backscatter stays calibrated."""
    planes = (noisy, clean, noisy / (clean + 1e-20), valid)
    before, after, ratios, share = (block_mean(pad_to_multiple(plane, CELL), CELL) for plane in planes)
    # The ratio of sums follows the bright pixels and the mean of ratios the dark ones; both count.
    ratio = torch.lerp(share * before / (after + 1e-20), ratios, 0.3).clamp_max(3)
    errors, weights = gaussian_blur(torch.stack([ratio - share, share]), 1.3)
    return clean * enlarge(1 + errors / weights.clamp_min(0.2), CELL)[..., : clean.shape[-2], : clean.shape[-1]]
