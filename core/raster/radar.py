"""Samples of a radar scene, and the units of its bands."""

from ..sar_units import resolve_units
from .reader import Pixels, Raster


def sample_patches(raster: Raster) -> list[list[Pixels]]:
    """For each band, patches from all over the scene."""
    patches = raster.patches(128, max(4, min(36, 2000 // len(raster.bands))))
    return [[(values[band], valid[band]) for values, valid in patches] for band in range(len(raster.bands))]


def scene_units(raster: Raster, units: str, patches: list[list[Pixels]]) -> str:
    """Automatic units are those of most bands, since one file hardly ever mixes them."""
    found = [
        resolve_units(units, raster.dtype, name or raster.name, band)
        for name, band in zip(raster.band_names(), patches, strict=True)
    ]
    return max(found, key=found.count)
