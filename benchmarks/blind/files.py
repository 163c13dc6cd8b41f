"""The two sets of sound forecasts, and the imperfect references that are made from them."""

from functools import cache

import numpy as np

from benchmarks.detection.subjects import NORWAY, opened
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.forecast.view import View
from wxaudit.physics.synthetic.smoothing import closes
from wxaudit.physics.synthetic.twins import Coarsened, Subset

LEVELS = (1000, 925, 850, 700, 600, 500, 400, 300, 250, 200, 150, 100)
"""Those of most learned models."""
EVERY = slice(None)
FILES = {
    "development": {
        "era5_norway_early": (NORWAY, slice(12)),
        "gfs_cyclone": (("real/gfs_cyclone_20101026_1deg.nc",), EVERY),
        "gfs_global": (("real/gfs_global_2p5_20111008_f072.grib2",), EVERY),
        "era5_upper": (("real/era5_upper_20221111_oldcds_packed.nc",), EVERY),
        "wave_global": (("wave/wave_global.zarr.zip",), slice(6)),
        "wave_stretched": (("wave/wave_stretched_anemoi.nc",), slice(2)),
    },
    "test": {
        "era5_norway_late": (NORWAY, slice(16, None)),
        "ifs_joachim": (("real/ifs_storm_joachim_20111215_fc.grib",), EVERY),
        "nam_florence": (("real/nam_lambert_florence_20180917.grib2",), EVERY),
        "ifs_global": (("real/ifs_global_1deg_20170520_2lev.grib",), EVERY),
        "wave_bris": (("wave/wave_bris_regional.nc", "wave/wave_bris_global.nc"), EVERY),
    },
}


@cache
def sound(name: str) -> Forecast:
    paths, times = (FILES["development"] | FILES["test"])[name]
    whole = opened(*paths)
    return Subset(whole, moments=whole.moments[times], levels=LEVELS)


class Relabelled(View):
    """The same values, said to lie further east: a reference whose weather is out of place."""

    def __init__(self, source: Forecast, degrees: float) -> None:
        super().__init__(source)
        given = source.geometry
        east = np.asarray(given.longitude + degrees)
        self.geometry = Geometry(given.form, given.latitude, east, given.radius)


@cache
def imperfect(name: str) -> Forecast:
    """Moved by 2 degrees, and at half the resolution where its rows allow."""
    forecast = sound(name)
    geometry = forecast.geometry
    halves = geometry.form != "points" and not (closes(geometry) and geometry.shape[1] % 2)
    return Relabelled(Coarsened(forecast) if halves else forecast, 2.0)
