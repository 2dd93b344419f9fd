import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from osgeo import gdal

from clearscene.core.errors import UserError
from clearscene.core.raster.align import Aligned
from clearscene.core.raster.delivered import open_scene, scenes_among
from clearscene.core.raster.reader import Raster
from clearscene.core.tiling import Window
from helpers import read, write

GROUND = np.random.default_rng(0).integers(50, 200, (60, 80)).astype("u2")


def whole(path, **options):
    raster = Raster(path, **options)
    return raster.read(raster.grid.whole)


@given(st.floats(-1, 1), st.integers(12, 30), st.integers(0, 3))
def test_a_slanted_zero_border_is_nodata_and_inner_zeros_are_not(tmp_path_factory, slope, depth, turns):
    rows, columns = np.indices(GROUND.shape)
    border = columns < depth + slope * (rows - 30) / 3
    scene = GROUND * ~border
    scene[30:33, 60:63] = 0
    _, valid = whole(write(tmp_path_factory.mktemp("b") / "a.tif", np.rot90(scene, turns)))
    assert (valid == ~np.rot90(border, turns)).all()


def test_a_large_rasters_border_is_exact(tmp_path):
    rows, columns = np.indices((2500, 2300))
    border = columns < 5 + rows // 7
    assert (whole(write(tmp_path / "a.tif", (100 * ~border).astype("u1")))[1] == ~border).all()


def test_water_that_fades_to_zero_at_the_edge_is_data(tmp_path):
    assert whole(write(tmp_path / "a.tif", (GROUND * np.linspace(-0.5, 1, 80).clip(0)).astype("u1")))[1].all()


def test_a_fourth_band_is_alpha_only_if_it_looks_like_it(tmp_path):
    bands = np.stack([GROUND] * 4).astype("u1")
    assert Raster(write(tmp_path / "nir.tif", bands, options=())).bands == [1, 2, 3, 4]
    bands[3] = 255
    assert Raster(write(tmp_path / "alpha.tif", bands, options=())).bands == [1, 2, 3]


def test_scale_offset_and_layer_settings_are_honoured(tmp_path):
    gdal.Translate(str(tmp_path / "b.tif"), str(write(tmp_path / "a.tif", GROUND)), options="-a_scale 0.5 -a_offset -3")
    raster = Raster({"path": str(tmp_path / "b.tif"), "crs": "EPSG:32651", "nodata": [[(50, 60)]]})
    (values,), valid = raster.read(raster.grid.whole)
    assert (valid == (GROUND > 60)).all()
    assert (values[valid] == GROUND[valid] * 0.5 - 3).all()
    assert "zone 51N" in raster.grid.crs


def test_a_palette_is_expanded_unless_it_holds_classes(tmp_path):
    path, table = write(tmp_path / "a.tif", np.ones((5, 5), "u1"), options=()), gdal.ColorTable()
    table.SetColorEntry(1, (10, 20, 30, 255))
    dataset = gdal.Open(str(path), gdal.GA_Update)
    dataset.GetRasterBand(1).SetColorTable(table)
    del dataset
    assert whole(path)[0][:, 0, 0].tolist() == [10, 20, 30]
    assert whole(path, classes=True)[0][:, 0, 0].tolist() == [1]


def test_reduction_averages_valid_pixels_only(tmp_path):
    raster = Raster(write(tmp_path / "a.tif", np.array([[1, 3, -9], [-9, 5, -9], [8, 8, 2]], "i2"), -9))
    values, valid = raster.reduced(raster.grid.whole, 2)
    assert values.tolist() == [[[3, 0], [8, 2]]]
    assert valid.tolist() == [[True, False], [True, True]]


def test_alignment_matches_gdalwarp_in_any_window(tmp_path):
    rows, columns = np.indices((90, 120))
    first = write(tmp_path / "a.tif", (100 + 50 * np.sin(rows / 9) * np.cos(columns / 7)).astype("f4"))
    gdal.Warp(str(tmp_path / "b.tif"), str(first), dstSRS="EPSG:3857", xRes=3, yRes=3, resampleAlg="cubic", dstNodata=0)
    aligned, window = Aligned(Raster(tmp_path / "b.tif"), Raster(first)), Window(37, 21, 50, 40)
    (values,), valid = aligned.read(window)
    assert valid.all()
    assert abs(values - read(first)[window.slices]).max() < 0.6
    assert np.allclose(values, aligned.read(Window(0, 0, 120, 90))[0][0][window.slices], atol=0.01)


def test_unrelated_rasters_are_refused(tmp_path):
    first = Raster(write(tmp_path / "a.tif", GROUND))
    with pytest.raises(UserError, match="do not overlap"):
        Aligned(Raster(write(tmp_path / "b.tif", GROUND, crs="EPSG:32620")), first)
    with pytest.raises(UserError, match="georeference them"):
        Aligned(Raster(write(tmp_path / "c.tif", GROUND[1:], transform=None)), first)


@pytest.mark.parametrize(
    ("transform", "crs", "square_metres"),
    [
        ((500_000, 30, 0, 2e6, 0, -30), "EPSG:32650", 900),
        ((10, 0.001, 0, 60.0005, 0, -0.001), "EPSG:4326", 55.800 * 111.412),  # a degree's lengths at 60° on WGS 84
        ((0, 20, 0, 8_399_738, 0, -20), "EPSG:3857", 100.34),
        ((2e6, 10, 0, 7e5, 0, -10), "EPSG:2264", 9.2903),  # feet
    ],
)
def test_pixel_areas_are_true(tmp_path, transform, crs, square_metres):
    grid = Raster(write(tmp_path / "a.tif", GROUND, transform=transform, crs=crs)).grid
    assert grid.pixel_areas(grid.whole)[0, 0] == pytest.approx(square_metres, rel=1e-3)


@pytest.mark.parametrize(
    ("pattern", "codes", "scale"),
    [
        ("LC08_L1TP_119038_20200101_20200823_02_T1_B{}.TIF", "2 3 4 5 1 10", 2e-5),
        ("LE07_L2SP_119038_20000101_20200823_02_T1_SR_B{}.tif", "1 2 3 4", 2.75e-5),
        ("IMG_DATA/R10m/T50QKL_20230101T030000_B{}_10m.tif", "02 03 04 08", 1),
        ("B{}.tif", "02 03 04 08 8A", 1),
    ],
)
def test_band_files_open_as_one_scene(tmp_path, pattern, codes, scale):
    paths = [write(tmp_path / pattern.format(code), GROUND + 1000 * n) for n, code in enumerate(codes.split())]
    raster = open_scene(paths[-1])
    values, _ = raster.read(raster.grid.whole)
    assert raster.band_names() == ["blue", "green", "red", "nir"]
    assert np.allclose(np.diff(values, axis=0), 1000 * scale, rtol=1e-3)
    assert len(scenes_among(paths)) == 1
    assert len(open_scene(paths[0], whole_scene=False).bands) == 1
