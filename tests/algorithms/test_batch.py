import numpy as np

from helpers import enl, iou, read, run_batch, speckled, write


def test_one_bad_row_among_fifty_spoils_no_other(tmp_path):
    sources = [write(tmp_path / f"{n}.tif", speckled(np.ones((64, 64)), 4, n)) for n in range(50)]
    sources[7].write_text("not a raster")
    run_batch("despeckle", [{"INPUT": path, "OUTPUT": tmp_path / f"out{path.name}"} for path in sources], tmp_path)
    assert not (tmp_path / "out7.tif").exists()
    assert all(enl(read(tmp_path / f"out{n}.tif")) > 40 for n in range(50) if n != 7)


def test_empty_cells_for_outputs_that_need_samples_do_no_harm(samples, tmp_path):
    row = {"BEFORE": samples["before"], "AFTER": samples["after"], "OUTPUT": tmp_path / "out.tif"}
    run_batch("detectchange", [row], tmp_path)
    assert iou(read(tmp_path / "out.tif"), read(samples["change_reference"])) > 0.7
