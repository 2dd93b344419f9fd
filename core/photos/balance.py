"""Giving ground that is seen in several frames one colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy import fft, linalg
from torch import Tensor

from ..learning.patches import resize
from .correction import MAX_HAZE, Look, Strengths, without_haze

SIDE = 80
NEIGHBOURS = 3  # frames on either side that share a look
MAX_PULL = 0.15  # so that unrelated photos in one folder do not spoil each other
LEAST_OVERLAP, LEAST_LIKENESS = 0.25, 0.5
ANCHOR = 0.15  # holds each frame near its own exposure, so that errors do not add up along a line


@dataclass(frozen=True)
class Frame:
    look: Look
    thumbnail: Tensor

    @classmethod
    def of(cls, photo: Tensor, look: Look) -> "Frame":
        thumbnail = resize(photo[0].cpu(), (SIDE, SIDE)).mul(255).round().to(torch.uint8)
        return cls(Look(look.depth.cpu(), look.numbers.cpu()), thumbnail)

    def seen_with(self, look: Look) -> np.ndarray:
        """The logarithm of the thumbnail's corrected colours."""
        stretch = resize(look.depth[0], (SIDE, SIDE)).clamp_max(MAX_HAZE).exp()
        clear = without_haze(self.thumbnail / 255, stretch, look.airlight) * torch.cat(look.tone(Strengths()).gains, 1)
        return clear[0].clamp_min(0.05).log().numpy()


def balanced_looks(frames: Sequence[Frame]) -> list[Look]:
    """For one camera's frames in order: share the haze with neighbours, then even out exposure and white balance."""
    depths, numbers = (_pulled([getattr(frame.look, name) for frame in frames]) for name in ("depth", "numbers"))
    looks = [Look(*parts) for parts in zip(depths, numbers, strict=True)]
    seen = (frame.seen_with(look) for frame, look in zip(frames, looks, strict=True))
    # Least squares over the line: each overlap asks for one difference between two frames' gains.
    bands, wanted = np.array([[0.0], [ANCHOR], [0.0]]).repeat(len(frames), 1), np.zeros((len(frames), 3))
    steps = {at: step for at, pair in enumerate(pairwise(seen)) if (step := colour_step(*pair)) is not None}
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


def colour_step(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """By how much the second frame is brighter where the two overlap, or None if no shift lines them up."""
    edges = (np.hypot(*np.gradient(frame.mean(0))) for frame in (first, second))
    spectra = [fft.rfft2(plane - plane.mean(), (2 * SIDE,) * 2) for plane in edges]
    cross = spectra[0] * spectra[1].conj()
    peak = np.unravel_index(fft.irfft2(cross / (np.abs(cross) + 1e-9) ** 0.5).argmax(), (2 * SIDE,) * 2)
    down, across = ((int(at) + SIDE) % (2 * SIDE) - SIDE for at in peak)
    if (SIDE - abs(down)) * (SIDE - abs(across)) < LEAST_OVERLAP * SIDE**2:
        return None
    in_first, in_second = (
        frame[:, max(0, y) : SIDE + min(0, y), max(0, x) : SIDE + min(0, x)].reshape(3, -1)
        for frame, y, x in ((first, down, across), (second, -down, -across))
    )
    (spread, shared), (_, other) = np.cov(in_first.mean(0), in_second.mean(0))
    if shared <= LEAST_LIKENESS * np.sqrt(spread * other):
        return None
    return np.median(in_second - in_first, 1)
