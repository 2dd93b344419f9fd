"""HTML reports and CSV tables. Whatever text goes in stays text."""

import base64
import contextlib
import csv
import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .feedback import Feedback

STYLE = (
    "body{font:15px sans-serif;max-width:70em;margin:2em auto;padding:0 1em;color:#222}table{border-collapse:collapse}"
    "td,th{border-bottom:1px solid #ccc;padding:.3em .8em;text-align:left}"
    "figure{display:inline-block;vertical-align:top;margin:.4em}figcaption{max-width:22em;overflow-wrap:anywhere}"
)
PICTURE_SIDE = 320


class Report:
    """One self-contained page."""

    def __init__(self, title: str) -> None:
        self._parts = [f'<!doctype html><meta charset="utf-8"><title>{escape(title)}</title><style>{STYLE}</style>']
        self._parts.append(f"<h1>{escape(title)}</h1>")

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def text(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        def line(tag: str, cells: Sequence[object]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(shown(cell))}</{tag}>" for cell in cells) + "</tr>"

        self._parts += ["<table>", line("th", header), *(line("td", row) for row in rows), "</table>"]

    def pictures(self, pictures: Iterable[tuple[str, bytes]]) -> None:
        """A row of captioned thumbnails."""
        figures = (
            f"<figure>{_image('jpeg', jpeg)}<figcaption>{escape(caption)}</figcaption></figure>"
            for caption, jpeg in pictures
        )
        self._parts.append(f"<div>{''.join(figures)}</div>")

    @contextlib.contextmanager
    def plot(self, x_label: str, y_label: str) -> Iterator[Any]:
        """Gives matplotlib axes. Labels stay text in the SVG, so the browser's fonts draw Chinese."""
        import matplotlib
        from matplotlib.figure import Figure

        figure = Figure((6.5, 3.4), tight_layout=True)
        yield figure.add_subplot(xlabel=x_label, ylabel=y_label)
        svg = io.BytesIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")
            figure.savefig(svg, format="svg")
        self._parts.append(_image("svg+xml", svg.getvalue()))

    def save(self, path: Path) -> None:
        path.write_text("\n".join(self._parts), "utf-8", "replace")


def figures_report(
    title: str, subject: str, names: dict[str, str], figures: Mapping[str, object], feedback: Feedback
) -> Report:
    """Log the figures that have a value, and start a report with them."""
    report, rows = Report(title), [(names[key], value) for key, value in figures.items() if value is not None]
    for name, value in rows:
        feedback.info(f"{name}: {shown(value)}")
    report.table([subject, ""], rows)
    return report


def shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if abs(cell) >= 10_000 else f"{cell:.4g}"
    return "" if cell is None else str(cell)


def thumbnail(planes: np.ndarray) -> bytes:
    """A small JPEG of one or three planes from 0 to 1."""
    pixels = (np.broadcast_to(planes, (3, *planes.shape[-2:])).clip(0, 1) * 255).astype(np.uint8)
    image, jpeg = Image.fromarray(pixels.transpose(1, 2, 0)), io.BytesIO()
    image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    image.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()


def stretched(planes: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Planes brought to 0 to 1 for display."""
    low, high = np.percentile(planes[:, valid], (1, 99)) if valid.any() else (0, 1)
    return ((planes - low) / max(high - low, 1e-12)).clip(0, 1) ** 0.7 * valid


def save_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def inert(cell: object) -> object:  # a spreadsheet would run it as a formula
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell

    with path.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:  # Excel needs the mark
        csv.writer(file).writerows([inert(cell) for cell in row] for row in (header, *rows))


def _image(kind: str, content: bytes) -> str:
    return f'<img alt="" src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'
