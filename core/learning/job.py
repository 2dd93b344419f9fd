"""What the three training tools do around the loop: start, resume, save and report."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch

from .. import defaults
from ..device import choose_device
from ..errors import UserError, require_choice
from ..feedback import Feedback
from ..figures import loss_names
from ..language import tr
from ..report import Report
from ..staging import Outputs, PathLike
from .layers import N, Network
from .loop import History, Lesson, Schedule, train
from .model_file import load_model, save_model

T = TypeVar("T")
DATA_BUDGET = 600 * 2**20  # bytes of training pixels kept in memory; larger folders are sampled


def from_scratch(start: str, model: PathLike | None) -> bool:
    require_choice("START", start, defaults.STARTS)
    return start == "scratch" and not model


def starting_network(kind: type[N], fresh: bool, model: PathLike | None, **sizes: int) -> N:
    torch.manual_seed(0)
    return kind(**sizes) if fresh else load_model(kind, model)


def hold_out(items: Sequence[T], folder: PathLike) -> tuple[list[T], list[T]]:
    """Items for training, and every sixth for validation."""
    if len(items) < 2:
        raise UserError(tr("{folder} has too little to train on and validate with; add more images.", folder=folder))
    return [item for index, item in enumerate(items) if index % 6 != 1], list(items[1::6])


@dataclass(frozen=True)
class Training:
    """One run of a training tool."""

    output: PathLike
    report: PathLike | None
    inputs: Sequence[PathLike | None]
    schedule: Schedule
    fresh: bool  # False when going on from trained weights
    settings: object  # whatever else makes a checkpoint unfit for another run
    device: str
    feedback: Feedback

    def __post_init__(self) -> None:
        defaults.MINUTES.check("MINUTES", self.schedule.minutes)
        defaults.STEPS.check("STEPS", self.schedule.steps)

    def run(
        self,
        network: Network,
        make_lesson: Callable[[], Lesson],
        score_name: str,
        samples: Callable[[Any], Iterable[list[tuple[str, bytes]]]],
    ) -> dict[str, Any]:
        checkpoint = Path(f"{self.output}.checkpoint")
        files = [(str(path), Path(path).stat().st_mtime_ns) for path in self.inputs if path and Path(path).exists()]
        schedule = self.schedule if self.fresh else self.schedule.going_on()
        identity = hashlib.sha256(repr((files, schedule, self.settings)).encode()).hexdigest()
        with Outputs(self.inputs, self.feedback) as outputs:
            model, page = outputs.stage(self.output), outputs.optional(self.report)
            lesson = make_lesson()
            history = train(lesson, schedule, choose_device(self.device), self.feedback, checkpoint, identity)
            before = history.rows[0]["score"]
            if history.best_score <= before:
                self.feedback.warn(tr("Training did not improve on the starting model, which is saved unchanged."))
            save_model(network, model, {"steps": history.step, "score": score_name, "validation": history.best_score})
            if page:
                with torch.no_grad():
                    _report(history, score_name, samples(lesson)).save(page)
        checkpoint.unlink(missing_ok=True)
        figures = {"score_before": before, "score": history.best_score, "steps_done": history.step}
        return figures | ({"fooled": 100 * history.rows[-1]["fooled"]} if "fooled" in history.rows[-1] else {})


def _report(history: History, score_name: str, samples: Iterable[list[tuple[str, bytes]]]) -> Report:
    names = {
        "loss": tr("Total loss"),
        **loss_names(),
        "discriminator": tr("Discriminator's loss"),
        "fooled": tr("Share of patches that fool the discriminator"),
    }
    report = Report(tr("Training report"))
    header = [tr("Steps"), tr("Minutes"), tr("Validation score before"), tr("Best validation score")]
    report.table(header, [(history.step, history.seconds / 60, history.rows[0]["score"], history.best_score)])
    last = history.rows[-1]
    report.table([tr("At the end"), ""], [(name, last[key]) for key, name in names.items() if key in last])
    for key, name in {"score": score_name, **names}.items():
        if points := [(row["step"], row[key]) for row in history.rows if key in row]:
            with report.plot(tr("Steps"), name) as axes:
                axes.plot(*zip(*points, strict=True), marker=".")
    report.heading(tr("Validation samples"))
    for pictures in samples:
        report.pictures(pictures)
    return report
