"""From change magnitude to a yes or no."""

from dataclasses import dataclass

import numpy as np

REACH = 16  # how far change spreads from a certain pixel through likely ones
FROM_QUANTILE = 0.3  # Otsu ignores the quietest pixels, or calm water would become a class of its own
SURE = 1.35  # times the way from the median to Otsu's level
LIKELY = 0.5  # times the way from the median to the sure level
CLEAR_GAP = 2.5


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


def automatic(magnitudes: np.ndarray, least: float, bands: int) -> Threshold:
    """Two levels around Otsu's. Otsu splits even pure noise, so they are kept clear of the unchanged pixels' spread."""
    start, top = np.quantile(magnitudes, (FROM_QUANTILE, 0.9998))
    split = otsu(np.minimum(magnitudes[magnitudes >= start], top))
    low, median = np.quantile(magnitudes, (0.1, 0.5))
    unchanged = magnitudes[magnitudes <= split]
    if len(unchanged) < 0.85 * len(magnitudes) and split > CLEAR_GAP * np.median(unchanged):
        low, median = np.quantile(unchanged, (0.1, 0.5))  # so much changed that it would pass for noise
    noise = (4.7 + 3 / bands) * (median - low)  # the fewer the bands, the longer the tail of pure noise
    sure = float(max(median + SURE * (split - median), median + noise, least))
    return Threshold(sure, float(median + LIKELY * (sure - median)))
