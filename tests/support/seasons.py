"""Seasons of runs, each a forecast with its reference: synthetic storms, and a week of ERA5."""

from datetime import timedelta

import numpy as np
import xarray as xr

import wxaudit
from wxaudit.physics.report.season.pooling import extremes_of, pool_extremes
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import EPOCH, SampledForecast
from wxaudit.physics.synthetic.geometries import regional
from wxaudit.physics.synthetic.waves import Weather

BALANCES = {"checks": ["hydrostatic", "geostrophic", "thermal_wind", "nonlinear_balance"]}
BALANCES["checks"] += ["gradient_wind", "continuity", "event_balance"]
GALE_MS = 17.2
SUMMER_GALE_MS = 10.0  # the week over Norway never reaches force 8
SUMMER_GALES = {"thresholds": {"gale": {"speed_ms": SUMMER_GALE_MS}}}


def cut_in_gales(dataset, share=0.15, speed=GALE_MS):
    """The winds aloft are weaker by `share` wherever the 10 m wind reaches `speed`."""
    factor = 1 - share * (np.hypot(dataset.u10, dataset.v10) >= speed)
    cut = {name: (dataset[name] * factor).astype("f4").drop_attrs() for name in "uv"}
    return dataset.assign({name: cut[name].assign_attrs(dataset[name].attrs) for name in cut})


def storm_season(seed, storms=8, runs_a_storm=2):
    """A storm every third day. The two sides have other eddies, which last as long as it does."""
    random = np.random.default_rng(seed)
    for storm in range(storms):
        place = random.uniform((48, -5), (56, 15))
        vortex = Vortex(
            *place, depth_hpa=random.uniform(25, 40), radius_km=random.uniform(300, 450)
        )
        shared, *own = (int(each) for each in random.integers(2**31, size=3))
        large = Weather(shared, smallest_km=1500.0)
        sides = [(Jet(), vortex, large, Weather(each, largest_km=1500.0)) for each in own]
        for run in range(runs_a_storm):
            start = EPOCH + timedelta(days=3 * storm, hours=12 * run)
            yield tuple(_sampled(Atmosphere(side), start) for side in sides)


def _sampled(atmosphere, start):
    grid = regional(1, south=35, north=68, west=-25, east=35)
    return to_dataset(
        SampledForecast(atmosphere, grid, levels=(850, 700, 500, 300), starts=[start])
    )


def norway_week(data, shift=0):
    """28 analyses. Each reference is the analysis `shift` times later, going round the week."""
    upper = xr.load_dataset(data / "real/era5_norway_202506_pl_newcds.nc")
    surface = xr.load_dataset(data / "real/era5_norway_202506_sfc_newcds.nc")
    week = xr.merge([upper, surface[["u10", "v10", "msl", "t2m"]]], compat="override")
    week = week.assign(orography=(surface.z / 9.80665).drop_attrs().assign_attrs(units="m"))
    later = week.roll(valid_time=-shift)
    for index in range(week.sizes["valid_time"]):
        yield week.isel(valid_time=[index]), later.isel(valid_time=[index])


def pooled(pairs, options=BALANCES):
    """The season of some forecasts, each audited against its reference."""
    reports = (wxaudit.audit(*pair, options=options, scheduler="synchronous") for pair in pairs)
    return pool_extremes([(str(run), extremes_of(report)) for run, report in enumerate(reports)])
