"""How results are drawn: legends inside the file, and QGIS style files beside it."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from osgeo import gdal

Colour = tuple[int, int, int, int]
TRANSPARENT: Colour = (0, 0, 0, 0)


def distinct_colour(index: int) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb((0.3 + 0.382 * index) % 1, 0.65, 0.9 - 0.2 * (index % 3 == 2))
    return round(255 * red), round(255 * green), round(255 * blue), 255


@dataclass(frozen=True)
class Legend:
    entries: dict[int, tuple[str, Colour]]

    @classmethod
    def numbered(cls, names: Sequence[str]) -> "Legend":
        return cls({code: (name, distinct_colour(code - 1)) for code, name in enumerate(names, 1)})

    def embed(self, band: gdal.Band) -> None:
        """For other programs, and for models, whose results QGIS loads without a style file."""
        table = gdal.ColorTable()
        for value, (_, colour) in self.entries.items():
            table.SetColorEntry(value, colour)
        band.SetColorTable(table)
        band.SetCategoryNames([self.entries.get(value, ("",))[0] for value in range(max(self.entries) + 1)])

    def save_style(self, path: Path) -> None:
        entries = "".join(
            f'<paletteEntry value="{value}" label="{escape(name)}" color="{_hex(colour)}" alpha="{colour[3]}"/>'
            for value, (name, colour) in self.entries.items()
        )
        _save_renderer(path, 'type="paletted" band="1"', f"<colorPalette>{entries}</colorPalette>")


def save_stretch(path: Path, bands: Sequence[int], limits: Sequence[tuple[float, float]]) -> None:
    """Grey for one band, colour for red, green and blue."""
    names = (
        ["contrastEnhancement"] if len(bands) == 1 else [f"{c}ContrastEnhancement" for c in ("red", "green", "blue")]
    )
    stretches = "".join(
        f"<{name}><minValue>{low}</minValue><maxValue>{high}</maxValue>"
        f"<algorithm>StretchToMinimumMaximum</algorithm></{name}>"
        for name, (low, high) in zip(names, limits, strict=True)
    )
    if len(bands) == 1:
        _save_renderer(path, f'type="singlebandgray" gradient="BlackToWhite" grayBand="{bands[0]}"', stretches)
    else:
        _save_renderer(
            path, 'type="multibandcolor" redBand="{}" greenBand="{}" blueBand="{}"'.format(*bands), stretches
        )


def save_heat_map(path: Path, high: float) -> None:
    colours = ("#000004", "#57106e", "#bc3754", "#f98e09", "#fcffa4")
    items = "".join(
        f'<item value="{high * step / 4}" label="{high * step / 4:.3g}" color="{colour}" alpha="255"/>'
        for step, colour in enumerate(colours)
    )
    _save_renderer(
        path,
        f'type="singlebandpseudocolor" band="1" classificationMin="0" classificationMax="{high}"',
        f'<rastershader><colorrampshader colorRampType="INTERPOLATED" minimumValue="0" maximumValue="{high}">'
        f"{items}</colorrampshader></rastershader>",
    )


def save_outlines(path: Path, field: str, categories: dict[str, tuple[str, Colour]]) -> None:
    """Lightly filled polygons, coloured by a field."""
    listed = symbols = ""
    for index, (value, (name, (red, green, blue, _))) in enumerate(categories.items()):
        listed += f'<category value="{escape(value)}" label="{escape(name)}" symbol="{index}" render="true"/>'
        look = {
            "color": f"{red},{green},{blue},60",
            "outline_color": f"{red},{green},{blue},255",
            "outline_width": "0.4",
        }
        options = "".join(f'<Option type="QString" name="{key}" value="{text}"/>' for key, text in look.items())
        symbols += (
            f'<symbol type="fill" name="{index}" alpha="1">'
            f'<layer class="SimpleFill" enabled="1"><Option type="Map">{options}</Option></layer></symbol>'
        )
    _save(
        path,
        f'<renderer-v2 type="categorizedSymbol" attr="{field}">'
        f"<categories>{listed}</categories><symbols>{symbols}</symbols></renderer-v2>",
    )


def _hex(colour: Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def _save_renderer(path: Path, attributes: str, content: str) -> None:
    _save(path, f'<pipe><rasterrenderer {attributes} opacity="1" alphaBand="-1">{content}</rasterrenderer></pipe>')


def _save(path: Path, content: str) -> None:
    path.with_suffix(".qml").write_text(f'<qgis version="3.22.0" styleCategories="Symbology">{content}</qgis>', "utf-8")
