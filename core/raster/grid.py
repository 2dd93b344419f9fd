"""Where a raster's pixels lie."""

import functools
import math
import threading
from dataclasses import dataclass, field

import numpy as np
from osgeo import gdal, osr

from ..tiling import Window

NO_TRANSFORM = (0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
EQUAL_AREA = "EPSG:6933"


def spatial_reference(crs: str) -> osr.SpatialReference:
    reference = osr.SpatialReference()
    reference.SetFromUserInput(crs)
    reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return reference


def reproject(points: np.ndarray, source: str, target: str) -> np.ndarray:
    """(x, y) pairs in another CRS; infinite where they have no place in it."""
    if source == target:
        return points
    try:
        return np.array(_transformation(source, target, threading.get_ident()).TransformPoints(points.tolist()))[:, :2]
    except RuntimeError:
        if len(points) == 1:
            return np.full((1, 2), np.inf)
        return np.concatenate([reproject(half, source, target) for half in np.array_split(points, 2)])


@functools.lru_cache(maxsize=32)
def _transformation(source: str, target: str, _thread: int) -> osr.CoordinateTransformation:
    """Slow to set up, and not safe to share between threads."""
    return osr.CoordinateTransformation(spatial_reference(source), spatial_reference(target))


@dataclass(frozen=True)
class Grid:
    width: int
    height: int
    transform: tuple[float, ...] | None = None
    crs: str = ""
    gcps: tuple[gdal.GCP, ...] = ()
    gcp_crs: str = ""
    rpcs: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: gdal.Dataset) -> "Grid":
        transform = dataset.GetGeoTransform()
        return cls(
            dataset.RasterXSize,
            dataset.RasterYSize,
            None if transform == NO_TRANSFORM else transform,
            dataset.GetProjection(),
            tuple(dataset.GetGCPs()),
            dataset.GetGCPProjection(),
            dataset.GetMetadata("RPC") or {},
        )

    def apply_to(self, dataset: gdal.Dataset) -> None:
        if self.transform:
            dataset.SetGeoTransform(self.transform)
        elif self.gcps:
            dataset.SetGCPs(self.gcps, self.gcp_crs)
        if self.crs and not (self.gcps and not self.transform):
            dataset.SetProjection(self.crs)
        if self.rpcs:
            dataset.SetMetadata(self.rpcs, "RPC")

    @functools.cached_property
    def _transformer(self) -> gdal.Transformer:
        """For GCPs and RPCs."""
        dataset = gdal.GetDriverByName("VRT").Create("", self.width, self.height, 0)
        self.apply_to(dataset)
        return gdal.Transformer(dataset, None, [])

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.width, self.height)

    @property
    def located(self) -> bool:
        return bool(self.transform or self.gcps or self.rpcs)

    @property
    def map_crs(self) -> str:
        """The CRS of the coordinates that `to_map` gives."""
        if self.transform or not self.located:
            return self.crs
        return self.gcp_crs if self.gcps else "EPSG:4326"

    def to_map(self, pixels: np.ndarray, inverse: bool = False) -> np.ndarray:
        """Map coordinates of (column, row) pairs. Without georeferencing rows run down from 0, as QGIS draws them."""
        if self.transform or not self.located:
            affine = self.transform or (0, 1, 0, 0, 0, -1)
            x, across, skew_x, y, skew_y, down = gdal.InvGeoTransform(affine) if inverse else affine
            return np.asarray(pixels, float) @ np.array([[across, skew_y], [skew_x, down]]) + (x, y)
        points, _ = self._transformer.TransformPoints(int(inverse), np.asarray(pixels, float).tolist())
        return np.array(points)[:, :2]

    def to_pixels(self, points: np.ndarray, crs: str) -> np.ndarray:
        """(column, row) of points in any CRS. Where either CRS is unknown they are taken to be the same."""
        if crs and self.map_crs:
            points = reproject(points, crs, self.map_crs)
        with np.errstate(invalid="ignore"):
            return self.to_map(points, inverse=True)

    def window_around(self, pixels: np.ndarray) -> Window | None:
        """The part of the raster within the bounding box of (column, row) pairs."""
        pixels = pixels[np.isfinite(pixels).all(1)]
        if not len(pixels):
            return None
        size = (self.width, self.height)
        left, top = np.floor(pixels.min(0) + 1e-6).clip(0, size).astype(int).tolist()
        right, bottom = np.ceil(pixels.max(0) - 1e-6).clip(0, size).astype(int).tolist()
        return Window(left, top, right - left, bottom - top) if right > left and bottom > top else None

    def outline(self) -> np.ndarray:
        """The raster's edge as a ring of map coordinates."""
        return self.to_map(ring(0, 0, self.width, self.height))

    def matches(self, other: "Grid") -> bool:
        """Whether the pixels coincide. Rasters of one size are taken to, if either has no georeferencing."""
        if (self.width, self.height) != (other.width, other.height):
            return False
        if not (self.located and other.located):
            return True
        seen = self.to_pixels(other.outline(), other.map_crs)
        return bool(np.abs(seen - ring(0, 0, self.width, self.height)).max() < 0.01)

    def pixel_areas(self, window: Window) -> np.ndarray | None:
        """Square metres of ground in a pixel of each row, as a column; None if the scale is unknown."""
        if not (self.located and self.map_crs):
            return None
        rows = np.linspace(window.top, window.top + window.height - 1, 5)
        centres = np.stack([np.full(5, window.left + window.width / 2), rows + 0.5], 1)
        points = self.to_map((centres[:, None] + [(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)]).reshape(-1, 2))
        reference = spatial_reference(self.map_crs)
        areas = _parallelograms(points) * reference.GetLinearUnits() ** 2
        if not reference.IsLocal():
            true = _parallelograms(reproject(points, self.map_crs, EQUAL_AREA))
            # Surveyors expect a 30 m UTM pixel to be 0.09 ha, but degrees and Web Mercator must be converted.
            if reference.IsGeographic() or (
                np.isfinite(true).all() and not np.allclose(areas, true, rtol=0.01, atol=0)
            ):
                areas = true
        return np.interp(np.arange(window.top, window.top + window.height), rows, areas)[:, None]

    def pixel_metres(self) -> float | None:
        areas = self.pixel_areas(Window(self.width // 2, self.height // 2, 1, 1))
        return None if areas is None else math.sqrt(areas[0, 0])


def ring(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    """A closed rectangle with points along its sides, so that it can bend into another CRS."""
    steps = np.linspace(0, 4, 33)
    x = np.interp(steps, range(5), (left, right, right, left, left))
    return np.stack([x, np.interp(steps, range(5), (top, top, bottom, bottom, top))], 1)


def _parallelograms(points: np.ndarray) -> np.ndarray:
    west, east, north, south = points[:, :2].reshape(-1, 4, 2).transpose(1, 0, 2)
    return np.abs(np.linalg.det(np.stack([east - west, south - north], 1)))
