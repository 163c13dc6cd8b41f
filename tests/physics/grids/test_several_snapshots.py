"""Snapshots laid end to end give what each gives alone."""

import numpy as np
import pytest

from tests.support import geometries as make
from wxaudit.physics.grids.building import grid_for
from wxaudit.physics.grids.lattice import FEWEST_TO_SHARE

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


def together_and_alone(grid, operation, us, vs):
    alone = [operation(grid, u, v) for u, v in zip(us, vs, strict=True)]
    joined = map(np.concatenate, zip(*alone, strict=True))
    return zip(operation(grid, us.ravel(), vs.ravel()), joined, strict=True)


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
@pytest.mark.parametrize("geometry", GRIDS.values(), ids=GRIDS)
def test_one_call_equals_a_call_for_each_snapshot(geometry, operation):
    grid = grid_for(geometry)
    us, vs = np.random.default_rng(0).normal(size=(2, 3, grid.size)).astype(np.float32)
    us[1, grid.size // 2] = vs[0, -1] = np.nan
    for found, expected in together_and_alone(grid, operation, us, vs):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("geometry", GRIDS.values(), ids=GRIDS)
def test_smoothing_that_is_fitted_once_around_shared_gaps_differs_only_by_rounding(geometry):
    grid = grid_for(geometry)
    shape = 2, FEWEST_TO_SHARE, grid.size
    us, vs = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    us[1, grid.size // 2] = vs[0, -1] = np.nan
    us[:, : grid.size // 5] = vs[1:, : grid.size // 3] = np.nan  # in all, or in all but the first
    for found, expected in together_and_alone(grid, OPERATIONS["smooth"], us, vs):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)
