"""The one training loop: schedule, validation, progress, cancel and resume."""

import copy
import json
import time
from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from ..device import fast_dtype
from ..errors import Cancelled, UserError
from ..feedback import SILENT, Feedback
from ..language import tr
from .byte_layers import ByteConv
from .muon import Muon, suits_muon

VALIDATIONS = 20
WARM_UP = 0.02
# One weight of a first or last byte layer that rounds the other way shifts the whole result. So those kernels stay
# once the norms are frozen, or from this share of a run on, and the other layers adapt to them.
SETTLED_FROM = 0.75


class Lesson(Protocol):
    """What one method contributes to training."""

    @property
    def learner(self) -> nn.Module:
        """Everything whose weights change."""

    def batch(self, rng: np.random.Generator) -> list[Tensor]:
        """Fresh examples, on any device."""

    def losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        """Figures for a batch on the learner's device. "loss" is minimised; the rest are only recorded."""

    def score(self, device: torch.device) -> float:
        """Quality on the validation data; higher is better."""


@dataclass(frozen=True)
class Schedule:
    minutes: float
    rate: float
    steps: int = 0  # if given, it replaces the clock and the run is repeatable
    final_rate: float = 0.0
    weight_decay: float = 0.01
    muon: bool = True
    stop_at_loss: float = -np.inf
    seed: int = 0
    frozen_from: float = np.inf  # the share after which batch norms keep their statistics, as they will in use
    choose_from: float = 0.0  # the share of the run before which a lucky validation score cannot win

    def going_on(self) -> "Schedule":
        """For trained weights, which have adapted to their norms' statistics. A batch's own would wreck them."""
        return replace(self, frozen_from=0)

    def fraction(self, step: int, seconds: float) -> float:
        return min(1, step / self.steps if self.steps else seconds / (60 * self.minutes))

    def rate_at(self, fraction: float) -> float:
        decayed = self.final_rate + (self.rate - self.final_rate) * min(1, (1 - fraction) / 0.8)
        return decayed * min(1, 0.05 + fraction / WARM_UP)


@dataclass
class History:
    step: int = 0
    seconds: float = 0.0
    best_score: float = -np.inf
    rows: list[dict[str, float]] = field(default_factory=list)  # step, score and mean losses at each validation


class _Run:
    """The state of a run, which is also the content of its checkpoint."""

    def __init__(self, lesson: Lesson, schedule: Schedule, device: torch.device) -> None:
        self.lesson, self.schedule, self.device = lesson, schedule, device
        self.learner = lesson.learner.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        kernels = [p for p in self.learner.parameters() if schedule.muon and suits_muon(p)]
        others = [p for p in self.learner.parameters() if not (schedule.muon and suits_muon(p))]
        self.optimisers = [torch.optim.Adam(others, betas=(0.9, 0.99)), Muon(kernels, schedule.weight_decay)]
        self.history = History()
        self.best = copy.deepcopy(self.learner.state_dict())

    def step(self, fraction: float) -> dict[str, Tensor]:
        rng = np.random.default_rng([self.schedule.seed, self.history.step])
        self.learner.train().zero_grad()
        frozen = fraction >= self.schedule.frozen_from
        for module in self.learner.modules():
            if isinstance(module, nn.BatchNorm2d) and frozen:
                module.eval()
            if isinstance(module, ByteConv) and not module.normalised:
                module.conv.weight.requires_grad_(not frozen and fraction < SETTLED_FROM)
        losses = self.lesson.losses([part.to(self.device) for part in self.lesson.batch(rng)])
        losses["loss"].backward()
        if nn.utils.clip_grad_norm_(self.learner.parameters(), 1.0).isfinite():
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = self.schedule.rate_at(fraction)
                optimiser.step()
        self.history.step += 1
        return losses

    def validate(self, losses: dict[str, float]) -> float:
        self.learner.eval()
        with torch.no_grad():
            score = self.lesson.score(self.device)
        self.history.rows.append({"step": self.history.step, "score": score, **losses})
        fraction = self.schedule.fraction(self.history.step, self.history.seconds)
        if score >= self.history.best_score and fraction >= self.schedule.choose_from:
            self.history.best_score, self.best = score, copy.deepcopy(self.learner.state_dict())
        return score

    def save(self, path: Path, identity: str) -> None:
        groups = {"now": self.learner.state_dict(), "best": self.best}
        for number, optimiser in enumerate(self.optimisers):
            groups |= {f"{number}:{index}": state for index, state in optimiser.state_dict()["state"].items()}
        tensors = {f"{g}/{name}": t.cpu().contiguous() for g, group in groups.items() for name, t in group.items()}
        partial = path.with_suffix(".partial")
        partial.write_bytes(save(tensors, {"identity": identity, "history": json.dumps(asdict(self.history))}))
        partial.replace(path)

    def resume(self, path: Path, identity: str) -> bool:
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        try:
            with safe_open(path, "pt") as file:
                if file.metadata()["identity"] != identity:
                    return False
                self.history = History(**json.loads(file.metadata()["history"]))
                for key in file.keys():  # noqa: SIM118
                    group, name = key.split("/")
                    groups[group][name] = file.get_tensor(key).clone()
        except (FileNotFoundError, SafetensorError):
            return False
        self.learner.load_state_dict(groups.pop("now"))
        self.best = groups.pop("best")
        for number, optimiser in enumerate(self.optimisers):
            state = {int(g.split(":")[1]): group for g, group in groups.items() if g.startswith(f"{number}:")}
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        return True


def mixed_precision(device: torch.device) -> torch.autocast:
    """The context in which a lesson runs its networks."""
    kind = "cuda" if device.type == "cuda" else "cpu"
    return torch.autocast(kind, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16)


def train(
    lesson: Lesson,
    schedule: Schedule,
    device: torch.device,
    feedback: Feedback = SILENT,
    checkpoint: Path | None = None,
    identity: str = "",
) -> History:
    """Train, and leave the learner on the CPU with the weights that scored best on validation.

    An interrupted run goes on from `checkpoint` if `identity`, which stands for its data and settings, is the same.
    """
    run = _Run(lesson, schedule, device)
    if checkpoint and run.resume(checkpoint, identity):
        feedback.info(tr("Resuming from step {step}.", step=run.history.step))
    else:
        run.validate({})
    history, started = run.history, time.monotonic() - run.history.seconds
    recent: dict[str, list[float]] = defaultdict(list)
    fraction = schedule.fraction(history.step, history.seconds)
    try:
        while fraction < 1:
            feedback.progress(fraction)
            for name, value in run.step(fraction).items():
                recent[name].append(value.item())
            history.seconds = time.monotonic() - started
            earlier, fraction = fraction, schedule.fraction(history.step, history.seconds)
            if int(fraction * VALIDATIONS) == int(earlier * VALIDATIONS):
                continue
            means = {name: float(np.mean(values)) for name, values in recent.items()}
            recent.clear()
            if not np.isfinite(means["loss"]):
                raise UserError(tr("Training diverged; check the training images for extreme values."))
            feedback.info(
                tr(
                    "Step {step}: loss {loss:.4g}, validation score {score:.4f}",
                    step=history.step,
                    loss=means["loss"],
                    score=run.validate(means),
                )
            )
            if checkpoint:
                run.save(checkpoint, identity)
            if means["loss"] < schedule.stop_at_loss:
                break
    except Cancelled:
        if checkpoint and history.step:
            run.save(checkpoint, identity)
        raise
    run.learner.load_state_dict(run.best)
    run.learner.cpu().eval()
    return history
