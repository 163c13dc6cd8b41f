"""Turns sums into statistics, with confidence intervals from a paired block bootstrap."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from ..core.arrays import Doubles
from ..core.metrics import Averages, Metric
from ..core.registry import declared
from ..forecast.model import Moment
from .histogram import BINS, percentiles
from .partition import POINTS, POSSIBLE, SQUARES, SUM, WEIGHT
from .table import Table
from .totals import GROUPS, TIME_AXES, Address, Kind, Section, Totals, View, When, seen_in, when_of

REPLICATES = 160
FEWEST_GROUPS = 3.0  # effective; with fewer there is no interval
_PLAIN_RMS = Metric("", None)


@dataclass(frozen=True)
class Estimate:
    """One statistic and its support, as arrays by regime and zone, after any times.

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


def _with_all_zones(sums: Doubles, axis: int) -> Doubles:
    if sums.shape[axis] == 1:
        return sums
    return np.concatenate([sums.sum(axis, keepdims=True), sums], axis)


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
    by_kind = np.moveaxis(sums[..., :POINTS], -1, 0)
    replicates = by_kind.reshape(-1, GROUPS) @ _resampling().T
    return np.moveaxis(replicates.reshape(*by_kind.shape[:-1], -1), 0, -1)


def metric_of(address: Address) -> Metric:
    """The metric declared at an address. A term that is no metric of its own is a plain RMS."""
    check = declared("checks").get(address.check)
    return (check and check.metrics.get(address.metric)) or _PLAIN_RMS


def rank(address: Address) -> tuple[object, ...]:
    """Sorts places as the report does: by check, from the ground up, and then by time."""
    height = -(address.level or np.inf), address.top or 0
    check = declared("checks")[address.check]
    return (
        check.rank,
        check.name,
        address.variable or "",
        address.band,
        *height,
        *rank_in_time(address.when),
    )


def rank_in_time(when: When) -> list[tuple[bool, Any]]:
    """Sorts times by lead, start and member, with what is pooled first."""
    return [(value is not None, value or 0) for value in when]


class Estimates:
    """The statistics at each address: `own(address)` alone, `compared(address)` paired.

    Use it with floating-point warnings off, since an empty regime gives NaN.
    """

    def __init__(self, totals: Totals, moments: Sequence[Moment]) -> None:
        self._totals, self._moments = totals, moments
        self.own = cache(self._own)
        self.compared = cache(self._compared)
        self._p99_in = cache(self._percentiles)
        self.times = cache(self._times)

    @cached_property
    def addresses(self) -> list[Address]:
        """Every declared metric that has sums, over all times or as a time series, by `rank`."""
        stored = dict.fromkeys(self._totals.addresses("own", "compared"))
        places = dict.fromkeys(address.of("") for address in stored)
        return [
            address
            for place in sorted(places, key=lambda place: (rank(place), sorted(place.along)))
            for name, metric in declared("checks")[place.check].metrics.items()
            for address in [place.of(name)]
            if address in stored
            or (metric.formula and (self.own(address) or self.compared(address)))
        ]

    def _times(self, along: View) -> dict[When, int]:
        """The times of a time series, each with its position."""
        times = sorted({seen_in(along, when_of(moment)) for moment in self._moments})
        return {time: position for position, time in enumerate(times)}

    def _section(self, kind: Kind, address: Address) -> tuple[Section, Address]:
        """The table that holds an address, and its place there. Raises KeyError."""
        series = address.series(address.axes & TIME_AXES)
        for has_regimes in (True, False):
            section = Section(kind, series.along, has_regimes)
            if series in self._totals.tables.get(section, ()):
                return section, series
        raise KeyError(address)

    def _rows(self, table: Table[Address], place: Address, address: Address) -> Doubles:
        """For a time series a row for every time, and else the one row. Raises KeyError."""
        rows: Doubles = table[place]
        positions = self.times(place.along)
        if len(rows) < len(positions):
            rows = np.zeros((len(positions), rows.shape[1]))
            rows[[positions[time] for time in table.times]] = table[place]
        return rows if address.along else rows[positions[address.when]]

    def _sums(self, address: Address, kind: Kind = "own") -> Doubles:
        """Raises KeyError if nothing was summed there."""
        section, place = self._section(kind, address)
        rows = self._rows(self._totals.tables[section], place, address)
        if place.along and not (address.along or rows.any()):
            raise KeyError(address)
        inner = (5,) if kind == "own" else (2, GROUPS, 5)
        sums = rows.reshape(*rows.shape[:-1], -1, self._totals.zones, *inner)
        return _with_all_zones(sums, -1 - len(inner))

    def _percentiles(self, section: Section) -> Table[Address]:
        table = self._totals.tables[section]
        regimes, zones = self._totals.regimes, self._totals.zones
        found = percentiles(table.values, 0.99).reshape(-1, regimes, zones)
        if zones > 1:
            whole = percentiles(table.values @ _adding_zones(regimes, zones), 0.99)
            found = np.concatenate([whole[..., None], found], -1)
        return replace(table, values=found.reshape(len(found), -1))

    def p99(self, address: Address) -> Doubles | None:
        """The 99th percentile of the magnitude by regime and zone; None with no histogram."""
        try:
            section, place = self._section("histograms", address)
        except KeyError:
            return None
        rows = self._rows(self._p99_in(section), place, address)
        return rows.reshape(*rows.shape[:-1], self._totals.regimes, -1)

    def terms(self, address: Address) -> Mapping[str, Averages]:
        """The mean and RMS, by name, of every term that the check summed at this address."""
        return _Terms(lambda name: self._sums(address.of(name)))

    def _own(self, address: Address) -> Estimate | None:
        finished = _finish(address, lambda name: self._sums(address.of(name)))
        return finished and _estimate(*finished[:2], self._sums(address.of(finished[2])))

    def _compared(self, address: Address) -> PairedEstimate | None:
        def sums_of(name: str) -> Doubles:
            return self._sums(address.of(name), "compared")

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
            difference = replicates[..., 0, 1:] - replicates[..., 1, 1:]
            difference -= difference.sum(-1, keepdims=True) / REPLICATES
            spread: Doubles = widening * np.sqrt(np.vecdot(difference, difference) / REPLICATES)
            return spread

        pooled = sums.sum(-2)
        sides = [
            _estimate(value[..., side, 0].copy(), mean[..., side, 0].copy(), pooled[..., side, :])
            for side in (0, 1)
        ]
        errors = error(np.log(np.abs(value))), error(value), error(mean)
        return PairedEstimate(sides[0], sides[1], groups, *errors)


@cache
def _adding_zones(regimes: int, zones: int) -> Any:
    """The matrix that adds the zones of histograms by regime, zone and bin."""
    from scipy.sparse import eye_array, kron

    return kron(eye_array(regimes), kron(np.ones((zones, 1)), eye_array(BINS)), "csr")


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
