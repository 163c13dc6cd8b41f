"""A small known atmosphere, and the means to compare what was read with it."""

from datetime import datetime, timedelta
from functools import cache

import numpy as np
import pyproj
import xarray as xr
from scipy.spatial import KDTree

from tests.support import geometries
from tests.support.atmospheres import DivergentWave, Humidity
from wxaudit.physics.core.constants import EARTH_RADIUS
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.core.read_options import ReadOptions
from wxaudit.physics.forecast.meshes import unit_vectors
from wxaudit.physics.forecast.opening import open_forecast
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import SampledForecast

START = datetime(2024, 1, 1)
LEVELS = [850.0, 700.0, 600.0, 500.0, 300.0]
LEADS = [0, 6, 12]
TIMES = np.array([START + timedelta(hours=lead) for lead in LEADS], "datetime64[ns]")
SECONDS = TIMES.astype("datetime64[s]").astype(float)
EPOCH_UNITS = "seconds since 1970-01-01 00:00:00 +00:00"
ATMOSPHERE = Atmosphere(
    (
        Jet(latitude=60),
        Vortex(latitude=62, longitude=12, radius_km=600, eastward=10),
        Humidity(),
        DivergentWave(speed=1),
    )
)
SHORT = {
    "z": "geopotential",
    "t": "temperature",
    "u": "u",
    "v": "v",
    "q": "specific_humidity",
    "w": "omega",
}
ALOFT = list(SHORT.values())
SURFACE = ["mslp", "t2m", "u10", "v10"]
LAMBERT = {
    "grid_mapping_name": "lambert_conformal_conic",
    "standard_parallel": [63.3, 63.3],
    "longitude_of_central_meridian": 15.0,
    "latitude_of_projection_origin": 63.3,
    "earth_radius": EARTH_RADIUS,
}
X, Y = np.arange(-12, 12) * 90e3, np.arange(-10, 10) * 90e3
PROJECTION = pyproj.Proj(proj="lcc", lat_1=63.3, lat_0=63.3, lon_0=15, R=EARTH_RADIUS)


class Sample:
    """The true fields, by time, level and point. Rain is the total over the last 6 h, in mm."""

    def __init__(self, geometry, levels=LEVELS):
        self.geometry, self.levels = geometry, levels
        self.latitude, self.longitude = geometry.latitude, geometry.longitude
        source = SampledForecast(ATMOSPHERE, geometry, levels=levels, leads=LEADS, starts=[START])
        self.fields = {
            name: np.array(
                [
                    [source.read(name, moment, level) for level in levels]
                    if held
                    else source.read(name, moment)
                    for moment in source.moments
                ]
            )
            for name, held in source.variables.items()
        }
        wetness = 10 * np.sin(sum(geometry.flat()) + np.array(LEADS)[:, None]) ** 4
        self.fields["precipitation"] = (wetness * (np.array(LEADS) > 0)[:, None]).astype("f4")

    def __getitem__(self, name):
        values = self.fields[name]
        return values.reshape(*values.shape[:-1], *self.geometry.shape).copy()

    def along_grid(self, east="u", north="v"):
        """Winds along the Lambert axes, found by stepping along x with PROJ."""
        x, y = PROJECTION(self.longitude, self.latitude)
        ahead = PROJECTION(x + 10, y, inverse=True)
        bearing = pyproj.Geod(a=EARTH_RADIUS, f=0).inv(self.longitude, self.latitude, *ahead)[0]
        wind = (self[east] + 1j * self[north]) * np.exp(-1j * np.radians(90 - bearing))
        return wind.real.astype("f4"), wind.imag.astype("f4")

    def check(self, forecast, names, tolerance=1e-4, leads=LEADS):
        """Every field of `names` is there and equal, in whatever order the points are."""
        own = unit_vectors(*self.geometry.flat())
        read = unit_vectors(*forecast.geometry.flat())
        assert len(read) == len(own)
        if np.allclose(read, own, atol=1e-4):  # a pole repeats, so the nearest point is ambiguous
            order = np.arange(len(own))
        else:
            distance, order = KDTree(own).query(read)
            assert distance.max() < 1e-4
        hours = [(moment.valid - START) / timedelta(hours=1) for moment in forecast.moments]
        assert sorted(set(hours)) == leads
        assert forecast.damage == ()
        for name in names:
            levels = self.levels if name in ALOFT else []
            assert list(forecast.variables[name]) == levels
            for moment, hour in zip(forecast.moments, hours, strict=True):
                if name == "precipitation" and hour == 0:
                    continue
                for number, level in enumerate(levels or [None]):
                    truth = self.fields[name][LEADS.index(hour)]
                    truth = (truth[number] if levels else truth)[order]
                    slack = tolerance * np.ptp(truth) + 1e-6 * np.abs(truth).max() + 1e-9
                    values = forecast.read(name, moment, level)
                    assert values.dtype == np.float32
                    assert np.abs(values - truth).max() <= slack, (name, hour, level)
                if name == "precipitation":
                    assert forecast.accumulation_hours(name, moment) == 6


@cache
def box():
    return Sample(geometries.regional(2, south=46, north=74, west=-14, east=30))


@cache
def globe():
    return Sample(geometries.gaussian(6))


@cache
def lambert():
    longitude, latitude = PROJECTION(*np.meshgrid(X, Y), inverse=True)
    return Sample(Geometry("curvilinear", latitude, longitude))


@cache
def scattered():
    return Sample(geometries.fibonacci(400))


@cache
def stretched():
    return Sample(geometries.stretched(lambert().geometry, geometries.octahedral(12)).geometry)


def plain(sample=None):
    """A CF dataset with short names, which tests then bend."""
    sample = sample or box()
    space = {"regular": ("lat", "lon"), "curvilinear": ("y", "x"), "points": ("cell",)}
    dims = space[sample.geometry.form]
    units = {"z": "m2 s-2", "t": "K", "u": "m s-1", "v": "m s-1", "q": "kg kg-1", "w": "Pa s-1"}
    variables = {
        short: (("time", "level", *dims), sample[name], {"units": units[short]})
        for short, name in SHORT.items()
    }
    variables["msl"] = (("time", *dims), sample["mslp"], {"units": "Pa"})
    is_regular = sample.geometry.form == "regular"
    return xr.Dataset(
        variables,
        {
            "time": TIMES,
            "level": ("level", sample.levels, {"units": "hPa"}),
            "lat": ("lat" if is_regular else dims, sample.latitude, {"units": "degrees_north"}),
            "lon": ("lon" if is_regular else dims, sample.longitude, {"units": "degrees_east"}),
        },
    )


def written(dataset, path, **settings):
    if path.suffix == ".zarr":
        dataset.to_zarr(path, **{"zarr_format": 2} | settings)
    else:
        dataset.to_netcdf(path, **settings)
    return path


def opener(scratch):
    def read(*sources, **options):
        return open_forecast(sources, ReadOptions(**options), scratch=scratch)

    return read


def assumed(forecast, words):
    return any(words in text for text in forecast.assumptions)
