"""Judges each metric against the reference, or where that does not reach, its built-in limit."""

from math import log

import numpy as np

from wxaudit.physics.checks.contract import Metric, Place, Tolerance
from wxaudit.physics.checks.shared.limits import STORM_AREA
from wxaudit.physics.core.arrays import Mask
from wxaudit.physics.core.constants import GRAVITY
from wxaudit.physics.statistics.estimates import Comparison, Estimate, metric_of
from wxaudit.physics.statistics.totals import Address
from wxaudit.physics.verdict.flags import (
    FEWEST_POINTS,
    MANY_GROUPS,
    Ledger,
    beyond_chance,
    comparable,
    excess,
    grade,
)

# Sound models differ more at small scales, where their damping differs.
BAND_LENIENCE = {"all": 1.0, "synoptic": 1.0, "meso": 1.25, "grid": 1.7}
# Between resolutions, the coarser grid's own differencing and averaging err at the common scales.
UNLIKE_LENIENCE, UNLIKE_FLOOR = 1.2, 2.0
TOO_BALANCED = 2.0  # a residual this many times under the reference's is a warning
COVERED_SHARE = 0.5
BIAS_WARN, BIAS_FAIL = 0.5, 1.0  # K
SEAM_STEPS = {"geopotential": GRAVITY, "mslp": 12.0}  # what one metre of height comes to
STEP_WARN, STEP_FAIL = 1.5, 3.0  # m
STEADY_STEP = 0.7  # mean over RMS: weather along a seam has steps of both signs


def judge_metric(ledger: Ledger, address: Address) -> None:
    metric = metric_of(address)
    own = ledger.estimates.own(address) if metric.limit else None
    comparison = ledger.comparison(address) if metric.tolerance else None
    covered: Mask | bool = False
    if comparison and metric.tolerance:
        _against_reference(ledger, address, metric, metric.tolerance, comparison)
        covered = own is not None and covers(comparison, own)
    if own and metric.limit:
        _against_limit(ledger, address, metric, own, covered)


def covers(comparison: Comparison, own: Estimate) -> Mask:
    return comparable(comparison) & (comparison.forecast.weight >= COVERED_SHARE * own.weight)


def _against_reference(
    ledger: Ledger, address: Address, metric: Metric, tolerance: Tolerance, comparison: Comparison
) -> None:
    values = ours, theirs = comparison.forecast.value, comparison.reference.value
    judged = comparable(comparison) & np.isfinite(ours + theirs)
    small = ledger.area(address, comparison.forecast) < STORM_AREA
    judged &= ~(small & (address.band == "synoptic"))  # one sample, however many tiles
    lenience = BAND_LENIENCE[address.band] * np.where(ledger.unlike, UNLIKE_LENIENCE, 1)
    if tolerance.difference:
        effect, error = ours - theirs, comparison.difference_error
        effect = (effect + 180) % 360 - 180 if metric.units == "degrees" else effect
        warn, fail = tolerance.warn * lenience, tolerance.fail * lenience
    else:
        effect, error = np.log(np.abs(comparison.ratio)), comparison.log_ratio_error
        # A tight tolerance, such as a gain's, is widened in proportion.
        warn, fail = (
            np.log(np.minimum(ratio * lenience, ratio**lenience**2))
            for ratio in (tolerance.warn, tolerance.fail)
        )
    is_rms = metric.statistic == "rms" and metric.formula is None
    size = excess(ours, theirs) if is_rms else np.abs(ours - theirs)
    if scale := ledger.comparison(address.of(tolerance.floor_scale or "")):
        size = size * np.maximum(scale.forecast.value, scale.reference.value)
    real = size > tolerance.floor * np.where(ledger.unlike, UNLIKE_FLOOR, 1)
    error = np.hypot(error, fail * ledger.weather_error(address, comparison))
    real &= beyond_chance(comparison, effect, error, np.abs(effect) >= 1.5 * fail)
    if tolerance.two_sided:
        # A regression on one storm or one air mass wanders far between sound forecasts.
        judged[2:] &= ((comparison.groups >= MANY_GROUPS) & ~small)[2:]
        effect = effect / np.where(small, 2, 1)
        grades = grade(real & (np.abs(effect) >= warn), np.abs(effect) >= fail)
        ledger.record(address, judged, grades, "changed", "reference", values)
        return
    grades = grade(real & (effect >= warn), effect >= fail)
    ledger.record(address, judged, grades, "excess", "reference", values)
    if is_rms:
        grades = grade(real & (-effect >= np.maximum(fail, np.log(TOO_BALANCED * lenience))))
        ledger.record(address, judged, grades, "deficit", "reference", values)


