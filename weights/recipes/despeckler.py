"""The shipped despeckler: UC Merced's training images under simulated speckle."""

import torch

from ...core.learning.loop import Schedule
from ...core.sar.lesson import DespeckleLesson
from ...core.sar.network import TWO_SCALES, Despeckler
from .common import DATA, cook, picture

if __name__ == "__main__":
    torch.manual_seed(0)
    images = [picture(path)[0] for path in sorted((DATA / "sar/ucmerced/train").glob("*.png"))]
    held_out = images[23::24]  # the last image of each of the 21 classes
    training = [image for index, image in enumerate(images) if index % 24 != 23]
    network = Despeckler(**TWO_SCALES)
    description = {"data": "UC Merced Land Use (Yang and Newsam 2010) with simulated speckle", "score": "PSNR, dB"}
    cook(DespeckleLesson(network, training, held_out), network, Schedule(95, 4e-3), 128, description)
