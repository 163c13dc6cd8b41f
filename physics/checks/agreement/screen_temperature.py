"""The 2 m temperature against the air above it, and against the sun.

The residual is t2m minus the lowest level's temperature, carried to the ground at 6.5 K/km. Air
overturns when it is warmer than a dry adiabat, so the warm side has a strict limit. Inversions are
real, so the cold side is judged only where the wind mixes them out.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.arrays import Doubles
from ...core.constants import DRY_AIR_GAS_CONSTANT, GRAVITY, STANDARD_LAPSE_RATE
from ...core.metrics import Metric, Terms
from ...equations.sun import HEATING_LAG, cos_zenith_angle
from ...equations.thermodynamics import KAPPA
from ...snapshot.snapshot import Snapshot
from ..cells import Cells
from ..contract import Check, Output, Residual, always
from ..rules import Rule, Symptom
from . import sampling
from .rules import disagreement, range_rule
from .sampling import NAN, flag, variance

# T is proportional to p to these powers.
USUAL_LAPSE = np.float32(DRY_AIR_GAS_CONSTANT * STANDARD_LAPSE_RATE / GRAVITY)
DRY_ADIABAT = np.float32(KAPPA)
DEEPEST_GAP = 180.0  # hPa, from the ground to the lowest level
MIXING_WIND = 5.0  # m/s
ICE_SHEETS = 1000.0  # m; wind drains down them inside the inversion
CLOSE = 4.0  # K
LEAST_SUNSHINE = 0.15  # the standard deviation of the sun's height, as a cosine
PRESCRIBED = 1.0  # K; land that varies less has no ground under it, as in an idealised run
BOTH = ("t2m", "temperature")
_of_means = partial(disagreement, priority=4, of_means=True)
OVERTURNS = _of_means(
    "The 2 m temperature is too warm for the air above it, which would overturn$where: its mean "
    "excess over a dry adiabat$at is $measure."
)
OFFSET = _of_means(
    "The 2 m temperature is too ${cold|warm} for the air above it$where: their mean difference at "
    "6.5 K/km$at is $measure."
)
COLD_IN_WIND = _of_means(
    "The 2 m temperature is too cold for the air above it$where: where the wind mixes them, their "
    "mean difference at 6.5 K/km$at is $measure."
)
FAR = _of_means(
    "The 2 m temperature is far from the air above it$where: the share of the area where they are "
    f"within {CLOSE:g} K$at is $measure."
)
APART = Symptom(
    "inconsistency",
    "The 2 m temperature does not follow the air above it$where: they differ$at by $measure.",
    priority=3,
)
AGAINST_THE_SUN = Symptom(
    "inconsistency",
    "The 2 m temperature does not follow the sun$where: over land, from night to an overhead "
    "sun it gains on the air above$at $measure. This happens when times or longitudes are out "
    "by half a day.",
    priority=3,
)


def evaluate(snapshot: Snapshot) -> Output:
    """The residual in K: everywhere, where the wind mixes the air, and over land with the sun."""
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
    excess = screen - air.values[0] * np.exp(USUAL_LAPSE * descent)
    parts = {
        "overturning": (screen - air.values[0] * np.exp(DRY_ADIABAT * descent),),
        "close": (flag(np.abs(excess) < CLOSE),),
        "gap": ((ground - air.pressure) / 100,),
    }
    yield Residual((excess,), parts=parts, sampled=True)
    if mixed is not None:
        yield Residual((np.where(mixed, excess, NAN),), metric="in_wind", sampled=True)
    if water is not None:
        grid = snapshot.dataset.grid
        place = grid.sampled(grid.latitude), grid.sampled(grid.longitude)
        sun = np.concatenate(
            [cos_zenith_angle(*place, m.valid, HEATING_LAG) for m in snapshot.moments]
        )
        parts = {"sun": (sun,), "product": (sun * excess,)}
        yield Residual((np.where(water, NAN, excess),), metric="land", parts=parts, sampled=True)


def _daily_cycle(terms: Terms) -> Doubles:
    return sampling.covariance(terms, "land", "sun", "product") / variance(terms, "sun")


def rules(cells: Cells) -> Iterator[Rule]:
    """Where the terrain is unknown, mountains pass for cold air, so fewer rules hold."""
    terms, by_area, known = cells.terms, cells.by_area, cells.dataset.knows_terrain
    in_range = partial(range_rule, cells, accuses=BOTH)
    # The further up the lowest level, the less it says of the ground.
    looser = 1 + terms["gap"].mean / DEEPEST_GAP
    match cells.metric:
        case "overturning":  # a desert at noon is 3 K over the adiabat
            yield in_range(OVERTURNS, most=np.fmin(by_area(4.0, 2.5, 1.5), 5.0), margin=1.5)
        case "offset":
            least, most = -by_area(18, 9, 2) * looser, by_area(5, 3, 1.8) * looser
            change = by_area(12, 6, 1.2) * looser
            yield in_range(OFFSET, least, most, margin=1.0, change=change, holds=known)
        case "in_wind":
            yield in_range(COLD_IN_WIND, -cells.by_sample(6.0, 4.5, 3.0), margin=1.5)
        case "scatter":
            most, change = by_area(6, 5.5, 3.6) * looser, by_area(4, 2.5, 1.0)
            yield in_range(APART, most=most, margin=1.0, change=change, holds=known)
        case "close":
            yield in_range(FAR, by_area(np.nan, 15, 55) / looser, margin=10.0)
        case "daily_cycle":  # only warns, since it may be the file's labels that are wrong
            sunny = variance(terms, "sun") > LEAST_SUNSHINE**2
            holds = sunny & (variance(terms, "land") > PRESCRIBED**2)
            holds &= cells.in_regime("all") | known
            least = cells.by_sample(-0.5, -0.2)  # a daily or monthly mean has no cycle at all
            yield in_range(AGAINST_THE_SUN, least, margin=np.inf, holds=holds, accuses=("t2m",))


SCREEN_TEMPERATURE = Check(
    name="screen_temperature",
    rank=238,
    title="The 2 m temperature's departure from the air above",
    equation="t2m - T (ps / p)^(Rd lapse / g), from the lowest level at 6.5 K/km",
    citation="Static stability: air that is warmer than a dry adiabat overturns",
    inputs=BOTH,
    metrics={
        "main": Metric("The 2 m temperature minus that of the air above, at 6.5 K/km", "K"),
        "offset": Metric("Its mean", "K", formula=lambda terms: terms["main"].mean),
        "scatter": Metric("Its standard deviation", "K", formula=sampling.deviation),
        "close": Metric("The share of the area where it is under 4 K", "%", "mean"),
        "in_wind": Metric("Its mean over low ground where the wind is over 5 m/s", "K", "mean"),
        "overturning": Metric("The mean excess over a dry adiabat", "K", "mean"),
        "daily_cycle": Metric(
            "Over land, its rise from night to an overhead sun", "K", formula=_daily_cycle
        ),
    },
    evaluate=evaluate,
    stacks=always,
    rules=rules,
    has_usual_size=False,
)
