"""The faults: how each is planted, at which sizes, in which forecasts, and what must be said."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.detection.expectations import Expected
from benchmarks.detection.subjects import Subject, daily_runs
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.synthetic import faults
from wxaudit.physics.synthetic.faults import WINDS, Planted, PlantedFault
from wxaudit.physics.synthetic.forecasts import ErrorGrowth
from wxaudit.physics.synthetic.places import Around, Place
from wxaudit.physics.synthetic.waves import Weather

Trial = tuple[Forecast, Expected]
Plant = Callable[[Subject, float, int], Trial]
"""From a subject, a size and a seed."""

QUARTER_DEGREE_KM = 28.0
LEAST_BLUR = 0.1  # m/s RMS; far under any wind's forecast error

REAL = ("gfs_cyclone", "ifs_joachim", "nam_lambert", "gfs_global", "era5_upper", "era5_norway")
STRETCHED = ("wave_stretched", "synthetic_storm")
EVERY = (*REAL, "wave_hourly", *STRETCHED)
STORMS = ("gfs_cyclone", "ifs_joachim", *STRETCHED)
FEW = ("gfs_cyclone", "era5_upper", "synthetic_storm")
GLOBES = ("wave_global", "synthetic_globe")
ENSEMBLES = ("ifs_ensemble", "synthetic_ensemble")


@dataclass(frozen=True)
class Planting:
    name: str
    plant: Plant
    subjects: tuple[str, ...]
    sizes: tuple[float, ...] = (1.0,)
    """Those that must be found."""
    units: str = ""
    smaller: tuple[float, ...] = ()
    """Ever milder sizes, tried until one is missed."""
    yardsticks: tuple[str, ...] = ("reference",)
    """Where it must be found: with a `reference`, or `alone`."""
    absent: Callable[[Subject], str | None] = lambda subject: None
    """Why, in this subject, it would not be the fault that its name says."""


def _everywhere(fault: Callable[[float, int], PlantedFault], expected: Expected) -> Plant:
    return lambda subject, size, seed: (Planted(subject.forecast, fault(size, seed)), expected)


_HEIGHT_NOISE = Expected("noise", variable="geopotential")


def _noise_on_a_level(subject: Subject, metres: float, seed: int) -> Trial:
    level = subject.middle_level
    noisy = Planted(subject.forecast, faults.height_noise(metres, seed), Place(levels=[level]))
    return noisy, replace(_HEIGHT_NOISE, level=level)


def _noise_in_the_fine_zone(subject: Subject, metres: float, seed: int) -> Trial:
    noisy = Planted(subject.forecast, faults.height_noise(metres, seed), Place(points=subject.fine))
    return noisy, replace(_HEIGHT_NOISE, zone="fine")


def _noise_in_the_cyclone(subject: Subject, metres: float, seed: int) -> Trial:
    place = Place(points=Around(subject.forecast.geometry, subject.storm or {}, radius_km=450.0))
    noisy = Planted(subject.forecast, faults.height_noise(metres, seed), place)
    return noisy, replace(_HEIGHT_NOISE, regime="cyclone")


def _wind_noise(subject: Subject, speed: float, seed: int) -> Trial:
    component = "uv"[seed % 2]
    noisy = Planted(subject.forecast, faults.WhiteNoise([component], speed, seed))
    return noisy, Expected("noise", variable=component)


def _seam_step(subject: Subject, metres: float, seed: int) -> Trial:
    place = Place(points=subject.fine)
    return Planted(subject.forecast, faults.height_step(metres), place), Expected("seam")


def _storm_removed(subject: Subject, share: float, seed: int) -> Trial:
    place = Place(points=np.full(subject.forecast.geometry.size, share))
    calm = Planted(subject.forecast, faults.StormRemoved(subject.storm or {}), place)
    return calm, Expected("missed_regime")


def _blow_up(subject: Subject, share: float, seed: int) -> Trial:
    *_, before, last = subject.leads
    fault = faults.BlowUp(last, last - before, initial_share=share, seed=seed)
    return Planted(subject.forecast, fault), Expected("instability", first_lead=last, fails=True)


def _flat(variable: str, value: float | None) -> Plant:
    expected = Expected("bad_data", variable=variable, fails=True)
    return _everywhere(lambda *_: faults.Constant([variable], value), expected)


def _diverging_runs(subject: Subject, size: float, seed: int) -> Trial:
    errors = Weather(seed, smallest_km=1500, wind=5.0)
    shrinking = ErrorGrowth(errors, initial_share=0.6, doubling_hours=-18.0)
    return daily_runs(shrinking), Expected(check="run_consistency")


def _too_coarse(subject: Subject) -> str | None:
    if subject.spacing_km <= QUARTER_DEGREE_KM:
        return None
    return "coarser than the 0.25 degree that the size is set for"


def _nothing_to_blur(subject: Subject) -> str | None:
    sharp, address = subject.forecast, ("u", subject.forecast.moments[0], subject.middle_level)
    removed = Planted(sharp, faults.Blur()).read(*address) - sharp.read(*address)
    if np.sqrt(np.nanmean(removed**2)) >= LEAST_BLUR:
        return None
    return f"nothing at the grid scale: the blur changes the wind by under {LEAST_BLUR} m/s"


def _scaled(variables: tuple[str, ...], expected: Expected) -> Plant:
    return _everywhere(lambda factor, _: faults.Scale(variables, factor), expected)


def _leak(variables: tuple[str, ...], check: str) -> Plant:
    expected = Expected("drift", check=check)
    return _everywhere(lambda rate, _: faults.MassLeak(rate, variables), expected)


def _height_noise(name: str, plant: Plant, subjects: tuple[str, ...]) -> Planting:
    """Planted everywhere at 2 m and 1 m; in one place only at 1 m, the harder of the two."""
    sizes = (2, 1) if name == "height_noise" else (1,)
    return Planting(name, plant, subjects, sizes, "m", (0.5, 0.2, 0.1), BOTH, _too_coarse)


BOTH = ("reference", "alone")
ALONE = ("alone",)
_IMBALANCE = Expected("imbalance")

BALANCE = (
    _height_noise(
        "height_noise", _everywhere(faults.height_noise, replace(_HEIGHT_NOISE, fails=True)), EVERY
    ),
    _height_noise("height_noise_on_a_level", _noise_on_a_level, EVERY),
    _height_noise("height_noise_in_the_fine_zone", _noise_in_the_fine_zone, STRETCHED),
    _height_noise("height_noise_in_the_cyclone", _noise_in_the_cyclone, STORMS),
    Planting("wind_noise", _wind_noise, EVERY, (3,), "m/s", (2, 1, 0.5, 0.2)),
    Planting(
        "blur",
        _everywhere(lambda cells, _: faults.Blur(cells), Expected("over_smoothing")),
        EVERY,
        (1.5,),
        "cells",
        (1, 0.7, 0.5),
        absent=_nothing_to_blur,
    ),
    Planting(
        "temperature_offset",
        _everywhere(
            lambda kelvin, seed: faults.Offset(["temperature"], kelvin * (-1) ** seed),
            Expected("bias", check="hydrostatic"),
        ),
        EVERY,
        (2,),
        "K",
        (1, 0.5, 0.25),
    ),
    Planting("weak_winds", _scaled(WINDS, _IMBALANCE), EVERY, (0.8,), "times", (0.9, 0.95)),
    Planting("strong_winds", _scaled(WINDS, _IMBALANCE), EVERY, (1.25,), "times", (1.1, 1.05)),
    Planting(
        "shifted_winds",
        _everywhere(lambda km, _: faults.Shift(km), _IMBALANCE),
        EVERY,
        (300,),
        "km",
        (150, 80),
    ),
    Planting("seam_step", _seam_step, STRETCHED, (5,), "m", (2, 1, 0.5)),
    Planting("storm_removed", _storm_removed, STORMS, (1,), "of its depth", (0.8, 0.5)),
    Planting("all_nan", _flat("temperature", math.nan), FEW, yardsticks=BOTH),
    Planting("all_zero", _flat("v", 0.0), FEW, yardsticks=BOTH),
    Planting("constant", _flat("geopotential", None), FEW, yardsticks=BOTH),
    Planting(
        "blow_up",
        _blow_up,
        ("ifs_joachim", "era5_upper_hours", "synthetic_storm_hours", "wave_hourly"),
        (2,),
        "of the field's spread",
        (0.5, 0.1),
        BOTH,
    ),
)

BUDGETS = (
    Planting(
        "mass_leak",
        _leak(("surface_pressure", "mslp"), "dry_mass"),
        GLOBES,
        (0.05,),
        "%/day",
        (0.03, 0.015),
        ALONE,
    ),
    Planting(
        "water_leak",
        _leak(("specific_humidity",), "water"),
        ("synthetic_globe",),
        (5,),
        "%/day",
        (2, 1),
        ALONE,
    ),
    Planting(
        "energy_leak", _leak(("temperature",), "energy"), GLOBES, (0.5,), "%/day", (0.2, 0.1), ALONE
    ),
    Planting(
        "humidity",
        _scaled(("specific_humidity",), Expected("out_of_bounds")),
        ("gfs_cyclone", "gfs_global", "nam_lambert", "synthetic_storm"),
        (1.5,),
        "times",
        (1.3, 1.2, 1.1),
        ALONE,
    ),
    Planting(
        "narrow_spread",
        _everywhere(lambda factor, _: faults.ScaledSpread(factor), Expected("overconfidence")),
        ENSEMBLES,
        (0.5,),
        "times",
        (0.65, 0.8),
        ALONE,
    ),
    Planting(
        "frozen_spread",
        _everywhere(lambda *_: faults.FrozenSpread(), Expected(check="perturbation_growth")),
        ("synthetic_ensemble",),
        yardsticks=ALONE,
    ),
    Planting(
        "blur_in_spectra",
        _everywhere(lambda cells, _: faults.Blur(cells), Expected("over_smoothing", "spectra")),
        ("gfs_cyclone", "nam_lambert", "gfs_global"),
        (1.5,),
        "cells",
    ),
    Planting("diverging_runs", _diverging_runs, ("synthetic_runs",), yardsticks=ALONE),
    Planting(
        "reversed_surface_wind",
        _scaled(("u10", "v10"), Expected(check="surface_wind")),
        ("gfs_cyclone", "synthetic_storm"),
        (-1,),
        "times",
        yardsticks=BOTH,
    ),
    Planting(
        "unstable_layer",
        lambda subject, kelvin, _: (
            Planted(subject.forecast, faults.Offset(["temperature"], kelvin), Place(levels=[700])),
            Expected(check="lapse_rate"),
        ),
        ("gfs_cyclone", "nam_lambert"),
        (10,),
        "K",
        (5, 2),
    ),
    *(
        Planting(
            f"reversed_omega_in_{check}",
            _scaled(("omega",), Expected(check=check)),
            ("wave_hourly",),
            (-1,),
            "times",
        )
        for check in ("continuity", "thermodynamic")
    ),
    Planting(
        "strong_winds_in_momentum",
        _scaled(WINDS, Expected(check="momentum")),
        ("era5_upper_hours", "wave_hourly"),
        (1.25,),
        "times",
    ),
)

GROUPS = {"noise and balance": BALANCE, "budgets, state and ensembles": BUDGETS}
PLANTINGS = {planting.name: planting for group in GROUPS.values() for planting in group}
