"""Opening whatever raster a user has as one GDAL dataset."""

from pathlib import Path
from typing import TypedDict

from osgeo import gdal

from ..errors import UserError
from ..language import tr
from .grid import Grid, ring

MAX_PIXELS, MAX_SIDE, MAX_BANDS, MAX_BLOCK_BYTES = 10**10, 500_000, 512, 2**30


class Layer(TypedDict, total=False):
    """A raster with what was set on its layer in QGIS but is not in its file."""

    path: str
    crs: str
    nodata: list[list[tuple[float, float]]]  # ranges of values, for each band


class Extent(TypedDict):
    bounds: tuple[float, float, float, float]  # west, south, east, north
    crs: str


Source = str | Path | Layer


def as_layer(source: Source) -> Layer:
    return source if isinstance(source, dict) else {"path": str(source)}


def unreadable(name: str) -> UserError:
    return UserError(tr("{file} is missing, damaged or not a raster; copy or download it again.", file=name))


def open_dataset(path: str) -> gdal.Dataset:
    name = Path(path).name
    try:
        dataset = gdal.OpenEx(path, gdal.OF_RASTER)
    except RuntimeError as error:
        raise unreadable(name) from error
    if not dataset.RasterCount:
        raise UserError(tr("{file} holds several rasters; add the one you want to the map and choose it.", file=name))
    width, height, count = dataset.RasterXSize, dataset.RasterYSize, dataset.RasterCount
    band = dataset.GetRasterBand(1)
    block_bytes = band.GetBlockSize()[0] * band.GetBlockSize()[1] * gdal.GetDataTypeSize(band.DataType) // 8
    if (
        width * height > MAX_PIXELS
        or max(width, height) > MAX_SIDE
        or count > MAX_BANDS
        or block_bytes > MAX_BLOCK_BYTES
    ):
        raise UserError(
            tr(
                "{file} is too large at {width} x {height} pixels in {bands} bands; clip it, or save it tiled.",
                file=name,
                width=width,
                height=height,
                bands=count,
            )
        )
    return dataset


def view(dataset: gdal.Dataset, **options: object) -> gdal.Dataset:
    """A virtual dataset, made with gdal_translate's options."""
    virtual = gdal.Translate("", dataset, format="VRT", **options)
    virtual.parent = dataset  # GDAL would crash if the source closed first
    return virtual


def cropped(dataset: gdal.Dataset, extent: Extent, name: str) -> gdal.Dataset:
    grid = Grid.of(dataset)
    window = grid.window_around(grid.to_pixels(ring(*extent["bounds"]), extent["crs"]))
    if window is None:
        raise UserError(tr("The extent does not overlap {file}; draw it again or clear it.", file=name))
    return view(dataset, srcWin=[window.left, window.top, window.width, window.height])


def files_of(dataset: gdal.Dataset) -> list[str]:
    """Every file behind a dataset, through virtual rasters within virtual rasters."""
    files = dataset.GetFileList() or []
    nested = [path for path in files if path.lower().endswith(".vrt") and path != dataset.GetDescription()]
    return files + [file for path in nested for file in files_of(open_dataset(path))]
