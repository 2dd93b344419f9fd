import json
import sys

import pytest
from qgis.core import QgsNetworkAccessManager, QgsProcessingException, QgsProcessingFeedback, QgsSettings
from qgis.PyQt.QtNetwork import QNetworkProxy

from clearscene.core.errors import UserError
from clearscene.core.installation import remedy


@pytest.fixture
def interpreter(provider, tmp_path, monkeypatch):
    from clearscene.algorithms.runtime import installer, interpreter

    for module in (interpreter, installer):
        monkeypatch.setattr(module, "home", lambda: tmp_path / "配置 1")
    yield interpreter
    QgsSettings().remove(f"Processing/Configuration/{interpreter.SETTING}")


def test_a_tool_run_before_set_up_says_what_to_click(run, interpreter, samples, monkeypatch):
    monkeypatch.setattr(interpreter, "ESSENTIAL", ["a_package_that_is_missing"])
    with pytest.raises(QgsProcessingException, match="Set-up > Install dependencies"):
        run("despeckle", INPUT=samples["radar_before"], OUTPUT="TEMPORARY_OUTPUT")
    assert run("checkinstallation")["FAULTS"] == 1


def test_the_private_environment_is_built_used_and_noticed_when_stale(run, interpreter, tmp_path):
    """QGIS's Python has every package here, so an empty folder of wheels is enough."""
    run("installdependencies", WHEELS=tmp_path)
    assert interpreter.find_interpreter().path.is_relative_to(interpreter.home())
    assert run("checkinstallation")["FAULTS"] == 0
    ready = json.loads((interpreter.home() / "ready.json").read_text())
    ready["foundation"]["numpy"] = "1.0"
    (interpreter.home() / "ready.json").write_text(json.dumps(ready))
    with pytest.raises(UserError, match="QGIS has changed"):
        interpreter.find_interpreter()


def test_a_failed_or_cancelled_set_up_leaves_nothing(run, interpreter, tmp_path, monkeypatch):
    from clearscene.algorithms.runtime import installer

    monkeypatch.setattr(installer, "REQUIREMENTS", {"absent": "absent"})
    with pytest.raises(QgsProcessingException, match=r"Set-up failed.*absent"):
        run("installdependencies", WHEELS=tmp_path)
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda percent: percent > 2 and feedback.cancel())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("installdependencies", feedback, WHEELS=tmp_path)
    assert not list(interpreter.home().iterdir())


def test_the_setting_comes_first(interpreter, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", sys.prefix)
    monkeypatch.setenv("PYTHONEXECUTABLE", sys.executable)
    (tmp_path / "python").touch()
    QgsSettings().setValue(f"Processing/Configuration/{interpreter.SETTING}", f'"{tmp_path / "python"}"')
    assert interpreter.find_interpreter().path == tmp_path / "python"
    assert not {"PYTHONHOME", "PYTHONEXECUTABLE"} & set(interpreter.find_interpreter().environment())


@pytest.mark.parametrize(
    ("executable", "prefix", "python"),
    [
        ("OSGeo4W/bin/qgis-bin.exe", "OSGeo4W/apps/Python312", "OSGeo4W/apps/Python312/python.exe"),
        ("QGIS.app/Contents/MacOS/QGIS", "QGIS.app/Contents/MacOS", "QGIS.app/Contents/MacOS/bin/python3"),
        ("QGIS.app/Contents/MacOS/QGIS", "QGIS.app/Contents/Frameworks", "QGIS.app/Contents/MacOS/python"),
    ],
)
def test_python_is_found_where_qgis_is_the_executable(interpreter, tmp_path, monkeypatch, executable, prefix, python):
    for name in (executable, python):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setattr(sys, "executable", str(tmp_path / executable))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / prefix))
    assert interpreter.qgis_python() == tmp_path / python


def test_the_proxy_reaches_child_processes(interpreter):
    manager = QgsNetworkAccessManager.instance()
    manager.setFallbackProxyAndExcludes(
        QNetworkProxy(QNetworkProxy.ProxyType.HttpProxy, "localhost", 81, "u", "p@s:"), [], []
    )
    try:
        assert interpreter.find_interpreter().environment()["https_proxy"] == "http://u:p%40s:@localhost:81"
    finally:
        manager.setFallbackProxyAndExcludes(QNetworkProxy(), [], [])


def test_pip_is_told_the_right_sources(provider):
    from clearscene.algorithms.runtime.installer import Wishes, pip_arguments

    windows = pip_arguments(Wishes(cuda=True, mirror="http://localhost/simple"), "win32", "1.26.4")
    assert {"torch<2.9", "numpy==1.26.4", "--index-url=http://localhost/simple"} <= set(windows)
    assert any(word.endswith("/cu126") for word in windows)
    assert any(word.endswith("/cpu") for word in pip_arguments(Wishes(), "linux", "2.0"))
    assert not any("http" in word for word in pip_arguments(Wishes(wheels="w"), "linux", "2.0"))


def test_winerror_1114_has_its_own_remedy():
    assert "Visual C++" in remedy(OSError("[WinError 1114] A dynamic link library initialization routine failed"))
