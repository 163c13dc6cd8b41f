"""The four balance checks as one would write them with MetPy and xarray, a process for each core.

It imports nothing of wxaudit. It has seven regimes, and no bands, percentiles, tracks or verdict.
`plain` calls MetPy on labelled arrays, as its manual does. `tuned` hands MetPy the grid's scale
factors, which it would otherwise ask of PROJ in every call.
Usage: python -m benchmarks.speed.baseline plain|tuned OUT.json FILE...
"""

import json
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import metpy.calc
import numpy as np
import xarray as xr
from scipy import ndimage

RADIUS, GAS_CONSTANT = 6371229.0, 287.05
PLANE = ("latitude", "longitude")


def cyclone_mask(mslp: xr.DataArray) -> xr.DataArray:
    """Within 500 km of a minimum that is 2 hPa under the mean of its surroundings."""
    cell_km = 111.2 * abs(float(mslp.latitude[1] - mslp.latitude[0]))
    edges, window = ("nearest", "wrap"), 2 * round(670 / cell_km) + 1
    smooth = ndimage.gaussian_filter(mslp.values, 50 / cell_km, mode=edges)
    lowest = smooth == ndimage.minimum_filter(smooth, window, mode=edges)
    deep = ndimage.uniform_filter(smooth, window, mode=edges) - smooth > 200
    lat, lon = np.radians(mslp.latitude.values)[:, None], np.radians(mslp.longitude.values)
    mask = np.zeros(mslp.shape, bool)
    for row, column in np.argwhere(lowest & deep):
        across = np.cos(lat) * np.cos(lat[row]) * np.cos(lon - lon[column])
        mask |= np.sin(lat) * np.sin(lat[row]) + across > np.cos(500e3 / RADIUS)
    return mslp.copy(data=mask)


def regime_masks(now: xr.Dataset, neighbour: xr.DataArray) -> xr.DataArray:
    hours = abs((now.time - neighbour.time) / np.timedelta64(1, "h"))
    aloft = now[["u", "v"]].sel(pressure=slice(400, 100))
    solar_hour = (now.time.dt.hour + now.longitude / 15) % 24
    night = ((solar_hour >= 22) | (solar_hour <= 7)) & (abs(now.latitude) >= 35)
    masks = {
        "cyclone": cyclone_mask(now.mslp),
        "rapid_pressure_change": abs(now.mslp - neighbour) >= 100 * hours,
        "gale": now.u10**2 + now.v10**2 >= 17.2**2,
        "heat_wave": (now.t2m > 303.15) | ((now.t2m > 298.15) & night),
        "jet": (aloft.u**2 + aloft.v**2 >= 40**2).any("pressure"),
    }
    extremes = xr.Dataset({name: mask.reset_coords(drop=True) for name, mask in masks.items()})
    quiet = ~extremes.to_dataarray().any("variable")
    return extremes.assign(quiet=quiet, all=xr.ones_like(quiet)).to_dataarray("regime")


def magnitude(result: Any) -> Any:
    return (result.data if isinstance(result, xr.DataArray) else result).magnitude


def residuals(now: xr.Dataset, tuned: bool) -> Iterator[tuple[str, xr.DataArray]]:
    """A layer's residual is labelled with its bottom."""
    sphere = {"grid_mapping_name": "latitude_longitude", "earth_radius": RADIUS}
    aloft = now[["geopotential", "temperature", "u", "v", "specific_humidity", "omega"]]
    aloft = aloft.where(100 * now.pressure <= now.surface_pressure).metpy.assign_crs(sphere)
    latitude = np.radians(now.latitude)
    f = (2 * 7.292115e-5 * np.sin(latitude)).where(abs(now.latitude) >= 20)
    metric = {}
    if tuned:
        unit_scale = np.ones(now.mslp.shape)
        parallel_scale = unit_scale / np.cos(latitude.values)[:, None]
        metric = {"parallel_scale": parallel_scale, "meridional_scale": unit_scale}
        metric |= aloft.u.metpy.grid_deltas

    def for_metpy(field: xr.DataArray) -> object:
        return field.metpy.unit_array if tuned else field

    def gradient(field: xr.DataArray) -> list[xr.DataArray]:
        parts = metpy.calc.geospatial_gradient(for_metpy(field), **metric)
        return [field.copy(data=magnitude(part)) for part in parts]

    def difference(field: xr.DataArray) -> xr.DataArray:
        return field.diff("pressure", label="lower")

    def layer_mean(field: xr.DataArray) -> xr.DataArray:
        return field.isel(pressure=slice(-1)) + difference(field) / 2

    thickness_per_kelvin = -GAS_CONSTANT * difference(np.log(now.pressure)).astype(np.float32)
    mean_tv = layer_mean(aloft.temperature * (1 + 0.608 * aloft.specific_humidity))
    yield "hydrostatic", difference(aloft.geopotential) / thickness_per_kelvin - mean_tv

    east, north = gradient(aloft.geopotential)
    yield "geostrophic", np.hypot(aloft.u + north / f, aloft.v - east / f)

    east, north = gradient(mean_tv)
    shear = thickness_per_kelvin / f
    yield (
        "thermal_wind",
        np.hypot(difference(aloft.u) + north * shear, difference(aloft.v) - east * shear),
    )

    wind = for_metpy(aloft.u), for_metpy(aloft.v)
    divergence = aloft.u.copy(data=magnitude(metpy.calc.divergence(*wind, **metric)))
    continuity = divergence + aloft.omega.differentiate("pressure") / 100
    # MetPy differences 1 / cos(latitude) for its metric term, which goes wrong beside a pole.
    yield "continuity", continuity.isel(pressure=slice(1, -1), latitude=slice(4, -4))


def sums(path: str, neighbour: str, tuned: bool) -> xr.Dataset:
    off_the_poles = {"time": 0, "latitude": slice(1, -1)}  # MetPy's scale is infinite there
    now = xr.load_dataset(path).isel(off_the_poles)
    with xr.open_dataset(neighbour) as other:
        masks = regime_masks(now, other.mslp.isel(off_the_poles).load())
    weights = masks * np.cos(np.radians(now.latitude))
    totals = {}
    for check, residual in residuals(now, tuned):
        weighted = (residual**2).reset_coords(drop=True).weighted(weights)
        totals[check] = xr.concat([weighted.sum(PLANE), weighted.sum_of_weights(PLANE)], "part")
    return xr.merge([total.rename(name) for name, total in totals.items()], join="outer").fillna(0)


def main(style: str, out: str, *paths: str) -> None:
    with ProcessPoolExecutor(2) as pool:
        steps = pool.map(partial(sums, tuned=style == "tuned"), paths, (paths[1], *paths[:-1]))
        total = xr.concat(list(steps), "time").sum("time")
    rms = (total.isel(part=0) / total.isel(part=1)) ** 0.5
    rows = (
        rms.reset_coords(drop=True)
        .to_dataarray("check")
        .to_dataframe("value")
        .dropna()
        .reset_index()
    )
    Path(out).write_text(json.dumps(rows.to_dict("records")))


if __name__ == "__main__":
    main(*sys.argv[1:])
