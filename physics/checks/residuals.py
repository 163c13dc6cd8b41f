"""The rule for a residual that is never zero, but should be like a sound model's."""

from dataclasses import replace

import numpy as np

from ..core.limits import NEVER, Numbers, Tolerance, WarnFail, either_sign
from ..statistics.estimates import PairedEstimate, metric_of
from .cells import FEWEST_IN_A_CELL, MANY_GROUPS, Cells
from .rules import Rule, Symptom, plain_words
from .shared.areas import SYSTEM_AREA

# Sound models differ more at small scales, where their damping differs.
BAND_LENIENCE = {"all": 1.0, "synoptic": 1.0, "meso": 1.25, "grid": 1.7}
# Between resolutions, the coarser grid's own differencing and averaging err at the common scales.
UNLIKE_LENIENCE, UNLIKE_FLOOR = 1.2, 2.0
TOO_BALANCED = 2.0  # a residual this many times under the reference's is a warning
ONE_STORM_LENIENCE = 2.0  # a regression on one storm or air mass wanders far between forecasts


def residual_rule(
    cells: Cells,
    tolerance: Tolerance | None = None,
    limit: Numbers | None = None,
    symptom: Symptom | None = None,
    *,
    floor_over: str = "",
    clears: tuple[str, ...] = (),
) -> Rule:
    """A tolerance of the reference or profile, and where no reference covers, a limit.

    Args:
        limit: The absolute value beyond which it fails; NaN where there is none.
        symptom: By default of the metric's kind. It gets a plain sentence if it has none.
        floor_over: For a gain or an angle whose floor is given in m/s: the term to divide it by.
        clears: The variables that are shown to be sound if it agrees with a reference. Keeping
            within the limit clears none, since the limit is wide.
    """
    symptom = symptom or Symptom(metric_of(cells.address).kind)
    words = symptom.words or plain_words(cells.address)
    if tolerance and not tolerance.is_two_sided:
        words += "${ It is more balanced than the atmosphere.|}"
    rule = Rule(
        replace(symptom, words=words),
        None if limit is None else either_sign(limit, limit),
        holds=cells.own.points >= FEWEST_IN_A_CELL,
    )
    if tolerance:
        rule = replace(rule, from_profile=_from_profile(cells, tolerance, floor_over))
    if tolerance and cells.compared:
        rule = _with_reference(rule, cells, cells.compared, tolerance, floor_over)
        rule = replace(rule, clears=clears)
    return rule


def _from_profile(cells: Cells, tolerance: Tolerance, floor_over: str) -> Tolerance:
    lenience, sizes = BAND_LENIENCE[cells.band], tolerance.above
    sizes = sizes.times(lenience) if tolerance.difference else _raised(sizes, lenience)
    widened = tolerance.with_sizes(sizes, sizes if tolerance.is_two_sided else NEVER)
    return replace(widened, floor=0.0) if floor_over else widened


def _with_reference(
    rule: Rule, cells: Cells, both: PairedEstimate, tolerance: Tolerance, floor_over: str
) -> Rule:
    evidence, metric = cells.evidence, metric_of(cells.address)
    small = evidence.area(cells.address, both.forecast) < SYSTEM_AREA
    comparable = ~(small & (cells.band == "synoptic"))  # one sample, however it is tiled
    lenience = BAND_LENIENCE[cells.band] * np.where(evidence.unlike, UNLIKE_LENIENCE, 1)
    sizes = tolerance.above.times(lenience)
    if not tolerance.difference:  # a tight ratio, such as a gain's, is widened in proportion
        sizes = WarnFail(*map(np.minimum, sizes, _raised(tolerance.above, lenience**2)))
    floor = tolerance.floor * np.where(evidence.unlike, UNLIKE_FLOOR, 1)
    if floor_over and (scale := evidence.comparison(cells.address.of(floor_over))):
        floor = floor / np.maximum(scale.forecast.value, scale.reference.value)
    is_rms = metric.statistic == "rms" and metric.formula is None
    above, below = sizes, NEVER
    if tolerance.is_two_sided:
        comparable &= ~cells.extreme | ((both.groups >= MANY_GROUPS) & ~small)
        wider = np.where(small, ONE_STORM_LENIENCE, 1)
        above = below = sizes.times(wider) if tolerance.difference else _raised(sizes, wider)
    elif is_rms:
        below = WarnFail(np.maximum(sizes.fail, TOO_BALANCED * lenience))
    widened = replace(tolerance, floor=floor, in_quadrature=is_rms, scatter=sizes.fail)
    return replace(rule, from_reference=widened.with_sizes(above, below), comparable=comparable)


def _raised(ratios: WarnFail, power: Numbers) -> WarnFail:
    return WarnFail(ratios.warn**power, ratios.fail**power)
