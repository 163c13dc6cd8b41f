"""The 2 m temperature against the air above it, and against the sun.

The residual is t2m minus the lowest level's temperature, carried to the ground at 6.5 K/km. Air
overturns when it is warmer than a dry adiabat, so the warm side has a firm limit. Inversions are
real, so the cold side is judged only where the wind mixes them out.
"""

from collections.abc import Iterator

import numpy as np

from ...core import constants
from ...core.arrays import Doubles, Mask
from ...equations.sun import HEATING_LAG, cos_zenith_angle
from ...snapshot.snapshot import Snapshot
from ..contract import Check, LevelBarrier, Metric, Residual
from ..ranges import Range, Scope, within
from ..readings import Symptom
from . import sampling
from .sampling import NAN, Sums, flag, variance

GAS = constants.DRY_AIR_GAS_CONSTANT
USUAL = np.float32(GAS * constants.STANDARD_LAPSE_RATE / constants.GRAVITY)
DRY_ADIABAT = np.float32(GAS / constants.DRY_AIR_HEAT_CAPACITY)
DEEPEST_GAP = 180.0  # hPa, from the ground to the lowest level
MIXING_WIND = 5.0  # m/s
ICE_SHEETS = 1000.0  # m; wind drains down them inside the inversion
CLOSE = 4.0  # K
LEAST_SUNSHINE = 0.15  # the standard deviation of the sun's height, as a cosine
PRESCRIBED = 1.0  # K; land that varies less has no ground under it, as in an idealised run
BOTH = ("t2m", "temperature")


def evaluate(snapshot: Snapshot) -> Iterator[Residual | LevelBarrier]:
    if not snapshot.has("t2m"):
        return
    screen, ground = snapshot.sampled("t2m"), sampling.ground(snapshot)
    height, water = sampling.terrain(snapshot), sampling.over_water(snapshot)
    mixed = None
    if height is not None and snapshot.has("u10", "v10"):
        speed = np.hypot(snapshot.sampled("u10"), snapshot.sampled("v10"))
        mixed = (speed > MIXING_WIND) & (height < ICE_SHEETS)
    air = yield from sampling.lowest_air(snapshot, ("temperature",), 0, DEEPEST_GAP)
    descent = np.log(ground / air.pressure)
    excess = screen - air.values[0] * np.exp(USUAL * descent)
    parts = {
        "overturning": (screen - air.values[0] * np.exp(DRY_ADIABAT * descent),),
        "close": (flag(np.abs(excess) < CLOSE),),
        "gap": ((ground - air.pressure) / 100,),
    }
    yield Residual((excess,), parts=parts, sampled=True)
    if mixed is not None:
        yield Residual((np.where(mixed, excess, NAN),), metric="in_wind", sampled=True)
    if water is not None:
        grid = snapshot.grid
        sun = cos_zenith_angle(
            grid.sampled(grid.latitude),
            grid.sampled(grid.longitude),
            snapshot.moment.valid,
            HEATING_LAG,
        )
        parts = {"sun": (sun,), "product": (sun * excess,)}
        yield Residual((np.where(water, NAN, excess),), metric="land", parts=parts, sampled=True)


def daily_cycle(sums: Sums) -> Doubles:
    return sampling.covariance(sums, "land", "sun", "product") / variance(sums, "sun")


def _has_day_and_night(scope: Scope) -> Mask:
    sunny = variance(scope.terms, "sun") > LEAST_SUNSHINE**2
    return sunny & (variance(scope.terms, "land") > PRESCRIBED**2)


def _with_terrain(scope: Scope) -> bool:
    """Or else mountains pass for cold air."""
    return scope.dataset.knows_terrain


def _loosening(scope: Scope) -> Doubles:
    """The further up the lowest level, the less it says of the ground."""
    return 1 + scope.terms["gap"].mean / DEEPEST_GAP


