"""One forecast, rewritten in random combinations of forms, gives the same fields and residuals."""

import random
import shutil
from functools import cache

import numpy as np
import pytest
import xarray as xr

import wxaudit
from tests.support.samples import ALOFT, TIMES, box, globe, plain, written
from wxaudit.physics.core.constants import GRAVITY
from wxaudit.physics.equations.saturation import over_water
from wxaudit.physics.formats.checksums import checksums

NAMES = {
    "z": ["z", "Z", "geopotential", "field_a"],
    "t": ["t", "TMP", "air_temperature", "field_b"],
    "u": ["u", "UGRD", "u_component_of_wind", "field_c"],
    "v": ["v", "va", "y_wind", "field_d"],
}
LONG_NAMES = {"z": "Geopotential", "t": "Air temperature", "u": "Zonal wind", "v": "V velocity"}


def scaled(variable, factor, units, offset=0.0):
    return (variable.astype(float) * factor + offset).assign_attrs(units=units)


def other_quantities(data, choose):
    pressure, kelvin, humidity = data.level * 100, data.t.astype(float), data.q.astype(float)
    if choose([0, 1]):
        density = pressure / (287.05 * kelvin * (1 + 0.608 * humidity))
        data["w"] = scaled(data.w, -1 / (density * GRAVITY), "m/s")
    match choose(["kg/kg", "g/kg", "%", "1", "mixing"]):
        case "g/kg":
            data["q"] = scaled(data.q, 1000, "g kg**-1")
        case "%" | "1" as units:
            vapour = humidity * pressure / (0.622 + 0.378 * humidity)
            saturation = over_water(np.asarray(kelvin))
            relative = scaled(vapour / saturation, 100 if units == "%" else 1, units)
            data = data.drop_vars("q").assign(rh=relative)
        case "mixing":
            data = data.drop_vars("q").assign(mixing_ratio=scaled(data.q, 1 / (1 - humidity), "1"))
    match choose(["K", "degC", "theta"]):
        case "degC":
            data["t"] = scaled(data.t, 1, "degrees_Celsius", -273.15)
        case "theta":
            data = data.drop_vars("t").assign(
                theta=scaled(data.t, (1e5 / pressure) ** (2 / 7), "K")
            )
    if choose([0, 1]):
        data["z"] = scaled(data.z, 1 / GRAVITY, "gpm")
    if choose([0, 1]):
        data = data.assign({name: scaled(data[name], 3600 / 1852, "knots") for name in "uv"})
    if choose([0, 1]):
        data["msl"] = scaled(data.msl, 0.01, choose(["hPa", "mb", ""]))
    return data


def other_names(data, choose):
    for short in (name for name in NAMES if name in data):
        data[short].attrs["long_name"] = LONG_NAMES[short]
        data = data.rename({short: choose(NAMES[short])})
    return data


def other_axes(data, choose, rng):
    if choose([0, 1]):
        data = data.assign_coords(
            level=("level", data.level.values * 100, {"units": choose(["Pa", ""])})
        )
    if choose([0, 1]):
        data = data.assign_coords(lon=data.lon.copy(data=data.lon.values % 360)).sortby("lon")
    for dim in ("time", "level", "lat", "lon"):
        size = data.sizes[dim]
        data = data.isel(
            {dim: choose([slice(None), slice(None, None, -1), rng.sample(range(size), size)])}
        )
    match choose(["lines", "lines", "plane", "points"]):
        case "plane":
            latitude, longitude = (part.values for part in xr.broadcast(data.lat, data.lon))
            data = data.drop_vars(["lat", "lon"]).rename(lat="row", lon="column")
            data = data.assign_coords(
                lat=(("row", "column"), latitude), lon=(("row", "column"), longitude)
            )
        case "points":
            data = data.stack(cell=("lat", "lon"), create_index=False)
            data = data.isel(cell=rng.sample(range(data.sizes["cell"]), data.sizes["cell"]))
    if choose([0, 1]):
        data = data.rename(time="step").assign_coords(step=data.time.values - TIMES[0])
        data = data.expand_dims(time=TIMES[:1])
    if choose([0, 1]):
        data = data.expand_dims(number=[0])
    if choose([0, 0, 1]):
        data = xr.concat([data * np.nan, data], "expver", combine_attrs="drop_conflicts")
    return data.transpose(*rng.sample(list(data.dims), len(data.dims)))


