"""Other ground, simulated on reflectance as (red, green, blue[, near infrared], rows, columns)."""

import numpy as np
import torch
from torch import Tensor

from ..filters import box_mean, gaussian_blur
from ..learning.patches import fractal, log_uniform, per_band, random_window
from .network import CLEAR, CLOUD, SHADOW, UNLABELLED
from .sensors import PATH_RADIANCE, air_light
from .weather import SHADING


def recoloured(rng: np.random.Generator, image: Tensor) -> Tensor:
    """Cloud-free ground in other colours."""
    air = air_light(image)
    gains = per_band(rng, len(image), 0.65, 1.35) * log_uniform(rng, 0.8, 1.7)
    return air * rng.uniform(0.8, 1.3) + (image - air) * gains


def snow_or_sand(rng: np.random.Generator, image: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Bright ground under a tile's own clouds and shadows. Unlike cloud, it follows the ground's pattern."""
    side, open_sky = len(labels), 1 - (3 * box_mean((labels != CLEAR).float(), 9)).clamp_max(1)
    ground = (image - air_light(image))[:3].mean(0).add(0.02).log()
    relief = (gaussian_blur(ground, 0.5) - box_mean(ground, 31)) * box_mean(open_sky, 15).square() * open_sky
    relief = (relief / (relief.std() + 0.02)).clamp(-3, 3)
    lie = rng.choice([-1, 1, 1]) * rng.uniform(0.4, 1.2) * relief + 0.7 * fractal(rng, side, rng.uniform(0.5, 0.75))
    cover = ((lie + rng.uniform(-1.2, 2.8)) * log_uniform(rng, 1, 6)).clamp(0, 1)
    # Even bare rock is dusted, which lifts its darkest tones as a veil would.
    cover = cover.maximum((rng.uniform(-0.2, 0.5) * (1 + 0.35 * relief)).clamp(0, 1))
    shade = gaussian_blur((labels == SHADOW).float(), 1) * rng.uniform(0.35, 0.7) * SHADING[: len(image)]
    surface = _bright_surface(rng, relief, len(image)) * (1 - shade)
    usual = image[:, labels == CLEAR][:, ::7].median(1).values[:, None, None]
    cloud = ((image[2] - usual[2]) / 0.85).clamp(0, 0.95) * (1 - open_sky)
    # Light crosses a cloud twice, and bounces between it and the ground.
    seen = (1 - cloud).square() / (1 - cloud * surface.clamp_max(0.95))
    added = cover * (surface - torch.lerp(usual, image, open_sky)).clamp_min(0)
    hidden = (labels == CLOUD) & (cloud < 0.3 * added[2])
    return image + seen * added, labels.masked_fill(hidden, UNLABELLED)


def _bright_surface(rng: np.random.Generator, relief: Tensor, bands: int) -> Tensor:
    """Snow or sand, with slopes that are lit from one side and patches of dirt."""
    if rng.random() < 0.65:
        spectrum = rng.uniform(0.22, 0.85) * rng.uniform([0.97, 0.93, 0.92, 0.85], [1.03, 1, 1.1, 1])
    else:
        spectrum = rng.uniform(0.17, 0.45) * (1 + rng.uniform(0.2, 1.3) * np.array([0, -0.2, -0.3, 0.2]))
    side = len(relief)
    slopes = torch.gradient(fractal(rng, side, rng.uniform(0.35, 0.6), 4).abs(), dim=int(rng.integers(2)))[0]
    light = log_uniform(rng, 0.02, 0.3) * relief + log_uniform(rng, 0.005, 0.15) * (slopes / slopes.std()).clamp(-3, 2)
    dirt = (fractal(rng, side, rng.uniform(0.4, 0.7)) - rng.uniform(-0.5, 1)).clamp(0, 2) * (1 + 0.2 * relief)
    colour = torch.tensor(spectrum[:bands]).float()[:, None, None]
    return colour * (1 + light * SHADING[:bands]) * (1 - rng.uniform(0, 0.25) * dirt)


def water(rng: np.random.Generator, side: int) -> Tensor:
    """Four bands of a lake or sea, clear or silty."""
    colour = torch.tensor([0.01, 0.02, 0.02, 0.01])[:, None, None] * per_band(rng, 4, 0.5, 1.5)
    silt = colour * log_uniform(rng, 0.3, 2.5) * (rng.uniform(0, 0.15) * fractal(rng, side, 0.5)).exp()
    return (PATH_RADIANCE + silt) * (1 + rng.uniform(0.002, 0.015) * fractal(rng, side, 0.9))


def add_decoy(rng: np.random.Generator, image: Tensor, labels: Tensor, town: Tensor) -> Tensor:
    """Paste onto clear ground a town, which is bright like cloud, or a lake, which is dark like shadow."""
    side = len(labels)
    if rng.random() < 0.6:
        decoy = town[(slice(None), *random_window(rng, town.shape, side))] * rng.uniform(0.8, 1.4)
    else:
        decoy = water(rng, side)
    region = (fractal(rng, side, rng.uniform(0.4, 0.65)) > rng.uniform(0.2, 1.5)) & (
        box_mean((labels != CLEAR).float(), 9) == 0
    )
    return torch.lerp(image, decoy[: len(image)], gaussian_blur(region.float(), 0.6))
