"""Forecast files small enough that an audit costs little more than starting it."""

from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.faults import Planted
from wxaudit.physics.synthetic.features import Jet
from wxaudit.physics.synthetic.forecasts import EPOCH, SampledForecast
from wxaudit.physics.synthetic.geometries import regional
from wxaudit.physics.synthetic.waves import Weather

QUICK = {"checks": ["hydrostatic", "geostrophic"], "regimes": ["jet"]}


def small_forecast(*, seed=0, start=EPOCH, leads=(0,), fault=None):
    forecast = SampledForecast(
        Atmosphere((Jet(), Weather(seed))),
        regional(1, south=35, north=60, west=-10, east=25),
        levels=(700, 500, 300),
        leads=leads,
        starts=[start],
        variables=("geopotential", "temperature", "u", "v"),
    )
    return Planted(forecast, fault) if fault else forecast


def write_forecast(path, **arguments):
    to_dataset(small_forecast(**arguments)).to_netcdf(path)
    return path
