"""Real weather on any grid: a global GFS forecast, interpolated, and drifting east with time.

No real forecast at 0.25 degree is small enough to keep. This one has a real day's storms, jets and
mountains, and so its masks and gaps, but nothing smaller than the 2.5 degrees that it came on.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.data import data_path
from wxaudit.physics.core.arrays import Doubles, Field
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.forecast.model import Forecast, Moment
from wxaudit.physics.forecast.opening import open_forecast
from wxaudit.physics.synthetic.forecasts import moments_of

SOURCE = "real/gfs_global_2p5_20111008_f072.grib2"
LEVELS = (1000.0, 925.0, 850.0, 700.0, 600.0, 500.0, 400.0, 300.0, 250.0, 200.0, 150.0, 100.0, 50.0)
UPPER_AIR = ("geopotential", "temperature", "u", "v", "specific_humidity", "omega")
SURFACE = ("mslp", "surface_pressure", "t2m", "u10", "v10", "orography")
DEGREES_PER_HOUR = 0.1
MEMBER_SPREAD = 0.01  # degrees that members stray in an hour
MARGIN = 12  # columns repeated on each side, so that the splines close around the globe


@cache
def _source() -> Forecast:
    return open_forecast([data_path(SOURCE)], scratch=Path())


@cache
def _spline(variable: str, level: float | None) -> Doubles:
    source = _source()
    if not source.has(variable, source.moments[0], level):  # omega stops at 100 hPa
        return _spline(variable, 100.0) / 2
    plane = source.read(variable, source.moments[0], level).reshape(source.geometry.shape)
    closed = np.pad(plane.astype(np.float64), ((0, 0), (MARGIN, MARGIN)), "wrap")
    return ndimage.spline_filter(closed, mode="mirror")


class DriftingWeather(Forecast):
    """Six upper-air and six surface variables. The terrain stays while the rest moves."""

    def __init__(
        self,
        geometry: Geometry,
        leads: Iterable[float],
        levels: tuple[float, ...] = LEVELS,
        members: Iterable[int] | None = None,
    ) -> None:
        self.geometry, self.moments = geometry, moments_of(leads, members=members)
        self.variables = dict.fromkeys(UPPER_AIR, levels) | dict.fromkeys(SURFACE, ())

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        hours = 0 if variable in ("orography", "surface_pressure") else moment.lead_hours
        stray = np.random.default_rng(moment.member).normal(size=2) if moment.member else (0, 0)
        latitude, longitude = self.geometry.flat()
        latitude = latitude + stray[0] * MEMBER_SPREAD * hours
        longitude = longitude - (DEGREES_PER_HOUR + stray[1] * MEMBER_SPREAD) * hours
        source = _source().geometry
        rows = (latitude - source.latitude[0]) / np.diff(source.latitude).mean()
        columns = (longitude - source.longitude[0]) % 360 / np.diff(source.longitude).mean()
        values = ndimage.map_coordinates(
            _spline(variable, level), [rows, columns + MARGIN], prefilter=False, mode="mirror"
        )
        least = 0 if variable == "specific_humidity" else -np.inf
        return np.maximum(values, least).astype(np.float32)
