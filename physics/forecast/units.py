"""Unit labels, and how to get from each to SI.

A table holds the usual labels: it loads at once, and knows that a height stands for a geopotential
and a depth of rain for a mass. MetPy, which takes seconds to import, reads the others.
"""

import math
import re
from typing import NamedTuple

from ..core.constants import GRAVITY, ZERO_CELSIUS


class Conversion(NamedTuple):
    """How a stored value becomes SI: value x scale + offset."""

    scale: float = 1.0
    offset: float = 0.0
    is_rate: bool = False  # per second, for a flow that could also be a total


_SYNONYMS = {
    "m": "meter meters metre metres gpm gm geopotentialmeters geopotentialmetres",
    "dam": "gpdm gpdam dkm",
    "s": "sec second seconds",
    "min": "minute minutes",
    "h": "hr hrs hour hours",
    "d": "day days",
    "k": "kelvin kelvins degk degreek degreesk degreekelvin degreeskelvin °k",
    "degc": "c celsius °c degreec degreesc degreecelsius degreescelsius degcelsius centigrade",
    "degf": "f fahrenheit °f degreef degreesf degreefahrenheit degreesfahrenheit",
    "kt": "kts kn knot knots",
    "pa": "pascal pascals",
    "hpa": "mb mbar mbars millibar millibars hectopascal hectopascals",
    "%": "percent pct percentage",
    "1": "(0-1) 0-1 fraction proportion dimensionless unitless",
    "kg": "kilogram kilograms",
    "g": "gram grams",
    "mm": "millimeter millimeters millimetre millimetres",
    "km": "kilometer kilometers kilometre kilometres",
    "w": "watt watts",
    "j": "joule joules",
    "deg": "° degree degrees degreetrue degreestrue degtrue degt degreet degreest",
    "rad": "radian radians",
}
_SYMBOLS = {
    word: symbol for symbol, words in _SYNONYMS.items() for word in (symbol, *words.split())
}
_UNSTATED = {"", "unknown", "none", "~", "-", "n/a", "na", "numeric"}
_SUPERSCRIPTS = str.maketrans("²³¹⁻·", "231- ")

