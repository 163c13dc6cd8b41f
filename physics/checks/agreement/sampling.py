"""What the checks of agreement share. They work on `Grid.sample`, since they need only means."""

from collections.abc import Generator, Mapping
from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles, Field, Mask
from ...core.constants import STANDARD_PRESSURE
from ...snapshot.snapshot import Snapshot
from ..contract import Averages, LevelBarrier

Sums = Mapping[str, Averages]
NAN = np.float32(np.nan)
SEA_LEVEL = 10.0  # m; a spectral model's sea has ripples of about this height


def ground(snapshot: Snapshot) -> Field:
    """Surface pressure, as nearly as it is known."""
    if snapshot.ground is None:
        return np.full(snapshot.grid.sample.size, STANDARD_PRESSURE, np.float32)
    return snapshot.grid.sampled(snapshot.ground)


def terrain(snapshot: Snapshot) -> Field | None:
    height = snapshot.terrain_height()
    return None if height is None else snapshot.grid.sampled(height)


def over_water(snapshot: Snapshot) -> Mask | None:
    if snapshot.has("land_fraction"):
        return snapshot.sampled("land_fraction") < 0.05
    height = terrain(snapshot)
    return None if height is None else np.abs(height) < SEA_LEVEL


class Air(NamedTuple):
    pressure: Field
    values: tuple[Field, ...]


def lowest_air(
    snapshot: Snapshot, variables: tuple[str, ...], clearance: float, depth: float
) -> Generator[LevelBarrier, None, Air]:
    """At each point's lowest level that is `clearance` to `depth` hPa above ground; else NaN."""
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


def flag(holds: Mask) -> Field:
    """A field whose mean is the share of the area, in per cent."""
    return holds * np.float32(100)


def variance(sums: Sums, name: str) -> Doubles:
    return np.maximum(sums[name].rms ** 2 - sums[name].mean ** 2, 0)


def covariance(sums: Sums, first: str, second: str, product: str) -> Doubles:
    return sums[product].mean - sums[first].mean * sums[second].mean


def correlation(sums: Sums, first: str, second: str, product: str) -> Doubles:
    spread = np.sqrt(variance(sums, first) * variance(sums, second))
    return covariance(sums, first, second, product) / spread
