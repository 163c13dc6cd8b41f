"""Imitations of the files that machine-learning models and their archives write."""

import numpy as np
import pytest
import xarray as xr
import zarr

from tests.support import grib_files
from tests.support.model_layouts import anemoi, anemoi_fields, rain_in_metres
from tests.support.samples import (
    ALOFT,
    EPOCH_UNITS,
    LAMBERT,
    LEADS,
    LEVELS,
    SECONDS,
    SHORT,
    START,
    SURFACE,
    TIMES,
    Sample,
    X,
    Y,
    assumed,
    box,
    globe,
    lambert,
    stretched,
    written,
)
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.synthetic import geometries

EVERYTHING = [*ALOFT, *SURFACE, "precipitation"]
LONG = {name: name for name in ALOFT} | {
    "u": "u_component_of_wind",
    "v": "v_component_of_wind",
    "omega": "vertical_velocity",
    "mslp": "mean_sea_level_pressure",
    "t2m": "2m_temperature",
    "u10": "10m_u_component_of_wind",
    "v10": "10m_v_component_of_wind",
    "precipitation": "total_precipitation_6hr",
}
HOURS = np.array(LEADS, "timedelta64[h]").astype("timedelta64[ns]")


def bris(sample, space, turned=False, projection=LAMBERT):
    fields = {name: sample[name] for name in EVERYTHING}
    if turned:
        others = [level != 600 for level in LEVELS]
        for name, values in zip(("u", "v"), sample.along_grid(), strict=True):
            fields[name][:, others] = values[:, others]
        fields["u10"], fields["v10"] = sample.along_grid("u10", "v10")
    fields["precipitation"][0] = np.nan
    layout = {
        "geopotential_pl": ("geopotential", "pressure", "m^2/s^2"),
        "air_temperature_pl": ("temperature", "pressure", "K"),
        "x_wind_pl": ("u", "pressure", "m/s"),
        "y_wind_pl": ("v", "pressure", "m/s"),
        "specific_humidity_pl": ("specific_humidity", "pressure", "kg/kg"),
        "vertical_velocity_pl": ("omega", "pressure", "m/s"),
        "air_pressure_at_sea_level": ("mslp", "height_above_msl", "Pa"),
        "air_temperature_2m": ("t2m", "height", "K"),
        "air_temperature_0m": ("u10", "height1", "K"),
        "x_wind_10m": ("u10", "height2", "m/s"),
        "y_wind_10m": ("v10", "height2", "m/s"),
        "precipitation_amount": ("precipitation", "height1", "kg/m^2"),
    }
    dataset = xr.Dataset(attrs={"Convensions": "CF-1.6"})
    for name, (source, level, units) in layout.items():
        values = fields[source][:, ::-1] if level == "pressure" else fields[source][:, None]
        standard = name if name.endswith(("level", "amount")) else name.rpartition("_")[0]
        attrs = {"units": units, "standard_name": standard, "grid_mapping": "projection"}
        dataset[name] = (("time", level, *space), values, attrs)
    if projection is not None:
        dataset["projection"] = ((), 0, projection)
    is_regular = sample.geometry.form == "regular"
    return dataset.assign_coords(
        time=("time", SECONDS, {"units": EPOCH_UNITS, "standard_name": "time"}),
        forecast_reference_time=((), SECONDS[0], {"units": EPOCH_UNITS}),
        pressure=("pressure", np.float32(LEVELS[::-1]), {"units": "hPa", "positive": "up"}),
        height_above_msl=[0.0],
        **{
            f"height{n}": (f"height{n}", [m], {"units": "m"}) for n, m in (("", 2), (1, 0), (2, 10))
        },
        latitude=("latitude" if is_regular else space, sample.latitude),
        longitude=("longitude" if is_regular else space, sample.longitude),
    )


@pytest.mark.parametrize("turned", [False, True])
def test_bris_gridded_in_either_wind_frame(read, tmp_path, turned):
    dataset = bris(lambert(), ("y", "x"), turned).assign_coords(x=X, y=Y)
    forecast = read(written(dataset, tmp_path / "bris.nc"))
    lambert().check(forecast, EVERYTHING)
    assert assumed(forecast, "read as relative to the grid" if turned else "read as east and north")
    assert not forecast.has("precipitation", forecast.moments[0])


def test_bris_masked(read, tmp_path):
    dataset = bris(lambert(), ("y", "x"), turned=True)
    inside = xr.DataArray(np.hypot(*np.meshgrid(X, Y)) < 900e3, dims=("y", "x"))
    masked = dataset.drop_vars("projection").where(inside).assign(projection=dataset.projection)
    forecast = read(written(masked, tmp_path / "bris.nc"))
    truth = np.where(inside, lambert()["u"][1, 3], np.nan).ravel()
    np.testing.assert_allclose(forecast.read("u", forecast.moments[1], 500), truth, atol=1e-3)


