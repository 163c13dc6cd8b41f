"""A forecast's coordinates and units in the CF conventions."""

from datetime import timedelta

import numpy as np
import xarray as xr

from ..core.geometry import Geometry
from ..forecast.model import Forecast, Moment


def cf_units(units: str) -> str:
    """Units as CF writes them: `m2/s2` becomes `m2 s-2`."""
    above, *below = {"degrees": "degree"}.get(units, units).split("/")
    powers = (f"{unit.rstrip('23')}-{unit[-1] if unit[-1] in '23' else 1}" for unit in below)
    return " ".join([above, *powers]).removeprefix("1 ")


def horizontal(geometry: Geometry) -> tuple[tuple[str, ...], dict[str, xr.Variable]]:
    """The dimensions of a field, and their coordinates."""
    forms = {"regular": ("latitude", "longitude"), "curvilinear": ("y", "x"), "points": ("cell",)}
    dims = forms[geometry.form]
    return dims, {
        name: xr.Variable(
            name if geometry.form == "regular" else dims,
            values,
            {"standard_name": name, "units": units},
        )
        for name, values, units in (
            ("latitude", geometry.latitude, "degrees_north"),
            ("longitude", geometry.longitude, "degrees_east"),
        )
    }


def temporal(forecast: Forecast) -> tuple[dict[str, int], dict[str, xr.Variable], list[Moment]]:
    """The sizes of the dimensions of time and member, their coordinates, and their moments."""
    starts = sorted({moment.start for moment in forecast.moments})
    leads = sorted({moment.lead_hours for moment in forecast.moments})
    members = sorted({moment.member for moment in forecast.moments} - {None}, key=lambda n: n or 0)
    origin, period = "forecast_reference_time", "forecast_period"
    times = np.array(starts, "datetime64[ns]")
    if len(starts) == 1:
        valid = np.array([starts[0] + timedelta(hours=lead) for lead in leads], "datetime64[ns]")
        coords = {"time": xr.Variable("time", valid), origin: xr.Variable((), times[0])}
    else:
        coords = {
            origin: xr.Variable(origin, times),
            period: xr.Variable(period, np.array(leads), {"units": "hours"}),
        }
    if members:
        coords["realization"] = xr.Variable("realization", np.array(members, np.int32))
    for name, coordinate in coords.items():
        coordinate.attrs["standard_name"] = name
    sizes = {name: coordinate.size for name, coordinate in coords.items() if coordinate.ndim}
    moments = [Moment(s, lead, m) for s in starts for lead in leads for m in members or [None]]
    return sizes, coords, moments
