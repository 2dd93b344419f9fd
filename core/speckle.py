"""Simulated speckle, for training, for the noise tool and for the sample scenes."""

import numpy as np
from scipy import fft, optimize


def simulate_speckle(
    shape: tuple[int, int],
    looks: float,
    correlation: tuple[float, float],
    rng: np.random.Generator,
    band_limited: bool = False,
) -> np.ndarray:
    """Gamma-distributed intensity with mean 1 and variance 1 / looks.

    `correlation` is that of neighbouring pixels, down and across. Correlated speckle is a mean of squared
    Gaussian fields, each half a look; a fractional number of looks gives the last field less weight.
    """
    if not any(correlation):
        return rng.standard_gamma(looks, shape, np.float32) / np.float32(looks)
    down, across = (_response(size, lag, band_limited) for size, lag in zip(shape, correlation, strict=True))
    response = (down[:, None] * across[: shape[1] // 2 + 1]).astype(np.float32)
    whole = int(np.ceil(2 * looks)) - 1
    last = optimize.brentq(lambda w: (whole + w) ** 2 / (whole + w * w) - 2 * looks, 0, 1)
    total = np.zeros(shape, np.float32)
    for weight in [1.0] * whole + [last]:
        total += weight * fft.irfft2(fft.rfft2(rng.standard_normal(shape, np.float32)) * response, shape) ** 2
    return total / np.float32(whole + last)


def _response(size: int, correlation: float, band_limited: bool) -> np.ndarray:
    """The frequency response, of unit power, that gives intensity this lag-1 correlation."""
    frequency = fft.fftfreq(size)

    def response(width: float) -> np.ndarray:
        if band_limited:  # the Hamming window of a SAR processor, with an edge one bin wide
            inside = np.clip((width / 2 - np.abs(frequency)) * size + 0.5, 0, 1)
            gain = inside * (0.75 + 0.25 * np.cos(2 * np.pi * frequency / width))
        else:
            gain = np.exp(-((2 * frequency / width) ** 2))
        return gain / np.sqrt(np.mean(gain**2))

    def excess(width: float) -> float:
        return np.mean(response(width) ** 2 * np.cos(2 * np.pi * frequency)) ** 2 - correlation

    if size < 3 or correlation < 1e-3:
        return np.ones(size)
    return response(optimize.brentq(excess, 0.01, 100))
