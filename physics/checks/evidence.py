"""An audit's finished sums, with what is needed to judge them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.arrays import Doubles, Mask
from ..core.limits import Numbers
from ..core.report import Extreme
from ..grids.elevation import sampled_elevation, standard_surface_pressure
from ..snapshot.snapshot import Dataset
from ..statistics.estimates import Estimate, Estimates, PairedEstimate
from ..statistics.partition import UNIT_AREA
from ..statistics.totals import Address, View, When
from ..statistics.weather import BETWEEN_SYSTEMS, weather_error
from .rules import inputs_of

FRICTION_DEPTH = 150  # hPa above the ground
HIGH_GROUND = 0.8  # the share of the area that lies lower
EQUATORIAL = 15  # degrees
TAIL = 0.001  # on each side: far stricter than the 95% that is reported, for the many cells tested
TAIL_OF_GROSS_EFFECTS = 0.025


class Pooled(NamedTuple):
    """What is pooled at a time. For a time series, each has an axis in front for its times."""

    snapshots: Numbers
    days: Numbers
    """Of different weather; at least one."""
    weather: Doubles
    """By regime, with an axis for zones: how far the reference is in other weather."""


@dataclass(eq=False)
class Evidence:
    """The values of every check that measures fields, for the forecast and its reference."""

    dataset: Dataset
    estimates: Estimates
    addresses: Mapping[str, Sequence[Address]]
    """By check, what is judged: each level and band, over all times and as time series."""
    regimes: tuple[str, ...]
    zones: tuple[str, ...]
    unlike: Mask
    """By zone: whether the reference has another resolution there."""
    surface_hpa: float
    pooled: Callable[[When | View], Pooled]
    """What lies behind the `times` of an address."""
    distrusted: set[str]
    """The variables that are broken in the reference."""
    offsets: Mapping[tuple[str, float | None], float] = field(default_factory=dict)
    """By variable and level: the mean difference from the reference."""
    extremes: Sequence[Extreme] = ()
    """The table of extremes, as yet without statuses."""

    @cached_property
    def spacing(self) -> Doubles:
        """The grid's spacing in m, by zone; for `all`, the coarsest."""
        spacing = self.dataset.grid.zone_spacing
        return np.array([max(spacing), *spacing][: len(self.zones)])

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The grid's finest spacing in m, and its area in m2."""
        return float(self.spacing.min()), self.dataset.grid.total_area

    @cached_property
    def ground_hpa(self) -> float:
        """The usual surface pressure; with no terrain in the file, that of the higher ground."""
        if self.dataset.knows_terrain:
            return self.surface_hpa
        grid = self.dataset.grid
        weights = grid.sampled(grid.area)
        high = np.quantile(
            sampled_elevation(grid), HIGH_GROUND, weights=weights, method="inverted_cdf"
        )
        return standard_surface_pressure(np.array([high], np.float32)).item() / 100

    @cached_property
    def rotation(self) -> float:
        """The area's mean f^2, over that at 40 degrees, and at most 1."""
        grid = self.dataset.grid
        outside = np.abs(grid.latitude[grid.sample]) >= EQUATORIAL
        weights = grid.sampled(grid.area) * outside + 1e-9
        sines = np.sin(np.radians(grid.latitude[grid.sample])) / np.sin(np.radians(40))
        return min(float(np.average(sines**2, weights=weights)), 1)

    @cached_property
    def leads(self) -> list[float]:
        """In hours, from the first."""
        return sorted({moment.lead_hours for moment in self.dataset.forecast.moments})

    @cached_property
    def columns(self) -> dict[Address, list[Address]]:
        """By an address with its levels pooled: the addresses of those levels."""
        columns = defaultdict(list)
        for address in (address for own in self.addresses.values() for address in own):
            columns[address._replace(level=None, top=None)].append(address)
        return columns

    def own(self, address: Address) -> Estimate | None:
        """The forecast's value over all its own points, if it was measured."""
        return self.estimates.own(address)

    def comparison(self, address: Address) -> PairedEstimate | None:
        """The forecast's value and the reference's, unless the reference is broken there."""
        trusted = self.distrusted.isdisjoint(inputs_of(address))
        return self.estimates.compared(address) if trusted else None

    def area(self, address: Address, estimate: Estimate) -> Doubles:
        """The area in m2 of the points that count, in a mean snapshot."""
        return estimate.weight * float(UNIT_AREA) / self.pooled(address.times).snapshots

    def weather_error(self, address: Address, both: PairedEstimate) -> Doubles:
        """The standard error from other weather, in units of the scatter between systems."""
        area = self.area(address, both.forecast)
        return weather_error(self.pooled(address.times).weather[..., : area.shape[-2], :], area)

    def interval(self, address: Address, both: PairedEstimate) -> tuple[Doubles, Doubles]:
        """The ratio's 95% interval, for the places and days sampled and for other weather."""
        error = np.hypot(both.log_ratio_error, BETWEEN_SYSTEMS * self.weather_error(address, both))
        factor = np.exp(both.errors_spanning(TAIL_OF_GROSS_EFFECTS) * error)
        return both.ratio / factor, both.ratio * factor
