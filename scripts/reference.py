"""Write docs/tools.md from the tools themselves."""

import os
from typing import Any

from qgis.core import QgsApplication

from .headless import ROOT, start_qgis

INTRODUCTION = """# Tool reference

`make docs` writes this page from the tools. Choices are passed by their number. Parameters marked † are under Advanced.
"""


def _row(parameter: Any) -> str:
    flags, default = parameter.flags(), parameter.defaultValue()
    mark = " †" if flags & parameter.Flag.FlagAdvanced else ""
    unset = "optional" if flags & parameter.Flag.FlagOptional else "required"
    options = parameter.options() if parameter.type() == "enum" else []
    choices = "; ".join(f"{index} {option}" for index, option in enumerate(options))
    meaning = f"**{parameter.description()}.** {parameter.help()} {choices}".strip()
    return f"| `{parameter.name()}`{mark} | {unset if default is None else default} | {meaning} |"


def reference() -> str:
    from ..algorithms.provider import TOOLS

    lines = [INTRODUCTION]
    for kind in TOOLS:
        tool = QgsApplication.processingRegistry().algorithmById(f"clearscene:{kind().name()}")
        lines += [f"## {tool.displayName()}\n", f"`{tool.id()}`, under {tool.group()}. {tool.about().summary}\n"]
        if parameters := tool.parameterDefinitions():
            lines += ["| Parameter | Default | Meaning |", "|---|---|---|", *map(_row, parameters), ""]
        if figures := tool.about().figures:
            lines.append(
                "Numbers: " + ", ".join(f"`{name.upper()}` ({label})" for name, label in figures.items()) + ".\n"
            )
    return "\n".join(lines)


if __name__ == "__main__":
    application = start_qgis()
    (ROOT / "docs/tools.md").write_text(reference(), "utf-8")
    os._exit(0)  # QGIS can crash while Python tears it down
