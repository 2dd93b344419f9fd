"""pixel.py compiled for the CPU, where one pass over a photo is several times faster than torch's eighty."""

import numba
import numpy as np
from numba.extending import overload, register_jitable

from . import pixel
from .pixel import Tone, corrected

_FAST = {"fastmath": True, "error_model": "numpy"}
overload(pixel.at_least, jit_options=_FAST)(lambda value, low: lambda value, low: max(value, low))
overload(pixel.between, jit_options=_FAST)(lambda value, low, high: lambda value, low, high: min(max(value, low), high))
for _function in (pixel.grey_of, pixel.mix, pixel.soft_black, pixel.soft_white, pixel.sunlit, corrected):
    register_jitable(forceinline=True, **_FAST)(_function)


@numba.njit(cache=True, nogil=True, **_FAST)
def correct_window(pixels: np.ndarray, wide: np.ndarray, rows: np.ndarray, tone: Tone) -> np.ndarray:
    """`wide` is the maps, already enlarged along the rows; `rows` says where in it each row of pixels lies."""
    result = np.empty_like(pixels)
    for row in range(pixels.shape[1]):
        above = int(rows[row])
        below, down = min(above + 1, wide.shape[0] - 1), np.float32(rows[row] - above)
        maps = wide[above] + (wide[below] - wide[above]) * down
        for at in range(pixels.shape[2]):
            colour = pixels[0, row, at], pixels[1, row, at], pixels[2, row, at]
            here = maps[0, at], maps[1, at], maps[2, at], maps[3, at], maps[4, at]
            result[0, row, at], result[1, row, at], result[2, row, at] = corrected(colour, here, tone)
    return result
