import numpy as np
import pytest
import torch
from scipy import ndimage
from skfuzzy import cmeans

from clearscene.core.change import fuzzy
from clearscene.core.change.bayes import class_given_cluster, mixed
from clearscene.core.defaults import VARIANTS

Q, ALPHA, SIGMA_SQUARED = 2.5, 0.7, 1.5


def literal_step(variant, image, centres, previous):
    """One iteration, pixel by pixel, as the equations are written."""
    smooth = ndimage.median_filter if variant.endswith("s2") else ndimage.uniform_filter
    local, (_, rows, columns) = smooth(image, (1, 3, 3), mode="nearest"), image.shape
    distances, pulls = np.zeros((len(centres), rows, columns)), np.zeros((2, len(centres), rows, columns))
    for k, r, c in np.ndindex(distances.shape):
        own, near = (np.sum((planes[:, r, c] - centres[k]) ** 2) for planes in (image, local))
        distances[k, r, c], pulls[:, k, r, c] = own, (1, 0)
        if variant.startswith("fcm_"):
            distances[k, r, c], pulls[:, k, r, c] = own + ALPHA * near, (1, ALPHA)
        if variant.startswith("kfcm"):
            own, near = np.exp(-own / SIGMA_SQUARED), np.exp(-near / SIGMA_SQUARED)
            distances[k, r, c], pulls[:, k, r, c] = 1 - own + ALPHA * (1 - near), (own, ALPHA * near)
        for i, j in np.ndindex(rows, columns):
            if variant == "flicm" and max(abs(i - r), abs(j - c)) == 1:
                squared = np.sum((image[:, i, j] - centres[k]) ** 2)
                distances[k, r, c] += (1 - previous[k, i, j]) ** Q * squared / (1 + np.hypot(i - r, j - c))
    u = distances ** (-1 / (Q - 1))
    u /= u.sum(0)
    weights = pulls * u**Q
    return u, np.einsum("pkrc,pbrc->kb", weights, np.stack([image, local])) / weights.sum((0, 2, 3))[:, None]


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_matches_its_equations(variant):
    rng = np.random.default_rng(0)
    image, centres = rng.standard_normal((2, 6, 7)), rng.standard_normal((3, 2))
    previous = rng.dirichlet([1, 1, 1], (6, 7)).transpose(2, 0, 1)
    settings, x = fuzzy.Settings(variant, 3, Q, ALPHA, 3), torch.from_numpy(image)
    start = fuzzy.Clustering(settings, torch.from_numpy(centres), SIGMA_SQUARED)
    clustering, u = start.step(x, fuzzy.companion(x, settings), torch.from_numpy(previous))
    expected_u, expected_centres = literal_step(variant, image, centres, previous)
    assert np.allclose(u, expected_u)
    assert np.allclose(clustering.centres, expected_centres)

    expected_u = literal_step("fcm" if variant == "flicm" else variant, image, centres, None)[0]
    for _ in range(fuzzy.FLICM_SWEEPS * (variant == "flicm")):
        expected_u = literal_step(variant, image, centres, expected_u)[0]
    assert np.allclose(start.memberships(x), expected_u)


def test_fcm_converges_to_scikit_fuzzys_answer():
    rng = np.random.default_rng(0)
    image = torch.from_numpy(rng.normal(rng.choice([-3, 0, 4], (1, 50, 50)), 0.8, (2, 50, 50))).float()
    found = fuzzy.fit([image], [torch.ones(50, 50, dtype=torch.bool)], fuzzy.Settings("fcm", 3, 2, 0, 3))
    centres, u, *_ = cmeans(image.flatten(1).numpy(), 3, 2, 1e-7, 300, seed=0)
    ours, theirs = found.centres[:, 0].argsort(), centres[:, 0].argsort()
    assert np.allclose(found.centres[ours], centres[theirs], atol=0.01)
    assert np.allclose(found.memberships(image).flatten(1)[ours], u[theirs], atol=0.01)


def test_posteriors_follow_bayes_rule():
    table = class_given_cluster(torch.tensor([[9.0, 1.0], [30.0, 70.0]]))  # P(cluster | class): .9 .1 and .3 .7
    assert np.allclose(table, [[0.75, 0.125], [0.25, 0.875]])
    assert np.allclose(mixed(table, torch.tensor([0.2, 0.8])[:, None, None]).flatten(), [0.25, 0.75])
