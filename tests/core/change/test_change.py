import csv
import importlib

import numpy as np
import pytest
from osgeo import gdal
from skimage.filters import threshold_otsu

from clearscene import core
from clearscene.core.change import pair
from clearscene.core.change.threshold import otsu
from clearscene.core.defaults import VARIANTS
from clearscene.core.errors import UserError
from clearscene.core.feedback import Feedback
from helpers import boxes, features, iou, read, write

COLOURS = np.array([[30, 60, 200], [150, 120, 90], [20, 25, 10]])  # forest, soil, water


def scene(classes, seed):
    return (
        COLOURS[classes].transpose(2, 0, 1) + np.random.default_rng(seed).normal(50, 4, (3, *classes.shape))
    ).astype("f4")


@pytest.fixture
def felling(tmp_path):
    """Twelve hectares of forest become soil."""
    before = np.repeat([[0] * 60 + [1] * 40 + [2] * 20], 100, 0)
    after = before.copy()
    after[20:50, 10:50] = 1
    return (
        write(tmp_path / "a.tif", scene(before, 0)),
        write(tmp_path / "b.tif", scene(after, 1) * 1.4 + 9),
        before != after,
    )


@pytest.fixture
def detect(tmp_path):
    def run(before, after, **options):
        core.detect_change(before, after, tmp_path / "out.tif", **options)
        return read(tmp_path / "out.tif")

    return run


def test_otsu_matches_scikit_image():
    values = np.random.default_rng(0).gamma(2, 1, 5000)
    assert otsu(values) == pytest.approx(threshold_otsu(values), abs=np.ptp(values) / 256)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_finds_the_change_and_repeats(detect, felling, variant):
    before, after, truth = felling
    found = detect(before, after, variant=variant)
    assert iou(found, truth) > 0.88
    assert (found == detect(before, after, variant=variant)).all()


@pytest.mark.parametrize("noise", ["gaussian", "impulse", "mixed"])
def test_noise_is_shrugged_off(detect, samples, tmp_path, noise):
    for seed, date in enumerate(("before", "after")):
        core.add_noise(samples[date], tmp_path / f"{date}.tif", noise=noise, seed=seed)
    assert iou(detect(tmp_path / "before.tif", tmp_path / "after.tif"), read(samples["change_reference"])) > 0.6


@pytest.mark.parametrize("bands", [1, 4])
@pytest.mark.parametrize("noise", [0, 10, 80])
def test_no_change_gives_none(detect, samples, tmp_path, bands, noise):
    image, rng = read(samples["before"])[:bands], np.random.default_rng(0)
    dates = [write(tmp_path / f"{gain}.tif", (image + rng.normal(0, noise, image.shape)) * gain) for gain in (1, 2)]
    assert detect(*dates).mean() < 0.002


def test_radar_uses_the_ratio_in_any_units(detect, samples, tmp_path):
    found = detect(samples["radar_before"], samples["radar_after"], sensor="sar")
    assert iou(found, read(samples["change_reference"])) > 0.6
    linear = write(tmp_path / "linear.tif", 7 * 10 ** (read(samples["radar_after"]) / 10))
    assert np.mean(found == detect(samples["radar_before"], linear, sensor="sar")) > 0.999


def test_dates_are_matched_in_grid_and_bands(detect, samples, tmp_path):
    expected, moved = detect(samples["before"], samples["after"]), tmp_path / "moved.tif"
    shuffled = write(tmp_path / "s.tif", read(samples["after"])[::-1], names=["NIR", "red", "green", "blue"])
    assert (detect(samples["before"], shuffled) == expected).all()
    gdal.Warp(
        str(moved), str(write(shuffled, read(samples["after"])[:, :400])), dstSRS="EPSG:4326", width=1300, dstNodata=0
    )
    found = detect(samples["before"], moved)
    assert (found[402:] == 255).all()
    assert iou(found[:398], expected[:398]) > 0.85
    with pytest.raises(UserError, match="same bands"):
        detect(samples["before"], samples["radar_after"])


def test_the_tile_size_does_not_show(detect, samples, monkeypatch):
    monkeypatch.setattr(pair, "PATCHES", 16)
    expected = detect(samples["before"], samples["after"])
    monkeypatch.setattr(importlib.import_module("clearscene.core.change.detect"), "TILE", 100)
    assert (detect(samples["before"], samples["after"]) == expected).all()
    assert iou(expected, read(samples["change_reference"])) > 0.7


