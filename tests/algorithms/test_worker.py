import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from qgis.core import QgsProcessingException, QgsProcessingFeedback

from helpers import ROOT, read, speckled, write


class Trigger(QgsProcessingFeedback):
    """Calls `action` once, when the tool first logs something."""

    def __init__(self, action):
        super().__init__()
        self.action = action

    def pushInfo(self, text):
        action, self.action = self.action, lambda _: None
        action(self)


@pytest.fixture
def client(provider):
    from clearscene.algorithms.runtime import client

    return client


@pytest.fixture
def large(tmp_path):
    (tmp_path / "out.tif").write_text("earlier")
    return write(tmp_path / "in.tif", speckled(np.ones((3000, 3000)), 4))


def nothing_was_lost(folder):
    return (
        sorted(p.name for p in folder.iterdir()) == ["in.tif", "out.tif"]
        and (folder / "out.tif").read_text() == "earlier"
    )


def test_the_worker_stays_warm_through_errors_and_cancel(run, client, large, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE", 120)  # or a busy machine's worker is killed as if it were stuck
    run("checkinstallation")
    workers = client.worker_ids()
    with pytest.raises(QgsProcessingException, match=r"^\S+in\.tif is an input of this tool; [^\n]+$"):
        run("despeckle", INPUT=large, OUTPUT=large)
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("despeckle", Trigger(lambda feedback: feedback.cancel()), INPUT=large, OUTPUT=tmp_path / "out.tif")
    assert nothing_was_lost(tmp_path)
    assert client.worker_ids() == workers


@pytest.mark.parametrize(("fate", "message"), [(signal.SIGKILL, "stopped unexpectedly"), (signal.SIGSTOP, "Cancelled")])
def test_a_dead_or_stuck_worker_loses_nothing(run, client, large, tmp_path, fate, message):
    def strike(feedback):
        for worker in client.worker_ids():
            os.kill(worker, fate)
        if fate == signal.SIGSTOP:
            feedback.cancel()

    client.stop_workers()
    with pytest.raises(QgsProcessingException, match=message):
        run("despeckle", Trigger(strike), INPUT=large, OUTPUT=tmp_path / "out.tif")
    assert nothing_was_lost(tmp_path)
    assert run("checkinstallation")["FAULTS"] == 0


def test_two_tasks_run_at_once(client, samples, tmp_path):
    both_started = threading.Barrier(2, timeout=120)

    def task(name):
        values = {"input": str(samples["radar_before"]), "output": str(tmp_path / name)}
        client.run_job("despeckle", values, Trigger(lambda _: both_started.wait()))

    threads = [threading.Thread(target=task, args=[name]) for name in ("a.tif", "b.tif")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(client.worker_ids()) == 2
    assert (read(tmp_path / "a.tif") == read(tmp_path / "b.tif")).all()


def test_qgis_never_loads_torch_and_no_worker_outlives_it(samples, tmp_path):
    script = f"""
import os, runpy, sys
runpy.run_path({str(ROOT / "bootstrap.py")!r})["register"]()
sys.stdout = None
from clearscene.scripts.headless import start_qgis
application = start_qgis()
import processing
from clearscene.algorithms.runtime.client import worker_ids
processing.run("clearscene:despeckle", {{"INPUT": {str(samples["radar_before"])!r}, "OUTPUT": "out.tif"}})
os.write(1, f"{{worker_ids()[0]}} {{sorted({{'torch', 'numba'}} & set(sys.modules))}}".encode())
os.kill(os.getpid(), 9)
"""
    environment = {**os.environ, "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.endswith(" []"), done.stderr
    assert (tmp_path / "out.tif").exists()
    command, deadline = Path(f"/proc/{done.stdout.split()[0]}/cmdline"), time.monotonic() + 30
    while command.exists() and command.read_bytes():  # empty for a zombie
        assert time.monotonic() < deadline
        time.sleep(0.1)
