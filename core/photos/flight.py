"""The job that enhances a folder tree of photos."""

import json
import os
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch

from .. import defaults
from ..cluster import run_many
from ..device import choose_device
from ..errors import UserError
from ..feedback import SILENT, Feedback
from ..folders import PHOTO_SUFFIXES, all_files, no_images
from ..language import tr
from ..learning.model_file import inference_model, load_model, model_path
from ..report import Report, thumbnail
from ..staging import SCRATCH_PREFIX, Outputs, PathLike, unwritable
from ..tiling import evenly
from .balance import Frame, balanced_looks
from .correction import Look
from .enhance import check_settings, enhance_photo
from .network import Generator
from .picture import Picture
from .plan import as_batch

RECORD = ".clearscene.json"  # in the output folder: the settings, and the files that are ours to replace
STALE = (".aux.xml", ".ovr", "thumbs.db")  # statistics and previews of the originals


def enhance_flight(
    input: PathLike,
    output: PathLike,
    *,
    haze: float = defaults.STRENGTH.default,
    shadows: float = defaults.STRENGTH.default,
    colour: float = defaults.STRENGTH.default,
    quality: int = defaults.JPEG_QUALITY.default,
    model: PathLike | None = None,
    report: PathLike | None = None,
    scheduler: str = "",
    device: str = defaults.DEVICES[0],
    feedback: Feedback = SILENT,
) -> dict[str, Any]:
    """Folders and names are kept, and other files are copied. A second run does only what is missing."""
    check_settings(haze, shadows, colour, quality)
    load_model(Generator, model)  # a bad model is one error, not one for each photo
    source, target = Path(input).resolve(), Path(output).resolve()
    if source.is_relative_to(target):
        raise UserError(tr("{folder} holds the input photos; choose another output folder.", folder=target))
    names = [path.relative_to(source) for path in all_files(source) if not path.is_relative_to(target)]
    names = [name for name in names if not name.name.lower().endswith(STALE)]
    # NAME_mask is how Metashape and OpenDroneMap name a photo's mask, which must stay black and white.
    photos = [n for n in names if n.suffix.lower() in PHOTO_SUFFIXES and not n.stem.lower().endswith("_mask")]
    if not photos:
        raise no_images(source, PHOTO_SUFFIXES)
    settings = {"haze": haze, "shadows": shadows, "colour": colour, "quality": quality}
    with Outputs([source / name for name in names], feedback) as outputs:
        _claim(target, names, {**settings, "input": str(source), "model": model_path(Generator, model).stat().st_mtime})
        page = outputs.optional(report)
        pending = [name for name in names if not _is_done(source / name, target / name)]
        common = {"model": model and str(model), "device": device}
        looks: dict[Path, Look] = {}
        failures: dict[Path, UserError] = {}
        if not set(pending).isdisjoint(photos):
            looks, failures = _looks(source, photos, common, scheduler, feedback.part(0, 0.15))
        pending = [name for name in pending if name not in failures]
        calls = [
            {"source": source / name, "target": target / name, "look": looks.get(name), **common, **settings}
            for name in pending
        ]
        results = run_many(deliver, calls, scheduler, feedback.part(0.15, 1))
        failures |= {
            name: result for name, result in zip(pending, results, strict=True) if isinstance(result, UserError)
        }
        for name, error in failures.items():
            feedback.warn(f"{name}: {error}")
        good = [name for name in photos if name not in failures]
        figures = {"enhanced": len(good), "resumed": len(set(good) - set(pending)), "failed": len(failures)}
        summary = tr(
            "{enhanced} photos are enhanced, {resumed} of them by an earlier run; {failed} files failed.", **figures
        )
        feedback.info(summary)
        if not good:
            raise next(iter(failures.values()))
        if page:
            _report(source, target, good, failures, summary, feedback).save(page)
    for leftover in list(target.rglob(f"{SCRATCH_PREFIX}*")):  # from workers that were lost
        shutil.rmtree(leftover, ignore_errors=True)
    return figures


def _claim(target: Path, names: list[Path], settings: dict[str, Any]) -> None:
    """Refuse to replace files that this tool did not write, and mark results of other settings as out of date."""
    record = target / RECORD
    earlier: Any = json.loads(record.read_text("utf-8")) if record.exists() else {"settings": settings, "files": []}
    ours = set(earlier["files"]) if earlier["settings"]["input"] == settings["input"] else set()
    for name in names:
        if name.as_posix() not in ours and (target / name).exists():
            raise UserError(
                tr("{file} already exists and is not from this flight; choose an empty folder.", file=target / name)
            )
    try:
        for file in ours if earlier["settings"] != settings else ():
            if (target / file).exists():
                os.utime(target / file, (0, 0))
        with Outputs([], SILENT) as outputs:
            files = sorted(ours | {name.as_posix() for name in names})
            outputs.stage(record).write_text(json.dumps({"settings": settings, "files": files}), "utf-8")
    except OSError as error:
        raise unwritable(target, error) from error


def _is_done(source: Path, target: Path) -> bool:
    """A finished file carries its original's time. FAT keeps that to two seconds."""
    return target.exists() and abs(target.stat().st_mtime - source.stat().st_mtime) <= 2


def survey_frame(path: Path, model: str | None, device: str, feedback: Feedback) -> tuple[tuple[int, int], Frame]:
    picture, generator = Picture(path, None, feedback), inference_model(Generator, model, choose_device(device))
    photo = as_batch(picture.preview(), generator)
    with torch.no_grad():
        return (picture.raster.grid.width, picture.raster.grid.height), Frame.of(photo, generator.look(photo))


def _looks(
    source: Path, photos: list[Path], common: dict[str, Any], scheduler: str, feedback: Feedback
) -> tuple[dict[Path, Look], dict[Path, UserError]]:
    """A look for each photo, shared with the frames before and after it from the same camera."""
    results = run_many(survey_frame, [{"path": source / name, **common} for name in photos], scheduler, feedback)
    cameras: dict[tuple[tuple[int, int], Path, str], dict[Path, Frame]] = defaultdict(dict)
    looks: dict[Path, Look] = {}
    failures = {}
    for name, result in zip(photos, results, strict=True):
        if isinstance(result, UserError):
            failures[name] = result
        else:
            size, frame = result
            cameras[size, name.parent, "".join(filter(str.isalpha, name.name.lower()))][name] = frame
    for ((width, height), _, _), frames in cameras.items():
        looks.update(zip(frames, balanced_looks(list(frames.values()), width / height), strict=True))
    return looks, failures


def deliver(source: Path, target: Path, look: Look | None, feedback: Feedback, **settings: Any) -> None:
    """Enhance a photo, or copy any other file."""
    if look:
        enhance_photo(source, target, look=look, feedback=feedback, **settings)
    else:
        with Outputs([source], feedback) as outputs:
            shutil.copyfile(source, outputs.stage(target))
    os.utime(target, (source.stat().st_atime, source.stat().st_mtime))


def _report(
    source: Path, target: Path, good: list[Path], failures: dict[Path, UserError], summary: str, feedback: Feedback
) -> Report:
    report = Report(tr("Flight enhancement"))
    report.text(summary)
    if failures:
        report.table([tr("File"), tr("Problem")], failures.items())
    for name in evenly(good, 12):
        sides = ((tr("Before"), source), (tr("After"), target))
        report.pictures(
            (f"{side}: {name}", thumbnail(Picture(root / name, None, feedback).preview())) for side, root in sides
        )
    return report
