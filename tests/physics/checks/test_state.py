"""Bounds, lapse rates and the surface wind."""

import numpy as np
import pytest

from tests.support import faults
from tests.support import geometries as g
from tests.support.atmospheres import ArrayForecast
from tests.support.auditing import audited, kinds, row, value
from wxaudit.physics.core.constants import (
    DRY_AIR_GAS_CONSTANT,
    EARTH_RADIUS,
    EARTH_ROTATION,
    GRAVITY,
)
from wxaudit.physics.synthetic.faults import Fault, Planted

BOX = g.regional(1, south=30, north=60, west=0, east=39)
EASTWARD = BOX.flat()[1] / 40
QUARTER = EASTWARD < 0.25
HUMIDITY = {"variable": "specific_humidity"}


@pytest.mark.parametrize(
    ("kelvin", "saturation_pa", "allowed", "too_much"),
    # Tabulated saturation pressures: over water at 20 C, and over ice at -20 and -70 C.
    [(293.15, 2339.0, 1.08, 1.12), (253.15, 103.24, 1.38, 1.42), (203.15, 0.2617, 1.55, 2.2)],
)
def test_supersaturation_is_over_water_or_ice(kelvin, saturation_pa, allowed, too_much):
    vapour = saturation_pa * np.where(QUARTER, too_much, allowed)
    fields = {
        "temperature": kelvin + 1e-3 * EASTWARD,
        "specific_humidity": 0.622 * vapour / (5e4 - 0.378 * vapour),
    }
    report = audited("bounds", ArrayForecast(BOX, fields, levels=[500]))
    assert value(report, **HUMIDITY) == pytest.approx(0.25)
    assert value(report, "supersaturated", **HUMIDITY) == pytest.approx(0.25)
    assert value(report, "greatest_relative_humidity", **HUMIDITY) == pytest.approx(
        too_much,
        rel=0.02,  # MetPy's formula is 1.7% under the tables at -70 C
    )
    assert kinds(report) == [("out_of_bounds", "fail")]


def test_negative_amounts_and_dew_points_count_beyond_rounding():
    fields = {
        "specific_humidity": np.where(QUARTER, -1e-3, -1e-7),
        "precipitation": np.where(QUARTER, -0.5, -0.001),
        "t2m": 280 + EASTWARD,
        "d2m": 280 + EASTWARD + np.where(QUARTER, 2, 0.1),
    }
    report = audited("bounds", ArrayForecast(BOX, fields, levels=[850]))
    for variable in ("specific_humidity", "precipitation", "d2m"):
        assert value(report, variable=variable) == pytest.approx(0.25)
    assert value(report, "least", variable="precipitation") == -0.5
    assert value(report, "greatest_dew_point_excess", variable="d2m") == pytest.approx(2, rel=1e-4)


def test_real_humidity_passes_and_half_as_much_again_fails(opened):
    sound = opened("real/gfs_global_2p5_20111008_f072.grib2")
    assert kinds(audited("bounds", sound)) == []
    humid = Planted(sound, Fault(faults.scaled, ["specific_humidity"], 1.5))
    assert kinds(audited("bounds", humid)) == [("out_of_bounds", "fail")]


def column(lapse, levels=(700.0, 600.0, 500.0)):
    """With a constant lapse rate in K/km."""
    exponent = DRY_AIR_GAS_CONSTANT * np.asarray(lapse) / 1e3 / GRAVITY
    temperature = (275 + EASTWARD) * (np.array(levels)[:, None] / levels[0]) ** exponent
    return ArrayForecast(BOX, {"temperature": temperature}, levels=levels)


def test_lapse_rate_and_unstable_shares():
    lapse = np.select([QUARTER, EASTWARD < 0.5], [12, 9.9], 6.5)
    report = audited("lapse_rate", column(lapse))
    layer = {"level_hpa": 600, "top_hpa": 500}
    assert value(report, **layer) == pytest.approx(lapse.mean(), rel=1e-3)
    assert value(report, "unstable", **layer) == pytest.approx(0.5)
    assert value(report, "overturned", **layer) == pytest.approx(0.25)
    assert kinds(report) == [("out_of_bounds", "fail")]


@pytest.mark.parametrize(("shift", "found"), [(0, []), (0.6, []), (3, [("bias", "fail")])])
def test_the_wasserstein_distance_of_a_shift_is_the_shift(shift, found):
    lapse = 5 + 3 * EASTWARD
    report = audited("lapse_rate", column(lapse - shift), column(lapse))
    assert value(report, "wasserstein") == pytest.approx(shift, abs=0.02)
    assert kinds(report) == found


def surface(geometry, degrees, ratio, **more):
    """A geostrophic westerly of 10 m/s, and a 10 m wind turned towards the pole."""
    latitude = np.radians(geometry.flat()[0])
    fall = 2 * EARTH_ROTATION * EARTH_RADIUS * 10 / (DRY_AIR_GAS_CONSTANT * 260)
    turn, ripple = np.radians(degrees) * np.sign(latitude), 1e-2 * np.cos(999 * latitude)
    fields = {
        "mslp": 1e5 * np.exp(fall * (np.cos(latitude) - 0.7)),
        "t2m": 260 + ripple,
        "u10": 10 * ratio * np.cos(turn) + ripple / 10,
        "v10": 10 * ratio * np.sin(turn) + ripple / 10,
    }
    return ArrayForecast(geometry, fields | more)


@pytest.mark.parametrize("geometry", [BOX, g.lambert(10, (50, 50), latitude=-45), g.regular(3)])
def test_the_surface_wind_turns_towards_low_pressure_in_both_hemispheres(geometry):
    report = audited("surface_wind", surface(geometry, 25, 0.7))
    assert value(report) == pytest.approx(25, abs=0.1)
    assert value(report, "speed_ratio") == pytest.approx(0.7, rel=0.01)
    assert value(report, "gain") == pytest.approx(0.7, rel=0.01)
    assert kinds(report) == []


@pytest.mark.parametrize(
    ("degrees", "ratio", "severity"), [(205, 0.7, "fail"), (-40, 0.7, "warn"), (25, 2.52, "fail")]
)
def test_impossible_surface_winds_are_found(degrees, ratio, severity):
    at_sea = surface(BOX, degrees, ratio, orography=0)
    assert kinds(audited("surface_wind", at_sea)) == [("imbalance", severity)]


@pytest.mark.parametrize(("degrees", "found"), [(-40, []), (205, [("imbalance", "warn")])])
def test_over_unknown_terrain_only_a_reversed_wind_is_found(degrees, found):
    assert kinds(audited("surface_wind", surface(BOX, degrees, 0.7))) == found


def test_one_valley_is_reported_but_not_judged():
    report = audited("surface_wind", surface(g.lambert(2.5, (10, 10)), -60, 0.7))
    assert (row(report).value, kinds(report)) == (pytest.approx(-60, abs=0.5), [])
