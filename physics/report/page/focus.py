"""Which rows of a report show a finding best."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import log
from operator import attrgetter

from ...core.report import Addressed, Finding, Report, Row
from . import wording

SEVERITY = {"not_assessed": 0, "pass": 0, "warn": 1, "fail": 2}
MAIN_CHECKS = ("geostrophic", "hydrostatic", "surface_wind", "noise")
OF_SCALES = ("noise", "spectra")
MID_TROPOSPHERE = 500
DEEP_LEVELS = 4
_QUANTITY = attrgetter("check", "metric", "variable", "regime", "zone")
_AXES = {"level": "level_hpa", "lead": "lead_hours", "start": "start", "member": "member"}


def axes_of(row: Row) -> set[str]:
    """The axes along which a row is not pooled, leaving aside regime and zone."""
    named = {axis for axis, field in _AXES.items() if getattr(row, field) is not None}
    return named if row.band == "all" else named | {"band"}


def badness(row: Row) -> tuple[int, float, float]:
    """A sort key for rows: by status, then by distance from the reference, then by size."""
    departure = abs(log(row.ratio)) if row.ratio and row.ratio > 0 else 0
    return SEVERITY[row.status], departure, abs(row.value or 0)


def worst(rows: Iterable[Row]) -> Row | None:
    """The row with the greatest `badness`, if there is any."""
    return max(rows, key=badness, default=None)


def _nearest_mid_troposphere(rows: Iterable[Row]) -> Row | None:
    return min(rows, key=lambda row: abs((row.level_hpa or 0) - MID_TROPOSPHERE), default=None)


@dataclass(frozen=True)
class Focus:
    """One quantity in one part of the atmosphere."""

    check: str
    metric: str = "main"
    variable: str | None = None
    regime: str = "all"
    zone: str = "all"
    level: float | None = None
    top: float | None = None

    @classmethod
    def of(cls, row: Addressed) -> "Focus":
        """The quantity, regime and zone of a row, with levels pooled."""
        return cls(row.check, row.metric, row.variable, row.regime, row.zone)

    @property
    def title(self) -> str:
        """The check, variable and metric in words."""
        return wording.listed(
            wording.check_title(self.check),
            self.variable and wording.variable(self.variable),
            wording.words(self.metric) if self.metric != "main" else None,
        )

    @property
    def where(self) -> str:
        """The regime and zone in words."""
        regime = None if self.regime == "all" else f"{wording.words(self.regime)} regime"
        zone = None if self.zone == "all" else f"{self.zone} zone"
        return wording.listed(regime, zone) or "whole domain"


class Rows:
    """The rows that have a value, by what they measure and by their axes."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self._by_check: dict[str, list[Row]] = {}
        self._by_quantity: dict[tuple[str | None, ...], list[Row]] = {}
        for row in report.results:
            if row.value is not None:
                self._by_check.setdefault(row.check, []).append(row)
                self._by_quantity.setdefault(_QUANTITY(row), []).append(row)

    @property
    def checks(self) -> list[str]:
        return list(self._by_check)

    def along(self, focus: Focus, *axes: str) -> list[Row]:
        """The rows that are split by exactly these axes."""
        rows = self._by_quantity.get(_QUANTITY(focus), ())
        return [row for row in rows if axes_of(row) == set(axes)]

    def nearest_along(self, focus: Focus, axis: str) -> tuple[Focus, list[Row]]:
        """The rows split by one axis, with zone and then regime pooled if need be."""
        for wider in (focus, replace(focus, zone="all"), replace(focus, zone="all", regime="all")):
            if rows := self.along(wider, axis):
                break
        return wider, rows

    def worst_of(self, finding: Finding, check: str) -> Row | None:
        """The row of one check that shows the finding most clearly."""
        rows = self._by_check.get(check, [])
        rows = [row for row in rows if SEVERITY[row.status]] or rows
        for field, named in (
            ("variable", finding.variables),
            ("regime", finding.regimes or ["all"]),
            ("zone", [*finding.zones, "all"]),
            ("metric", ["main"]),
        ):
            rows = [row for row in rows if getattr(row, field) in named] or rows
        return worst(rows)

    def in_check(self, finding: Finding, check: str) -> Focus | None:
        """The quantity and level at which one check shows a finding best."""
        if not (shown := self.worst_of(finding, check)):
            return None
        focus = Focus.of(shown)
        if len(finding.zones) == 1:
            zoned = replace(focus, zone=finding.zones[0])
            focus = zoned if self.along(zoned) else focus
        levels = self.nearest_along(focus, "level")[1]
        levels = [row for row in levels if row.level_hpa in finding.levels_hpa] or levels
        quoted = finding.worst and finding.worst.level_hpa
        levels = [row for row in levels if row.level_hpa == quoted] or levels
        # A deep fault shows best aloft, where no ground cuts into the map.
        row = (
            _nearest_mid_troposphere(levels)
            if len(finding.levels_hpa) >= DEEP_LEVELS
            else worst(levels)
        )
        return replace(focus, level=row.level_hpa, top=row.top_hpa) if row else focus

    def of_finding(self, finding: Finding) -> Focus | None:
        """The quantity that shows a finding best: a broken balance rather than noise."""
        quoted = finding.worst
        if quoted and quoted.check not in OF_SCALES and _QUANTITY(quoted) in self._by_quantity:
            return replace(Focus.of(quoted), level=quoted.level_hpa, top=quoted.top_hpa)
        tested = finding.intervention and finding.intervention.check
        found = [row for check in finding.checks if (row := self.worst_of(finding, check))]
        row = max(
            found,
            key=lambda row: (row.check not in OF_SCALES, row.check == tested, badness(row)),
            default=None,
        )
        return self.in_check(finding, row.check) if row else None

    def typical(self, check: str) -> Focus | None:
        """A check's headline quantity over the whole domain, in the middle troposphere."""
        main = [row for row in self._by_check.get(check, ()) if row.metric == "main"]
        if not main:
            return None
        variables = [row.variable for row in main]
        variable = next((v for v in ("geopotential", "mslp") if v in variables), variables[0])
        focus = Focus(check, variable=variable)
        row = _nearest_mid_troposphere(self.along(focus, "level"))
        return replace(focus, level=row.level_hpa, top=row.top_hpa) if row else focus

    def headlines(self) -> Iterator[Focus]:
        """Each check's `typical` quantity, with the main balances first."""
        return filter(None, map(self.typical, dict.fromkeys((*MAIN_CHECKS, *self.checks))))
