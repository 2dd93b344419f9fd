"""The shipped outline prior: it learns to restore the cloud scenes' labels from spoilt copies of them."""

import dataclasses

import numpy as np
import torch
from torch import Tensor

from ...core.clouds.examples import Examples, LabelledScene
from ...core.clouds.lesson import tile_losses
from ...core.clouds.network import CLEAR, CLOUD, SHADOW, UNLABELLED
from ...core.clouds.outlines import OutlinePrior
from ...core.filters import block_mean, gaussian_blur, pad_edges
from ...core.learning.loop import Schedule, mixed_precision
from ...core.learning.patches import fractal, log_uniform
from .clouds import split
from .common import cook

CELLS = (2, 3, 4, 5, 6, 6, 8, 8, 8, 10, 12, 16)


def coarser(planes: Tensor, cell: int, top: int = 0, left: int = 0) -> Tensor:
    """Means over the pixels of a coarser sensor."""
    rows, columns = planes.shape[-2:]
    means = block_mean(pad_edges(planes, left, -(columns + left) % cell, top, -(rows + top) % cell), cell)
    return means.repeat_interleave(cell, -2).repeat_interleave(cell, -1)[..., top : top + rows, left : left + columns]


def drawn(rng: np.random.Generator, planes: Tensor) -> Tensor:
    """Smoothed, and with outlines that stray to either side."""
    stray = rng.uniform(-0.15, 0.3) + 0.08 * fractal(rng, planes.shape[-1], 0.5).clamp(-2, 2)
    return gaussian_blur(planes, log_uniform(rng, 1, 5)) + stray


def labels_of(shares: Tensor) -> Tensor:
    return torch.where(shares[0] > 0.5, CLOUD, torch.where(shares[1] > 0.5, SHADOW, CLEAR))


def spoilt(rng: np.random.Generator, labels: Tensor) -> Tensor:
    """Labels as another source might give them. Some stay right, so that a good mask is left alone."""
    shares = torch.stack([labels == CLOUD, labels == SHADOW]).float()
    if (draw := rng.random()) < 0.7:
        cell = int(rng.choice(CELLS))
        shares = coarser(shares, cell, *rng.integers(cell, size=2).tolist())
    elif draw < 0.92:
        shares = drawn(rng, shares)
    return labels_of(shares)


class OutlineLesson:
    def __init__(self, network: OutlinePrior, examples: Examples, held_out: list[LabelledScene]) -> None:
        self.learner, self.examples, self.held_out = network, examples, held_out

    def batch(self, rng: np.random.Generator) -> list[Tensor]:
        features, _, labels, _ = self.examples.batch(rng)
        given = torch.stack([spoilt(rng, tile) for tile in labels]).masked_fill(~features.any(1), UNLABELLED)
        # Many masks have no shadow class, and must not gain one.
        without_shadows = torch.from_numpy(rng.random(len(labels)) < 0.4)
        given, labels = (t.masked_fill((t == SHADOW) & without_shadows[:, None, None], CLEAR) for t in (given, labels))
        return [features, given.byte(), labels]

    def losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        features, given, labels = batch
        with mixed_precision(features.device):
            logits = self.learner(features.float(), given)
        return {"loss": tile_losses(logits, labels, labels.new_ones(1, dtype=torch.bool), shadow_weight=1).mean()}

    def score(self, device: torch.device) -> float:
        """The share of errors removed from cloud masks made eight times as coarse."""
        before = after = 0
        for scene in self.held_out:
            truth = scene.labels == CLOUD
            given = coarser(truth.float(), 8) > 0.5
            with mixed_precision(device):
                features = scene.radiometry.features(scene.bands.float().to(device))
                found = self.learner(features[None], given[None].to(device))[0].max(0).indices.cpu() == CLOUD
            before, after = before + int((given != truth).sum()), after + int((found != truth).sum())
        return 1 - after / before


if __name__ == "__main__":
    torch.manual_seed(0)
    training, held_out = split()
    # Scenes count by the length of their outlines, and only real clouds are used.
    scenes = [
        dataclasses.replace(scene, synthetic_clouds=0, weight=float(scene.labels.diff().bool().sum()) + 300)
        for scene in training
    ]
    network = OutlinePrior()
    description = {"data": "SPARCS, L8 Biome, On Cloud N, ukis-csmask, 38-Cloud", "score": "share of errors removed"}
    lesson = OutlineLesson(network, Examples(scenes, 128, 12), held_out)
    cook(lesson, network, Schedule(95, 4e-3, weight_decay=0.05), 64, description)
