import numpy as np
import pytest
import torch

from clearscene.core.clouds.network import CLOUD, UNLABELLED
from clearscene.core.clouds.weather import SHADOW_REACH, add_clouds


@pytest.mark.parametrize(("ground", "opacity", "label"), [(0.1, 0.2, CLOUD), (0.7, 0.2, UNLABELLED), (0.7, 0.6, CLOUD)])
def test_a_simulated_veil_is_cloud_only_where_it_can_be_seen(ground, opacity, label):
    image, clear = torch.full((3, 32, 32), ground), torch.zeros(32, 32, dtype=torch.uint8)
    _, labels = add_clouds(np.random.default_rng(0), image, clear, torch.full((32 + SHADOW_REACH,) * 2, opacity))
    assert labels.unique().tolist() == [label]
