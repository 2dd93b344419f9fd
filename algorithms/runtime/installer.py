"""Building the private environment: a venv of QGIS's Python that shares its NumPy and GDAL."""

import shutil
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsProcessingFeedback

from ...core.errors import Cancelled, UserError
from ...core.installation import REQUIREMENTS
from ...core.language import tr
from .child import Child
from .client import stop_workers
from .interpreter import Interpreter, foundation, home, mark_ready, python_in, qgis_python

TORCH_BUILDS = "https://download.pytorch.org/whl/"
IMPORT_CHECK = f"import osgeo.gdal_array, {', '.join(REQUIREMENTS)}; torch.ones(1).numpy()"


@dataclass(frozen=True)
class Wishes:
    cuda: bool = False
    dask: bool = False
    mirror: str = ""
    wheels: str = ""


def pip_arguments(wishes: Wishes, platform: str, numpy_version: str) -> list[str]:
    # On Windows, torch 2.9 and later can fail to load beside QGIS's C++ runtime (WinError 1114).
    packages = [*REQUIREMENTS.values(), f"numpy=={numpy_version}", *(["torch<2.9"] if platform == "win32" else [])]
    packages += ["distributed"] if wishes.dask else []
    if wishes.wheels:
        sources = ["--no-index", f"--find-links={wishes.wheels}"]
    else:
        sources = [f"--index-url={wishes.mirror}"] if wishes.mirror else []
        # The usual index has only the CPU build for Windows, and only the far larger CUDA build for Linux.
        if platform == "win32" and wishes.cuda:
            sources.append(f"--extra-index-url={TORCH_BUILDS}cu126")
        elif platform == "linux" and not (wishes.cuda or wishes.mirror):
            sources.append(f"--extra-index-url={TORCH_BUILDS}cpu")
    return [
        "install",
        "--only-binary=:all:",
        "--no-input",
        "--no-user",
        "--require-virtualenv",
        "--no-warn-conflicts",
        "--progress-bar=off",
        *sources,
        *packages,
    ]


def install(wishes: Wishes, feedback: QgsProcessingFeedback) -> Path:
    """An earlier environment stays in use until the new one has passed its check."""
    folder = home() / f"env-{uuid.uuid4().hex[:6]}"
    python = python_in(folder)
    try:
        feedback.setProgressText(tr("Creating a private Python environment"))
        _run([str(qgis_python()), "-m", "venv", "--system-site-packages", "--without-pip", str(folder)], 0, 2, feedback)
        # Debian has no ensurepip without an extra package, but its own pip can serve the environment.
        if not (
            _succeeds([str(python), "-m", "ensurepip"], feedback)
            or _succeeds([str(python), "-m", "pip", "-V"], feedback)
        ):
            raise UserError(
                tr(
                    "QGIS's Python has no pip; install python3-pip, "
                    "or name another Python under Options > Processing > Providers > ClearScene."
                )
            )
        feedback.setProgressText(tr("Installing packages; this takes some minutes"))
        _run([str(python), "-m", "pip", *pip_arguments(wishes, sys.platform, foundation()["numpy"])], 5, 90, feedback)
        feedback.setProgressText(tr("Checking the packages"))
        _run([str(python), "-c", IMPORT_CHECK], 90, 100, feedback)
        mark_ready(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    stop_workers()
    for older in set(home().glob("env-*")) - {folder}:
        shutil.rmtree(older, ignore_errors=True)
    return python


def _succeeds(command: list[str], feedback: QgsProcessingFeedback) -> bool:
    try:
        _run(command, 2, 5, feedback, quiet=True)
    except UserError:
        return False
    return True


def _run(command: list[str], start: float, end: float, feedback: QgsProcessingFeedback, quiet: bool = False) -> None:
    child = Child(command, Interpreter(Path(command[0])).environment())
    done, last = start, ""
    while (line := child.line()) is not None:
        if feedback.isCanceled():
            child.kill()
            raise Cancelled
        done += (end - done) * (0.01 if line else 0.0003)  # pip does not say how much is left
        feedback.setProgress(done)
        if line and not quiet:
            feedback.pushConsoleInfo(last := line)
    if child.process.wait():
        raise UserError(
            tr(
                "Set-up failed ({cause}). Check the connection and proxy, or give a mirror or a folder of wheels.",
                cause=last,
            )
        )
