"""Parameters that several tools share."""

from ...core import defaults
from ...core.language import tr
from .. import parameters as p
from ..parameters import Parameter


def device() -> Parameter:
    labels = (tr("Automatic"), "CPU", "GPU")
    return p.choice("DEVICE", tr("Device"), tr("Automatic uses a GPU if there is one."), defaults.DEVICES, labels)


def extent() -> Parameter:
    return p.extent("EXTENT", tr("Extent"), tr("Process only this part, for example to try a corner first."))


def model() -> Parameter:
    return p.weights_file(
        "MODEL", tr("Model"), tr("A file from the matching training tool. Empty uses the shipped model.")
    )


def units() -> Parameter:
    return p.choice(
        "UNITS",
        tr("Radar units"),
        tr("Automatic judges by the values, and the log says what it found."),
        defaults.UNITS,
        (tr("Automatic"), tr("Intensity (power)"), tr("Amplitude"), "dB"),
    )


def whole_scene() -> Parameter:
    return p.switch(
        "WHOLE_SCENE",
        tr("Read the scene's other band files"),
        tr("Given one band file of a Landsat or Sentinel-2 scene, use the whole scene."),
        True,
    )


def mask_values() -> list[Parameter]:
    return [
        p.text(
            "CLOUD_VALUES",
            tr("Values that mean cloud or change"),
            tr("For a mask with codes of its own, such as 8, 9, 10 in Sentinel-2's SCL."),
        ),
        p.text(
            "SHADOW_VALUES",
            tr("Values that mean shadow"),
            tr("For a mask with codes of its own, such as 3 in Sentinel-2's SCL."),
        ),
    ]


def mask_class_field() -> Parameter:
    return p.field(
        "CLASS_FIELD",
        tr("Class field"),
        tr(
            "0 or clear, 1 or cloud or changed, 2 or shadow. Without a field every polygon is 1. "
            "Ground outside the polygons is 0, unless some polygons are 0: then it is left out."
        ),
        "POLYGONS",
    )


def seed() -> Parameter:
    return p.number("SEED", tr("Random seed"), tr("The same seed gives the same result."), defaults.SEED)


def scheduler() -> Parameter:
    return p.text(
        "SCHEDULER",
        tr("Dask scheduler"),
        tr("The address of a cluster that sees the same folders. Empty uses this computer."),
    )


def report(by_default: bool = True) -> Parameter:
    return p.file_output(
        "REPORT", tr("Report"), tr("A web page with the figures and pictures."), "html", by_default=by_default
    )


def training() -> list[Parameter]:
    return [
        p.choice(
            "START",
            tr("Start from"),
            tr("The shipped model needs far less data and time."),
            defaults.STARTS,
            (tr("The shipped model"), tr("Scratch")),
        ),
        p.number(
            "MINUTES",
            tr("Training time in minutes"),
            tr("A cancelled run goes on where it stopped if you run it again with the same output file."),
            defaults.MINUTES,
        ),
        *p.advanced(
            p.weights_file("MODEL", tr("Model to start from"), tr("Go on training a model of your own.")),
            p.number(
                "STEPS", tr("Training steps"), tr("Train for this many steps instead of by the clock."), defaults.STEPS
            ),
            device(),
        ),
        p.file_output(
            "OUTPUT", tr("Trained model"), tr("Give this file to a tool as its Model."), "safetensors", optional=False
        ),
        report(),
    ]


def training_figures() -> dict[str, str]:
    return {
        "score_before": tr("Validation score before"),
        "score": tr("Best validation score"),
        "steps_done": tr("Steps"),
    }
