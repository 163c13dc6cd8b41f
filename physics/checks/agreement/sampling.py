"""What the checks of agreement share. They work on `Grid.sample`, since they need only means."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles, Field, Mask
from ...core.constants import STANDARD_PRESSURE
from ...core.metrics import Terms
from ...equations.hydrostatics import thickness_temperature
from ...snapshot.snapshot import Snapshot
from ..contract import LevelBarrier

NAN = np.float32(np.nan)
MOST_ZEROS = 0.3  # of the points
SEA_LEVEL = 10.0  # m; a spectral model's sea has ripples of about this height


def ground(snapshot: Snapshot) -> Field:
    """The surface pressure in Pa, as nearly as it is known."""
    if snapshot.ground is None:
        return np.full(snapshot.grid.sample.size, STANDARD_PRESSURE, np.float32)
    return snapshot.grid.sampled(snapshot.ground)


def terrain(snapshot: Snapshot) -> Field | None:
    """The ground's height in m, if it is known."""
    height = snapshot.terrain_height()
    return None if height is None else snapshot.grid.sampled(height)


def over_water(snapshot: Snapshot) -> Mask | None:
    """Where the surface is water, if that is known."""
    if snapshot.has("land_fraction"):
        return snapshot.sampled("land_fraction") < 0.05
    height = terrain(snapshot)
    return None if height is None else np.abs(height) < SEA_LEVEL


class Air(NamedTuple):
    """The pressure in Pa, and some variables, of one level at each point."""

    pressure: Field
    values: tuple[Field, ...]


def lowest_air(
    snapshot: Snapshot, variables: tuple[str, ...], clearance: float, depth: float
) -> Generator[LevelBarrier, None, Air]:
    """The lowest level that is `clearance` to `depth` hPa above the ground; NaN where none is."""
    floor = ground(snapshot) / 100
    found = [np.full(floor.size, NAN) for _ in range(1 + len(variables))]
    for level in snapshot.levels(*variables):
        wanted = np.isnan(found[0]) & (floor - level <= depth)
        if not wanted.any():
            break
        yield LevelBarrier(level)
        values = [snapshot.sampled(variable, level) for variable in variables]
        wanted &= (floor - level >= clearance) & ~np.isnan(values[0])
        found[0][wanted] = 100 * level
        for kept, value in zip(found[1:], values, strict=True):
            np.copyto(kept, value, where=wanted)
    return Air(found[0], tuple(found[1:]))


def layer_temperatures(snapshot: Snapshot, bottom: float, top: float) -> tuple[Field, Field]:
    """A layer's mean virtual temperature in K: from its thickness, and from its two ends."""
    heights = snapshot.sampled("geopotential", bottom), snapshot.sampled("geopotential", top)
    implied = thickness_temperature(heights, bottom, top)
    return implied, snapshot.grid.sampled(snapshot.layer_temperature(bottom, top))


def resolves_omega(snapshot: Snapshot, level: float) -> bool:
    """Whether omega is stored finely enough that little of it is rounded to zero."""
    omega = snapshot.sampled("omega", level)
    return bool(np.count_nonzero(omega == 0) < MOST_ZEROS * omega.size)


def resolved_omega(snapshot: Snapshot) -> tuple[float, ...]:
    """The levels at which the snapshot `resolves_omega`."""
    return tuple(level for level in snapshot.levels("omega") if resolves_omega(snapshot, level))


def flag(holds: Mask) -> Field:
    """A field whose mean is the share of the area, in per cent."""
    return holds * np.float32(100)


def variance(terms: Terms, name: str) -> Doubles:
    """The variance of a term over the area."""
    return np.maximum(terms[name].rms ** 2 - terms[name].mean ** 2, 0)


def covariance(terms: Terms, first: str, second: str, product: str) -> Doubles:
    """The covariance of two terms, given the name of their product."""
    return terms[product].mean - terms[first].mean * terms[second].mean


def correlation(terms: Terms, first: str, second: str, product: str) -> Doubles:
    """The correlation of two terms, given the name of their product."""
    spread = np.sqrt(variance(terms, first) * variance(terms, second))
    found = covariance(terms, first, second, product) / np.where(spread > 0, spread, np.nan)
    return np.clip(found, -1, 1)  # where the means dwarf the spread, rounding can take it past 1


def deviation(terms: Terms, name: str = "main") -> Doubles:
    """The standard deviation of a term over the area."""
    return np.sqrt(variance(terms, name))
