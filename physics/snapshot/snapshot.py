"""One start, lead and member of a dataset, as checks and regimes see it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core import constants
from ..core.arrays import Field, Mask
from ..core.memory import Cache, oldest
from ..core.pointwise import blank_below_ground, survey, weighted_sum
from ..core.settings import Settings
from ..core.variables import UPPER_AIR
from ..equations.humidity import virtual_temperature
from ..equations.winds import pressure_derivative_weights
from ..forecast.model import Forecast, Moment
from ..grids.building import grid_for
from ..grids.grid import Grid, SmallScales
from .timeline import Timeline
from .tracks import Centre, Track

MEMO_BYTES = 232 << 20
"""Enough for the fields that regimes read ahead and a few levels more, at 0.25 degree."""
MIN_CACHED_FIELDS = 8  # fields, however large the grid: what one check needs at one level
LEVELS_IN_USE = 2  # under the highest, since a centred difference has one on either side
ALWAYS_ABOVE_GROUND = 300  # hPa
GROUND_MARGIN = 30  # hPa; by this much a lowest model level, or an estimate, may miss the ground
SAMPLES_KEPT = 16
GROUND_SOURCES = ("surface_pressure", "orography", "mslp")
_BAROMETRIC_EXPONENT = constants.GRAVITY / (
    constants.DRY_AIR_GAS_CONSTANT * constants.STANDARD_LAPSE_RATE
)
_STANDARD_TOP = constants.STANDARD_TEMPERATURE / constants.STANDARD_LAPSE_RATE  # m


class Survey(NamedTuple):
    """The range of a field above ground, in SI units, and shares of all its points (0 to 1)."""

    least: float
    greatest: float
    missing: float  # in the file, above or below ground
    zeros: float
    visible: float = 1.0  # the share that has a value


@dataclass(frozen=True, eq=False)
class Dataset:
    """A forecast with the grid, timeline and options that its snapshots share. It pickles small."""

    forecast: Forecast
    options: Settings

    @property
    def grid(self) -> Grid:
        return grid_for(self.forecast.geometry)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.forecast.moments)

    @property
    def ground_source(self) -> str | None:
        """The best variable that the dataset has for locating the ground, if any."""
        return next((name for name in GROUND_SOURCES if name in self.forecast.variables), None)

    @property
    def knows_terrain(self) -> bool:
        """Whether the dataset has surface pressure or orography."""
        return self.ground_source in ("surface_pressure", "orography")

    def levels(self, *variables: str) -> list[float]:
        """The pressure levels in hPa that all the variables have, from the ground up."""
        shared = set.intersection(*(set(self.forecast.variables.get(v, ())) for v in variables))
        return sorted(shared, reverse=True)


class Snapshot:
    """The fields of a dataset at one start, lead and member, in SI units. Levels are in hPa.

    Each field is read once and shared, so callers must not change what they are given.
    """

    def __init__(self, dataset: Dataset, moment: Moment, tracks: Sequence[Track] = ()) -> None:
        self.dataset, self.moment = dataset, moment
        self.forecast, self.options, self.grid = dataset.forecast, dataset.options, dataset.grid
        self.moments: Sequence[Moment] = (moment,)
        """Several for a stack, whose fields hold one snapshot after another; see `stack.py`."""
        self.tracks = [track for track in tracks if moment in track.centres]
        """The storms alive now, each with its whole life."""
        self.regimes: dict[str, Mask] = {}
        """The masks in use, without `all`; set before checks run."""
        self.common: Mask | None = None
        """Where the other dataset has points too, when this snapshot is read for comparison."""
        self._other_ground: Field | None = None
        self.truth: Callable[[str, float | None], Field | None] = lambda variable, level: None
        """What happened at this valid time, on this grid; None where it is not known."""
        self.reference: Callable[[str, float | None], Field | None] = self.truth
        """The same for the reference."""
        self.surveys: dict[tuple[str, float | None], Survey] = {}
        # Fields that wait to be filtered together count against the same bytes.
        room = MEMO_BYTES // (4 * self.grid.size) - (self.grid.fields_per_pass - 1)
        self._memory = Cache(max(room, MIN_CACHED_FIELDS))
        self._filled: dict[float, Mask] = {}
        self._neighbours: dict[int, Snapshot] = {}
        self._samples = Cache(SAMPLES_KEPT)
        self._small_scales = Cache(len(UPPER_AIR))

    @property
    def parts(self) -> Sequence[Snapshot]:
        """The snapshot of each of the `moments`."""
        return (self,)

    def by_moment(self, field: NDArray[Any]) -> NDArray[Any]:
        """A view of a field, or of its sample, with a row for each of the `moments`."""
        return field.reshape(len(self.moments), -1)

    def has(self, *variables: str) -> bool:
        """Whether all the variables are stored at this moment."""
        return all(self.forecast.has(variable, self.moment) for variable in variables)

    def levels(self, *variables: str) -> list[float]:
        """The levels in hPa that all the variables have at this moment, from the ground up."""
        return [
            level
            for level in self.dataset.levels(*variables)
            if all(self.forecast.has(variable, self.moment, level) for variable in variables)
        ]

    def layers(self, *variables: str) -> list[tuple[float, float]]:
        """The bottom and top, in hPa, of each layer between two successive `levels`."""
        return list(pairwise(self.levels(*variables)))

    def _cached(self, name: Hashable, level: float | None, compute: Callable[[], Field]) -> Field:
        def choose_evicted(kept: Mapping[tuple[Hashable, float | None], Field]) -> Hashable:
            # Checks go from the ground up, so levels well below this one are no longer needed,
            # and the highest that a regime has read will be needed last.
            held = sorted({at for _, at in kept if at}) if level else []
            below = [at for at in held if level and at > level][LEVELS_IN_USE:]
            above = [at for at in held if level and at < level][:-LEVELS_IN_USE]
            return next((key for key in kept if key[1] in (below or above[:1])), oldest(kept))

        return self._memory.get_or_compute(self.grid, (name, level), compute, choose_evicted)

    def field(self, variable: str, level: float | None = None) -> Field:
        """A variable at one level in hPa, or at the surface: in SI units, NaN below ground."""
        return self._cached(variable, level, lambda: self._read(variable, level))

    def _read(self, variable: str, level: float | None) -> Field:
        field = self.forecast.read(variable, self.moment, level)
        hidden = 0
        if (
            level is not None
            and self.ground is not None
            and 100 * level > self._least_surface_pressure
        ):
            hidden = blank_below_ground(field, self.ground, 100.0 * level)
        least, greatest, missing, zeros = survey(field)
        if zeros and level and (filled := self._zero_filled(variable, level, field)) is not None:
            field[filled] = np.nan
            least, greatest, missing, zeros = survey(field)
        shares = (missing - hidden) / field.size, zeros / field.size, 1 - missing / field.size
        self.surveys[variable, level] = Survey(least, greatest, *shares)
        return field

    def shared_field(self, variable: str, level: float | None = None) -> Field:
        """`field`, also NaN below the ground of the dataset that this one is compared with."""
        return self.above_other_ground(self.field(variable, level), level)

    def above_other_ground(self, field: Field, level: float | None) -> Field:
        """Any field at a level, NaN below the ground of the dataset that this is compared with."""
        if level is None or self._other_ground is None:
            return field
        return np.where(self._other_ground < 100 * level, np.float32(np.nan), field)

    def near_ground(self, level: float) -> Mask | None:
        """The points at which a level is below or near the ground; None with no terrain."""
        if self.ground is None or not (self.has("surface_pressure") or self.has("orography")):
            return None
        return self.ground < 100 * (level + GROUND_MARGIN)

    def _zero_filled(self, variable: str, level: float, field: Field) -> Mask | None:
        """The points at which the file has 0 for "below ground", found by a temperature of 0 K."""
        if level <= ALWAYS_ABOVE_GROUND or not self.forecast.has("temperature", self.moment, level):
            return None
        if variable != "temperature":
            self.field("temperature", level)
            return (field == 0) & self._filled[level] if level in self._filled else None
        filled, near = field == 0, self.near_ground(level)
        if near is not None:
            filled &= near
        elif filled.all() or not self.forecast.has("u", self.moment, level):
            return None
        else:  # a writer fills every variable alike, which a damaged field does not show
            filled &= self.forecast.read("u", self.moment, level) == 0
        self._filled[level] = filled
        return np.asarray(filled)

    @cached_property
    def ground(self) -> Field | None:
        """Surface pressure in Pa: as given, or from orography, or else sea-level pressure."""
        if self._is_usable_pressure("surface_pressure"):
            return self.field("surface_pressure")
        sea_level = self.field("mslp") if self._is_usable_pressure("mslp") else None
        if not self.has("orography"):
            return sea_level
        ratio = (1 - self.field("orography") / _STANDARD_TOP) ** _BAROMETRIC_EXPONENT
        ground = ratio * (constants.STANDARD_PRESSURE if sea_level is None else sea_level)
        return np.asarray(ground, np.float32)

    def _is_usable_pressure(self, pressure: str) -> bool:
        """An all-zero pressure is reported as bad data; it must not also bury every level."""
        return self.has(pressure) and survey(self.field(pressure))[1] > 0

    @cached_property
    def _least_surface_pressure(self) -> float:
        return np.inf if self.ground is None else survey(self.ground)[0]

    def terrain_height(self) -> Field | None:
        """Orography in m, or its estimate from surface pressure; None with neither."""
        if self.has("orography"):
            return self.field("orography")
        if not self.has("surface_pressure"):
            return None
        sea_level = self.field("mslp") if self.has("mslp") else constants.STANDARD_PRESSURE
        ratio = (self.field("surface_pressure") / sea_level) ** (1 / _BAROMETRIC_EXPONENT)
        return np.asarray(_STANDARD_TOP * (1 - ratio), np.float32)

    def virtual_temperature(self, level: float) -> Field:
        """Virtual temperature in K, or plain temperature if the level has no humidity."""
        if not self.forecast.has("specific_humidity", self.moment, level):
            return self.field("temperature", level)

        return self._cached(
            "virtual_temperature",
            level,
            lambda: virtual_temperature(
                self.field("temperature", level), self.field("specific_humidity", level)
            ),
        )

    def layer_temperature(self, bottom: float, top: float) -> Field:
        """The mean of the virtual temperatures at a layer's two ends, in K."""
        return self._cached(
            ("layer_temperature", id(self.forecast), bottom),
            top,
            lambda: weighted_sum(*((0.5, self.virtual_temperature(end)) for end in (bottom, top))),
        )

    def sampled(self, variable: str, level: float | None = None) -> Field:
        """A field at the points of `Grid.sample`."""

        def compute() -> Field:
            return self.grid.sampled(self.field(variable, level))

        return self._samples.get_or_compute(self.grid, (variable, level), compute)

    def small_scales(self, variable: str, level: float | None = None) -> SmallScales:
        """A field's shortest waves, at the points of `Grid.sample`."""
        return self.small_scales_of([variable], level)[0]

    def small_scales_of(self, variables: Sequence[str], level: float | None) -> list[SmallScales]:
        """`small_scales` of several variables at one level, which is faster than one by one."""
        found = {name: self._small_scales.find(self.grid, (name, level)) for name in variables}
        new = [name for name, known in found.items() if known is None]
        fields = [self.field(name, level) for name in new]
        for name, scales in zip(new, self.grid.small_scales_of(fields), strict=True):
            found[name] = self._small_scales.keep(self.grid, (name, level), scales)
        return list(found.values())

    def _cached_pair(
        self,
        name: Hashable,
        level: float | None,
        index: int,
        compute: Callable[[], tuple[Field, Field]],
    ) -> Field:
        def both() -> Field:
            pair = compute()
            self._cached((name, 1 - index), level, lambda: pair[1 - index])
            return pair[index]

        return self._cached((name, index), level, both)

    def gradient(self, variable: str, level: float | None) -> tuple[Field, Field]:
        """A field's eastward and northward derivatives, per metre."""

        def compute() -> tuple[Field, Field]:
            return self.grid.gradient(self.field(variable, level))

        east, north = (self._cached_pair(("gradient", variable), level, i, compute) for i in (0, 1))
        return east, north

    def _wind_derivative(self, index: int, level: float) -> Field:
        def compute() -> tuple[Field, Field]:
            return self.grid.divergence_and_vorticity(
                self.field("u", level), self.field("v", level)
            )

        return self._cached_pair("wind", level, index, compute)

    def divergence(self, level: float) -> Field:
        """Horizontal divergence of the wind, in 1/s."""
        return self._wind_derivative(0, level)

    def vorticity(self, level: float) -> Field:
        """Relative vorticity, in 1/s."""
        return self._wind_derivative(1, level)

    def pressure_derivative(self, variable: str, below: float, level: float, above: float) -> Field:
        """A field's derivative per Pa at `level`, to second order, as a new array."""
        levels = below, level, above
        fields = (self.field(variable, each) for each in levels)
        return weighted_sum(*zip(pressure_derivative_weights(*levels), fields, strict=True))

    def at(self, moment: Moment) -> Snapshot:
        """A new snapshot of the same dataset at another moment. It is not cached."""
        return Snapshot(self.dataset, moment, self.tracks)

    def narrowed(self, dataset: Dataset, common: Mask, other_ground: Field | None) -> Snapshot:
        """A view that shares this snapshot's fields but offers only the levels of `dataset`.

        `other_ground` is the other dataset's surface pressure in Pa, if only that one knows it.
        """
        view = self.with_levels_of(dataset)
        view.common, view._other_ground = common, other_ground
        return view

    def with_levels_of(self, dataset: Dataset) -> Snapshot:
        """As `narrowed`, but with the same points as before."""
        view = copy(self)
        view.dataset, view.forecast, view._neighbours = dataset, dataset.forecast, {}
        return view

    def neighbour(self, steps: int) -> Snapshot | None:
        """The cached snapshot so many steps later in the same run; None outside the run."""
        run = self.dataset.timeline.run(self.moment)
        index = self.dataset.timeline.position(self.moment) + steps
        if not 0 <= index < len(run):
            return None
        if steps not in self._neighbours:
            self._neighbours[steps] = self.at(run[index])
        return self._neighbours[steps]

    def hours_until(self, other: Snapshot) -> float:
        """The hours from this snapshot's valid time to the other's."""
        return (other.moment.valid - self.moment.valid).total_seconds() / 3600

    @property
    def centres(self) -> list[Centre]:
        """The centres of the cyclones that exist at this moment."""
        return [track.centres[self.moment] for track in self.tracks]

    @property
    def cyclone_radius(self) -> float:
        """The radius of the cyclone regime, in m."""
        thresholds: Any = self.options.thresholds_of("cyclone")
        return 1e3 * float(thresholds.radius_km)

    def around(self, centres: Iterable[Centre]) -> Mask:
        """The points within the cyclone radius of any of the centres."""
        mask = np.zeros(self.grid.size, bool)
        for centre in centres:
            mask[self.grid.within(centre.lat, centre.lon, self.cyclone_radius)[0]] = True
        return mask
