"""The report's result rows."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby
from math import isfinite
from operator import attrgetter

from ..checks.evidence import Evidence
from ..checks.shared import tables
from ..core.arrays import Doubles
from ..core.report import Addressed, Row
from ..core.variables import UNITS
from ..statistics.estimates import metric_of
from ..statistics.totals import Address
from ..verdict.departures import STATUSES, Departure, Grades
from .plan import Plan

NO_PASS_RATIO = 10  # such an excess was excused or too faint to matter, which is not to pass
DIGITS = 7  # all that float32 fields hold
_FORMAT = f"%.{DIGITS}g"
_ADDRESS = attrgetter(*Addressed.model_fields)
_OWN = ("value", "mean", "coverage")
_PLACE = attrgetter(*(Addressed.model_fields.keys() - {"regime", "zone"}))


def _number(value: float) -> float | None:
    return float(_FORMAT % value) if isfinite(value) else None


def result_rows(
    plan: Plan,
    evidence: Evidence,
    found: Collection[str],
) -> Iterator[Row]:
    """A row for each reported address of the sums, in each regime that was found and each zone."""
    estimates = evidence.estimates
    regimes = [(index, name) for index, name in enumerate(plan.regime_names) if name in found]
    for address in estimates.addresses:
        pooled, zoned = plan.views.reports(address)
        zones = [(i, zone) for i, zone in enumerate(plan.zone_names) if (zoned if i else pooled)]
        if not zones or (own := estimates.own(address)) is None:
            continue
        compared, p99 = estimates.compared(address), estimates.p99(address)
        columns = {"value": own.value, "mean": own.mean, "p99": p99, "coverage": own.coverage}
        interval: tuple[Doubles, ...] = ()
        if compared:
            interval = evidence.interval(address, compared)
            columns |= {
                "compared_value": compared.forecast.value,
                "reference_value": compared.reference.value,
                "ratio": compared.ratio,
            }
        shared: dict[str, object] = {
            "check": address.check,
            "metric": address.metric,
            "variable": address.variable,
            "band": address.band,
            "level_hpa": address.level,
            "top_hpa": address.top,
            "lead_hours": address.lead,
            "start": address.start,
            "member": address.member,
            "units": metric_of(address).units or UNITS[address.variable or ""],
        }
        tables = [(name, each.tolist()) for name, each in columns.items() if each is not None]
        counts, is_headline = own.points.tolist(), address.metric == "main" and not address.axes
        for i, regime in regimes:
            for j, zone in zones:
                if not counts[i][j] and not (is_headline and zone == "all"):
                    continue
                fields = {**shared, "regime": regime, "zone": zone, "points": int(counts[i][j])}
                for name, table in tables:
                    fields[name] = _number(table[i][j])
                ends = [end for side in interval if (end := _number(side.item(i, j))) is not None]
                fields["ratio_interval"] = sorted(ends) if len(ends) == 2 else None
                yield Row.model_validate(fields)


def grade_rows(plan: Plan, rows: Iterable[Row], statuses: Mapping[Address, Grades]) -> None:
    """Gives each row the status of its address."""
    regimes = {name: index for index, name in enumerate(plan.regime_names)}
    for _, neighbours in groupby(rows, _PLACE):
        first, *others = neighbours
        address = Address.of_row(first)
        grades = statuses.get(address.seen_in(plan.views.distinguishing))
        is_rms = metric_of(address).statistic == "rms"
        for row in (first, *others):
            if grades is not None and row.zone in plan.zone_names:
                grade = grades.item(regimes[row.regime], plan.zone_names.index(row.zone))
                if grade > STATUSES.index(row.status):
                    row.status = STATUSES[grade]
            if row.status == "pass" and is_rms and (row.ratio or 0) > NO_PASS_RATIO:
                row.status = "not_assessed"


def quoted_rows(evidence: Evidence, quoted: Iterable[Departure], rows: Iterable[Row]) -> list[Row]:
    """A row for each number that a finding gives, where the usual rows do not reach its cell."""
    quoted = [departure for departure in quoted if departure.address.check]
    checks, added = {departure.address.check for departure in quoted}, []
    taken = {_ADDRESS(row): row for row in rows if row.check in checks}
    starts = {moment.start for moment in evidence.dataset.forecast.moments}
    for departure in quoted:
        row = _quoted_row(evidence, departure)
        known = taken.get(_ADDRESS(row))
        if known and departure.reading.cell and known.value != row.value and len(starts) == 1:
            # That row is a mean over storms or times. The one start tells this row from it.
            row = Row.model_validate(dict(row) | {"start": min(starts)})
        if taken.setdefault(_ADDRESS(row), row) is row:
            added.append(row)
    return added


def _quoted_row(evidence: Evidence, departure: Departure) -> Row:
    reading, address = departure.reading, departure.address
    fields: dict[str, object] = {"value": _number(departure.value)}
    if reading.cell is None:
        address = (
            address.of(reading.rule.reads) if reading.rule.reads not in ("", "mean") else address
        )
        if own := evidence.own(address):
            fields = {name: _number(getattr(own, name).item(departure.cell)) for name in _OWN}
            fields["points"] = int(own.points.item(departure.cell))
    if departure.yardstick == "reference" and departure.normal is not None:
        fields |= tables.comparison(departure.value, departure.normal)
    elif departure.yardstick == "profile":
        fields["profile_value"] = departure.normal
    units = reading.units or metric_of(address).units or UNITS.get(address.variable or "", "1")
    place = dict(departure.addressed) | {"metric": address.metric, "units": units}
    return Row.model_validate(place | fields | {"status": STATUSES[departure.grade]})
