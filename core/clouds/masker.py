"""One tile's class probabilities, from arrays."""

import torch
from torch import Tensor

from ..filters import local_maximum, pad_to_multiple
from ..tiling import in_strips
from . import markov
from .network import UNLABELLED, CloudNet
from .outlines import REACH, OutlinePrior, class_planes
from .radiometry import Radiometry
from .unet import ENTRY_REACH, STRIDE


def cloud_logits(
    network: CloudNet, bands: Tensor, valid: Tensor, radiometry: Radiometry, corner: tuple[int, int] = (0, 0)
) -> Tensor:
    rows, columns = valid.shape
    if not valid.any():
        return bands.new_zeros(3, rows, columns)
    bands, valid = pad_to_multiple(bands, STRIDE), pad_to_multiple(valid, STRIDE)

    def entry(strip: slice) -> tuple[Tensor, Tensor, Tensor]:
        return network.entry(radiometry.features(bands[:, strip], None if valid[strip].all() else valid[strip])[None])

    planes, detail, reduced = in_strips(entry, valid, ENTRY_REACH)
    return network.logits(planes, detail, reduced, radiometry.traits()[None], corner)[0, :, :rows, :columns]


def cloud_probabilities(
    logits: Tensor, bands: Tensor, valid: Tensor, radiometry: Radiometry, beta: float | None
) -> Tensor:
    """Clear, cloud and shadow. With `beta` None the Markov step is left out."""
    if beta is None or not valid.any():
        return logits.softmax(0)

    def refined(strip: slice) -> list[Tensor]:
        brightness = radiometry.brightness(bands[:, strip])
        return [markov.refine(logits[:, strip], brightness, valid[strip], beta, markov.AFTER_UNETS)]

    return in_strips(refined, valid, markov.REACH)[0]


def refined_probabilities(
    prior: OutlinePrior, labels: Tensor, bands: Tensor, valid: Tensor, radiometry: Radiometry, beta: float
) -> Tensor:
    """The same, from a hard mask whose outlines may be some pixels out."""
    labels = labels.masked_fill(~valid, UNLABELLED)
    logits = prior(radiometry.features(bands, valid)[None], labels[None])[0]
    # Outlines move, but no class appears where the mask had none of it near by.
    near = local_maximum(class_planes(labels).byte(), 2 * REACH + 1)
    logits.masked_fill_(near == 0, -1e4)
    return markov.refine(logits, radiometry.brightness(bands), valid, beta, markov.AFTER_OUTLINES)


def most_likely(probabilities: Tensor) -> Tensor:
    """As argmax over the classes, which torch does slowly along the first axis."""
    clear, cloud, shadow = probabilities
    is_cloud = (cloud > clear) & (cloud >= shadow)
    return is_cloud.to(torch.uint8) + 2 * (~is_cloud & (shadow > clear)).to(torch.uint8)
