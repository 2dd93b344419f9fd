"""Real clouds, lifted off dark ground with their labels, so that they can be seen over any other ground."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..filters import box_mean, gaussian_blur, local_maximum
from ..learning.patches import log_uniform, per_band, random_turn, random_window
from .network import CLEAR, CLOUD, SHADOW, UNLABELLED
from .weather import CLOUD_COLOUR, shaded

DARK_GROUND = 0.14  # reflectance in blue


@dataclass(frozen=True)
class Sky:
    albedo: Tensor  # the share of light that the clouds send back
    labels: Tensor


def lifted(blue: Tensor, labels: Tensor) -> Sky | None:
    """The sky of a scene, given its blue reflectance, if it is partly cloudy and the ground is dark and even."""
    cloud, ground = (labels == CLOUD).float(), blue[labels == CLEAR][::7]
    if not 0.1 < cloud.mean() < 0.95 or ground.quantile(0.9) > DARK_GROUND:
        return None
    albedo = ((blue - ground.median()) / (1 - ground.median())).clamp(0, 1)
    return Sky(albedo * box_mean(local_maximum(cloud, 9), 9), labels)


def under(rng: np.random.Generator, sky: Sky, image: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """A tile of reflectance under some part of a sky."""
    window = random_window(rng, sky.labels.shape, len(labels))
    albedo, above = random_turn(rng, torch.stack([sky.albedo[window], sky.labels[window]]))
    # The faintest cloud that showed over its own dark ground is lost over bright or patchy ground.
    faintest = image[2].std().clamp_max(0.04) + 0.15 * (box_mean(image[2], 9) - DARK_GROUND).clamp_min(0)
    darkness = (0.2 + 1.5 * albedo.max()).clamp_max(0.8) * rng.uniform(0.6, 1)
    image = shaded(image, darkness * gaussian_blur((above == SHADOW).float(), rng.uniform(0.8, 2)))
    # Light from the ground still comes through a thick cloud, but scattered.
    scattered = box_mean(box_mean(image, 11), 11) * rng.uniform(0.7, 1)
    ground = torch.lerp(image, scattered, 1 - (-albedo * log_uniform(rng, 2.5, 8)).exp())
    colour = CLOUD_COLOUR[: len(image)] * per_band(rng, len(image), 0.975, 1.025)
    labels = labels.masked_fill((above == SHADOW) & (labels == CLEAR), SHADOW)
    labels = labels.masked_fill((above == CLOUD) & (labels != CLOUD), UNLABELLED)
    return torch.lerp(ground, colour, albedo), labels.masked_fill((above == CLOUD) & (albedo >= faintest), CLOUD)
