"""The accuracy of a cloud or change map against a reference."""

import contextlib
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from .. import defaults
from ..errors import UserError, require_choice
from ..feedback import SILENT, Feedback
from ..figures import accuracy_names
from ..language import tr
from ..raster.features import Vector, load_features
from ..raster.masks import DrawnMask, Mask, RasterMask
from ..raster.source import Source
from ..raster.styles import TRANSPARENT, Legend
from ..raster.writer import NO_CLASS, RasterWriter
from ..report import figures_report
from ..staging import Outputs, PathLike
from ..tiling import Tile, pipeline, tiles

TILE = 1024
FARTHEST = 100  # pixels; an outline with no counterpart nearer than this counts as this far off


def mask_accuracy(
    input: Source,
    *,
    reference: Source | None = None,
    polygons: Vector | None = None,
    class_field: str = "",
    scored: str = defaults.SCORED_CLASSES[0],
    cloud_values: str = "",
    shadow_values: str = "",
    output: PathLike | None = None,
    report: PathLike | None = None,
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Score one class against everything else. `output` is the error map. A figure of 0 / 0 is None."""
    require_choice("SCORED", scored, defaults.SCORED_CLASSES)
    found, label = RasterMask(input, None, feedback), defaults.SCORED_CLASSES.index(scored) + 1
    truth: Mask
    if reference and not polygons:
        truth = RasterMask(reference, found.raster, feedback, cloud_values, shadow_values)
    elif polygons and not reference:
        truth = DrawnMask(load_features(polygons), class_field, found.raster)
    else:
        raise UserError(tr("Choose either a reference raster or reference polygons."))
    grid, confusion, outline = found.raster.grid, np.zeros((3, 3), np.int64), np.zeros(2)

    def compute(tile: Tile, codes: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        valid = (codes[0] != NO_CLASS) & (codes[1] != NO_CLASS)
        mapped, real = (classes == label for classes in codes)
        errors = np.where(valid, mapped + 2 * real.astype(np.uint8), np.uint8(NO_CLASS))
        pairs = np.bincount(tile.trim(3 * codes[1] + codes[0])[tile.trim(valid)], minlength=9).reshape(3, 3)
        return tile.trim(errors), pairs, _outline_distances(tile, mapped, real, valid)

    with Outputs([*found.files, *truth.files], feedback) as outputs, contextlib.ExitStack() as stack:
        path, page = outputs.optional(output), outputs.optional(report)
        writer = path and stack.enter_context(
            RasterWriter.classes(path, grid, tr("Error map"), _legend(), feedback.part(1, 1))
        )
        work = tiles(grid.width, grid.height, TILE, FARTHEST + 1)
        for tile, (errors, pairs, distances) in pipeline(
            work, lambda t: (found.codes(t.padded), truth.codes(t.padded)), compute, feedback
        ):
            confusion += pairs
            outline += distances
            if isinstance(writer, RasterWriter):
                writer.write(tile.core, errors)
        if not confusion.any():
            raise UserError(tr("The reference labels no valid pixel of {file}; check its CRS.", file=found.raster.name))
        figures = scores(confusion, label) | {"outline_distance": _share(*outline)}
        summary = figures_report(tr("Mask accuracy"), found.raster.name, accuracy_names(), figures, feedback)
        classes = [tr("Clear or unchanged"), tr("Cloud or changed"), tr("Cloud shadow")][
            : 3 if confusion[2].any() or confusion[:, 2].any() else 2
        ]
        summary.heading(tr("Confusion matrix, in pixels"))
        summary.table(
            [tr("Reference (rows), map (columns)"), *classes],
            ([name, *row[: len(classes)]] for name, row in zip(classes, confusion.tolist(), strict=False)),
        )
        if page:
            summary.save(page)
    return figures


def scores(confusion: np.ndarray, label: int) -> dict[str, float | None]:
    """Rows are the reference."""
    hit, total = float(confusion[label, label]), float(confusion.sum())
    false, missed = confusion[:, label].sum() - hit, confusion[label].sum() - hit
    rest = total - hit - false - missed
    return {
        "accuracy": (hit + rest) / total,
        "precision": _share(hit, hit + false),
        "recall": _share(hit, hit + missed),
        "iou": _share(hit, hit + false + missed),
        "kappa": _share(
            2 * (hit * rest - missed * false), (hit + false) * (false + rest) + (hit + missed) * (missed + rest)
        ),
        "commission": _share(false, hit + false),
        "omission": _share(missed, hit + missed),
    }


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _outline_distances(tile: Tile, mapped: np.ndarray, real: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The sum of distances from each outline's pixels to the other outline, and their number."""
    outlines, totals = [_outline(region, valid) for region in (mapped, real)], np.zeros(2)
    corner = (tile.core.top - tile.padded.top, tile.core.left - tile.padded.left)
    for own, other in (outlines, outlines[::-1]):
        tree = cKDTree(np.argwhere(other), balanced_tree=False, compact_nodes=False)
        distances, _ = tree.query(np.argwhere(tile.trim(own)) + corner, distance_upper_bound=FARTHEST)
        totals += np.minimum(distances, FARTHEST).sum(), len(distances)
    return totals


def _outline(region: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Pixels of a region beside a valid pixel outside it."""
    outside = np.pad(valid & ~region, 1)
    return region & valid & (outside[:-2, 1:-1] | outside[2:, 1:-1] | outside[1:-1, :-2] | outside[1:-1, 2:])


def _legend() -> Legend:
    return Legend(
        {
            0: (tr("Rightly left out"), TRANSPARENT),
            1: (tr("Commission error"), (230, 97, 1, 255)),
            2: (tr("Omission error"), (94, 60, 153, 255)),
            3: (tr("Rightly found"), (200, 200, 200, 255)),
        }
    )
