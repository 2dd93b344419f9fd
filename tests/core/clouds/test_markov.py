from unittest.mock import patch

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import convolve
from scipy.special import softmax
from scipy.stats import cauchy

from clearscene.core.clouds import markov


def distance_from_cauchy(seed, least_variance):
    # One cell, repeated, so that every window holds the same pixels.
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(markov.CELL**2) % 3).reshape(markov.CELL, -1)
    brightness = rng.normal(np.array([1.5, 2.5, 0.5])[labels], 0.7)
    clear, cloud, shadow = (
        (brightness - own.mean()) / np.sqrt(own.var() + least_variance)
        for own in (brightness[labels == label] for label in range(3))
    )
    expected = [
        cauchy.logpdf(cloud.clip(max=0)) - cauchy.logpdf(clear.clip(min=0)),
        cauchy.logpdf(shadow.clip(min=0)) - cauchy.logpdf(clear.clip(max=0)),
    ]
    shares = np.stack([labels == label for label in range(3)])
    repeated = (torch.tensor(np.tile(a, (6, 6))).float() for a in (shares, brightness))
    found = markov._likelihood_ratios(*repeated, least_variance)
    return np.abs(torch.stack(found).numpy() - np.tile(expected, (6, 6))).max()


@given(st.integers(0, 1000), st.floats(0.1, 0.5))
def test_likelihoods_are_one_sided_cauchy_densities_around_each_class(seed, least_variance):
    assert distance_from_cauchy(seed, least_variance) < 0.05


@given(st.integers(0, 1000), st.sampled_from([markov.AFTER_UNETS, markov.AFTER_OUTLINES]))
def test_but_for_the_least_share_the_shipped_likelihoods_are_exact(seed, say):
    with patch.object(markov, "LEAST_SHARE", 0):
        assert distance_from_cauchy(seed, say.least_variance) < 1e-3


@given(st.integers(0, 1000), st.floats(0, 3))
def test_without_the_image_the_field_is_the_papers_potts_prior(seed, beta):
    rng = np.random.default_rng(seed)
    logits, valid = rng.normal(size=(3, 9, 11)), rng.random((9, 11)) > 0.1
    around = np.array([[[1, 1, 1], [1, 0, 1], [1, 1, 1]]])
    expected = softmax(logits, 0) * valid
    for _ in range(markov.ITERATIONS):
        disagreeing = convolve(expected.sum(0) - expected, around, mode="nearest")
        expected = softmax(markov.PRIOR_WEIGHT * logits - beta * disagreeing, 0) * valid
    planes = map(torch.tensor, (logits, rng.random((9, 11)), valid))
    assert np.abs(markov.refine(*planes, beta, markov.ImageSay(0, 0, 1)).numpy() - expected).max() < 1e-6
