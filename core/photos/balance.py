"""Giving ground that is seen in several frames one colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy import linalg
from torch import Tensor

from ..learning.patches import resize
from .correction import MAX_HAZE, Look, Strengths, without_haze
from .overlap import SIDE, shared_ground

NEIGHBOURS = 3  # frames on either side that share a look
MAX_PULL = 0.15  # so that unrelated photos in one folder do not spoil each other
ANCHOR = 0.15  # holds each frame near its own exposure, so that errors do not add up along a line


@dataclass(frozen=True)
class Frame:
    look: Look
    thumbnail: Tensor

    @classmethod
    def of(cls, photo: Tensor, look: Look) -> "Frame":
        thumbnail = resize(photo[0].cpu(), (SIDE, SIDE)).mul(255).round().to(torch.uint8)
        return cls(Look(look.depth.cpu(), look.numbers.cpu()), thumbnail)

    def seen_with(self, look: Look) -> Tensor:
        """The thumbnail's corrected colours."""
        stretch = resize(look.depth[0], (SIDE, SIDE)).clamp_max(MAX_HAZE).exp()
        clear = without_haze(self.thumbnail / 255, stretch, look.airlight) * torch.cat(look.tone(Strengths()).gains, 1)
        return clear[0].clamp_min(0.05)


def balanced_looks(frames: Sequence[Frame], aspect: float) -> list[Look]:
    """For one camera's frames in order: share the haze with neighbours, then even out exposure and white balance."""
    depths, numbers = (_pulled([getattr(frame.look, name) for frame in frames]) for name in ("depth", "numbers"))
    looks = [Look(*parts) for parts in zip(depths, numbers, strict=True)]
    seen = (frame.seen_with(look) for frame, look in zip(frames, looks, strict=True))
    # Least squares over the line: each overlap asks for one difference between two frames' gains.
    bands, wanted = np.array([[0.0], [ANCHOR], [0.0]]).repeat(len(frames), 1), np.zeros((len(frames), 3))
    steps = {at: step for at, pair in enumerate(pairwise(seen)) if (step := colour_step(*pair, aspect)) is not None}
    # A step that all frames of a long line share comes from the angle of view, and no gain can undo it.
    drift = np.median(list(steps.values()), 0) * len(steps) / (len(steps) + 10) if steps else 0
    for at, step in steps.items():
        bands[1, at : at + 2] += 1
        bands[0, at + 1] = bands[2, at] = -1
        wanted[at : at + 2] += [step - drift, drift - step]
    gains = torch.from_numpy(linalg.solve_banded((1, 1), bands, wanted).clip(-0.4, 0.4)).float()
    return [look.brightened(gain) for look, gain in zip(looks, gains, strict=True)]


def _pulled(values: list[Tensor]) -> list[Tensor]:
    means = (torch.stack(values[max(0, at - NEIGHBOURS) : at + NEIGHBOURS + 1]).mean(0) for at in range(len(values)))
    return [own + (mean - own).clamp(-MAX_PULL, MAX_PULL) for own, mean in zip(values, means, strict=True)]


def colour_step(first: Tensor, second: Tensor, aspect: float) -> np.ndarray | None:
    """The logarithm of how much brighter the second frame shows the ground that both see, if they share any."""
    if (shared := shared_ground(first, second, aspect)) is None:
        return None
    # Means, so that bright ground counts most. A step taken from dark foliage would tint the roads.
    return (shared[1].mean(1) / shared[0].mean(1)).log().numpy()
