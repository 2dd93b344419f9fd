"""Running a job in a worker process. Workers stay warm, and each task that runs at once has its own."""

import json
import shutil
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingFeedback

from ...core.errors import Cancelled, UserError
from ...core.language import language, tr
from .child import Child
from .interpreter import Interpreter, find_interpreter

BOOTSTRAP = Path(__file__).parents[2] / "bootstrap.py"
PATIENCE = 1.2  # seconds that a cancelled job gets to stop by itself


class _Gone(Exception):
    """The worker ended before it took the job, as an idle one does."""


class Worker:
    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter, self._errors = interpreter, tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self.child = Child(
                [str(interpreter.path), str(BOOTSTRAP), "core.worker"], interpreter.environment(), self._errors
            )
        except OSError as error:
            raise UserError(
                tr("{file} cannot be started; run ClearScene > Set-up > Check installation.", file=interpreter.path)
            ) from error

    def run(self, job: str, values: dict[str, Any], feedback: QgsProcessingFeedback) -> dict[str, Any]:
        self.child.send(json.dumps({"job": job, "values": values, "language": language(), "folder": str(Path.cwd())}))
        started, deadline = False, None
        scratch: list[str] = []
        relay = {
            "progress": lambda fraction: feedback.setProgress(100 * fraction),
            "info": feedback.pushInfo,
            "warning": feedback.pushWarning,
            "debug": feedback.pushDebugInfo,
            "scratch": scratch.append,
        }
        while (line := self.child.line()) is not None:
            if feedback.isCanceled() and deadline is None:
                self.child.send(json.dumps({"cancel": True}))
                deadline = time.monotonic() + PATIENCE
            if deadline and time.monotonic() > deadline:
                break
            # Anything else was printed while Python started.
            kind, content = json.loads(line) if line.startswith('["') else ("", {})
            started |= kind == "started"
            if kind in relay:
                relay[kind](content)
            elif kind == "result":
                return content
            elif kind in ("error", "cancelled"):
                raise UserError(content) if kind == "error" else Cancelled
        self.child.kill()
        for folder in scratch:
            shutil.rmtree(folder, ignore_errors=True)
        raise Cancelled if deadline else self.crash(feedback) if started else _Gone

    def __del__(self) -> None:
        self._errors.close()

    def crash(self, feedback: QgsProcessingFeedback) -> UserError:
        self._errors.seek(0)
        feedback.pushDebugInfo(self._errors.read()[-3000:].decode("utf-8", "replace"))
        return UserError(
            tr(
                "ClearScene's worker stopped unexpectedly (code {code}), perhaps for lack of memory. "
                "Run the tool again, or run ClearScene > Set-up > Check installation.",
                code=self.child.process.returncode,
            )
        )

    @property
    def alive(self) -> bool:
        return self.child.process.poll() is None


_idle: list[Worker] = []
_everyone: list[Worker] = []
_lock = threading.Lock()


def run_job(job: str, values: dict[str, Any], feedback: QgsProcessingFeedback) -> dict[str, Any]:
    interpreter = find_interpreter()
    while True:
        with _lock:
            _everyone[:] = [worker for worker in _everyone if worker.alive]
            _idle[:] = [worker for worker in _idle if worker.alive and worker.interpreter == interpreter]
            warm = bool(_idle)
            worker = _idle.pop() if warm else Worker(interpreter)
            _everyone.extend([] if warm else [worker])
        try:
            return worker.run(job, values, feedback)
        except _Gone:
            if not warm:
                raise worker.crash(feedback) from None
        finally:
            with _lock:
                _idle.append(worker)


def worker_ids() -> list[int]:
    return [worker.child.process.pid for worker in _everyone if worker.alive]


def stop_workers() -> None:
    with _lock:
        for worker in _everyone:
            worker.child.kill()
