"""A made-up landscape, and how it looks to an optical sensor, a radar and a drone."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial import cKDTree

from ..learning.patches import fractal
from ..speckle import simulate_speckle

COVERS = ("crop", "grass", "soil", "forest", "water", "built")
CROP, GRASS, SOIL, FOREST, WATER, BUILT = range(6)
# Reflectance in red, green, blue and near infrared, then radar backscatter in dB.
SIGNATURES = np.array(
    [
        (0.065, 0.105, 0.09, 0.42, -10.0),
        (0.105, 0.125, 0.10, 0.30, -13.0),
        (0.190, 0.150, 0.12, 0.24, -15.5),
        (0.040, 0.068, 0.07, 0.26, -7.5),
        (0.038, 0.065, 0.10, 0.02, -22.0),
        (0.170, 0.165, 0.17, 0.19, -4.0),
    ],
    np.float32,
)


@dataclass(frozen=True)
class Land:
    cover: np.ndarray
    tone: np.ndarray  # brightness of each field, tree and roof, around 1
    height: np.ndarray  # in pixels, for shadows

    @classmethod
    def generate(cls, side: int, seed: int, later: bool = False) -> "Land":
        """With `later`, the town has grown, some forest is felled and the lake has risen."""
        rng = np.random.default_rng(seed)
        rows, columns = np.indices((side, side))
        turned = np.stack([0.94 * rows + 0.34 * columns, (0.94 * columns - 0.34 * rows) * 1.6], -1)
        seeds = turned[tuple(rng.integers(0, side, (2, side * side // 1100)))]
        fields = cKDTree(seeds).query(turned, p=np.inf)[1]
        cover = rng.choice([CROP, CROP, GRASS, SOIL], len(seeds))[fields]
        tone = rng.normal(1, 0.09, len(seeds))[fields] * (1 + 0.03 * fractal(rng, side, 0.9, 16).numpy())
        felled = (rng.random(len(seeds)) < 0.16)[fields] & later
        forest = (fractal(rng, side, 0.6, 5).numpy() > 0.7) | (
            ndimage.morphological_gradient(fields, 2) > 0.6 * len(seeds)
        )
        cover[forest] = np.where(felled, SOIL, FOREST)[forest]
        canopy = ndimage.gaussian_filter(rng.standard_normal((side, side)), 1.2) * 4
        tone = np.where(cover == FOREST, 1 + 0.12 * canopy, tone)
        height = np.where(cover == FOREST, 3 + canopy, 0)

        wobble = fractal(rng, side, 0.55, 4).numpy()
        town = np.hypot(rows / side - 0.3, columns / side - 0.68) + 0.02 * wobble < (0.19 if later else 0.14)
        blocks = (turned / (14, 20)).astype(int) % 37
        roofs = town & (turned[..., 0] % 14 > 4) & (turned[..., 1] % 20 > 6)
        roads = (np.abs(rows - 0.3 * side - 0.25 * (columns - 0.68 * side)) < 1.5) | (
            np.abs(turned[..., 1] - 0.85 * side) < 2.2
        )
        cover[town | roads] = BUILT
        tone = np.where(
            roofs, rng.uniform(0.8, 1.7, (37, 37))[blocks[..., 0], blocks[..., 1]], np.where(town | roads, 0.8, tone)
        )
        height = np.where(roofs, 4, np.where(town | roads, 0, height))

        river = np.abs(columns / side - 0.25 - 0.07 * np.sin(rows / side * 9) - 0.01 * wobble) < 0.006
        water = river | (
            np.hypot(rows / side - 0.72, columns / side - 0.27) + 0.025 * wobble < (0.14 if later else 0.09)
        )
        return cls(
            np.where(water, WATER, cover), np.where(water, 1, tone).astype(np.float32), np.where(water, 0, height)
        )

    def reflectance(self, rng: np.random.Generator) -> torch.Tensor:
        """Red, green, blue and near infrared."""
        bands = ndimage.gaussian_filter(SIGNATURES[self.cover, :4].transpose(2, 0, 1) * self.tone, (0, 0.6, 0.6))
        return torch.from_numpy(bands + 0.002 * rng.standard_normal(bands.shape, np.float32))

    def backscatter(self, rng: np.random.Generator) -> np.ndarray:
        """In dB, with the speckle of a Sentinel-1 GRD product."""
        intensity = ndimage.gaussian_filter(10 ** (SIGNATURES[self.cover, 4] / 10) * self.tone**2, 0.7)
        return 10 * np.log10(intensity * simulate_speckle(intensity.shape, 5, (0.65, 0.65), rng))

    def photo(self, size: tuple[int, int], along: float) -> np.ndarray:
        """A hazy oblique view as 8-bit (rows, columns, 3). `along`, from 0 to 1, is the place in the flight line."""
        ground = ((SIGNATURES[self.cover, :3] - (0.012, 0.025, 0.055)) * self.tone[..., None] * 3.8).clip(0, 1) ** 0.7
        shaded = np.any(
            [np.roll(self.height, (step, step), (0, 1)) > self.height + 0.8 * step for step in range(1, 5)], 0
        )
        ground = ground * np.where(shaded[..., None], (0.42, 0.46, 0.56), 1)
        down, across = np.meshgrid(np.linspace(0, 1, size[0]), np.linspace(-0.5, 0.5, size[1]), indexing="ij")
        distance = 1 / (1 + 0.8 * down)
        at = np.stack([1.6 * (1 - distance) + 0.1, 0.42 + 0.16 * along + 0.8 * across * distance]) * len(self.cover)
        view = np.stack([ndimage.map_coordinates(ground[..., band], at, order=1) for band in range(3)], -1)
        clear_air = np.exp(-1.1 * distance**2)[..., None]
        return (255 * (view * clear_air + np.array([0.74, 0.78, 0.84]) * (1 - clear_air))).round().astype(np.uint8)
