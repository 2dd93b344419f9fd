"""Whole scenes: peak memory, and time a pixel against a tenth of the size."""

import json
import os
import subprocess
import sys

import numpy as np
from bench import ROOT, mirrored, table
from osgeo import gdal, gdal_array

from clearscene import core
from helpers import UTM, read

CHILD = """
import json, runpy, sys, time
runpy.run_path(sys.argv[1])["register"]()
from clearscene import core
job, start = getattr(core, sys.argv[2]), time.perf_counter()
job(*sys.argv[3:])
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([time.perf_counter() - start, int(peak) * 1024]))
"""
TILED = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "NUM_THREADS=ALL_CPUS"]


def repeated(path, pattern, width, height, options):
    pattern = pattern.reshape(-1, *pattern.shape[-2:])
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(pattern.dtype)
    dataset = gdal.GetDriverByName("GTiff").Create(
        str(path), width, height, len(pattern), kind, [*options, "BIGTIFF=YES"]
    )
    dataset.SetGeoTransform(UTM)
    strip = mirrored(pattern, 1024, width)
    for top in range(0, height, 1024):
        dataset.WriteArray(np.squeeze(strip[:, : height - top]), 0, top)
    return path


def tables(scratch):
    from clearscene.algorithms.runtime.interpreter import ALLOCATOR

    samples = core.sample_data(scratch)
    amplitude = (300 * 10 ** (read(samples["radar_before"]) / 20)).astype("u2") + 1
    photo = read(samples["photo_1"])[:, :512]
    cases = {
        "despeckle, striped GRD": ("despeckle", [amplitude], 25_000, 17_000, []),
        "detectclouds, 4 bands": ("detect_clouds", [read(samples["cloudy_before"])], 10_980, 10_980, TILED),
        "detectchange, 4 bands, striped": (
            "detect_change",
            [read(samples[d]) for d in ("before", "after")],
            10_980,
            10_980,
            TILED[1:],
        ),
        "enhancephoto, RGBA": ("enhance_photo", [np.concatenate([photo, photo[:1] * 0 + 255])], 30_000, 30_000, TILED),
        "addnoise, 3 bands": ("add_noise", [photo], 22_000, 22_000, TILED),
    }
    rows, output = [], scratch / "out.tif"
    for label, (job, patterns, width, height, options) in cases.items():
        rates = []
        for shrink in (10**0.5, 1):
            size = round(width / shrink), round(height / shrink)
            sources = [repeated(scratch / f"{n}.tif", pattern, *size, options) for n, pattern in enumerate(patterns)]
            command = [sys.executable, "-c", CHILD, ROOT / "bootstrap.py", job, *sources, output]
            seconds, peak = json.loads(subprocess.check_output(command, env=ALLOCATOR | os.environ))
            rates.append(seconds / size[0] / size[1])
        gdal.Open(str(output)).ReadAsArray(width - 9, height - 9, 9, 9)  # the far end is readable
        sizes = [f"{peak / 1e9:.2f}", f"{output.stat().st_size / 1e9:.2f}"]
        rows.append([label, f"{width:,}×{height:,}", f"{seconds:.0f}", f"{rates[1] / rates[0]:.2f}×", *sizes])
    yield table(["", "Pixels", "Seconds", "Time a pixel, over a tenth's", "Peak memory, GB", "Output, GB"], rows)