def _mean(words: str) -> Symptom:
    return Symptom("inconsistency", f"The 2 m temperature is {words}", "mean", 4, large_scale=True)


def _pattern(words: str) -> Symptom:
    return Symptom("inconsistency", f"The 2 m temperature {words}", telling=3)


_OFFSET = "too {} for the air above it$where: their mean difference at 6.5 K/km$at is $measure."
RANGES = (
    Range(
        "overturning",
        BOTH,
        margin=1.5,
        most=(
            # A desert at noon is 3 K over the adiabat.
            lambda scope: np.fmin(scope.by_area(4.0, 2.5, 1.5), 5.0),
            _mean(
                "too warm for the air above it, which would overturn$where: its mean excess over "
                "a dry adiabat$at is $measure."
            ),
        ),
    ),
    Range(
        "offset",
        BOTH,
        margin=1.0,
        least=(
            lambda scope: -scope.by_area(18, 9, 2) * _loosening(scope),
            _mean(_OFFSET.format("cold")),
        ),
        most=(
            lambda scope: scope.by_area(5, 3, 1.8) * _loosening(scope),
            _mean(_OFFSET.format("warm")),
        ),
        change=lambda scope: scope.by_area(12, 6, 1.2) * _loosening(scope),
        judged=_with_terrain,
    ),
    Range(
        "in_wind",
        BOTH,
        margin=1.5,
        least=(
            lambda scope: -scope.by_sample(6.0, 4.5, 3.0),
            _mean(
                "too cold for the air above it$where: where the wind mixes them, their mean "
                "difference at 6.5 K/km$at is $measure."
            ),
        ),
    ),
    Range(
        "scatter",
        BOTH,
        margin=1.0,
        most=(
            lambda scope: scope.by_area(6, 5.5, 3.6) * _loosening(scope),
            _pattern("does not follow the air above it$where: they differ$at by $measure."),
        ),
        change=lambda scope: scope.by_area(4, 2.5, 1.0),
        judged=_with_terrain,
    ),
    Range(
        "close",
        BOTH,
        margin=10.0,
        least=(
            lambda scope: scope.by_area(np.nan, 15, 55) / _loosening(scope),
            _mean(
                f"far from the air above it$where: the share of the area where they are within "
                f"{CLOSE:g} K$at is $measure."
            ),
        ),
    ),
    Range(
        "daily_cycle",
        ("t2m",),
        margin=np.inf,  # it may be only the file's labels that are wrong
        least=(
            lambda scope: scope.by_sample(0.0, 0.5),
            _pattern(
                "does not follow the sun$where, as when times or longitudes are out by half a day: "
                "over land, from night to an overhead sun it gains on the air above$at $measure."
            ),
        ),
        judged=_has_day_and_night,
    ),
)

SCREEN_TEMPERATURE = Check(
    name="screen_temperature",
    rank=238,
    title="The 2 m temperature's departure from the air above",
    equation="t2m - T (ps / p)^(Rd lapse / g), from the lowest level at 6.5 K/km",
    citation="Static stability: air that is warmer than a dry adiabat overturns",
    inputs=BOTH,
    metrics={
        "main": Metric("The 2 m temperature minus that of the air above, at 6.5 K/km", "K"),
        "offset": Metric("Its mean", "K", formula=lambda sums: sums["main"].mean),
        "scatter": Metric(
            "Its standard deviation", "K", formula=lambda sums: np.sqrt(variance(sums, "main"))
        ),
        "close": Metric("The share of the area where it is under 4 K", "%", "mean"),
        "in_wind": Metric("Its mean over low ground where the wind is over 5 m/s", "K", "mean"),
        "overturning": Metric("The mean excess over a dry adiabat", "K", "mean"),
        "daily_cycle": Metric(
            "Over land, its rise from night to an overhead sun", "K", formula=daily_cycle
        ),
    },
    evaluate=evaluate,
    read=within("screen_temperature", *RANGES),
    has_usual_size=False,
)
