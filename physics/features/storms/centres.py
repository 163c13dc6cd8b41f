"""Finds the closed lows of one snapshot."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ...core import sphere
from ...core.arrays import Doubles, Field, Indices
from ...core.constants import GRAVITY
from ...core.errors import Unavailable
from ...grids.grid import Grid
from ...snapshot.snapshot import Snapshot
from ...snapshot.tracks import Centre, distances, positions
from ..shapes.contours import closed_lows, enclosed
from .criteria import (
    METRES_PER_HPA,
    CycloneThresholds,
    TropicalThresholds,
    core_layer,
    tracked_field,
)
from .edges import centre_beyond

CORE_SIGMAS = 2.0  # how far smoothing can move a lopsided minimum
RIM_CONTOURS = 2  # half a contour is easier to close than a whole one, so it must be higher
RIM_SHARE = 0.8  # depth is measured against the points beyond this share of the contour's reach


def find_centres(snapshot: Snapshot) -> list[Centre]:
    """The centres of the snapshot's closed lows, the deepest first."""
    thresholds: CycloneThresholds = snapshot.options.thresholds_of("cyclone")
    variable, level = tracked_field(snapshot.forecast)
    if not snapshot.forecast.has(variable, snapshot.moment, level):
        return []
    # Unmasked, since in a deep low the lowest level lies below the sea.
    field = snapshot.forecast.read(variable, snapshot.moment, level)
    field /= 100 if level is None else GRAVITY * METRES_PER_HPA
    contour = thresholds.contour_hpa if level is None else thresholds.contour_m / METRES_PER_HPA
    grid = snapshot.grid

    smooth = grid.smooth(field, 1e3 * thresholds.smoothing_km)
    reach, terrain = 1e3 * thresholds.closed_within_km, snapshot.terrain_height()

    def lows(rise: float, *, on_the_rim: bool = False) -> dict[int, bool]:
        points, cut = closed_lows(grid, smooth, rise, reach, on_the_rim=on_the_rim)
        high = np.zeros_like(cut)
        if terrain is not None:
            high = terrain[points] > thresholds.highest_terrain_m
        kept = zip(points[~high].tolist(), cut[~high].tolist(), strict=True)
        return dict(islice(kept, thresholds.most_centres))

    closed = lows(contour)
    centres = [_describe(grid, field, low, is_cut, thresholds) for low, is_cut in closed.items()]
    weak = [low for low, is_cut in lows(thresholds.warm_core_share * contour).items() if not is_cut]
    weak = [low for low in weak if low not in closed]
    warm = _warm_cores(snapshot, [*(centre.point for centre in centres), *weak])
    centres = [replace(centre, warm_core=centre.point in warm) for centre in centres]
    more = [
        replace(_describe(grid, field, low, False, thresholds), warm_core=True)
        for low in weak
        if low in warm
    ]
    if not grid.is_global:
        more += _on_the_rim(grid, field, lows(RIM_CONTOURS * contour, on_the_rim=True), thresholds)
    for centre in more:  # a second dip of a storm that is already found is no storm
        if not (distances(positions(centres), positions([centre])) < reach).any():
            centres.append(centre)
    by_point = {
        centre.point: replace(centre, pressure_hpa=centre.minimum) if level is None else centre
        for centre in reversed(centres[: thresholds.most_centres])
    }
    return sorted(by_point.values(), key=lambda centre: (-centre.depth, centre.lat, centre.lon))


def _on_the_rim(
    grid: Grid, field: Field, lows: Collection[int], thresholds: CycloneThresholds
) -> Iterator[Centre]:
    slope = grid.gradient(field) if lows else (field, field)
    for low in lows:
        centre = _describe(grid, field, low, True, thresholds)
        if place := centre_beyond(grid, slope, centre.point):
            yield replace(centre, fitted_lat=place[0], fitted_lon=place[1], on_the_rim=True)


def _lowest(grid: Grid, field: Field, points: Indices) -> int:
    """The point with the least value. Ties go by position, not by the order of the points."""
    tied = points[field[points] == field[points].min()]
    return int(tied[np.lexsort((grid.longitude[tied] % 360, grid.latitude[tied]))[0]])


