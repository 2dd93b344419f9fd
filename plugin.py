"""The plugin: it sets the language and adds the provider."""

from typing import Any

from qgis.core import QgsApplication

from .algorithms.provider import Provider
from .core.language import set_language


class ClearScenePlugin:
    provider: Any = None

    def initProcessing(self) -> None:
        if self.provider is None:
            set_language(QgsApplication.instance().translation() or QgsApplication.locale())
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
            self.provider = None
