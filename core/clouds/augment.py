"""Other weather and other sensors, simulated on reflectance as (red, green, blue[, near infrared], rows, columns)."""

import numpy as np
import torch
from torch import Tensor

from ..filters import box_mean, gaussian_blur
from ..learning.patches import fractal, half_plane, log_uniform, random_window
from .network import CLEAR, CLOUD, SHADOW
from .radiometry import EIGHT_BIT, SCALED_REFLECTANCE

UNLABELLED = 255
PATH_RADIANCE = torch.tensor([0.025, 0.04, 0.07, 0.01])[:, None, None]


def per_band(rng: np.random.Generator, bands: int, low: float, high: float) -> Tensor:
    return torch.tensor(rng.uniform(low, high, (bands, 1, 1)), dtype=torch.float32)


def add_clouds(rng: np.random.Generator, image: Tensor, labels: Tensor, veil: bool) -> tuple[Tensor, Tensor]:
    """Paste fractal cumulus or a veil, with its shadow."""
    side, margin = len(labels), 48
    shape = fractal(rng, side + margin, rng.uniform(0.4, 0.68), int(rng.choice([2, 3, 4, 6, 10])))
    edge = rng.uniform(-2.6, 0.4) if veil else rng.uniform(-0.9, 1.3)
    depth = (shape - edge).clamp_min(0) * (log_uniform(rng, 0.1, 0.6) if veil else log_uniform(rng, 0.8, 6))
    opacity = (1 - (-depth).exp()) * (rng.uniform(0.5, 1) if veil else 1)
    top, left, down, across = rng.integers(0, margin, 4)
    cover, shade = opacity[top : top + side, left : left + side], opacity[down : down + side, across : across + side]
    if rng.random() < (0.5 if veil else 0.8):
        air = PATH_RADIANCE[: len(image)].minimum(image)
        image = air + (image - air) * (1 - shade * rng.uniform(0.55, 0.85))
        labels = torch.where((labels == CLEAR) & (shade > 0.25), torch.where(shade > 0.45, SHADOW, UNLABELLED), labels)
    # Billows are lit from one side.
    billows = fractal(rng, side, rng.uniform(0.5, 0.75), 4, side // 2)
    relief = torch.gradient(billows + shape[top : top + side, left : left + side], dim=int(rng.integers(2)))[0]
    light = 1 + rng.uniform(0.02, 0.12) * billows + rng.uniform(0, 0.02 if veil else 0.08) * relief / relief.std()
    albedo = max(rng.uniform(0.35, 0.85), 1.4 * float(image[:3].mean()))
    image = image + cover * (albedo * light * per_band(rng, len(image), 0.97, 1.03) - image)
    doubtful = (cover > 0.05) & (labels != CLOUD)
    return image, torch.where(cover > 0.11, CLOUD, torch.where(doubtful, UNLABELLED, labels)).to(torch.uint8)


def add_decoy(rng: np.random.Generator, image: Tensor, labels: Tensor, town: Tensor) -> Tensor:
    """Paste onto clear ground a town, which is bright like cloud, or a lake, which is dark like shadow."""
    side = len(labels)
    if rng.random() < 0.6:
        decoy = town[(slice(len(image)), *random_window(rng, town.shape, side))] * rng.uniform(0.8, 1.4)
    else:
        water = torch.tensor([0.01, 0.02, 0.02, 0.01])[: len(image), None, None] * per_band(rng, len(image), 0.5, 1.5)
        decoy = (PATH_RADIANCE[: len(image)] + water * log_uniform(rng, 0.3, 2)) * (1 + 0.015 * fractal(rng, side, 0.7))
    region = (fractal(rng, side, rng.uniform(0.4, 0.65)) > rng.uniform(0.2, 1.5)) & (
        box_mean((labels != CLEAR).float(), 9) == 0
    )
    return torch.lerp(image, decoy, gaussian_blur(region.float(), 0.6))


def nodata_pattern(rng: np.random.Generator, side: int) -> Tensor:
    """Where a tile is valid: beside a scene's edge, or between the gaps of Landsat 7."""
    if rng.random() < 0.65:
        return half_plane(rng, side)
    axis, period = torch.arange(side), rng.uniform(30, 70)
    return (axis[:, None] + rng.uniform(-0.25, 0.25) * axis) % period > period * rng.uniform(0.05, 0.4)


def as_another_sensor(rng: np.random.Generator, image: Tensor, scene: Tensor) -> tuple[Tensor, Tensor, float]:
    """Record a patch, and a sample of its whole scene, in one of the forms users bring. Also gives the white level."""
    bands, size = len(image), image.shape
    both = torch.cat([image.flatten(1), scene], 1)[..., None] * log_uniform(rng, 0.8, 1.3)
    draw = rng.random()
    if draw < 0.35:  # 8-bit counts, usually cut from Landsat's 16
        gain, offset = (195.3, 19.0) if rng.random() < 0.7 else (log_uniform(rng, 170, 700), rng.uniform(0, 25))
        both, white = (both * gain * per_band(rng, bands, 0.97, 1.03) + offset).round().clamp(0, 255), EIGHT_BIT
    elif draw < 0.65:
        both, white = _display_stretch(rng, both), EIGHT_BIT
    elif draw < 0.88:  # reflectance at the top of the atmosphere or the surface, with or without Sentinel-2's offset
        if rng.random() < 0.35:
            both = (both - PATH_RADIANCE[:bands] * rng.uniform(0.5, 1)).clamp_min(0) * 1.1
        both = (both * per_band(rng, bands, 0.95, 1.05) + 0.1 * (rng.random() < 0.2)) * SCALED_REFLECTANCE
        white = SCALED_REFLECTANCE
    elif draw < 0.93:  # Landsat's 16-bit counts, at level 1 or 2
        both, white = both * 50_000 + 5000 if rng.random() < 0.6 else both * 36_364 + 6000, SCALED_REFLECTANCE
    else:  # raw counts of 10 to 12 bits, each band with its own gain
        top = float(rng.choice([1023, 2047, 4095]))
        both = (both * top * log_uniform(rng, 1, 2.5) * per_band(rng, bands, 0.7, 1.3)).clamp(0, top)
        white = SCALED_REFLECTANCE
    count = size[1] * size[2]
    return both[:, :count].reshape(size), both[:, count:, 0], white


def _display_stretch(rng: np.random.Generator, values: Tensor) -> Tensor:
    if (draw := rng.random()) < 0.35:  # fixed, as in a true-colour browse image
        black, white = PATH_RADIANCE[: len(values)] * rng.uniform(0, 1) * (rng.random() < 0.5), rng.uniform(0.22, 0.7)
        unit = (values - black) / white
    elif draw < 0.7:  # divided by the brightest value, which leaves the blue of the air
        unit = values / values[:3, -4096::4].quantile(rng.uniform(0.97, 1)).clamp_min(0.1)
    else:  # between percentiles, of each band or of all
        sample = values[:, -4096::4, 0] if rng.random() < 0.5 else values[:, -4096::8].reshape(1, -1)
        tail = rng.uniform(0, 0.02)
        low, high = sample.quantile(torch.tensor([tail, 1 - tail]).float(), 1)[..., None, None]
        low = low * rng.uniform(0.5, 1)
        unit = (values - low) / (high - low).clamp_min(0.06)
    unit = (unit * per_band(rng, len(values), *((0.7, 1.2) if rng.random() < 0.2 else (0.93, 1.07)))).clamp(1e-4, 1)
    return (255 * unit ** (1 if rng.random() < 0.5 else rng.uniform(0.5, 1))).round()


def fewer_bands(rng: np.random.Generator, bands: int) -> Tensor:
    """A matrix that keeps the bands, drops near infrared, or mixes them into a panchromatic band."""
    draw = rng.random()
    if draw < 0.27:
        weights = per_band(rng, bands, 0.5, 1.5).view(1, -1)
        weights[:, 3:] *= rng.uniform(0, 1.5)
        return weights / weights.sum()
    return torch.eye(bands)[: 3 if draw < 0.55 else 4]
