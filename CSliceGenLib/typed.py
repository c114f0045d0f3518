"""Levels, heights, weights and sex as people type them. Imports nothing heavy, since the command line uses it."""

import re
import unicodedata

from CSliceGenLib.choices import VERTEBRAE
from CSliceGenLib.errors import RefusedError

HEIGHT_RANGE_M = (1.2, 2.3)
_WEIGHT_RANGE_KG = (20, 400)
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "inch": 0.0254, "inches": 0.0254, '"': 0.0254}
_KILOGRAMS = {"": 1.0, "kg": 1.0, "lb": 0.45359237, "lbs": 0.45359237}
_SEXES = {
    "m": "male",
    "male": "male",
    "man": "male",
    "f": "female",
    "female": "female",
    "w": "female",
    "woman": "female",
}
_AUTOCORRECTED = str.maketrans("\u2212\u2013\u2019\u2032\u201d", "--''\"")  # minus, dash, curly quotes and prime


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_AUTOCORRECTED).strip().lower()


def _quantity(text: str, meaning: str) -> tuple[float, str]:
    if not (match := re.fullmatch(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d\d?)?)\s*(\D*)", _plain(text))):
        raise RefusedError(f"the {meaning} {text!r} is not a number")
    return float(match[1].replace(",", ".")), match[2]


def count(text: str) -> int:
    number, unit = _quantity(text, "value")
    if unit or number < 0 or not number.is_integer():
        raise RefusedError(f"{text!r} is not a whole number from 0 up")
    return int(number)


def level(text: str) -> float:
    """A number on the vertebral scale, a vertebra such as L2, or a disc such as L2/L3."""
    if match := re.fullmatch(r"([TLS])(\d+)(?:\s*[/-]\s*([TLS]?)(\d+))?", _plain(text).upper().replace("TH", "T")):
        names = [match[1] + match[2], *([(match[3] or match[1]) + match[4]] if match[4] else [])]
        levels = [VERTEBRAE[name] for name in names if name in VERTEBRAE]
        if len(levels) == len(names) and max(levels) - min(levels) <= 1:
            return sum(levels) / len(levels)
        raise RefusedError(f"the level {text!r} is no vertebra or disc from T11 to S1")
    number, unit = _quantity(text, "level")
    if unit:
        raise RefusedError(f"the level {text!r} is not a number")
    return number


def height_m(text: str, unit: str = "") -> float:
    """`unit` is the column's. Without any, only a number that can be nothing but metres or centimetres is taken."""
    if match := re.fullmatch(r"(\d)\s*(?:'|ft)\s*(\d+(?:\.\d+)?)?\s*(?:\"|''|in)?", _plain(text)):
        text = f"{12 * int(match[1]) + float(match[2] or 0)} in"
    number, own_unit = _quantity(text, "height")
    for candidate in [own_unit or unit] if own_unit or unit else ["m", "cm"]:
        if HEIGHT_RANGE_M[0] <= (metres := number * _METRES.get(candidate, 0)) <= HEIGHT_RANGE_M[1]:
            return round(metres, 4)
    raise RefusedError(f"the height {text!r} is ambiguous or not an adult's: write it as 1.72 m, 172 cm or 68 in")


def weight_kg(text: str, unit: str = "") -> float:
    number, own_unit = _quantity(text, "weight")
    if not _WEIGHT_RANGE_KG[0] <= (kilograms := number * _KILOGRAMS.get(own_unit or unit, 0)) <= _WEIGHT_RANGE_KG[1]:
        raise RefusedError(f"the weight {text!r} is not an adult's: write it as 70 kg or 154 lb")
    return round(kilograms, 2)


def sex(text: str) -> str:
    if text.strip().lower() not in _SEXES:
        raise RefusedError(f"the sex {text!r} is ambiguous: write male or female, or leave it empty")
    return _SEXES[text.strip().lower()]
