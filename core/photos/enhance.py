"""The job that enhances one photo or mosaic, file to file."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from osgeo import gdal
from PIL import Image

from .. import defaults
from ..device import choose_device, within_memory
from ..feedback import SILENT, Feedback
from ..learning.model_file import inference_model
from ..raster.source import Extent, Source
from ..raster.writer import GEOTIFF, RasterWriter, wrong_format
from ..staging import Outputs, PathLike, unwritable
from ..tiling import Tile, Window, pipeline, tiles
from .correction import Look, Strengths
from .metadata import JPEG_SUFFIXES, save_like
from .network import Generator
from .picture import Picture, image_of, planes_of
from .plan import Plan

TILE = 512
Tiles = Iterator[tuple[Window, np.ndarray]]


def check_settings(haze: float, shadows: float, colour: float, quality: int) -> None:
    for name, value in (("HAZE", haze), ("SHADOWS", shadows), ("COLOUR", colour)):
        defaults.STRENGTH.check(name, value)
    defaults.JPEG_QUALITY.check("QUALITY", quality)


def enhance_photo(
    input: Source,
    output: PathLike,
    *,
    haze: float = defaults.STRENGTH.default,
    shadows: float = defaults.STRENGTH.default,
    colour: float = defaults.STRENGTH.default,
    quality: int = defaults.JPEG_QUALITY.default,
    model: PathLike | None = None,
    extent: Extent | None = None,
    device: str = defaults.DEVICES[0],
    look: Look | None = None,
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Remove haze, lift shadows and strengthen colour. `look` is what a flight's frames share."""
    check_settings(haze, shadows, colour, quality)
    strengths = Strengths(haze, shadows, colour)
    picture = Picture(input, extent, feedback)
    with Outputs([*picture.raster.files, model], feedback) as outputs:
        path = outputs.stage(output)
        by_pillow = _pillow_writes(picture, path)

        def run(where: torch.device, side: int) -> None:
            decoded = picture.decoded() if by_pillow and picture.is_camera_jpeg else None
            plan = Plan(
                inference_model(Generator, model, where), picture.reduced(decoded), picture.factor, strengths, look
            )
            work = feedback.part(0.1, 0.9)
            enhanced = _enhanced_tiles(picture, plan, side, work)  # nothing is read until it is used
            if decoded:
                _save_photo(picture, _enhanced_image(decoded, plan, side, work), path, quality)
            elif by_pillow:
                _save_photo(picture, _assembled(picture, enhanced, path), path, quality)
            elif _is_tiff_photo(picture, path):
                _repaint_copy(picture, enhanced, path)
            else:
                _save_mosaic(picture, enhanced, path, feedback.part(0.9, 1))

        within_memory(run, choose_device(device), TILE, feedback)
    return {}


def _pillow_writes(picture: Picture, path: Path) -> bool:
    """GDAL loses XMP and breaks maker notes, so Pillow writes whatever it can."""
    raster, suffix = picture.raster, path.suffix.lower()
    plain = picture.fits_in_memory and raster.bands == picture.colours
    if suffix in JPEG_SUFFIXES and not (plain and max(raster.grid.width, raster.grid.height) <= 65_500):
        raise wrong_format(path)
    if suffix == ".png":
        return plain and raster.dtype == np.uint8 and raster.nodata is None
    return suffix in JPEG_SUFFIXES or (suffix in GEOTIFF and picture.is_camera_jpeg and not raster.grid.located)


def _is_tiff_photo(picture: Picture, path: Path) -> bool:
    dataset = picture.raster.dataset
    if path.suffix.lower() not in GEOTIFF or dataset.GetDriver().ShortName != "GTiff":
        return False
    plain = Path(picture.raster.path).is_file() and not dataset.GetRasterBand(1).GetOverviewCount()
    return plain and not picture.raster.grid.located


