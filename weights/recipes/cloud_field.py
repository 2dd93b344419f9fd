"""Fits what follows the cloud networks, on whole real training scenes.

The U-Nets learn from simulated tiles, whose odds of cloud differ from those of real scenes. The offsets that make up
for that are saved in the cloud model. The Markov field's numbers are printed, for `markov.py`. β is not fitted:
it is there to remove specks, which the scores hardly count.
"""

import argparse
import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from ...core.clouds import markov
from ...core.clouds.examples import LabelledScene
from ...core.clouds.masker import cloud_logits, most_likely
from ...core.clouds.network import CLOUD, SHADOW, UNLABELLED, CloudNet
from ...core.clouds.outlines import OutlinePrior
from ...core.clouds.radiometry import Radiometry, unstretched
from ...core.defaults import BETA
from ...core.device import CPU
from ...core.filters import local_maximum
from ...core.learning.layers import for_inference
from ...core.learning.model_file import SHIPPED, inference_model, load_model, save_model
from .clouds import DESCRIPTION, split
from .outlines import spoilt

WORTH = np.array([1, 0.25, 0.25])  # of the three `scores`
TRIALS = 90


@dataclasses.dataclass(frozen=True)
class Case:
    logits: Tensor
    brightness: Tensor
    scene: LabelledScene

    def mask(self, say: markov.ImageSay, offsets: tuple[float, float] = (0, 0)) -> Tensor:
        shift = unstretched(self.scene.radiometry.traits()) * torch.tensor([0, *offsets])
        logits = self.logits + shift[:, None, None]
        valid = self.scene.labels != UNLABELLED
        return most_likely(markov.refine(logits, self.brightness, valid, BETA.default, say))


def also_in_grey(scenes: list[LabelledScene]) -> Iterator[LabelledScene]:
    for scene in scenes:
        yield scene
        grey = scene.bands[:3].float().mean(0, keepdim=True).round()
        yield dataclasses.replace(scene, bands=grey, radiometry=Radiometry.of(grey.flatten(1)[:, ::7]))


def after_unets(scene: LabelledScene, network: CloudNet) -> Case:
    bands = scene.bands.float()
    logits = cloud_logits(network, bands, scene.labels != UNLABELLED, scene.radiometry)
    return Case(logits, scene.radiometry.brightness(bands), scene)


def after_outlines(scene: LabelledScene, prior: OutlinePrior, rng: np.random.Generator) -> Case:
    bands = scene.bands.float()
    logits = prior(scene.radiometry.features(bands)[None], spoilt(rng, scene.labels)[None])[0]
    return Case(logits, scene.radiometry.brightness(bands), scene)


def overlap(found: Tensor, truth: Tensor) -> list[int]:
    return [int((found & truth).count_nonzero()), int((found | truth).count_nonzero())]


def outlines_matched(found: Tensor, truth: Tensor) -> list[int]:
    """Outline pixels that touch the other outline, and all outline pixels."""
    outlines = [mask.byte() & local_maximum((~mask).byte(), 3) for mask in (found, truth)]
    near = [local_maximum(outline, 3) for outline in reversed(outlines)]
    matched = sum(int((outline & other).count_nonzero()) for outline, other in zip(outlines, near, strict=True))
    return [matched, sum(int(outline.count_nonzero()) for outline in outlines)]


def scores(cases: list[Case], mask_of: Callable[[Case], Tensor]) -> np.ndarray:
    """Cloud IoU, shadow IoU and the F1 of the clouds' outlines, over all pixels."""
    counts = np.zeros((3, 2))
    for case in cases:
        found, truth = mask_of(case), case.scene.labels
        clouds = found == CLOUD, truth == CLOUD
        shadows = overlap(found == SHADOW, truth == SHADOW) if case.scene.shadows_labelled else [0, 0]
        counts += [overlap(*clouds), shadows, outlines_matched(*clouds)]
    return counts[:, 0] / counts[:, 1]


def fit(
    cases: list[list[Case]],
    mask_of: Callable[[Case, list[float]], Tensor],
    start: list[float],
    least: list[float],
) -> list[float]:
    """The numbers that score best on the first of `cases`. The second validates them."""

    def measure(numbers: list[float], part: list[Case]) -> np.ndarray:
        return scores(part, lambda case: mask_of(case, numbers))

    best = minimize(
        lambda numbers: -WORTH @ measure(numbers.tolist(), cases[0]),
        start,
        method="COBYQA",
        bounds=[(low, np.inf) for low in least],
        options={"maxfev": TRIALS, "initial_tr_radius": 0.15, "final_tr_radius": 0.02},
    )
    found = best.x.round(2).tolist()
    for numbers in (start, found):
        print(numbers, "training, validation:", *(measure(numbers, part).round(4) for part in cases), flush=True)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--output", type=Path, default=SHIPPED / "clouds.safetensors")
    output = parser.parse_known_args()[0].output  # `make weights` gives every recipe the same flags
    torch.set_grad_enabled(False)
    parts, rng = [list(also_in_grey(scenes)) for scenes in split()], np.random.default_rng(0)
    network = load_model(CloudNet)
    network.offsets.zero_()
    unets, prior = for_inference(network, CPU), inference_model(OutlinePrior, None, CPU)

    print("After the U-Nets: the image's say, and the offsets of cloud and shadow")
    *_, cloud, shadow = fit(
        [[after_unets(scene, unets) for scene in part] for part in parts],
        lambda case, n: case.mask(markov.ImageSay(*n[:3]), (n[3], n[4])),
        [*markov.AFTER_UNETS, 0, 0],
        [0, 0, 0.02, -np.inf, -np.inf],
    )
    network.offsets[CLOUD], network.offsets[SHADOW] = cloud, shadow
    save_model(network, output, DESCRIPTION)

    print("After the outline prior: the image's say")
    fit(
        [[after_outlines(scene, prior, rng) for scene in part] for part in parts],
        lambda case, n: case.mask(markov.ImageSay(*n)),
        list(markov.AFTER_OUTLINES),
        [0, 0, 0.02],
    )