def test_bris_ungridded_with_turned_winds_and_no_projection(read, tmp_path):
    gridded = bris(lambert(), ("y", "x"), turned=True, projection=None)
    dataset = gridded.stack(location=("y", "x"), create_index=False)
    forecast = read(written(dataset, tmp_path / "bris.nc"))
    assert forecast.geometry.form == "points"
    lambert().check(forecast, EVERYTHING, tolerance=1e-3)


def test_bris_interpolated_with_turned_winds(read, tmp_path):
    sample = Sample(geometries.regional(1, south=52, north=72, west=-5, east=35))
    flat = Sample(Geometry("points", *sample.geometry.flat()))
    sample.along_grid = lambda *names: [
        part.reshape(*part.shape[:-1], *sample.geometry.shape) for part in flat.along_grid(*names)
    ]
    mapping = {"grid_mapping_name": "latitude_longitude", "earth_radius": "6371000.0"}
    dataset = bris(sample, ("latitude", "longitude"), turned=True, projection=mapping)
    forecast = read(written(dataset, tmp_path / "bris.nc"))
    sample.check(forecast, EVERYTHING)
    assert forecast.geometry.radius == 6371000


def test_bris_regional_and_global_files_join(read, tmp_path):
    outside = [values[lambert().geometry.size :] for values in stretched().geometry.flat()]
    world = bris(Sample(Geometry("points", *outside)), ("location",), projection=None)
    region = bris(lambert(), ("y", "x"), turned=True)
    forecast = read(written(world, tmp_path / "a.nc"), written(region, tmp_path / "b.nc"))
    stretched().check(forecast, EVERYTHING)


def test_bris_member_that_was_never_written(read, tmp_path):
    one = bris(lambert(), ("y", "x")).drop_vars("projection")
    with xr.set_options(keep_attrs=True):
        dataset = xr.concat([one, one * 0, one], "ensemble_member")
    dataset = dataset.transpose("time", ..., "ensemble_member", "y", "x")
    forecast = read(written(dataset, tmp_path / "ensemble.nc"))
    assert {moment.member for moment in forecast.moments} == {0, 1, 2}
    assert [d.message.partition(" in ")[0] for d in forecast.damage] == [
        "ensemble.nc: member 1 is all zeros"
    ]


def test_bris_grib_flags_winds_that_it_never_turned(read, tmp_path):
    sample = lambert()
    messages = grib_files.upper_air(sample, ["geopotential", "u", "v"])
    for step, lead in enumerate(LEADS):
        for name, keys in {"mslp": (3, 0, 102), "precipitation": (1, 49, 103)}.items():
            values = rain_in_metres(sample, name)[step]
            keys = {"productDefinitionTemplateNumber": 11, **grib_files.numbered(*keys)}
            keys |= {"perturbationNumber": 1, "forecastTime": lead}
            messages.append(grib_files.message(sample, values, **keys))
    forecast = read(grib_files.write(tmp_path / "bris.grib2", messages))
    sample.check(forecast, ["geopotential", "u", "v", "mslp", "precipitation"])


@pytest.mark.parametrize("suffix", ["nc", "zarr"])
def test_anemoi_without_its_first_step(read, tmp_path, suffix):
    dataset = anemoi(stretched()).isel(time=[1, 2])
    if suffix == "zarr":
        units = {"units": "seconds since 2023-12-31 18:00:00"}
        dataset["time"] = ("time", dataset.time.values + 21600, units)
    forecast = read(written(dataset, tmp_path / f"run.{suffix}"))
    stretched().check(forecast, EVERYTHING, leads=[6, 12])
    assert forecast.moments[0][:2] == (START, 6)
    np.testing.assert_allclose(forecast.read("orography", forecast.moments[1]), 100, rtol=1e-6)


def test_anemoi_zarr_with_an_unwritten_tail(read, tmp_path):
    path = written(anemoi(stretched())[["t_500", "latitude", "longitude"]], tmp_path / "run.zarr")
    for name in ("time", "t_500"):
        array = zarr.open_array(path / name, mode="r+")
        array.resize((5, *array.shape[1:]))
    forecast = read(path)
    assert [moment.lead_hours for moment in forecast.moments] == LEADS
    assert forecast.damage[0].message.startswith("run.zarr: some times were never written")


def test_anemoi_npz(read, tmp_path):
    sample = stretched()
    for step, time in enumerate(TIMES.astype("datetime64[s]").tolist()):
        fields = {f"field_{name}": field[step] for name, field in anemoi_fields(sample).items()}
        if step == 0:
            del fields["field_tp"]
        np.savez_compressed(
            tmp_path / f"{time:%Y%m%d%H%M%S}.npz",
            date=np.array(str(time)),
            latitudes=sample.latitude,
            longitudes=sample.longitude,
            **fields,
        )
    sample.check(read(tmp_path / "*.npz"), EVERYTHING)


