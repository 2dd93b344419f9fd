"""Writing a raster tile by tile."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array

from ..errors import UserError
from ..feedback import Feedback
from ..language import tr
from ..staging import unwritable
from ..tiling import Window
from .grid import Grid
from .reader import Raster
from .styles import Legend

NO_CLASS = 255
OVERVIEWS_FROM = 4097
GEOTIFF = (".tif", ".tiff")
COPIED_FORMATS = {".img": ("HFA", ["COMPRESSED=YES"]), ".png": ("PNG", ["ZLEVEL=2"])}


class RasterWriter:
    """A context that gives a tiled, compressed GeoTIFF, or a copy of it in the format that the path asks for."""

    def __init__(
        self,
        path: Path,
        grid: Grid,
        dtype: str | np.dtype,
        names: Sequence[str],
        nodata: float | None,
        feedback: Feedback,
        legend: Legend | None = None,
        picture: bool = False,
        overviews: bool = True,
    ) -> None:
        """`picture` means that the first bands are red, green and blue."""
        self.path, self._feedback, self._legend, self._row = path, feedback, legend, 0
        self._overviews, kind = overviews, np.dtype(dtype)
        _check_format(path, kind, len(names))
        self._tiff = path if path.suffix.lower() in GEOTIFF else path.with_name(f"{path.name}.tif")
        options = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "BIGTIFF=IF_SAFER", "NUM_THREADS=ALL_CPUS"]
        if not legend:
            options.append(f"PREDICTOR={3 if kind.kind == 'f' else 2}")
            options += (
                ["PHOTOMETRIC=RGB"] if picture and len(names) > 2 else ["PHOTOMETRIC=MINISBLACK", "INTERLEAVE=BAND"]
            )
        with self._writing():
            code = gdal_array.NumericTypeCodeToGDALTypeCode(kind)
            driver = gdal.GetDriverByName("GTiff")
            self.dataset = driver.Create(str(self._tiff), grid.width, grid.height, len(names), code, options)
            grid.apply_to(self.dataset)
            for number, name in enumerate(names, 1):
                self.dataset.GetRasterBand(number).SetDescription(name)
                if nodata is not None:
                    self.dataset.GetRasterBand(number).SetNoDataValue(nodata)
            if legend:
                legend.embed(self.dataset.GetRasterBand(1))
                legend.save_style(path)

    @classmethod
    def classes(cls, path: Path, grid: Grid, name: str, legend: Legend, feedback: Feedback) -> "RasterWriter":
        return cls(path, grid, "u1", [name], NO_CLASS, feedback, legend)

    def describe_like(self, raster: Raster, bands: Sequence[int]) -> None:
        """Copy colour tags, scale and offset, for an output that keeps an input's stored values."""
        for number, source in enumerate(bands, 1):
            band, (scale, offset) = self.dataset.GetRasterBand(number), raster.scaling(source)
            tag = raster.band(source).GetColorInterpretation()
            if source == raster.alpha or (tag != gdal.GCI_AlphaBand and not raster.has_false_alpha):
                band.SetColorInterpretation(tag)
            if (scale, offset) != (1, 0):
                band.SetScale(scale)
                band.SetOffset(offset)

    def write(self, window: Window, values: np.ndarray, first_band: int = 1) -> None:
        with self._writing():
            if window.top != self._row:  # or finished tiles would crowd the input out of GDAL's cache
                self._row = window.top
                self.dataset.FlushCache()
            for number, plane in enumerate(values.reshape(-1, window.height, window.width), first_band):
                self.dataset.GetRasterBand(number).WriteArray(plane, window.left, window.top)

    def write_mask(self, window: Window, mask: np.ndarray) -> None:
        with self._writing():
            band = self.dataset.GetRasterBand(1)
            if band.GetMaskFlags() != gdal.GMF_PER_DATASET:
                self.dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
            band.GetMaskBand().WriteArray(mask, window.left, window.top)

    def __enter__(self) -> "RasterWriter":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: object) -> None:
        try:
            if error is None:
                with self._writing():
                    self._finish()
        finally:
            with contextlib.suppress(RuntimeError):  # after a failed write, closing fails too
                self.dataset = None
        if error is None and self._tiff != self.path:
            gdal.GetDriverByName("GTiff").Delete(str(self._tiff))

    def _finish(self) -> None:
        def go_on(fraction: float, *_: object) -> bool:
            self._feedback.on_progress(fraction)
            return not self._feedback.is_cancelled()

        self.dataset.FlushCache()
        side = max(self.dataset.RasterXSize, self.dataset.RasterYSize)
        if self._tiff != self.path:
            driver, options = COPIED_FORMATS[self.path.suffix.lower()]
            gdal.GetDriverByName(driver).CreateCopy(
                str(self.path), self.dataset, options=options, callback=go_on
            ).FlushCache()
        elif self._overviews and side >= OVERVIEWS_FROM:
            factors = [2**power for power in range(2, 12) if side >> power >= 256]
            self.dataset.BuildOverviews("NEAREST" if self._legend else "AVERAGE", factors, go_on)
            self.dataset.FlushCache()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            self._feedback.check()
            raise unwritable(self.path, error) from error


def _check_format(path: Path, kind: np.dtype, bands: int) -> None:
    fits_png = kind in (np.uint8, np.uint16) and bands <= 4
    if path.suffix.lower() not in (*GEOTIFF, ".img", *([".png"] if fits_png else [])):
        raise wrong_format(path)


def wrong_format(path: Path) -> UserError:
    return UserError(tr("The format of {file} cannot hold this result; end the name in .tif.", file=path.name))
