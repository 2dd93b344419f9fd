"""The despeckling job, file to file."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import defaults
from ..device import choose_device, within_memory
from ..errors import require_choice
from ..feedback import SILENT, Feedback
from ..language import tr
from ..learning.model_file import inference_model
from ..raster.radar import sample_patches, scene_units
from ..raster.reader import Pixels, Raster
from ..raster.source import Extent, Source
from ..raster.styles import save_stretch
from ..raster.writer import RasterWriter
from ..sar_units import unit_name
from ..staging import Outputs, PathLike
from ..tiling import Tile, even_tiles, pipeline
from .band import Band, Filter, network_filter
from .network import HALO, Despeckler

TILE = 1024


def despeckle(
    input: Source,
    output: PathLike,
    *,
    units: str = defaults.UNITS[0],
    looks: float = defaults.LOOKS.default,
    correlation: float = defaults.CORRELATION.default,
    method: str = defaults.SAR_METHODS[0],
    window: int = defaults.FILTER_WINDOW.default,
    model: PathLike | None = None,
    ratio: PathLike | None = None,
    extent: Extent | None = None,
    device: str = defaults.DEVICES[0],
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Filter every band. Returns the first band's looks and correlation."""
    require_choice("METHOD", method, defaults.SAR_METHODS)
    defaults.LOOKS.check("LOOKS", looks)
    defaults.CORRELATION.check("CORRELATION", correlation)
    defaults.FILTER_WINDOW.check("WINDOW", window)
    raster = Raster(input, extent, feedback)
    with Outputs([*raster.files, model], feedback) as outputs:
        paths = [outputs.stage(path) for path in (output, ratio) if path]
        patches = sample_patches(raster)
        units = scene_units(raster, units, patches)
        bands = [Band.measure(band, units, looks and max(looks, 0.5), correlation) for band in patches]
        for number, band in enumerate(bands, 1):
            feedback.info(
                tr(
                    "Band {number}: {units}, {looks:.1f} looks, speckle correlation {correlation:.2f}.",
                    number=number,
                    units=unit_name(units),
                    looks=band.speckle.looks,
                    correlation=band.speckle.correlation,
                )
            )

        def run(where: torch.device, side: int) -> None:
            _filter_scene(raster, bands, _filter(method, window, model, where), paths, side, feedback)

        within_memory(run, choose_device(device), TILE, feedback)
        shown = np.concatenate([values[valid][::5] for values, valid in patches[0]] + [np.zeros(1)])
        save_stretch(paths[0], [1], [tuple(np.percentile(shown, (2, 98)))])
        if ratio:
            save_stretch(paths[1], [1], [(0, 1 + 2 * bands[0].speckle.looks ** -0.5)])
    return {"looks_used": bands[0].speckle.looks, "correlation_used": bands[0].speckle.correlation}


def _filter(method: str, window: int, model: PathLike | None, device: torch.device) -> Filter:
    if method == "dscn":
        return network_filter(inference_model(Despeckler, model, device))
    from . import classic  # numba is slow to import

    run = classic.lee if method == "lee" else classic.frost
    return lambda intensity, valid, speckle: run(intensity, valid, speckle.looks, window)


def _filter_scene(
    raster: Raster, bands: list[Band], method: Filter, paths: list[Path], side: int, feedback: Feedback
) -> None:
    grid = raster.grid
    work = [(tile, index) for tile in even_tiles(grid.width, grid.height, side, HALO) for index in range(len(bands))]

    def read(item: tuple[Tile, int]) -> Pixels:
        return raster.read_bands(item[0].padded, [raster.bands[item[1]]])

    def compute(item: tuple[Tile, int], pixels: Pixels) -> list[np.ndarray]:
        (tile, index), ((values,), (valid,)) = item, pixels
        if not valid.any():
            return [tile.trim(values) * np.nan] * len(paths)
        return [
            _compressible(tile.trim(plane)) for plane in bands[index].despeckle(values, valid, method)[: len(paths)]
        ]

    with contextlib.ExitStack() as stack:
        writers = [
            stack.enter_context(RasterWriter(path, grid, "f4", raster.band_names(), np.nan, feedback.part(0.95, 1)))
            for path in paths
        ]
        for (tile, index), planes in pipeline(work, read, compute, feedback.part(0, 0.95)):
            for writer, plane in zip(writers, planes, strict=True):
                writer.write(tile.core, plane, index + 1)


def _compressible(values: np.ndarray) -> np.ndarray:
    """Cut to five significant digits. The rest is noise, which would make the file half as large again."""
    return (values.astype(np.float32, copy=False).view(np.uint32) & np.uint32(0xFFFFFF00)).view(np.float32)
