"""Snapshots laid end to end give what each gives alone."""

import numpy as np
import pytest

from tests.support import geometries as make
from wxaudit.physics.grids.building import grid_for

GRIDS = {
    "globe": make.regular(5),
    "narrow": make.regional(1, south=40, north=62, west=0, east=20),
    "tiny": make.regional(1, south=40, north=44, west=0, east=3),
    "curvilinear": make.lambert(50, (31, 35)),
}
OPERATIONS = {
    "gradient": lambda grid, u, v: grid.gradient(u),
    "divergence_and_vorticity": lambda grid, u, v: grid.divergence_and_vorticity(u, v),
    "grid_bands": lambda grid, u, v: grid.grid_bands([u, v]),
    "small_scales": lambda grid, u, v: grid.small_scales(u),
    "smooth": lambda grid, u, v: (grid.smooth(u, 300e3), grid.low_pass(v, 1000e3)),
}


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
@pytest.mark.parametrize("geometry", GRIDS.values(), ids=GRIDS)
def test_one_call_equals_a_call_for_each_snapshot(geometry, operation):
    grid = grid_for(geometry)
    us, vs = np.random.default_rng(0).normal(size=(2, 4, grid.size)).astype(np.float32)
    us[1, grid.size // 2] = vs[0, -1] = np.nan
    us[:, : grid.size // 5] = vs[1:, : grid.size // 3] = np.nan  # in all, or in all but the first
    alone = [operation(grid, u, v) for u, v in zip(us, vs, strict=True)]
    together = operation(grid, us.ravel(), vs.ravel())
    for found, parts in zip(together, zip(*alone, strict=True), strict=True):
        # Around the gaps that snapshots share, the smoothing is fitted once, and rounds otherwise.
        rounding = 1e-5 if operation is OPERATIONS["smooth"] else 0
        np.testing.assert_allclose(found, np.concatenate(parts), rtol=0, atol=rounding)
