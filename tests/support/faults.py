"""Ways to spoil a field, for `Fault(change, variables, size)` in the tests and the benchmarks.

A change takes the field that is being read and a size, and returns the faulty field. Some
functions here build a change from another change, or from a pattern.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import ndimage

from tests.support.smoothing import Resampler, blur_rows_and_columns, closes, local_spacing
from wxaudit.physics.core.arrays import Doubles
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.core.variables import STATIC, UNITS
from wxaudit.physics.forecast.model import Moment
from wxaudit.physics.synthetic.faults import Change, Request
from wxaudit.physics.synthetic.sphere import Points

WINDS = ("u", "v", "u10", "v10")
PRESSURES = ("surface_pressure", "mslp")
DYNAMICS = ("geopotential", "temperature", "u", "v")
CHANGING = tuple(name for name in UNITS if name not in STATIC)
OTHER_COMPONENT = {"u": "v", "v": "u", "u10": "v10", "v10": "u10"}


def step(request: Request) -> int:
    """The position of the field's moment among the forecast's."""
    return request.source.moments.index(request.moment)


def progress(request: Request) -> float:
    """0 at the first time and 1 at the last."""
    return step(request) / max(len(request.source.moments) - 1, 1)


def other(request: Request, variable: str, level: float | None = None) -> Doubles:
    """Another variable, or level, at the same moment."""
    return request.source.read(variable, request.moment, level).astype(np.float64)


# Values


def offset(request, size):
    return request.read() + size


def scaled(request, size):
    return request.read() * size


def damped(request, size):
    """Departures from the field's mean, times `size`."""
    field = request.read()
    return np.nanmean(field) + size * (field - np.nanmean(field))


def constant(request, value):
    return np.full_like(request.read(), value)


def turned(request, degrees):
    """The wind, turned anticlockwise."""
    sign = -1 if request.variable.startswith("u") else 1
    partner = other(request, OTHER_COMPONENT[request.variable], request.level)
    return (
        np.cos(np.radians(degrees)) * request.read() + sign * np.sin(np.radians(degrees)) * partner
    )


def other_component(request, _):
    return other(request, OTHER_COMPONENT[request.variable], request.level)


def level_below(request, _):
    levels = request.source.variables[request.variable]
    return other(request, request.variable, levels[max(levels.index(request.level) - 1, 0)])


def lowest_of(variables: dict[str, str]) -> Change:
    """Replaces each surface variable by the lowest level of the variable that it maps to."""

    def change(request, _):
        aloft = variables[request.variable]
        return other(request, aloft, request.source.variables[aloft][0])

    return change


def added(pattern: Callable[[Request], Doubles]) -> Change:
    """Adds the pattern, times the size."""
    return lambda request, size: request.read() + size * pattern(request)


# Position and sharpness


@lru_cache(maxsize=2)
def _resampler(geometry: Geometry, cells: float, eastward_km: float) -> Resampler:
    points = Points.of(geometry)
    # Tapered by cos(lat) near the poles, where an eastward move has no one direction.
    taper = np.minimum(1.0, 4 * np.cos(np.radians(points.latitude)))[:, None]
    upstream = points.moved(-taper * points.east * 1e3 * eastward_km / points.radius)
    return Resampler(points, upstream if eastward_km else points, cells * local_spacing(points))


def blurred(request, cells):
    """Smoothed by a Gaussian whose standard deviation is `cells` local spacings."""
    source, address = request.source, (request.variable, request.moment, request.level)
    if not cells:
        return request.read()
    field = source.read(*address)
    if source.geometry.form == "points":
        smooth = _resampler(source.geometry, cells, 0.0).read(source, *address)
    else:
        smooth = blur_rows_and_columns(source.geometry, field, cells).ravel()
    return np.where(np.isnan(field), np.nan, smooth)


def displaced(request, km):
    """Moved along the rows by the nearest whole number of cells; in a point list, east."""
    source, geometry = request.source, request.source.geometry
    if geometry.form == "points":
        resampler = _resampler(geometry, 0.0, km)
        return resampler.read(source, request.variable, request.moment, request.level)
    position = Points.of(geometry).position.reshape(*geometry.shape, 3)
    cell = np.median(np.linalg.norm(np.diff(position, axis=1), axis=-1))
    cells = round(1e3 * km / (cell * geometry.radius)) or np.sign(km)
    mode = "grid-wrap" if closes(geometry) else "mirror"
    field = request.read().reshape(geometry.shape)
    return ndimage.shift(field, (0, cells), order=0, mode=mode).ravel()


def mirrored(request, _):
    return request.read().reshape(request.source.geometry.shape)[:, ::-1].ravel()


def upside_down(request, _):
    return request.read().reshape(request.source.geometry.shape)[::-1].ravel()


# Time


def run_of(request: Request) -> list:
    """The moments at which this member has this field."""
    source, now = request.source, request.moment
    return [
        m
        for m in source.moments
        if source.has(request.variable, m, request.level) and m.member == now.member
    ]


def retimed(order: Callable[[int, int], int]) -> Change:
    """`order` gives the step to read, from this step and the number of steps."""

    def change(request, _):
        run = run_of(request)
        return request.read(run[int(order(run.index(request.moment), len(run)))])

    return change


def after_start(change: Change) -> Change:
    return lambda request, size: change(request, size) if step(request) else request.read()


def growing(change: Change, neutral: float = 0.0) -> Change:
    """The change's size goes from `neutral` at the first time to the full size at the last."""
    return lambda request, size: change(request, neutral + (size - neutral) * progress(request))


def from_halfway(change: Change) -> Change:
    return lambda request, size: (
        change(request, size) if progress(request) > 0.5 else request.read()
    )


def alternating(request, size):
    return request.read() + size * (-1) ** step(request)


def leaking(request, percent_per_day):
    return request.read() * (1 - percent_per_day / 100 * request.moment.lead_hours / 24)


def blowing_up(lead_hours: float, doubling_hours: float = 3.0) -> Change:
    """Noise that appears at a lead, as a share of the field's spread, and then keeps doubling."""

    def change(request, share):
        field, late = request.read(), request.moment.lead_hours - lead_hours
        if late >= 0:
            share *= 2 ** min(late / doubling_hours, 60)
            field += share * np.nanstd(field) * request.white_noise(request.seed)
        return field

    return change


# Ensembles


def _ensemble_mean(request: Request, moment: Moment) -> Doubles:
    members = [other for other in request.source.moments if other[:2] == moment[:2]]
    mean: Doubles = np.mean([request.read(member) for member in members], axis=0)
    return mean


def spread_scaled(request, factor):
    """Each member's departure from the ensemble mean, times `factor`."""
    mean = _ensemble_mean(request, request.moment)
    return mean + factor * (request.read() - mean)


def spread_frozen(request, _):
    """Members that never diverge: each keeps the departure that it had at the first lead."""
    first = next(moment for moment in run_of(request) if moment.start == request.moment.start)
    mean = _ensemble_mean(request, request.moment)
    return mean + request.read(first) - _ensemble_mean(request, first)
