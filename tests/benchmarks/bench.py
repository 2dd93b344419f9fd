"""What the benchmarks share."""

import os
import runpy
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("CLEARSCENE_DATA", ROOT.parent / "shared" / "data"))
sys.path.append(str(ROOT / "tests"))
runpy.run_path(str(ROOT / "bootstrap.py"))["register"]()


def seconds(job, repeats=3):
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def mirrored(pixels, rows, columns):
    padding = [(0, max(0, rows - pixels.shape[-2])), (0, max(0, columns - pixels.shape[-1]))]
    return np.pad(pixels, [(0, 0)] * (pixels.ndim - 2) + padding, "symmetric")[..., :rows, :columns]


def table(header, rows):
    def cell(value):
        return "" if value is None else value if isinstance(value, str) else f"{value:.3f}"

    return "\n".join("| " + " | ".join(map(cell, row)) + " |" for row in [header, ["---"] * len(header), *rows])


def tool_seconds(tool, repeats=3, **values):
    """File to file through Processing, with a warm worker."""
    return seconds(lambda: processing_run(tool, **values), repeats)


_application = None


def processing_run(tool, **values):
    global _application
    from clearscene.scripts.headless import start_qgis

    _application = _application or start_qgis()
    import processing

    return processing.run(f"clearscene:{tool}", {k: str(v) if isinstance(v, Path) else v for k, v in values.items()})


def restart_workers():
    from clearscene.algorithms.runtime.client import stop_workers

    stop_workers()
