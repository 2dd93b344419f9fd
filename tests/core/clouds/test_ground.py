import numpy as np
import pytest
import torch

from clearscene.core.clouds.ground import snow_or_sand
from clearscene.core.clouds.network import CLOUD, UNLABELLED
from clearscene.core.learning.patches import noise


@pytest.mark.parametrize("seed", range(6))
def test_snow_barely_shows_through_thick_cloud_and_hides_the_faintest(seed):
    rng, labels = np.random.default_rng(seed), torch.zeros(128, 128, dtype=torch.uint8)
    image = 0.1 + 0.01 * noise(rng, 3 + seed % 2, 128, 128)
    labels[:20], image[:, :20] = CLOUD, 0.9
    labels[100:], image[:, 100:] = CLOUD, 0.1
    snowy, relabelled = snow_or_sand(rng, image, labels)
    added = snowy - image
    assert added.min() >= 0 and added.max() > 0.03
    assert added[:, :20].max() < 0.04
    assert (relabelled[:100] == labels[:100]).all()
    assert (relabelled[100:][added[2, 100:] > 0.02] == UNLABELLED).all()
