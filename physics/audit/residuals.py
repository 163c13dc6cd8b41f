"""A check's headline field at every point, read again for maps and for fields.nc."""

from collections.abc import Iterator
from dataclasses import replace

from ..checks.contract import Check, Residual
from ..core.arrays import Field
from ..grids.grid import Grid
from ..snapshot.snapshot import Snapshot


def has_field(check: Check) -> bool:
    """Whether a check's main metric has a value at each point, unlike a ratio of two sums."""
    return check.metrics["main"].formula is None


def grid_band(grid: Grid, field: Field) -> Field:
    """As `Grid.grid_band`, but at every point of a large grid too."""
    if grid.sample.size == grid.size:
        return grid.grid_band(field)
    return field - grid.without_grid_band(field)


def main_residuals(snapshot: Snapshot, check: Check) -> Iterator[Residual]:
    """A check's main residuals on the whole grid, from the ground up.

    Use it with floating-point warnings off.
    """
    grid = snapshot.grid
    for item in check.evaluate(snapshot) if has_field(check) else ():
        if not isinstance(item, Residual) or item.metric != "main":
            continue
        if not item.sampled or grid.sample.size == grid.size:
            yield item
        elif check.name == "noise" and item.variable:
            whole = grid_band(grid, snapshot.field(item.variable, item.level))
            yield replace(item, values=(whole,), parts={}, sampled=False)
        else:
            spread = tuple(grid.blank() for _ in item.values)
            for everywhere, sampled in zip(spread, item.values, strict=True):
                everywhere[grid.sample] = sampled
            yield replace(item, values=spread, parts={}, sampled=False)
