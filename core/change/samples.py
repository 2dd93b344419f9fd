"""A user's land-cover samples, and what they say about the clusters."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from ..errors import UserError
from ..feedback import Feedback
from ..language import tr
from ..raster.features import FeatureList, Shapes, class_names
from ..raster.grid import Grid
from ..tiling import Window, tiles
from .bayes import class_given_cluster

MAX_CLASSES = 100
# For a window: the memberships of each date, and where they are valid.
Memberships = Callable[[Window], tuple[list[Tensor], np.ndarray]]


class LandCover:
    """The classes, and P(class | cluster) for each date."""

    def __init__(
        self,
        sources: Sequence[tuple[FeatureList, str]],
        grid: Grid,
        memberships: Memberships,
        halo: int,
        pooled: bool,
        feedback: Feedback,
    ) -> None:
        """`sources` are each date's samples and class field. With `pooled` the dates share their clusters."""
        labels = [class_names(source, field) for source, field in sources]
        spellings = {name.casefold(): name for names in reversed(labels) for name in reversed(names) if name}
        keys = sorted(spellings, key=lambda key: (len(key) if key.isdecimal() else 99, key))
        file = sources[0][0]["name"]
        if len(keys) > MAX_CLASSES:
            raise UserError(
                tr("{file} has {count} classes; choose the field that holds land cover.", file=file, count=len(keys))
            )
        codes = {key: code for code, key in enumerate(keys, 1)}
        shapes = [
            Shapes(source, grid, [codes.get(name.casefold(), 0) for name in names])
            for (source, _), names in zip(sources, labels, strict=True)
        ]
        sums = _membership_sums(shapes, len(keys), grid, memberships, halo, feedback)
        usable = sums.sum((0, 2)) > 0
        self.names = [spellings[key] for key, ok in zip(keys, usable, strict=True) if ok]
        if unusable := [spellings[key] for key, ok in zip(keys, usable, strict=True) if not ok]:
            feedback.warn(
                tr("These classes have no usable pixel and are left out: {names}.", names=", ".join(unusable))
            )
        if len(self.names) < 2 or not (pooled or sums.sum((1, 2)).all()):
            raise UserError(
                tr("{file} needs samples of two classes or more on valid pixels; check its CRS and field.", file=file)
            )
        sums = sums[:, usable]
        self.tables = [class_given_cluster(sums.sum(0) if pooled else date) for date in sums]


def _membership_sums(
    shapes: list[Shapes], classes: int, grid: Grid, memberships: Memberships, halo: int, feedback: Feedback
) -> Tensor:
    """As (dates, classes, clusters)."""
    sums = torch.zeros(len(shapes), classes + 1, 1, dtype=torch.float64)
    for tile in tiles(grid.width, grid.height, 256, halo):
        if not any(date.touches(tile.core) for date in shapes):
            continue
        feedback.check()
        dates, valid = memberships(tile.padded)
        sums = sums.expand(-1, -1, len(dates[0])).clone()
        for total, date, u in zip(sums, shapes, dates, strict=True):
            codes = torch.from_numpy(date.codes(tile.core) * tile.trim(valid)).long()
            total.index_add_(0, codes[codes > 0], tile.trim(u).cpu()[:, codes > 0].T.double())
    return sums[:, 1:]
