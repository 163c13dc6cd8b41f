"""The sound forecasts that are audited, cut down so that hundreds of audits are quick."""

import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, cached_property, partial
from pathlib import Path, PurePath

import numpy as np

from benchmarks.data import data_path
from tests.support import geometries
from tests.support.atmospheres import Humidity
from tests.support.smoothing import local_spacing
from tests.support.views import OneMember, Subset, Thinned
from wxaudit.physics.core.arrays import Mask
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.forecast.opening import open_forecast
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import EPOCH, ErrorGrowth, SampledForecast
from wxaudit.physics.synthetic.places import Track
from wxaudit.physics.synthetic.sphere import Points
from wxaudit.physics.synthetic.waves import Disc, Weather

NORWAY = ("real/era5_norway_202506_pl_newcds.nc", "real/era5_norway_202506_sfc_newcds.nc")
GFS_CYCLONE = "real/gfs_cyclone_20101026_1deg.nc"
GFS_GLOBAL = "real/gfs_global_2p5_20111008_f072.grib2"
ERA5_UPPER = "real/era5_upper_20221111_oldcds_packed.nc"
IFS_JOACHIM = "real/ifs_storm_joachim_20111215_fc.grib"
IFS_ENSEMBLE = "real/ifs_ens_storm_stjude_20131025.grib"
IFS_GLOBAL = "real/ifs_global_1deg_20170520_2lev.grib"
GEFS = "../sound/gefs_member10_global_1deg_20051208_f078.grib2"
NAM = "real/nam_lambert_florence_20180917.grib2"
WAVE_GLOBAL = "wave/wave_global.zarr.zip"
WAVE_HOURLY = "wave/wave_hourly_cf.nc"
WAVE_STRETCHED = "wave/wave_stretched_anemoi.nc"
WAVE_BRIS = ("wave/wave_bris_regional.nc", "wave/wave_bris_global.nc")
WAVE_FINE_POINTS = 42_500

LEARNED_MODEL_LEVELS = (1000, 925, 850, 700, 600, 500, 400, 300, 250, 200, 150, 100)
MIDDLE_LEVELS = (850, 700, 600, 500, 400, 300)
UPPER_LEVELS = (350, 300, 250, 225, 200)
MOST_VALUES = 1.5e6  # in the sample of a file, unless a single time holds more
MOST_TIMES, MOST_MEMBERS = 3, 2


@dataclass(frozen=True)
class Subject:
    """A sound forecast, and what is known of it."""

    forecast: Forecast
    fine: Mask | None = None
    """The points of a stretched grid's fine zone."""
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


def deepest_low(forecast: Forecast, among: Mask | None = None) -> Track:
    """The least sea-level pressure at each time, or else the least height of the lowest level."""
    variable = "mslp" if "mslp" in forecast.variables else "geopotential"
    level = next(iter(forecast.variables[variable]), None)
    latitude, longitude = forecast.geometry.flat()
    track = {}
    for valid, moment in {moment.valid: moment for moment in reversed(forecast.moments)}.items():
        field = forecast.read(variable, moment, level)
        index = np.nanargmin(field if among is None else np.where(among, field, np.nan))
        track[valid] = (float(latitude[index]), float(longitude[index]))
    return track


def _low_near(forecast: Forecast, latitude: float, longitude: float) -> Track:
    return deepest_low(
        forecast, Points.of(forecast.geometry).distance_km(latitude, longitude) < 900
    )


def gfs_cyclone() -> Subject:
    forecast = _part(GFS_CYCLONE, levels=(925, 850, 700, 600, 500, 400, 300))
    return Subject(forecast, storm=_low_near(forecast, 47, -94))


def ifs_joachim() -> Subject:
    whole = opened(IFS_JOACHIM)
    forecast = Subset(whole, moments=[m for m in whole.moments if 24 <= m.lead_hours <= 42])
    return Subject(forecast, storm=_low_near(forecast, 51, 5))


def wave_stretched() -> Subject:
    forecast = _part(WAVE_STRETCHED, moments=slice(-1, None), levels=(700, 500, 400))
    fine = np.arange(forecast.geometry.size) < WAVE_FINE_POINTS
    return Subject(forecast, fine=fine, storm=deepest_low(forecast, fine))


def ifs_ensemble() -> Subject:
    """Ten perturbed members, with an eleventh as their truth: reliable by construction."""
    whole = opened(IFS_ENSEMBLE)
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


_globe = partial(
    SampledForecast,
    Atmosphere((Jet(mirrored=True), Humidity(), Weather(smallest_km=1500, moist=True))),
    geometries.gaussian(24),
    levels=(1000, 850, 700, 500, 300, 200),
)


def _errors(seed: int) -> ErrorGrowth:
    return ErrorGrowth(Weather(seed, smallest_km=1500, wind=5.0))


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


