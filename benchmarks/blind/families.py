"""The two sets of fault families. Thresholds are tuned on the first alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.blind import edits as e
from wxaudit.physics.core.constants import GRAVITY as G
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.grids.building import grid_for
from wxaudit.physics.synthetic.faults import CHANGING, Planted
from wxaudit.physics.synthetic.places import Place

Z, T, Q, W = ("geopotential",), ("temperature",), ("specific_humidity",), ("omega",)
WIND, WIND10, RAIN = ("u", "v"), ("u10", "v10"), ("precipitation",)
ALOFT = (*Z, *T, *WIND, *Q)
KINDS = {
    "agreement": ("inconsistency", "imbalance", "bias", "out_of_bounds"),
    "time": ("discontinuity", "instability"),
    "blur": ("over_smoothing",),
    "noise": ("noise", "artefact", "instability"),
    "balance": ("inconsistency", "imbalance", "bias", "drift"),
    "pattern": ("artefact", "seam"),
    "extremes": ("bias", "imbalance", "inconsistency", "out_of_bounds", "missed_regime"),
}
"""The kinds of finding that name each group of faults rightly."""

NEEDS: dict[str, Callable[[Forecast], bool]] = {
    "times": lambda f: len(f.moments) >= 5,
    "rows": lambda f: f.geometry.form != "points",
    "globe": lambda f: grid_for(f.geometry).is_global,
    "region": lambda f: not grid_for(f.geometry).is_global,
    "poles": lambda f: bool((np.abs(f.geometry.latitude) > 89.99).any()),
    "stretched": lambda f: grid_for(f.geometry).kind == "stretched",
    "fine": lambda f: min(grid_for(f.geometry).zone_spacing) < 60e3,
}


@dataclass(frozen=True)
class Family:
    name: str
    group: str
    variables: tuple[str, ...]
    change: e.Change
    sizes: tuple[float, ...] = (1,)
    """The one that is counted, and then ever milder ones."""
    needs: str = ""
    """Names from NEEDS, or variables."""
    one_level: bool = False
    unit: tuple[float, str] = (1, "")

    def fits(self, forecast: Forecast) -> bool:
        has = forecast.variables.keys()
        needs = (NEEDS[n](forecast) if n in NEEDS else n in has for n in self.needs.split())
        levels = len(forecast.variables.get(self.variables[0], ())) > 2 or not self.one_level
        return not has.isdisjoint(self.variables) and levels and all(needs)

    def plant(self, forecast: Forecast, size: float) -> Forecast:
        place = None
        if self.one_level:
            levels = forecast.variables[self.variables[0]][1:]
            place = Place(levels=[min(levels, key=lambda level: abs(level - 500))])
        return Planted(forecast, e.Edit(self.variables, self.change, size * self.unit[0]), place)


METRES, HPA, KELVIN, SPEED = (G, "m"), (100, "hPa"), (1, "K"), (1, "m/s")
TIMES, KM, DEGREES, CELLS = (1, "times"), (1, "km"), (1, "degrees"), (1, "cells")
F, A = Family, "agreement"
HEXAGONS = e.waves((0, 1 / 7), (0.124, 1 / 14), (-0.124, 1 / 14))


def _shuffled(step, count, _):
    return np.append(0, 1 + np.random.default_rng(2).permutation(count - 1))[step]


def _swapped(step, count, _):
    return {1: count - 2, count - 2: 1}.get(step, step)


DEVELOPMENT = (
    F("sea_level_offset", A, ("mslp",), e.offset, (8, 4, 2, 1), unit=HPA),
    F("screen_warm", A, ("t2m",), e.offset, (12, 8, 5, 3), unit=KELVIN),
    F("screen_half_a_day_late", A, ("t2m",), e.retimed(lambda i, n, _: (i + 2) % n), needs="times"),
    F("ground_pressure_offset", A, ("surface_pressure",), e.offset, (-10, -5, -2), unit=HPA),
    F(
        "surface_wind_of_another_day",
        A,
        WIND10,
        e.retimed(lambda i, n, _: (i + n // 2) % n),
        needs="times",
    ),
    F("surface_wind_strong", A, WIND10, e.scaled, (2.5, 2, 1.6), unit=TIMES),
    F("omega_reversed", A, W, e.scaled, (-1,), unit=TIMES),
    F("omega_strong", A, W, e.scaled, (4, 3, 2), unit=TIMES),
    F("winds_weak", A, WIND, e.scaled, (0.7, 0.8, 0.9), unit=TIMES),
    F("winds_turned", A, WIND, e.turned, (25, 15, 10), unit=DEGREES),
    F("winds_displaced", A, WIND, e.displaced, (500, 250), unit=KM),
    F("v_is_u", A, ("v",), e.partner),
    F("air_warm", A, T, e.offset, (3, 2, 1), unit=KELVIN),
    F("air_damped", A, T, e.damped, (0.6, 0.8), unit=TIMES),
    F("height_offset_on_a_level", A, Z, e.offset, (40, 20, 10), one_level=True, unit=METRES),
    F("air_dry", A, Q, e.scaled, (0.5, 0.7), unit=TIMES),
    F("rain_mirrored", A, RAIN, e.mirrored, needs="rows"),
    F("rain_heavy", A, RAIN, e.scaled, (4, 3, 2), unit=TIMES),
    F("terrain_mirrored", A, ("orography",), e.mirrored, needs="rows land_fraction"),
    F("frozen", "time", CHANGING, e.retimed(lambda i, n, _: min(i, n // 2)), needs="times"),
    F("shuffled", "time", CHANGING, e.retimed(_shuffled), needs="times"),
    F("backwards", "time", CHANGING, e.retimed(lambda i, n, _: n - 1 - i), needs="times"),
    F("air_oscillates", "time", T, e.alternating, (2, 1, 0.5), "times", unit=KELVIN),
    F("hot_spot", "noise", T, e.added(e.hot_spot), (40, 20, 10), "times rows", unit=KELVIN),
    F(
        "blur_after_the_start",
        "blur",
        ALOFT,
        e.after_start(e.blurred),
        (2, 1.5, 1),
        "times fine",
        unit=CELLS,
    ),
    F("wind_noise_grows", "noise", WIND, e.growing(e.noisy), (1.5, 0.7, 0.3), "times", unit=SPEED),
    F("winds_fade", "balance", WIND, e.growing(e.scaled, 1), (0.7, 0.8, 0.9), "times", unit=TIMES),
    F(
        "height_ripples",
        "noise",
        Z,
        e.added(e.ripples(0.9, 2.2)),
        (3, 2, 1),
        "rows fine",
        unit=METRES,
    ),
    F("air_in_patches", "pattern", T, e.added(e.patches(8)), (0.7, 0.5, 0.25), "rows", unit=KELVIN),
    F("mesh_in_u", "pattern", ("u",), e.added(HEXAGONS), (1, 0.5, 0.25), "rows", unit=SPEED),
    F("height_rim", "pattern", Z, e.added(e.rim(6)), (10, 6, 3), "rows region", unit=METRES),
    F("height_wrap", "pattern", Z, e.added(e.ramp), (40, 20, 10), "rows globe", unit=METRES),
    F("air_at_the_poles", "pattern", T, e.added(e.at_the_poles), (2, 1, 0.5), "poles", unit=KELVIN),
    F(
        "fine_zone_ripples",
        "noise",
        Z,
        e.added(e.in_the_fine_zone(80, 0)),
        (2, 1, 0.5),
        "stretched",
        unit=METRES,
    ),
)

TEST = (
    F("sea_level_damped", A, ("mslp",), e.damped, (0.5, 0.7, 0.85), unit=TIMES),
    F("sea_level_displaced", A, ("mslp",), e.displaced, (600, 300, 150), unit=KM),
    F("screen_cold", A, ("t2m",), e.offset, (-12, -8, -5), unit=KELVIN),
    F("screen_upside_down", A, ("t2m",), e.upside_down, needs="rows"),
    F("screen_is_the_lowest_level", A, ("t2m",), e.lowest_of({"t2m": "temperature"})),
    F(
        "ground_pressure_scaled",
        A,
        ("surface_pressure",),
        e.scaled,
        (1.015, 1.007, 1.003),
        unit=TIMES,
    ),
    F("surface_wind_swapped", A, WIND10, e.partner),
    F("surface_wind_turned", A, WIND10, e.turned, (-70, -45, -30), unit=DEGREES),
    F("surface_wind_weak", A, WIND10, e.scaled, (0.3, 0.5, 0.7), unit=TIMES),
    F("omega_displaced", A, W, e.displaced, (1200, 600), unit=KM),
    F("omega_weak", A, W, e.scaled, (0.2, 0.35, 0.5), unit=TIMES),
    F("winds_strong", A, WIND, e.scaled, (1.35, 1.25, 1.12), unit=TIMES),
    F("winds_weak_on_a_level", A, WIND, e.scaled, (0.6, 0.75, 0.85), one_level=True, unit=TIMES),
    F("v_reversed", A, ("v",), e.scaled, (-1,), unit=TIMES),
    F("u_offset", A, ("u",), e.offset, (8, 5, 3), unit=SPEED),
    F("heights_damped", A, Z, e.damped, (0.7, 0.8, 0.9), unit=TIMES),
    F("air_displaced", A, T, e.displaced, (800, 400, 200), "geopotential", unit=KM),
    F("air_cold_on_a_level", A, T, e.offset, (-5, -3, -2), one_level=True, unit=KELVIN),
    F("level_is_the_one_below", A, WIND, e.level_below, one_level=True),
    F("humidity_upside_down", A, Q, e.upside_down, needs="rows"),
    F("rain_displaced", A, RAIN, e.displaced, (2500, 1200), unit=KM),
    F("rain_slight", A, RAIN, e.scaled, (0.1, 0.25), unit=TIMES),
    F(
        "terrain_halved",
        A,
        ("orography",),
        e.scaled,
        (0.5, 0.8),
        "surface_pressure t2m",
        unit=TIMES,
    ),
    F(
        "one_step_repeated",
        "time",
        CHANGING,
        e.retimed(lambda i, n, _: i - (i == n // 2)),
        needs="times",
    ),
    F("winds_frozen", "time", WIND, e.retimed(lambda i, n, _: min(i, 2)), needs="times"),
    F("two_steps_swapped", "time", CHANGING, e.retimed(_swapped), needs="times"),
    F("restarted", "time", CHANGING, e.retimed(lambda i, n, _: i % (2 * n // 3)), needs="times"),
    F(
        "there_and_back",
        "time",
        CHANGING,
        e.retimed(lambda i, n, _: min(i, 2 * (n // 2) - i)),
        needs="times",
    ),
    F("heights_oscillate", "time", Z, e.alternating, (30, 15, 8), "times", unit=METRES),
    F("heights_jump", "time", Z, e.from_halfway(e.offset), (100, 50), "times", unit=METRES),
    F(
        "wind_blows_up",
        "noise",
        ("u",),
        e.added(e.spreading_checks),
        (80, 40, 20),
        "times rows",
        unit=SPEED,
    ),
    F("blur_grows", "blur", ALOFT, e.growing(e.blurred), (2.5, 1.5, 1), "times", unit=CELLS),
    F("air_blurs_halfway", "blur", T, e.from_halfway(e.blurred), (2, 1.5, 1), "times", unit=CELLS),
    F("air_noise_grows", "noise", T, e.growing(e.noisy), (1.2, 0.6, 0.3), "times", unit=KELVIN),
    F("air_cools", "balance", T, e.growing(e.offset), (-3, -2, -1), "times", unit=KELVIN),
    F("winds_veer", "balance", WIND, e.growing(e.turned), (-25, -15, -10), "times", unit=DEGREES),
    F(
        "longer_height_ripples",
        "noise",
        Z,
        e.after_start(e.added(e.ripples(1.2, 2.6))),
        (3, 2, 1),
        "times rows fine",
        unit=METRES,
    ),
    F("heights_in_patches", "pattern", Z, e.added(e.patches(5)), (8, 4, 2), "rows", unit=METRES),
    F(
        "checkerboard_in_v",
        "noise",
        ("v",),
        e.added(e.waves((0.5, 0.5))),
        (1, 0.5, 0.25),
        "rows",
        unit=SPEED,
    ),
    F(
        "stripes_in_air",
        "pattern",
        T,
        e.added(e.waves((0.03, 0.19))),
        (0.6, 0.3, 0.15),
        "rows",
        unit=KELVIN,
    ),
    F("one_warm_row", "pattern", T, e.added(e.one_row), (2, 1, 0.5), "rows", unit=KELVIN),
    F(
        "two_tiles_of_wind",
        "pattern",
        ("v",),
        e.added(e.two_tiles),
        (5, 3, 1.5),
        "rows",
        unit=SPEED,
    ),
    F(
        "speckle_stays_put",
        "noise",
        T,
        e.added(e.fixed_speckle),
        (0.8, 0.4),
        "rows times",
        unit=KELVIN,
    ),
    F("heights_at_the_poles", "pattern", Z, e.added(e.at_the_poles), (15, 5), "poles", unit=METRES),
    F(
        "fine_zone_wind_stripes",
        "noise",
        ("u",),
        e.added(e.in_the_fine_zone(60, 1)),
        (1, 0.5),
        "stretched",
        unit=SPEED,
    ),
)

FAMILIES = {"development": DEVELOPMENT, "test": TEST}
