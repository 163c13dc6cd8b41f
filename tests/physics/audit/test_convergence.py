"""Whole audits of balanced atmospheres: their residuals vanish as the sampling is refined."""

import numpy as np
import pytest

from tests.support import geometries
from tests.support.atmospheres import DivergentWave, Humidity
from tests.support.auditing import audit
from wxaudit.physics.core.options import parse_options
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.features import HotRegion, Jet, Vortex
from wxaudit.physics.synthetic.forecasts import SampledForecast


def patch(refinement, hemisphere, spacing_km=100):
    shape = (24 * refinement + 1,) * 2
    return geometries.lambert(spacing_km / refinement, shape, latitude=50 * hemisphere)


GRIDS = {
    "regular": lambda n, _: geometries.regular(3 / n),
    "lambert": patch,
    "fibonacci": lambda n, _: geometries.fibonacci(4000 * n**2),
    "stretched": lambda n, side: (
        geometries.stretched(patch(n, side), geometries.octahedral(24 * n)).geometry
    ),
}
PATCHES = {
    "regular": lambda n, side: geometries.regional(
        0.5 / n, south=50 * side - 8, north=50 * side + 8, west=-3, east=23
    ),
    "lambert": lambda n, side: patch(n, side, 70),
    "points": lambda n, side: geometries.as_points(patch(n, side, 70)),
}


def residuals(atmosphere, geometry, refinement, checks):
    levels = np.geomspace(700, 350, 2 * refinement + 1)
    forecast = SampledForecast(atmosphere, geometry, levels=levels)
    report = audit(forecast, options=parse_options({"checks": checks}))
    pooled = {
        row.check: row.value
        for row in report.results
        if (row.metric, row.regime, row.zone, row.band) == ("main", "all", "all", "all")
        and (row.level_hpa, row.lead_hours, row.start) == (None, None, None)
    }
    return np.array([pooled[check] for check in checks])


def before_and_after(atmosphere, grid, hemisphere, checks):
    return [residuals(atmosphere, grid(n, hemisphere), n, checks) for n in (1, 2)]


@pytest.mark.parametrize(("grid", "hemisphere"), list(zip(GRIDS, (1, -1, -1, 1), strict=True)))
def test_hydrostatic_and_continuity_vanish_at_second_order(grid, hemisphere):
    features = Jet(mirrored=True), HotRegion(45 * hemisphere), Humidity(), DivergentWave(4000)
    storm = Vortex(50 * hemisphere, radius_km=700)
    checks = ["hydrostatic", "continuity"]
    coarse, fine = before_and_after(Atmosphere((*features, storm)), GRIDS[grid], hemisphere, checks)
    assert (fine < coarse / 3).all()
    assert (fine < [0.2, 5e-8]).all()


@pytest.mark.parametrize(("grid", "hemisphere"), list(zip(GRIDS, (-1, 1, 1, -1), strict=True)))
def test_geostrophic_and_thermal_wind_vanish_in_the_straight_jet(grid, hemisphere):
    atmosphere = Atmosphere((Jet(50 * hemisphere, width_km=1500), Humidity()))
    checks = ["geostrophic", "thermal_wind"]
    coarse, fine = before_and_after(atmosphere, GRIDS[grid], hemisphere, checks)
    assert (fine < coarse / 3).all()
    assert (fine < 0.15).all()


@pytest.mark.parametrize("hemisphere", [1, -1])
@pytest.mark.parametrize("grid", PATCHES)
def test_gradient_wind_vanishes_in_a_stationary_vortex_and_geostrophic_does_not(grid, hemisphere):
    atmosphere = Atmosphere((Vortex(50.2 * hemisphere, 10.3, radius_km=250),))
    checks = ["gradient_wind", "geostrophic"]
    coarse, fine = before_and_after(atmosphere, PATCHES[grid], hemisphere, checks)
    assert fine[0] < coarse[0] / 3
    assert fine[0] < 0.2
    assert fine[1] > 3
