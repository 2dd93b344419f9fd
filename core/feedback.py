"""How a job talks to whoever started it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from .errors import Cancelled


def _ignore(_: object) -> None:
    pass


@dataclass(frozen=True)
class Feedback:
    on_progress: Callable[[float], None] = _ignore
    info: Callable[[str], None] = _ignore
    warn: Callable[[str], None] = _ignore
    is_cancelled: Callable[[], bool] = lambda: False
    # Told of each folder of unfinished output, so that it can be removed even if the job is killed.
    on_scratch: Callable[[Path], None] = _ignore

    def check(self) -> None:
        if self.is_cancelled():
            raise Cancelled

    def progress(self, fraction: float) -> None:
        """Report the fraction done. This is also where a cancelled job stops."""
        self.check()
        self.on_progress(fraction)

    def part(self, start: float, end: float) -> "Feedback":
        """Feedback for one stage, whose 0 to 1 is this one's start to end."""
        return replace(self, on_progress=lambda fraction: self.on_progress(start + fraction * (end - start)))

    def quiet(self) -> "Feedback":
        """Feedback for one of many items: it can be cancelled but reports nothing."""
        return Feedback(is_cancelled=self.is_cancelled, on_scratch=self.on_scratch)


SILENT = Feedback()
