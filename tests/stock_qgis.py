"""A new user's path on a QGIS that has no torch: `/usr/bin/python3 tests/stock_qgis.py WHEELS=folder`.

The arguments go to Install dependencies. It is not part of `make test`, because it needs a system QGIS.
"""

import os
import runpy
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def main(scratch, say):
    os.environ |= {"QGIS_CUSTOM_CONFIG_PATH": str(scratch / "我的 配置"), "QT_QPA_PLATFORM": "offscreen"}
    from qgis import utils
    from qgis.core import Qgis, QgsApplication, QgsProcessingException, QgsProcessingModelAlgorithm

    application = QgsApplication([], False)
    application.initQgis()
    plugins = Path(application.qgisSettingsDirPath(), "python/plugins")
    zipfile.ZipFile(runpy.run_path(str(ROOT / "scripts/package.py"))["write_zip"](scratch)).extractall(plugins)
    sys.path += [f"{application.pkgDataPath()}/python/plugins", str(plugins)]
    import processing
    from processing.core.Processing import Processing

    Processing.initialize()
    utils.plugin_paths, sys.stdout = [str(plugins)], None
    utils.updateAvailablePlugins()
    assert utils.loadPlugin("clearscene") and utils.startProcessingPlugin("clearscene")

    def run(tool, **values):
        say(tool)
        return processing.run(f"clearscene:{tool}", {"OUTPUT": "TEMPORARY_OUTPUT", **values})

    try:
        run("sampledata")
        raise AssertionError("this QGIS already has the packages")
    except QgsProcessingException as error:
        assert "Install dependencies" in str(error)
    run("installdependencies", **dict(argument.split("=", 1) for argument in sys.argv[1:]))
    assert run("checkinstallation")["FAULTS"] == 0
    samples = run("sampledata", OUTPUT=str(scratch / "样例 1"))
    folder, dates = samples["OUTPUT"], {name: samples[name] for name in ("BEFORE", "AFTER")}
    assert 4 < run("despeckle", INPUT=samples["RADAR_BEFORE"])["LOOKS_USED"] < 6
    assert 4 < run("despeckle", INPUT=samples["RADAR_BEFORE"], METHOD=1)["LOOKS_USED"] < 6
    assert 14 < run("detectclouds", INPUT=samples["CLOUDY_BEFORE"])["CLOUD_COVER"] < 24
    extras = {"SAMPLES": f"{folder}/synthetic_samples.gpkg", "CLASS_FIELD": "class", "REPORT": "TEMPORARY_OUTPUT"}
    assert 10 < run("detectchange", POLYGONS="TEMPORARY_OUTPUT", **dates, **extras)["CHANGED_PERCENT"] < 15
    assert Path(
        run("enhancephoto", INPUT=f"{folder}/flight/synthetic_photo_1.jpg", OUTPUT=f"{folder}/a.jpg")["OUTPUT"]
    ).exists()
    assert run("screenclouds", INPUT=f"{folder}/clouds")["SCENES"] == 2
    model = QgsProcessingModelAlgorithm()
    assert model.fromFile(f"{folder}/cloudy_change.model3")
    outputs = {p.name(): "TEMPORARY_OUTPUT" for p in model.destinationParameterDefinitions()}
    results = processing.run(model, {"before": dates["BEFORE"], "after": dates["AFTER"], **outputs})
    assert all(Path(results[name]).exists() for name in outputs)
    utils.unloadPlugin("clearscene")
    say(f"All is well on QGIS {Qgis.version()}.")
    return application


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        application = main(Path(folder), lambda text: print(text, file=sys.stderr, flush=True))
    os._exit(0)  # QGIS can crash while Python tears it down
