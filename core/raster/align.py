"""Reading one raster on the grid of another."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F

from ..errors import UserError
from ..language import tr
from ..tiling import Window
from .grid import Grid
from .reader import Pixels, Raster

LATTICE = 32  # positions are transformed exactly this many pixels apart, and interpolated between


class Aligned:
    """Unlike gdalwarp, this honours everything that Raster takes as invalid."""

    def __init__(self, raster: Raster, onto: Raster, nearest: bool = False) -> None:
        self.raster, self._grid, self._nearest = raster, onto.grid, nearest
        self._same = onto.grid.matches(raster.grid)
        if not self._same and not (onto.grid.located and raster.grid.located):
            raise UserError(
                tr(
                    "{first} and {second} differ in size and are not both georeferenced; georeference them first.",
                    first=onto.name,
                    second=raster.name,
                )
            )
        shared = overlap(onto.grid, raster.grid)
        if shared is None:
            raise no_overlap(onto, raster)
        self.shared = shared

    def read(self, window: Window, bands: Sequence[int] | None = None) -> Pixels:
        if self._same:
            return self.raster.read(window, bands)
        positions, step = self._positions(window)
        source = self.raster.grid.window_around(
            torch.stack([positions.amin((1, 2)) - 0.5, positions.amax((1, 2)) + 0.5]).numpy()
        )
        if source is None:
            shape = (window.height, window.width)
            return np.zeros((len(bands or self.raster.bands), *shape), np.float32), np.zeros(shape, bool)
        factor = 1 if self._nearest else max(1, int(step + 0.01))  # a finer raster is averaged
        source = source.grown(4 * max(factor, round(step)), self.raster.grid.width, self.raster.grid.height)
        left, top = source.left % factor, source.top % factor
        source = Window(source.left - left, source.top - top, source.width + left, source.height + top)
        values, valid = self.raster.reduced(source, factor, bands)
        planes = torch.from_numpy(np.concatenate([values * valid, valid[None]], dtype=np.float32))
        origin, size = torch.tensor([[source.left, source.top], valid.shape[::-1]])
        where = ((positions.permute(1, 2, 0) - origin) / (size * factor) * 2 - 1).float()
        mode = "nearest" if self._nearest else "bilinear"
        sampled = F.grid_sample(planes[None], where[None], mode, align_corners=False)[0]
        inside = sampled[-1] > 0.5
        return (sampled[:-1] / sampled[-1].clamp_min(0.5) * inside).numpy(), inside.numpy()

    def _positions(self, window: Window) -> tuple[torch.Tensor, float]:
        """Each pixel's centre as (column, row) in the other raster, and how many of its pixels one step spans."""
        rows, columns = (np.arange(s.start // LATTICE, s.stop // LATTICE + 2) * LATTICE + 0.5 for s in window.slices)
        points = self._grid.to_map(np.stack(np.meshgrid(columns, rows), -1).reshape(-1, 2))
        nodes = self.raster.grid.to_pixels(points, self._grid.map_crs).reshape(len(rows), len(columns), 2)
        nodes = np.nan_to_num(nodes, nan=-1e9, posinf=-1e9, neginf=-1e9)
        step = min(float(np.median(np.linalg.norm(np.diff(nodes, axis=axis), axis=2))) for axis in (0, 1)) / LATTICE
        size = [(count - 1) * LATTICE + 1 for count in nodes.shape[:2]]
        dense = F.interpolate(torch.from_numpy(nodes).permute(2, 0, 1)[None], size, mode="bilinear", align_corners=True)
        inner = Window(window.left % LATTICE, window.top % LATTICE, window.width, window.height)
        return dense[0][(slice(None), *inner.slices)], step


def overlap(grid: Grid, other: Grid) -> Window | None:
    """The window of `grid` that `other` may cover."""
    if grid.matches(other):
        return grid.whole
    if other.window_around(other.to_pixels(grid.outline(), grid.map_crs)) is None:
        return None
    return grid.window_around(grid.to_pixels(other.outline(), other.map_crs))


def no_overlap(first: Raster, second: Raster) -> UserError:
    return UserError(
        tr(
            "{first} and {second} do not overlap, or share no valid pixels; check their CRS and nodata values.",
            first=first.name,
            second=second.name,
        )
    )
