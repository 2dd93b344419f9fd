import numpy as np
import pytest
import torch

from clearscene.core.clouds.examples import LabelledScene
from clearscene.core.clouds.markov import ImageSay
from clearscene.core.clouds.network import CLOUD, SHADOW
from clearscene.core.clouds.radiometry import Radiometry
from clearscene.weights.recipes.cloud_field import Case, fit, scores


def case_of(labels, logits=None):
    return Case(logits, torch.zeros(labels.shape), LabelledScene(None, labels, Radiometry.of(torch.full((1, 9), 0.2))))


@pytest.mark.parametrize(("shift", "outlines"), [(1, 1), (2, 0)])
def test_scores_of_a_shifted_mask(shift, outlines):
    truth = torch.zeros(8, 40, dtype=torch.uint8)
    truth[:, 5:15], truth[:, 25:30] = CLOUD, SHADOW
    found = scores([case_of(truth)], lambda _: truth.roll(shift, 1))
    assert found == pytest.approx([(10 - shift) / (10 + shift), (5 - shift) / (5 + shift), outlines])


def test_the_fit_undoes_a_known_offset():
    rows, columns = torch.meshgrid(*[torch.linspace(0, 12, 200)] * 2, indexing="ij")
    hills = 3 * rows.sin() * columns.sin()
    truth = (CLOUD * (hills > 1) + SHADOW * (hills < -1)).byte()
    cases = [case_of(truth, torch.stack([0 * hills, hills - 1 - 0.4, -hills - 1 + 0.3]))]
    found = fit([cases], lambda case, offsets: case.mask(ImageSay(0, 0, 1), offsets), [0, 0], [-np.inf] * 2)
    assert found == pytest.approx([0.4, -0.3], abs=0.05)
