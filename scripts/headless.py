"""QGIS and the plugin without a window, for scripts that are run through bootstrap.py."""

import sys
from pathlib import Path

from qgis.core import QgsApplication

ROOT = Path(__file__).parents[1]


def start_qgis(widgets: bool = False) -> QgsApplication:
    application = QgsApplication([], widgets)
    application.initQgis()
    sys.path.append(f"{QgsApplication.pkgDataPath()}/python/plugins")
    from processing.core.Processing import Processing

    from ..plugin import ClearScenePlugin

    Processing.initialize()
    application.plugin = ClearScenePlugin()
    application.plugin.initProcessing()
    return application
