"""Write the example models in algorithms/models."""

import os
from typing import Any

from qgis import core as q
from qgis.PyQt.QtCore import QPointF

from .headless import ROOT, start_qgis

Source = q.QgsProcessingModelChildParameterSource


class Model:
    def __init__(self, name: str, *inputs: Any) -> None:
        self.model, self.inputs = q.QgsProcessingModelAlgorithm(name, "ClearScene examples"), [i.name() for i in inputs]
        for column, definition in enumerate(inputs):
            box = q.QgsProcessingModelParameter(definition.name())
            box.setPosition(QPointF(150 + 300 * column, 60))
            self.model.addModelParameter(definition, box)

    def add(self, step: str, tool: str, place: tuple[float, float], results: dict[str, str], **values: Any) -> None:
        """A value is the name of a model input, a (step, output) pair, or a constant."""
        child = q.QgsProcessingModelChildAlgorithm(f"clearscene:{tool}")
        child.setChildId(step)
        child.setDescription(step)
        child.setPosition(QPointF(150 + 300 * place[0], 60 + 150 * place[1]))
        for name, value in values.items():
            if isinstance(value, tuple):
                child.addParameterSources(name, [Source.fromChildOutput(*value)])
            else:
                make = Source.fromModelParameter if value in self.inputs else Source.fromStaticValue
                child.addParameterSources(name, [make(value)])
        outputs = {}
        for row, (name, label) in enumerate(results.items()):
            outputs[label] = q.QgsProcessingModelOutput(label, label)
            outputs[label].setChildId(step)
            outputs[label].setChildOutputName(name)
            outputs[label].setPosition(child.position() + QPointF(280, 50 + 50 * row))
        child.setModelOutputs(outputs)
        self.model.addChildAlgorithm(child)

    def save(self, name: str) -> None:
        self.model.updateDestinationParameters()
        self.model.toFile(str(ROOT / "algorithms/models" / f"{name}.model3"))


def _dates() -> list[Any]:
    return [
        q.QgsProcessingParameterRasterLayer(*names) for names in (("before", "Earlier image"), ("after", "Later image"))
    ]


def write_models() -> None:
    optical = Model("Change between cloudy images", *_dates())
    optical.add("Mask earlier", "detectclouds", (0, 1), {}, INPUT="before", BUFFER=5)
    optical.add("Mask later", "detectclouds", (1, 1), {}, INPUT="after", BUFFER=5)
    results = {"OUTPUT": "Change map", "POLYGONS": "Change polygons"}
    dates = {"BEFORE": ("Mask earlier", "MASKED"), "AFTER": ("Mask later", "MASKED")}
    optical.add("Detect change", "detectchange", (0.5, 2), results, MIN_AREA=0.1, **dates)
    optical.save("cloudy_change")

    radar = Model("Change between radar images", *_dates())
    radar.add("Despeckle earlier", "despeckle", (0, 1), {}, INPUT="before")
    radar.add("Despeckle later", "despeckle", (1, 1), {}, INPUT="after")
    dates = {"BEFORE": ("Despeckle earlier", "OUTPUT"), "AFTER": ("Despeckle later", "OUTPUT")}
    radar.add("Detect change", "detectchange", (0.5, 2), {"OUTPUT": "Change map"}, SENSOR=1, **dates)
    radar.save("radar_change")

    folder, decimal = q.QgsProcessingParameterFile.Behavior.Folder, q.QgsProcessingParameterNumber.Type.Double
    learning = Model(
        "Train, apply and assess a cloud model",
        q.QgsProcessingParameterFile("scenes", "Training scenes", folder),
        q.QgsProcessingParameterFile("masks", "Training masks", folder),
        q.QgsProcessingParameterNumber("minutes", "Training time in minutes", decimal, 2, minValue=0.01),
        q.QgsProcessingParameterRasterLayer("image", "Image to mask"),
        q.QgsProcessingParameterRasterLayer("reference", "Its reference mask"),
    )
    learning.add(
        "Train", "traincloudmodel", (1, 1), {"OUTPUT": "Model"}, INPUT="scenes", MASKS="masks", MINUTES="minutes"
    )
    learning.add("Apply", "detectclouds", (2.5, 2), {"OUTPUT": "Cloud mask"}, INPUT="image", MODEL=("Train", "OUTPUT"))
    learning.add(
        "Assess", "maskaccuracy", (4, 3), {"REPORT": "Accuracy"}, INPUT=("Apply", "OUTPUT"), REFERENCE="reference"
    )
    learning.save("train_apply_assess")


if __name__ == "__main__":
    application = start_qgis()
    write_models()
    os._exit(0)  # QGIS can crash while Python tears it down
