"""Vector outputs."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from osgeo import gdal, ogr

from ..errors import UserError
from ..feedback import Feedback
from ..language import tr
from ..staging import unwritable
from ..tiling import tiles
from .features import move_vertices
from .grid import NO_TRANSFORM, Grid, spatial_reference
from .reader import Raster
from .styles import Legend, save_outlines
from .writer import RasterWriter

DRIVERS = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".geojson": "GeoJSON"}
_FIELD_TYPES = {str: ogr.OFTString, int: ogr.OFTInteger, float: ogr.OFTReal}
Feature = tuple[ogr.Geometry | None, Sequence[object]]


def check_vector_format(path: Path | None) -> None:
    if path and path.suffix.lower() not in DRIVERS:
        raise UserError(tr("The format of {file} cannot hold this result; end the name in .gpkg.", file=path.name))


def save_polygons(path: Path, crs: str, fields: dict[str, type], features: Iterable[Feature]) -> None:
    driver = DRIVERS[path.suffix.lower()]
    try:
        dataset = gdal.GetDriverByName(driver).Create(str(path), 0, 0, 0, gdal.GDT_Unknown)
        options = ["ENCODING=UTF-8"] if driver == "ESRI Shapefile" else []
        layer = dataset.CreateLayer(path.stem, spatial_reference(crs) if crs else None, ogr.wkbPolygon, options)
        for name, kind in fields.items():
            layer.CreateField(ogr.FieldDefn(name, _FIELD_TYPES[kind]))
        layer.StartTransaction()
        for geometry, values in features:
            feature = ogr.Feature(layer.GetLayerDefn())
            feature.SetGeometry(geometry)
            for name, value in zip(fields, values, strict=True):
                if value is not None:
                    feature.SetField(name, value)
            layer.CreateFeature(feature)
        layer.CommitTransaction()
        dataset.FlushCache()
    except RuntimeError as error:
        raise unwritable(path, error) from error


def polygon(ring: np.ndarray) -> ogr.Geometry:
    return ogr.CreateGeometryFromWkt(f"POLYGON(({','.join(f'{x} {y}' for x, y in ring.tolist())}))")


def trace_classes(mask: Path, path: Path, legend: Legend, feedback: Feedback, min_hectares: float = 0) -> None:
    """Polygons of the classes above zero, each with its name and its area in hectares."""
    raster = Raster(mask, classes=True)
    if min_hectares and raster.grid.pixel_metres() is None:
        raise UserError(tr("A minimum area needs a georeferenced input with a CRS; set it to 0."))
    pixels, traced = path.with_name("pixels.tif"), path.with_name("traced.gpkg")
    # Traced on a copy without georeferencing and with 0 as nodata: clear ground is then skipped, and GCPs work too.
    plain = Grid(raster.grid.width, raster.grid.height, NO_TRANSFORM)
    with RasterWriter(pixels, plain, "u1", [""], 0, feedback.part(0.1, 0.1), overviews=False) as writer:
        for tile in tiles(plain.width, plain.height, 1024):
            feedback.check()
            codes, valid = raster.read(tile.core)
            writer.write(tile.core, (codes * valid).astype(np.uint8))
    save_polygons(
        path,
        raster.grid.map_crs,
        {"code": int, "class": str, "hectares": float},
        _traced(pixels, traced, raster.grid, legend, min_hectares, feedback),
    )
    pixels.unlink()
    traced.unlink()
    save_outlines(path, "code", {str(code): entry for code, entry in legend.entries.items() if code})


def _traced(
    pixels: Path, traced: Path, grid: Grid, legend: Legend, min_hectares: float, feedback: Feedback
) -> Iterator[Feature]:
    source = gdal.Open(str(pixels))
    store = gdal.GetDriverByName("GPKG").Create(str(traced), 0, 0, 0, gdal.GDT_Unknown)
    layer = store.CreateLayer("traced", None, ogr.wkbPolygon, ["SPATIAL_INDEX=NO"])
    layer.CreateField(ogr.FieldDefn("code", ogr.OFTInteger))
    layer.StartTransaction()
    band = source.GetRasterBand(1)
    try:
        gdal.Polygonize(band, band.GetMaskBand(), layer, 0, callback=lambda *_: not feedback.is_cancelled())
    finally:
        feedback.progress(0.5)
    layer.CommitTransaction()
    areas, count = grid.pixel_areas(grid.whole), layer.GetFeatureCount()
    for done, feature in enumerate(layer):
        feedback.progress(0.5 + 0.5 * done / count)
        geometry, code = feature.GetGeometryRef(), feature.GetField(0)
        _, _, top, bottom = geometry.GetEnvelope()
        hectares = None if areas is None else geometry.GetArea() * areas[math.floor((top + bottom) / 2), 0] / 10_000
        if hectares is None or hectares >= min_hectares * (1 - 1e-9):
            move_vertices(geometry, grid.to_map)
            yield geometry, (code, legend.entries[code][0], hectares)
