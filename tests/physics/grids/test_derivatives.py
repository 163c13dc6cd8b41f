"""Derivatives and areas against closed forms and MetPy."""

import numpy as np
import pytest

from tests.support import geometries as make
from wxaudit.physics.core import sphere
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.grids.building import grid_for
from wxaudit.physics.grids.grid import COARSE, FINE, SEAM

AXIS = np.array([0.5, -0.3, 0.81]) / np.linalg.norm([0.5, -0.3, 0.81])


def flipped(geometry):
    longitude = (geometry.longitude[::-1] + 180) % 360 - 180
    return Geometry("regular", geometry.latitude[::-1].copy(), longitude)


GRIDS = {
    "regular": lambda n: make.regular(3 / n),
    "flipped": lambda n: flipped(make.regular(3 / n)),
    "gaussian": lambda n: make.gaussian(30 * n),
    "date line": lambda n: make.regional(2 / n, south=-70, north=-20, west=150, east=210),
    "lambert": lambda n: make.lambert(150 / n, (30 * n, 36 * n), latitude=55, longitude=15),
    "over a pole": lambda n: make.rotated_pole(1.5 / n, (30 * n, 30 * n), latitude=88, longitude=0),
    "octahedral": lambda n: make.octahedral(24 * n),
    "fibonacci": lambda n: make.fibonacci(3000 * n * n),
    "regional list": lambda n: make.as_points(GRIDS["lambert"](n)),
    "stretched": lambda n: make.stretched(
        make.lambert(100 / n, (30 * n, 30 * n), latitude=80, longitude=15), make.octahedral(24 * n)
    )[0],
}


def wave(grid, number):
    """sin(number x), for x along a tilted axis: its value, gradient and Laplacian."""
    x = grid.position @ AXIS
    slope = number * np.cos(number * x) / grid.radius
    east, north = (
        slope * (axis @ AXIS) for axis in sphere.east_north(grid.latitude, grid.longitude)
    )
    value = np.sin(number * x)
    laplacian = -(number**2) * value * (1 - x * x) / grid.radius**2 - 2 * x * slope / grid.radius
    return (part.astype(np.float32) for part in (value, east, north, laplacian))


def rms(grid, values, where):
    return np.sqrt(np.average(values[where].astype(float) ** 2, weights=grid.area[where]))


def errors(grid, where):
    value, east, north, laplacian = wave(grid, 5)
    x, y = grid.gradient(value)
    wrong = (
        np.hypot(x - east, y - north),
        grid.divergence(east, north) - laplacian,
        grid.vorticity(-north, east) - laplacian,
    )
    return np.array([rms(grid, error, where(grid) & ~grid.edge) for error in wrong])


@pytest.mark.parametrize("name", GRIDS)
def test_derivatives_converge_at_second_order(name):
    coarse, fine = (errors(grid_for(GRIDS[name](n)), lambda grid: grid.area > 0) for n in (1, 2))
    assert (np.log2(coarse / fine) > 1.8).all()


@pytest.mark.parametrize("name", ["regular", "flipped", "gaussian", "over a pole", "octahedral"])
def test_derivatives_converge_at_second_order_over_a_pole(name):
    grids = grid_for(GRIDS[name](1)), grid_for(GRIDS[name](2))
    assert not any(grid.edge[grid.latitude > 84].any() for grid in grids)
    coarse, fine = (errors(grid, lambda grid: grid.latitude > 84) for grid in grids)
    assert (np.log2(coarse / fine) > 1.7).all()


@pytest.mark.parametrize("name", ["regular", "gaussian", "octahedral", "fibonacci", "stretched"])
def test_areas_cover_the_globe(name):
    grid = grid_for(GRIDS[name](1))
    assert grid.is_global
    assert grid.total_area == pytest.approx(4 * np.pi * grid.radius**2, rel=1e-3)
    assert grid.kind == {"gaussian": "regular", "stretched": "stretched", "regular": "regular"}.get(
        name, "unstructured"
    )


