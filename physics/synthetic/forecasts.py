"""Forecasts that come from no file."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..core.arrays import Field
from ..core.geometry import Geometry
from ..core.variables import ON_LEVELS
from ..forecast.model import Forecast, Moment
from .atmosphere import Atmosphere, State
from .sphere import Points
from .waves import Weather

EPOCH = datetime(2024, 1, 1)
"""Hour 0 of every atmosphere."""
LEVELS = (1000.0, 850.0, 700.0, 500.0, 300.0, 250.0)
_ERRORS = Weather(seed=1, wind=5.0)
_CACHED_POINTS = 1_000_000  # over all the states that one forecast keeps


def moments_of(
    leads: Iterable[float] = (0.0,),
    starts: Iterable[datetime] = (EPOCH,),
    members: Iterable[int] | None = None,
) -> tuple[Moment, ...]:
    """Every combination, in the order that a Forecast has them."""
    hours, numbers = sorted(leads), [None] if members is None else sorted(members)
    return tuple(
        Moment(start, float(lead), member)
        for start in sorted(starts)
        for lead in hours
        for member in numbers
    )


@dataclass(frozen=True)
class ErrorGrowth:
    """Balanced errors, drawn anew for each start and member, that grow until they saturate.

    Forecasts that differ only in the seed are alike in law, so one can be the other's truth.
    """

    saturated: Weather = _ERRORS
    initial_share: float = 0.2
    doubling_hours: float = 24.0

    def at(self, moment: Moment) -> Weather:
        start = moment.start.toordinal() * 24 + moment.start.hour
        member = 0 if moment.member is None else moment.member + 1
        seed = np.random.SeedSequence([self.saturated.seed, start, member]).generate_state(1)[0]
        odds = (1 / self.initial_share - 1) * 2 ** (-moment.lead_hours / self.doubling_hours)
        return replace(self.saturated, seed=int(seed), wind=self.saturated.wind / (1 + odds))


class SampledForecast(Forecast):
    """An atmosphere, evaluated when a field is read. Without `errors`, all members are equal."""

    def __init__(
        self,
        atmosphere: Atmosphere,
        geometry: Geometry,
        *,
        levels: Iterable[float] = LEVELS,
        leads: Iterable[float] = (0.0,),
        starts: Iterable[datetime] = (EPOCH,),
        members: Iterable[int] | None = None,
        errors: ErrorGrowth | None = None,
        variables: Collection[str] | None = None,
        accumulation_hours: float | None = None,
    ) -> None:
        self.atmosphere, self.geometry, self.errors = atmosphere, geometry, errors
        self.moments = moments_of(leads, starts, members)
        self.files = ("synthetic",)
        self._accumulation_hours = accumulation_hours
        offered = atmosphere.state(Points(np.zeros(1), np.zeros(1))).variables
        if lacking := set(variables or ()) - set(offered):
            raise ValueError(f"no component gives {', '.join(sorted(lacking))}")
        upward = tuple(sorted(map(float, levels), reverse=True))
        self.variables = {
            name: upward if name in ON_LEVELS else ()
            for name in offered
            if (variables is None or name in variables) and (upward or name not in ON_LEVELS)
        }

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        if not self.has(variable, moment, level):
            raise KeyError((variable, level))
        return self._states(moment).read(variable, level)

    def accumulation_hours(self, variable: str, moment: Moment) -> float | None:
        return self._accumulation_hours

    @cached_property
    def _states(self) -> Callable[[Moment], State]:
        points, sound, errors = Points.of(self.geometry), self.atmosphere, self.errors

        @lru_cache(maxsize=max(3, _CACHED_POINTS // self.geometry.size))
        def state(moment: Moment) -> State:
            atmosphere = sound.plus(errors.at(moment)) if errors else sound
            return atmosphere.state(points, (moment.valid - EPOCH) / timedelta(hours=1))

        return state

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_states"}
