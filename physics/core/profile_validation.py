"""Whether a profile's numbers could have come from any archive.

A profile replaces built-in limits, so one that is empty or wrong would let faults pass.
"""

from .profile import SEASONS, Normal, Profile
from .registry import declared
from .variables import UNITS

ROUNDING = 1e-4  # relative; a profile keeps six digits
# By units: more than the whole range of such a quantity in the atmosphere.
LARGEST = {
    "m/s": 600.0,
    "K": 400.0,
    "hPa": 1200.0,
    "Pa": 1.2e5,
    "m2/s2": 1e5,
    "kg/kg": 1.0,
    "degrees": 360.0,
}


def fault_in(profile: Profile) -> str | None:
    """Why no audit may use the profile, with the cure; None if it is sound."""
    if not any(normal.cells for normal in profile.normals):
        return "it holds no normals. Calibrate on an archive that some check can measure"
    for normal in profile.normals:
        for cell in normal.cells:
            if fault := _fault_in_cell(profile, normal, cell):
                name = " ".join(filter(None, (normal.check, normal.metric, normal.variable)))
                return f"its normal of {name} ({cell}) {fault}. Make it with `wxaudit calibrate`"
    return None


def _fault_in_cell(profile: Profile, normal: Normal, cell: str) -> str | None:
    samples, mean, deviation, least, greatest = normal.cells[cell]
    size = max(abs(least), abs(greatest))
    slack = ROUNDING * size
    season = cell.partition(" ")[0]
    if season not in SEASONS or season not in profile.seasons:
        return "is for a season that the profile does not have"
    if samples < 1:
        return f"has {samples} samples"
    if not least - slack <= mean <= greatest + slack:
        return f"has a mean of {mean:g}, outside its own range of {least:g} to {greatest:g}"
    if not 0 <= deviation <= greatest - least + slack:
        return f"has a standard deviation of {deviation:g} within {least:g} to {greatest:g}"
    check = declared("checks").get(normal.check)
    if (metric := check and check.metrics.get(normal.metric)) is None:
        return None
    units = metric.units or UNITS.get(normal.variable or "", "")
    if size > LARGEST.get(units, float("inf")):
        return f"reaches {size:g} {units}, which no atmosphere does"
    is_rms = not (normal.symptom or metric.formula) and metric.statistic == "rms"
    return f"has a negative RMS, {least:g}" if is_rms and least < 0 else None
