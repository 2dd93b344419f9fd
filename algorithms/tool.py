"""The base of every tool: dialog, to plain values, to one core job, to styled layers."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
)
from qgis.PyQt.QtGui import QIcon

from ..core.errors import Cancelled, UserError
from ..core.language import tr
from .layers import present
from .parameters import Parameter
from .runtime.client import run_job

ICON = str(Path(__file__).with_name("icon.svg"))


def group_names() -> dict[str, str]:
    return {
        "sar": tr("SAR"),
        "clouds": tr("Clouds"),
        "change": tr("Change"),
        "photos": tr("Photos"),
        "assessment": tr("Assessment"),
        "setup": tr("Set-up"),
    }


@dataclass(frozen=True)
class About:
    title: str
    summary: str
    tags: str
    figures: dict[str, str] = field(default_factory=dict)  # the job's numbers, by their keys


class Tool(QgsProcessingAlgorithm):
    """A subclass names its job and group, and describes itself and its parameters."""

    job: str
    group_id: str

    def about(self) -> About:
        raise NotImplementedError

    def parameters(self) -> list[Parameter]:
        raise NotImplementedError

    def work(
        self, values: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        return run_job(self.job, values, feedback)

    def name(self) -> str:
        return self.job.replace("_", "")

    def displayName(self) -> str:
        return self.about().title

    def groupId(self) -> str:
        return self.group_id

    def group(self) -> str:
        return group_names()[self.group_id]

    def tags(self) -> list[str]:
        return [tag.strip() for tag in self.about().tags.split(",")]

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def svgIconPath(self) -> str:
        return ICON

    def shortHelpString(self) -> str:
        parts = (f"<p><b>{escape(p.description())}</b><br>{escape(p.help())}</p>" for p in self.parameterDefinitions())
        return f"<p>{escape(self.about().summary)}</p>{''.join(parts)}"

    def createInstance(self) -> "Tool":
        return type(self)()

    def initAlgorithm(self, configuration: Any = None) -> None:
        self._parameters = self.parameters()
        for parameter in self._parameters:
            self.addParameter(parameter.definition)
        for name, label in self.about().figures.items():
            self.addOutput(QgsProcessingOutputNumber(name.upper(), label))

    def prepareAlgorithm(self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: Any) -> bool:
        """Layers are read here, on QGIS's main thread. Errors wait, since QGIS would drop their message here."""
        self._inputs: dict[str, Any] | UserError
        try:
            self._inputs = {p.name: p.read(self, parameters, context) for p in self._parameters if not p.is_output}
        except UserError as error:
            self._inputs = error
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: Any
    ) -> dict[str, Any]:
        # Outputs are read here, because a dialog loads only the layers that this context knows of.
        inputs, paths = (
            self._inputs,
            {p.name: p.read(self, parameters, context) for p in self._parameters if p.is_output},
        )
        try:
            if isinstance(inputs, UserError):
                raise inputs
            values = {name.lower(): value for name, value in (inputs | paths).items()}
            figures = self.work(values, context, feedback or QgsProcessingFeedback())
        except (UserError, Cancelled) as error:
            message = str(error) or tr("Cancelled.")
        else:
            written, first = {name: path for name, path in paths.items() if path}, next(iter(inputs.values()), None)
            for path in written.values():
                present(path, first.get("path", "") if isinstance(first, dict) else "", context)
            return written | {name.upper(): value for name, value in figures.items()}
        raise QgsProcessingException(message)
