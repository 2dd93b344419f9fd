import importlib
import os
import runpy
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]
STATUS = pytest.StashKey[int]()
runpy.run_path(str(ROOT / "bootstrap.py"))["register"]()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def provider(qgis_app, qgis_processing):
    import clearscene

    plugin = clearscene.classFactory(None)
    plugin.initProcessing()
    yield plugin.provider
    plugin.unload()


@pytest.fixture
def run(provider):
    """Run a tool through Processing."""
    import processing

    def run_tool(tool, feedback=None, **values):
        values = {key: str(value) if isinstance(value, Path) else value for key, value in values.items()}
        return processing.run(f"clearscene:{tool}", values, feedback=feedback)

    return run_tool


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    from clearscene.core import sample_data

    return {name: Path(path) for name, path in sample_data(tmp_path_factory.mktemp("samples")).items()}


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("CLEARSCENE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("real imagery is absent; set CLEARSCENE_DATA")
    return folder


def pytest_sessionfinish(session, exitstatus):
    session.config.stash[STATUS] = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """Leave with the tests' status, since QGIS can crash while Python tears it down."""
    if STATUS in config.stash:
        sys.stdout.flush()
        os._exit(config.stash[STATUS])


@pytest.fixture
def in_float32(monkeypatch):
    """No bfloat16, and the byte layers compute in floats, as they do on a GPU."""
    model_file = importlib.import_module("clearscene.core.learning.model_file")
    monkeypatch.setenv("CLEARSCENE_FLOAT32", "1")
    monkeypatch.setattr("clearscene.core.learning.byte_layers.has_byte_convolution", lambda: False)
    # Or a job would get a network that an earlier test has left ready in another format.
    monkeypatch.setattr(model_file, "_cached", model_file._cached.__wrapped__)
