"""The cloud detection job, file to file."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import defaults
from ..device import choose_device, within_memory
from ..feedback import SILENT, Feedback
from ..language import tr
from ..learning.model_file import inference_model
from ..raster.delivered import open_scene
from ..raster.polygons import check_vector_format, trace_classes
from ..raster.source import Extent, Source
from ..raster.styles import save_heat_map
from ..raster.writer import RasterWriter
from ..staging import Outputs, PathLike
from .blank import blank_clouds
from .network import CloudNet
from .scene import TILE, Scene, class_counts, cover_figures, mask_legend


def detect_clouds(
    input: Source,
    output: PathLike,
    *,
    refine: bool = True,
    beta: float = defaults.BETA.default,
    bands: str = "",
    whole_scene: bool = True,
    model: PathLike | None = None,
    probability: PathLike | None = None,
    polygons: PathLike | None = None,
    masked: PathLike | None = None,
    buffer: int = defaults.BUFFER.default,
    extent: Extent | None = None,
    device: str = defaults.DEVICES[0],
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Write the mask: 0 clear, 1 cloud, 2 shadow, 255 nodata. Returns cloud and shadow cover in percent."""
    defaults.BETA.check("BETA", beta)
    defaults.BUFFER.check("BUFFER", buffer)
    raster = open_scene(input, extent, feedback, whole_scene)
    with Outputs([*raster.files, model], feedback) as outputs:
        mask = outputs.stage(output)
        probability_path, polygons_path, masked_path = map(outputs.optional, (probability, polygons, masked))
        check_vector_format(polygons_path)
        scene = Scene(raster, bands, feedback)
        share = 0.7 if polygons or masked else 1

        def run(where: torch.device, side: int) -> np.ndarray:
            network = inference_model(CloudNet, model, where)
            return _write_mask(
                scene, network, beta if refine else None, side, mask, probability_path, feedback.part(0, share)
            )

        counts = within_memory(run, choose_device(device), TILE, feedback)
        if masked_path:
            blank_clouds(scene, mask, masked_path, buffer, feedback.part(share, 0.85))
        if polygons_path:
            trace_classes(mask, polygons_path, mask_legend(), feedback.part(0.85, 1))
    return cover_figures(counts, feedback)


def _write_mask(
    scene: Scene,
    network: CloudNet,
    beta: float | None,
    side: int,
    mask: Path,
    probability: Path | None,
    feedback: Feedback,
) -> np.ndarray:
    grid, counts, closing = scene.raster.grid, np.zeros(3, np.int64), feedback.part(0.97, 1)
    with contextlib.ExitStack() as stack:
        labels = stack.enter_context(RasterWriter.classes(mask, grid, tr("Cloud mask"), mask_legend(), closing))
        if probability:
            chances = stack.enter_context(
                RasterWriter(probability, grid, "f4", [tr("Cloud probability")], np.nan, closing)
            )
            save_heat_map(probability, 1)
        for tile in scene.mask(network, beta, side, feedback.part(0, 0.97)):
            labels.write(tile.window, tile.labels)
            counts += class_counts(tile.labels)
            if probability:
                chances.write(tile.window, tile.cloud_probability)
    return counts
