"""What a check may look at when it turns its sums into readings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Doubles, Mask
from ..core.metrics import Place
from ..snapshot.snapshot import Dataset
from ..statistics.estimates import Estimate, Estimates, PairedEstimate
from ..statistics.partition import UNIT_AREA
from ..statistics.totals import TIME_AXES, Address
from ..statistics.weather import BETWEEN_SYSTEMS, weather_error
from .readings import Pair, inputs_of

FEWEST_POINTS = 30
MANY_GROUPS = 8  # of the bootstrap; one storm cannot move so many
FRICTION_DEPTH = 150  # hPa
TAIL = 0.001  # on each side: far stricter than the 95% that is reported, for the many cells tested
TAIL_OF_GROSS_EFFECTS = 0.025
COVERED_SHARE = 0.5  # of a cell's area, from which a reference replaces the built-in limit

When = tuple[Any, ...]
"""Lead, start and member, each None where pooled."""


@dataclass
class Evidence:
    dataset: Dataset
    estimates: Estimates
    leaves: Mapping[str, Sequence[Address]]
    """By check, each level and band by itself: over all times, and along each time axis."""
    regimes: tuple[str, ...]
    zones: tuple[str, ...]
    unlike: Mask
    """By zone: whether the reference has another resolution there."""
    surface_hpa: float
    snapshots: Mapping[When, int]
    """How many are pooled."""
    weather: Mapping[When, Doubles]
    """Their `weather_share`, by regime."""
    distrusted: set[str]
    """The variables that are broken in the reference."""
    offsets: Mapping[tuple[str, float | None], float] = field(default_factory=dict)
    """Each field's mean difference from the reference."""
    days: Mapping[When, float] = field(default_factory=dict)
    """How many days of different weather are pooled; at least one."""

    @cached_property
    def spacing(self) -> Doubles:
        """By zone; for `all`, the coarsest."""
        spacing = self.dataset.grid.zone_spacing
        return np.array([max(spacing), *spacing][: len(self.zones)])

    @cached_property
    def leads(self) -> list[float]:
        return sorted({moment.lead_hours for moment in self.dataset.forecast.moments})

    def addresses(self, check: str, metric: str = "main") -> Iterator[Address]:
        """The unfiltered leaves of one metric."""
        return (a for a in self.leaves.get(check, ()) if (a.metric, a.band) == (metric, "all"))

    def own(self, address: Address) -> Estimate | None:
        return self.estimates.own(address)

    def comparison(self, address: Address) -> PairedEstimate | None:
        trusted = self.distrusted.isdisjoint(inputs_of(address))
        return self.estimates.compared(address) if trusted else None

    def area(self, address: Address, estimate: Estimate) -> Doubles:
        """In m2, of the points that count in a mean snapshot."""
        return estimate.weight * float(UNIT_AREA) / self.snapshots[address.when]

    def near_ground(self, address: Address) -> bool:
        return address.level is None or address.level > self.surface_hpa - FRICTION_DEPTH

    def pair(self, address: Address, both: PairedEstimate, error: Doubles) -> Pair:
        spans = both.errors_spanning(TAIL), both.errors_spanning(TAIL_OF_GROSS_EFFECTS)
        points = np.minimum(both.forecast.points, both.reference.points)
        comparable = (points >= FEWEST_POINTS) & np.isfinite(spans[0])
        own = self.own(address)
        covers = comparable & (both.forecast.weight >= COVERED_SHARE * own.weight if own else True)
        values = both.forecast.value, both.reference.value
        return Pair(*values, comparable, covers, error, spans, self._weather(address, both))

    def _weather(self, address: Address, both: PairedEstimate) -> Doubles:
        area = self.area(address, both.forecast)
        shares = self.weather.get(address.when, self.weather[None, None, None])
        return weather_error(shares[: len(area), None], area)

    def interval(self, address: Address, both: PairedEstimate) -> tuple[Doubles, Doubles]:
        """95%, of the ratio: for which places and days were sampled, and for other weather."""
        error = np.hypot(both.log_ratio_error, BETWEEN_SYSTEMS * self._weather(address, both))
        factor = np.exp(both.errors_spanning(TAIL_OF_GROSS_EFFECTS) * error)
        return both.ratio / factor, both.ratio * factor

    def by_place(self, address: Address, own: Estimate, limit: Callable[[Place], Any]) -> Doubles:
        """A limit in each cell that has enough points; NaN where there is none."""
        areas, near_ground = self.area(address, own), self.near_ground(address)
        limits = np.full(own.value.shape, np.nan)
        enough = (own.points >= FEWEST_POINTS) & np.isfinite(own.value)
        for regime, zone in np.argwhere(enough[: 1 if address.axes & TIME_AXES else None]).tolist():
            place = Place(
                *(address.variable, address.level, address.top, address.band),
                regime=self.regimes[regime],
                spacing=self.spacing.item(zone),
                near_ground=near_ground,
                area=areas.item(regime, zone),
                min_latitude=self.dataset.options.min_latitude,
                knows_terrain=self.dataset.knows_terrain,
            )
            limits[regime, zone] = np.nan if (found := limit(place)) is None else found
        return limits
