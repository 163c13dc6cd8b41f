"""The formats that the benchmark reads, as their producers commonly write them."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import dask.array
import eccodes
import netCDF4
import numcodecs
import numpy as np
import xarray as xr

from wxaudit.physics.core.constants import GRAVITY
from wxaudit.physics.synthetic.forecasts import EPOCH

STEP_HOURS = 6
_TIME = {"units": f"hours since {EPOCH}", "dtype": "int32"}
_ECMWF_PARAMETERS = {
    "geopotential": 129,
    "temperature": 130,
    "u": 131,
    "v": 132,
    "specific_humidity": 133,
    "omega": 135,
    "mslp": 151,
    "surface_pressure": 134,
    "t2m": 167,
    "u10": 165,
    "v10": 166,
    "orography": 129,
}


def _one_field(array: xr.DataArray) -> tuple[int, ...]:
    return tuple(1 if dim in ("time", "pressure") else size for dim, size in array.sizes.items())


def write_netcdf(state: xr.Dataset, paths: dict[int, Path], *, deflated: bool) -> None:
    """One file for each step that has this state."""
    encoding: dict[object, dict[str, object]] = {"time": dict(_TIME)}
    if deflated:
        for name, array in state.items():
            chunks = _one_field(array)
            encoding[name] = {"zlib": True, "complevel": 1, "shuffle": True, "chunksizes": chunks}
    first, *others = paths.values()
    state.to_netcdf(first, engine="netcdf4", encoding=encoding)
    for path in others:
        shutil.copyfile(first, path)
    for step, path in paths.items():
        with netCDF4.Dataset(path, "a") as file:
            file["time"][:] = step * STEP_HOURS


def write_grib(state: xr.Dataset, paths: dict[int, Path]) -> None:
    """GRIB2 with 16-bit CCSDS packing, as in ECMWF's open data."""
    rows, columns = state.sizes["latitude"], state.sizes["longitude"]
    header = {
        "shapeOfTheEarth": 6,
        "Ni": columns,
        "Nj": rows,
        "latitudeOfFirstGridPointInDegrees": 90.0,
        "latitudeOfLastGridPointInDegrees": -90.0,
        "longitudeOfFirstGridPointInDegrees": 0.0,
        "longitudeOfLastGridPointInDegrees": 360 - 360 / columns,
        "iDirectionIncrementInDegrees": 360 / columns,
        "jDirectionIncrementInDegrees": 360 / columns,
        "dataDate": int(f"{EPOCH:%Y%m%d}"),
        "dataTime": 0,
        "packingType": "grid_ccsds",
        "bitsPerValue": 16,
    }
    for path in paths.values():
        path.write_bytes(b"")
    for name, array in state.items():
        aloft = "pressure" in array.dims
        planes = array.values.reshape(-1, rows * columns) * (GRAVITY if name == "orography" else 1)
        for index, plane in enumerate(planes):
            message = eccodes.codes_grib_new_from_samples(
                f"regular_ll_{'pl' if aloft else 'sfc'}_grib2"
            )
            level = {"level": int(state.pressure[index])} if aloft else {}
            for key, value in {**header, "paramId": _ECMWF_PARAMETERS[str(name)], **level}.items():
                eccodes.codes_set(message, key, value)
            eccodes.codes_set_values(message, plane.astype(np.float64))
            for step, path in paths.items():
                eccodes.codes_set(message, "step", step * STEP_HOURS)
                with path.open("ab") as file:
                    eccodes.codes_write(message, file)
            eccodes.codes_release(message)


def write_zarr(dataset: xr.Dataset, path: Path, *, compute: bool = True) -> None:
    """Zarr 2 with Blosc LZ4, as in WeatherBench 2, with a chunk for each field."""
    codec = numcodecs.Blosc("lz4", 5, numcodecs.Blosc.SHUFFLE)
    encoding = {
        name: {"chunks": _one_field(array), "compressors": [codec]}
        for name, array in dataset.items()
    }
    dataset.to_zarr(  # type: ignore[call-overload]
        path, mode="w", zarr_format=2, encoding=encoding, compute=compute
    )


def link_zarr(template: xr.Dataset, states: Sequence[Path], path: Path) -> None:
    """A store with a step for each one-step store in `states`, whose chunks it hard-links."""
    times = np.datetime64(EPOCH, "ns") + np.arange(len(states)) * np.timedelta64(STEP_HOURS, "h")
    changing = [str(name) for name, array in template.items() if "time" in array.dims]
    empty = template.drop_dims("time").assign_coords(time=("time", times, template.time.attrs))
    for name in changing:
        array = template[name]
        shape, chunks = (len(states), *array.shape[1:]), _one_field(array)
        empty[name] = (array.dims, dask.array.empty(shape, chunks=chunks, dtype="f4"), array.attrs)
    write_zarr(empty, path, compute=False)
    for step, state in enumerate(states):
        for name in changing:
            for chunk in (state / name).glob("0.*"):
                os.link(chunk, path / name / f"{step}{chunk.name[1:]}")
