"""The sound forecasts that faults are planted in, cut down so that hundreds of audits are quick."""

import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from benchmarks.data import data_path
from wxaudit.physics.core.arrays import Mask
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.forecast.opening import open_forecast
from wxaudit.physics.synthetic import geometries
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.features import Humidity, Jet, Vortex
from wxaudit.physics.synthetic.forecasts import EPOCH, ErrorGrowth, SampledForecast
from wxaudit.physics.synthetic.places import Track, deepest_low
from wxaudit.physics.synthetic.smoothing import local_spacing
from wxaudit.physics.synthetic.sphere import Points
from wxaudit.physics.synthetic.twins import OneMember, Subset
from wxaudit.physics.synthetic.waves import Disc, Weather

NORWAY = ("real/era5_norway_202506_pl_newcds.nc", "real/era5_norway_202506_sfc_newcds.nc")
WAVE_FINE_POINTS = 42_500


@dataclass(frozen=True)
class Subject:
    forecast: Forecast
    fine: Mask | None = None
    storm: Track | None = None
    twin: Forecast | None = None
    """Another sound forecast of the same weather, which shares none of the small eddies."""
    truth: Forecast | None = None

    @cached_property
    def spacing_km(self) -> float:
        """Between the rows, or the nearest points, in the finest zone."""
        geometry = self.forecast.geometry
        if geometry.form == "regular":
            radians = np.radians(np.abs(np.diff(geometry.latitude)))
        else:
            radians = local_spacing(Points.of(geometry))[self.fine]
        return float(np.median(radians)) * geometry.radius / 1e3

    @property
    def middle_level(self) -> float:
        levels = self.forecast.variables["geopotential"]
        return levels[len(levels) // 2]

    @property
    def leads(self) -> list[float]:
        return sorted({moment.lead_hours for moment in self.forecast.moments})


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


@cache
def opened(*names: str) -> Forecast:
    return open_forecast([data_path(name) for name in names], scratch=Path(_scratch().name))


def _part(
    *names: str, moments: slice = slice(None), levels: Collection[float] | None = None
) -> Forecast:
    whole = opened(*names)
    return Subset(whole, moments=whole.moments[moments], levels=levels)


def _low_near(forecast: Forecast, latitude: float, longitude: float) -> Track:
    return deepest_low(
        forecast, Points.of(forecast.geometry).distance_km(latitude, longitude) < 900
    )


def gfs_cyclone() -> Subject:
    forecast = _part(
        "real/gfs_cyclone_20101026_1deg.nc", levels=(925, 850, 700, 600, 500, 400, 300)
    )
    return Subject(forecast, storm=_low_near(forecast, 47, -94))


def ifs_joachim() -> Subject:
    whole = opened("real/ifs_storm_joachim_20111215_fc.grib")
    forecast = Subset(whole, moments=[m for m in whole.moments if 24 <= m.lead_hours <= 42])
    return Subject(forecast, storm=_low_near(forecast, 51, 5))


def nam_lambert() -> Subject:
    name = "real/nam_lambert_florence_20180917.grib2"
    return Subject(_part(name, levels=(850, 700, 600, 500, 400, 300)))


def gfs_global() -> Subject:
    name = "real/gfs_global_2p5_20111008_f072.grib2"
    return Subject(_part(name, levels=(850, 700, 600, 500, 400, 300)))


def era5_upper(times: int = 1) -> Subject:
    name = "real/era5_upper_20221111_oldcds_packed.nc"
    return Subject(_part(name, moments=slice(times), levels=(350, 300, 250, 225, 200)))


def era5_upper_hours() -> Subject:
    return era5_upper(times=3)


def era5_norway() -> Subject:
    return Subject(_part(*NORWAY, moments=slice(2)))


def wave_stretched() -> Subject:
    forecast = _part(
        "wave/wave_stretched_anemoi.nc", moments=slice(-1, None), levels=(700, 500, 400)
    )
    fine = np.arange(forecast.geometry.size) < WAVE_FINE_POINTS
    return Subject(forecast, fine=fine, storm=deepest_low(forecast, fine))


def wave_global() -> Subject:
    return Subject(_part("wave/wave_global.zarr.zip", moments=slice(None, None, 4)))


def wave_hourly() -> Subject:
    return Subject(_part("wave/wave_hourly_cf.nc"))


def ifs_ensemble() -> Subject:
    """Ten perturbed members, with an eleventh as their truth: reliable by construction."""
    whole = opened("real/ifs_ens_storm_stjude_20131025.grib")
    members = [moment for moment in whole.moments if moment.member in range(1, 11)]
    return Subject(Subset(whole, moments=members), truth=OneMember(whole, 11))


def synthetic_storm(leads: tuple[float, ...] = (6,)) -> Subject:
    """A deepening storm in a 20 km patch of an O40 grid, with eddies down to 4 spacings."""
    grid = geometries.stretched(geometries.lambert(20.0, (110, 110)), geometries.octahedral(40))
    storm = Vortex(54.0, 7.0, depth_hpa=28.0, deepening_hpa_per_day=20.0, eastward=9.0)
    large = Weather(smallest_km=1100.0, wind=6.0, moist=True)
    small = replace(large, largest_km=1100.0, smallest_km=80.0, within=Disc(55.0, 10.0, 950.0))
    forecast, twin = (
        SampledForecast(
            Atmosphere((Jet(mirrored=True), Humidity(), storm, large, replace(small, seed=seed))),
            grid.geometry,
            levels=(850, 700, 500, 400),
            leads=leads,
        )
        for seed in (1, 2)
    )
    track = {moment.valid: storm.centre(moment.lead_hours) for moment in forecast.moments}
    return Subject(forecast, fine=grid.fine, storm=track, twin=twin)


def synthetic_storm_hours() -> Subject:
    return synthetic_storm(leads=(0, 6, 12))


_globe = partial(
    SampledForecast,
    Atmosphere((Jet(mirrored=True), Humidity(), Weather(smallest_km=1500, moist=True))),
    geometries.gaussian(24),
    levels=(1000, 850, 700, 500, 300, 200),
)


def _errors(seed: int) -> ErrorGrowth:
    return ErrorGrowth(Weather(seed, smallest_km=1500, wind=5.0))


def synthetic_globe() -> Subject:
    return Subject(_globe(leads=(0, 24, 48, 72)))


def synthetic_ensemble() -> Subject:
    """The truth is drawn like a member, so the ensemble is reliable."""
    leads = (0, 24, 48)
    ensemble = _globe(errors=_errors(1), leads=leads, members=range(6))
    return Subject(
        Subset(ensemble, levels=(850, 500)), truth=_globe(errors=_errors(2), leads=leads)
    )


def daily_runs(errors: ErrorGrowth) -> Forecast:
    """Four runs, a day apart, that all reach one valid time."""
    starts = [EPOCH + timedelta(days=day) for day in range(4)]
    runs = _globe(errors=errors, starts=starts, leads=(0, 24, 48, 72))
    last = [moment for moment in runs.moments if moment.valid == starts[-1]]
    return Subset(runs, moments=last, levels=(850, 500))


def synthetic_runs() -> Subject:
    return Subject(daily_runs(replace(_errors(1), initial_share=0.1)))


_MAKERS: dict[str, Callable[[], Subject]] = {
    maker.__name__: maker
    for maker in (
        gfs_cyclone,
        ifs_joachim,
        nam_lambert,
        gfs_global,
        era5_upper,
        era5_upper_hours,
        era5_norway,
        wave_stretched,
        wave_global,
        wave_hourly,
        ifs_ensemble,
        synthetic_storm,
        synthetic_storm_hours,
        synthetic_globe,
        synthetic_ensemble,
        synthetic_runs,
    )
}


@cache
def subject(name: str) -> Subject:
    return _MAKERS[name]()
