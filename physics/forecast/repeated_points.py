"""Points that lie at the same place. An audit keeps one of them, so their values must agree."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Field, Mask
from ..core.errors import InputError
from ..core.geometry import Geometry
from .meshes import Mesh, Positions, arrange, wrapped

STEPS_PER_DEGREE = 100_000  # about a metre
ROUNDING = 1e-3  # of a field's range
AT_POLE = 0.1  # of its range; a learned model predicts each point of a polar row by itself


@dataclass(frozen=True, eq=False)
class RepeatedPoints:
    """Pairs of points at one place: `later[i]` repeats `first[i]`."""

    files: str
    first: Positions
    later: Positions
    at_pole: Mask
    are_dropped: bool = False  # the grid leaves out `later`, so a NaN there loses nothing

    def check(self, values: Field, name: str, precision: float, is_wind: bool) -> None:
        """Refuses a field whose values differ at one place."""
        first, later = values[self.first], values[self.later]
        differs = (first != later) & ~(np.isnan(later) & (self.are_dropped | np.isnan(first)))
        if is_wind:  # east and north turn with longitude at a pole
            differs &= ~self.at_pole
        if not differs.any():
            return
        finite = values[np.isfinite(values)]
        spread = float(np.ptp(finite.astype(np.float64))) if finite.size else 0.0
        slack = precision + spread * np.where(self.at_pole, AT_POLE, ROUNDING)
        with np.errstate(all="ignore"):
            count = np.count_nonzero(differs & ~(np.abs(first - later) <= slack))
        if count:
            raise InputError(
                f"{self.files}: {count:,} points repeat the place of another but have a different "
                f"value of {name}. If they belong to other times, levels or members, write each "
                "along a dimension of its own. To audit only the first at each place, set the "
                "option repeated_points to first."
            )


def among_points(geometry: Geometry, files: str) -> RepeatedPoints | None:
    """The repeats in a list of points; None if it has none, or if it has rows and columns."""
    if geometry.form != "points":
        return None
    north, east = (np.rint(v * STEPS_PER_DEGREE).astype(np.int64) for v in geometry.flat())
    at_pole, circle = np.abs(north) >= 90 * STEPS_PER_DEGREE, 360 * STEPS_PER_DEGREE
    places = north * circle + np.where(at_pole, 0, east % circle)
    if np.diff(np.sort(places)).all():
        return None
    _, firsts, groups = np.unique(places, return_index=True, return_inverse=True)
    later = np.flatnonzero(firsts[groups] != np.arange(places.size))
    return RepeatedPoints(files, firsts[groups[later]], later, at_pole[later])


def in_dropped_columns(mesh: Mesh) -> RepeatedPoints | None:
    """The repeats, numbered as stored, of a regular grid with both 0 and 360 degrees east."""
    geometry, selections = arrange(mesh)
    size = math.prod(mesh.shape)
    if geometry.form != "regular" or geometry.size == size:
        return None
    kept = np.arange(size)
    for selection in selections:
        kept = selection.apply(kept)  # type: ignore[arg-type,assignment]
    is_dropped = np.ones(size, bool)
    is_dropped[kept] = False
    later = np.flatnonzero(is_dropped)
    stored = np.broadcast_arrays(mesh.latitude, mesh.longitude)
    nearest = []
    for values, lines in zip(stored, (geometry.latitude, geometry.longitude), strict=True):
        distinct, groups = np.unique(values.flat[later], return_inverse=True)
        nearest.append(np.array([np.abs(wrapped(lines - at)).argmin() for at in distinct])[groups])
    first = kept.reshape(geometry.shape)[nearest[0], nearest[1]]
    return RepeatedPoints(mesh.file, first, later, np.zeros(later.size, bool), are_dropped=True)
