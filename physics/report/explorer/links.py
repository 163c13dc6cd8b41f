"""Which map shows a finding or a row of a report. It reads only the report."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ...checks.contract import all_checks
from ...core.report import Addressed, Event, Finding, LayerScore, Row
from ...core.variables import UNITS
from ..page import wording
from ..page.focus import MID_TROPOSPHERE, SEVERITY, Focus, Rows, badness, worst
from .model import DERIVED, Choices, FieldChoice, FindingLink, Layer, MapView, StormLink

ABOUT_SMALL_SCALES = ("noise", "over_smoothing")
ABOUT_THE_FIELD = ("bad_data", "missed_regime")
SHOWN_BY_SMALL_SCALES = ("noise", "sharpness", "patterns", "spectra")
STAND_IN_CHECKS = {
    "thickness": {"main": "hydrostatic", "offset": "hydrostatic", "gain": "hydrostatic"},
    "event_balance": {
        **dict.fromkeys(("main", "angle", "coherence"), "geostrophic"),
        **dict.fromkeys(("ascent", "ascent_coherence"), "vertical_motion"),
        **dict.fromkeys(("inversion", "overturning"), "screen_temperature"),
        "thickness": "hydrostatic",
        "sea_level": "sea_level",
        "surface_wind": "wind_profile",
    },
}
"""By check and metric: the check whose residual shows the same relation at each point."""
STAND_IN_VARIABLES = {
    "divergence_ratio": ("divergence",),
    "surface_wind": ("wind_speed_10m",),
    "storm_structure": ("wind_speed_10m", "wind_speed"),
    "dry_mass": ("surface_pressure", "mslp"),
}
"""What to map for checks that have no value at a point."""
USUAL_VARIABLES = ("mslp", "geopotential")
LAYER_LEVELS = {"boundary_layer": 925, "free_troposphere": MID_TROPOSPHERE, "stratosphere": 50}
EVENT_VIEW = 3000  # km
STORM_LEVEL = 850
MOST_STORMS = 30

Quantity = tuple[str, str, str | None]
"""A check, a metric and a variable."""


def _has_points(row: Row) -> bool:
    """Whether a row is the plain average of a field that is worth a map of its own."""
    check = all_checks().get(row.check)
    metric = check.metrics.get(row.metric) if check else None
    is_of_scales = row.check in SHOWN_BY_SMALL_SCALES and row.metric != "seam_step"
    return bool(metric and not metric.formula and row.coverage and not is_of_scales)


def _nearest_layer(layers: Sequence[Layer], address: Addressed) -> dict[str, float | None]:
    wanted = address.level_hpa or MID_TROPOSPHERE
    nearest = sorted(layers, key=lambda at: (abs(at[0] - wanted), at[1] != address.top_hpa))
    return {"level_hpa": nearest[0][0], "top_hpa": nearest[0][1]} if nearest else {}


class Links:
    """Finds the view that shows a finding, a row or a cell of the scorecard."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.report = rows, rows.report
        given = self.report.forecast.variables
        self.variables = [name for name in given if name in UNITS]
        self.variables += [name for name, parts in DERIVED.items() if {*parts} <= {*given}]

    @cached_property
    def residuals(self) -> dict[Quantity, list[Layer]]:
        """The quantities that have a value at each point, each with its layers."""
        found: dict[Quantity, set[Layer]] = {}
        for row in self.report.results:
            if row.regime == "all" and _has_points(row):
                layers = found.setdefault((row.check, row.metric, row.variable), set())
                layers.update([(row.level_hpa, row.top_hpa)] if row.level_hpa else ())
        return {
            quantity: sorted(layers, key=lambda layer: (-layer[0], -(layer[1] or layer[0])))
            for quantity, layers in found.items()
        }

    def _variable(self, *wanted: str | None) -> str | None:
        names = (*wanted, *USUAL_VARIABLES, *self.variables)
        return next((name for name in names if name in self.variables), None)

    def _field(self, address: Addressed, blamed: Sequence[str]) -> dict[str, Any]:
        """The residual at an address; or else its check's main one; or else a variable."""
        name, variable = address.check, address.variable
        stand_in = STAND_IN_CHECKS.get(name, {}).get(address.metric, name)
        for check, metric in ((name, address.metric), (stand_in, "main")):
            own = [key for key in self.residuals if key[:2] == (check, metric)]
            for key in (key for key in own if variable is None or key[2] in (variable, None)):
                band = "grid" if address.band == "grid" else "all"
                quantity = {"check": check, "metric": metric, "variable": key[2], "band": band}
                return quantity | _nearest_layer(self.residuals[key], address)
        inputs = all_checks()[name].inputs if name in all_checks() else ()
        usual_level = STORM_LEVEL if name == "storm_structure" else None
        return {
            "variable": self._variable(
                variable, *STAND_IN_VARIABLES.get(name, ()), *blamed, *inputs
            ),
            "band": "grid" if name in SHOWN_BY_SMALL_SCALES else "all",
            "level_hpa": address.level_hpa or usual_level,
        }

    def _with_worst_place(self, address: Addressed, finding: Finding | None) -> Addressed:
        """The address with each axis that it pools set to where its rows are worst."""
        place: dict[str, Any] = {}
        for axis in ("level", "lead", "start", "member"):
            name = {"level": "level_hpa", "lead": "lead_hours"}.get(axis, axis)
            rows = self.rows.nearest_along(Focus.of(address), axis)[1]
            if getattr(address, name) is not None or not rows:
                continue
            if finding:
                rows = [row for row in rows if _is_within(row, finding)] or rows
            row = max(rows, key=badness)
            if axis == "level" and not SEVERITY[row.status]:
                row = min(rows, key=lambda row: abs((row.level_hpa or 0) - MID_TROPOSPHERE))
            place[name] = getattr(row, name)
            place |= {"top_hpa": row.top_hpa} if axis == "level" else {}
        return address.model_copy(update=place)

    def _view(self, address: Addressed, field: dict[str, Any]) -> MapView:
        place = address.model_dump(include={"lead_hours", "start", "member", "regime", "zone"})
        return MapView(**field, **place)

    def of_row(self, row: Addressed) -> MapView:
        """The map of a row's quantity, at the level and time at which it is worst."""
        address = self._with_worst_place(row, None)
        return self._view(address, self._field(address, ()))

    def of_layer(self, score: LayerScore) -> MapView:
        """The map of a cell of the scorecard in one part of the column."""
        typical = self.rows.typical(score.check)
        variable, level = typical and typical.variable, LAYER_LEVELS.get(score.layer)
        return self.of_row(
            Addressed(check=score.check, variable=variable, regime=score.regime, level_hpa=level)
        )

    def _quoted(self, finding: Finding) -> Addressed:
        if finding.worst:
            return finding.worst
        checks = () if finding.kind in ABOUT_THE_FIELD else finding.checks
        rows = filter(None, (self.rows.worst_of(finding, check) for check in checks))
        return worst(rows) or Addressed(check="")

    def of_finding(self, finding: Finding) -> MapView:
        """The map of the quantity, level and time that a finding quotes."""
        address = self._with_worst_place(self._quoted(finding), finding)
        known = {
            "level_hpa": next(iter(finding.levels_hpa), None),
            "lead_hours": finding.first_lead_hours,
            "member": next(iter(finding.members), None),
        }
        place: dict[str, Any] = {n: v for n, v in known.items() if getattr(address, n) is None}
        for name, named in (("regime", finding.regimes), ("zone", finding.zones)):
            place |= {name: named[0]} if named and getattr(address, name) not in named else {}
        address = address.model_copy(update=place)
        field = self._field(address, finding.variables)
        if finding.kind in (*ABOUT_THE_FIELD, *ABOUT_SMALL_SCALES):
            blamed = [address.variable] * (address.variable in finding.variables)
            field = {
                "variable": self._variable(*blamed, *finding.variables, address.variable),
                "band": "grid" if finding.kind in ABOUT_SMALL_SCALES else "all",
                "level_hpa": address.level_hpa,
            }
        if finding.position:
            field |= {"lat": finding.position[0], "lon": finding.position[1], "span_km": EVENT_VIEW}
        return self._view(address, field)

    def choices(self) -> Choices:
        """The fields, zones, regimes, findings and storms that the explorer offers."""
        report = self.report
        fields = [
            FieldChoice(title=wording.sentence(wording.variable(name)), variable=name)
            for name in self.variables
        ]
        for (check, metric, variable), layers in self.residuals.items():
            title = Focus(check, metric, variable).title
            fields.append(
                FieldChoice(
                    title=title, check=check, metric=metric, variable=variable, layers=layers
                )
            )
        findings = [
            FindingLink(severity=f.severity, headline=f.headline, query=self.of_finding(f).query)
            for f in report.findings
        ]
        regimes = [regime.name for regime in report.regimes if regime.status == "found"]
        usual = MapView(
            variable=self._variable(), regime="cyclone" if "cyclone" in regimes else "all"
        )
        lasting = [event for event in report.events if event.track and not event.fleeting]
        return Choices(
            fields=fields,
            zones=report.forecast.grid.zones,
            regimes=regimes,
            findings=findings,
            storms=[_storm(event) for event in lasting[:MOST_STORMS]],
            first_query=findings[0].query if findings else usual.query,
        )


def _is_within(row: Row, finding: Finding) -> bool:
    """Whether a row's level, lead and member are among the finding's, or pooled."""
    return (
        row.level_hpa in (None, *finding.levels_hpa)
        and (row.member is None or row.member in (finding.members or [row.member]))
        and (row.lead_hours is None or row.lead_hours >= (finding.first_lead_hours or 0))
    )


def _storm(event: Event) -> StormLink:
    return StormLink(
        name=wording.storm_name(event),
        time=event.deepest.time,
        start=event.start,
        member=event.member,
        track=[(point.time, point.lat, point.lon) for point in event.track],
    )
