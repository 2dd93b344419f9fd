import csv
import importlib
import shutil

import numpy as np
import pytest
from scipy import ndimage

from clearscene import core
from clearscene.core.band_roles import choose_bands
from clearscene.core.clouds.network import WIDE_SHARE, CloudNet
from clearscene.core.errors import UserError
from clearscene.core.learning.model_file import load_model
from helpers import boxes, features, iou, read, write


@pytest.fixture
def scene(samples):
    return read(samples["cloudy_before"])


@pytest.fixture
def truth(samples):
    return read(samples["cloudy_before_mask"])


@pytest.fixture
def detect(tmp_path):
    def run(pixels, file=None, **options):
        core.detect_clouds(write(tmp_path / "in.tif", pixels, **(file or {})), tmp_path / "out.tif", **options)
        return read(tmp_path / "out.tif")

    return run


@pytest.mark.parametrize(
    ("names", "tags", "expected"),
    [
        ([""], [], [1]),
        ([""] * 3, [], [1, 2, 3]),
        ([""] * 4, ["Red", "Green", "Blue", "Alpha"], [3, 2, 1, 4]),
        ([""] * 4, ["Red", "Green", "Blue", "Undefined"], [1, 2, 3, 4]),
        (["Band 1", "Band 2", "Band 3"], ["Blue", "Green", "Red"], [3, 2, 1]),
        (["Near Infrared", "Red Edge", "RED", "green", "Coastal Blue", "Blue"], [], [3, 4, 6, 1]),
        (["B4, central wavelength 665 nm", "B3, x", "B2, x", "B8, x"], [], [1, 2, 3, 4]),
        ([f"SR_B{n}" for n in range(1, 8)], [], [4, 3, 2, 5]),
        (["B1", "B2", "B3", "B4", "B5", "B7"], [], [3, 2, 1, 4]),
        (["蓝", "绿", "红", "近红外"], [], [3, 2, 1, 4]),
        ([""] * 13, [], [4, 3, 2, 8]),
    ],
)
def test_bands_come_from_names_tags_or_convention(names, tags, expected):
    assert choose_bands(names, tags) == expected


def test_any_bands_and_units_find_the_clouds(detect, scene, truth):
    picture = (scene[[2, 1, 0]] / 14).clip(1, 255).astype("u1")
    for pixels in (scene, scene + 1000, scene * 5 + 5000, scene // 8, picture, picture.astype("u2") * 257, scene[1]):
        assert iou(detect(pixels), truth) > 0.75


def test_a_dark_frame_around_a_picture_leaves_its_mask_as_it_was(detect, scene):
    picture = (scene[[2, 1, 0]] / 14).clip(1, 255).astype("u1")
    framed = np.pad(picture[:, 1:-1, 1:-1], ((0, 0), (1, 1), (1, 1)), constant_values=12)
    assert np.mean(detect(framed) == detect(picture)) > 0.98


def test_reflectance_and_band_order_do_not_matter(detect, scene):
    expected = detect(scene)
    assert np.mean(detect((scene / 1e4).astype("f4")) == expected) > 0.999
    assert (detect(scene[::-1], {"names": ["NIR", "Red", "Green", "Blue"]}) == expected).all()
    assert (detect(scene[::-1], bands="2; 3，4 1") == expected).all()
    with pytest.raises(UserError, match="has 4 bands"):
        detect(scene, bands="5, 2, 1")


def test_a_clear_scene_is_clear_and_an_overcast_one_is_cloud(detect, samples):
    assert np.mean(detect(read(samples["before"])) == 1) < 0.005
    billows = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((256, 256)), 9)
    assert np.mean(detect(np.stack([6000 + 700 * billows / billows.std()] * 4).astype("u2")) == 1) > 0.9


@pytest.mark.parametrize(("infrared", "cover"), [(0.9, 0), (1.05, 1)])
def test_near_infrared_tells_an_ice_sheet_from_flat_overcast(detect, infrared, cover):
    relief = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((256, 256)), 12)
    white = 8500 + 80 * relief / relief.std()
    found = detect((np.array([1.04, 0.97, 1, infrared])[:, None, None] * white).astype("u2"))
    assert np.mean(found == 1) == pytest.approx(cover, abs=0.05)


