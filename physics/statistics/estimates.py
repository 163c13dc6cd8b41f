"""Turns sums into statistics, with confidence intervals from a paired block bootstrap."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from ..core.arrays import Doubles
from ..core.metrics import Averages, Metric
from ..core.registry import declared
from .histogram import percentile
from .partition import POINTS, POSSIBLE, SQUARES, SUM, WEIGHT
from .totals import GROUPS, Address, Totals

REPLICATES = 160
FEWEST_GROUPS = 3.0  # effective; with fewer there is no interval
_PLAIN_RMS = Metric("", None)


@dataclass(frozen=True)
class Estimate:
    """One statistic and its support, as arrays by regime and zone.

    Zone 0 is `all`; a stretched grid has three more. `coverage` is the share of the area that has
    values.
    """

    value: Doubles
    mean: Doubles
    points: Doubles
    weight: Doubles
    coverage: Doubles


@dataclass(frozen=True)
class PairedEstimate:
    """One statistic of the forecast and of the reference, over the same places."""

    forecast: Estimate
    reference: Estimate
    groups: Doubles
    """The effective number of independent samples."""
    log_ratio_error: Doubles
    """The standard error of ln(ratio). The next two are standard errors too."""
    difference_error: Doubles
    mean_difference_error: Doubles

    @property
    def ratio(self) -> Doubles:
        """The forecast's value over the reference's; 1 where they are equal."""
        forecast, reference = self.forecast.value, self.reference.value
        return np.where(forecast == reference, 1.0, forecast / reference)

    def errors_spanning(self, tail: float) -> Doubles:
        """How many standard errors leave out the probability `tail` on each side (Student's t)."""
        return _t_quantiles(self.groups.tobytes(), tail).reshape(self.groups.shape)


@lru_cache(maxsize=512)  # the terms of a check have the same points, and so the same groups
def _t_quantiles(packed_groups: bytes, tail: float) -> Doubles:
    from scipy.special import stdtrit

    groups = np.frombuffer(packed_groups)
    spans: Doubles = stdtrit(np.where(groups >= FEWEST_GROUPS, groups - 1, np.nan), 1 - tail)
    spans.flags.writeable = False
    return spans


class _Terms(Mapping[str, Averages]):
    """The mean and RMS of each term of a formula, computed when first asked for."""

    def __init__(self, sums_of: Callable[[str], Doubles]) -> None:
        self._sums_of = sums_of
        self.asked: dict[str, Averages] = {}

    def __getitem__(self, name: str) -> Averages:
        if name not in self.asked:
            sums = self._sums_of(name)
            weight = sums[..., WEIGHT]
            self.asked[name] = Averages(
                sums[..., SUM] / weight, np.sqrt(sums[..., SQUARES] / weight)
            )
        return self.asked[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.asked)

    def __len__(self) -> int:
        return len(self.asked)


def _with_all_zones(sums: Doubles) -> Doubles:
    return sums if sums.shape[1] == 1 else np.concatenate([sums.sum(1, keepdims=True), sums], 1)


@cache
def _resampling() -> Doubles:
    """Bootstrap weights by replicate and group. The first row is the sample itself.

    They are exponential, so that no replicate empties a small regime.
    """
    weights = np.random.default_rng(0).exponential(size=(REPLICATES + 1, GROUPS))
    weights[0] = 1
    return weights


def _resampled(sums: Doubles) -> Doubles:
    """The sums with bootstrap replicates in place of groups, each kind of sum contiguous."""
    by_moment = sums[..., :POINTS].transpose(4, 0, 1, 2, 3)
    replicates = by_moment.reshape(-1, GROUPS) @ _resampling().T
    return replicates.reshape(*by_moment.shape[:-1], -1).transpose(1, 2, 3, 4, 0)


def metric_of(address: Address) -> Metric:
    """The metric declared at an address. A term that is no metric of its own is a plain RMS."""
    check = declared("checks").get(address.check)
    return (check and check.metrics.get(address.metric)) or _PLAIN_RMS


class Estimates:
    """The statistics at each address: `own(address)` alone, `compared(address)` paired.

    Use it with floating-point warnings off, since an empty regime gives NaN.
    """

    def __init__(self, totals: Totals) -> None:
        self._totals = totals
        self.own = cache(self._own)
        self.compared = cache(self._compared)

    @cached_property
    def addresses(self) -> list[Address]:
        """The address of every declared metric that has sums, in the report's order."""
        stored = {*self._totals.own, *self._totals.compared}
        places = {address.of("") for address in stored}
        order = list(declared("checks"))

        def rank(place: Address) -> tuple[object, ...]:
            axes = (-(place.level or np.inf), place.top, place.lead, place.start, place.member)
            placed = [(value is not None, value or 0) for value in axes]
            return order.index(place.check), place.variable or "", place.band, *placed

        return [
            address
            for place in sorted(places, key=rank)
            for name, metric in declared("checks")[place.check].metrics.items()
            for address in [place.of(name)]
            if address in stored
            or (metric.formula and (self.own(address) or self.compared(address)))
        ]

    def p99(self, address: Address) -> Doubles | None:
        """The 99th percentile of the magnitude by regime and zone; None with no histogram."""
        if (bins := self._totals.histograms.get(address)) is None:
            return None
        return percentile(_with_all_zones(bins.weights.astype(np.float64)), 0.99, bins.first)

    def terms(self, address: Address) -> Mapping[str, Averages]:
        """The mean and RMS, by name, of every term that the check summed at this address."""
        return _Terms(lambda name: self._sums(address.of(name)))

    def rms(self, address: Address) -> Doubles | None:
        """The RMS of a metric's field by regime and zone, whatever statistic it reports."""
        return self.terms(address)[address.metric].rms if address in self._totals.own else None

    def _own(self, address: Address) -> Estimate | None:
        finished = _finish(address, lambda name: self._sums(address.of(name)))
        return finished and _estimate(*finished[:2], self._sums(address.of(finished[2])))

    def _sums(self, address: Address) -> Doubles:
        return _with_all_zones(self._totals.own[address])

    def _compared(self, address: Address) -> PairedEstimate | None:
        if not self._totals.compared:
            return None

        def sums_of(name: str) -> Doubles:
            return _with_all_zones(self._totals.compared[address.of(name)])

        finished = _finish(address, lambda name: _resampled(sums_of(name)))
        if finished is None:
            return None
        value, mean, term = finished
        sums = sums_of(term)
        weight = sums[..., WEIGHT]
        groups = (weight.sum(-1) ** 2 / (weight**2).sum(-1)).min(-1)
        # Resampling weights understates the spread of few groups by this factor.
        widening = np.sqrt((groups + 1) / (groups - 1))

        def error(replicates: Doubles) -> Doubles:
            difference = replicates[:, :, 0, 1:] - replicates[:, :, 1, 1:]
            difference -= difference.sum(-1, keepdims=True) / REPLICATES
            spread: Doubles = widening * np.sqrt(np.vecdot(difference, difference) / REPLICATES)
            return spread

        sides = [
            _estimate(value[:, :, side, 0], mean[:, :, side, 0], sums[:, :, side].sum(-2))
            for side in (0, 1)
        ]
        errors = error(np.log(np.abs(value))), error(value), error(mean)
        return PairedEstimate(sides[0], sides[1], groups, *errors)


def _finish(
    address: Address, sums_of: Callable[[str], Doubles]
) -> tuple[Doubles, Doubles, str] | None:
    """The value, the mean, and the name of the term whose points they count."""
    metric, terms = metric_of(address), _Terms(sums_of)
    try:
        if metric.formula:
            value = metric.formula(terms)
            return value, np.full_like(value, np.nan), next(iter(terms))
        moments = terms[address.metric]
    except KeyError:
        return None
    return getattr(moments, metric.statistic), moments.mean, address.metric


def _estimate(value: Doubles, mean: Doubles, sums: Doubles) -> Estimate:
    weight = sums[..., WEIGHT]
    coverage = np.minimum(weight / sums[..., POSSIBLE], 1)
    return Estimate(value, mean, sums[..., POINTS], weight, coverage)
