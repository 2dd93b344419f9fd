"""One tile's class probabilities, from arrays."""

import torch
from torch import Tensor

from ..filters import local_maximum, pad_to_multiple
from . import markov
from .network import STRIDE, UNLABELLED, CloudNet
from .outlines import REACH, OutlinePrior, class_planes
from .radiometry import Radiometry

HALO = 64


def cloud_probabilities(
    network: CloudNet, bands: Tensor, valid: Tensor, radiometry: Radiometry, beta: float | None
) -> Tensor:
    """Clear, cloud and shadow. With `beta` None the Markov step is left out."""
    rows, columns = valid.shape
    features = pad_to_multiple(radiometry.features(bands, None if valid.all() else valid), STRIDE)
    logits = network(features[None], radiometry.traits()[None])[0, :, :rows, :columns]
    if beta is None:
        return logits.softmax(0)
    return markov.refine(logits, radiometry.brightness(bands), valid, beta)


def refined_probabilities(
    prior: OutlinePrior, labels: Tensor, bands: Tensor, valid: Tensor, radiometry: Radiometry, beta: float
) -> Tensor:
    """The same, from a hard mask whose outlines may be some pixels out."""
    labels = labels.masked_fill(~valid, UNLABELLED)
    logits = prior(radiometry.features(bands, valid)[None], labels[None])[0]
    # Outlines move, but no class appears where the mask had none of it near by.
    near = local_maximum(class_planes(labels).byte(), 2 * REACH + 1)
    logits.masked_fill_(near == 0, -1e4)
    return markov.refine(logits, radiometry.brightness(bands), valid, beta, markov.IMAGE_WEIGHT_AFTER_OUTLINES)


def most_likely(probabilities: Tensor) -> Tensor:
    """As argmax over the classes, which torch does slowly along the first axis."""
    clear, cloud, shadow = probabilities
    is_cloud = (cloud > clear) & (cloud >= shadow)
    return is_cloud.to(torch.uint8) + 2 * (~is_cloud & (shadow > clear)).to(torch.uint8)
