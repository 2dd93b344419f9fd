"""The shipped cloud model: the training scenes of the cloud data, and aerial tiles as cloud-free towns."""

import csv

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tifffile import imread

from ...core.clouds.augment import PATH_RADIANCE
from ...core.clouds.lesson import CloudLesson, LabelledScene
from ...core.clouds.network import CloudNet
from ...core.clouds.radiometry import Radiometry
from ...core.learning.patches import fractal, log_uniform, resize
from .common import DATA, cook, picture

ENCODER = "timm/resnet18.a1_in1k"
CALIBRATION = {"sparcs": (256 * 2e-5, 128 * 2e-5 - 0.1), "cloud38": (2e-5, -0.1)}
WEIGHT = {"sparcs": 1.0, "l8biome": 0.3, "oncloudn": 1.2, "ukis": 1.5, "cloud38": 0.8}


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
        labels = torch.zeros(512, 512, dtype=torch.uint8)
        radiometry = Radiometry.of(bands.flatten(1), 1)
        scenes.append(LabelledScene(bands, labels, radiometry, (1, 0), weight=0.12, synthetic_clouds=0.5))
    return scenes


def whiteouts() -> list[LabelledScene]:
    """Made-up ice sheets and flat overcast. Snow has finer relief, and is darker in near infrared than in red."""
    rng, scenes = np.random.default_rng(0), []
    for overcast in (False, True) * 30:
        if overcast:
            relief = fractal(rng, 256, rng.uniform(0.35, 0.55)) * log_uniform(rng, 0.004, 0.06)
        else:
            relief = fractal(rng, 256, rng.uniform(0.65, 1)) * log_uniform(rng, 0.001, 0.01)
        infrared = rng.uniform(1, 1.08) if overcast else rng.uniform(0.88, 0.99)
        spectrum = np.array([0.96, 0.93, 1, 0.96 * infrared]) * rng.uniform(0.7, 1.05)
        bands = torch.tensor(spectrum).float()[:, None, None] * (1 + relief)
        labels, radiometry = (
            torch.full((256, 256), int(overcast), dtype=torch.uint8),
            Radiometry.of(bands.flatten(1), 1),
        )
        scenes.append(LabelledScene(bands, labels, radiometry, (1, 0), weight=0.04, synthetic_clouds=0))
    return scenes


def split() -> tuple[list[LabelledScene], list[LabelledScene]]:
    """Training scenes, and every twelfth of them held out."""
    with (DATA / "cloud/index.csv").open() as file:
        scenes = [labelled(row) for row in csv.DictReader(file) if row["split"] == "train"]
    return [scene for index, scene in enumerate(scenes) if index % 12 != 6], scenes[6::12]


if __name__ == "__main__":
    torch.manual_seed(0)
    training, held_out = split()
    network = CloudNet()
    network.start_from_resnet18(load_file(hf_hub_download(ENCODER, "model.safetensors")))
    description = {"data": "SPARCS, L8 Biome, On Cloud N, ukis-csmask, 38-Cloud, UC Merced", "score": "cloud IoU"}
    clear = towns()
    lesson = CloudLesson(
        network, training + clear + whiteouts(), held_out, side=192, batch=10, towns=[town.bands for town in clear]
    )
    cook(lesson, network, 105, 3e-3, description)
