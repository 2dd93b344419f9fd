"""Every default, range and list of choices. It imports nothing heavy, so the dialogs read it too.

Saved models store the position of a choice: append to these tuples, never reorder them.
The first choice is the default.
"""

from dataclasses import dataclass
from typing import Generic, TypeVar

from .errors import require_range

T = TypeVar("T", int, float)


@dataclass(frozen=True)
class Bounded(Generic[T]):
    default: T
    low: T
    high: T

    def check(self, name: str, value: float) -> None:
        require_range(name, value, self.low, self.high)


DEVICES = ("auto", "cpu", "gpu")
SEED = Bounded(0, 0, 2**31 - 1)
MINUTES = Bounded(15.0, 0.01, 10_000.0)
STEPS = Bounded(0, 0, 10**8)
STARTS = ("shipped", "scratch")

# SAR
UNITS = ("auto", "intensity", "amplitude", "db")
SAR_METHODS = ("dscn", "lee", "frost")
LOOKS = Bounded(0.0, 0.0, 1000.0)  # 0 means estimate
CORRELATION = Bounded(-1.0, -1.0, 0.9)  # below 0 means estimate
FILTER_WINDOW = Bounded(7, 3, 31)
SAR_RECIPES = ("radar", "paper")
CLEAN_UNITS = ("amplitude", "intensity", "db")
STOP_LOSS = Bounded(0.0, 0.0, 1.0)

# Clouds
BETA = Bounded(0.3, 0.0, 3.0)
BUFFER = Bounded(0, 0, 200)
MAX_COVER = Bounded(20.0, 0.0, 100.0)

# Change
SENSORS = ("optical", "sar")
CHAINS = ("robust", "paper")
VARIANTS = ("fcm", "fcm_s1", "fcm_s2", "kfcm_s1", "kfcm_s2", "flicm")
THRESHOLDS = ("auto", "otsu", "value")
THRESHOLD_VALUE = Bounded(0.5, 0.0, 1e9)
CLUSTERS = Bounded(0, 0, 64)  # 0 means the chain's own
FUZZINESS = Bounded(0.0, 0.0, 10.0)  # likewise
# Telling land covers apart takes more and harder clusters than seeing that something changed.
CLUSTERS_AND_FUZZINESS = {"robust": (10, 2.0), "robust with samples": (32, 1.5), "paper": (10, 3.5)}
ALPHA = Bounded(0.5, 0.0, 100.0)
NEIGHBOURHOOD = Bounded(3, 3, 9)
MIN_AREA = Bounded(0.0, 0.0, 1e9)

# Photos
STRENGTH = Bounded(1.0, 0.0, 2.0)
JPEG_QUALITY = Bounded(95, 50, 100)
CONTENT_NETWORKS = ("vgg19", "vgg16")
LOSS_WEIGHTS = {"colour": 1.0, "texture": 0.002, "content": 0.1, "variation": 0.02}
LOSS_WEIGHT = {name: Bounded(weight, 0.0, 1000.0) for name, weight in LOSS_WEIGHTS.items()}
TRAINING_NOISE = Bounded(0.005, 0.0, 0.2)

# Assessment
NOISES = ("speckle", "gaussian", "impulse", "mixed")
NOISE_LOOKS = Bounded(1.0, 1.0, 100.0)
NOISE_CORRELATION = Bounded(0.0, 0.0, 0.9)
NOISE_VARIANCE = Bounded(0.01, 0.0, 1.0)
IMPULSE_PERCENT = Bounded(5.0, 0.0, 100.0)
BAND = Bounded(1, 1, 512)
PEAK = Bounded(0.0, 0.0, 1e12)  # 0 means from the reference
SCORED_CLASSES = ("first", "second")  # cloud or change; shadow
