"""Every family of planted faults: how it is planted, at which sizes, and what must be found.

There are four sets. Limits are tuned on `development` and never on `test`; in those and in
`regimes`, every family is planted in every subject that has what it needs. The families of
`regression` name their subjects, and say exactly what the report must hold.
"""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np

from benchmarks.detection import extremes, patterns
from benchmarks.detection.family import Family, Unit
from benchmarks.detection.scoring import Expected
from benchmarks.detection.subjects import daily_runs
from tests.support import faults
from tests.support.faults import CHANGING, WINDS, added, retimed
from wxaudit.physics.core.constants import GRAVITY
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.synthetic.faults import add_white_noise
from wxaudit.physics.synthetic.forecasts import ErrorGrowth
from wxaudit.physics.synthetic.places import Around, Place
from wxaudit.physics.synthetic.waves import Weather

METRES, HPA, KELVIN, SPEED = Unit("m", GRAVITY), Unit("hPa", 100), Unit("K"), Unit("m/s")
TIMES, KM, DEGREES, CELLS = Unit("times"), Unit("km"), Unit("degrees"), Unit("cells")
SHARE, RATE, LEAK = Unit("of the area"), Unit("mm a day"), Unit("%/day")

Z, T, Q, W = ("geopotential",), ("temperature",), ("specific_humidity",), ("omega",)
WIND, WIND10, RAIN = ("u", "v"), ("u10", "v10"), ("precipitation",)
ALOFT, MASS = (*Z, *T, *WIND, *Q), ("mslp", *Z)


def _near_500_hpa(family, subject, seed):
    levels = subject.forecast.variables[family.variables[0]][1:]
    return replace(family, place=Place(levels=[min(levels, key=lambda level: abs(level - 500))]))


def _shuffled(step, count):
    return np.append(0, 1 + np.random.default_rng(2).permutation(count - 1))[step]


def _swapped(step, count):
    return {1: count - 2, count - 2: 1}.get(step, step)


