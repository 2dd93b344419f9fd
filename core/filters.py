"""Small image filters on tensors whose last two axes are rows and columns."""

import functools
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def pad_edges(planes: Tensor, left: int, right: int, top: int, bottom: int) -> Tensor:
    flat = F.pad(planes.reshape(1, -1, *planes.shape[-2:]), (left, right, top, bottom), mode="replicate")
    return flat.reshape(*planes.shape[:-2], *flat.shape[-2:])


def _run_sums(planes: Tensor, axis: int, run: int) -> Tensor:
    """The sums of `run` neighbours, each from two of half the length."""
    if run == 1:
        return planes
    halves, size = _run_sums(planes, axis, run // 2), planes.shape[axis] - run + 1
    sums = halves.narrow(axis, 0, size) + halves.narrow(axis, run // 2, size)
    return sums.add_(planes.narrow(axis, run - 1, size)) if run % 2 else sums


def _shifted_sums(planes: Tensor, taps: list[float]) -> Tensor:
    """Filter rows and columns where the taps fit. On one channel this beats torch's convolution."""
    if len(taps) > 1 and len(set(taps)) == 1:
        return _run_sums(_run_sums(planes, -2, len(taps)), -1, len(taps)).mul_(taps[0] ** 2)
    for axis in (-2, -1):
        source, size = planes, planes.shape[axis] - len(taps) + 1
        planes = source.narrow(axis, 0, size) * taps[0]
        for offset, tap in enumerate(taps[1:], 1):
            planes.add_(source.narrow(axis, offset, size), alpha=tap)
    return planes


class _Filter(torch.autograd.Function):
    """Autograd would otherwise allocate a whole image for each tap."""

    @staticmethod
    def forward(context: Any, planes: Tensor, taps: list[float]) -> Tensor:
        context.taps = taps
        return _shifted_sums(planes, taps)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _shifted_sums(F.pad(gradient, [len(context.taps) - 1] * 4), context.taps[::-1]), None


def separable(planes: Tensor, taps: list[float]) -> Tensor:
    """Filter along rows and columns, repeating the edges."""
    radius = len(taps) // 2
    return _Filter.apply(pad_edges(planes, radius, radius, radius, radius), taps)


def box_mean(planes: Tensor, size: int) -> Tensor:
    return separable(planes, [1 / size] * size)


def neighbour_sum(planes: Tensor) -> Tensor:
    """The sum of the eight pixels around each one, repeating the edges."""
    padded = pad_edges(planes, 1, 1, 1, 1)
    above_and_below = padded[..., :-2, :] + padded[..., 2:, :]
    columns = above_and_below + padded[..., 1:-1, :]
    return (columns[..., :-2] + columns[..., 2:]).add_(above_and_below[..., 1:-1])


def gaussian_blur(planes: Tensor, sigma: float) -> Tensor:
    radius = max(1, round(2.5 * sigma))
    taps = torch.exp(-0.5 * (torch.arange(-radius, radius + 1, device="cpu") / sigma) ** 2)
    return separable(planes, (taps / taps.sum()).tolist())


def local_maximum(planes: Tensor, size: int) -> Tensor:
    """The largest value in each square of an odd size. On few channels this beats torch's pooling many times over."""
    planes = pad_edges(planes, *[size // 2] * 4)
    for axis in (-2, -1):
        length = planes.shape[axis] - size + 1
        planes = functools.reduce(torch.maximum, (planes.narrow(axis, offset, length) for offset in range(size)))
    return planes


def block_mean(planes: Tensor, side: int) -> Tensor:
    """The mean of each side x side block. Both sizes must be multiples of side."""
    rows = planes.unflatten(-2, (-1, side)).sum(-2)
    return sum((rows[..., offset::side] for offset in range(1, side)), rows[..., ::side]) / side**2


def halved_by_maximum(planes: Tensor) -> Tensor:
    """As max_pool2d by two, which takes no bytes."""
    rows = planes[..., ::2, :].maximum(planes[..., 1::2, :])
    return rows[..., ::2].maximum(rows[..., 1::2])


def enlarge(planes: Tensor, factor: int) -> Tensor:
    """Bilinear enlargement by an even factor, the counterpart of block_mean."""
    # torch interpolates pixel by pixel, so it gets the columns only. Whole rows are blended far faster.
    rows, half = pad_edges(planes, 0, 0, 1, 1), factor // 2
    wide = F.interpolate(rows.reshape(1, -1, rows.shape[-1]), scale_factor=factor, mode="linear")
    wide = wide.view(*rows.shape[:-1], 1, -1)
    shares = (torch.arange(factor, device=planes.device)[:, None] + 0.5) / factor
    return wide[..., :-1, :, :].lerp(wide[..., 1:, :, :], shares.to(wide.dtype)).flatten(-3, -2)[..., half:-half, :]


def pad_to_multiple(planes: Tensor, multiple: int) -> Tensor:
    """Add zeros below and to the right."""
    rows, columns = (-size % multiple for size in planes.shape[-2:])
    return F.pad(planes, (0, columns, 0, rows)) if rows or columns else planes


def guided_fit(guide: Tensor, values: Tensor, size: int, softness: float) -> tuple[Tensor, Tensor]:
    """The guided filter's smooth slope and offset: slope * guide + offset follows `values` with the guide's edges."""
    mean, mean_value, squares, product = box_mean(torch.stack([guide, values, guide * guide, guide * values]), size)
    slope = (product - mean * mean_value) / ((squares - mean * mean).clamp_min(0) + softness)
    slope, offset = box_mean(torch.stack([slope, mean_value - slope * mean]), size)
    return slope, offset


def widened(planes: Tensor, rows: slice, columns: slice, factor: int) -> tuple[Tensor, Tensor]:
    """Half of sample_enlarged: the rows that it needs at full width, and where in them each of its rows lies."""

    def positions(span: slice, size: int) -> Tensor:
        return ((torch.arange(span.start, span.stop, device=planes.device) + 0.5) / factor - 0.5).clamp(0, size - 1)

    down, across = positions(rows, planes.shape[-2]), positions(columns, planes.shape[-1])
    top, left = int(down[0]), int(across[0])
    part = planes[..., top : int(down[-1]) + 2, left : int(across[-1]) + 2]
    return _rows_at(part.mT.contiguous(), across - left).mT, down - top  # turned, because rows gather fast


def _rows_at(planes: Tensor, positions: Tensor) -> Tensor:
    above = positions.long()
    below = (above + 1).clamp_max(planes.shape[-2] - 1)
    return planes.index_select(-2, above).lerp_(planes.index_select(-2, below), positions.frac()[:, None])


def sample_enlarged(planes: Tensor, rows: slice, columns: slice, factor: int) -> Tensor:
    """A window of the bilinear enlargement of `planes` by `factor`, without making the whole enlargement."""
    wide, positions = widened(planes, rows, columns, factor)
    return _rows_at(wide.contiguous(), positions)


def median_filter(planes: Tensor, size: int = 3) -> Tensor:
    padded = pad_edges(planes, *[size // 2] * 4)
    if size != 3:
        return torch.stack([p.unfold(0, size, 1).unfold(1, size, 1).flatten(2).median(2).values for p in padded])
    # A sorting network: sort each column of three, then combine three columns.
    low, middle, high = _sorted(padded[..., :-2, :], padded[..., 1:-1, :], padded[..., 2:, :])
    low = low[..., :-2].maximum(low[..., 1:-1]).maximum(low[..., 2:])
    high = high[..., :-2].minimum(high[..., 1:-1]).minimum(high[..., 2:])
    return _middle(low, _middle(middle[..., :-2], middle[..., 1:-1], middle[..., 2:]), high)


def _sorted(a: Tensor, b: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    low, high = a.minimum(b), a.maximum(b)
    return low.minimum(c), low.maximum(high.minimum(c)), high.maximum(c)


def _middle(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return a.minimum(b).maximum(a.maximum(b).minimum(c))


def masked_blur(planes: Tensor, valid: Tensor, sigma: float) -> Tensor:
    """A blur in which invalid pixels take no part."""
    if valid.all():
        return gaussian_blur(planes, sigma)
    return gaussian_blur(planes * valid, sigma) / gaussian_blur(valid.float(), sigma).clamp_min(1e-6)
