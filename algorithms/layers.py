"""QGIS's layers as the plain values that jobs take, and results as styled layers."""

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterLayer,
)
from qgis.PyQt import sip

from ..core.errors import UserError
from ..core.language import tr

MAX_FEATURES = 200_000


def wkt_of(crs: QgsCoordinateReferenceSystem) -> str:
    return crs.toWkt(QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED) if crs.isValid() else ""


def raster_source(layer: QgsRasterLayer) -> dict[str, Any]:
    if layer.providerType() != "gdal":
        raise UserError(
            tr("{name} is not a file on disk; use Export > Save As to make a GeoTIFF of it first.", name=layer.name())
        )
    registry, provider = QgsProviderRegistry.instance(), layer.dataProvider()
    parts = registry.decodeUri("gdal", layer.source())
    if parts.get("layerName"):  # one raster among several in a GeoPackage or NetCDF file
        path = registry.encodeUri("gdal", {**parts, "openOptions": []})
    else:
        path = "".join(parts.get(part) or "" for part in ("vsiPrefix", "path", "vsiSuffix"))
    bands = range(1, layer.bandCount() + 1)
    return {
        "path": path,
        "crs": wkt_of(layer.crs()) if layer.crs() != provider.crs() else "",
        "nodata": [[(span.min(), span.max()) for span in provider.userNoDataValues(band)] for band in bands],
    }


def feature_list(source: QgsProcessingFeatureSource, file: str) -> dict[str, Any]:
    if source.featureCount() > MAX_FEATURES:
        raise UserError(
            tr("{name} has over {most} features; select fewer.", name=source.sourceName(), most=MAX_FEATURES)
        )
    names = source.fields().names()
    # A polygon that crosses itself still marks pixels.
    features = source.getFeatures(QgsFeatureRequest(), QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks)
    return {
        "name": source.sourceName(),
        "crs": wkt_of(source.sourceCrs()),
        "features": [
            (feature.geometry().asWkt(), dict(zip(names, map(_plain, feature.attributes()), strict=True)))
            for feature in features
            if feature.hasGeometry()
        ],
        "files": [file] if file else [],
    }


def _plain(value: Any) -> Any:
    """QGIS's NULL, and dates and the like, which are never class names, become None."""
    return value if isinstance(value, str | int | float) else None


class _StyleFromFile(QgsProcessingLayerPostProcessorInterface):
    """Processing loads its results without the style file beside them."""

    living: list["_StyleFromFile"] = []  # noqa: RUF012 (Python must keep them until QGIS is done with them)

    def postProcessLayer(self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: Any) -> None:
        style = Path(layer.source().split("|")[0]).with_suffix(".qml")
        if style.exists():
            layer.loadNamedStyle(str(style))


def present(path: str, source: str, context: QgsProcessingContext) -> None:
    """If the result is to be loaded, style it, and name it after what it holds and what it was made from."""
    if context.willLoadLayerOnCompletion(path):
        details, styler = context.layerToLoadOnCompletionDetails(path), _StyleFromFile()
        _StyleFromFile.living = [*(other for other in _StyleFromFile.living if not sip.isdeleted(other)), styler]
        details.setPostProcessor(styler)
        if source and not Path(source).is_relative_to(QgsProcessingUtils.tempFolder()):
            details.name = f"{details.name} ({Path(source).stem})"
