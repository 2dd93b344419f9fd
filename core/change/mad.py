"""Iteratively reweighted multivariate alteration detection (IR-MAD), and the normalisation that it gives."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import special
from torch import Tensor

ITERATIONS = 5
RIDGE = 0.015  # makes repeated or constant bands harmless, and is the least noise that is assumed


@dataclass(frozen=True)
class Alteration:
    mean: Tensor  # of the unchanged pixels, both dates' bands in a row
    projection: Tensor  # to the MAD variates, each of variance 1 where nothing changed
    gain: Tensor  # brings the second date to the first's contrast

    @classmethod
    def fit(cls, before: Tensor, after: Tensor, same_gain: bool = False) -> "Alteration":
        """From pixels as (bands, count). `same_gain` weighs only the plain difference, as suits a log ratio."""
        bands, both = len(before), torch.cat([before, after]).double().numpy()
        weights = np.ones(both.shape[1])
        for _ in range(ITERATIONS):
            mean = both @ weights / weights.sum()
            centred = both - mean[:, None]
            covariance = (centred * weights) @ centred.T / weights.sum()
            projection = _difference_variates(covariance) if same_gain else _canonical_variates(covariance)
            distances = np.square(projection @ centred).sum(0)
            # Rescaled, or the weights would shrink onto ever fewer pixels.
            weights = special.chdtrc(bands, distances * special.chdtri(bands, 0.5) / (np.median(distances) + 1e-12))
        variances = np.diag(covariance) + 1e-6
        gain = np.ones(bands) if same_gain else np.sqrt(variances[:bands] / variances[bands:])
        return cls(*(torch.from_numpy(values).float() for values in (mean, projection, gain)))

    def compare(self, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Both images in one radiometry, and each pixel's distance from no change."""
        mean, projection, gain = (values.to(before.device) for values in (self.mean, self.projection, self.gain))
        both = torch.cat([before, after]).sub_(mean[:, None, None])
        distance = (projection @ both.flatten(1)).square_().sum(0).sqrt_().view(before.shape[1:])
        return both[: len(before)], both[len(before) :].mul_(gain[:, None, None]), distance


def _whitening(covariance: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(covariance)
    return vectors / np.sqrt(values.clip(0) + RIDGE) @ vectors.T


def _canonical_variates(covariance: np.ndarray) -> np.ndarray:
    bands = len(covariance) // 2
    first, second = _whitening(covariance[:bands, :bands]), _whitening(covariance[bands:, bands:])
    left, correlations, right = np.linalg.svd(first @ covariance[:bands, bands:] @ second)
    return np.hstack([left.T @ first, -right @ second]) / np.sqrt(2 * (1 - correlations))[:, None]


def _difference_variates(covariance: np.ndarray) -> np.ndarray:
    difference = np.kron([1, -1], np.eye(len(covariance) // 2))
    return _whitening(difference @ covariance @ difference.T) @ difference
