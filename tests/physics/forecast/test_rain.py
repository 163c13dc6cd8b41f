"""The window, unit and sign of rain and evaporation."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import grib_files
from tests.support.samples import TIMES, assumed, box, plain


def showers(seed=0, steps=6):
    """In mm for each step, with none before the first and many dry points."""
    rain = np.random.default_rng(seed).normal(size=(steps, 15, 23)).clip(min=0) ** 2 * 3
    rain[0] = 0
    return rain


def labelled(values, name="tp", hours=6, **attrs):
    coordinates = {"time": TIMES[0] + np.arange(len(values)) * np.timedelta64(hours, "h")}
    coordinates |= {"lat": plain().lat, "lon": plain().lon}
    return xr.Dataset({name: (tuple(coordinates), np.float32(values), attrs)}, coordinates)


def amounts(forecast, name="precipitation"):
    later = [moment for moment in forecast.moments if moment.lead_hours]
    return np.reshape([forecast.read(name, moment) for moment in later], (-1, 15, 23))


@settings(max_examples=25)
@given(
    st.integers(0, 99), st.sampled_from([10, 12, 16]), st.booleans(), st.sampled_from(["m", "mm"])
)
def test_rounding_and_a_wrong_label_change_neither_window_nor_unit(read, seed, bits, running, unit):
    rain = showers(seed)
    stored = rain.cumsum(0) if running else rain
    step = stored.max(axis=(1, 2), keepdims=True).clip(min=1) / 2**bits
    stored = np.round(stored / step) * step / (1000 if unit == "m" else 1)
    forecast = read(labelled(stored, units="kg m-2"))
    np.testing.assert_allclose(amounts(forecast), rain[1:], atol=0.1)
    assert assumed(forecast, "look like metres") == (unit == "m")


def test_a_small_area_may_be_dry(read):
    forecast = read(labelled(showers() / 1000, units="mm").isel(lat=slice(5)))
    assert forecast.read("precipitation", forecast.moments[1]).max() < 0.1
    assert assumed(forecast, "the label is believed")


def test_buckets_are_found_from_hourly_values(read):
    rain = showers(steps=13)
    stored = np.concatenate([rain[:7].cumsum(0), rain[7:].cumsum(0)])
    np.testing.assert_allclose(
        amounts(read(labelled(stored, hours=1, units="mm"))), rain[1:], atol=1e-4
    )


def grib(path, values, first, number=8, process=1, centre=7):
    keys = {
        "centre": centre,
        "productDefinitionTemplateNumber": 8,
        **grib_files.numbered(1, number, 1),
    }
    keys |= {"typeOfStatisticalProcessing": process}
    ranges = {f"{first(6 * n)}-{6 * n}": values[n] for n in range(1, len(values))}
    return grib_files.write(
        path, [grib_files.message(box(), v, **keys, stepRange=r) for r, v in ranges.items()]
    )


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("labelled_running", [True, False])
def test_a_grib_window_that_the_values_contradict(read, tmp_path, running, labelled_running):
    rain = showers()
    first = (lambda end: 0) if labelled_running else (lambda end: end - 6)
    forecast = read(grib(tmp_path / "run.grib", rain.cumsum(0) if running else rain, first))
    np.testing.assert_allclose(amounts(forecast), rain[1:], atol=1e-3)
    assert assumed(forecast, "whatever it is labelled") == (running != labelled_running)


def test_one_fall_of_a_running_total_stays_a_fault(read):
    stored = showers().cumsum(0)
    stored[3] = 0
    assert amounts(read(labelled(stored, "precipitation_amount_acc", units="mm")))[2].min() < -1


def test_anemoi_totals_cover_the_time_between_fields(read):
    data = labelled(showers() / 1000, hours=24).stack(values=("lat", "lon")).reset_index("values")
    forecast = read(data.rename(lat="latitude", lon="longitude"))
    assert forecast.accumulation_hours("precipitation", forecast.moments[2]) == 24


HOURLY = 0.05 + showers(1) / 50  # mm of evaporation in an hour
DEPTH = {"units": "m of water equivalent"}
CDS = {"history": "by grib_to_netcdf"}


@pytest.mark.parametrize(
    ("name", "factor", "attrs", "marks"),
    [
        ("e", -1e-3, DEPTH | {"standard_name": "lwe_thickness_of_water_evaporation_amount"}, CDS),
        ("mer", -1 / 3600, {"units": "kg m**-2 s**-1"}, CDS),
        ("evaporation", -1e-3, DEPTH | {"short_name": "e"}, {}),
        ("evaporation", -1 / 3600, {}, {"longitude_wavenumbers": 64}),
        ("evaporation", 6, {"units": "kg m-2"}, {}),
        ("evspsbl", 1 / 3600, {"units": "kg m-2 s-1"}, {}),
    ],
)
def test_evaporation_is_upward_and_at_the_right_rate(read, name, factor, attrs, marks):
    forecast = read(labelled(HOURLY * factor, name, **attrs).assign_attrs(marks))
    hours = forecast.accumulation_hours("evaporation", forecast.moments[1])
    np.testing.assert_allclose(amounts(forecast, "evaporation") / hours, HOURLY[1:], rtol=1e-4)


@pytest.mark.parametrize(
    ("centre", "number", "process", "factor"),
    [(7, 79, 0, 1 / 3600), (7, 79, 1, 6), (98, 79, 0, -1 / 3600), (98, 199, 1, -6e-3)],
)
def test_evaporation_in_grib(read, tmp_path, centre, number, process, factor):
    path = grib(
        tmp_path / "run.grib", HOURLY * factor, lambda end: end - 6, number, process, centre
    )
    np.testing.assert_allclose(amounts(read(path), "evaporation"), 6 * HOURLY[1:], rtol=1e-3)


def test_potential_evaporation_is_not_evaporation(read, tmp_path):
    paths = [grib(tmp_path / f"{n}.grib", showers(), lambda end: end - 6, n) for n in (8, 199)]
    assert list(read(*paths).variables) == ["precipitation"]