def test_sub_metre_scenes_with_huge_clouds(detect, scene, truth):
    fine = ndimage.zoom(scene[:, :256], (1, 8, 8), order=1)
    found = detect(fine, {"transform": (500_000, 0.5, 0, 2e6, 0, -0.5)})
    assert iou(found[4::8, 4::8], truth[:256]) > 0.75


@pytest.mark.parametrize(("side", "wide_share"), [(192, 0), (512, WIDE_SHARE)])  # 512 is the least that is used
def test_the_tile_size_does_not_show(detect, scene, monkeypatch, side, wide_share):
    monkeypatch.setattr("clearscene.core.clouds.network.WIDE_SHARE", wide_share)
    scene = np.pad(scene, ((0, 0), (0, 256), (0, 512)), "symmetric")
    expected = detect(scene)
    monkeypatch.setattr(importlib.import_module("clearscene.core.clouds.detect"), "TILE", side)
    assert np.mean(detect(scene) == expected) > 0.998


def test_the_optional_outputs_agree_with_the_mask(samples, scene, tmp_path):
    paths = {"probability": tmp_path / "p.tif", "polygons": tmp_path / "p.gpkg", "masked": tmp_path / "m.tif"}
    figures = core.detect_clouds(samples["cloudy_before"], tmp_path / "out.tif", buffer=3, **paths)
    mask, hectares = (
        read(tmp_path / "out.tif"),
        [row["hectares"] for row, _ in features(paths["polygons"]) if row["code"] == 1],
    )
    assert figures["cloud_cover"] == pytest.approx(100 * np.mean(mask == 1))
    assert (mask[read(paths["probability"]) > 0.5] == 1).all()
    assert sum(hectares) == pytest.approx((mask == 1).sum() / 100)
    hidden = ndimage.binary_dilation(mask > 0, np.hypot(*np.mgrid[-3:4, -3:4]) <= 3)
    assert (read(paths["masked"]) == scene * ~hidden).all()


def test_refining_mends_a_coarse_mask_in_any_coding(samples, truth, tmp_path):
    coarse, transform = (truth == 1).reshape(64, 8, 64, 8).mean((1, 3)) > 0.5, (500_000, 80, 0, 2e6, 0, -80)
    errors = [np.sum((np.kron(coarse, np.ones((8, 8))) != (truth == 1))[truth != 255])]
    for codes, options in ((coarse, {}), (coarse * 255, {}), (4 + 5 * coarse, {"cloud_values": "8,9"})):
        mask = write(tmp_path / "mask.tif", codes.astype("u1"), transform=transform)
        core.refine_mask(samples["cloudy_before"], mask, tmp_path / "out.tif", **options)
        errors.append(np.sum(((read(tmp_path / "out.tif") == 1) != (truth == 1))[truth != 255]))
    assert errors[1] == errors[2] == errors[3] < 0.6 * errors[0]
    with pytest.raises(UserError, match="holds the values 4, 9"):
        core.refine_mask(samples["cloudy_before"], mask, tmp_path / "out.tif")


@pytest.fixture
def refine(tmp_path):
    def run(pixels, mask):
        source = write(tmp_path / "in.tif", pixels, nodata=0)
        core.refine_mask(source, write(tmp_path / "mask.tif", mask.astype("u1"), nodata=255), tmp_path / "out.tif")
        return read(tmp_path / "out.tif")

    return run


def test_refining_keeps_a_good_mask_and_its_shadows(refine, scene, truth):
    found = refine(scene, truth)
    assert iou(found, truth) > 0.95
    assert iou(found - 1, np.where(truth == 255, 255, truth == 2)) > 0.9


def test_refining_adds_no_cloud_or_shadow_that_the_mask_left_out(refine, scene, truth):
    half = (truth == 1) & (np.arange(512) < 256)
    found = refine(scene, half)
    assert (truth[:, 272:] == 1).any()
    assert not (found[:, 272:] == 1).any()
    assert not (found == 2).any()


def test_refining_shows_neither_tiles_nor_what_nodata_hides(refine, scene, truth, monkeypatch):
    mask = np.roll(truth == 1, 3, 0).astype("u1")
    scene[:, 200:230] = 0
    expected = refine(scene, mask)
    assert ((expected == 255) == (scene[0] == 0)).all()
    mask[200:230] ^= 1
    assert (refine(scene, mask) == expected).all()
    monkeypatch.setattr(importlib.import_module("clearscene.core.clouds.refine"), "TILE", 128)
    assert np.mean(refine(scene, mask) == expected) > 0.9998


