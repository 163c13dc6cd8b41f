"""The reading of a metric that declares a tolerance or a limit, which is all most checks need."""

from dataclasses import replace

import numpy as np

from ..core.metrics import Metric, Tolerance
from ..core.words import number
from ..statistics.estimates import PairedEstimate, metric_of
from ..statistics.totals import Address
from .contract import all_checks
from .evidence import MANY_GROUPS, Evidence
from .readings import NEVER, Allowance, Limits, Pair, Reading, Symptom, WarnFail
from .shared.limits import STORM_AREA

# Sound models differ more at small scales, where their damping differs.
BAND_LENIENCE = {"all": 1.0, "synoptic": 1.0, "meso": 1.25, "grid": 1.7}
# Between resolutions, the coarser grid's own differencing and averaging err at the common scales.
UNLIKE_LENIENCE, UNLIKE_FLOOR = 1.2, 2.0
TOO_BALANCED = 2.0  # a residual this many times under the reference's is a warning
ONE_STORM_LENIENCE = 2.0  # a regression on one storm or air mass wanders far between forecasts


def standard_reading(evidence: Evidence, address: Address) -> Reading | None:
    metric = metric_of(address)
    both = evidence.comparison(address) if metric.tolerance else None
    own = evidence.own(address) if metric.limit or metric.tolerance else None
    if own is None and both is None:
        return None
    check = all_checks()[address.check]
    subject = check.title + (" ($variable)" if address.variable else "")
    verb = "is" if address.metric == "main" else f"is amiss: its metric {address.metric} is"
    words = metric.words or f"{subject}$cell {verb} $measure."
    high = Symptom(metric.kind, words, telling=metric.telling, large_scale=metric.large_scale)
    low = replace(high, words=metric.low_words or words)
    limits = pair = allowance = None
    if own and metric.limit:
        limit = evidence.by_place(address, own, metric.limit)
        limits = Limits(WarnFail(limit, limit), WarnFail(-limit, -limit))
    if both and metric.tolerance and (address.level or np.inf) >= metric.tolerance.up_to_hpa:
        pair, allowance = against_reference(evidence, address, metric, metric.tolerance, both)
        if not metric.tolerance.two_sided:
            low = replace(high, words=f"{words} It is more balanced than the atmosphere.")

    def undo(cell: tuple[int, int], ours: float, theirs: float) -> tuple[str, float] | None:
        if not (metric.rescaled and own and ours > 0):
            return None
        square = metric.rescaled(evidence.estimates.terms(address), theirs / ours).item(cell)
        return f"Multiplying the winds by {number(theirs / ours, 3)}", square

    value = own.value if own else np.nan
    judging = high, low, limits, pair, allowance
    vouches = metric.vouches if pair else ()  # a built-in limit is too wide to clear anything
    return Reading(address, value, *judging, vouches=vouches, undo=undo)


def against_reference(
    evidence: Evidence, address: Address, metric: Metric, tolerance: Tolerance, both: PairedEstimate
) -> tuple[Pair, Allowance]:
    error = both.difference_error if tolerance.difference else both.log_ratio_error
    pair = evidence.pair(address, both, error)
    small = evidence.area(address, both.forecast) < STORM_AREA
    judged = pair.judged & ~(small & (address.band == "synoptic"))  # one sample, however tiled
    lenience = BAND_LENIENCE[address.band] * np.where(evidence.unlike, UNLIKE_LENIENCE, 1)
    sizes = tolerance.warn, tolerance.fail
    if tolerance.difference:
        steps = WarnFail(*sizes).times(lenience)
    else:  # a tight tolerance, such as a gain's, is widened in proportion
        steps = WarnFail(*(np.minimum(ratio * lenience, ratio**lenience**2) for ratio in sizes))
    if metric.units == "degrees":
        pair = replace(pair, ours=pair.theirs + (pair.ours - pair.theirs + 180) % 360 - 180)
    floor = tolerance.floor * np.where(evidence.unlike, UNLIKE_FLOOR, 1)
    if scale := evidence.comparison(address.of(tolerance.floor_scale or "")):
        floor = floor / np.maximum(scale.forecast.value, scale.reference.value)
    is_rms = metric.statistic == "rms" and metric.formula is None
    above, below = steps, NEVER
    if tolerance.two_sided:
        judged[2:] &= ((both.groups >= MANY_GROUPS) & ~small)[2:]
        wider = np.where(small, ONE_STORM_LENIENCE, 1)
        above = below = (
            steps.times(wider) if tolerance.difference else WarnFail(*(s**wider for s in steps))
        )
    elif is_rms:
        below = WarnFail(np.maximum(steps.fail, TOO_BALANCED * lenience))
    allowance = Allowance(above, below, not tolerance.difference, floor, is_rms, steps.fail)
    return replace(pair, judged=judged), allowance
