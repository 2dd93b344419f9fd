"""Finding the ground that two frames share, though the aircraft has turned, tilted or climbed between them."""

import functools
import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..filters import gaussian_blur

SIDE = 64  # so coarse that the poses below, and some perspective, are near enough
DEGREES, SCALES = range(0, 360, 10), (1, 0.87, 1.15)
LEAST_OVERLAP = 0.25
LEAST_EVIDENCE = 0.235  # 400 pairs of photos from different flights stayed below this


def shared_ground(first: Tensor, second: Tensor, aspect: float) -> tuple[Tensor, Tensor] | None:
    """The same spots in two square thumbnails, each as (3, count). `aspect` is the frames' width over height."""
    fixed, pattern = _pattern(first), _pattern(second)
    for scale in SCALES:
        grids, inside, overlap = _poses(aspect, scale)
        # A likeness over more ground is less likely to be chance.
        evidence = _sums(fixed, _posed(pattern[None], grids)[:, 0] * inside) / overlap.sqrt() / SIDE
        evidence = evidence.where(overlap >= LEAST_OVERLAP * SIDE**2, 0)
        if evidence.max() >= LEAST_EVIDENCE:
            pose, *shift = map(int, np.unravel_index(int(evidence.argmax()), evidence.shape))
            moved = torch.cat([_posed(second, grids[pose, None])[0], inside[pose, None]])
            moved = F.pad(moved, (0, SIDE, 0, SIDE)).roll(shift, (1, 2))[:, :SIDE, :SIDE]
            return first[:, moved[3] > 0], moved[:3, moved[3] > 0]
    return None


def _posed(planes: Tensor, grids: Tensor) -> Tensor:
    return F.grid_sample(planes.expand(len(grids), -1, -1, -1), grids, padding_mode="border", align_corners=False)


def _pattern(frame: Tensor) -> Tensor:
    """Light and dark at middle scales, as 1 and -1 nearly, so that neither exposure nor one bright roof counts."""
    light = frame.mean(0).log()
    detail = gaussian_blur(light, 0.8) - gaussian_blur(light, 3)
    return (detail / (0.5 * detail.abs().median() + 1e-3)).tanh()


def _sums(fixed: Tensor, moved: Tensor) -> Tensor:
    """The sum of the planes' product at every shift."""
    first, second = (torch.fft.rfft2(planes, (2 * SIDE, 2 * SIDE)) for planes in (fixed, moved))
    return torch.fft.irfft2(first * second.conj())


@functools.lru_cache(maxsize=len(SCALES))
def _poses(aspect: float, scale: float) -> tuple[Tensor, Tensor, Tensor]:
    """For each turn: where to sample, which samples are in the frame, and how many overlap at each shift."""
    turns = [(scale * math.cos(math.radians(a)), scale * math.sin(math.radians(a))) for a in DEGREES]
    matrices = torch.tensor([[[cos, -sin / aspect, 0], [sin * aspect, cos, 0]] for cos, sin in turns])
    grids = F.affine_grid(matrices, [len(turns), 1, SIDE, SIDE], align_corners=False)
    inside = (grids.abs().amax(-1) <= 1).float()
    return grids, inside, _sums(torch.ones(SIDE, SIDE), inside)