def test_screening_grades_lists_and_goes_on(samples, scene, truth, tmp_path):
    folder = tmp_path / "scenes"
    for code, band in zip("2345", scene, strict=True):
        write(folder / "landsat" / f"LC08_L1TP_1_B{code}.TIF", band * 5 + 5000)
    shutil.copy(samples["before"], folder / "=clear.tif")
    (folder / "broken.tif").write_text("not a raster")
    outputs = {"table": tmp_path / "t.csv", "report": tmp_path / "r.html"}
    assert core.screen_clouds(folder, tmp_path / "f.gpkg", max_cover=2, **outputs) == {
        "scenes": 3,
        "usable": 1,
        "failed": 1,
    }
    rows = {row["scene"]: (row, shape) for row, shape in features(tmp_path / "f.gpkg")}
    assert rows["LC08_L1TP_1"][0]["cloud_pct"] == pytest.approx(100 * np.mean(truth == 1), rel=0.25)
    assert rows["=clear.tif"][1].GetEnvelope()[0] == pytest.approx(117)
    with outputs["table"].open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["scene"] == "'=clear.tif"

    top, left = np.argwhere(ndimage.minimum_filter(truth == 1, 13, mode="constant"))[0].tolist()
    core.screen_clouds(
        folder, tmp_path / "f.gpkg", area=boxes(tmp_path / "a.json", (left - 3, top - 3, left + 3, top + 3, ""))
    )
    assert {row["scene"]: row["cloud_pct"] for row, _ in features(tmp_path / "f.gpkg")}["LC08_L1TP_1"] == 100


def test_training_from_masks_learns(samples, tmp_path):
    scenes, masks = samples["cloudy_before"].parent, samples["cloudy_before_mask"].parent
    figures = core.train_cloud_model(
        scenes, tmp_path / "m", masks=masks, start="scratch", steps=20, report=tmp_path / "r.html"
    )
    assert figures["score"] > max(0.4, figures["score_before"])


def test_training_from_the_shipped_model_keeps_its_norms_statistics(samples, tmp_path):
    scenes, masks = samples["cloudy_before"].parent, samples["cloudy_before_mask"].parent
    figures = core.train_cloud_model(scenes, tmp_path / "m", masks=masks, steps=6)
    before, after = (load_model(CloudNet, path).close.stem.norm.running_mean for path in (None, tmp_path / "m"))
    assert figures["score"] > figures["score_before"]
    assert after.equal(before)


def test_training_from_polygons_on_one_scene(samples, truth, tmp_path):
    (tmp_path / "one").mkdir()
    source = shutil.copy(samples["cloudy_before"], tmp_path / "one")
    core.detect_clouds(source, tmp_path / "mask.tif", polygons=tmp_path / "drawn.shp")
    core.train_cloud_model(
        tmp_path / "one", tmp_path / "m", polygons=tmp_path / "drawn.shp", class_field="CLASS", steps=2
    )
    core.detect_clouds(source, tmp_path / "again.tif", model=tmp_path / "m")
    assert iou(read(tmp_path / "again.tif"), truth) > 0.7


@pytest.mark.parametrize("name", ["pan", "bgrn"])
def test_a_real_landsat_7_scene_with_gaps(real_data, tmp_path, name):
    """Its brightest pixels are all cumulus. With the cirrus, USGS's quality band marks 44 % as cloud."""
    source = real_data / f"cloud/unlabelled/LE07_007059_20161209_{name}.tif"
    cover = core.detect_clouds(source, tmp_path / "out.tif")["cloud_cover"]
    band, mask = read(source) if name == "pan" else read(source)[0], read(tmp_path / "out.tif")
    assert np.mean(mask[(band > np.quantile(band, 0.98)) & (mask != 255)] == 1) > 0.95
    assert (mask[band == 0] == 255).all()
    quality = read(real_data / "cloud/unlabelled/LE07_007059_20161209_pixel_qa.tif")
    assert cover < 100 * np.mean(quality[quality > 1] & 32 > 0) + 5
