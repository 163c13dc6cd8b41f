"""Takes out of each band of small scales only what the weather cannot account for.

Smoothing again and again splits a field into bands. Each keeps the share of its variance that is
weather, as in a Wiener filter, so that a repaired field is neither noisy nor blurred.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..core import sphere
from ..core.arrays import Doubles, Field, Indices, Mask
from ..grids.grid import FINE, SEAM, Grid

PASSES = (0, 1, 3, 9, 27, 54)  # of the smoother, between the bands: about 6 to 16 spacings
RIM_NEIGHBOURS = 60
SEAM_DEPTH = 3  # passes, which reach across any seam's points
# The variance of each band over the last one's, as ERA5 and GFS have it from 0.25 to 2.5 degrees.
STEEP = np.array([0.4, 0.2, 0.6, 1.4, 1.0])  # height and pressure
SHALLOW = np.array([2.0, 0.55, 0.95, 1.7, 1.0])
LEAST_WEATHER = 0.05  # of the longest bands, where noise could account for all of them
POWERS = np.linspace(1, 0.3, 15)  # of Wiener's gain: from the least error to the most variance


@lru_cache(maxsize=2)
def _rim_fits(grid: Grid) -> tuple[Indices, Indices, Field]:
    """Where the grid's own window leaves it: the points, and a one-sided quadratic fit to each."""
    rim = np.flatnonzero(np.isnan(grid.without_grid_band(np.zeros(grid.size, np.float32))))
    near, apart = grid.nearest(grid.position[rim], min(RIM_NEIGHBOURS, grid.size))
    reach = np.maximum(apart[:, -1:], 1)
    frame = sphere.east_north(grid.latitude[rim], grid.longitude[rim])
    x, y = (
        np.einsum("rnk,rk->rn", grid.position[near], axis) * grid.radius / reach for axis in frame
    )
    root = np.exp(-((apart / reach) ** 2))[..., None]
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)
    weights = np.linalg.pinv(terms * root, rcond=1e-3)[:, 0] * root[..., 0]
    return rim.astype(np.int32), near, weights.astype(np.float32)


def smoothed(grid: Grid, field: Field) -> Field:
    """The field without its grid band, up to the rim. It is unchanged next to a missing value."""
    rim, near, weights = _rim_fits(grid)
    smooth = grid.without_grid_band(field)
    smooth[rim] = field[rim] + ((field[near] - field[rim, None]) * weights).sum(axis=1)
    return np.where(np.isnan(smooth), field, smooth)


def bands(grid: Grid, field: Field) -> Iterator[Field]:
    """The field split into bands of small scales, the shortest first."""
    rest = field - np.float32(np.nanmean(field))
    for done, wanted in pairwise(PASSES):
        before = rest
        for _ in range(wanted - done):
            rest = smoothed(grid, rest)
        yield before - rest


def _variances(grid: Grid, parts: list[Field], where: Mask) -> Doubles:
    counted = where & np.isfinite(parts[0])
    weight = grid.area[counted].astype(np.float64)
    return np.array([np.square(part[counted]) @ weight / weight.sum() for part in parts])


@lru_cache(maxsize=2)
def _white_bands(grid: Grid) -> list[Field]:
    return list(bands(grid, np.random.default_rng(0).standard_normal(grid.size, np.float32)))


def _weather_alone(total: Doubles, white: Doubles, usual: Doubles) -> Doubles:
    """The usual spectrum, fitted to what white noise leaves of the two longest bands."""
    longest = total[-2:].sum()
    noise = min(total / white) * white[-2:].sum()
    weather: Doubles = usual * max(longest - noise, LEAST_WEATHER * longest) / usual[-2:].sum()
    return weather


@lru_cache(maxsize=2)
def meshes(grid: Grid) -> dict[str, Mask]:
    """The points of each mesh, with the side of the seam whose filter reads that mesh."""
    if grid.kind != "stretched":
        return {"all": np.ones(grid.size, bool)}
    reached = (grid.zone == FINE).astype(np.float32)
    for _ in range(SEAM_DEPTH):
        reached = np.abs(smoothed(grid, reached))
    fine = (grid.zone == FINE) | ((grid.zone == SEAM) & (reached > 0))
    return {"fine": fine, "coarse": ~fine}


def correction(
    grid: Grid,
    field: Field,
    places: list[Mask],
    measured: Mask,
    sound: Field | None,
    *,
    is_shallow: bool,
    kept: float,
) -> Field:
    """What to add to a field. `sound` is one like it without the fault, if there is any.

    Variances are taken where `measured`. The least error would leave the field blurred, so the
    filter is eased until the shortest band has the share `kept` of the weather's variance.
    """
    parts, change = list(bands(grid, field)), np.zeros(grid.size, np.float32)
    shortest = [part - smoothed(grid, part) for part in parts]
    sound_parts = None if sound is None else list(bands(grid, sound))
    for place in places:
        where = place & measured if (place & measured).any() else place
        total = _variances(grid, parts, where)
        weather = (
            _variances(grid, sound_parts, where) if sound_parts else np.full(len(total), np.nan)
        )
        if not np.isfinite(weather).all():
            white = _variances(grid, _white_bands(grid), where)
            weather = _weather_alone(total, white, SHALLOW if is_shallow else STEEP)
        wiener = np.nan_to_num(np.minimum(weather / total, 1), nan=1)
        for power in POWERS:
            lost = (1 - wiener**power).astype(np.float32)
            left = parts[0] - sum(share * part for share, part in zip(lost, shortest, strict=True))
            if _variances(grid, [left], where)[0] >= kept * weather[0]:
                break
        for part, share in zip(parts, lost, strict=True):
            change[place] -= share * part[place]
    return np.nan_to_num(change)
