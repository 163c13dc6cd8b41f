"""What each metric of an event usually is, and what a departure from that means."""

from functools import partial
from math import exp, isnan, log, sqrt
from typing import NamedTuple

from ...core.limits import Limits, WarnFail
from ..rules import Rule, Surroundings, Symptom
from .relations import Value

SIGMAS, MORE_FOR_MANY = 3.0, 0.3  # standard errors; and more for each e-fold of events tested
AT_ONE_TIME = 2.0  # standard errors more, for a departure that does not last
SHARED = 1.5  # standard errors, by which all the events of a sound model may be off together
STEP = 0.6  # standard errors, from the limit that warns to the one that fails
WIND, SURFACE_WIND = ("u", "v"), ("u10", "v10")


class Usual(NamedTuple):
    """One metric in sound events."""

    value: float
    symptom: Symptom
    variables: tuple[str, ...]
    is_ratio: bool = False
    clears: bool = False
    """Whether passing shows its variables to be sound."""

    def departure(self, value: float) -> float:
        """From the usual value: a difference, or the logarithm of a ratio."""
        return log(max(value, 1e-6) / self.value) if self.is_ratio else value - self.value

    def errors_out(self, found: Value) -> float:
        """The same in standard errors; 0 on a side that is not judged."""
        departure = self.departure(found.value)
        size = departure / (found.high_error if departure > 0 else found.low_error)
        return 0.0 if isnan(size) else size

    def rule(self, found: Value, sigmas: float) -> Rule:
        """It warns so many standard errors from the usual value."""

        def side(error: float, sign: int) -> WarnFail:
            reaches = [sign * error * times for times in (sigmas, sigmas + STEP)]
            ends = (self.value * exp(r) if self.is_ratio else self.value + r for r in reaches)
            return WarnFail().times(sign) if isnan(error) else WarnFail(*ends)

        limits = Limits(side(found.high_error, 1), side(found.low_error, -1))
        clears = self.variables if self.clears else ()
        # A low that is too flat in height, temperature and pressure alike agrees with itself.
        is_undecided = self.variables == _BALANCE and self.is_ratio and found.value > self.value
        return Rule(
            self.symptom, limits, accuses=self.variables, clears=clears, is_undecided=is_undecided
        )

    def surroundings(self, found: Value) -> Surroundings:
        """They are sound if they depart less than half as far as the event."""
        if isnan(found.around):
            return "unknown"
        inside, around = self.departure(found.value), self.departure(found.around)
        return "alike" if around * inside > inside**2 / 2 else "sound"


def sigmas_for_one(tested: int) -> float:
    """How many standard errors the worst of so many sound events may be out."""
    return SIGMAS + MORE_FOR_MANY * log(tested)


def sigmas_for_median(events: int) -> float:
    """The same for the median of so many independent events."""
    return SHARED + SIGMAS / sqrt(events)


_symptom = partial(Symptom, priority=3)
_BALANCE = ("geopotential", *WIND)
_SCREEN = ("t2m", "temperature")
USUAL = {
    "main": Usual(
        1.03,
        _symptom(
            "imbalance",
            "The wind is too ${weak|strong} for the height field in $event. Its ratio to the "
            "balanced "
            "wind is $measure.",
            priority=5,
        ),
        _BALANCE,
        is_ratio=True,
        clears=True,
    ),
    **{
        metric: Usual(
            usual,
            _symptom(
                "imbalance",
                f"The wind {where} is too ${{weak|strong}} for the height field in $event. Its "
                "ratio to the balanced wind is $measure.",
            ),
            _BALANCE,
            is_ratio=True,
        )
        for metric, usual, where in (
            ("lower_gain", 1.07, "near 850 hPa"),
            ("upper_gain", 1.02, "near 250 hPa"),
            ("outer_gain", 1.03, "on the outskirts"),
        )
    },
    "angle": Usual(
        0.0,
        _symptom(
            "imbalance",
            "The wind crosses the height contours in $event. It is turned "
            "${clockwise|anticlockwise} from the balanced wind: by $measure.",
            priority=5,
        ),
        _BALANCE,
    ),
    "coherence": Usual(
        0.98,
        _symptom(
            "imbalance",
            "The wind does not follow the height contours in $event. Its correlation with the "
            "balanced wind is $measure.",
            priority=4,
        ),
        _BALANCE,
    ),
    "surface_gain": Usual(
        0.72,
        _symptom(
            "imbalance",
            "The 10 m wind is too ${weak|strong} for the isobars in $event. Over water, its "
            "ratio to "
            "the balanced wind is $measure.",
        ),
        ("mslp", *SURFACE_WIND),
        is_ratio=True,
    ),
    "thickness": Usual(
        0.0,
        _symptom(
            "inconsistency",
            "The air is too ${warm|cold} for the thickness of its layers in $event. The "
            "hydrostatic residual there, less that of the surroundings, is $measure.",
            priority=4,
        ),
        ("geopotential", "temperature"),
        clears=True,
    ),
    "sea_level": Usual(
        0.0,
        _symptom(
            "inconsistency",
            "Sea-level pressure is too ${low|high} for the heights above it in $event. Their "
            "difference there, less that in the surroundings, is $measure.",
            priority=4,
        ),
        ("mslp", "geopotential"),
    ),
    "surface_wind": Usual(
        1.0,
        _symptom(
            "inconsistency",
            "The 10 m wind is too ${weak|strong} for the wind above it in $event. The ratio of "
            "their speeds there, over that in the surroundings, is $measure.",
        ),
        (*SURFACE_WIND, *WIND),
        is_ratio=True,
    ),
    "surface_angle": Usual(
        13.0,
        _symptom(
            "inconsistency",
            "The 10 m wind blows the wrong way for the wind above it in $event. Its turn towards "
            "low pressure is $measure.",
        ),
        (*SURFACE_WIND, *WIND),
    ),
    "ascent": Usual(
        1.0,
        _symptom(
            "inconsistency",
            "Vertical motion is too ${weak|strong} for the inflow and outflow in $event. Their "
            "ratio there, over that in the surroundings, is $measure.",
        ),
        ("omega", *WIND),
        is_ratio=True,
    ),
    "ascent_coherence": Usual(
        0.55,
        _symptom(
            "inconsistency",
            "The air does not rise where the wind converges in $event. Their correlation is "
            "$measure.",
        ),
        ("omega", *WIND),
    ),
    "inversion": Usual(
        -2.0,
        _symptom(
            "inconsistency",
            "The 2 m temperature is too cold for the air above it in $event. Their difference at "
            "6.5 K/km is $measure.",
        ),
        _SCREEN,
    ),
    "overturning": Usual(
        1.5,
        _symptom(
            "inconsistency",
            "The 2 m temperature is too warm for the air above it in $event. Its excess over a "
            "dry adiabat is $measure.",
        ),
        _SCREEN,
    ),
    "rain_humidity": Usual(
        84.0,
        _symptom(
            "inconsistency",
            "Heavy rain falls from dry air in $event. The relative humidity above it is $measure.",
        ),
        ("precipitation", "specific_humidity"),
    ),
    "rain_ascent": Usual(
        0.35,
        _symptom(
            "inconsistency",
            "Heavy rain falls from sinking air in $event. The ascent above it is $measure.",
        ),
        ("precipitation", "omega"),
    ),
}
"""By metric."""
