"""Fuzzy C-means and its five spatial variants, in one implementation.

Images are (bands, rows, columns). Distances and memberships are (clusters, pixels).
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import defaults
from ..errors import require_choice, require_range
from ..feedback import SILENT, Feedback
from ..filters import box_mean, median_filter

BLOCK = 8192  # pixels at a time on the CPU, so that the distances stay in its cache
FIT_PIXELS = 12_000
FLICM_SWEEPS = 3  # over a whole image, once the centres are known
MAX_ITERATIONS, TOLERANCE = 100, 1e-3


@dataclass(frozen=True)
class Settings:
    variant: str
    clusters: int
    q: float
    alpha: float
    window: int

    @classmethod
    def checked(cls, use: str, variant: str, clusters: int, q: float, alpha: float, window: int) -> "Settings":
        """Clusters or q of 0 become the default for this `use`."""
        require_choice("VARIANT", variant, defaults.VARIANTS)
        usual_clusters, usual_q = defaults.CLUSTERS_AND_FUZZINESS[use]
        require_range("CLUSTERS", clusters or usual_clusters, 2, defaults.CLUSTERS.high)
        require_range("FUZZINESS", q or usual_q, 1.05, defaults.FUZZINESS.high)
        defaults.ALPHA.check("ALPHA", alpha)
        defaults.NEIGHBOURHOOD.check("WINDOW", window)
        return cls(variant, clusters or usual_clusters, q or usual_q, alpha, window | 1)

    @property
    def halo(self) -> int:
        return self.window // 2 * (FLICM_SWEEPS if self.variant == "flicm" else self.variant != "fcm")


@dataclass(frozen=True)
class Clustering:
    settings: Settings
    centres: Tensor  # (clusters, bands)
    sigma_squared: float  # of the kernel

    def memberships(self, image: Tensor) -> Tensor:
        """As (clusters, rows, columns)."""
        x, mean = image.flatten(1), companion(image, self.settings).flatten(1)
        if self.settings.variant == "flicm":
            own = self._squared(x).unflatten(1, image.shape[1:])
            u = self._from_distances(own)
            for _ in range(FLICM_SWEEPS):
                u = self._from_distances(own + self._neighbours(own, u))
            return u
        step = BLOCK if x.device.type == "cpu" else x.shape[1]
        u = x.new_empty(len(self.centres), x.shape[1])
        for start in range(0, x.shape[1], step):
            part = slice(start, start + step)
            u[:, part] = self._from_distances(self._distances(x[:, part], mean[:, part])[0])
        return u.unflatten(1, image.shape[1:])

    def step(
        self, x: Tensor, mean: Tensor, u: Tensor | None, weight: Tensor | None = None
    ) -> tuple["Clustering", Tensor]:
        """One iteration on (bands, ..., rows, columns): new memberships, then new centres. FLICM needs the last `u`."""
        shape, (x, mean) = x.shape[1:], (x.flatten(1), mean.flatten(1))
        distances, own_pull, mean_pull = self._distances(x, mean)
        if self.settings.variant == "flicm":
            own = distances.unflatten(1, shape)
            distances = (own + self._neighbours(own, self._from_distances(own) if u is None else u)).flatten(1)
        u = self._from_distances(distances)
        powered = _power(u, self.settings.q) if weight is None else _power(u, self.settings.q).mul_(weight.flatten())
        own_pull, mean_pull = powered * own_pull, powered * mean_pull
        total = (own_pull + mean_pull).sum(1, keepdim=True)
        centres = torch.where(total > 1e-30, (own_pull @ x.T + mean_pull @ mean.T) / total, self.centres)
        return Clustering(self.settings, centres, self.sigma_squared), u.unflatten(1, shape)

    def _distances(self, x: Tensor, mean: Tensor) -> tuple[Tensor, Tensor | float, Tensor | float]:
        """D, and how strongly a pixel and its local mean pull each centre."""
        variant, alpha = self.settings.variant, self.settings.alpha
        if variant in ("fcm", "flicm"):
            return self._squared(x), 1.0, 0.0
        if variant.startswith("fcm"):
            return self._squared(x).add_(self._squared(mean), alpha=alpha), 1.0, alpha
        own, local = (self._squared(pixels).div_(-self.sigma_squared).clamp_min_(-40).exp_() for pixels in (x, mean))
        return (1 + alpha) - own - local.mul_(alpha), own, local

    def _squared(self, x: Tensor) -> Tensor:
        centres = self.centres.to(x.device)
        return torch.addmm(x.square().sum(0), centres, x, alpha=-2).add_(centres.square().sum(1, keepdim=True))

    def _neighbours(self, squared: Tensor, u: Tensor) -> Tensor:
        """FLICM's fuzzy factor."""
        radius, (rows, columns) = self.settings.window // 2, squared.shape[-2:]
        terms, total = F.pad(_power(1 - u, self.settings.q).mul_(squared), [radius] * 4), torch.zeros_like(squared)
        for down in range(2 * radius + 1):
            for across in range(2 * radius + 1):
                if distance := math.hypot(down - radius, across - radius):
                    total.add_(terms[..., down : down + rows, across : across + columns], alpha=1 / (1 + distance))
        return total

    def _from_distances(self, distances: Tensor) -> Tensor:
        logs = distances.clamp_min(1e-7).log_().mul_(-1 / (self.settings.q - 1))
        weights = logs.sub_(logs.amax(0)).clamp_min_(-40).exp_()
        return weights.div_(weights.sum(0))


