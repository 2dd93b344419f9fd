"""Clouds and their shadows, simulated on reflectance as (red, green, blue[, near infrared], rows, columns)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..filters import box_mean
from ..learning.patches import fractal, log_uniform, per_band, random_turn, random_window, resize
from .network import CLEAR, CLOUD, SHADOW, UNLABELLED
from .sensors import air_light

SHADOW_REACH = 48  # pixels; a field of opacity is this much larger than the tile
CLOUD_COLOUR = torch.tensor([1, 0.98, 1.01, 1.05])[:, None, None]  # of thick cloud in the training scenes
SHADING = torch.tensor([1, 0.95, 0.87, 1.05])[:, None, None]  # the sky still lights a shadow, most in blue
BRIGHT_GROUND = 0.2  # in blue; over brighter ground a veil must be thicker in proportion to be seen
VISIBLE_OPACITY = 0.11  # about where the people who labelled the training scenes drew their outlines


def cumulus(rng: np.random.Generator, side: int) -> Tensor:
    """Opacity."""
    shape = fractal(rng, side + SHADOW_REACH, rng.uniform(0.4, 0.68), int(rng.choice([2, 3, 4, 6, 10])))
    return 1 - (-(shape - rng.uniform(-0.9, 1.3)).clamp_min(0) * log_uniform(rng, 0.8, 6)).exp()


def veil(rng: np.random.Generator, side: int, faintest: float, real: Sequence[Tensor]) -> Tensor:
    """The opacity of haze or cirrus, perhaps with puffs in it. `real` holds the albedo of real clouds."""
    side += SHADOW_REACH
    shape = fractal(rng, side, rng.uniform(0.35, 0.65), int(rng.choice([2, 2, 3, 4, 6])))
    if rng.random() < 0.4:  # combed out by the wind
        shape = random_turn(rng, resize(shape[None, :, : int(side / rng.uniform(1.5, 4))], (side, side))[0])
    depth = (shape - rng.uniform(-3, 0.4)).clamp_min(0) * faintest * log_uniform(rng, 0.7, 5)
    if real and rng.random() < 0.65:
        source = real[int(rng.integers(len(real)))]
        window = random_window(rng, source.shape, min(*source.shape, int(side / log_uniform(rng, 0.7, 3))))
        texture = random_turn(rng, resize(source[window][None], (side, side))[0])
        depth = depth * rng.uniform(0, 1) + texture * log_uniform(rng, 0.3, 2.2)
    return 1 - (-depth).exp()


def faintest_in_picture(image: Tensor, labels: Tensor) -> float:
    """A display stretch makes a far thinner veil plain to see, if the ground is dark and even."""
    blue = image[2][labels == CLEAR][::7]
    if len(blue) < 2:
        return VISIBLE_OPACITY
    return float((0.006 + 2 * blue.std() + 0.5 * (blue.mean() - 0.1).clamp_min(0)).clamp_max(VISIBLE_OPACITY))


def shaded(image: Tensor, shade: Tensor) -> Tensor:
    air = air_light(image)
    return air + (image - air) * (1 - shade * SHADING[: len(image)])


def add_clouds(
    rng: np.random.Generator, image: Tensor, labels: Tensor, opacity: Tensor, faintest: float = VISIBLE_OPACITY
) -> tuple[Tensor, Tensor]:
    """Paste clouds and their shadows. Over dark ground, opacity above `faintest` is labelled cloud."""
    side, visible = len(labels), faintest * (box_mean(image[2], 9) / BRIGHT_GROUND).clamp_min(1)
    top, left, down, across = rng.integers(0, SHADOW_REACH, 4)
    cover, shade = opacity[top : top + side, left : left + side], opacity[down : down + side, across : across + side]
    if rng.random() < 0.75:
        image = shaded(image, shade * rng.uniform(0.55, 0.85))
        labels = torch.where((labels == CLEAR) & (shade > 0.25), torch.where(shade > 0.45, SHADOW, UNLABELLED), labels)
    # Billows are lit from one side.
    billows = fractal(rng, side, rng.uniform(0.5, 0.75), 4, side // 2)
    relief = torch.gradient(billows, dim=int(rng.integers(2)))[0]
    light = 1 + rng.uniform(0.02, 0.12) * billows + rng.uniform(0, 0.08) * cover * relief / relief.std()
    ground = float(image[:3].mean())  # over snow, a cloud need not be the brighter
    albedo = max(rng.uniform(0.35, 0.85), ground * (1.4 if ground < 0.4 else rng.uniform(1, 1.35)))
    colour = CLOUD_COLOUR[: len(image)] * per_band(rng, len(image), 0.975, 1.025)
    image = image + cover * (albedo * light * colour - image)
    doubtful = (cover > 0.45 * faintest) & (labels != CLOUD)
    return image, torch.where(cover > visible, CLOUD, torch.where(doubtful, UNLABELLED, labels)).to(torch.uint8)


def without_fringes(image: Tensor, labels: Tensor) -> Tensor:
    """Labels without the bright "clear" ground beside clouds, which a display stretch would show to be veiled."""
    clear, blue = labels == CLEAR, box_mean(image[2], 5)
    if not clear.any():
        return labels
    beside_cloud = box_mean(box_mean((labels == CLOUD).float(), 17), 17) > 0.02
    return labels.masked_fill(clear & beside_cloud & (blue > blue[clear][::7].quantile(0.25) + 0.015), UNLABELLED)
