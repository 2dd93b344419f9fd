"""A photo or mosaic on disk: its colour bands, its white level and its reduced copy."""

import functools
from pathlib import Path

import numpy as np
from PIL import Image

from ..band_roles import declared_bands
from ..errors import UserError
from ..feedback import Feedback
from ..language import tr
from ..raster.reader import Raster
from ..raster.source import Extent, Source, as_layer, unreadable
from ..tiling import tiles
from .metadata import JPEG_SUFFIXES
from .plan import filled, reduction

MAX_PHOTO_PIXELS = 250_000_000  # larger pictures are never held whole


class Picture:
    def __init__(self, source: Source, extent: Extent | None, feedback: Feedback) -> None:
        is_jpeg = Path(as_layer(source)["path"]).suffix.lower() in JPEG_SUFFIXES
        self.raster = raster = Raster(source, extent, feedback, zero_border=not is_jpeg)
        self._feedback, grid = feedback, raster.grid
        if raster.dtype.kind == "c":
            raise UserError(tr("{file} holds complex radar data, not a photo.", file=raster.name))
        positions = declared_bands(raster.band_names(), raster.band_tags())[:3]
        self.colours = [raster.bands[at - 1] for at in positions] or raster.bands[: 3 if len(raster.bands) > 2 else 1]
        self.factor = reduction(grid.width, grid.height)
        self.fits_in_memory = grid.width * grid.height <= MAX_PHOTO_PIXELS
        # Pillow decodes a camera's JPEG faster than GDAL, and can do so at reduced size.
        self.is_camera_jpeg = (
            is_jpeg
            and raster.dataset.GetDriver().ShortName == "JPEG"
            and Path(raster.path).is_file()
            and raster.dtype == np.uint8
            and self.fits_in_memory
        )

    @functools.cached_property
    def white(self) -> float:
        """Sixteen-bit files often hold 10, 12 or 14 bits."""
        if self.raster.dtype == np.uint8:
            return 255
        top = 0.0
        for tile in tiles(self.raster.grid.width, self.raster.grid.height, 1024):
            self._feedback.check()
            values = self.raster.raw(tile.core, self.colours)
            top = max(top, float(values.max(initial=0, where=self.raster.validity(tile.core, self.colours, values))))
        if self.raster.dtype.kind == "f" and top < 2:
            return max(top, 1)
        level = next((level for level in (255, 1023, 4095, 16383, 65535) if top <= level), top)
        return level if self.raster.dtype.kind == "f" else min(level, np.iinfo(self.raster.dtype).max)

    def decoded(self, least_side: int | None = None) -> Image.Image:
        """A camera JPEG, whole or reduced."""
        try:
            with Image.open(self.raster.path) as image:
                if least_side:
                    image.draft(None, (least_side, least_side))
                image.load()
                return image if image.mode in ("RGB", "L") else image.convert("RGB")
        except OSError as error:
            raise unreadable(self.raster.name) from error

    def reduced(self, decoded: Image.Image | None = None) -> np.ndarray:
        """The colour bands from 0 to 1, smaller by `factor`."""
        if decoded:
            return planes_of(decoded.reduce(self.factor)) / np.float32(255)
        values, valid = self.raster.reduced(self.raster.grid.whole, self.factor, self.colours)
        if not valid.any():
            raise self.raster.empty()
        scale, offset = self.raster.scaling(self.colours[0])
        return (filled(values, valid) - offset) / (scale * self.white)

    def preview(self) -> np.ndarray:
        """As `reduced`, in whichever small size is quickest."""
        return planes_of(self.decoded(384)) / np.float32(255) if self.is_camera_jpeg else self.reduced()


def planes_of(image: Image.Image) -> np.ndarray:
    """Pillow separates and joins bands several times faster than NumPy does."""
    return np.stack([np.asarray(band) for band in image.split()])


def image_of(planes: np.ndarray) -> Image.Image:
    return Image.merge(("L", "LA", "RGB", "RGBA")[len(planes) - 1], [Image.fromarray(plane) for plane in planes])
