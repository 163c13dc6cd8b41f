"""What a forecaster would say of one storm at one time: its strength, size, core and tilt."""

from dataclasses import dataclass

import numpy as np

from ...core import sphere
from ...core.arrays import Doubles, Field
from ...core.constants import DRY_AIR_GAS_CONSTANT, GRAVITY, STANDARD_TEMPERATURE
from ...snapshot.snapshot import Dataset, Snapshot
from ...snapshot.tracks import Centre, Track
from ..levels import nearest_level
from .criteria import METRES_PER_HPA, tracked_field
from .rings import Rings

GALE = 17.2  # m/s, Beaufort 8
FEWEST_RINGS = 3
LOW_WIND = 850  # hPa; without a 10 m wind, the wind up to here stands for it
NEAR_SEA_LEVEL = 900  # hPa; a low is about as deep up to here
LEAST_RISE = 4.0  # hPa, from the innermost ring to the outermost
CORE_LEVEL, CORE_LEVEL_TOLERANCE = 400, 150  # hPa; where a hurricane is warmest
CORE_RADIUS = 150e3  # m
TILT_LEVEL, TILT_LEVEL_TOLERANCE = 500, 100  # hPa
SURROUNDINGS_SHARE = 0.7  # of the reach, beyond which a point stands for the storm's surroundings
SEA_LEVEL = 5.0  # m; flat ground lower than this is taken for sea
HIGHEST_TERRAIN = 500.0  # m; above it, sea-level pressure is an extrapolation
NAN = float("nan")


@dataclass(frozen=True)
class Structure:
    """One storm's strength and shape at one time: in km, m/s, hPa and K; NaN where unknown."""

    track: int
    centre: Centre
    spacing: float
    wind_level: float | None
    """The level of the winds in hPa; None for 10 m."""
    sea_share: float
    peak_wind: float
    max_wind_radius: float
    gale_radius: float
    rotation: float
    """The mean cyclonic wind, over the rings that are whole."""
    gradient_wind: float
    """The wind that its pressure field would balance, over the same rings."""
    depth_ratio: float
    """How deep it is in sea-level pressure, over what the lowest level's height implies."""
    warm_core: float
    tilt: float
    profile: Field
    """By ring: radius, wind speed, and pressure above the centre's."""


def wind_of(dataset: Dataset) -> tuple[tuple[str, str], float | None] | None:
    """The variables and the level of the wind nearest the ground."""
    if dataset.forecast.variables.keys() >= {"u10", "v10"}:
        return ("u10", "v10"), None
    low = [level for level in dataset.levels("u", "v") if level >= LOW_WIND]
    # The highest of them, since the lowest level lies under the sea in a deep storm.
    return (("u", "v"), low[-1]) if low else None


