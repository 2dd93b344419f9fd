"""The methods, usable without QGIS: `from clearscene.core import despeckle`.

Each job takes files and plain values, writes files, and returns its figures in a dict.
Jobs are imported on first use, because QGIS's own process must not load torch.
"""

import importlib
from collections.abc import Callable
from typing import Any

JOBS = {
    "despeckle": "sar.despeckle",
    "train_despeckler": "sar.train",
    "detect_clouds": "clouds.detect",
    "refine_mask": "clouds.refine",
    "screen_clouds": "clouds.screen",
    "train_cloud_model": "clouds.train",
    "detect_change": "change.detect",
    "fuzzy_classify": "change.classify",
    "enhance_photo": "photos.enhance",
    "enhance_flight": "photos.flight",
    "train_enhancer": "photos.train",
    "add_noise": "assessment.noise",
    "image_quality": "assessment.quality",
    "mask_accuracy": "assessment.accuracy",
    "sample_data": "samples.scenes",
    "check_installation": "installation",
}


def __getattr__(name: str) -> Callable[..., dict[str, Any]]:
    if name not in JOBS:
        raise AttributeError(name)
    return getattr(importlib.import_module(f".{JOBS[name]}", __name__), name)
