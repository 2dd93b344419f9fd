"""The job that teaches the enhancer a firm's own look."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from .. import defaults
from ..device import CPU
from ..errors import UserError, require_choice
from ..feedback import SILENT, Feedback
from ..folders import PHOTO_SUFFIXES, images_in
from ..language import tr
from ..learning.job import DATA_BUDGET, Training, from_scratch, hold_out, starting_network
from ..learning.loop import Schedule
from ..learning.patches import resize
from ..report import thumbnail
from ..staging import PathLike
from ..tiling import evenly
from .lesson import EnhancerLesson, Pair, random_crops
from .losses import VggFeatures, load_vgg
from .network import Generator
from .picture import Picture

SIDE = 512


def train_enhancer(
    originals: PathLike,
    retouched: PathLike,
    output: PathLike,
    *,
    start: str = defaults.STARTS[0],
    model: PathLike | None = None,
    content_network: str = defaults.CONTENT_NETWORKS[0],
    content_file: PathLike | None = None,
    colour_weight: float = defaults.LOSS_WEIGHTS["colour"],
    texture_weight: float = defaults.LOSS_WEIGHTS["texture"],
    content_weight: float = defaults.LOSS_WEIGHTS["content"],
    variation_weight: float = defaults.LOSS_WEIGHTS["variation"],
    noise: float = defaults.TRAINING_NOISE.default,
    minutes: float = defaults.MINUTES.default,
    steps: int = defaults.STEPS.default,
    report: PathLike | None = None,
    device: str = defaults.DEVICES[0],
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Photos of the same name in the two folders are a pair. Returns the validation PSNR and the percent fooled."""
    require_choice("CONTENT_NETWORK", content_network, defaults.CONTENT_NETWORKS)
    weights = {
        "colour": colour_weight,
        "texture": texture_weight,
        "content": content_weight,
        "variation": variation_weight,
    }
    for name, weight in weights.items():
        defaults.LOSS_WEIGHT[name].check(f"{name.upper()}_WEIGHT", weight)
    defaults.TRAINING_NOISE.check("NOISE", noise)
    before, after = (_by_name(folder) for folder in (originals, retouched))
    names = [name for name in before if name in after]
    if not names:
        raise UserError(
            tr(
                "No photo in {first} has the name of one in {second}; name each pair alike.",
                first=originals,
                second=retouched,
            )
        )
    if len(names) < len(before):
        feedback.warn(tr("{count} originals have no retouched photo and are left out.", count=len(before) - len(names)))
    fresh = from_scratch(start, model)
    generator = starting_network(Generator, fresh, model)

    def make_lesson() -> EnhancerLesson:
        pairs = []
        for name in evenly(names, DATA_BUDGET // (12 * SIDE**2)):
            try:
                pairs.append(_pair(before[name], after[name], feedback))
            except UserError as error:
                feedback.warn(str(error))
        training, held_out = hold_out(pairs, originals)
        content = _content_network(content_network, content_file, feedback)
        return EnhancerLesson(generator, random_crops(training), evenly(held_out, 16), content, weights, noise)

    inputs = [*before.values(), *after.values(), model, content_file]
    schedule = Schedule(minutes, 2e-3 if fresh else 5e-4, steps)
    training = Training(
        output, report, inputs, schedule, fresh, (start, content_network, weights, noise), device, feedback
    )
    return training.run(generator, make_lesson, tr("PSNR, dB"), _samples)


def _content_network(name: str, file: PathLike | None, feedback: Feedback) -> VggFeatures:
    try:
        return load_vgg(name, file)
    except UserError:
        if file or name == "vgg16":
            raise
    feedback.warn(tr("VGG19 could not be downloaded, so VGG16 is used."))  # mirrors often have only that
    return load_vgg("vgg16")


def _by_name(folder: PathLike) -> dict[str, Path]:
    """Retouchers often change the format and the letter case."""
    root = Path(folder).absolute()
    return {str(path.relative_to(root).with_suffix("")).lower(): path for path in images_in(root, PHOTO_SUFFIXES)}


def _pair(original: Path, retouched: Path, feedback: Feedback) -> Pair:
    feedback.check()
    a, b = (
        torch.from_numpy(Picture(path, None, feedback).preview()).float().expand(3, -1, -1)
        for path in (original, retouched)
    )
    if abs(a.shape[1] * b.shape[2] / (a.shape[2] * b.shape[1]) - 1) > 0.01:
        raise UserError(tr("{file} was cropped or turned in retouching, so it is left out.", file=retouched.name))
    size = tuple(max(1, round(side * min(1, SIDE / max(a.shape)))) for side in a.shape[1:])
    return resize(a, size).half(), resize(b, size).half()


def _samples(lesson: EnhancerLesson) -> Iterator[list[tuple[str, bytes]]]:
    for original, target in lesson.held_out[:4]:
        photos = {tr("Original"): original, tr("Enhanced"): lesson.enhance(original, CPU), tr("Retouched"): target}
        yield [(name, thumbnail(photo.float().numpy())) for name, photo in photos.items()]
