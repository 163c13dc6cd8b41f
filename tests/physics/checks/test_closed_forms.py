"""The measurements behind the checks that need no reference, against known answers."""

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from metpy.calc import height_to_pressure_std
from metpy.units import units
from scipy.ndimage import zoom

from tests.support import faults
from tests.support.auditing import audited, kinds, reason, value
from tests.support.storm import AREA, storm
from wxaudit.physics.checks.agreement.sampling import correlation
from wxaudit.physics.checks.patterns import edges, peaks
from wxaudit.physics.checks.sharpness import _differences
from wxaudit.physics.core.metrics import Averages
from wxaudit.physics.equations.hydrostatics import pressure_below
from wxaudit.physics.equations.sun import cos_zenith_angle
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.faults import Fault, Planted
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import SampledForecast

SIDE = 64
POINTS = np.arange(SIDE * SIDE, dtype=np.int32).reshape(SIDE, SIDE)


def weather(seed):
    """Red noise: rough at every scale, with no preferred line or wave."""
    white = np.random.default_rng(seed).standard_normal((SIDE, SIDE))
    k = np.hypot(*np.meshgrid(*[np.fft.fftfreq(SIDE)] * 2)) + 0.02
    field = np.fft.ifft2(np.fft.fft2(white) / k**2).real
    return field / field.std()


def lattice_in(field, least):
    jumps = edges.line_jumps(flat(field)[None], POINTS, [least], closed=False)
    return dict(edges.lattices(jumps)).get(0)


def flat(field):
    return np.ravel(field).astype(np.float32)


def test_a_tight_vortex_is_in_nonlinear_balance_but_not_in_geostrophic():
    vortex = Atmosphere((Vortex(latitude=50, longitude=0),))
    forecast = SampledForecast(vortex, AREA, levels=(700,), leads=(0,))
    report = audited("nonlinear_balance", forecast)
    assert value(report, "gain") == pytest.approx(1, abs=0.03)
    assert value(report, "coherence") > 0.995
    assert value(report, "angle") == pytest.approx(0, abs=1)
    assert value(audited("geostrophic", forecast), "gain") < 0.9


def test_a_field_correlates_with_itself_by_one_and_no_more():
    x = 90 + flat(weather(0))
    terms = {"x": Averages(x.mean(dtype=float), np.sqrt(np.mean(x * x, dtype=float)))}
    for rounding in (1 - 1e-7, 1 + 1e-7):
        terms["product"] = Averages(terms["x"].rms ** 2 * rounding, np.nan)
        assert 0.999 < correlation(terms, "x", "x", "product") <= 1
    terms["constant"] = Averages(np.float64(0.3), np.float64(0.3))
    assert np.isnan(correlation(terms, "x", "constant", "product"))


def test_the_reduction_to_sea_level_gives_the_standard_atmosphere():
    aloft = height_to_pressure_std(1000 * units.m).m_as("Pa")
    assert pressure_below(aloft, 288 - 6.5, 1000) == pytest.approx(101325, abs=20)


def test_the_ground_is_warmed_most_two_hours_after_the_sun_is_overhead():
    latitude, longitude = np.array([23.44, 23.44, 90]), np.array([0.0, 180, 0])
    heights = cos_zenith_angle(latitude, longitude, datetime(2025, 6, 21, 14), lag=2)
    assert heights == pytest.approx([1, 0, np.sin(np.radians(23.44))], abs=1e-3)


@pytest.mark.parametrize("wavelength", [3, 5, 16])
def test_the_sharpness_of_a_wave(wavelength):
    wave = np.tile(np.sin(2 * np.pi * np.arange(SIDE) / wavelength + 0.3), SIDE)
    [(_, fourth, second, _)] = _differences(flat(wave)[None], POINTS)
    assert fourth / second == pytest.approx(4 * np.sin(np.pi / wavelength) ** 2, rel=1e-3)


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(3, 14))
def test_patches_of_any_size_give_their_period(seed, size):
    offsets = np.random.default_rng(seed).standard_normal((SIDE, SIDE))
    patches = np.kron(offsets, np.ones((size, size)))[:SIDE, :SIDE]
    found = lattice_in(weather(seed) + patches, 0)
    assert (found.period, found.phase) == (size, size - 1)
    assert found.contrast > 0.25


@settings(max_examples=25)
@given(st.integers(0, 999), st.floats(3, 10), st.floats(0, np.pi))
def test_a_wave_in_any_direction_gives_its_length_and_weather_gives_none(seed, length, angle):
    y, x = np.mgrid[:SIDE, :SIDE]
    wave = 0.8 * np.cos(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / length)
    peak = peaks.highest_peak(flat(weather(seed) + wave), POINTS, 0, 25e3)
    assert peak.height > 4.4
    assert 1 / np.hypot(peak.across, peak.up) == pytest.approx(length, rel=0.12)
    assert peak.amplitude == pytest.approx(0.8, rel=0.4)
    assert peaks.highest_peak(flat(weather(seed)), POINTS, 0, 25e3).height < 3.5


@pytest.mark.parametrize("order", [1, 3])
def test_interpolation_leaves_no_lattice(order):
    finer = zoom(weather(0)[:22, :22], SIDE / 22, order=order)
    found = lattice_in(finer, 1e-4)
    assert found is None or found.contrast < 0.1


def test_a_steady_jet_is_not_a_frozen_run_but_a_storm_that_stands_in_it_is():
    jet = SampledForecast(Atmosphere((Jet(),)), AREA, levels=(700, 500), leads=(0, 6))
    assert "steady" in reason(audited("evolution", jet), "evolution")
    frozen = SampledForecast(
        Atmosphere((Jet(), Vortex(50, 0, eastward=0))), AREA, levels=(700, 500), leads=(0, 6)
    )
    assert kinds(audited("evolution", frozen), "evolution") == [("discontinuity", "fail")]


def test_weak_winds_do_not_pass_for_ripples_in_height():
    report = audited(
        ["nonlinear_balance", "noise"],
        Planted(storm(leads=(0,)), Fault(faults.scaled, ["u", "v"], 0.3)),
    )
    assert kinds(report) == [("imbalance", "fail")]


@pytest.mark.parametrize(
    ("spacings", "km", "is_found"), [(12, 100, True), (12, 400, False), (4, 700, True)]
)
def test_a_train_of_rossby_waves_is_no_pattern(spacings, km, is_found):
    field = weather(0)
    field = field + 20 * field.std() * np.sin(2 * np.pi * np.arange(field.shape[1]) / spacings)
    peak = peaks.highest_peak(flat(field), POINTS, 0, 1e3 * km)
    assert (peak.height > 3.5 and abs(abs(peak.across) - 1 / spacings) < 0.01) == is_found
