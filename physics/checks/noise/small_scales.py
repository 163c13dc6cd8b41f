"""Reads the smallest scales of each variable: too much there is noise, too little is blur.

Every atmospheric spectrum falls with wavenumber, and white noise does not. So noise shows in the
ratio of the finest scales to the next, whatever the resolution and the weather.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ...core.arrays import Doubles, Field, Mask
from ...statistics.estimates import Estimate, PairedEstimate
from ...statistics.totals import Address
from ..evidence import MANY_GROUPS, Evidence
from ..readings import Allowance, Limits, Pair, Reading, Symptom, WarnFail

TYPICAL_CORIOLIS = 1e-4  # 1/s
FEWEST_POINTS = 100
POINTS_TO_CONVICT = 400  # a few convective spikes have a flat spectrum too
WHITE = 0.8  # of white noise's ratio; a point-sampled k^-5/3 spectrum reaches 0.71
WHITE_EXCESS = 0.7
SHALLOW = 0.45  # a k^-5/3 spectrum, cut off at the grid, has 0.4
SQUARE_GRID_RATIO = 2.4  # crowded columns raise white noise's ratio, but hardly the weather's
PACKING_MARGIN = 1.6  # over the RMS error of rounding
FASTEST_WAVE = 80.0  # m/s; no small-scale motion has more geopotential than this per unit of wind
STRATOSPHERE = 100  # hPa; from here up, short gravity waves grow as the air thins
WHITER = WarnFail(1.3, 2.0)  # times the reference under 3.5 spacings, where the excess is white
ROUGHER = WarnFail(2.5, 5.0)  # times the reference in the grid band, whatever its spectrum
SMOOTHER = WarnFail(1 / 0.62, 1 / 0.45)  # a blur of one cell leaves about half
INTERMITTENT_WHITER, INTERMITTENT_ROUGHER = WarnFail(3.0), WarnFail(5.0)
SELECTIVE = 1.2, 0.9  # noise and blur change the grid band by this much more than the next octave
BETWEEN_SYSTEMS = 2.0  # the factor by which two weather systems differ at small scales
FALSE_WINDS = (0.3, 1.0, 2.0)  # m/s that height noise implies: harmless, warn and fail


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

_AMPLITUDE = "the amplitude of $variable under six grid spacings$at is $measure."
NOISE = Symptom("noise", f"There is grid-scale noise in $names$where: {_AMPLITUDE}", telling=1)
WHITE_NOISE = Symptom("noise", NOISE.words.replace("six", "3.5"), telling=2)
BLUR = Symptom("over_smoothing", f"The forecast is too smooth in $names$where: {_AMPLITUDE}")
COARSE_PACKING = Symptom(
    "coarse_packing", f"{NOISE.words} The file's packing is coarse enough to explain it."
)
ROUNDING = Symptom(
    "rounding",
    "The grid-scale noise in $names is no more than the file's packing explains, so it and what it "
    "adds to the residuals are not held against the model.",
)
ROUGH_REFERENCE = Symptom(
    "rough_reference",
    "The reference has grid-scale noise in $names, so the forecast is not blamed for having less.",
)
SHARED_NOISE = Symptom(
    "shared_noise",
    "The noise in $names is beyond the built-in limit, but the reference has it too, and is the "
    "yardstick. Audit the forecast alone to judge it.",
)


def packing_step(field: Field) -> float:
    """The spacing of the values that a field takes, if it was rounded before it was stored."""
    values = np.unique(field[:: max(1, field.size // 50_000)]).astype(np.float64)
    gaps = np.diff(values[np.isfinite(values)])
    if gaps.size < 8:
        return 0.0
    step = float(np.median(gaps[gaps < 1.5 * gaps.min()]))
    rounded = np.mean(np.abs(gaps / step - np.rint(gaps / step)) < 0.2) > 0.9
    return step if rounded else 0.0


def thin_air(level: float | None) -> float:
    return float(np.sqrt(2 * STRATOSPHERE / level)) if level and level <= STRATOSPHERE else 1.0


def _added(both: PairedEstimate) -> Doubles:
    """The RMS of what would have to be added to the smaller."""
    added: Doubles = np.sqrt(np.abs(both.forecast.value**2 - both.reference.value**2))
    return added


class SmallScales:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, grid = evidence, evidence.dataset.grid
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
        self.white = np.minimum(ratios[: len(evidence.zones)], SQUARE_GRID_RATIO)
        """Finest over middle, for white noise."""
        # One-sided fits along a seam have no spectrum to speak of, so each mesh is judged alone.
        meshes = ("fine", "coarse") if grid.kind == "stretched" else ("all",)
        self.meshes = np.array([zone in meshes for zone in evidence.zones])
        self.rounding = cache(self._rounding)

    def _rounding(self, variable: str, level: float | None) -> float:
        forecast = self.evidence.dataset.forecast
        moments = [m for m in forecast.moments if forecast.has(variable, m, level)]
        stated = max(forecast.precision(variable, moment, level) for moment in moments)
        step = stated or packing_step(forecast.read(variable, moments[-1], level))
        return PACKING_MARGIN * step / 12**0.5

    def thresholds(self, address: Address) -> list[Doubles]:
        """Harmless, warn and fail, by zone. Height noise matters by the false wind it implies."""
        sizes = AMPLITUDES[address.variable or ""]
        winds = FALSE_WINDS if address.variable == "geopotential" else (0, 0, 0)
        return [
            thin_air(address.level)
            * np.maximum(size, wind * TYPICAL_CORIOLIS * self.evidence.spacing)
            for size, wind in zip((sizes.harmless, sizes.warn, sizes.fail), winds, strict=True)
        ]

    def readings(self, address: Address) -> Iterator[Reading]:
        terms = [address.of(name) for name in ("main", "finest", "middle")]
        small, finest, middle = map(self.evidence.own, terms)
        if not (small and finest and middle):
            return
        steps = self._limits(address, small, finest.value / middle.value)
        doubtful = (small.value > steps.warn) & (small.points < POINTS_TO_CONVICT)
        judged = (small.points >= FEWEST_POINTS) & self.meshes & ~doubtful
        steps = steps.only(judged)
        has_limit = not AMPLITUDES[address.variable or ""].intermittent
        alone = Reading(
            address,
            np.where(judged, small.value, np.nan),
            NOISE,
            limits=Limits(steps) if has_limit else None,
        )
        compared = list(filter(None, map(self.evidence.comparison, terms)))
        found = self._compared(alone, steps, *compared) if len(compared) == len(terms) else [alone]
        suspect = (small.value > steps.warn).any() or any(
            ((both.ratio > WHITER.warn) & self.meshes).any() for both in compared[:2]
        )
        for reading in found:
            yield self._excused(reading) if suspect and reading.high.name == "noise" else reading
        if suspect and compared and (rounding := self.rounding(address.variable, address.level)):
            # Rounding too slight to be noise can still raise a derivative.
            both = compared[0]
            slight = (both.ratio > WHITER.warn) & (_added(both) < rounding) & self.meshes
            yield _remark(address, slight, ROUNDING)

    def _excused(self, reading: Reading) -> Reading:
        """Packing explains noise up to a floor, and is itself a warning if that would fail."""
        address = reading.address
        floor = self.rounding(address.variable, address.level)
        coarse = floor / PACKING_MARGIN > self.thresholds(address)[2][self.meshes].min()
        beneath = np.nan_to_num(reading.pair.theirs) if reading.pair else 0
        excuse = np.hypot(floor, beneath), COARSE_PACKING if coarse else ROUNDING
        return replace(reading, excuse=excuse) if floor else reading

    def _limits(self, address: Address, small: Estimate, ratio: Doubles) -> WarnFail:
        _, warn, fail = self.thresholds(address)
        flat = ratio > WHITE * self.white * (1 + 2 / np.sqrt(small.points))
        if address.variable != "geopotential":
            return WarnFail(warn, fail).only(flat)
        # Near the ground, what is extrapolated under terrain is as rough as the terrain.
        if self.evidence.near_ground(address):
            return WarnFail(warn).only(flat)
        windless = self._windless(address, small) & (ratio > SHALLOW * self.white)
        return WarnFail(warn, fail).only(flat | windless)

    def _windless(self, address: Address, small: Estimate) -> Mask:
        """Height ripples without the winds that any wave or eddy would have."""
        u, v = (self.evidence.own(address._replace(variable=name)) for name in "uv")
        if not (u and v):
            return np.zeros(small.value.shape, bool)
        fastest = FASTEST_WAVE + 4 * TYPICAL_CORIOLIS * self.evidence.spacing.max()
        windless: Mask = small.value > fastest * np.hypot(u.value, v.value)
        return windless

    def _pair(self, address: Address, both: PairedEstimate) -> Pair:
        pair = self.evidence.pair(address, both, both.log_ratio_error)
        return replace(pair, judged=pair.judged & self.meshes)

    def _compared(
        self,
        alone: Reading,
        limit: WarnFail,
        small: PairedEstimate,
        finest: PairedEstimate,
        middle: PairedEstimate,
    ) -> Iterator[Reading]:
        address = alone.address
        sizes, harmless = AMPLITUDES[address.variable or ""], self.thresholds(address)[0]
        pair, finest_pair = self._pair(address, small), self._pair(address, finest)
        matters = (_added(small) > harmless) & (small.ratio > 1)
        added_ratio = _added(finest) / _added(middle) / self.white
        octave = self.evidence.comparison(address.of("octave"))
        next_ratio = octave.ratio if octave else np.nan

        # A scaled field changes alike at every scale; noise changes the smallest most.
        rough = matters & ~(small.ratio < SELECTIVE[0] * next_ratio)
        # A deeper storm is rougher than a shallower one too, but its spectrum falls steeply.
        rough[2:] &= (added_ratio > SHALLOW)[2:]
        steps = (INTERMITTENT_ROUGHER if sizes.intermittent else ROUGHER).only(rough)
        allowance = Allowance(steps, scatter=BETWEEN_SYSTEMS, gross=ROUGHER.fail)
        yield replace(alone, pair=pair, from_reference=allowance)

        white = matters & (added_ratio > WHITE_EXCESS)
        steps = (INTERMITTENT_WHITER if sizes.intermittent else WHITER).only(white)
        gross = np.where(self._white_through_column(address), 1, WHITER.fail)
        allowance = Allowance(steps, scatter=BETWEEN_SYSTEMS, gross=gross)
        yield Reading(address, np.nan, WHITE_NOISE, pair=finest_pair, from_reference=allowance)

        warns, fails = (matters & (alone.value > step) for step in limit)
        if warns.any():
            # Noise in one storm fills too few tiles for an interval, but its spectrum still tells.
            steps = WarnFail(WHITER.fail, np.where(fails, WHITER.fail, np.inf)).only(warns)
            sure = replace(finest_pair, error=0.0, spans=(2, 2))
            yield Reading(
                address,
                np.nan,
                WHITE_NOISE,
                pair=sure,
                from_reference=Allowance(steps, scatter=BETWEEN_SYSTEMS),
            )

        shared = pair.judged & (alone.value > limit.fail) & (finest.ratio < WHITER.warn)
        flat = finest.reference.value / middle.reference.value > WHITE * self.white
        unfit = pair.judged & flat & (pair.theirs > harmless) & (small.ratio < 1 / SMOOTHER.warn)
        yield from (
            _remark(address, shared, SHARED_NOISE),
            _remark(address, unfit, ROUGH_REFERENCE),
        )
        if not sizes.intermittent:
            lost = ~(small.ratio > SELECTIVE[1] * next_ratio) & ~flat
            yield self._blur(address, small, pair, lost & (pair.theirs > sizes.harmless / 10))

    def _blur(self, address: Address, small: PairedEstimate, pair: Pair, lost: Mask) -> Reading:
        gross: Doubles | float = SMOOTHER.fail
        if len(lost) > 1:  # a weaker storm is smoother too, so quiet weather must agree
            shows = lost & (small.ratio <= 1 / SMOOTHER.warn)
            lost = lost & (shows[1] | (shows[0] & ~np.asarray(pair.judged)[1]))
        else:  # one time or member has no regimes to ask
            lost, gross = lost & (small.groups >= MANY_GROUPS), np.inf
        allowance = Allowance(below=SMOOTHER.only(lost), scatter=BETWEEN_SYSTEMS, gross=gross)
        return Reading(address, np.nan, BLUR, pair=pair, from_reference=allowance)

    def _white_through_column(self, address: Address) -> Mask | bool:
        """Chance does not add white variance to all levels together."""
        column, compare = address._replace(level=None), self.evidence.comparison
        finest, middle = (compare(column.of(term)) for term in ("finest", "middle"))
        level = compare(address.of("finest"))
        if not (finest and middle and level) or address.axes != {"level"}:
            return False
        pair = self._pair(address, finest)
        error = np.hypot(pair.error, np.log(BETWEEN_SYSTEMS) * pair.weather)
        real = np.log(finest.ratio) > np.maximum(np.log(WHITER.warn), error * pair.spans[1])
        several = finest.forecast.points > 2 * level.forecast.points
        white: Mask = _added(finest) / _added(middle) > WHITE_EXCESS * self.white
        together: Mask = several & white & real
        return together


def _remark(address: Address, holds: Mask, symptom: Symptom) -> Reading:
    """Something for the assumptions; it judges nothing where it does not hold."""
    return Reading(address, np.where(holds, 1.0, np.nan), symptom, limits=Limits(WarnFail(0)))
