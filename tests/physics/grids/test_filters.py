"""Scale separation: where it cuts, and that it leaves no mark at a seam, an edge or a mask."""

import numpy as np
import pytest

from tests.support import geometries as make
from wxaudit.physics.core import sphere
from wxaudit.physics.grids.building import grid_for
from wxaudit.physics.grids.grid import COARSE, FINE
from wxaudit.physics.grids.points import PointGrid
from wxaudit.physics.grids.remap import remap

PATCH = make.lambert(20, (90, 100), latitude=50, longitude=0)
GRIDS = {
    "regular": make.regional(0.25, south=-12, north=12, west=-12, east=12),
    "curvilinear": PATCH,
    "points": make.as_points(PATCH),
    "stretched": make.stretched(PATCH, make.octahedral(80)).geometry,
}


@pytest.fixture(params=GRIDS)
def grid(request):
    return grid_for(GRIDS[request.param])


def wave(grid, wavelength):
    """Running east through the middle of the grid, with an amplitude of 1."""
    return np.sin(2 * np.pi * grid.radius * grid.position[:, 1] / wavelength).astype(np.float32)


def finest(grid, values):
    """The amplitude in the middle of the finest mesh."""
    middle = sphere.coordinates(grid.position[grid.zone == FINE].mean(axis=0))
    return np.sqrt(np.nanmean(values[grid.within(*middle, 560e3)[0]] ** 2) * 2)


def test_the_grid_band_ends_near_six_spacings(grid):
    kept = {
        n: finest(grid, grid.grid_band(wave(grid, n * grid.zone_spacing[0]))) for n in (3, 6, 20)
    }
    assert kept[3] > 0.85
    assert 0.35 < kept[6] < 0.65
    assert kept[20] < 0.015


def test_the_synoptic_band_begins_at_1000_km(grid):
    kept = {km: finest(grid, grid.bands(wave(grid, 1e3 * km))["synoptic"]) for km in (300, 1000)}
    assert kept[300] < 0.15
    assert 0.4 < kept[1000] < 0.65


def test_bands_add_up(grid):
    field = np.random.default_rng(1).standard_normal(grid.size, np.float32)
    total = sum(grid.bands(field).values())
    known = np.isfinite(total)
    assert known.mean() > 0.75
    np.testing.assert_allclose(total[known], field[known], atol=1e-5)


def test_a_steep_smooth_field_leaves_nothing_at_edges_seams_or_masks(grid):
    field = wave(grid, 12000e3)
    field[grid.within(grid.latitude[grid.size // 9], 0, 250e3)[0]] = np.nan
    bands = grid.bands(field)
    assert np.nanmax(np.abs(bands["grid"])) < 1e-3
    # A weighted mean would err by 0.08 at an edge: the slope times the window's offset.
    assert np.nanmax(np.abs(bands["meso"])) < 0.012


@pytest.mark.parametrize("gap", [np.nan, np.inf])
def test_smoothing_loses_only_the_missing_points_and_changes_little_beside_them(grid, gap):
    field = 1000 + 100 * grid.position[:, 1].astype(np.float32)
    missing = np.random.default_rng(0).random(grid.size) < 0.001
    missing[grid.within(grid.latitude[100], grid.longitude[100], 400e3)[0]] = True
    smooth = grid.smooth(np.where(missing, np.float32(gap), field), 100e3)
    assert (np.isnan(smooth) == missing).all()
    assert np.abs(smooth - grid.smooth(field, 100e3))[~missing].max() < 0.05


def test_each_zone_is_filtered_by_itself():
    grid = grid_for(GRIDS["stretched"])
    noise = np.random.default_rng(2).standard_normal(grid.size, np.float32)
    for zone in (FINE, COARSE):
        for values in grid.bands(np.where(grid.zone == zone, 0, noise + 5)).values():
            assert not np.nan_to_num(values[grid.zone == zone]).any()


def test_a_large_grid_samples_its_bands_without_bias():
    grid = grid_for(make.regular(0.25))
    field = np.random.default_rng(3).standard_normal(grid.size, np.float32)
    whole = field - grid.without_grid_band(field)
    assert grid.sample.size == pytest.approx(grid.size / 9, rel=0.01)
    np.testing.assert_allclose(grid.grid_band(field), whole[grid.sample], atol=1e-5)
    stripes = np.resize(np.float32([1, 0, -1, 0]), grid.size)
    assert np.mean(grid.sampled(stripes) ** 2) == pytest.approx(0.5, rel=0.01)


def test_a_cached_grid_is_loaded_and_a_damaged_cache_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setenv("WXAUDIT_CACHE_DIR", str(tmp_path))
    geometry = make.fibonacci(20_000)
    built = PointGrid(geometry).area.copy()
    (stored,) = tmp_path.glob("grids/*/area.npy")
    written = stored.stat().st_ino
    np.testing.assert_array_equal(PointGrid(geometry).area, built)
    assert stored.stat().st_ino == written
    stored.write_bytes(stored.read_bytes()[:1000])
    np.testing.assert_array_equal(PointGrid(geometry).area, built)


def test_a_remapped_field_is_accurate_and_stops_at_the_edge():
    source, target = grid_for(PATCH), grid_for(make.regular(1))
    carried = remap(source, target).field(wave(source, 2000e3))
    apart = target.radius * sphere.angle(target.position, sphere.unit_vectors(50, 0))
    assert np.isfinite(carried[apart < 800e3]).all()
    assert np.isnan(carried[apart > 1400e3]).all()
    assert np.nanmax(np.abs(carried - wave(target, 2000e3))) < 2e-3
