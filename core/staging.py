"""Outputs appear whole or not at all, and never in an input's place."""

import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path
from types import TracebackType

from .errors import UserError
from .feedback import Feedback
from .language import tr

SCRATCH_PREFIX = ".clearscene-"
# What GDAL, QGIS and SQLite keep beside a file. After it is replaced these would describe the old one.
STALE_SIDECARS = (".aux.xml", ".ovr", ".msk", "-wal", "-shm")
STALE_SHAPEFILE_PARTS = (".qix", ".sbn", ".sbx", ".prj")
PathLike = str | Path


class Outputs:
    """Files are written in a hidden folder beside their destination, and moved there when the block ends well."""

    def __init__(self, inputs: Iterable[PathLike | None], feedback: Feedback) -> None:
        self._inputs = [Path(path) for path in inputs if path]
        self._feedback = feedback
        self._scratch: dict[Path, Path] = {}

    def stage(self, destination: PathLike) -> Path:
        """Where to write `destination` for now. Call it before the work, so that a bad path fails at once."""
        final = Path(destination).absolute()
        self._refuse_input(final)
        if final in self._scratch or final.is_dir():
            raise UserError(tr("{file} is a folder or another output; give this output a name of its own.", file=final))
        # Not mkdtemp: on Windows its folder is private, and files stay so when they are moved out of it.
        self._scratch[final] = final.with_name(SCRATCH_PREFIX + uuid.uuid4().hex[:12])
        try:
            self._scratch[final].mkdir(parents=True)
        except OSError as error:
            raise unwritable(final, error) from error
        self._feedback.on_scratch(self._scratch[final])
        return self._scratch[final] / final.name

    def optional(self, destination: PathLike | None) -> Path | None:
        return self.stage(destination) if destination else None

    def _refuse_input(self, final: Path) -> None:
        if final.exists() and any(path.exists() and final.samefile(path) for path in self._inputs):
            raise UserError(tr("{file} is an input of this tool; choose another name for the output.", file=final))

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        try:
            if error is None:
                self._feedback.check()
                for final, scratch in self._scratch.items():
                    _publish(scratch, final)
        finally:
            for scratch in self._scratch.values():
                shutil.rmtree(scratch, ignore_errors=True)


def _publish(scratch: Path, final: Path) -> None:
    replacing = final.exists()
    try:
        (scratch / final.name).replace(final)
        for suffix in STALE_SIDECARS:
            Path(f"{final}{suffix}").unlink(missing_ok=True)
        for suffix in STALE_SHAPEFILE_PARTS if final.suffix.lower() == ".shp" else ():
            final.with_suffix(suffix).unlink(missing_ok=True)
        for sidecar in scratch.iterdir():
            target = final.with_name(sidecar.name)
            # scene.qml may be the style of scene.jp2, when the new file is scene.tif.
            if replacing or target.suffix != ".qml" or not target.exists():
                sidecar.replace(target)
    except OSError as error:
        raise unwritable(final, error) from error


def unwritable(path: Path, error: Exception) -> UserError:
    return UserError(
        tr(
            "{file} cannot be written ({cause}); free some space, close it in other programs or choose another folder.",
            file=path.name,
            cause=getattr(error, "strerror", None) or str(error).splitlines()[0],
        )
    )
