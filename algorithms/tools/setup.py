import shutil
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProcessingContext, QgsProcessingFeedback, QgsProcessingOutputRasterLayer

from ...core.errors import UserError
from ...core.language import tr
from .. import parameters as p
from ..layers import present
from ..runtime.installer import Wishes, install
from ..tool import About, Tool
from . import common

EXAMPLE_MODELS = Path(__file__).parents[1] / "models"


class InstallDependencies(Tool):
    job, group_id = "install_dependencies", "setup"

    def about(self) -> About:
        return About(
            tr("Install dependencies"),
            tr(
                "Run this once. It downloads PyTorch and a few other packages, about 300 MB, into a private folder "
                "of your QGIS profile. QGIS's own packages are not changed."
            ),
            tr("install, setup, torch, packages, cuda"),
        )

    def parameters(self) -> list[p.Parameter]:
        return [
            p.switch(
                "CUDA", tr("Use an NVIDIA graphics card (CUDA)"), tr("Faster, but a download of about 3 GB."), False
            ),
            p.text(
                "MIRROR",
                tr("Package mirror"),
                tr("The address of a Python package index near you. It usually ends in /simple."),
            ),
            *p.advanced(
                p.folder(
                    "WHEELS",
                    tr("Folder of wheels"),
                    tr("Install from these files, without a connection."),
                    optional=True,
                ),
                p.switch(
                    "DASK", tr("Also install Dask"), tr("For spreading folder work over several computers."), False
                ),
            ),
        ]

    def work(
        self, values: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        install(Wishes(**{**values, "mirror": values["mirror"].strip()}), feedback)
        feedback.pushInfo(tr("ClearScene is ready. To try it, run Make sample data."))
        return {}


class CheckInstallation(Tool):
    job, group_id = "check_installation", "setup"

    def about(self) -> About:
        return About(
            tr("Check installation"),
            tr("Lists the Python, packages, device and models that ClearScene uses, with a remedy for each fault."),
            tr("check, diagnose, versions, gpu, help"),
            {"faults": tr("Faults")},
        )

    def parameters(self) -> list[p.Parameter]:
        return []

    def work(
        self, values: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        try:
            rows = super().work(values, context, feedback)["rows"]
        except UserError as error:
            rows = [("Python", "", str(error))]
        for part, found, remedy in [("QGIS", Qgis.version(), ""), *rows]:
            (feedback.reportError if remedy else feedback.pushInfo)(f"{part}: {remedy or found}")
        faults = sum(bool(remedy) for _, _, remedy in rows)
        if not faults:
            feedback.pushInfo(tr("ClearScene is ready. To try it, run Make sample data."))
        return {"faults": faults}


class SampleData(Tool):
    job, group_id = "sample_data", "setup"

    def about(self) -> About:
        return About(
            tr("Make sample data"),
            tr(
                "Writes small synthetic scenes for trying each tool, and three example models. They show no real place."
            ),
            tr("sample, example, demo, synthetic, tutorial, model"),
        )

    def parameters(self) -> list[p.Parameter]:
        return [
            *p.advanced(common.seed()),
            p.folder_output("OUTPUT", tr("Sample folder"), tr("The main scenes are added to the map.")),
        ]

    def layers(self) -> dict[str, str]:
        return {
            "radar_before": tr("Synthetic radar image"),
            "cloudy_before": tr("Synthetic cloudy image"),
            "after": tr("Synthetic later image"),
            "before": tr("Synthetic earlier image"),
        }

    def initAlgorithm(self, configuration: Any = None) -> None:
        super().initAlgorithm(configuration)
        for key, label in self.layers().items():
            self.addOutput(QgsProcessingOutputRasterLayer(key.upper(), label))

    def work(
        self, values: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        paths = super().work(values, context, feedback)
        for model in EXAMPLE_MODELS.glob("*.model3"):
            if not Path(values["output"], model.name).exists():  # the user may have edited it
                shutil.copyfile(model, Path(values["output"], model.name))
        for key, label in self.layers().items() if context.project() else ():
            details = QgsProcessingContext.LayerDetails(label, context.project(), key.upper())
            details.forceName = True
            context.addLayerToLoadOnCompletion(paths[key], details)
            present(paths[key], "", context)
        return {key: paths[key] for key in self.layers()}


TOOLS = [InstallDependencies, CheckInstallation, SampleData]
