"""One photo's correction, worked out on a reduced copy and applied to any window at full size. Arrays only."""

import math

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from ..filters import sample_enlarged
from ..tiling import Window, tiles
from .correction import Look, Strengths, apply
from .network import Generator

CPU_ROWS = 128  # of 512 columns, so that a block's planes stay in the processor's cache


def reduction(width: int, height: int) -> int:
    """By how much the generator's copy is smaller. Mosaics get a larger copy than photos."""
    side = max(width, height)
    return max(min(math.ceil(side / 700), 12), math.ceil(side / 1536))


def filled(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Mirror the picture into its nodata, which would otherwise pass for deep shadow or thick haze."""
    if valid.all():
        return values
    nearest = ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True)
    mirrored = (2 * nearest - np.indices(valid.shape)).clip(0, np.array(valid.shape)[:, None, None] - 1)
    rows, columns = np.where(valid[tuple(mirrored)], mirrored, nearest)
    return values[:, rows, columns]


def as_batch(reduced: np.ndarray, generator: Generator) -> Tensor:
    planes = torch.from_numpy(reduced).to(next(generator.parameters()).device).float()
    return planes.expand(3, -1, -1)[None].clamp(0, 1).contiguous()


class Plan:
    @torch.no_grad()
    def __init__(
        self, generator: Generator, reduced: np.ndarray, factor: int, strengths: Strengths, look: Look | None = None
    ) -> None:
        """`reduced` has one or three planes from 0 to 1. `look` replaces the photo's own."""
        photo = as_batch(reduced, generator)
        look = look or generator.look(photo)
        look = Look(look.depth.to(photo.device), look.numbers.to(photo.device))
        self.maps, self.tone, self.factor = generator.maps(photo, look, strengths), look.tone(strengths), factor

    def enhance(self, values: np.ndarray, window: Window, white: float) -> np.ndarray:
        """Stored values as (bands, rows, columns), enhanced, in their own type."""
        result, device = np.empty_like(values), self.maps.device
        columns, rows = (512, CPU_ROWS) if device.type == "cpu" else (2048, 2048)
        for tile in tiles(window.width, window.height, columns, rows=rows):
            part = (slice(None), *tile.core.slices)
            pixels = torch.from_numpy(np.multiply(values[part], 1 / white, dtype=np.float32, order="C")).to(device)
            maps = sample_enlarged(self.maps, *tile.core.shifted(window.left, window.top).slices, self.factor)
            enhanced = apply(pixels.expand(3, -1, -1)[None], maps, self.tone)[0]
            enhanced = (enhanced if len(values) == 3 else enhanced.mean(0, keepdim=True)).mul_(white)
            result[part] = enhanced.add_(0.5 * (values.dtype.kind != "f")).cpu().numpy()
        return result
