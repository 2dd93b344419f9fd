"""Check that the four methods and the three trainers agree between CPU and GPU, and time them. Needs no GDAL."""

import sys
import time
from collections.abc import Callable

import numpy as np
import torch

from ..core.change import fuzzy
from ..core.change.chain import Chain
from ..core.clouds.examples import Examples, LabelledScene
from ..core.clouds.lesson import CloudLesson
from ..core.clouds.masker import cloud_logits, cloud_probabilities, refined_probabilities
from ..core.clouds.network import CloudNet
from ..core.clouds.outlines import OutlinePrior
from ..core.clouds.radiometry import Radiometry
from ..core.clouds.weather import add_clouds, cumulus
from ..core.defaults import BETA, VARIANTS
from ..core.device import CPU, choose_device
from ..core.errors import UserError
from ..core.learning.loop import Lesson, Schedule, train
from ..core.learning.model_file import inference_model, load_model
from ..core.photos.correction import Strengths
from ..core.photos.lesson import EnhancerLesson, random_crops
from ..core.photos.losses import VggFeatures
from ..core.photos.network import Generator
from ..core.photos.plan import Plan
from ..core.samples.land import Land
from ..core.sar.band import Band, network_filter
from ..core.sar.lesson import DespeckleLesson
from ..core.sar.network import Despeckler
from ..core.tiling import Window

TOLERANCE = 0.03  # mean difference over the mean result; bfloat16 alone gives up to about 0.01
Case = Callable[[torch.device], np.ndarray]


def methods(side: int) -> dict[str, Case]:
    rng, lands = np.random.default_rng(0), [Land.generate(side, 0, later) for later in (False, True)]
    decibels, dates = lands[0].backscatter(rng).astype(np.float32), [land.reflectance(rng) for land in lands]
    valid = np.ones((side, side), bool)
    valid[:9, :40] = False
    cloudy, labels = add_clouds(rng, dates[0], torch.zeros(side, side, dtype=torch.uint8), cumulus(rng, side))
    radiometry = Radiometry.of(cloudy.flatten(1))
    photo = lands[0].photo((side, side), 0).transpose(2, 0, 1)

    def despeckle(device: torch.device) -> np.ndarray:
        band = Band.measure([(decibels, valid)], "db", 0, -1)
        return band.despeckle(decibels, valid, network_filter(inference_model(Despeckler, None, device)))[1][valid]

    def clouds(device: torch.device) -> np.ndarray:
        network, mask = inference_model(CloudNet, None, device), torch.from_numpy(valid).to(device)
        scene = cloudy.to(device), mask, radiometry
        return cloud_probabilities(cloud_logits(network, *scene), *scene, BETA.default).cpu().numpy()

    def refine(device: torch.device) -> np.ndarray:
        given, bands, mask = (tensor.to(device) for tensor in (labels, cloudy, torch.from_numpy(valid)))
        prior = inference_model(OutlinePrior, None, device)
        return refined_probabilities(prior, given, bands, mask, radiometry, BETA.default).cpu().numpy()

    def change(variant: str) -> Case:
        def run(device: torch.device) -> np.ndarray:
            mask = torch.from_numpy(valid).to(device)
            chain = Chain([date.to(device) for date in dates], mask, fuzzy.Settings(variant, 10, 2, 0.5, 3))
            return chain.evidence(*chain.sample, mask).magnitude.cpu().numpy()

        return run

    def enhance(device: torch.device) -> np.ndarray:
        plan = Plan(inference_model(Generator, None, device), photo[:, ::2, ::2] / np.float32(255), 2, Strengths())
        return plan.enhance(photo, Window(0, 0, side, side), 255).astype(float)

    cases: dict[str, Case] = {"despeckle": despeckle, "clouds": clouds, "refine": refine, "enhance": enhance}
    return cases | {f"change {v}": change(v) for v in VARIANTS}


def trainers(steps: int) -> dict[str, Case]:
    land = Land.generate(256, 0)
    image = land.reflectance(np.random.default_rng(0))
    rng = np.random.default_rng(1)
    cloudy, labels = add_clouds(rng, image, torch.zeros(256, 256, dtype=torch.uint8), cumulus(rng, 256))
    scene = LabelledScene(cloudy, labels, Radiometry.of(cloudy.flatten(1)))
    pairs = [(image[:3] * 2 + 0.2, image[:3] * 3)]

    def case(make: Callable[[], Lesson]) -> Case:
        def run(device: torch.device) -> np.ndarray:
            torch.manual_seed(0)
            history = train(make(), Schedule(1, 1e-4, steps), device)
            return np.array([history.rows[-1]["score"], np.mean([row["loss"] for row in history.rows[1:]])])

        return run

    return {
        "train despeckler": case(lambda: DespeckleLesson(load_model(Despeckler), [image[0]], [image[1]])),
        "train clouds": case(lambda: CloudLesson(load_model(CloudNet), Examples([scene]), [scene])),
        "train enhancer": case(
            lambda: EnhancerLesson(load_model(Generator), random_crops(pairs), pairs, VggFeatures("vgg16"))
        ),
    }


def compare(cases: dict[str, Case], device: torch.device) -> bool:
    agree = True
    for name, case in cases.items():
        results, seconds = [], []
        for where in (CPU, device, CPU, device):  # the first two warm up
            start = time.perf_counter()
            results.append(case(where))
            seconds.append(time.perf_counter() - start)
        difference = np.abs(results[2] - results[3]).mean() / np.abs(results[2]).mean()
        agree &= bool(difference < TOLERANCE)
        print(f"{name:18} difference {difference:.4f}   CPU {seconds[2]:.2f} s   {device.type} {seconds[3]:.2f} s")
    return agree


if __name__ == "__main__":
    try:
        gpu = choose_device("gpu")
    except UserError as error:
        sys.exit(str(error))
    sys.exit(0 if compare(methods(1024) | trainers(20), gpu) else "The GPU and the CPU disagree.")
