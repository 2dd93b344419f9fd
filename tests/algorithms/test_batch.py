"""The real batch dialog."""

import numpy as np
from qgis.core import QgsProcessingContext

from helpers import enl, read, speckled, write


def batch_dialog(provider, tool, rows):
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    dialog, context = BatchAlgorithmDialog(provider.algorithm(tool).create()), QgsProcessingContext()
    panel = dialog.mainWidget()
    panel.checkLoadLayersOnCompletion.setChecked(False)
    panel.addRow(len(rows) - panel.batchRowCount())
    for row, values in enumerate(rows):
        for name, value in values.items():
            panel.wrappers[row][panel.parameter_to_column[name]].setParameterValue(value, context)
    return dialog


def test_one_bad_row_among_fifty_spoils_no_other(provider, qgis_iface, tmp_path):
    sources = [write(tmp_path / f"{n}.tif", speckled(np.ones((64, 64)), 4, n)) for n in range(50)]
    sources[7].write_text("not a raster")
    batch_dialog(
        provider, "despeckle", [{"INPUT": str(s), "OUTPUT": str(tmp_path / f"out{s.name}")} for s in sources]
    ).runAlgorithm()
    assert not (tmp_path / "out7.tif").exists()
    assert all(enl(read(tmp_path / f"out{n}.tif")) > 40 for n in range(50) if n != 7)
