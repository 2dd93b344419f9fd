import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import cauchy

from clearscene.core.clouds import markov


@given(st.integers(0, 1000))
def test_likelihoods_are_one_sided_cauchy_densities_around_each_class(seed):
    # One cell, repeated, so that every window holds the same pixels.
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(markov.CELL**2) % 3).reshape(markov.CELL, -1)
    brightness = rng.normal(np.array([1.5, 2.5, 0.5])[labels], 0.7)
    clear, cloud, shadow = (
        (brightness - own.mean()) / np.sqrt(own.var() + markov.LEAST_VARIANCE)
        for own in (brightness[labels == label] for label in range(3))
    )
    expected = [
        cauchy.logpdf(cloud.clip(max=0)) - cauchy.logpdf(clear.clip(min=0)),
        cauchy.logpdf(shadow.clip(min=0)) - cauchy.logpdf(clear.clip(max=0)),
    ]
    shares = np.stack([labels == label for label in range(3)])
    found = markov._likelihood_ratios(*(torch.tensor(np.tile(a, (6, 6))).float() for a in (shares, brightness)))
    assert np.abs(found.numpy() - np.tile(expected, (6, 6))).max() < 0.05