def test_a_region_has_the_same_rim_and_area_as_rows_or_as_a_list():
    rows, points = grid_for(GRIDS["lambert"](1)), grid_for(GRIDS["regional list"](1))
    assert (rows.edge == points.edge).all()
    assert rows.edge.sum() == 2 * (30 + 36) - 4
    np.testing.assert_allclose(points.area, rows.area, rtol=0.03)
    assert np.isnan(points.gradient(points.coriolis)[0][points.edge]).all()


def test_nothing_is_differenced_across_a_hole():
    globe = make.octahedral(32)
    centre = sphere.unit_vectors(50, 10)
    apart = np.degrees(sphere.angle(sphere.unit_vectors(*globe.flat()), centre))
    grid = grid_for(Geometry("points", globe.latitude[apart > 15], globe.longitude[apart > 15]))
    assert grid.edge.any()
    assert apart[apart > 15][grid.edge].max() < 20
    assert grid.edge[apart[apart > 15] < 15.5].all()


def test_a_repeated_pole_is_counted_once():
    grid = grid_for(make.as_points(make.regular(5)))
    assert grid.kind == "unstructured"
    assert grid.total_area == pytest.approx(4 * np.pi * grid.radius**2, rel=1e-3)


@pytest.mark.parametrize("gap_km", [None, 0])
def test_the_seam_is_accurate_and_quiet(gap_km):
    patch = make.lambert(5, (160, 160), latitude=60, longitude=10)
    geometry, is_fine = make.stretched(patch, make.octahedral(160), gap_km=gap_km)
    grid = grid_for(geometry)
    seam = grid.zone == SEAM
    assert is_fine[grid.zone == FINE].all()
    assert not is_fine[grid.zone == COARSE].any()

    along = np.cross(sphere.unit_vectors(60, 10), AXIS)
    along /= np.linalg.norm(along)
    phase = grid.position @ along * 2 * np.pi * grid.radius / 1500e3
    value = np.sin(phase).astype(np.float32)
    frames = sphere.east_north(grid.latitude, grid.longitude)
    east, north = (np.cos(phase) * 2 * np.pi / 1500e3 * (axis @ along) for axis in frames)
    x, y = grid.gradient(value)
    error = rms(grid, np.hypot(x - east, y - north), seam) / rms(grid, np.hypot(east, north), seam)

    noise = np.random.default_rng(0).standard_normal((8, grid.size), np.float32)
    gain = np.sqrt(np.mean([np.hypot(*grid.gradient(field)) ** 2 for field in noise], axis=0))
    gains = [1e3 * rms(grid, gain, grid.zone == zone) for zone in (SEAM, FINE)]
    print(f"seam error {error:.2%}; gain per km {gains[0]:.3f}, fine zone {gains[1]:.3f}")
    assert error < 0.015
    assert gains[0] <= gains[1]


def test_a_regular_grid_agrees_with_metpy():
    import metpy.calc
    from metpy.units import units
    from pyproj import CRS

    geometry = make.regional(0.5, south=25, north=60, west=-30, east=20)
    grid = grid_for(geometry)
    _, u, v, _ = (part * np.float32(1e7) for part in wave(grid, 20))
    u = u + v[::-1]
    winds = [part.reshape(geometry.shape).astype(float) * units("m/s") for part in (u, v)]
    place = {
        "latitude": geometry.latitude * units.degree,
        "longitude": geometry.longitude * units.degree,
        "crs": CRS(f"+proj=longlat +R={grid.radius}"),
    }
    for name in ("divergence", "vorticity"):
        theirs = getattr(metpy.calc, name)(*winds, **place).magnitude.ravel()
        ours = getattr(grid, name)(u, v)
        assert rms(grid, ours - theirs, ~grid.edge) < 1e-3 * rms(grid, theirs, ~grid.edge)
