"""The hidden Markov random field: each class's likelihood of a pixel's brightness, times a Potts prior."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..filters import block_mean, box_mean, enlarge, gaussian_blur, masked_blur, pad_to_multiple, separable

CELL, CELLS = 4, 5  # class means and variances come from a window of 5 x 5 cells of 4 x 4 pixels
HALO = 32
ITERATIONS = 3


@dataclass(frozen=True)
class Trust:
    """How much the first mask and the image count. Fitted on the training scenes."""

    mask: float
    image: float
    blur: float  # of the image, in pixels
    least_variance: float


NETWORK = Trust(mask=1.3, image=1.2, blur=0.5, least_variance=0.1)
ANY_MASK = Trust(mask=1.0, image=3.0, blur=0.7, least_variance=0.15)


def mask_logits(labels: Tensor, valid: Tensor) -> Tensor:
    """Log-probabilities for a hard mask, whose outlines may be a few pixels out."""
    shares = gaussian_blur(torch.stack([(labels == label) & valid for label in range(3)]).float(), 3.5)
    return (shares / shares.sum(0).clamp_min(1e-6) + 0.002).log()


def refine(logits: Tensor, brightness: Tensor, valid: Tensor, beta: float, trust: Trust) -> Tensor:
    """Mean-field probabilities of clear, cloud and shadow, from the first mask's `logits`."""
    weight, brightness = valid.float(), masked_blur(brightness, valid, trust.blur)
    shares = logits.softmax(0).mul_(weight)
    field = trust.mask * logits
    field[1:] += trust.image * _likelihood_ratios(shares, brightness, trust.least_variance)
    for _ in range(ITERATIONS):
        agreeing = separable(shares, [1.0, 1.0, 1.0]).sub_(shares)
        shares = torch.add(field, agreeing, alpha=beta).softmax(0).mul_(weight)
    return shares


def _likelihood_ratios(shares: Tensor, brightness: Tensor, least_variance: float) -> Tensor:
    """Log likelihood of cloud, and of shadow, over that of clear ground."""
    rows, columns = brightness.shape
    weighted = shares * brightness
    count, total, squares = (
        box_mean(block_mean(pad_to_multiple(planes, CELL), CELL), CELLS)
        for planes in (shares, weighted, weighted * brightness)
    )
    # A class that is absent from a window looks like the window as a whole, so the image says nothing about it.
    mean = (total + 1e-3 * total.sum(0) / count.sum(0).clamp_min(1e-6)) / (count + 1e-3)
    variance = (squares / (count + 1e-3) - mean.square()).clamp_min(0) + least_variance
    mean, precision = (enlarge(planes, CELL)[:, :rows, :columns] for planes in (mean, variance.rsqrt()))
    clear, cloud, shadow = (brightness - mean).mul_(precision)
    # Cauchy's heavy tails, and one-sided: no pixel is too bright for cloud or too dark for shadow.
    surprise = torch.stack([clear.clamp_min(0), clear.clamp_max(0), cloud.clamp_max(0), shadow.clamp_min(0)])
    surprise = surprise.square_().add_(1)
    return surprise[:2].div_(surprise[2:]).log_()
