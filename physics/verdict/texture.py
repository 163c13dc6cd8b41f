"""Judges the smallest scales of each variable: too much there is noise, too little is blur.

Every atmospheric spectrum falls with wavenumber, and white noise does not. So noise shows in the
ratio of the finest scales to the next, whatever the resolution and the weather.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wxaudit.physics.core.arrays import Doubles, Field, Mask
from wxaudit.physics.core.report import Yardstick
from wxaudit.physics.grids.grid import Grid
from wxaudit.physics.statistics.estimates import Comparison, Estimate
from wxaudit.physics.statistics.totals import Address
from wxaudit.physics.verdict.flags import (
    FAIL,
    MANY_GROUPS,
    PASS,
    Grades,
    Ledger,
    beyond_chance,
    comparable,
    excess,
    grade,
)
from wxaudit.physics.verdict.yardsticks import covers

TYPICAL_CORIOLIS = 1e-4  # 1/s
FEWEST_POINTS, POINTS_TO_CONVICT = 100, 400
WHITE = 0.8  # of white noise's ratio; a point-sampled k^-5/3 spectrum reaches 0.71
WHITE_EXCESS = 0.7
SQUARE_GRID_RATIO = 2.4
SHALLOW = 0.45  # a k^-5/3 spectrum, cut off at the grid, has 0.4
PACKING_MARGIN = 1.6  # over the RMS error of rounding
FASTEST_WAVE = 80.0  # m/s; no small-scale motion has more geopotential than this per unit of wind
SMOOTH_WARN, SMOOTH_FAIL = 0.62, 0.45


@dataclass(frozen=True)
class Amplitudes:
    """Of grid-scale variation, in the variable's units."""

    harmless: float
    """Less than this is never noise, whatever the reference has."""
    warn: float = np.inf
    """With no reference, where the spectrum is flat."""
    fail: float = np.inf
    intermittent: bool = False
    """Convection or terrain rule it, so that sound models differ widely."""


_WIND = Amplitudes(0.2, warn=0.8, fail=5)
_SURFACE_WIND = Amplitudes(0.3, warn=2, fail=8)
AMPLITUDES = {
    "geopotential": Amplitudes(2, warn=3, fail=4.5),
    "temperature": Amplitudes(0.1, warn=0.5, fail=3),
    "u": _WIND,
    "v": _WIND,
    "specific_humidity": Amplitudes(1e-4, intermittent=True),
    "omega": Amplitudes(0.05, intermittent=True),
    "mslp": Amplitudes(5, warn=30, fail=150),
    "surface_pressure": Amplitudes(30, intermittent=True),
    "t2m": Amplitudes(0.3, warn=3, fail=10),
    "u10": _SURFACE_WIND,
    "v10": _SURFACE_WIND,
}
# Height noise matters by the false wind it implies: so many m/s are harmless, warn and fail.
FALSE_WINDS = (0.3, 1.0, 2.0)


