import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from clearscene import core
from clearscene.core.cluster import run_many
from clearscene.core.errors import UserError
from clearscene.core.feedback import Feedback
from helpers import ROOT, features, read


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and two workers on loopback."""
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "clearscene").symlink_to(ROOT)
    file, environment = folder / "scheduler.json", {**os.environ, "PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"}
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    commands = [["scheduler", "--port", "0"]] + [["worker", "--nthreads", "1", "--no-nanny"]] * 2
    dask = [sys.executable, "-m", "dask"]
    processes = [
        subprocess.Popen([*dask, *c, *common], env=environment, cwd=folder, stderr=subprocess.DEVNULL) for c in commands
    ]
    try:
        from distributed import Client

        with Client(scheduler_file=str(file), timeout=90) as client:
            client.wait_for_workers(2, 90)
        yield json.loads(file.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_one_failure_spoils_no_other(samples, tmp_path):
    calls = [
        {"input": path, "output": tmp_path / f"{n}.tif"} for n, path in enumerate(["gone.tif", samples["radar_before"]])
    ]
    failed, done = run_many(core.despeckle, calls)
    assert isinstance(failed, UserError)
    assert done["looks_used"] > 1


def test_any_job_and_screening_match_the_local_result(cluster, samples, tmp_path):
    (remote,) = run_many(core.despeckle, [{"input": samples["radar_before"], "output": tmp_path / "a.tif"}], cluster[0])
    assert remote == core.despeckle(samples["radar_before"], tmp_path / "b.tif")
    for name, address in (("local", ""), ("remote", cluster[0])):
        core.screen_clouds(samples["cloudy_before"].parent, tmp_path / f"{name}.gpkg", scheduler=address)
    local, remote = (
        [row["cloud_pct"] for row, _ in features(tmp_path / f"{name}.gpkg")] for name in ("local", "remote")
    )
    assert remote == pytest.approx(local, abs=0.02)


def test_losing_a_worker_loses_no_photo(cluster, samples, tmp_path):
    address, workers = cluster
    (tmp_path / "in").mkdir()
    for number in range(12):
        shutil.copy(samples[f"photo_{number % 4 + 1}"], tmp_path / "in" / f"{number:02}.jpg")

    def kill_midway(fraction):
        if fraction > 0.3 and workers[0].poll() is None:
            workers[0].kill()
            time.sleep(0.1)

    figures = core.enhance_flight(
        tmp_path / "in", tmp_path / "remote", scheduler=address, feedback=Feedback(kill_midway)
    )
    core.enhance_flight(tmp_path / "in", tmp_path / "local")
    assert workers[0].poll() is not None
    assert (figures["enhanced"], figures["failed"]) == (12, 0)
    for photo in (tmp_path / "local").glob("*.jpg"):
        assert abs(read(photo).astype(int) - read(tmp_path / "remote" / photo.name)).mean() < 0.2
