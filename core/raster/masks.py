"""Masks from any source, as the codes that ClearScene writes: 0 background, 1 cloud or change, 2 shadow."""

import re
from pathlib import Path
from typing import Protocol

import numpy as np

from ..errors import UserError
from ..feedback import Feedback
from ..language import tr
from ..tiling import Window, tiles
from .align import Aligned
from .features import FeatureList, Shapes, class_names
from .reader import Raster
from .source import Source
from .writer import NO_CLASS

_WORDS = (
    {"0", "clear", "unchanged", "no change", "no", "false", "background", "晴空", "无云", "無雲", "未变化", "未變化"},
    {"1", "cloud", "clouds", "changed", "change", "yes", "true", "云", "雲", "变化", "變化"},
    {"2", "shadow", "shadows", "cloud shadow", "阴影", "陰影", "云影", "雲影"},
)


class Mask(Protocol):
    files: list[str]

    def codes(self, window: Window) -> np.ndarray:
        """0, 1, 2 or NO_CLASS for each pixel."""


def whole_numbers(text: str, name: str) -> list[int]:
    """A list as people type it: with commas, semicolons or spaces."""
    words = [word for word in re.split(r"[\s,;，；、]+", text) if word]
    if not all(word.isdecimal() for word in words):
        raise UserError(tr("{name} is '{value}'; give whole numbers, such as 3, 2, 1.", name=name, value=text))
    return [int(word) for word in words]


class RasterMask:
    def __init__(
        self, source: Source, onto: Raster | None, feedback: Feedback, first_values: str = "", second_values: str = ""
    ) -> None:
        """The values that mean class 1 and class 2 are needed only if the mask has codes of its own."""
        self.raster = Raster(source, classes=True)
        self.files = self.raster.files
        self._aligned = Aligned(self.raster, onto or self.raster, nearest=True)
        self._classes = [whole_numbers(first_values, "CLOUD_VALUES"), whole_numbers(second_values, "SHADOW_VALUES")]
        if not any(self._classes):
            self._classes = self._guess(feedback)

    def _guess(self, feedback: Feedback) -> list[list[int]]:
        found: set[float] = set()
        for tile in tiles(self.raster.grid.width, self.raster.grid.height, 1024):
            feedback.check()
            values, valid = self.raster.read(tile.core, [1])
            others = values[0][valid & ~np.isin(values[0], list(found))]
            found |= set(np.unique(others)[:10].tolist())
            if len(found) > 9:
                break
        marked = found - {0}
        if len(marked) == 1 and marked != {2} and min(marked).is_integer():  # black and white
            return [[int(min(marked))], []]
        if marked <= {1, 2, NO_CLASS}:
            return [[1], [2]]
        raise UserError(
            tr(
                "{file} holds the values {values}, not 0, 1 and 2; say which values mean what, or reclassify it.",
                file=self.raster.name,
                values=", ".join(f"{value:g}" for value in sorted(found)[:9]),
            )
        )

    def codes(self, window: Window) -> np.ndarray:
        (values,), valid = self._aligned.read(window, [1])
        codes = np.where(values == NO_CLASS, np.uint8(NO_CLASS), np.uint8(0))
        for code, members in enumerate(self._classes, 1):
            codes[np.isin(values, members)] = code
        codes[~valid] = NO_CLASS
        return codes


class DrawnMask:
    """Polygons. Ground outside them is background, unless some are drawn as background: then it is unlabelled."""

    def __init__(self, source: FeatureList, field: str, onto: Raster) -> None:
        self.files = source["files"]
        names = class_names(source, field) if field else ["1"] * len(source["features"])
        codes = [_code_of(name, source["name"]) + 1 if name else 0 for name in names]
        self.shapes = Shapes(source, onto.grid, codes)
        self._lookup = np.array([NO_CLASS if 1 in codes else 0, 0, 1, 2], np.uint8)

    def codes(self, window: Window) -> np.ndarray:
        return self._lookup[self.shapes.codes(window)]


def _code_of(name: str, file: str | Path) -> int:
    for code, words in enumerate(_WORDS):
        if name.casefold().replace("_", " ") in words:
            return code
    raise UserError(
        tr(
            "{file} has the class '{name}'; use 0 (clear, unchanged), 1 (cloud, changed) or 2 (shadow).",
            file=file,
            name=name,
        )
    )
