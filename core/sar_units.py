"""The units of radar backscatter: telling them apart and converting them."""

import re

import numpy as np

from .defaults import UNITS
from .errors import require_choice
from .language import tr


def unit_name(units: str) -> str:
    return {"intensity": tr("intensity"), "amplitude": tr("amplitude"), "db": "dB"}[units]


def to_intensity(values: np.ndarray, units: str) -> np.ndarray:
    if units == "db":
        return np.exp(values.clip(-300, 300) * np.float32(np.log(10) / 10))
    return np.square(values) if units == "amplitude" else values


def from_intensity(intensity: np.ndarray, units: str) -> np.ndarray:
    if units == "db":
        return 10 * np.log10(np.maximum(intensity, 1e-30))
    return np.sqrt(np.maximum(intensity, 0)) if units == "amplitude" else intensity


def blocks_of(values: np.ndarray, valid: np.ndarray, side: int) -> np.ndarray:
    """The wholly valid side x side blocks of one band, as (count, side, side)."""
    rows, columns = (size // side for size in values.shape)

    def cut(plane: np.ndarray) -> np.ndarray:
        return plane[: rows * side, : columns * side].reshape(rows, side, columns, side).swapaxes(1, 2)

    return cut(values)[cut(valid).all((2, 3))]


def resolve_units(units: str, stored: np.dtype, label: str, patches: list[tuple[np.ndarray, np.ndarray]]) -> str:
    """The units of one band, from the user's choice, else its name, data type and values."""
    require_choice("UNITS", units, UNITS)
    if stored.kind == "c":
        return "intensity"
    if units != "auto":
        return units
    sample = np.concatenate([values[valid][::3] for values, valid in patches])
    if not len(sample):
        return "intensity"
    low, median, high = np.percentile(sample, (10, 50, 90))
    # Noise removal leaves negative intensities too, but tiny ones.
    if low < -1 and high < 60:
        return "db"
    if re.search(r"(?<![a-z])amp(l|(?![a-z]))", label.lower()) or (
        low >= 0 and (sample == np.round(sample)).all() and median < 10_000
    ):
        return "amplitude"
    if "intensity" in label.lower() or low < 0:
        return "intensity"
    skew = _relative_skew(np.concatenate([blocks_of(values, valid, 8) for values, valid in patches]))
    if skew < 0.6 and 5 < median < 120:
        return "db"
    # Speckle alone gives 2 as intensity and about 1 as amplitude; texture adds to both. Calibrated data is
    # nearly always intensity, and counts of tens to thousands amplitude.
    return "amplitude" if skew < (2.0 if 5 < median < 2000 else 1.3) else "intensity"


def _relative_skew(blocks: np.ndarray) -> float:
    """Skewness over the coefficient of variation, in a typical block."""
    blocks = blocks[(blocks.mean((1, 2)) > 0) & (blocks.std((1, 2)) > 0)][:8000]
    if len(blocks) < 4:
        return 2
    deviations = blocks / blocks.mean((1, 2), keepdims=True) - 1
    return float(np.median((deviations**3).mean((1, 2)) / (deviations**2).mean((1, 2)) ** 2))
