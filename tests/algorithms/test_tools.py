"""The tools through Processing, in real QGIS."""

import csv
import inspect
import zipfile

import numpy as np
import pytest
from osgeo import gdal
from qgis import core as q
from qgis.PyQt.QtCore import QEventLoop

from clearscene import core
from clearscene.core.errors import UserError
from helpers import ROOT, features, iou, read, write

IDS = [
    "despeckle",
    "traindespeckler",
    "detectclouds",
    "refinemask",
    "screenclouds",
    "traincloudmodel",
    "detectchange",
    "fuzzyclassify",
    "enhancephoto",
    "enhanceflight",
    "trainenhancer",
    "addnoise",
    "imagequality",
    "maskaccuracy",
    "installdependencies",
    "checkinstallation",
    "sampledata",
]


def test_the_toolbox_has_its_fixed_names_with_help(provider):
    assert sorted(tool.name() for tool in provider.algorithms()) == sorted(IDS)
    for tool in provider.algorithms():
        assert tool.tags() and not tool.icon().isNull()
        assert all(parameter.help() for parameter in tool.parameterDefinitions())


def test_dialogs_and_jobs_have_the_same_parameters_and_defaults(provider):
    for listed in provider.algorithms():
        if listed.job in core.JOBS:
            signature = inspect.signature(getattr(core, listed.job)).parameters
            assert {p.name.lower() for p in listed.parameters()} == set(signature) - {"feedback", "look"}
            for parameter in listed.parameters():
                if parameter.definition.type() in ("enum", "number", "boolean"):
                    value = parameter.read(listed, {}, q.QgsProcessingContext())
                    assert value == signature[parameter.name.lower()].default, (listed.job, parameter.name)


def test_jobs_check_every_number_themselves(provider, samples, tmp_path):
    """Models and scripts skip the dialog's checks."""
    for listed in provider.algorithms():
        numbers = [p for p in listed.parameters() if p.definition.type() == "number"]
        for number in numbers:
            job = getattr(core, listed.job)
            needed = [name for name, p in inspect.signature(job).parameters.items() if p.default is p.empty]
            source = samples["photo_1"].parent if listed.job.startswith("train") else samples["before"]
            paths = {name: tmp_path / "out.tif" if name == "output" else source for name in needed}
            if listed.job == "train_cloud_model":
                paths |= {"input": samples["cloudy_before"].parent, "masks": samples["cloudy_before_mask"].parent}
            with pytest.raises(UserError, match=f"^{number.name} is -7"):
                job(**paths, **{number.name.lower(): -7})


def test_the_reference_page_is_current(provider):
    from clearscene.scripts.reference import reference

    assert (ROOT / "docs/tools.md").read_text("utf-8") == reference(), "run make docs"


def test_the_four_methods(run, samples, tmp_path):
    out = tmp_path / "測繪 å" / "out 1.tif"
    assert run("despeckle", INPUT=samples["radar_before"], OUTPUT=out)["LOOKS_USED"] == pytest.approx(5, rel=0.2)
    assert np.diff(read(out)).std() < 0.6 * np.diff(read(samples["radar_before"])).std()
    cover = run("detectclouds", INPUT=samples["cloudy_before"], OUTPUT=out)["CLOUD_COVER"]
    assert cover == pytest.approx(100 * np.mean(read(samples["cloudy_before_mask"]) == 1), rel=0.25)
    run("detectchange", BEFORE=samples["before"], AFTER=samples["after"], OUTPUT=out)
    assert run("maskaccuracy", INPUT=out, REFERENCE=samples["change_reference"])["KAPPA"] > 0.8
    photo = run("enhancephoto", INPUT=samples["photo_1"], OUTPUT=tmp_path / "a.jpg")["OUTPUT"]
    assert read(photo).mean() < read(samples["photo_1"]).mean() - 10


def test_folder_tools_and_checks(run, samples):
    temporary = q.QgsProcessing.TEMPORARY_OUTPUT
    assert len(features(run("screenclouds", INPUT=samples["cloudy_before"].parent, OUTPUT=temporary)["OUTPUT"])) == 2
    assert run("enhanceflight", INPUT=samples["photo_1"].parent, OUTPUT=temporary)["ENHANCED"] == 4
    assert run("checkinstallation")["FAULTS"] == 0
    noisy = run("addnoise", INPUT=samples["photo_1"], NOISE=1, OUTPUT=temporary)["OUTPUT"]
    assert run("imagequality", INPUT=noisy, REFERENCE=samples["photo_1"])["PSNR"] == pytest.approx(20, abs=0.05)


def test_results_of_a_background_task_load_styled_and_named(provider, samples, qgis_new_project, monkeypatch):
    from processing.gui import Postprocessing

    monkeypatch.setattr(Postprocessing, "iface", None)  # there is no main window
    values = {"BEFORE": str(samples["before"]), "AFTER": str(samples["after"])}
    for name in ("OUTPUT", "MAGNITUDE", "POLYGONS"):
        values[name] = q.QgsProcessingOutputLayerDefinition(q.QgsProcessing.TEMPORARY_OUTPUT, q.QgsProject.instance())
    tool, context, feedback = provider.algorithm("detectchange"), q.QgsProcessingContext(), q.QgsProcessingFeedback()
    task, loop = q.QgsProcessingAlgRunnerTask(tool, values, context, feedback), QEventLoop()
    task.executed.connect(loop.quit)
    q.QgsApplication.taskManager().addTask(task)
    loop.exec()
    Postprocessing.handleAlgorithmResults(tool, context, feedback)
    layers = {layer.name(): layer.renderer() for layer in q.QgsProject.instance().mapLayers().values()}
    assert [entry.label for entry in layers["Change map (synthetic_before)"].classes()] == ["Unchanged", "Changed"]
    assert layers["Change magnitude (synthetic_before)"].type() == "singlebandpseudocolor"
    assert layers["Change polygons (synthetic_before)"].type() == "categorizedSymbol"