def stored(data, choose, rng, folder):
    step = "step" if "step" in data.dims else "time"
    parts = choose(
        [
            [data],
            [data[[name]] for name in data.data_vars],
            [data.isel({step: [number]}) for number in range(3)],
            [data.isel(level=[0, 1, 2]), data.isel(level=[2, 3, 4])],
        ]
    )
    rng.shuffle(parts)
    kind = choose(["memory", "NETCDF3_64BIT", "NETCDF4", "deflated", 2, 3])
    if kind == "memory":
        return parts
    (folder / "run").mkdir(parents=True)
    paths = []
    for number, part in enumerate(parts):
        encoding = {}
        for name, variable in part.data_vars.items():
            encoding[name] = choose([{}, {"_FillValue": -9999.0}, {"dtype": "f4"}]).copy()
            if choose([0, 0, 1]):
                low, high = float(variable.min()), float(variable.max())
                encoding[name] = {"dtype": "i4", "_FillValue": -(2**31) + 1, "add_offset": low}
                encoding[name]["scale_factor"] = (high - low) / 2**23
            chunks = tuple(rng.randint(-(-size // 2), size) for size in variable.shape)
            if kind == "deflated":
                encoding[name] |= {
                    "zlib": True,
                    "shuffle": choose([True, False]),
                    "chunksizes": chunks,
                }
            elif kind in (2, 3) and "expver" not in part.dims:
                encoding[name]["chunks"] = chunks
        if kind in (2, 3):
            path, settings = (
                folder / f"run/{number}.zarr",
                {"zarr_format": kind, "consolidated": False},
            )
        else:
            path = folder / f"run/{number}{choose(['.nc', '.grib', ''])}"
            settings = {"format": kind.replace("deflated", "NETCDF4")}
        paths.append(written(part, path, encoding=encoding, **settings))
    packing = choose(["files", "folder", "glob", "zip", "tar", "gztar"])
    if packing in ("zip", "tar", "gztar"):
        return [shutil.make_archive(folder / "archive", packing, folder, "run")]
    return {"files": paths, "folder": [folder / "run"], "glob": [folder / "run/*"]}[packing]


def residuals(sources):
    options = {"checks": ["hydrostatic", "geostrophic", "thermal_wind", "continuity"]}
    report = wxaudit.audit(sources, options=options | {"regimes": ["all"]}, scheduler="synchronous")
    return {
        (row.check, row.level_hpa): row.value
        for row in report.results
        if (row.metric, row.band, row.lead_hours, row.regime) == ("main", "all", None, "all")
    }


@cache
def expected():
    return residuals([plain()])


@pytest.mark.parametrize("seed", range(16))
def test_every_form_gives_the_same_answer(read, tmp_path, seed):
    rng = random.Random(seed)
    with xr.set_options(keep_attrs=True):
        data = other_names(other_quantities(plain(), rng.choice), rng.choice)
        sources = stored(other_axes(data, rng.choice, rng), rng.choice, rng, tmp_path)
    forecast = read(*sources)
    assert (forecast.geometry.form, forecast.geometry.shape) == ("regular", box().geometry.shape)
    box().check(forecast, [*ALOFT, "mslp"], tolerance=5e-4)
    assert len(expected()) > 15
    assert residuals(sources) == pytest.approx(expected(), rel=5e-3)


def test_stacked_and_chunked_datasets(read):
    stacked = plain().stack(cell=("lon", "lat"))
    box().check(read(stacked), ALOFT)
    assert list(checksums([stacked])) == ["dataset 1"]
    box().check(read(plain()[["t"]].chunk(time=1)), ["temperature"])


def test_a_repeated_cyclic_column_is_dropped(read):
    data = plain(globe())
    closed = xr.concat([data, data.isel(lon=[0]).assign_coords(lon=[360.0])], "lon")
    globe().check(read(closed), ALOFT)


def test_files_of_one_grid_may_order_it_differently(read):
    data = plain(globe())
    turned = data[["u", "v"]].isel(lat=slice(None, None, -1))
    turned = turned.assign_coords(lon=(turned.lon + 180) % 360 - 180).sortby("lon")
    globe().check(read(data.drop_vars(["u", "v"]), turned), ALOFT)


def test_variables_keep_their_own_levels_and_times(read):
    data = plain()
    forecast = read(data[["z", "msl"]], data[["t"]].isel(level=[0, 3], time=[0, 2]))
    assert forecast.variables["temperature"] == (850, 500)
    assert [forecast.has("temperature", m, 500) for m in forecast.moments] == [True, False, True]
    assert forecast.damage == ()


def test_members_in_files_of_their_own(read, tmp_path):
    paths = [written(plain()[["t"]] + n, tmp_path / f"run_mbr{n:03}.nc") for n in (1, 2)]
    named = read(*paths)
    assert [moment.member for moment in named.moments[:2]] == [1, 2]
    first, second = (named.read("temperature", moment, 500) for moment in named.moments[:2])
    np.testing.assert_allclose(second - first, 1, atol=1e-4)
    unnamed = read(plain()[["t"]], plain()[["t"]] + 1, files_are_members=True, members=[1])
    assert {moment.member for moment in unnamed.moments} == {1}


def test_a_selection_of_levels_and_leads(read):
    forecast = read(plain(), levels_hpa=[500, 850], max_lead_hours=6)
    assert (forecast.variables["u"], len(forecast.moments)) == ((850, 500), 2)
    box().check(read(plain(), period=["2024-01-01T06:00", "2024-01-02"]), ["u"], leads=[6, 12])
