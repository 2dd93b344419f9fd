"""What the recipes share."""

import argparse
import dataclasses
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from ...core.device import CPU, choose_device
from ...core.feedback import Feedback
from ...core.learning.layers import N
from ...core.learning.loop import Lesson, Schedule, train
from ...core.learning.model_file import SHIPPED, load_model, save_model
from .stock import Stocked

ROOT = SHIPPED.parent
DATA = Path(os.environ.get("CLEARSCENE_DATA", ROOT.parent / "shared" / "data"))


def picture(path: Path) -> torch.Tensor:
    """An 8-bit image as (bands, rows, columns)."""
    return torch.from_numpy(np.atleast_3d(np.array(Image.open(path)))).permute(2, 0, 1).contiguous()


def cook(
    lesson: Lesson,
    network: N,
    schedule: Schedule,
    gpu_batch: int,
    description: dict[str, str],
    finish: Callable[[N], None] | None = None,
) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--minutes", type=float, default=schedule.minutes)
    parser.add_argument("--output", type=Path, default=SHIPPED / f"{network.kind}.safetensors")
    parser.add_argument("--rate", type=float, default=schedule.rate)
    parser.add_argument("--workers", type=int, default=max(1, (os.cpu_count() or 1) - 2), help="to feed a GPU")
    parser.add_argument("--model", type=Path, help="go on from these weights")
    parser.add_argument("--seed", type=int, default=0, help="give each stage its own, or it repeats the same batches")
    options = parser.parse_args()
    if options.model:
        network.load_state_dict(load_model(type(network), options.model).state_dict())
    checkpoint = ROOT / "build" / f"{options.output.stem}.checkpoint"
    checkpoint.parent.mkdir(exist_ok=True)
    feedback = Feedback(info=lambda text: print(text, flush=True))
    schedule = dataclasses.replace(
        schedule, minutes=options.minutes, rate=options.rate, seed=options.seed, frozen_from=0.6, choose_from=0.94
    )
    if options.model:
        schedule = schedule.going_on()
    if (device := choose_device("auto")) != CPU:
        lesson = Stocked(lesson, gpu_batch, options.workers, options.seed, device)
    history = train(lesson, schedule, device, feedback, checkpoint)
    if finish:
        finish(network)
    save_model(network, options.output, {**description, "steps": history.step, "validation": history.best_score})
    checkpoint.unlink()
