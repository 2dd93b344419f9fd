"""Samples of a radar scene, and the units of its bands."""

from ..feedback import Feedback
from ..sar_units import resolve_units
from ..tiling import Window, sample_windows
from .reader import Pixels, Raster


def sample_patches(raster: Raster, feedback: Feedback) -> list[list[Pixels]]:
    """For each band, patches from all over the valid part of the scene."""
    width, height = raster.grid.width, raster.grid.height

    def read(windows: list[Window]) -> list[Pixels]:
        patches = []
        for window in windows:
            feedback.check()
            patches.append(raster.read_bands(window))
        return [patch for patch in patches if patch[1].any()]

    patches = read(sample_windows(width, height, 128, 36))
    if len(patches) < 6 and width * height > 36 * 128**2:  # mostly nodata, as after clipping to a corridor
        patches = read(raster.valid_windows(128, 36))
    if not patches:
        raise raster.empty()
    return [[(values[band], valid[band]) for values, valid in patches] for band in range(len(raster.bands))]


def scene_units(raster: Raster, units: str, patches: list[list[Pixels]]) -> str:
    """Automatic units are those of most bands, since one file hardly ever mixes them."""
    found = [
        resolve_units(units, raster.dtype, name or raster.name, band) for name, band in zip(raster.band_names(), patches, strict=True)
    ]
    return max(found, key=found.count)
