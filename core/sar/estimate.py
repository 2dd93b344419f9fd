"""The number of looks and the correlation of speckle, measured on the scene itself."""

from dataclasses import dataclass

import numpy as np

from ..sar_units import blocks_of

BLOCK = 16
MAX_LOOKS, MAX_CORRELATION = 500.0, 0.78


@dataclass(frozen=True)
class Speckle:
    looks: float
    correlation: float  # of the intensity of neighbouring pixels


def estimate_speckle(patches: list[tuple[np.ndarray, np.ndarray]], looks: float = 0) -> Speckle | None:
    """From patches of intensity and validity; None if they hold too little. `looks` is used if known.

    The squared contrast ((a - b) / (a + b))² of two pixels averages 1 / (2 looks + 1) once they are far enough apart
    to be independent. It is bounded, so reflectors and zeros hardly move it.
    """
    blocks = np.concatenate([blocks_of(values, valid, BLOCK) for values, valid in patches]).clip(0)
    blocks = blocks[(blocks > 0).mean((1, 2)) > 0.9]
    if not len(blocks):
        return None
    blocks = blocks[:: len(blocks) // 2000 + 1]
    # Blocks are judged by one half and measured on the other, or the choice would favour lucky speckle.
    halves = np.concatenate([blocks[:, : BLOCK // 2], blocks[:, BLOCK // 2 :]])
    roughness = np.roll(_contrast(halves, 5) + _contrast(halves, 3), len(blocks))
    flat = halves[roughness <= np.quantile(roughness, max(0.15, min(1, 24 / len(halves))))]
    near, apart, far = (float(_contrast(flat, lag).mean()) for lag in (1, 3, 6))
    texture = max(0, far - apart) / 3  # texture grows with distance, speckle does not
    if near < 0.47 * apart:  # but speckle as coarse as a GRD's is not yet independent three pixels apart
        apart, texture = float(_contrast(flat, 4).mean()), 0
    independent = max(apart - 3 * texture, 0.7 * apart, 1e-6)
    # Fine texture passes for correlation. Known looks say what contrast independent neighbours have, and so cap it.
    kept = max((near - texture) / independent, near * (2 * looks + 1) if looks else 0)
    looks = looks or float(np.clip((1 / independent - 1) / 2, 1, MAX_LOOKS))
    correlations = np.linspace(MAX_CORRELATION, 0, 27)
    expected = _expected_contrast(min(looks, 50), correlations)
    return Speckle(looks, float(np.interp(kept, expected / expected[-1], correlations)))


def _contrast(blocks: np.ndarray, lag: int) -> np.ndarray:
    pairs = ((blocks[:, lag:], blocks[:, :-lag]), (blocks[:, :, lag:], blocks[:, :, :-lag]))
    return np.mean([np.square((a - b) / (a + b + 1e-30)).mean((1, 2)) for a, b in pairs], 0)


def _expected_contrast(looks: float, correlations: np.ndarray) -> np.ndarray:
    """From the distribution of the ratio of two correlated gamma variables."""
    squared = ((np.arange(400) + 0.5) / 400) ** 2
    rho = correlations[:, None]
    density = (1 - squared) ** (looks - 1) / (1 - rho + rho * squared) ** (looks + 0.5)
    return (density * squared).sum(1) / density.sum(1)
