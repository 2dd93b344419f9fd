"""Telling an undeclared border of zeros from zeros that are data, such as calm water."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..tiling import Window

SMALLEST, INLAND, FADE = 8, 0.4, 0.1


@dataclass(frozen=True)
class Collar:
    cells: np.ndarray  # where zeros are border, on a lattice of every step-th pixel and the last
    step: int

    @classmethod
    def find(cls, brightness: np.ndarray, step: int) -> "Collar | None":
        regions, _ = ndimage.label(brightness == 0)
        edge = np.unique(np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]]))
        border = np.isin(regions, edge[(edge > 0) & (np.bincount(regions.ravel())[edge] >= SMALLEST)])
        if not border.any():
            return None
        near = ndimage.maximum_filter(border, 3)
        beside = brightness[near & (regions == 0)]
        # Water that was clipped to zero also lies inland, or fades into very dark pixels. A border ends cleanly.
        inland = np.count_nonzero(regions) / border.sum() - 1
        if len(beside) and (inland > INLAND or np.median(beside) < FADE * np.median(brightness[regions == 0])):
            return None
        return cls(near if step > 1 else border, step)

    def covers(self, window: Window) -> np.ndarray:
        rows, columns = ((np.arange(s.start, s.stop) + self.step // 2) // self.step for s in window.slices)
        return self.cells.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
