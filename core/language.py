"""Translation of every text a user reads. It is gettext rather than Qt so that the worker can use it too."""

import gettext
from pathlib import Path

CATALOGUES = Path(__file__).parents[1] / "i18n"
# QGIS calls its Chinese translations zh-Hans and zh-Hant; systems report a region.
_ALIASES = {"zh": "zh_CN", "zh_Hans": "zh_CN", "zh_SG": "zh_CN", "zh_Hant": "zh_TW", "zh_HK": "zh_TW", "zh_MO": "zh_TW"}
_catalogue, _locale = gettext.NullTranslations(), "en"


def set_language(locale: str) -> None:
    """Switch to a locale such as zh_CN. One without a catalogue gives English."""
    global _catalogue, _locale
    _locale = locale
    name = "_".join(locale.replace("-", "_").split("_")[:2])
    _catalogue = gettext.translation("clearscene", CATALOGUES, [_ALIASES.get(name, name)], fallback=True)


def language() -> str:
    return _locale


def tr(text: str, **values: object) -> str:
    return _catalogue.gettext(text).format(**values)
