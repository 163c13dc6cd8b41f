"""An archive, a truth, and three models of one day that the archive does not hold."""

from datetime import timedelta
from functools import cache

import xarray as xr

from tests.support import faults
from tests.support.forecasts import small_forecast
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.faults import Fault, add_white_noise, height_noise
from wxaudit.physics.synthetic.forecasts import EPOCH

CHECKS = {"checks": ["geostrophic", "noise"], "regimes": []}
FAULTS = {
    "truth": None,
    "sound": Fault(add_white_noise, ["geopotential", "temperature", "u", "v"], 0.01),
    "twin": Fault(add_white_noise, ["geopotential", "temperature", "u", "v"], 0.011, seed=1),
    "blurred": Fault(faults.blurred, faults.CHANGING, 1.5),
    "noisy": height_noise(4),
}


@cache
def day(number, fault=None, lead=0):
    start = EPOCH + timedelta(days=number)
    return to_dataset(small_forecast(seed=number, start=start, fault=fault, leads=(lead,)))


def archive(first, count=8):
    days = (day(number) for number in range(first, first + count))
    return xr.concat([each.drop_vars("forecast_reference_time") for each in days], "time")


def model(name):
    return to_dataset(small_forecast(seed=30, start=EPOCH + timedelta(days=30), fault=FAULTS[name]))
