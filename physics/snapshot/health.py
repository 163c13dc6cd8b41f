"""Fields that no atmosphere could have: missing, constant, or out of all range.

Only points that the checks see are judged: those above ground, less the gaps that a reader can
account for (`forecast.gaps`).
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..core.constants import GRAVITY
from ..core.variables import UPPER_AIR
from ..forecast.model import Moment
from .snapshot import ALWAYS_ABOVE_GROUND, Snapshot, Survey

# Each lies well beyond the extremes that have been observed.
POSSIBLE = {
    "temperature": (100.0, 360.0),
    "u": (-300.0, 300.0),
    "v": (-300.0, 300.0),
    "specific_humidity": (-0.02, 0.1),
    "omega": (-1000.0, 1000.0),
    "mslp": (800e2, 1150e2),
    "surface_pressure": (250e2, 1150e2),
    "t2m": (160.0, 350.0),
    "u10": (-150.0, 150.0),
    "v10": (-150.0, 150.0),
}
SCALE_HEIGHTS = (5000.0, 9200.0)  # m, of columns at 170 K and 315 K
SURFACE_HEIGHTS = (-1800.0, 1000.0)  # m, of 1000 hPa under the deepest low and the highest high
HIGHEST_PLATEAU = 500  # hPa
FEWEST_POINTS = 9  # above ground, for a field to be called constant
LEAST_VISIBLE = 0.05  # of a level; the little that is above ground may be all alike
MOST_ZEROS = 0.2  # of a wind field; rounding to whole m/s gives fewer
MOST_MISSING = 0.001  # of a field, beyond what all the snapshot's fields lack

Problem = Literal["missing", "constant", "impossible", "holes", "zeros", "outside"]
"""The last two are defects only if they come and go; `over_time` decides."""


class Defect(NamedTuple):
    problem: Problem
    role: str
    variable: str
    level: float | None
    moment: Moment
    value: float
    """The constant, the worst value, or the share that is missing."""


def _possible(variable: str, level: float | None) -> tuple[float, float]:
    if variable != "geopotential" or level is None:
        return POSSIBLE[variable]
    heights = sorted(height * np.log(1000 / level) for height in SCALE_HEIGHTS)
    return GRAVITY * (heights[0] + SURFACE_HEIGHTS[0]), GRAVITY * (heights[1] + SURFACE_HEIGHTS[1])


def defects(snapshot: Snapshot, role: str) -> list[Defect]:
    """Among the fields that were read."""
    surveys = {
        key: _less_known_gaps(snapshot, *key, survey)
        for key, survey in list(snapshot.surveys.items())
        if key[0] in POSSIBLE or key[0] in UPPER_AIR
    }
    outside_domain = min((survey.missing for survey in surveys.values()), default=0)
    found = []
    if 0 < outside_domain < 1:
        found += [Defect("outside", role, *key, snapshot.moment, outside_domain) for key in surveys]
    for (variable, level), survey in surveys.items():
        if diagnosis := _diagnose(snapshot, variable, level, survey, outside_domain):
            found.append(Defect(diagnosis[0], role, variable, level, snapshot.moment, diagnosis[1]))
    return found


def _less_known_gaps(
    snapshot: Snapshot, variable: str, level: float | None, survey: Survey
) -> Survey:
    """A whole field is never excused, unless the level is below ground."""
    if not MOST_MISSING < survey.missing < 1:
        return survey
    gaps = snapshot.forecast.known_gaps(variable, snapshot.moment, level)
    if gaps is None:
        return survey
    return survey._replace(missing=max(survey.missing - float(gaps.mean()), 0))


def _diagnose(
    snapshot: Snapshot, variable: str, level: float | None, survey: Survey, outside_domain: float
) -> tuple[Problem, float] | None:
    low, high = _possible(variable, level)
    if survey.missing == 1:
        others = [s.missing for (_, at), s in snapshot.surveys.items() if at == level]
        buried = min(others) == 1 and _clear_of_ground(snapshot, level) <= 0.5
        return None if buried else ("missing", 1)
    seen = survey.visible >= max(FEWEST_POINTS / snapshot.grid.size, LEAST_VISIBLE)
    if survey.least == survey.greatest and seen:
        # Packing can flatten the tiny humidity and omega of the stratosphere.
        faint = variable in ("specific_humidity", "omega") and (level or 0) < ALWAYS_ABOVE_GROUND
        return None if faint else ("constant", survey.least + 0.0)
    if survey.least < low or survey.greatest > high:
        return (
            "impossible",
            survey.least if low - survey.least > survey.greatest - high else survey.greatest,
        )
    if survey.missing - outside_domain > MOST_MISSING:
        unexplained = survey.missing - outside_domain - (1 - _clear_of_ground(snapshot, level))
        if unexplained > MOST_MISSING and not _looks_like_mountains(snapshot, level):
            return "holes", unexplained
    return ("zeros", survey.zeros) if variable in ("u", "v") and survey.zeros > MOST_ZEROS else None


def over_time(found: Sequence[Defect], snapshots: int) -> list[Defect]:
    """A mask or a calm that every snapshot has is the dataset's shape, not a half-written step."""
    kept, shares = [], defaultdict(list)
    for defect in found:
        if defect.problem in ("outside", "zeros"):
            shares[defect[:4]].append(defect)
        else:
            kept.append(defect)
    masked = {defect.moment for defect in found if defect.problem == "outside"}
    for (problem, role, *_), series in shares.items():
        everywhere = len(masked if problem == "outside" else series) >= snapshots
        usual = min(defect.value for defect in series) if everywhere else 0
        margin = MOST_MISSING if problem == "outside" else MOST_ZEROS
        kept += [
            defect._replace(
                problem="holes" if problem == "outside" else "zeros", value=defect.value - usual
            )
            for defect in series
            if role == "forecast" and defect.value - usual > margin
        ]
    return kept


def _clear_of_ground(snapshot: Snapshot, level: float | None) -> float:
    """The share of points at which a level is surely above the lowest model level."""
    if level is None or level <= ALWAYS_ABOVE_GROUND:
        return 1
    if (near := snapshot.near_ground(level)) is None:
        # With the terrain unknown, take it that it hides no more than on the whole globe's land.
        return float(np.interp(level, (500, 600, 850, 925, 1000), (1, 0.9, 0.55, 0.51, 0)))
    return 1 - float(near.mean())


def _looks_like_mountains(snapshot: Snapshot, level: float | None) -> bool:
    """With the terrain unknown: a gap that every variable has, and that only widens downwards."""
    if level is None or level <= HIGHEST_PLATEAU or snapshot.near_ground(level) is not None:
        return False
    aloft = [
        (at, s.missing) for (name, at), s in snapshot.surveys.items() if at and name in UPPER_AIR
    ]
    here = [missing for at, missing in aloft if at == level]
    is_shared = len(here) > 1 and max(here) - min(here) <= MOST_MISSING
    return is_shared and all(missing >= min(here) for at, missing in aloft if at > level)
