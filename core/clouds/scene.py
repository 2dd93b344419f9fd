"""An optical scene as the cloud tools see it, and its mask tile by tile."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..band_roles import choose_bands
from ..errors import UserError
from ..feedback import Feedback
from ..filters import sample_enlarged
from ..language import tr
from ..raster.masks import whole_numbers
from ..raster.reader import Pixels, Raster
from ..raster.styles import TRANSPARENT, Legend
from ..raster.writer import NO_CLASS
from ..tiling import Tile, Window, pipeline, tiles
from .masker import cloud_logits, cloud_probabilities, most_likely
from .network import CLEAR, CLOUD, SHADOW, CloudNet
from .radiometry import Radiometry
from .seams import MARGIN, CrossFade, overlapping_tiles

TILE, TILES_AT_ONCE = 1024, 2  # each takes about 450 MB
FINEST_METRES = 4.0  # finer scenes are reduced, or a cloud would be wider than all the network sees
LEAST_REDUCED_SIDE = 256


def mask_legend() -> Legend:
    return Legend(
        {
            CLEAR: (tr("Clear"), TRANSPARENT),
            CLOUD: (tr("Cloud"), (255, 214, 10, 255)),
            SHADOW: (tr("Cloud shadow"), (94, 60, 153, 255)),
        }
    )


@dataclass(frozen=True)
class MaskTile:
    window: Window
    labels: np.ndarray
    cloud_probability: np.ndarray


class Scene:
    def __init__(self, raster: Raster, bands: str, feedback: Feedback) -> None:
        """`bands` is the user's list of band numbers, or empty."""
        self.raster, self.bands = raster, _given_bands(raster, bands) or _inferred_bands(raster)
        self.overview = values, valid = raster.overview(512, self.bands)
        if not valid.any():
            values, valid = raster.overview(2048, self.bands)
        if not valid.any():
            raise raster.empty()
        self.radiometry = Radiometry.of(torch.from_numpy(values[:, valid]))
        metres, shortest = raster.grid.pixel_metres() or FINEST_METRES, min(raster.grid.width, raster.grid.height)
        self.reduction = 1
        while metres * self.reduction < FINEST_METRES and shortest >= 2 * self.reduction * LEAST_REDUCED_SIDE:
            self.reduction *= 2
        roles = (
            [tr("panchromatic")] if len(self.bands) == 1 else [tr("red"), tr("green"), tr("blue"), tr("near infrared")]
        )
        used = ", ".join(f"{role} {number}" for role, number in zip(roles, self.bands, strict=False))
        feedback.info(tr("Bands: {bands}. White is taken to be {white:g}.", bands=used, white=self.radiometry.white))

    def mask(self, network: CloudNet, beta: float | None, side: int, feedback: Feedback) -> Iterator[MaskTile]:
        grid, factor, device = self.raster.grid, self.reduction, next(network.parameters()).device
        size = -(-grid.width // factor), -(-grid.height // factor)
        fade = CrossFade(work := overlapping_tiles(*size, side))

        def full_size(window: Window) -> Window:
            scaled = Window(window.left * factor, window.top * factor, window.width * factor, window.height * factor)
            return scaled.grown(0, grid.width, grid.height)

        def read(tile: Tile) -> Pixels:
            return self.raster.reduced(full_size(tile.padded), factor, self.bands)

        def compute(tile: Tile, pixels: Pixels) -> tuple[Tensor, Window, MaskTile]:
            bands, valid = (torch.from_numpy(array).to(device) for array in pixels)
            corner = tile.padded.top, tile.padded.left
            logits = fade.blended(tile, lambda: cloud_logits(network, bands, valid, self.radiometry, corner))
            near = tile.core.grown(MARGIN, *size)  # all that the Markov step needs
            logits, bands, valid = map(Tile(near, tile.padded).trim, (logits, bands, valid))
            shares = cloud_probabilities(logits, bands, valid, self.radiometry, beta)
            return shares, near, mask_tile(tile.core, Tile(tile.core, near).trim(shares), tile.trim(pixels[1]))

        for tile, (shares, near, result) in pipeline(work, read, compute, feedback, TILES_AT_ONCE):
            if factor == 1:
                yield result
            else:
                yield from self._enlarged(shares, full_size(near), full_size(tile.core), feedback)

    def _enlarged(self, shares: Tensor, padded: Window, core: Window, feedback: Feedback) -> Iterator[MaskTile]:
        for part in tiles(core.width, core.height, TILE):
            feedback.check()
            window = part.core.shifted(core.left, core.top)
            inner = window.shifted(-padded.left, -padded.top)
            enlarged = sample_enlarged(shares, *inner.slices, self.reduction)
            yield mask_tile(window, enlarged / enlarged.sum(0).clamp_min(1e-6), self.raster.read(window, self.bands)[1])


def mask_tile(window: Window, shares: Tensor, valid: np.ndarray) -> MaskTile:
    labels = np.where(valid, most_likely(shares).cpu().numpy(), np.uint8(NO_CLASS))
    return MaskTile(window, labels, np.where(valid, shares[CLOUD].cpu().numpy(), np.float32(np.nan)))


def class_counts(labels: np.ndarray) -> np.ndarray:
    return np.array([np.count_nonzero(labels == label) for label in (CLEAR, CLOUD, SHADOW)])


def cover_figures(counts: np.ndarray, feedback: Feedback) -> dict[str, float]:
    cloud, shadow = (100 * counts[1:] / max(1, counts.sum())).tolist()
    feedback.info(tr("Cloud covers {cloud:.1f} % and shadow {shadow:.1f} %.", cloud=cloud, shadow=shadow))
    return {"cloud_cover": cloud, "shadow_cover": shadow}


def _given_bands(raster: Raster, text: str) -> list[int]:
    numbers = whole_numbers(text, "BANDS")
    if len(numbers) not in (0, 1, 3, 4) or not all(1 <= number <= raster.dataset.RasterCount for number in numbers):
        raise UserError(
            tr(
                "{file} has {count} bands; list one of them, or its red, green, blue and perhaps near-infrared ones.",
                file=raster.name,
                count=raster.dataset.RasterCount,
            )
        )
    return numbers


def _inferred_bands(raster: Raster) -> list[int]:
    return [raster.bands[position - 1] for position in choose_bands(raster.band_names(), raster.band_tags())]
