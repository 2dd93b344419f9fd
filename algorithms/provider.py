"""The ClearScene branch of the Processing toolbox."""

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..core.language import tr
from .runtime.client import stop_workers
from .runtime.interpreter import SETTING
from .tool import ICON
from .tools import assessment, change, clouds, photos, sar, setup

TOOLS = [tool for module in (sar, clouds, change, photos, assessment, setup) for tool in module.TOOLS]


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "clearscene"

    def name(self) -> str:
        return "ClearScene"

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def svgIconPath(self) -> str:
        return ICON

    def load(self) -> bool:
        ProcessingConfig.settingIcons[self.name()] = self.icon()
        label = tr("Python interpreter (leave empty for automatic)")
        ProcessingConfig.addSetting(Setting(self.name(), SETTING, label, "", valuetype=Setting.FILE))
        ProcessingConfig.readSettings()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(SETTING)
        stop_workers()

    def loadAlgorithms(self) -> None:
        for tool in TOOLS:
            self.addAlgorithm(tool())

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff", "jpg", "jpeg", "png", "img"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        """QGIS 4 asks this instead."""
        drivers = ("GTiff", "GTiff", "JPEG", "JPEG", "PNG", "HFA")
        return list(zip(drivers, self.supportedOutputRasterLayerExtensions(), strict=True))

    def defaultRasterFileExtension(self) -> str:
        return "tif"

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg", "shp", "geojson"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False
