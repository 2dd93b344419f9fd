"""Grading a folder of scenes by cloud cover."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import defaults
from ..cluster import run_many
from ..device import choose_device, within_memory
from ..errors import UserError
from ..feedback import SILENT, Feedback
from ..folders import images_in
from ..language import tr
from ..learning.model_file import inference_model, load_model
from ..raster.delivered import open_scene, scenes_among
from ..raster.features import FeatureList, Shapes, Vector, load_features
from ..raster.grid import reproject, ring
from ..raster.polygons import check_vector_format, polygon, save_polygons
from ..raster.reader import Raster
from ..raster.styles import save_outlines
from ..report import Report, save_csv, stretched, thumbnail
from ..staging import Outputs, PathLike
from .network import CLOUD, CloudNet
from .scene import TILE, Scene, class_counts, cover_figures

FIELDS = {"scene": str, "cloud_pct": float, "shadow_pct": float, "usable": int, "note": str, "path": str}
LONGITUDE_LATITUDE = "EPSG:4326"


@dataclass(frozen=True)
class Grade:
    cloud: float
    shadow: float
    footprint: np.ndarray | None
    picture: bytes


def screen_clouds(
    input: PathLike,
    output: PathLike,
    *,
    area: Vector | None = None,
    max_cover: float = defaults.MAX_COVER.default,
    table: PathLike | None = None,
    report: PathLike | None = None,
    model: PathLike | None = None,
    scheduler: str = "",
    device: str = defaults.DEVICES[0],
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Write each scene's footprint with its cover. A scene that cannot be graded is listed with the reason."""
    defaults.MAX_COVER.check("MAX_COVER", max_cover)
    load_model(CloudNet, model)  # a bad model is one error, not one for each scene
    files, features = images_in(input), load_features(area) if area else None
    scenes = scenes_among(files)
    with Outputs([*files, model, *(features["files"] if features else [])], feedback) as outputs:
        layer, table_path, report_path = outputs.stage(output), outputs.optional(table), outputs.optional(report)
        check_vector_format(layer)
        calls = [{"path": path, "area": features, "model": model, "device": device} for path in scenes]
        results = run_many(grade_scene, calls, scheduler, feedback, at_once=2)
        rows: list[tuple[Any, ...]] = []
        for (path, name), result in zip(scenes.items(), results, strict=True):
            if isinstance(result, Grade):
                usable = int(result.cloud <= max_cover)
                rows.append((name, round(result.cloud, 2), round(result.shadow, 2), usable, "", str(path)))
            else:
                feedback.warn(str(result))
                rows.append((name, None, None, 0, str(result), str(path)))
        footprints = [r.footprint if isinstance(r, Grade) else None for r in results]
        shapes = (None if footprint is None else polygon(footprint) for footprint in footprints)
        save_polygons(layer, LONGITUDE_LATITUDE, FIELDS, zip(shapes, rows, strict=True))
        save_outlines(
            layer, "usable", {"1": (tr("Usable"), (26, 150, 65, 255)), "0": (tr("Not usable"), (215, 25, 28, 255))}
        )
        if table_path:
            save_csv(table_path, list(FIELDS), rows)
        if report_path:
            _report(rows, results).save(report_path)
    figures = {"scenes": len(rows), "usable": sum(row[3] for row in rows), "failed": sum(bool(row[4]) for row in rows)}
    feedback.info(tr("{usable} of {scenes} scenes are usable; {failed} could not be graded.", **figures))
    return figures


def grade_scene(path: Path, area: FeatureList | None, model: PathLike | None, device: str, feedback: Feedback) -> Grade:
    raster = open_scene(path, None, feedback)
    grid, footprint = raster.grid, None
    if grid.located and grid.map_crs:
        footprint = reproject(grid.outline(), grid.map_crs, LONGITUDE_LATITUDE)
    if area:
        raster = _around(raster, area)
    scene, shapes = Scene(raster, "", feedback), Shapes(area, raster.grid) if area else None
    rows, columns = raster.lattice(512)
    cloudy = np.zeros((len(rows), len(columns)), bool)

    def run(where: torch.device, side: int) -> np.ndarray:
        counts = np.zeros(3, np.int64)
        for tile in scene.mask(inference_model(CloudNet, model, where), defaults.BETA.default, side, feedback):
            counts += class_counts(tile.labels[shapes.codes(tile.window) > 0] if shapes else tile.labels)
            down, across = rows - tile.window.top, columns - tile.window.left
            inside = np.ix_((down >= 0) & (down < tile.window.height), (across >= 0) & (across < tile.window.width))
            cloudy[inside] = tile.labels[down[inside[0]], across[inside[1]]] == CLOUD
        return counts

    counts = within_memory(run, choose_device(device), TILE, feedback)
    if not counts.any():
        raise _outside(raster)
    values, valid = scene.overview
    picture = stretched(values[:3], valid) * np.where(cloudy, np.array([1, 0.85, 0.3])[:, None, None], 1)
    cover = cover_figures(counts, feedback)
    return Grade(cover["cloud_cover"], cover["shadow_cover"], footprint, thumbnail(picture))


def _around(raster: Raster, area: FeatureList) -> Raster:
    """The part of a scene that holds the area, with enough around it for the network to judge by."""
    if not raster.grid.located or not len(boxes := Shapes(area, raster.grid).boxes):
        raise _outside(raster)
    points = raster.grid.to_map(ring(*(boxes.min(0)[:2] - 256), *(boxes.max(0)[2:] + 256)))
    return open_scene(raster.path, {"bounds": (*points.min(0), *points.max(0)), "crs": ""})


def _outside(raster: Raster) -> UserError:
    return UserError(tr("{file} has no valid pixels in the area of interest.", file=raster.name))


def _report(rows: list[tuple[Any, ...]], results: list[Grade | UserError]) -> Report:
    report = Report(tr("Cloud screening"))
    header = [tr("Scene"), tr("Cloud, %"), tr("Shadow, %"), tr("Usable"), tr("Note")]
    ranked = sorted(zip(rows, results, strict=True), key=lambda pair: 101 if pair[0][1] is None else pair[0][1])
    report.table(header, [(*row[:3], tr("yes") if row[3] else tr("no"), row[4]) for row, _ in ranked])
    report.text(tr("Clouds are tinted yellow."))
    report.pictures((f"{row[0]}: {row[1]} %", grade.picture) for row, grade in ranked if isinstance(grade, Grade))
    return report
