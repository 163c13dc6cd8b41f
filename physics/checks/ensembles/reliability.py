"""An ensemble's spread against the error of its mean. docs/checks.md derives the limits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Doubles, Field
from ...core.limits import at_least
from ...core.report import Curve, Row
from ...core.variables import UNITS
from ...forecast.model import Moment
from ...snapshot.snapshot import Snapshot
from ..contract import Measured, Series, Summary
from ..rules import Reading, Rule, Symptom
from ..shared import tables
from .members import Cell, added, region_weights

CHECK = "ensemble_spread"
MOST_VALUES = 12_000_000  # of all members together; a larger grid is thinned
LIMITS = 0.65, 0.55  # of the error: a smaller spread warns, and fails
NEAR_SURFACE_LIMITS = (0.4, 0.25)
NEAR_SURFACE = ("t2m", "u10", "v10")
FALSE_WARNINGS, FALSE_FAILURES = 0.01, 0.0005
FEWEST_FOR_A_RATIO = 100
EARLIEST_LEAD = 24  # hours, to be judged by itself; until then the truth's own error matters
LEAST_SCATTER = 0.05  # of the logarithm of a mean square; a few members can agree by chance
NARROW = Symptom(
    "overconfidence",
    "The ensemble's spread is too small in $names$where: in $variable$cell it is $value of "
    "the error of the mean, where a reliable ensemble has 1. The truth lies outside all "
    "$members members over $outside of the area, against $by_chance by chance.",
)


def spread_sums(
    snapshot: Snapshot, members: Sequence[Moment], variable: str, level: float | None, truth: Field
) -> dict[Cell, Doubles]:
    """By region: area, points, squared error, each member's squared departure, and each rank."""
    sample, count = snapshot.grid.sample, len(members)
    points = sample
    if count * sample.size > MOST_VALUES:
        points = np.random.default_rng(0).choice(sample, MOST_VALUES // count, replace=False)
    # The first member is blank below ground, and so leaves those points out for all.
    values = np.empty((count, points.size), np.float32)
    values[0] = snapshot.field(variable, level)[points]
    for row, member in zip(values[1:], members[1:], strict=True):
        row[:] = snapshot.forecast.read(variable, member, level)[points]
    values -= truth[points]
    below, tied = (values < 0).sum(axis=0), (values == 0).sum(axis=0)
    rank = below + np.random.default_rng(0).integers(tied + 1)
    error = values.mean(axis=0)
    values -= error
    squares = np.square(values, out=values)
    present = squares.sum(axis=0) + error**2
    squares[:, ~np.isfinite(present)] = error[~np.isfinite(present)] = 0
    sums: dict[Cell, Doubles] = {}
    for region, weight in region_weights(snapshot, points, present).items():
        totals = [weight.sum(), np.count_nonzero(weight), np.einsum("i,i,i", weight, error, error)]
        departures = np.einsum("mi,i->m", squares, weight)
        sums[region] = np.concatenate([totals, departures, np.bincount(rank, weight, count + 1)])
    return sums


@dataclass(frozen=True)
class Reliability:
    """The spread and the error of one variable at one address, from the sums of `spread_sums`."""

    variable: str
    address: dict[str, Any]
    sums: Doubles
    tests: int = 0
    """How many are judged together with it; 0 if it is not judged."""

    @property
    def members(self) -> int:
        """How many members there are."""
        return (self.sums.size - 4) // 2

    @property
    def departures(self) -> Doubles:
        """Each member's squared departure from the mean, summed over the area."""
        return self.sums[3 : 3 + self.members]

    @property
    def ranks(self) -> Doubles:
        """The share of the area in which the truth has each rank among the members."""
        shares: Doubles = self.sums[3 + self.members :] / self.sums[0]
        return shares

    @property
    def error(self) -> float:
        """The RMSE of the ensemble mean."""
        return float(np.sqrt(self.sums[2] / self.sums[0]))

    @property
    def spread(self) -> float:
        """The spread, widened by (M + 1) / M in variance for the error of a finite mean."""
        variance = self.departures.sum() / self.sums[0] / (self.members - 1)
        return float(np.sqrt(variance * (self.members + 1) / self.members))

    @property
    def ratio(self) -> float:
        """The spread over the error: 1 for a reliable ensemble."""
        return self.spread / self.error if self.error else np.nan

    def chance(self, tail: float) -> float:
        """The factor by which the ratio strays from 1 when the truth is just another member."""
        from scipy.special import stdtrit

        if not self.departures.all():
            return 1.0
        scatter = max(float(np.log(self.departures).std(ddof=1)), LEAST_SCATTER)
        quantile = stdtrit(self.members - 1, 1 - tail) * np.sqrt(1 + 1 / self.members)
        return float(np.exp(quantile * scatter / 2))

    def reading(self) -> Reading:
        """The ratio, with limits that chance alone would seldom cross."""
        warn, fail = NEAR_SURFACE_LIMITS if self.variable in NEAR_SURFACE else LIMITS
        if self.ratio < warn:
            warn = min(warn, 1 / self.chance(FALSE_WARNINGS / self.tests))
            fail = min(fail, 1 / self.chance(FALSE_FAILURES / self.tests))
        notes = {
            "members": str(self.members),
            "outside": f"{self.ranks[[0, -1]].sum():.0%}",
            "by_chance": f"{2 / (self.members + 1):.0%}",
        }
        row = tables.row(CHECK, "main", self.ratio, variable=self.variable, **self.address)
        rule = Rule(NARROW, at_least(warn, fail), limits_from="truth")
        return tables.reading(row, rule, notes=notes)

    @property
    def place(self) -> tuple[Any, ...]:
        """Its address, as a key."""
        return tuple(self.address.items())


def _reliabilities(series: Series) -> Iterator[Reliability]:
    for variable, own in tables.by_name(series).items():
        # Terms by member add up only between ensembles of one size: the commonest is used.
        sizes = [next(iter(found.value.values())).size for _, found in own]
        usual = max(sorted(set(sizes)), key=sizes.count)
        kept = [entry for entry, size in zip(own, sizes, strict=True) if size == usual]
        for address, group in tables.pools(kept, ("level_hpa", "lead_hours", "start")):
            for region, sums in added([found.value for _, found in group]):
                if region["zone"] == "all" or set(address) <= {"level_hpa"}:
                    yield Reliability(variable, address | region, sums)


def _with_tests(cases: list[Reliability]) -> Iterator[Reliability]:
    """The whole domain shares one chance of a false alarm, and all its parts share another."""

    def family(address: dict[str, Any]) -> str | None:
        if address.keys() & {"lead_hours", "start"}:
            early = address.get("lead_hours", np.inf) < EARLIEST_LEAD
            return None if early or address["regime"] != "all" else "parts"
        return "whole" if address["regime"] == address["zone"] == "all" else "parts"

    # A variable is taken at one level, so its rows by level repeat its pooled ones.
    sizes = Counter(family(case.address) for case in cases if "level_hpa" not in case.address)
    for case in cases:
        name = family(case.address)
        yield replace(case, tests=sizes[name] if name else 0)


def _rows(cases: list[Reliability]) -> Iterator[Row]:
    together: dict[tuple[Any, ...], list[Reliability]] = {}
    for case in cases:
        together.setdefault(case.place, []).append(case)
    for place, group in together.items():
        if "level_hpa" in (address := dict(place)):
            continue
        ratios = [case.ratio for case in group if case.error]
        value = float(np.exp(np.log(ratios).mean())) if ratios else None
        points = int(sum(case.sums[1] for case in group))
        yield tables.row(CHECK, "main", value, points=points, **address)
    for case in cases:
        fields = case.address | {"variable": case.variable, "points": int(case.sums[1])}
        yield tables.row(CHECK, "main", case.ratio, **fields)
        yield tables.row(CHECK, "spread", case.spread, units=UNITS[case.variable], **fields)
        yield tables.row(CHECK, "error", case.error, units=UNITS[case.variable], **fields)
        yield tables.row(CHECK, "outliers", case.ranks[[0, -1]].sum(), **fields)


def _curves(cases: list[Reliability]) -> Iterator[Curve]:
    for case in cases:
        pooled = len(case.address) == 2 and case.address["zone"] == "all"
        if pooled and case.variable == cases[0].variable:
            yield tables.curve(
                CHECK,
                "rank_histogram",
                np.arange(1.0, case.members + 2),
                case.ranks,
                regime=case.address["regime"],
                x_label=f"rank of the true {case.variable} among the members",
                y_label="share of the area",
            )


def summary_of(measured: Measured) -> Summary:
    """The rows, rank histograms and readings of every variable."""
    cases = list(_with_tests(list(_reliabilities(measured.own))))
    readings = [
        case.reading() for case in cases if case.tests and case.sums[1] >= FEWEST_FOR_A_RATIO
    ]
    return Summary(list(_rows(cases)), list(_curves(cases)), readings=readings)
