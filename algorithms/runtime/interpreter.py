"""Which Python runs the worker: the one in the settings, else the private environment, else QGIS's own."""

import importlib.util
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsApplication, QgsNetworkAccessManager, QgsSettings
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkProxy

from ...core.errors import UserError
from ...core.language import tr

SETTING = "CLEARSCENE_PYTHON"
ESSENTIAL = ("torch", "scipy", "safetensors", "PIL")
# glibc otherwise hands each tile's memory back to the system, and pays for it again on the next.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28), "MALLOC_TOP_PAD_": str(2**26)}


@dataclass(frozen=True)
class Interpreter:
    path: Path
    foreign: bool = False  # not QGIS's Python, nor built on it

    def environment(self) -> dict[str, str]:
        # OSGeo4W sets PYTHONEXECUTABLE, under which a venv's Python takes itself for QGIS's own.
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONEXECUTABLE"}
        if self.foreign:
            for name in ("PYTHONHOME", "PYTHONPATH", "GDAL_DATA", "GDAL_DRIVER_PATH", "PROJ_LIB", "PROJ_DATA"):
                variables.pop(name, None)
            for data in (self.path.parents[1] / "share/proj", self.path.parent / "Library/share/proj"):
                if data.is_dir():  # a conda environment that was not activated
                    variables["PROJ_DATA"] = str(data)
        return ALLOCATOR | variables | proxy_variables() | {"PYTHONUTF8": "1", "PYTHONIOENCODING": "utf-8"}


def proxy_variables() -> dict[str, str]:
    proxy = QgsNetworkAccessManager.instance().fallbackProxy()
    if not proxy.hostName():
        return {}
    url = QUrl()
    url.setScheme("socks5" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http")
    url.setHost(proxy.hostName())
    url.setPort(proxy.port())
    if proxy.user():
        url.setUserName(proxy.user())
        url.setPassword(proxy.password())
    return dict.fromkeys(("http_proxy", "https_proxy"), bytes(url.toEncoded()).decode())


def qgis_python() -> Path:
    """sys.executable is QGIS itself on Windows and macOS."""
    versioned, beside = f"python3.{sys.version_info.minor}", Path(sys.executable).parent
    windows, unix = Path(sys.prefix, "python.exe"), Path(sys.prefix, "bin", versioned)
    for path in (windows, unix, beside / "bin/python3", beside / "python"):  # the last two are macOS bundles
        if path.is_file():
            return path
    raise UserError(tr("QGIS's Python was not found; name one under Options > Processing > Providers > ClearScene."))


def home() -> Path:
    """Outside the plugin's folder, which an update replaces."""
    return Path(QgsApplication.qgisSettingsDirPath(), "clearscene")


def python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def foundation() -> dict[str, str]:
    """What a private environment is built on. If any of it changes, the environment no longer works."""
    import numpy

    return {
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "path": str(qgis_python()),
        "numpy": numpy.__version__,
    }


def mark_ready(environment: Path) -> None:
    partial = home() / "ready.partial"
    partial.write_text(json.dumps({"folder": environment.name, "foundation": foundation()}), "utf-8")
    partial.replace(home() / "ready.json")


def find_interpreter() -> Interpreter:
    if chosen := str(QgsSettings().value(f"Processing/Configuration/{SETTING}") or "").strip().strip('"'):
        if not Path(chosen).is_file():
            raise UserError(
                tr(
                    "{file} does not exist; correct it under Options > Processing > Providers > ClearScene.",
                    file=chosen,
                )
            )
        return Interpreter(Path(chosen), foreign=Path(chosen).resolve() != Path(sys.executable).resolve())
    if (home() / "ready.json").exists():
        ready = json.loads((home() / "ready.json").read_text("utf-8"))
        python = python_in(home() / ready["folder"])
        if ready["foundation"] != foundation() or not python.exists():
            raise UserError(tr("QGIS has changed since set-up. Run ClearScene > Set-up > Install dependencies again."))
        return Interpreter(python)
    if all(importlib.util.find_spec(name) for name in ESSENTIAL):
        return Interpreter(qgis_python())
    raise UserError(
        tr("ClearScene is not set up yet. In the Processing toolbox, run ClearScene > Set-up > Install dependencies.")
    )
