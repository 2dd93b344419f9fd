"""The job that trains a despeckler on a folder of clean images."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import defaults
from ..device import CPU
from ..errors import UserError, require_choice
from ..feedback import SILENT, Feedback
from ..folders import images_in
from ..language import tr
from ..learning.job import DATA_BUDGET, Training, from_scratch, hold_out, starting_network
from ..learning.loop import Schedule
from ..raster.reader import Raster
from ..report import thumbnail
from ..sar_units import to_intensity
from ..staging import PathLike
from ..tiling import evenly, tiles
from .lesson import DespeckleLesson
from .network import TWO_SCALES, Despeckler

PIECE, SMALLEST = 256, 96


def train_despeckler(
    input: PathLike,
    output: PathLike,
    *,
    start: str = defaults.STARTS[0],
    model: PathLike | None = None,
    recipe: str = defaults.SAR_RECIPES[0],
    units: str = defaults.CLEAN_UNITS[0],
    minutes: float = defaults.MINUTES.default,
    steps: int = defaults.STEPS.default,
    stop_loss: float = defaults.STOP_LOSS.default,
    report: PathLike | None = None,
    device: str = defaults.DEVICES[0],
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Speckle is simulated on the images. Returns the validation PSNR before and after."""
    require_choice("RECIPE", recipe, defaults.SAR_RECIPES)
    require_choice("UNITS", units, defaults.CLEAN_UNITS)
    defaults.STOP_LOSS.check("STOP_LOSS", stop_loss)
    files, fresh, paper = images_in(input), from_scratch(start, model), recipe == "paper"
    network = starting_network(Despeckler, fresh, model, **({} if paper else TWO_SCALES))
    if paper:
        schedule = Schedule(minutes, 1e-3, steps, final_rate=1e-4, muon=False, stop_at_loss=stop_loss)
    else:
        schedule = Schedule(minutes, 4e-3 if fresh else 3e-4, steps, stop_at_loss=stop_loss)

    def make_lesson() -> DespeckleLesson:
        most = DATA_BUDGET // (4 * PIECE**2)
        chosen = evenly(files, most)
        images = [pieces for path in chosen if (pieces := _pieces(path, units, most // len(chosen), feedback))]
        # Pieces of one image stay on one side of the split, unless there is only one image.
        split = hold_out(images if len(images) > 1 else [[piece] for pieces in images for piece in pieces], input)
        training, held_out = ([piece for pieces in side for piece in pieces] for side in split)
        return DespeckleLesson(network, training, evenly(held_out, 24), paper)

    training = Training(output, report, [*files, model], schedule, fresh, (start, recipe, units), device, feedback)
    return training.run(network, make_lesson, tr("PSNR, dB"), _samples)


def _pieces(path: Path, units: str, most: int, feedback: Feedback) -> list[torch.Tensor]:
    """Wholly valid pieces of an image, as amplitude."""
    pieces = []
    try:
        raster = Raster(path, feedback=feedback)
        windows = [t.core for t in tiles(raster.grid.width, raster.grid.height, PIECE)]
        for window in evenly([w for w in windows if min(w.width, w.height) >= SMALLEST], most):
            feedback.check()
            values, valid = raster.read(window, raster.bands[:3] if len(raster.bands) > 2 else raster.bands[:1])
            amplitude = np.sqrt(to_intensity(values.mean(0), units).clip(0))
            if valid.all() and amplitude.any():
                pieces.append(torch.from_numpy(amplitude / amplitude.max()))
    except UserError as error:
        feedback.warn(str(error))
    return pieces


def _samples(lesson: DespeckleLesson) -> Iterator[list[tuple[str, bytes]]]:
    for sample in lesson.samples(CPU)[:4]:
        names = (tr("With speckle"), tr("Despeckled"), tr("Clean"))
        yield [(name, thumbnail(plane.numpy())) for name, plane in zip(names, sample, strict=True)]
