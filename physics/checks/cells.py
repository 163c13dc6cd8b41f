"""What a check looks at to state its rules, and how a rule becomes a reading."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from math import log
from typing import Any

import numpy as np

from ..core.arrays import Doubles, Mask
from ..core.limits import Numbers
from ..core.metrics import Averages, Terms
from ..core.variables import IMPLIED_REGIMES
from ..statistics.estimates import Estimate, PairedEstimate, metric_of
from ..statistics.totals import TIME_AXES, Address
from .evidence import FRICTION_DEPTH, TAIL, TAIL_OF_GROSS_EFFECTS, Evidence
from .rules import Pair, Reading, Rule
from .shared.areas import SYSTEM_AREA, by_area

FEWEST_IN_A_CELL = 30  # points; with fewer, nothing is judged
MANY_GROUPS = 8  # of the bootstrap; one storm cannot move so many
SPIN_UP_HOURS = 6
PATCH_AREA = 1e10  # m2, of a cloud system or a pool of cold air
COVERED_SHARE = 0.5  # of a cell's area, from which a reference replaces the built-in limits
ROUNDING = 1e-5  # of a sum of float32 weights


class Cells:
    """One metric at one level and band. Its arrays have a cell for each regime and zone.

    They are of all times pooled, of one time, or of a time series: every lead, start or member at
    once, along a further axis in front. Unless times are pooled, only the regime `all` is judged.
    """

    def __init__(self, evidence: Evidence, address: Address) -> None:
        self.evidence, self.address, self.dataset = evidence, address, evidence.dataset
        self.metric, self.variable, self.band = address.metric, address.variable or "", address.band
        # In hPa; 0 where there is none. `level` is the bottom of a layer.
        self.level, self.top = address.level or 0.0, address.top or 0.0
        self.near_ground = not self.level or self.level > evidence.ground_hpa - FRICTION_DEPTH
        self.spacing, self.pooled = evidence.spacing, evidence.pooled(address.times)

    @property
    def is_underground(self) -> bool:
        """Whether much of the level is extrapolated under terrain that the file does not show."""
        return not self.dataset.knows_terrain and self.level > self.evidence.ground_hpa

    @property
    def in_spin_up(self) -> Mask:
        """True in a run's first hours, in which ascent and rain are still forming."""
        lead: Any = np.inf if self.address.lead is None else self.address.lead
        if "lead" in self.address.along:
            lead = np.reshape(self.evidence.leads, (-1, 1, 1))
        return np.asarray(self.dataset.forecast.has_start and lead < SPIN_UP_HOURS)

    @cached_property
    def own(self) -> Estimate:
        """The forecast's value; NaN for a layer that only the comparison with a reference has."""
        if own := self.evidence.own(self.address):
            return own
        none = np.zeros_like(self.compared.forecast.value) if self.compared else np.zeros((1, 1))
        return Estimate(none * np.nan, none * np.nan, none, none, none)

    @cached_property
    def compared(self) -> PairedEstimate | None:
        """The forecast's value and the reference's, where both have one."""
        return self.evidence.comparison(self.address)

    @cached_property
    def terms(self) -> Terms:
        """The averages of the fields that the check summed here, by name."""
        if self.evidence.own(self.address):
            return self.evidence.estimates.terms(self.address)
        return defaultdict(lambda: Averages(self.own.value, self.own.value))

    @cached_property
    def area(self) -> Doubles:
        """In m2, of the points that count in a mean snapshot."""
        return self.evidence.area(self.address, self.own)

    @property
    def depth(self) -> float:
        """The layer's ln(p_bottom / p_top); 0 for a single level."""
        return log(self.level / self.top) if self.top else 0.0

    @property
    def extreme(self) -> Mask:
        """True in every regime but `all` and `quiet`."""
        return ~self.in_regime(*IMPLIED_REGIMES)

    @property
    def on_one_mesh(self) -> Mask:
        """True in the zones that have one spacing: a stretched grid's two meshes, or else `all`."""
        return self.in_zone("fine", "coarse") | (len(self.evidence.zones) == 1)

    def in_regime(self, *names: str) -> Mask:
        """True in those regimes."""
        regimes = self.evidence.regimes[: self.own.value.shape[-2]]
        return np.array([[name in names] for name in regimes])

    def in_zone(self, *names: str) -> Mask:
        """True in those zones."""
        return np.array([name in names for name in self.evidence.zones])

    def by_area(self, system: float, continent: float, globe: float | None = None) -> Doubles:
        """A limit for each cell's area, from those for a weather system, a continent and the globe.

        It is NaN for less than one weather system.
        """
        return by_area(self.area, system, continent, globe)

    def by_sample(
        self, system: float, continent: float, globe: float | None = None, *, balanced: bool = False
    ) -> Doubles:
        """As `by_area`, for a quantity that the weather moves: more days count as more area.

        For a `balanced` one, area counts for less towards the equator, as 1 / f^2.
        """
        area = self.area * (self.evidence.rotation if balanced else 1)
        sample = area * self.pooled.days
        return by_area(np.where(area >= SYSTEM_AREA, sample, 0), system, continent, globe)

    def share_limit(self, share: Numbers) -> Doubles:
        """A limit on a share of the area, with room for chance where there are few patches."""
        points = self.own.points / self.pooled.snapshots
        patches = np.maximum(np.minimum(points, self.area / PATCH_AREA), 1)
        return np.asarray(share + 3 * np.sqrt(share / patches))

    def column(self) -> list["Cells"]:
        """The same metric, band and time at every level."""
        evidence, own = self.evidence, self.address
        series = own._replace(level=None, top=None).series(own.axes & TIME_AXES)
        levels = (own._replace(level=a.level, top=a.top) for a in evidence.columns[series])
        return [Cells(evidence, a) for a in levels if evidence.own(a) or evidence.comparison(a)]

    def pair(self, both: PairedEstimate) -> Pair:
        """A comparison at this place, as a ratio, with its errors and where it counts."""
        sigmas = both.errors_spanning(TAIL), both.errors_spanning(TAIL_OF_GROSS_EFFECTS)
        points = np.minimum(both.forecast.points, both.reference.points)
        judged = (points >= FEWEST_IN_A_CELL) & np.isfinite(sigmas[0])
        # A reference for every second time covers just that share, so rounding must not decide.
        covers = judged & (both.forecast.weight >= (COVERED_SHARE - ROUNDING) * self.own.weight)
        values = both.forecast.value, both.reference.value
        weather = self.evidence.weather_error(self.address, both)
        return Pair(*values, judged, covers, both.log_ratio_error, sigmas, weather)

    def reading(self, rule: Rule) -> Reading:
        """What a rule reads here, in the forecast and in the reference."""
        is_mean, tolerance = rule.reads == "mean", rule.from_reference
        address = self.address.of(rule.reads) if rule.reads and not is_mean else self.address
        own = self.evidence.own(address) or self.own
        value = np.where(rule.holds, own.mean if is_mean else own.value, np.nan)
        if not (tolerance and (both := self.evidence.comparison(address))):
            return Reading(address, value, rule)
        pair = self.pair(both)
        comparable = rule.holds if rule.comparable is None else rule.comparable
        pair = replace(pair, judged=pair.judged & comparable)
        if is_mean:
            pair = replace(pair, ours=both.forecast.mean, theirs=both.reference.mean)
        if tolerance.difference:
            error = both.mean_difference_error if is_mean else both.difference_error
            pair = replace(pair, error=error)
        if not tolerance.sampling_matters:
            pair = replace(pair, error=0.0, sigmas=(2, 2))
        if metric_of(address).units == "degrees":
            pair = replace(pair, ours=pair.theirs + (pair.ours - pair.theirs + 180) % 360 - 180)
        return Reading(self.address, value, rule, pair)
