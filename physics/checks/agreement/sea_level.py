"""Sea-level pressure against the lowest heights, by the hypsometric equation:

    mslp = p (1 + lapse Phi / (g T))^(g / (Rd lapse))

with p, Phi and T at the lowest level above ground. Producers reduce pressure under high ground in
their own ways, so that is left out.
"""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Doubles, Field
from ...core.constants import DRY_AIR_GAS_CONSTANT, GRAVITY, STANDARD_LAPSE_RATE
from ...core.errors import Unavailable
from ...core.settings import Settings
from ...forecast.model import Forecast
from ...grids.grid import Grid
from ...snapshot.snapshot import Snapshot
from ...statistics.totals import Address
from ..contract import Check, LevelBarrier, Metric, Residual
from ..evidence import Evidence
from ..ranges import WEATHER_REGIMES, Range, Scope, within
from ..readings import Symptom
from .sampling import NAN, lowest_air, terrain, variance

HIGHEST_TERRAIN = 300.0  # m
DEEPEST_GAP = 200.0  # hPa, from the ground to the lowest level
DEEP_GAP = 60.0  # hPa, from that level to the sea
LOWEST_LEVEL = 850  # hPa
EXACT = 0.8, 0.6  # hPa, in the mean and the scatter; sound models have 0.1 and 0.4
IN_STORMS = 0.0, 1.0  # hPa more
# Of the pressure across the gap: its mean temperature may be out by 8 K, but by much the same.
UNKNOWN_WARMTH = 0.028, 0.017
UNKNOWN_TERRAIN = 1.5, 4.0  # hPa more in the mean and the scatter, with high ground left in
AIR = ("geopotential", "temperature")
BOTH = ("mslp", "geopotential")


def pressure_below(pressure: Field, temperature: Field, drop: Field) -> Field:
    """So many metres under air of the given pressure and temperature."""
    exponent = np.float32(GRAVITY / (DRY_AIR_GAS_CONSTANT * STANDARD_LAPSE_RATE))
    warming = 1 + np.float32(STANDARD_LAPSE_RATE) * drop / temperature
    return np.asarray(pressure * warming**exponent)


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    if "geopotential" in forecast.derived:
        raise Unavailable("geopotential was itself derived from pressure; send the model's own")
    if max(set.intersection(*({*forecast.variables[name]} for name in AIR))) < LOWEST_LEVEL:
        raise Unavailable(f"needs geopotential and temperature at {LOWEST_LEVEL} hPa or below")


def evaluate(snapshot: Snapshot) -> Iterator[Residual | LevelBarrier]:
    if not snapshot.has("mslp"):
        return
    mslp, height = snapshot.sampled("mslp"), terrain(snapshot)
    air = yield from lowest_air(snapshot, AIR, 0, DEEPEST_GAP)
    implied = pressure_below(air.pressure, air.values[1], air.values[0] / np.float32(GRAVITY))
    excess = (mslp - implied) / 100
    if height is not None:
        excess[height > HIGHEST_TERRAIN] = NAN
    yield Residual((excess,), parts={"gap": ((implied - air.pressure) / 100,)}, sampled=True)


def _allowed(scope: Scope, aspect: int) -> Doubles:
    unknown = 0 if scope.dataset.knows_terrain else UNKNOWN_TERRAIN[aspect]
    allowed = EXACT[aspect] + UNKNOWN_WARMTH[aspect] * scope.terms["gap"].rms + unknown
    allowed[WEATHER_REGIMES:] += IN_STORMS[aspect]
    return allowed


def _with_temperature(evidence: Evidence, address: Address) -> tuple[str, ...]:
    """It is a suspect too, where the gap is deep enough for it to explain the difference."""
    terms = evidence.estimates.terms(address)
    explains = terms["main"].rms[0, 0] < sum(EXACT) + 2 * UNKNOWN_WARMTH[0] * terms["gap"].rms[0, 0]
    return (*BOTH, "temperature") * bool(explains and terms["gap"].rms[0, 0] > DEEP_GAP)


def _offset(side: str) -> Symptom:
    words = (
        f"Sea-level pressure is {side} than the heights of the lowest levels imply$where: their "
        "mean difference$at is $measure."
    )
    return Symptom("inconsistency", words, "mean", 4, large_scale=True)


SEA_LEVEL = Check(
    name="sea_level",
    rank=234,
    title="Sea-level pressure's departure from the lowest heights",
    equation="mslp - p (1 + lapse Phi / (g T))^(g / (Rd lapse)), from the lowest level",
    citation="The hypsometric equation",
    inputs=("mslp", *AIR),
    metrics={
        "main": Metric("Sea-level pressure minus what the lowest level implies", "hPa"),
        "offset": Metric("Its mean", "hPa", formula=lambda sums: sums["main"].mean),
        "scatter": Metric(
            "Its standard deviation", "hPa", formula=lambda sums: np.sqrt(variance(sums, "main"))
        ),
    },
    evaluate=evaluate,
    require=require,
    read=within(
        "sea_level",
        Range(
            "offset",
            BOTH,
            margin=0.8,
            least=(lambda scope: -_allowed(scope, 0), _offset("lower")),
            most=(lambda scope: _allowed(scope, 0), _offset("higher")),
            change=lambda scope: _allowed(scope, 0) * scope.by_sample(1, 0.6),
            vouches=("mslp",),
            narrowed=_with_temperature,
            in_every_regime=True,
        ),
        Range(
            "scatter",
            BOTH,
            margin=0.8,
            most=(
                lambda scope: _allowed(scope, 1),
                Symptom(
                    "inconsistency",
                    "The highs and lows of sea-level pressure are not those of the lowest "
                    "heights$where: the scatter of their difference$at is $measure.",
                    telling=4,
                ),
            ),
            change=lambda scope: _allowed(scope, 0) * scope.by_sample(1, 0.6),
            vouches=("mslp",),
            narrowed=_with_temperature,
            in_every_regime=True,
        ),
    ),
    has_usual_size=False,
)
