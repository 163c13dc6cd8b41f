"""A small synthetic storm, and ways to look into a report."""

from functools import cache

import numpy as np

from tests.support.atmospheres import ArrayForecast
from tests.support.geometries import regional
from wxaudit.physics.core.variables import UPPER_AIR
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import SampledForecast
from wxaudit.physics.synthetic.waves import Weather

AREA = regional(0.4, south=38, north=62, west=-20, east=20)
QUICK = {"checks": ["hydrostatic", "geostrophic", "noise"], "regimes": ["cyclone", "jet"]}
POOLED = {
    "metric": "main",
    "variable": None,
    "regime": "all",
    "zone": "all",
    "band": "all",
    "level_hpa": None,
    "lead_hours": None,
    "start": None,
    "member": None,
}


def in_memory(forecast, order=slice(None), geometry=None, moments=None):
    def stack(name, levels):
        if name in UPPER_AIR:
            return np.array(
                [[forecast.read(name, m, p)[order] for p in levels] for m in forecast.moments]
            )
        return np.array([forecast.read(name, moment)[order] for moment in forecast.moments])

    return ArrayForecast(
        geometry or forecast.geometry,
        {name: stack(name, levels) for name, levels in forecast.variables.items()},
        levels=forecast.variables["u"],
        moments=moments or forecast.moments,
    )


@cache
def storm(geometry=AREA, seed=0, leads=(0, 6, 12), levels=(850, 700, 500, 400, 300)):
    weather = Weather(seed=seed, smallest_km=150, wind=4)
    atmosphere = Atmosphere((Jet(), Vortex(latitude=50, longitude=0), weather))
    return in_memory(SampledForecast(atmosphere, geometry, levels=levels, leads=leads))


def row(report, check, **address):
    wanted = (POOLED | {"check": check} | address).items()
    (found,) = (r for r in report.results if all(getattr(r, k) == v for k, v in wanted))
    return found


def kinds(report):
    return [finding.kind for finding in report.findings]
