"""ClearScene. QGIS enters through classFactory; scripts import clearscene.core, which needs no QGIS."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .plugin import ClearScenePlugin

    return ClearScenePlugin()
