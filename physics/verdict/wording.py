"""Findings in plain words."""

from collections.abc import Iterable, Sequence

import numpy as np

from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.core.constants import GRAVITY
from wxaudit.physics.core.report import Growth
from wxaudit.physics.core.variables import UNITS
from wxaudit.physics.statistics.estimates import metric_of
from wxaudit.physics.verdict.flags import Flag, Ledger
from wxaudit.physics.verdict.intervention import Trial

BANDS = {
    "all": "",
    "grid": " at the grid scale",
    "meso": " at mesoscales",
    "synoptic": " at scales over 1000 km",
}


def number(value: float, digits: int = 2) -> str:
    if not np.isfinite(value) or not 1e-3 <= abs(value) < 1e6:
        return f"{value:.{digits}g}"
    digits = max(digits, len(f"{abs(value):.0f}"))
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def quantity(value: float, units: str, variable: str | None = None, digits: int = 2) -> str:
    if variable == "geopotential" and units == UNITS[variable]:
        return f"{number(value / GRAVITY, digits)} m"
    return number(value, digits) + ("" if units == "1" else f" {units}")


def listed(words: Iterable[str]) -> str:
    *rest, last = words
    return f"{', '.join(rest)} and {last}" if rest else last


def at_levels(levels: Iterable[float], every: Sequence[float]) -> str:
    """A span where no level between its ends is left out."""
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
    names = [name.replace("_", " ") for name in regimes if name != "all"]
    regime = f" inside the {listed(names)}" if names else ""
    regime += "" if names in ([], ["cyclone"], ["jet"]) else " regime" + "s" * (len(names) > 1)
    zone = {"all": "", "seam": " along the seam"}.get(zones[0], f" in the {zones[0]} zone")
    return regime + zone


def cell_words(flag: Flag) -> str:
    address = flag.address
    level = (
        f" at {'-'.join(f'{p:g}' for p in sorted(flag.levels)[::-1])} hPa" if flag.levels else ""
    )
    lead = "" if address.lead is None else f" at +{address.lead:g} h"
    member = "" if address.member is None else f" in member {address.member}"
    start = "" if address.start is None else f" in the run of {address.start:%Y-%m-%d %H} UTC"
    return level + lead + member + start


def amount(flag: Flag, value: float) -> str:
    variable = flag.address.variable
    units = metric_of(flag.address).units or UNITS[variable or ""]
    return quantity(value, units, variable, digits=3 if flag.strength < 0.4 else 2)


def against_yardstick(ledger: Ledger, flag: Flag) -> str:
    """Such as "4.1 times the reference (3.6 to 4.7)"."""
    ours, theirs = amount(flag, flag.value), amount(flag, flag.standard)
    if flag.yardstick != "reference":
        return f"{ours}, beyond the built-in limit of {theirs}"
    tolerance, both = metric_of(flag.address).tolerance, ledger.comparison(flag.address)
    signed = flag.symptom in ("bias", "step") or (tolerance and tolerance.difference)
    if signed or both is None or not np.isfinite(ratio := both.ratio.item(flag.cell)):
        return f"{ours}, against {theirs} in the reference"
    low, high = (end.item(flag.cell) for end in both.interval)
    digits = 3 if high < 1.1 * low else 2
    interval = (
        f"{number(low, digits)} to {number(high, digits)}; " if np.isfinite(low + high) else ""
    )
    return f"{number(ratio, digits)} times the reference ({interval}{ours} against {theirs})"


def departure(ledger: Ledger, flag: Flag) -> str:
    address, check = flag.address, all_checks()[flag.address.check]
    subject = check.title + (f" ({address.variable})" if address.variable else "")
    place = BANDS[address.band] + within([flag.regime], [flag.zone]) + cell_words(flag)
    measure = against_yardstick(ledger, flag)
    if address.metric == "main":
        return f"{subject}{place} is {measure}."
    return f"{subject}{place} is amiss: its metric {address.metric} is {measure}."


def trial_words(trial: Trial) -> str:
    result = trial.result
    what = "the excess" if trial.against_reference else f"that {result.check} residual"
    effect = (
        f"removes {result.excess_removed:.0%} of {what}"
        if result.excess_removed > 0
        else f"removes more weather than noise, so it does not lower {what},"
    )
    change = result.rmse_change
    cost = (
        ""
        if change is None
        else f" and changes RMSE against the {trial.scored_by} by {change:+.1%}"
    )
    return (
        f"Filtering {result.variable} below {result.below_km:g} km {(effect + cost).rstrip(',')}."
    )


def growth_words(growth: Growth) -> str:
    clauses = []
    if growth.extreme_regime and growth.extreme_ratio and growth.quiet_ratio:
        clauses.append(
            f"{number(growth.quiet_ratio)} times the reference in quiet weather and "
            f"{number(growth.extreme_ratio)} times{within([growth.extreme_regime], ['all'])}"
        )
    if growth.doubling_hours:
        clauses.append(f"doubling every {number(growth.doubling_hours)} h")
    return f"Its growth is {growth.behaviour}{': ' * bool(clauses)}{', '.join(clauses)}."
