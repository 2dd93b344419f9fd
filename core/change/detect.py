"""The change detection job, file to file."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import defaults
from ..device import choose_device, within_memory
from ..errors import UserError, require_choice
from ..feedback import SILENT, Feedback
from ..language import tr
from ..raster.delivered import open_scene
from ..raster.features import FeatureList, Vector, load_features
from ..raster.polygons import check_vector_format, trace_classes
from ..raster.source import Extent, Source
from ..raster.styles import save_heat_map
from ..report import Report, save_csv
from ..staging import Outputs, PathLike
from ..tiling import Tile, Window, pipeline, tiles
from .chain import Chain, Evidence
from .fuzzy import Settings
from .pair import Dates, Pair
from .products import ChangeTile, Products, change_legend
from .samples import LandCover
from .threshold import REACH, Threshold, automatic, otsu

TILE = 512


def detect_change(
    before: Source,
    after: Source,
    output: PathLike,
    *,
    sensor: str = defaults.SENSORS[0],
    samples: Vector | None = None,
    class_field: str = "",
    after_samples: Vector | None = None,
    after_class_field: str = "",
    chain: str = defaults.CHAINS[0],
    variant: str = defaults.VARIANTS[0],
    clusters: int = defaults.CLUSTERS.default,
    fuzziness: float = defaults.FUZZINESS.default,
    alpha: float = defaults.ALPHA.default,
    window: int = defaults.NEIGHBOURHOOD.default,
    threshold: str = defaults.THRESHOLDS[0],
    threshold_value: float = defaults.THRESHOLD_VALUE.default,
    units: str = defaults.UNITS[0],
    whole_scene: bool = True,
    magnitude: PathLike | None = None,
    polygons: PathLike | None = None,
    min_area: float = defaults.MIN_AREA.default,
    cover_before: PathLike | None = None,
    cover_after: PathLike | None = None,
    from_to: PathLike | None = None,
    transitions: PathLike | None = None,
    report: PathLike | None = None,
    extent: Extent | None = None,
    device: str = defaults.DEVICES[0],
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Write the map on the first date's grid: 0 unchanged, 1 changed, 255 nodata. Areas are in hectares."""
    require_choice("SENSOR", sensor, defaults.SENSORS)
    require_choice("CHAIN", chain, defaults.CHAINS)
    require_choice("THRESHOLD", threshold, defaults.THRESHOLDS)
    defaults.THRESHOLD_VALUE.check("THRESHOLD_VALUE", threshold_value)
    defaults.MIN_AREA.check("MIN_AREA", min_area)
    if not samples and (chain == "paper" or after_samples or cover_before or cover_after or from_to or transitions):
        raise UserError(tr("The paper's chain and the land-cover outputs need samples; choose a sample layer."))
    use = "robust with samples" if samples and chain == "robust" else chain
    settings = Settings.checked(use, variant, clusters, fuzziness, alpha, window)
    sources = []
    if samples:
        first = load_features(samples)
        sources = [(first, class_field), (load_features(after_samples or first), after_class_field or class_field)]
    rasters = open_scene(before, extent, feedback, whole_scene), open_scene(after, None, feedback, whole_scene)
    if before == after:
        feedback.warn(tr("The same image is chosen for both dates."))
    inputs = [*rasters[0].files, *rasters[1].files, *(file for source, _ in sources for file in source["files"])]
    with Outputs(inputs, feedback) as outputs:
        wanted = {
            "output": output,
            "magnitude": magnitude,
            "cover_before": cover_before,
            "cover_after": cover_after,
            "from_to": from_to,
        }
        paths = {name: outputs.stage(path) for name, path in wanted.items() if path}
        polygons_path, table_path, report_path = map(outputs.optional, (polygons, transitions, report))
        check_vector_format(polygons_path)
        pair, share = Pair(*rasters, sensor == "sar", units, feedback), 0.8 if polygons else 1

        def run(where: torch.device, side: int) -> tuple[Detector, Products]:
            detector = Detector(pair, settings, chain == "robust", sensor == "sar", sources, where, feedback)
            detector.set_threshold("otsu" if (chain, threshold) == ("paper", "auto") else threshold, threshold_value)
            with Products(paths, pair.grid, detector.cover, feedback.part(0.95 * share, share)) as products:
                detector.map(products, side, feedback.part(0.05, 0.95 * share))
            return detector, products

        detector, products = within_memory(run, choose_device(device), TILE, feedback)
        products.restyle()
        if magnitude:
            save_heat_map(paths["magnitude"], 2 * detector.threshold.sure or 1)
        if polygons_path:
            trace_classes(paths["output"], polygons_path, change_legend(), feedback.part(share, 1), min_area)
        if table_path:
            save_csv(table_path, ["from", "to", "changed", "hectares", "pixels"], products.transitions())
        if report_path:
            _report(detector, products).save(report_path)
    figures = products.figures | {"threshold_used": detector.threshold.sure}
    feedback.info(tr("Change covers {changed_percent:.2f} %, at a threshold of {threshold_used:.3g}.", **figures))
    return figures