_LENGTH = {"m": 1.0, "dam": 10.0, "km": 1000.0, "ft": 0.3048}
_PRESSURE = {"pa": 1.0, "hpa": 100.0, "kpa": 1000.0, "bar": 1e5}
_DEPTH = {"kgm-2": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
SECONDS = {"s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
SECONDS |= {"milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}


def _scales(table: dict[str, float], factor: float = 1.0) -> dict[str, Conversion]:
    return {unit: Conversion(scale * factor) for unit, scale in table.items()}


def _per_time(table: dict[str, float], is_rate: bool = False) -> dict[str, Conversion]:
    return {
        f"{unit}{time}-1": Conversion(scale / seconds, is_rate=is_rate)
        for unit, scale in table.items()
        for time, seconds in SECONDS.items()
    }


_GEOPOTENTIAL = {"m2s-2": 1.0, "jkg-1": 1.0}
_TABLES = {
    "geopotential": _scales(_GEOPOTENTIAL) | _scales(_LENGTH, GRAVITY),
    "height": _scales(_GEOPOTENTIAL, 1 / GRAVITY) | _scales(_LENGTH),
    "temperature": {
        "k": Conversion(),
        "degc": Conversion(1.0, ZERO_CELSIUS),
        "degf": Conversion(5 / 9, ZERO_CELSIUS - 32 * 5 / 9),
    },
    "speed": _per_time({"m": 1.0, "cm": 0.01, "km": 1000.0})
    | _scales({"kt": 1852 / 3600, "mph": 0.44704, "kph": 1 / 3.6}),
    "angle": _scales({"deg": 1.0, "rad": math.degrees(1)}),
    "pressure": _scales(_PRESSURE),
    "pressure_tendency": _per_time(_PRESSURE | {"ubar": 0.1, "microbar": 0.1}),
    "mass_fraction": _scales({"kgkg-1": 1.0, "gg-1": 1.0, "1": 1.0, "gkg-1": 1e-3, "1e-3": 1e-3}),
    "fraction": _scales({"1": 1.0, "%": 0.01}),
    "logarithm": _scales({"1": 1.0}),
    "water": _scales(_DEPTH) | _per_time(_DEPTH, is_rate=True),
    "energy": _scales({"jm-2": 1.0, "wm-2s": 1.0}) | {"wm-2": Conversion(is_rate=True)},
}
SI = {
    "geopotential": "m2/s2",
    "height": "m",
    "temperature": "K",
    "speed": "m/s",
    "angle": "degrees",
    "pressure": "Pa",
    "pressure_tendency": "Pa/s",
    "mass_fraction": "kg/kg",
    "fraction": "1",
    "logarithm": "1",
    "water": "kg/m2",
    "energy": "W/m2",
}
_TARGETS = {
    "geopotential": [("m^2/s^2", 1.0, False), ("m", GRAVITY, False)],
    "water": [
        ("kg/m^2", 1.0, False),
        ("mm", 1.0, False),
        ("kg/m^2/s", 1.0, True),
        ("mm/s", 1.0, True),
    ],
    "energy": [("J/m^2", 1.0, False), ("W/m^2", 1.0, True)],
}


def normalised(label: str) -> str:
    """`m**2 s**-2`, `m^2/s^2` and `m2.s-2` all become `m2s-2`; no unit becomes ''."""
    text = label[:80].lower().translate(_SUPERSCRIPTS).replace("of water equivalent", "")
    text = re.sub(r"\*\*|[\^{}\[\]]", "", text).replace(" per ", "/").strip()
    whole = re.sub(r"[\s_]", "", text)
    if whole in _UNSTATED or whole in _SYMBOLS:
        return _SYMBOLS.get(whole, "")
    parts = []
    for number, part in enumerate(text.split("/")):
        factors = re.findall(r"([a-z%°]+)(-?\d*)", part)
        if not factors or re.search(r"(^|\s)\d", part):
            return whole
        for word, power in factors:
            exponent = int(power.rstrip("-") or 1) * (-1 if number else 1)
            parts.append(_SYMBOLS.get(word, word) + ("" if exponent == 1 else str(exponent)))
    return "".join(parts)


def conversion(dimension: str, label: str) -> Conversion | None:
    """The conversion of a label to SI, by the table alone; None if it is not in the table."""
    special = logarithm(label) if dimension == "logarithm" else None
    return special or _TABLES[dimension].get(normalised(label))


def logarithm(label: str) -> Conversion | None:
    """The conversion of a log pressure such as `1 ln(re 1Pa)` to ln(Pa); None for other labels."""
    match = re.fullmatch(
        r"(?:1 )?(ln|lg|log) ?\((?:re:? ?)?([1-9]\d{0,5})? ?(\w+)\)", label.lower()
    )
    if not match or not (unit := _PRESSURE.get(normalised(match[3]))):
        return None
    return Conversion(
        1.0 if match[1] == "ln" else math.log(10), math.log(int(match[2] or 1) * unit)
    )


def by_metpy(dimension: str, label: str) -> Conversion | None:
    """The conversion of a rare label to SI, by MetPy; None if it is no unit of this dimension."""
    # The registry evaluates arithmetic, so it is given only names with powers of one digit.
    if len(label) > 80 or not re.fullmatch(r"([A-Za-z_ /.*]|(?<=[A-Za-z])(\*\*|\^)?-?\d)+", label):
        return None
    from metpy.units import units

    for target, factor, is_rate in _TARGETS.get(dimension, [(SI[dimension], 1.0, False)]):
        try:
            zero, one = (units.Quantity(value, label).m_as(target) for value in (0.0, 1.0))
        except Exception:  # Pint's parser raises errors of many kinds
            continue
        return Conversion(factor * (one - zero), zero, is_rate)
    return None
