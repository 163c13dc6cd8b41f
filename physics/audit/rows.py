"""The report's result rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from math import isfinite
from operator import attrgetter
from typing import Any

import numpy as np

from ..checks.evidence import Evidence
from ..checks.rules import WHOLE
from ..checks.shared import tables
from ..core.arrays import Doubles, Mask
from ..core.report import Addressed, Row
from ..core.variables import UNITS
from ..statistics.estimates import metric_of, rank, rank_in_time
from ..statistics.totals import TIME_AXES, Address, When
from ..verdict.departures import PASS, STATUSES, UNJUDGED, Departure
from ..verdict.findings import Judgement
from .plan import Plan

NO_PASS_RATIO = 10  # such an excess was excused or too faint to matter, which is not to pass
DIGITS = 7  # all that float32 fields hold
_FORMAT = f"%.{DIGITS}g"
_ADDRESS = attrgetter(*Addressed.model_fields)
_OWN = ("value", "mean", "coverage")
_PLACE = attrgetter(*(Addressed.model_fields.keys() - {"regime", "zone"}))


def _number(value: float) -> float | None:
    return float(_FORMAT % value) if isfinite(value) else None


def _numbers(values: Doubles) -> list[Any]:
    """`_number` of each value."""
    scale = DIGITS - 1 - np.floor(np.log10(np.abs(values), where=values != 0, out=values * 0))
    # Powers of ten are exact up to the 22nd, so one division gives the float nearest the decimal.
    up, down = 10 ** np.maximum(scale, 0), 10 ** np.maximum(-scale, 0)
    rounded = (np.rint(values * up / down) * down / up).astype(object)
    unusual = ~(np.abs(scale) <= 22)
    rounded[unusual] = [*map(_number, values[unusual].tolist())]
    return list(rounded.tolist())


def result_rows(plan: Plan, evidence: Evidence, found: Collection[str]) -> list[Row]:
    """A row for each reported address of the sums, in each regime that was found and each zone."""
    is_found = np.array([[name in found] for name in plan.regime_names])
    rows: list[Row] = []
    for _, addresses in groupby(evidence.estimates.addresses, lambda address: rank(address.at())):
        by_time: dict[When, list[dict[str, Any]]] = defaultdict(list)
        for address in addresses:
            pooled, zoned = plan.views.reports(address)
            shown = is_found & [pooled, *[zoned] * (len(plan.zone_names) - 1)]
            for when, fields in _fields(plan, evidence, address, shown) if shown.any() else ():
                by_time[when].append(fields)
        for when in sorted(by_time, key=rank_in_time):
            rows += map(Row.model_validate, by_time[when])
    return rows


def _fields(
    plan: Plan, evidence: Evidence, address: Address, shown: Mask
) -> Iterator[tuple[When, dict[str, Any]]]:
    """The time and the fields of each row of one address or time series."""
    estimates = evidence.estimates
    if (own := estimates.own(address)) is None:
        return
    counted = own.points > 0
    counted[..., WHOLE] |= address.metric == "main" and not address.axes
    cells = np.nonzero((shown & counted).reshape(-1, *shown.shape))
    columns = {"value": own.value, "mean": own.mean, "coverage": own.coverage}
    if (p99 := estimates.p99(address)) is not None:
        columns["p99"] = p99
    if compared := estimates.compared(address):
        low, high = np.sort(evidence.interval(address, compared), axis=0)
        columns |= {
            "compared_value": compared.forecast.value,
            "reference_value": compared.reference.value,
            "ratio": compared.ratio,
            "low": low,
            "high": high,
        }
    place = {
        "check": address.check,
        "metric": address.metric,
        "variable": address.variable,
        "band": address.band,
        "level_hpa": address.level,
        "top_hpa": address.top,
        "units": metric_of(address).units or UNITS[address.variable or ""],
    }
    table = np.stack([*columns.values()], -1).reshape(-1, *shown.shape, len(columns))[cells]
    points = own.points.reshape(-1, *shown.shape)[cells].astype(int)
    times = [*estimates.times(address.along)]
    for time, regime, zone, count, numbers in zip(
        *(axis.tolist() for axis in (*cells, points)), _numbers(table), strict=True
    ):
        fields = place | dict(zip(columns, numbers, strict=True))
        fields["lead_hours"], fields["start"], fields["member"] = times[time]
        fields["regime"], fields["zone"] = plan.regime_names[regime], plan.zone_names[zone]
        fields["points"] = count
        if compared and None not in (ends := (fields.pop("low"), fields.pop("high"))):
            fields["ratio_interval"] = ends
        yield times[time], fields


def grade_rows(plan: Plan, evidence: Evidence, rows: Iterable[Row], judgement: Judgement) -> None:
    """Gives each row the status of its address."""
    regimes = {name: index for index, name in enumerate(plan.regime_names)}
    zones = {name: index for index, name in enumerate(plan.zone_names)}
    for _, neighbours in groupby(rows, _PLACE):
        first, *others = neighbours
        address = Address.of_row(first).seen_in(plan.views.distinguishing)
        grades, along = judgement.statuses.get(address), address.axes & TIME_AXES
        passed = judgement.results.passed_through_time.get(address.series(along))
        for row in (first, *others):
            if (grades is not None or passed is not None) and row.zone in zones:
                regime, zone = regimes[row.regime], zones[row.zone]
                grade = UNJUDGED if grades is None else grades.item(regime, zone)
                if passed is not None and regime == WHOLE and grade < PASS:
                    grade = PASS * passed.item(evidence.estimates.times(along)[address.when], zone)
                if grade > STATUSES.index(row.status):
                    row.status = STATUSES[grade]
            is_far = row.status == "pass" and (row.ratio or 0) > NO_PASS_RATIO
            if is_far and metric_of(address).statistic == "rms":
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
