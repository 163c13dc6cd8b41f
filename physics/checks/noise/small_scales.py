"""Reads the smallest scales of each variable: too much there is noise, too little is blur.

Every atmospheric spectrum falls with wavenumber, and white noise does not. So noise shows in the
ratio of the finest scales to the next, whatever the resolution and the weather.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...core.arrays import Doubles, Field, Mask
from ...core.limits import Limits, Numbers, Tolerance, WarnFail, at_most
from ...core.memory import Cache
from ...statistics.estimates import Estimate, PairedEstimate
from ..cells import MANY_GROUPS, Cells
from ..rules import REGIME_ALL, Rule, Symptom

TYPICAL_CORIOLIS = 1e-4  # 1/s
FEWEST_FOR_AN_AMPLITUDE = 100  # points
FEWEST_FOR_NOISE = 400  # points; a few convective spikes have a flat spectrum too
WHITE = 0.8  # of white noise's ratio; a point-sampled k^-5/3 spectrum reaches 0.71
WHITE_EXCESS = 0.7
SHALLOW = 0.45  # a k^-5/3 spectrum, cut off at the grid, has 0.4
SQUARE_GRID_RATIO = 2.4  # crowded columns raise white noise's ratio, but hardly the weather's
PRESSURES = ("geopotential", "mslp")
EVEN = 3.0  # the 99th percentile over the RMS; Gaussian noise has 2.6
ONE_TIME = 0.9  # of the variance of three times or more
PACKING_MARGIN = 1.6  # over the RMS error of rounding
FASTEST_WAVE = 80.0  # m/s; no small-scale motion has more geopotential than this per unit of wind
STRATOSPHERE = 100  # hPa; from here up, short gravity waves grow as the air thins
WHITER = WarnFail(1.3, 2.0)  # times the reference under 3.5 spacings, where the excess is white
ROUGHER = WarnFail(2.5, 5.0)  # times the reference in the grid band, whatever its spectrum
SMOOTHER = WarnFail(1 / 0.62, 1 / 0.45)  # a blur of one cell leaves about half
INTERMITTENT_WHITER, INTERMITTENT_ROUGHER = WarnFail(3.0), WarnFail(5.0)
# Noise and blur change the grid band by this much more than they change the next octave.
NOISE_SELECTS, BLUR_SELECTS = 1.2, 0.9
SHAPE = Tolerance(1.3, 1.6).both_ways()  # of a profile's; a blur of one cell steepens it 1.5 times
SCATTER = 2.0  # the factor by which two weather systems differ at small scales
FALSE_WINDS = (0.3, 1.0, 2.0)  # m/s that height noise implies: harmless, warn and fail


@dataclass(frozen=True)
class Amplitudes:
    """The sizes of grid-scale variation that matter, in the variable's units."""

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
_NOISY, _SMOOTH = (
    "There is grid-scale noise in $names$where: ",
    "The forecast is too smooth in $names$where: ",
)
_SHAPE = "the amplitude of $variable$at under 3.5 spacings over that at 3.5 to 6 is $measure."
NOISE = Symptom("noise", _NOISY + _AMPLITUDE, priority=1, located_by="finest")
WHITE_NOISE = replace(NOISE, words=NOISE.words.replace("six", "3.5"), priority=2)
BLUR = Symptom("over_smoothing", _SMOOTH + _AMPLITUDE)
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


_known = Cache(np.inf)


