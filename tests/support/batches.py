"""A forecast as the arrays that a training loop has, and the audit's numbers for the same."""

from functools import cache

import numpy as np

import wxaudit
from tests.support import geometries
from tests.support.storm import storm
from wxaudit.physics.core.variables import UPPER_AIR
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.forecast.view import View
from wxaudit.physics.training import regimes, residuals
from wxaudit.physics.training.layout import SURFACE

OPTIONS = {"checks": list(residuals.INPUTS), "regimes": list(regimes.INPUTS)}


class Rectangular(View):
    """The part of a forecast that fits in arrays: all variables on the same levels and times."""

    def __init__(self, source, most_moments=4):
        super().__init__(source)
        own = {n: set(source.variables[n]) for n in UPPER_AIR if n in source.variables}
        if "geopotential" in source.derived:
            del own["geopotential"]
        most = max(map(len, own.values()), default=0)
        own = {name: levels for name, levels in own.items() if 2 * len(levels) > most}
        self.levels = tuple(sorted(set.intersection(*own.values()), reverse=True)) if own else ()
        self.moments = source.moments[:most_moments]
        surface = (n for n in SURFACE if all(source.has(n, moment) for moment in self.moments))
        self.variables = dict.fromkeys(own, self.levels) | dict.fromkeys(surface, ())


def coordinates(geometry):
    return [axis.reshape(geometry.shape) for axis in geometry.flat()]


def fields_of(forecast):
    """By variable, as (moment, level, *grid) or (moment, *grid)."""

    def read(name, moment, level=None):
        return forecast.read(name, moment, level).reshape(forecast.geometry.shape)

    return {
        name: np.array(
            [
                [read(name, m, p) for p in levels] if levels else read(name, m)
                for m in forecast.moments
            ]
        )
        for name, levels in forecast.variables.items()
    }


def balances_of(forecast):
    return wxaudit.Balances(*coordinates(forecast.geometry), forecast.levels)


def audited(forecast):
    """The audit's scalars for the balances and regimes that `Balances` has."""
    found = wxaudit.audit(forecast, options=OPTIONS, scheduler="threads").scalars()
    return {name: value for name, value in found.items() if "/quiet" not in name}


GRIDS = {
    "globe": lambda: geometries.regular(4),
    "gaussian": lambda: geometries.gaussian(24),
    "region": lambda: geometries.regional(1, south=30, north=66, west=-30, east=30),
    "lambert": lambda: geometries.lambert(90, (40, 48), latitude=50, longitude=0),
    "octahedral": lambda: geometries.octahedral(32),
    "stretched": lambda: (
        geometries.stretched(
            geometries.lambert(70, (36, 36), latitude=50, longitude=0), geometries.octahedral(24)
        ).geometry
    ),
}


class WithMountain(Rectangular):
    """A moist forecast in which 850 and 700 hPa run into a mountain at 45N 12E."""

    def has(self, variable, moment, level=None):
        return Forecast.has(self, variable, moment, level)

    def read(self, variable, moment, level=None):
        if variable == "specific_humidity":
            return 3e-3 * np.exp((super().read("temperature", moment, level) - 270) / 15)
        if variable != "surface_pressure":
            return super().read(variable, moment, level)
        latitude, longitude = self.geometry.flat()
        distance = np.hypot(latitude - 45, (longitude + 168) % 360 - 180)
        return (101e3 - 4e4 * np.exp(-((distance / 6) ** 2))).astype(np.float32)


@cache
def stormy(grid="region", seed=0):
    """Two states with a jet, a storm and a mountain, on one of `GRIDS`."""
    geometry, levels = GRIDS[grid](), (850, 700, 500, 300, 250)
    forecast = WithMountain(storm(geometry, seed, leads=(0, 6), levels=levels))
    forecast.variables |= {"surface_pressure": (), "specific_humidity": levels}
    return forecast


def with_noise(fields, size=1.0, seed=0):
    sizes = {"geopotential": 20, "temperature": 0.3, "u": 1, "v": 1, "omega": 0.05}
    random, sizes = np.random.default_rng(seed), sizes | {"specific_humidity": 2e-4}
    return {
        name: field + size * sizes.get(name, 0) * random.standard_normal(field.shape)
        for name, field in fields.items()
    }
