from itertools import pairwise

import cv2
import numpy as np
import torch
from bench import DATA, seconds, table, tool_seconds
from PIL import Image
from skimage.exposure import match_histograms
from torch import nn

from clearscene import core
from helpers import psnr

PHOTOS = DATA / "photo"


def load(path):
    return np.array(Image.open(path).convert("RGB"))


def as_bytes(image):
    return image.clip(0, 255).round().astype("u1")


def auto_levels(photo):
    low, high = np.percentile(photo, (0.5, 99.5), (0, 1))
    return as_bytes((photo - low) * 255 / (high - low + 1e-6))


def clahe(photo):
    lab = cv2.cvtColor(photo, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(2.0).apply(lab[..., 0])
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)


def dark_channel(photo):
    """He, Sun and Tang's prior, with a guided filter."""
    image, patch = photo.astype("f4") / 255, np.ones((15, 15), "u1")

    def darkest(planes):
        return cv2.erode(np.minimum.reduce(cv2.split(planes)), patch)

    def mean(plane):
        return cv2.blur(plane, (61, 61))

    dark = darkest(image)
    air = image[dark >= np.quantile(dark[::4, ::4], 0.999)].mean(0)
    rough, grey = 1 - 0.95 * darkest(image / air), cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    level, average = mean(grey), mean(rough)
    slope = (mean(grey * rough) - level * average) / (mean(grey * grey) - level**2 + 1e-3)
    transmission = (mean(slope) * grey + mean(average - slope * level)).clip(0.1)[..., None]
    return as_bytes(255 * ((image - air) / transmission + air))


def hazed(photo):
    clear_air = np.exp(-np.linspace(0.9, 0.25, len(photo)))[:, None, None]
    return as_bytes(photo * clear_air + np.array([195, 200, 212]) * (1 - clear_air))


def tie_points(frames):
    found, total = [cv2.SIFT_create().detectAndCompute(cv2.cvtColor(f, cv2.COLOR_RGB2GRAY), None) for f in frames], 0
    for (first, a), (second, b) in pairwise(found):
        good = [
            best for best, next_best in cv2.BFMatcher().knnMatch(a, b, 2) if best.distance < 0.75 * next_best.distance
        ]
        points = np.array([(first[m.queryIdx].pt, second[m.trainIdx].pt) for m in good])
        total += int(cv2.findFundamentalMat(points[:, 0], points[:, 1], cv2.FM_RANSAC, 1.5)[1].sum())
    return total


def dped_seconds_a_megapixel():
    """DPED's generator: a 9 x 9 layer, four residual blocks and two more layers of 64 channels, and a 9 x 9 layer."""
    middle = [layer for _ in range(10) for layer in (nn.Conv2d(64, 64, 3, padding=1), nn.ReLU())]
    network = nn.Sequential(nn.Conv2d(3, 64, 9, padding=4), *middle, nn.Conv2d(64, 3, 9, padding=4))
    with torch.no_grad():
        return 4 * seconds(lambda: network(torch.rand(1, 3, 500, 500)), 2)


def tables(scratch):
    def ours(photo):
        Image.fromarray(photo).save(scratch / "in.tif")
        core.enhance_photo(scratch / "in.tif", scratch / "out.tif")
        return load(scratch / "out.tif")

    template = load(min(PHOTOS.glob("boruszyn/train/*")))
    methods = {
        "Untouched": lambda photo: photo,
        "Auto-levels": auto_levels,
        "CLAHE": clahe,
        "Histogram matching": lambda photo: as_bytes(match_histograms(photo.astype("f4"), template, channel_axis=2)),
        "Dark channel prior": dark_channel,
        "ClearScene": ours,
    }
    clear = [load(path) for path in sorted(PHOTOS.glob("*/test/*"))]
    flight = [hazed(load(path)[::2, ::2]) for path in sorted(PHOTOS.glob("brighton/sequence/*"))[6:]]
    shadows = [(load(path), load(PHOTOS / "aisd/mask" / path.name)[..., 0] > 0) for path in PHOTOS.glob("aisd/image/*")]
    rows = []
    for name, method in methods.items():
        scores = [
            np.mean(
                [
                    psnr(method(load(path)), load(PHOTOS / s / "target" / path.name))
                    for path in PHOTOS.glob(f"{s}/input/*")
                ]
            )
            for s in ("rice1", "ohaze")
        ]
        scores.append(np.mean([psnr(method(hazed(photo)), method(photo)) for photo in clear]))
        ratio = np.mean([(found := method(photo))[mask].mean() / found[~mask].mean() for photo, mask in shadows])
        gain = tie_points([method(frame) for frame in flight]) / tie_points(flight)
        rows.append([name, *(f"{score:.1f}" for score in scores), f"{ratio:.2f}", f"{gain:.2f}×"])
    yield table(["", "RICE1, dB", "O-HAZE, dB", "Same look with haze, dB", "Shadow / lit", "Hazy tie points"], rows)

    source, copy = PHOTOS / "lewis/original/img_4092.jpg", scratch / "out.jpg"
    height, width, _ = load(source).shape
    times = {
        "Decoding and encoding alone": seconds(lambda: Image.open(source).save(copy, quality=95)),
        "ClearScene": tool_seconds("enhancephoto", INPUT=source, OUTPUT=copy),
        "Dark channel prior (OpenCV)": seconds(
            lambda: Image.fromarray(dark_channel(load(source))).save(copy, quality=95)
        ),
        "DPED's generator, float32": dped_seconds_a_megapixel() * width * height / 1e6,
    }
    rows = [[name, time, f"{time / times['ClearScene']:.2f}×"] for name, time in times.items()]
    yield table([f"Time, {width * height / 1e6:.0f}-megapixel JPEG", "Seconds", "Over ClearScene's"], rows)
