"""Fuzzy classification of one image."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import defaults
from ..device import choose_device, within_memory
from ..errors import UserError
from ..feedback import SILENT, Feedback
from ..language import tr
from ..raster.delivered import open_scene
from ..raster.features import FeatureList, Vector, load_features
from ..raster.reader import Pixels, Raster
from ..raster.source import Extent, Source
from ..raster.styles import Legend, save_heat_map
from ..raster.writer import NO_CLASS, RasterWriter
from ..staging import Outputs, PathLike
from ..tiling import Tile, Window, pipeline, tiles
from . import fuzzy
from .bayes import mixed
from .pair import PATCH, PATCHES, check_band_count, joined
from .prepare import Scaling
from .samples import LandCover

TILE, HALO = 512, 8


def fuzzy_classify(
    input: Source,
    output: PathLike,
    *,
    samples: Vector | None = None,
    class_field: str = "",
    variant: str = defaults.VARIANTS[0],
    clusters: int = defaults.CLUSTERS.default,
    fuzziness: float = defaults.FUZZINESS.default,
    alpha: float = defaults.ALPHA.default,
    window: int = defaults.NEIGHBOURHOOD.default,
    whole_scene: bool = True,
    memberships: PathLike | None = None,
    posteriors: PathLike | None = None,
    extent: Extent | None = None,
    device: str = defaults.DEVICES[0],
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Write each pixel's most likely class, counted from 1; without samples, its cluster."""
    if posteriors and not samples:
        raise UserError(tr("Posterior probabilities need samples; choose a sample layer."))
    use = "robust with samples" if samples else "robust"
    settings = fuzzy.Settings.checked(use, variant, clusters, fuzziness, alpha, window)
    raster, features = open_scene(input, extent, feedback, whole_scene), load_features(samples) if samples else None
    check_band_count(raster, len(raster.bands))
    with Outputs([*raster.files, *(features["files"] if features else [])], feedback) as outputs:
        paths = outputs.stage(output), outputs.optional(memberships), outputs.optional(posteriors)

        def run(where: torch.device, side: int) -> int:
            return _classify(raster, settings, features, class_field, paths, where, side, feedback)

        return {"classes": within_memory(run, choose_device(device), TILE, feedback)}


def _classify(
    raster: Raster,
    settings: fuzzy.Settings,
    features: FeatureList | None,
    field: str,
    paths: tuple[Path, Path | None, Path | None],
    device: torch.device,
    side: int,
    feedback: Feedback,
) -> int:
    grid, halo = raster.grid, settings.halo + HALO
    patches = raster.patches(PATCH, PATCHES)
    image = torch.from_numpy(joined([values for values, _ in patches])).to(device)
    valid = torch.from_numpy(joined([valid.all(0) for _, valid in patches])).to(device)
    if not valid.any():
        raise raster.empty()
    scaling = Scaling.fit(image, valid, each_band=True)
    clustering = fuzzy.fit([scaling(image, valid)], [valid], settings, feedback)

    def memberships_of(pixels: Pixels) -> Tensor:
        return clustering.memberships(scaling(*(torch.from_numpy(array).to(device) for array in pixels)))

    def for_samples(window: Window) -> tuple[list[Tensor], np.ndarray]:
        pixels = raster.read(window)
        return [memberships_of(pixels)], pixels[1]

    cover = LandCover([(features, field)], grid, for_samples, halo, True, feedback) if features else None
    clusters = [tr("Cluster {number}", number=number + 1) for number in range(settings.clusters)]
    names = cover.names if cover else clusters

    def compute(tile: Tile, pixels: Pixels) -> list[np.ndarray]:
        u, valid = tile.trim(memberships_of(pixels)), tile.trim(pixels[1])
        chances = mixed(cover.tables[0], u) if cover else u
        planes = [chances.max(0).indices.add_(1).to(torch.uint8), u, chances]
        blanks = (NO_CLASS, np.nan, np.nan)
        return [
            np.where(valid, p.cpu().numpy(), blank)
            for p, blank, path in zip(planes, blanks, paths, strict=True)
            if path
        ]

    legend, closing = Legend.numbered(names), feedback.part(0.95, 1)
    with contextlib.ExitStack() as stack:
        writers = [stack.enter_context(RasterWriter.classes(paths[0], grid, tr("Land cover"), legend, closing))]
        for path, bands in zip(paths[1:], (clusters, names), strict=True):
            if path:
                writers.append(stack.enter_context(RasterWriter(path, grid, "f4", bands, np.nan, closing)))
                save_heat_map(path, 1)
        work = tiles(grid.width, grid.height, side, halo)
        for tile, results in pipeline(work, lambda tile: raster.read(tile.padded), compute, feedback.part(0.05, 0.95)):
            for writer, planes in zip(writers, results, strict=True):
                writer.write(tile.core, planes)
    return len(names)
