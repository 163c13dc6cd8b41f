"""The balances that the analytic atmospheres promise, by differences taken here and by MetPy."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.fft import rfft

from tests.support.atmospheres import DivergentWave, Humidity, Mountain
from tests.support.geometries import fibonacci, gaussian, regional
from wxaudit.physics.core.constants import DRY_AIR_GAS_CONSTANT, EARTH_RADIUS
from wxaudit.physics.synthetic.atmosphere import Atmosphere, Resting, Term, saturation_humidity
from wxaudit.physics.synthetic.features import HotRegion, Jet, Vortex
from wxaudit.physics.synthetic.forecasts import ErrorGrowth, SampledForecast
from wxaudit.physics.synthetic.sphere import Points, coordinates
from wxaudit.physics.synthetic.waves import Disc, Weather

EUROPE = Points.of(regional(2.0, south=30, north=70, west=-20, east=40))
FEATURES = {
    "jet": Jet(mirrored=True),
    "cold core": Vortex(eastward=10, deepening_hpa_per_day=20),
    "warm core": Vortex(core="warm"),
    "heat": HotRegion(),
    "wave": DivergentWave(),
    "weather": Weather(moist=True),
    "local weather": Weather(within=Disc(50, 10, 900)),
}
each_feature = pytest.mark.parametrize("feature", FEATURES.values(), ids=FEATURES)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def at(latitude, longitude):
    return Points(*np.broadcast_arrays(np.atleast_1d(latitude) * 1.0, longitude * 1.0))


def slopes(field, points, step=0.02):
    """Eastward and northward derivatives of a function of points."""
    lat, lon, metres = points.latitude, points.longitude, 2 * np.radians(step) * EARTH_RADIUS
    east = field(Points(lat, lon + step)) - field(Points(lat, lon - step))
    north = field(Points(lat + step, lon)) - field(Points(lat - step, lon))
    return east / metres / np.cos(np.radians(lat)), north / metres


@each_feature
def test_thickness_is_the_integral_of_virtual_temperature(feature):
    state = Atmosphere((feature, Humidity())).state(EUROPE, 6)
    nodes, weights = np.polynomial.legendre.leggauss(12)
    half = np.log(1000 / 250) / 2
    integral = sum(
        weight * state.exact("temperature", p) * (1 + 0.608 * state.exact("specific_humidity", p))
        for p, weight in zip(500 * np.exp(half * nodes), half * weights, strict=True)
    )
    thickness = state.exact("geopotential", 250) - state.exact("geopotential", 1000)
    np.testing.assert_allclose(DRY_AIR_GAS_CONSTANT * integral, thickness, rtol=1e-8)


@each_feature
def test_mass_is_continuous(feature):
    def read(name, points, hpa=700):
        return Atmosphere((feature,)).state(points, 6).exact(name, hpa)

    def cos(points):
        return np.cos(np.radians(points.latitude))

    du_dx, du_dy = slopes(lambda p: read("u", p), EUROPE)
    dv_dy = slopes(lambda p: read("v", p) * cos(p), EUROPE)[1] / cos(EUROPE)
    domega_dp = (read("omega", EUROPE, 701) - read("omega", EUROPE, 699)) / 200
    assert rms(du_dx + dv_dy + domega_dp) < 1e-3 * rms(np.hypot(du_dx, du_dy))


@each_feature
def test_the_air_is_statically_stable(feature):
    others = () if isinstance(feature, Jet) else (Jet(),)
    state = Atmosphere((feature, *others)).state(EUROPE, 24)
    levels = np.geomspace(1000, 10, 40)
    theta = [state.exact("temperature", p) * (1000 / p) ** (2 / 7) for p in levels]
    assert np.diff(theta, axis=0).min() > 0


@pytest.mark.parametrize("jet", [Jet(), Jet(latitude=-35), Jet(mirrored=True)])
def test_the_jet_is_geostrophic(jet):
    points = at(np.r_[-85:-19, 20:86], 0)
    atmosphere = Atmosphere((jet,))
    slope = slopes(lambda p: atmosphere.state(p).exact("geopotential", 250), points)[1]
    u = atmosphere.state(points).exact("u", 250)
    np.testing.assert_allclose(u, -slope / points.coriolis, atol=1e-3)
    assert u.max() == pytest.approx(jet.speed, rel=0.02)


@settings(max_examples=25)
@given(
    latitude=st.floats(-89, 89),
    depth=st.floats(5, 60),
    hpa=st.floats(200, 1000),
    core=st.sampled_from(["cold", "warm"]),
)
def test_the_vortex_is_in_gradient_balance_in_the_azimuthal_mean(latitude, depth, hpa, core):
    atmosphere = Atmosphere((Vortex(latitude, 179.0, depth, core=core),))
    centre, azimuth = at(latitude, 179), np.radians(np.arange(0, 360, 10))[:, None]
    outward = np.cos(azimuth) * centre.east + np.sin(azimuth) * centre.north
    angle, step = 400e3 / EARTH_RADIUS, 1e-5
    inner, ring, outer = (
        Points(*coordinates(np.cos(a) * centre.position + np.sin(a) * outward))
        for a in (angle - step, angle, angle + step)
    )
    inside, outside = (atmosphere.state(p).exact("geopotential", hpa) for p in (inner, outer))
    east, north = ring.tangent(np.cross(centre.position, outward))
    state = atmosphere.state(ring)
    v = np.mean(state.exact("u", hpa) * east + state.exact("v", hpa) * north)
    forces = v**2 / (EARTH_RADIUS * np.tan(angle)) + ring.coriolis.mean() * v
    assert np.mean(outside - inside) / (2 * step * EARTH_RADIUS) == pytest.approx(forces, rel=1e-5)
    assert v * latitude >= 0


def test_the_vortex_moves_and_deepens_as_told():
    vortex = Vortex(-50, 20, depth_hpa=10, deepening_hpa_per_day=24, eastward=10, northward=-5)
    points = Points.of(regional(0.25, south=-60, north=-45, west=15, east=40))
    mslp = Atmosphere((vortex,)).state(points, 24).exact("mslp")
    assert 1013.25 - mslp.min() / 100 == pytest.approx(34, rel=0.03)
    assert points.distance_km(-53.9, 32.1)[mslp.argmin()] < 25


@pytest.mark.parametrize(("core", "sign"), [("warm", 1), ("cold", -1)])
def test_the_core_sets_the_upper_thickness(core, sign):
    state = Atmosphere((Vortex(20, 0, core=core),)).state(at([20, 30], 0))
    centre, outside = state.exact("geopotential", 300) - state.exact("geopotential", 500)
    assert sign * (centre - outside) > 100


def test_rest_is_the_standard_atmosphere():
    state = Atmosphere((Mountain(0, 0, 1500),), Resting(tropopause_hpa=226.32)).state(at(0, 0))
    assert state.exact("geopotential", 500)[0] / 9.80665 == pytest.approx(5574.4, abs=1)
    assert state.exact("temperature", 100)[0] == pytest.approx(216.65, abs=0.02)
    assert state.exact("mslp")[0] == pytest.approx(101325, abs=0.1)
    assert state.exact("surface_pressure")[0] == pytest.approx(84556, abs=2)
    assert state.exact("t2m")[0] == pytest.approx(278.4, abs=0.01)


def test_friction_slows_the_wind_and_turns_it_into_the_low():
    for latitude in (50, -50):
        state = Atmosphere((Vortex(latitude, 0),)).state(at(latitude + 3, 0))
        assert state.exact("v10")[0] < -1
        speed = np.hypot(state.exact("u10"), state.exact("v10"))
        assert speed == pytest.approx(0.7 * np.abs(state.exact("u", 1000)))


def test_humid_weather_is_never_supersaturated():
    state = Atmosphere((Jet(), Humidity(0.95), Weather(moist=True))).state(EUROPE)
    for hpa in (1000, 700, 300):
        saturation = saturation_humidity(state.exact("temperature", hpa), hpa)
        relative = state.exact("specific_humidity", hpa) / saturation
        assert 0.2 < relative.min() < relative.max() <= 1
    assert saturation_humidity(np.array(293.15), 1000) == pytest.approx(0.01467, rel=0.005)


def test_weather_has_the_promised_wind_and_spectrum():
    globe = Points.of(fibonacci(3000))
    state = Atmosphere((Weather(smallest_km=100),)).state(globe)
    assert rms(np.hypot(state.exact("u", 250), state.exact("v", 250))) == pytest.approx(8, rel=0.1)

    count = 4096
    rings = at(np.repeat([-10, -5, 0, 5, 10], count), np.tile(np.arange(count) * 360 / count, 5))
    state = Atmosphere((Weather(smallest_km=25),)).state(rings)
    power = sum(np.abs(rfft(state.exact(c, 250).reshape(5, -1))) ** 2 for c in "uv").sum(axis=0)

    def slope(first, octaves):
        low, high = (power[n : 2 * n].mean() for n in (first, first * 2**octaves))
        return np.log2(high / low) / octaves

    assert slope(10, 2) == pytest.approx(-2.9, abs=0.35)
    assert slope(120, 2) == pytest.approx(-2.0, abs=0.35)
    assert power[1700:].sum() < 1e-9 * power.sum()


def test_wavelengths_only_select_from_the_seeds_waves():
    parts = Atmosphere((Weather(smallest_km=700), Weather(smallest_km=200, largest_km=700)))
    whole = Atmosphere((Weather(smallest_km=200),))
    u = [atmosphere.state(EUROPE).exact("u", 500) for atmosphere in (parts, whole)]
    np.testing.assert_allclose(*u, atol=1e-4)


def test_weather_is_one_vector_at_a_pole_and_drifts_east():
    atmosphere, pole = Atmosphere((Weather(),)), at(90, np.arange(0, 360, 45))
    state = atmosphere.state(pole)
    wind = state.exact("u", 500)[:, None] * pole.east + state.exact("v", 500)[:, None] * pole.north
    assert np.ptp(wind, axis=0).max() < 1e-4 < np.abs(wind).max()
    before, after = atmosphere.state(at(50, 0)), atmosphere.state(at(50, 10), 24)
    assert after.exact("v", 500) == pytest.approx(before.exact("v", 500), abs=1e-3)


def test_members_diverge_and_survive_pickling():
    forecast = SampledForecast(
        Atmosphere(), gaussian(12), leads=(0, 48), members=range(2), errors=ErrorGrowth()
    )
    u = [forecast.read("u", moment, 500) for moment in forecast.moments]
    assert rms(u[2] - u[3]) / rms(u[0] - u[1]) == pytest.approx(2.5, rel=0.2)
    packed = pickle.dumps(forecast)
    assert len(packed) < 5000
    assert np.array_equal(pickle.loads(packed).read("u", forecast.moments[3], 500), u[3])


def test_a_term_that_would_be_ignored_is_refused():
    class Warmer:
        def terms(self, points, hours):
            yield Term("temperature", 1.0)

    with pytest.raises(ValueError, match="follows from geopotential"):
        Atmosphere((Warmer(),)).state(EUROPE)
