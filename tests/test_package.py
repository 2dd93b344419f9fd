"""The three ways to install: the zip, a clone, and pip."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from clearscene.core.installation import REQUIREMENTS
from clearscene.scripts.package import plugin_files, write_zip
from helpers import ROOT, read

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


@pytest.mark.parametrize("folder", ["clearscene", "ClearScene-main"])
def test_qgis_process_runs_the_zip_or_a_clone_of_any_name(samples, tmp_path, folder):
    plugins = tmp_path / "profiles/default/python/plugins"
    if folder == "clearscene":
        zipfile.ZipFile(write_zip(tmp_path)).extractall(plugins)
    else:
        plugins.mkdir(parents=True)
        (plugins / folder).symlink_to(ROOT)
    environment = {**os.environ, "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path)}
    subprocess.run(["qgis_process", "plugins", "enable", folder], env=environment, capture_output=True)
    command = [
        "qgis_process",
        "--json",
        "run",
        "clearscene:detectclouds",
        "--",
        f"INPUT={samples['cloudy_before']}",
        "OUTPUT=m.tif",
    ]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["results"]["CLOUD_COVER"] == pytest.approx(
        100 * (read(tmp_path / "m.tif") == 1).mean()
    )


def test_pip_installs_core_with_its_weights(samples, tmp_path):
    for file in [*plugin_files(), "pyproject.toml"]:
        (tmp_path / "source" / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / file, tmp_path / "source" / file)
    options = ["-q", "--no-deps", "--no-index", "--no-build-isolation", "--target", "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "./source"], cwd=tmp_path, check=True)
    script = "from clearscene import core; [getattr(core, job) for job in core.JOBS];"
    script += f"core.despeckle({str(samples['radar_before'])!r}, 'out.tif')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path / "site", check=True)
    assert read(tmp_path / "site/out.tif").shape == (512, 512)


def test_versions_and_requirements_agree():
    assert f"\nversion={PROJECT['project']['version']}\n" in (ROOT / "metadata.txt").read_text()
    assert set(PROJECT["project"]["dependencies"]) == {"numpy", *REQUIREMENTS.values()}
