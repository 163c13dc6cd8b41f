"""A value may be absent for a good reason. Only real damage is reported."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr

from tests.support.samples import LEADS, TIMES, assumed, plain, stretched, written
from wxaudit.physics.core.options import Options
from wxaudit.physics.snapshot.health import defects, over_time
from wxaudit.physics.snapshot.snapshot import Dataset, Snapshot


def problems(forecast):
    """What an audit that read every field would call bad data."""
    found, dataset = [], Dataset(forecast, Options())
    for moment in forecast.moments:
        snapshot = Snapshot(dataset, moment)
        for name, levels in forecast.variables.items():
            for level in levels or [None]:
                if forecast.has(name, moment, level):
                    snapshot.field(name, level)
        found += defects(snapshot, "forecast")
    kept = over_time(found, len(forecast.moments))
    return {(d.problem, d.variable) for d in kept} | {
        ("damage", *d.variables) for d in forecast.damage
    }


def with_a_mountain(data):
    ground = xr.full_like(data.msl, 1e5).where((data.lon < 10) | (data.lat < 60), 65e3)
    return data.assign(sp=ground), ground < 100 * data.level


@pytest.mark.parametrize("below", [np.nan, 0, 1e9])
def test_what_lies_below_ground_is_not_judged(read, below):
    data, buried = with_a_mountain(plain())
    assert not problems(read(data.assign({n: data[n].where(~buried, below) for n in "ztuvqw"})))


def test_zeros_below_a_ground_that_the_file_does_not_give(read):
    data, buried = with_a_mountain(plain())
    data = data.assign({n: data[n].where(~buried, 0) for n in "ztuvqw"}).drop_vars("sp")
    forecast = read(data)
    assert not problems(forecast)
    snapshot = Snapshot(Dataset(forecast, Options()), forecast.moments[0])
    hidden = buried.isel(time=0).sel(level=850).values.ravel()
    assert (np.isnan(snapshot.field("geopotential", 850)) == hidden).all()


def test_zeros_above_ground_are_still_impossible(read):
    data, _ = with_a_mountain(plain())
    data.t[1, 3, :4] = 0
    assert problems(read(data)) == {("impossible", "temperature")}


def test_points_beyond_the_model_levels_are_not_holes(read):
    data, _ = with_a_mountain(plain())
    sigma = xr.DataArray(np.linspace(0.99, 0.55, 12), dims="hybrid")
    pressure = (sigma * data.sp).transpose("time", ...).assign_attrs(units="Pa")
    kelvin = (290 * (pressure / 1e5) ** 0.19 + data.lon / 9).assign_attrs(units="K")
    native = xr.Dataset({"t": kelvin, "pres": pressure, "sp": data.sp, "msl": data.msl})
    assert not problems(read(native))
    native.t[1, 4, :5] = np.nan
    assert ("holes", "temperature") in problems(read(native))


@pytest.mark.parametrize("empty", [np.nan, 0])
@pytest.mark.parametrize("steps", [2, 3])
def test_a_diagnostic_may_be_empty_only_at_the_first_step(read, empty, steps):
    data = plain().isel(time=slice(steps))
    data = data.assign(u10=data.u[:, 0].drop_vars("level"), v10=data.v[:, 0].drop_vars("level"))
    first, later = (
        {n: data[n].where(data.time != t, empty) for n in ("u10", "v10", "w")} for t in TIMES[:2]
    )
    forecast = read(data.assign(first))
    assert not problems(forecast)
    assert [forecast.has("u10", moment) for moment in forecast.moments[:2]] == [False, True]
    assert {name for _, name in problems(read(data.assign(later)))} == {"u10", "v10", "omega"}
    assert problems(read(data.assign(u=data.u.where(data.time > TIMES[0], empty))))


PACKED = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 250.0, "_FillValue": None}


@pytest.mark.parametrize(
    ("attrs", "encoding"),
    [
        ({"valid_range": np.float32([150, 350])}, {}),
        ({"valid_max": np.float32(350)}, {}),
        ({"valid_range": np.int16([-10000, 10000])}, PACKED),
        ({"valid_range": np.float32([150, 350])}, PACKED),
    ],
)
def test_a_marker_outside_the_valid_range(read, tmp_path, attrs, encoding):
    data = plain()
    data.t[1, 4, :3] = 555
    data.t.attrs |= attrs
    path = written(data, tmp_path / "run.nc", encoding={"t": dict(encoding)})
    for forecast in (read(path), read(xr.load_dataset(path))):
        assert not problems(forecast)
        assert np.isnan(forecast.read("temperature", forecast.moments[1], 300)).sum() == 3 * 23


def test_a_valid_range_hides_no_blow_up(read):
    data = plain()
    data.t[2, 4, :3] = np.linspace(400, 900, 23)
    data.t.attrs["valid_range"] = [150, 350]
    assert problems(read(data)) == {("impossible", "temperature")}


def test_packed_integers_that_were_never_written(read, tmp_path):
    data = plain()[["t", "u", "msl"]]
    data["tp"] = xr.zeros_like(data.msl).assign_attrs(units="mm")
    dry = PACKED | {"add_offset": 327.67}  # so that no rain is the default fill
    path = written(
        data, tmp_path / "run.nc", format="NETCDF3_64BIT", encoding={"t": PACKED, "tp": dry}
    )
    with netCDF4.Dataset(path, "a") as file:
        file.set_auto_maskandscale(False)
        file["t"][2, 4, 9:] = -32767
    forecast = read(path)
    assert problems(forecast) == {("holes", "temperature")}
    assert np.abs(forecast.read("precipitation", forecast.moments[1])).max() < 1e-3


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_chunk_that_equals_the_fill_value(read, tmp_path, zarr_format):
    data = plain().assign_coords(level=("level", [850, 700, 600, 500, 100], {"units": "hPa"}))
    data = data[["q"]].assign(clwc=data.q.where(data.level == 700, 0) / 100)
    data.q[:, 4] = 0
    fill = {"_FillValue": 0.0} if zarr_format == 2 else {"fill_value": 0.0, "_FillValue": None}
    encoding = {name: {"chunks": (1, 1, 15, 23)} | fill for name in data}
    settings = {"zarr_format": zarr_format, "consolidated": False, "write_empty_chunks": False}
    forecast = read(written(data, tmp_path / "run.zarr", encoding=encoding, **settings))
    assert not problems(forecast)
    assert (forecast.read("specific_humidity", forecast.moments[1], 100) == 0).all()
    assert (forecast.read("cloud_water", forecast.moments[1], 500) == 0).all()
    (tmp_path / "run.zarr/q" / ("1.0.0.0" if zarr_format == 2 else "c/1/0/0/0")).unlink()
    assert problems(read(tmp_path / "run.zarr")) == {("damage", "specific_humidity")}


def test_chunks_outside_a_masked_domain(read, tmp_path):
    data = plain()[["t", "u"]].where(plain().lon < 10)
    encoding = {name: {"chunks": (1, 1, 15, 12)} for name in data}
    forecast = read(
        written(data, tmp_path / "run.zarr", encoding=encoding, write_empty_chunks=False)
    )
    assert assumed(forecast, "read as masked")
    assert not problems(forecast)


def test_an_anemoi_store_that_saves_every_second_step(read, tmp_path):
    sample, store = stretched(), zarr.open_group(tmp_path / "run.zarr", mode="w")
    for name in ("latitude", "longitude"):
        store.create_array(name, data=getattr(sample, name), dimension_names=["values"])
    units = {"units": "seconds since 2024-01-01 00:00:00"}
    time = store.create_array(
        "time", shape=5, chunks=(1,), dtype="i4", dimension_names=["time"], attributes=units
    )
    time[:3] = np.array(LEADS) * 7200
    for name, values in (
        ("t_500", sample["temperature"][:, 3]),
        ("tp", sample["precipitation"] / 1e3),
    ):
        settings = {"dtype": "f4", "fill_value": np.nan, "dimension_names": ["time", "values"]}
        store.create_array(name, shape=(5, values.shape[1]), **settings)[:3] = values
    forecast = read(tmp_path / "run.zarr")
    assert forecast.damage == ()
    assert [moment.lead_hours for moment in forecast.moments] == [0, 12, 24]
    assert forecast.accumulation_hours("precipitation", forecast.moments[2]) == 6
