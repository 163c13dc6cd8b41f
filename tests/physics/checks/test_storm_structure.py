from math import cos, radians

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import faults
from tests.support.atmospheres import ArrayForecast
from tests.support.auditing import audited, kinds, value
from tests.support.geometries import regional
from wxaudit.physics.core.constants import DRY_AIR_GAS_CONSTANT, EARTH_ROTATION
from wxaudit.physics.synthetic.faults import Fault, Planted
from wxaudit.physics.synthetic.forecasts import moments_of
from wxaudit.physics.synthetic.sphere import Points

SEA = regional(0.25, south=12, north=28, west=-60, east=-42)
DENSITY = 1010e2 / (DRY_AIR_GAS_CONSTANT * 300)
NAME = "storm_structure"


def holland(km, lat, hpa, radius_km, shape=1.5):
    """The pressure in Pa and the gradient wind of Holland (1980)."""
    x, turning = (radius_km / km) ** shape, EARTH_ROTATION * abs(np.sin(radians(lat))) * km * 1e3
    wind = np.sqrt(100 * hpa * shape * x * np.exp(-x) / DENSITY + turning**2) - turning
    return 100 * (1010 - hpa + hpa * np.exp(-x)), wind


def hurricane(lat=20.0, lon=-51.0, hpa=(40,), radius_km=100, share=0.8, steering=0, area=SEA):
    north, east = area.flat()
    km = np.maximum(Points.of(area).distance_km(lat, lon), 1)
    bearing = np.arctan2(north - lat, (east - lon) * cos(radians(lat)))
    pressure, wind = np.swapaxes([holland(km, lat, deficit, radius_km) for deficit in hpa], 0, 1)
    wind *= share * np.sign(lat)
    fields = {"mslp": pressure, "u10": steering - wind * np.sin(bearing)}
    fields |= {"v10": wind * np.cos(bearing), "t2m": 300 + 0.01 * north}
    fields |= {"land_fraction": np.zeros(area.size)}
    return ArrayForecast(area, fields, moments=moments_of(range(0, 6 * len(hpa), 6)))


def examined(forecast, reference=None):
    return audited(NAME, forecast, reference, regimes=["cyclone"])


def test_a_holland_vortex_gives_back_its_own_numbers():
    report = examined(hurricane(hpa=(30, 40)))
    km = np.arange(1.0, 500)
    wind = 0.8 * holland(km, 20, 40, 100)[1]
    point = report.events[0].track[1]
    assert point.peak_wind_ms == pytest.approx(wind.max(), rel=0.02)
    assert point.max_wind_radius_km == pytest.approx(km[wind.argmax()], abs=20)
    inner, *_, outer = km[wind >= 17.2]
    assert point.gale_radius_km == pytest.approx(np.sqrt(outer**2 - inner**2), rel=0.05)
    assert value(report, regime="cyclone") == pytest.approx(0.8, abs=0.03)
    assert value(report, "deepening", regime="cyclone") == pytest.approx(10, abs=0.01)
    assert max(report.events[0].profile.wind_ms) == pytest.approx(wind.max(), rel=0.05)
    assert report.verdict == "pass"


@settings(max_examples=6)
@given(st.floats(18, 22), st.floats(-53, -49), st.floats(-8, 8))
def test_place_and_motion_are_no_fault(lat, lon, steering):
    report = examined(hurricane(lat, lon, steering=steering / 4), hurricane())
    assert report.verdict == "pass"
    moving = examined(hurricane(lat, lon, steering=steering))
    assert value(moving, regime="cyclone") == pytest.approx(0.8, abs=0.04)


def test_the_south_turns_the_other_way():
    area = regional(0.25, south=-28, north=-12, west=-60, east=-42)
    report = examined(hurricane(-20, area=area))
    assert value(report, regime="cyclone") == pytest.approx(0.8, abs=0.03)


def test_a_reference_tells_whether_the_wind_or_the_pressure_is_wrong():
    (weak,) = examined(hurricane(share=0.55), hurricane()).findings
    assert (weak.severity, weak.variables, weak.regimes) == ("fail", ["u10", "v10"], ["cyclone"])
    assert "too weak" in weak.message
    sound = hurricane()
    fields = {name: sound.read(name, sound.moments[0]) for name in sound.variables}
    fields["mslp"] = hurricane(hpa=(20,)).read("mslp", sound.moments[0])
    (filled,) = examined(ArrayForecast(SEA, fields), sound).findings
    assert filled.variables == ["mslp"]


@pytest.mark.parametrize(("hpa", "verdict"), [(40, "pass"), (90, "warn")])
def test_the_low_must_be_as_deep_as_the_heights_say(hpa, verdict):
    pressure, above = (hurricane(hpa=(each,)).read("mslp", moments_of()[0]) for each in (40, hpa))
    fields = {"mslp": pressure, "geopotential": (above - 1e5) / DENSITY}
    assert examined(ArrayForecast(SEA, fields, levels=[1000])).verdict == verdict


def test_a_weaker_storm_in_balance_is_only_a_warning():
    assert kinds(examined(hurricane(hpa=(22,)), hurricane())) == [("bias", "warn")]


@pytest.mark.parametrize(("factor", "verdict"), [(0.25, "warn"), (2.2, "warn"), (-1, "fail")])
def test_a_wind_that_no_pressure_field_holds_is_found_alone(factor, verdict):
    spoilt = Planted(hurricane(), Fault(faults.scaled, ["u10", "v10"], factor))
    assert examined(spoilt).verdict == verdict


def test_no_storm_falls_80_hpa_in_six_hours():
    (finding,) = examined(hurricane(hpa=(15, 95))).findings
    assert "faster than in any storm on record" in finding.message


@pytest.mark.parametrize(("lon", "found"), [(-41.6, True), (-36, False)])
def test_a_storm_just_beyond_the_rim_is_found_and_a_far_one_is_not(lon, found):
    assert bool(examined(hurricane(lon=lon)).events) == found


def test_a_slope_into_a_corner_is_no_storm():
    north, east = SEA.flat()
    assert not examined(ArrayForecast(SEA, {"mslp": 1e5 + 300 * (north + east)})).events


def test_a_shallow_low_that_is_seen_once_is_fleeting():
    assert examined(hurricane(hpa=(0.5, 6, 0.5, 0.5))).events[0].fleeting
    assert not examined(hurricane(hpa=(6, 6, 6, 0.5))).events[0].fleeting
