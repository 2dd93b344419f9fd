"""What the cloud networks learn from: tiles of labelled scenes, flipped, zoomed, noised and re-recorded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..filters import gaussian_blur, local_maximum
from ..learning.patches import log_uniform, noise, per_band, random_turn, random_window, resize, stacked
from . import ground, skies, weather
from .network import CLEAR, CLOUD, SHADOW, UNLABELLED
from .radiometry import EIGHT_BIT, Radiometry
from .sensors import Form, fewer_bands, nodata_pattern, random_form, record, rim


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

    def reflectance(self, values: Tensor) -> Tensor:
        gain, offset = self.calibration or (1, 0)
        return values * gain + offset


class Examples:
    def __init__(
        self,
        scenes: list[LabelledScene],
        side: int = 256,
        count: int = 6,
        towns: Sequence[Tensor] = (),
        real_skies: Sequence[skies.Sky] = (),
    ) -> None:
        self.scenes, self.side, self.count = scenes, side, count
        self.towns = towns  # as four bands of reflectance
        self.real_skies = real_skies
        weights = np.array([scene.weight for scene in scenes])
        self.chances = weights / weights.sum()

    def batch(self, rng: np.random.Generator) -> list[Tensor]:
        """Features, the scenes' traits, labels, and whether shadows are labelled."""
        return stacked(self._example(rng) for _ in range(self.count))

    def _scene(self, rng: np.random.Generator) -> LabelledScene:
        return self.scenes[rng.choice(len(self.scenes), p=self.chances)]

    def _tile(self, rng: np.random.Generator, scene: LabelledScene) -> tuple[Tensor, Tensor]:
        zoom = 1 if rng.random() < 0.62 else log_uniform(rng, 0.6, 4)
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
        scene = self._scene(rng)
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
            gains = per_band(rng, len(image), 0.96, 1.04) * log_uniform(rng, 0.9, 1.1)
            image, radiometry = image * gains, scene.radiometry.times(gains)
        if rng.random() < 0.25:
            image = image + noise(rng, *image.shape) * radiometry.spread * radiometry.white * rng.uniform(0, 0.08)
        valid = None
        if rng.random() < 0.07:
            valid = nodata_pattern(rng, self.side)
            labels = labels.masked_fill(~valid, UNLABELLED)
        if rng.random() < 0.1:
            darkened = rim(rng, torch.ones_like(labels, dtype=torch.bool) if valid is None else valid)
            image = torch.where(darkened, image * rng.uniform(0, 0.6), image)
            labels = labels.masked_fill(darkened, UNLABELLED)
        planes = random_turn(rng, torch.cat([radiometry.features(image, valid), labels[None]]))
        features, labels = planes[:-1].half(), planes[-1].byte()  # a third as much to send to a GPU
        return features, radiometry.traits(), labels, torch.tensor(scene.shadows_labelled)

    def _simulate(
        self, rng: np.random.Generator, scene: LabelledScene, image: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor, Radiometry]:
        form, in_bytes = random_form(rng, len(image)), scene.bands.dtype == torch.uint8
        around, white = _sample(rng, scene), EIGHT_BIT
        # Some tiles stay as stored, because rounding them a second time blurs the faintest rims.
        if not (form == Form.BYTE_COUNTS and in_bytes and rng.random() < 0.55):
            if in_bytes:  # or a stretch would show the steps between levels
                image = image + 0.25 * noise(rng, *image.shape)
            real = scene.reflectance(image)
            image, labels = self._other_weather(rng, scene, form, *self._other_ground(rng, real, labels))
            around = self._cut_out(rng, image, scene.reflectance(around), 0.3 if image is real else 0.75)
            image, around, white = record(rng, form, image, around)
        mix = fewer_bands(rng, form, len(image))
        image = torch.einsum("ab,bhw->ahw", mix, image)
        return image.round() if white == EIGHT_BIT else image, labels, Radiometry.of(mix @ around, white)

    def _cut_out(self, rng: np.random.Generator, tile: Tensor, around: Tensor, tile_alone: float) -> Tensor:
        """A sample of what a user has cut out: the tile, its scene, or a frame with other landscapes in it too."""
        if rng.random() < tile_alone:
            return tile[:, ::3, ::3].flatten(1)
        if rng.random() < 0.2 and len((far := self._scene(rng)).bands) >= len(tile):
            both = torch.cat([around, far.reflectance(_sample(rng, far))[: len(tile)]], 1)
            return both[:, rng.permutation(both.shape[1])]
        return around

    def _other_ground(self, rng: np.random.Generator, image: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        # On snow or bright desert a dark town or lake would look pasted.
        if image[:3, ::4, ::4].median() >= 0.25:
            return image, labels
        if rng.random() < 0.25 and not (labels == CLOUD).any():
            image = ground.recoloured(rng, image)
        if self.towns and rng.random() < 0.15:
            image = ground.add_decoy(rng, image, labels, self.towns[int(rng.integers(len(self.towns)))])
        # On even ground, snow would have no pattern to follow, and would look like cloud.
        if rng.random() < 0.25 and (labels == CLEAR).float().mean() > 0.6 and image[0].std() > 0.005:
            return ground.snow_or_sand(rng, image, labels)
        return image, labels

    def _other_weather(
        self, rng: np.random.Generator, scene: LabelledScene, form: Form, image: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor]:
        share, faintest = scene.synthetic_clouds, weather.VISIBLE_OPACITY
        if self.real_skies and share and (labels == CLEAR).float().mean() > 0.6 and rng.random() < 0.35:
            sky = self.real_skies[int(rng.integers(len(self.real_skies)))]
            (image, labels), share = skies.under(rng, sky, image, labels), share / 2
        if form == Form.PICTURE:
            share, faintest = min(0.6, 4.5 * share), weather.faintest_in_picture(image, labels)
            if share and rng.random() < 0.8:
                labels = weather.without_fringes(image, labels)
        if rng.random() >= share:
            return image, labels
        if rng.random() < (0.75 if form == Form.PICTURE else 0.4):
            opacity = weather.veil(rng, self.side, faintest, [sky.albedo for sky in self.real_skies])
        else:
            opacity = weather.cumulus(rng, self.side)
        return weather.add_clouds(rng, image, labels, opacity, faintest)


def _sample(rng: np.random.Generator, scene: LabelledScene) -> Tensor:
    """A few thousand pixels from some part of a scene."""
    part = scene.bands[(slice(None), *random_window(rng, scene.labels.shape, int(rng.integers(300, 1200))))]
    step = len(part[0]) // 56 + 1
    return part[:, ::step, ::step].flatten(1).float()


def _interest(labels: Tensor) -> float:
    return float((labels[1:] != labels[:-1]).sum() + 0.1 * (labels != UNLABELLED).sum())