def _sample(*names: str) -> Subject:
    """Every level and variable of a file, at the first few times and members."""
    whole = opened(*names)
    members = list(dict.fromkeys(moment.member for moment in whole.moments))[:MOST_MEMBERS]
    fields = sum(len(levels) or 1 for levels in whole.variables.values())
    affordable = int(MOST_VALUES / (fields * whole.geometry.size * len(members)))
    times = list(dict.fromkeys(moment[:2] for moment in whole.moments))
    times = times[: max(1, min(affordable, MOST_TIMES))]
    kept = [m for m in whole.moments if m[:2] in times and m.member in members]
    return Subject(Subset(whole, moments=kept))


def _file(*names: str, moments=slice(None), levels=LEARNED_MODEL_LEVELS) -> Callable[[], Subject]:
    return lambda: Subject(_part(*names, moments=moments, levels=levels))


_SAMPLED = (
    "real/era5_eda_brazil_20190810_10mem.nc",
    "real/era5_eda_global_3deg_10mem.grib",
    "real/era5_global_tl31_19590102_wb2names.nc",
    "real/era5_heatwave_chicago_19950714_sfc.nc",
    ERA5_UPPER,
    GFS_CYCLONE,
    GFS_GLOBAL,
    IFS_ENSEMBLE,
    "real/ifs_global_0p5_20100304_uv200.grib",
    "real/ifs_global_10deg_4inits_2steps.grib",
    IFS_GLOBAL,
    "real/ifs_hybrid_l137_20181114.grib2",
    "real/ifs_reduced_n48_t1000.grib",
    IFS_JOACHIM,
    "real/mpas_stretched_163842_ps.nc",
    NAM,
    "real/wrf_hurricane_katrina_20050828.nc",
    "wave/wave_bris_regional.nc",
    WAVE_GLOBAL,
    WAVE_HOURLY,
    WAVE_STRETCHED,
)
SAMPLES = {
    PurePath(names[0]).stem: partial(_sample, *names)
    for names in (*((name,) for name in _SAMPLED), NORWAY)
}
"""Files of every kind, which are audited only as they are."""

SUBJECTS: dict[str, dict[str, Callable[[], Subject]]] = {
    "development": {
        "era5_norway_early": _file(*NORWAY, moments=slice(12)),
        "gfs_cyclone": _file(GFS_CYCLONE),
        "gfs_global": _file(GFS_GLOBAL),
        "era5_upper": _file(ERA5_UPPER),
        "wave_global": _file(WAVE_GLOBAL, moments=slice(6)),
        "wave_stretched": _file(WAVE_STRETCHED, moments=slice(2)),
    },
    "test": {
        "era5_norway_late": _file(*NORWAY, moments=slice(16, None)),
        "ifs_joachim": _file(IFS_JOACHIM),
        "nam_florence": _file(NAM),
        "ifs_global": _file(IFS_GLOBAL),
        "wave_bris": _file(*WAVE_BRIS),
    },
    "regimes": {
        "gfs_1_degree": _file(GEFS),
        "gfs_stretched": lambda: Subject(Thinned(_file(GEFS)().forecast, 20, 60, 140, 310)),
        "nam_florence": _file(NAM),
        "ifs_joachim": _file(IFS_JOACHIM, moments=slice(4, 8)),
        "wave_stretched": _file(WAVE_STRETCHED, moments=slice(2)),
    },
    "regression": {
        "gfs_cyclone": gfs_cyclone,
        "ifs_joachim": ifs_joachim,
        "nam_lambert": _file(NAM, levels=MIDDLE_LEVELS),
        "gfs_global": _file(GFS_GLOBAL, levels=MIDDLE_LEVELS),
        "era5_upper": _file(ERA5_UPPER, moments=slice(1), levels=UPPER_LEVELS),
        "era5_upper_hours": _file(ERA5_UPPER, moments=slice(3), levels=UPPER_LEVELS),
        "era5_norway": _file(*NORWAY, moments=slice(2), levels=None),
        "wave_stretched": wave_stretched,
        "wave_global": _file(WAVE_GLOBAL, moments=slice(None, None, 4), levels=None),
        "wave_hourly": _file(WAVE_HOURLY, levels=None),
        "ifs_ensemble": ifs_ensemble,
        "synthetic_storm": synthetic_storm,
        "synthetic_storm_hours": partial(synthetic_storm, leads=(0, 6, 12)),
        "synthetic_globe": lambda: Subject(_globe(leads=(0, 24, 48, 72))),
        "synthetic_ensemble": synthetic_ensemble,
        "synthetic_runs": lambda: Subject(daily_runs(replace(_errors(1), initial_share=0.1))),
        **SAMPLES,
    },
}


@cache
def subject(case_set: str, name: str) -> Subject:
    return SUBJECTS[case_set][name]()