def test_anemoi_training_store(read, tmp_path):
    sample, path = stretched(), tmp_path / "training.zarr"
    fields = anemoi_fields(sample)
    store = zarr.open_group(path, mode="w", zarr_format=2)
    store.attrs.update(variables=list(fields), missing_dates=["2024-01-01T00:00:00"])
    data = np.stack(list(fields.values()), axis=1)[:, :, None]
    data[0] = np.nan
    store.create_array("data", data=data, chunks=(1, *data.shape[1:]), fill_value=np.nan)
    store.create_array("dates", data=TIMES.astype("datetime64[s]"))
    store.create_array("latitudes", data=sample.latitude)
    store.create_array("longitudes", data=sample.longitude)
    store.create_array("mean", data=np.zeros(len(fields)))
    sample.check(read(path), EVERYTHING, leads=[6, 12])


def long_names(sample, outer, space):
    return {
        LONG[name]: (
            (*outer, *["level"] * (name in ALOFT), *space),
            rain_in_metres(sample, name)[None],
        )
        for name in EVERYTHING
    }


def test_weatherbench_with_several_starts(read, tmp_path):
    sample = globe()
    one = xr.Dataset(
        long_names(sample, ("time", "prediction_timedelta"), ("latitude", "longitude")),
        {"time": TIMES[:1], "prediction_timedelta": HOURS, "level": np.int32(LEVELS)},
    ).assign_coords(latitude=sample.latitude, longitude=sample.longitude)
    one["total_precipitation_24hr"] = one.total_precipitation_6hr * 4
    both = xr.concat([one, (one * 0.9).assign_coords(time=TIMES[2:])], "time")
    path = written(both.transpose(..., "longitude", "latitude"), tmp_path / "store.zarr")
    assert [moment.start.hour for moment in read(path).moments] == [0, 0, 0, 12, 12, 12]
    sample.check(read(path, starts=["2024-01-01T01:00+01:00"]), EVERYTHING)
    with pytest.raises(InputError, match="asks for 2020-01-01"):
        read(path, starts=["2020-01-01"])


@pytest.mark.parametrize("dated", [True, False])
def test_graphcast_whose_time_is_the_lead(read, tmp_path, dated):
    sample = globe()
    coordinates = {"time": HOURS, "level": LEVELS, "lat": sample.latitude, "lon": sample.longitude}
    dataset = xr.Dataset(long_names(sample, ("batch", "time"), ("lat", "lon")), coordinates)
    if dated:
        dataset = dataset.assign_coords(datetime=(("batch", "time"), TIMES[None]))
    path = written(dataset.isel(time=[1, 2]).expand_dims(sample=2), tmp_path / "graphcast.nc")
    forecast = read(path) if dated else read(path, start=START)
    sample.check(forecast, EVERYTHING, leads=[6, 12])
    assert forecast.moments[1] == (START, 6, 1)


def test_earth2studio(read, tmp_path):
    sample, path = globe(), tmp_path / "output.zarr"
    store = zarr.open_group(path, mode="w", zarr_format=3)
    axes = {"time": TIMES[:1], "lead_time": HOURS.astype("timedelta64[h]")}
    axes |= {"lat": sample.latitude, "lon": sample.longitude}
    for name, values in axes.items():
        store.create_array(name, data=values, dimension_names=[name])
    names = {"2t": "t2m", "10u": "u10m", "10v": "v10m", "tp": "tp06", "100u": "u100m"}
    for name, values in anemoi_fields(sample).items():
        name = names.get(name, name.replace("_", ""))
        chunks = (1, 1, *values.shape[1:])
        store.create_array(name, data=values[None], chunks=chunks, dimension_names=list(axes))
    sample.check(read(path), EVERYTHING)


def test_aurora_with_a_file_for_each_step(read, tmp_path):
    sample, space = globe(), ("latitude", "longitude")
    surface = {"msl": "mslp", "2t": "t2m", "10u": "u10", "10v": "v10"}
    for step in range(3):
        variables = {
            f"atmos_{short}": (("batch", "history", "level", *space), sample[name][None, [step]])
            for short, name in SHORT.items()
        }
        variables |= {
            f"surf_{short}": (("batch", "history", *space), sample[name][None, [step]])
            for short, name in surface.items()
        }
        variables["static_z"] = (space, np.zeros(sample.geometry.shape))
        axes = {"latitude": sample.latitude, "longitude": sample.longitude, "level": LEVELS}
        dataset = xr.Dataset(variables, axes | {"time": TIMES[[step]], "rollout_step": step})
        written(dataset, tmp_path / f"step{step}.nc")
    forecast = read(tmp_path)
    sample.check(forecast, ALOFT + SURFACE)
    assert "orography" in forecast.variables


def test_noaa_aiwp(read, tmp_path):
    sample, space = box(), ("latitude", "longitude")
    names = SHORT | {
        "msl": "mslp",
        "t2": "t2m",
        "u10": "u10",
        "v10": "v10",
        "apcp": "precipitation",
    }
    variables = {
        short: (("time", *["level"] * (name in ALOFT), *space), rain_in_metres(sample, name))
        for short, name in names.items()
    }
    axes = {"time": ("time", SECONDS, {"units": "seconds since 1970-1-1"}), "level": LEVELS}
    dataset = xr.Dataset(
        variables, axes | {"latitude": sample.latitude, "longitude": sample.longitude}
    )
    sample.check(read(written(dataset, tmp_path / "GRAP_v100.nc")), EVERYTHING)
