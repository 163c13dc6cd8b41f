"""Momentum and heat, against flows that solve the equations exactly."""

import numpy as np
import pytest

from tests.support import faults
from tests.support import geometries as g
from tests.support.atmospheres import ArrayForecast
from tests.support.auditing import audited, kinds, reason, row, value
from wxaudit.physics.core.constants import EARTH_RADIUS as R
from wxaudit.physics.core.constants import EARTH_ROTATION
from wxaudit.physics.synthetic.faults import Fault, Planted
from wxaudit.physics.synthetic.forecasts import moments_of
from wxaudit.physics.synthetic.places import Place

BOX = g.regional(1, south=30, north=60, west=0, east=40)
LEVELS = (700.0, 500.0, 300.0)


def flow(geometry=BOX, leads=(0, 1, 2), **formulas):
    """Each formula takes seconds, Pa, latitude and longitude in radians."""
    seconds = 3600.0 * np.array(leads)[:, None, None]
    place = 100 * np.array(LEVELS)[:, None], *np.radians(geometry.flat())
    fields = {name: formula(seconds, *place) for name, formula in formulas.items()}
    return ArrayForecast(geometry, fields, levels=LEVELS, moments=moments_of(leads))


def solid_rotation(geometry, speed=80.0):
    """In gradient balance: geostrophy misses the curvature term, speed^2 cos(lat) / (2 Omega R)."""
    depth = R * EARTH_ROTATION * speed + speed**2 / 2
    return flow(
        geometry,
        u=lambda t, p, lat, lon: speed * np.cos(lat),
        v=lambda *_: 0,
        geopotential=lambda t, p, lat, lon: 3e4 + 5e4 * np.log(7e4 / p) - depth * np.sin(lat) ** 2,
    )


@pytest.mark.parametrize("geometry", [BOX, g.lambert(100, (25, 25)), g.fibonacci(12000)])
def test_curvature_closes_the_momentum_budget(geometry):
    report = audited("momentum", solid_rotation(geometry))
    assert value(report, "relative") < 0.02
    assert value(report) / value(report, "relative") > 3


@pytest.mark.parametrize("leads", [(0, 1, 2), (0, 3), (0, 1, 3, 9)])
def test_tendency_and_vertical_advection_are_the_residual_that_they_should_be(leads):
    def f(lat):
        return 2 * EARTH_ROTATION * np.sin(lat)

    # At 500 hPa the air is at rest at the middle time, with dU/dt = 2 f and omega dV/dp = 1.5 f.
    middle = 3600 * (1 if leads == (0, 1, 2) else leads[1] / 2)
    forecast = flow(
        leads=leads,
        u=lambda t, p, lat, lon: 2 * f(lat) * (t - middle),
        v=lambda t, p, lat, lon: 1.5 * f(lat) * (p - 5e4),
        omega=lambda *_: 1,
        geopotential=lambda t, p, lat, lon: 5e4 * np.log(14e4 / p),
    )
    lead = 1 if leads == (0, 1, 2) else 0
    report = audited("momentum", forecast, cross=[["level", "lead"]])
    assert value(report, level_hpa=500, lead_hours=lead) == pytest.approx(2.5, rel=0.01)


def test_momentum_needs_short_steps():
    forecast = flow(leads=(0, 6), **dict.fromkeys(["u", "v", "geopotential"], lambda *x: x[2]))
    assert "steps of 3 h or less" in reason(audited("momentum", forecast), "momentum")


def travelling_wave(heating=0.0, **more):
    """An isothermal column, warmed by sinking, that carries a wave east at 20 m/s."""

    def temperature(t, p, lat, lon):
        warming = 2 / 7 * 250 * 2e-7 + heating / 86400
        return 250 + 4 * np.sin(6 * (lon - 20 * t / R)) + warming * t + 0 * p

    return flow(
        temperature=temperature,
        u=lambda t, p, lat, lon: 20 * np.cos(lat),
        v=lambda t, p, lat, lon: 1e-6 * lon,
        omega=lambda t, p, lat, lon: 2e-7 * p + 1e-6 * lon,
        **more,
    )


@pytest.mark.parametrize("heating", [0, -3])
def test_implied_heating_is_the_heating_that_was_put_in(heating):
    found = row(audited("thermodynamic", travelling_wave(heating)), level_hpa=500)
    assert found.mean == pytest.approx(heating, abs=0.02)
    assert found.value == pytest.approx(abs(heating), abs=0.03)


def test_a_jump_in_temperature_is_found_without_a_reference():
    jumped = Planted(travelling_wave(), Fault(faults.offset, ["temperature"], 4), Place(leads=[2]))
    assert ("imbalance", "warn") in kinds(audited("thermodynamic", jumped), "thermodynamic")
    assert kinds(audited("thermodynamic", travelling_wave()), "thermodynamic") == []


def test_winds_that_no_force_holds_are_found_without_a_reference(opened):
    sound = opened("wave/wave_hourly_cf.nc")
    reversed_winds = Planted(sound, Fault(faults.scaled, ["u", "v"], -1))
    assert ("imbalance", "warn") in kinds(audited("momentum", reversed_winds), "momentum")


@pytest.mark.parametrize(
    ("name", "level", "momentum", "geostrophic"),
    [
        ("real/era5_upper_20221111_oldcds_packed.nc", 250, 1.6, 5.6),
        ("wave/wave_hourly_cf.nc", 500, 0.2, 1.7),
    ],
)
def test_the_full_equation_explains_most_of_the_ageostrophic_wind(
    opened, name, level, momentum, geostrophic
):
    report = audited(["momentum", "geostrophic"], opened(name))
    assert value(report, check="momentum", level_hpa=level) == pytest.approx(momentum, rel=0.2)
    assert value(report, check="geostrophic", level_hpa=level) == pytest.approx(
        geostrophic, rel=0.05
    )


def test_continuity_closes_in_the_simulated_wave(opened):
    report = audited("continuity", opened("wave/wave_hourly_cf.nc"))
    assert value(report, "relative", level_hpa=500) == pytest.approx(0.15, abs=0.04)


def test_grid_relative_winds_matter_in_florence(opened, data, tmp_path):
    from wxaudit.physics.core.read_options import ReadOptions
    from wxaudit.physics.forecast.opening import open_forecast

    name = "real/nam_lambert_florence_20180917.grib2"
    unturned = open_forecast([data / name], ReadOptions(wind_frame="earth"), scratch=tmp_path)
    for forecast, expected in ((opened(name), 3.5), (unturned, 4.5)):
        found = value(audited("geostrophic", forecast), level_hpa=500)
        assert found == pytest.approx(expected, rel=0.03)


def test_the_fine_zone_of_the_simulated_wave(opened):
    report = audited("geostrophic", opened("wave/wave_stretched_anemoi.nc"))
    assert value(report, level_hpa=500, zone="fine") == pytest.approx(2.3, rel=0.05)
