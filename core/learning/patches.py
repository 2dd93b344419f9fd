"""Random patches and fields, from which the lessons make their examples."""

from collections.abc import Iterable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


def stacked(examples: Iterable[Iterable[Tensor]]) -> list[Tensor]:
    """A batch: one tensor for each part of an example."""
    return [torch.stack(part) for part in zip(*examples, strict=True)]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def per_band(rng: np.random.Generator, bands: int, low: float, high: float) -> Tensor:
    return torch.tensor(rng.uniform(low, high, (bands, 1, 1)), dtype=torch.float32)


def random_window(rng: np.random.Generator, shape: tuple[int, ...], side: int) -> tuple[slice, slice]:
    top, left = (int(rng.integers(max(1, size - side + 1))) for size in shape[-2:])
    return slice(top, top + side), slice(left, left + side)


def random_turn(rng: np.random.Generator, planes: Tensor) -> Tensor:
    """One of the eight flips and quarter turns."""
    planes = planes.rot90(int(rng.integers(4)), (-2, -1))
    return (planes.flip(-1) if rng.random() < 0.5 else planes).contiguous()


def noise(rng: np.random.Generator, *shape: int) -> Tensor:
    return torch.from_numpy(rng.standard_normal(shape, np.float32))


def resize(planes: Tensor, size: tuple[int, ...]) -> Tensor:
    """Bilinear resampling of (channels, rows, columns), averaging when it reduces."""
    return F.interpolate(planes[None], size, mode="bilinear", antialias=size[-1] < planes.shape[-1])[0]


def fractal(rng: np.random.Generator, side: int, roughness: float, coarsest: int = 3, finest: int = 0) -> Tensor:
    """A square field of mean 0 and spread 1, in which each octave is `roughness` times as strong as the last."""
    field, cells, strength = noise(rng, 1, coarsest, coarsest), coarsest, 1.0
    while cells * 2 <= (finest or side):
        cells, strength = cells * 2, strength * roughness
        field = F.interpolate(field[None], (cells, cells), mode="bicubic")[0] + strength * noise(rng, 1, cells, cells)
    field = resize(field, (side, side))[0]
    return (field - field.mean()) / field.std()


def half_plane(rng: np.random.Generator, side: int) -> Tensor:
    """True on one side of a random straight line."""
    axis, angle = torch.linspace(-1, 1, side), rng.uniform(0, 2 * np.pi)
    return axis[:, None] * np.cos(angle) + axis * np.sin(angle) < rng.uniform(-0.2, 0.9)