def _describe(
    grid: Grid, field: Field, low: int, is_cut: bool, thresholds: CycloneThresholds
) -> Centre:
    sigma, spacing = 1e3 * thresholds.smoothing_km, float(grid.spacing[low])
    reach = max(1e3 * thresholds.closed_within_km, 1.8 * spacing)
    near, apart = grid.within(grid.latitude[low], grid.longitude[low], reach)
    values = field[near]
    known = np.isfinite(values)
    near, apart, values = near[known], apart[known], values[known]
    core = max(CORE_SIGMAS * sigma, 1.1 * spacing)
    point = _lowest(grid, field, near[(apart <= core) & (grid.edge[low] | ~grid.edge[near])])
    rim = apart >= RIM_SHARE * apart.max()
    surroundings = np.average(values[rim].astype(np.float64), weights=grid.area[near[rim]] + 1)
    fit_reach = max(sigma, 1.7 * spacing)
    around = near[apart <= core + fit_reach]
    return Centre(
        point,
        float(grid.latitude[point]),
        float((grid.longitude[point] + 180) % 360 - 180),
        *_fitted_centre(grid, field, point, around, fit_reach),
        pressure_hpa=None,
        depth=float(surroundings) - float(field[point]),
        cut_by_edge=is_cut,
        minimum=float(field[point]),
    )


def _fitted_centre(
    grid: Grid, field: Field, point: int, around: Indices, reach: float
) -> tuple[float, float]:
    """The bottom of a paraboloid through the points of `around` within `reach` of `point`."""
    frame = np.stack(sphere.east_north(grid.latitude[point], grid.longitude[point]))
    x, y = frame @ grid.position[around].T * (grid.radius / reach)
    inside = x * x + y * y <= 1
    x, y, rise = x[inside], y[inside], field[around[inside]].astype(np.float64) - field[point]
    terms = np.array([np.ones_like(x), x, y, x * x / 2, x * y, y * y / 2]).T
    (_, east, north, xx, xy, yy), _, rank, _ = np.linalg.lstsq(terms, rise, rcond=None)
    shift: Doubles = np.zeros(2)
    if rank == terms.shape[1] and xx > 0 and (determinant := xx * yy - xy * xy) > 0:
        step = np.array([north * xy - east * yy, east * xy - north * xx]) / determinant
        shift = step if np.hypot(*step) < 0.6 else shift
    lat, lon = sphere.coordinates(grid.position[point] + shift @ frame * (reach / grid.radius))
    return float(lat), float(lon)


def _warm_cores(snapshot: Snapshot, points: Sequence[int]) -> set[int]:
    """Those of the points that lie under a closed maximum of thickness."""
    options, grid, forecast = snapshot.options, snapshot.grid, snapshot.forecast
    thresholds: TropicalThresholds = options.thresholds_of("tropical_cyclone")
    points = [point for point in points if abs(grid.latitude[point]) <= thresholds.max_latitude]
    if not points:
        return set()
    try:
        layer = core_layer(snapshot.dataset, thresholds)
    except Unavailable:
        return set()
    if not all(forecast.has("geopotential", snapshot.moment, level) for level in layer):
        return set()
    negative_thickness, top = (
        forecast.read("geopotential", snapshot.moment, level) for level in layer
    )
    with np.errstate(over="ignore", invalid="ignore"):
        negative_thickness -= top
    # Unsmoothed, a metre or two of noise would put a closed maximum over every low.
    negative_thickness = grid.smooth(
        negative_thickness, 1e3 * options.thresholds_of("cyclone").smoothing_km
    )
    cores = {}
    for point in points:
        place = grid.latitude[point], grid.longitude[point]
        near, _ = grid.within(*place, 1e3 * thresholds.core_within_km)
        if (near := near[np.isfinite(negative_thickness[near])]).size:
            cores[point] = _lowest(grid, negative_thickness, near)
    seeds = np.array(list(cores.values()), np.int32)
    rise, reach = GRAVITY * thresholds.contour_m, 1e3 * thresholds.closed_within_km
    closed = enclosed(grid, negative_thickness, seeds, rise, reach)
    return {point for point, is_closed in zip(cores, closed, strict=True) if is_closed}
