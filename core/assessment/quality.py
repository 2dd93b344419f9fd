"""Image quality: PSNR and SSIM, the equivalent number of looks, and statistics of the ratio image."""

import math
from typing import Any

import numpy as np
import torch

from .. import defaults
from ..errors import UserError, require_range
from ..feedback import SILENT, Feedback
from ..figures import quality_names
from ..filters import box_mean
from ..language import tr
from ..raster.align import Aligned, no_overlap
from ..raster.features import FeatureList, Shapes, Vector, load_features
from ..raster.radar import sample_patches, scene_units
from ..raster.reader import Pixels, Raster
from ..raster.source import Extent, Source
from ..report import figures_report
from ..sar_units import blocks_of, to_intensity, unit_name
from ..staging import Outputs, PathLike
from ..tiling import Tile, pipeline, tiles

TILE, SSIM_WINDOW = 512, 7
FLAT_BLOCK, FLATTEST_SHARE = 32, 0.05


def image_quality(
    input: Source,
    *,
    reference: Source | None = None,
    original: Source | None = None,
    areas: Vector | None = None,
    band: int = defaults.BAND.default,
    units: str = defaults.UNITS[0],
    peak: float = defaults.PEAK.default,
    report: PathLike | None = None,
    extent: Extent | None = None,
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """PSNR and SSIM cover all bands and need `reference`. ENL and the ratio to the noisy `original` are of one band."""
    defaults.PEAK.check("PEAK", peak)
    raster, features = Raster(input, extent, feedback), load_features(areas) if areas else None
    clean, noisy = (Raster(source, None, feedback) if source else None for source in (reference, original))
    require_range("BAND", band, 1, min(len(r.bands) for r in (raster, noisy) if r))
    inputs = [file for r in (raster, clean, noisy) if r for file in r.files] + (features["files"] if features else [])
    with Outputs(inputs, feedback) as outputs:
        page = outputs.optional(report)
        # Filtering hides the units, so the noisy image is the better witness.
        units = scene_units(noisy or raster, units, sample_patches(noisy or raster))
        feedback.info(f"{raster.name}: {unit_name(units)}")
        figures: dict[str, Any] = dict.fromkeys(quality_names())
        if clean:
            figures |= _against(raster, clean, peak, feedback.part(0, 0.6))
        figures["enl"] = _looks(raster, band, units, features, feedback.part(0.6, 0.8))
        if noisy:
            figures |= _ratio(raster, noisy, band, units, feedback.part(0.8, 1))
        summary = figures_report(tr("Image quality"), raster.name, quality_names(), figures, feedback)
        if page:
            summary.save(page)
    return figures


def _against(raster: Raster, clean: Raster, peak: float, feedback: Feedback) -> dict[str, float]:
    if len(clean.bands) != len(raster.bands):
        raise UserError(
            tr("{first} and {second} differ in their number of bands.", first=raster.name, second=clean.name)
        )
    aligned = Aligned(clean, raster)
    if not peak:
        values, valid = clean.overview(2048)
        peak = 255 if clean.dtype == np.uint8 else float(np.ptp(values[:, valid])) if valid.any() else 0

    def compute(tile: Tile, data: tuple[Pixels, Pixels]) -> np.ndarray:
        (found, valid), (wanted, also) = data
        valid = valid & also
        a, b = (torch.from_numpy(values).double() / (peak or 1) for values in (found, wanted))
        inside = np.zeros_like(valid)  # where the whole window is valid and within the image
        inside[3:-3, 3:-3] = box_mean(torch.from_numpy(valid).float(), SSIM_WINDOW).numpy()[3:-3, 3:-3] > 0.999
        errors = tile.trim((a - b).square().mean(0).numpy())[tile.trim(valid)]
        similar = tile.trim(sum(map(_ssim, a, b)).numpy() / len(a))[tile.trim(inside)]  # type: ignore[union-attr]
        return np.array([errors.sum(), len(errors), similar.sum(), len(similar)])

    work = tiles(raster.grid.width, raster.grid.height, TILE, SSIM_WINDOW)
    results = pipeline(work, lambda tile: (raster.read(tile.padded), aligned.read(tile.padded)), compute, feedback)
    error, pixels, similarity, windows = np.sum([totals for _, totals in results], 0).tolist()
    if not pixels:
        raise no_overlap(raster, clean)
    return {
        "psnr": -10 * math.log10(error / pixels) if error else math.inf,
        "ssim": similarity / windows if windows else math.nan,
    }


def _ssim(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """As scikit-image's default, for a range of 1."""
    mean_a, mean_b, squares, product = box_mean(torch.stack([a, b, a * a + b * b, a * b]), SSIM_WINDOW)
    level, cross, unbiased = mean_a**2 + mean_b**2, mean_a * mean_b, SSIM_WINDOW**2 / (SSIM_WINDOW**2 - 1)
    structure = (2 * unbiased * (product - cross) + 0.03**2) / (unbiased * (squares - level) + 0.03**2)
    return (2 * cross + 0.01**2) / (level + 0.01**2) * structure


def _looks(raster: Raster, band: int, units: str, features: FeatureList | None, feedback: Feedback) -> float | None:
    """The median ENL of the polygons, or of the flattest blocks."""
    count = len(features["features"]) if features else 0
    shapes = Shapes(features, raster.grid, range(1, count + 1)) if features else None
    moments, blocks = np.zeros((3, count + 1)), []
    work = [
        tile.core
        for tile in tiles(raster.grid.width, raster.grid.height, TILE)
        if not shapes or shapes.touches(tile.core)
    ]
    for done, window in enumerate(work):
        feedback.progress(done / len(work))
        (values,), valid = raster.read(window, [raster.bands[band - 1]])
        intensity = to_intensity(values, units).astype(float)
        if shapes:
            codes = shapes.codes(window)[valid]
            moments += [np.bincount(codes, intensity[valid] ** power, count + 1) for power in range(3)]
        else:
            cut = blocks_of(intensity, valid, FLAT_BLOCK)
            blocks.append([(cut**power).sum((1, 2)) for power in range(3)])
    pixels, total, squares = moments[:, 1:] if shapes else np.concatenate(blocks, 1)
    scatter = pixels * squares - total**2
    varied = scatter > 1e-12 * total**2
    looks = np.sort(total[varied] ** 2 / scatter[varied])
    if features and not len(looks):
        raise UserError(tr("No polygon of {file} covers varying pixels; check its CRS.", file=features["name"]))
    return (
        float(np.median(looks if shapes else looks[-math.ceil(FLATTEST_SHARE * len(looks)) :])) if len(looks) else None
    )


def _ratio(raster: Raster, noisy: Raster, band: int, units: str, feedback: Feedback) -> dict[str, float]:
    """A perfect filter leaves pure speckle: a mean of 1, and the ENL of the original."""
    aligned, moments = Aligned(noisy, raster, nearest=True), np.zeros(3)
    work = tiles(raster.grid.width, raster.grid.height, TILE)
    for done, tile in enumerate(work):
        feedback.progress(done / len(work))
        (after, valid), (before, also) = (
            raster.read(tile.core, [raster.bands[band - 1]]),
            aligned.read(tile.core, [noisy.bands[band - 1]]),
        )
        before, after = to_intensity(before[0], units), to_intensity(after[0], units)
        usable = valid & also & (after > 0)
        moments += [((before[usable] / after[usable]).astype(float) ** power).sum() for power in range(3)]
    if not moments[0]:
        raise no_overlap(raster, noisy)
    _, mean, square = (moments / moments[0]).tolist()
    return {"ratio_mean": mean, "ratio_enl": mean**2 / (square - mean**2) if square > mean**2 else math.inf}
