"""Points and polygons that a user drew, in any CRS, as pixels of a grid."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypedDict
from unicodedata import normalize

import numpy as np
from osgeo import gdal, ogr

from ..errors import UserError
from ..language import tr
from ..tiling import Window
from .grid import Grid

CSV_POINTS = ["X_POSSIBLE_NAMES=x,east*,lon*", "Y_POSSIBLE_NAMES=y,north*,lat*"]


class FeatureList(TypedDict):
    """Features as plain values, which is how memory layers and selections reach the worker."""

    name: str
    crs: str
    features: list[tuple[str, dict[str, object]]]  # WKT and attributes
    files: list[str]


Vector = str | Path | FeatureList


def memory_vectors() -> gdal.Dataset:
    driver = "MEM" if int(gdal.VersionInfo()) >= 3_110_000 else "Memory"
    return gdal.GetDriverByName(driver).Create("", 0, 0, 0, gdal.GDT_Unknown)


def move_vertices(geometry: ogr.Geometry, move: Callable[[np.ndarray], np.ndarray]) -> bool:
    """Change a geometry's coordinates in place. False if some vertex has nowhere to go."""
    if geometry.GetGeometryCount() or geometry.IsEmpty():
        return all(move_vertices(part, move) for part in geometry)
    points = move(np.array(geometry.GetPoints())[:, :2])
    for index, (x, y) in enumerate(points.tolist()):
        geometry.SetPoint_2D(index, x, y)
    return bool(np.isfinite(points).all())


def load_features(source: Vector) -> FeatureList:
    features = source if isinstance(source, dict) else _read_features(Path(source))
    if not features["features"]:
        raise UserError(
            tr("{file} has no points or polygons; draw some, or choose another layer.", file=features["name"])
        )
    return features


def _read_features(path: Path) -> FeatureList:
    is_table = path.suffix.lower() == ".csv"
    try:
        dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR, open_options=CSV_POINTS if is_table else [])
        layer = dataset.GetLayer(0)
        crs = layer.GetSpatialRef().ExportToWkt() if layer.GetSpatialRef() else ""
        rows = list(layer)
    except (RuntimeError, AttributeError) as error:
        raise UserError(tr("{file} is missing, damaged or not a vector layer; save it again.", file=path)) from error
    for row in rows if is_table else ():
        if not row.GetGeometryRef() and any(row.items().values()):
            raise UserError(
                tr(
                    "Record {number} of {file} has no position; use one header line, and plain numbers under x and y.",
                    number=row.GetFID(),
                    file=path.name,
                )
            )
    features = [(row.GetGeometryRef().ExportToWkt(), row.items()) for row in rows if row.GetGeometryRef()]
    return {"name": path.name, "crs": crs, "features": features, "files": dataset.GetFileList() or []}


def class_name(value: object) -> str:
    """1, 1.0 and " 1" are one class; an empty value is none."""
    if value is None or value != value:
        return ""
    return (
        str(int(value))
        if isinstance(value, float) and value.is_integer()
        else " ".join(normalize("NFKC", str(value)).split())
    )


def class_names(source: FeatureList, field: str) -> list[str]:
    """Each feature's class."""
    fields = {name.casefold(): name for _, attributes in source["features"][:1] for name in attributes}
    if field.casefold() not in fields:
        raise UserError(
            tr(
                "Choose the class field of {file}; its fields are {fields}.",
                file=source["name"],
                fields=", ".join(fields.values()),
            )
        )
    return [class_name(attributes[fields[field.casefold()]]) for _, attributes in source["features"]]


class Shapes:
    """Features in a grid's pixel coordinates, each with a code above zero. Later ones cover earlier ones."""

    def __init__(self, source: FeatureList, grid: Grid, codes: Iterable[int] | None = None) -> None:
        self._store = memory_vectors()
        self._layer = self._store.CreateLayer("shapes")
        self._layer.CreateField(ogr.FieldDefn("code", ogr.OFTInteger))
        boxes = []
        for (wkt, _), code in zip(source["features"], codes or [1] * len(source["features"]), strict=True):
            geometry = ogr.CreateGeometryFromWkt(wkt).GetLinearGeometry()
            if (
                not code
                or geometry.IsEmpty()
                or not move_vertices(geometry, lambda xy: grid.to_pixels(xy, source["crs"]))
            ):
                continue
            left, right, top, bottom = geometry.GetEnvelope()
            if window := grid.window_around(np.array([[left, top], [right + 1e-3, bottom + 1e-3]])):
                feature = ogr.Feature(self._layer.GetLayerDefn())
                feature.SetGeometry(geometry)
                feature.SetField("code", code)
                self._layer.CreateFeature(feature)
                boxes.append((window.left, window.top, window.left + window.width, window.top + window.height))
        self.boxes = np.array(boxes, int).reshape(-1, 4)  # left, top, right and bottom of each shape on the grid

    def touches(self, window: Window) -> bool:
        (rows, columns), (left, top, right, bottom) = window.slices, self.boxes.T
        return bool(((left < columns.stop) & (columns.start < right) & (top < rows.stop) & (rows.start < bottom)).any())

    def codes(self, window: Window) -> np.ndarray:
        """The code of the shape over each pixel's centre, or 0."""
        canvas = gdal.GetDriverByName("MEM").Create("", window.width, window.height, 1, gdal.GDT_Int32)
        canvas.SetGeoTransform((window.left, 1, 0, window.top, 0, 1))
        self._layer.SetSpatialFilterRect(
            window.left, window.top, window.left + window.width, window.top + window.height
        )
        gdal.RasterizeLayer(canvas, [1], self._layer, options=["ATTRIBUTE=code"])
        return canvas.ReadAsArray()
