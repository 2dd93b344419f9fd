"""A child process whose output is read line by line without blocking QGIS."""

import contextlib
import queue
import subprocess  # nosec B404
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import IO


class Child:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str], errors: IO[bytes] | None = None) -> None:
        """stderr goes to `errors`, or else joins stdout. No stream is inherited: QGIS may have none."""
        hidden = subprocess.CREATE_NO_WINDOW if sys.platform == "win32" else 0  # type: ignore[attr-defined]
        # A list of arguments, with no shell.
        self.process = subprocess.Popen(  # nosec B603
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors or subprocess.STDOUT,
            env=environment,
            creationflags=hidden,
        )
        self._lines: queue.Queue[str | None] = queue.Queue()
        threading.Thread(target=self._pump, daemon=True).start()

    def _pump(self) -> None:
        for line in self.process.stdout or ():
            self._lines.put(line.decode("utf-8", "replace").strip())
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout):
            with contextlib.suppress(OSError):
                if pipe:
                    pipe.close()
        self._lines.put(None)

    def line(self) -> str | None:
        """The next line; empty if none comes soon; None once the process has ended."""
        try:
            return self._lines.get(timeout=0.05)
        except queue.Empty:
            return ""

    def send(self, line: str) -> None:
        with contextlib.suppress(OSError, ValueError):  # a dead child shows at the next read
            if self.process.stdin:
                self.process.stdin.write(line.encode() + b"\n")
                self.process.stdin.flush()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
