"""The equations against MetPy and closed forms."""

from math import log

import metpy.calc as mpcalc
import numpy as np
import pytest
from metpy.units import units

from wxaudit.physics.core.constants import DRY_AIR_GAS_CONSTANT, GRAVITY
from wxaudit.physics.equations import humidity, hydrostatics, thermodynamics, winds
from wxaudit.physics.equations.standard_atmosphere import standard_height

F = 1e-4


def field(*values):
    return np.array(values, np.float32)


def test_the_standard_atmosphere_has_metpys_troposphere_and_the_published_layers():
    for level in (1000, 850, 500, 250):
        expected = mpcalc.pressure_to_height_std(level * units.hPa).m_as("m")
        assert standard_height(level) == pytest.approx(expected, abs=6)
    heights = [standard_height(level) for level in (226.32, 54.749, 8.6802, 1.1091, 0.66939)]
    assert heights == pytest.approx([11e3, 20e3, 32e3, 47e3, 51e3], abs=2)


def test_a_layer_of_metpys_thickness_is_hydrostatic_and_warmer_air_makes_it_too_thin():
    pressure, kelvin = [850, 700] * units.hPa, [280, 270] * units.K
    rise = GRAVITY * mpcalc.thickness_hydrostatic(pressure, kelvin).m_as("m")
    heights = field(15000, 15000), field(15000 + rise, 15000 + rise)
    residual = hydrostatics.hydrostatic_residual(heights, field(275, 277), 850, 700)
    assert residual == pytest.approx([0, -2], abs=0.005)
    fill = field(9.97e36)
    assert hydrostatics.hydrostatic_residual((fill, fill), field(275), 850, 700) == -275


def test_pressure_depth_and_temperature_below_are_the_standard_atmospheres():
    aloft, kelvin = field(79495.2), field(275.15)  # at 2000 m
    sea = hydrostatics.pressure_below(aloft, kelvin, field(2000))
    assert sea == pytest.approx(101325, abs=2)
    assert hydrostatics.depth_below(aloft, kelvin, sea) == pytest.approx(2000, abs=0.05)
    assert hydrostatics.temperature_below(aloft, kelvin, sea) == pytest.approx(288.15, abs=0.001)


def test_humidity_agrees_with_metpy():
    q = field(1e-5, 0.005, 0.02)
    mixing = mpcalc.mixing_ratio_from_specific_humidity(q * units("kg/kg"))
    vapour = humidity.vapour_pressure(q, 85000)
    assert vapour == pytest.approx(mpcalc.vapor_pressure(850 * units.hPa, mixing).m_as("Pa"), 1e-3)
    assert humidity.specific_humidity(vapour, 85000) == pytest.approx(q, 1e-6)
    virtual = mpcalc.virtual_temperature(300 * units.K, mixing).m_as("K")
    assert humidity.virtual_temperature(field(300, 300, 300), q) == pytest.approx(
        virtual, abs=0.005
    )


@pytest.mark.parametrize("hemisphere", [1, -1])
def test_heights_that_fall_towards_the_pole_drive_westerlies(hemisphere):
    gradient, inverse_f = (field(0), field(-1e-3 * hemisphere)), field(hemisphere / F)
    assert np.ravel(winds.geostrophic_wind(gradient, inverse_f)) == pytest.approx([10, 0])
    left, balanced, cross = winds.ageostrophic_wind((field(12), field(3)), gradient, inverse_f)
    assert np.ravel([*left, *balanced, cross]) == pytest.approx([2, 3, 10, 0, 30], abs=1e-5)


def test_the_shear_of_two_geostrophic_winds_is_the_thermal_wind():
    random = np.random.default_rng(0)
    slope, warming = (tuple(random.normal(0, s, (2, 50)).astype("f4")) for s in (1e-3, 1e-5))
    thickness, inverse_f = DRY_AIR_GAS_CONSTANT * log(850 / 500), np.full(50, 1 / F, "f4")
    above = tuple(s + thickness * w for s, w in zip(slope, warming, strict=True))
    both = tuple(winds.geostrophic_wind(gradient, inverse_f) for gradient in (slope, above))
    assert np.abs(winds.thermal_wind_residual(both, warming, inverse_f, 850, 500)).max() < 1e-4
    assert np.abs(winds.thermal_wind_residual(both[::-1], warming, inverse_f, 850, 500)).max() > 10


@np.errstate(invalid="ignore")
def test_the_gradient_wind_balances_a_low_and_nothing_balances_a_sharp_high():
    radius, speed = np.array([3e5, 3e5]), 25.0
    force = np.array([1, -1]) * (speed**2 / radius + F * speed)
    wind, discriminant = winds.gradient_wind(radius, force, F)
    assert wind[0] == pytest.approx(speed)
    assert np.isnan(wind[1])
    assert discriminant[1] < 0


def test_the_advection_of_solid_rotation_is_centripetal():
    rate, x, y = 2e-5, field(1e5, -3e5), field(2e5, 0)
    energy_gradient, wind = (rate**2 * x, rate**2 * y), (-rate * y, rate * x)
    assert winds.kinetic_energy(*wind) == pytest.approx(rate**2 * (x**2 + y**2) / 2)
    advection = winds.momentum_term(energy_gradient, field(2 * rate, 2 * rate), wind)
    assert np.ravel(advection) == pytest.approx(np.ravel([-(rate**2) * x, -(rate**2) * y]))


def test_ascent_that_grows_with_height_makes_up_for_convergence():
    omegas = field(0, 0), field(-0.15, 0)
    residual = winds.layer_continuity_residual(field(-1e-5, -1e-5), omegas, 1000, 850)
    assert residual == pytest.approx([0, -1e-5], abs=1e-11)


def test_ascent_along_a_dry_adiabat_does_not_cool_but_wind_from_the_cold_side_does():
    kelvin, pressure = field(280), 70000.0
    slopes = field(1e-5), field(0), thermodynamics.KAPPA * kelvin / pressure
    cooling = thermodynamics.cooling_by_motion(
        (field(10), field(0), field(-1)), kelvin, slopes, pressure
    )
    assert np.ravel(cooling) == pytest.approx([8.64, 0], abs=1e-3)


def test_a_layer_turns_unstable_at_the_dry_adiabat():
    neutral = mpcalc.dry_lapse([850, 700] * units.hPa, 290 * units.K)[1].m_as("K")
    ends = field(290, 290, 290), field(neutral + 0.1, neutral - 0.1, neutral - 1)
    lapse, unstable, overturned = thermodynamics.layer_stability(ends, ends, log(850 / 700))
    assert lapse[:2].mean() == pytest.approx(9.76, abs=0.01)
    assert (unstable.tolist(), overturned.tolist()) == ([0, 1, 1], [0, 0, 1])
