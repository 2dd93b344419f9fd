import csv
from collections import defaultdict

import numpy as np
from bench import DATA, mirrored, seconds, table, tool_seconds
from PIL import Image
from skimage.filters import threshold_otsu
from skimage.restoration import denoise_wavelet
from sklearn.cluster import KMeans
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from ukis_csmask.mask import CSmask

from clearscene import core
from helpers import read, write

GROUPS = ("SPARCS RGB", "SPARCS one band", "Four bands", "Other sensors")
EVERY = np.s_[..., ::3, ::3]  # the peers that work pixel by pixel are scored on a ninth of the pixels


def scenes(split):
    with (DATA / "cloud/index.csv").open() as file:
        for row in csv.DictReader(file):
            if row["split"] == split:
                path, truth = DATA / "cloud" / row["image"], read(DATA / "cloud" / row["mask"])
                pixels = read(path) if path.suffix == ".tif" else np.array(Image.open(path)).transpose(2, 0, 1)[:3]
                if row["source"] == "sparcs":
                    yield GROUPS[1], pixels.mean(0, keepdims=True).round().astype("u1"), truth
                yield GROUPS[0 if row["source"] == "sparcs" else 2 if len(pixels) == 4 else 3], pixels, truth


def above_otsu(grey):
    return grey > threshold_otsu(grey)


def k_means(pixels):
    fit = KMeans(2, n_init=1, random_state=0).fit(pixels.reshape(len(pixels), -1).T.astype("f4"))
    return (fit.labels_ == fit.cluster_centers_.sum(1).argmax()).reshape(pixels.shape[1:])


def spectra(pixels):
    return np.log(pixels.reshape(len(pixels), -1).T / (255 if pixels.dtype == np.uint8 else 10_000) + 0.02)


def train_svms():
    """One for each number of bands."""
    examples = defaultdict(list)
    for _, pixels, truth in scenes("train"):
        step = len(truth) // 16
        examples[len(pixels)].append((spectra(pixels[:, ::step, ::step]), truth[::step, ::step].ravel() == 1))
    return {
        bands: make_pipeline(Nystroem(gamma=3, n_components=60, random_state=0), LinearSVC()).fit(
            *map(np.concatenate, zip(*pairs, strict=True))
        )
        for bands, pairs in examples.items()
    }


def csmask(pixels):
    image = (pixels.transpose(1, 2, 0) / 1e4).astype("f4")
    return CSmask(image, band_order=["blue", "green", "red", "nir"], product_level="l1c").csm[..., 0] == 1


def tables(scratch):
    def ours(pixels, **options):
        core.detect_clouds(write(scratch / "in.tif", pixels), scratch / "out.tif", **options)
        return read(scratch / "out.tif") == 1

    svms = train_svms()
    methods = {
        "Otsu": lambda p: above_otsu(p.mean(0)),
        "Wavelet threshold": lambda p: above_otsu(denoise_wavelet(p.mean(0) / p.max())),
        "K-means": lambda p: k_means(p[EVERY]),
        "SVM": lambda p: svms[len(p)].predict(spectra(p[EVERY])).reshape(p[EVERY].shape[1:]),
        "ukis-csmask": lambda p: csmask(p) if len(p) == 4 else None,
        "ClearScene, U-Nets alone": lambda p: ours(p, refine=False),
        "ClearScene": ours,
    }
    counts = defaultdict(lambda: np.zeros(4))
    for group, pixels, truth in scenes("test"):
        for name, method in methods.items():
            if (found := method(pixels)) is not None:
                labels = truth if found.shape == truth.shape else truth[EVERY]
                counts[name, group] += np.bincount((found + 2 * (labels == 1))[labels != 255], minlength=4)

    def score(c):
        return f"{100 * (c[0] + c[3]) / c.sum():.1f} / {c[3] / c[1:].sum():.3f}" if c.any() else "refused"

    yield table(
        ["Accuracy, % / cloud IoU", *GROUPS], [[name, *(score(counts[name, g]) for g in GROUPS)] for name in methods]
    )

    source = write(scratch / "large.tif", mirrored(read(DATA / "cloud/oncloudn/test/chip_2.tif"), 3000, 3000))
    times = {
        "ClearScene": tool_seconds("detectclouds", INPUT=source, OUTPUT=scratch / "out.tif"),
        "ClearScene, U-Nets alone": tool_seconds(
            "detectclouds", INPUT=source, REFINE=False, OUTPUT=scratch / "out.tif"
        ),
        "ukis-csmask": seconds(lambda: write(scratch / "out.tif", csmask(read(source)).astype("u1")), 1),
    }
    rows = [[name, time / 9, f"{time / times['ClearScene']:.1f}×"] for name, time in times.items()]
    yield table(["Time, four bands", "Seconds a megapixel", "Over ClearScene's"], rows)
