"""The job that trains a cloud model on scenes with mask rasters or drawn polygons."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import defaults
from ..device import CPU
from ..errors import UserError
from ..feedback import SILENT, Feedback
from ..folders import images_in
from ..language import tr
from ..learning.job import DATA_BUDGET, Training, from_scratch, hold_out, starting_network
from ..learning.loop import Schedule
from ..raster.delivered import open_scene, scenes_among
from ..raster.features import FeatureList, Vector, load_features
from ..raster.masks import DrawnMask, Mask, RasterMask
from ..raster.writer import NO_CLASS
from ..report import stretched, thumbnail
from ..staging import PathLike
from ..tiling import evenly, tiles
from .examples import Examples, LabelledScene
from .lesson import CloudLesson
from .network import SHADOW, CloudNet
from .scene import Scene

PIECE = 384
MASK_NAME = re.compile(r"(.+?)[ _.-](mask|masks|label|labels|cloud|clouds|gt)", re.I)


def train_cloud_model(
    input: PathLike,
    output: PathLike,
    *,
    masks: PathLike | None = None,
    polygons: Vector | None = None,
    class_field: str = "",
    bands: str = "",
    start: str = defaults.STARTS[0],
    model: PathLike | None = None,
    minutes: float = defaults.MINUTES.default,
    steps: int = defaults.STEPS.default,
    report: PathLike | None = None,
    device: str = defaults.DEVICES[0],
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """A scene's mask is NAME_mask beside it, NAME in the `masks` folder, or `polygons`. Returns the validation IoU."""
    files, mask_files = images_in(input), images_in(masks) if masks else []
    features, fresh = load_features(polygons) if polygons else None, from_scratch(start, model)
    network = starting_network(CloudNet, fresh, model)
    labelled = _pair_up(files, mask_files, drawn=features is not None)
    if not labelled:
        raise UserError(
            tr("No scene in {folder} has a mask; name masks like scene_mask.tif, or choose polygons.", folder=input)
        )

    def make_lesson() -> CloudLesson:
        most, scenes = DATA_BUDGET // (17 * PIECE**2), []
        for path, mask in (chosen := evenly(labelled, most)):
            try:
                scenes.append(_pieces(path, mask or features, class_field, bands, most // len(chosen), feedback))
            except UserError as error:
                if len(chosen) == 1:
                    raise
                feedback.warn(str(error))
        scenes = [pieces for pieces in scenes if pieces]
        if len(scenes) == 1:  # its lower part validates
            count = max(1, len(scenes[0]) // 5)
            scenes = [part for part in (scenes[0][:-count], scenes[0][-count:]) if part]
        training, held_out = ([piece for pieces in side for piece in pieces] for side in hold_out(scenes, input))
        return CloudLesson(network, Examples(training), evenly(held_out, 24))

    inputs = [*files, *mask_files, model, *(features["files"] if features else [])]
    schedule = Schedule(minutes, 3e-3 if fresh else 5e-4, steps)
    training = Training(
        output, report, inputs, schedule, fresh, (start, bands, class_field, features), device, feedback
    )
    return training.run(network, make_lesson, tr("Cloud IoU"), _samples)


def _pair_up(files: list[Path], mask_files: list[Path], drawn: bool) -> list[tuple[Path, Path | None]]:
    """Each scene that has labels, with its mask raster if it has one."""
    beside = {(p.parent, match[1].lower()): p for p in files if (match := MASK_NAME.fullmatch(p.stem))}
    elsewhere = {(match[1] if (match := MASK_NAME.fullmatch(p.stem)) else p.stem).lower(): p for p in mask_files}
    pairs, all_masks = [], {*beside.values(), *mask_files}
    for path, name in scenes_among([p for p in files if p not in all_masks]).items():
        stem = (path.stem if name == path.name else name).lower()
        mask = beside.get((path.parent, stem)) or elsewhere.get(stem)
        if mask or drawn:
            pairs.append((path, mask))
    return pairs


def _pieces(
    path: Path, labels: Path | FeatureList | None, field: str, bands: str, most: int, feedback: Feedback
) -> list[LabelledScene]:
    raster = open_scene(path, None, feedback.quiet())
    scene = Scene(raster, bands, feedback.quiet())
    factor, side = scene.reduction, min(PIECE, max(raster.grid.width, raster.grid.height) // 2 // scene.reduction + 1)
    windows = [t.core for t in tiles(raster.grid.width, raster.grid.height, side * factor)]
    mask: Mask
    if isinstance(labels, dict):
        mask = drawn = DrawnMask(labels, field, raster)
        windows = [window for window in windows if drawn.shapes.touches(window)]
    else:
        mask = RasterMask(str(labels), raster, feedback)
    found = []
    for window in evenly([w for w in windows if min(w.width, w.height) >= 32 * factor], most):
        feedback.check()
        values, valid = raster.reduced(window, factor, scene.bands)
        codes = np.where(valid, mask.codes(window)[::factor, ::factor], np.uint8(NO_CLASS))
        if (codes != NO_CLASS).any():
            values = np.where(valid, values, scene.radiometry.mean.numpy() * scene.radiometry.white)
            found.append((torch.from_numpy(values), torch.from_numpy(codes)))
    shadows = any((codes == SHADOW).any() for _, codes in found)
    return [LabelledScene(values, codes, scene.radiometry, shadows_labelled=shadows) for values, codes in found]


def _samples(lesson: CloudLesson) -> Iterator[list[tuple[str, bytes]]]:
    shades = np.array([0.0, 1.0, 0.35] + [0.65] * 253)
    for scene in evenly(lesson.held_out, 4):
        yield [
            (tr("Scene"), thumbnail(stretched(scene.bands[:3].numpy(), scene.labels.numpy() >= 0))),
            (tr("Found"), thumbnail(shades[lesson.predict(scene, CPU)])),
            (tr("Reference"), thumbnail(shades[scene.labels])),
        ]
