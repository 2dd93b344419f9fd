"""Cutting a scene into overlapping tiles, and computing on them with all cores."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from .feedback import Feedback

Item = TypeVar("Item")
Data = TypeVar("Data")
Result = TypeVar("Result")
MAX_TILES_AT_ONCE = 4  # bounds memory; further cores work inside the tiles
STRIP_ROWS = 192
FILE_BLOCK = 256  # a tile that ends inside a block of a GeoTIFF has it compressed twice


@dataclass(frozen=True)
class Window:
    left: int
    top: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def shifted(self, across: int, down: int) -> "Window":
        return Window(self.left + across, self.top + down, self.width, self.height)

    def grown(self, margin: int, width: int, height: int) -> "Window":
        """This window with a margin, cut to a scene of the given size."""
        left, top = max(0, self.left - margin), max(0, self.top - margin)
        right, bottom = min(width, self.left + self.width + margin), min(height, self.top + self.height + margin)
        return Window(left, top, right - left, bottom - top)


@dataclass(frozen=True)
class Tile:
    core: Window  # what is written
    padded: Window  # what is read

    def trim(self, planes: Data) -> Data:
        """The core of an array or tensor that covers the padded window."""
        inner = self.core.shifted(-self.padded.left, -self.padded.top)
        return planes[(..., *inner.slices)]  # type: ignore[index]


def tiles(width: int, height: int, side: int, halo: int = 0) -> list[Tile]:
    """Tiles row by row, whose cores cover the scene exactly once."""
    cores = [
        Window(left, top, min(side, width - left), min(side, height - top))
        for top in range(0, height, side)
        for left in range(0, width, side)
    ]
    return [Tile(core, core.grown(halo, width, height)) for core in cores]


def even_tiles(width: int, height: int, side: int, halo: int, aspect: float = 1) -> list[Tile]:
    """Tiles of like size, so that no core waits for another's large one. They are up to `aspect` sides wide."""

    def spans(size: int, longest: int) -> list[tuple[int, int]]:
        block = math.gcd(longest, FILE_BLOCK)
        count, blocks = -(-size // longest), -(-size // block)
        cuts = [min(size, block * (index * blocks // count)) for index in range(count + 1)]
        return [(start, end - start) for start, end in pairwise(cuts)]

    rows, columns = spans(height, side), spans(width, round(aspect * side))
    cores = [Window(left, top, across, down) for top, down in rows for left, across in columns]
    return [Tile(core, core.grown(halo, width, height)) for core in cores]


def in_strips(work: Callable[[slice], Sequence[Tensor]], tile: Tensor, reach: int) -> list[Tensor]:
    """What `work` gives for all of a tile's rows, found a few at a time so that its planes stay in a CPU's cache.

    `work` may look `reach` rows up and down, and may reduce the rows by any factor that divides `reach`.
    """
    rows = tile.shape[-2]
    height, strips = STRIP_ROWS if tile.is_cpu else rows, []
    for top in range(0, rows, height):
        first, last = max(0, top - reach), min(rows, top + height + reach)
        parts = [(part, (last - first) // part.shape[-2]) for part in work(slice(first, last))]
        strips.append([part[..., (top - first) // factor :, :][..., : height // factor, :] for part, factor in parts])
    return [torch.cat(parts, -2) for parts in zip(*strips, strict=True)]


def sample_windows(width: int, height: int, side: int, count: int) -> list[Window]:
    """About `count` windows spread evenly over the scene, or the scene whole if it is no larger than they are."""
    if width * height <= count * side * side:
        return [Window(0, 0, width, height)]
    across = min(count, max(1, width // side), math.ceil(math.sqrt(count * width / height)))
    down = min(max(1, height // side), math.ceil(count / across))

    def starts(size: int, number: int) -> list[int]:
        return [max(0, int(centre - side / 2)) for centre in (np.arange(number) + 0.5) * size / number]

    return [
        Window(left, top, min(side, width), min(side, height))
        for top in starts(height, down)
        for left in starts(width, across)
    ]


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    return list(items[:: -(-len(items) // max(1, most))]) if items else []


def pipeline(
    items: Sequence[Item],
    read: Callable[[Item], Data],
    compute: Callable[[Item, Data], Result],
    feedback: Feedback,
    at_once: int = MAX_TILES_AT_ONCE,
) -> Iterator[tuple[Item, Result]]:
    """Yield each item with its result, in order.

    Reading stays on the caller's thread, as GDAL requires, and overlaps with computing on other threads.
    A core for each tile is faster than all cores on one tile, because the small steps run in parallel too.
    """
    cores = torch.get_num_threads()
    threads = max(1, min(cores, len(items), at_once))
    pending: deque[Future[Result]] = deque()
    work = torch.no_grad()(compute)

    def start_thread() -> None:
        torch.get_num_threads()  # the first call resets this thread's count to the process's
        torch.set_num_threads(cores // threads)

    pool = ThreadPoolExecutor(threads, initializer=start_thread)
    try:
        for done, item in enumerate(items):
            for ahead in items[done + len(pending) : done + threads + 1]:
                feedback.check()
                data = read(ahead)
                pending.append(pool.submit(work, ahead, data) if len(items) > 1 else _finished(work(ahead, data)))
            yield item, pending.popleft().result()
            feedback.progress((done + 1) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def _finished(result: Result) -> "Future[Result]":
    future: Future[Result] = Future()
    future.set_result(result)
    return future
