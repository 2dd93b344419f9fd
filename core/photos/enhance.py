"""The job that enhances one photo or mosaic, file to file."""

from typing import Any

import numpy as np
import torch
from PIL import Image

from .. import defaults
from ..device import choose_device, within_memory
from ..feedback import SILENT, Feedback
from ..learning.model_file import inference_model
from ..raster.source import Extent, Source
from ..staging import Outputs, PathLike
from ..tiling import Tile, pipeline, tiles
from .correction import Look, Strengths
from .network import Generator
from .picture import Picture, image_of, planes_of
from .plan import Plan
from .saving import Tiles, pillow_writes, save_photo, save_tiles

TILE = 512


def check_settings(haze: float, shadows: float, colour: float, quality: int) -> None:
    for name, value in (("HAZE", haze), ("SHADOWS", shadows), ("COLOUR", colour)):
        defaults.STRENGTH.check(name, value)
    defaults.JPEG_QUALITY.check("QUALITY", quality)


def enhance_photo(
    input: Source,
    output: PathLike,
    *,
    haze: float = defaults.STRENGTH.default,
    shadows: float = defaults.STRENGTH.default,
    colour: float = defaults.STRENGTH.default,
    quality: int = defaults.JPEG_QUALITY.default,
    model: PathLike | None = None,
    extent: Extent | None = None,
    device: str = defaults.DEVICES[0],
    look: Look | None = None,
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Remove haze, lift shadows and strengthen colour. `look` is what a flight's frames share."""
    check_settings(haze, shadows, colour, quality)
    strengths = Strengths(haze, shadows, colour)
    picture = Picture(input, extent, feedback)
    with Outputs([*picture.raster.files, model], feedback) as outputs:
        path = outputs.stage(output)
        by_pillow = pillow_writes(picture, path)

        def run(where: torch.device, side: int) -> None:
            decoded = picture.decoded() if by_pillow and picture.is_camera_jpeg else None
            plan = Plan(
                inference_model(Generator, model, where), picture.reduced(decoded), picture.factor, strengths, look
            )
            work = feedback.part(0.1, 0.9)
            if decoded:
                save_photo(picture, _enhanced_image(decoded, plan, side, work), path, quality)
            else:
                save_tiles(picture, _enhanced_tiles(picture, plan, side, work), path, quality, feedback.part(0.9, 1))

        within_memory(run, choose_device(device), TILE, feedback)
    return {}


def _enhanced_image(image: Image.Image, plan: Plan, side: int, feedback: Feedback) -> Image.Image:
    def compute(tile: Tile, _: None) -> None:
        core = tile.core
        box = (core.left, core.top, core.left + core.width, core.top + core.height)
        result.paste(image_of(plan.enhance(planes_of(image.crop(box)), core, 255)), box)

    result = Image.new(image.mode, image.size, None)
    for _ in pipeline(tiles(*image.size, side), lambda _: None, compute, feedback):
        pass
    return result


def _enhanced_tiles(picture: Picture, plan: Plan, side: int, feedback: Feedback) -> Tiles:
    """Every band of each tile. Alpha, further bands and invalid pixels pass through."""
    raster, colours, white = picture.raster, [number - 1 for number in picture.colours], picture.white

    def read(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        values = raster.raw(tile.core, range(1, raster.dataset.RasterCount + 1))
        return values, raster.validity(tile.core, picture.colours, values[colours])

    def compute(tile: Tile, data: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        values, valid = data
        valid = valid.all(0) if values.dtype.kind == "f" else valid.any(0)
        if valid.any():
            enhanced = plan.enhance(
                values[colours] if valid.all() else np.where(valid, values[colours], 0), tile.core, white
            )
            if raster.nodata is not None and 0 <= raster.nodata <= white:  # real pixels must not turn into nodata
                enhanced[enhanced == raster.nodata] = raster.nodata + white / 255 * (1 if raster.nodata < 1 else -1)
            values[colours] = enhanced if valid.all() else np.where(valid, enhanced, values[colours])
        return values

    for tile, values in pipeline(tiles(raster.grid.width, raster.grid.height, side), read, compute, feedback):
        yield tile.core, values
