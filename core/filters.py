"""Small image filters on tensors whose last two axes are rows and columns."""

import torch
import torch.nn.functional as F
from torch import Tensor


def pad_edges(planes: Tensor, left: int, right: int, top: int, bottom: int) -> Tensor:
    flat = F.pad(planes.reshape(1, -1, *planes.shape[-2:]), (left, right, top, bottom), mode="replicate")
    return flat.reshape(*planes.shape[:-2], *flat.shape[-2:])


def separable(planes: Tensor, taps: list[float]) -> Tensor:
    """Filter along rows and columns, repeating the edges. Shifted sums beat torch's one-channel convolution."""
    radius = len(taps) // 2
    result = pad_edges(planes, radius, radius, radius, radius)
    for axis in (-2, -1):
        source, size = result, planes.shape[axis]
        result = source.narrow(axis, 0, size) * taps[0]
        for offset, tap in enumerate(taps[1:], 1):
            result.add_(source.narrow(axis, offset, size), alpha=tap)
    return result


def box_mean(planes: Tensor, size: int) -> Tensor:
    return separable(planes, [1 / size] * size)


def gaussian_blur(planes: Tensor, sigma: float) -> Tensor:
    radius = max(1, round(2.5 * sigma))
    taps = torch.exp(-0.5 * (torch.arange(-radius, radius + 1, device="cpu") / sigma) ** 2)
    return separable(planes, (taps / taps.sum()).tolist())


def block_mean(planes: Tensor, side: int) -> Tensor:
    """The mean of each side x side block. Both sizes must be multiples of side."""
    rows = planes.unflatten(-2, (-1, side)).sum(-2)
    return sum((rows[..., offset::side] for offset in range(1, side)), rows[..., ::side]) / side**2


def enlarge(planes: Tensor, factor: int) -> Tensor:
    """Bilinear enlargement, the counterpart of block_mean."""
    flat = F.interpolate(planes.reshape(1, -1, *planes.shape[-2:]).contiguous(), scale_factor=factor, mode="bilinear")
    return flat.reshape(*planes.shape[:-2], *flat.shape[-2:])


def pad_to_multiple(planes: Tensor, multiple: int) -> Tensor:
    """Add zeros below and to the right."""
    rows, columns = (-size % multiple for size in planes.shape[-2:])
    return F.pad(planes, (0, columns, 0, rows)) if rows or columns else planes
