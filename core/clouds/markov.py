"""The hidden Markov random field: each class's likelihood of a pixel's brightness, times a Potts prior."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..filters import block_mean, box_mean, enlarge, neighbour_sum, pad_to_multiple
from .network import CLOUD, SHADOW

CELL, CELLS = 4, 5  # class means and variances come from a window of 5 x 5 cells of 4 x 4 pixels
ITERATIONS = 2  # a third moves the validation IoU by less than 0.001
REACH = 16  # pixels that have a say in each one, in whole cells
PRIOR_WEIGHT = 1.3
LEAST_SHARE = 1e-3  # of a window, which every class is given


class ImageSay(NamedTuple):
    """How much the image counts beside a network. `weights/recipes/cloud_field.py` fits these."""

    on_cloud: float
    on_shadow: float
    least_variance: float  # of a class's brightness


AFTER_UNETS = ImageSay(1.03, 0.73, 0.08)
AFTER_OUTLINES = ImageSay(0.46, 0.28, 0.02)  # that network has already used the image's finest detail


def refine(logits: Tensor, brightness: Tensor, valid: Tensor, beta: float, say: ImageSay) -> Tensor:
    """Mean-field probabilities of clear, cloud and shadow, from a network's `logits`."""
    weight = valid.float()
    shares = logits.softmax(0).mul_(weight)
    for_cloud, for_shadow = _likelihood_ratios(shares, brightness, say.least_variance)
    field = PRIOR_WEIGHT * logits
    field[CLOUD].add_(for_cloud, alpha=say.on_cloud)
    field[SHADOW].add_(for_shadow, alpha=say.on_shadow)
    for _ in range(ITERATIONS):
        shares = torch.add(field, neighbour_sum(shares), alpha=beta).softmax(0).mul_(weight)
    return shares


def _likelihood_ratios(shares: Tensor, brightness: Tensor, least_variance: float) -> tuple[Tensor, Tensor]:
    """Log likelihood of cloud, and of shadow, over that of clear ground."""
    rows, columns = brightness.shape
    weighted = shares * brightness
    count, total, squares = (
        box_mean(block_mean(pad_to_multiple(planes, CELL), CELL), CELLS)
        for planes in (shares, weighted, weighted * brightness)
    )
    # A class that is absent from a window looks like the window as a whole, so the image says nothing about it.
    mean = (total + LEAST_SHARE * total.sum(0) / count.sum(0).clamp_min(1e-6)) / (count + LEAST_SHARE)
    variance = (squares / (count + LEAST_SHARE) - mean.square()).clamp_min(0) + least_variance
    mean, precision = (enlarge(planes, CELL)[:, :rows, :columns] for planes in (mean, variance.rsqrt()))
    clear, cloud, shadow = mean.sub_(brightness).mul_(precision)  # how much darker the pixel is than each class
    # Cauchy's heavy tails, and one-sided: no pixel is too bright for cloud or too dark for shadow.
    for_cloud = _surprise(clear.clamp_max(0)).div_(_surprise(cloud.clamp_min_(0)))
    for_shadow = _surprise(clear.clamp_min(0)).div_(_surprise(shadow.clamp_max_(0)))
    return for_cloud.log_(), for_shadow.log_()


def _surprise(deviation: Tensor) -> Tensor:
    """1 + deviation², in place."""
    return torch.addcmul(deviation.new_ones(()), deviation, deviation, out=deviation)
