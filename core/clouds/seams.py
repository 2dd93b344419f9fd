"""Fading each tile's logits into its neighbours'.

The U-Net sees farther than a halo can afford to reach, so two tiles may disagree about a thin cloud. A plain cut would
then draw a straight edge through it.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from threading import Event

import torch
from torch import Tensor

from ..tiling import Tile, even_tiles
from . import markov

MARGIN = markov.REACH  # a tile's rim, which is left to its neighbour; a multiple of the U-Net's stride
FADE = 96  # a tile takes over in its core's first rows and columns
ASPECT = 1.5  # fewer overlaps; any wider, and the planes outgrow what the allocator keeps for reuse


def overlapping_tiles(width: int, height: int, side: int) -> list[Tile]:
    cores = [tile.core for tile in even_tiles(width, height, side, 0, ASPECT)]
    longer = (replace(core, width=core.width + FADE, height=core.height + FADE) for core in cores)
    return [Tile(core, each.grown(MARGIN, width, height)) for core, each in zip(cores, longer, strict=True)]


class CrossFade:
    """Joins one scene's overlapping tiles. Threads must start them in order, and may finish them in any."""

    def __init__(self, tiles: list[Tile]) -> None:
        self._previous = {tile: previous for previous, tile in pairwise(tiles)}
        self._done = {tile: Event() for tile in tiles}
        # The strips that later tiles still need, by those tiles' corners.
        self._beside: dict[tuple[int, int], Tensor] = {}
        self._above: dict[tuple[int, int], Tensor] = {}

    def blended(self, tile: Tile, find: Callable[[], Tensor]) -> Tensor:
        """The planes that `find` gives for the padded window, made to go on from those of the tiles before."""
        try:
            planes = find()
            if tile in self._previous:
                self._done[self._previous[tile]].wait()
            self._blend(tile, planes)
            return planes
        finally:
            self._done[tile].set()  # after an error too, or the next tile would wait for ever

    def _blend(self, tile: Tile, planes: Tensor) -> None:
        core, padded = tile.core, tile.padded
        right, bottom = core.left + core.width, core.top + core.height
        _fade_in(planes, self._beside.pop((core.left, core.top), None))
        self._beside[right, core.top] = planes[..., right - MARGIN - padded.left :].clone()
        _fade_in(planes.mT, self._above.pop((core.left, core.top), None))
        self._above[core.left, bottom] = planes.mT[..., bottom - MARGIN - padded.top :].clone()


def _fade_in(planes: Tensor, earlier: Tensor | None) -> None:
    if earlier is not None:
        overlap = earlier.shape[-1]
        share = 1 - (torch.arange(overlap, device=planes.device) - MARGIN + 0.5) / FADE
        planes[..., :overlap].lerp_(earlier, share.clamp(0, 1))
