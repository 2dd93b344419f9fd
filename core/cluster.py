"""Many independent pieces of work, on this machine's cores or on a Dask cluster."""

import functools
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from .errors import Cancelled, UserError
from .feedback import SILENT, Feedback
from .language import tr
from .tiling import pipeline

T = TypeVar("T")
MAX_FILES_AT_ONCE = 8


def run_many(
    job: Callable[..., T],
    calls: Sequence[Mapping[str, Any]],
    scheduler: str = "",
    feedback: Feedback = SILENT,
    at_once: int = MAX_FILES_AT_ONCE,
) -> list[T | UserError]:
    """The result of job(**call) for each call, or the error that stopped it. One failure spoils no other.

    With the address of a Dask scheduler the calls run on its workers, which need ClearScene and the same paths.
    """
    if scheduler.strip():
        return _on_cluster(job, calls, scheduler.strip(), feedback)
    results = pipeline(calls, dict, lambda _, call: _attempt(job, call, feedback.quiet()), feedback, at_once)
    return [result for _, result in results]


def _attempt(job: Callable[..., T], call: Mapping[str, Any], feedback: Feedback = SILENT) -> T | UserError:
    try:
        return job(**call, feedback=feedback)
    except Cancelled:
        raise
    except UserError as error:
        return UserError(str(error))  # without the traceback, which holds the pixels
    except Exception as error:  # a flight of thousands must not end at one strange file
        return UserError(f"{type(error).__name__}: {error}")


def _on_cluster(
    job: Callable[..., T], calls: Sequence[Mapping[str, Any]], scheduler: str, feedback: Feedback
) -> list[T | UserError]:
    with _client(scheduler) as client:
        # Bound into partials, or Dask would look for task keys among the user's strings.
        futures = [client.submit(functools.partial(_attempt, job, call), pure=False) for call in calls]
        while (done := sum(future.done() for future in futures)) < len(futures):
            feedback.progress(done / len(futures))
            time.sleep(0.1)
        return [future.result() if future.status == "finished" else _lost(future) for future in futures]


def _lost(future: Any) -> UserError:
    cause = future.exception() if future.status == "error" else future.status
    return UserError(tr("The cluster could not do this work ({cause}); check its workers.", cause=cause))


def _client(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise UserError(tr("Dask is not installed; run Install dependencies with Dask ticked.")) from error
    try:
        return Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            tr("No Dask scheduler answers at {address}; start it, or clear the address.", address=scheduler)
        ) from error