def test_what_is_set_on_the_layer_counts(run, tmp_path):
    pixels = np.random.default_rng(0).integers(50, 99, (40, 40)).astype("u2")
    pixels[10:20, 10:20] = 7
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.write(write(tmp_path / "in.tif", pixels), "in.tif")
    layer = q.QgsRasterLayer(f"/vsizip/{tmp_path}/in.zip/in.tif")
    layer.setCrs(q.QgsCoordinateReferenceSystem("EPSG:32651"))
    layer.dataProvider().setUserNoDataValue(1, [q.QgsRasterRange(7, 7)])
    out = run(
        "despeckle", INPUT=layer, EXTENT="500000,500300,1999700,2000000 [EPSG:32651]", OUTPUT=tmp_path / "out.tif"
    )["OUTPUT"]
    assert (np.isnan(read(out)) == (pixels == 7)[:30, :30]).all()
    assert "zone 51N" in gdal.Open(out).GetProjection()


def test_one_raster_among_several_in_a_file(run, tmp_path):
    for name, level in (("a", 10), ("b", 90)):
        source = write(tmp_path / "in.tif", np.full((20, 20), level, "f4"))
        gdal.Translate(
            str(tmp_path / "in.gpkg"), str(source), creationOptions=[f"RASTER_TABLE={name}", "APPEND_SUBDATASET=YES"]
        )
    layer = q.QgsRasterLayer(f"GPKG:{tmp_path}/in.gpkg:b")
    assert (read(run("addnoise", INPUT=layer, NOISE=1, OUTPUT=tmp_path / "out.tif")["OUTPUT"]) == 90).all()


def test_a_web_layer_is_refused_with_a_remedy(run, tmp_path):
    tiles = q.QgsRasterLayer(f"type=xyz&url=file://{tmp_path}/{{z}}/{{x}}/{{y}}.png", "Basemap", "wms")
    with pytest.raises(q.QgsProcessingException, match=r"Basemap is not a file.*Save As"):
        run("enhancephoto", INPUT=tiles, OUTPUT=tmp_path / "out.tif")


def test_samples_as_points_with_empty_values_and_a_bow_tie(run, samples, tmp_path):
    layer, expected = q.QgsVectorLayer("Point?crs=EPSG:32650&field=kind:string", "points", "memory"), tmp_path / "e.tif"
    for row, shape in [*features(samples["samples"]), ({"class": None}, features(samples["samples"])[0][1])]:
        feature = q.QgsFeature(layer.fields())
        feature.setGeometry(q.QgsGeometry.fromWkt(shape.Centroid().ExportToWkt()))
        feature["kind"] = row["class"]
        layer.dataProvider().addFeature(feature)
    run("fuzzyclassify", INPUT=samples["before"], SAMPLES=layer, CLASS_FIELD="kind", OUTPUT=tmp_path / "out.tif")
    run("fuzzyclassify", INPUT=samples["before"], SAMPLES=samples["samples"], CLASS_FIELD="class", OUTPUT=expected)
    assert np.mean(read(tmp_path / "out.tif") == read(expected)) > 0.85

    with (tmp_path / "tie.csv").open("w") as file:
        ring = "500000 2000000, 501000 1999000, 501000 2000000, 500000 1999000, 500000 2000000"
        csv.writer(file).writerows([["id", "WKT"], [1, f"POLYGON(({ring}))"]])
    mask = write(tmp_path / "mask.tif", np.ones((100, 100), "u1"))
    assert run("maskaccuracy", INPUT=mask, POLYGONS=tmp_path / "tie.csv")["PRECISION"] == pytest.approx(0.5, abs=0.02)


def run_model(name, tmp_path, **values):
    """Returns the results by their labels."""
    import processing

    model = q.QgsProcessingModelAlgorithm()
    assert model.fromFile(str(ROOT / "algorithms/models" / f"{name}.model3"))
    outputs = {p.name(): p for p in model.destinationParameterDefinitions()}
    paths = {key: str(tmp_path / f"{p.description()}.{p.defaultFileExtension()}") for key, p in outputs.items()}
    processing.run(model, {key: str(value) for key, value in values.items()} | paths)
    return {outputs[key].description(): path for key, path in paths.items()}


def test_example_model_for_cloudy_dates(provider, samples, tmp_path):
    results = run_model("cloudy_change", tmp_path, before=samples["cloudy_before"], after=samples["cloudy_after"])
    found, clouds = read(results["Change map"]), read(samples["cloudy_after_mask"]) == 1
    assert np.mean(found[clouds] == 255) > 0.98
    assert iou(found, np.where(found == 255, 255, read(samples["change_reference"]))) > 0.65
    assert min(row["hectares"] for row, _ in features(results["Change polygons"])) >= 0.1


def test_example_model_for_radar(provider, samples, tmp_path):
    results = run_model("radar_change", tmp_path, before=samples["radar_before"], after=samples["radar_after"])
    assert iou(read(results["Change map"]), read(samples["change_reference"])) > 0.6


def test_example_model_that_trains(provider, samples, tmp_path):
    image, reference = samples["cloudy_before"], samples["cloudy_before_mask"]
    inputs = {
        "scenes": image.parent,
        "masks": reference.parent,
        "minutes": 0.01,
        "image": image,
        "reference": reference,
    }
    results = run_model("train_apply_assess", tmp_path, **inputs)
    assert iou(read(results["Cloud mask"]), read(reference)) > 0.7
    assert "Kappa" in (tmp_path / results["Accuracy"]).read_text()
