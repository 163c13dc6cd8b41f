"""Coordinates that repeat, and dates whose role the file does not state."""

import numpy as np
import pytest
import xarray as xr

from tests.support.model_layouts import anemoi
from tests.support.samples import (
    ALOFT,
    LEADS,
    START,
    TIMES,
    assumed,
    box,
    globe,
    lambert,
    plain,
    scattered,
    stretched,
    written,
)
from wxaudit.physics.core.errors import InputError

HOUR = np.timedelta64(3600 * 10**9, "ns")


def with_coordinates_along(data, dim, position):
    for name in ("lat", "lon"):
        dims = list(data[name].dims)
        dims.insert(position % (len(dims) + 1), dim)
        spread = data[name].variable.set_dims({d: data.sizes[d] for d in dims})
        data = data.assign_coords({name: spread.transpose(*dims).copy()})
    return data


@pytest.mark.parametrize("sample", [scattered, lambert])
@pytest.mark.parametrize("position", [0, 1, -1])
@pytest.mark.parametrize("dim", ["time", "level", "record"])
def test_coordinates_that_repeat_along_another_dimension(read, sample, position, dim):
    data = plain(sample()).drop_vars("msl")
    if dim == "record":
        data = data.swap_dims(time="record")
    sample().check(read(with_coordinates_along(data, dim, position)), ALOFT)


def test_the_axes_of_a_regular_grid_repeated_for_each_time(read):
    data = plain().rename_dims(lat="row", lon="column").drop_indexes(["lat", "lon"])
    box().check(read(with_coordinates_along(data, "time", -1)), ALOFT)


def with_repeats(sample, change=0.0):
    """Ten points once more, changed at the middle time."""
    data = plain(sample)[["t"]]
    again = data.isel(cell=slice(100, 110)).copy(deep=True)
    again.t[1] += change
    return xr.concat([data, again], "cell")


@pytest.mark.parametrize("change", [2.0, np.nan])
def test_a_repeated_point_with_another_value_is_refused_when_it_is_reached(read, change):
    forecast = read(with_repeats(scattered(), change))
    forecast.read("temperature", forecast.moments[0], 500)
    with pytest.raises(InputError, match="10 points repeat the place of another"):
        forecast.read("temperature", forecast.moments[1], 500)


def test_times_listed_along_the_points_are_refused(read):
    table = plain(scattered())[["t"]].stack(row=("time", "cell"), create_index=False)
    table["t"] = table.t + (table.time > TIMES[0]) * 40
    with pytest.raises(InputError, match="other times"):
        read(table)


def test_the_column_at_360_degrees_must_equal_that_at_0(read):
    data = plain(globe())[["t"]]
    again = data.isel(lon=[0]).assign_coords(lon=data.lon[:1] + 360)
    globe().check(read(xr.concat([data, again], "lon")), ["temperature"])
    with pytest.raises(InputError, match="different value of 't'"):
        read(xr.concat([data, again + 5], "lon"))


def test_a_column_of_nan_at_360_degrees_is_dropped_but_one_at_0_is_refused(read):
    data = plain(globe())[["t"]]
    again = data.isel(lon=[0]).assign_coords(lon=data.lon[:1] + 360)
    globe().check(read(xr.concat([data, again * np.nan], "lon")), ["temperature"])
    with pytest.raises(InputError, match="different value of 't'"):
        read(xr.concat([data.where(data.lon != data.lon[0]), again], "lon"))


def test_winds_may_differ_at_a_repeated_pole(read):
    data = plain(scattered())[["t", "u"]]
    pole = data.isel(cell=[0, 0]).assign_coords(lat=("cell", [90, 90]), lon=("cell", [0, 180]))
    pole["u"] = pole.u * 0 + xr.DataArray([30, -30], dims="cell")
    assert read(xr.concat([data, pole], "cell")).geometry.size == 402


def step_files(date_is, lead_name, runs=(0,), steps=(1, 2)):
    for run in runs:
        for step in steps:
            date = TIMES[step if date_is == "valid" else 0] + run * HOUR
            data = plain()[["t"]].isel(time=[step]).assign_coords(time=[date])
            yield data.assign({lead_name: ((), LEADS[step], {"units": "hours"})})


@pytest.mark.parametrize("runs", [(0,), (0, 6, 12)])
@pytest.mark.parametrize("lead_name", ["forecast_hour", "lead_time"])
@pytest.mark.parametrize("date_is", ["valid", "start"])
def test_the_files_of_a_run_show_what_the_date_is(read, date_is, lead_name, runs):
    forecast = read(*step_files(date_is, lead_name, runs))
    expected = [(run, lead) for run in runs for lead in (6, 12)]
    assert [(m.start.hour, m.lead_hours) for m in forecast.moments] == expected
    assert assumed(forecast, f"is read as the {date_is}")


@pytest.mark.parametrize(
    ("date_is", "lead_name", "names"),
    [
        ("valid", "forecast_hour", {}),
        ("start", "prediction_timedelta", {}),
        ("start", "forecast_hour", {"start": "time"}),
        ("valid", "lead_time", {"time": "time"}),
    ],
)
def test_one_file_goes_by_its_names_unless_told(read, date_is, lead_name, names):
    forecast = read(*step_files(date_is, lead_name, steps=[2]), names=names)
    assert [moment[:2] for moment in forecast.moments] == [(START, 12)]
    assert names or assumed(forecast, "overrules")


def test_the_date_beside_a_lead_time_dimension_is_the_start(read):
    """Read as valid times, these two runs would make one."""
    files = [
        plain()[["t"]].isel(time=[run]).expand_dims(lead_time=[(run + 1) * 6 * HOUR])
        for run in (0, 1)
    ]
    assert [(m.start.hour, m.lead_hours) for m in read(*files).moments] == [(0, 6), (6, 12)]


def test_bare_leads_that_differ_between_files_of_one_date_are_hours(read):
    files = [data.assign(step=data.step.item()) for data in step_files("start", "step")]
    box().check(read(*files), ["temperature"], leads=[6, 12])


def test_anemoi_rain_covers_the_time_between_fields(read, tmp_path):
    data = anemoi(stretched())
    data["time"] = data.time.copy(data=data.time.values * 4)
    forecast = read(written(data, tmp_path / "daily.nc"))
    assert forecast.accumulation_hours("precipitation", forecast.moments[2]) == 24
    assert assumed(forecast, "set the option accumulation")
    told = read(tmp_path / "daily.nc", accumulation=6)
    assert told.accumulation_hours("precipitation", told.moments[2]) == 6


@pytest.mark.parametrize("step", [3, 24])
def test_an_anemoi_store_whose_origin_gives_the_model_step(read, tmp_path, step):
    data = anemoi(stretched()).isel(time=[1, 2])
    origin = np.datetime64(START) - np.timedelta64(step, "h")
    units = {"units": f"seconds since {origin.astype('M8[s]')}"}
    data["time"] = ("time", (np.array([24, 48]) + step) * 3600, units)
    forecast = read(written(data, tmp_path / "run.zarr"))
    assert forecast.moments[0][:2] == (START, 24)
    assert forecast.accumulation_hours("precipitation", forecast.moments[1]) == step