def packing_step(field: Field) -> float:
    """The spacing of the values that a field takes, if it was rounded before it was stored."""
    values = np.unique(field[:: max(1, field.size // 50_000)]).astype(np.float64)
    gaps = np.diff(values[np.isfinite(values)])
    if gaps.size < 8:
        return 0.0
    step = float(np.median(gaps[gaps < 1.5 * gaps.min()]))
    rounded = np.mean(np.abs(gaps / step - np.rint(gaps / step)) < 0.2) > 0.9
    return step if rounded else 0.0


def _added_ratio(finest: Comparison, middle: Comparison) -> Doubles:
    """Finest over middle, for what the forecast has beyond the reference."""
    added = [excess(term.forecast.value, term.reference.value) for term in (finest, middle)]
    return added[0] / added[1]


class Texture:
    def __init__(self, ledger: Ledger, grid: Grid, packing: Callable[[Address], float]) -> None:
        self._ledger, self._packing = ledger, packing
        self.packed: dict[str, set[float | None]] = {}
        """The variables and levels whose noise is no more than their rounding."""
        self.noisy_reference: set[str] = set()
        self.noisy_in_both: set[str] = set()
        # Measured on this grid, since its filters differ a little from those of any other.
        noise = np.random.default_rng(0).standard_normal(grid.size, np.float32)
        finest, small, _ = grid.small_scales(noise)
        known, zone = np.isfinite(small), grid.sampled(grid.zone)
        area = grid.sampled(grid.area)[known]
        powers = [
            np.bincount(zone[known], area * part[known] ** 2, len(grid.zones))
            for part in (finest, small - finest)
        ]
        ratios = np.sqrt(np.append(powers[0].sum() / powers[1].sum(), powers[0] / powers[1]))
        self._white = ratios[: len(ledger.zones)]
        # One-sided fits along a seam have no spectrum to speak of, so each mesh is judged alone.
        meshes = ("fine", "coarse") if grid.kind == "stretched" else ("all",)
        self._zones = np.array([zone in meshes for zone in ledger.zones])

    def judge(self, address: Address) -> None:
        ledger = self._ledger
        terms = [address.of(name) for name in ("main", "finest", "middle")]
        own = [ledger.estimates.own(term) for term in terms]
        compared = [ledger.comparison(term) for term in terms]
        if not (own[0] and own[1] and own[2]):
            return
        alone = self._grades_alone(address, own[0], own[1].value / own[2].value)
        judged = (own[0].points >= FEWEST_POINTS) & self._zones & np.isfinite(own[0].value)
        # A few convective spikes have a flat spectrum too, so it takes many points to convict.
        doubtful = (alone > PASS) & (own[0].points < POINTS_TO_CONVICT)
        judged, alone = judged & ~doubtful, np.where(doubtful, PASS, alone)
        if compared[0] and compared[1] and compared[2]:
            self._against_reference(address, compared[0], compared[1], compared[2], alone)
            judged &= ~covers(compared[0], own[0])
        _, warn, fail = self._thresholds(address)
        if np.isfinite(warn).all():
            limits = np.where(alone == FAIL, fail, warn)
            self._record(address, judged, alone, (own[0].value, limits), compared=False)

    def _ratio_at(self, whiteness: float) -> Doubles:
        """Finest over middle. Crowded columns raise it for white noise, but hardly for weather."""
        return whiteness * np.minimum(self._white, SQUARE_GRID_RATIO)

    def _thresholds(self, address: Address) -> list[Doubles]:
        """Harmless, warn and fail, by zone."""
        amplitudes = AMPLITUDES[address.variable or ""]
        winds = FALSE_WINDS if address.variable == "geopotential" else (0, 0, 0)
        return [
            np.maximum(amplitude, wind * TYPICAL_CORIOLIS * self._ledger.spacing)
            for amplitude, wind in zip(
                (amplitudes.harmless, amplitudes.warn, amplitudes.fail), winds, strict=True
            )
        ]

    def _grades_alone(self, address: Address, small: Estimate, ratio: Doubles) -> Grades:
        _, warn, fail = self._thresholds(address)
        flat = ratio > self._ratio_at(WHITE) * (1 + 2 / np.sqrt(small.points))
        if address.variable != "geopotential":
            return grade(flat & (small.value > warn), small.value > fail)
        # Near the ground, what is extrapolated under terrain is as rough as the terrain.
        clear = not self._ledger.near_ground(address)
        unphysical = flat | (
            clear & self._windless(address, small) & (ratio > self._ratio_at(SHALLOW))
        )
        return grade(unphysical & (small.value > warn), clear & (small.value > fail))

    def _windless(self, address: Address, small: Estimate) -> Mask:
        """Height ripples without the winds that any wave or eddy would have."""
        u, v = (self._ledger.estimates.own(address._replace(variable=name)) for name in "uv")
        if not (u and v):
            return np.zeros(small.value.shape, bool)
        fastest = FASTEST_WAVE + 4 * TYPICAL_CORIOLIS * self._ledger.spacing.max()
        windless: Mask = small.value > fastest * np.hypot(u.value, v.value)
        return windless

    def _against_reference(
        self,
        address: Address,
        small: Comparison,
        finest: Comparison,
        middle: Comparison,
        alone: Grades,
    ) -> None:
        variable = address.variable or ""
        values = ours, theirs = small.forecast.value, small.reference.value
        harmless = self._thresholds(address)[0]
        judged = comparable(small) & self._zones

        white = self._is_white(finest, middle)
        white &= self._real(
            address, finest, (finest.ratio >= 2) | self._white_through_column(address)
        )
        # A scaled field changes alike at every scale; noise and blur change the smallest most.
        octave = self._ledger.comparison(address.of("octave"))
        next_ratio = octave.ratio if octave else np.nan
        rough = (
            (small.ratio >= 2.5)
            & ~(small.ratio < 1.2 * next_ratio)
            & self._real(address, small, small.ratio >= 5)
        )
        # A deeper storm is rougher than a shallower one too, but its spectrum falls steeply.
        rough[2:] &= (_added_ratio(finest, middle) > self._ratio_at(SHALLOW))[2:]
        if AMPLITUDES[variable].intermittent:
            grades = grade((white & (finest.ratio >= 3)) | (rough & (small.ratio >= 5)))
        else:
            grades = grade(white | rough, (white & (finest.ratio >= 2)) | (small.ratio >= 5))
        # Noise in one storm fills too few tiles for an interval, but its spectrum still tells.
        grades = np.maximum(grades, alone * (finest.ratio >= 2))
        grades *= (excess(ours, theirs) > harmless) & (ours > theirs)
        self._record(address, judged, grades, values, compared=True)

        if (judged & (alone == FAIL) & (finest.ratio < 1.3)).any():
            self.noisy_in_both.add(variable)
        flat = finest.reference.value / middle.reference.value > self._ratio_at(WHITE)
        if (judged & flat & (theirs > harmless) & (small.ratio < SMOOTH_WARN)).any():
            self.noisy_reference.add(variable)
        if AMPLITUDES[variable].intermittent:
            return
        selective = ~(small.ratio > 0.9 * next_ratio)
        lost = (
            (small.ratio <= SMOOTH_WARN)
            & self._real(address, small, small.ratio <= SMOOTH_FAIL)
            & selective
        )
        lost &= ~flat & (theirs > AMPLITUDES[variable].harmless / 10)
        if len(lost) > 1:  # a weaker storm is smoother too, so quiet weather must agree
            lost &= lost[1] | (lost[0] & ~judged[1])
        else:  # one time or member has no regimes to ask; one storm cannot move so many tiles
            lost &= self._real(address, small, np.zeros_like(lost)) & (small.groups >= MANY_GROUPS)
        grades = grade(lost, small.ratio <= SMOOTH_FAIL)
        self._ledger.record(address, judged, grades, "smooth", "reference", values)

    def _real(self, address: Address, comparison: Comparison, gross: Mask) -> Mask:
        weather = np.log(2) * self._ledger.weather_error(address, comparison)
        error = np.hypot(comparison.log_ratio_error, weather)
        return beyond_chance(comparison, np.log(comparison.ratio), error, gross)

    def _is_white(self, finest: Comparison, middle: Comparison) -> Mask:
        flat = _added_ratio(finest, middle) > self._ratio_at(WHITE_EXCESS)
        return flat & (finest.ratio >= 1.3)

    def _white_through_column(self, address: Address) -> Mask | bool:
        """Chance does not add white variance to all levels together."""
        column = address._replace(level=None)
        finest, middle = (self._ledger.comparison(column.of(term)) for term in ("finest", "middle"))
        level = self._ledger.comparison(address.of("finest"))
        if not (finest and middle and level) or address.axes != {"level"}:
            return False
        several = finest.forecast.points > 2 * level.forecast.points
        return several & self._is_white(finest, middle) & self._real(address, finest, several)

    def _record(
        self,
        address: Address,
        judged: Mask,
        grades: Grades,
        values: tuple[Doubles, Doubles],
        *,
        compared: bool,
    ) -> None:
        noise = excess(*values) if compared else values[0]
        # Rounding too slight to be flagged can still raise a derivative, so note it regardless.
        raised = judged & (grades > 1)
        suspect = raised | (compared & judged & (values[0] > 1.5 * values[1]))
        if suspect.any():
            rounding = noise < PACKING_MARGIN * self._packing(address) / np.sqrt(12)
            if rounding[suspect].all():
                self.packed.setdefault(address.variable or "", set()).add(address.level)
                grades = grade(raised & (noise > self._thresholds(address)[2]))
        yardstick: Yardstick = "reference" if compared else "built_in"
        self._ledger.record(address, judged, grades, "noise", yardstick, values)
