"""Saving an enhanced picture by whichever way keeps the most of its metadata."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from osgeo import gdal
from PIL import Image

from ..feedback import Feedback
from ..raster.grid import Grid
from ..raster.writer import GEOTIFF, RasterWriter, wrong_format
from ..staging import unwritable
from ..tiling import Window
from .metadata import JPEG_SUFFIXES, add_to_png, save_like
from .picture import Picture, image_of

Tiles = Iterator[tuple[Window, np.ndarray]]


def save_tiles(picture: Picture, enhanced: Tiles, path: Path, quality: int, feedback: Feedback) -> None:
    if pillow_writes(picture, path):
        save_photo(picture, _assembled(picture, enhanced, path), path, quality)
    elif _is_tiff_photo(picture, path):
        _repaint_copy(picture, enhanced, path)
        _locate(picture, path)
    else:
        _save_mosaic(picture, enhanced, path, feedback)


def pillow_writes(picture: Picture, path: Path) -> bool:
    """GDAL loses XMP and breaks maker notes, so Pillow writes whatever it can."""
    raster, suffix = picture.raster, path.suffix.lower()
    plain = picture.fits_in_memory and raster.bands == picture.colours
    if suffix in JPEG_SUFFIXES and not (plain and max(raster.grid.width, raster.grid.height) <= 65_500):
        raise wrong_format(path)
    if suffix == ".png":
        return plain and raster.dtype == np.uint8 and raster.nodata is None
    return suffix in JPEG_SUFFIXES or (suffix in GEOTIFF and picture.is_camera_jpeg and not raster.grid.located)


def _is_tiff_photo(picture: Picture, path: Path) -> bool:
    raster = picture.raster
    if path.suffix.lower() not in GEOTIFF or raster.dataset.GetDriver().ShortName != "GTiff":
        return False
    from_camera = bool(raster.dataset.GetMetadata("EXIF"))
    return Path(raster.path).is_file() and (from_camera or not raster.grid.located)


def _assembled(picture: Picture, enhanced: Tiles, path: Path) -> Image.Image:
    raster = picture.raster
    bands = raster.bands + ([raster.alpha] if raster.alpha and path.suffix.lower() == ".png" else [])
    planes = np.empty((len(bands), raster.grid.height, raster.grid.width), np.uint8)
    for window, values in enhanced:
        kept = np.nan_to_num(values[[number - 1 for number in bands]] * np.float32(255 / picture.white))
        planes[(slice(None), *window.slices)] = kept.clip(0, 255) + 0.5
    return image_of(planes)


def save_photo(picture: Picture, image: Image.Image, path: Path, quality: int) -> None:
    try:
        save_like(image, path, picture.raster.path, quality)
    except OSError as error:
        raise unwritable(path, error) from error
    _locate(picture, path)


def _locate(picture: Picture, path: Path) -> None:
    """Georeferencing that is not in the file goes into the .aux.xml file beside it."""
    if picture.raster.grid.located and not Grid.of(dataset := gdal.Open(str(path))).located:
        picture.raster.grid.apply_to(dataset)


def _repaint_copy(picture: Picture, enhanced: Tiles, path: Path) -> None:
    """New pixels in a copy of the file: every tag stays where it was, so maker notes stay whole."""
    try:
        shutil.copyfile(picture.raster.path, path)
        copy = gdal.OpenEx(str(path), gdal.OF_RASTER | gdal.OF_UPDATE, open_options=["@IGNORE_COG_LAYOUT_BREAK=YES"])
        for window, values in enhanced:
            copy.WriteRaster(window.left, window.top, window.width, window.height, values.tobytes())
        for band in map(copy.GetRasterBand, range(1, copy.RasterCount + 1)):
            for level in range(band.GetOverviewCount()):  # also a camera's preview
                gdal.RegenerateOverview(band, band.GetOverview(level), "AVERAGE")
        copy.FlushCache()
    except (OSError, RuntimeError) as error:
        raise unwritable(path, error) from error


def _save_mosaic(picture: Picture, enhanced: Tiles, path: Path, feedback: Feedback) -> None:
    raster = picture.raster
    bands = range(1, raster.dataset.RasterCount + 1)
    rgb, png_photo = picture.colours == [1, 2, 3], path.suffix.lower() == ".png" and picture.fits_in_memory
    domains = () if png_photo else ("", "xml:XMP", "COLOR_PROFILE")
    with RasterWriter(
        path, raster.grid, raster.dtype, raster.band_names(bands), raster.nodata, feedback, picture=rgb
    ) as writer:
        writer.describe_like(raster, bands)
        for domain in domains:
            if items := raster.dataset.GetMetadata(domain):
                writer.dataset.SetMetadata(items, domain)
        for window, values in enhanced:
            writer.write(window, values)
            if raster.has_mask:
                writer.write_mask(window, raster.mask(window))
    if png_photo:
        try:
            add_to_png(path, raster.path)
        except OSError as error:
            raise unwritable(path, error) from error
