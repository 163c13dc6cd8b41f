import numpy as np
import pyproj
import pytest
from scipy.spatial import KDTree

from tests.support import geometries
from tests.support.smoothing import closes, local_spacing
from wxaudit.physics.core.constants import EARTH_RADIUS
from wxaudit.physics.synthetic.sphere import Points


@pytest.mark.parametrize("latitude", [63.0, -40.0])
def test_lambert_is_evenly_spaced_in_the_projection_of_proj(latitude):
    grid = geometries.lambert(50, (21, 31), latitude=latitude, longitude=175)
    projection = pyproj.Proj(proj="lcc", lat_0=latitude, lat_1=latitude, lon_0=175, R=EARTH_RADIUS)
    x, y = projection(grid.longitude, grid.latitude)
    np.testing.assert_allclose(np.stack([y, x]), 50e3 * np.mgrid[-10:11, -15:16], atol=0.01)


def test_a_rotated_grid_can_lie_over_a_pole():
    grid = geometries.rotated_pole(1.0, (11, 11), latitude=90)
    assert grid.latitude[5] == pytest.approx(90 - np.abs(np.arange(-5, 6)))


def test_o96_has_ecmwfs_size_and_first_row():
    grid = geometries.octahedral(96)
    assert grid.size == 40320
    assert grid.latitude[:20] == pytest.approx(89.2842275)
    assert grid.longitude[1] == 18


def test_fibonacci_points_are_even():
    spacing = local_spacing(Points.of(geometries.fibonacci(2000)))
    assert spacing.max() < 1.3 * spacing.min()


def test_only_global_grids_close():
    assert closes(geometries.regular(10))
    assert closes(geometries.gaussian(8))
    assert not closes(geometries.regional(10, south=0, north=50, west=0, east=340))


@pytest.mark.parametrize(("gap_km", "expected_km"), [(0, 20), (100, 100), (None, 207)])
def test_a_stretched_grid_has_the_gap_asked_for(gap_km, expected_km):
    patch = geometries.lambert(20, (90, 90))
    grid, fine = geometries.stretched(patch, geometries.octahedral(48), gap_km=gap_km)
    assert np.array_equal(grid.latitude[fine], patch.latitude.ravel())
    position = Points.of(grid).position
    nearest = KDTree(position[fine]).query(position[~fine])[0].min() * EARTH_RADIUS / 1e3
    assert 0.95 * expected_km < nearest < expected_km + 25
