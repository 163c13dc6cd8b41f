"""Small pieces of text that every form of the report shares."""

from collections.abc import Iterable, Sequence

import numpy as np

from .constants import GRAVITY
from .variables import UNITS

BANDS = {
    "all": "",
    "grid": " at the grid scale",
    "meso": " at mesoscales",
    "synoptic": " at scales over 1000 km",
}


def number(value: float, digits: int = 2) -> str:
    """A number as text with `digits` significant digits, or more to keep its whole part."""
    if not np.isfinite(value) or not 1e-3 <= abs(value) < 1e6:
        return f"{value:.{digits}g}"
    digits = max(digits, len(f"{abs(value):.0f}"))
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def quantity(value: float, units: str, variable: str | None = None, digits: int = 2) -> str:
    """A value and its units as text. Geopotential is given as a height in m."""
    if variable == "geopotential" and units == UNITS[variable]:
        return f"{number(value / GRAVITY, digits)} m"
    return number(value, digits) + ("" if units == "1" else f" {units}")


def listed(words: Iterable[str]) -> str:
    """Words joined as in "a, b and c"."""
    *rest, last = words
    return f"{', '.join(rest)} and {last}" if rest else last


def at_levels(levels: Iterable[float], every: Sequence[float]) -> str:
    """Text such as " at 850-500 hPa": a span if it leaves out none of `every`, or else a list."""
    chosen = sorted(set(levels), reverse=True)
    if not chosen:
        return ""
    between = [level for level in every if chosen[-1] <= level <= chosen[0]]
    if len(chosen) > 1 and len(between) <= len(chosen):
        return f" at {chosen[0]:g}-{chosen[-1]:g} hPa"
    if len(chosen) > 4:
        return f" at {len(chosen)} levels from {chosen[0]:g} to {chosen[-1]:g} hPa"
    return f" at {listed(f'{level:g}' for level in chosen)} hPa"


def within(regimes: Sequence[str], zones: Sequence[str]) -> str:
    """Text that names regimes and a zone, such as " inside the cyclone along the seam"."""
    names = [name.replace("_", " ") for name in regimes if name != "all"]
    regime = f" inside the {listed(names)}" if names else ""
    regime += "" if names in ([], ["cyclone"], ["jet"]) else " regime" + "s" * (len(names) > 1)
    zone = {"all": "", "seam": " along the seam"}.get(zones[0], f" in the {zones[0]} zone")
    return regime + zone


def in_order(names: Iterable[str], order: Iterable[str]) -> list[str]:
    """The distinct names, in the order that `order` has them."""
    present = set(names)
    return [name for name in order if name in present]


def literal(text: str) -> str:
    """The text with `$` escaped, for use inside a message template."""
    return text.replace("$", "$$")


def place_name(lat: float, lon: float) -> str:
    """A position as text, such as `60.0N 10.5E`."""
    lon = lon - 360 if lon > 180 else lon
    return f"{abs(lat):.1f}{'S' if lat < 0 else 'N'} {abs(lon):.1f}{'W' if lon < 0 else 'E'}"
