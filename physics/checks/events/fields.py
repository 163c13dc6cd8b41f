"""The two sides of each relation, as means over boxes, read once from the ground up."""

from collections.abc import Generator
from dataclasses import dataclass, field
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Field
from ...core.constants import STANDARD_PRESSURE
from ...equations.winds import Complex, steady_acceleration
from ...grids.elevation import sampled_elevation, sampled_sea, standard_surface_pressure
from ...snapshot.snapshot import Snapshot
from ..agreement import moisture, sampling, screen_temperature, sea_level, wind_profile
from ..agreement.sampling import NAN
from ..contract import LevelBarrier, Output, Residual
from ..shared.balance import COARSEST_SPACING
from ..shared.together import together
from .boxes import Boxes, boxes_of

LOWEST_LEVEL, HIGHEST_LEVEL = 900, 150  # hPa
HIGHEST_LAYER = 390  # hPa; in a storm, the tropopause comes down nearly so far
DEEPEST_LAYER, DEEPEST_FOR_OMEGA = 0.75, 260  # in ln p; in hPa
FRICTION, SURFACE_LAYER = 100, 50  # hPa above the ground
AIR_DENSITY = 1.22  # kg/m3, at sea level

Barriers = Generator[LevelBarrier, None, None]
Means = NDArray[Any]
"""By quantity and box."""


@dataclass
class BoxFields:
    """What the relations read. One that the file lacks the variables for is empty or None."""

    boxes: Boxes
    terrain: Field
    """In m."""
    water: Field
    """The share of the box."""
    forces: dict[float, Means] = field(default_factory=dict)
    """By level: the terms of `_forces`."""
    surface_forces: Means | None = None
    thickness: dict[tuple[float, float], Field] = field(default_factory=dict)
    """By layer: the hydrostatic residual in K."""
    continuity: list[Means] = field(default_factory=list)
    """For each layer: the growth of omega across it, and what the divergence asks of that.

    They are complex only to be multiplied as the forces are."""
    sea_level: Means | None = None
    """The residual of the check `sea_level`, and the gap that it bridges, both in hPa."""
    speeds: Means | None = None
    """Of the 10 m wind and of the wind above; and their products, along and across."""
    screen: Means | None = None
    """The 2 m temperature's excess over the air above: at 6.5 K/km, and on a dry adiabat."""
    under_rain: dict[str, Means] = field(default_factory=dict)
    """For `humidity` and `ascent`: its product with the rain, and the rain in mm/day."""


def _residuals(output: Output) -> Generator[LevelBarrier, None, dict[str, Residual]]:
    """Runs another check's measurement, and keeps its fields by metric."""
    found = {}
    for item in output:
        if isinstance(item, LevelBarrier):
            yield item
        elif isinstance(item, Residual):
            found[item.metric] = item
    return found


def _forces(snapshot: Snapshot, names: tuple[str, str, str], level: float | None) -> list[Complex]:
    """The steady acceleration, dV/dx, dV/dy, the pressure gradient force, and f k x V."""
    grid = snapshot.grid
    (u, v), pressure = names[:2], snapshot.gradient(names[2], level)
    (ux, uy), (vx, vy) = (grid.sampled_gradient(snapshot.field(name, level)) for name in (u, v))
    wind = _vector(snapshot.sampled(u, level), snapshot.sampled(v, level))
    f, slopes = grid.sampled_coriolis, (_vector(ux, vx), _vector(uy, vy))
    steady = steady_acceleration(wind, slopes, f, boxes_of(grid).curvature)
    force = _vector(*map(grid.sampled, pressure)) * (-1 if level else -1 / AIR_DENSITY)
    return [steady, *slopes, force, 1j * f * wind]


def _vector(east: Field, north: Field) -> Complex:
    vector = np.empty(east.size, np.complex64)
    vector.real, vector.imag = east, north
    return vector


