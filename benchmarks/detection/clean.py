"""The cases that hold no fault: physics-model output alone, against itself and against twins."""

from collections.abc import Iterator
from functools import cache
from pathlib import PurePath
from typing import NamedTuple

from benchmarks.detection.auditing import Result, audit
from benchmarks.detection.subjects import NORWAY, opened, subject
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.synthetic.geometries import octahedral
from wxaudit.physics.synthetic.smoothing import closes
from wxaudit.physics.synthetic.twins import Coarsened, OneMember, Regridded, Repacked, Subset

MOST_VALUES = 1.5e6  # in one case, unless a single time holds more
MOST_TIMES, MOST_MEMBERS = 3, 2
FEWEST_TO_COARSEN = 24  # rows and columns

_NAMES = (
    "real/era5_eda_brazil_20190810_10mem.nc",
    "real/era5_eda_global_3deg_10mem.grib",
    "real/era5_global_tl31_19590102_wb2names.nc",
    "real/era5_heatwave_chicago_19950714_sfc.nc",
    "real/era5_upper_20221111_oldcds_packed.nc",
    "real/gfs_cyclone_20101026_1deg.nc",
    "real/gfs_global_2p5_20111008_f072.grib2",
    "real/ifs_ens_storm_stjude_20131025.grib",
    "real/ifs_global_0p5_20100304_uv200.grib",
    "real/ifs_global_10deg_4inits_2steps.grib",
    "real/ifs_global_1deg_20170520_2lev.grib",
    "real/ifs_hybrid_l137_20181114.grib2",
    "real/ifs_reduced_n48_t1000.grib",
    "real/ifs_storm_joachim_20111215_fc.grib",
    "real/mpas_stretched_163842_ps.nc",
    "real/nam_lambert_florence_20180917.grib2",
    "real/wrf_hurricane_katrina_20050828.nc",
    "wave/wave_bris_regional.nc",
    "wave/wave_global.zarr.zip",
    "wave/wave_hourly_cf.nc",
    "wave/wave_stretched_anemoi.nc",
)
FILES = {PurePath(names[0]).stem: names for names in (*((name,) for name in _NAMES), NORWAY)}
SYNTHETIC = ("synthetic_storm", "synthetic_globe", "synthetic_ensemble", "synthetic_runs")
CLEAN = (*FILES, *SYNTHETIC)


@cache
def _forecast(name: str) -> Forecast:
    """Every level and variable, at the first few times and members."""
    if name in SYNTHETIC:
        return subject(name).forecast
    whole = opened(*FILES[name])
    members = list(dict.fromkeys(moment.member for moment in whole.moments))[:MOST_MEMBERS]
    fields = sum(len(levels) or 1 for levels in whole.variables.values())
    affordable = int(MOST_VALUES / (fields * whole.geometry.size * len(members)))
    times = list(dict.fromkeys(moment[:2] for moment in whole.moments))
    times = times[: max(1, min(affordable, MOST_TIMES))]
    kept = [m for m in whole.moments if m[:2] in times and m.member in members]
    return Subset(whole, moments=kept)


def _members(forecast: Forecast) -> list[int]:
    return sorted({moment.member for moment in forecast.moments if moment.member is not None})


def _can_coarsen(forecast: Forecast) -> bool:
    shape = forecast.geometry.shape
    if forecast.geometry.form == "points":
        return True  # those here all cover the globe
    return min(shape) >= FEWEST_TO_COARSEN and not (closes(forecast.geometry) and shape[1] % 2)


def _coarsened(forecast: Forecast) -> Forecast:
    points = forecast.geometry.form == "points"
    return Regridded(forecast, octahedral(32)) if points else Coarsened(forecast, 2)


class CleanCase(NamedTuple):
    subject: str
    pairing: str

    def __str__(self) -> str:
        return f"clean/{self.subject}/{self.pairing}"

    def _pair(self) -> tuple[Forecast, Forecast | None]:
        forecast = _forecast(self.subject)
        match self.pairing:
            case "itself":
                return forecast, forecast
            case "repacked":
                return Repacked(forecast), forecast
            case "coarser_reference":
                return forecast, _coarsened(forecast)
            case "coarser_forecast":
                return _coarsened(forecast), forecast
            case "member":
                *_, one, other = _members(forecast)
                return OneMember(forecast, one), OneMember(forecast, other)
            case "twin":
                return forecast, subject(self.subject).twin
        return forecast, None

    def run(self) -> Result:
        truth = subject(self.subject).truth if self.subject in SYNTHETIC else None
        report = audit(*self._pair(), truth)
        flaws = ["a sound forecast failed"] if report.verdict == "fail" else []
        if self.pairing == "itself" and report.findings:
            flaws.append("a finding against itself")
        return Result.of(report, flaws)


def clean_cases(name: str) -> Iterator[CleanCase]:
    forecast = _forecast(name)
    pairings = {
        "alone": True,
        "itself": True,
        "repacked": True,
        "coarser_reference": _can_coarsen(forecast),
        "coarser_forecast": _can_coarsen(forecast),
        "member": len(_members(forecast)) > 1,
        "twin": name in SYNTHETIC and subject(name).twin is not None,
    }
    return (CleanCase(name, pairing) for pairing, possible in pairings.items() if possible)
