"""The kernels, against the same sums written plainly."""

import numpy as np
import pytest

from tests.support.geometries import lambert, octahedral, regular, stretched
from wxaudit.physics.core import sphere
from wxaudit.physics.core.pointwise import take
from wxaudit.physics.grids import delaunay, row_filters
from wxaudit.physics.grids.building import grid_for
from wxaudit.physics.statistics.partition import POINTS, SQUARES, SUM, WEIGHT, Partition, bins_of


def plainly_filtered(plane, taps, closed, step=1):
    row_taps, row_counts, column_taps, column_counts = taps
    out = np.full(plane.shape, np.nan)
    for row, (along, across) in enumerate(zip(row_counts, column_counts, strict=True)):
        if not across * step <= row < len(plane) - across * step:
            continue
        line = plane[row].astype(float)
        for tap in range(across):
            sides = plane[[row - step * (tap + 1), row + step * (tap + 1)]].sum(0, dtype=float)
            line += column_taps[row, tap] * (sides - 2.0 * plane[row])
        margin = along * step
        wide = (
            np.pad(line, margin, "wrap") if closed else np.pad(line, margin, constant_values=np.nan)
        )
        for tap in range(along):
            sides = np.roll(wide, step * (tap + 1)) + np.roll(wide, -step * (tap + 1))
            line += row_taps[row, tap] * (sides - 2 * wide)[margin:-margin]
        out[row] = plane[row] - line
    return out


@pytest.mark.parametrize("thinning", [(1, 1), (3, 1), (3, 3)])
@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("width", [40, 64, 65, 200, 385])
def test_row_filters_give_the_plain_sums_at_the_sample(width, closed, thinning):
    random = np.random.default_rng(width)
    plane = random.normal(size=(47, width)).astype(np.float32)
    plane[9, 3] = np.nan
    taps = *row_filters.one_side(random.uniform(3, 7, 47)), *row_filters.one_side(np.full(47, 5.0))
    row, column = np.ogrid[:47, :width]
    chosen = (row % thinning[0] == 0) & ((column + row // thinning[0]) % thinning[1] == 0)
    small = plainly_filtered(plane, taps, closed)
    octave = plainly_filtered(plane - small, taps, closed, step=2)
    assert np.isfinite(octave[chosen]).any()
    found, rest = np.empty((3, chosen.sum()), np.float32), np.empty(plane.size, np.float32)
    layout = width, closed, taps
    row_filters.high_pass(plane.ravel(), *layout, 1, thinning, found[0], rest[:0])
    row_filters.high_pass(plane.ravel(), *layout, 1, thinning, found[1], rest)
    row_filters.high_pass(rest, *layout, 2, thinning, found[2], rest[:0])
    for ours, plain in zip(found, (small, small, octave), strict=True):
        np.testing.assert_allclose(ours, plain[chosen], atol=1e-5)


@pytest.mark.parametrize("size", [1, 9, 16, 17, 100, 5000])
def test_sums_and_bins_hold_each_known_point_once(size):
    random = np.random.default_rng(size)
    weight, x, y = random.uniform(0.5, 2, (3, size)).astype(np.float32)
    x[random.random(size) < 0.2] = np.nan
    slot = np.sort(random.integers(0, 3, size)).astype(np.uint8)
    inside = np.cumsum(random.random(size) < 0.1) % 2 == 1
    partition = Partition(weight, (1 + 2 * inside).astype(np.uint8), 2, slot, 3)
    sums, bins = partition.sums((x, y), x), partition.histogram(bins_of((x, y), x))
    for regime, zone in np.ndindex(2, 3):
        own = (inside | (regime == 0)) & (slot == zone) & ~np.isnan(x)
        w, length = weight[own], np.hypot(x, y)[own]
        plain = w.sum(), w @ length, w @ length**2, own.sum()
        assert sums[regime, zone, [WEIGHT, SUM, SQUARES, POINTS]] == pytest.approx(plain, 1e-5)
        assert bins[regime, zone].sum() == pytest.approx(w.sum(), 1e-5)
    points = random.integers(0, size, size, dtype=np.int32)
    np.testing.assert_array_equal(take(x, points), x[points])
    np.testing.assert_array_equal(take(x[::-1], points), x[::-1][points])


@pytest.mark.parametrize(
    "geometry", [regular(0.4), lambert(5.0, (520, 500))], ids=["globe", "region"]
)
def test_the_gradient_at_the_sample_is_that_of_every_point(geometry):
    grid = grid_for(geometry)
    assert grid.sample.size < grid.size
    field = np.random.default_rng(0).normal(size=grid.size).astype(np.float32)
    for sampled, whole in zip(grid.sampled_gradient(field), grid.gradient(field), strict=True):
        np.testing.assert_array_equal(sampled, whole[grid.sample])


@pytest.mark.parametrize("place", [(0, 0), (50, 359.9), (-70, -179), (84, 20), (-90, 0)])
@pytest.mark.parametrize("reach", [300e3, 2000e3, 30_000e3])
def test_a_disc_has_every_point_within_reach(place, reach):
    grid = grid_for(regular(2))
    apart = grid.radius * sphere.angle(grid.position, sphere.unit_vectors(*place))
    points, distances = grid.within(*place, reach)
    assert sorted(points) == np.flatnonzero(apart <= reach).tolist()
    np.testing.assert_allclose(distances, apart[points])


def test_fields_filtered_together_are_as_filtered_alone():
    grid = grid_for(octahedral(16))
    fields = list(np.random.default_rng(0).normal(size=(11, grid.size)).astype(np.float32))
    fields[2][40] = np.nan
    for field, together in zip(fields, grid.small_scales_of(fields), strict=True):
        np.testing.assert_array_equal(together, grid.small_scales(field))


@pytest.mark.parametrize(
    "geometry",
    [
        octahedral(24),
        lambert(30.0, (50, 40)),
        stretched(lambert(80.0, (40, 40)), octahedral(24)).geometry,
    ],
    ids=["globe", "region", "stretched"],
)
def test_fans_are_the_triangles_of_qhull(geometry, monkeypatch):
    position = sphere.unit_vectors(*geometry.flat())
    nearby, hull, given = delaunay.Nearby.of(position), delaunay.hull, []
    whole = delaunay.delaunay(position, nearby)
    monkeypatch.setattr(delaunay, "FEWEST_FOR_FANS", 0)
    monkeypatch.setattr(delaunay, "hull", lambda some: given.append(len(some)) or hull(some))
    fans = delaunay.delaunay(position, nearby)

    assert sum(given) < len(position) / 2
    ours, theirs = (
        dict(zip(map(frozenset, triangles.tolist()), circles, strict=True))
        for triangles, circles in (fans, whole)
    )
    assert ours == pytest.approx(theirs, rel=1e-5)
