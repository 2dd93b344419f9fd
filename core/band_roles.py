"""Which of a file's bands are red, green, blue and near infrared."""

import re
from collections.abc import Sequence

ROLES = ("red", "green", "blue", "nir")
_WORDS = {
    "red": r"red(?![ _-]?edge)|红(?![外边])|紅(?![外邊])",
    "green": r"green|绿|綠",
    "blue": r"(?<!coastal )blue|蓝|藍",
    "nir": r"nir|near[ _-]?infra|近红外|近紅外",
}
_LETTERS = {"red": "r", "green": "g", "blue": "b", "nir": "n"}
# Positions of red, green, blue and near infrared in the usual stacks, by their number of bands.
_CONVENTION = {
    3: (1, 2, 3),
    4: (3, 2, 1, 4),
    5: (3, 2, 1, 5),  # RapidEye
    6: (3, 2, 1, 4),  # Landsat 4 to 7, or the same bands of others
    8: (5, 3, 2, 7),  # WorldView
    10: (3, 2, 1, 7),  # Sentinel-2 at 10 and 20 m
    12: (4, 3, 2, 8),  # Sentinel-2 level 2A
    13: (4, 3, 2, 8),  # Sentinel-2 level 1C
}
_LANDSAT_8 = (4, 3, 2, 5)


def choose_bands(names: Sequence[str], tags: Sequence[str]) -> list[int]:
    """Positions, from 1, of one panchromatic band, or of red, green, blue and perhaps near infrared.

    `tags` are GDAL's names for the bands' colour interpretation.
    """
    if len(names) < 3:
        return [1]
    conventional = _CONVENTION.get(len(names), _LANDSAT_8 if len(names) < 12 else _CONVENTION[13])
    return declared_bands(names, tags) or list(conventional)


def declared_bands(names: Sequence[str], tags: Sequence[str]) -> list[int]:
    """As choose_bands, but empty unless the file says so itself."""
    names, tags = [name.strip().lower() for name in names], [tag.lower() for tag in tags]
    # GDAL calls any four Byte bands red, green, blue and alpha, so those tags say nothing.
    deliberate = [] if tags == ["red", "green", "blue", "alpha"] else tags
    return _by_word(names) or _by_code(names) or _by_word(deliberate, spare_is_nir=len(names) == 4)


def _by_word(names: Sequence[str], spare_is_nir: bool = False) -> list[int]:
    found = []
    for role in ROLES:
        pattern = rf"(?<![a-z])({_WORDS[role]})|^{_LETTERS[role]}$"
        matches = [position for position, name in enumerate(names, 1) if re.search(pattern, name)]
        if not matches:
            break
        found.append(matches[0])
    if len(found) == 3 and spare_is_nir:
        found += {1, 2, 3, 4} - set(found)
    return found if len(found) >= 3 else []


def _by_code(names: Sequence[str]) -> list[int]:
    """Names such as B04 or SR_B4. "Band 4" is only a position, and means nothing."""
    codes = [match[1] if (match := re.search(r"(?<![a-z])b(\d\d?a?)(?![a-z\d])", name)) else "" for name in names]
    numbers = [code.lstrip("0") for code in codes]
    sentinel = any(code.startswith("0") for code in codes) or {"8a", "12"} & set(numbers)
    wanted: tuple[str, ...]
    if sentinel or ("8" in numbers and "5" not in numbers):
        wanted = ("4", "3", "2", "8")
    elif "1" not in numbers or {"5", "6", "7"} <= set(numbers):
        wanted = ("4", "3", "2", "5")  # Landsat 8 and 9
    else:
        wanted = ("3", "2", "1", "4") if "4" in numbers else ()  # Landsat 4 to 7, GF, ZY-3
    found = [numbers.index(code) + 1 for code in wanted if code in numbers]
    return found if wanted and set(wanted[:3]) <= set(numbers) else []
