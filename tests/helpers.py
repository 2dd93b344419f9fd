"""Files for tests, written and read with plain GDAL."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array, osr

gdal.UseExceptions()
ROOT = Path(__file__).parents[1]
UTM = (500_000, 10, 0, 2_000_000, 0, -10)


def write(path, pixels, nodata=None, transform=UTM, crs="EPSG:32650", names=(), options=("PHOTOMETRIC=MINISBLACK",)):
    pixels = pixels.reshape(-1, *pixels.shape[-2:])
    path.parent.mkdir(parents=True, exist_ok=True)
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(pixels.dtype)
    dataset = gdal.GetDriverByName("GTiff").Create(str(path), *pixels.shape[::-1], kind, list(options))
    if transform:
        dataset.SetGeoTransform(transform)
        dataset.SetProjection(osr.GetUserInputAsWKT(crs))
    for number, plane in enumerate(pixels, 1):
        band = dataset.GetRasterBand(number)
        band.WriteArray(plane)
        band.SetDescription(names[number - 1] if names else "")
        if nodata is not None:
            band.SetNoDataValue(nodata)
    return path


def read(path):
    return gdal.Open(str(path)).ReadAsArray()


def features(path):
    dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR)
    return [(f.items(), f.GetGeometryRef() and f.GetGeometryRef().Clone()) for f in dataset.GetLayer(0)]


def boxes(path, *items):
    """A GeoJSON file of (left, top, right, bottom, class) in pixels of the UTM grid."""

    def feature(left, top, right, bottom, name):
        corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        ring = [gdal.ApplyGeoTransform(UTM, *corner) for corner in corners]
        return {
            "type": "Feature",
            "properties": {"class": name},
            "geometry": {"type": "Polygon", "coordinates": [ring]},
        }

    crs = {"type": "name", "properties": {"name": "EPSG:32650"}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": [feature(*i) for i in items]}))
    return path


def speckled(clean, looks, seed=0):
    return (clean * np.random.default_rng(seed).gamma(looks, 1 / looks, clean.shape)).astype("f4")


def enl(intensity):
    return intensity.mean() ** 2 / intensity.var()


def iou(found, truth):
    return ((found == 1) & (truth == 1)).sum() / (((found == 1) | (truth == 1)) & (truth != 255)).sum()


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((a.astype(float) - b) ** 2))


def run_batch(tool, rows, folder):
    """Through the real batch dialog. Returns the seconds that the run took."""
    (folder / "rows.json").write_text(json.dumps(rows, default=str))
    command = [sys.executable, ROOT / "tests/batch_dialog.py", tool, folder / "rows.json"]
    return float(
        subprocess.check_output(command, timeout=600, env={**os.environ, "QGIS_CUSTOM_CONFIG_PATH": str(folder)})
    )
