"""The shipped enhancer: the GAN with all four losses, on pairs made from the photos fit for training."""

import numpy as np
import torch

from ...core.learning.loop import Schedule
from ...core.photos.lesson import EnhancerLesson, Pair
from ...core.photos.losses import load_vgg
from ...core.photos.network import Generator
from .common import DATA, cook, picture
from .photo_pairs import make_pair

HELD_OUT_FLIGHTS = ("freetown", "ladi")


def lesson(generator: Generator) -> EnhancerLesson:
    paths = sorted(DATA.glob("photo/*/train/*.[jJ][pP][gG]"))
    tiles = [picture(path) for path in paths if "ucmerced" in path.parts]
    flights = {path: picture(path) for path in paths if "ucmerced" not in path.parts}
    held_out = tiles[::15] + 5 * [photo for path, photo in flights.items() if path.parts[-3] in HELD_OUT_FLIGHTS]
    groups = (
        [tile for index, tile in enumerate(tiles) if index % 15],
        [photo for path, photo in flights.items() if path.parts[-3] not in HELD_OUT_FLIGHTS],
    )

    def draw(rng: np.random.Generator) -> Pair:
        group = groups[int(rng.random() < 0.5)]
        return make_pair(rng, group[rng.integers(len(group))])

    rng = np.random.default_rng(0)
    return EnhancerLesson(generator, draw, [make_pair(rng, photo) for photo in 2 * held_out], load_vgg("vgg16"))


@torch.no_grad()
def commit(generator: Generator, sharpen: float = 1.4, contrast: float = 1.2) -> None:
    """A trained network hedges where it is unsure of a shadow. Scaling its last layers makes it commit."""
    for tensor in generator.lift[-1].parameters():
        tensor.mul_(sharpen)
    for tensor in generator.numbers[-1].parameters():
        tensor[7] *= contrast


if __name__ == "__main__":
    torch.manual_seed(0)
    network = Generator()
    description = {"data": "Pairs made from open aerial photos; content loss from VGG16", "score": "PSNR, dB"}
    cook(lesson(network), network, Schedule(90, 2e-3), 32, description, commit)
