"""What the despeckler learns from: clean pictures, made radar-like, under simulated speckle."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..filters import box_mean, gaussian_blur
from ..learning.loop import mixed_precision
from ..learning.patches import fractal, half_plane, log_uniform, random_turn, random_window, stacked
from ..speckle import simulate_speckle
from .network import Despeckler

PAPER_LOOKS = (1, 2, 4, 8)
LOOKS = (1, 1, 1, 1, 2, 3, 4, 4, 4, 4, 4, 5, 6, 8, 12, 16)
VALIDATION_SPECKLE = ((1, 0.0), (4, 0.0), (1, 0.33), (5, 0.7))
SSIM_WEIGHT = 0.16


@dataclass(frozen=True)
class _Field:
    speckle: Tensor
    looks: float
    correlation: float


class DespeckleLesson:
    """Images are clean amplitude as (rows, columns). `paper` gives the published recipe."""

    def __init__(self, network: Despeckler, images: list[Tensor], held_out: list[Tensor], paper: bool = False) -> None:
        self.learner, self.images, self.held_out, self.paper = network, images, held_out[:32], paper
        self.side, self.count = (40, 32) if paper else (96, 12)
        # Cutting patches from a stock of speckle is far cheaper than simulating each.
        rng = np.random.default_rng(0)
        self.fields = [self._field(rng) for _ in range(400)]

    def _field(self, rng: np.random.Generator) -> _Field:
        looks = int(rng.choice(PAPER_LOOKS if self.paper else LOOKS))
        if self.paper or rng.random() < 0.55:
            return _Field(torch.from_numpy(simulate_speckle((160, 160), looks, (0, 0), rng)), looks, 0)
        correlation = rng.uniform(0.6, 0.76) if 3 <= looks <= 8 and rng.random() < 0.6 else rng.uniform(0.05, 0.6)
        skew = rng.uniform(-0.07, 0.07)
        pair = (max(0, correlation + skew), max(0, correlation - skew))
        speckle = torch.from_numpy(simulate_speckle((160, 160), looks, pair, rng, band_limited=rng.random() < 0.5))
        if looks == 1 or rng.random() < 0.7:
            return _Field(speckle, looks, correlation)
        speckle = gaussian_blur(speckle, rng.uniform(0.3, 0.5))  # as terrain correction resamples it
        centred = speckle - speckle.mean()
        lagged = (centred[1:] * centred[:-1]).mean() + (centred[:, 1:] * centred[:, :-1]).mean()
        return _Field(speckle, 1 / speckle.var().item(), (lagged / 2 / speckle.var()).item())

    def _example(self, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        side, image = self.side, self.images[rng.integers(len(self.images))]
        field = self.fields[rng.integers(len(self.fields))]
        zoom = 2 if not self.paper and rng.random() < 0.1 and min(image.shape) >= 2 * side else 1
        amplitude = F.avg_pool2d(image[random_window(rng, image.shape, side * zoom)][None].float(), zoom)[0]
        amplitude = random_turn(rng, amplitude / (amplitude.mean() + 1e-12)).clamp_min(0.01)
        speckle = random_turn(rng, field.speckle[random_window(rng, field.speckle.shape, side)])
        clean, valid, points = amplitude.square(), torch.ones(side, side), torch.zeros(side, side)
        looks, correlation = field.looks, field.correlation
        if not self.paper:
            clean = _radar_like(rng, clean, correlation)
            if rng.random() < 0.15:
                points = _reflectors(rng, side, correlation) * clean.mean()
            if rng.random() < 0.06:
                valid = (half_plane(rng, side) if rng.random() < 0.6 else fractal(rng, side, 0.9) < 1.2).float()
            if rng.random() < (0.6 if correlation else 0.25):  # estimates from a real scene are never exact
                looks *= log_uniform(rng, 0.9, 1.1)
                correlation = max(0, correlation + rng.uniform(-0.04, 0.06))
        noisy = (clean * speckle + points) * valid
        return (
            noisy[None],
            valid[None],
            torch.tensor(float(looks)),
            torch.tensor(float(correlation)),
            (clean + points)[None],
        )

    def batch(self, rng: np.random.Generator) -> list[Tensor]:
        return stacked(self._example(rng) for _ in range(self.count))

    def losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        noisy, valid, looks, correlation, clean = batch
        with mixed_precision(noisy.device):
            found = self.learner(noisy, valid, looks, correlation).where(valid > 0, clean)
        if self.paper:
            return {"loss": F.mse_loss(found.sqrt(), clean.sqrt())}
        # Poisson deviance is close to squared error on amplitude, but its minimum is the true mean intensity.
        deviance = 0.5 * (clean * (clean / found).log() - clean + found)
        # Weights come from the noisy image alone, or they would bias that mean.
        local = box_mean(noisy, 5)
        typical = noisy.sqrt().mean((2, 3), keepdim=True).square() / valid.mean((2, 3), keepdim=True).square() + 1e-9
        weight = valid / (0.85 * typical + 0.15 * local)
        # The root gives easy and hard patches a like say, as a mean of PSNRs does.
        error = ((deviance * weight).mean((1, 2, 3)) + 1e-3).sqrt().mean()
        structure = (_dissimilarity((found / typical).sqrt(), (clean / typical).sqrt()) * valid).mean()
        return {"loss": error + SSIM_WEIGHT * structure, "deviance": error, "structure": structure}

    def samples(self, device: torch.device) -> list[tuple[Tensor, Tensor, Tensor]]:
        """Noisy, despeckled and clean amplitude for each held-out image."""
        rng, samples = np.random.default_rng(1), []
        for index, image in enumerate(self.held_out):
            looks, correlation = VALIDATION_SPECKLE[index % (2 if self.paper else 4)]
            clean = image[:256, :256].float()
            clean = clean / (clean.max() + 1e-12)
            speckle = simulate_speckle((len(clean), clean.shape[1]), looks, (correlation, correlation), rng)
            noisy = (clean.square() * torch.from_numpy(speckle))[None, None].to(device)
            given = torch.tensor([looks, correlation], device=device)
            found = self.learner(noisy, torch.ones_like(noisy), given[0], given[1])
            samples.append((noisy[0, 0].sqrt().cpu(), found[0, 0].sqrt().cpu(), clean))
        return samples

    def score(self, device: torch.device) -> float:
        """Mean PSNR of amplitude, in dB."""
        return float(np.mean([-10 * F.mse_loss(found, clean).log10() for _, found, clean in self.samples(device)]))


def _radar_like(rng: np.random.Generator, intensity: Tensor, correlation: float) -> Tensor:
    """Optical pictures lack radar's range of 40 dB, its flat fields and its blur."""
    draw = rng.random()
    if draw < 0.15:
        intensity = intensity ** rng.uniform(1, 2)
    elif draw < 0.25:
        intensity = intensity ** rng.uniform(0, 0.5)
    if rng.random() < 0.12:
        region = half_plane(rng, len(intensity)) if rng.random() < 0.5 else fractal(rng, len(intensity), 0.5) > 0.3
        intensity = torch.where(region, intensity * log_uniform(rng, 0.005, 1), intensity)
    if correlation > 0.4 and rng.random() < 0.7:
        intensity = gaussian_blur(intensity, correlation)
    return intensity


def _reflectors(rng: np.random.Generator, side: int, correlation: float) -> Tensor:
    """Point targets 12 to 40 dB above the clutter. They do not fade, so they get no speckle."""
    points = torch.zeros(side, side)
    for _ in range(rng.integers(1, 9)):
        points[rng.integers(side), rng.integers(side)] = log_uniform(rng, 16, 10_000)
    return gaussian_blur(points, 0.3 + 0.7 * correlation) if correlation and rng.random() < 0.8 else points


def _dissimilarity(a: Tensor, b: Tensor) -> Tensor:
    """One minus the contrast and structure term of SSIM, for images whose mean is near 1."""
    mean_a, mean_b, squares, product = box_mean(torch.stack([a, b, a * a + b * b, a * b]), 7)
    spread = (squares - mean_a.square() - mean_b.square()).clamp_min(0)
    return 1 - (2 * (product - mean_a * mean_b) + 0.005) / (spread + 0.005)
