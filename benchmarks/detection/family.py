"""A family of planted faults, and what a subject must have for it to be planted there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchmarks.detection import extremes
from benchmarks.detection.scoring import Expected
from benchmarks.detection.subjects import Subject
from tests.support import faults
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.grids.building import grid_for
from wxaudit.physics.regimes.contract import all_regimes
from wxaudit.physics.synthetic.faults import Change, Fault, Planted
from wxaudit.physics.synthetic.places import Place


class Unit(NamedTuple):
    name: str = ""
    to_si: float = 1


NO_UNIT = Unit()

QUARTER_DEGREE_KM = 28.0
LEAST_BLUR = 0.1  # m/s RMS; far under any wind's forecast error


def _has_detail_to_blur(subject: Subject) -> bool:
    sharp, address = subject.forecast, ("u", subject.forecast.moments[0], subject.middle_level)
    removed = Planted(sharp, Fault(faults.blurred, ("u", "v"), 1.5)).read(*address) - sharp.read(
        *address
    )
    return np.sqrt(np.nanmean(removed**2)) >= LEAST_BLUR


NEEDS: dict[str, Callable[[Subject], bool]] = {
    "times": lambda s: len(s.forecast.moments) >= 5,
    "rows": lambda s: s.forecast.geometry.form != "points",
    "globe": lambda s: grid_for(s.forecast.geometry).is_global,
    "region": lambda s: not grid_for(s.forecast.geometry).is_global,
    "poles": lambda s: bool((np.abs(s.forecast.geometry.latitude) > 89.99).any()),
    "stretched": lambda s: grid_for(s.forecast.geometry).kind == "stretched",
    "fine": lambda s: min(grid_for(s.forecast.geometry).zone_spacing) < 60e3,
    "quarter_degree": lambda s: s.spacing_km <= QUARTER_DEGREE_KM,
    "detail": _has_detail_to_blur,
    "storm": lambda s: extremes.has_storm(s.forecast),
    **{name: lambda s, name=name: extremes.has_regime(s.forecast, name) for name in all_regimes()},
}
"""What a subject must have for a fault to be the one that its name says."""


@dataclass(frozen=True)
class Family:
    """One fault, at several sizes."""

    name: str
    variables: tuple[str, ...]
    change: Change | None
    """None if `adjust` supplies it."""
    sizes: tuple[float, ...] = (1,)
    """From strong to mild. The first `counted` must be found; `--smallest` tries the others."""
    unit: Unit = NO_UNIT
    needs: str = ""
    """Keys of NEEDS, names of variables, or `levels` (three or more), with spaces between."""
    counted: int = 1
    place: Place | None = None
    adjust: Callable[["Family", Subject, int], "Family"] = lambda family, subject, seed: family
    """Fills in what depends on the subject or the seed, such as where the storm is."""
    subjects: tuple[str, ...] = ()
    yardsticks: tuple[str, ...] = ()
    expected: Expected | None = None

    def must_give(self, expected: Expected, subjects, yardsticks=("original",)) -> "Family":
        """For the regression set: what must be reported, in which subjects and against what."""
        return replace(self, expected=expected, subjects=subjects, yardsticks=yardsticks)

    def lacking(self, subject: Subject) -> str | None:
        """The first thing that the fault needs and the subject does not have."""
        held = subject.forecast.variables
        if held.keys().isdisjoint(self.variables):
            return "its variables"
        has = {*held, *["levels"] * (len(held.get(self.variables[0], ())) > 2)}
        needs = self.needs.split()
        return next((n for n in needs if not (NEEDS[n](subject) if n in NEEDS else n in has)), None)

    def plant(self, forecast: Forecast, size: float, seed: int = 0) -> Forecast:
        fault = Fault(self.change, self.variables, size * self.unit.to_si, seed)
        return Planted(forecast, fault, self.place)
