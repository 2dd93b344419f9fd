"""The files that change detection writes, and its running totals."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..feedback import Feedback
from ..language import tr
from ..raster.grid import Grid
from ..raster.styles import TRANSPARENT, Legend, distinct_colour
from ..raster.writer import NO_CLASS, RasterWriter
from ..tiling import Window
from .samples import LandCover

MAX_FROM_TO_CLASSES = 15  # every pair of them needs a code in one byte


def change_legend() -> Legend:
    return Legend({0: (tr("Unchanged"), TRANSPARENT), 1: (tr("Changed"), (230, 25, 75, 255))})


@dataclass(frozen=True)
class ChangeTile:
    changed: np.ndarray
    valid: np.ndarray
    magnitude: np.ndarray
    classes: list[np.ndarray]  # for each date, counted from 0; empty without samples


class Products(contextlib.ExitStack):
    """`paths` holds "output" and any of "magnitude", "cover_before", "cover_after" and "from_to"."""

    def __init__(self, paths: dict[str, Path], grid: Grid, cover: LandCover | None, feedback: Feedback) -> None:
        super().__init__()
        self._paths, self._grid, self._cover, self._feedback = paths, grid, cover, feedback
        self._writers: dict[str, RasterWriter] = {}
        self._count = len(cover.names) if cover else 1
        # Pixels and square metres, by whether changed, class before and class after.
        self._totals = np.zeros((2, 2, self._count, self._count))
        self._has_scale = grid.pixel_metres() is not None
        if "from_to" in paths and self._count > MAX_FROM_TO_CLASSES:
            raise UserError(tr("A from-to map holds at most {most} classes; merge some.", most=MAX_FROM_TO_CLASSES))

    def write(self, window: Window, tile: ChangeTile) -> None:
        before, after = tile.classes or (0, 0)
        pair = before * self._count + np.where(tile.changed, after, before) if tile.classes else 0
        codes = {
            "output": lambda: tile.changed,
            "cover_before": lambda: before + 1,
            "cover_after": lambda: after + 1,
            "from_to": lambda: (pair + 1) * tile.changed,
        }
        for name in self._paths:
            if name == "magnitude":
                self._writer(name).write(window, np.where(tile.valid, tile.magnitude, np.float32(np.nan)))
            else:
                self._writer(name).write(window, np.where(tile.valid, codes[name](), NO_CLASS).astype(np.uint8))
        cells, areas = (tile.changed * self._count**2 + pair)[tile.valid], self._grid.pixel_areas(window)
        weights = np.broadcast_to(0.0 if areas is None else areas, tile.valid.shape)[tile.valid]
        for total, weight in zip(self._totals, (None, weights), strict=True):
            total += np.bincount(cells, weight, total.size).reshape(total.shape)

    def _writer(self, name: str) -> RasterWriter:
        if name not in self._writers:
            path, title = self._paths[name], tr("Change")
            if name == "magnitude":
                writer = RasterWriter(path, self._grid, "f4", [tr("Change magnitude")], np.nan, self._feedback)
            elif name == "output" or self._cover is None:
                writer = RasterWriter.classes(path, self._grid, title, change_legend(), self._feedback)
            else:
                legend = _from_to_legend(self._cover.names) if name == "from_to" else Legend.numbered(self._cover.names)
                writer = RasterWriter.classes(path, self._grid, tr("Land cover"), legend, self._feedback)
            self._writers[name] = self.enter_context(writer)
        return self._writers[name]

    def restyle(self) -> None:
        """Keep the from-to legend to the pairs that occur."""
        if self._cover and "from_to" in self._paths:
            entries = _from_to_legend(self._cover.names).entries
            codes = [0, *(np.flatnonzero(self._totals[0, 1]) + 1).tolist()]
            Legend({code: entries[code] for code in codes}).save_style(self._paths["from_to"])

    @property
    def figures(self) -> dict[str, float | None]:
        pixels, metres = self._totals.sum((2, 3)).tolist()
        return {
            "changed_percent": 100 * pixels[1] / sum(pixels),
            "changed_area": metres[1] / 1e4 if self._has_scale else None,
        }

    def transitions(self) -> list[tuple[str, str, int, float | None, int]]:
        """From, to, whether changed, hectares and pixels. Unchanged ground counts under its first date's class."""
        names, (pixels, metres) = self._cover.names if self._cover else [""], self._totals
        return [
            (
                names[a],
                names[b],
                changed,
                round(metres[changed, a, b] / 1e4, 4) if self._has_scale else None,
                int(pixels[changed, a, b]),
            )
            for changed, a, b in np.argwhere(pixels).tolist()
        ]


def _from_to_legend(names: list[str]) -> Legend:
    pairs = [f"{before} → {after}" for before in names for after in names]
    return Legend(
        {0: (tr("Unchanged"), TRANSPARENT)}
        | {code: (pair, distinct_colour(code)) for code, pair in enumerate(pairs, 1)}
    )
