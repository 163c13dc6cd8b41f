"""Any Forecast as a CF dataset."""

import numpy as np
import xarray as xr

from ..core.variables import STATIC, UNITS
from ..forecast.model import Forecast
from ..report.cf import cf_units, horizontal, temporal

_STANDARD_NAMES = {
    "geopotential": "geopotential",
    "temperature": "air_temperature",
    "u": "eastward_wind",
    "v": "northward_wind",
    "specific_humidity": "specific_humidity",
    "omega": "lagrangian_tendency_of_air_pressure",
    "mslp": "air_pressure_at_mean_sea_level",
    "surface_pressure": "surface_air_pressure",
    "t2m": "air_temperature",
    "d2m": "dew_point_temperature",
    "u10": "eastward_wind",
    "v10": "northward_wind",
    "precipitation": "precipitation_amount",
    "evaporation": "water_evapotranspiration_amount",
    "top_net_radiation": "toa_net_downward_radiative_flux",
    "surface_net_radiation": "surface_net_downward_radiative_flux",
    "surface_sensible_heat": "surface_upward_sensible_heat_flux",
    "surface_latent_heat": "surface_upward_latent_heat_flux",
    "orography": "surface_altitude",
    "land_fraction": "land_area_fraction",
}
_HEIGHTS = {"t2m": 2, "d2m": 2, "u10": 10, "v10": 10}


def to_dataset(forecast: Forecast) -> xr.Dataset:
    """Reads all of a forecast into memory. A field that it lacks at some moment is NaN there."""
    geometry = forecast.geometry
    plane, coords = horizontal(geometry)
    sizes, time_coords, moments = temporal(forecast)
    coords |= time_coords
    variables = forecast.variables
    values = {
        name: np.full((len(moments), len(levels) or 1, geometry.size), np.nan, np.float32)
        for name, levels in variables.items()
    }
    present = set(forecast.moments)
    for index, moment in enumerate(moments):
        for name, levels in variables.items():
            for layer, level in enumerate(levels or [None]):
                if moment in present and forecast.has(name, moment, level):
                    values[name][index, layer] = forecast.read(name, moment, level)

    axes: dict[tuple[float, ...], str] = {}
    fields = {}
    for name, levels in variables.items():
        attrs = {
            "standard_name": _STANDARD_NAMES[name],
            "units": cf_units(UNITS[name]),
        }
        outer, array = dict(sizes), values[name]
        if name in STATIC:
            outer, array = {}, array[moments.index(forecast.moments[0])]
        if levels:
            axis = axes.setdefault(levels, f"pressure{len(axes) or ''}")
            described = {"standard_name": "air_pressure", "units": "hPa", "positive": "down"}
            coords[axis] = xr.Variable(axis, np.array(levels), described)
            outer[axis] = len(levels)
        if name in _HEIGHTS:
            attrs["long_name"] = f"{_HEIGHTS[name]} m {_STANDARD_NAMES[name].replace('_', ' ')}"
        if name in ("precipitation", "evaporation"):
            attrs["cell_methods"] = "time: sum"
        shape = (*outer.values(), *geometry.shape)
        fields[name] = xr.Variable((*outer, *plane), array.reshape(shape), attrs)
    return xr.Dataset(fields, coords, {"Conventions": "CF-1.11"})
