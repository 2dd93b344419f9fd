"""The shipped close U-Net: the training scenes of the cloud data, and aerial tiles as cloud-free towns."""

import csv
import dataclasses

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tifffile import imread

from ...core.clouds.examples import Examples, LabelledScene
from ...core.clouds.ground import water
from ...core.clouds.lesson import CloudLesson
from ...core.clouds.network import CLEAR, CLOUD, CloudNet
from ...core.clouds.radiometry import Radiometry
from ...core.clouds.sensors import PATH_RADIANCE
from ...core.clouds.skies import Sky, lifted
from ...core.learning.loop import Schedule
from ...core.learning.patches import fractal, log_uniform, noise, resize
from .common import DATA, cook, picture

ENCODER = "timm/resnet18.a1_in1k"
CALIBRATION = {"sparcs": (256 * 2e-5, 128 * 2e-5 - 0.1), "cloud38": (2e-5, -0.1)}
WEIGHT = {"sparcs": 1.0, "l8biome": 0.3, "oncloudn": 1.2, "ukis": 1.5, "cloud38": 0.8}
DESCRIPTION = {"data": "SPARCS, L8 Biome, On Cloud N, ukis-csmask, 38-Cloud, UC Merced", "score": "cloud IoU"}


def labelled(row: dict[str, str]) -> LabelledScene:
    path, source = DATA / "cloud" / row["image"], row["source"]
    if path.suffix == ".tif":
        pixels = torch.from_numpy(imread(path).astype("f4"))
        bands = (pixels if len(pixels) == 4 else pixels.permute(2, 0, 1))[[2, 1, 0, 3]]
    else:
        bands = picture(path)
    return LabelledScene(
        bands,
        picture(DATA / "cloud" / row["mask"])[0],
        Radiometry.of(bands.flatten(1)[:, ::7].float()),
        CALIBRATION.get(source, (1e-4, 0)),
        shadows_labelled=source == "sparcs" or float(row["shadow_fraction"]) > 0,
        weight=WEIGHT[source],
        synthetic_clouds=0.4 if float(row["cloud_fraction"]) < 0.02 else 0.1,
    )


def towns() -> list[LabelledScene]:
    """Mosaics of aerial tiles, reduced by 1 to 16, whose bright roofs and sand are not cloud."""
    tiles = [picture(path).float() for path in sorted((DATA / "photo/ucmerced/train").glob("*.jpg"))]
    scenes = []
    for side in (256, 128, 64, 32, 16) * 10:
        count = 512 // side
        chosen = [resize(tiles[i], (side, side)) for i in torch.randint(len(tiles), (count * count,))]
        mosaic = torch.cat([torch.cat(chosen[row::count], 2) for row in range(count)], 1)
        # Reducing averages away the brightest roofs, so contrast is put back.
        red, green, blue = ground = (mosaic / 255) ** (1.8 if side > 32 else 2.5) * (0.25 + 0.4 * torch.rand(1))
        infrared = 1.15 * red + (8 * (green - torch.maximum(red, blue))).clamp(0, 0.35)
        bands = torch.cat([ground, infrared[None]]) + PATH_RADIANCE
        scenes.append(made_up(bands, CLEAR, weight=0.14, synthetic_clouds=0.5))
    return scenes


def seas() -> list[LabelledScene]:
    rng = np.random.default_rng(0)
    return [made_up(water(rng, 320)[:bands], CLEAR, weight=0.05, synthetic_clouds=0.6) for bands in (3, 3, 4) * 35]


def whiteouts() -> list[LabelledScene]:
    """Flat overcast, and half as many ice sheets. Snow is darker in near infrared, and often grainier."""
    rng, scenes = np.random.default_rng(0), []
    for label in (CLOUD, CLOUD, CLEAR) * 100:
        relief = fractal(rng, 256, rng.uniform(0.42, 0.7))
        grain = noise(rng, 256, 256) + rng.uniform(0, 2) * fractal(rng, 256, rng.uniform(0.75, 1.1))
        if label == CLOUD:
            relief = relief * log_uniform(rng, 0.004, 0.05) + grain * rng.uniform(0, 0.0007)
            spectrum = rng.uniform([1, 0.96, 0.98, 1.005], [1, 1.01, 1.06, 1.09])
        else:
            relief = relief * log_uniform(rng, 0.001, 0.025) + grain * log_uniform(rng, 0.0003, 0.006)
            spectrum = rng.uniform([1, 0.92, 1, 0.85], [1, 1, 1.1, 1])
        bands = torch.tensor(spectrum * rng.uniform(0.65, 1)).float()[:, None, None] * (1 + relief)
        scenes.append(made_up(bands, label, weight=0.018, synthetic_clouds=0))
    return scenes


def made_up(reflectance: torch.Tensor, label: int, weight: float, synthetic_clouds: float) -> LabelledScene:
    labels = torch.full(reflectance.shape[1:], label, dtype=torch.uint8)
    radiometry = Radiometry.of(reflectance.flatten(1)[:, ::7], 1)
    return LabelledScene(reflectance, labels, radiometry, (1, 0), weight=weight, synthetic_clouds=synthetic_clouds)


def real_skies(scenes: list[LabelledScene]) -> list[Sky]:
    found = (lifted(scene.reflectance(scene.bands[2]), scene.labels) for scene in scenes if scene.shadows_labelled)
    return [sky for sky in found if sky]


def stressing_snow(scene: LabelledScene) -> LabelledScene:
    """Bright ground is rare in the data, and is where cloud is hardest to tell."""
    bright = (scene.reflectance(scene.bands[2]) > 0.35) & (scene.labels == CLEAR)
    return dataclasses.replace(scene, weight=2 * scene.weight) if bright.float().mean() > 0.02 else scene


def split() -> tuple[list[LabelledScene], list[LabelledScene]]:
    """Training scenes, and every twelfth of them held out."""
    with (DATA / "cloud/index.csv").open() as file:
        scenes = [labelled(row) for row in csv.DictReader(file) if row["split"] == "train"]
    return [scene for index, scene in enumerate(scenes) if index % 12 != 6], scenes[6::12]


def examples(training: list[LabelledScene], side: int = 256) -> Examples:
    clear = towns()
    scenes = [*map(stressing_snow, training), *clear, *seas(), *whiteouts()]
    return Examples(scenes, side, 8, [town.bands for town in clear], real_skies(training))


def copy_close_to_wide(network: CloudNet) -> None:
    """Where `wide_clouds.py` starts from."""
    network.wide.load_state_dict(network.close.state_dict())


if __name__ == "__main__":
    torch.manual_seed(0)
    training, held_out = split()
    network = CloudNet()
    network.close.start_from_resnet18(load_file(hf_hub_download(ENCODER, "model.safetensors")))
    lesson = CloudLesson(network.close, examples(training), held_out)
    cook(lesson, network, Schedule(180, 3e-3), 64, DESCRIPTION, copy_close_to_wide)
