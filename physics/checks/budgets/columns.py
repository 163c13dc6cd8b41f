"""Integrals over the mass of the whole atmosphere."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Field
from ...core.compiled import kernel
from ...core.constants import GRAVITY, STANDARD_PRESSURE
from ...core.memory import Cache
from ...snapshot.snapshot import Snapshot
from ..contract import LevelBarrier

MOST_MISSING = 0.02  # of the mass; the rest of a level stands in for its missing points
VAPOUR_ABOVE_TOP = 0.25  # humidity falls about as p^3, so its mean above a level is a quarter
BLOCK = 1024  # points summed in float32 before they are added in float64

_slabs = Cache(np.inf)


class Integrand(NamedTuple):
    """A variable to integrate over mass, or its square."""

    variable: str
    squared: bool = False


def surface_pressure(snapshot: Snapshot) -> Field:
    """The surface pressure in Pa, or else the standard atmosphere's."""
    ground = snapshot.ground
    return np.full(snapshot.grid.size, STANDARD_PRESSURE, np.float32) if ground is None else ground


def over_area(snapshot: Snapshot, field: Field) -> float:
    """A field's integral over the grid's area."""
    return float(np.einsum("i,i", snapshot.grid.area, field, dtype=np.float64))


def over_mass(
    snapshot: Snapshot, integrands: Sequence[Integrand]
) -> Generator[LevelBarrier, None, list[float]]:
    """Each integral in kg times the variable's units; NaN where too much is missing.

    A level stands for the air halfway to its neighbours, the lowest one above ground for the air
    down to the ground, and the highest for all the air above it.
    """
    ground = surface_pressure(snapshot)
    levels = [snapshot.dataset.levels(integrand.variable) for integrand in integrands]
    sums = np.zeros((len(integrands), 3))  # the integral, the mass, and the mass that is missing
    for level in sorted({level for own in levels for level in own}, reverse=True):
        yield LevelBarrier(level)
        for (variable, squared), own, total in zip(integrands, levels, sums, strict=True):
            if level not in own:
                continue
            if not snapshot.forecast.has(variable, snapshot.moment, level):
                total[0] = np.nan
                continue
            index = own.index(level)
            below = own[index - 1] if index else np.inf
            if index + 1 < len(own):
                top = (level + own[index + 1]) / 2
            else:
                top = level * (1 - VAPOUR_ABOVE_TOP) if variable == "specific_humidity" else 0
            part, mass, missing = _slab_of(snapshot, variable, squared, ground, below, level, top)
            total += part * mass / (mass - missing) if missing < mass else 0, mass, missing
    whole = sums[:, 2] <= MOST_MISSING * sums[:, 1]
    integrals: list[float] = np.where(whole, sums[:, 0] / GRAVITY, np.nan).tolist()
    return integrals


def _slab_of(
    snapshot: Snapshot, variable: str, squared: bool, ground: Field, *hpa: float
) -> tuple[float, float, float]:
    """One level's share of an integral. It is kept, since three budgets need that of vapour."""

    def compute() -> tuple[float, float, float]:
        field = snapshot.field(variable, hpa[1])
        return _slab(field, squared, ground, snapshot.grid.area, *(100.0 * p for p in hpa))

    return _slabs.get_or_compute(snapshot, (variable, squared, hpa), compute)


@kernel
def _slab(
    field: Field, squared: bool, ground: Field, area: Field, below: float, level: float, top: float
) -> tuple[float, float, float]:
    next_down, here, upper = np.float32(below), np.float32(level), np.float32(top)
    halfway, zero = np.float32((below + level) / 2), np.float32(0)
    integral = weight = absent = 0.0
    for first in range(0, field.size, BLOCK):
        total = mass = missing = zero
        for i in range(np.uint64(first), np.uint64(min(first + BLOCK, field.size))):
            surface, value = ground[i], field[i]
            load = area[i] * ((surface if surface < next_down else halfway) - upper)
            load = load if surface >= here else zero
            value = value * value if squared else value
            mass += load
            total += load * (value if value == value else zero)
            missing += zero if value == value else load
        integral += float(total)
        weight += float(mass)
        absent += float(missing)
    return integral, weight, absent
