"""A copy of a scene with its clouds and their shadows set to nodata."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from ..feedback import Feedback
from ..raster.reader import Raster
from ..raster.styles import save_stretch
from ..raster.writer import RasterWriter
from ..tiling import Tile, pipeline, tiles
from .network import CLOUD, SHADOW
from .scene import Scene


def blank_clouds(scene: Scene, mask: Path, path: Path, buffer: int, feedback: Feedback) -> None:
    raster, labels = scene.raster, Raster(mask, classes=True)
    nodata = raster.spare_value()

    def read(tile: Tile) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values = raster.raw(tile.core, raster.bands)
        return values, raster.validity(tile.core, raster.bands, values), labels.raw(tile.padded, [1])[0]

    def compute(tile: Tile, data: tuple[np.ndarray, np.ndarray, np.ndarray]) -> np.ndarray:
        values, valid, codes = data
        hidden = (codes == CLOUD) | (codes == SHADOW)
        if buffer and hidden.any():
            hidden = ndimage.distance_transform_edt(~hidden) <= buffer
        if raster.nodata is None and values.dtype.kind in "iu":  # real pixels must not turn into nodata
            values[values == nodata] = nodata + 1
        values[~valid | tile.trim(hidden)] = nodata
        return values

    with RasterWriter(path, raster.grid, raster.dtype, raster.band_names(), nodata, feedback.part(0.9, 1)) as writer:
        writer.describe_like(raster, raster.bands)
        work = tiles(raster.grid.width, raster.grid.height, 512, buffer)
        for tile, values in pipeline(work, read, compute, feedback.part(0, 0.9)):
            writer.write(tile.core, values)
    values, valid = scene.overview
    valid = valid & (labels.overview(512)[0][0] == 0)
    if valid.any():
        shown = [raster.bands.index(number) + 1 for number in scene.bands[:3] if number in raster.bands]
        save_stretch(path, shown, [tuple(np.percentile(plane[valid], (1, 99))) for plane in values[: len(shown)]])
