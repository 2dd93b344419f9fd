"""What the cloud networks learn from: tiles of labelled scenes, flipped, zoomed, noised and re-recorded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..filters import gaussian_blur, local_maximum
from ..learning.patches import log_uniform, noise, per_band, random_turn, random_window, resize, stacked
from . import weather
from .network import CLOUD, SHADOW, UNLABELLED
from .radiometry import Radiometry
from .sensors import Form, fewer_bands, nodata_pattern, random_form, record


@dataclass(frozen=True)
class LabelledScene:
    bands: Tensor  # as the file stores them
    labels: Tensor  # CLEAR, CLOUD, SHADOW or UNLABELLED
    radiometry: Radiometry
    # Gain and offset that give reflectance. Where they are known, other sensors and weather can be simulated.
    calibration: tuple[float, float] | None = None
    shadows_labelled: bool = True
    weight: float = 1.0
    synthetic_clouds: float = 0.15  # the share of tiles that get them


class Examples:
    def __init__(
        self,
        scenes: list[LabelledScene],
        side: int = 256,
        count: int = 6,
        towns: Sequence[Tensor] = (),
        real_clouds: Sequence[Tensor] = (),
    ) -> None:
        self.scenes, self.side, self.count = scenes, side, count
        self.towns = towns  # as four bands of reflectance
        self.real_clouds = real_clouds  # as opacity
        weights = np.array([scene.weight for scene in scenes])
        self.chances = weights / weights.sum()

    def batch(self, rng: np.random.Generator) -> list[Tensor]:
        """Features, kinds of scene, labels, and whether shadows are labelled."""
        return stacked(self._example(rng) for _ in range(self.count))

    def _tile(self, rng: np.random.Generator, scene: LabelledScene) -> tuple[Tensor, Tensor]:
        zoom = 1 if rng.random() < 0.55 else log_uniform(rng, 0.6, 4)
        cut = min(round(self.side / zoom), *scene.labels.shape)
        windows = [random_window(rng, scene.labels.shape, cut) for _ in range(rng.choice([1, 1, 3]))]
        # Where there is a choice, take the tile with the most outlines, or failing that the most labels.
        rows, columns = max(windows, key=lambda w: _interest(scene.labels[w][::4, ::4]))
        image, labels = scene.bands[:, rows, columns].float(), scene.labels[rows, columns]
        if cut != self.side:
            image = resize(image, (self.side, self.side))
            shares = torch.stack([(labels == label).float() for label in (0, CLOUD, SHADOW, UNLABELLED)])
            labels = torch.tensor([0, CLOUD, SHADOW, UNLABELLED], dtype=torch.uint8)[
                resize(shares, (self.side, self.side)).max(0).indices
            ]
        return image, labels

    def _example(self, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        scene = self.scenes[rng.choice(len(self.scenes), p=self.chances)]
        image, labels = self._tile(rng, scene)
        if rng.random() < 0.05:  # the paper's morphological changes: clouds grow or shrink by a pixel
            grow = 1 if rng.random() < 0.5 else -1
            image = grow * local_maximum(grow * image, 3)
            cloud = grow * local_maximum(grow * (labels == CLOUD).float(), 3) > 0
            labels = labels.masked_fill(cloud != (labels == CLOUD), UNLABELLED)
        elif rng.random() < 0.1:
            image = gaussian_blur(image, rng.uniform(0.4, 1))
        if scene.calibration and len(image) >= 3:
            image, labels, radiometry = self._simulate(rng, scene, image, labels)
        else:
            radiometry = scene.radiometry
            image = image * per_band(rng, len(image), 0.96, 1.04) * log_uniform(rng, 0.9, 1.1)
        if rng.random() < 0.25:
            image = image + noise(rng, *image.shape) * radiometry.spread * radiometry.white * rng.uniform(0, 0.08)
        valid = nodata_pattern(rng, self.side) if rng.random() < 0.07 else None
        if valid is not None:
            labels = labels.masked_fill(~valid, UNLABELLED)
        planes = random_turn(rng, torch.cat([radiometry.features(image, valid), labels[None]]))
        features, labels = planes[:-1].half(), planes[-1].byte()  # a third as much to send to a GPU
        return features, torch.tensor(radiometry.kind), labels, torch.tensor(scene.shadows_labelled)

    def _simulate(
        self, rng: np.random.Generator, scene: LabelledScene, image: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor, Radiometry]:
        gain, offset = scene.calibration or (1, 0)
        if scene.bands.dtype == torch.uint8:  # or a stretch would show the steps between levels
            image = image + 0.25 * noise(rng, *image.shape)
        image = image * gain + offset
        around = scene.bands[(slice(None), *random_window(rng, scene.labels.shape, int(rng.integers(300, 1200))))]
        around = around[:, :: len(around[0]) // 56 + 1, :: len(around[0]) // 56 + 1].flatten(1) * gain + offset
        form = random_form(rng, len(image))
        changed, labels = self._other_weather(rng, scene, form, image, labels)
        # Scene statistics vary with how much of a scene a user has cut out.
        if rng.random() < (0.3 if changed is image else 0.75):
            around = changed[:, ::3, ::3].flatten(1)
        image, around, white = record(rng, form, changed, around)
        mix = fewer_bands(rng, form, len(image))
        return torch.einsum("ab,bhw->ahw", mix, image), labels, Radiometry.of(mix @ around, white)

    def _other_weather(
        self, rng: np.random.Generator, scene: LabelledScene, form: Form, image: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor]:
        # On snow or bright desert a dark town or lake would look pasted.
        if image[:3, ::4, ::4].median() < 0.25:
            if rng.random() < 0.25 and not (labels == CLOUD).any():
                image = weather.other_ground(rng, image)
            if self.towns and rng.random() < 0.15:
                image = weather.add_decoy(rng, image, labels, self.towns[int(rng.integers(len(self.towns)))])
        share, faintest = scene.synthetic_clouds, weather.VISIBLE_OPACITY
        if form == Form.PICTURE:
            share, faintest = min(0.6, 4.5 * share), weather.faintest_in_picture(image)
            if share and rng.random() < 0.8:
                labels = weather.without_fringes(image, labels)
        if rng.random() >= share:
            return image, labels
        if rng.random() < 0.75:
            opacity = weather.veil(rng, self.side, faintest, self.real_clouds)
        else:
            opacity = weather.cumulus(rng, self.side)
        return weather.add_clouds(rng, image, labels, opacity, faintest)


def _interest(labels: Tensor) -> float:
    return float((labels[1:] != labels[:-1]).sum() + 0.1 * (labels != UNLABELLED).sum())
