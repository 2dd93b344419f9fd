import numpy as np
import pytest
import torch

from clearscene.core.clouds.network import CLOUD, UNLABELLED
from clearscene.core.clouds.weather import SHADOW_REACH, VISIBLE_OPACITY, add_clouds, faintest_in_picture
from clearscene.core.learning.patches import noise


@pytest.mark.parametrize(("ground", "opacity", "label"), [(0.1, 0.2, CLOUD), (0.7, 0.2, UNLABELLED), (0.7, 0.6, CLOUD)])
def test_a_simulated_veil_is_cloud_only_where_it_can_be_seen(ground, opacity, label):
    image, clear = torch.full((3, 32, 32), ground), torch.zeros(32, 32, dtype=torch.uint8)
    _, labels = add_clouds(np.random.default_rng(0), image, clear, torch.full((32 + SHADOW_REACH,) * 2, opacity))
    assert labels.unique().tolist() == [label]


def test_a_picture_shows_a_fainter_veil_over_water_than_over_fields_or_snow():
    clear, grain = torch.zeros(64, 64, dtype=torch.uint8), noise(np.random.default_rng(0), 3, 64, 64)
    grounds = (0.08 + 0.001 * grain, 0.1 + 0.015 * grain, 0.7 + 0.001 * grain)
    sea, fields, snow = (faintest_in_picture(ground, clear) for ground in grounds)
    assert sea < 0.01 < fields < snow == pytest.approx(VISIBLE_OPACITY)
