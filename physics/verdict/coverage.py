"""What a verdict covers: what each variable was held against."""

from collections import defaultdict
from collections.abc import Iterable

from ..checks.contract import all_checks
from ..core.report import Examined, Yardstick
from ..core.variables import UNITS
from ..core.words import in_order
from .blame import groups_of
from .departures import Results

_WIND = "geopotential on the same levels, over 600,000 km2 outside the tropics"
_SURFACE_WIND = "mslp, or u and v near the ground, over 600,000 km2 or more"
_BUDGET = "all the fluxes of a budget, and two or more times"
NEEDS = {
    "geopotential": "temperature on two levels, or u and v",
    "temperature": "geopotential on two or more levels",
    "u": _WIND,
    "v": _WIND,
    "specific_humidity": "temperature",
    "omega": "u and v on two levels that are at most 260 hPa apart",
    "cloud_water": "specific_humidity and temperature between 850 and 500 hPa",
    "cloud_ice": "specific_humidity and temperature between 850 and 500 hPa",
    "mslp": "geopotential and temperature at 850 hPa or below, or u10 and v10",
    "surface_pressure": "orography, mslp, or the lowest levels",
    "t2m": "temperature within 180 hPa of the ground",
    "d2m": "t2m",
    "u10": _SURFACE_WIND,
    "v10": _SURFACE_WIND,
    "precipitation": "humidity or omega between 850 and 500 hPa, and windows of 12 h or less",
    "orography": "surface_pressure or land_fraction",
    "land_fraction": "orography",
}
"""By variable: what a file must also have, for the variable to be held against another."""


def examined(variables: Iterable[str], results: Results) -> list[Examined]:
    """For each variable: the other variables, yardsticks and checks that judged it."""
    others: dict[str, set[str]] = defaultdict(set)
    yardsticks: dict[str, set[Yardstick]] = defaultdict(set)
    checks: dict[str, set[str]] = defaultdict(set)
    judged = {
        (reading.address.check, reading.rule.relates or reading.variables, yardstick)
        for reading, _, yardstick in results.judged
        if reading.address.check
    }
    for check, held, yardstick in judged:
        for group in groups_of(held):
            for name in group:
                others[name] |= {*held} - group
                yardsticks[name].add(yardstick)
                checks[name].add(check)
    present = in_order(variables, UNITS)
    return [
        Examined(
            variable=name,
            held_against=in_order(others[name], present),
            yardsticks=sorted(yardsticks[name]),
            checks=in_order(checks[name], all_checks()),
            needs=None if others[name] else NEEDS.get(name, _BUDGET),
        )
        for name in present
    ]
