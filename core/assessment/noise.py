"""Adding seeded noise to an image."""

from typing import Any

import numpy as np

from .. import defaults
from ..band_roles import declared_bands
from ..errors import require_choice
from ..feedback import SILENT, Feedback
from ..raster.radar import sample_patches, scene_units
from ..raster.reader import Pixels, Raster
from ..raster.source import Extent, Source
from ..raster.styles import save_stretch
from ..raster.writer import RasterWriter
from ..sar_units import from_intensity, to_intensity, unit_name
from ..speckle import simulate_speckle
from ..staging import Outputs, PathLike
from ..tiling import Tile, pipeline, tiles

TILE = 512  # each tile has its own random stream, so changing this changes what a seed gives


def add_noise(
    input: Source,
    output: PathLike,
    *,
    noise: str = defaults.NOISES[0],
    looks: float = defaults.NOISE_LOOKS.default,
    correlation: float = defaults.NOISE_CORRELATION.default,
    variance: float = defaults.NOISE_VARIANCE.default,
    impulses: float = defaults.IMPULSE_PERCENT.default,
    units: str = defaults.UNITS[0],
    seed: int = defaults.SEED.default,
    extent: Extent | None = None,
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Write float32 in the input's units. `variance` is for a band whose range counts as 0 to 1."""
    require_choice("NOISE", noise, defaults.NOISES)
    defaults.NOISE_LOOKS.check("LOOKS", looks)
    defaults.NOISE_CORRELATION.check("CORRELATION", correlation)
    defaults.NOISE_VARIANCE.check("VARIANCE", variance)
    defaults.IMPULSE_PERCENT.check("IMPULSES", impulses)
    defaults.SEED.check("SEED", seed)
    raster = Raster(input, extent, feedback)
    with Outputs(raster.files, feedback) as outputs:
        path, patches = outputs.stage(output), sample_patches(raster)
        ranges = [(0, 255) if raster.dtype == np.uint8 else _range(band) for band in patches]
        if noise == "speckle":
            units = scene_units(raster, units, patches)
            feedback.info(f"{raster.name}: {unit_name(units)}")

        def compute(tile: Tile, pixels: Pixels) -> np.ndarray:
            values, valid = pixels
            rng = np.random.default_rng([seed, tile.core.top, tile.core.left])
            for plane, (low, high) in zip(values, ranges, strict=True):
                if noise == "speckle":
                    speckle = simulate_speckle(plane.shape, looks, (correlation, correlation), rng)
                    plane[:] = from_intensity(to_intensity(plane, units) * speckle, units)
                if noise in ("gaussian", "mixed"):
                    plane += rng.standard_normal(plane.shape, np.float32) * np.float32(variance**0.5 * (high - low))
                if noise in ("impulse", "mixed"):
                    draw = rng.random(plane.shape, np.float32) * 100
                    plane[:] = np.where(draw < impulses, np.where(draw < impulses / 2, low, high), plane)
            return np.where(valid, values, np.float32(np.nan))

        with RasterWriter(path, raster.grid, "f4", raster.band_names(), np.nan, feedback.part(0.9, 1)) as writer:
            work = tiles(raster.grid.width, raster.grid.height, TILE)
            for tile, values in pipeline(
                work, lambda tile: raster.read_bands(tile.core), compute, feedback.part(0, 0.9)
            ):
                writer.write(tile.core, values)
        shown = declared_bands(raster.band_names(), raster.band_tags())[:3] or ([1, 2, 3] if len(ranges) > 2 else [1])
        save_stretch(path, shown, [ranges[number - 1] for number in shown])
    return {}


def _range(patches: list[Pixels]) -> tuple[float, float]:
    sample = np.concatenate([values[valid] for values, valid in patches])
    return tuple(np.percentile(sample, (0.1, 99.9)).tolist()) if len(sample) else (0, 1)
