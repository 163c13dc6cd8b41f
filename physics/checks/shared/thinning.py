"""An even choice of points from each regime and zone, for statistics that are no plain sums."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Indices, Mask
from ...core.constants import GOLDEN
from ...snapshot.snapshot import Snapshot


def evenly(points: Indices, most: int) -> Indices:
    """At most so many points: one from each stretch, at a varying place, to favour no column."""
    if points.size <= most:
        return points
    stretch = np.arange(most)
    return points[((stretch + stretch * GOLDEN % 1) * (points.size / most)).astype(np.intp)]


def points_by_cell(snapshot: Snapshot, most: int) -> Iterator[tuple[str, str, Indices, float]]:
    """For each regime and zone: their names, some points, and how many each stands for."""
    grid = snapshot.grid
    masks: dict[tuple[str, str], Mask] = {("all", "all"): np.ones(grid.sample.size, bool)}
    masks |= {(name, "all"): grid.sampled(mask) for name, mask in snapshot.regimes.items()}
    if grid.kind == "stretched":
        zone = grid.sampled(grid.zone)
        masks |= {("all", name): zone == grid.zones.index(name) for name in ("fine", "coarse")}
    common = True if snapshot.common is None else grid.sampled(snapshot.common)
    for (regime, name), mask in masks.items():
        if (inside := np.flatnonzero(mask & common).astype(np.int32)).size:
            chosen = grid.sample[evenly(inside, most)]
            yield regime, name, chosen, inside.size / chosen.size * grid.size / grid.sample.size
