"""Every tool that maps a raster, on files as they come."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal

from clearscene import core
from clearscene.core.errors import UserError
from helpers import UTM, features, read, write

JOBS = {
    "despeckle": core.despeckle,
    "clouds": core.detect_clouds,
    "change": lambda source, output, **more: core.detect_change(source, source, output, **more),
    "classify": core.fuzzy_classify,
    "photo": core.enhance_photo,
    "noise": core.add_noise,
}
every_job = pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
IMAGE = np.random.default_rng(0).integers(20, 120, (3, 40, 56)).astype("u1")


def invalid(path):
    dataset = gdal.Open(str(path))
    return (dataset.GetRasterBand(1).GetMaskBand().ReadAsArray() == 0) | np.isnan(
        dataset.GetRasterBand(1).ReadAsArray()
    )


@every_job
def test_the_data_type_does_not_matter(job, tmp_path):
    job(write(tmp_path / "i1.tif", IMAGE.astype("i1")), tmp_path / "found.tif")
    assert not invalid(tmp_path / "found.tif").any()
    job(write(tmp_path / "u1.tif", IMAGE), tmp_path / "expected.tif")
    for kind in ("u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"):
        job(write(tmp_path / f"{kind}.TIF", IMAGE.astype(kind)), tmp_path / "found.tif")
        assert np.allclose(read(tmp_path / "found.tif"), read(tmp_path / "expected.tif"), rtol=0.02, atol=0.6), kind


@every_job
@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (3, 2), (64, 64)])
def test_tiny_and_constant_rasters(job, shape, tmp_path):
    job(write(tmp_path / "in.tif", np.full((3, *shape), 90, "u1")), tmp_path / "out.tif")
    assert read(tmp_path / "out.tif").shape[-2:] == shape
    assert not invalid(tmp_path / "out.tif").any()


@every_job
def test_all_nodata_is_refused(job, tmp_path):
    with pytest.raises(UserError, match="valid pixels"):
        job(write(tmp_path / "in.tif", np.full((3, 30, 30), -9, "i2"), -9), tmp_path / "out.tif")


@every_job
def test_every_form_of_nodata_stays_nodata(job, tmp_path):
    hole = np.zeros(IMAGE.shape[1:], bool)
    hole[5:20, 10:30] = True
    masked = write(tmp_path / "mask.tif", IMAGE)
    dataset = gdal.Open(str(masked), gdal.GA_Update)
    dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
    dataset.GetRasterBand(1).GetMaskBand().WriteArray(255 * ~hole)
    del dataset
    sources = [
        masked,
        write(tmp_path / "value.tif", np.where(hole, -9999, IMAGE.astype("i2")), -9999),
        write(tmp_path / "nan.tif", np.where(hole, np.nan, IMAGE.astype("f4"))),
        write(tmp_path / "huge.tif", np.where(hole, -1.7e308, IMAGE.astype("f8")), -1.7e308),
        write(tmp_path / "alpha.tif", np.concatenate([IMAGE, [255 * ~hole]]).astype("u1"), options=()),
    ]
    for source in sources:
        job(source, tmp_path / "out.tif")
        assert (invalid(tmp_path / "out.tif") == hole).all(), source.name


@every_job
def test_georeferencing_of_every_kind_survives(job, tmp_path):
    rotated = (500_000, 8, 6, 2_000_000, 6, -8)
    job(write(tmp_path / "rotated.tif", IMAGE, transform=rotated), tmp_path / "out.tif")
    assert gdal.Open(str(tmp_path / "out.tif")).GetGeoTransform() == rotated

    plain = write(tmp_path / "plain.tif", IMAGE, transform=None)
    job(plain, tmp_path / "out.tif")
    assert gdal.Open(str(tmp_path / "out.tif")).GetGeoTransform(can_return_null=True) is None

    gcps = [gdal.GCP(117 + x / 1e4, 18 - y / 1e4, 0, x, y) for x in (0, 56) for y in (0, 40)]
    gdal.Translate(str(tmp_path / "gcps.tif"), str(plain), GCPs=gcps, outputSRS="EPSG:4326")
    job(tmp_path / "gcps.tif", tmp_path / "out.tif")
    assert [gcp.GCPX for gcp in gdal.Open(str(tmp_path / "out.tif")).GetGCPs()] == [gcp.GCPX for gcp in gcps]

    rpcs = {"LINE_OFF": 20, "SAMP_OFF": 28, "LAT_OFF": 18, "LONG_OFF": 117, "HEIGHT_OFF": 0, "HEIGHT_SCALE": 100}
    rpcs |= {"LINE_SCALE": 20, "SAMP_SCALE": 28, "LAT_SCALE": 0.002, "LONG_SCALE": 0.003}
    for name, start in {"LINE_NUM": "0 0 -1", "SAMP_NUM": "0 1 0", "LINE_DEN": "1 0 0", "SAMP_DEN": "1 0 0"}.items():
        rpcs[f"{name}_COEFF"] = start + " 0" * 17
    gdal.Open(str(plain), gdal.GA_Update).SetMetadata({key: str(value) for key, value in rpcs.items()}, "RPC")
    job(plain, tmp_path / "out.tif")
    assert float(gdal.Open(str(tmp_path / "out.tif")).GetMetadataItem("LONG_OFF", "RPC")) == 117


@every_job
def test_containers_give_the_same_result(job, tmp_path):
    source = write(tmp_path / "in.tif", IMAGE[:1].astype("f4"))
    job(source, tmp_path / "expected.tif")
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.write(source, "in.tif")
    for name in ("in.nc", "in.gpkg"):
        gdal.Translate(str(tmp_path / name), str(source))
    for path in (f"/vsizip/{tmp_path}/in.zip/in.tif", tmp_path / "in.nc", tmp_path / "in.gpkg"):
        job(path, tmp_path / "found.tif")
        assert np.allclose(read(tmp_path / "found.tif"), read(tmp_path / "expected.tif"), atol=1e-3), path


@every_job
def test_an_extent_in_another_crs_cuts_a_corner(job, tmp_path):
    extent = {"bounds": (117.0, 18.0869, 117.0019, 18.09), "crs": "EPSG:4326"}
    job(write(tmp_path / "in.tif", IMAGE), tmp_path / "out.tif", extent=extent)
    assert read(tmp_path / "out.tif").shape[-2:] == (21, 21)


@every_job
def test_truncated_and_absurd_files_are_named(job, tmp_path):
    cut = write(tmp_path / "cut.tif", np.tile(IMAGE, (1, 5, 5)))
    cut.write_bytes(cut.read_bytes()[:60_000])
    absurd = tmp_path / "absurd.vrt"
    absurd.write_text(
        '<VRTDataset rasterXSize="2000000000" rasterYSize="2000000000"><VRTRasterBand band="1"/></VRTDataset>'
    )
    for source in (cut, absurd, tmp_path / "missing.tif"):
        with pytest.raises(UserError, match=source.name):
            job(source, tmp_path / "out.tif")
    assert not list(tmp_path.glob("*out*")) + list(tmp_path.glob(".*"))


def test_polygons_and_areas_of_a_scene_with_only_gcps(samples, tmp_path):
    plain = write(tmp_path / "plain.tif", read(samples["cloudy_before"]), transform=None)
    gcps = [gdal.GCP(*gdal.ApplyGeoTransform(UTM, x, y), 0, x, y) for x in (0, 512) for y in (0, 512)]
    gdal.Translate(str(tmp_path / "gcps.tif"), str(plain), GCPs=gcps, outputSRS="EPSG:32650")
    results = []
    for source in (samples["cloudy_before"], tmp_path / "gcps.tif"):
        core.detect_clouds(source, tmp_path / "out.tif", bands="3 2 1", polygons=tmp_path / "out.gpkg")
        results.append([(row["hectares"], *shape.GetEnvelope()) for row, shape in features(tmp_path / "out.gpkg")])
    assert np.allclose(*results, rtol=1e-7)


@pytest.mark.parametrize("form", ["striped.tif", "lossless.jp2", "virtual.vrt"])
def test_a_source_is_not_decoded_over_and_over(form, tmp_path, monkeypatch):
    """With a cache that holds a few rows of tiles but not the scene, as on a whole scene."""
    noise = np.random.default_rng(0).integers(1, 4000, (9216, 1536)).astype("u2")
    stored = write(tmp_path / "striped.tif", noise, options=["COMPRESS=DEFLATE", "ZLEVEL=1"])
    if form.endswith(".jp2"):
        options = ["REVERSIBLE=YES", "QUALITY=100", "BLOCKXSIZE=256", "BLOCKYSIZE=256"]
        gdal.Translate(str(stored := tmp_path / form), str(tmp_path / "striped.tif"), creationOptions=options)
    elif form.endswith(".vrt"):
        gdal.BuildVRT(str(tmp_path / form), [str(stored)]).FlushCache()
    monkeypatch.setattr("clearscene.core.raster.writer.OVERVIEWS_FROM", 10**6)  # they would read the output back
    core.despeckle(write(tmp_path / "warm.tif", IMAGE), tmp_path / "out.tif", method="lee")

    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    start = bytes_read()
    read(tmp_path / form)
    cache, before = gdal.GetCacheMax(), bytes_read()
    gdal.SetCacheMax(14 * 2**20)
    try:
        core.despeckle(tmp_path / form, tmp_path / "out.tif", method="lee")
    finally:
        gdal.SetCacheMax(cache)
    assert bytes_read() - before < 2.5 * (before - start)
