"""Takes out of each band of small scales only what the weather cannot account for.

Smoothing again and again splits a field into bands. Each keeps the share of its variance that is
weather, as in a Wiener filter, so that a repaired field is neither noisy nor blurred.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from wxaudit.physics.core import sphere
from wxaudit.physics.core.arrays import Doubles, Field, Indices, Mask
from wxaudit.physics.grids.grid import Grid

PASSES = (0, 1, 3, 9, 27, 54)  # of the smoother, between the bands: about 6 to 16 spacings
RIM_NEIGHBOURS = 40
# The most of the next longer band's variance that weather has, as k^-3 and as k^-5/3 give.
STEEP, SHALLOW = 0.6, 1.0
LEAST_KEPT = 1e-4  # of a band's variance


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
    """Without its grid band, up to the rim. Next to a missing value it is left as it is."""
    rim, near, weights = _rim_fits(grid)
    smooth = grid.without_grid_band(field)
    smooth[rim] = field[rim] + ((field[near] - field[rim, None]) * weights).sum(axis=1)
    return np.where(np.isnan(smooth), field, smooth)


def bands(grid: Grid, field: Field) -> Iterator[Field]:
    """The shortest first."""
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


def _weather_alone(total: Doubles, white: Doubles, fall: float) -> Doubles:
    """The lesser of what white noise would leave, and what the longer bands allow."""
    noise = white * min(total / white)
    weather: Doubles = np.maximum(total - noise, LEAST_KEPT * total)
    for band in reversed(range(len(total) - 1)):
        # White noise accounts for the whole of one band, whose weather is then a guess.
        guess = fall**2 * weather[band + 1] if total[band] < 1.5 * noise[band] else weather[band]
        weather[band] = min(guess, fall * weather[band + 1])
    return weather


def correction(
    grid: Grid,
    field: Field,
    places: list[Mask],
    sound: Field | None,
    *,
    is_shallow: bool,
    strength: float,
) -> Field:
    """What to add to a field. `sound` is one like it without the fault, if there is any.

    A strength of 1 gives the least error, and 0.5 gives each band the variance that is right.
    """
    parts, change = list(bands(grid, field)), np.zeros(grid.size, np.float32)
    right = None if sound is None else list(bands(grid, sound))
    for where in places:
        total = _variances(grid, parts, where)
        weather = _variances(grid, right, where) if right else np.full(len(total), np.nan)
        if not np.isfinite(weather).all():
            white = _variances(grid, _white_bands(grid), where)
            weather = _weather_alone(total, white, SHALLOW if is_shallow else STEEP)
        gains = np.nan_to_num(np.minimum(weather / total, 1), nan=1) ** strength
        for part, gain in zip(parts, gains, strict=True):
            change[where] -= np.float32(1 - gain) * part[where]
    return np.nan_to_num(change)
