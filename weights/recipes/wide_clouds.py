"""The shipped wide U-Net. It learns by itself: trained to correct the close one, it scores lower on validation."""

import dataclasses

import numpy as np
import torch
from torch import Tensor

from ...core.clouds.examples import Examples, LabelledScene
from ...core.clouds.lesson import CloudLesson
from ...core.clouds.network import REDUCTION, CloudNet, wide_view
from ...core.learning.loop import Schedule
from ...core.learning.model_file import load_model
from .clouds import DESCRIPTION, examples, split, stressing_snow
from .common import cook

SIDE = 512
PLAIN_SHARE = 0.3  # of the batches, which are SPARCS with no other sensor or weather simulated


class WideLesson(CloudLesson):
    def __init__(self, network: CloudNet, simulated: Examples, plain: Examples, held_out: list[LabelledScene]) -> None:
        super().__init__(network.wide, simulated, held_out)
        self.plain, self.blend = plain, CloudLesson(network, simulated, held_out)

    def batch(self, rng: np.random.Generator) -> list[Tensor]:
        source = self.plain if rng.random() < PLAIN_SHARE else self.examples
        features, traits, labels, shadows_labelled = source.batch(rng)
        centres = slice(REDUCTION // 2, None, REDUCTION)
        return [wide_view(features).half(), traits, labels[:, centres, centres], shadows_labelled]

    def score(self, device: torch.device) -> float:
        self.blend.learner.to(device)
        return self.blend.score(device)


if __name__ == "__main__":
    torch.manual_seed(0)
    training, held_out = split()
    sparcs = [stressing_snow(scene) for scene in training if scene.bands.dtype == torch.uint8]
    plain = Examples([dataclasses.replace(scene, calibration=None) for scene in sparcs], SIDE, 8)
    network = load_model(CloudNet)
    lesson = WideLesson(network, examples(training, SIDE), plain, held_out)
    cook(lesson, network, Schedule(90, 1.5e-3, weight_decay=0.1), 64, DESCRIPTION)
