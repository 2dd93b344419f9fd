"""Whatever goes wrong, there is no partial output and nothing is lost."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from osgeo import gdal

from clearscene import core
from clearscene.core.errors import Cancelled, UserError
from clearscene.core.feedback import Feedback
from clearscene.core.report import Report, save_csv
from helpers import ROOT, features, read, speckled, write


@pytest.fixture
def radar(tmp_path):
    return write(tmp_path / "in.tif", speckled(np.full((600, 600), 30), 4))


def test_cancel_keeps_the_earlier_output(radar, tmp_path):
    (tmp_path / "out.tif").write_text("earlier")
    seen = []
    with pytest.raises(Cancelled):
        core.despeckle(radar, tmp_path / "out.tif", feedback=Feedback(seen.append, is_cancelled=lambda: bool(seen)))
    assert (tmp_path / "out.tif").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.tif", "out.tif"]


@pytest.mark.parametrize(("job", "name"), [("despeckle", "out.tif"), ("enhance_photo", "out.jpg")])
def test_a_full_disk_is_one_sentence_and_keeps_the_earlier_output(radar, tmp_path, job, name):
    (tmp_path / name).write_text("earlier")
    script = f"""
import resource, runpy, signal
runpy.run_path({str(ROOT / "bootstrap.py")!r})["register"]()
from clearscene.core import {job}
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
{job}("in.tif", "{name}")
"""
    done = subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert f"UserError: {name} cannot be written" in done.stderr
    assert (tmp_path / name).read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_folder_that_takes_no_files_is_refused(radar):
    with pytest.raises(UserError, match="cannot be written"):
        core.despeckle(radar, "/sys/out.tif")


def test_no_file_behind_an_input_is_overwritten(radar, tmp_path):
    gdal.BuildVRT(str(tmp_path / "inner.vrt"), [str(radar)]).FlushCache()
    gdal.BuildVRT(str(tmp_path / "outer.vrt"), [str(tmp_path / "inner.vrt")]).FlushCache()
    (tmp_path / "link.tif").symlink_to(radar)
    for source in ("in.tif", "outer.vrt", "link.tif"):
        with pytest.raises(UserError, match="is an input"):
            core.despeckle(tmp_path / source, radar)


def test_two_outputs_cannot_share_a_name(radar, tmp_path):
    with pytest.raises(UserError, match="name of its own"):
        core.despeckle(radar, tmp_path / "out.tif", ratio=tmp_path / "out.tif")


def test_a_format_that_would_spoil_the_result_is_refused(radar, tmp_path):
    with pytest.raises(UserError, match=r"end the name in \.tif"):
        core.despeckle(radar, tmp_path / "out.jpg")


def test_other_formats_hold_the_same_result(samples, tmp_path):
    for name in ("a.tif", "b.PNG", "c.img"):
        core.detect_clouds(samples["cloudy_before"], tmp_path / name)
        assert (read(tmp_path / name) == read(tmp_path / "a.tif")).all()
        assert gdal.Open(str(tmp_path / name)).GetGeoTransform()[1] == 10
    assert not list(tmp_path.glob("*.*.tif*"))


def test_stale_pyramids_go_but_another_layers_style_stays(radar, tmp_path):
    (tmp_path / "out.tif.ovr").write_text("stale")
    (tmp_path / "out.qml").write_text("the style of out.jp2")
    core.despeckle(radar, tmp_path / "out.tif")
    assert not (tmp_path / "out.tif.ovr").exists()
    assert (tmp_path / "out.qml").read_text() == "the style of out.jp2"


def test_a_replaced_shapefile_loses_its_old_index(samples, tmp_path):
    core.detect_clouds(samples["before"], tmp_path / "a.tif", polygons=tmp_path / "p.shp")
    gdal.OpenEx(str(tmp_path / "p.shp"), gdal.OF_UPDATE).ExecuteSQL("CREATE SPATIAL INDEX ON p")
    core.detect_clouds(samples["cloudy_before"], tmp_path / "a.tif", polygons=tmp_path / "p.shp")
    west_half = (500_000, 1_990_000, 502_560, 2_000_000)
    found = gdal.VectorTranslate("", str(tmp_path / "p.shp"), format="Memory", spatFilter=west_half)
    assert (
        found.GetLayer(0).GetFeatureCount()
        == sum(shape.GetEnvelope()[0] <= west_half[2] for _, shape in features(tmp_path / "p.shp"))
        > 0
    )


def test_users_text_stays_text(tmp_path):
    report = Report("<b>")
    report.table(["<i>"], [["<script>"]])
    report.pictures([("<img>", b"")])
    report.save(tmp_path / "r.html")
    assert not any(tag in (tmp_path / "r.html").read_text() for tag in ("<b>", "<i>", "<script>", "<img>"))
    save_csv(tmp_path / "t.csv", ["a"], [["=1+1"], ['林, "x"'], [-2.5]])
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [["a"], ["'=1+1"], ['林, "x"'], ["-2.5"]]