def read(snapshot: Snapshot, boxes: Boxes) -> Generator[LevelBarrier, None, BoxFields]:
    """Everything that the snapshot has the variables for."""
    height, water = sampling.terrain(snapshot), sampling.over_water(snapshot)
    ground: Field = sampling.ground(snapshot) / np.float32(100)
    if height is None:
        height = sampled_elevation(snapshot.grid)
        ground = ground * standard_surface_pressure(height) / np.float32(STANDARD_PRESSURE)
    sea = sampled_sea(snapshot.grid) if water is None else water
    found = BoxFields(boxes, *boxes.means(height, sea))
    has_slopes = min(snapshot.grid.zone_spacing) <= COARSEST_SPACING
    if has_slopes and snapshot.has("u10", "v10", "mslp"):
        found.surface_forces = boxes.means(*_forces(snapshot, ("u10", "v10", "mslp"), None))
    parts = [part(snapshot, found) for part in (_read_sea_level, _read_wind, _read_screen)]
    yield from together(
        [*parts, _read_aloft(snapshot, found, ground, has_slopes), _read_rain(snapshot, found)]
    )
    return found


def _read_sea_level(snapshot: Snapshot, found: BoxFields) -> Barriers:
    has_heights = "geopotential" not in snapshot.forecast.derived
    if snapshot.has("mslp") and has_heights and snapshot.levels(*sea_level.AIR):
        own = (yield from _residuals(sea_level.evaluate(snapshot)))["main"]
        found.sea_level = found.boxes.means(*own.values, *own.parts["gap"])


def _read_wind(snapshot: Snapshot, found: BoxFields) -> Barriers:
    if snapshot.has("u10", "v10") and snapshot.levels("u", "v"):
        own = (yield from _residuals(wind_profile.evaluate(snapshot)))["main"]
        speeds = (np.hypot(*own.parts[name]) for name in ("surface", "aloft"))
        found.speeds = found.boxes.means(*speeds, *own.parts["along"], *own.parts["across"])


def _read_screen(snapshot: Snapshot, found: BoxFields) -> Barriers:
    if snapshot.has("t2m") and snapshot.levels("temperature"):
        own = (yield from _residuals(screen_temperature.evaluate(snapshot)))["main"]
        found.screen = found.boxes.means(*own.values, *own.parts["overturning"])


def _read_rain(snapshot: Snapshot, found: BoxFields) -> Barriers:
    if snapshot.has("precipitation"):
        rain = yield from _residuals(moisture.evaluate(snapshot))
        for name in ("humidity", "ascent"):
            if own := rain.get(f"{name}_product"):
                weight = own.parts[f"{name}_weight"]
                found.under_rain[name] = found.boxes.means(*own.values, *weight)


def _read_aloft(snapshot: Snapshot, found: BoxFields, ground: Field, has_slopes: bool) -> Barriers:
    grid, means = snapshot.grid, found.boxes.means
    windy = snapshot.levels("geopotential", "u", "v") if has_slopes else []
    rising = snapshot.levels("u", "v", "omega") if has_slopes else []
    layers = snapshot.layers("geopotential", "temperature")
    below = {
        top: bottom for bottom, top in layers if "geopotential" not in snapshot.forecast.derived
    }
    beneath = dict(zip(rising[1:], rising, strict=False))
    for level in sorted({*windy, *below, *beneath}, reverse=True):
        if not HIGHEST_LEVEL <= level <= LOWEST_LEVEL:
            continue
        yield LevelBarrier(level)
        if level in windy:
            steady, *others = _forces(snapshot, ("u", "v", "geopotential"), level)
            found.forces[level] = means(np.where(ground < level + FRICTION, NAN, steady), *others)
        if level < HIGHEST_LAYER:
            continue
        if (bottom := below.get(level, np.inf)) <= LOWEST_LEVEL and log(
            bottom / level
        ) < DEEPEST_LAYER:
            excess = np.subtract(*sampling.layer_temperatures(snapshot, bottom, level))
            excess[ground < bottom + SURFACE_LAYER] = NAN
            found.thickness[bottom, level] = means(excess)[0]
        bottom = beneath.get(level, np.inf)
        if bottom - level <= DEEPEST_FOR_OMEGA and sampling.resolves_omega(snapshot, level):
            growth = snapshot.sampled("omega", level) - snapshot.sampled("omega", bottom)
            outflow = np.add(*(grid.sampled(snapshot.divergence(p)) for p in (bottom, level))) / 2
            both = means(growth, 100 * (bottom - level) * outflow)
            found.continuity.append(both.astype(np.complex64))