def _packing_step(field: Field) -> float:
    """The spacing of the values that a field takes, if it was rounded before it was stored."""
    values = np.unique(field[:: max(1, field.size // 50_000)]).astype(np.float64)
    gaps = np.diff(values[np.isfinite(values)])
    if gaps.size < 8:
        return 0.0
    step = float(np.median(gaps[gaps < 1.5 * gaps.min()]))
    rounded = np.mean(np.abs(gaps / step - np.rint(gaps / step)) < 0.2) > 0.9
    return step if rounded else 0.0


def thin_air(level: float | None) -> float:
    """The factor by which short gravity waves grow from 100 hPa up."""
    return float(np.sqrt(2 * STRATOSPHERE / level)) if level and level <= STRATOSPHERE else 1.0


def _added(both: PairedEstimate) -> Doubles:
    """The RMS of what would have to be added to the smaller."""
    added: Doubles = np.sqrt(np.abs(both.forecast.value**2 - both.reference.value**2))
    return added


def rounding(cells: Cells) -> float:
    """The most RMS noise that the file's packing can put into the field."""
    forecast, variable, level = cells.dataset.forecast, cells.variable, cells.address.level

    def measure() -> float:
        moments = [m for m in forecast.moments if forecast.has(variable, m, level)]
        stated = max(forecast.precision(variable, moment, level) for moment in moments)
        step = stated or _packing_step(forecast.read(variable, moments[-1], level))
        return float(PACKING_MARGIN * step / 12**0.5)

    return _known.get_or_compute(cells.evidence, (variable, level), measure)


def _white_ratio(cells: Cells) -> Doubles:
    """By zone, white noise's finest amplitude over its middle one, with this grid's filters."""
    grid = cells.dataset.grid

    def measure() -> Doubles:
        noise = np.random.default_rng(0).standard_normal(grid.size, np.float32)
        finest, small, _ = grid.small_scales(noise)
        known, zone = np.isfinite(small), grid.sampled(grid.zone)
        area = grid.sampled(grid.area)[known]
        fine, middle = (
            np.bincount(zone[known], area * part[known] ** 2, len(grid.zones))
            for part in (finest, small - finest)
        )
        return np.asarray(np.sqrt(np.append(fine.sum() / middle.sum(), fine / middle)))

    ratios = _known.get_or_compute(grid, "white noise", measure)
    return np.minimum(ratios[: len(cells.evidence.zones)], SQUARE_GRID_RATIO)


def _sizes(cells: Cells) -> tuple[Doubles, WarnFail]:
    """By zone: what is harmless, and what warns and fails. Height counts by its false wind."""
    sizes = AMPLITUDES[cells.variable]
    winds = FALSE_WINDS if cells.variable == "geopotential" else (0, 0, 0)
    harmless, warn, fail = (
        thin_air(cells.level) * np.maximum(size, wind * TYPICAL_CORIOLIS * cells.spacing)
        for size, wind in zip((sizes.harmless, sizes.warn, sizes.fail), winds, strict=True)
    )
    return harmless, WarnFail(warn, fail)


def off_mountains(cells: Cells, term: str, variable: str | None = None) -> Doubles | None:
    """A term's RMS away from mountains: NaN with too few points, and None if not measured."""
    address = cells.address._replace(variable=variable or cells.variable)
    own, plains = (cells.evidence.own(address.of(t)) for t in (term, f"{term}_off_mountains"))
    if not (own and plains):
        return None
    is_enough = plains.points >= np.maximum(FEWEST_FOR_AN_AMPLITUDE, own.points / 10)
    return np.where(is_enough, plains.value, np.nan)


def _is_at_one_time(cells: Cells, pooled: Estimate | None) -> Mask | bool:
    """Whether this time has nearly all the variance. Mountains are there at every time."""
    if pooled is None:
        return False
    share = (cells.own.points / pooled.points)[REGIME_ALL]
    variance = share * (cells.own.value / pooled.value)[REGIME_ALL] ** 2
    return np.asarray((share < 0.4) & (variance > ONE_TIME))


def mountain_lenience(cells: Cells, term: str, among_mountains: float = 1) -> Numbers:
    """The factor on a limit of pressure that leaves out mountain waves and convection there.

    A fault must show away from the mountains too. Where all is mountain, it must be spread evenly
    or come at one time, and exceed the limit by the factor `among_mountains`.
    """
    if cells.variable not in PRESSURES or (plains := off_mountains(cells, term)) is None:
        return 1.0
    level = cells.address.seen_in(frozenset({"level"}))
    peaks, pooled = cells.evidence.estimates.p99(level), cells.evidence.own(level)
    is_even = peaks is not None and pooled is not None and (peaks / pooled.value)[REGIME_ALL] < EVEN
    otherwise = np.where(is_even | _is_at_one_time(cells, pooled), among_mountains, np.inf)
    return np.where(np.isnan(plains), otherwise, np.fmax(cells.terms[term].rms / plains, 1))


def _limits(cells: Cells) -> WarnFail:
    """The built-in limits, which apply only where the spectrum is flatter than weather's."""
    white, own = _white_ratio(cells), cells.own
    sizes = _sizes(cells)[1].times(mountain_lenience(cells, "main"))
    ratio = cells.terms["finest"].rms / cells.terms["middle"].rms
    flat = ratio > WHITE * white * (1 + 2 / np.sqrt(own.points))
    if cells.variable != "geopotential":
        return sizes.only(flat)
    if cells.near_ground:  # what is extrapolated under terrain is as rough as the terrain
        return WarnFail(sizes.warn).only(flat)
    u, v = (cells.evidence.own(cells.address._replace(variable=name)) for name in "uv")
    if u and v:  # or where heights ripple without the wind that any wave or eddy would have
        fastest = FASTEST_WAVE + 4 * TYPICAL_CORIOLIS * cells.spacing.max()
        flat |= (own.value > fastest * np.hypot(u.value, v.value)) & (ratio > SHALLOW * white)
    return sizes.only(flat)


def amplitude_rules(cells: Cells) -> Iterator[Rule]:
    """The rules for the amplitude under six spacings. Each mesh is judged alone, with no seam."""
    own, sizes, limits = cells.own, AMPLITUDES[cells.variable], _limits(cells)
    doubtful = (own.value > limits.warn) & (own.points < FEWEST_FOR_NOISE)
    holds = (own.points >= FEWEST_FOR_AN_AMPLITUDE) & cells.on_one_mesh & ~doubtful
    limits = limits.only(holds)
    alone = Rule(
        NOISE,
        None if sizes.intermittent else Limits(limits),
        holds,
        from_profile=Tolerance(*ROUGHER, floor=sizes.harmless),
    )
    terms = (cells.address.of(name) for name in ("main", "finest", "middle"))
    compared = [both for both in map(cells.evidence.comparison, terms) if both]
    rules = [*_against_reference(cells, alone, limits, *compared)] if compared else [alone]
    is_rougher = any(
        ((both.ratio > WHITER.warn) & cells.on_one_mesh).any() for both in compared[:2]
    )
    # Finding the packing reads the file again, so it waits until there is noise to excuse.
    if not ((is_rougher or (own.value > limits.warn).any()) and (floor := rounding(cells))):
        yield from rules
        return
    is_coarse = floor / PACKING_MARGIN > np.min(
        _sizes(cells)[1].fail, where=cells.on_one_mesh, initial=np.inf
    )
    for rule in rules:
        both = cells.evidence.comparison(cells.address.of(rule.reads or "main"))
        most = np.hypot(floor, np.nan_to_num(both.reference.value) if both else 0)
        excuse = most, COARSE_PACKING if is_coarse else ROUNDING
        yield replace(rule, excuse=excuse) if rule.symptom.name == NOISE.name else rule
    if both := cells.compared:  # rounding too slight to be noise can still raise a derivative
        slight = (both.ratio > WHITER.warn) & (_added(both) < floor) & cells.on_one_mesh
        yield _remark(ROUNDING, slight)


def _against_reference(
    cells: Cells,
    alone: Rule,
    limits: WarnFail,
    small: PairedEstimate,
    finest: PairedEstimate,
    middle: PairedEstimate,
) -> Iterator[Rule]:
    sizes, (harmless, _), white = AMPLITUDES[cells.variable], _sizes(cells), _white_ratio(cells)
    meshes, judged = cells.on_one_mesh, cells.pair(small).judged & cells.on_one_mesh
    matters = (_added(small) > harmless) & (small.ratio > 1)
    whiteness = _added(finest) / _added(middle) / white
    octave = cells.evidence.comparison(cells.address.of("octave"))
    next_ratio = octave.ratio if octave else np.nan
    compared = partial(Rule, holds=False, comparable=meshes)

    # A scaled field changes alike at every scale, and noise changes the smallest most. A deeper
    # storm is rougher than a shallower one too, but its spectrum falls steeply.
    rough = matters & ~(small.ratio < NOISE_SELECTS * next_ratio)
    rough &= ~cells.extreme | (whiteness > SHALLOW)
    ratios = (INTERMITTENT_ROUGHER if sizes.intermittent else ROUGHER).only(rough)
    tolerance = Tolerance(*ratios, scatter=SCATTER, gross=ROUGHER.fail)
    yield replace(alone, from_reference=tolerance, comparable=meshes)

    is_white = matters & (whiteness > WHITE_EXCESS)
    ratios = (INTERMITTENT_WHITER if sizes.intermittent else WHITER).only(is_white)
    gross = np.where(_white_through_column(cells, finest), 1, WHITER.fail)
    tolerance = Tolerance(*ratios, scatter=SCATTER, gross=gross)
    yield compared(WHITE_NOISE, reads="finest", from_reference=tolerance)

    warns, fails = (matters & (cells.own.value > limit) for limit in limits)
    if warns.any():  # noise in one storm fills too few tiles for an interval, but it is white
        ratios = WarnFail(WHITER.fail, np.where(fails, WHITER.fail, np.inf)).only(warns)
        tolerance = Tolerance(*ratios, scatter=SCATTER, sampling_matters=False)
        yield compared(WHITE_NOISE, reads="finest", from_reference=tolerance)

    theirs, is_less = small.reference.value, small.ratio < 1 / SMOOTHER.warn
    flat = finest.reference.value / middle.reference.value > WHITE * white
    is_shared = (cells.own.value > limits.fail) & (finest.ratio < WHITER.warn)
    yield _remark(SHARED_NOISE, judged & is_shared)
    yield _remark(ROUGH_REFERENCE, judged & flat & (theirs > harmless) & is_less)

    if not sizes.intermittent:
        lost = ~(small.ratio > BLUR_SELECTS * next_ratio) & ~flat & (theirs > sizes.harmless / 10)
        yield compared(BLUR, from_reference=_blur_tolerance(cells, small, judged, lost))


def _blur_tolerance(cells: Cells, small: PairedEstimate, judged: Mask, lost: Mask) -> Tolerance:
    if lost.shape[-2] == 1:  # one time or member has no regimes to ask
        below = SMOOTHER.only(lost & (small.groups >= MANY_GROUPS))
        return Tolerance(below=below, scatter=SCATTER, gross=np.inf)
    # A weaker storm is smoother too, so quiet weather must agree.
    quiet = ..., [cells.evidence.regimes.index("quiet")], slice(None)
    shows = lost & (small.ratio <= 1 / SMOOTHER.warn)
    below = SMOOTHER.only(lost & (shows[quiet] | (shows[REGIME_ALL] & ~judged[quiet])))
    return Tolerance(below=below, scatter=SCATTER, gross=SMOOTHER.fail)


def _white_through_column(cells: Cells, level: PairedEstimate) -> Mask | bool:
    """Whether white variance is added to all levels together, which chance does not do."""
    column = cells.address._replace(level=None)
    finest, middle = (cells.evidence.comparison(column.of(term)) for term in ("finest", "middle"))
    if not (finest and middle) or cells.address.axes != {"level"}:
        return False
    pair = cells.pair(finest)
    error = np.hypot(pair.error, np.log(SCATTER) * pair.weather)
    real = np.log(finest.ratio) > np.maximum(np.log(WHITER.warn), error * pair.sigmas[1])
    several = finest.forecast.points > 2 * level.forecast.points
    white = _added(finest) / _added(middle) > WHITE_EXCESS * _white_ratio(cells)
    return np.asarray(several & white & real)


def _remark(symptom: Symptom, holds: Mask) -> Rule:
    """A rule that is broken wherever it holds, to put something into the assumptions."""
    return Rule(symptom, at_most(-np.inf), holds, is_law=True)


def shape_rules(cells: Cells) -> Iterator[Rule]:
    """The rule against a profile. Another date has other amplitudes, but much the same shape."""
    sizes = AMPLITUDES[cells.variable]
    if not sizes.intermittent:
        matters = cells.terms["main"].rms > sizes.harmless
        yield Rule(
            replace(NOISE, words=_NOISY + _SHAPE, priority=0),
            holds=(cells.own.points >= FEWEST_FOR_NOISE) & cells.on_one_mesh,
            from_profile=SHAPE.with_sizes(SHAPE.above.only(matters), SHAPE.below),
            low_symptom=replace(BLUR, words=_SMOOTH + _SHAPE),
        )
