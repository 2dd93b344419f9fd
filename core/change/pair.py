"""Two dates on the first one's grid, band for band."""

import numpy as np

from ..band_roles import declared_bands
from ..errors import UserError
from ..feedback import Feedback
from ..language import tr
from ..raster.align import Aligned, no_overlap
from ..raster.radar import sample_patches, scene_units
from ..raster.reader import Raster
from ..sar_units import to_intensity, unit_name
from ..tiling import Window, sample_windows

PATCH, PATCHES, MAX_BANDS = 80, 100, 32
Dates = tuple[np.ndarray, np.ndarray, np.ndarray]  # before, after, and where both are valid


class Pair:
    def __init__(self, before: Raster, after: Raster, radar: bool, units: str, feedback: Feedback) -> None:
        self.before, self.after, self.grid = before, after, before.grid
        self._aligned, self._bands = Aligned(after, before), _matching_bands(before, after)
        check_band_count(before, len(self._bands[0]))
        if not before.grid.matches(after.grid):
            feedback.info(tr("{second} is resampled to the grid of {first}.", first=before.name, second=after.name))
        self._units = ["intensity"] * 2  # which is read as it is
        for date, raster in enumerate((before, after) if radar else ()):
            self._units[date] = scene_units(raster, units, sample_patches(raster))
            feedback.info(f"{raster.name}: {unit_name(self._units[date])}")

    def read(self, window: Window) -> Dates:
        (before, valid), (after, also) = (
            self.before.read(window, self._bands[0]),
            self._aligned.read(window, self._bands[1]),
        )
        return to_intensity(before, self._units[0]), to_intensity(after, self._units[1]), valid & also

    def sample(self) -> Dates:
        """Patches from all over the overlap, joined into one image. A small overlap comes whole."""
        patches = self.before.sampled(self.read, self._aligned.shared, PATCH, PATCHES)
        if not patches:
            raise no_overlap(self.before, self.after)
        before, after, valid = (joined(parts) for parts in zip(*patches, strict=True))
        return before, after, valid

    @property
    def sample_is_whole(self) -> bool:
        whole = self.grid.whole
        return self._aligned.shared == whole and sample_windows(whole.width, whole.height, PATCH, PATCHES) == [whole]


def joined(patches: list[np.ndarray] | tuple[np.ndarray, ...]) -> np.ndarray:
    """Patches side by side, the lower ones padded with zeros."""
    height = max(patch.shape[-2] for patch in patches)
    return np.concatenate(
        [np.pad(p, [(0, 0)] * (p.ndim - 2) + [(0, height - p.shape[-2]), (0, 0)]) for p in patches], -1
    )


def check_band_count(raster: Raster, count: int) -> None:
    if count > MAX_BANDS:
        raise UserError(
            tr("{file} has {count} bands; keep at most {most}.", file=raster.name, count=count, most=MAX_BANDS)
        )


def _matching_bands(before: Raster, after: Raster) -> list[list[int]]:
    """By name if names allow it, else by position."""
    rasters, same_count = (before, after), len(before.bands) == len(after.bands)
    named = [
        {name.strip().lower(): number for name, number in zip(r.band_names(), r.bands, strict=True) if name}
        for r in rasters
    ]
    common = [name for name in named[0] if name in named[1]]
    if len(common) == min(len(before.bands), len(after.bands)):
        return [[numbers[name] for name in common] for numbers in named]
    roles = [[r.bands[at - 1] for at in declared_bands(r.band_names(), r.band_tags())] for r in rasters]
    shared = min(map(len, roles))
    if shared and not (same_count and roles[0][:shared] == roles[1][:shared]):
        return [numbers[:shared] for numbers in roles]
    if same_count:
        return [before.bands, after.bands]
    raise UserError(
        tr(
            "{first} has {first_count} bands and {second} has {second_count}; give both dates the same bands.",
            first=before.name,
            first_count=len(before.bands),
            second=after.name,
            second_count=len(after.bands),
        )
    )