class Detector:
    """The chain, fitted to a pair of files."""

    def __init__(
        self,
        pair: Pair,
        settings: Settings,
        robust: bool,
        radar: bool,
        sources: list[tuple[FeatureList, str]],
        device: torch.device,
        feedback: Feedback,
    ) -> None:
        self._pair, self._device, self.cover = pair, device, None
        sample = pair.sample()
        *dates, self._valid = self._tensors(sample)
        self._bands = len(dates[0])
        self._chain = Chain(dates, self._valid, settings, robust, radar, feedback)
        if sources:
            self.cover = LandCover(sources, pair.grid, self._memberships, self._chain.halo, robust, feedback)
            self._chain.tables = self.cover.tables
        self._evidence = self._chain.evidence(*self._chain.sample, self._valid)
        self.magnitudes = self._evidence.magnitude.cpu().numpy()[sample[2]][:: int(sample[2].sum()) // 100_000 | 1]
        self.threshold = Threshold(0, 0)

    def set_threshold(self, rule: str, value: float) -> None:
        level = otsu(self.magnitudes) if rule == "otsu" else value
        self.threshold = (
            automatic(self.magnitudes, self._chain.least_change, self._bands)
            if rule == "auto"
            else Threshold(level, level)
        )

    def map(self, products: Products, side: int, feedback: Feedback) -> None:
        grid = self._pair.grid
        if self._pair.sample_is_whole:
            products.write(grid.whole, self._decided(Tile(grid.whole, grid.whole), self._evidence, self._valid))
            return

        def compute(tile: Tile, data: Dates) -> ChangeTile:
            *dates, valid = self._tensors(data)
            return self._decided(tile, self._chain.evidence(*self._chain.prepared(dates, valid), valid), valid)

        work = tiles(grid.width, grid.height, side, self._chain.halo + REACH)
        for tile, result in pipeline(work, lambda tile: self._pair.read(tile.padded), compute, feedback):
            products.write(tile.core, result)

    def _decided(self, tile: Tile, evidence: Evidence, valid: Tensor) -> ChangeTile:
        magnitude = evidence.magnitude.cpu().numpy()
        classes = [tile.trim(posteriors).max(0).indices.cpu().numpy() for posteriors in evidence.posteriors or []]
        return ChangeTile(
            tile.trim(self.threshold.changed(magnitude)), tile.trim(valid).cpu().numpy(), tile.trim(magnitude), classes
        )

    def _memberships(self, window: Window) -> tuple[list[Tensor], np.ndarray]:
        *dates, valid = self._tensors(self._pair.read(window))
        images, _ = self._chain.prepared(dates, valid)
        return [self._chain.memberships(images, date) for date in (0, 1)], valid.cpu().numpy()

    def _tensors(self, data: Dates) -> list[Tensor]:
        return [torch.from_numpy(array).to(self._device) for array in data]


def _report(detector: Detector, products: Products) -> Report:
    report, figures, threshold = Report(tr("Change detection")), products.figures, detector.threshold
    header = [tr("Changed, %"), tr("Changed, hectares"), tr("Threshold")]
    report.table(header, [(figures["changed_percent"], figures["changed_area"], threshold.sure)])
    with report.plot(tr("Change magnitude"), tr("Sampled pixels")) as axes:
        axes.hist(detector.magnitudes, 100, log=True, histtype="stepfilled")
        axes.axvline(threshold.sure, color="crimson")
        axes.axvline(threshold.likely, color="crimson", linestyle=":")
    report.text(tr("Pixels beyond the solid line are changed, and so are those beyond the dotted line that join them."))
    if detector.cover:
        rows = [(a, b, tr("yes") if changed else tr("no"), *sizes) for a, b, changed, *sizes in products.transitions()]
        report.table([tr("Before"), tr("After"), tr("Changed"), tr("Hectares"), tr("Pixels")], rows)
    return report