DEVELOPMENT = {
    "agreement": (
        Family("sea_level_offset", ("mslp",), faults.offset, (8, 4, 2, 1), HPA),
        Family("screen_warm", ("t2m",), faults.offset, (12, 8, 5, 3), KELVIN),
        Family("screen_half_a_day_late", ("t2m",), retimed(lambda i, n: (i + 2) % n),
               needs="times"),
        Family("ground_pressure_offset", ("surface_pressure",), faults.offset, (-10, -5, -2), HPA),
        Family("surface_wind_of_another_day", WIND10, retimed(lambda i, n: (i + n // 2) % n),
               needs="times"),
        Family("surface_wind_strong", WIND10, faults.scaled, (2.5, 2, 1.6), TIMES),
        Family("omega_reversed", W, faults.scaled, (-1,), TIMES),
        Family("omega_strong", W, faults.scaled, (4, 3, 2), TIMES),
        Family("winds_weak", WIND, faults.scaled, (0.7, 0.8, 0.9), TIMES),
        Family("winds_turned", WIND, faults.turned, (25, 15, 10), DEGREES),
        Family("winds_displaced", WIND, faults.displaced, (500, 250), KM),
        Family("v_is_u", ("v",), faults.other_component),
        Family("air_warm", T, faults.offset, (3, 2, 1), KELVIN),
        Family("air_damped", T, faults.damped, (0.6, 0.8), TIMES),
        Family("height_offset_on_a_level", Z, faults.offset, (40, 20, 10), METRES, "levels",
               adjust=_near_500_hpa),
        Family("air_dry", Q, faults.scaled, (0.5, 0.7), TIMES),
        Family("rain_mirrored", RAIN, faults.mirrored, needs="rows"),
        Family("rain_heavy", RAIN, faults.scaled, (4, 3, 2), TIMES),
        Family("terrain_mirrored", ("orography",), faults.mirrored, needs="rows land_fraction"),
    ),
    "time": (
        Family("frozen", CHANGING, retimed(lambda i, n: min(i, n // 2)), needs="times"),
        Family("shuffled", CHANGING, retimed(_shuffled), needs="times"),
        Family("backwards", CHANGING, retimed(lambda i, n: n - 1 - i), needs="times"),
        Family("air_oscillates", T, faults.alternating, (2, 1, 0.5), KELVIN, "times"),
    ),
    "noise": (
        Family("hot_spot", T, added(patterns.hot_spot), (40, 20, 10), KELVIN, "times rows"),
        Family("wind_noise_grows", WIND, faults.growing(added(patterns.white)), (1.5, 0.7, 0.3),
               SPEED, "times"),
        Family("height_ripples", Z, added(patterns.ripples(0.9, 2.2)), (3, 2, 1), METRES,
               "rows fine"),
        Family("fine_zone_ripples", Z, added(patterns.in_the_fine_zone(80, 0)), (2, 1, 0.5), METRES,
               "stretched"),
    ),
    "blur": (
        Family("blur_after_the_start", ALOFT, faults.after_start(faults.blurred), (2, 1.5, 1),
               CELLS, "times fine"),
    ),
    "balance": (
        Family("winds_fade", WIND, faults.growing(faults.scaled, 1), (0.7, 0.8, 0.9), TIMES,
               "times"),
    ),
    "pattern": (
        Family("air_in_patches", T, added(patterns.patches(8)), (0.7, 0.5, 0.25), KELVIN, "rows"),
        Family("mesh_in_u", ("u",), added(patterns.hexagons), (1, 0.5, 0.25), SPEED, "rows"),
        Family("height_rim", Z, added(patterns.rim(6)), (10, 6, 3), METRES, "rows region"),
        Family("height_wrap", Z, added(patterns.ramp), (40, 20, 10), METRES, "rows globe"),
        Family("air_at_the_poles", T, added(patterns.at_the_poles), (2, 1, 0.5), KELVIN, "poles"),
    ),
    "extremes": (
        Family("storm_surface_wind_weak", WIND10, extremes.in_the_storm(faults.scaled), (0.65, 0.8),
               TIMES, "storm"),
        Family("storm_filled_but_windy", ("mslp",), extremes.in_the_storm(extremes.filled),
               (0.5, 0.7), TIMES, "storm"),
        Family("storm_flattened", (*MASS, *WINDS), extremes.in_the_storm(extremes.flattened),
               (0.5, 0.7), TIMES, "storm"),
        Family("drizzle_everywhere", RAIN, extremes.drizzling, (1, 0.3), RATE),
        Family("heavy_rain_squeezed", RAIN, extremes.top_squeezed, (0.3, 0.5), TIMES),
        Family("surface_wind_clipped", WIND10, extremes.speed_clipped, (0.1, 0.02), SHARE),
    ),
}  # fmt: skip

TEST = {
    "agreement": (
        Family("sea_level_damped", ("mslp",), faults.damped, (0.5, 0.7, 0.85), TIMES),
        Family("sea_level_displaced", ("mslp",), faults.displaced, (600, 300, 150), KM),
        Family("screen_cold", ("t2m",), faults.offset, (-12, -8, -5), KELVIN),
        Family("screen_upside_down", ("t2m",), faults.upside_down, needs="rows"),
        Family("screen_is_the_lowest_level", ("t2m",), faults.lowest_of({"t2m": "temperature"})),
        Family("ground_pressure_scaled", ("surface_pressure",), faults.scaled,
               (1.015, 1.007, 1.003), TIMES),
        Family("surface_wind_swapped", WIND10, faults.other_component),
        Family("surface_wind_turned", WIND10, faults.turned, (-70, -45, -30), DEGREES),
        Family("surface_wind_weak", WIND10, faults.scaled, (0.3, 0.5, 0.7), TIMES),
        Family("omega_displaced", W, faults.displaced, (1200, 600), KM),
        Family("omega_weak", W, faults.scaled, (0.2, 0.35, 0.5), TIMES),
        Family("winds_strong", WIND, faults.scaled, (1.35, 1.25, 1.12), TIMES),
        Family("winds_weak_on_a_level", WIND, faults.scaled, (0.6, 0.75, 0.85), TIMES, "levels",
               adjust=_near_500_hpa),
        Family("v_reversed", ("v",), faults.scaled, (-1,), TIMES),
        Family("u_offset", ("u",), faults.offset, (8, 5, 3), SPEED),
        Family("heights_damped", Z, faults.damped, (0.7, 0.8, 0.9), TIMES),
        Family("air_displaced", T, faults.displaced, (800, 400, 200), KM, "geopotential"),
        Family("air_cold_on_a_level", T, faults.offset, (-5, -3, -2), KELVIN, "levels",
               adjust=_near_500_hpa),
        Family("level_is_the_one_below", WIND, faults.level_below, needs="levels",
               adjust=_near_500_hpa),
        Family("humidity_upside_down", Q, faults.upside_down, needs="rows"),
        Family("rain_displaced", RAIN, faults.displaced, (2500, 1200), KM),
        Family("rain_slight", RAIN, faults.scaled, (0.1, 0.25), TIMES),
        Family("terrain_halved", ("orography",), faults.scaled, (0.5, 0.8), TIMES,
               "surface_pressure t2m"),
    ),
    "time": (
        Family("one_step_repeated", CHANGING, retimed(lambda i, n: i - (i == n // 2)),
               needs="times"),
        Family("winds_frozen", WIND, retimed(lambda i, n: min(i, 2)), needs="times"),
        Family("two_steps_swapped", CHANGING, retimed(_swapped), needs="times"),
        Family("restarted", CHANGING, retimed(lambda i, n: i % (2 * n // 3)), needs="times"),
        Family("there_and_back", CHANGING, retimed(lambda i, n: min(i, 2 * (n // 2) - i)),
               needs="times"),
        Family("heights_oscillate", Z, faults.alternating, (30, 15, 8), METRES, "times"),
        Family("heights_jump", Z, faults.from_halfway(faults.offset), (100, 50), METRES, "times"),
    ),
    "noise": (
        Family("wind_blows_up", ("u",), added(patterns.spreading_checkerboard), (80, 40, 20), SPEED,
               "times rows"),
        Family("air_noise_grows", T, faults.growing(added(patterns.white)), (1.2, 0.6, 0.3), KELVIN,
               "times"),
        Family("longer_height_ripples", Z, faults.after_start(added(patterns.ripples(1.2, 2.6))),
               (3, 2, 1), METRES, "times rows fine"),
        Family("checkerboard_in_v", ("v",), added(patterns.waves((0.5, 0.5))), (1, 0.5, 0.25),
               SPEED, "rows"),
        Family("speckle_stays_put", T, added(patterns.fixed_speckle), (0.8, 0.4), KELVIN,
               "rows times"),
        Family("fine_zone_wind_stripes", ("u",), added(patterns.in_the_fine_zone(60, 1)), (1, 0.5),
               SPEED, "stretched"),
    ),
    "blur": (
        Family("blur_grows", ALOFT, faults.growing(faults.blurred), (2.5, 1.5, 1), CELLS, "times"),
        Family("air_blurs_halfway", T, faults.from_halfway(faults.blurred), (2, 1.5, 1), CELLS,
               "times"),
    ),
    "balance": (
        Family("air_cools", T, faults.growing(faults.offset), (-3, -2, -1), KELVIN, "times"),
        Family("winds_veer", WIND, faults.growing(faults.turned), (-25, -15, -10), DEGREES,
               "times"),
    ),
    "pattern": (
        Family("heights_in_patches", Z, added(patterns.patches(5)), (8, 4, 2), METRES, "rows"),
        Family("stripes_in_air", T, added(patterns.waves((0.03, 0.19))), (0.6, 0.3, 0.15), KELVIN,
               "rows"),
        Family("one_warm_row", T, added(patterns.one_row), (2, 1, 0.5), KELVIN, "rows"),
        Family("two_tiles_of_wind", ("v",), added(patterns.two_tiles), (5, 3, 1.5), SPEED, "rows"),
        Family("heights_at_the_poles", Z, added(patterns.at_the_poles), (15, 5), METRES, "poles"),
    ),
    "extremes": (
        Family("storm_surface_wind_strong", WIND10, extremes.in_the_storm(faults.scaled),
               (1.7, 1.3), TIMES, "storm"),
        Family("storm_winds_weak", WINDS, extremes.in_the_storm(faults.scaled), (0.55, 0.75), TIMES,
               "storm"),
        Family("storm_too_deep", MASS, extremes.in_the_storm(extremes.filled), (1.8, 1.4), TIMES,
               "storm"),
        Family("storm_core_cold", T, extremes.in_the_storm(faults.offset, 300), (-5, -3), KELVIN,
               "storm"),
        Family("rain_clipped", RAIN, extremes.clipped, (0.05, 0.01), SHARE),
        Family("rain_negative", RAIN, extremes.less_rain, (1.5, 0.5), RATE),
        Family("gales_squeezed", WIND10, extremes.speed_squeezed, (0.3, 0.6), TIMES),
        Family("heat_clipped", ("t2m",), extremes.clipped, (0.1, 0.02), SHARE),
    ),
}  # fmt: skip


def _on_the_middle_level(family, subject, seed):
    expected = replace(family.expected, level=subject.middle_level)
    return replace(family, place=Place(levels=[subject.middle_level]), expected=expected)


def _in_the_fine_zone(family, subject, seed):
    return replace(family, place=Place(points=subject.fine))


def _in_the_cyclone(family, subject, seed):
    around = Around(subject.forecast.geometry, subject.storm, radius_km=450.0)
    return replace(family, place=Place(points=around))


def _in_u_or_v(family, subject, seed):
    component = "uv"[seed % 2]
    return replace(family, variables=(component,), expected=Expected("noise", variable=component))


def _along_the_track(family, subject, seed):
    return replace(family, change=extremes.storm_removed(subject.storm))


def _at_the_last_lead(family, subject, seed):
    *_, before, last = subject.leads
    expected = replace(family.expected, first_lead=last)
    return replace(family, change=faults.blowing_up(last, last - before), expected=expected)


def _warm_or_cold(request, kelvin):
    return faults.offset(request, kelvin * (-1) ** request.seed)


@cache
def _diverging_runs(seed: int) -> Forecast:
    """Each later run is further from the truth, where it should be closer."""
    errors = Weather(seed, smallest_km=1500, wind=5.0)
    return daily_runs(ErrorGrowth(errors, initial_share=0.6, doubling_hours=-18.0))


def _from_diverging_runs(request, _):
    return _diverging_runs(request.seed).read(request.variable, request.moment, request.level)


REAL = ("gfs_cyclone", "ifs_joachim", "nam_lambert", "gfs_global", "era5_upper", "era5_norway")
STRETCHED = ("wave_stretched", "synthetic_storm")
EVERY = (*REAL, "wave_hourly", *STRETCHED)
STORMS = ("gfs_cyclone", "ifs_joachim", *STRETCHED)
FEW = ("gfs_cyclone", "era5_upper", "synthetic_storm")
GLOBES = ("wave_global", "synthetic_globe")
HOURS = ("ifs_joachim", "era5_upper_hours", "synthetic_storm_hours", "wave_hourly")
BOTH, ALONE = ("original", "alone"), ("alone",)


def _height_noise(name, subjects, sizes=(1,), adjust=Family.adjust, **expected) -> Family:
    noise = Expected("noise", variable="geopotential", **expected)
    family = Family(
        name, Z, add_white_noise, (*sizes, 0.5, 0.2, 0.1), METRES, "quarter_degree", len(sizes)
    )
    return replace(family, adjust=adjust).must_give(noise, subjects, BOTH)


def _flat(name, variable, change, size) -> Family:
    expected = Expected("bad_data", variable=variable, fails=True)
    return Family(name, (variable,), change, (size,)).must_give(expected, FEW, BOTH)


def _leak(name, variables, sizes, check, subjects) -> Family:
    expected = Expected("drift", check)
    return Family(name, variables, faults.leaking, sizes, LEAK).must_give(expected, subjects, ALONE)


IMBALANCE, SMOOTH = Expected("imbalance"), Expected("over_smoothing")
REGRESSION = {
    "noise and balance": (
        _height_noise("height_noise", EVERY, (2, 1), fails=True),
        _height_noise("height_noise_on_a_level", EVERY, adjust=_on_the_middle_level),
        _height_noise("height_noise_in_the_fine_zone", STRETCHED, adjust=_in_the_fine_zone,
               zone="fine"),
        _height_noise("height_noise_in_the_cyclone", STORMS, adjust=_in_the_cyclone,
               regime="cyclone"),
        Family("wind_noise", WIND, add_white_noise, (3, 2, 1, 0.5, 0.2), SPEED, adjust=_in_u_or_v)
            .must_give(Expected("noise"), EVERY),
        Family("blur", CHANGING, faults.blurred, (1.5, 1, 0.7, 0.5), CELLS, "detail")
            .must_give(SMOOTH, EVERY),
        Family("temperature_offset", T, _warm_or_cold, (2, 1, 0.5, 0.25), KELVIN)
            .must_give(Expected("bias", "hydrostatic"), EVERY),
        Family("weak_winds", WINDS, faults.scaled, (0.8, 0.9, 0.95), TIMES)
            .must_give(IMBALANCE, EVERY),
        Family("strong_winds", WINDS, faults.scaled, (1.25, 1.1, 1.05), TIMES)
            .must_give(IMBALANCE, EVERY),
        Family("shifted_winds", WINDS, faults.displaced, (300, 150, 80), KM)
            .must_give(IMBALANCE, EVERY),
        Family("seam_step", Z, faults.offset, (5, 2, 1, 0.5), METRES, adjust=_in_the_fine_zone)
            .must_give(Expected("seam"), STRETCHED),
        Family("storm_removed", CHANGING, None, (1, 0.8, 0.5), Unit("of its depth"),
               adjust=_along_the_track)
            .must_give(Expected("missed_regime"), STORMS),
        _flat("all_nan", "temperature", faults.constant, math.nan),
        _flat("all_zero", "v", faults.constant, 0),
        _flat("constant", "geopotential", faults.damped, 0),
        Family("blow_up", faults.DYNAMICS, None, (2, 0.5, 0.1), Unit("of the field's spread"),
               adjust=_at_the_last_lead)
            .must_give(Expected("instability", fails=True), HOURS, BOTH),
    ),
    "budgets, state and ensembles": (
        _leak("mass_leak", faults.PRESSURES, (0.05, 0.03, 0.015), "dry_mass", GLOBES),
        _leak("water_leak", Q, (5, 2, 1), "water", ("synthetic_globe",)),
        _leak("energy_leak", T, (0.5, 0.2, 0.1), "energy", GLOBES),
        Family("humidity", Q, faults.scaled, (1.5, 1.3, 1.2, 1.1), TIMES)
            .must_give(Expected("out_of_bounds"),
               ("gfs_cyclone", "gfs_global", "nam_lambert", "synthetic_storm"), ALONE),
        Family("narrow_spread", CHANGING, faults.spread_scaled, (0.5, 0.65, 0.8), TIMES)
            .must_give(Expected("overconfidence"), ("ifs_ensemble", "synthetic_ensemble"), ALONE),
        Family("frozen_spread", CHANGING, faults.spread_frozen)
            .must_give(Expected(check="perturbation_growth"), ("synthetic_ensemble",), ALONE),
        Family("blur_in_spectra", CHANGING, faults.blurred, (1.5,), CELLS)
            .must_give(Expected("over_smoothing", "spectra"),
               ("gfs_cyclone", "nam_lambert", "gfs_global")),
        Family("diverging_runs", CHANGING, _from_diverging_runs)
            .must_give(Expected(check="run_consistency"), ("synthetic_runs",), ALONE),
        Family("reversed_surface_wind", WIND10, faults.scaled, (-1,), TIMES)
            .must_give(Expected(check="surface_wind"), ("gfs_cyclone", "synthetic_storm"), BOTH),
        Family("unstable_layer", T, faults.offset, (10, 5, 2), KELVIN, place=Place(levels=[700]))
            .must_give(Expected(check="lapse_rate"), ("gfs_cyclone", "nam_lambert")),
        *(
            Family(f"reversed_omega_in_{check}", W, faults.scaled, (-1,), TIMES).must_give(
                Expected(check=check), ("wave_hourly",)
            )
            for check in ("continuity", "thermodynamic")
        ),
        Family("strong_winds_in_momentum", WINDS, faults.scaled, (1.25,), TIMES)
            .must_give(Expected(check="momentum"), ("era5_upper_hours", "wave_hourly")),
    ),
}  # fmt: skip


def _confined(regime, name, variables, change, sizes, unit, levels=None) -> Family:
    """A fault that exists only inside one regime."""

    def adjust(family, subject, seed):
        weights = partial(extremes.in_regime, subject.forecast, regime)
        held = subject.forecast.variables[variables[0]]
        chosen = levels and [level for level in held if levels[1] <= level <= levels[0]]
        return replace(family, place=Place(levels=chosen, points=weights))

    return Family(
        f"{regime}_{name}", variables, change, sizes, unit, regime, adjust=adjust, yardsticks=ALONE
    )


WEAKER, WARMER = (0.6, 0.7, 0.8, 0.9), (3, 2, 1, 0.5)
REGIMES = {
    "confined": (
        *(
            _confined(regime, "winds_weak", WIND, faults.scaled, WEAKER, TIMES)
            for regime in ("cyclone", "tropical_cyclone", "front", "atmospheric_river", "blocking")
        ),
        _confined("cyclone", "winds_turned", WIND, faults.turned, (30, 20, 12, 8), DEGREES),
        _confined("cyclone", "air_warm", T, faults.offset, WARMER, KELVIN, (850, 400)),
        _confined("cyclone", "too_deep", ("mslp",), faults.offset, (-6, -4, -2, -1), HPA),
        _confined("cyclone", "surface_wind_weak", WIND10, faults.scaled, (0.5, 0.65, 0.8), TIMES),
        _confined("cyclone", "omega_weak", W, faults.scaled, (0.2, 0.35, 0.5), TIMES),
        _confined("jet", "winds_weak", WIND, faults.scaled, (0.7, 0.8, 0.9), TIMES, (400, 100)),
        _confined("gale", "wind_strong", WIND10, faults.scaled, (1.8, 1.5, 1.3, 1.15), TIMES),
        _confined("heat_wave", "too_warm", ("t2m",), faults.offset, (10, 7, 5, 3), KELVIN),
        _confined("cold_spell", "too_cold", ("t2m",), faults.offset, (-25, -15, -10), KELVIN),
        _confined("heavy_precipitation", "air_dry", Q, faults.scaled, (0.4, 0.6, 0.75), TIMES),
    ),
}

CATALOGUE = {"development": DEVELOPMENT, "test": TEST, "regimes": REGIMES, "regression": REGRESSION}
"""The families, by set and by group."""
_GROUPS = [group for groups in CATALOGUE.values() for group in groups.items()]
FAMILIES = {family.name: family for _, families in _GROUPS for family in families}
GROUP_OF = {family.name: group for group, families in _GROUPS for family in families}
