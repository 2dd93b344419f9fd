"""Landsat and Sentinel-2 scenes as delivered, one file a band, opened as one raster."""

import re
from dataclasses import dataclass
from pathlib import Path

from osgeo import gdal

from ..feedback import SILENT, Feedback
from ..language import tr
from .reader import Raster
from .source import Extent, Source, as_layer, open_dataset

_LANDSAT = re.compile(
    r"(?P<scene>L[COTE]0?(?P<mission>[4-9])\w+?)_(?P<part>(?:SR_|ST_)?B\d\w*|MTL|BQA|(?:SR_|ST_)?QA\w*|[SV][AZ]A|ST_\w+)",
    re.I,
)
_SENTINEL = re.compile(
    r"(?P<scene>(?:.+_)??)(?P<part>B0[1-9]|B1[0-2]|B8A|TCI|SCL|AOT|WVP|PVI)(?:_(?P<metres>\d0)m)?", re.I
)
_NAMES = ("blue", "green", "red", "nir", "swir1", "swir2")
_TM, _OLI = ("B1", "B2", "B3", "B4", "B5", "B7"), ("B2", "B3", "B4", "B5", "B6", "B7")
_MSI = ("B02", "B03", "B04", "B08", "B11", "B12")


@dataclass(frozen=True)
class Delivery:
    name: str
    files: dict[str, Path]  # by the band's common name
    scaling: tuple[float, float] = (1, 0)


def delivery_of(path: Path) -> Delivery | None:
    """The scene that a file belongs to, if at least its red, green and blue bands are there."""
    if not path.is_file():
        return None
    if match := _LANDSAT.fullmatch(path.stem):
        modern = match["mission"] in "89"
        parts = _parts(_LANDSAT, match["scene"], [path.parent])
        surface = any(part.startswith("SR_B") for part in parts)
        codes = [("SR_" if surface else "") + code for code in (_OLI if modern else _TM)]
        scaling = (2.75e-5, -0.2) if surface else (2e-5, -0.1) if modern else (1, 0)
    elif match := _SENTINEL.fullmatch(path.stem):
        by_resolution = re.fullmatch(r"R\d0m", path.parent.name, re.I)
        folders = sorted(path.parent.parent.glob("[Rr]?0[Mm]")) if by_resolution else [path.parent]
        parts, codes, scaling = _parts(_SENTINEL, match["scene"], folders), list(_MSI), (1, 0)
    else:
        return None
    files = {name: parts[code] for name, code in zip(_NAMES, codes, strict=True) if code in parts}
    if not {"red", "green", "blue"} <= set(files):
        return None
    return Delivery(match["scene"].rstrip("_") or path.parent.name, files, scaling)


def _parts(pattern: re.Pattern[str], scene: str, folders: list[Path]) -> dict[str, Path]:
    parts: dict[str, Path] = {}
    for path in (path for folder in folders for path in sorted(folder.iterdir())):  # the finest resolution is first
        match = pattern.fullmatch(path.stem)
        if match and match["scene"].lower() == scene.lower() and path.suffix.lower() in (".tif", ".tiff", ".jp2"):
            parts.setdefault(match["part"].upper(), path)
    return parts


def open_scene(
    source: Source, extent: Extent | None = None, feedback: Feedback = SILENT, whole_scene: bool = True
) -> Raster:
    """A raster; or, given one file of a delivered scene, that scene. Landsat's panchromatic band stands alone."""
    path = Path(as_layer(source)["path"])
    delivery = delivery_of(path) if whole_scene and not path.stem.upper().endswith("_B8") else None
    if delivery is None:
        return Raster(source, extent, feedback)
    feedback.info(
        tr("Reading {scene} from its band files: {bands}.", scene=delivery.name, bands=", ".join(delivery.files))
    )
    bands = [open_dataset(str(file)) for file in delivery.files.values()]
    stack = gdal.BuildVRT("", bands, separate=True, resolution="highest", srcNodata=0, VRTNodata=0)
    stack.parent = bands
    for number, name in enumerate(delivery.files, 1):
        band = stack.GetRasterBand(number)
        band.SetDescription(name)
        if band.DataType == gdal.GDT_UInt16:
            band.SetScale(delivery.scaling[0])
            band.SetOffset(delivery.scaling[1])
    raster = Raster({"path": str(path), "crs": as_layer(source).get("crs", "")}, extent, feedback, dataset=stack)
    raster.files += [str(file) for file in (path, *delivery.files.values())]
    return raster


def scenes_among(paths: list[Path]) -> dict[Path, str]:
    """One file for each scene, with the scene's name."""
    scenes = {}
    for path in paths:
        if delivery := delivery_of(path):
            scenes[delivery.files["red"]] = delivery.name
        elif "QI_DATA" not in path.parts:  # Sentinel-2's quality masks
            scenes[path] = path.name
    return scenes
