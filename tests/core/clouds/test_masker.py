import pytest
import torch

from clearscene.core.clouds import markov
from clearscene.core.clouds.masker import cloud_logits, cloud_probabilities
from clearscene.core.clouds.network import CloudNet
from clearscene.core.clouds.radiometry import Radiometry
from clearscene.core.clouds.unet import STRIDE
from clearscene.core.filters import pad_to_multiple
from clearscene.core.learning.model_file import load_model
from clearscene.core.tiling import STRIP_ROWS
from helpers import read


@pytest.mark.parametrize("rows", [7, STRIP_ROWS + 1, 2 * STRIP_ROWS + 7])
@torch.no_grad()
def test_strips_give_what_the_network_and_the_field_give_on_the_whole_tile(samples, rows):
    bands = torch.from_numpy(read(samples["cloudy_before"])[[2, 1, 0, 3], :rows, :301].astype("f4"))
    network, radiometry = load_model(CloudNet), Radiometry.of(bands.flatten(1))
    valid = torch.ones(rows, 301, dtype=torch.bool)
    valid[STRIP_ROWS - 8 : STRIP_ROWS + 3, 40:90] = False
    features = pad_to_multiple(radiometry.features(bands, valid), STRIDE)
    logits = network(features[None], radiometry.traits()[None])[0, :, :rows, :301]
    expected = markov.refine(logits, radiometry.brightness(bands), valid, 0.3, markov.AFTER_UNETS)
    scene = bands, valid, radiometry
    assert (cloud_probabilities(cloud_logits(network, *scene), *scene, 0.3) - expected).abs().max() < 1e-3