@pytest.mark.parametrize("chain", ["robust", "paper"])
def test_samples_tell_what_became_what(felling, tmp_path, chain):
    drawn = [(5, 60, 30, 90, "Forest"), (35, 60, 50, 90, " forest "), (65, 5, 95, 50, "=Soil"), (105, 5, 115, 50, "水")]
    drawn = boxes(tmp_path / "s.json", *drawn, (0, 0, 5, 5, None), (500, 0, 510, 10, "Ice"))
    gdal.VectorTranslate(str(tmp_path / "s.gpkg"), str(drawn), dstSRS="EPSG:4326")
    paths = {name: tmp_path / f"{name}.tif" for name in ("cover_before", "cover_after", "from_to", "magnitude")}
    paths |= {"transitions": tmp_path / "t.csv", "polygons": tmp_path / "p.gpkg", "report": tmp_path / "r.html"}
    warnings = []
    options = {"samples": tmp_path / "s.gpkg", "class_field": "Class", "chain": chain, "min_area": 1}
    figures = core.detect_change(
        *felling[:2], tmp_path / "out.tif", feedback=Feedback(warn=warnings.append), **options, **paths
    )
    with paths["transitions"].open(encoding="utf-8-sig") as file:
        hectares = {
            (row["from"], row["to"]): float(row["hectares"]) for row in csv.DictReader(file) if row["changed"] == "1"
        }
    assert hectares["Forest", "'=Soil"] == pytest.approx(12, rel=0.06)
    assert figures["changed_area"] == pytest.approx(sum(hectares.values()))
    assert [row["hectares"] for row, _ in features(paths["polygons"])] == pytest.approx([12], rel=0.12)
    assert (
        gdal.Info(str(paths["from_to"]), format="json")["bands"][0]["categories"][read(paths["from_to"])[35, 30]]
        == "Forest → =Soil"
    )
    assert (read(paths["cover_before"])[35, 30], read(paths["cover_after"])[35, 30]) == (2, 1)
    assert warnings == ["These classes have no usable pixel and are left out: Ice."]


def test_missing_or_useless_samples_are_explained(detect, felling, tmp_path):
    one_class = boxes(tmp_path / "s.json", (5, 60, 30, 90, 1))
    for options, message in (
        ({"chain": "paper"}, "need samples"),
        ({"samples": one_class}, "its fields are class"),
        ({"samples": one_class, "class_field": "class"}, "two classes or more"),
        ({"fuzziness": 1}, "FUZZINESS is 1"),
    ):
        with pytest.raises(UserError, match=message):
            detect(*felling[:2], **options)


def test_fuzzy_classification(felling, tmp_path):
    drawn = boxes(tmp_path / "s.json", (5, 60, 30, 90, 10), (65, 5, 95, 50, 2), (105, 5, 115, 50, 1))
    paths = {"memberships": tmp_path / "u.tif", "posteriors": tmp_path / "p.tif"}
    core.fuzzy_classify(felling[0], tmp_path / "out.tif", samples=drawn, class_field="class", **paths)
    assert (read(tmp_path / "out.tif") == [3] * 60 + [2] * 40 + [1] * 20).all()
    assert all(np.allclose(read(path).sum(0), 1, atol=1e-4) for path in paths.values())


def test_a_real_pair_with_a_class_for_each_date(detect, real_data):
    folder = real_data / "change/costarica"
    options = {"samples": folder / "samples.geojson", "class_field": "class_before", "after_class_field": "class_after"}
    found, truth = detect(folder / "before.tif", folder / "after.tif", **options), read(folder / "reference.tif")
    assert np.mean(found[truth != 255] == truth[truth != 255]) > 0.9


@pytest.mark.parametrize("share", [0.002, 0.25, 0.45])
def test_a_little_or_a_lot_of_change(detect, samples, tmp_path, share):
    before, rng, truth = read(samples["before"]), np.random.default_rng(0), np.zeros((512, 512), bool)
    truth[: round(512 * share**0.5), : round(512 * share**0.5)] = True
    burnt = np.array([800, 700, 650, 900])[:, None, None]
    after = np.where(truth, burnt, before) + rng.normal(0, 40, before.shape)
    assert iou(detect(samples["before"], write(tmp_path / "after.tif", after)), truth) > 0.8


def test_samples_from_a_table_of_points(felling, tmp_path):
    table, options = tmp_path / "points.CSV", {"samples": tmp_path / "points.CSV", "class_field": "class"}
    table.write_text("X;Y;Class\n500105;1999205;wood\n500205;1999205;ＷＯＯＤ\n500805;1999205;soil\n", "utf-8")
    assert core.fuzzy_classify(felling[0], tmp_path / "out.tif", **options) == {"classes": 2}
    for text, message in (("x,y,class\n1,2,a\nn/a,2,b\n", "Record 2"), ("x,y,class\n", "no points")):
        table.write_text(text)
        with pytest.raises(UserError, match=message):
            core.fuzzy_classify(felling[0], tmp_path / "out.tif", **options)
