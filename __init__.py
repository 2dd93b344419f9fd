"""ClearScene. QGIS enters through classFactory; scripts import clearscene.core, which needs no QGIS."""

import sys
from typing import Any


def classFactory(iface: Any) -> Any:
    if sys.version_info < (3, 10):  # noqa: UP036 (older Windows installers of QGIS carry 3.9)
        raise RuntimeError("ClearScene needs a QGIS with Python 3.10 or later; please update QGIS.")
    from .plugin import ClearScenePlugin

    return ClearScenePlugin()