def _enhanced_image(image: Image.Image, plan: Plan, side: int, feedback: Feedback) -> Image.Image:
    def compute(tile: Tile, _: None) -> None:
        core = tile.core
        box = (core.left, core.top, core.left + core.width, core.top + core.height)
        result.paste(image_of(plan.enhance(planes_of(image.crop(box)), core, 255)), box)

    result = Image.new(image.mode, image.size, None)
    for _ in pipeline(tiles(*image.size, side), lambda _: None, compute, feedback):
        pass
    return result


def _enhanced_tiles(picture: Picture, plan: Plan, side: int, feedback: Feedback) -> Tiles:
    """Every band of each tile. Alpha, further bands and invalid pixels pass through."""
    raster, colours, white = picture.raster, [number - 1 for number in picture.colours], picture.white

    def read(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        values = raster.raw(tile.core, range(1, raster.dataset.RasterCount + 1))
        return values, raster.validity(tile.core, picture.colours, values[colours])

    def compute(tile: Tile, data: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        values, valid = data
        valid = valid.all(0) if values.dtype.kind == "f" else valid.any(0)
        if valid.any():
            enhanced = plan.enhance(
                values[colours] if valid.all() else np.where(valid, values[colours], 0), tile.core, white
            )
            if raster.nodata is not None and 0 <= raster.nodata <= white:  # real pixels must not turn into nodata
                enhanced[enhanced == raster.nodata] = raster.nodata + white / 255 * (1 if raster.nodata < 1 else -1)
            values[colours] = enhanced if valid.all() else np.where(valid, enhanced, values[colours])
        return values

    for tile, values in pipeline(tiles(raster.grid.width, raster.grid.height, side), read, compute, feedback):
        yield tile.core, values


def _assembled(picture: Picture, enhanced: Tiles, path: Path) -> Image.Image:
    raster = picture.raster
    bands = raster.bands + ([raster.alpha] if raster.alpha and path.suffix.lower() == ".png" else [])
    planes = np.empty((len(bands), raster.grid.height, raster.grid.width), np.uint8)
    for window, values in enhanced:
        kept = np.nan_to_num(values[[number - 1 for number in bands]] * np.float32(255 / picture.white))
        planes[(slice(None), *window.slices)] = kept.clip(0, 255) + 0.5
    return image_of(planes)


def _save_photo(picture: Picture, image: Image.Image, path: Path, quality: int) -> None:
    try:
        save_like(image, path, picture.raster.path, quality)
    except OSError as error:
        raise unwritable(path, error) from error
    if picture.raster.grid.located:
        picture.raster.grid.apply_to(gdal.Open(str(path)))  # into the .aux.xml file beside it


def _repaint_copy(picture: Picture, enhanced: Tiles, path: Path) -> None:
    """New pixels in a copy of the file: every tag stays where it was, so maker notes stay whole."""
    try:
        shutil.copyfile(picture.raster.path, path)
        copy = gdal.Open(str(path), gdal.GA_Update)
        for window, values in enhanced:
            copy.WriteRaster(window.left, window.top, window.width, window.height, values.tobytes())
        copy.FlushCache()
    except (OSError, RuntimeError) as error:
        raise unwritable(path, error) from error


def _save_mosaic(picture: Picture, enhanced: Tiles, path: Path, feedback: Feedback) -> None:
    raster = picture.raster
    bands = range(1, raster.dataset.RasterCount + 1)
    rgb = picture.colours == [1, 2, 3]
    with RasterWriter(
        path, raster.grid, raster.dtype, raster.band_names(bands), raster.nodata, feedback, picture=rgb
    ) as writer:
        writer.describe_like(raster, bands)
        for domain in ("", "xml:XMP", "COLOR_PROFILE"):
            if items := raster.dataset.GetMetadata(domain):
                writer.dataset.SetMetadata(items, domain)
        for window, values in enhanced:
            writer.write(window, values)
            if raster.has_mask:
                writer.write_mask(window, raster.mask(window))
