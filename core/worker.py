"""The child process that runs jobs for QGIS. Each way, a message is one line of JSON.

In: {"job", "values", "language", "folder"} or {"cancel": true}.
Out: [kind, content], ending in result, error or cancelled.
"""

import contextlib
import json
import os
import queue
import shutil
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from .. import core
from .errors import Cancelled, UserError
from .feedback import Feedback
from .installation import remedy
from .language import set_language, tr

IDLE_SECONDS = 600


class Worker:
    def __init__(self) -> None:
        # The pipes move off the standard streams: libraries print to stdout, and on Windows a library that
        # loads while a thread waits on stdin hangs.
        self._orders, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._jobs: queue.Queue[dict[str, Any]] = queue.Queue()
        self._cancel, self._sending = threading.Event(), threading.Lock()
        self._scratch: set[Path] = set()

    def serve(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        with contextlib.suppress(queue.Empty):
            while True:
                order = self._jobs.get(timeout=IDLE_SECONDS)
                self._send("started", None)
                self._send(*self._run(order))
                self._scratch.clear()

    def _listen(self) -> None:
        for line in self._orders:
            order = json.loads(line)
            if "job" in order:
                self._cancel.clear()
                self._jobs.put(order)
            else:
                self._cancel.set()
        # The pipe closed, so QGIS is gone.
        self._cancel.set()
        time.sleep(1 if self._scratch else 0)
        for folder in list(self._scratch):
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    def _run(self, order: dict[str, Any]) -> tuple[str, Any]:
        set_language(order["language"])
        try:
            job = getattr(core, order["job"])
        except (ImportError, OSError) as error:
            return "error", remedy(error)
        feedback = Feedback(
            lambda fraction: self._send("progress", fraction),
            lambda text: self._send("info", text),
            lambda text: self._send("warning", text),
            self._cancel.is_set,
            self._note_scratch,
        )
        try:
            os.chdir(order["folder"])
            return "result", job(**order["values"], feedback=feedback)
        except Cancelled:
            return "cancelled", None
        except UserError as error:
            return "error", str(error)
        except ImportError as error:
            return "error", remedy(error)
        except MemoryError:
            return "error", tr("The computer ran out of memory; close other programs or choose a smaller extent.")
        except OSError as error:
            return "error", tr(
                "A file could not be used ({cause}); check the disk and the folder's rights.", cause=error
            )
        except Exception as error:
            self._send("debug", traceback.format_exc())
            return "error", tr(
                "ClearScene met an unexpected problem ({cause}); please report it with the log.", cause=repr(error)
            )

    def _note_scratch(self, folder: Path) -> None:
        self._scratch.add(folder)
        self._send("scratch", str(folder))

    def _send(self, kind: str, content: Any) -> None:
        with self._sending, contextlib.suppress(OSError):
            self._replies.write(json.dumps([kind, content], default=float).encode() + b"\n")
            self._replies.flush()


if __name__ == "__main__":
    Worker().serve()
    sys.stderr.flush()
    os._exit(0)  # the listening thread holds a pipe that a normal exit would wait for
