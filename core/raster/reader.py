"""Reading windows of a raster as values with a validity mask."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from osgeo import gdal, gdal_array

from ..errors import UserError
from ..feedback import SILENT, Feedback
from ..language import tr
from ..tiling import Window, sample_windows, tiles
from .collar import Collar
from .grid import Grid
from .source import Extent, Source, as_layer, cropped, files_of, open_dataset, unreadable, view

Pixels = tuple[np.ndarray, np.ndarray]  # values and their validity
Patch = TypeVar("Patch", bound=tuple[np.ndarray, ...])
FILL_MAGNITUDE = 1e30  # larger values are fill that lost its nodata tag


class Raster:
    """One input. Nodata, NaN, masks, true alpha and an undeclared zero border are all simply invalid."""

    def __init__(
        self,
        source: Source,
        extent: Extent | None = None,
        feedback: Feedback = SILENT,
        classes: bool = False,
        zero_border: bool = True,
        dataset: gdal.Dataset | None = None,
    ) -> None:
        """With `classes` the values are codes: a palette is not expanded, and zero is a class like any other."""
        layer = as_layer(source)
        self.path, self.name, self._feedback = layer["path"], Path(layer["path"]).name, feedback
        dataset = dataset or open_dataset(self.path)
        self.files = files_of(dataset)
        self._layer_nodata = dict(enumerate(layer.get("nodata", []), 1))
        if layer.get("crs") and Grid.of(dataset).transform:
            dataset = view(dataset, outputSRS=layer["crs"])
        if dataset.GetRasterBand(1).GetColorTable() and not classes:
            dataset, self._layer_nodata = view(dataset, rgbExpand="rgba", noData="none"), {}
        self.dataset = cropped(dataset, extent, self.name) if extent else dataset
        self.grid = Grid.of(self.dataset)
        every = range(1, self.dataset.RasterCount + 1)
        # Asking GDAL on every read would cost more than a small read does.
        self._nodata = {number: self.band(number).GetNoDataValue() for number in every}
        self._scaling = {n: (self.band(n).GetScale() or 1.0, self.band(n).GetOffset() or 0.0) for n in every}
        self.alpha = next((number for number in every[1:] if self._is_alpha(number)), None)
        self.bands = [number for number in every if number != self.alpha]
        self.dtype = np.dtype(gdal_array.GDALTypeCodeToNumericTypeCode(self.band(1).DataType))
        self.nodata: float | None = self.band(1).GetNoDataValue()
        self.has_mask: bool = self.band(1).GetMaskFlags() == gdal.GMF_PER_DATASET
        self._collar: Collar | None = None
        if zero_border and not classes:
            self._collar = self._find_collar()

    def band(self, number: int) -> gdal.Band:
        return self.dataset.GetRasterBand(number)

    @property
    def has_false_alpha(self) -> bool:
        """Then its colour tags are GDAL's default, not a description."""
        return any(self.band(number).GetColorInterpretation() == gdal.GCI_AlphaBand for number in self.bands)

    def band_names(self, bands: Sequence[int] | None = None) -> list[str]:
        return [self.band(number).GetDescription() for number in bands or self.bands]

    def band_tags(self) -> list[str]:
        return [gdal.GetColorInterpretationName(self.band(number).GetColorInterpretation()) for number in self.bands]

    def scaling(self, number: int) -> tuple[float, float]:
        return self._scaling[number]

    def raw(self, window: Window, bands: Sequence[int]) -> np.ndarray:
        """Stored values as (bands, rows, columns)."""
        try:
            values = self.dataset.ReadAsArray(
                window.left, window.top, window.width, window.height, band_list=list(bands)
            )
        except RuntimeError as error:
            raise unreadable(self.name) from error
        if values is None:
            raise unreadable(self.name)
        return values.reshape(len(bands), window.height, window.width)

    def mask(self, window: Window) -> np.ndarray:
        return self.band(1).GetMaskBand().ReadAsArray(window.left, window.top, window.width, window.height)

    def validity(self, window: Window, bands: Sequence[int], raw: np.ndarray) -> np.ndarray:
        valid = np.abs(raw) < FILL_MAGNITUDE if raw.dtype.kind in "fc" and raw.itemsize > 2 else np.isfinite(raw)
        for index, number in enumerate(bands):
            nodata = self._nodata[number]
            if nodata is not None and abs(nodata) < FILL_MAGNITUDE:
                valid[index] &= raw[index] != nodata
            for low, high in self._layer_nodata.get(number, []):
                valid[index] &= (raw[index].real < low) | (raw[index].real > high)
        if self.alpha:
            valid &= self.raw(window, [self.alpha]) > 0
        elif self.has_mask:
            valid &= self.mask(window) > 0
        if self._collar:
            valid &= raw.any(0) | ~self._collar.covers(window)
        return valid

    def read_bands(self, window: Window, bands: Sequence[int] | None = None) -> Pixels:
        """Scaled float32 values, zero where invalid, and each band's validity. Complex values become intensity."""
        bands = bands or self.bands
        raw = self.raw(window, bands)
        valid = self.validity(window, bands, raw)
        with np.errstate(over="ignore", invalid="ignore"):
            values = (raw.real**2 + raw.imag**2 if raw.dtype.kind == "c" else raw).astype(np.float32, copy=False)
            for plane, number in zip(values, bands, strict=True):
                scale, offset = self.scaling(number)
                if (scale, offset) != (1, 0):
                    plane[:] = plane * scale + offset
        if not valid.all():
            values[~valid] = 0
        return values, valid

    def read(self, window: Window, bands: Sequence[int] | None = None) -> Pixels:
        """As read_bands, with one mask for the pixels that are valid in every band."""
        values, valid = self.read_bands(window, bands)
        # In pictures one dark band often touches 0.
        if self.nodata == 0 and self.dtype == np.uint8 and len(values) == 3:
            return values, valid.any(0)
        return values, valid.all(0)

    def lattice(self, side: int) -> list[np.ndarray]:
        """The rows and the columns of an overview."""
        return [np.unique(np.r_[0 : size : self._step(side), size - 1]) for size in (self.grid.height, self.grid.width)]

    def overview(self, side: int, bands: Sequence[int] | None = None, feedback: Feedback | None = None) -> Pixels:
        """Every n-th pixel and the last, about `side` of them along the longer edge, in one pass over the file."""
        step, (rows, columns) = self._step(side), self.lattice(side)
        values = np.zeros((len(bands or self.bands), len(rows), len(columns)), np.float32)
        valid = np.zeros(values.shape[1:], bool)
        for index in range(0, len(rows), chunk := 1 if step > 4 else 32):
            (feedback or self._feedback.quiet()).progress(index / len(rows))
            wanted = rows[index : index + chunk]
            strip = Window(0, int(wanted[0]), self.grid.width, int(wanted[-1] - wanted[0]) + 1)
            for whole, part in zip((values, valid), self.read(strip, bands), strict=True):
                whole[..., index : index + chunk, :] = part.take(wanted - wanted[0], -2).take(columns, -1)
        return values, valid

    def reduced(self, window: Window, factor: int, bands: Sequence[int] | None = None) -> Pixels:
        """A window in which each factor x factor block is the mean of its valid pixels."""
        if factor == 1:
            return self.read(window, bands)
        shape = (math.ceil(window.height / factor), math.ceil(window.width / factor))
        totals, counts = np.zeros((len(bands or self.bands), *shape), np.float32), np.zeros(shape, np.float32)
        for tile in tiles(window.width, window.height, factor * max(1, 512 // factor)):
            self._feedback.check()
            part = tile.core
            values, valid = self.read(part.shifted(window.left, window.top), bands)
            for whole, planes in ((totals, values * valid), (counts, valid.astype(np.float32))):
                sums = _block_sums(planes, factor)
                top, left = part.top // factor, part.left // factor
                whole[..., top : top + sums.shape[-2], left : left + sums.shape[-1]] = sums
        return totals / np.maximum(counts, 1), counts > 0

    def patches(self, side: int, count: int) -> list[Pixels]:
        """Patches from all over the valid part of the scene, as read_bands gives them. A small scene comes whole."""
        if patches := self.sampled(self.read_bands, self.grid.whole, side, count):
            return patches
        raise self.empty()

    def sampled(self, read: Callable[[Window], Patch], area: Window, side: int, count: int) -> list[Patch]:
        """What `read` gives for windows all over `area`. Its last array is validity; empty patches are left out."""

        def valid_patches(windows: list[Window]) -> list[Patch]:
            patches = []
            for window in windows:
                self._feedback.check()
                patches.append(read(window))
            return [patch for patch in patches if patch[-1].any()]

        windows = [w.shifted(area.left, area.top) for w in sample_windows(area.width, area.height, side, count)]
        patches = valid_patches(windows)
        if len(windows) > 1 and len(patches) < count / 6:  # mostly nodata, as after clipping to a corridor
            return max(valid_patches(self._valid_windows(side, count)), patches, key=len)
        return patches

    def _valid_windows(self, side: int, count: int) -> list[Window]:
        """Up to `count` windows spread over the valid pixels. It costs a pass over the file."""
        _, valid = self.overview(1024, self.bands[:1])
        corners = np.unique(np.argwhere(valid) * self._step(1024) // side, axis=0) * side
        chosen = corners[:: len(corners) // count + 1].tolist()
        windows = [Window(left, top, side, side).grown(0, self.grid.width, self.grid.height) for top, left in chosen]
        return [window for window in windows if window.width > 0 and window.height > 0]

    def spare_value(self) -> float:
        """The nodata value for a copy in the same data type."""
        if self.nodata is not None:
            return self.nodata
        return np.iinfo(self.dtype).min if self.dtype.kind in "iu" else np.nan

    def empty(self) -> UserError:
        return UserError(tr("{file} has no valid pixels; check its nodata value and the extent.", file=self.name))

    def _step(self, side: int) -> int:
        return math.ceil(max(self.grid.width, self.grid.height) / side)

    def _is_alpha(self, number: int) -> bool:
        """GDAL tags any fourth Byte band as alpha, so believe it only if it is nearly all opaque or transparent."""
        if self.band(number).GetColorInterpretation() != gdal.GCI_AlphaBand:
            return False
        windows = sample_windows(self.grid.width, self.grid.height, 64, 64)
        sample = np.concatenate([self.raw(window, [number]).ravel() for window in windows])
        shown = sample[sample > 0]
        return not len(shown) or bool(np.mean(np.isin(shown, (255, 65535))) > 0.8)

    def _find_collar(self) -> Collar | None:
        if self.alpha or self.has_mask or self.nodata == 0:
            return None
        bands, width, height = self.bands[:4], self.grid.width, self.grid.height
        rim = [Window(0, 0, width, 1)]
        rim += [Window(left, int(top), 1, 1) for top in np.linspace(0, height - 1, 17) for left in (0, width - 1)]
        if all(self.raw(window, bands).any(0).all() for window in [*rim, Window(0, height - 1, width, 1)]):
            return None
        values, valid = self.overview(1024, bands)
        zero = np.array([self.scaling(number)[1] for number in bands], np.float32)[:, None, None]
        return Collar.find(np.abs(values - zero).sum(0) * valid, self._step(1024))


def _block_sums(planes: np.ndarray, factor: int) -> np.ndarray:
    padding = [(0, 0)] * (planes.ndim - 2) + [(0, -size % factor) for size in planes.shape[-2:]]
    planes = np.pad(planes, padding) if any(after for _, after in padding) else planes
    rows = planes.reshape(*planes.shape[:-2], -1, factor, planes.shape[-1]).sum(-2)
    return rows.reshape(*rows.shape[:-1], -1, factor) @ np.ones(factor, np.float32)
