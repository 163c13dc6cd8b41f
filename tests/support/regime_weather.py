"""Weather that only these tests need, and the grids that it is planted on."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tests.support import geometries
from tests.support.atmospheres import Humidity
from wxaudit.physics.core.constants import DRY_AIR_GAS_CONSTANT, GRAVITY
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.synthetic.atmosphere import Atmosphere, Term, bell
from wxaudit.physics.synthetic.features import bump
from wxaudit.physics.synthetic.forecasts import SampledForecast

LEVELS = (1000, 925, 850, 700, 500, 300, 250)


@dataclass(frozen=True)
class Rain:
    latitude: float = 0.0
    longitude: float = 0.0
    peak_mm: float = 0.0
    radius_km: float = 500.0

    def terms(self, points, hours):
        shape = bump(points, self.latitude, self.longitude, self.radius_km)
        yield Term("precipitation", self.peak_mm * shape)


def ribbon(points, latitude, longitude, half_length_km, half_width_km):
    """A Gaussian that is long from west to east; also the distance poleward of its axis."""
    east = (points.longitude - longitude + 180) % 360 - 180
    along = 111.2 * np.cos(np.radians(latitude)) * east
    across = 111.2 * (points.latitude - latitude) * np.sign(latitude)
    return np.exp(-0.5 * ((along / half_length_km) ** 2 + (across / half_width_km) ** 2)), across


@dataclass(frozen=True)
class LowJet:
    latitude: float
    longitude: float
    half_length_km: float = 1200.0

    def terms(self, points, hours):
        shape, _ = ribbon(points, self.latitude, self.longitude, self.half_length_km, 300)
        yield Term("u", 30 * shape, bell(850, 0.4))


@dataclass(frozen=True)
class ShearLine:
    """Colder towards the pole, with cyclonic shear unless `shear` is negative."""

    latitude: float
    longitude: float
    shear: float = 20.0

    def terms(self, points, hours):
        shape, across = ribbon(points, self.latitude, self.longitude, 1200, 900)
        step = shape * np.tanh(across / 350)
        yield Term("u", -self.shear * step)
        yield Term("geopotential", -10 * DRY_AIR_GAS_CONSTANT * step, lambda p: np.log(1000 / p))


@dataclass(frozen=True)
class Block:
    """A high in westerlies, from hour 0 until `until_hour`."""

    latitude: float
    longitude: float
    until_hour: float = np.inf
    degrees_per_day: float = 0.0

    def terms(self, points, hours):
        longitude = self.longitude + self.degrees_per_day * hours / 24
        high = 350 * bump(points, self.latitude, longitude, 900) * (hours <= self.until_hour)
        height = high - 8 * np.abs(points.latitude)
        yield Term("geopotential", GRAVITY * height, bell(500, 0.2))


def shuffled(geometry):
    """The same points as a list in another order, and that order."""
    order = np.random.default_rng(0).permutation(geometry.size)
    return Geometry("points", *(values[order] for values in geometry.flat())), order


@cache
def grid_of(kind, sign=1):
    """Features go near 55 degrees on the date line, so that they cross it and the seam."""
    if kind == "regular":
        return geometries.regular(1.0)
    if kind == "lambert":
        return geometries.lambert(70, (90, 90), latitude=52 * sign, longitude=180)
    patch = geometries.lambert(30, (60, 60), latitude=50 * sign, longitude=168)
    return geometries.stretched(patch, geometries.octahedral(80)).geometry


def forecast_of(components, geometry, leads=(0,), accumulation_hours=24, **axes):
    return SampledForecast(
        Atmosphere((Humidity(), Rain(), *components)),
        geometry,
        levels=LEVELS,
        leads=leads,
        accumulation_hours=accumulation_hours,
        **axes,
    )
