"""The report's result rows."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from math import isfinite

import numpy as np

from wxaudit.physics.audit.plan import Plan
from wxaudit.physics.checks.evidence import Evidence
from wxaudit.physics.core.arrays import Doubles
from wxaudit.physics.core.report import Row
from wxaudit.physics.core.variables import UNITS
from wxaudit.physics.statistics.estimates import metric_of
from wxaudit.physics.statistics.totals import Address
from wxaudit.physics.verdict.departures import STATUSES, Grades, worst

NO_PASS_RATIO = 10  # such an excess was excused or too faint to matter, which is not to pass
DIGITS = 7  # all that float32 fields hold


def _number(values: Doubles | None, cell: tuple[int, int]) -> float | None:
    value = np.nan if values is None else values.item(cell)
    return float(f"{value:.{DIGITS}g}") if isfinite(value) else None


def result_rows(
    plan: Plan,
    evidence: Evidence,
    found: Collection[str],
) -> Iterator[Row]:
    estimates = evidence.estimates
    regimes = [(index, name) for index, name in enumerate(plan.regime_names) if name in found]
    for address in estimates.addresses:
        pooled, zoned = plan.views.reports(address)
        zones = [(i, zone) for i, zone in enumerate(plan.zone_names) if (zoned if i else pooled)]
        if not zones or (own := estimates.own(address)) is None:
            continue
        compared, p99 = estimates.compared(address), estimates.p99(address)
        columns = {"value": own.value, "mean": own.mean, "p99": p99, "coverage": own.coverage}
        low = high = None
        if compared:
            low, high = evidence.interval(address, compared)
            columns |= {
                "compared_value": compared.forecast.value,
                "reference_value": compared.reference.value,
                "ratio": compared.ratio,
            }
        shared = {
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
        for regime_index, regime in regimes:
            for zone_index, zone in zones:
                cell = regime_index, zone_index
                headline = address.metric == "main" and zone == "all" and not address.axes
                if not (points := int(own.points.item(cell))) and not headline:
                    continue
                ends = [end for side in (low, high) if (end := _number(side, cell)) is not None]
                yield Row.model_validate(
                    shared
                    | {name: _number(values, cell) for name, values in columns.items()}
                    | {
                        "regime": regime,
                        "zone": zone,
                        "points": points,
                        "ratio_interval": sorted(ends) if len(ends) == 2 else None,
                    }
                )


def grade_rows(plan: Plan, rows: Iterable[Row], statuses: Mapping[Address, Grades]) -> None:
    regimes = {name: index for index, name in enumerate(plan.regime_names)}
    for row in rows:
        grades = statuses.get(Address.of_row(row).seen_in(plan.views.telling))
        if grades is not None and row.zone in plan.zone_names:
            grade = grades.item(regimes[row.regime], plan.zone_names.index(row.zone))
            row.status = worst(row.status, STATUSES[grade])
        is_rms = metric_of(Address.of_row(row)).statistic == "rms"
        if row.status == "pass" and is_rms and (row.ratio or 0) > NO_PASS_RATIO:
            row.status = "not_assessed"
