"""Where tensors live, and in which number format networks run there."""

import os
from collections.abc import Callable
from typing import TypeVar

import torch

from .defaults import DEVICES
from .errors import UserError, require_choice
from .feedback import Feedback
from .language import tr

T = TypeVar("T")
CPU = torch.device("cpu")


def choose_device(choice: str) -> torch.device:
    require_choice("DEVICE", choice, DEVICES)
    if choice != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if choice != "cpu" and torch.backends.mps.is_available():
        return torch.device("mps")
    if choice == "gpu":
        raise UserError(tr("No GPU can be used; set Device to automatic, or install the CUDA dependencies."))
    return CPU


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the processor has instructions for it. Emulated, it is slower than float32."""
    if os.environ.get("CLEARSCENE_FLOAT32"):
        return torch.float32
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def within_memory(work: Callable[[torch.device, int], T], device: torch.device, tile: int, feedback: Feedback) -> T:
    """Call work(device, tile). If GPU memory runs out, start again with half the tile, and at last on the CPU."""
    if device.type != "cpu":
        for side in (tile, tile // 2):
            try:
                return work(device, side)
            except RuntimeError as error:  # MPS raises a plain RuntimeError, CUDA a subclass
                if "out of memory" not in str(error).lower():
                    raise
            feedback.warn(tr("The GPU ran out of memory with tiles of {side} pixels; trying with less.", side=side))
    return work(CPU, tile)
