"""The Markov step alone, on a mask from any source."""

from typing import Any

import numpy as np
import torch

from .. import defaults
from ..device import choose_device, within_memory
from ..feedback import SILENT, Feedback
from ..language import tr
from ..learning.model_file import inference_model
from ..raster.align import no_overlap
from ..raster.delivered import open_scene
from ..raster.masks import RasterMask
from ..raster.source import Extent, Source
from ..raster.writer import NO_CLASS, RasterWriter
from ..staging import Outputs, PathLike
from ..tiling import Tile, pipeline, tiles
from .masker import refined_probabilities
from .outlines import HALO, OutlinePrior
from .scene import MaskTile, Scene, class_counts, cover_figures, mask_legend, mask_tile

TILE = 512


def refine_mask(
    input: Source,
    mask: Source,
    output: PathLike,
    *,
    beta: float = defaults.BETA.default,
    cloud_values: str = "",
    shadow_values: str = "",
    bands: str = "",
    whole_scene: bool = True,
    extent: Extent | None = None,
    device: str = defaults.DEVICES[0],
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Move a mask's outlines onto the image's edges. The output is coded as detect_clouds's."""
    defaults.BETA.check("BETA", beta)
    raster = open_scene(input, extent, feedback, whole_scene)
    first = RasterMask(mask, raster, feedback, cloud_values, shadow_values)
    with Outputs([*raster.files, *first.files], feedback) as outputs:
        path, scene = outputs.stage(output), Scene(raster, bands, feedback)

        def read(tile: Tile) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            (values, valid), codes = raster.read(tile.padded, scene.bands), first.codes(tile.padded)
            return values, valid & (codes != NO_CLASS), codes

        def run(where: torch.device, side: int) -> np.ndarray:
            prior = inference_model(OutlinePrior, None, where)

            def compute(tile: Tile, data: tuple[np.ndarray, np.ndarray, np.ndarray]) -> MaskTile:
                values, valid, codes = (torch.from_numpy(array).to(where) for array in data)
                shares = refined_probabilities(prior, codes, values, valid, scene.radiometry, beta)
                return mask_tile(tile.core, tile.trim(shares), tile.trim(data[1]))

            counts, work = np.zeros(3, np.int64), tiles(raster.grid.width, raster.grid.height, side, HALO)
            with RasterWriter.classes(
                path, raster.grid, tr("Cloud mask"), mask_legend(), feedback.part(0.95, 1)
            ) as writer:
                for _, tile in pipeline(work, read, compute, feedback.part(0, 0.95)):
                    writer.write(tile.window, tile.labels)
                    counts += class_counts(tile.labels)
            return counts

        counts = within_memory(run, choose_device(device), TILE, feedback)
        if not counts.any():
            raise no_overlap(raster, first.raster)
    return cover_figures(counts, feedback)
