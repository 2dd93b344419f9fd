"""Fill in and run the real batch dialog: `python batch_dialog.py TOOL ROWS.json`. Prints the seconds that it took.

It is a program of its own, because Python cannot destroy that dialog safely outside the QGIS application.
"""

import json
import os
import runpy
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    runpy.run_path(str(Path(__file__).parents[1] / "bootstrap.py"))["register"]()
    from qgis.core import QgsProcessingContext
    from qgis.PyQt.QtCore import QEventLoop
    from qgis.PyQt.QtWidgets import QTextEdit

    from clearscene.scripts.headless import start_qgis

    application = start_qgis(widgets=True)
    from processing.gui import BatchAlgorithmDialog

    tool = application.processingRegistry().createAlgorithmById(f"clearscene:{sys.argv[1]}")
    dialog, context = BatchAlgorithmDialog.BatchAlgorithmDialog(tool), QgsProcessingContext()
    panel, rows = dialog.mainWidget(), json.loads(Path(sys.argv[2]).read_text())
    panel.checkLoadLayersOnCompletion.setChecked(False)
    panel.addRow(len(rows) - panel.batchRowCount())
    for row, values in enumerate(rows):
        for name, value in values.items():
            column = panel.parameter_to_column[name]
            if tool.parameterDefinition(name).isDestination():
                panel.tblParameters.cellWidget(row + 1, column).setValue(value)
            else:
                panel.wrappers[row][column].setParameterValue(value, context)
    dialog.show()  # a hidden one deletes itself when it is done
    start = time.perf_counter()
    dialog.runAlgorithm()
    while not dialog.runButton().isEnabled() or application.taskManager().countActiveTasks():
        application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    print(dialog.findChild(QTextEdit, "txtLog").toPlainText()[-2000:], file=sys.stderr)
    print(time.perf_counter() - start, flush=True)
    os._exit(0)
