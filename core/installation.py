"""What the worker's Python needs, and a check of each part. It must import with nothing installed."""

import importlib
import platform
import re
import sys
from typing import Any

from .feedback import SILENT, Feedback
from .language import tr

# By the name each is imported under. NumPy and GDAL come with QGIS.
REQUIREMENTS = {
    "torch": "torch>=2.8",
    "numba": "numba>=0.59",
    "scipy": "scipy>=1.9",
    "safetensors": "safetensors>=0.4",
    "PIL": "pillow>=11",
    "matplotlib": "matplotlib>=3.5",
    "huggingface_hub": "huggingface_hub>=0.20",
}


def remedy(error: BaseException) -> str:
    """What to do about a package that does not load."""
    if "1114" in str(error) or "126]" in str(error):
        return tr(
            "A library could not start ({cause}). Install Microsoft's latest Visual C++ Redistributable, "
            "then run ClearScene > Set-up > Install dependencies again.",
            cause=error,
        )
    return tr("A package does not load ({cause}). Run ClearScene > Set-up > Install dependencies.", cause=error)


def check_installation(*, feedback: Feedback = SILENT) -> dict[str, Any]:
    """Returns rows of a part, what was found, and a remedy if it is at fault."""
    rows = [("Python", f"{platform.python_version()}, {sys.executable}", "")]
    modules = ["numpy", "osgeo.gdal", "osgeo.gdal_array", *REQUIREMENTS]
    for done, name in enumerate(modules):
        feedback.progress(done / (len(modules) + 1))
        try:
            version = getattr(importlib.import_module(name), "__version__", tr("ready"))
            if name in REQUIREMENTS and _numbers(version) < _numbers(REQUIREMENTS[name]):
                raise ImportError(f"{version}; {REQUIREMENTS[name]}")
            rows.append((name, version, ""))
        except Exception as error:  # a broken binary package can raise anything
            rows.append((name, "", remedy(error)))
    if not any(fault for _, _, fault in rows):
        rows += _device_and_weights()
    return {"rows": rows}


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _device_and_weights() -> list[tuple[str, str, str]]:
    import torch

    from .clouds.network import CloudNet
    from .clouds.outlines import OutlinePrior
    from .device import choose_device, fast_dtype
    from .errors import UserError
    from .learning.model_file import load_model
    from .photos.network import Generator
    from .sar.network import Despeckler

    device = choose_device("auto")
    name = torch.cuda.get_device_name() if device.type == "cuda" else device.type.upper()
    found = tr(
        "{name}, {format}, {cores} cores", name=name, format=str(fast_dtype(device))[6:], cores=torch.get_num_threads()
    )
    rows = [(tr("Device"), found, "")]
    for kind in (Despeckler, CloudNet, OutlinePrior, Generator):
        try:
            load_model(kind)
            rows.append((f"{kind.kind}.safetensors", tr("ready"), ""))
        except UserError:
            rows.append(
                (f"{kind.kind}.safetensors", "", tr("The shipped weights are damaged; install the plugin again."))
            )
    return rows
