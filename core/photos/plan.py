"""One photo's correction, worked out on a reduced copy and applied to any window at full size. Arrays only."""

import functools
import math
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from ..filters import sample_enlarged, widened
from ..tiling import Window
from .correction import Look, Strengths, apply
from .network import Generator
from .pixel import Tone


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
        pixels = np.multiply(np.broadcast_to(values, (3, *values.shape[1:])), 1 / white, dtype=np.float32, order="C")
        if self.maps.device.type == "cpu":
            from .kernel import correct_window  # numba is slow to import

            wide, rows = widened(self.maps[0], *window.slices, self.factor)
            enhanced = correct_window(pixels, wide.transpose(0, 1).contiguous().numpy(), rows.numpy(), self._numbers)
        else:
            maps = sample_enlarged(self.maps, *window.slices, self.factor)
            enhanced = apply(torch.from_numpy(pixels).to(maps.device)[None], maps, self.tone)[0].cpu().numpy()
        enhanced = enhanced if len(values) == 3 else enhanced.mean(0, keepdims=True)
        enhanced *= white
        enhanced += 0.5 * (values.dtype.kind != "f")
        return enhanced.astype(values.dtype)

    @functools.cached_property
    def _numbers(self) -> Tone:
        """The tone as the kernel takes it."""

        def plain(value: Any) -> Any:
            return tuple(map(plain, value)) if isinstance(value, tuple) else np.float32(float(value))

        return Tone(*plain(self.tone))