class Examiner:
    """Measures the Structure of each storm in a snapshot, reading the fields only once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, grid = snapshot, snapshot.grid
        variable, self._level = tracked_field(snapshot.forecast)
        self._mass = self._field(variable, self._level)
        if self._level is not None:  # unmasked, as where the storms were found
            self._mass = snapshot.forecast.read(variable, snapshot.moment, self._level)
        names, self._wind_level = wind_of(snapshot.dataset) or (("u10", "v10"), None)
        self._wind = (
            self._field(names[0], self._wind_level),
            self._field(names[1], self._wind_level),
        )
        # The balance is of one level, since a heat low at the ground is gone by 850 hPa.
        self._at_sea_level = self._wind_level is None and self._level is None
        level = self._wind_level
        self._slope = grid.gradient(self._field("geopotential", level) if level else self._mass)
        self._terrain = snapshot.terrain_height()
        lowest = next(iter(snapshot.levels("geopotential")), 0)
        self._height = None
        if self._level is None and lowest >= NEAR_SEA_LEVEL:
            self._height = snapshot.forecast.read("geopotential", snapshot.moment, lowest)
        self._air = self._nearest("temperature", CORE_LEVEL, CORE_LEVEL_TOLERANCE)
        self._aloft = self._nearest("geopotential", TILT_LEVEL, TILT_LEVEL_TOLERANCE)

    def _field(self, variable: str, level: float | None) -> Field:
        snapshot = self._snapshot
        held = snapshot.forecast.has(variable, snapshot.moment, level)
        return snapshot.field(variable, level) if held else snapshot.grid.blank()

    def _nearest(self, variable: str, wanted: float, tolerance: float) -> Field | None:
        level = nearest_level(self._snapshot.levels(variable), wanted, tolerance)
        return None if level is None else self._snapshot.field(variable, level)

    def structure(self, track: Track) -> Structure | None:
        """The storm's structure at this snapshot; None if no grid point lies around it."""
        snapshot = self._snapshot
        centre = track.centres[snapshot.moment]
        spacing = float(snapshot.grid.spacing[centre.point])
        reach = max(snapshot.cyclone_radius, FEWEST_RINGS * spacing)
        rings = Rings(snapshot, centre, reach)
        if not rings.points.size:
            return None
        speed = np.hypot(*(part[rings.points] for part in self._wind))
        per_hpa = 100 if self._level is None else GRAVITY * METRES_PER_HPA
        radius, mean_speed = rings.mean(rings.distance) / 1e3, rings.mean(speed)
        rise = rings.mean(self._mass[rings.points]) / per_hpa - centre.minimum
        has_wind = np.isfinite(speed).any()
        gales = rings.area[speed >= GALE].sum()
        return Structure(
            track.number,
            centre,
            spacing / 1e3,
            self._wind_level,
            self._sea_share(rings),
            float(np.nanmax(speed)) if has_wind else NAN,
            float(radius[np.nanargmax(mean_speed)]) if np.isfinite(mean_speed).any() else NAN,
            float(np.sqrt(gales / rings.area.sum()) * reach / 1e3) if has_wind else NAN,
            *self._balance(rings, centre),
            self._depth_ratio(rings, centre),
            self._warm_core(rings, spacing, reach),
            self._tilt(rings, centre, reach),
            np.stack([radius, mean_speed, rise]).astype(np.float32),
        )

    def _sea_share(self, rings: Rings) -> float:
        if self._snapshot.has("land_fraction"):
            sea = 1 - self._snapshot.field("land_fraction")[rings.points]
        elif self._snapshot.has("orography"):
            sea = (np.abs(self._snapshot.field("orography")[rings.points]) < SEA_LEVEL).astype("f4")
        else:
            return NAN
        return float(np.average(sea, weights=rings.area + 1))

    def _on_high_ground(self, rings: Rings) -> bool:
        terrain = self._terrain
        return terrain is not None and bool(np.median(terrain[rings.points]) > HIGHEST_TERRAIN)

    def _density(self, centre: Centre) -> float:
        temperature = STANDARD_TEMPERATURE
        if self._snapshot.has("t2m"):
            temperature = float(self._snapshot.field("t2m")[centre.point])
        return 100 * centre.minimum / (DRY_AIR_GAS_CONSTANT * temperature)

    def _depth_ratio(self, rings: Rings, centre: Centre) -> float:
        if self._height is None or self._on_high_ground(rings):
            return NAN
        pressure, height = (rings.mean(field[rings.points]) for field in (self._mass, self._height))
        rise, implied = pressure[-1] - pressure[0], self._density(centre) * (height[-1] - height[0])
        return float(rise / implied) if max(rise, implied) >= 100 * LEAST_RISE and implied else NAN

    def _balance(self, rings: Rings, centre: Centre) -> tuple[float, float]:
        if self._on_high_ground(rings):
            return NAN, NAN
        density = self._density(centre) if self._at_sea_level else 1.0
        radius, cyclonic, balanced, _ = rings.profile(self._wind, self._slope, density)
        whole = np.isfinite(cyclonic + balanced)
        if whole.sum() < FEWEST_RINGS - 1:
            return NAN, NAN
        means = np.stack([cyclonic, balanced])[:, whole] @ radius[whole] / radius[whole].sum()
        return float(means[0]), float(means[1])

    def _warm_core(self, rings: Rings, spacing: float, reach: float) -> float:
        if self._air is None:
            return NAN
        air = self._air[rings.points].astype(np.float64)
        core = rings.distance <= max(CORE_RADIUS, 1.2 * spacing)
        outer = rings.distance >= SURROUNDINGS_SHARE * reach
        return float(air[core].mean() - air[outer].mean()) if core.any() and outer.any() else NAN

    def _tilt(self, rings: Rings, centre: Centre, reach: float) -> float:
        """The km to the low that is left aloft once the steering flow, a plane, is taken out."""
        if self._aloft is None or centre.on_the_rim:
            return NAN
        grid, height = self._snapshot.grid, self._aloft[rings.points].astype(np.float64)
        frame = np.stack(sphere.east_north(centre.fitted_lat, centre.fitted_lon))
        offset: Doubles = frame @ grid.position[rings.points].T * grid.radius
        plane = np.vstack([np.ones(height.size), offset / reach])
        outer = rings.distance >= SURROUNDINGS_SHARE * reach
        if outer.sum() < len(plane) or not np.isfinite(height).all():
            return NAN
        height -= np.linalg.lstsq(plane.T[outer], height[outer], rcond=None)[0] @ plane
        depth_weight = np.maximum(height.min() / 2 - height, 0) * rings.area
        return float(np.hypot(*(offset @ depth_weight / depth_weight.sum()))) / 1e3
