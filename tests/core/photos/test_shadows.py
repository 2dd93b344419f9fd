import numpy as np
import pytest
import torch
from scipy import ndimage

from clearscene.core.photos.pixel import Tone, corrected
from clearscene.core.photos.shadows import lift_fit


def lifted(grey, rough, strength=1.0):
    grey, rough = (torch.from_numpy(plane).float()[None, None] for plane in (grey, rough))
    neutral = Tone(airlight=(1, 1, 1), gains=(1, 1, 1), saturation=0, peak=1, toe=1e-6)
    return corrected((grey,) * 3, (1, 0, 0, *lift_fit(grey, rough, strength)), neutral)[0][0, 0].numpy()


@pytest.mark.parametrize("seed", range(6))
def test_a_soft_shadow_gets_no_pale_rim_though_its_mask_is_too_wide(seed):
    rng = np.random.default_rng(seed)
    distance, level = np.hypot(*np.indices((90, 90)) - 45), rng.uniform(0.2, 0.5)
    radius = rng.uniform(6, 15)
    grey = level * (1 - 0.7 * ndimage.gaussian_filter(1.0 * (distance < radius), rng.uniform(1, 3)))
    result = lifted(grey, 2.0 * (distance < radius + 3), rng.uniform(1, 2))
    assert result[45, 45] > 0.7 * level
    assert result.max() < 1.07 * level


def test_a_roof_brighter_than_the_ground_is_not_lifted_when_taken_for_shadow():
    roof = np.pad(np.ones((20, 20)), 30)
    grey = 0.3 + 0.15 * roof
    assert lifted(grey, 2 * roof) == pytest.approx(grey, abs=0.01)


def test_texture_in_a_lifted_shadow_is_kept():
    shade = np.pad(np.ones((40, 40)), 30)
    grey = (0.4 - 0.28 * shade) * (1 + 0.1 * np.random.default_rng(0).standard_normal(shade.shape))
    assert lifted(grey, 2 * shade)[40:60, 40:60].std() > 1.5 * grey[40:60, 40:60].std()


def test_deep_shade_that_the_generator_missed_is_lifted_a_little():
    shade = np.pad(np.ones((12, 12)), 30)
    result = lifted(0.35 - 0.32 * shade, 0 * shade)
    assert 0.055 < result[36, 36] < 0.12
    assert result[:28] == pytest.approx(0.35, abs=0.005)
