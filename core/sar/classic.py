"""The Lee and Frost filters on intensity. Invalid pixels are zero and take no part."""

import numba
import numpy as np

FROST_DAMPING = 0.35
compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@compiled
def _local_statistics(intensity: np.ndarray, valid: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
    """Mean and squared coefficient of variation in each pixel's window."""
    rows, columns = intensity.shape
    mean, variation = np.empty_like(intensity), np.empty_like(intensity)
    for row in range(rows):
        down, sums = np.zeros((3, columns + 2 * radius)), np.zeros((3, columns))
        for near in range(max(0, row - radius), min(rows, row + radius + 1)):
            for column in range(columns):
                value = np.float64(intensity[near, column])
                down[0, column + radius] += valid[near, column]
                down[1, column + radius] += value
                down[2, column + radius] += value * value
        for offset in range(2 * radius + 1):
            sums += down[:, offset : offset + columns]
        for column in range(columns):
            count, total, squares = sums[0, column], sums[1, column], sums[2, column]
            mean[row, column] = total / max(count, 1)
            variation[row, column] = squares * count / max(total * total, 1e-200) - 1
    return mean, variation


def lee(intensity: np.ndarray, valid: np.ndarray, looks: float, window: int) -> np.ndarray:
    mean, variation = _local_statistics(intensity, valid, window // 2)
    return mean + (1 - 1 / (looks * variation).clip(1)) * (intensity - mean)


def frost(intensity: np.ndarray, valid: np.ndarray, looks: float, window: int) -> np.ndarray:
    radius = window // 2
    _, variation = _local_statistics(intensity, valid, radius)
    decay = (FROST_DAMPING * looks * variation).clip(0, 40)
    offsets = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1).T
    distances = np.hypot(*offsets.T)
    planes = np.pad(np.stack([intensity, valid.astype(np.float32)]), ((0, 0), (radius, radius), (radius, radius)))
    sums = np.zeros((2, *intensity.shape), np.float32)
    for distance in np.unique(distances):  # one exponential for each ring of neighbours
        _add_ring(sums, planes, np.exp(decay * np.float32(-distance)), offsets[distances == distance] + radius)
    return sums[0] / np.maximum(sums[1], 1)


@compiled
def _add_ring(sums: np.ndarray, planes: np.ndarray, weight: np.ndarray, offsets: np.ndarray) -> None:
    for plane in range(2):
        for row in range(weight.shape[0]):
            for down, across in offsets:
                source = planes[plane, row + down, across:]
                for column in range(weight.shape[1]):
                    sums[plane, row, column] += weight[row, column] * source[column]