def _power(values: Tensor, exponent: float) -> Tensor:
    """Several times faster than torch.pow. The clamp avoids denormal numbers, which are slow."""
    return values.clamp_min(1e-17).log_().mul_(exponent).clamp_min_(-60).exp_()


def companion(image: Tensor, settings: Settings) -> Tensor:
    """The local mean (S1) or median (S2); the image itself for variants that use neither."""
    if settings.variant.endswith("s1"):
        return box_mean(image, settings.window)
    return median_filter(image, settings.window) if settings.variant.endswith("s2") else image


def fit(images: list[Tensor], valids: list[Tensor], settings: Settings, feedback: Feedback = SILENT) -> Clustering:
    """Centres from a sample of the valid pixels. The result is repeatable."""
    x, mean, weight = _sample(images, valids, settings)
    pixels = x.flatten(1)[:, weight.flatten()]
    spread = max(float(pixels.var(1, correction=0).sum()), 1e-6)
    clustering, u = Clustering(settings, _first_centres(pixels, settings.clusters), spread), None
    for _ in range(MAX_ITERATIONS):
        feedback.check()
        before, (clustering, u) = clustering.centres, clustering.step(x, mean, u, weight)
        if (clustering.centres - before).square().sum(1).mean() < TOLERANCE**2 * spread:
            break
    return clustering


def _sample(images: list[Tensor], valids: list[Tensor], settings: Settings) -> tuple[Tensor, Tensor, Tensor]:
    """Single pixels; or small squares for FLICM, which needs each pixel's neighbours."""
    side = min(12, *(min(valid.shape) for valid in valids)) if settings.variant == "flicm" else 1
    count = math.ceil(FIT_PIXELS / len(images) / side**2)
    generator, offsets, parts = torch.Generator().manual_seed(0), torch.arange(side, device=images[0].device), []
    for image, valid in zip(images, valids, strict=True):
        at, (height, width) = valid.flatten().nonzero()[:, 0], valid.shape
        if len(at) > count:
            at = at[torch.randint(len(at), (count,), generator=generator, device="cpu").to(at.device)]
        rows = (at // width).clamp_max(height - side)[:, None, None] + offsets[:, None]
        columns = (at % width).clamp_max(width - side)[:, None, None] + offsets
        parts.append([planes[..., rows, columns] for planes in (image, companion(image, settings), valid)])
    x, mean, weight = (torch.cat(part, -3) for part in zip(*parts, strict=True))
    return x, mean, weight


def _first_centres(pixels: Tensor, count: int) -> Tensor:
    """Split the most varied group of pixels at its mean until there are enough. No chance is involved."""
    groups = [pixels.cpu()]
    variations = [1.0]
    while len(groups) < count:
        index = variations.index(max(variations))
        group, _ = groups.pop(index), variations.pop(index)
        band = group[group.var(1, correction=0).argmax()]
        halves = [
            half if half.shape[1] else group for half in (group[:, band <= band.mean()], group[:, band > band.mean()])
        ]
        groups += halves
        variations += [float(half.var(1, correction=0).sum()) * half.shape[1] for half in halves]
    return torch.stack([group.mean(1) for group in groups]).to(pixels.device)
