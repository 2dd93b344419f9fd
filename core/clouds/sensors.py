"""Other sensors and exports, simulated on reflectance as (red, green, blue[, near infrared], rows, columns)."""

from enum import Enum, auto

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..filters import local_maximum
from ..learning.patches import half_plane, log_uniform, per_band
from .radiometry import EIGHT_BIT, SCALED_REFLECTANCE

PATH_RADIANCE = torch.tensor([0.025, 0.04, 0.07, 0.01])[:, None, None]


def air_light(image: Tensor) -> Tensor:
    """The part of each pixel that comes from the air, which shade and other ground leave as it is."""
    return PATH_RADIANCE[: len(image)].minimum(image)


class Form(Enum):
    """The forms in which users bring a scene."""

    BYTE_COUNTS = auto()
    PICTURE = auto()  # stretched for display
    REFLECTANCE = auto()
    LANDSAT_COUNTS = auto()
    RAW_COUNTS = auto()


def random_form(rng: np.random.Generator, bands: int) -> Form:
    """Scenes with near infrared are seldom pictures, and mostly reflectance."""
    chances = (0.47, 0.32, 0.14, 0.03, 0.04) if bands == 3 else (0.17, 0.23, 0.47, 0.06, 0.07)
    return list(Form)[rng.choice(len(Form), p=chances)]


def record(rng: np.random.Generator, form: Form, image: Tensor, scene: Tensor) -> tuple[Tensor, Tensor, float]:
    """A patch, and a sample of its whole scene, in another form. Also gives the white level."""
    bands, size = len(image), image.shape
    both = torch.cat([image.flatten(1), scene], 1)[..., None] * log_uniform(rng, 0.8, 1.25)
    if form == Form.BYTE_COUNTS:
        if rng.random() < 0.75:  # cut from Landsat 8's 16 bits
            both = both * 195.3 * per_band(rng, bands, 0.98, 1.02) + 19
        else:  # an older sensor, each band with its own gain
            both = both * log_uniform(rng, 170, 700) * per_band(rng, bands, 0.8, 1.2) + rng.uniform(0, 25)
        both = both.round().clamp(0, 255)
    elif form == Form.PICTURE:
        both = _display_stretch(rng, both)
    elif form == Form.REFLECTANCE:  # at the top of the atmosphere or the surface, with or without Sentinel-2's offset
        if rng.random() < 0.35:
            both = (both - PATH_RADIANCE[:bands] * rng.uniform(0.5, 1)).clamp_min(0) * 1.1
        both = (both * per_band(rng, bands, 0.98, 1.02) + 0.1 * (rng.random() < 0.2)) * SCALED_REFLECTANCE
    elif form == Form.LANDSAT_COUNTS:  # at level 1 or 2
        both = both * 50_000 + 5000 if rng.random() < 0.6 else both * 36_364 + 6000
    else:  # 10 to 12 bits, each band with its own gain
        top = float(rng.choice([1023, 2047, 4095]))
        both = (both * top * log_uniform(rng, 1, 2.5) * per_band(rng, bands, 0.7, 1.3)).clamp(0, top)
    count, white = size[1] * size[2], EIGHT_BIT if form in (Form.BYTE_COUNTS, Form.PICTURE) else SCALED_REFLECTANCE
    return both[:, :count].reshape(size), both[:, count:, 0], white


def _display_stretch(rng: np.random.Generator, values: Tensor) -> Tensor:
    if (draw := rng.random()) < 0.35:  # fixed, as in a true-colour browse image
        black, white = PATH_RADIANCE[: len(values)] * rng.uniform(0, 1) * (rng.random() < 0.5), rng.uniform(0.2, 0.6)
        unit = (values - black) / white
    elif draw < 0.75:  # divided by the brightest value, which leaves the blue of the air
        unit = values / values[:3, -4096::4].quantile(rng.uniform(0.97, 1)).clamp_min(0.1) * rng.uniform(0.7, 1)
    else:  # between percentiles, of each band or of all
        sample = values[:, -4096::4, 0] if rng.random() < 0.5 else values[:, -4096::8].reshape(1, -1)
        tail = rng.uniform(0, 0.02)
        low, high = sample.quantile(torch.tensor([tail, 1 - tail]).float(), 1)[..., None, None]
        low = low * rng.uniform(0.5, 1)
        unit = (values - low) / (high - low).clamp_min(0.06)
    unit = (unit * per_band(rng, len(values), *((0.7, 1.2) if rng.random() < 0.2 else (0.93, 1.07)))).clamp(1e-4, 1)
    unit = unit ** (1 if rng.random() < 0.5 else rng.uniform(0.45, 1))
    if rng.random() < 0.2:  # washed out, as web maps are
        unit = torch.lerp(torch.full_like(unit, rng.uniform(0.3, 0.55)), unit, rng.uniform(0.45, 0.9))
    return (255 * unit).round()


def fewer_bands(rng: np.random.Generator, form: Form, bands: int) -> Tensor:
    """A matrix that keeps the bands, drops near infrared, or mixes them into a panchromatic band."""
    grey, without_infrared = {Form.BYTE_COUNTS: (0.42, 0.6), Form.PICTURE: (0.15, 0.85)}.get(form, (0.2, 0.35))
    if (draw := rng.random()) < grey:
        weights = per_band(rng, bands, 0.5, 1.5).view(1, -1)
        weights[:, 3:] *= rng.uniform(0, 1.5)
        return weights / weights.sum()
    return torch.eye(bands)[: 3 if draw < without_infrared else 4]


def nodata_pattern(rng: np.random.Generator, side: int) -> Tensor:
    """Where a tile is valid: beside a scene's edge, or between the gaps of Landsat 7."""
    if rng.random() < 0.65:
        return half_plane(rng, side)
    axis, period = torch.arange(side), rng.uniform(30, 70)
    return (axis[:, None] + rng.uniform(-0.25, 0.25) * axis) % period > period * rng.uniform(0.05, 0.4)


def rim(rng: np.random.Generator, valid: Tensor) -> Tensor:
    """The pixels beside nodata and the image's edge, which resampling or a drawn frame can darken."""
    outside = F.pad((~valid).float(), (1, 1, 1, 1), value=1)
    return local_maximum(outside, int(rng.choice([3, 5, 7])))[1:-1, 1:-1] > 0
