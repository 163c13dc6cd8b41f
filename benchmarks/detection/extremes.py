"""Ways to spoil storms and the tails of distributions. See `tests/support/faults.py`."""

from functools import cache

import numpy as np
from scipy.spatial import KDTree

from tests.support.faults import OTHER_COMPONENT, WINDS, other, scaled
from wxaudit.physics.audit.plan import make_plan
from wxaudit.physics.audit.scene import Scene, Tracks
from wxaudit.physics.core.options import Options
from wxaudit.physics.features.storms.centres import find_centres
from wxaudit.physics.forecast.model import Forecast, Moment
from wxaudit.physics.grids.building import grid_for
from wxaudit.physics.snapshot.snapshot import Dataset, Snapshot
from wxaudit.physics.snapshot.tracks import link
from wxaudit.physics.synthetic.faults import Change
from wxaudit.physics.synthetic.places import Track
from wxaudit.physics.synthetic.sphere import Points

STORM_KM, STORM_DEPTH = 700, 12
SMALLEST_REGIME, FADING = 3e11, 250e3  # m2; m


def has_storm(forecast: Forecast) -> bool:
    low = "mslp" in forecast.variables or max(forecast.variables["geopotential"]) >= 700
    return low and any(_distance_km(forecast, m) is not None for m in forecast.moments)


def storm_removed(track: Track, radius_km: float = 1200.0) -> Change:
    """Fills a disc in from its rim by a harmonic function, which has no minimum.

    The size is the share of the storm that is removed.
    """

    def change(request, share):
        field, points = request.read(), Points.of(request.source.geometry)
        latitude, longitude = track[request.moment.valid]
        radius = points.distance_km(latitude, longitude) / radius_km
        inside = np.flatnonzero((radius < 1) & np.isfinite(field))
        centre = Points(np.array([latitude]), np.array([longitude]))
        x, y = centre.tangent(points.position[inside])
        powers = (radius[inside] * np.exp(1j * np.arctan2(y, x)))[:, None] ** np.arange(3)
        basis = np.hstack([powers.real, powers.imag[:, 1:]])
        rim = np.clip((radius[inside] - 0.6) / 0.4, 0, 1)
        fill = basis @ np.linalg.lstsq(basis[rim > 0.5], field[inside][rim > 0.5])[0]
        field[inside] += share * np.cos(np.pi / 2 * rim) ** 2 * (fill - field[inside])
        return field

    return change


@cache
def _distance_km(forecast: Forecast, moment: Moment) -> np.ndarray | None:
    """From the deepest storm."""
    with np.errstate(all="ignore"):
        centres = find_centres(Snapshot(Dataset(forecast, Options()), moment))
    if not centres or centres[0].depth < STORM_DEPTH:
        return None
    return Points.of(forecast.geometry).distance_km(centres[0].lat, centres[0].lon)


def in_the_storm(change: Change, km: float = STORM_KM) -> Change:
    """Applies the change within about `km` of the deepest storm."""

    def spoil(request, size):
        distance, sound = _distance_km(request.source, request.moment), request.read()
        if distance is None:
            return sound
        return sound + np.exp(-((distance / km) ** 4)) * (change(request, size) - sound)

    return spoil


def filled(request, size):
    """Towards the mean of the storm's surroundings."""
    field, distance = request.read(), _distance_km(request.source, request.moment)
    around = np.nanmean(field[(distance > 0.8 * STORM_KM) & (distance < 1.3 * STORM_KM)])
    return around + size * (field - around)


def flattened(request, size):
    """Weakens the storm's winds and fills its low, both by the same factor."""
    return (scaled if request.variable in WINDS else filled)(request, size)


def _per_day(request):
    return 24 / (request.source.accumulation_hours(request.variable, request.moment) or 24)


def drizzling(request, rate):
    return np.maximum(request.read(), rate / _per_day(request))


def clipped(request, share):
    """Cuts off the highest `share` of the values."""
    return np.minimum(field := request.read(), np.nanquantile(field, 1 - share))


def _speed_mapped(request, new_speed):
    field = request.read()
    speed = np.hypot(field, other(request, OTHER_COMPONENT[request.variable], request.level))
    return field * new_speed(speed) / np.maximum(speed, 1e-6)


def _squeezed(values, size, beyond=0.7):
    """The excess over the quantile `beyond`, times `size`."""
    knee = np.nanquantile(values, beyond)
    return np.where(values > knee, knee + size * (values - knee), values)


def speed_clipped(request, share):
    return _speed_mapped(request, lambda s: np.minimum(s, np.nanquantile(s, 1 - share)))


def speed_squeezed(request, size):
    return _speed_mapped(request, lambda speed: _squeezed(speed, size))


def top_squeezed(request, size):
    return _squeezed(request.read(), size)


def less_rain(request, rate):
    return request.read() - rate / _per_day(request)


@cache
def _regime_masks(forecast: Forecast) -> dict[Moment, dict[str, np.ndarray]]:
    plan = make_plan(forecast, None, None, Options())
    with np.errstate(all="ignore"):
        found = {m: find_centres(Snapshot(plan.forecast, m)) for m in forecast.moments}
        tracks = Tracks(link(plan.forecast.timeline.runs, found, 120))
        return {m: Scene(plan, m, tracks).forecast.regimes for m in forecast.moments}


def has_regime(forecast: Forecast, regime: str) -> bool:
    """Whether it covers a weather system's area at some time."""
    area = grid_for(forecast.geometry).area
    masks = (own[regime] for own in _regime_masks(forecast).values() if regime in own)
    return any(area[mask].sum() > SMALLEST_REGIME for mask in masks)


@cache
def in_regime(forecast: Forecast, regime: str, moment: Moment) -> np.ndarray:
    """A fault's weight: 1 in the regime, and fading over a few hundred km, so it has no edge."""
    grid, mask = grid_for(forecast.geometry), _regime_masks(forecast)[moment][regime]
    if not mask.any():
        return np.zeros(grid.size)
    chord = KDTree(grid.position[mask]).query(grid.position)[0]
    return np.exp(-((chord * grid.radius / FADING) ** 2))