def _against_limit(
    ledger: Ledger, address: Address, metric: Metric, own: Estimate, covered: Mask | bool
) -> None:
    assert metric.limit
    areas, near_ground = ledger.area(address, own), ledger.near_ground(address)
    limits = np.full(own.value.shape, np.nan)
    open_cells = (own.points >= FEWEST_POINTS) & np.isfinite(own.value) & ~np.asarray(covered)
    for regime, zone in np.argwhere(ledger.judgeable(address, open_cells)).tolist():
        place = Place(
            *(address.variable, address.level, address.top, address.band),
            regime=ledger.regimes[regime],
            spacing=ledger.spacing.item(zone),
            near_ground=near_ground,
            area=areas.item(regime, zone),
            min_latitude=ledger.min_latitude,
            knows_terrain=ledger.knows_terrain,
        )
        limit = metric.limit(place)
        limits[regime, zone] = np.nan if limit is None else limit
    over = np.abs(own.value) > limits
    values = own.value, limits
    ledger.record(address, np.isfinite(limits), grade(over, over), "excess", "built_in", values)


def judge_bias(ledger: Ledger, address: Address) -> None:
    """The signed mean of the hydrostatic residual, against the reference's."""
    if not (comparison := ledger.comparison(address)):
        return
    means = comparison.forecast.mean, comparison.reference.mean
    # Across the tropopause the mean is large, and moves with it.
    shift = np.abs(means[0] - means[1]) - 0.15 * comparison.reference.value
    weather = (0.2 + 0.3 * comparison.reference.value) * ledger.weather_error(address, comparison)
    error = np.hypot(comparison.mean_difference_error, weather)
    real = beyond_chance(comparison, shift, error, shift > BIAS_FAIL)
    grades = grade(real & (shift > BIAS_WARN), shift > BIAS_FAIL)
    ledger.record(address, comparable(comparison), grades, "bias", "reference", means)


def judge_bias_alone(ledger: Ledger, layers: list[Address], *, humid: bool) -> None:
    """A wrong temperature shifts every layer of the free troposphere the same way."""
    thin = []
    for address in layers:
        own, bottom, top = ledger.estimates.own(address), address.level or 0, address.top or 1
        depth, aloft = log(bottom / top), top < 300
        if (
            own
            and top >= 100
            and depth < (0.25 if aloft else 0.7)
            and not ledger.near_ground(address)
        ):
            limit = 0.6 + 2 * depth + 8 * max(0, depth - 0.35) + 0.4 * aloft
            vapour = 0 if humid else 3 * (bottom / 850) ** 3  # what tropical air adds to Tv
            thin.append((address, own, np.where(own.mean > 0, limit + vapour, -limit)))
    # In each zone, a layer votes once if it is beyond its limit, and twice if beyond twice that.
    votes = [
        np.sign(own.mean[0]) * np.minimum((own.mean / limits)[0] // 1, 2) for _, own, limits in thin
    ]
    biased = np.abs(np.nansum(votes, axis=0)) >= max(2, len(thin) / 2)
    for address, own, limits in thin:
        comparison = ledger.comparison(address)
        covered = covers(comparison, own)[0] if comparison else np.False_
        judged = (own.points >= FEWEST_POINTS) & biased & ~covered
        over = own.mean / limits > 1
        ledger.record(address, judged, grade(over, over), "bias", "built_in", (own.mean, limits))


def judge_seam_step(ledger: Ledger, address: Address) -> None:
    own, comparison = ledger.estimates.own(address), ledger.comparison(address)
    spread = ledger.estimates.rms(address)
    if own is None or spread is None:
        return
    metre = SEAM_STEPS[address.variable or ""]
    whole_seam = np.zeros(own.value.shape, bool)
    whole_seam[0] = own.points[0] >= FEWEST_POINTS
    if comparison and covers(comparison, own)[0, 0]:
        values = comparison.forecast.value, comparison.reference.value
        step = np.abs(values[0] - values[1])
        real = beyond_chance(
            comparison, step, comparison.difference_error, step > STEP_FAIL * metre
        )
        grades = grade(real & (step > STEP_WARN * metre), step > STEP_FAIL * metre)
        ledger.record(address, whole_seam, grades, "step", "reference", values)
        return
    step = np.abs(own.value) * (np.abs(own.value) > STEADY_STEP * spread)
    grades = grade(step > STEP_WARN * metre, step > STEP_FAIL * metre)
    ledger.record(address, whole_seam, grades, "step", "built_in", (own.value, STEP_WARN * metre))
