import csv
import os
import shutil
import subprocess
from functools import partial
from unittest import mock

import bm3d
import numpy as np
import torch
from bench import DATA, mirrored, restart_workers, seconds, table, tool_seconds
from scipy.special import digamma, polygamma
from skimage.metrics import structural_similarity
from torch import nn

from clearscene import core
from clearscene.core.device import CPU
from clearscene.core.learning.layers import for_inference
from clearscene.core.sar.network import Despeckler
from helpers import enl, psnr, read, speckled, write

LOOKS, SIDE = (1, 2, 4, 8), 4000
LESSER_PROCESSORS = {
    "without bfloat16": {},
    "with AVX2 only": {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"},
}


def log_bm3d(intensity, looks):
    logs = np.log(np.maximum(intensity, 1e-6 * intensity.mean())) - digamma(looks) + np.log(looks)
    low, span = logs.min(), np.ptp(logs)
    return np.exp(bm3d.bm3d((logs - low) / span, polygamma(1, looks) ** 0.5 / span) * span + low)


def real_windows():
    """Each homogeneous window of the GRD scenes in dB, with its surroundings, as intensity."""
    with (DATA / "sar/windows.csv").open() as file:
        for row in csv.DictReader(file):
            if row["file"].startswith(("bigearthnet", "terramesh")):
                top, left, size = int(row["row"]), int(row["col"]), int(row["size"])
                yield 10 ** (read(DATA / "sar" / row["file"])[0] / 10), np.s_[top : top + size, left : left + size]


def sar_cnn():
    layers = [nn.Conv2d(1, 64, 3, padding=1), nn.ReLU()]
    for _ in range(15):
        layers += [nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU()]
    return nn.Sequential(*layers, nn.Conv2d(64, 1, 3, padding=1)).eval()


@torch.no_grad()
def timings(scratch):
    scene = 10 ** (read(DATA / "sar/ssl4eo_grd/0000200_20200607.tif")[0] / 10)
    source, megapixels = write(scratch / "large.tif", mirrored(scene, SIDE, SIDE)), SIDE**2 / 1e6
    files = {"INPUT": source, "OUTPUT": scratch / "out.tif"}
    times = {
        name: tool_seconds("despeckle", METHOD=n, **files) / megapixels
        for n, name in enumerate(("ClearScene", "Lee", "Frost"))
    }
    for name, variables in LESSER_PROCESSORS.items():
        with mock.patch.dict(os.environ, variables, CLEARSCENE_FLOAT32="1"):
            restart_workers()
            times[f"ClearScene {name}"] = tool_seconds("despeckle", 2, **files) / megapixels
    restart_workers()
    if otb := shutil.which("otbcli_Despeckle"):
        command = [otb, "-in", source, "-out", scratch / "otb.tif", "-filter", "lee", "-filter.lee.rad", "3"]
        peer = partial(subprocess.run, command, env={"PATH": os.defpath}, check=True, capture_output=True)
        # The two are close, and a shared machine's speed drifts, so they take turns.
        turns = [(tool_seconds("despeckle", 1, **files), seconds(peer, 1)) for _ in range(7)]
        times["ClearScene"], times["Orfeo ToolBox Lee 7×7"] = np.median(turns, 0) / megapixels
    network, patch = sar_cnn(), torch.rand(1, 1, 500, 500)
    times["SAR-CNN's architecture, float32"] = seconds(lambda: network(patch)) * 4
    times["log-BM3D"] = seconds(lambda: log_bm3d(scene[:250, :250], 5), 1) * 16
    ours = for_inference(Despeckler(), CPU)  # the paper's layout
    planes = (ours.blocks[0].first.entering(ours.prepared(torch.rand(1, 48, n, n))) for n in (128, 256))
    half, full = (seconds(partial(ours.blocks, given), 9) for given in planes)
    return times, full / half


def tables(scratch):
    def ours(method):
        def run(intensity, looks):
            source = write(scratch / "in.tif", intensity)
            core.despeckle(source, scratch / "out.tif", units="intensity", looks=looks, method=method)
            return read(scratch / "out.tif")

        return run

    methods = {"Lee": ours("lee"), "Frost": ours("frost"), "log-BM3D": log_bm3d, "ClearScene": ours("dscn")}
    images = [read(path).clip(1).astype(float) for path in sorted(DATA.glob("sar/ucmerced/test/*.png"))[::4]]
    (times, unshuffle), rows = timings(scratch), []
    for name, method in methods.items():
        row = [name]
        for looks in LOOKS:
            results = [(np.sqrt(method(speckled(a**2, looks, n), looks)).clip(0, 255), a) for n, a in enumerate(images)]
            scores = np.mean([(psnr(*pair), structural_similarity(*pair, data_range=255)) for pair in results], 0)
            row.append("{:.2f} / {:.3f}".format(*scores))
        looks = 0 if name == "ClearScene" else 4.4
        row.append(f"{np.median([enl(method(scene, looks)[window]) for scene, window in real_windows()]):.0f}")
        rows.append(row)
    yield table(["PSNR, dB / SSIM", *(f"L = {looks}" for looks in LOOKS), "Real GRD ENL"], rows)
    speeds = [[name, time, f"{time / times['ClearScene']:.1f}×"] for name, time in times.items()]
    yield table(["Time", "Seconds a megapixel", "Over ClearScene's"], speeds)
    yield f"The skip blocks take {unshuffle:.1f}× as long without the pixel unshuffle; the paper claims 2.5×."
