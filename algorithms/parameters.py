"""The kinds of parameter. Each is a QGIS definition with the way to read it as a plain value.

A job takes each parameter under its name in lower case.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis import core as q

from ..core.defaults import Bounded
from ..core.errors import UserError
from ..core.language import tr
from .layers import feature_list, raster_source, wkt_of

Flag = q.QgsProcessingParameterDefinition.Flag
Reader = Callable[[q.QgsProcessingAlgorithm, dict[str, Any], q.QgsProcessingContext], Any]


@dataclass
class Parameter:
    definition: q.QgsProcessingParameterDefinition
    help: str
    read: Reader

    def __post_init__(self) -> None:
        self.name: str = self.definition.name()
        self.is_output: bool = self.definition.isDestination()
        self.definition.setHelp(self.help)


def advanced(*parameters: Parameter) -> list[Parameter]:
    for parameter in parameters:
        parameter.definition.setFlags(parameter.definition.flags() | Flag.FlagAdvanced)
    return list(parameters)


def _by(method: str, name: str) -> Reader:
    return lambda tool, values, context: getattr(tool, method)(values, name, context)


def _is_file(value: Any) -> bool:
    return isinstance(value, str) and len(value) < 4096 and Path(value).is_file()


class _RasterDefinition(q.QgsProcessingParameterRasterLayer):
    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        # QGIS would load the file and gather statistics, which can take longer than the tool does.
        return _is_file(value) or super().checkValueIsAcceptable(value, context)


def raster(name: str, label: str, help: str, optional: bool = False) -> Parameter:
    def read(tool: q.QgsProcessingAlgorithm, values: dict[str, Any], context: q.QgsProcessingContext) -> Any:
        value, project = values.get(name), context.project()
        if _is_file(value) and not (project and any(layer.source() == value for layer in project.mapLayers().values())):
            return {"path": value}
        if layer := tool.parameterAsRasterLayer(values, name, context):
            return raster_source(layer)
        if value or not optional:
            raise UserError(
                tr("{file} is missing, damaged or not a raster; copy or download it again.", file=value or label)
            )
        return None

    return Parameter(_RasterDefinition(name, label, optional=optional), help, read)


def features(name: str, label: str, help: str, points: bool = False) -> Parameter:
    def read(tool: q.QgsProcessingAlgorithm, values: dict[str, Any], context: q.QgsProcessingContext) -> Any:
        if (source := tool.parameterAsSource(values, name, context)) is not None:
            layer = tool.parameterAsVectorLayer(values, name, context)
            return feature_list(source, layer.source().split("|")[0] if layer else "")
        if values.get(name):
            raise UserError(tr("{file} is missing, damaged or not a vector layer; save it again.", file=values[name]))
        return None

    kinds = [
        q.QgsProcessing.SourceType.TypeVectorPolygon,
        *([q.QgsProcessing.SourceType.TypeVectorPoint] if points else []),
    ]
    return Parameter(q.QgsProcessingParameterFeatureSource(name, label, kinds, optional=True), help, read)


def field(name: str, label: str, help: str, layer: str) -> Parameter:
    definition = q.QgsProcessingParameterField(name, label, parentLayerParameterName=layer, optional=True)
    return Parameter(definition, help, _by("parameterAsString", name))


def choice(name: str, label: str, help: str, keys: Sequence[str], labels: Sequence[str]) -> Parameter:
    def read(tool: q.QgsProcessingAlgorithm, values: dict[str, Any], context: q.QgsProcessingContext) -> str:
        return keys[tool.parameterAsEnum(values, name, context)]

    return Parameter(q.QgsProcessingParameterEnum(name, label, list(labels), defaultValue=0), help, read)


def number(name: str, label: str, help: str, bounds: Bounded[Any]) -> Parameter:
    whole, kinds = isinstance(bounds.default, int), q.QgsProcessingParameterNumber.Type
    definition = q.QgsProcessingParameterNumber(
        name, label, kinds.Integer if whole else kinds.Double, bounds.default, minValue=bounds.low, maxValue=bounds.high
    )
    definition.setMetadata({"widget_wrapper": {"decimals": 4 if 0 < bounds.default < 0.1 else 2}})
    return Parameter(definition, help, _by("parameterAsInt" if whole else "parameterAsDouble", name))


def switch(name: str, label: str, help: str, default: bool) -> Parameter:
    return Parameter(q.QgsProcessingParameterBoolean(name, label, default), help, _by("parameterAsBoolean", name))


def text(name: str, label: str, help: str) -> Parameter:
    return Parameter(q.QgsProcessingParameterString(name, label, optional=True), help, _by("parameterAsString", name))


def extent(name: str, label: str, help: str) -> Parameter:
    def read(tool: q.QgsProcessingAlgorithm, values: dict[str, Any], context: q.QgsProcessingContext) -> Any:
        box = tool.parameterAsExtent(values, name, context)
        if box.isNull():
            return None
        bounds = (box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum())
        return {"bounds": bounds, "crs": wkt_of(tool.parameterAsExtentCrs(values, name, context))}

    return Parameter(q.QgsProcessingParameterExtent(name, label, optional=True), help, read)


def folder(name: str, label: str, help: str, optional: bool = False) -> Parameter:
    definition = q.QgsProcessingParameterFile(
        name, label, q.QgsProcessingParameterFile.Behavior.Folder, optional=optional
    )
    return Parameter(definition, help, _by("parameterAsFile", name))


def weights_file(name: str, label: str, help: str) -> Parameter:
    definition = q.QgsProcessingParameterFile(name, label, optional=True, fileFilter="Safetensors (*.safetensors)")
    return Parameter(definition, help, _by("parameterAsFile", name))


def raster_output(name: str, label: str, help: str, optional: bool = False, by_default: bool = False) -> Parameter:
    definition = q.QgsProcessingParameterRasterDestination(
        name, label, optional=optional, createByDefault=by_default or not optional
    )
    return Parameter(definition, help, _by("parameterAsOutputLayer", name))


def polygon_output(name: str, label: str, help: str, optional: bool = False) -> Parameter:
    kind = q.QgsProcessing.SourceType.TypeVectorPolygon
    definition = q.QgsProcessingParameterVectorDestination(
        name, label, kind, optional=optional, createByDefault=not optional
    )
    return Parameter(definition, help, _by("parameterAsOutputLayer", name))


def file_output(
    name: str, label: str, help: str, kind: str, optional: bool = True, by_default: bool = False
) -> Parameter:
    definition = q.QgsProcessingParameterFileDestination(
        name, label, f"{kind.upper()} (*.{kind})", optional=optional, createByDefault=by_default or not optional
    )
    return Parameter(definition, help, _by("parameterAsFileOutput", name))


def folder_output(name: str, label: str, help: str) -> Parameter:
    return Parameter(q.QgsProcessingParameterFolderDestination(name, label), help, _by("parameterAsFileOutput", name))
