import numpy as np
import pytest
import torch

from clearscene.core.clouds.network import CLEAR, CLOUD, SHADOW, UNLABELLED
from clearscene.core.clouds.skies import lifted, under

SIDE = 64


def scene(ground, cloud):
    """Blue reflectance and labels: a square cloud, and its shadow in a corner."""
    blue, labels = torch.full((SIDE, SIDE), ground), torch.full((SIDE, SIDE), CLEAR, dtype=torch.uint8)
    blue[20:48, 20:48], labels[20:48, 20:48] = cloud, CLOUD
    labels[:12, :12] = SHADOW
    return blue, labels


def flat(reflectance):
    return torch.full((3, SIDE, SIDE), reflectance), torch.full((SIDE, SIDE), CLEAR, dtype=torch.uint8)


@pytest.mark.parametrize("seed", range(5))
def test_a_cloud_put_back_over_its_own_ground_is_as_bright_as_it_was(seed):
    image, labels = under(np.random.default_rng(seed), lifted(*scene(0.1, 0.6)), *flat(0.1))
    assert (labels == CLOUD).sum() == 28 * 28
    assert image[2][labels == CLOUD].numpy() == pytest.approx(0.6, abs=0.04)
    assert image[2][labels == CLEAR].median() == pytest.approx(0.1)
    assert image[0][labels == SHADOW].mean() < 0.08


def test_a_faint_cloud_counts_over_dark_ground_but_not_over_snow():
    sky, rng = lifted(*scene(0.1, 0.13)), np.random.default_rng(0)
    over_forest, over_snow = (under(rng, sky, *flat(ground))[1] for ground in (0.1, 0.8))
    assert (over_forest == CLOUD).sum() == (over_snow == UNLABELLED).sum() == 28 * 28


def test_no_sky_is_lifted_off_bright_ground():
    assert lifted(*scene(0.3, 0.6)) is None
