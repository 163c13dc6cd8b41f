"""Numbers, units and places as people write them."""

import re
from collections.abc import Sequence
from math import floor, log10

from ...checks.contract import all_checks
from ...core.report import Event

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
MINUS, TIMES, DASH = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}", "\N{EN DASH}"
VARIABLES = {
    "u": "eastward wind",
    "v": "northward wind",
    "mslp": "sea-level pressure",
    "t2m": "2 m temperature",
    "d2m": "2 m dew point",
    "u10": "10 m eastward wind",
    "v10": "10 m northward wind",
    "wind_speed_10m": "10 m wind speed",
}


def power_of_ten(exponent: int) -> str:
    """A power of ten with a superscript exponent."""
    return f"10{str(exponent).translate(_RAISED)}"


def scale_exponent(largest: float) -> int:
    """The power of ten to move from the numbers into their units."""
    return 0 if not largest or 1e-2 <= largest < 1e4 else 3 * floor(log10(largest) / 3)


def scaled_units(text: str, exponent: int) -> str:
    """Units with a power of ten before them, unless the exponent is 0."""
    return f"{power_of_ten(exponent) if exponent else ''} {units(text)}".strip()


def number(value: float | None, digits: int = 3) -> str:
    """A number with `digits` significant digits, typeset for a page; empty for None."""
    if value is None:
        return ""
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if value == 0:
        text = "0"
    elif -3 <= int(exponent) < 6:
        text = f"{value:,.{max(digits - 1 - int(exponent), 0)}f}"
    else:
        text = f"{mantissa}{TIMES}{power_of_ten(int(exponent))}"
    return text.replace("-", MINUS)


def tick(value: float) -> str:
    """A number as short as it can be, for an axis."""
    return f"{value + 0:.6g}".replace("-", MINUS)


def percent(share: float | None) -> str:
    """A share of 0 to 1 as a percentage; empty for None."""
    if share is None:
        return ""
    return f"{100 * share:.0f}%" if abs(share) >= 0.1 else f"{number(100 * share, 2)}%"


def units(text: str) -> str:
    """Units with superscript powers, such as m²/s²."""
    if text == "1":
        return "dimensionless"
    return re.sub(r"(?<=\b[ms])-?\d\b", lambda power: power[0].translate(_RAISED), text)


def words(name: str) -> str:
    """A name with spaces for its underscores."""
    return name.replace("_", " ")


def variable(name: str) -> str:
    """A canonical variable's name in words."""
    return VARIABLES.get(name, words(name))


def sentence(text: str) -> str:
    """The text with its first letter in upper case."""
    return text[:1].upper() + text[1:]


def check_title(name: str) -> str:
    """A check's title, or its name if a report from a newer service has one unknown here."""
    title = all_checks()[name].title if name in all_checks() else words(name)
    return sentence(title.removeprefix("The "))


def metric_description(check: str, metric: str = "main") -> str:
    """What a check's metric measures; empty if it is unknown."""
    known = all_checks()[check].metrics if check in all_checks() else {}
    return known[metric].description if metric in known else ""


def layer(level: float | None, top: float | None = None) -> str:
    """A level, or a layer from `level` up to `top`, as text in hPa; empty for None."""
    if level is None:
        return ""
    return f"{level:g}{DASH}{top:g} hPa" if top else f"{level:g} hPa"


def levels(pressures: Sequence[float]) -> str:
    """Levels as text in hPa: a list, or a count and a span if there are many."""
    if len(pressures) > 6:
        return f"{len(pressures)} levels, {layer(max(pressures), min(pressures))}"
    return f"{', '.join(f'{level:g}' for level in pressures)} hPa"


def latitude(degrees: float, form: str = "g") -> str:
    """A latitude as text, such as 60°N."""
    return f"{abs(degrees):{form}}°{'' if degrees == 0 else 'S' if degrees < 0 else 'N'}"


def longitude(degrees: float, form: str = "g") -> str:
    """A longitude as text, such as 10°W."""
    degrees = round((degrees + 180) % 360 - 180, 6)
    return f"{abs(degrees):{form}}°{'' if degrees % 180 == 0 else 'W' if degrees < 0 else 'E'}"


def place(lat: float, lon: float) -> str:
    """A position as text, such as 60.0°N 10.0°W."""
    return f"{latitude(lat, '.1f')} {longitude(lon, '.1f')}"


def storm_name(event: Event) -> str:
    """A storm's kind, place and time when deepest, in words."""
    point = event.deepest
    kind = sentence(words(event.regimes[-1] if event.regimes else event.kind))
    member = None if event.member is None else f"member {event.member}"
    when = f"{point.time:%Y-%m-%d %H:%M} UTC"
    return listed(f"{kind} at {place(point.lat, point.lon)}", when, member)


def listed(*parts: str | None) -> str:
    """The parts that are not empty, with commas between."""
    return ", ".join(filter(None, parts))
