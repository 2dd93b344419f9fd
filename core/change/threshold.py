"""From change magnitude to a yes or no."""

from dataclasses import dataclass

import numpy as np

REACH = 16  # how far change spreads from a certain pixel through likely ones
SURE, LIKELY, FROM_QUANTILE = 1.2, 0.8, 0.3
NOISE_MARGIN = 6.0


@dataclass(frozen=True)
class Threshold:
    sure: float
    likely: float

    def changed(self, magnitude: np.ndarray) -> np.ndarray:
        changed, likely = magnitude > self.sure, magnitude > self.likely
        for _ in range(REACH if self.likely < self.sure else 0):
            for view in (changed, changed.T):
                view[1:] |= view[:-1]
                view[:-1] |= view[1:]
            changed &= likely
        return changed


def otsu(values: np.ndarray) -> float:
    counts, edges = np.histogram(values, 256)
    below = counts.cumsum()[:-1].astype(float)
    sums = (counts * (edges[:-1] + edges[1:]) / 2).cumsum()
    separation = (sums[-1] * below - sums[:-1] * len(values)) ** 2 / np.maximum(below * (len(values) - below), 1)
    return float(edges[1 + separation.argmax()]) if values.max() > values.min() else float(values.max())


def automatic(magnitudes: np.ndarray, least: float) -> Threshold:
    """Two levels around Otsu's. Otsu splits even pure noise, so they are kept clear of the unchanged pixels' spread."""
    low, start, median, top = np.quantile(magnitudes, (0.1, FROM_QUANTILE, 0.5, 0.9998))
    step = otsu(np.minimum(magnitudes[magnitudes >= start], top)) - median
    quiet = NOISE_MARGIN * (median - low)
    if step < 0:  # most of the scene changed, so the median is not a level of noise
        return Threshold(max(median + step, least), max(median + step, least))
    return Threshold(max(median + SURE * step, median + quiet, least), max(median + LIKELY * step, LIKELY * least))
